/* submit.c: `croft submit`, which queues the jobs of a submit file or prints their ads. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "classad/print.h"
#include "common/config/detect.h"
#include "common/config/text.h"
#include "common/host.h"
#include "common/net/client.h"
#include "queue/submit/submit.h"
#include "tools/pool/processes.h"
#include "tools/unknown_files.h"

enum {
    CHUNK_JOBS = 1000,
    CHUNK_BYTES = 1 << 20,
};

static void append_line(GString *out, struct classad_attribute attribute)
{
    g_string_append(g_string_append(out, attribute.name->text), " = ");
    classad_print(out, attribute.expr, CLASSAD_STYLE_LONG);
    g_string_append_c(out, '\n');
}

/* A dry run prints nothing until the whole file has proved sound. */
struct dry_run {
    int32_t clusters;
    GPtrArray *jobs;
};

static bool number_cluster(void *arg, int32_t *cluster, UNUSED struct error *err)
{
    *cluster = ++((struct dry_run *)arg)->clusters;
    return true;
}

static bool keep_job(void *arg, struct classad *job, UNUSED struct error *err)
{
    g_ptr_array_add(((struct dry_run *)arg)->jobs, classad_retain(job));
    return true;
}

/* Prints the jobs from `first` on that have the same attribute names, and returns the index
 * of the next. They are many and mostly alike, so only lines that differ are formatted again. */
static size_t print_alike(const GPtrArray *jobs, size_t first)
{
    const struct classad *model = jobs->pdata[first];
    g_autoptr(GArray) attributes = classad_sorted(model);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < attributes->len; i++) {
        append_line(g_string_truncate(out, 0),
                    g_array_index(attributes, struct classad_attribute, i));
        g_ptr_array_add(lines, g_strdup(out->str));
    }
    for (size_t next = first; next < jobs->len; next++) {
        const struct classad *job = jobs->pdata[next];
        if (classad_count(job) != attributes->len)
            return next;
        g_string_truncate(out, 0);
        for (size_t i = 0; i < attributes->len; i++) {
            struct classad_attribute usual = g_array_index(attributes, struct classad_attribute, i);
            const struct classad_expr *expr = classad_find(job, usual.name);
            if (!expr)
                return next;
            if (expr == usual.expr)
                g_string_append(out, lines->pdata[i]);
            else
                append_line(out, (struct classad_attribute){usual.name, expr});
        }
        puts(out->str);
    }
    return jobs->len;
}

static bool print_jobs(const struct submit_request *request, struct error *err)
{
    g_autoptr(GPtrArray) jobs = classad_array_create();
    struct dry_run dry_run = {.jobs = jobs};
    if (!submit_file(request, &(struct submit_sink){number_cluster, keep_job, .arg = &dry_run},
                     err))
        return false;
    for (size_t next = 0; next < jobs->len;)
        next = print_alike(jobs, next);
    return true;
}

struct cluster {
    int32_t id;
    int32_t jobs;
};

/* The negotiator keeps nothing of it before the commit. */
struct upload {
    const struct submit_request *request;
    struct client *client; /* NULL until there is something to send */
    GArray *clusters;
    GPtrArray *chunk;
    GString *chunk_text; /* only to measure it */
    struct unknown_files *unknown_files;
};

static struct cluster *latest_cluster(const struct upload *upload)
{
    return &g_array_index(upload->clusters, struct cluster, upload->clusters->len - 1);
}

static struct origin submit_origin(const struct submit_request *request)
{
    return (struct origin){.file = g_str_equal(request->path, "-") ? "<stdin>" : request->path};
}

static bool tell(struct upload *upload, const struct message *request, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    if (!client_ask(upload->client, request, MESSAGE_DONE, &reply, err))
        return false;
    g_auto(GStrv) warnings = text_split(reply.warnings, "\n");
    for (char **warning = warnings; *warning; warning++)
        text_warn(submit_origin(upload->request), "%s", *warning);
    return true;
}

static bool send_chunk(struct upload *upload, struct error *err)
{
    if (upload->chunk->len == 0)
        return true;
    struct cluster *cluster = latest_cluster(upload);
    struct classad *shared = cluster->jobs == 0 ? classad_base(upload->chunk->pdata[0]) : NULL;
    struct message request = {.kind = MESSAGE_JOBS, .jobs = {cluster->id, shared, upload->chunk}};
    bool sent = tell(upload, &request, err) ||
                error_wrap(err, submit_origin(upload->request), "nothing was queued");
    cluster->jobs += (int32_t)upload->chunk->len;
    g_ptr_array_set_size(upload->chunk, 0);
    g_string_truncate(upload->chunk_text, 0);
    return sent;
}

static bool ask_for_cluster(void *arg, int32_t *id, struct error *err)
{
    struct upload *upload = arg;
    const struct submit_request *request = upload->request;
    if (!upload->client)
        upload->client = client_connect(&request->settings->host, request->context, err);
    AUTO_MESSAGE reply = {0};
    if (!upload->client || !send_chunk(upload, err) ||
        !client_ask(upload->client, &(struct message){.kind = MESSAGE_NEW_CLUSTER}, MESSAGE_CLUSTER,
                    &reply, err))
        return false;
    struct cluster cluster = {.id = reply.cluster};
    g_array_append_val(upload->clusters, cluster);
    *id = cluster.id;
    return true;
}

static bool upload_job(void *arg, struct classad *job, struct error *err)
{
    struct upload *upload = arg;
    unknown_files_note(upload->unknown_files, job);
    g_ptr_array_add(upload->chunk, classad_retain(job));
    for (struct classad_cursor at = {.ad = job, .own = true}; classad_next(&at);)
        if (at.attribute.expr)
            append_line(upload->chunk_text, at.attribute);
    bool is_full = upload->chunk->len == CHUNK_JOBS || upload->chunk_text->len >= CHUNK_BYTES;
    return !is_full || send_chunk(upload, err);
}

/* The negotiator may die after it has stored the jobs, and before it has said so. */
static bool commit(struct upload *upload, struct error *err)
{
    return tell(upload, &(struct message){.kind = MESSAGE_COMMIT}, err) ||
           error_wrap(err, NOWHERE, "look for cluster %d before you submit again",
                      latest_cluster(upload)->id);
}

static void print_clusters(const GArray *clusters, bool terse)
{
    for (size_t i = 0; i < clusters->len; i++) {
        struct cluster cluster = g_array_index(clusters, struct cluster, i);
        if (terse)
            printf("%d.0 - %d.%d\n", cluster.id, cluster.id, cluster.jobs - 1);
        else
            printf("%d job(s) submitted to cluster %d.\n", cluster.jobs, cluster.id);
    }
    if (clusters->len == 0 && !terse)
        puts("0 job(s) submitted.");
}

static bool queue_jobs(const struct submit_request *request, bool terse, struct error *err)
{
    g_autoptr(GArray) clusters = g_array_new(false, false, sizeof(struct cluster));
    g_autoptr(GPtrArray) chunk = classad_array_create();
    g_autoptr(GString) chunk_text = g_string_new(NULL);
    OWNED(unknown_files) *unknown_files = unknown_files_create();
    struct upload upload = {request, NULL, clusters, chunk, chunk_text, unknown_files};
    bool queued =
        submit_file(request, &(struct submit_sink){ask_for_cluster, upload_job, .arg = &upload},
                    err) &&
        send_chunk(&upload, err) && (!upload.client || commit(&upload, err));
    struct session session = {request->context, (struct settings *)request->settings,
                              upload.client};
    if (queued) {
        print_clusters(clusters, terse);
        unknown_files_warn(unknown_files, &session, submit_origin(request));
    }
    client_destroy(session.client);
    return queued;
}

/* Sorts the operands into assignments and the file; NULL unless there is exactly one of those.
 * HTCondor's -dry-run takes the place for its output, which here can only be `-`, and
 * condor_submit reads standard input unless it is given a file. */
static const char *read_operands(const struct arguments *arguments, GPtrArray *assignments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_extend(files, (GPtrArray *)arguments_values(arguments, "file"), NULL, NULL);
    for (size_t i = 0; i < operands->len; i++) {
        const char *operand = operands->pdata[i];
        bool assigns = operand[strcspn(operand, "=/")] == '=';
        g_ptr_array_add(assigns ? assignments : files, (char *)operand);
    }
    if (files->len == 2 && arguments_has(arguments, "dry-run") && g_str_equal(files->pdata[0], "-"))
        return files->pdata[1];
    if (files->len == 0 && arguments_are_htcondors(arguments))
        return "-";
    return files->len == 1 ? files->pdata[0] : NULL;
}

/* NULL without --queue. */
static char *queue_words(const struct arguments *arguments)
{
    const GPtrArray *words = arguments_values(arguments, "queue");
    if (words->len == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < words->len; i++)
        g_string_append_printf(text, "%s%s", i ? " " : "", (const char *)words->pdata[i]);
    return g_string_free(text, false);
}

static int run(const struct arguments *arguments)
{
    g_autoptr(GPtrArray) assignments = g_ptr_array_new();
    const char *path = read_operands(arguments, assignments);
    if (!path)
        return usage_error(arguments, "give one submit file, or - for standard input");

    OWNED(classad_context) *context = host_context_create(g_random_int());
    struct config_request config = arguments_config(arguments, "SUBMIT");
    struct error err;
    OWNED(settings) *settings =
        settings_load(&config, SETTINGS_HOST | SETTINGS_SUBMIT, context, &err);
    if (!settings)
        return command_failed(&err);

    g_autofree char *queue = queue_words(arguments);
    g_autofree char *owner = detect_value("USERNAME");
    struct submit_request request = {
        .path = path,
        .prepended = assignments,
        .appended = arguments_values(arguments, "append"),
        .queue = queue,
        .batch_name = arguments_value(arguments, "batch-name"),
        .settings = settings,
        .context = context,
        .owner = owner,
        .now_s = time(NULL),
        .dry_run = arguments_has(arguments, "dry-run"),
    };
    bool ok = request.dry_run ? print_jobs(&request, &err)
                              : queue_jobs(&request, arguments_has(arguments, "terse"), &err);
    if (ok && !request.dry_run)
        processes_provide_agent((struct processes){config.path, &settings->host});
    return ok ? EXIT_SUCCESS : command_failed(&err);
}

const struct command submit_command = {
    .name = "submit",
    .operands = "[NAME=VALUE...] FILE",
    .summary = "Queue the jobs of a submit file",
    .example = "croft submit --batch-name scan events=5000 job.sub",
    .options =
        (const struct command_option[]){
            {.name = "dry-run", .help = "Print the jobs' ads, and queue nothing"},
            {.name = "terse", .help = "Print only each cluster's first and last job id"},
            {.name = "append", .value = "LINE", .help = "Add a statement before the first `queue`"},
            {.name = "queue",
             .value = "WORDS",
             .gathers = true,
             .help = "The `queue` statement of a file that has none; give it last"},
            {.name = "file", .value = "FILE", .help = "The submit file, whatever its name is like"},
            {.name = "batch-name", .value = "NAME", .help = "Name the jobs' batch"},
            {0},
        },
    .run = run,
};
