/* table.c: every built-in function. ifThenElse() is the compiler's. */
#include "classad/functions/builtins.h"
#include "classad/syntax/operator.h"

enum {
    ANY = FUNCTION_ANY_COUNT
};

/* Name, implementation, least and most arguments, and whatever else applies. */
#define ROW(name_, run_, least, most, ...)                                                         \
    {                                                                                              \
        .name = (name_), .run = (run_), .least_args = (least), .most_args = (most), __VA_ARGS__    \
    }

static const struct function functions[] = {
    ROW("isUndefined", builtin_is_type, 1, 1, .variant = CLASSAD_UNDEFINED),
    ROW("isError", builtin_is_type, 1, 1, .variant = CLASSAD_ERROR),
    ROW("isBoolean", builtin_is_type, 1, 1, .variant = CLASSAD_BOOLEAN),
    ROW("isInteger", builtin_is_type, 1, 1, .variant = CLASSAD_INTEGER),
    ROW("isReal", builtin_is_type, 1, 1, .variant = CLASSAD_REAL),
    ROW("isString", builtin_is_type, 1, 1, .variant = CLASSAD_STRING),
    ROW("isList", builtin_is_type, 1, 1, .variant = CLASSAD_LIST),
    ROW("isClassAd", builtin_is_type, 1, 1, .variant = CLASSAD_RECORD),
    ROW("isAbsTime", builtin_is_type, 1, 1, .variant = CLASSAD_ABSTIME),
    ROW("isRelTime", builtin_is_type, 1, 1, .variant = CLASSAD_RELTIME),
    ROW("int", builtin_int, 1, 1),
    ROW("real", builtin_real, 1, 1),
    ROW("string", builtin_string, 1, 1),
    ROW("bool", builtin_bool, 1, 1),

    /* The text that eval() is given may do anything. */
    ROW("eval", builtin_eval, 1, 1,
        .traits = CLASSAD_READS_ANY_NAME | CLASSAD_READS_CLOCK | CLASSAD_VARIES),
    ROW("debug", builtin_debug, 1, 1),
    ROW("unparse", builtin_unparse, 1, 1, .quotes_first = true),
    ROW("unresolved", builtin_unresolved, 1, 2, .quotes_first = true),
    ROW("countMatches", builtin_count_matches, 2, 2, .quotes_first = true),
    ROW("evalInEachContext", builtin_eval_in_each_context, 2, 2, .quotes_first = true),

    ROW("floor", builtin_round, 1, 1, .variant = ROUND_DOWN),
    ROW("ceiling", builtin_round, 1, 1, .variant = ROUND_UP),
    ROW("ceil", builtin_round, 1, 1, .variant = ROUND_UP),
    ROW("round", builtin_round, 1, 1, .variant = ROUND_TO_EVEN),
    ROW("pow", builtin_pow, 2, 2),
    ROW("quantize", builtin_quantize, 2, 2),
    ROW("random", builtin_random, 0, 1, .traits = CLASSAD_VARIES),

    ROW("size", builtin_size, 1, 1),
    ROW("sum", builtin_summarize, 1, 1, .variant = SUMMARY_SUM),
    ROW("avg", builtin_summarize, 1, 1, .variant = SUMMARY_AVERAGE),
    ROW("min", builtin_summarize, 1, 1, .variant = SUMMARY_LEAST),
    ROW("max", builtin_summarize, 1, 1, .variant = SUMMARY_GREATEST),
    ROW("member", builtin_member, 2, 2, .variant = OP_EQUAL),
    ROW("identicalMember", builtin_member, 2, 2, .variant = OP_IS),
    ROW("anyCompare", builtin_compare_elements, 3, 3, .variant = FOR_ANY),
    ROW("allCompare", builtin_compare_elements, 3, 3, .variant = FOR_ALL),

    ROW("strcat", builtin_strcat, 0, ANY),
    ROW("join", builtin_join, 0, ANY),
    ROW("substr", builtin_substr, 2, 3),
    ROW("toUpper", builtin_change_case, 1, 1, .variant = CASE_UPPER),
    ROW("toLower", builtin_change_case, 1, 1, .variant = CASE_LOWER),
    ROW("strcmp", builtin_strcmp, 2, 2, .variant = CASE_KEPT),
    ROW("stricmp", builtin_strcmp, 2, 2, .variant = CASE_LOWER),
    ROW("split", builtin_split, 1, 2),
    ROW("splitUserName", builtin_split_name, 1, 1, .variant = PART_BEFORE_AT),
    ROW("splitSlotName", builtin_split_name, 1, 1, .variant = PART_AFTER_AT),

    ROW("stringListSize", builtin_count_items, 1, 2),
    ROW("stringListSum", builtin_summarize_items, 1, 2, .variant = SUMMARY_SUM),
    ROW("stringListAvg", builtin_summarize_items, 1, 2, .variant = SUMMARY_AVERAGE),
    ROW("stringListMin", builtin_summarize_items, 1, 2, .variant = SUMMARY_LEAST),
    ROW("stringListMax", builtin_summarize_items, 1, 2, .variant = SUMMARY_GREATEST),
    ROW("stringListMember", builtin_item_member, 2, 3, .variant = CASE_KEPT),
    ROW("stringListIMember", builtin_item_member, 2, 3, .variant = CASE_LOWER),
    ROW("stringListSubsetMatch", builtin_items_subset, 2, 3, .variant = CASE_KEPT),
    ROW("stringListISubsetMatch", builtin_items_subset, 2, 3, .variant = CASE_LOWER),
    ROW("stringListsIntersect", builtin_items_intersect, 2, 3),

    ROW("versioncmp", builtin_versioncmp, 2, 2),
    ROW("versionLT", builtin_version_is, 2, 2, .variant = OP_LESS),
    ROW("versionLE", builtin_version_is, 2, 2, .variant = OP_LESS_OR_EQUAL),
    ROW("versionEQ", builtin_version_is, 2, 2, .variant = OP_EQUAL),
    ROW("versionGE", builtin_version_is, 2, 2, .variant = OP_GREATER_OR_EQUAL),
    ROW("versionGT", builtin_version_is, 2, 2, .variant = OP_GREATER),
    ROW("version_in_range", builtin_version_in_range, 3, 3),

    ROW("regexp", builtin_regexp, 2, 3),
    ROW("regexpMember", builtin_regexp_member, 2, 3),
    ROW("stringList_regexpMember", builtin_regexp_item, 2, 4),
    ROW("regexps", builtin_substitute, 3, 4),
    ROW("replace", builtin_substitute, 3, 4, .variant = KEEP_THE_REST),
    ROW("replaceAll", builtin_substitute, 3, 4, .variant = KEEP_THE_REST | EVERY_MATCH),

    ROW("argsToList", builtin_args_to_list, 1, 2),
    ROW("listToArgs", builtin_list_to_args, 1, 2),
    ROW("envV1ToV2", builtin_env_v1_to_v2, 1, 1),
    ROW("mergeEnvironment", builtin_merge_environment, 0, ANY),

    ROW("userHome", builtin_user_home, 1, 2, .traits = CLASSAD_VARIES),
    ROW("userMap", builtin_user_map, 2, 4, .traits = CLASSAD_VARIES),

    ROW("time", builtin_time, 0, 0, .traits = CLASSAD_READS_CLOCK),
    ROW("currentTime", builtin_abs_time, 0, 0, .traits = CLASSAD_READS_CLOCK),
    ROW("dayTime", builtin_day_time, 0, 0, .traits = CLASSAD_READS_CLOCK),
    ROW("timeZoneOffset", builtin_time_zone_offset, 0, 0),
    ROW("absTime", builtin_abs_time, 0, 2, .traits = CLASSAD_READS_CLOCK),
    ROW("relTime", builtin_rel_time, 1, 1),

    ROW("formatTime", builtin_format_time, 0, 2, .traits = CLASSAD_READS_CLOCK),
    ROW("splitTime", builtin_split_time, 1, 1),
    ROW("interval", builtin_interval, 1, 1),
    ROW("getYear", builtin_time_field, 1, 1, .variant = FIELD_YEAR),
    ROW("getMonth", builtin_time_field, 1, 1, .variant = FIELD_MONTH),
    ROW("getDayOfYear", builtin_time_field, 1, 1, .variant = FIELD_DAY_OF_YEAR),
    ROW("getDayOfMonth", builtin_time_field, 1, 1, .variant = FIELD_DAY_OF_MONTH),
    ROW("getDayOfWeek", builtin_time_field, 1, 1, .variant = FIELD_DAY_OF_WEEK),
    ROW("getDays", builtin_time_field, 1, 1, .variant = FIELD_DAYS),
    ROW("getHours", builtin_time_field, 1, 1, .variant = FIELD_HOURS),
    ROW("getMinutes", builtin_time_field, 1, 1, .variant = FIELD_MINUTES),
    ROW("getSeconds", builtin_time_field, 1, 1, .variant = FIELD_SECONDS),
};

const struct function *classad_function_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (!g_ascii_strcasecmp(functions[i].name, name))
            return &functions[i];
    return NULL;
}
