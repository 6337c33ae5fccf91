/* How a configuration divides a machine, and what the slots advertise. */
#include <inttypes.h>

#include "classad/eval.h"
#include "common/slot_ad.h"
#include "tests/unit/startd/rig.h"

#define TYPE(number, count, shares)                                                                \
    "NUM_SLOTS_TYPE_" #number " = " #count "\nSLOT_TYPE_" #number " = " shares "\n"
#define THREE_GPUS "MACHINE_RESOURCE_GPUs = a b c\n"

struct example {
    const char *config;
    const char *expected;
};

/* Each slot as cores/memory/disk/swap/GPUs. */
static const struct example divisions[] = {
    {"", "8/16000/1000000/4000/0"},
    {"NUM_SLOTS = 3", "2/5333/333333/1333/0 2/5333/333333/1333/0 2/5333/333333/1333/0"},
    {"NUM_SLOTS = 3\n" TYPE(1, 1, "100%"), "8/16000/1000000/4000/0"},
    {"NUM_SLOTS_TYPE_1 = 2", "4/8000/500000/2000/0 4/8000/500000/2000/0"},
    {TYPE(1, 1, "25%") TYPE(2, 1, "3/4"), "2/4000/250000/1000/0 6/12000/750000/3000/0"},
    {TYPE(1, 1, "auto") TYPE(5, 1, "c=1, r=1000"), "7/15000/500000/2000/0 1/1000/500000/2000/0"},
    {TYPE(1, 1, "cpus=2, ram=25%, swap=1/4, disk=10%"), "2/4000/100000/1000/0"},
    {TYPE(1, 1, "CPU = 2 Mem = 1 / 8 d=auto v=50 %"), "2/2000/1000000/2000/0"},
    {TYPE(1, 1, "cpus=1, 1/2, memory=1.5 GB"), "1/1536/500000/2000/0"},
    {TYPE(1, 1, "disk=100M, 1%"), "1/160/102400/40/0"},
    {TYPE(1, 1, "29%"), "2/4640/290000/1160/0"},
    {THREE_GPUS "NUM_SLOTS = 2", "4/8000/500000/2000/2 4/8000/500000/2000/1"},
    {THREE_GPUS TYPE(1, 1, "gpus=0, 50%") TYPE(2, 1, "GPUs=100%"),
     "4/8000/500000/2000/0 4/8000/500000/2000/3"},
    {"MACHINE_RESOURCE_GPUs = 2 * 2", "8/16000/1000000/4000/4"},
    {TYPE(1, 1, "gpus=auto"), "8/16000/1000000/4000/0"},
};

/* The fault is on the last line. */
static const struct example refusals[] = {
    {TYPE(1, 3, "cpus=3"), "SLOT_TYPE_1: 3 x 3 Cpus is too much"},
    {TYPE(1, 1, "60%") TYPE(2, 1, "60%"), "SLOT_TYPE_2: 1 x 9600 Memory is too much"},
    {TYPE(1, 1, "100%") TYPE(2, 1, "auto"), "SLOT_TYPE_2: slot2 would get no Cpus"},
    {"NUM_SLOTS_TYPE_1 = 9\n", "slot1 would get no Cpus"},
    {"NUM_SLOTS_TYPE_1 = 5000\n", "4096 slots at most"},
    {TYPE(1, 1, "mem=0"), "would get no Memory"},
    {TYPE(1, 1, "gpus=1"), "1 x 1 GPUs is too much"},
    {TYPE(1, 4096, "cpus=99999999999999999999999"), "Cpus is too much"},
    {TYPE(1, 1, "cpus=lots"), "\"cpus=lots\": a share is"},
    {TYPE(1, 1, "cpus=-1"), "a share is"},
    {TYPE(1, 1, "cpus=1.5"), "a share is"},
    {TYPE(1, 1, "cpus="), "a share is"},
    {TYPE(1, 1, "1/0"), "a share is"},
    {TYPE(1, 1, "cpus=1 # small"), "\"#\": a share is"},
    {TYPE(1, 1, "cpus=2G"), "Cpus is not measured in bytes"},
    {TYPE(1, 1, "4"), "say what this is an amount of"},
    {TYPE(1, 1, "25%, 50%"), "already a share"},
    {TYPE(1, 1, "ram=1, mem=2"), "Memory already has a share"},
    {TYPE(1, 1, "cameras=1"), "no MACHINE_RESOURCE_cameras defines"},
    {"MACHINE_RESOURCE_Seats = -2\n", "MACHINE_RESOURCE_Seats: -2 is not a whole number"},
    {"MACHINE_RESOURCE_Seats = 4 # of 9\n", "\"#\" is neither a count nor an id"},
    {"MACHINE_RESOURCE_Memory = 4\n", "already means something else"},
};

static void test_divisions(void)
{
    static const char *const shown[] = {"Cpus", "Memory", "Disk", "VirtualMemory", "GPUs"};
    for (size_t i = 0; i < G_N_ELEMENTS(divisions); i++) {
        OWNED(rig) *rig = rig_in_touch(divisions[i].config);
        g_autoptr(GString) found = g_string_new(NULL);
        for (guint slot = 0; slot < rig->slots->len; slot++)
            for (size_t k = 0; k < G_N_ELEMENTS(shown); k++)
                g_string_append_printf(found, "%s%" PRId64, k ? "/" : " ",
                                       classad_integer_of(rig->slots->pdata[slot], shown[k], 0));
        g_assert_cmpstr(found->str + 1, ==, divisions[i].expected);
    }
}

static void test_refusals_name_the_line(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        OWNED(rig) *rig = rig_create(refusals[i].config);
        g_auto(GStrv) lines = g_strsplit(refusals[i].config, "\n", -1);
        if (rig->core || !strstr(rig->err.cause, refusals[i].expected))
            g_error("%s gave: %s", refusals[i].config, rig->err.cause);
        g_assert_cmpint(rig->err.line, ==, g_strv_length(lines) - 1);
    }
}

static void test_the_default_slot(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    const struct classad *ad = rig->slots->pdata[0];
    g_assert_true(rig_holds(ad, "Name == \"slot1@node\" && Machine == \"node\" && SlotID == 1"));
    g_assert_true(rig_holds(ad, "PartitionableSlot && SlotType == \"Partitionable\""));
    g_assert_true(rig_holds(ad, "State == \"Unclaimed\" && !Offline && Start && Rank == 0"));
    g_assert_true(rig_holds(ad, "SlotWeight == 8 && TotalCpus == 8 && TotalSlotMemory == 16000"));
    g_assert_true(rig_holds(ad, "MachineResources == \"Cpus Memory Disk Swap\""));
    g_assert_true(rig_holds(ad, "Arch == \"X86_64\" && HasFileTransfer is undefined"));
    g_assert_nonnull(classad_get(ad, "ConsumptionMemory"));
}

static void test_policy_and_attributes(void)
{
    OWNED(rig) *rig = rig_in_touch("NUM_SLOTS = 2\nSTARTD_NAME = big\nSTART = SlotID == 2\n"
                                   "RANK = 5\nSLOT_WEIGHT = Memory\nRack = 3\nSLOT2_Rack = 4\n"
                                   "Cpus = 99\nSTARTD_ATTRS = Rack Cpus\n");
    g_assert_true(rig_holds(rig->slots->pdata[0], "!Requirements && Rack == 3 && Cpus == 4"));
    const struct classad *ad = rig->slots->pdata[1];
    g_assert_true(rig_holds(ad, "Requirements && Rack == 4 && Rank == 5 && SlotWeight == 8000"));
    g_assert_true(rig_holds(ad, "Name == \"slot2@big@node\" && SlotType == \"Static\""));
    g_assert_false(slot_ad_is_partitionable(ad));
}

static void test_named_resources(void)
{
    OWNED(rig) *rig = rig_in_touch(THREE_GPUS "MACHINE_RESOURCE_Seats = 10\nNUM_SLOTS = 2\n");
    const struct classad *ad = rig->slots->pdata[1];
    g_assert_true(rig_holds(rig->slots->pdata[0], "AssignedGPUs == \"a,b\""));
    g_assert_true(rig_holds(ad, "AssignedGPUs == \"c\" && TotalGPUs == 3 && TotalSlotSeats == 5"));
    g_assert_true(rig_holds(ad, "MachineResources == \"Cpus Memory Disk Swap GPUs Seats\""));

    OWNED(classad) *job = classad_create(rig->context);
    for (int seats = 5; seats <= 6; seats++) {
        classad_set_integer(job, "RequestSeats", seats);
        struct classad_env env = {.my = ad, .target = job};
        g_assert_cmpint(classad_is_true(classad_eval_attribute("Requirements", env)), ==,
                        seats == 5);
    }
}

static void test_updates_follow_the_clock(void)
{
    OWNED(rig) *rig = rig_in_touch("UPDATE_INTERVAL = 300\n");
    g_assert_true(rig_holds(rig->slots->pdata[0], "ClockDay == 5 && ClockMin == 956"));
    startd_observe(rig->core, (struct machine_readings){1.5, 9 * 3600});
    rig_pass_to(rig, 299999);
    EXPECT(rig, "");
    rig_pass_to(rig, 300000);
    EXPECT(rig, "SLOT");
    g_assert_true(
        rig_holds(rig->slots->pdata[0], "ClockDay == 6 && ClockMin == 61 && LoadAvg == 1.5"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/slots/divisions", test_divisions);
    g_test_add_func("/startd/slots/refusals-name-the-line", test_refusals_name_the_line);
    g_test_add_func("/startd/slots/the-default-slot", test_the_default_slot);
    g_test_add_func("/startd/slots/policy-and-attributes", test_policy_and_attributes);
    g_test_add_func("/startd/slots/named-resources", test_named_resources);
    g_test_add_func("/startd/slots/updates-follow-the-clock", test_updates_follow_the_clock);
    return g_test_run();
}
