/* task.c: `croft task`, and those of its verbs that give orders. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "classad/eval.h"
#include "common/words.h"
#include "tools/task/verbs.h"

enum {
    MANY = INT_MAX
};

static bool ask_for_page(struct session *session, const struct message *request,
                         struct message *reply, struct error *err)
{
    if (!session->client)
        session->client = client_connect(&session->settings->host, session->context, err);
    if (session->client && client_ask(session->client, request, MESSAGE_PAGE, reply, err))
        return true;
    g_clear_pointer(&session->client, client_destroy);
    return false;
}

bool task_ask(struct session *session, enum task_verb verb, const char *name, int64_t number,
              ad_visitor *visit, void *arg, struct error *err)
{
    AUTO_MESSAGE request = {MESSAGE_TASK, .task = task_message_create(verb, name)};
    request.task.number = number;
    do {
        AUTO_MESSAGE reply = {0};
        if (!ask_for_page(session, &request, &reply, err))
            return false;
        for (guint i = 0; i < reply.page.ads->len; i++)
            if (!visit(arg, reply.page.ads->pdata[i]))
                return true;
        g_bytes_unref(request.task.cursor);
        request.task.cursor = g_steal_pointer(&reply.page.cursor);
    } while (request.task.cursor);
    return true;
}

bool task_keep_ad(void *arg, const struct classad *ad)
{
    struct classad **kept = arg;
    classad_release(*kept);
    *kept = classad_retain(ad);
    return true;
}

static bool tell_state(UNUSED void *arg, const struct classad *task)
{
    printf("Task %s is %s.\n", classad_string_of(task, "Name", ""),
           classad_string_of(task, "State", ""));
    return true;
}

static int give_order(const struct task_errand *errand)
{
    int status = EXIT_SUCCESS;
    struct error err;
    for (size_t i = 0; i < errand->count; i++)
        if (!task_ask(errand->session, errand->verb, errand->operands[i],
                      arguments_has(errand->arguments, "hard"), tell_state, NULL, &err))
            status = command_failed(&err);
    return status;
}

static int set_priority(const struct task_errand *errand)
{
    gint64 priority = 0;
    OWNED(classad) *task = NULL;
    struct error err;
    if (!g_ascii_string_to_signed(errand->operands[1], 10, INT32_MIN, INT32_MAX, &priority, NULL))
        return usage_error(errand->arguments, "\"%s\" is not a priority", errand->operands[1]);
    if (!task_ask(errand->session, errand->verb, errand->operands[0], priority, task_keep_ad, &task,
                  &err))
        return command_failed(&err);
    printf("Task %s has priority %s.\n", classad_string_of(task, "Name", ""), errand->operands[1]);
    return EXIT_SUCCESS;
}

/* Remaking */

struct search {
    GHashTable *named; /* the paths that are to be made again, while they are not found; or NULL */
    GArray *lost;      /* results */
    struct error err;
    bool has_failed;
};

/* Only a file that is known not to be there is lost: a disk may just be out of reach. */
static bool look_for(void *arg, const struct classad *output)
{
    struct search *search = arg;
    const char *path = classad_string_of(output, "Path", "");
    int64_t result = classad_integer_of(output, "Result", 0);
    struct stat status;
    bool is_lost = false;
    if (search->named)
        is_lost = g_hash_table_remove(search->named, path);
    else if (stat(path, &status) == 0)
        is_lost = status.st_size != classad_integer_of(output, "Bytes", 0);
    else if (!(is_lost = errno == ENOENT))
        search->has_failed = !error_errno(&search->err, "cannot look at %s", path);
    GArray *lost = search->lost;
    if (is_lost && (lost->len == 0 || g_array_index(lost, int64_t, lost->len - 1) != result))
        g_array_append_val(lost, result);
    return !search->has_failed;
}

static gboolean is_any(UNUSED void *path, UNUSED void *same, UNUSED void *arg)
{
    return true;
}

static int remake(const struct task_errand *errand)
{
    const char *name = errand->operands[0];
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) lost = g_array_new(false, false, sizeof(int64_t));
    for (size_t i = 1; i < errand->count; i++)
        g_hash_table_add(named, g_canonicalize_filename(errand->operands[i], NULL));
    struct search search = {errand->count > 1 ? named : NULL, .lost = lost};
    if (!task_ask(errand->session, TASK_LIST_OUTPUTS, name, 0, look_for, &search, &search.err) ||
        search.has_failed)
        return command_failed(&search.err);
    const char *unknown = g_hash_table_find(named, is_any, NULL);
    if (unknown) {
        error_set(&search.err, "%s is not an output of task %s", unknown, name);
        return command_failed(&search.err);
    }
    OWNED(classad) *task = NULL;
    for (guint i = 0; i < lost->len; i++)
        if (!task_ask(errand->session, TASK_REMAKE, name, g_array_index(lost, int64_t, i),
                      task_keep_ad, &task, &search.err))
            return command_failed(&search.err);
    printf("The outputs of %s will be made again.\n", count_words(lost->len, "job").text);
    return EXIT_SUCCESS;
}

/* The command */

static const struct verb {
    const char *name;
    task_verb_runner *run;
    enum task_verb request;
    unsigned least, most; /* operands */
    const char *operands;
    const char *option; /* the one that it takes, or NULL */
} verbs[] = {
    {"submit", task_submit, TASK_SUBMIT, 1, 1, "one file", "dry-run"},
    {"list", task_table, TASK_LIST, 0, MANY, "tasks", "json"},
    {"show", task_show, TASK_LIST, 1, 1, "one task", "json"},
    {"wait", task_wait, TASK_LIST, 1, 1, "one task", "timeout"},
    {"outputs", task_table, TASK_LIST_OUTPUTS, 1, 1, "one task", "json"},
    {"failures", task_table, TASK_LIST_FAILURES, 1, 1, "one task", "json"},
    {"jobs", task_table, TASK_LIST_JOBS, 1, 1, "one task", "json"},
    {"priority", set_priority, TASK_SET_PRIORITY, 2, 2, "a task and a number", NULL},
    {"pause", give_order, TASK_PAUSE, 1, MANY, "tasks", NULL},
    {"resume", give_order, TASK_RESUME, 1, MANY, "tasks", NULL},
    {"release", give_order, TASK_RELEASE, 1, MANY, "tasks", NULL},
    {"finish", give_order, TASK_FINISH, 1, MANY, "tasks", "hard"},
    {"kill", give_order, TASK_KILL, 1, MANY, "tasks", NULL},
    {"retry", give_order, TASK_RETRY, 1, MANY, "tasks", NULL},
    {"remake", remake, TASK_REMAKE, 1, MANY, "a task, and perhaps files", NULL},
    {"forget", give_order, TASK_FORGET, 1, MANY, "tasks", NULL},
};

static const struct command_option options[] = {
    {.name = "dry-run", .help = "Print the task's parameters and its job, and submit nothing"},
    {.name = "hard", .help = "Finish without waiting for the jobs that are running"},
    {.name = "timeout", .value = "SECONDS", .help = "Wait no longer than this"},
    {.name = "json", .help = "Print JSON"},
    {0},
};

static int run_verb(const struct arguments *arguments, const struct verb *verb,
                    char *const *operands, size_t count)
{
    if (count < verb->least || count > verb->most)
        return usage_error(arguments, "%s takes %s", verb->name, verb->operands);
    for (size_t i = 0; i < count; i++)
        if (!*operands[i])
            return usage_error(arguments, "an operand is empty");
    for (const struct command_option *option = options; option->name; option++)
        if (arguments_has(arguments, option->name) && g_strcmp0(option->name, verb->option) != 0)
            return usage_error(arguments, "--%s does not go with %s", option->name, verb->name);
    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    return session ? verb->run(
                         &(struct task_errand){arguments, operands, count, verb->request, session})
                   : command_failed(&err);
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    if (operands->len == 0)
        return run_verb(arguments, &verbs[1], NULL, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (g_str_equal(operands->pdata[0], verbs[i].name))
            return run_verb(arguments, &verbs[i], (char **)operands->pdata + 1, operands->len - 1);
    return verb_error(arguments);
}

const struct command task_command = {
    .name = "task",
    .operands =
        "submit FILE [--dry-run]\n"
        "       croft task [list [TASK]...]\n"
        "       croft task (show | wait | outputs | failures | jobs) TASK\n"
        "       croft task (pause | resume | release | finish | kill | retry | forget) TASK...\n"
        "       croft task priority TASK N\n"
        "       croft task remake TASK [FILE]...",
    .verbs =
        "submit list show wait outputs failures jobs priority pause resume release finish kill "
        "retry remake forget",
    .summary = "Submit a dataset's work, and let croft make the jobs",
    .example = "croft task submit skim.json && croft task wait skim",
    .options = options,
    .run = run,
};
