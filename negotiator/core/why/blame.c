#include "negotiator/core/why/blame.h"

#include <inttypes.h>
#include <math.h>

#include "common/config/text.h"
#include "common/spelling.h"

enum {
    NAMES_SHOWN = 4,  /* of one clause */
    VALUES_SHOWN = 3, /* of one name */
    SLOTS_SPELT_FROM = 512,
};

/* Anybody may ask about a job, and be shown the answer. */
static bool is_private(const struct classad_string *name)
{
    return text_is_among(name->text,
                         (const char *[]){"Args", "Arguments", "Env", "Environment", NULL});
}

/* Spelling */

bool any_slot_has(const struct farm *farm, const struct classad_string *name)
{
    CLASSAD_ROWS_EACH(row, &farm->advertised)
        if (classad_find(((struct slot *)farm->by_row->pdata[row])->ad, name))
            return true;
    return false;
}

struct guess {
    struct spelling spelling;
    const struct classad_string *name;
    GHashTable *offered;
};

/* Every ad has these, and nobody means to read them: a missing Rack is no misspelt Rank. */
static bool is_a_judgement(const struct classad_string *name)
{
    return text_is_among(name->text, (const char *[]){"Rank", "Requirements", NULL});
}

static void offer_names(struct guess *guess, const struct classad *ad)
{
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);) {
        const struct classad_string *name = at.attribute.name;
        if (g_hash_table_add(guess->offered, (void *)name) && !is_a_judgement(name))
            spelling_offer(&guess->spelling, name->text);
        if (guess->spelling.nearest == name->text)
            guess->name = name;
    }
}

const struct classad_string *likely_name_in(const struct classad *ad,
                                            const struct classad_string *name)
{
    g_autoptr(GHashTable) offered = g_hash_table_new(NULL, NULL);
    struct guess guess = {{.typed = name->text}, .offered = offered};
    if (!classad_find(ad, name) && !text_after(name->text, "Request")) /* they all look alike */
        offer_names(&guess, ad);
    return guess.name && !is_private(guess.name) ? guess.name : NULL;
}

const char *submit_change_for(const struct classad *job, const struct classad_string *name)
{
    if (text_same(name->text, "HasContainer") && classad_boolean_of(job, "WantContainer", false))
        return "without container_image";
    if (text_same(name->text, "HasDocker") && classad_boolean_of(job, "WantDocker", false))
        return "without docker_image";
    if (text_same(name->text, "FileSystemDomain") &&
        text_same(classad_string_of(job, "ShouldTransferFiles", ""), "NO"))
        return "with should_transfer_files = YES";
    return NULL;
}

const struct classad_string *likely_name(const struct farm *farm, const struct classad *job,
                                         const struct classad_string *name)
{
    if (classad_find(job, name) || any_slot_has(farm, name) || submit_change_for(job, name))
        return NULL;
    g_autoptr(GHashTable) offered = g_hash_table_new(NULL, NULL);
    struct guess guess = {{.typed = name->text}, .offered = offered};
    size_t stride = classad_rows_count(&farm->advertised, SIZE_MAX) / SLOTS_SPELT_FROM + 1,
           passed = 0;
    CLASSAD_ROWS_EACH(row, &farm->advertised)
        if (passed++ % stride == 0)
            offer_names(&guess, ((struct slot *)farm->by_row->pdata[row])->ad);
    return guess.name ? guess.name : likely_name_in(job, name);
}

/* The values in a clause */

/* The machines that one obstacle rules out. */
struct charge {
    const struct census *census;
    const struct obstacle *obstacle;
    GArray *meetings;
};

static const struct meeting *meeting_at(const struct charge *charge, size_t index)
{
    return &g_array_index(charge->meetings, struct meeting, index);
}

/* "5 to 12", or `"a", "b" or something else`. The caller frees it. */
static char *slot_values(const struct charge *charge, const struct classad_string *name)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    double least = INFINITY, most = -INFINITY;
    bool are_numbers = true;
    for (guint i = 0; i < charge->meetings->len && !(i > 0 && census_is_spent(charge->census));
         i++) {
        struct classad_value value = meeting_slot_value(meeting_at(charge, i), name);
        are_numbers &= value.type == CLASSAD_INTEGER || value.type == CLASSAD_REAL;
        least = fmin(least, classad_number_or(value, 0));
        most = fmax(most, classad_number_or(value, 0));
        if (values->len <= VALUES_SHOWN)
            answer_add(values, "%s", value_phrase(value).text);
    }
    if (are_numbers && values->len > 1)
        return g_strdup_printf("%.15g to %.15g", least, most);
    if (values->len > VALUES_SHOWN) {
        g_ptr_array_set_size(values, VALUES_SHOWN);
        answer_add(values, "something else");
    }
    return series_of(values, "or");
}

static void add_job_fact(const struct charge *charge, const struct classad_string *name,
                         GPtrArray *facts)
{
    const struct meeting *meeting = meeting_at(charge, 0);
    const struct classad_expr *expr = classad_find(meeting->job, name);
    const struct classad_string *meant = likely_name_in(meeting->job, name);
    struct classad_env env = {meeting->job, meeting->slot, whole_seconds(meeting->now_ms)};
    if (expr && g_ascii_strcasecmp(name->text, "RequireGPUs") == 0) /* it speaks of a GPU's ad */
        answer_add(facts, "each GPU must have %s", expr_phrase(expr).text);
    else if (expr && !is_private(name))
        answer_add(facts, "the job's %s is %s", name->text,
                   value_phrase(classad_eval(expr, env)).text);
    else if (meant)
        answer_add(facts, "the job has %s, but no %s", meant->text, name->text);
    else if (!expr)
        answer_add(facts, "the job has no %s", name->text);
}

static void add_slot_fact(const struct charge *charge, const struct classad_string *name,
                          GPtrArray *facts)
{
    const struct census *census = charge->census;
    const struct classad_string *meant = charge->obstacle->kind == OBSTACLE_JOB_CLAUSE
                                             ? likely_name(census->farm, census->job, name)
                                             : NULL;
    g_autofree char *values = slot_values(charge, name);
    if (meant)
        answer_add(facts, "no machine has %s, which should perhaps be %s", name->text, meant->text);
    else if (!any_slot_has(census->farm, name))
        answer_add(facts, "no machine has %s", name->text);
    else
        answer_add(facts, "%s is %s", name->text, values);
}

/* A name that one of these slots lacks may be the others'. */
static bool is_jobs(const struct charge *charge, struct classad_reference reference)
{
    for (guint i = 0; i < charge->meetings->len; i++)
        if (!obstacle_reads_job(charge->obstacle, meeting_at(charge, i), reference))
            return false;
    return true;
}

static void tell_facts(const struct charge *charge, struct answer *answer)
{
    const struct classad_expr *clause = charge->obstacle->clause;
    g_autoptr(GArray) references = classad_expr_references(clause);
    g_autoptr(GPtrArray) facts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < references->len && facts->len < NAMES_SHOWN; i++) {
        struct classad_reference reference = g_array_index(references, struct classad_reference, i);
        (is_jobs(charge, reference) ? add_job_fact : add_slot_fact)(charge, reference.name, facts);
    }
    const char *state = classad_string_of(meeting_at(charge, 0)->slot, "State", "Unclaimed");
    if (classad_expr_literal(clause) && charge->obstacle->kind == OBSTACLE_SLOT_CLAUSE &&
        !g_str_equal(state, "Unclaimed"))
        answer_add(facts, "State is %s", state);
    if (classad_expr_dependencies(clause)->traits & CLASSAD_READS_CLOCK)
        answer_add(facts, "the time is %" PRId64, whole_seconds(charge->census->now_ms));
    g_autofree char *series = series_of(facts, "and");
    if (*series)
        answer_add(answer->details, "  where %s", series);
}

/* The obstacle itself */

static struct words machine_words(const struct charge *charge)
{
    const struct census *census = charge->census;
    int64_t count = charge->meetings->len, looked_at = census->outlooks->len;
    return words_of("%s%s", looked_at < census->machines ? "about " : "",
                    count_words(count * census->machines / MAX(looked_at, 1), "machine").text);
}

static void tell_size(const struct charge *charge, struct answer *answer)
{
    const struct census *census = charge->census;
    int kind = charge->obstacle->resource;
    const struct slot *largest = census_outlook(census, 0)->slot;
    CLASSAD_ROWS_EACH(row, &census->farm->advertised) {
        const struct slot *slot = census->farm->by_row->pdata[row];
        if (slot->total.amount[kind] > largest->total.amount[kind])
            largest = slot;
    }
    struct phrase wanted = amount_phrase(census->farm->kinds, kind, charge->obstacle->wanted);
    if (largest->total.amount[kind] >= charge->obstacle->wanted)
        answer_add(answer->details, "It asks for %s, which is too much for %s.", wanted.text,
                   machine_words(charge).text);
    else if (largest->total.amount[kind] == 0)
        answer_add(answer->details, "It asks for %s, and no machine has any.", wanted.text);
    else
        answer_add(answer->details, "It asks for %s, and the largest machine, %s, has %" PRId64 ".",
                   wanted.text, slot_host(largest), largest->total.amount[kind]);
}

static void tell_request(const struct charge *charge, struct answer *answer)
{
    const struct census *census = charge->census;
    const char *name = census->farm->kinds->kind[charge->obstacle->resource].request;
    answer_add(answer->details, "Its %s is not a number from zero up on %s: %s", name,
               machine_words(charge).text, expr_phrase(classad_get(census->job, name)).text);
}

static void tell_clause(const struct charge *charge, struct answer *answer)
{
    const struct obstacle *obstacle = charge->obstacle;
    if (obstacle_is_quarantine(obstacle, meeting_at(charge, 0))) {
        answer_add(answer->details, "A quarantine keeps it off %s: %s", machine_words(charge).text,
                   classad_string_of(meeting_at(charge, 0)->slot, "QuarantineReason", ""));
        return;
    }
    guint said = answer->details->len;
    answer_add(answer->details, "This clause of the %s %s rules out %s: %s",
               obstacle->kind == OBSTACLE_JOB_CLAUSE ? "job's" : "machines'", obstacle->attribute,
               machine_words(charge).text, expr_phrase(obstacle->clause).text);
    if (answer->details->len > said)
        tell_facts(charge, answer);
}

static void tell_without_quoting(const struct charge *charge, struct answer *answer)
{
    const struct obstacle *obstacle = charge->obstacle;
    struct phrase culprit =
        obstacle->kind == OBSTACLE_REQUEST
            ? phrase_of("Its %s", charge->census->farm->kinds->kind[obstacle->resource].request)
        : obstacle_is_quarantine(obstacle, meeting_at(charge, 0)) ? phrase_of("A quarantine")
        : obstacle->kind == OBSTACLE_JOB_CLAUSE ? phrase_of("A clause of the job's Requirements")
                                                : phrase_of("A clause of the machines' policy");
    answer_add(answer->details, "%s rules out %s.", culprit.text, machine_words(charge).text);
}

void blame(const struct census *census, const struct obstacle *obstacle, struct answer *answer)
{
    static void (*const tell[])(const struct charge *, struct answer *) = {
        [OBSTACLE_REQUEST] = tell_request,
        [OBSTACLE_SIZE] = tell_size,
        [OBSTACLE_JOB_CLAUSE] = tell_clause,
        [OBSTACLE_SLOT_CLAUSE] = tell_clause,
    };
    g_autoptr(GArray) meetings = g_array_new(false, false, sizeof(struct meeting));
    for (guint i = 0; i < census->outlooks->len; i++) {
        struct meeting meeting = census_meeting(census, census_outlook(census, i));
        if (census_find(census, census_outlook(census, i), obstacle))
            g_array_append_val(meetings, meeting);
    }
    bool may_quote = !answer->is_public || obstacle->kind == OBSTACLE_SIZE;
    if (meetings->len > 0)
        (may_quote ? tell[obstacle->kind]
                   : tell_without_quoting)(&(struct charge){census, obstacle, meetings}, answer);
}
