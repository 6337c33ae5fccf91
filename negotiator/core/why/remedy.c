#include "negotiator/core/why/remedy.h"

#include "common/config/text.h"
#include "negotiator/core/why/blame.h"

enum {
    MACHINES_TRIED = 24,
    CURE_LIMIT = 12, /* on one machine; two cures may undo each other */
    GUESS_LIMIT = 48,
};

/* Stands for a text that only the submitter knows. */
#define PLACEHOLDER "CHOOSE_ONE"

static struct remedy *remedy_create(struct classad *job)
{
    struct remedy *remedy = g_new(struct remedy, 1);
    *remedy = (struct remedy){
        .job = job,
        .values = classad_create(classad_context_of(job)),
        .edits = g_ptr_array_new_with_free_func(g_free),
    };
    return remedy;
}

void remedy_destroy(struct remedy *remedy)
{
    if (!remedy)
        return;
    classad_release(remedy->job);
    classad_release(remedy->slot_ad);
    classad_release(remedy->values);
    g_ptr_array_unref(remedy->edits);
    g_free(remedy);
}

/* One obstacle on one slot. The meeting is between the remedy's ads. */
struct patient {
    const struct census *census;
    struct remedy *remedy;
    const struct meeting *meeting;
    const struct obstacle *obstacle;
};

static bool holds(const struct patient *patient, const struct classad_expr *clause)
{
    return classad_is_true(classad_eval(clause, obstacle_env(patient->obstacle, patient->meeting)));
}

static void set_value(struct remedy *remedy, const char *name, const struct classad_expr *value)
{
    classad_set(remedy->job, name, value);
    classad_set(remedy->values, name, value);
}

static void cure_request(const struct patient *patient)
{
    const struct obstacle *obstacle = patient->obstacle;
    int64_t amount = obstacle->kind == OBSTACLE_SIZE ? obstacle->had : MIN(obstacle->had, 1);
    OWNED(classad_expr) *value =
        classad_expr_from_value(classad_context_of(patient->remedy->job), classad_integer(amount));
    set_value(patient->remedy, patient->meeting->kinds->kind[obstacle->resource].request, value);
}

/* With its neighbours, for the sake of < and >. */
static void add_guess(GPtrArray *guesses, struct classad_context *context,
                      struct classad_value value)
{
    if (value.type != CLASSAD_STRING && !classad_is_number(value))
        return;
    g_ptr_array_add(guesses, classad_expr_from_value(context, value));
    bool has_neighbours =
        value.type == CLASSAD_INTEGER && value.integer > INT64_MIN && value.integer < INT64_MAX;
    for (int step = -1; has_neighbours && step <= 1; step += 2)
        g_ptr_array_add(guesses,
                        classad_expr_from_value(context, classad_integer(value.integer + step)));
}

static GPtrArray *guesses_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
}

/* `Mips > 5000` becomes `Mips > 3999`. NULL if there is no such way. */
static struct classad_expr *relaxed(const struct patient *patient)
{
    const struct classad_string *name;
    const struct classad_expr *literal;
    if (!obstacle_is_comparison(patient->obstacle, patient->meeting, &name, &literal))
        return NULL;
    struct classad_value had = meeting_slot_value(patient->meeting, name);
    g_autoptr(GPtrArray) guesses = guesses_create();
    if (had.type != CLASSAD_BOOLEAN)
        add_guess(guesses, classad_context_of(patient->remedy->job), had);
    for (guint i = 0; i < guesses->len; i++) {
        OWNED(classad_expr) *clause =
            classad_expr_replace(patient->obstacle->clause, literal, guesses->pdata[i]);
        if (holds(patient, clause))
            return g_steal_pointer(&clause);
    }
    return NULL;
}

static const char *submit_change_of(const struct patient *patient)
{
    g_autoptr(GArray) references = classad_expr_references(patient->obstacle->clause);
    const char *change = NULL;
    for (guint i = 0; i < references->len && !change; i++)
        change = submit_change_for(patient->remedy->job,
                                   g_array_index(references, struct classad_reference, i).name);
    return change;
}

static void cure_job_clause(const struct patient *patient)
{
    const struct obstacle *obstacle = patient->obstacle;
    struct remedy *remedy = patient->remedy;
    const struct classad_expr *whole = classad_get(remedy->job, obstacle->attribute);
    OWNED(classad_expr) *clause = relaxed(patient);
    OWNED(classad_expr) *cured = clause ? classad_expr_replace(whole, obstacle->clause, clause)
                                        : classad_expr_without(whole, obstacle->clause);
    const char *change = submit_change_of(patient);
    remedy->needs_resubmission |= change != NULL;
    if (change)
        answer_add(remedy->edits, "submit it again %s", change);
    else if (clause)
        answer_add(remedy->edits, "write %s in place of %s", expr_phrase(clause).text,
                   expr_phrase(obstacle->clause).text);
    else
        answer_add(remedy->edits, "take %s out of its %s", expr_phrase(obstacle->clause).text,
                   obstacle->attribute);
    classad_set(remedy->job, obstacle->attribute, cured);
}

static bool is_submitters_to_set(const struct classad_string *name)
{
    static const char *const others[] = {
        "AccountingGroup", "AcctGroup", "AcctGroupUser", "ClusterId", "JobStatus", "JobUniverse",
        "Owner",           "ProcId",    "QDate",         "User",      NULL};
    return !text_is_among(name->text, others);
}

/* Values for the job's attribute that may satisfy the slot's clause, the least presuming first. */
static GPtrArray *guesses_for(const struct patient *patient, const struct classad_string *name)
{
    const struct meeting *meeting = patient->meeting;
    struct classad_context *context = classad_context_of(meeting->job);
    const struct classad_string *misspelt = likely_name_in(meeting->job, name);
    GPtrArray *guesses = guesses_create();
    if (misspelt)
        g_ptr_array_add(guesses, classad_expr_retain(classad_find(meeting->job, misspelt)));
    if (!text_after(name->text, "Request")) {
        g_ptr_array_add(guesses, classad_expr_from_value(context, CLASSAD_UNDEFINED_VALUE));
        g_ptr_array_add(guesses, classad_expr_from_text(context, PLACEHOLDER));
        add_guess(guesses, context, classad_boolean(true));
        add_guess(guesses, context, classad_boolean(false));
    }
    g_autoptr(GPtrArray) literals = classad_expr_literals(patient->obstacle->clause);
    for (guint i = 0; i < literals->len && guesses->len < GUESS_LIMIT; i++)
        add_guess(guesses, context, *classad_expr_literal(literals->pdata[i]));
    const struct classad_dependencies *read = classad_expr_dependencies(patient->obstacle->clause);
    for (size_t i = 0; i < read->count && guesses->len < GUESS_LIMIT; i++)
        add_guess(guesses, context, meeting_slot_value(meeting, read->names[i]));
    return guesses;
}

static bool cure_by_setting(const struct patient *patient, const struct classad_string *name)
{
    g_autoptr(GPtrArray) guesses = guesses_for(patient, name);
    OWNED(classad) *job = classad_create_on(patient->remedy->job);
    struct meeting meeting = *patient->meeting;
    meeting.job = job;
    for (guint i = 0; i < guesses->len && !census_is_spent(patient->census); i++) {
        classad_set(job, name->text, guesses->pdata[i]);
        if (holds(&(struct patient){.meeting = &meeting, patient->obstacle},
                  patient->obstacle->clause)) {
            set_value(patient->remedy, name->text, guesses->pdata[i]);
            return true;
        }
    }
    return false;
}

static void cure_slot_clause(const struct patient *patient)
{
    const struct obstacle *obstacle = patient->obstacle;
    g_autoptr(GArray) references = classad_expr_references(obstacle->clause);
    bool is_about_machine = references->len > 0;
    for (guint i = 0; i < references->len; i++) {
        struct classad_reference reference = g_array_index(references, struct classad_reference, i);
        if (!obstacle_reads_job(obstacle, patient->meeting, reference))
            continue;
        if (is_submitters_to_set(reference.name) && cure_by_setting(patient, reference.name))
            return;
        is_about_machine = false;
    }
    struct remedy *remedy = patient->remedy;
    if (obstacle_is_quarantine(obstacle, patient->meeting))
        answer_add(remedy->edits, "wait for the quarantine of %s to end", slot_host(remedy->slot));
    else if (is_about_machine) /* such as a health check, which is better passed than dropped */
        answer_add(remedy->edits, "have an administrator make %s true on %s, or take it out of %s",
                   expr_phrase(obstacle->clause).text, slot_host(remedy->slot),
                   obstacle->attribute);
    else
        answer_add(remedy->edits, "have an administrator take %s out of %s on %s",
                   expr_phrase(obstacle->clause).text, obstacle->attribute,
                   slot_host(remedy->slot));
    remedy->effort += obstacle->effort < SUBMITTERS_EFFORT ? 2 * SUBMITTERS_EFFORT : 0;
    OWNED(classad_expr) *cured =
        classad_expr_without(classad_get(remedy->slot_ad, obstacle->attribute), obstacle->clause);
    classad_set(remedy->slot_ad, obstacle->attribute, cured);
}

/* A copy of `start` that works on that machine; or NULL. */
static struct remedy *remedy_on(const struct census *census, const struct outlook *outlook,
                                const struct remedy *start)
{
    static void (*const cure[])(const struct patient *) = {
        [OBSTACLE_REQUEST] = cure_request,
        [OBSTACLE_SIZE] = cure_request,
        [OBSTACLE_JOB_CLAUSE] = cure_job_clause,
        [OBSTACLE_SLOT_CLAUSE] = cure_slot_clause,
    };
    OWNED(remedy) *remedy = remedy_create(classad_copy(start->job));
    for (guint i = 0; i < start->edits->len; i++)
        answer_add(remedy->edits, "%s", (char *)start->edits->pdata[i]);
    struct meeting meeting = census_meeting(census, outlook);
    remedy->slot = outlook->slot;
    meeting.job = remedy->job;
    meeting.slot = remedy->slot_ad = classad_create_on(meeting.slot);
    for (int cures = 0; cures <= CURE_LIMIT && !census_is_spent(census); cures++) {
        g_autoptr(GArray) obstacles = obstacles_find(&meeting);
        if (obstacles->len == 0)
            return g_steal_pointer(&remedy);
        const struct obstacle *first = obstacle_at(obstacles, 0);
        remedy->effort += first->effort;
        cure[first->kind](&(struct patient){census, remedy, &meeting, first});
    }
    return NULL;
}

static void respell_clause(const struct census *census, const struct obstacle *obstacle,
                           struct remedy *remedy)
{
    g_autoptr(GArray) references = classad_expr_references(obstacle->clause);
    for (guint i = 0; i < references->len; i++) {
        const struct classad_string *name =
            g_array_index(references, struct classad_reference, i).name;
        const struct classad_string *meant = likely_name(census->farm, census->job, name);
        if (!meant)
            continue;
        OWNED(classad_expr) *respelt =
            classad_expr_rename(classad_get(remedy->job, obstacle->attribute), name, meant);
        classad_set(remedy->job, obstacle->attribute, respelt);
        answer_add(remedy->edits, "write %s in place of %s", meant->text, name->text);
    }
}

/* A misspelt name is wrong on every machine, and hides which of them are near. */
static struct remedy *respell(const struct census *census)
{
    struct remedy *remedy = remedy_create(classad_create_on((struct classad *)census->job));
    const GArray *obstacles = census_outlook(census, 0)->obstacles;
    for (guint i = 0; i < obstacles->len; i++)
        if (obstacle_at(obstacles, i)->kind == OBSTACLE_JOB_CLAUSE)
            respell_clause(census, obstacle_at(obstacles, i), remedy);
    return remedy;
}

static struct remedy *least_remedy(const struct census *census, const struct remedy *start,
                                   double most_effort)
{
    struct remedy *least = NULL;
    for (guint i = 0; i < MIN(census->outlooks->len, MACHINES_TRIED); i++) {
        if (census_outlook(census, i)->effort >= most_effort)
            break;
        OWNED(remedy) *remedy = remedy_on(census, census_outlook(census, i), start);
        if (!remedy || remedy->effort >= most_effort)
            continue;
        remedy_destroy(least);
        least = g_steal_pointer(&remedy);
        most_effort = least->effort;
    }
    return least;
}

struct remedy *remedy_find(const struct census *census, double most_effort)
{
    if (census->outlooks->len == 0)
        return NULL;
    OWNED(remedy) *respelt = respell(census);
    if (respelt->edits->len == 0)
        return least_remedy(census, respelt, most_effort);
    OWNED(census) *again =
        census_take(census->farm, respelt->job, census->rows, census->view, census->now_ms);
    return least_remedy(again, respelt, most_effort);
}

static void propose_value(struct classad_attribute set, const struct resource_kinds *kinds,
                          struct answer *answer)
{
    const char *name = set.name->text, *resource = text_after(name, "Request");
    int kind = resource ? resource_kinds_find(kinds, resource) : -1;
    const struct classad_value *value = classad_expr_literal(set.expr);
    if (kind >= 0 && value && value->type == CLASSAD_INTEGER)
        answer_add(answer->proposals, "ask for %s",
                   amount_phrase(kinds, kind, value->integer).text);
    else if (value && value->type == CLASSAD_UNDEFINED)
        answer_add(answer->proposals, "leave out its %s", name);
    else if (value && value->type == CLASSAD_STRING &&
             g_str_equal(value->string->text, PLACEHOLDER))
        answer_add(answer->proposals, "give it a %s", name);
    else
        answer_add(answer->proposals, "set its %s to %s", name, expr_phrase(set.expr).text);
}

void remedy_propose(const struct remedy *remedy, const struct resource_kinds *kinds,
                    struct answer *answer)
{
    g_autoptr(GArray) values = classad_sorted(remedy->values);
    for (guint i = 0; i < values->len; i++)
        propose_value(g_array_index(values, struct classad_attribute, i), kinds, answer);
    for (guint i = 0; i < remedy->edits->len; i++)
        answer_add(answer->proposals, "%s", (char *)remedy->edits->pdata[i]);
    if (remedy->needs_resubmission)
        return;
    for (struct classad_cursor at = {.ad = remedy->job, .own = true}; classad_next(&at);)
        classad_put(answer->job_changes, at.attribute);
}
