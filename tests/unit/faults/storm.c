#include "tests/unit/faults/storm.h"

#include "tests/unit/faults/users.h"

enum {
    ROUND_MS = 300 * MS_PER_S, /* long enough for anything that is under way to arrive */
    ROUND_LIMIT = 600,
    GENTLE_LEASE_MS = 400 * MS_PER_S,
};

struct storm {
    struct books books; /* first, so that it can be the witness's argument */
    struct drill *drill;
    struct faults faults;
    int spite_percent;
};

static const char *const policies[] = {
    "",
    "NEGOTIATOR_MODE = cycle\nDEFRAG_POLICY = demand",
    "DEFRAG_DRAINING_MACHINES_PER_HOUR = 6\nDEFRAG_INTERVAL = 200\n"
    "DEFRAG_DRAINING_START_EXPR = Evictable",
    "ALLOW_PSLOT_PREEMPTION = true\nPREEMPTION_REQUIREMENTS = true\nMAXJOBRETIREMENTTIME = 100",
    "ALLOW_PSLOT_PREEMPTION = true\nRANK = RequestCpus\nDEFRAG_POLICY = none",
    "WANT_SUSPEND = TARGET.AllowedJobDuration is undefined\nPOLLING_INTERVAL = 60\n"
    "SUSPEND = TotalJobRunTime > 50 && TotalJobSuspendTime < 30\nCONTINUE = $(ActivityTimer) > 40",
};

/* Each kind is left out of some storms, so that the others are seen without it. Faults are over in
 * an instant, or last about as long as a connection's patience, a lease, or several. */
static struct faults invent_harsh_faults(GRand *random, int64_t timeout_ms)
{
    struct faults faults = {0};
    faults.delay_ms = ONE_OF(random, 2, 200, 3000);
    faults.local_ms = ONE_OF(random, 1, 50);
    faults.commit_ms = ONE_OF(random, 5, 500, 8000);
    faults.linger_ms = ONE_OF(random, 0, 20000, 5000000);
    for (struct fault_rate *rate = faults.rates; rate < faults.rates + FAULT_KIND_COUNT; rate++) {
        rate->every_ms = (int64_t)ONE_OF(random, 0, 0, 150, 600, 2000) * MS_PER_S;
        rate->lasting_ms = ONE_OF(random, 5, 1000, 20000, 100000, 300000);
    }
    /* While there is no keeper nobody can stop a job: see "When something dies" in the manual. */
    faults.rates[FAULT_KEEPER].lasting_ms = timeout_ms / 40;
    return faults;
}

/* None of these may cost a job its run. */
static struct faults invent_gentle_faults(GRand *random)
{
    struct faults faults = {
        .lease_ms = GENTLE_LEASE_MS, .delay_ms = 200, .local_ms = 50, .commit_ms = 500};
    for (struct fault_rate *rate = faults.rates; rate < faults.rates + FAULT_KIND_COUNT; rate++)
        *rate = (struct fault_rate){GENTLE_LEASE_MS, ONE_OF(random, 5, 1000, 5000)};
    faults.rates[FAULT_CRASH].every_ms = 0;
    return faults;
}

/* Left to chance, few faults would come in the moments while something is being handed over. */
static void on_stepped(void *arg, const struct step *step)
{
    struct storm *storm = arg;
    writes_stepped(&storm->books, step);
    struct agenda *agenda = &drill_users_seat(storm->drill).scene->agenda;
    enum message_kind kind = step->message ? step->message->kind : MESSAGE_FAILURE;
    bool is_delicate = kind == MESSAGE_COMMIT || kind == MESSAGE_MACHINE || kind == MESSAGE_ENDED ||
                       (!step->peer && step->outbox->letters->len > 0);
    if (!is_delicate || agenda_draw(agenda, 99) >= storm->spite_percent)
        return;
    int64_t by_ms = agenda_soon(agenda, storm->faults.commit_ms + storm->faults.delay_ms);
    drill_hasten(storm->drill, agenda_draw(agenda, FAULT_KIND_COUNT - 1), by_ms);
}

static void run_for(struct drill *drill, const struct books *books, int64_t duration_ms)
{
    struct error err;
    if (!drill_run(drill, books->clock->now_ms + duration_ms, &err))
        g_error("%s", err.cause);
}

/* The faults end as the last jobs arrive. */
static void play(struct drill *drill, struct books *books, int64_t meddling_ms)
{
    static const enum query_subject subjects[] = {QUERY_JOBS, QUERY_HISTORY, QUERY_SLOTS,
                                                  QUERY_GROUPS, QUERY_SUBMITTERS};
    const GArray *jobs = books->world->jobs;
    struct users *users = users_create(drill_users_seat(drill), books, meddling_ms);
    run_for(drill, books,
            g_array_index(jobs, struct plain_job, jobs->len - 1).arrival_s * MS_PER_S);
    drill_calm(drill);
    users_calm(users);
    for (int round = 0; round < ROUND_LIMIT && (round < 3 || !outcomes_are_in(books)); round++) {
        users_release_all(users);
        run_for(drill, books, ROUND_MS);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
        users_list(users, subjects[i]);
        run_for(drill, books, ROUND_MS / 5);
    }
    outcomes_check(books);
    users_destroy(users);
}

static void narrate(void *books, UNUSED enum log_level level, const char *text)
{
    g_test_message("%.3f %s", books_elapsed_s(books), text);
}

static void begin(struct storm *storm, struct world *world, uint32_t seed)
{
    struct drill_setup setup = {
        .pool = {world->context, world->kinds, world->settings, world->settings, world->settings,
                 world->machines, .workload = &world->workload},
        .faults = storm->faults,
        .seed = seed,
        .witness = {outcomes_acknowledged, runs_began, runs_ended, runs_result_destroyed,
                    writes_negotiator_began, on_stepped, writes_committed, storm},
    };
    if (g_test_verbose()) {
        g_test_message("seed %u, under\n%s", seed, world->config->str);
        setup.notes = (struct notes){narrate, &storm->books, LOG_LEVEL_DEBUG};
    }
    books_init(&storm->books, world);
    storm->drill = drill_create(&setup);
    storm->books.clock = &drill_users_seat(storm->drill).scene->agenda;
}

static struct storm_report conclude(struct storm *storm)
{
    struct books *books = &storm->books;
    struct storm_report report = {books->faults->len ? g_strdup(books->faults->str) : NULL,
                                  books->digest, drill_faults_injected(storm->drill),
                                  .starts = books->starts};
    memcpy(report.sights, books->sights, sizeof report.sights);
    drill_destroy(storm->drill);
    books_finish(books);
    return report;
}

struct storm_report storm_play(uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(~seed);
    bool is_gentle = seed % 8 == 0;
    int timeout_s = is_gentle ? 10 : ONE_OF(random, 10, 60);
    g_autofree char *policy = g_strdup_printf(
        "NEGOTIATOR_LISTEN = *\nCONNECTION_TIMEOUT = %d\nUPDATE_INTERVAL = 1500\n%s", timeout_s,
        is_gentle ? "DEFRAG_POLICY = none"
                  : policies[g_rand_int_range(random, 0, G_N_ELEMENTS(policies))]);
    OWNED(world) *world = world_create(seed, WORLD_SMALL, policy);
    struct storm storm = {
        .faults = is_gentle ? invent_gentle_faults(random)
                            : invent_harsh_faults(random, (int64_t)timeout_s * MS_PER_S),
    };
    storm.spite_percent = ONE_OF(random, 0, 10, 30);
    begin(&storm, world, seed);
    play(storm.drill, &storm.books, is_gentle ? 0 : ONE_OF(random, 0, 30000, 200000));
    books_demand(&storm.books, !is_gentle || storm.books.cut_short == 0, NULL,
                 "a short outage or a restart costs no job its run");
    return conclude(&storm);
}
