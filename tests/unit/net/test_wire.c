#include <math.h>

#include "classad/files.h"
#include "common/net/wire.h"

#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

static const struct claim_id CLAIM_ID = {{12, 3}, 2};

/* Two processes, which number their resources differently. */
static struct wire sender, receiver;
static struct error err;

static struct classad *ad(const char *lines)
{
    struct classad_error fault;
    struct classad *parsed = classad_decode(sender.context, lines, strlen(lines), &fault);
    g_assert_nonnull(parsed);
    return parsed;
}

static GPtrArray *ads(struct classad *first, struct classad *second)
{
    GPtrArray *array = classad_array_create();
    g_ptr_array_add(array, first);
    g_ptr_array_add(array, second);
    return array;
}

static struct classad *job_of_cluster(void)
{
    OWNED(classad) *cluster = ad("Args = \"a\\nb\"\nCmd = \"/bin/x\"\nProcId = 0\nRank = 0.1\n");
    struct classad *job = classad_create_on(cluster);
    classad_set_integer(job, "ProcId", 3);
    classad_remove(job, "Cmd");
    return job;
}

static struct selection some_jobs(void)
{
    struct selection selection = selection_create();
    g_array_append_vals(selection.ids, (struct job_id[]){{7, EVERY_PROC}, {8, 0}}, 2);
    g_ptr_array_add(selection.owners, g_strdup("caf\xe9"));
    selection.constraint = classad_parse_builtin(sender.context, "Rank > 0.1 && Cmd != \"\\\\\"");
    selection.cursor = g_bytes_new("a\0b", 3);
    return selection;
}

static struct machine_message sample_machine(void)
{
    GArray *claims = g_array_new(false, false, sizeof(struct claim_id));
    return (struct machine_message){
        g_strdup("node"),
        ads(ad("Name = \"slot1@node\"\n"), ad("Name = \"slot2@node\"\n")),
        g_array_append_val(claims, CLAIM_ID),
    };
}

static struct claim_message sample_claim(void)
{
    struct resources portion = {
        .amount = {[RESOURCE_CPUS] = 8, [RESOURCE_DISK] = INT64_C(1) << 40}};
    portion.amount[resource_kinds_add(sender.kinds, "Licences", &err)] = 2;
    return (struct claim_message){CLAIM_ID, g_strdup("slot1@node"), portion, job_of_cluster()};
}

static struct query_message sample_query(void)
{
    GPtrArray *attributes = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(attributes, g_strdup("Owner"));
    return (struct query_message){QUERY_HISTORY, some_jobs(), attributes};
}

static GArray *sample_holds(void)
{
    GArray *holds = g_array_new(false, false, sizeof(struct hold_order));
    return g_array_append_vals(holds, (struct hold_order[]){{0, 1, 2}, {3, 4, 5}}, 2);
}

static struct needs sample_needs(void)
{
    struct resources some = {.amount = {[RESOURCE_CPUS] = 8, [RESOURCE_MEMORY] = 512}};
    struct needs needs = needs_create();
    struct need need = {7, some, 3, g_array_new(false, false, sizeof(guint))};
    g_array_append_vals(need.homes, &(guint){1}, 1);
    g_array_append_val(needs.needs, need);
    g_array_append_vals(needs.sites, (struct site[]){{4, some, 0, 1}, {9, some, 7, 1}}, 2);
    g_array_append_vals(needs.tenants,
                        (struct tenant[]){{some, 1, NEVER, 2, false}, {some, 3, 4, 0, true}}, 2);
    needs.farm_cores = 64;
    needs.wasted_core_ms = 5000;
    return needs;
}

static struct harvest_message sample_harvest(void)
{
    struct harvested_file files[] = {{g_strdup("a"), g_strdup("/d/a"), 7},
                                     {g_strdup("b"), NULL, 0}};
    return (struct harvest_message){g_array_append_vals(harvested_file_array_create(), files, 2),
                                    true, NULL, g_strdup("c")};
}

static struct import_message sample_import(void)
{
    struct data_file *file = data_file_create("a");
    file->events = 0;
    data_file_add_replica(file, "node", "/d/a", "");
    GPtrArray *files = data_file_array_create();
    g_ptr_array_add(files, file);
    struct siting siting = {LOCALITY_RACK, g_strdup("r1"), g_strdup("west")};
    return (struct import_message){files, g_strdup("tape"), true, true,
                                   g_array_append_vals(siting_array_create(), &siting, 1)};
}

static struct unlist_message sample_unlist(void)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup("a"));
    return (struct unlist_message){names, g_strdup(""), g_strdup("node")};
}

static struct task_message sample_task(void)
{
    struct task_message task = task_message_create(TASK_SUBMIT, "skim");
    task.number = -2;
    task.parameters = ad("taskName = \"skim\"\n");
    task.job = ad("Cmd = \"/bin/cat\"\n");
    g_ptr_array_add(task.files, data_file_create("a.root"));
    return task;
}

static struct ranges_message sample_ranges(void)
{
    struct ranges_message ranges = ranges_message_create(CLAIM_ID, 7);
    struct task_output output = {g_strdup("1/0.out"), 12, 3};
    struct result result = {
        RESULT_FAILED,   10, 5, g_array_append_val(output_array_create(), output),
        g_strdup("why"), 9};
    struct range range = {20, 5, 2, g_strdup("a.root")};
    g_array_append_val(ranges.results, result);
    g_array_append_val(ranges.ranges, range);
    ranges.stop_by_ms = 99;
    return ranges;
}

static struct message sample(enum message_kind kind)
{
    switch (kind) {
    case MESSAGE_FAILURE:
        return (struct message){kind, .failure = g_strdup("no")};
    case MESSAGE_MACHINE:
        return (struct message){kind, .machine = sample_machine()};
    case MESSAGE_SLOT:
        return (struct message){kind, .slot = ad("Cpus = 4\nName = \"slot1@node\"\n")};
    case MESSAGE_CLAIM:
        return (struct message){kind, .claim = sample_claim()};
    case MESSAGE_STARTED:
        return (struct message){kind, .started = {CLAIM_ID, 1700000000123, ad("DSlotId = 1\n")}};
    case MESSAGE_STOP:
        return (struct message){kind, .stop = CLAIM_ID};
    case MESSAGE_ENDED:
        return (struct message){
            kind, .ended = {CLAIM_ID, 1, CLAIM_FAILED, 2, 3, g_strdup("why"), 4, 5, 6, 7, 8}};
    case MESSAGE_FORGET:
        return (struct message){kind, .forget = CLAIM_ID};
    case MESSAGE_CLUSTER:
        return (struct message){kind, .cluster = 12};
    case MESSAGE_JOBS:
        return (struct message){kind,
                                .jobs = {12, ad("Cmd = \"x\"\n"), ads(ad(""), job_of_cluster())}};
    case MESSAGE_QUERY:
        return (struct message){kind, .query = sample_query()};
    case MESSAGE_ACT:
        return (struct message){kind, .act = {ACTION_RELEASE, some_jobs(), .reason = g_strdup("")}};
    case MESSAGE_PAGE:
        return (struct message){kind, .page = {ads(ad(""), job_of_cluster()), g_bytes_new("", 0)}};
    case MESSAGE_EVICT:
        return (struct message){kind, .evict = {CLAIM_ID, EVICT_QUICK, g_strdup("why")}};
    case MESSAGE_ADJUST:
        return (struct message){kind, .adjust = {ADJUST_DEMAND, g_strdup("a.b"), 0.1, 7}};
    case MESSAGE_LOAN:
        return (struct message){kind, .loan = {g_strdup("slurm-1"), 7}};
    case MESSAGE_RECONFIG:
        return (struct message){kind, .reconfig = {RECONFIG_ENROL, g_strdup("startd@node"), 5, 6}};
    case MESSAGE_DRAIN:
        return (struct message){kind, .drain = {DRAIN_FAST, some_jobs(), 9,
                                                classad_parse_builtin(sender.context, "Short"),
                                                g_strdup("why"), .lapses = true}};
    case MESSAGE_HARVEST:
        return (struct message){kind, .harvest = sample_harvest()};
    case MESSAGE_IMPORT:
        return (struct message){kind, .import = sample_import()};
    case MESSAGE_UNLIST:
        return (struct message){kind, .unlist = sample_unlist()};
    case MESSAGE_TASK:
        return (struct message){kind, .task = sample_task()};
    case MESSAGE_RANGES:
        return (struct message){kind, .ranges = sample_ranges()};
    case MESSAGE_HOLDS:
        return (struct message){kind, .holds = sample_holds()};
    case MESSAGE_NEEDS:
        return (struct message){kind, .needs = sample_needs()};
    case MESSAGE_WANT_EVENTS:
        return (struct message){kind, .written_through = INT64_C(1) << 40,
                                .agent_host = g_strdup("login")};
    case MESSAGE_CALL:
        return (struct message){
            kind,
            .call = {
                CALL_RING, CALL_OUTPUT, {{7, 1}, 2}, 9, g_strdup("why"), 3, ad("Iwd = \"/\"\n")}};
    case MESSAGE_EVENTS:
        return (struct message){kind, .events = {ads(ad("Proc = 0\n"), ad("Proc = 1\n"))}};
    default:
        return (struct message){.kind = kind};
    }
}

static bool pass(const struct message *sent, struct message *received)
{
    g_autoptr(GBytes) bytes = wire_encode(&sender, sent);
    return wire_decode(&receiver, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), received,
                       &err);
}

static struct message received_sample(enum message_kind kind)
{
    AUTO_MESSAGE sent = sample(kind);
    struct message received;
    g_assert_true(pass(&sent, &received));
    g_assert_cmpint(received.kind, ==, kind);
    return received;
}

static void assert_ad(const struct classad *found, const char *lines)
{
    g_assert_null(classad_base(found));
    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode(text, found);
    g_assert_cmpstr(text->str, ==, lines);
}

static void test_every_kind_comes_back_the_same(void)
{
    for (enum message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        AUTO_MESSAGE sent = sample(kind);
        AUTO_MESSAGE received = received_sample(kind);
        g_autoptr(GBytes) there = wire_encode(&sender, &sent);
        g_autoptr(GBytes) back = wire_encode(&receiver, &received);
        g_assert_true(g_bytes_equal(there, back));
        g_autofree char *text =
            g_base64_encode(g_bytes_get_data(there, NULL), g_bytes_get_size(there));
        g_test_message("frame %s", text); /* a seed for tests/fuzzing.py */
    }
}

static void test_a_claim_names_its_resources_and_has_the_whole_job(void)
{
    AUTO_MESSAGE got = received_sample(MESSAGE_CLAIM);
    g_assert_true(claim_id_equal(got.claim.id, CLAIM_ID));
    g_assert_cmpstr(got.claim.slot, ==, "slot1@node");
    struct resources expected = {{8, 0, INT64_C(1) << 40, 0, 0, 2}};
    g_assert_cmpmem(&got.claim.portion, sizeof expected, &expected, sizeof expected);
    g_assert_cmpint(resource_kinds_find(receiver.kinds, "Licences"), ==, 5);
    assert_ad(got.claim.job, "Args = \"a\\nb\"\nProcId = 3\nRank = 0.1\n");
}

static void test_submitted_jobs_leave_their_cluster_behind(void)
{
    AUTO_MESSAGE got = received_sample(MESSAGE_JOBS);
    g_assert_cmpint(got.jobs.cluster, ==, 12);
    assert_ad(got.jobs.shared, "Cmd = \"x\"\n");
    assert_ad(got.jobs.jobs->pdata[0], "");
    assert_ad(got.jobs.jobs->pdata[1], "Cmd\nProcId = 3\n");
}

static void test_an_end_keeps_its_numbers(void)
{
    AUTO_MESSAGE got = received_sample(MESSAGE_ENDED);
    struct ended_message ended = got.ended;
    int64_t found[] = {ended.at_ms,       ended.code,          ended.subcode,
                       ended.user_cpu_ms, ended.system_cpu_ms, ended.peak_memory_kib};
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
        g_assert_cmpint(found[i], ==, i + 1);
    g_assert_cmpint(ended.outcome, ==, CLAIM_FAILED);
    g_assert_cmpstr(ended.reason, ==, "why");
}

static void test_a_selection_keeps_its_parts(void)
{
    AUTO_MESSAGE got = received_sample(MESSAGE_QUERY);
    struct selection found = got.query.selection;
    OWNED(classad_expr) *constraint =
        classad_parse_builtin(receiver.context, "Rank > 0.1 && Cmd != \"\\\\\"");
    g_assert_true(found.constraint == constraint);
    g_assert_cmpint(g_array_index(found.ids, struct job_id, 0).proc, ==, EVERY_PROC);
    g_assert_cmpint(g_array_index(found.ids, struct job_id, 1).cluster, ==, 8);
    g_assert_cmpstr(found.owners->pdata[0], ==, "caf\xe9");
    g_assert_cmpuint(g_bytes_get_size(found.cursor), ==, 3);
    g_assert_cmpint(got.query.subject, ==, QUERY_HISTORY);
    g_assert_cmpstr(got.query.attributes->pdata[0], ==, "Owner");
}

static void test_absent_differs_from_empty(void)
{
    AUTO_MESSAGE page = received_sample(MESSAGE_PAGE);
    g_assert_nonnull(page.page.cursor);
    AUTO_MESSAGE act = received_sample(MESSAGE_ACT);
    g_assert_cmpstr(act.act.reason, ==, "");

    AUTO_MESSAGE bare = {MESSAGE_ACT, .act = {.selection = selection_create()}};
    AUTO_MESSAGE got = {0};
    g_assert_true(pass(&bare, &got));
    g_assert_true(!got.act.reason && !got.act.selection.cursor && !got.act.selection.constraint);
}

static void assert_cause(const char *part)
{
    if (!strstr(err.cause, part))
        g_error("\"%s\" does not say \"%s\"", err.cause, part);
}

/* Passes a sample after `change` to it, which may refer to `sent`. */
#define ASSERT_REFUSED(kind, change, cause)                                                        \
    do {                                                                                           \
        AUTO_MESSAGE sent = sample(kind);                                                          \
        change;                                                                                    \
        g_assert_false(pass(&sent, &(struct message){0}));                                         \
        assert_cause(cause);                                                                       \
    } while (0)

static void test_broken_promises_are_refused(void)
{
    ASSERT_REFUSED(MESSAGE_STOP, sent.stop.attempt = 0,
                   "a faulty STOP message: an attempt cannot be 0");
    ASSERT_REFUSED(MESSAGE_FORGET, sent.forget.job.proc = EVERY_PROC, "proc cannot be -1");
    ASSERT_REFUSED(MESSAGE_CLUSTER, sent.cluster = 0, "a cluster cannot be 0");
    ASSERT_REFUSED(MESSAGE_SLOT, classad_set_integer(sent.slot, "Name", 1), "a slot has no Name");
    ASSERT_REFUSED(MESSAGE_MACHINE, *sent.machine.name = 0, "a name is empty");
    ASSERT_REFUSED(MESSAGE_MACHINE,
                   classad_set_string(sent.machine.slots->pdata[1], "Name", "SLOT1@node"),
                   "two slots are named SLOT1@node");
    ASSERT_REFUSED(MESSAGE_CLAIM, sent.claim.portion.amount[0] = -1, "an amount cannot be -1");
    ASSERT_REFUSED(MESSAGE_STARTED, sent.started.at_ms = INT64_MAX, "a time cannot be");
    ASSERT_REFUSED(MESSAGE_ENDED, sent.ended.outcome = CLAIM_OUTCOME_COUNT, "an outcome cannot be");
    ASSERT_REFUSED(MESSAGE_ENDED, g_clear_pointer(&sent.ended.reason, g_free), "needs a reason");
    ASSERT_REFUSED(MESSAGE_QUERY, sent.query.subject = QUERY_SUBJECT_COUNT, "a subject cannot be");
    ASSERT_REFUSED(MESSAGE_ACT, sent.act.action = JOB_ACTION_COUNT, "an action cannot be");
    ASSERT_REFUSED(MESSAGE_ADJUST, sent.adjust.what = ADJUSTMENT_COUNT, "an adjustment cannot be");
    ASSERT_REFUSED(MESSAGE_ADJUST, sent.adjust.value = NAN, "a value cannot be nan");
    ASSERT_REFUSED(MESSAGE_ADJUST, sent.adjust.duration_ms = INT64_MAX, "a duration cannot be");

    g_autofree char *large = g_strnfill(WIRE_JOB_AD_LIMIT_BYTES / 2, 'x');
    ASSERT_REFUSED(MESSAGE_JOBS,
                   (classad_set_string(sent.jobs.shared, "A", large),
                    classad_set_string(sent.jobs.shared, "B", large)),
                   "too large: the limit is 6 MiB");
}

static void assert_bytes_refused(const uint8_t *bytes, size_t length, const char *cause)
{
    g_assert_false(wire_decode(&receiver, bytes, length, &(struct message){0}, &err));
    assert_cause(cause);
}

static void test_malformed_bytes_are_refused(void)
{
    assert_bytes_refused(BYTES(""), "unknown kind");
    assert_bytes_refused(BYTES("\xfa\x7f\0"), "unknown kind");
    assert_bytes_refused(BYTES("\xff\xff\xff"), "malformed");
    assert_bytes_refused(BYTES("\x22\0"), "malformed"); /* a CLAIM without its fields */
    assert_bytes_refused(BYTES("\x0a\x03\x0a\x01\0"), "FAILURE message: text holds a NUL");
    assert_bytes_refused(BYTES("\x1a\x06x = (\n"), "SLOT message: line 1 of an ad");
    assert_bytes_refused(BYTES("\x72\x07\x08\0\x12\x03\x1a\x01("), "QUERY message: an expression");
}

static void test_unpacking_has_a_budget(void)
{
    /* A PAGE of 8 MiB that holds four million empty ads. */
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, BYTES("\x82\x01\x80\x80\x80\x04"));
    for (int i = 0; i < 4 << 20; i++)
        g_byte_array_append(bytes, BYTES("\x0a\0"));
    assert_bytes_refused(bytes->data, bytes->len, "too many parts");
}

/* Whatever still decodes must be sound enough to encode. The sanitizers see to the rest. */
static void test_damaged_messages_do_no_harm(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    int accepted = 0, rounds = 300 * MESSAGE_KIND_COUNT;
    for (int round = 0; round < rounds; round++) {
        AUTO_MESSAGE sent = sample(round % MESSAGE_KIND_COUNT);
        size_t length;
        g_autofree uint8_t *bytes = g_bytes_unref_to_data(wire_encode(&sender, &sent), &length);
        bytes[g_rand_int_range(rand, 0, (int)length)] ^= 1 << g_rand_int_range(rand, 0, 8);

        OWNED(resource_kinds) *kinds = resource_kinds_create();
        struct wire fresh = {receiver.context, kinds};
        AUTO_MESSAGE got = {0};
        if (wire_decode(&fresh, bytes, length, &got, &err)) {
            g_bytes_unref(wire_encode(&fresh, &got));
            accepted++;
        }
    }
    g_assert_true(accepted > 0 && accepted < rounds);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    OWNED(classad_context) *sender_context = classad_context_create(1);
    OWNED(classad_context) *receiver_context = classad_context_create(2);
    OWNED(resource_kinds) *sender_kinds = resource_kinds_create();
    OWNED(resource_kinds) *receiver_kinds = resource_kinds_create();
    resource_kinds_add(receiver_kinds, "Tapes", &err);
    sender = (struct wire){sender_context, sender_kinds};
    receiver = (struct wire){receiver_context, receiver_kinds};

    g_test_add_func("/wire/every-kind", test_every_kind_comes_back_the_same);
    g_test_add_func("/wire/claim", test_a_claim_names_its_resources_and_has_the_whole_job);
    g_test_add_func("/wire/jobs", test_submitted_jobs_leave_their_cluster_behind);
    g_test_add_func("/wire/ended", test_an_end_keeps_its_numbers);
    g_test_add_func("/wire/selection", test_a_selection_keeps_its_parts);
    g_test_add_func("/wire/absent-and-empty", test_absent_differs_from_empty);
    g_test_add_func("/wire/broken-promises", test_broken_promises_are_refused);
    g_test_add_func("/wire/malformed", test_malformed_bytes_are_refused);
    g_test_add_func("/wire/budget", test_unpacking_has_a_budget);
    g_test_add_func("/wire/damaged", test_damaged_messages_do_no_harm);
    return g_test_run();
}
