#include "tools/provision/provider.h"

#include <inttypes.h>
#include <unistd.h>

#include "build_info.h"
#include "common/config/text.h"
#include "common/program.h"
#include "common/words.h"
#include "tools/provision/kit.h"

enum {
    ID_LIMIT_BYTES = 256
};

/* Beside this program in a build, and otherwise below the prefix, wherever that has been moved. */
static char *shipped_provider(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *bin = g_path_get_dirname(self ? self : "/");
    g_autofree char *built = g_build_filename(bin, "providers", name, NULL);
    if (g_file_test(built, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&built);
    g_autofree char *prefix = g_path_get_dirname(bin);
    g_autofree char *libexec = g_canonicalize_filename(CROFT_LIBEXEC_DIR, prefix);
    return g_build_filename(libexec, "providers", name, NULL);
}

char *provider_find(const struct named_text *knob, struct error *err)
{
    static const char *const programs[] = {"submit", "status", "cancel"};
    g_autofree char *directory = strchr(knob->text, '/') ? g_canonicalize_filename(knob->text, NULL)
                                                         : shipped_provider(knob->text);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *path = g_build_filename(directory, programs[i], NULL);
        if (access(path, X_OK) == 0)
            continue;
        error_errno(err,
                    "a provider is slurm, local, cloud, or the path of a directory; cannot run %s",
                    path);
        error_wrap(err, knob->origin, "%s", knob->knob);
        return NULL;
    }
    return g_steal_pointer(&directory);
}

/* Calling */

static void set_text(char ***environment, const char *name, const char *text)
{
    *environment = g_environ_setenv(*environment, name, text ? text : "", true);
}

static void set_number(char ***environment, const char *name, int64_t number)
{
    set_text(environment, name, words_of("%" PRId64, number).text);
}

/* `worker` may be NULL. */
static char **environment_for(const struct provider *provider, const struct worker *worker)
{
    const struct resource_settings *resource = provider->resource->settings;
    char **environment = g_get_environ();
    g_autofree char *kits = g_build_filename(provider->directory, "workers", NULL);
    set_text(&environment, "CROFT_RESOURCE", resource->name);
    set_text(&environment, "CROFT_WORKERS_DIR", kits);
    set_text(&environment, "CROFT_POOL", provider->pool);
    set_number(&environment, "CROFT_CPUS", resource->cpus);
    set_number(&environment, "CROFT_MEMORY", resource->memory_mib);
    set_number(&environment, "CROFT_GPUS", resource->gpus);
    if (!worker)
        return environment;
    g_autofree char *kit = kit_path(provider->directory, worker);
    set_text(&environment, "CROFT_WORKER", worker->name);
    set_text(&environment, "CROFT_WORKER_ID", worker->id);
    set_text(&environment, "CROFT_WORKER_DIR", kit);
    set_number(&environment, "CROFT_NODES", worker->nodes);
    set_number(&environment, "CROFT_SECONDS", whole_seconds(worker->lifetime_ms + MS_PER_S - 1));
    return environment;
}

/* What it printed, or NULL. */
static char *call(const struct provider *provider, const char *name, const struct worker *worker,
                  const char *input, struct error *err)
{
    g_autofree char *path = g_build_filename(provider->path, name, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path);
    if (provider->resource->settings->arguments)
        g_strv_builder_addv(builder, (const char **)provider->resource->settings->arguments);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_auto(GStrv) environment = environment_for(provider, worker);
    struct program program = {words, environment, provider->time_limit_ms, "PROVISION_TIME_LIMIT"};
    g_autoptr(GBytes) output = program_run(&program, input, err);
    if (!output) {
        error_wrap(err, NOWHERE, "%s failed", name);
        return NULL;
    }
    size_t length = g_bytes_get_size(output);
    return g_strndup(length ? g_bytes_get_data(output, NULL) : "", length);
}

static void set_id(struct worker *worker, const char *id)
{
    g_free(worker->id);
    worker->id = g_strndup(id, MIN(strcspn(id, BLANKS), ID_LIMIT_BYTES));
}

/* A site's wrapper may say other things first. */
bool provider_submit(const struct provider *provider, struct worker *worker, struct error *err)
{
    g_autofree char *output = call(provider, "submit", worker, "", err);
    if (!output)
        return false;
    const char *last_line = strrchr(g_strstrip(output), '\n');
    if (*output)
        set_id(worker, text_skip_blanks(last_line ? last_line : output));
    return true;
}

bool provider_cancel(const struct provider *provider, const struct worker *worker,
                     struct error *err)
{
    g_autofree char *output = call(provider, "cancel", worker, "", err);
    return output != NULL;
}

/* Reports */

static enum worker_report report_named(const char *word)
{
    static const char *const words[] = {
        [REPORT_QUEUED] = "queued", [REPORT_RUNNING] = "running", [REPORT_ENDED] = "ended"};
    for (enum worker_report report = REPORT_QUEUED; report <= REPORT_ENDED; report++)
        if (text_same(word, words[report]))
            return report;
    return REPORT_NONE;
}

/* To pass over a line that makes no sense would be to take its worker for gone. */
static bool hear_line(const struct provider *provider, const struct books *books, const char *line)
{
    g_auto(GStrv) words = text_split(line, BLANKS);
    guint count = g_strv_length(words);
    if (count == 2 && g_str_equal(words[0], "free"))
        return g_ascii_string_to_signed(words[1], 10, 0, INT32_MAX, &provider->resource->free_nodes,
                                        NULL);
    enum worker_report report = count == 2 || count == 3 ? report_named(words[1]) : REPORT_NONE;
    struct worker *worker = report ? books_worker(books, words[0]) : NULL;
    if (worker && worker->resource == provider->resource) {
        if (worker->report == REPORT_NONE || worker->report == REPORT_ENDED)
            worker->report = report;
        if (words[2])
            set_id(worker, words[2]);
    }
    return count == 0 || report != REPORT_NONE;
}

bool provider_report(const struct provider *provider, const struct books *books, struct error *err)
{
    g_autoptr(GString) known = g_string_new(NULL);
    provider->resource->free_nodes = 0;
    EACH_WORKER(worker, books) {
        if (worker->resource != provider->resource)
            continue;
        worker->report = REPORT_NONE;
        g_string_append_printf(known, "%s%s%s\n", worker->name, worker->id ? " " : "",
                               worker->id ? worker->id : "");
    }
    g_autofree char *output = call(provider, "status", NULL, known->str, err);
    g_auto(GStrv) lines = output ? g_strsplit(output, "\n", -1) : NULL;
    for (guint i = 0; lines && lines[i]; i++)
        if (!hear_line(provider, books, lines[i]))
            return error_set(err,
                             "status printed \"%.100s\" in line %u, which is neither \"NAME "
                             "queued|running|ended [ID]\" nor \"free NODES\"",
                             lines[i], i + 1);
    return output != NULL;
}
