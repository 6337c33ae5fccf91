/* stories.c: what the model leaves out: names with and without domains, full-sized steps, faults.
 */
#include "tests/unit/catalogue/rig.h"

enum {
    ADMINISTRATOR = 1,
    STARTD,
};

static struct error err;

static void list_file(struct message *import, const char *name, const char *machine,
                      const char *path)
{
    struct data_file *file = data_file_create(name);
    file->bytes = 1;
    g_free(file->dataset);
    file->dataset = g_strdup("run7");
    data_file_add_replica(file, machine, path, "");
    g_ptr_array_add(import->import.files, file);
}

static size_t change(struct rig *rig, const char *machine, struct message message)
{
    rig_send(rig, machine ? STARTD : ADMINISTRATOR, machine, message);
    return rig_settle(rig);
}

static void test_a_machine_is_the_same_without_its_domain(void)
{
    OWNED(rig) *rig = rig_create();
    struct message import = import_of("disk", true, false);
    list_file(&import, "a", "n1", "/d/a");
    data_file_add_replica(import.import.files->pdata[0], "n1-b", "", "");
    change(rig, NULL, import);
    struct message news = harvest_of(false, NULL, NULL);
    harvest_add(&news, "a", "/d/a", 1);
    change(rig, "N1.example.org", news);
    assert_file(rig->catalogue, "a", "1 run7 n1.example.org:/d/a n1-b:");

    change(rig, NULL, unlist_of("", "n1-b.example.org"));
    assert_file(rig->catalogue, "a", "1 run7 n1.example.org:/d/a");
    change(rig, "n1.example.org", harvest_of(true, NULL, NULL));
    assert_file(rig->catalogue, "a", "1 run7");
}

static void test_places(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    catalogue_set_place(catalogue, LOCALITY_RACK, "r1", "East");
    catalogue_set_place(catalogue, LOCALITY_MACHINE, "N1", "R1");
    catalogue_set_place(catalogue, LOCALITY_MACHINE, "n2.example.org", "r1");
    assert_place(catalogue, "n1.example.org", "R1/East");
    assert_place(catalogue, "n2", "r1/East");
    assert_place(catalogue, "n2.example.com", "-/-");

    catalogue_set_place(catalogue, LOCALITY_MACHINE, "n2", "r2");
    assert_place(catalogue, "n2.example.org", "r2/-");
    catalogue_set_place(catalogue, LOCALITY_MACHINE, "n2.example.com", "r3");
    assert_place(catalogue, "n2", "-/-");
    catalogue_set_place(catalogue, LOCALITY_MACHINE, "n2.example.com", "");
    catalogue_set_place(catalogue, LOCALITY_MACHINE, "n2", "");
    catalogue_set_place(catalogue, LOCALITY_MACHINE, "n1.example.org", "");
    assert_place(catalogue, "n2.example.org", "-/-");
    assert_place(catalogue, "n1", "-/-");
}

static void test_changes_in_memory_show_at_once(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(data_file) *file = data_file_create("a");
    data_file_add_replica(file, "n2", "", "");
    data_file_add_replica(file, "n1", "/d/a", "");
    catalogue_add(catalogue, file);
    assert_file(catalogue, "a", "0 n1:/d/a n2:");
    uint64_t version = catalogue_version(catalogue);
    catalogue_remove(catalogue, "a", "n3");
    g_assert_cmpuint(catalogue_version(catalogue), ==, version);
    catalogue_remove(catalogue, "a", "n1");
    g_assert_cmpuint(catalogue_version(catalogue), >, version);
    assert_file(catalogue, "a", "0 n2:");
    catalogue_remove(catalogue, "a", NULL);
    assert_file(catalogue, "a", "-");
}

enum {
    PARTS = 3,
    MANY = PARTS * DATA_BATCH_LIMIT,
};

/* All but the last part, which is returned. */
static struct message stage_many(struct rig *rig)
{
    struct message part = import_of("disk", false, false);
    for (int i = 0; i < MANY; i++) {
        if (part.import.files->len == DATA_BATCH_LIMIT) {
            change(rig, NULL, part);
            part = import_of("disk", false, false);
        }
        g_autofree char *name = g_strdup_printf("f%d", i);
        list_file(&part, name, "n1", "");
    }
    part.import.last = true;
    return part;
}

static void test_large_changes_take_many_steps(void)
{
    OWNED(rig) *rig = rig_create();
    message_clear((struct message[]){stage_many(rig)});
    catalogue_client_left(rig->catalogue, ADMINISTRATOR);
    g_assert_cmpuint(rig_settle(rig), >=, PARTS);
    g_assert_cmpuint(rig_count_keys(rig, STORE_STAGED), ==, 0);

    g_assert_cmpuint(change(rig, NULL, stage_many(rig)), >, PARTS);
    g_assert_cmpint(rig->answer.added, ==, MANY);
    g_assert_cmpuint(change(rig, NULL, unlist_of("", "n1")), >=, PARTS);
    g_assert_cmpint(rig->answer.changed, ==, MANY);
    g_assert_cmpuint(change(rig, NULL, unlist_of("run7", "")), >=, PARTS);
    g_assert_cmpint(rig->answer.removed, ==, MANY);
    g_assert_cmpuint(rig_count_keys(rig, STORE_MEMBERS), ==, 0);
}

static struct message full_harvest(void)
{
    struct message harvest = harvest_of(true, NULL, NULL);
    for (int i = 0; i < DATA_BATCH_LIMIT; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        harvest_add(&harvest, name, "/d/f", 1);
    }
    return harvest;
}

static void test_a_harvest_that_repeats_itself_changes_nothing(void)
{
    OWNED(rig) *rig = rig_create();
    change(rig, "n1", full_harvest());
    uint64_t version = catalogue_version(rig->catalogue);
    change(rig, "n1", full_harvest());
    g_assert_cmpuint(catalogue_version(rig->catalogue), ==, version);
    change(rig, "n1", harvest_of(true, NULL, NULL));
    g_assert_cmpint(rig->answer.removed, ==, DATA_BATCH_LIMIT);
}

static void test_a_short_change_need_not_wait_for_a_long_one(void)
{
    OWNED(rig) *rig = rig_create();
    change(rig, NULL, stage_many(rig));
    rig_send(rig, ADMINISTRATOR, NULL, unlist_of("run7", ""));
    struct message news = harvest_of(false, NULL, NULL);
    harvest_add(&news, "a", "/d/a", 1);
    rig_send(rig, STARTD, "n1", news);
    rig_settle(rig);
    g_assert_cmpuint(rig->answer.client, ==, ADMINISTRATOR);
    assert_file(rig->catalogue, "a", "1 n1:/d/a");
}

static void assert_refused(struct rig *rig, struct message message, const char *cause)
{
    g_assert_false(catalogue_accept(rig->catalogue, ADMINISTRATOR, "", &message, &err));
    g_assert_cmpstr(err.cause, ==, cause);
    message_clear(&message);
}

static void test_refusals(void)
{
    OWNED(rig) *rig = rig_create();
    assert_refused(rig, import_of("harvest", true, false),
                   "the source \"harvest\" is the startds' own");
    assert_refused(rig, harvest_of(true, NULL, NULL),
                   "no slot says which Machine the files are on");
    rig_send(rig, ADMINISTRATOR, NULL, unlist_of("run7", ""));
    assert_refused(rig, unlist_of("run7", ""),
                   "the last change to the catalogue has not been answered yet");
}

static void test_a_damaged_record_stops_all_change(void)
{
    OWNED(rig) *rig = rig_create();
    batch_put(rig->writes, STORE_FILES, (struct span){"b", 1}, (struct span){"rubbish", 7});
    struct message import = import_of("disk", true, true);
    list_file(&import, "a", "n1", "");
    change(rig, NULL, import);
    g_assert_cmpuint(rig->answer.client, ==, ADMINISTRATOR);
    g_assert_false(catalogue_is_merging(rig->catalogue));
    g_assert_cmpuint(rig_count_keys(rig, STORE_FILES), ==, 1);
    assert_refused(rig, unlist_of("run7", ""), "the catalogue's record of b is damaged");
}

void add_stories(void)
{
    g_test_add_func("/catalogue/domains", test_a_machine_is_the_same_without_its_domain);
    g_test_add_func("/catalogue/places", test_places);
    g_test_add_func("/catalogue/in-memory", test_changes_in_memory_show_at_once);
    g_test_add_func("/catalogue/large-changes", test_large_changes_take_many_steps);
    g_test_add_func("/catalogue/repeated-harvest",
                    test_a_harvest_that_repeats_itself_changes_nothing);
    g_test_add_func("/catalogue/turns", test_a_short_change_need_not_wait_for_a_long_one);
    g_test_add_func("/catalogue/refusals", test_refusals);
    g_test_add_func("/catalogue/damage", test_a_damaged_record_stops_all_change);
}
