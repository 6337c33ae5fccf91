#include "negotiator/core/listing.h"

#include "negotiator/core/parts.h"
#include "negotiator/core/slot_views.h"
#include "negotiator/core/why/why.h"

struct listing {
    const struct negotiator *negotiator;
    const struct queue *queue;
    const struct farm *farm;
    const struct query_message *query;
    const struct asker *asker;
    int64_t now_ms;
    struct page page;
};

/* False if there is no telling what the attribute refers to. */
static bool copy_with_references(struct classad *to, const struct classad *from, const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)name);
    for (size_t i = 0; i < names->len; i++) {
        const struct classad_expr *expr = classad_get(from, names->pdata[i]);
        if (!expr || classad_get(to, names->pdata[i]))
            continue;
        classad_set(to, names->pdata[i], expr);
        const struct classad_dependencies *found = classad_expr_dependencies(expr);
        if (found->traits & CLASSAD_READS_ANY_NAME)
            return false;
        for (size_t j = 0; j < found->count; j++)
            g_ptr_array_add(names, (char *)found->names[j]->text);
    }
    return true;
}

static void list_ad(struct listing *listing, struct classad *ad)
{
    const GPtrArray *wanted = listing->query->attributes;
    OWNED(classad) *part = classad_create(classad_context_of(ad));
    bool is_enough = wanted->len > 0;
    for (size_t i = 0; is_enough && i < wanted->len; i++)
        is_enough = copy_with_references(part, ad, wanted->pdata[i]);
    page_add(&listing->page, classad_retain(is_enough ? part : ad));
}

static void list_job(void *listing, UNUSED struct job *job, struct classad *view)
{
    list_ad(listing, view);
}

static enum visit list_past_job(void *arg, struct span key, struct classad *ad,
                                UNUSED struct error *err)
{
    struct listing *listing = arg;
    if (page_ends_before(&listing->page, key))
        return VISIT_STOP;
    OWNED(classad) *view =
        selection_view(&listing->query->selection, listing->queue, ad, listing->asker);
    if (view)
        list_ad(listing, view);
    return VISIT_NEXT;
}

static bool list_history(struct listing *listing, struct error *err)
{
    struct key from;
    uint64_t number = key_number(selection_start(&listing->query->selection));
    key_of_number(&from, number ? number : UINT64_MAX);
    struct records_scan scan = {STORE_HISTORY, key_span(&from), true, list_past_job, listing};
    return records_scan(&listing->queue->records, &scan, err);
}

static void list_if_selected(struct listing *listing, struct classad *slot)
{
    const struct selection *selection = &listing->query->selection;
    classad_set_integer(slot, "MyCurrentTime", whole_seconds(listing->now_ms));
    if (selection_names_slot(selection, slot) &&
        selection_constraint_holds(selection, slot, listing->now_ms))
        list_ad(listing, slot);
}

static void list_slot(struct listing *listing, const struct slot *slot)
{
    bool parent_only = listing->query->subject == QUERY_PARENT_SLOTS;
    g_autoptr(GPtrArray) ads = slot_views(listing->farm, slot, parent_only, listing->now_ms);
    listing->page.looked_at += parent_only ? 0 : slot->claims.length;
    for (size_t i = 0; i < ads->len; i++)
        list_if_selected(listing, ads->pdata[i]);
}

/* A machine is never split between pages, so each is seen in one state. */
static void list_slots(struct listing *listing)
{
    struct farm *farm = listing->negotiator->farm;
    farm_refresh(farm, &farm->advertised);
    g_autofree char *first = selection_start_name(&listing->query->selection);
    for (GTreeNode *node = g_tree_lower_bound(listing->farm->machines, first); node;
         node = g_tree_node_next(node)) {
        const struct machine *machine = g_tree_node_value(node);
        if (page_ends_before(&listing->page, (struct span){machine->name, strlen(machine->name)}))
            return;
        for (size_t i = 0; i < machine->slots->len; i++) {
            const struct slot *slot = machine->slots->pdata[i];
            if (slot->ad)
                list_slot(listing, slot);
        }
    }
}

static bool is_within(const struct group *group, GPtrArray *names)
{
    for (; group; group = group_above(group))
        if (g_ptr_array_find_with_equal_func(names, group->label, selection_same_name, NULL))
            return true;
    return names->len == 0;
}

static void gather_tree(struct group *group, GPtrArray *tree)
{
    g_ptr_array_add(tree, group);
    g_ptr_array_extend(tree, group->shapes, NULL, NULL);
    for (size_t i = 0; i < group->children->len; i++)
        gather_tree(group->children->pdata[i], tree);
}

static gboolean has_label(gconstpointer group, gconstpointer label)
{
    return selection_same_name(((const struct group *)group)->label, label);
}

static bool list_groups(struct listing *listing, struct error *err)
{
    const struct selection *selection = &listing->query->selection;
    struct groups *groups = listing->negotiator->groups;
    for (size_t i = 0; i < selection->owners->len; i++) {
        const char *name = selection->owners->pdata[i];
        if (!g_ptr_array_find_with_equal_func(groups->all, name, has_label, NULL))
            return error_set(err, "GROUP_NAMES has no group %.200s", name);
    }
    groups_allocate(groups, listing->farm->weight.weight);
    g_autoptr(GPtrArray) tree = g_ptr_array_new();
    gather_tree(groups_root(groups), tree);
    for (uint64_t place = key_number(selection_start(selection)); place < tree->len; place++) {
        struct key key;
        key_of_number(&key, place);
        if (page_ends_before(&listing->page, key_span(&key)))
            break;
        const struct group *group = tree->pdata[place];
        OWNED(classad) *ad = quotas_describe(listing->negotiator->quotas, group, listing->now_ms);
        if (is_within(group, selection->owners) &&
            selection_constraint_holds(selection, ad, listing->now_ms))
            list_ad(listing, ad);
    }
    return true;
}

static void list_submitters(struct listing *listing)
{
    const struct selection *selection = &listing->query->selection;
    const struct accounts *accounts = listing->negotiator->accounts;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < selection->owners->len; i++)
        g_hash_table_add(named, accounts_find(accounts, selection->owners->pdata[i]));
    g_autofree char *first = selection_start_name(selection);
    for (GTreeNode *node = accounts_from(accounts, first); node; node = g_tree_node_next(node)) {
        struct submitter *submitter = g_tree_node_value(node);
        if (page_ends_before(&listing->page,
                             (struct span){submitter->name, strlen(submitter->name)}))
            return;
        if (selection->owners->len > 0 && !g_hash_table_contains(named, submitter))
            continue;
        OWNED(classad) *ad = accounts_describe(accounts, submitter, listing->now_ms);
        if (selection_constraint_holds(selection, ad, listing->now_ms))
            list_ad(listing, ad);
    }
}

static void list_if_wanted(void *arg, struct classad *ad)
{
    struct listing *listing = arg;
    if (selection_constraint_holds(&listing->query->selection, ad, listing->now_ms))
        list_ad(listing, ad);
}

/* A group's name takes in its subgroups. */
static bool is_usage_of(const struct classad *usage, const GPtrArray *names)
{
    const char *submitter = classad_string_of(usage, "Name", "");
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        size_t length = strlen(name);
        if (g_str_equal(name, classad_string_of(usage, "User", "")) ||
            (g_ascii_strncasecmp(submitter, name, length) == 0 && strchr(".", submitter[length])))
            return true;
    }
    return names->len == 0;
}

static bool list_usage(struct listing *listing, struct error *err)
{
    const struct meters *meters = listing->negotiator->meters;
    const struct selection *selection = &listing->query->selection;
    g_autofree char *first = selection_start_name(selection);
    for (GTreeNode *node = meters_from(meters, first); node; node = g_tree_node_next(node)) {
        const char *name = g_tree_node_key(node);
        if (page_ends_before(&listing->page, (struct span){name, strlen(name)}))
            break;
        OWNED(classad) *ad = meters_describe(meters, node, selection->period, listing->now_ms, err);
        if (!ad)
            return false;
        if (classad_real_of(ad, "CoreHours", 0) > 0 && is_usage_of(ad, selection->owners))
            list_if_wanted(listing, ad);
    }
    return true;
}

/* They are few enough for one page. */
static void list_hours(struct listing *listing)
{
    const GQueue *hours = reach_log_hours(listing->negotiator->reach_log);
    for (const GList *link = hours->head; link; link = link->next)
        list_if_wanted(listing, link->data);
}

bool listing_page(struct negotiator *negotiator, struct query_message *query,
                  const struct asker *asker, struct page_message *answer, struct error *err)
{
    const struct queue *queue = negotiator->queue;
    struct listing listing = {negotiator,
                              queue,
                              negotiator->farm,
                              query,
                              asker,
                              asker->now_ms,
                              page_create(negotiator->setup.context)};
    bool listed = true;
    selection_prepare(&query->selection);
    if (query->subject == QUERY_JOBS)
        selection_each_job(&query->selection, queue, &listing.page, asker, list_job, &listing);
    else if (query->subject == QUERY_HISTORY)
        listed = list_history(&listing, err);
    else if (query->subject == QUERY_GROUPS)
        listed = list_groups(&listing, err);
    else if (query->subject == QUERY_SUBMITTERS)
        list_submitters(&listing);
    else if (query->subject == QUERY_USAGE)
        listed = list_usage(&listing, err);
    else if (query->subject == QUERY_LOCALITY)
        list_hours(&listing);
    else if (query->subject == QUERY_WHY_JOBS)
        why_jobs(negotiator, &query->selection, &listing.page, asker);
    else if (query->subject == QUERY_WHY_MACHINE)
        why_machine(negotiator, &query->selection, &listing.page, asker->now_ms);
    else if (query->subject == QUERY_WHY_RANK)
        why_rank(negotiator, &query->selection, &listing.page, asker);
    else if (is_data_subject(query->subject))
        listed = data_views_each(negotiator->data_views, query, &listing.page, list_if_wanted,
                                 &listing, err);
    else
        list_slots(&listing);
    *answer = listing.page.message;
    return listed;
}
