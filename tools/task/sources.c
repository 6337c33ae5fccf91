#include "tools/task/sources.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "classad/eval.h"
#include "classad/files/input.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

struct sender {
    const struct description *description;
    struct part_sink sink;
    struct message part;
    GHashTable *seen; /* hashes of the names in the present input */
    struct error *err;
};

static bool send_part(struct sender *sender)
{
    struct task_message *task = &sender->part.task;
    bool is_sent = sender->sink.send(sender->sink.arg, &sender->part, sender->err);
    g_clear_pointer(&task->parameters, classad_release);
    g_clear_pointer(&task->job, classad_release);
    g_ptr_array_set_size(task->files, 0);
    return is_sent;
}

/* 64-bit FNV-1a, so that a million names need not be kept. */
static void *hash_of(const char *name)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(1099511628211);
    return GSIZE_TO_POINTER(hash);
}

/* Takes the file. */
static bool add_file(struct sender *sender, struct data_file *file)
{
    GPtrArray *files = sender->part.task.files;
    g_ptr_array_add(files, file);
    if (!*file->name || strchr(file->name, '\n'))
        return error_set(sender->err, "a file's name is empty, or has a line break");
    if (!g_hash_table_add(sender->seen, hash_of(file->name)))
        return error_set(sender->err, "%.500s is there twice", file->name);
    return data_check_length("a file's name", file->name, DATA_NAME_LIMIT_BYTES, sender->err);
}

static bool send_if_full(struct sender *sender)
{
    return sender->part.task.files->len < DATA_BATCH_LIMIT || send_part(sender);
}

/* A name that is no file here may be one in the catalogue, on the machines, or behind a URL. */
static bool add_name(struct sender *sender, const char *name)
{
    struct stat status;
    bool is_here = stat(name, &status) == 0;
    g_autofree char *path = is_here ? g_canonicalize_filename(name, NULL) : NULL;
    struct data_file *file = data_file_create(is_here ? path : name);
    file->bytes = is_here ? status.st_size : 0;
    return add_file(sender, file);
}

static bool send_list(struct sender *sender, const char *path)
{
    g_autoptr(FILE) list = fopen(path, "re");
    g_autofree char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;
    for (int number = 1; list && (length = getline(&line, &capacity, list)) >= 0; number++) {
        struct origin at = {path, number};
        if ((ssize_t)strlen(line) != length)
            return error_at(sender->err, at, "inputList: it holds a NUL: save it as UTF-8");
        char *name = g_strstrip(
            line + (g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
        if (strpbrk(name, "\r\t"))
            return error_at(sender->err, at,
                            "inputList: a line must hold one name, and no tab or return");
        if (*name && *name != '#' && !add_name(sender, name))
            return error_wrap(sender->err, at, "inputList");
        if (!send_if_full(sender))
            return false;
    }
    return (list && !ferror(list)) || error_errno(sender->err, "inputList: cannot read %s", path);
}

static bool send_glob(struct sender *sender, const char *pattern)
{
    glob_t found;
    if (glob(pattern, GLOB_MARK | GLOB_BRACE, NULL, &found) != 0)
        return true;
    bool is_sent = true;
    for (size_t i = 0; is_sent && i < found.gl_pathc; i++)
        is_sent = g_str_has_suffix(found.gl_pathv[i], "/") ||
                  ((add_name(sender, found.gl_pathv[i]) ||
                    error_wrap(sender->err, NOWHERE, "inputGlob")) &&
                   send_if_full(sender));
    globfree(&found);
    return is_sent;
}

static bool send_names(struct sender *sender, const json_t *names)
{
    for (size_t i = 0; i < MAX(json_array_size(names), json_is_string(names)); i++) {
        if (!add_name(sender,
                      json_string_value(json_is_array(names) ? json_array_get(names, i) : names)))
            return error_wrap(sender->err, NOWHERE, "pfnList");
        if (!send_if_full(sender))
            return false;
    }
    return true;
}

static bool is_count(json_int_t number, json_int_t least)
{
    return number >= least && number <= DATA_NUMBER_LIMIT;
}

static bool add_listed(struct sender *sender, json_t *listed)
{
    const char *name = NULL, *machine = NULL;
    json_int_t bytes = 0, events = DATA_UNKNOWN, block = DATA_UNKNOWN;
    json_error_t fault;
    if (json_unpack_ex(listed, &fault, 0, "{s:s, s?I, s?I, s?I, s?s}", "name", &name, "size",
                       &bytes, "events", &events, "lumiBlock", &block, "machine", &machine) != 0)
        return error_set(sender->err, "%s", fault.text);
    if (!is_count(bytes, 0) || !is_count(events, DATA_UNKNOWN) || !is_count(block, DATA_UNKNOWN))
        return error_set(sender->err, "a number is out of range");
    struct data_file *file = data_file_create(name);
    file->bytes = bytes;
    file->events = events;
    file->lumi_block = block;
    if (machine && *machine)
        data_file_add_replica(file, machine, "", "");
    return add_file(sender, file);
}

/* If the hook gives no `files`, the dataset is left to the catalogue. */
static bool send_dataset(struct sender *sender, const char *key, const char *dataset)
{
    g_autoptr(json_t) question = json_pack("{s:o}", "dataset", json_text(dataset));
    g_autoptr(json_t) answer = NULL;
    if (!description_call_hook(sender->description, "list", question, &answer, sender->err))
        return error_wrap(sender->err, NOWHERE, "%s", key);
    const json_t *files = json_object_get(answer, "files");
    if (files && json_array_size(files) == 0)
        return error_set(sender->err, "%s: the site's hook lists no files in %.500s", key, dataset);
    for (size_t i = 0; i < json_array_size(files); i++) {
        if (!add_listed(sender, json_array_get(files, i)))
            return error_wrap(sender->err, NOWHERE, "%s: file %zu from the site's hook", key,
                              i + 1);
        if (!send_if_full(sender))
            return false;
    }
    return true;
}

static bool send_main(struct sender *sender)
{
    const struct description *description = sender->description;
    const char *list = json_string_value(json_object_get(description->keys, "inputList"));
    const char *pattern = json_string_value(json_object_get(description->keys, "inputGlob"));
    bool has_names = classad_get(description->parameters, "pfnList");
    if (description->spec->dataset)
        return send_dataset(sender, "inputDataset", description->spec->dataset);
    if (!list && !pattern && !has_names)
        return true;
    bool is_sent = list      ? send_list(sender, list)
                   : pattern ? send_glob(sender, pattern)
                             : send_names(sender, json_object_get(description->keys, "pfnList"));
    return is_sent &&
           (g_hash_table_size(sender->seen) > 0 || error_set(sender->err, "%s: it gives no files",
                                                             list      ? "inputList"
                                                             : pattern ? "inputGlob"
                                                                       : "pfnList"));
}

static bool send_all(struct sender *sender)
{
    const struct task_spec *spec = sender->description->spec;
    struct task_message *task = &sender->part.task;
    for (int i = 0; i < spec->secondary_count; i++) {
        task->number = i + 1;
        if (!send_dataset(sender, "secondaries", spec->secondaries[i].dataset) ||
            !send_part(sender))
            return false;
        g_hash_table_remove_all(sender->seen);
    }
    task->number = 0;
    if (!send_main(sender))
        return false;
    task->last = true;
    return send_part(sender);
}

bool sources_send(const struct description *description, struct part_sink sink, struct error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct sender sender = {
        description, sink, {MESSAGE_TASK, .task = task_message_create(TASK_SUBMIT, "")}, seen, err};
    sender.part.task.parameters = classad_retain(description->parameters);
    sender.part.task.job = classad_retain(description->job);
    bool is_sent = send_all(&sender);
    message_clear(&sender.part);
    return is_sent || description_blame(description, err);
}
