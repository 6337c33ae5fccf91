/* rules_nodes.c: nodes, ranks and threads; other shapes; and the actions around a job. */
#include "classad/print.h"
#include "classad/words.h"
#include "common/alternatives.h"
#include "common/config/evaluate.h"
#include "common/config/text.h"
#include "common/nodes.h"
#include "queue/submit/draft.h"

enum {
    PER_NODE_LIMIT = 1 << 20
};

/* 0 for NULL, or on a fault. */
static int64_t count_in(struct draft *draft, const char *text, int most)
{
    int64_t count = 0;
    struct error fault;
    if (text && !evaluate_integer(draft->request->context, text, &count, &fault))
        draft_fail(draft, "%s", fault.cause);
    else if (text && (count < 1 || count > most))
        draft_fail(draft, "it must be from 1 to %d", most);
    return draft->failed ? 0 : count;
}

static bool is_parallel(const struct draft *draft)
{
    return classad_integer_of(draft->ad, "JobUniverse", 0) == UNIVERSE_PARALLEL;
}

/* Machines that were set up for HTCondor's parallel jobs look for this in their policy. */
static void name_scheduler(struct draft *draft)
{
    g_autofree char *name =
        g_strconcat("DedicatedScheduler@", draft->request->settings->host.full_hostname, NULL);
    draft_set_string(draft, "Scheduler", name);
}

void rule_node_count(struct draft *draft, const struct submit_command *command, const char *text)
{
    int64_t count = count_in(draft, text, NODE_LIMIT);
    if (is_parallel(draft)) {
        draft_set_integer(draft, command->attribute, count);
        draft_set_integer(draft, "MaxHosts", count);
        name_scheduler(draft);
    } else if (count > 1) {
        draft_warn(draft, "this has no effect without universe = parallel");
    }
}

void rule_launch(struct draft *draft, const struct submit_command *command, const char *text)
{
    if (!text_is_among(text, node_launch_names))
        draft_fail(draft, "\"%.200s\" is not each, first or mpirun", text);
    draft_set_string(draft, command->attribute, text);
}

/* Each count may be 0, which leaves it as it is. */
static void set_ranks(struct draft *draft, int64_t ranks, int64_t threads, bool has_own_cores)
{
    if (ranks)
        draft_set_integer(draft, RANKS_ATTRIBUTE, ranks);
    if (threads)
        draft_set_integer(draft, THREADS_ATTRIBUTE, threads);
    if (!classad_get(draft->ad, RANKS_ATTRIBUTE) && !classad_get(draft->ad, THREADS_ATTRIBUTE))
        return;
    int64_t cores = classad_integer_of(draft->ad, RANKS_ATTRIBUTE, 1) *
                    classad_integer_of(draft->ad, THREADS_ATTRIBUTE, 1);
    if (!has_own_cores && (ranks || threads))
        draft_set_integer(draft, "RequestCpus", cores);
    else if (classad_integer_of(draft->ad, "RequestCpus", cores) < cores)
        draft_warn(draft, "the ranks and their threads are more than request_cpus");
}

void rule_ranks(struct draft *draft, UNUSED const struct submit_command *command, const char *text)
{
    int64_t ranks = count_in(draft, text, PER_NODE_LIMIT);
    int64_t threads = count_in(draft, draft_text(draft, "threads_per_rank"), PER_NODE_LIMIT);
    if (ranks || threads)
        set_ranks(draft, ranks, threads, draft_text(draft, "request_cpus"));
}

void rule_action(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_auto(GStrv) words = draft_words(draft, text);
    if (!words || !*words)
        return;
    g_autofree char *program = g_strconcat(command->attribute, "Cmd", NULL);
    g_autofree char *rest = g_strconcat(command->attribute, "Arguments", NULL);
    g_autofree char *arguments = classad_words_join(words + 1);
    draft_set_string(draft, program, words[0]);
    draft_set_string(draft, rest, arguments);
}

/* Alternatives */

/* The value of a line such as `wide.machine_count = 16`, or NULL. */
static const char *text_for(struct draft *draft, const char *alternative, const char *name)
{
    g_autofree char *both = g_strconcat(alternative, ".", name, NULL);
    return draft_read(draft, &(struct submit_command){.name = both});
}

static void apply_shape(struct draft *draft, const char *alternative)
{
    static const struct {
        const char *name;
        submit_rule *rule;
    } parts[] = {
        {"machine_count", rule_node_count}, {"request_cpus", rule_request},
        {"request_memory", rule_mib},       {"request_disk", rule_kib},
        {"request_gpus", rule_request},     {"allowed_job_duration", rule_expression},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *text = text_for(draft, alternative, parts[i].name);
        if (text)
            parts[i].rule(draft, draft_command(draft, parts[i].name), text);
    }
    int64_t ranks = count_in(draft, text_for(draft, alternative, "ranks_per_node"), PER_NODE_LIMIT);
    int64_t threads =
        count_in(draft, text_for(draft, alternative, "threads_per_rank"), PER_NODE_LIMIT);
    set_ranks(draft, ranks, threads, text_for(draft, alternative, "request_cpus"));
}

static void append_own(GString *record, const struct classad *ad)
{
    g_autoptr(GArray) own = classad_sorted_own(ad);
    g_string_append_c(record, '[');
    for (guint i = 0; i < own->len; i++) {
        const struct classad_attribute *attribute =
            &g_array_index(own, struct classad_attribute, i);
        g_string_append_printf(record, "%s = ", attribute->name->text);
        if (attribute->expr)
            classad_print(record, attribute->expr, CLASSAD_STYLE_EXACT);
        g_string_append(record, attribute->expr ? ";" : "undefined;");
    }
    g_string_append_c(record, ']');
}

/* Returns whether it has arguments of its own. The usual rules write into a layer on the job. */
static bool add_alternative(struct draft *draft, const char *name, GString *shapes,
                            GString *arguments)
{
    struct classad *job = draft->ad;
    OWNED(classad) *layer = draft->ad = classad_create_on(job);
    apply_shape(draft, name);
    draft->ad = job;
    append_own(shapes, layer);
    if (classad_get(layer, "RequestGPUs") != classad_get(job, "RequestGPUs"))
        require_gpus(draft);

    const char *text = text_for(draft, name, "arguments");
    g_auto(GStrv) words = text ? draft_words(draft, text) : NULL;
    g_autofree char *joined = words ? classad_words_join(words) : NULL;
    OWNED(classad_expr) *string =
        joined ? classad_expr_from_text(draft->request->context, joined) : NULL;
    if (string)
        classad_print(arguments, string, CLASSAD_STYLE_EXACT);
    else
        g_string_append(arguments, "undefined");
    if (!classad_next(&(struct classad_cursor){.ad = layer, .own = true})) {
        draft_text(draft, "alternatives");
        draft_fail(draft,
                   "%.100s is the job's own shape: add a line such as %.100s.machine_count = 8",
                   name, name);
    }
    return string != NULL;
}

void rule_alternatives(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_auto(GStrv) names = text_split_list(text);
    if (g_strv_length(names) > ALTERNATIVE_LIMIT) {
        draft_fail(draft, "there can be at most %d", ALTERNATIVE_LIMIT);
        return;
    }
    g_autoptr(GString) shapes = g_string_new("{");
    g_autoptr(GString) arguments = g_string_new("{");
    bool has_arguments = false;
    for (char **name = names; *name; name++) {
        has_arguments |= add_alternative(draft, *name, shapes, arguments);
        g_string_append(shapes, name[1] ? "," : "");
        g_string_append(arguments, name[1] ? "," : "");
    }
    draft_set_composed(draft, command->attribute, g_string_append_c(shapes, '}')->str);
    if (has_arguments)
        draft_set_composed(draft, ALTERNATIVE_ARGUMENTS_ATTRIBUTE,
                           g_string_append_c(arguments, '}')->str);
    else
        draft_set(draft, ALTERNATIVE_ARGUMENTS_ATTRIBUTE, NULL);
}
