/* stories.c: what the provisioner asks for, and lets go of. site.h explains the notation. */
#include "tests/unit/provision/site.h"

#define ROUND(minutes, deeds)                                                                      \
    g_assert_cmpstr(site_round(site, (int64_t)(minutes)*MINUTE_MS), ==, deeds)

static struct resource *first_of(const struct site *site)
{
    return site->books->resources->pdata[0];
}

static void give_order(struct site *site, enum order_kind kind, int workers, int64_t until_ms)
{
    first_of(site)->order = (struct order){kind, workers, site->now_ms + 1, until_ms};
}

static void test_jobs_bring_workers_once_and_those_go_again(void)
{
    OWNED(site) *site = site_create("", "");
    ROUND(1, "");
    site_queue(site, 9, "");
    ROUND(1, "+a1:1n/240m +a2:1n/240m");
    ROUND(1, "");
    site_join(site, 1, 1, 0);
    site_worker(site, 2)->report = REPORT_RUNNING;
    ROUND(1, "");
    site_clear_queue(site);
    site_join(site, 2, 1, 1);
    ROUND(1, "");
    site_leave(site, 1, REPORT_ENDED);
    site_leave(site, 2, REPORT_ENDED);
    ROUND(9, "x1 x2");
    g_assert_cmpint(first_of(site)->failures, ==, 0);
}

static void test_only_jobs_that_could_run_there_count(void)
{
    OWNED(site) *site =
        site_create("PROVISION_a_MAX_NODES = 2", "START = TARGET.Owner =!= \"bob\"");
    site_queue(site, 1, "RequestCpus = 9");
    site_queue(site, 1, "RequestMemory = 16001");
    site_queue(site, 1, "RequestGPUs = 1");
    site_queue(site, 1, "Requirements = TARGET.Site == \"elsewhere\"");
    site_queue(site, 1, "Owner = \"bob\"");
    site_queue(site, 1, "MinHosts = 3");
    site_queue(site, 1, "AllowedJobDuration = 4 * 3600 + 1");
    ROUND(1, "");
    g_assert_cmpint(first_of(site)->unserved_jobs, ==, 0);
    site_queue(site, 3, "RequestMemory = 7000");
    ROUND(1, "+a1:2n/240m");
}

static void test_static_slots_take_one_job_each(void)
{
    OWNED(site) *site = site_create("PROVISION_a_MAX_NODES = 9", "NUM_SLOTS = 2");
    site_queue(site, 5, "");
    ROUND(1, "+a1:3n/240m");
}

static void test_a_job_as_long_as_the_lifetime_gets_a_longer_worker(void)
{
    OWNED(site) *site = site_create("PROVISION_a_LIFETIME = 1h", "");
    site_queue(site, 1, "AllowedJobDuration = 3600");
    ROUND(1, "+a1:1n/65m");
    ROUND(600, "");

    site_join(site, 1, 1, 1); /* with an hour left, which a minute later is too little */
    ROUND(1, "+a2:1n/65m");
}

static void test_a_job_of_many_nodes_needs_them_in_one_worker(void)
{
    OWNED(site) *site = site_create("PROVISION_a_MAX_NODES = 8", "");
    site_join(site, 101, 2, 0);
    site_join(site, 102, 2, 0);
    site_queue(site, 1, "MinHosts = 4; RequestCpus = 6");
    first_of(site)->free_nodes = 3;
    ROUND(1, "+a1:4n/240m");

    site_join(site, 1, 1, 0); /* the other three are still starting */
    ROUND(1, "");
}

static void test_a_job_of_many_nodes_needs_them_in_one_run(void)
{
    OWNED(site) *site = site_create("PROVISION_a_MAX_NODES = 16\nPARALLEL_BLOCK_SIZE = 4", "");
    site_queue(site, 1, "MinHosts = 5");
    ROUND(1, "");
    g_assert_cmpint(first_of(site)->suitable_jobs, ==, 0);

    site_join(site, 101, 6, 0); /* which has room for only one of these */
    site_queue(site, 3, "MinHosts = 3; RequestCpus = 8");
    ROUND(1, "+a1:7n/240m");
}

static void test_an_alternative_shape_will_do(void)
{
    OWNED(site) *site =
        site_create("PROVISION_a_MAX_NODES = 4\nPROVISION_a_MAX_LIFETIME = 24h", "");
    site_queue(site, 1,
               "MinHosts = 16; RequestCpus = 8; Alternatives = {[MinHosts = 8], "
               "[MinHosts = 2; AllowedJobDuration = 36000]}");
    ROUND(1, "+a1:2n/605m");
}

static void test_size_follows_demand_and_free_nodes_within_bounds(void)
{
    OWNED(site) *site = site_create(
        "PROVISION_a_MIN_NODES = 2\nPROVISION_a_MAX_NODES = 8\nPROVISION_a_MAX_QUEUED = 9", "");
    site_queue(site, 14 * 8, "");
    first_of(site)->free_nodes = 5;
    ROUND(1, "+a1:5n/240m +a2:8n/240m +a3:2n/240m");

    site_queue(site, 7 * 8, ""); /* the free nodes are spoken for */
    ROUND(1, "+a4:6n/240m");
}

static void test_limits_hold_and_the_next_resource_takes_the_rest(void)
{
    OWNED(site) *site = site_create("PROVISION_RESOURCES = a b\nPROVISION_a_MAX_WORKERS = 3\n"
                                    "PROVISION_b_MAX_WORKERS = 1",
                                    "");
    site_queue(site, 100, "");
    ROUND(1, "+a1:1n/240m +a2:1n/240m +b3:1n/240m");
    g_assert_cmpint(first_of(site)->unserved_jobs, ==, 100 - 3 * 8);
    site_join(site, 1, 1, 8);
    site_join(site, 2, 1, 8);
    ROUND(1, "+a4:1n/240m");
    site_join(site, 4, 1, 8);
    ROUND(1, "");
}

static void test_anothers_workers_make_ours_needless(void)
{
    OWNED(site) *site = site_create("", "");
    site_queue(site, 16, "");
    ROUND(1, "+a1:1n/240m +a2:1n/240m");
    site_join(site, 101, 1, 0);
    ROUND(1, "");
    ROUND(1, "-2");
    ROUND(1, "-2"); /* until the scheduler has obeyed */
    site_leave(site, 2, REPORT_ENDED);
    ROUND(1, "x2");
    g_assert_cmpint(first_of(site)->failures, ==, 0);
}

static void test_refusals_bring_longer_pauses_but_never_an_end(void)
{
    OWNED(site) *site = site_create("", "");
    site->refusal = "the partition is down";
    site_queue(site, 1, "");
    int64_t last_ms = 0;
    g_autoptr(GString) pauses = g_string_new(NULL);
    while (site->books->serial < 10) {
        if (!strchr(site_round(site, MINUTE_MS), '+'))
            continue;
        g_string_append_printf(pauses, "%d ",
                               last_ms ? (int)((site->now_ms - last_ms) / MINUTE_MS) : 0);
        last_ms = site->now_ms;
    }
    g_assert_cmpstr(pauses->str, ==, "0 1 2 4 8 16 32 64 64 64 ");

    site->refusal = NULL;
    site_queue(site, 99, "");
    ROUND(1, "");
    ROUND(63, "x10 +a11:1n/240m");
    ROUND(1, "+a12:1n/240m");
}

static void test_a_refused_worker_that_got_through_is_cancelled(void)
{
    OWNED(site) *site = site_create("PROVISION_a_BACKOFF = 1h", "");
    site->refusal = "timed out";
    site_queue(site, 1, "");
    ROUND(1, "+a1:1n/240m");
    site_worker(site, 1)->report = REPORT_QUEUED;
    ROUND(1, "-1");
    site->refusal = NULL;
    give_order(site, ORDER_RESET, 0, NEVER);
    ROUND(1, "-1 +a2:1n/240m");
}

static void test_workers_that_never_join_are_failures_and_preempted_ones_are_not(void)
{
    OWNED(site) *site = site_create("PROVISION_a_BACKOFF = 5m", "");
    site_queue(site, 16, "");
    ROUND(1, "+a1:1n/240m +a2:1n/240m");
    site_leave(site, 1, REPORT_ENDED);
    site_leave(site, 2, REPORT_RUNNING);
    ROUND(1, "x1");
    ROUND(11, "-2");
    g_assert_cmpint(first_of(site)->failures, ==, 2);
    site_leave(site, 2, REPORT_ENDED);
    ROUND(10, "x2 +a3:1n/240m");

    site_join(site, 3, 1, 8);
    ROUND(1, "+a4:1n/240m +a5:1n/240m");
    site_leave(site, 3, REPORT_ENDED);
    ROUND(1, "x3");
    g_assert_cmpint(first_of(site)->failures, ==, 0);
}

static void test_a_forgotten_worker_blocks_nothing(void)
{
    OWNED(site) *site = site_create("PROVISION_a_MAX_QUEUED = 1", "");
    site_queue(site, 1, "");
    ROUND(1, "+a1:1n/240m");
    site_leave(site, 1, REPORT_NONE);
    ROUND(1, "");
    site_leave(site, 1, REPORT_QUEUED); /* it was only a lapse */
    ROUND(1, "");
    site_leave(site, 1, REPORT_NONE);
    ROUND(1, "");
    ROUND(1, "x1");
    ROUND(1, "+a2:1n/240m");

    site_clear_queue(site);
    site_join(site, 2, 1, 1);
    site_worker(site, 2)->report = REPORT_NONE; /* but the pool has it */
    ROUND(9, "");
    ROUND(9, "");
}

static void test_nothing_is_concluded_while_a_witness_is_silent(void)
{
    OWNED(site) *site = site_create("", "");
    site_queue(site, 1, "");
    ROUND(1, "+a1:1n/240m");
    site->is_deaf = true;
    site_leave(site, 1, REPORT_NONE);
    site_queue(site, 99, "");
    ROUND(60, "");
    ROUND(60, "");

    site->is_deaf = false;
    site_clear_queue(site);
    round_skip(site->books); /* so it may have come, worked and gone */
    site_leave(site, 1, REPORT_ENDED);
    ROUND(60, "x1");
    g_assert_cmpint(first_of(site)->failures, ==, 0);
}

static void test_a_worker_that_queues_too_long_is_replaced(void)
{
    OWNED(site) *site = site_create("", "");
    site_queue(site, 1, "");
    ROUND(1, "+a1:1n/240m");
    ROUND(48 * 60, "");
    ROUND(1, "-1 +a2:1n/240m");
}

static void test_jobs_that_leave_a_worker_idle_bring_no_more(void)
{
    OWNED(site) *site = site_create("PROVISION_a_MAX_QUEUED = 1\nPROVISION_a_BACKOFF = 9m", "");
    site_queue(site, 100, "Limited = true");
    ROUND(1, "+a1:1n/240m");
    site_join(site, 1, 1, 0);
    ROUND(1, "+a2:1n/240m");
    ROUND(3, "");
    ROUND(1, "-2");
    site_leave(site, 1, REPORT_ENDED);
    site_leave(site, 2, REPORT_ENDED);
    ROUND(1, "x1 x2");
    ROUND(9, "+a3:1n/240m");
}

static void test_a_throttle_spares_only_busy_workers(void)
{
    OWNED(site) *site = site_create("PROVISION_a_MAX_QUEUED = 3", "");
    site_queue(site, 100, "");
    ROUND(1, "+a1:1n/240m +a2:1n/240m +a3:1n/240m");
    site_join(site, 1, 1, 8);
    site_join(site, 2, 1, 0);
    give_order(site, ORDER_THROTTLE, 0, site->now_ms + HOUR_MS);
    ROUND(1, "-2 -3");
    site_leave(site, 2, REPORT_ENDED);
    site_leave(site, 3, REPORT_ENDED);
    ROUND(1, "x2 x3");
    ROUND(58, "+a4:1n/240m +a5:1n/240m +a6:1n/240m");
}

static void test_a_boost_keeps_workers_without_jobs(void)
{
    OWNED(site) *site = site_create("PROVISION_a_MAX_WORKERS = 2", "");
    give_order(site, ORDER_BOOST, 5, site->now_ms + HOUR_MS);
    ROUND(1, "+a1:1n/240m +a2:1n/240m");
    g_assert_true(site_worker(site, 1)->is_kept);
    site_join(site, 1, 1, 0);
    ROUND(20, "");
    ROUND(20, "");
    ROUND(20, "-1 -2");
}

static void test_only_what_slots_can_read_of_a_job_is_asked_for(void)
{
    OWNED(site) *plain =
        site_create("", "START = Wanted\nWanted = TARGET.Project == 7\nSTARTD_ATTRS = Wanted");
    g_autofree char *some = demand_attributes(first_of(plain)->likeness, plain->kinds);
    g_assert_true(g_pattern_match_simple("* Project *RequestCpus * Requirements *", some));
    g_assert_null(strstr(some, "ProcId"));

    OWNED(site) *obscure = site_create("", "START = eval(strcat(\"TARGET.\", Name))");
    g_autofree char *all = demand_attributes(first_of(obscure)->likeness, obscure->kinds);
    g_assert_cmpstr(all, ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
#define ADD(name) g_test_add_func("/provision/" #name, test_##name)
    ADD(jobs_bring_workers_once_and_those_go_again);
    ADD(only_jobs_that_could_run_there_count);
    ADD(static_slots_take_one_job_each);
    ADD(a_job_as_long_as_the_lifetime_gets_a_longer_worker);
    ADD(a_job_of_many_nodes_needs_them_in_one_worker);
    ADD(a_job_of_many_nodes_needs_them_in_one_run);
    ADD(an_alternative_shape_will_do);
    ADD(size_follows_demand_and_free_nodes_within_bounds);
    ADD(limits_hold_and_the_next_resource_takes_the_rest);
    ADD(anothers_workers_make_ours_needless);
    ADD(refusals_bring_longer_pauses_but_never_an_end);
    ADD(a_refused_worker_that_got_through_is_cancelled);
    ADD(workers_that_never_join_are_failures_and_preempted_ones_are_not);
    ADD(a_forgotten_worker_blocks_nothing);
    ADD(nothing_is_concluded_while_a_witness_is_silent);
    ADD(a_worker_that_queues_too_long_is_replaced);
    ADD(jobs_that_leave_a_worker_idle_bring_no_more);
    ADD(a_throttle_spares_only_busy_workers);
    ADD(a_boost_keeps_workers_without_jobs);
    ADD(only_what_slots_can_read_of_a_job_is_asked_for);
    return g_test_run();
}
