/* model.c: random changes, cut short by crashes and by clients that leave, beside plain arrays.
 *
 * Steps are made tiny, so that a few files take many. CROFT_SEEDS sets how many runs there are. */
#include "tests/unit/catalogue/rig.h"

enum {
    FILES = 16,
    MACHINES = 3,
    DATASETS = 3,
    IMPORTERS = 2, /* each is the client of its number plus one, and has the source of its number */
    HARVEST = IMPORTERS,
    OTHER_CLIENT = IMPORTERS + 1,
};

enum copy {
    ABSENT,
    WITHOUT_PATH,
    AT_D,
    AT_E,
};

static const char *const names[FILES] = {"a", "aa", "ab", "b", "c", "d", "e",  "f",
                                         "g", "h",  "i",  "j", "k", "z", "zz", "é"};
static const char *const machines[MACHINES] = {"n1", "n10", "n2"};
static const char *const datasets[DATASETS] = {"", "run1", "run10"};
static const char *const sources[IMPORTERS] = {"disk", "tape"};
static const char *const paths[] = {[WITHOUT_PATH] = "", [AT_D] = "/d", [AT_E] = "/e"};

/* All zero if there is no such file. Events are 0 if unknown. */
struct entry {
    int bytes, events, dataset;
    int is_listed[IMPORTERS];
    enum copy copies[MACHINES][IMPORTERS + 1];
};

struct model {
    struct entry files[FILES];
};

struct trial {
    GRand *dice;
    struct rig *rig;
    struct model model;
    struct model staged[IMPORTERS];
    size_t step_bytes;
};

static int below(struct trial *trial, int end)
{
    return g_rand_int_range(trial->dice, 0, end);
}

/* ---- The rules ---- */

static int count_harvested(const struct entry *entry)
{
    int count = 0;
    for (int m = 0; m < MACHINES; m++)
        count += entry->copies[m][HARVEST] != ABSENT;
    return count;
}

static bool exists(const struct entry *entry)
{
    return entry->is_listed[0] || entry->is_listed[1] || count_harvested(entry) > 0;
}

static void tidy(struct entry *entry)
{
    if (!exists(entry))
        *entry = (struct entry){0};
}

static void apply_import(struct entry *entry, const struct entry *row, int source, bool replaces)
{
    for (int m = 0; m < MACHINES; m++) {
        enum copy *copy = &entry->copies[m][source], listed = row->copies[m][source];
        if (replaces || *copy == ABSENT || listed > WITHOUT_PATH)
            *copy = listed;
    }
    if (replaces || row->is_listed[source])
        entry->is_listed[source] = row->is_listed[source];
    if (row->is_listed[source]) {
        entry->bytes = row->bytes;
        entry->events = row->events ? row->events : entry->events;
        entry->dataset = row->dataset ? row->dataset : entry->dataset;
    }
    tidy(entry);
}

static void apply_vanishing(struct entry *entry, int machine)
{
    enum copy *copies = entry->copies[machine], gone = copies[HARVEST];
    for (int source = 0; source <= HARVEST; source++)
        if (copies[source] == gone)
            copies[source] = ABSENT;
    tidy(entry);
}

static enum copy best_copy(const enum copy *copies)
{
    if (copies[HARVEST] != ABSENT)
        return copies[HARVEST];
    return copies[0] > WITHOUT_PATH || copies[1] == ABSENT ? copies[0] : copies[1];
}

/* ---- Comparing ---- */

static char *entry_text(const struct entry *entry)
{
    if (!exists(entry))
        return g_strdup("-");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d%s%s", entry->bytes, entry->dataset ? " " : "",
                    datasets[entry->dataset]);
    if (entry->events)
        g_string_append_printf(text, " e%d", entry->events);
    for (int m = 0; m < MACHINES; m++)
        if (best_copy(entry->copies[m]) != ABSENT)
            g_string_append_printf(text, " %s:%s", machines[m], paths[best_copy(entry->copies[m])]);
    return g_string_free(text, false);
}

/* Each file is as in one model or the other. */
static void assert_between(const struct trial *trial, const struct model *one,
                           const struct model *other)
{
    for (int f = 0; f < FILES; f++) {
        g_autofree char *found = file_text(trial->rig->catalogue, names[f]);
        g_autofree char *first = entry_text(&one->files[f]);
        g_autofree char *second = entry_text(&other->files[f]);
        if (!g_str_equal(found, first))
            g_assert_cmpstr(found, ==, second);
    }
}

static void assert_dataset(const struct trial *trial, int dataset)
{
    const struct catalogue *catalogue = trial->rig->catalogue;
    g_autoptr(GPtrArray) members =
        catalogue_names(catalogue, CATALOGUE_MEMBERS, datasets[dataset], "", SIZE_MAX);
    struct dataset_totals sum = {0}, totals = catalogue_dataset(catalogue, datasets[dataset]);
    for (int f = 0; f < FILES; f++) {
        if (trial->model.files[f].dataset != dataset)
            continue;
        g_assert_true(g_ptr_array_find_with_equal_func(members, names[f], g_str_equal, NULL));
        sum.files++;
        sum.bytes += trial->model.files[f].bytes;
    }
    g_assert_cmpint(members->len, ==, sum.files);
    g_assert_cmpint(totals.files, ==, sum.files);
    g_assert_cmpint(totals.bytes, ==, sum.bytes);
}

static void assert_settled(const struct trial *trial)
{
    assert_between(trial, &trial->model, &trial->model);
    for (int dataset = 1; dataset < DATASETS; dataset++)
        assert_dataset(trial, dataset);
    size_t files = 0, harvested = 0, staged = 0;
    for (int f = 0; f < FILES; f++) {
        files += exists(&trial->model.files[f]);
        harvested += count_harvested(&trial->model.files[f]);
        staged += exists(&trial->staged[0].files[f]) + exists(&trial->staged[1].files[f]);
    }
    g_assert_cmpuint(rig_count_keys(trial->rig, STORE_FILES), ==, files);
    g_assert_cmpuint(rig_count_keys(trial->rig, STORE_HARVESTS), ==, harvested);
    g_assert_cmpuint(rig_count_keys(trial->rig, STORE_STAGED), ==, staged);
}

static void assert_counts(const struct trial *trial, const struct model *after)
{
    struct catalogue_outcome counts = {0};
    for (int f = 0; f < FILES; f++) {
        const struct entry *was = &trial->model.files[f], *now = &after->files[f];
        counts.added += !exists(was) && exists(now);
        counts.removed += exists(was) && !exists(now);
        counts.changed += exists(was) && exists(now) && memcmp(was, now, sizeof *was) != 0;
    }
    g_assert_cmpint(trial->rig->answer.added, ==, counts.added);
    g_assert_cmpint(trial->rig->answer.changed, ==, counts.changed);
    g_assert_cmpint(trial->rig->answer.removed, ==, counts.removed);
}

/* ---- Mishaps ---- */

static bool may_crash(struct trial *trial)
{
    if (below(trial, 16) > 0)
        return false;
    rig_crash(trial->rig);
    catalogue_limit_steps(trial->rig->catalogue, trial->step_bytes);
    memset(trial->staged, 0, sizeof trial->staged);
    return true;
}

static void leave(struct trial *trial, int client)
{
    catalogue_client_left(trial->rig->catalogue, client);
    if (client <= IMPORTERS)
        trial->staged[client - 1] = (struct model){0};
}

static bool may_leave(struct trial *trial, int client)
{
    if (below(trial, 16) > 0)
        return false;
    leave(trial, client);
    return true;
}

/* Readers look before each commit, after it, and after it is noticed. True if no mishap came. */
static bool work(struct trial *trial, int client, const struct model *one,
                 const struct model *other)
{
    struct rig *rig = trial->rig;
    bool smooth = true;
    while (catalogue_has_work(rig->catalogue)) {
        rig_step(rig);
        assert_between(trial, one, other);
        smooth &= !may_crash(trial);
        rig_commit(rig);
        assert_between(trial, one, other);
        smooth &= !may_leave(trial, client) && !may_crash(trial);
        catalogue_notice_commit(rig->catalogue);
        assert_between(trial, one, other);
    }
    return smooth;
}

/* ---- Changes ---- */

static struct data_file *invent_row(struct trial *trial, int f, int source)
{
    struct entry *row = &trial->staged[source].files[f];
    struct data_file *file = data_file_create(names[f]);
    row->is_listed[source] = true;
    file->bytes = row->bytes = below(trial, 3);
    row->events = below(trial, 3);
    file->events = row->events ? row->events : DATA_UNKNOWN;
    row->dataset = below(trial, DATASETS);
    g_free(file->dataset);
    file->dataset = g_strdup(datasets[row->dataset]);
    for (int m = MACHINES; m-- > 0;) {
        enum copy copy = row->copies[m][source] = below(trial, 2) ? ABSENT : below(trial, AT_E + 1);
        if (copy != ABSENT)
            data_file_add_replica(file, machines[m], paths[copy], "");
    }
    return file;
}

static void send_part(struct trial *trial, int source, bool last, bool replaces)
{
    struct message part = import_of(sources[source], last, replaces);
    for (int count = below(trial, FILES); count > 0; count--) {
        int f = below(trial, FILES);
        if (!exists(&trial->staged[source].files[f]))
            g_ptr_array_add(part.import.files, invent_row(trial, f, source));
    }
    rig_send(trial->rig, source + 1, NULL, part);
}

static void stage(struct trial *trial)
{
    int source = below(trial, IMPORTERS);
    send_part(trial, source, false, false);
    work(trial, source + 1, &trial->model, &trial->model);
}

static void abandon(struct trial *trial)
{
    int client = 1 + below(trial, IMPORTERS);
    leave(trial, client);
    work(trial, client, &trial->model, &trial->model);
}

/* No reader may see a mixture: it is all as before until one commit, and then all as after. */
static void import(struct trial *trial)
{
    struct rig *rig = trial->rig;
    int source = below(trial, IMPORTERS);
    bool replaces = below(trial, 2);
    uint64_t version = catalogue_version(rig->catalogue);
    send_part(trial, source, true, replaces);
    struct model after = trial->model;
    for (int f = 0; f < FILES; f++)
        apply_import(&after.files[f], &trial->staged[source].files[f], source, replaces);
    trial->staged[source] = (struct model){0};

    rig_step(rig);
    assert_between(trial, &trial->model, &trial->model);
    if (may_crash(trial)) {
        work(trial, source + 1, &trial->model, &trial->model);
        return;
    }
    rig_commit(rig);
    catalogue_notice_commit(rig->catalogue);
    g_assert_cmpuint(catalogue_version(rig->catalogue), >, version);
    if (work(trial, source + 1, &after, &after))
        assert_counts(trial, &after);
    trial->model = after;
}

static struct message invent_harvest(struct trial *trial, int machine, struct model *after)
{
    int from = below(trial, FILES), before = from + 1 + below(trial, FILES - from);
    struct message harvest =
        harvest_of(below(trial, 2), from ? names[from] : "", before < FILES ? names[before] : "");
    for (int f = FILES; f-- > 0;) {
        struct entry *entry = &after->files[f];
        bool is_news = below(trial, 3) == 0;
        enum copy copy = is_news && below(trial, 4) ? AT_D + below(trial, 2) : ABSENT;
        if (is_news && below(trial, 4) == 0)
            harvest_add(&harvest, names[f], "/overtaken", 9);
        if (copy != ABSENT) {
            entry->copies[machine][HARVEST] = copy;
            entry->bytes = below(trial, 3);
        } else if (is_news || (harvest.harvest.complete && f >= from && f < before)) {
            apply_vanishing(entry, machine);
        }
        if (is_news)
            harvest_add(&harvest, names[f], paths[copy], entry->bytes);
    }
    return harvest;
}

static struct message invent_unlisting(struct trial *trial, int machine, struct model *after)
{
    bool by_name = below(trial, 2);
    int dataset = by_name ? 0 : below(trial, DATASETS);
    bool is_whole = (by_name || dataset) && below(trial, 2);
    struct message unlist = unlist_of(datasets[dataset], is_whole ? "" : machines[machine]);
    for (int f = 0; f < FILES; f++) {
        struct entry *entry = &after->files[f];
        if (by_name ? f > 0 && below(trial, 3) : dataset && entry->dataset != dataset)
            continue;
        for (int times = by_name ? 1 + below(trial, 2) : 0; times > 0; times--)
            g_ptr_array_add(unlist.unlist.names, g_strdup(names[f]));
        memset(entry->copies[machine], 0, sizeof entry->copies[machine]);
        if (is_whole || !exists(entry))
            *entry = (struct entry){0};
    }
    return unlist;
}

/* It may stop half way, and then its client sends it again. */
static void change_piecemeal(struct trial *trial,
                             struct message (*invent)(struct trial *, int, struct model *))
{
    int machine = below(trial, MACHINES);
    guint32 seed = g_rand_int(trial->dice);
    for (int attempt = 0;; attempt++) {
        struct model after = trial->model;
        g_rand_set_seed(trial->dice, seed);
        rig_send(trial->rig, OTHER_CLIENT, machines[machine], invent(trial, machine, &after));
        g_rand_set_seed(trial->dice, seed + attempt + 1);
        if (!work(trial, OTHER_CLIENT, &trial->model, &after))
            continue;
        if (attempt == 0)
            assert_counts(trial, &after);
        trial->model = after;
        return;
    }
}

static void harvest(struct trial *trial)
{
    change_piecemeal(trial, invent_harvest);
}

static void unlist(struct trial *trial)
{
    change_piecemeal(trial, invent_unlisting);
}

static void run_trial(guint32 seed)
{
    static void (*const changes[])(struct trial *) = {stage,  stage,   abandon,
                                                      import, harvest, unlist};
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    OWNED(rig) *rig = rig_create();
    struct trial trial = {dice, rig, .step_bytes = g_rand_int_range(dice, 1, 400)};
    catalogue_limit_steps(rig->catalogue, trial.step_bytes);
    for (int i = 0; i < 60; i++) {
        changes[below(&trial, G_N_ELEMENTS(changes))](&trial);
        assert_settled(&trial);
    }
}

static void test_against_the_model(void)
{
    const char *wanted = g_getenv("CROFT_SEEDS");
    guint64 seeds = wanted ? g_ascii_strtoull(wanted, NULL, 10) : 25;
    for (guint32 seed = 1; seed <= seeds; seed++) {
        g_test_message("seed %u", seed);
        run_trial(seed);
    }
}

void add_model_test(void)
{
    g_test_add_func("/catalogue/model", test_against_the_model);
}
