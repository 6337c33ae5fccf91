#include "tools/provision/kit.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/config/text.h"
#include "common/disk.h"
#include "startd/shell/detect.h"
#include "tools/provision/core/likeness.h"
#include "tools/worker/camp.h"

enum {
    /* The worker's deadline comes before the scheduler's, by this much or a share of a short life.
     */
    END_MARGIN_MS = 60 * MS_PER_S,
    END_MARGIN_SHARE = 10,
};

/* The configuration */

static void append_size(GString *text, const struct resource_settings *resource,
                        const struct host_settings *host)
{
    g_string_append_printf(text, "NUM_CPUS = %" PRId64 "\nMEMORY = %" PRId64 "\n", resource->cpus,
                           resource->memory_mib);
    g_string_append_printf(text, "CONNECTION_TIMEOUT = %" PRId64 "\n",
                           whole_seconds(host->connection_timeout_ms));
}

/* With the prefix, it holds even if the site has used that. */
static void append_owners(GString *text, const struct resource_settings *resource)
{
    g_auto(GStrv) owners = text_split_list(resource->owners);
    if (g_strv_contains((const char *const *)owners, "*"))
        return;
    g_autofree char *list = g_strjoinv(",", owners);
    g_string_append_printf(text,
                           "STARTD.START = ($(START)) && stringListMember(TARGET.Owner, \"%s\")\n",
                           g_strdelimit(list, "\"\\$", '?'));
}

/* It includes the site's file where that is, so that a fault is told with the right name. */
static GString *config_for_likeness(const struct resource_settings *resource,
                                    const struct host_settings *host)
{
    GString *text = g_string_new(NULL);
    camp_append_identity(text, resource->name);
    append_size(text, resource, host);
    if (resource->config.text)
        camp_append_include(text, resource->config.text);
    g_string_append_printf(text, "FULL_HOSTNAME = node.%s.invalid\n", resource->name);
    return text;
}

static struct settings *load_as_worker(const char *text, struct classad_context *context,
                                       struct error *err)
{
    OWNED(config) *config = config_from_text(text, "STARTD", err);
    unsigned sections = SETTINGS_HOST | SETTINGS_SLOTS | SETTINGS_STARTD;
    return config ? settings_create(config, sections, context, err) : NULL;
}

/* The site's part is tried alone first, or a fault in a knob that we extend would seem ours. */
static struct settings *expected_settings(const struct resource_settings *resource,
                                          const struct host_settings *host,
                                          struct classad_context *context, struct error *err)
{
    g_autoptr(GString) text = config_for_likeness(resource, host);
    OWNED(settings) *sites = load_as_worker(text->str, context, err);
    append_owners(text, resource);
    g_string_append(text, "STARTD_ATTRS = " CAMP_STARTD_ATTRS "\n");
    return sites ? load_as_worker(text->str, context, err) : NULL;
}

static char *config_for_workers(const struct resource_settings *resource,
                                const struct host_settings *host)
{
    GString *text = g_string_new(NULL);
    append_size(text, resource, host);
    g_string_append(text, "include : $ENV(CROFT_WORKER_DIR)/site.conf\n");
    append_owners(text, resource);
    return g_string_free(text, false);
}

static bool read_site_config(struct kit_pattern *pattern, const struct named_text *knob,
                             struct error *err)
{
    char *text = NULL;
    gsize length = 0;
    g_autoptr(GError) fault = NULL;
    if (knob->text && !g_file_get_contents(knob->text, &text, &length, &fault))
        return error_at(err, knob->origin, "%s: %s", knob->knob, fault->message);
    pattern->site_config = g_bytes_new_take(text, length);
    return true;
}

bool kit_prepare(struct kit_pattern *pattern, struct resource *resource,
                 const struct host_settings *host, struct classad_context *context,
                 struct resource_kinds *kinds, struct error *err)
{
    pattern->config = config_for_workers(resource->settings, host);
    if (!read_site_config(pattern, &resource->settings->config, err))
        return false;
    OWNED(settings) *worker = expected_settings(resource->settings, host, context, err);
    if (!worker)
        return false;
    OWNED(classad) *facts = detect_facts(worker, context);
    resource->likeness = likeness_create(resource->settings, worker, facts, kinds, err);
    return resource->likeness != NULL;
}

void kit_pattern_clear(struct kit_pattern *pattern)
{
    g_free(pattern->config);
    g_bytes_unref(pattern->site_config);
}

/* The directory */

char *kit_path(const char *directory, const struct worker *worker)
{
    return g_build_filename(directory, "workers", worker->name, NULL);
}

static void append_quoted(GString *script, const char *before, const char *text)
{
    g_autofree char *quoted = g_shell_quote(text);
    g_string_append_printf(script, "%s%s", before, quoted);
}

static GString *start_script(const struct kit_pattern *pattern, const struct worker *worker)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    if (program && g_str_has_suffix(program, " (deleted)")) /* by an upgrade */
        *strrchr(program, ' ') = '\0';
    int64_t stay_ms =
        worker->lifetime_ms - MIN(END_MARGIN_MS, worker->lifetime_ms / END_MARGIN_SHARE);
    int64_t idle_s = worker->is_kept ? 0 : whole_seconds(pattern->idle_ms + MS_PER_S - 1);
    GString *script = g_string_new("#!/bin/sh\n"
                                   "here=$(cd \"$(dirname \"$0\")\" && pwd) || exit\n"
                                   "export CROFT_WORKER_DIR=\"$here\"\n");
    append_quoted(script, "program=", program ? program : "croft");
    append_quoted(script, "\nexec \"${CROFT_PROGRAM:-$program}\" worker --pool ", pattern->pool);
    if (worker->resource->settings->scratch_dir)
        append_quoted(script, " --scratch ", worker->resource->settings->scratch_dir);
    if (worker->nodes > 1)
        g_string_append(script, " --pulse \"$here/pulse\"");
    g_string_append_printf(
        script,
        " \\\n    --key \"$here/key\" --config \"$here/config\" --logs \"$here/logs\""
        " \\\n    --deadline $(($(date +%%s) + %" PRId64 ")) --idle %" PRId64 " \"$@\"\n",
        whole_seconds(stay_ms), idle_s);
    return script;
}

static bool put(const char *kit, const char *name, const char *bytes, size_t length,
                struct error *err)
{
    g_autofree char *path = g_build_filename(kit, name, NULL);
    g_autoptr(GError) fault = NULL;
    return g_file_set_contents_full(path, length ? bytes : "", (gssize)length,
                                    G_FILE_SET_CONTENTS_NONE, 0600, &fault) ||
           error_set(err, "%s", fault->message);
}

bool kit_pack(const char *directory, const struct kit_pattern *pattern, const struct worker *worker,
              const char *token, struct error *err)
{
    g_autofree char *kit = kit_path(directory, worker);
    g_autoptr(GString) script = start_script(pattern, worker);
    size_t site_length = 0;
    const char *site = g_bytes_get_data(pattern->site_config, &site_length);
    return (g_mkdir_with_parents(kit, 0700) == 0 || error_errno(err, "cannot create %s", kit)) &&
           put(kit, "key", token, strlen(token), err) &&
           put(kit, "config", pattern->config, strlen(pattern->config), err) &&
           put(kit, "site.conf", site, site_length, err) &&
           put(kit, "start", script->str, script->len, err);
}

static void keep_as_evidence(const char *directory, const char *kit, const struct worker *worker,
                             const struct notes *notes)
{
    g_autofree char *key = g_build_filename(kit, "key", NULL);
    g_autofree char *shelf = g_build_filename(directory, "failed", NULL);
    g_autofree char *place = g_build_filename(shelf, worker->resource->settings->name, NULL);
    unlink(key);
    disk_remove_tree(place);
    if (g_mkdir_with_parents(shelf, 0700) == 0 && rename(kit, place) == 0)
        note(notes, LOG_LEVEL_INFO, "the output and logs of %s are in %s", worker->name, place);
}

void kit_discard(const char *directory, const struct worker *worker, const struct notes *notes)
{
    g_autofree char *kit = kit_path(directory, worker);
    if (worker->has_failed && worker->resource)
        keep_as_evidence(directory, kit, worker, notes);
    disk_remove_tree(kit);
}
