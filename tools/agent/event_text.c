#include "tools/agent/event_text.h"

#include <inttypes.h>
#include <time.h>

#include "classad/eval.h"
#include "classad/print.h"
#include "common/error.h"
#include "queue/event.h"

/* Readers take a line in a buffer of limited size, and the rest as the next line. */
enum {
    LINE_LIMIT_BYTES = 1000
};

/* Every line goes through here, so that what a user wrote stays within it. */
G_GNUC_PRINTF(2, 3) static void add_line(GString *out, const char *format, ...)
{
    char line[LINE_LIMIT_BYTES];
    va_list args;
    va_start(args, format);
    g_vsnprintf(line, sizeof line, format, args);
    va_end(args);
    for (char *c = line; *c; c++)
        if (g_ascii_iscntrl(*c) && *c != '\t')
            *c = ' ';
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    g_string_append(out, valid);
    g_string_append_c(out, '\n');
}

static const char *text_of(const struct classad *event, const char *name)
{
    return classad_string_of(event, name, "");
}

static int64_t number_of(const struct classad *event, const char *name)
{
    return classad_integer_of(event, name, 0);
}

static int compare_names(const void *a, const void *b)
{
    return g_ascii_strcasecmp(*(char *const *)a, *(char *const *)b);
}

/* The kinds of resource that the event's slot has, sorted. */
static GPtrArray *resource_names(const struct classad *event)
{
    g_autofree char *list = g_strconcat("Cpus Disk Memory ", text_of(event, "Resources"), NULL);
    g_auto(GStrv) words = g_strsplit_set(list, ", ", -1);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (char **word = words; *word; word++)
        if (**word && classad_get(event, *word) &&
            !g_ptr_array_find_with_equal_func(names, *word, g_str_equal, NULL))
            g_ptr_array_add(names, g_strdup(*word));
    g_ptr_array_sort(names, compare_names);
    return names;
}

/* Empty unless the attribute is a number. */
static char *amount_text(const struct classad *event, const char *prefix, const char *kind,
                         const char *suffix)
{
    g_autofree char *name = g_strconcat(prefix, kind, suffix, NULL);
    double amount = classad_real_of(event, name, -1);
    return amount < 0 ? g_strdup("") : g_strdup_printf("%.15g", amount);
}

static void add_resource_row(GString *out, const struct classad *event, const char *kind)
{
    const char *unit = g_str_equal(kind, "Disk")     ? " (KB)"
                       : g_str_equal(kind, "Memory") ? " (MB)"
                                                     : "";
    g_autofree char *label = g_strconcat(kind, unit, NULL);
    g_autofree char *used = amount_text(event, "", kind, "Usage");
    g_autofree char *requested = amount_text(event, "Request", kind, "");
    g_autofree char *allocated = amount_text(event, "", kind, "");
    add_line(out, "\t   %-20s : %10s %12s %12s ", label, used, requested, allocated);
}

/* Readers find a row's fields by where the headings end. */
static void add_resource_table(GString *out, const struct classad *event)
{
    g_autoptr(GPtrArray) kinds = resource_names(event);
    add_line(out, "\tPartitionable Resources : %10s %12s %12s ", "Usage", "Request", "Allocated");
    for (size_t i = 0; i < kinds->len; i++)
        add_resource_row(out, event, kinds->pdata[i]);
    add_line(out, "\t   %-20s : %10" PRId64 " %12s %12s ", "TimeExecute (s)",
             number_of(event, "RunDuration"), "", "");
}

static char *cpu_time_text(int64_t seconds)
{
    return g_strdup_printf("%" PRId64 " %02d:%02d:%02d", seconds / 86400,
                           (int)(seconds / 3600 % 24), (int)(seconds / 60 % 60),
                           (int)(seconds % 60));
}

/* `span` is "Run" or "Total". Nothing runs on the submit host on a job's behalf. */
static void add_cpu_usage(GString *out, const struct classad *event, const char *span)
{
    g_autofree char *user_name = g_strconcat(span, "UserCpu", NULL);
    g_autofree char *system_name = g_strconcat(span, "SysCpu", NULL);
    g_autofree char *user = cpu_time_text(number_of(event, user_name));
    g_autofree char *system = cpu_time_text(number_of(event, system_name));
    add_line(out, "\t\tUsr %s, Sys %s  -  %s Remote Usage", user, system, span);
    add_line(out, "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  %s Local Usage", span);
}

static void add_transfers(GString *out, const struct classad *event, const char *span)
{
    g_autofree char *sent = g_strconcat(span, "SentBytes", NULL);
    g_autofree char *received = g_strconcat(span, "ReceivedBytes", NULL);
    add_line(out, "\t%" PRId64 "  -  %s Bytes Sent By Job", number_of(event, sent), span);
    add_line(out, "\t%" PRId64 "  -  %s Bytes Received By Job", number_of(event, received), span);
}

static void add_reason(GString *out, const struct classad *event)
{
    const char *reason = text_of(event, "Reason");
    add_line(out, "\t%s", *reason ? reason : "Reason unspecified");
}

static void add_attribute(GString *out, const struct classad *event, const char *name)
{
    const struct classad_expr *expr = classad_get(event, name);
    if (!expr)
        return;
    g_autoptr(GString) value = g_string_new(NULL);
    classad_print(value, expr, CLASSAD_STYLE_LONG);
    add_line(out, "\t%s = %s", name, value->str);
}

static void describe_submit(GString *out, const struct classad *event)
{
    add_line(out, "Job submitted from host: %s", text_of(event, "Host"));
}

static void describe_execute(GString *out, const struct classad *event)
{
    add_line(out, "Job executing on host: %s", text_of(event, "Host"));
    add_line(out, "\tSlotName: %s", text_of(event, "SlotName"));
    add_attribute(out, event, "CondorScratchDir");
    g_autoptr(GPtrArray) kinds = resource_names(event);
    for (size_t i = 0; i < kinds->len; i++)
        add_attribute(out, event, kinds->pdata[i]);
}

static void add_exit(GString *out, const struct classad *event)
{
    if (classad_get(event, "ExitCode")) {
        add_line(out, "\t(1) Normal termination (return value %" PRId64 ")",
                 number_of(event, "ExitCode"));
    } else {
        add_line(out, "\t(0) Abnormal termination (signal %" PRId64 ")",
                 number_of(event, "ExitSignal"));
        add_line(out, "\t(0) No core file");
    }
}

static void describe_evicted(GString *out, const struct classad *event)
{
    bool exited = classad_get(event, "ExitCode") || classad_get(event, "ExitSignal");
    add_line(out, "Job was evicted. Code %" PRId64 " Subcode %" PRId64,
             number_of(event, "ReasonCode"), number_of(event, "ReasonSubCode"));
    add_line(out, "\t(0) %s", exited ? "Job terminated and was requeued" : "CPU times");
    add_cpu_usage(out, event, "Run");
    add_transfers(out, event, "Run");
    if (exited)
        add_exit(out, event);
    add_line(out, "\tReason: %s", text_of(event, "Reason"));
    add_resource_table(out, event);
}

static void describe_terminated(GString *out, const struct classad *event)
{
    add_line(out, "Job terminated.");
    add_exit(out, event);
    add_cpu_usage(out, event, "Run");
    add_cpu_usage(out, event, "Total");
    add_transfers(out, event, "Run");
    add_transfers(out, event, "Total");
    add_resource_table(out, event);
}

static void describe_aborted(GString *out, const struct classad *event)
{
    add_line(out, "Job was aborted.");
    add_reason(out, event);
}

/* Readers need the second line, but croft does not count the processes. */
static void describe_suspended(GString *out, UNUSED const struct classad *event)
{
    add_line(out, "Job was suspended.");
    add_line(out, "\tNumber of processes actually suspended: 0");
}

static void describe_unsuspended(GString *out, UNUSED const struct classad *event)
{
    add_line(out, "Job was unsuspended.");
}

static void describe_held(GString *out, const struct classad *event)
{
    add_line(out, "Job was held.");
    add_reason(out, event);
    add_line(out, "\tCode %" PRId64 " Subcode %" PRId64, number_of(event, "ReasonCode"),
             number_of(event, "ReasonSubCode"));
}

static void describe_released(GString *out, const struct classad *event)
{
    add_line(out, "Job was released.");
    add_reason(out, event);
}

static void (*const describers[])(GString *out, const struct classad *event) = {
    [EVENT_SUBMIT] = describe_submit,           [EVENT_EXECUTE] = describe_execute,
    [EVENT_EVICTED] = describe_evicted,         [EVENT_TERMINATED] = describe_terminated,
    [EVENT_ABORTED] = describe_aborted,         [EVENT_HELD] = describe_held,
    [EVENT_RELEASED] = describe_released,       [EVENT_SUSPENDED] = describe_suspended,
    [EVENT_UNSUSPENDED] = describe_unsuspended,
};

bool event_text_append(GString *out, const struct classad *event)
{
    int64_t type = classad_integer_of(event, "EventTypeNumber", -1);
    if (type < 0 || type >= (int64_t)G_N_ELEMENTS(describers) || !describers[type])
        return false;

    time_t at_s = number_of(event, "EventTime");
    struct tm local = {0};
    char date[64];
    localtime_r(&at_s, &local);
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &local);
    g_string_append_printf(out, "%03" PRId64 " (%03" PRId64 ".%03" PRId64 ".000) %s ", type,
                           number_of(event, "Cluster"), number_of(event, "Proc"), date);
    describers[type](out, event);
    add_line(out, "...");
    return true;
}
