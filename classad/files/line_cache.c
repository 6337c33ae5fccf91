#include "classad/files/line_cache.h"

#include <string.h>

#include "classad/syntax/intern.h"

enum {
    MAX_LINES = 32 << 10,
    MAX_TEXT_BYTES = 1 << 20,
    SLOT_COUNT = 2 * MAX_LINES,
    GLIMPSE_BITS = 16 * MAX_LINES,
};

struct line {
    struct classad_attribute meaning;
    size_t length;
    uint64_t hash; /* tells the kind too */
    char text[];
};

struct classad_line_cache {
    struct classad_context *context;
    struct classad_arena memory; /* of the lines */
    size_t count;
    size_t text_bytes;
    struct line *slots[SLOT_COUNT];

    /* Most new lines never come again, so at first only a bit is set, by the hash. */
    uint8_t glimpses[GLIMPSE_BITS / CHAR_BIT];
    size_t glimpse_count;
    struct classad_attribute glimpsed; /* what the latest of them means */
};

static void release(const struct classad_line_cache *cache, struct classad_attribute meaning)
{
    if (meaning.name)
        classad_string_release(cache->context, meaning.name);
    classad_expr_release((struct classad_expr *)meaning.expr);
}

static void empty(struct classad_line_cache *cache)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        const struct line *line = g_steal_pointer(&cache->slots[i]);
        if (line)
            release(cache, line->meaning);
    }
    classad_arena_reset(&cache->memory);
    cache->count = cache->text_bytes = 0;
}

static void destroy(struct classad_line_cache *cache)
{
    empty(cache);
    release(cache, cache->glimpsed);
    classad_arena_finish(&cache->memory);
    g_free(cache);
}

static struct classad_line_cache *cache_of(struct classad_context *context)
{
    if (!context->lines) {
        context->lines = g_new0(struct classad_line_cache, 1);
        context->lines->context = context;
        context->destroy_lines = destroy;
    }
    return context->lines;
}

/* The slot that holds the text, or the empty one that should. */
static struct line **slot_for(struct classad_line_cache *cache, uint64_t hash, const char *text,
                              size_t length)
{
    for (size_t place = hash % SLOT_COUNT;; place = (place + 1) % SLOT_COUNT) {
        const struct line *line = cache->slots[place];
        if (!line ||
            (line->hash == hash && line->length == length && !memcmp(line->text, text, length)))
            return &cache->slots[place];
    }
}

static bool is_first_glimpse(struct classad_line_cache *cache, uint64_t hash)
{
    size_t place = (hash >> 32) % GLIMPSE_BITS;
    if (cache->glimpses[place / CHAR_BIT] & 1 << place % CHAR_BIT)
        return false;
    if (++cache->glimpse_count % MAX_LINES == 0)
        memset(cache->glimpses, 0, sizeof cache->glimpses);
    cache->glimpses[place / CHAR_BIT] |= 1 << place % CHAR_BIT;
    return true;
}

const struct classad_attribute *line_cache_parse(struct classad_context *context,
                                                 enum line_kind kind, const char *text,
                                                 size_t length, line_parser *parse,
                                                 struct classad_error *err)
{
    struct classad_line_cache *cache = cache_of(context);
    uint64_t hash = registry_hash_text(kind, text, length);
    struct line *line = *slot_for(cache, hash, text, length);
    if (line)
        return &line->meaning;

    struct classad_attribute meaning = {0};
    if (!parse(context, text, length, &meaning, err))
        return NULL;
    if (is_first_glimpse(cache, hash)) {
        release(cache, cache->glimpsed);
        cache->glimpsed = meaning;
        return &cache->glimpsed;
    }
    if (cache->count == MAX_LINES || cache->text_bytes > MAX_TEXT_BYTES)
        empty(cache);
    line = classad_arena_take(&cache->memory, sizeof *line + length);
    *line = (struct line){.meaning = meaning, .length = length, .hash = hash};
    memcpy(line->text, text, length);
    *slot_for(cache, hash, text, length) = line;
    cache->count++;
    cache->text_bytes += length;
    return &line->meaning;
}
