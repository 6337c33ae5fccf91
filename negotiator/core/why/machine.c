/* machine.c: why each idle core of one machine is idle. */
#include <inttypes.h>

#include "negotiator/core/why/census.h"
#include "negotiator/core/why/inquest.h"
#include "negotiator/core/why/why.h"

enum {
    LANES_ASKED = 256,
    REFUSALS_NAMED = 3,
};

struct finding {
    int64_t cores;
    struct slot *slot;       /* the first that has such cores */
    const struct lane *lane; /* the first that wants them; or NULL */
};

struct tour {
    struct negotiator *negotiator;
    int64_t now_ms;
    struct answer *answer;
    struct finding by_cause[IDLE_CAUSE_COUNT];
    struct finding draining, held, resting; /* cores that are not on offer */
};

static void add_to(struct finding *finding, struct slot *slot, const struct lane *lane,
                   int64_t cores)
{
    if (finding->cores == 0)
        *finding = (struct finding){0, slot, lane};
    finding->cores += cores;
}

static void hear(void *arg, const struct idle_cores *idle)
{
    add_to(&((struct tour *)arg)->by_cause[idle->cause], idle->slot, idle->lane, idle->cores);
}

/* Begins the sentence about them, and counts them under that word. */
G_GNUC_PRINTF(4, 5)
static void tell(const struct tour *tour, const struct finding *finding, const char *word,
                 const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    answer_add(tour->answer->reasons, "%s", word);
    answer_add(tour->answer->details, "%s: %s", count_words(finding->cores, "core").text, cause);
}

static struct job *first_job(const struct finding *finding)
{
    return heap_first(&finding->lane->jobs);
}

/* The waiting jobs that one thing keeps off the slot. */
struct refusal {
    struct obstacle obstacle;
    const struct job *job; /* the first */
    int64_t jobs;
};

static void count_refusal(const struct tour *tour, GArray *refusals,
                          const struct obstacle *obstacle, const struct lane *lane)
{
    const struct resource_kinds *kinds = tour->negotiator->farm->kinds;
    guint i = 0;
    while (i < refusals->len && obstacle_key(&g_array_index(refusals, struct refusal, i).obstacle,
                                             kinds) != obstacle_key(obstacle, kinds))
        i++;
    if (i == refusals->len)
        g_array_append_vals(refusals, &(struct refusal){*obstacle, .job = heap_first(&lane->jobs)},
                            1);
    g_array_index(refusals, struct refusal, i).jobs += lane->jobs.count;
}

static int compare_refusals(gconstpointer left, gconstpointer right)
{
    const struct refusal *a = left, *b = right;
    return (a->jobs < b->jobs) - (a->jobs > b->jobs);
}

/* The commonest first. */
static GArray *find_refusals(const struct tour *tour, struct slot *slot)
{
    GArray *refusals = g_array_new(false, false, sizeof(struct refusal));
    const GList *link = waiting_lanes(tour->negotiator->waiting)->head;
    for (int asked = 0; link && asked < LANES_ASKED; asked++, link = link->next) {
        const struct lane *lane = link->data;
        const struct job *job = heap_first(&lane->jobs);
        struct meeting meeting =
            meeting_of(tour->negotiator->farm, job->ad, slot, WHEN_EMPTY, tour->now_ms);
        g_autoptr(GArray) obstacles = obstacles_find(&meeting);
        if (obstacles->len == 0) {
            meeting = meeting_of(tour->negotiator->farm, job->ad, slot, AS_IT_IS, tour->now_ms);
            g_array_unref(obstacles);
            obstacles = obstacles_find(&meeting);
        }
        if (obstacles->len > 0)
            count_refusal(tour, refusals, obstacle_at(obstacles, 0), lane);
    }
    g_array_sort(refusals, compare_refusals);
    return refusals;
}

static void tell_refusal(const struct tour *tour, const struct refusal *refusal)
{
    const struct obstacle *obstacle = &refusal->obstacle;
    const struct resource_kinds *kinds = tour->negotiator->farm->kinds;
    struct phrase cause =
        obstacle->kind == OBSTACLE_SIZE
            ? phrase_of("asking for more than its %s",
                        amount_phrase(kinds, obstacle->resource, obstacle->had).text)
        : obstacle->kind == OBSTACLE_REQUEST
            ? phrase_of("a %s that is no number", kinds->kind[obstacle->resource].request)
            : phrase_of("%s %s: %s",
                        obstacle->kind == OBSTACLE_JOB_CLAUSE ? "the job's" : "the machine's",
                        obstacle->attribute, expr_phrase(obstacle->clause).text);
    answer_add(tour->answer->details, "  %s, such as %s, kept off by %s",
               count_words(refusal->jobs, "job").text, job_words(refusal->job->ad).text,
               cause.text);
}

static void tell_no_demand(const struct tour *tour, const struct finding *finding)
{
    g_autoptr(GArray) refusals = find_refusals(tour, finding->slot);
    const char *cause =
        refusals->len > 0 ? "no waiting job can use them" : "the waiting jobs ask for no more";
    tell(tour, finding, "no_demand", "%s.",
         waiting_is_empty(tour->negotiator->waiting) ? "no job is waiting" : cause);
    for (guint i = 0; i < MIN(refusals->len, REFUSALS_NAMED); i++)
        tell_refusal(tour, &g_array_index(refusals, struct refusal, i));
    if (refusals->len > 0 && !tour->answer->outlook)
        answer_foresee(tour->answer, "`croft why %s` says what would start that job.",
                       job_words(g_array_index(refusals, struct refusal, 0).job->ad).text);
}

static void tell_quota(const struct tour *tour, const struct finding *finding)
{
    const struct lane *lane = finding->lane;
    const struct group *capped = group_that_forbids(lane->submitter->group, lane->class->weight);
    struct phrase bar = capped ? phrase_of("%s is at its quota", capped->label)
                               : phrase_of("a concurrency limit is reached");
    tell(tour, finding, "quota", "job %s could use them, but %s.",
         job_words(first_job(finding)->ad).text, bar.text);
}

static void tell_shortfall(const struct tour *tour, const struct finding *finding)
{
    const struct resources *wanted = &finding->lane->class->shape.per_node;
    struct resources unclaimed = slot_unclaimed(finding->slot);
    int kind = resources_shortfall(wanted, &unclaimed);
    struct words job = job_words(first_job(finding)->ad);
    int32_t nodes = finding->lane->class->shape.nodes;
    if (kind < 0 && nodes > 1)
        tell(tour, finding, "fragmented", "job %s needs room on %d machines of one block.",
             job.text, nodes);
    else if (kind < 0)
        tell(tour, finding, "fragmented",
             "job %s would take the slot only if less of it were taken.", job.text);
    else
        tell(tour, finding, kind == RESOURCE_CPUS ? "fragmented" : "stranded",
             "job %s needs %s, and running jobs leave %" PRId64 ".", job.text,
             amount_phrase(tour->negotiator->farm->kinds, kind, wanted->amount[kind]).text,
             unclaimed.amount[kind]);
}

static void tell_kept_out(const struct tour *tour, const struct finding *finding)
{
    tell(tour, finding, "held",
         "job %s could use them, but what it needs with them is kept for a larger job.",
         job_words(first_job(finding)->ad).text);
}

static void tell_cycle(const struct tour *tour, const struct finding *finding)
{
    tell(tour, finding, "cycle", "job %s can start here at the next match.",
         job_words(first_job(finding)->ad).text);
}

static void tell_locality(const struct tour *tour, const struct finding *finding)
{
    tell(tour, finding, "locality", "job %s could use them, but waits for a place nearer its data.",
         job_words(first_job(finding)->ad).text);
}

static void tell_of_those_on_offer(const struct tour *tour)
{
    static void (*const tellers[IDLE_CAUSE_COUNT])(const struct tour *, const struct finding *) = {
        [IDLE_NO_DEMAND] = tell_no_demand,  [IDLE_QUOTA] = tell_quota,
        [IDLE_FRAGMENTED] = tell_shortfall, [IDLE_STRANDED] = tell_shortfall,
        [IDLE_HELD] = tell_kept_out,        [IDLE_CYCLE] = tell_cycle,
        [IDLE_LOCALITY] = tell_locality,
    };
    for (int cause = IDLE_CAUSE_COUNT; cause-- > 0;) {
        const struct finding *finding = &tour->by_cause[cause];
        if (finding->cores > 0)
            tellers[cause](tour, finding);
        if (finding->lane && !tour->answer->outlook)
            answer_foresee(tour->answer, "`croft why %s` says what would start that job.",
                           job_words(first_job(finding)->ad).text);
    }
}

static void tell_of_those_kept(const struct tour *tour)
{
    const struct machine *draining = tour->draining.cores ? tour->draining.slot->machine : NULL;
    if (draining) {
        tell(tour, &tour->draining, "draining", "the machine is draining: %s",
             draining->drain->reason);
        answer_foresee(tour->answer, "An administrator can end the drain.");
        answer_add(tour->answer->commands, "croft drain --cancel %s",
                   shell_phrase(draining->name).text);
    }
    if (tour->held.lane) {
        tell(tour, &tour->held, "held", "kept for job %s of %s, which needs %s%s.",
             job_words(first_job(&tour->held)->ad).text, tour->held.lane->submitter->name,
             count_words(tour->held.slot->hold->room.amount[RESOURCE_CPUS], "core").text,
             tour->held.slot->is_mustering ? " on each of several machines" : "");
        answer_foresee(tour->answer, "Jobs with Evictable = true, or a short "
                                     "allowed_job_duration, may borrow them meanwhile.");
    }
    if (tour->resting.cores > 0)
        tell(tour, &tour->resting, "resting",
             "the machine has just refused a job, and rests for a moment.");
}

/* Returns how many are idle in all. */
static int64_t find_kept_cores(struct tour *tour, struct slot *slot)
{
    int64_t idle = slot_idle_cores(slot), kept = idle - slot->open_cores;
    if (kept > 0 && slot->machine->drain)
        add_to(&tour->draining, slot, NULL, kept);
    else if (kept > 0 && slot->hold)
        add_to(&tour->held, slot, slot->hold->debt->lane, kept);
    else if (kept > 0)
        add_to(&tour->resting, slot, NULL, kept);
    return idle;
}

void why_machine(struct negotiator *negotiator, const struct selection *selection,
                 struct page *page, int64_t now_ms)
{
    struct farm *farm = negotiator->farm;
    OWNED(answer) *answer = answer_create(farm->context);
    struct tour tour = {negotiator, now_ms, .answer = answer};
    AUTO_ROWS rows = {0};
    int64_t cores = 0, idle = 0;
    CLASSAD_ROWS_EACH(row, &farm->advertised) {
        struct slot *slot = farm->by_row->pdata[row];
        if (!selection_names_slot(selection, slot->ad))
            continue;
        classad_rows_add(&rows, row);
        cores += slot->total.amount[RESOURCE_CPUS];
        idle += find_kept_cores(&tour, slot);
    }
    if (!classad_rows_any(&rows))
        return;
    groups_allocate(negotiator->groups, farm->weight.weight);
    idleness_explain(
        negotiator,
        &(struct idleness_request){&rows, .has_cycles = true, .hear = hear, .arg = &tour}, now_ms);
    tell_of_those_kept(&tour);
    tell_of_those_on_offer(&tour);

    classad_set_string(answer->ad, "Machine",
                       slot_host(farm->by_row->pdata[classad_rows_next(&rows, 0)]));
    classad_set_integer(answer->ad, "Cpus", cores);
    classad_set_integer(answer->ad, "IdleCpus", idle);
    classad_set_string(
        answer->ad, "Summary",
        phrase_of("has %" PRId64 " of its %s idle", idle, count_words(cores, "core").text).text);
    page_add(page, answer_finish(answer));
}
