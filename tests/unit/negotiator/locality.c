/* Stories of jobs with data. Machines n0 and n1 share a rack, n2 their rack group, and n3 nothing.
 */
#include "tests/unit/negotiator/stage.h"

enum {
    N2 = N1 + 1,
    N3,
};

#define READS(files) "DataFiles = {" files "}; "
#define A "\"a\""
#define B "\"b\""
#define WHERE "strcat(ClaimedStartd ?: \"-\", \":\", Locality ?: \"-\")"
#define BYTES(prefix)                                                                              \
    "{" prefix "DataBytesOnMachine, " prefix "DataBytesInRack, " prefix                            \
    "DataBytesInRackGroup, " prefix "DataBytesRemote}"
#define JOINED(list) "join(\",\", " list ")"

static void join(struct stage *stage, peer_id machine)
{
    static const char *const places[] = {
        "Rack = \"r1\"; RackGroup = 1", "Rack = \"r1\"; RackGroup = 1",
        "Rack = \"r2\"; RackGroup = 1", "Rack = \"r3\"; RackGroup = 2"};
    g_autofree char *attributes = g_strconcat("Cpus = 1; ", places[machine - N0], NULL);
    stage_join(stage, machine, attributes, NULL, 0);
}

static struct stage *farm(struct catalogue *catalogue, const char *configuration)
{
    struct stage *stage = stage_create(configuration);
    stage->setup.catalogue = catalogue;
    stage_restart(stage);
    for (peer_id machine = N0; machine <= N3; machine++)
        join(stage, machine);
    return stage;
}

static void put(struct catalogue *catalogue, const char *name, int64_t bytes, const char *machine)
{
    OWNED(data_file) *file = data_file_create(name);
    g_autofree char *path = g_strconcat("/data/", name, NULL);
    file->bytes = bytes;
    data_file_add_replica(file, machine, path, "test");
    catalogue_add(catalogue, file);
}

static void test_copies_of_a_job_spread_outwards(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    put(catalogue, "a", 7, "n1");
    stage_submit(stage, USER1, READS(A), 4);
    expect_jobs(WHERE, "n1:machine n0:rack n2:rack_group n3:remote");
    expect_jobs(JOINED(BYTES("")), "7,0,0,0 0,7,0,0 0,0,7,0 0,0,0,7");
    expect_jobs("size(LocalDataFiles) ? join(\"=\", LocalDataFiles[0]) : \"-\"", "a=/data/a - - -");
    expect_jobs("SteeredRank", "undefined undefined undefined undefined");
}

static void test_bytes_count_and_not_files(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    put(catalogue, "a", 10, "n0");
    put(catalogue, "b", 10, "n0");
    put(catalogue, "c", 30, "n3");
    stage_submit(stage, USER1, READS(A ", " B ", \"c\", \"unknown\""), 1);
    expect_jobs(WHERE, "n3:machine");
    expect_jobs(JOINED(BYTES("")), "30,0,0,20");
}

static void test_a_rank_of_its_own_is_added(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    put(catalogue, "a", 1, "n0");
    put(catalogue, "a", 1, "n1");
    stage_submit(stage, USER1, READS(A) "Rank = 0.1 * (Machine == \"n1\")", 1);
    stage_submit(stage, USER1, READS(A) "Rank = 7 * (Machine == \"n3\")", 1);
    stage_submit(stage, USER1, READS(A) "Rank = Missing + 1", 1);
    expect_jobs(WHERE, "n1:machine n3:remote n0:machine");
}

static void test_an_unknown_file_holds_nothing_up(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "NEGOTIATOR_IDLE_FOR_LOCALITY = true");
    stage_submit(stage, USER1, READS(A) "WaitForMachine = 600", 1);
    expect_news("claim 1.0#1");
}

static void fill(struct stage *stage)
{
    stage_submit(stage, USER2, "", 4);
    expect_jobs("ClaimedStartd", "n0 n1 n2 n3");
}

static void vacate(struct stage *stage, peer_id machine)
{
    stage_end(stage, machine, CLAIM(1, (int)(machine - N0), 1), CLAIM_EXITED);
}

static void test_waiting_jobs_follow_their_files(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    fill(stage);
    put(catalogue, "a", 1, "n3");
    stage_offer(stage, USER1, "", 3,
                (char *[]){(char *)READS(A), (char *)READS(B), (char *)READS("\"c\"")});
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_COMMIT});

    catalogue_remove(catalogue, "a", "n3");
    put(catalogue, "a", 1, "n0");
    put(catalogue, "c", 1, "n3");
    stage_pass(stage, 1);
    vacate(stage, N3);
    vacate(stage, N0);
    expect_jobs(WHERE, "n1:- n2:- n0:machine -:- n3:machine");
}

static void test_a_machine_that_is_gone_attracts_nothing(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    put(catalogue, "a", 2, "n0");
    put(catalogue, "b", 1, "n3");
    stage_leave(stage, N0);
    stage_submit(stage, USER1, READS(A ", " B), 1);
    expect_jobs(WHERE, "n3:remote");
    join(stage, N0);
    stage_submit(stage, USER1, READS(A ", " B), 1);
    expect_jobs(WHERE, "n3:remote n0:machine");
}

static void test_a_machine_may_lack_the_domain_that_the_catalogue_gives(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    put(catalogue, "a", 1, "n2.example.org");
    stage_submit(stage, USER1, READS(A), 1);
    expect_jobs(WHERE, "n2:machine");
    expect_text(stage_list(stage, QUERY_FILES, "Replicas[0].InPool"), "true");
}

static void test_a_name_that_fits_no_one_machine_is_not_in_the_pool(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    stage_join(stage, N3 + 1, "Cpus = 1; Machine = \"twin.east\"", NULL, 0);
    stage_join(stage, N3 + 2, "Cpus = 1; Machine = \"twin.west\"", NULL, 0);
    put(catalogue, "a", 1, "twin");
    put(catalogue, "b", 1, "twin.north");
    put(catalogue, "c", 1, "twin.west");
    expect_text(stage_list(stage, QUERY_FILES, "Replicas[0].InPool"), "false false true");
}

/* As after a restart, when the first machine to come back has room. */
static void test_ranks_take_in_the_machines_of_a_farm_that_grows(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_submit(stage, USER1, "Rank = Machine == \"n0\"", 100);
    stage_submit(stage, USER1, "Rank = Machine == \"n2\"", 1);
    join(stage, N0);
    join(stage, N1);
    join(stage, N2);
    expect_news("claim 1.0#1 claim 1.1#1 claim 2.0#1");
}

static void test_a_rank_of_any_form_has_a_level(void)
{
    static const char *const ranks[] = {
        "Rank = 3 * (Machine == \"n1\") + 2 * (Rack =?= \"r1\") + (RackGroup =?= 1)",
        "Homes = \"n1,n9\"; Rank = stringListMember(Machine, Homes) ? 9 : regexp(\"1$\", Rack) ? 5 "
        ": RackGroup == 1",
        "Near = 2 * (TARGET.Rack == \"r1\") + (RackGroup == 1); Rank = Memory + Near + (Machine == "
        "\"n1\")",
        "Rank = 4 * regexp(Machine, \"n1 n9\") + 2 * regexp(Rack, \"r1\") + (RackGroup == 1)",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++) {
        OWNED(stage) *stage = farm(NULL, "");
        stage_submit(stage, USER1, ranks[i], 4);
        expect_jobs(WHERE, "n1:machine n0:rack n2:rack_group n3:remote");
    }
}

static void test_the_hours_outlast_a_restart(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = farm(catalogue, "");
    put(catalogue, "a", 7, "n1");
    stage_submit(stage, USER1, READS(A), 2);
    stage_submit(stage, USER1, "Rank = Memory", 1);
    stage_pass(stage, 3600);
    stage_submit(stage, USER1, READS(A), 1);
    stage_restart(stage);
    expect_text(stage_list(stage, QUERY_LOCALITY, "Hour - 1800000000"), "3600 0");
    expect_text(
        stage_list(stage, QUERY_LOCALITY, JOINED("{MachineStarts, RackStarts, RemoteStarts}")),
        "0,0,1 1,1,0");
    expect_text(stage_list(stage, QUERY_LOCALITY, JOINED(BYTES(""))), "0,0,0,7 7,7,0,0");
    expect_text(stage_list(stage, QUERY_LOCALITY, "sum(" BYTES("Unsteered") ")"), "7 14");
}

void add_locality_stories(void)
{
#define STORY(name) g_test_add_func("/negotiator/locality/" #name, test_##name)
    STORY(copies_of_a_job_spread_outwards);
    STORY(bytes_count_and_not_files);
    STORY(a_rank_of_its_own_is_added);
    STORY(an_unknown_file_holds_nothing_up);
    STORY(waiting_jobs_follow_their_files);
    STORY(a_machine_that_is_gone_attracts_nothing);
    STORY(a_machine_may_lack_the_domain_that_the_catalogue_gives);
    STORY(a_name_that_fits_no_one_machine_is_not_in_the_pool);
    STORY(ranks_take_in_the_machines_of_a_farm_that_grows);
    STORY(a_rank_of_any_form_has_a_level);
    STORY(the_hours_outlast_a_restart);
}
