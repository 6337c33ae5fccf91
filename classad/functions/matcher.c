#include "classad/functions/matcher.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "classad/syntax/intern.h"

enum {
    CACHE_MAX_PATTERNS = 512,
    CACHE_MAX_BYTES = 2 << 20,
    BACKTRACKING_MAX_KIB = 8 << 10,
    ITEM_COST_BYTES = 16,
    UNSEEN_WORK_DIVISOR = 256,
};

struct pattern {
    char *text;
    uint32_t flags;
    pcre2_code *code; /* NULL if the text is faulty */
    bool metered; /* it reports each item that it tries, which makes its code four times larger */
    size_t size_bytes;
    uint32_t group_count;
    struct classad_pattern_cache *cache;
};

/* Emptied when full: what is still in use comes back at once. */
struct classad_pattern_cache {
    GHashTable *patterns;
    size_t size_bytes;
    pcre2_match_context *limits;
    pcre2_match_data *match; /* of the latest search */
};

static guint pattern_hash(gconstpointer key)
{
    return g_str_hash(((const struct pattern *)key)->text);
}

static gboolean pattern_equal(gconstpointer a, gconstpointer b)
{
    const struct pattern *left = a;
    const struct pattern *right = b;
    return left->flags == right->flags && g_str_equal(left->text, right->text);
}

static void pattern_destroy(void *key)
{
    struct pattern *pattern = key;
    pcre2_code_free(pattern->code);
    g_free(pattern->text);
    g_free(pattern);
}

static void cache_destroy(struct classad_pattern_cache *cache)
{
    g_hash_table_unref(cache->patterns);
    pcre2_match_context_free(cache->limits);
    pcre2_match_data_free(cache->match);
    g_free(cache);
}

static struct classad_pattern_cache *cache_of(struct classad_context *context)
{
    if (context->patterns)
        return context->patterns;
    struct classad_pattern_cache *cache = g_new0(struct classad_pattern_cache, 1);
    cache->patterns = g_hash_table_new_full(pattern_hash, pattern_equal, pattern_destroy, NULL);
    cache->limits = pcre2_match_context_create(NULL);
    cache->match = pcre2_match_data_create(PATTERN_MAX_GROUPS, NULL);
    pcre2_set_heap_limit(cache->limits, BACKTRACKING_MAX_KIB);
    context->destroy_patterns = cache_destroy;
    return context->patterns = cache;
}

static pcre2_code *code_for(const char *text, uint32_t flags)
{
    int fault = 0;
    size_t fault_at = 0;
    return pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, flags | PCRE2_NEVER_UTF, &fault,
                         &fault_at, NULL);
}

static struct pattern *compile(struct classad_pattern_cache *cache, const char *text,
                               uint32_t flags)
{
    struct pattern *pattern = g_new(struct pattern, 1);
    *pattern = (struct pattern){.text = g_strdup(text), .flags = flags, .cache = cache};
    pattern->code = code_for(text, flags | PCRE2_AUTO_CALLOUT);
    pattern->metered = pattern->code != NULL;
    if (!pattern->metered)
        pattern->code = code_for(text, flags);
    if (pattern->code) {
        pcre2_pattern_info(pattern->code, PCRE2_INFO_SIZE, &pattern->size_bytes);
        pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &pattern->group_count);
    }
    pattern->size_bytes += strlen(text);
    return pattern;
}

static void remember(struct classad_pattern_cache *cache, struct pattern *pattern)
{
    if (g_hash_table_size(cache->patterns) == CACHE_MAX_PATTERNS ||
        cache->size_bytes + pattern->size_bytes > CACHE_MAX_BYTES) {
        g_hash_table_remove_all(cache->patterns);
        cache->size_bytes = 0;
    }
    g_hash_table_add(cache->patterns, pattern);
    cache->size_bytes += pattern->size_bytes;
}

static uint32_t flags_of(const char *options)
{
    return (strchr(options, 'i') ? PCRE2_CASELESS : 0) |
           (strchr(options, 'm') ? PCRE2_MULTILINE : 0) |
           (strchr(options, 's') ? PCRE2_DOTALL : 0) | (strchr(options, 'x') ? PCRE2_EXTENDED : 0);
}

struct pattern *pattern_get(struct evaluation *evaluation, const char *text, const char *options)
{
    struct classad_pattern_cache *cache = cache_of(evaluation->context);
    struct pattern key = {.text = (char *)text, .flags = flags_of(options)};
    struct pattern *pattern = g_hash_table_lookup(cache->patterns, &key);
    if (!pattern) {
        pattern = compile(cache, text, key.flags);
        remember(cache, pattern);
    }
    bool paid = evaluation_spend(evaluation, pattern->size_bytes + strlen(options));
    return paid && pattern->code ? pattern : NULL;
}

struct meter {
    struct evaluation *evaluation;
    size_t position;
};

/* Called before each item of the pattern. PCRE2's own match limit starts afresh at every position
 * in the subject, so it bounds nothing. An item that scans far and then fails leaves no trace in
 * the position, hence the share of the subject's length. */
static int pay_for_item(pcre2_callout_block *item, void *arg)
{
    struct meter *meter = arg;
    size_t advanced = item->current_position - MIN(meter->position, item->current_position);
    meter->position = item->current_position;
    size_t cost_bytes = ITEM_COST_BYTES + advanced + item->subject_length / UNSEEN_WORK_DIVISOR;
    return evaluation_spend(meter->evaluation, cost_bytes) ? 0 : PCRE2_ERROR_CALLOUT;
}

/* A pattern too large to be metered, such as a list of a thousand hosts, may go through itself
 * once from each position, and pays for that in advance. */
static uint32_t prepaid_tries(const struct pattern *pattern, struct evaluation *evaluation,
                              size_t positions)
{
    double cost_bytes = (double)pattern->size_bytes * (double)positions *
                        (1 + (double)positions / UNSEEN_WORK_DIVISOR);
    bool paid = evaluation_spend(evaluation, (size_t)MIN(cost_bytes, INT32_MAX));
    return paid ? (uint32_t)pattern->size_bytes : 0;
}

struct classad_value pattern_search(struct pattern *pattern, struct evaluation *evaluation,
                                    const struct classad_string *subject, size_t from,
                                    bool moving_on)
{
    struct classad_pattern_cache *cache = pattern->cache;
    struct meter meter = {evaluation, from};
    size_t positions = subject->length - from + 1;
    pcre2_set_match_limit(cache->limits, pattern->metered
                                             ? UINT32_MAX
                                             : prepaid_tries(pattern, evaluation, positions));
    pcre2_set_callout(cache->limits, pay_for_item, &meter);
    int outcome = pcre2_match(pattern->code, (PCRE2_SPTR)subject->text, subject->length, from,
                              moving_on ? PCRE2_NOTEMPTY_ATSTART : 0, cache->match, cache->limits);
    return outcome < PCRE2_ERROR_NOMATCH ? CLASSAD_ERROR_VALUE : classad_boolean(outcome >= 0);
}

bool pattern_group(const struct pattern *pattern, unsigned group, struct span *span)
{
    if (group > pattern->group_count || group >= PATTERN_MAX_GROUPS)
        return false;
    const size_t *ends = pcre2_get_ovector_pointer(pattern->cache->match) + (size_t)2 * group;
    *span = ends[0] == PCRE2_UNSET ? (struct span){0} : (struct span){ends[0], ends[1]};
    return true;
}
