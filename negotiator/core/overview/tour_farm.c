/* tour_farm.c: the machines, why their cores are idle, and the room that is held on them. */
#include "classad/eval.h"
#include "negotiator/core/drain.h"
#include "negotiator/core/overview/figures.h"
#include "negotiator/core/why/answer.h"

enum {
    SLOTS_PER_STEP = 200
};

/* Machines */

static void add_use(struct use *sum, const struct use *part)
{
    for (int state = 0; state < MACHINE_STATE_COUNT; state++)
        sum->machines[state] += part->machines[state];
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        sum->idle_cores[cause] += part->idle_cores[cause];
    sum->jobs += part->jobs;
    sum->cores += part->cores;
    sum->busy_cores += part->busy_cores;
    sum->memory_mib += part->memory_mib;
    sum->used_memory_mib += part->used_memory_mib;
}

/* `slot` is NULL for a machine that shows none. */
static struct rack_figures *rack_of(struct tour *tour, const struct classad *slot)
{
    const char *attribute = locality_words[LOCALITY_RACK].place;
    struct classad_value value = {.type = CLASSAD_UNDEFINED};
    if (slot)
        value = classad_eval_attribute(attribute, (struct classad_env){.my = slot});
    const char *name = NULL;
    if (value.type == CLASSAD_INTEGER)
        name = overview_text(tour->overview, value_phrase(value).text);
    else if (value.type == CLASSAD_STRING && value.string->length > 0)
        name = overview_text(tour->overview, value.string->text);

    struct rack_figures *rack = g_hash_table_lookup(tour->racks, name);
    if (!rack) {
        rack = g_memdup2(&(struct rack_figures){.name = name}, sizeof *rack);
        g_hash_table_insert(tour->racks, (char *)name, rack);
        g_ptr_array_add(tour->overview->racks, rack);
    }
    return rack;
}

/* Its cores that are on offer have no demand, until the inquiry finds some. */
static void add_slot(struct tour *tour, struct machine_figures *machine, const struct slot *slot)
{
    struct resources unclaimed = slot_unclaimed(slot);
    int64_t cores = slot->total.amount[RESOURCE_CPUS], memory = slot->total.amount[RESOURCE_MEMORY];
    int64_t idle = slot_idle_cores(slot);
    struct use use = {
        .cores = cores,
        .busy_cores = cores - idle,
        .idle_cores = {[IDLE_NO_DEMAND] = slot->open_cores, [IDLE_HELD] = idle - slot->open_cores},
        .memory_mib = memory,
        .used_memory_mib = memory - unclaimed.amount[RESOURCE_MEMORY],
    };
    add_use(&machine->use, &use);
    if (slot->open_cores > 0 && slot->row < tour->machine_at->len) {
        tour->machine_at->pdata[slot->row] = machine;
        tour->inquiry.unexplained[slot->row] = slot->open_cores;
        classad_rows_add(&tour->inquiry.rows, slot->row);
    }
}

static enum machine_state state_of(const struct machine *machine, const struct classad *slot)
{
    if (!machine->peer)
        return MACHINE_AWAY;
    if (machine->drain)
        return MACHINE_DRAINING;
    return slot && classad_boolean_of(slot, "Quarantined", false) ? MACHINE_QUARANTINED
                                                                  : MACHINE_READY;
}

static void add_machine(struct tour *tour, const struct machine *machine)
{
    struct overview *overview = tour->overview;
    struct machine_figures *figures = g_new0(struct machine_figures, 1);
    const struct classad *first = NULL;
    for (guint i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        figures->use.jobs += slot->claims.length;
        if (slot->ad)
            add_slot(tour, figures, slot);
        first = first ? first : slot->ad;
    }
    figures->name = overview_text(overview, machine->name);
    figures->rack = rack_of(tour, first);
    figures->state = state_of(machine, first);
    figures->drain_reason = machine->drain ? overview_text(overview, machine->drain->reason) : NULL;
    figures->use.machines[figures->state] = 1;
    add_use(&figures->rack->use, &figures->use);
    add_use(&overview->use, &figures->use);
    g_ptr_array_add(overview->machines, figures);
}

bool tour_machines(struct tour *tour)
{
    const struct farm *farm = tour->negotiator->farm;
    g_autofree char *first = g_steal_pointer(&tour->next_machine);
    if (!first) {
        g_ptr_array_set_size(tour->machine_at, (int)farm->by_row->len);
        tour->inquiry.unexplained = g_new(int64_t, farm->by_row->len);
    }
    size_t slots = 0;
    for (GTreeNode *node = g_tree_lower_bound(farm->machines, first ? first : ""); node;
         node = g_tree_node_next(node)) {
        const struct machine *machine = g_tree_node_value(node);
        if (slots >= SLOTS_PER_STEP) {
            tour->next_machine = g_strdup(machine->name);
            return false;
        }
        add_machine(tour, machine);
        slots += MAX(machine->slots->len, 1);
    }
    return true;
}

/* Idle cores */

static void hear(void *arg, const struct idle_cores *idle)
{
    struct tour *tour = arg;
    struct machine_figures *machine = tour->machine_at->pdata[idle->slot->row];
    struct use change = {.idle_cores[IDLE_NO_DEMAND] = -idle->cores};
    change.idle_cores[idle->cause] = idle->cores;
    add_use(&machine->use, &change);
    add_use(&machine->rack->use, &change);
    add_use(&tour->overview->use, &change);
}

bool tour_idle_cores(struct tour *tour)
{
    size_t kinds = tour->kinds->len, place = tour->place++;
    if (place == kinds * IDLE_CAUSES_HEARD || !classad_rows_any(&tour->inquiry.rows))
        return true;
    struct kind *kind = &g_array_index(tour->kinds, struct kind, place % kinds);
    const struct job *job = kind_job(tour, kind);
    if (!job)
        return false;
    struct idleness_request request = {.hear = hear, .arg = tour};
    tour->inquiry.negotiator = tour->negotiator;
    tour->inquiry.request = &request;
    tour->inquiry.now_ms = tour->now_ms;
    inquiry_hear(&tour->inquiry, job->lane, idle_causes_heard[place / kinds],
                 &kind->explained_cores);
    tour->inquiry.request = NULL;
    return false;
}

/* Holds */

static json_t *hold_row(const struct hold *hold, int64_t now_ms)
{
    const struct slot *slot = hold->slot;
    const struct lane *lane = hold->debt->lane;
    const struct job *job = heap_first(&lane->jobs);
    int64_t cores = hold->rooms * hold->room.amount[RESOURCE_CPUS];
    int64_t memory = hold->rooms * hold->room.amount[RESOURCE_MEMORY];
    struct resources unclaimed = slot_unclaimed(slot);
    bool is_foreseen = hold->expected_ms > now_ms && hold->expected_ms != NEVER;
    return json_object_of(
        {"machine", text_json(slot->machine->name)}, {"job", json_string(job_words(job->ad).text)},
        {"submitter", text_json(lane->submitter->name)}, {"cores", json_integer(cores)},
        {"memory_mib", json_integer(memory)},
        {"gathered_cores", json_integer(MIN(unclaimed.amount[RESOURCE_CPUS], cores))},
        {"gathered_memory_mib", json_integer(MIN(unclaimed.amount[RESOURCE_MEMORY], memory))},
        {"preempts", json_boolean(hold->preempts)},
        {"expected", is_foreseen ? json_integer(whole_seconds(hold->expected_ms)) : json_null()});
}

bool tour_holds(struct tour *tour)
{
    const GPtrArray *slots = tour->negotiator->farm->by_row;
    for (size_t end = tour->place + SLOTS_PER_STEP; tour->place < MIN(end, slots->len);) {
        const struct slot *slot = slots->pdata[tour->place++];
        if (slot && slot->hold && slot->hold->debt->lane)
            json_array_append_new(tour->overview->rows[LIST_HOLDS],
                                  hold_row(slot->hold, tour->now_ms));
    }
    return tour->place >= slots->len;
}
