/* The index against a plain array, over ids that straddle its runs. */
#include "queue/queue.h"

enum {
    CLUSTERS = 3,
    PROCS = 200,
    IDS = CLUSTERS * PROCS,
};

static struct job jobs[IDS];
static bool present[IDS];

static struct job *first_present_from(int place)
{
    while (place < IDS && !present[place])
        place++;
    return place < IDS ? &jobs[place] : NULL;
}

static void cross_off(struct job *job)
{
    g_assert_true(present[job - jobs]);
    present[job - jobs] = false;
}

static void compare_at(const struct job_index *index, int place)
{
    struct job_id id = jobs[place].id;
    g_assert_true(job_index_find(index, id) == (present[place] ? &jobs[place] : NULL));
    g_assert_true(job_index_first_from(index, id) == first_present_from(place));
    g_assert_true(job_index_after(index, id) == first_present_from(place + 1));
    g_assert_true(job_index_first_from(index, (struct job_id){id.cluster, EVERY_PROC}) ==
                  first_present_from(place - place % PROCS));
}

static void test_it_agrees_with_an_array(void)
{
    static const int32_t clusters[CLUSTERS] = {1, 2, INT32_MAX};
    for (int i = 0; i < IDS; i++) {
        int proc = i % PROCS;
        jobs[i].id = (struct job_id){clusters[i / PROCS],
                                     proc < PROCS - 9 ? proc : INT32_MAX - (PROCS - 1 - proc)};
    }
    struct job_index index;
    job_index_init(&index);
    size_t count = 0;
    for (int step = 0; step < 50000; step++) {
        int place = g_test_rand_int_range(0, IDS);
        bool is_filling = step / 5000 % 2 == 0;
        if (present[place] != is_filling) {
            if (is_filling)
                job_index_add(&index, jobs[place].id, &jobs[place]);
            else
                job_index_remove(&index, jobs[place].id);
            present[place] = is_filling;
            count += is_filling ? 1 : -1;
        }
        compare_at(&index, g_test_rand_int_range(0, IDS));
        g_assert_cmpuint(index.count, ==, count);
    }
    for (int place = 0; place < IDS; place += 7)
        if (!present[place]) {
            job_index_add(&index, jobs[place].id, &jobs[place]);
            present[place] = true;
        }
    job_index_finish(&index, cross_off);
    g_assert_null(first_present_from(0));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/job-index/agreement", test_it_agrees_with_an_array);
    return g_test_run();
}
