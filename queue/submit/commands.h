/* commands.h: the table of submit commands, and the rules that turn them into attributes.
 *
 * Each attribute has one rule that writes it. A rule that reads attributes says so in `needs`,
 * and stands below the rules that it needs. Both let maker.c run, for most jobs, only those
 * rules whose outcome can differ from the previous job's. */
#pragma once

#include <stdbool.h>

struct classad_expr;
struct draft;
struct submit_command;

/* `text` is expanded, trimmed and not empty, or NULL for a rule that runs `always`. A rule
 * reports a fault through draft_fail(). */
typedef void submit_rule(struct draft *draft, const struct submit_command *command,
                         const char *text);

/* Sets of attributes that rules read. */
enum job_fact {
    FACT_IWD = 1 << 0,
    FACT_NEEDS = 1 << 1, /* what the job needs of a machine */
};

struct submit_command {
    const char *name;
    const char *attribute;
    submit_rule *rule;      /* NULL if another command's rule reads this one */
    const char *aliases[2]; /* with none, the attribute's name is one */
    bool always;            /* the rule also runs if the command is absent */
    unsigned gives, needs;  /* enum job_fact */
    const char *pending;    /* the feature, if croft records it but does not yet carry it out */
    const char *idle_value; /* values, parted by |, that like false ask nothing of that feature */
};

/* Up to a row without a name. */
extern const struct submit_command submit_commands[];

/* rules_plain.c: one command, one attribute */
submit_rule rule_string, rule_unquoted, rule_list, rule_boolean, rule_integer, rule_expression,
    rule_seconds, rule_kib, rule_mib, rule_signal, rule_custom;

/* rules_files.c */
submit_rule rule_initial_dir, rule_executable, rule_input, rule_output, rule_log, rule_transfer,
    rule_input_files, rule_output_files, rule_remaps, rule_input_size;

/* rules_data.c */
submit_rule rule_data_files;

/* rules_process.c */
submit_rule rule_universe, rule_arguments, rule_environment;

/* A command's words, parted as new-style arguments are, with or without the double quotes round
 * them. NULL on a fault. */
char **draft_words(struct draft *draft, const char *text);

/* rules_nodes.c */
submit_rule rule_node_count, rule_ranks, rule_launch, rule_action, rule_alternatives;

/* rules_policy.c */
submit_rule rule_accounting, rule_limits, rule_hold, rule_notification, rule_retries, rule_rank,
    rule_graceful_removal;

/* rules_match.c */
submit_rule rule_request, rule_gpus, rule_requirements;

/* Applies require_gpus and its kin, for a job that asks for GPUs in some shape. */
void require_gpus(struct draft *draft);

/* Whether the attribute asks for cores, memory, disk or GPUs. */
bool is_standard_request(const char *attribute);

/* Fails for a constant that is no amount. Other resources may also be asked for with a string,
 * which is a pattern. `expr` may be NULL. */
void check_request(struct draft *draft, const char *attribute, const struct classad_expr *expr);

/* Whether the attribute is one of FACT_NEEDS. */
bool requirements_depend_on(const char *attribute);
