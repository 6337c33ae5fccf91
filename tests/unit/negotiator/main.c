#include "tests/unit/negotiator/stage.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_stories();
    add_call_stories();
    add_room_tests();
    add_gang_stories();
    add_gang_storm();
    add_edit_stories();
    add_shape_stories();
    add_quota_stories();
    add_priority_stories();
    add_locality_stories();
    add_usage_stories();
    add_policy_stories();
    add_site_stories();
    add_costly_stories();
    add_black_hole_stories();
    add_endurance_tests();
    add_overview_stories();
    add_why_stories();
    return g_test_run();
}
