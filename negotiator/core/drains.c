#include "negotiator/core/drains.h"

#include "classad/eval.h"
#include "common/config/text.h"
#include "negotiator/core/selection.h"
#include "negotiator/core/slot_views.h"
#include "queue/lifecycle.h"

struct drains {
    struct debts *debts;
    struct farm *farm;
    struct records records;
    const struct notes *notes;
    GTree *all; /* by the machine's name, whether or not it is here */
    int64_t due_ms;
};

static void drain_destroy(void *doomed)
{
    struct drain *drain = doomed;
    classad_expr_release(drain->start);
    g_free(drain->machine);
    g_free(drain->reason);
    g_free(drain->residents);
    g_free(drain);
}

static struct drain *add_drain(struct drains *drains, struct drain terms)
{
    struct drain *drain = g_memdup2(&terms, sizeof terms);
    drain->machine = g_strdup(terms.machine);
    drain->reason = g_strdup(terms.reason);
    drain->residents = g_strdup(terms.residents);
    drain->start = classad_expr_retain(terms.start);
    drain->next_ms = NEVER;
    g_tree_insert(drains->all, drain->machine, drain);
    if (drain->start) {
        farm_heed(drains->farm, drain->start);
        drains->farm->inviting_drains++;
    }
    return drain;
}

static void save(const struct drains *drains, const struct drain *drain)
{
    OWNED(classad) *ad = classad_create(drains->records.context);
    classad_set_string(ad, "Name", drain->machine);
    classad_set_integer(ad, "Schedule", drain->schedule);
    classad_set_integer(ad, "SinceMs", drain->since_ms);
    if (drain->deadline_ms != NEVER)
        classad_set_integer(ad, "DeadlineMs", drain->deadline_ms);
    classad_set(ad, "Start", drain->start);
    classad_set_string(ad, "Reason", drain->reason);
    classad_set_string(ad, "Residents", drain->residents);
    classad_set_boolean(ad, "Resume", drain->resume);
    struct key key;
    key_of_name(&key, drain->machine);
    records_put(&drains->records, STORE_DRAINS, &key, ad);
}

static enum visit load(void *drains, UNUSED struct span key, struct classad *ad,
                       UNUSED struct error *err)
{
    add_drain(drains, (struct drain){
                          .machine = (char *)classad_string_of(ad, "Name", ""),
                          .schedule = classad_integer_of(ad, "Schedule", DRAIN_GRACEFUL),
                          .since_ms = classad_integer_of(ad, "SinceMs", 0),
                          .deadline_ms = classad_integer_of(ad, "DeadlineMs", NEVER),
                          .start = (struct classad_expr *)classad_get(ad, "Start"),
                          .reason = (char *)classad_string_of(ad, "Reason", ""),
                          .residents = (char *)classad_string_of(ad, "Residents", ""),
                          .resume = classad_boolean_of(ad, "Resume", false),
                      });
    return VISIT_NEXT;
}

struct drains *drains_create(struct debts *debts, struct records records, const struct notes *notes,
                             struct error *err)
{
    struct drains *drains = g_new(struct drains, 1);
    *drains = (struct drains){
        .debts = debts,
        .farm = debts->farm,
        .records = records,
        .notes = notes,
        .all = g_tree_new_full(text_compare_keys, NULL, NULL, drain_destroy),
        .due_ms = NEVER,
    };
    struct records_scan scan = {.table = STORE_DRAINS, .visit = load, .arg = drains};
    if (!records_scan(&records, &scan, err))
        g_clear_pointer(&drains, drains_destroy);
    return drains;
}

void drains_destroy(struct drains *drains)
{
    if (!drains)
        return;
    g_tree_unref(drains->all);
    g_free(drains);
}

static void attach(struct drains *drains, struct machine *machine, struct drain *drain)
{
    machine->drain = drain;
    debts_check_machine(drains->debts, machine);
    for (size_t i = 0; i < machine->slots->len; i++)
        farm_keep(drains->farm, machine->slots->pdata[i], &(struct resources){0});
}

static void end_drain(struct drains *drains, struct drain *drain, const char *how)
{
    note(drains->notes, LOG_LEVEL_INFO, "the drain of %s %s", drain->machine, how);
    struct machine *machine = g_tree_lookup(drains->farm->machines, drain->machine);
    for (size_t i = 0; machine && i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        EACH_CLAIM_ON(claim, slot) {
            claim->borrowed = false;
            claim_reprieve(claim, EVICT_DRAINING, drains->debts->outbox);
        }
    }
    if (machine && machine->drain)
        attach(drains, machine, NULL);
    struct key key;
    key_of_name(&key, drain->machine);
    if (!drain->owner)
        records_delete(&drains->records, STORE_DRAINS, &key);
    drains->farm->inviting_drains -= drain->start != NULL;
    g_tree_remove(drains->all, drain->machine);
}

static int64_t last_call_ms(const struct drain *drain, const struct slot *slot)
{
    int64_t vacate_s = slot->ad ? classad_integer_of(slot->ad, "MachineMaxVacateTime", 0) : 0;
    return drain->deadline_ms - CLAMP(vacate_s, 0, INT32_MAX) * MS_PER_S;
}

/* EVICT_REPRIEVE if the job may stay for now. */
static enum eviction eviction_due(const struct drain *drain, const struct claim *claim,
                                  int64_t now_ms)
{
    static const enum eviction manners[] = {
        [DRAIN_GRACEFUL] = EVICT_DRAINING, [DRAIN_QUICK] = EVICT_QUICK, [DRAIN_FAST] = EVICT_FAST};
    if (drain->deadline_ms == NEVER && claim->borrowed)
        return drain->closing ? MAX(manners[drain->schedule], EVICT_QUICK) : EVICT_REPRIEVE;
    if (drain->deadline_ms == NEVER)
        return manners[drain->schedule];
    if (now_ms >= drain->deadline_ms)
        return EVICT_FAST;
    bool ends_in_time =
        claim->duration_ms && claim->since_ms + claim->duration_ms <= drain->deadline_ms;
    bool is_warned = drain->schedule != DRAIN_FAST && now_ms >= last_call_ms(drain, claim->slot);
    return is_warned && !ends_in_time ? EVICT_QUICK : EVICT_REPRIEVE;
}

static void follow_deadline(struct drain *drain, const struct machine *machine, int64_t now_ms)
{
    drain->next_ms = now_ms < drain->deadline_ms ? drain->deadline_ms : NEVER;
    for (size_t i = 0; i < machine->slots->len; i++) {
        int64_t call_ms = last_call_ms(drain, machine->slots->pdata[i]);
        drain->closing |= now_ms >= call_ms;
        drain->next_ms = now_ms < call_ms ? MIN(drain->next_ms, call_ms) : drain->next_ms;
    }
}

static bool has_claims(const struct machine *machine, bool borrowers_count)
{
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        EACH_CLAIM_ON(claim, slot)
            if (borrowers_count || !claim->borrowed)
                return true;
    }
    return false;
}

/* Does whatever is due by now; so it can be called at any time. */
static void advance(struct drains *drains, struct machine *machine, int64_t now_ms)
{
    struct drain *drain = machine->drain;
    if (drain->deadline_ms == NEVER)
        drain->closing |= !has_claims(machine, false);
    else
        follow_deadline(drain, machine, now_ms);
    drains->due_ms = MIN(drains->due_ms, drain->next_ms);

    g_autofree char *reason = g_strconcat("the machine is being drained: ", drain->reason, NULL);
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        EACH_CLAIM_ON(claim, slot)
            claim_evict(claim, eviction_due(drain, claim, now_ms), reason, drains->debts->outbox);
    }
    if (drain->resume && drain->next_ms == NEVER && !has_claims(machine, true))
        end_drain(drains, drain, "is complete");
}

void drains_room_freed(struct drains *drains, struct machine *machine, int64_t now_ms)
{
    if (machine->drain)
        advance(drains, machine, now_ms);
}

/* With a blank at either end, so that it can be searched for in a list. */
static char *label_of(const struct claim *claim)
{
    struct claim_id id = job_claim_id(claim->job);
    return g_strdup_printf(" %d.%d#%d ", id.job.cluster, id.job.proc, id.attempt);
}

static char *list_residents(const struct machine *machine)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        EACH_CLAIM_ON(claim, slot) {
            g_autofree char *label = label_of(claim);
            g_string_append(list, label);
        }
    }
    return g_string_free(list, false);
}

/* The stored claims do not say which of them are. */
static void mark_borrowers(const struct machine *machine)
{
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        EACH_CLAIM_ON(claim, slot) {
            g_autofree char *label = label_of(claim);
            claim->borrowed = !strstr(machine->drain->residents, label);
        }
    }
}

void drains_machine_joined(struct drains *drains, struct machine *machine, int64_t now_ms)
{
    struct drain *drain = g_tree_lookup(drains->all, machine->name);
    if (!drain)
        return;
    attach(drains, machine, drain);
    mark_borrowers(machine);
    advance(drains, machine, now_ms);
}

/* An administrator's order replaces a daemon's drain, or makes one of its own harsher. */
static const char *begin_drain(struct drains *drains, struct machine *machine,
                               const struct drain_message *order, peer_id sender, int64_t now_ms)
{
    struct drain *earlier = g_tree_lookup(drains->all, machine->name);
    bool changes = earlier && (earlier->owner || order->schedule > earlier->schedule ||
                               order->deadline_ms != earlier->deadline_ms);
    if (earlier && (order->lapses || !changes))
        return "is already draining";
    if (earlier)
        end_drain(drains, earlier, "is replaced");
    g_autofree char *residents = list_residents(machine);
    struct drain *drain = add_drain(drains, (struct drain){
                                                .machine = machine->name,
                                                .schedule = order->schedule,
                                                .since_ms = now_ms,
                                                .deadline_ms = order->deadline_ms,
                                                .start = order->start,
                                                .reason = order->reason,
                                                .residents = residents,
                                                .resume = order->resume,
                                                .owner = order->lapses ? sender : 0,
                                            });
    if (!drain->owner)
        save(drains, drain);
    note(drains->notes, LOG_LEVEL_INFO, "%s begins to drain: %s", machine->name, drain->reason);
    drains_machine_joined(drains, machine, now_ms);
    return NULL;
}

void drains_adopt(struct drains *drains, struct machine *machine, const char *reason,
                  int64_t now_ms)
{
    struct drain_message order = {DRAIN_GRACEFUL, .deadline_ms = NEVER, .reason = (char *)reason};
    begin_drain(drains, machine, &order, 0, now_ms);
}

static const char *cancel_drain(struct drains *drains, const char *machine,
                                const struct drain_message *order, peer_id sender)
{
    struct drain *drain = g_tree_lookup(drains->all, machine);
    if (!drain)
        return "is not draining";
    if (order->lapses && drain->owner != sender)
        return "is being drained by somebody else";
    end_drain(drains, drain, "is cancelled");
    return NULL;
}

/* The constraint sees a slot as a listing shows it, but no dynamic slots. */
static bool is_selected(const struct drains *drains, const struct machine *machine,
                        const struct selection *selection, int64_t now_ms)
{
    bool is_named = g_ptr_array_find_with_equal_func(selection->owners, machine->name,
                                                     selection_same_name, NULL);
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        if (!slot->ad || !(is_named || selection_names_slot(selection, slot->ad)))
            continue;
        g_autoptr(GPtrArray) views = slot_views(drains->farm, slot, true, now_ms);
        if (selection_constraint_holds(selection, views->pdata[0], now_ms))
            return true;
    }
    return false;
}

static void answer(struct page *page, const struct drains *drains, const char *machine,
                   const char *refusal)
{
    struct classad *ad = classad_create(drains->farm->context);
    classad_set_string(ad, "Machine", machine);
    if (refusal)
        classad_set_string(ad, "Refusal", refusal);
    page_add(page, ad);
}

/* One that is down for its maintenance has no slots, and is known by its full name alone. */
static void cancel_for_absent(struct drains *drains, const struct drain_message *order,
                              peer_id sender, struct page *page)
{
    for (guint i = 0; i < order->selection.owners->len; i++) {
        const char *name = order->selection.owners->pdata[i];
        const struct machine *machine = g_tree_lookup(drains->farm->machines, name);
        if ((!machine || !machine->peer) && g_tree_lookup(drains->all, name))
            answer(page, drains, name, cancel_drain(drains, name, order, sender));
    }
}

struct page_message drains_order(struct drains *drains, const struct drain_message *order,
                                 peer_id sender, int64_t now_ms)
{
    struct page page = page_create(drains->debts->farm->context);
    farm_refresh(drains->farm, &drains->farm->advertised);
    bool cancels = order->schedule == DRAIN_CANCEL;
    if (cancels && !order->selection.constraint)
        cancel_for_absent(drains, order, sender, &page);
    g_autofree char *first = selection_start_name(&order->selection);
    for (GTreeNode *node = g_tree_lower_bound(drains->farm->machines, first); node;
         node = g_tree_node_next(node)) {
        struct machine *machine = g_tree_node_value(node);
        if (page_ends_before(&page, (struct span){machine->name, strlen(machine->name)}))
            break;
        if (is_selected(drains, machine, &order->selection, now_ms))
            answer(&page, drains, machine->name,
                   cancels ? cancel_drain(drains, machine->name, order, sender)
                           : begin_drain(drains, machine, order, sender, now_ms));
    }
    return page.message;
}

/* A copy, so that they can end while it is gone through. */
static GPtrArray *all_drains(const struct drains *drains)
{
    GPtrArray *all = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(drains->all); node; node = g_tree_node_next(node))
        g_ptr_array_add(all, g_tree_node_value(node));
    return all;
}

bool drains_peer_left(struct drains *drains, peer_id peer)
{
    g_autoptr(GPtrArray) all = all_drains(drains);
    for (guint i = 0; i < all->len; i++)
        if (((struct drain *)all->pdata[i])->owner == peer)
            end_drain(drains, all->pdata[i], "lapses");
    return g_tree_nnodes(drains->all) < (int)all->len;
}

int64_t drains_due_ms(const struct drains *drains)
{
    return drains->due_ms;
}

bool drains_work(struct drains *drains, int64_t now_ms)
{
    if (drains->due_ms > now_ms)
        return false;
    g_autoptr(GPtrArray) all = all_drains(drains);
    drains->due_ms = NEVER;
    for (guint i = 0; i < all->len; i++) {
        const struct drain *drain = all->pdata[i];
        struct machine *machine = g_tree_lookup(drains->farm->machines, drain->machine);
        if (machine && machine->drain)
            advance(drains, machine, now_ms);
    }
    return true;
}
