/* submit.c: `croft task submit`. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "common/config/detect.h"
#include "tools/pool/processes.h"
#include "tools/task/sources.h"
#include "tools/task/verbs.h"

enum {
    SERIAL_DIGITS = 6
};

struct upload {
    struct session *session;
    int64_t files; /* of the main input */
    int64_t id;
};

static bool count_part(void *arg, struct message *part, UNUSED struct error *err)
{
    ((struct upload *)arg)->files += part->task.number == 0 ? part->task.files->len : 0;
    return true;
}

static bool send_part(void *arg, struct message *part, struct error *err)
{
    struct upload *upload = arg;
    struct session *session = upload->session;
    if (!session->client)
        session->client = client_connect(&session->settings->host, session->context, err);
    AUTO_MESSAGE reply = {0};
    if (!session->client || !client_ask(session->client, part, MESSAGE_PAGE, &reply, err))
        return false;
    if (reply.page.ads->len > 0)
        upload->id = classad_integer_of(reply.page.ads->pdata[0], "Id", 0);
    return true;
}

/* Its jobs make the directory. That they could not is better known now. */
static bool check_directory(const struct description *description, struct error *err)
{
    g_autofree char *nearest = g_strdup(description->spec->directory);
    while (access(nearest, F_OK) != 0 && errno == ENOENT) {
        g_autofree char *missing = nearest;
        nearest = g_path_get_dirname(missing);
    }
    g_autofree char *inside = g_build_filename(nearest, ".", NULL);
    return access(inside, W_OK | X_OK) == 0 ||
           error_errno(err, "outputDirectory: cannot write in %s", nearest) ||
           description_blame(description, err);
}

/* No output is ever replaced, so its jobs would do their work and then fail. */
static bool check_no_namesake(const struct description *description, struct error *err)
{
    const struct task_spec *spec = description->spec;
    g_autoptr(GDir) directory = g_dir_open(spec->directory, 0, NULL);
    g_autofree char *prefix = g_strconcat(spec->name, ".", NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        const char *serial = g_str_has_prefix(name, prefix) ? name + strlen(prefix) : "";
        size_t digits = strspn(serial, G_CSET_DIGITS);
        if (digits >= SERIAL_DIGITS && serial[digits] == '.')
            return error_set(err,
                             "outputDirectory: %s has outputs of an earlier task %s, such as %s",
                             spec->directory, spec->name, name) ||
                   description_blame(description, err);
    }
    return true;
}

static void print_description(const struct description *description, int64_t files)
{
    OWNED(classad) *parameters = classad_copy(description->parameters);
    g_autoptr(GString) text = g_string_new(NULL);
    struct classad_writer writer = {.format = CLASSAD_FORMAT_LONG, .out = text};
    classad_set_integer(parameters, "ListedFiles", files);
    classad_writer_add(&writer, parameters);
    classad_writer_add(&writer, description->job);
    classad_writer_finish(&writer);
    fputs(text->str, stdout);
}

int task_submit(const struct task_errand *errand)
{
    struct session *session = errand->session;
    struct config_request config = arguments_config(errand->arguments, "SUBMIT");
    struct error err;
    OWNED(settings) *settings =
        settings_load(&config, SETTINGS_HOST | SETTINGS_SUBMIT, session->context, &err);
    g_autofree char *owner = detect_value("USERNAME");
    struct description_request request = {errand->operands[0], settings, session->context, owner,
                                          .is_dry_run =
                                              arguments_has(errand->arguments, "dry-run")};
    OWNED(description) *description = settings ? description_read(&request, &err) : NULL;
    struct upload upload = {.session = session};
    struct part_sink sink = {request.is_dry_run ? count_part : send_part, &upload};
    if (!description || !check_directory(description, &err) ||
        !check_no_namesake(description, &err) || !sources_send(description, sink, &err))
        return command_failed(&err);
    if (request.is_dry_run) {
        print_description(description, upload.files);
        return EXIT_SUCCESS;
    }
    printf("Task %s submitted as task %" PRId64 ".\n", description->spec->name, upload.id);
    if (classad_get(description->job, "UserLog"))
        processes_provide_agent((struct processes){config.path, &settings->host});
    return EXIT_SUCCESS;
}
