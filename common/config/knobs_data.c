/* knobs_data.c: the directories whose files the startd reports to the catalogue. */
#include "common/config/knobs.h"
#include "common/config/text.h"

static void clear_directory(void *element)
{
    struct data_dir_settings *directory = element;
    g_free(directory->path);
    g_free(directory->prefix);
}

static void init_directories(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **directories = field;
    *directories = g_array_new(false, false, sizeof(struct data_dir_settings));
    g_array_set_clear_func(*directories, clear_directory);
}

static void clear_directories(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

/* A colon ends a scope, as in mc23:evnt.root. */
static char *prefix_of(const char *word)
{
    bool is_closed = !*word || g_str_has_suffix(word, "/") || g_str_has_suffix(word, ":");
    return g_strconcat(word, is_closed ? "" : "/", NULL);
}

static bool parse_directories(const struct knob_value *value, void *field, struct error *err)
{
    g_auto(GStrv) words = text_split_list(value->text);
    for (char **word = words; *word;) {
        const char *path = *word++;
        if (!g_path_is_absolute(path))
            return error_set(err, "\"%.80s\" is not an absolute path", path);
        bool has_prefix = *word && text_same(*word, "as");
        if (has_prefix && !word[1])
            return error_set(err, "a prefix must follow \"%.80s as\"", path);
        struct data_dir_settings directory = {g_strdup(path), prefix_of(has_prefix ? word[1] : "")};
        g_array_append_val(*(GArray **)field, directory);
        word += has_prefix ? 2 : 0;
    }
    return true;
}

static const struct knob_type knob_directories = {"list", parse_directories, init_directories,
                                                  clear_directories};

#define STARTD(field) .section = SETTINGS_STARTD, FIELD_OF(settings, startd.field)

const struct knob data_knobs[] = {
    {.name = "STARTD_DATA_DIRS",
     STARTD(data_dirs),
     .type = &knob_directories,
     .help = "The directories whose files the startd reports to the catalogue, each as `DIR` or "
             "`DIR as PREFIX`."},
    {.name = "STARTD_DATA_INTERVAL",
     STARTD(data_interval_ms),
     .type = &knob_seconds,
     .default_text = "300",
     .least = 0.1,
     .help =
         "The time from the end of one walk through such a directory to the start of the next."},
    {.name = "STARTD_DATA_PATIENCE",
     STARTD(data_patience_ms),
     .type = &knob_seconds,
     .default_text = "1800",
     .least = 0.1,
     .help = "For how long the files of a directory that cannot be read still count."},
    {.more = cron_knobs},
};
