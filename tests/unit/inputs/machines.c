#include "tools/simulator/machines.h"

#include <inttypes.h>

#include "tests/unit/inputs/fixture.h"

static GArray *read_farm(struct classad_context *context, const char *path)
{
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    struct error err;
    GArray *machines = machines_read(context, kinds, path, &err);
    if (!machines)
        g_error("%d: %s", err.line, err.cause);
    g_test_queue_destroy((GDestroyNotify)g_array_unref, machines);
    return machines;
}

/* Its name, cores, memory, GPUs and first named resource, then the facts asked for. */
static const char *describe(const GArray *machines, guint index, const char *facts)
{
    const struct machine_description *machine =
        &g_array_index(machines, struct machine_description, index);
    const int64_t *amount = machine->total.amount;
    char *text =
        g_strdup_printf("%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 ": %s", machine->name,
                        amount[RESOURCE_CPUS], amount[RESOURCE_MEMORY], amount[RESOURCE_GPUS],
                        amount[RESOURCE_GPUS + 1], attributes(machine->facts, facts));
    g_test_queue_free(text);
    return text;
}

static void assert_is_the_typed_farm(const GArray *farm)
{
    const char *facts = "Rack RackGroup Site";
    g_assert_cmpuint(farm->len, ==, 412);
    g_assert_cmpstr(describe(farm, 24, facts), ==, "node00025 32 65536 0 0: \"r1\", \"g1\", -");
    g_assert_cmpstr(describe(farm, 25, facts), ==, "node00026 32 65536 0 0: \"r2\", \"g1\", -");
    g_assert_cmpstr(describe(farm, 409, facts), ==, "node00410 32 65536 0 0: \"r17\", \"g4\", -");
    g_assert_cmpstr(describe(farm, 411, facts), ==, "node00412 16 1572864 4 3: -, -, \"annex\"");
}

static void test_typed_lines(struct classad_context *context)
{
    const char *text = "# Our farm\n"
                       "410 machines of 32 cores and 64 GB, 25 to a rack\n"
                       "2 nodes with 16 cores, 1.5TB, 4 GPUs, 3 Seats and Site = \"annex\" # new\n";
    assert_is_the_typed_farm(read_farm(context, input(text)));
    assert_is_the_typed_farm(read_farm(context, input(untidy(text))));
}

static void test_line_in_place_of_a_file(struct classad_context *context)
{
    const GArray *farm = read_farm(context, "1 machine of 24,515 cores");
    g_assert_cmpstr(describe(farm, 0, "OpSys"), ==, "node00001 24515 50206720 0 0: \"LINUX\"");
}

static void test_real_dumps(struct classad_context *context)
{
    const char *paths[] = {SAMPLES "/condor_status-long.ads", SAMPLES "/condor_status.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const GArray *farm = read_farm(context, paths[i]);
        g_assert_cmpuint(farm->len, ==, 1);
        g_assert_cmpstr(describe(farm, 0, "Rack State Start Cpus RemoteUser ChildCpus"), ==,
                        "node0001.example.org 32 65536 0 0: \"21-6\", -, -, -, -, -");
    }
}

static void test_slots_are_folded(struct classad_context *context)
{
    const GArray *farm = read_farm(
        context, input("[Name = \"slot1_1@parted\"; DynamicSlot = true; Cpus = 8; Memory = 80]\n"
                       "[Name = \"slot1@static\"; Cpus = 1; Memory = 10]\n"
                       "[Name = \"slot1@parted\"; PartitionableSlot = true; Cpus = 0; Memory = 5]\n"
                       "[Name = \"slot1@listed\"; Cpus = 1; Memory = 10; ChildCpus = {2, 4}]\n"
                       "[Name = \"slot2@static\"; Cpus = 1; Memory = 10]\n"
                       "[MyType = \"Scheduler\"; Name = \"submit\"]\n"
                       "[Name = \"slot1_7@parted\"; DynamicSlot = true; Cpus = 2; Memory = 20]\n"));
    g_assert_cmpuint(farm->len, ==, 3);
    g_assert_cmpstr(describe(farm, 0, "Name"), ==, "listed 7 10 0 0: -");
    g_assert_cmpstr(describe(farm, 1, "Name"), ==, "parted 10 105 0 0: -");
    g_assert_cmpstr(describe(farm, 2, "Name"), ==, "static 2 20 0 0: -");
}

static void test_refusals(struct classad_context *context)
{
    static const struct refusal refusals[] = {
        {"", ": there is no machine in this file"},
        {"some machines of 4 cores\n", ":1: expected a line such as"},
        {"1 machine of 4 cores\n\n2 machines of 8 GB\n", ":3: the line gives no cores"},
        {"2 machines of 4 cores and 8\n", ":1: 8 of what?"},
        {"2 machines of 4 cores and 8 gigs\n", ":1: the line gives gigs but no memory"},
        {"2 machines of 4 cores and 8 cores\n", ":1: the line gives cores twice"},
        {"2 machines of 0 cores\n", ":1: cores: \"0\" is not a whole number"},
        {"2 machines of 4 cores, Site = annex\n", ":1: Site: write \"annex\" for the text"},
        {"2 machines of 4 cores, State = 1\n", ":1: State is not a fact of the hardware"},
        {"60000 nodes of 1 core\n60000 nodes of 1 core\n", ":2: there are more than 100000"},
        {"Cpus = 4\nMemory = 4\n", ":1: this slot has neither a Name nor a Machine"},
        {"Name = \"a\"\nCpus = 4\n", ":1: the slots of a have no Memory"},
        {"Name = \"a\"\nCpus = 4\n\nName = \"a\"\nCpus = 4\n", ":4: slot a is already on line 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        OWNED(resource_kinds) *kinds = resource_kinds_create();
        struct error err;
        g_assert_null(machines_read(context, kinds, input(refusals[i].text), &err));
        assert_refused(&err, refusals[i].message);
    }
}

void add_machine_tests(void)
{
    add_test("/inputs/machines/typed-lines", test_typed_lines);
    add_test("/inputs/machines/line-in-place-of-a-file", test_line_in_place_of_a_file);
    add_test("/inputs/machines/real-dumps", test_real_dumps);
    add_test("/inputs/machines/slots-are-folded", test_slots_are_folded);
    add_test("/inputs/machines/refusals", test_refusals);
}
