/* builtins.h: the functions that table.c gives names to, by the file that holds them.
 *
 * Each is called with a number of arguments that its row allows, and with the reading of its
 * string arguments already paid for. A comment names the `variant`s that it tells apart. */
#pragma once

#include "classad/functions/call.h"

typedef struct classad_value builtin(const struct call *call);

/* types.c */
builtin builtin_is_type; /* enum classad_type */
builtin builtin_int, builtin_real, builtin_string, builtin_bool;

/* reflection.c */
builtin builtin_eval, builtin_debug, builtin_unparse;
builtin builtin_count_matches, builtin_eval_in_each_context;

/* unresolved.c */
builtin builtin_unresolved;

/* numbers.c */
enum rounding {
    ROUND_DOWN,
    ROUND_UP,
    ROUND_TO_EVEN,
};
builtin builtin_round; /* enum rounding */
builtin builtin_pow, builtin_quantize, builtin_random;

/* lists.c */
enum summary {
    SUMMARY_SUM,
    SUMMARY_AVERAGE,
    SUMMARY_LEAST,
    SUMMARY_GREATEST,
};
enum quantifier {
    FOR_ANY,
    FOR_ALL,
};
builtin builtin_size;
builtin builtin_summarize, builtin_summarize_items; /* enum summary */
builtin builtin_member;                             /* OP_EQUAL or OP_IS */
builtin builtin_compare_elements;                   /* enum quantifier */

/* strings.c */
enum letter_case {
    CASE_KEPT,
    CASE_LOWER,
    CASE_UPPER,
};
enum name_part {
    PART_BEFORE_AT,
    PART_AFTER_AT,
};
builtin builtin_strcat, builtin_join, builtin_substr, builtin_split;
builtin builtin_change_case, builtin_strcmp; /* enum letter_case */
builtin builtin_split_name;                  /* enum name_part: what a name without @ is */

/* string_lists.c */
builtin builtin_count_items, builtin_items_intersect;
builtin builtin_item_member, builtin_items_subset; /* enum letter_case */

/* versions.c */
builtin builtin_versioncmp, builtin_version_in_range;
builtin builtin_version_is; /* enum classad_operator */

/* patterns.c */
enum substitution {
    KEEP_THE_REST = 1 << 0,
    EVERY_MATCH = 1 << 1,
};
builtin builtin_regexp, builtin_regexp_member, builtin_regexp_item;
builtin builtin_substitute; /* enum substitution, as bits */

/* job_strings.c */
builtin builtin_args_to_list, builtin_list_to_args;
builtin builtin_env_v1_to_v2, builtin_merge_environment;

/* users.c */
builtin builtin_user_home, builtin_user_map;

/* times.c */
builtin builtin_time, builtin_day_time, builtin_time_zone_offset;
builtin builtin_abs_time, builtin_rel_time;

/* calendar.c */
enum time_field {
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY_OF_YEAR,
    FIELD_DAY_OF_MONTH,
    FIELD_DAY_OF_WEEK,
    FIELD_DAYS,
    FIELD_HOURS,
    FIELD_MINUTES,
    FIELD_SECONDS,
    FIELD_COUNT,
};
enum {
    MINUTE_S = 60,
    HOUR_S = 60 * MINUTE_S,
    DAY_S = 24 * HOUR_S,
};
builtin builtin_time_field; /* enum time_field */
builtin builtin_split_time, builtin_format_time, builtin_interval;

/* The host's time zone at that instant, east of Greenwich. */
int32_t call_local_offset_s(const struct call *call, int64_t unix_s);
