#include "tests/unit/negotiator/stage.h"

#include "classad/print.h"

static void connect_peer(struct stage *stage, peer_id peer)
{
    const char *user = peer >= FIRST_MACHINE ? "root" : peer == USER2 ? "user2" : "user1";
    negotiator_connected(stage->negotiator, peer, user,
                         peer >= FIRST_MACHINE ? ROLE_ADMINISTRATOR : ROLE_USER);
}

void stage_restart(struct stage *stage)
{
    struct error err;
    negotiator_destroy(stage->negotiator);
    resource_kinds_destroy(stage->setup.kinds);
    g_array_set_size(stage->heard, 0);
    stage->setup.kinds = resource_kinds_create();
    stage->negotiator = negotiator_create(&stage->setup, stage->now_ms, &err);
    g_assert_nonnull(stage->negotiator);
    for (peer_id peer = USER1; peer < PEER_LIMIT; peer++)
        connect_peer(stage, peer);
}

static void letter_clear(void *letter)
{
    message_clear(&((struct letter *)letter)->message);
}

static struct stage *stage_on(struct memory_store *store, const char *configuration)
{
    struct error err;
    struct stage *stage = g_new0(struct stage, 1);
    stage->setup.context = classad_context_create(1);
    stage->setup.settings =
        settings_from_text(configuration, SETTINGS_HOST | SETTINGS_NEGOTIATOR | SETTINGS_SLOTS,
                           stage->setup.context, &err);
    g_assert_nonnull(stage->setup.settings);
    stage->store = store;
    stage->setup.store = store ? memory_store_reader(store) : NULL;
    stage->now_ms = INT64_C(1800000000) * MS_PER_S;
    stage->heard = g_array_new(false, false, sizeof(struct letter));
    g_array_set_clear_func(stage->heard, letter_clear);
    stage_restart(stage);
    return stage;
}

struct stage *stage_create(const char *configuration)
{
    return stage_on(memory_store_create(), configuration);
}

struct stage *stage_create_forgetful(const char *configuration)
{
    return stage_on(NULL, configuration);
}

void stage_destroy(struct stage *stage)
{
    g_array_unref(stage->heard);
    negotiator_destroy(stage->negotiator);
    memory_store_destroy(stage->store);
    settings_destroy((struct settings *)stage->setup.settings);
    resource_kinds_destroy(stage->setup.kinds);
    classad_context_destroy(stage->setup.context);
    g_free(stage);
}

static void settle(struct stage *stage)
{
    while (negotiator_next_work_ms(stage->negotiator) <= stage->now_ms)
        negotiator_work(stage->negotiator, stage->now_ms);
    struct negotiator_outbox *outbox = negotiator_outbox(stage->negotiator);
    if (stage->store)
        memory_store_commit(stage->store, outbox->writes);
    size_t count = 0;
    g_autofree struct letter *letters = g_array_steal(outbox->letters, &count);
    g_array_append_vals(stage->heard, letters, count);
}

void stage_pass(struct stage *stage, int64_t seconds)
{
    stage->now_ms += seconds * MS_PER_S;
    settle(stage);
}

void stage_send(struct stage *stage, peer_id from, struct message message)
{
    negotiator_receive(stage->negotiator, from, &message, stage->now_ms);
    message_clear(&message);
    settle(stage);
}

struct classad *stage_ad(const struct stage *stage, const char *attributes)
{
    g_autofree char *text = g_strconcat("[", attributes, "]", NULL);
    OWNED(classad_expr) *record = classad_parse_builtin(stage->setup.context, text);
    return classad_flatten(classad_eval(record, (struct classad_env){0}).record->ad);
}

void stage_join(struct stage *stage, peer_id machine, const char *attributes,
                const struct claim_id *claims, size_t claim_count)
{
    char *name = g_strdup_printf("n%d", (int)(machine - FIRST_MACHINE));
    g_autofree char *text =
        g_strdup_printf("Name = \"slot1@%s\"; Machine = \"%s\"; PartitionableSlot = true; "
                        "Memory = 99999; Disk = 99999; Requirements = true; %s",
                        name, name, attributes);
    struct machine_message arrival = {name, classad_array_create(),
                                      g_array_new(false, false, sizeof *claims)};
    g_ptr_array_add(arrival.slots, stage_ad(stage, text));
    g_array_append_vals(arrival.claims, claims, claim_count);
    stage_send(stage, machine, (struct message){.kind = MESSAGE_MACHINE, .machine = arrival});
}

void stage_leave(struct stage *stage, peer_id peer)
{
    negotiator_disconnected(stage->negotiator, peer, stage->now_ms);
    connect_peer(stage, peer);
    settle(stage);
}

struct letter stage_take(struct stage *stage, enum message_kind kind)
{
    for (size_t i = 0; i < stage->heard->len; i++) {
        struct letter *letter = &g_array_index(stage->heard, struct letter, i);
        if (letter->message.kind != kind)
            continue;
        struct letter taken = *letter;
        *letter = (struct letter){0};
        g_array_remove_index(stage->heard, i);
        return taken;
    }
    g_error("no message of kind %d was sent", kind);
}

int32_t stage_offer(struct stage *stage, peer_id user, const char *shared, int count,
                    char *const *each)
{
    stage_send(stage, user, (struct message){.kind = MESSAGE_NEW_CLUSTER});
    g_autofree char *text = g_strconcat("Requirements = true; ", shared, NULL);
    struct jobs_message jobs = {stage_take(stage, MESSAGE_CLUSTER).message.cluster,
                                stage_ad(stage, text), classad_array_create()};
    for (int i = 0; i < count; i++)
        g_ptr_array_add(jobs.jobs, stage_ad(stage, each ? each[i] : ""));
    stage_send(stage, user, (struct message){.kind = MESSAGE_JOBS, .jobs = jobs});
    return jobs.cluster;
}

int32_t stage_submit(struct stage *stage, peer_id user, const char *shared, int count)
{
    int32_t cluster = stage_offer(stage, user, shared, count, NULL);
    stage_send(stage, user, (struct message){.kind = MESSAGE_COMMIT});
    return cluster;
}

void stage_start(struct stage *stage, peer_id machine, struct claim_id id)
{
    struct started_message started = {id, stage->now_ms, stage_ad(stage, "Name = \"slot1_1\"")};
    stage_send(stage, machine, (struct message){.kind = MESSAGE_STARTED, .started = started});
}

void stage_end(struct stage *stage, peer_id machine, struct claim_id id, enum claim_outcome outcome)
{
    struct ended_message ended = {.id = id, .at_ms = stage->now_ms, .outcome = outcome};
    if (outcome > CLAIM_SIGNALLED)
        ended.reason = g_strdup("as the test says");
    stage_send(stage, machine, (struct message){.kind = MESSAGE_ENDED, .ended = ended});
}

void stage_exit(struct stage *stage, peer_id machine, struct claim_id id, int32_t exit_code)
{
    struct ended_message ended = {id, stage->now_ms, CLAIM_EXITED, .code = exit_code};
    stage_send(stage, machine, (struct message){.kind = MESSAGE_ENDED, .ended = ended});
}

uint64_t stage_steps(const struct stage *stage)
{
    return classad_context_effort(stage->setup.context)->steps;
}

char *stage_act(struct stage *stage, peer_id user, enum job_action action, struct job_id id)
{
    return stage_request(stage, user, (struct act_message){.action = action}, id);
}

char *stage_request(struct stage *stage, peer_id user, struct act_message act, struct job_id id)
{
    act.selection = selection_create();
    g_array_append_val(act.selection.ids, id);
    stage_send(stage, user, (struct message){.kind = MESSAGE_ACT, .act = act});
    AUTO_MESSAGE answer = stage_take(stage, MESSAGE_PAGE).message;
    const GPtrArray *ads = answer.page.ads;
    return g_strdup(ads->len ? classad_string_of(ads->pdata[0], "Refusal", "") : "is not there");
}

static void add_word(GString *words, const char *word)
{
    g_string_append_printf(words, "%s%s", words->len ? " " : "", word);
}

static void add_claim_word(GString *words, const char *word, struct claim_id id)
{
    add_word(words, word);
    g_string_append_printf(words, " %d.%d#%d", id.job.cluster, id.job.proc, id.attempt);
}

char *stage_news(struct stage *stage)
{
    GString *news = g_string_new(NULL);
    for (size_t i = 0; i < stage->heard->len; i++) {
        const struct message *message = &g_array_index(stage->heard, struct letter, i).message;
        if (message->kind == MESSAGE_FAILURE)
            add_word(news, message->failure);
        if (message->kind == MESSAGE_CLAIM)
            add_claim_word(news, "claim", message->claim.id);
        if (message->kind == MESSAGE_STOP)
            add_claim_word(news, "stop", message->stop);
        if (message->kind == MESSAGE_EVICT)
            add_claim_word(news, message->evict.manner ? "evict" : "reprieve", message->evict.id);
    }
    g_array_set_size(stage->heard, 0);
    return g_string_free(news, false);
}

char *stage_list(struct stage *stage, enum query_subject subject, const char *text)
{
    return stage_list_period(stage, subject, (struct period){0}, text);
}

char *stage_list_period(struct stage *stage, enum query_subject subject, struct period period,
                        const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(stage->setup.context, text);
    GString *words = g_string_new(NULL);
    GBytes *cursor = NULL;
    do {
        struct query_message query = {subject, selection_create(), g_ptr_array_new()};
        query.selection.period = period;
        query.selection.cursor = cursor;
        stage_send(stage, USER1, (struct message){.kind = MESSAGE_QUERY, .query = query});
        AUTO_MESSAGE answer = stage_take(stage, MESSAGE_PAGE).message;
        for (size_t i = 0; i < answer.page.ads->len; i++) {
            struct classad_value value =
                classad_eval(expr, (struct classad_env){.my = answer.page.ads->pdata[i]});
            add_word(words, value.type == CLASSAD_STRING ? value.string->text : "");
            if (value.type != CLASSAD_STRING)
                classad_print_value(words, value, CLASSAD_STYLE_LONG);
        }
        cursor = g_steal_pointer(&answer.page.cursor);
    } while (cursor);
    return g_string_free(words, false);
}
