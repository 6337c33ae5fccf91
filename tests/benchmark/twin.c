/* twin.c: the language's share of the benchmark, which baseline.cc does with libclassad.
 *
 *     twin read ADS                      reads them all, and keeps them
 *     twin evaluate MACHINES JOBS NOW    both Requirements and the job's Rank, for some pairs */
#include <stdlib.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "tests/benchmark/twin.h"

static GPtrArray *read_ads(struct classad_context *context, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        g_error("cannot read %s", path);
    OWNED(classad_reader) *reader = classad_reader_create(context, file);
    GPtrArray *ads = classad_array_create();
    for (struct classad *ad = NULL;; g_ptr_array_add(ads, ad)) {
        struct classad_error err;
        if (!classad_reader_next(reader, &ad, &err))
            g_error("%s:%d: %s", path, err.line, err.cause);
        if (!ad)
            break;
    }
    fclose(file);
    return ads;
}

static void time_reading(struct classad_context *context, const char *path)
{
    double began_s = processor_seconds();
    g_autoptr(GPtrArray) ads = read_ads(context, path);
    double seconds = processor_seconds() - began_s, attributes = 0;
    for (size_t i = 0; i < ads->len; i++)
        attributes += (double)classad_count(ads->pdata[i]);
    report(ads->len, seconds, attributes);
}

static double number_of(const struct classad_expr *expr, struct classad_env env)
{
    return classad_number_or(classad_eval(expr, env), 0);
}

static void time_evaluating(const GPtrArray *machines, const GPtrArray *jobs, int64_t now_s)
{
    size_t count = 0;
    double began_s = processor_seconds(), sum = 0;
    for (size_t i = 0; i < PAIR_COUNT; i++) {
        const struct classad *job = jobs->pdata[job_of_pair(i, jobs->len)];
        const struct classad *machine = machines->pdata[i % machines->len];
        const struct classad_expr *wants = classad_get(job, "Requirements");
        const struct classad_expr *rank = classad_get(job, "Rank");
        const struct classad_expr *accepts = classad_get(machine, "Requirements");
        struct classad_env in_job = {job, machine, now_s}, in_machine = {machine, job, now_s};
        for (int round = 0; round < ROUNDS_PER_PAIR; round++, count += 3)
            sum += number_of(wants, in_job) + 2 * number_of(accepts, in_machine) +
                   number_of(rank, in_job);
    }
    report(count, processor_seconds() - began_s, sum);
}

int main(int argc, char **argv)
{
    OWNED(classad_context) *context = classad_context_create(0);
    if (argc == 3 && g_str_equal(argv[1], "read")) {
        time_reading(context, argv[2]);
    } else if (argc == 5 && g_str_equal(argv[1], "evaluate")) {
        g_autoptr(GPtrArray) machines = read_ads(context, argv[2]);
        g_autoptr(GPtrArray) jobs = read_ads(context, argv[3]);
        time_evaluating(machines, jobs, g_ascii_strtoll(argv[4], NULL, 10));
    } else {
        fputs("twin: the top of twin.c says how to run it\n", stderr);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
