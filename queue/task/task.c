#include "queue/task/task.h"

#include <inttypes.h>

#include "classad/eval.h"

enum part {
    PART_PARAMETERS,
    PART_JOB,
    PART_PROGRESS,
    PART_COUNT,
};

struct field {
    const char *name;
    size_t offset;
};

#define PROGRESS(field) offsetof(struct task_record, progress.field)
#define LEDGER(field) offsetof(struct task_record, ledger.field)

static const struct field numbers[] = {
    {"StateCode", PROGRESS(state)},
    {"HaltCode", PROGRESS(halt)},
    {"Priority", PROGRESS(priority)},
    {"QDate", PROGRESS(submitted_s)},
    {"CompletionDate", PROGRESS(ended_s)},
    {"IsRetrying", PROGRESS(is_retrying)},
    {"IsHasty", PROGRESS(is_hasty)},
    {"IsClosed", PROGRESS(is_closed)},
    {"IntakeStage", PROGRESS(stage)},
    {"ParentId", PROGRESS(parent)},
    {"HasStaleInput", PROGRESS(has_stale_input)},
    {"Listed", PROGRESS(listed)},
    {"Files", PROGRESS(files)},
    {"Events", PROGRESS(events)},
    {"Units", PROGRESS(units)},
    {"InputBytes", PROGRESS(bytes)},
    {"CountsEvents", PROGRESS(counts_events)},
    {"UncountedFiles", PROGRESS(uncounted_files)},
    {"HasReplicas", PROGRESS(has_replicas)},
    {"LastBlock", PROGRESS(last_block)},
    {"BlockStart", PROGRESS(block_start)},
    {"Secondary", PROGRESS(secondary)},
    {"SecondaryFiles1", PROGRESS(secondary_files[0])},
    {"SecondaryFiles2", PROGRESS(secondary_files[1])},
    {"SecondaryFiles3", PROGRESS(secondary_files[2])},
    {"SecondaryFiles4", PROGRESS(secondary_files[3])},
    {"UnitsDone", PROGRESS(done_units)},
    {"EventsDone", PROGRESS(done_events)},
    {"JobsStarted", PROGRESS(serial)},
    {"JobsFailed", PROGRESS(failed_jobs)},
    {"JobsFruitless", PROGRESS(fruitless_jobs)},
    {"Scouts", PROGRESS(scouts_cut)},
    {"ScoutsSucceeded", PROGRESS(scouts_good)},
    {"Cursor", PROGRESS(cursor)},
    {"MeasuredEvents", PROGRESS(measured_events)},
    {"MeasuredCoreMs", PROGRESS(measured_core_ms)},
    {"MeasuredOutputBytes", PROGRESS(measured_output_bytes)},
    {"PeakMemory", PROGRESS(peak_mib)},
    {"ScratchBytesPerEvent", PROGRESS(event_scratch_bytes)},
    {"PaceSince", PROGRESS(pace_since_s)},
    {"PaceFromUnits", PROGRESS(pace_from_units)},
    {"Pieces", PROGRESS(pieces)},
    {"PieceBytes", PROGRESS(piece_bytes)},
    {"PieceEvents", PROGRESS(piece_events)},
    {"NextOutput", PROGRESS(next_output)},
    {"OutputFiles", PROGRESS(output_files)},
    {"OutputBytes", PROGRESS(output_bytes)},
    {"Published", PROGRESS(published)},
    {"Registered", PROGRESS(registered)},
    {"NextName", PROGRESS(next_name)},
    {"UnitsReady", LEDGER(units[UNITS_READY])},
    {"UnitsHeld", LEDGER(units[UNITS_HELD])},
    {"UnitsFailed", LEDGER(units[UNITS_FAILED])},
    {"RunsReady", LEDGER(runs[UNITS_READY])},
    {"RunsHeld", LEDGER(runs[UNITS_HELD])},
    {"RunsFailed", LEDGER(runs[UNITS_FAILED])},
};

static const struct field texts[] = {
    {"Reason", PROGRESS(reason)},
    {"LastFailure", PROGRESS(complaint)},
    {"NextFile", PROGRESS(next_file)},
};

#define FIELD_IN(record, field, type) (*(type *)((char *)(record) + (field).offset))

bool task_record_init(struct task_record *record, struct overlay *overlay, int64_t id,
                      const struct classad *parameters, const struct classad *job,
                      struct error *err)
{
    struct task_spec *spec = task_spec_create(parameters, err);
    if (spec)
        *record = (struct task_record){id, classad_retain(parameters), classad_retain(job), spec,
                                       .ledger = {.overlay = overlay, .task = id}};
    return spec != NULL;
}

void task_record_finish(struct task_record *record)
{
    classad_release(record->parameters);
    classad_release(record->job);
    task_spec_destroy(record->spec);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(FIELD_IN(record, texts[i], char *));
}

const char *task_owner(const struct task_record *record)
{
    return classad_string_of(record->job, "Owner", "");
}

static void key_of_part(struct key *key, int64_t id, enum part part)
{
    key_of_number(key, (uint64_t)id);
    key_append_number(key, part);
}

static void put(const struct records *records, int64_t id, enum part part, const struct classad *ad)
{
    struct key key;
    key_of_part(&key, id, part);
    records_put(records, STORE_TASKS, &key, ad);
}

void task_record_save_definition(const struct records *records, const struct task_record *record)
{
    put(records, record->id, PART_PARAMETERS, record->parameters);
    put(records, record->id, PART_JOB, record->job);
}

static struct classad *describe(const struct task_record *record, bool with_zeros)
{
    struct classad *ad = classad_create(classad_context_of(record->job));
    classad_reserve(ad, G_N_ELEMENTS(numbers));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (with_zeros || FIELD_IN(record, numbers[i], int64_t))
            classad_set_integer(ad, numbers[i].name, FIELD_IN(record, numbers[i], int64_t));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (FIELD_IN(record, texts[i], char *))
            classad_set_string(ad, texts[i].name, FIELD_IN(record, texts[i], char *));
    return ad;
}

struct classad *task_record_describe(const struct task_record *record)
{
    return describe(record, true);
}

void task_record_save(const struct records *records, const struct task_record *record)
{
    OWNED(classad) *ad = records->store ? describe(record, false) : NULL;
    put(records, record->id, PART_PROGRESS, ad);
}

void task_record_delete(const struct records *records, int64_t id)
{
    for (enum part part = 0; part < PART_COUNT; part++) {
        struct key key;
        key_of_part(&key, id, part);
        records_delete(records, STORE_TASKS, &key);
    }
}

struct loading {
    struct overlay *overlay;
    void (*take)(void *arg, struct task_record *record);
    void *arg;
    struct classad *parts[PART_PROGRESS];
};

static bool restore(struct loading *loading, int64_t id, const struct classad *progress,
                    struct error *err)
{
    OWNED(classad) *parameters = g_steal_pointer(&loading->parts[PART_PARAMETERS]);
    OWNED(classad) *job = g_steal_pointer(&loading->parts[PART_JOB]);
    int64_t state = classad_integer_of(progress, "StateCode", 0);
    struct task_record record;
    if (!parameters || !job || state < 0 || state >= TASK_STATE_COUNT)
        return error_set(err, "a part of it is missing or wrong");
    if (!task_record_init(&record, loading->overlay, id, parameters, job, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        FIELD_IN(&record, numbers[i], int64_t) = classad_integer_of(progress, numbers[i].name, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        FIELD_IN(&record, texts[i], char *) =
            g_strdup(classad_string_of(progress, texts[i].name, NULL));
    loading->take(loading->arg, &record);
    return true;
}

static enum visit load_part(void *arg, struct span key, struct classad *ad, struct error *err)
{
    struct loading *loading = arg;
    int64_t id = (int64_t)key_number((struct span){key.bytes, MIN(key.length, sizeof id)});
    uint64_t part = key_number(key);
    if (part < PART_PROGRESS) {
        classad_release(loading->parts[part]);
        loading->parts[part] = classad_retain(ad);
    } else if (!restore(loading, id, ad, err)) {
        error_wrap(err, NOWHERE, "the store is damaged: task %" PRId64, id);
        return VISIT_FAILED;
    }
    return VISIT_NEXT;
}

bool task_records_load(const struct records *records, struct overlay *overlay,
                       void (*take)(void *arg, struct task_record *record), void *arg,
                       struct error *err)
{
    struct loading loading = {overlay, take, .arg = arg};
    struct records_scan scan = {.table = STORE_TASKS, .visit = load_part, .arg = &loading};
    bool loaded = records_scan(records, &scan, err);
    classad_release(loading.parts[PART_PARAMETERS]);
    classad_release(loading.parts[PART_JOB]);
    return loaded;
}
