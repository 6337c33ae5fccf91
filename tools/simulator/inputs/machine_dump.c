/* machine_dump.c: the hosts behind the slots of a condor_status dump.
 *
 * A host is the sum of its families. A family is a static slot, or a partitionable one with the
 * dynamic slots carved from it; the dump may lack any of its members. */
#include "classad/eval.h"
#include "common/config/text.h"
#include "common/slot_ad.h"
#include "tools/ad_file.h"
#include "tools/simulator/inputs/farm_source.h"

struct family {
    struct resources stated;   /* by the parent: TotalSlot<X>, or what it has left and Child<X> */
    struct resources left;     /* in a parent that does not give its total */
    struct resources children; /* those in the dump */
    bool has_total[RESOURCE_KIND_LIMIT];
};

struct host {
    char *name;
    struct origin at;
    GHashTable *families; /* by the parent's Name */

    /* Its facts are those of one slot: the first by name, and if possible not a dynamic one. */
    char *speaker;
    struct classad *facts;
    int64_t swap_kib;
};

struct survey {
    const struct farm_source *source;
    GTree *hosts;
    GHashTable *slot_lines;  /* by Name */
    struct classad *typical; /* the first facts, on which all stand */
};

static void host_destroy(void *arg)
{
    struct host *host = arg;
    g_free(host->name);
    g_hash_table_unref(host->families);
    g_free(host->speaker);
    classad_release(host->facts);
    g_free(host);
}

static struct host *host_named(struct survey *survey, const char *name, struct origin at)
{
    struct host *host = g_tree_lookup(survey->hosts, name);
    if (host)
        return host;
    host = g_new(struct host, 1);
    *host = (struct host){g_strdup(name), at, .families = text_table_create(g_free, g_free)};
    g_tree_insert(survey->hosts, host->name, host);
    return host;
}

static bool is_dynamic(const struct classad *slot)
{
    return classad_boolean_of(slot, "DynamicSlot", false) ||
           text_same(classad_string_of(slot, "SlotType", ""), "Dynamic");
}

/* slot1_3@host was carved from slot1@host. */
static char *parent_name(const char *name)
{
    size_t own_length = strcspn(name, "@");
    const char *mark = memrchr(name, '_', own_length);
    return mark ? g_strdup_printf("%.*s%s", (int)(mark - name), name, name + own_length)
                : g_strdup(name);
}

static struct family *family_of(struct host *host, const char *name, bool dynamic)
{
    g_autofree char *key = dynamic ? parent_name(name) : g_strdup(name);
    struct family *family = g_hash_table_lookup(host->families, key);
    if (!family)
        g_hash_table_insert(host->families, g_steal_pointer(&key),
                            family = g_new0(struct family, 1));
    return family;
}

static void add_capped(struct resources *sum, const struct resources *more)
{
    resources_add(sum, more);
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        sum->amount[i] = MIN(sum->amount[i], RESOURCE_AMOUNT_LIMIT);
}

static int64_t listed_children(const struct classad *parent, const char *kind)
{
    g_autofree char *text = g_strdup_printf("sum(MY.Child%s)", kind);
    OWNED(classad_expr) *sum = classad_parse_builtin(classad_context_of(parent), text);
    double amount = classad_number_or(classad_eval(sum, (struct classad_env){.my = parent}), 0);
    return amount > 0 ? (int64_t)MIN(amount, RESOURCE_AMOUNT_LIMIT) : 0;
}

static void hear_parent(struct family *family, const struct classad *parent,
                        const struct resource_kinds *kinds)
{
    family->left = slot_ad_resources(parent, kinds);
    for (int i = 0; i < kinds->count; i++) {
        int64_t total = classad_integer_of(parent, kinds->kind[i].total_slot, -1);
        family->has_total[i] = total >= 0;
        if (total < 0)
            total = family->left.amount[i] + listed_children(parent, kinds->kind[i].name);
        family->stated.amount[i] = MIN(total, RESOURCE_AMOUNT_LIMIT);
    }
}

static struct resources family_total(const struct family *family)
{
    struct resources total = family->stated;
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        if (!family->has_total[i])
            total.amount[i] =
                MAX(total.amount[i], family->left.amount[i] + family->children.amount[i]);
    return total;
}

static void hear_facts(struct survey *survey, struct host *host, const struct classad *slot,
                       const char *name)
{
    g_autofree char *speaker = g_strconcat(is_dynamic(slot) ? "2 " : "1 ", name, NULL);
    if (host->speaker && strcmp(host->speaker, speaker) < 0)
        return;
    OWNED(classad) *facts = sieve_pass(survey->source->not_facts, slot);
    for (int i = 0; i < survey->source->kinds->count; i++)
        classad_remove(facts, survey->source->kinds->kind[i].name);
    if (!survey->typical)
        survey->typical = classad_flatten(facts);
    g_free(host->speaker);
    classad_release(host->facts);
    host->speaker = g_steal_pointer(&speaker);
    host->facts = classad_rebase(facts, survey->typical);
    host->swap_kib = classad_integer_of(slot, "TotalVirtualMemory", 0);
}

/* A backfill slot offers a second time what the host's other slots have. */
static bool is_slot(const struct classad *ad)
{
    const char *type = classad_string_of(ad, "MyType", classad_get(ad, "Cpus") ? "Machine" : "");
    return (text_same(type, "Machine") || text_same(type, "Slot")) &&
           !classad_boolean_of(ad, "BackfillSlot", false);
}

static bool check_first_sight(struct survey *survey, const char *name, struct origin at,
                              struct error *err)
{
    int earlier = GPOINTER_TO_INT(g_hash_table_lookup(survey->slot_lines, name));
    g_hash_table_insert(survey->slot_lines, g_strdup(name), GINT_TO_POINTER(at.line));
    return !earlier || error_at(err, at, "slot %.200s is already on line %d", name, earlier);
}

static bool add_slot(void *arg, struct classad *slot, struct origin at, struct error *err)
{
    struct survey *survey = arg;
    if (!is_slot(slot))
        return true;
    g_autofree char *machine = g_strdup(classad_string_of(slot, "Machine", NULL));
    g_autofree char *name = g_strdup(classad_string_of(slot, "Name", machine));
    if (!name)
        return error_at(err, at, "this slot has neither a Name nor a Machine");
    struct resource_kinds *kinds = survey->source->kinds;
    if (!check_first_sight(survey, name, at, err))
        return false;
    if (!slot_ad_learn_kinds(slot, kinds, err))
        return error_wrap(err, at, "MachineResources");

    const char *mark = strrchr(name, '@');
    struct host *host = host_named(survey, machine ? machine : mark ? mark + 1 : name, at);
    if (g_tree_nnodes(survey->hosts) > FARM_MAX_MACHINES)
        return error_at(err, at, "there are more than %d machines", FARM_MAX_MACHINES);
    struct family *family = family_of(host, name, is_dynamic(slot));
    struct resources amounts = slot_ad_resources(slot, kinds);
    if (is_dynamic(slot))
        add_capped(&family->children, &amounts);
    else
        hear_parent(family, slot, kinds);
    hear_facts(survey, host, slot, name);
    return true;
}

static bool add_host(GArray *machines, const struct host *host, struct error *err)
{
    struct resources total = {0};
    g_autoptr(GList) families = g_hash_table_get_values(host->families);
    for (const GList *link = families; link; link = link->next) {
        struct resources part = family_total(link->data);
        add_capped(&total, &part);
    }
    int64_t cores = total.amount[RESOURCE_CPUS];
    if (cores == 0 || total.amount[RESOURCE_MEMORY] == 0)
        return error_at(err, host->at, "the slots of %.200s have no %s", host->name,
                        cores == 0 ? "Cpus" : "Memory");
    if (cores > FARM_MAX_CORES)
        return error_at(err, host->at, "%.200s has more than %d cores", host->name, FARM_MAX_CORES);
    if (total.amount[RESOURCE_DISK] == 0)
        total.amount[RESOURCE_DISK] = farm_ample_disk_kib(cores);
    struct machine_description machine = {g_strdup(host->name), total, host->swap_kib,
                                          .facts = classad_retain(host->facts)};
    g_array_append_val(machines, machine);
    return true;
}

bool machine_dump_read(const struct farm_source *source, const char *path, struct error *err)
{
    g_autoptr(GTree) hosts = g_tree_new_full(text_compare_folded_keys, NULL, NULL, host_destroy);
    g_autoptr(GHashTable) slot_lines = text_table_create(g_free, NULL);
    struct survey survey = {source, hosts, .slot_lines = slot_lines};
    bool read = ad_file_read(source->context, path, add_slot, &survey, err);
    for (GTreeNode *node = g_tree_node_first(hosts); read && node; node = g_tree_node_next(node))
        read = add_host(source->machines, g_tree_node_value(node), err);
    classad_release(survey.typical);
    return read;
}
