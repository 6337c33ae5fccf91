#include "queue/records.h"

#include "classad/files.h"

void key_append_number(struct key *key, uint64_t number)
{
    uint64_t big_endian = GUINT64_TO_BE(number);
    memcpy(key->bytes + key->length, &big_endian, sizeof big_endian);
    key->length += sizeof big_endian;
}

void key_of_number(struct key *key, uint64_t number)
{
    key->length = 0;
    key_append_number(key, number);
}

void key_of_job(struct key *key, struct job_id id)
{
    key_of_number(key, (uint64_t)id.cluster << 32 | (uint32_t)id.proc);
}

void key_of_name(struct key *key, const char *name)
{
    key->length = strnlen(name, KEY_NAME_LIMIT_BYTES);
    memcpy(key->bytes, name, key->length);
    key->bytes[key->length++] = '\0';
}

uint64_t key_number(struct span key)
{
    uint64_t big_endian = 0;
    if (key.length >= sizeof big_endian)
        memcpy(&big_endian, (const char *)key.bytes + key.length - sizeof big_endian,
               sizeof big_endian);
    return GUINT64_FROM_BE(big_endian);
}

struct job_id key_job(struct span key)
{
    uint64_t number = key_number(key);
    return (struct job_id){(int32_t)(number >> 32 & INT32_MAX), (int32_t)(number & INT32_MAX)};
}

static void put(const struct records *records, enum store_table table, const struct key *key,
                const struct classad *ad, void (*encode)(GString *, const struct classad *))
{
    if (!records->store)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    encode(text, ad);
    batch_put(records->writes, table, key_span(key), (struct span){text->str, text->len});
}

void records_put(const struct records *records, enum store_table table, const struct key *key,
                 const struct classad *ad)
{
    put(records, table, key, ad, classad_encode);
}

void records_put_whole(const struct records *records, enum store_table table, const struct key *key,
                       const struct classad *ad)
{
    put(records, table, key, ad, classad_encode_whole);
}

void records_delete(const struct records *records, enum store_table table, const struct key *key)
{
    if (records->store)
        batch_delete(records->writes, table, key_span(key));
}

struct decoding {
    const struct records *records;
    const struct records_scan *scan;
    struct error *err;
    bool failed;
};

static bool visit_decoded(void *arg, struct span key, struct span value)
{
    struct decoding *decoding = arg;
    struct classad_error fault;
    OWNED(classad) *ad =
        classad_decode(decoding->records->context, value.bytes, value.length, &fault);
    if (!ad)
        error_set(decoding->err, "a stored record is damaged: line %d: %s", fault.line,
                  fault.cause);
    enum visit next =
        ad ? decoding->scan->visit(decoding->scan->arg, key, ad, decoding->err) : VISIT_FAILED;
    decoding->failed = next == VISIT_FAILED;
    return next == VISIT_NEXT;
}

bool records_scan(const struct records *records, const struct records_scan *scan, struct error *err)
{
    struct decoding decoding = {records, scan, err, false};
    struct store_scan raw = {scan->table, scan->from, scan->backwards, visit_decoded, &decoding};
    return !records->store || (records->store->scan(records->store, &raw, err) && !decoding.failed);
}
