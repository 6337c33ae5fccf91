#include "startd/pilot/errands.h"

#include <errno.h>
#include <unistd.h>

#include "classad/eval.h"
#include "common/disk.h"
#include "startd/pilot/files.h"

static bool call(const struct order *order, const char *point, json_t *question, struct error *err)
{
    const char *program = order_text(order, "TaskHook");
    g_autoptr(json_t) answer =
        *program ? order_call_hook(order, program, point, question, err) : NULL;
    return answer || !*program;
}

/* From "bytes events name". */
static json_t *describe_file(const struct order *order, const char *line)
{
    char *rest = NULL;
    json_int_t bytes = g_ascii_strtoll(line, &rest, 10), events = g_ascii_strtoll(rest, &rest, 10);
    g_autofree char *path = g_build_filename(order->directory, rest + (*rest == ' '), NULL);
    json_t *file = json_pack("{s:o, s:I}", "name", json_text(path), "size", bytes);
    if (events >= 0)
        json_object_set_new(file, "events", json_integer(events));
    return file;
}

bool errand_register(const struct order *order, struct error *err)
{
    g_auto(GStrv) lines = ad_strings(order->ad, "TaskFiles");
    json_t *files = json_array();
    for (char **line = lines; *line; line++)
        json_array_append_new(files, describe_file(order, *line));
    g_auto(GStrv) names = ad_strings(order->ad, "TaskRemovedFiles");
    json_t *removed = json_array();
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(order->directory, *name, NULL);
        json_array_append_new(removed, json_text(path));
    }
    g_autoptr(json_t) question = json_pack("{s:o, s:o}", "files", files, "removed", removed);
    return (!*lines && !*names) || call(order, "register", question, err);
}

static bool delete_output(const struct order *order, const char *name, struct error *err)
{
    g_autofree char *path = g_build_filename(order->directory, name, NULL);
    g_autofree char *part = g_strdup_printf("%s/.%s.part", order->directory, name);
    unlink(part);
    return unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot delete %s", path);
}

/* A hidden file is a job's list of the outputs that it was putting in place. */
static bool delete_stray(const struct order *order, const char *name, struct error *err)
{
    g_autofree char *path = g_build_filename(order->directory, name, NULL);
    g_autofree char *listed = NULL;
    size_t length = 0;
    if (*name == '.' && g_str_has_suffix(name, ".list"))
        g_file_get_contents(path, &listed, &length, NULL);
    for (size_t at = 0; at < length; at += strlen(listed + at) + 1)
        if (!strchr(listed + at, '/') && !delete_output(order, listed + at, err))
            return false;
    return delete_output(order, name, err);
}

bool errand_close(const struct order *order, struct error *err)
{
    g_auto(GStrv) strays = ad_strings(order->ad, "TaskFiles");
    for (char **stray = strays; *stray; stray++)
        if (!delete_stray(order, *stray, err))
            return false;
    disk_remove_tree(order->pieces_directory);
    g_autoptr(json_t) question = json_pack(
        "{s:I, s:I}", "files", (json_int_t)classad_integer_of(order->ad, "TaskOutputFiles", 0),
        "size", (json_int_t)classad_integer_of(order->ad, "TaskOutputBytes", 0));
    return call(order, "freeze", question, err);
}
