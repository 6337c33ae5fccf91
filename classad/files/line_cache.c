#include "classad/files/line_cache.h"

#include <string.h>

#include "classad/syntax/intern.h"

enum {
    MAX_LINES = 32 << 10,
    MAX_TEXT_BYTES = 1 << 20,
    SLOT_COUNT = 2 * MAX_LINES,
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
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

/* Eight bytes at a time. Each step can be undone, so one text never has one hash for two kinds. */
static uint64_t hash_of(enum line_kind kind, const char *text, size_t length)
{
    uint64_t hash = mix(kind, length << 8);
    uint64_t word = 0;
    if (length < sizeof word) {
        memcpy(&word, text, length);
        return mix(hash, word);
    }
    const char *last = text + length - sizeof word;
    for (; text < last; text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = mix(hash, word);
    }
    memcpy(&word, last, sizeof word);
    return mix(mix(hash, word), 0);
}

static void empty(struct classad_line_cache *cache)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        const struct line *line = g_steal_pointer(&cache->slots[i]);
        if (line && line->meaning.name)
            classad_string_release(cache->context, line->meaning.name);
        if (line)
            classad_expr_release((struct classad_expr *)line->meaning.expr);
    }
    classad_arena_reset(&cache->memory);
    cache->count = cache->text_bytes = 0;
}

static void destroy(struct classad_line_cache *cache)
{
    empty(cache);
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

const struct classad_attribute *line_cache_parse(struct classad_context *context,
                                                 enum line_kind kind, const char *text,
                                                 size_t length, line_parser *parse,
                                                 struct classad_error *err)
{
    struct classad_line_cache *cache = cache_of(context);
    uint64_t hash = hash_of(kind, text, length);
    struct line *line = *slot_for(cache, hash, text, length);
    if (line)
        return &line->meaning;

    struct classad_attribute meaning = {0};
    if (!parse(context, text, length, &meaning, err))
        return NULL;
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
