#include "tools/simulator/machines.h"

#include <stdio.h>

#include "common/config/text.h"
#include "tools/simulator/inputs/farm_source.h"

static const char not_facts[] =
    /* The slots, and what they have left. */
    "MyType TargetType Name Machine SlotID SlotType* DSlotId ParentSlotId DynamicSlot "
    "PartitionableSlot Pslot* NumDynamicSlots* IsSplittable Child* slot*_* MachineResources "
    "Cpus Memory Disk GPUs VirtualMemory Total* Assigned* "
    /* Policy. */
    "Start Requirements WithinResourceLimits Rank SlotWeight Consumption* MaxJobRetirementTime "
    "MachineMaxVacateTime IsValidCheckpointPlatform Unhibernate DaemonShutdown* "
    /* State and claims. */
    "State Activity Entered* Offline Absent Draining* *WhileDraining ExpectedMachine* LastDrain* "
    "CurrentRank Remote* Preempting* AccountingGroup ClientMachine Claim* PublicClaimId "
    "ConcurrencyLimits GlobalJobId JobId JobPid JobStart* JobUniverse Job*Preemptions "
    "JobDuration* JobBusyTime* Activation* NewDSlotNotMatch RetirementTimeRemaining StarterPid "
    "NumPids *Usage ImageSize ExecutableSize ResidentSetSize ScratchDirFileCount Std*Mtime "
    "CondorScratchDir *LoadAvg CpuBusy* CpuIsBusy "
    /* The clock, and the daemon. */
    "ClockDay ClockMin MyCurrentTime LastHeardFrom LastUpdate LastBenchmark *FetchWork* "
    "TimeToLive Update* Recent* MonitorSelf* DaemonCore* Daemon*Time MyAddress AddressV1 "
    "StartdIpAddr Authenticat*";

/* Whether a file that begins with this line is in words: no form of ad begins with a number, or
 * has a blank between two words before its first mark. */
static bool is_typed(const char *line)
{
    const char *second = text_skip_blanks(line + text_name_length(line));
    return g_ascii_isdigit(*line) || (second > line && g_ascii_isalnum(*second));
}

static bool is_typed_file(const char *path)
{
    FILE *stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!stream)
        return false; /* A pipe cannot be read twice, and so must hold ads. */
    enum {
        HEAD_BYTES = 1 << 20
    };
    g_autofree char *head = g_malloc(HEAD_BYTES + 1);
    head[fread(head, 1, HEAD_BYTES, stream)] = '\0';
    fclose(stream);
    OWNED(lines) *lines = lines_from_text(head, path);
    const char *first = lines_next(lines);
    return first && is_typed(first);
}

static bool read_any(const struct farm_source *source, const char *path, struct error *err)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && g_ascii_isdigit(*text_skip_blanks(path)) &&
        strpbrk(path, BLANKS)) {
        OWNED(lines) *lines = lines_from_text(path, "--machines");
        return machine_lines_read(source, lines, err);
    }
    if (!is_typed_file(path))
        return machine_dump_read(source, path, err);
    OWNED(lines) *lines = lines_from_file(path, err);
    return lines && machine_lines_read(source, lines, err);
}

static void description_clear(void *arg)
{
    struct machine_description *machine = arg;
    g_free((char *)machine->name);
    classad_release(machine->facts);
}

GArray *machines_read(struct classad_context *context, struct resource_kinds *kinds,
                      const char *path, struct error *err)
{
    g_autoptr(GArray) machines = g_array_new(false, false, sizeof(struct machine_description));
    g_array_set_clear_func(machines, description_clear);
    OWNED(sieve) *sieve = sieve_create(context, not_facts);
    if (!read_any(&(struct farm_source){context, kinds, sieve, machines}, path, err))
        return NULL;
    if (machines->len > 0)
        return g_steal_pointer(&machines);
    error_at(err, (struct origin){path, 0}, "there is no machine in this file");
    return NULL;
}
