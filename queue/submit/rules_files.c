/* rules_files.c: the job's directory, program, streams and transfers. */
#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/config/text.h"
#include "common/transfer/cargo.h"
#include "queue/submit/draft.h"

#define NULL_DEVICE "/dev/null"

static char *path_in(const char *directory, const char *path)
{
    if (*path == '/')
        return g_strdup(path);
    return g_strconcat(directory, g_str_has_suffix(directory, "/") ? "" : "/", path, NULL);
}

static char *path_in_iwd(const struct draft *draft, const char *path)
{
    return path_in(classad_string_of(draft->ad, "Iwd", draft->submit_dir), path);
}

/* Until the job is matched, nobody knows what $$(X) will be. */
static bool is_known_here(const char *path)
{
    return !strstr(path, "$$(") && !strstr(path, "://");
}

static void check_directory(struct draft *draft, const char *path)
{
    const struct file_facts *facts = is_known_here(path) ? draft_file(draft, path) : NULL;
    if (facts && !facts->is_directory)
        draft_fail(draft, "%s: %s", path, g_strerror(facts->failure ? facts->failure : ENOTDIR));
}

static void check_readable(struct draft *draft, const char *path, bool may_be_unreadable)
{
    if (!is_known_here(path))
        return;
    const struct file_facts *facts = draft_file(draft, path);
    if (facts->failure || facts->is_directory)
        draft_fail(draft, "%s: %s", path, g_strerror(facts->failure ? facts->failure : EISDIR));
    else if (!facts->is_readable && !may_be_unreadable)
        draft_fail(draft, "%s: %s", path, g_strerror(EACCES));
}

static void check_can_be_made(struct draft *draft, const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    check_directory(draft, directory);
    if (!draft_file(draft, directory)->is_writable)
        draft_fail(draft, "cannot create files in %s", directory);
}

/* Each job may have a file of its own, so only what is learned of directories is remembered. */
static void check_writable(struct draft *draft, const char *path)
{
    g_autofree char *full = path_in_iwd(draft, path);
    if (draft->request->dry_run || !is_known_here(full))
        return;
    struct stat status;
    if (stat(full, &status) < 0)
        check_can_be_made(draft, full);
    else if (S_ISDIR(status.st_mode))
        draft_fail(draft, "%s: %s", full, g_strerror(EISDIR));
    else if (access(full, W_OK) < 0)
        draft_fail(draft, "%s: %s", full, g_strerror(errno));
}

void rule_initial_dir(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_autofree char *path = path_in(draft->submit_dir, text);
    check_directory(draft, path);
    draft_set_string(draft, command->attribute, path);
}

/* Whether the program is a file of the submit host, and not of the machine or the image. */
static bool executable_is_here(struct draft *draft, const char *executable)
{
    const struct macro *blamed = draft->blamed;
    bool has_image = draft_text(draft, "docker_image") || draft_text(draft, "container_image");
    bool is_here = draft_boolean(draft, "transfer_executable", !has_image || *executable != '/');
    draft->blamed = blamed;
    return is_here && !strstr(executable, "://");
}

/* The copy is made executable. */
static bool is_surely_copied(struct draft *draft)
{
    const struct macro *blamed = draft->blamed;
    const char *mode = draft_text(draft, "should_transfer_files");
    draft->blamed = blamed;
    bool truth = false;
    return mode && text_boolean(mode, &truth) && truth;
}

void rule_executable(struct draft *draft, const struct submit_command *command, const char *text)
{
    if (draft_text(draft, "shell")) {
        draft_set_string(draft, command->attribute, "/bin/sh");
    } else if (!text) {
        if (draft->is_first && !draft_text(draft, "docker_image") &&
            !classad_get(draft->ad, command->attribute))
            draft_fail(draft, "there is no `executable` above this line");
    } else if (!executable_is_here(draft, text)) {
        if (!strstr(text, "://"))
            draft_set_boolean(draft, "TransferExecutable", false);
        draft_set_string(draft, command->attribute, text);
    } else {
        g_autofree char *path = path_in(draft->submit_dir, text);
        check_readable(draft, path, true);
        if (!draft->failed && is_known_here(path) && !draft_file(draft, path)->is_executable &&
            !is_surely_copied(draft))
            draft_warn(draft, "%s has no permission to execute, so it will not start", path);
        draft_set_string(draft, command->attribute, path);
    }
}

static void warn_of_url(struct draft *draft, const char *path)
{
    if (strstr(path, "://"))
        draft_warn(draft, "croft opens no URLs, so this is taken for the name of a file");
}

/* Sets In, Out or Err, and the matching TransferIn, TransferOut or TransferErr. */
static void set_stream(struct draft *draft, const char *attribute, const char *path)
{
    char transfer[sizeof "TransferOut"] = "Transfer";
    g_strlcat(transfer, attribute, sizeof transfer);
    warn_of_url(draft, path);
    draft_set_string(draft, attribute, path);
    if (g_str_equal(path, NULL_DEVICE))
        draft_set_boolean(draft, transfer, false);
    else
        draft_set(draft, transfer, NULL);
}

void rule_input(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_autofree char *path = path_in_iwd(draft, text);
    if (!draft->request->dry_run)
        check_readable(draft, path, false);
    set_stream(draft, command->attribute, text);
}

void rule_output(struct draft *draft, const struct submit_command *command, const char *text)
{
    check_writable(draft, text);
    set_stream(draft, command->attribute, text);
}

void rule_log(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_autofree char *path = path_in_iwd(draft, text);
    warn_of_url(draft, text);
    check_writable(draft, path);
    draft_set_string(draft, command->attribute, path);
}

/* The choice that `text` spells, in upper case; NULL for NULL or on a fault. */
static const char *choose(struct draft *draft, const char *text, const char *const choices[3])
{
    if (!text)
        return NULL;
    for (size_t i = 0; i < 3; i++)
        if (text_same(text, choices[i]))
            return choices[i];
    draft_fail(draft, "\"%.200s\" is not %s, %s or %s", text, choices[0], choices[1], choices[2]);
    return NULL;
}

static const char *transfer_mode(struct draft *draft, const char *text)
{
    bool truth = false;
    if (text && text_boolean(text, &truth))
        return truth ? "YES" : "NO";
    return choose(draft, text, (const char *[]){"YES", "NO", "IF_NEEDED"});
}

void rule_transfer(struct draft *draft, const struct submit_command *command, const char *text)
{
    const char *mode = transfer_mode(draft, text);
    const char *when = choose(draft, draft_text(draft, "when_to_transfer_output"),
                              (const char *[]){"ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS"});
    bool on_evict = !g_strcmp0(when, "ON_EXIT_OR_EVICT");
    if (!mode && !when && !draft->is_first)
        return;
    if (!mode)
        mode = on_evict ? "YES"
                        : transfer_mode(draft, draft->request->settings->submit.default_transfer);
    if (!mode)
        return;
    if (on_evict && !g_str_equal(mode, "YES"))
        draft_fail(draft, "ON_EXIT_OR_EVICT needs should_transfer_files = YES");

    draft_set_string(draft, command->attribute, mode);
    if (!g_str_equal(mode, "NO"))
        draft_set_string(draft, "WhenToTransferOutput", when ? when : "ON_EXIT");
    else if (draft_text(draft, "transfer_input_files") ||
             draft_text(draft, "transfer_output_files"))
        draft_fail(draft, "there are files to transfer, but should_transfer_files is NO");
    else
        draft_set(draft, "WhenToTransferOutput", NULL);
}

static char **listed_files(struct draft *draft, const struct submit_command *command,
                           const char *text)
{
    rule_list(draft, command, text);
    return text_split(classad_string_of(draft->ad, command->attribute, NULL), ",");
}

/* An earlier job may be about to make a file that is missing, so that is found out later. */
void rule_input_files(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_auto(GStrv) entries = listed_files(draft, command, text);
    for (char **entry = entries; *entry; entry++)
        if (strstr(*entry, "://")) {
            draft_warn(draft, "croft's machines fetch no URLs, so the job will wait");
            return;
        }
}

void rule_output_files(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_auto(GStrv) entries = listed_files(draft, command, text);
    struct error err;
    for (char **entry = entries; *entry && !draft->failed; entry++)
        if (!cargo_check_output(*entry, &err))
            draft_fail(draft, "%s", err.cause);
}

void rule_remaps(struct draft *draft, const struct submit_command *command, const char *text)
{
    rule_unquoted(draft, command, text);
    const char *remaps = classad_string_of(draft->ad, command->attribute, "");
    struct error err;
    g_autoptr(GHashTable) parsed = cargo_parse_remaps(remaps, &err);
    if (!parsed)
        draft_fail(draft, "%s", err.cause);
    else if (strstr(remaps, "://"))
        draft_warn(draft, "croft sends no files to URLs, so the job will be held when it ends");
}

static int64_t tree_size_kib(const char *path)
{
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    int64_t bytes = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            bytes += entry->fts_statp->st_size;
    fts_close(walk);
    return (bytes + 1023) / 1024;
}

/* 0 for what is not there. */
static int64_t size_kib(struct draft *draft, const char *directory, const char *name)
{
    if (!name || !is_known_here(name))
        return 0;
    g_autofree char *path = path_in(directory, name);
    struct file_facts *facts = draft_file(draft, path);
    if (facts->size_kib < 0)
        facts->size_kib = tree_size_kib(path);
    return facts->size_kib;
}

void rule_input_size(struct draft *draft, const struct submit_command *command, const char *text)
{
    if (text)
        rule_kib(draft, command, text);
    const char *executable = draft_text(draft, "executable");
    if (executable && !executable_is_here(draft, executable))
        executable = NULL;
    int64_t executable_kib = size_kib(draft, draft->submit_dir, executable);

    g_autofree char *iwd = path_in_iwd(draft, "");
    int64_t total_kib = executable_kib + size_kib(draft, iwd, draft_text(draft, "input"));
    g_auto(GStrv) inputs = text_split(draft_text(draft, "transfer_input_files"), ",\n");
    for (char **input = inputs; *input; input++)
        total_kib += size_kib(draft, iwd, *input);

    if (!text)
        draft_set_integer(draft, command->attribute, executable_kib);
    draft_set_integer(draft, "ExecutableSize", executable_kib);
    draft_set_integer(draft, "DiskUsage", total_kib);
    draft_set_integer(draft, "TransferInputSizeMB", (total_kib + 1023) / 1024);
}
