#include "tools/bundle/metaq/resource_ledger.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/descriptor.h"

struct resource_ledger {
    char *path;
    int fd;
    bool has_failed;
};

static char *now_as(const char *format)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return g_date_time_format(now, format);
}

/* The ledger is read by column, so a blank must not part a path. */
static void append_word(GString *line, const char *word)
{
    for (const char *at = word; *at; at++) {
        if (g_ascii_isspace(*at))
            g_string_append_printf(line, "%%%02X", *at);
        else
            g_string_append_c(line, *at);
    }
}

static void write_pair(struct resource_ledger *ledger, const char *sign, struct size size,
                       const char *rest)
{
    if (dprintf(ledger->fd, "%s%" PRId64 " nodes %s\n%s%" PRId64 " gpus %s\n", sign, size.nodes,
                rest, sign, size.gpus, rest) >= 0 ||
        ledger->has_failed)
        return;
    ledger->has_failed = true;
    remark(NULL, (struct origin){ledger->path, 0}, "lines are missing: %s", g_strerror(errno));
}

static bool link_to(const char *folder, const char *name, struct error *err)
{
    g_autofree char *link = g_build_filename(folder, "resources", NULL);
    if (g_file_test(link, G_FILE_TEST_IS_SYMLINK))
        unlink(link);
    return symlink(name, link) == 0 || error_errno(err, "cannot create %s", link);
}

struct resource_ledger *resource_ledger_open(const char *folder, const struct variables *variables,
                                             struct error *err)
{
    g_autofree char *name = now_as("resources.%FT%H%M%S");
    OWNED(resource_ledger) *ledger = g_new0(struct resource_ledger, 1);
    ledger->path = g_build_filename(folder, name, NULL);
    ledger->fd = open(ledger->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if ((ledger->fd < 0 && !error_errno(err, "cannot create %s", ledger->path)) ||
        !link_to(folder, name, err))
        return NULL;
    g_autoptr(GString) rest = g_string_new("allocated to job ");
    g_autofree char *time = now_as(" at %FT%T");
    append_word(rest, variables->job_id);
    write_pair(ledger, "", variables->total, g_string_append(rest, time)->str);
    return g_steal_pointer(&ledger);
}

void resource_ledger_close(struct resource_ledger *ledger)
{
    if (!ledger)
        return;
    descriptor_close(&ledger->fd);
    g_free(ledger->path);
    g_free(ledger);
}

static GString *entry(const char *verb, const char *claimed, const struct flags *flags)
{
    GString *rest = g_string_new(verb);
    append_word(rest, claimed);
    if (flags->project)
        g_string_append_printf(rest, " for project %s", flags->project);
    g_autofree char *time = now_as(" at %FT%H:%M");
    return g_string_append(rest, time);
}

void resource_ledger_dedicate(struct resource_ledger *ledger, const char *claimed,
                              const struct flags *flags)
{
    g_autoptr(GString) rest = entry("dedicated to ", claimed, flags);
    write_pair(ledger, "-", flags->need.size, rest->str);
}

void resource_ledger_release(struct resource_ledger *ledger, const char *claimed,
                             const struct flags *flags, int64_t run_ms)
{
    g_autoptr(GString) rest = entry("released by ", claimed, flags);
    g_string_append_printf(rest, ". RUNTIME: %" PRId64 " seconds",
                           whole_seconds(run_ms + MS_PER_S / 2));
    write_pair(ledger, "+", flags->need.size, rest->str);
}
