/* nodes.c: why a job waits that needs several machines, or has several shapes. */
#include "negotiator/core/gangs/blocks.h"
#include "negotiator/core/gangs/muster.h"
#include "negotiator/core/why/census.h"
#include "negotiator/core/why/inquest.h"

static struct phrase shape_phrase(const struct inquest *inquest, int shape)
{
    const struct shape *own = &class_shape(inquest->class, shape)->shape;
    struct words machines = count_words(own->nodes, "machine");
    struct words cores = count_words(own->per_node.amount[RESOURCE_CPUS], "core");
    return shape
               ? phrase_of("As alternative %d it needs %s on %s", shape, cores.text, machines.text)
               : phrase_of("It needs %s on %s", cores.text, machines.text);
}

static void tell_how_blocks_are_made(const struct inquest *inquest)
{
    const struct negotiator_settings *settings = &inquest->negotiator->setup.settings->negotiator;
    if (settings->block_attribute)
        answer_add(inquest->answer->details, "A block's machines have the same %s.",
                   settings->block_attribute);
    if (settings->block_size > 0)
        answer_add(inquest->answer->details, "A block has at most %s (PARALLEL_BLOCK_SIZE).",
                   count_words(settings->block_size, "machine").text);
}

void inquest_too_few_nodes(const struct inquest *inquest)
{
    struct negotiator *negotiator = inquest->negotiator;
    struct answer *answer = inquest->answer;
    int32_t most = blocks_most_machines(negotiator->farm, inquest->homes);
    int64_t all = count_hosts(negotiator->farm, inquest->homes);
    answer_reason(answer, "too_many_nodes", "needs more machines than the pool has for it");
    for (int shape = 0; shape < class_shape_count(inquest->class); shape++) {
        const struct classad_rows *homes =
            classes_homes(negotiator->classes, class_shape(inquest->class, shape), inquest->now_ms);
        answer_add(answer->details, "%s, and no block has more than %d that would take it.",
                   shape_phrase(inquest, shape).text,
                   blocks_most_machines(negotiator->farm, homes));
    }
    if (all > most)
        tell_how_blocks_are_made(inquest);
    answer_add(answer->proposals, "ask for %s, if its program allows",
               count_words(most, "machine").text);
    classad_set_integer(answer->job_changes, "MinHosts", most);
}

static void tell_muster(const struct inquest *inquest, const struct muster *muster, bool is_for_it)
{
    struct answer *answer = inquest->answer;
    const struct hold *first = muster->holds->pdata[0];
    int64_t wait_ms = muster->expected_ms - inquest->now_ms;
    if (is_for_it)
        answer_reason(answer, "gathering", "waits while room is made for it");
    answer_add(answer->details,
               "Room is being gathered for %s on %s, such as %s; %u have it so far.",
               is_for_it ? "it" : "a job like it", count_words(muster->holds->len, "machine").text,
               slot_host(first->slot), muster->clear);
    if (wait_ms > 0 && muster->expected_ms != NEVER)
        answer_add(answer->details, "The rest is expected in %s.",
                   duration_words((double)wait_ms / MS_PER_S).text);
}

/* True if one block has the room now. */
static bool tell_room(const struct inquest *inquest, int shape)
{
    struct negotiator *negotiator = inquest->negotiator;
    struct job_class *class = class_shape(inquest->class, shape);
    AUTO_ROWS roomy = {0};
    classad_rows_add_common(&roomy, classes_homes(negotiator->classes, class, inquest->now_ms),
                            classes_roomy(negotiator->classes, class));
    classad_rows_intersect(&roomy, &negotiator->farm->open);
    int32_t most = blocks_most_machines(negotiator->farm, &roomy);
    answer_add(inquest->answer->details,
               "%s of one block. There is room on %s, of which at most %d are in one.",
               shape_phrase(inquest, shape).text,
               count_words(count_hosts(negotiator->farm, &roomy), "machine").text, most);
    return most >= class->shape.nodes;
}

void inquest_nodes(const struct inquest *inquest, bool is_barred)
{
    struct answer *answer = inquest->answer;
    const struct lane *lane = inquest->job->lane;
    const struct debt *debt = lane ? lane_debt(lane) : NULL;
    bool is_for_it = debt && debt->muster && heap_first(&lane->jobs) == inquest->job;
    if (debt && debt->muster)
        tell_muster(inquest, debt->muster, is_for_it);
    if (is_for_it) {
        answer_foresee(answer, "Nothing need change: it starts as soon as the room is there.");
        return;
    }
    bool has_room = false;
    for (int shape = 0; shape < class_shape_count(inquest->class); shape++)
        has_room |= tell_room(inquest, shape);
    if (is_barred)
        return;
    answer_reason(answer, has_room ? "ready" : "busy", has_room ? "can start" : "waits for room");
    answer_foresee(answer, has_room ? "Nothing need change: it starts at the next match, unless "
                                      "others take the room."
                                    : "Nothing need change: room is gathered when its turn comes.");
    inquest_rivals(inquest, !has_room);
}
