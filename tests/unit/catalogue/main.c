#include "tests/unit/catalogue/rig.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_listing_tests();
    add_stories();
    add_model_test();
    return g_test_run();
}
