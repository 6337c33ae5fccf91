#include "common/net/wire.h"

#include "common/net/codec.h"

#define CODEC(KIND, body)                                                                          \
    [MESSAGE_##KIND] = {#KIND, CROFT__ENVELOPE__BODY_##KIND, encode_##body, decode_##body}

static const struct codec {
    const char *name;
    Croft__Envelope__BodyCase body;
    encode_body *encode;
    decode_body *decode;
} codecs[MESSAGE_KIND_COUNT] = {
    CODEC(FAILURE, failure), CODEC(MACHINE, machine),
    CODEC(SLOT, slot),       CODEC(CLAIM, claim),
    CODEC(STARTED, started), CODEC(STOP, stop),
    CODEC(EVICT, evict),     CODEC(ENDED, ended),
    CODEC(FORGET, forget),   CODEC(NEW_CLUSTER, nothing),
    CODEC(CLUSTER, cluster), CODEC(JOBS, jobs),
    CODEC(COMMIT, nothing),  CODEC(DONE, done),
    CODEC(QUERY, query),     CODEC(ACT, act),
    CODEC(PAGE, page),       CODEC(ADJUST, adjust),
    CODEC(DRAIN, drain),     CODEC(HOLDS, holds),
    CODEC(NEEDS, needs),     CODEC(WANT_EVENTS, want_events),
    CODEC(EVENTS, events),   CODEC(RECONFIG, reconfig),
    CODEC(HARVEST, harvest), CODEC(IMPORT, import),
    CODEC(UNLIST, unlist),   CODEC(CALL, call),
    CODEC(WELCOME, nothing), CODEC(TASK, task),
    CODEC(RANGES, ranges),   CODEC(LOAN, loan),
};

GBytes *wire_encode(const struct wire *wire, const struct message *message)
{
    const struct codec *codec = &codecs[message->kind];
    g_autoptr(GPtrArray) scratch = g_ptr_array_new_with_free_func(g_free);
    Croft__Envelope envelope = CROFT__ENVELOPE__INIT;
    envelope.body_case = codec->body;
    codec->encode(&(struct encoder){wire, scratch}, message, &envelope);
    uint8_t *bytes = g_malloc(croft__envelope__get_packed_size(&envelope));
    return g_bytes_new_take(bytes, croft__envelope__pack(&envelope, bytes));
}

/* Unpacking can take forty times the input, so it pays for each block from a budget. */
static void *allocate_within_budget(void *arg, size_t size)
{
    size_t *spent_bytes = arg;
    *spent_bytes += size + sizeof(max_align_t);
    return *spent_bytes <= WIRE_UNPACKED_LIMIT_BYTES ? malloc(size) : NULL;
}

static void release_block(UNUSED void *arg, void *block)
{
    free(block);
}

static bool decode_envelope(const struct wire *wire, const Croft__Envelope *envelope,
                            struct message *message, struct error *err)
{
    for (enum message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        if (codecs[kind].body != envelope->body_case)
            continue;
        message->kind = kind;
        if (codecs[kind].decode(&(struct decoder){wire, err}, envelope, message))
            return true;
        message_clear(message);
        return error_wrap(err, NOWHERE, "a faulty %s message", codecs[kind].name);
    }
    return error_set(err, "a message of an unknown kind");
}

bool wire_decode(const struct wire *wire, const uint8_t *bytes, size_t length,
                 struct message *message, struct error *err)
{
    memset(message, 0, sizeof *message);
    size_t spent_bytes = 0;
    ProtobufCAllocator allocator = {allocate_within_budget, release_block, &spent_bytes};
    Croft__Envelope *envelope = croft__envelope__unpack(&allocator, length, bytes);
    if (!envelope && spent_bytes > WIRE_UNPACKED_LIMIT_BYTES)
        return error_set(err, "a message of too many parts: they would take over %d MiB",
                         WIRE_UNPACKED_LIMIT_BYTES >> 20);
    if (!envelope)
        return error_set(err, "a malformed message");
    bool decoded = decode_envelope(wire, envelope, message, err);
    croft__envelope__free_unpacked(envelope, &allocator);
    return decoded;
}

const char *wire_kind_name(enum message_kind kind)
{
    return codecs[kind].name;
}

char *wire_negotiator_socket(const struct host_settings *host)
{
    return g_build_filename(host->run_dir, "negotiator.sock", NULL);
}
