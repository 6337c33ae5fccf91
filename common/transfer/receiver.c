#include "common/transfer/receiver.h"

#define AUTO_PLACE __attribute__((cleanup(place_clear))) struct place

struct reception {
    const struct receiver *receiver;
    struct staging *staging;
    char *name; /* of the file that is arriving, or NULL */
    EVP_MD_CTX *digest;
};

/* A job must not lose its log to a file of the same name. */
static void spare_log(const struct cargo *cargo, struct place *place)
{
    g_autofree char *whole = g_build_filename(place->anchor, place->rest, NULL);
    g_autofree char *path = g_canonicalize_filename(whole, NULL);
    if (g_strcmp0(path, cargo->log) != 0)
        return;
    place_clear(place);
    *place = (struct place){g_strdup("/dev/null"), g_strdup("")};
}

static bool find_place(const struct receiver *receiver, const char *name, bool is_directory,
                       struct place *place, struct fault *fault)
{
    if (!cargo_name_is_plain(name))
        return fault_say(fault, EPERM, "the name %.800s is not one within the sandbox", name);
    if (receiver->directory) {
        *place = (struct place){g_strdup(receiver->directory), g_strdup(name)};
        return true;
    }
    if (!cargo_place_output(receiver->cargo, name, is_directory, place))
        return fault_say(fault, EPERM, "%.800s is not among the job's outputs", name);
    spare_log(receiver->cargo, place);
    return true;
}

static bool take_directory(struct reception *reception, const char *name, struct fault *fault)
{
    AUTO_PLACE place = {0};
    return find_place(reception->receiver, name, true, &place, fault) &&
           staging_make_directory(reception->staging, &place, fault);
}

static void forget_file(struct reception *reception)
{
    g_clear_pointer(&reception->name, g_free);
    g_clear_pointer(&reception->digest, EVP_MD_CTX_free);
}

/* Any file that was arriving is one that the sender could not finish. */
static bool take_file(struct reception *reception, const Transfer__File *file, struct fault *fault)
{
    forget_file(reception);
    reception->name = g_strdup(file->name);
    reception->digest = digest_begin();
    AUTO_PLACE place = {0};
    return find_place(reception->receiver, file->name, false, &place, fault) &&
           staging_begin(reception->staging, &place, file->mode, fault);
}

static bool take_data(struct reception *reception, ProtobufCBinaryData data, struct fault *fault)
{
    EVP_DigestUpdate(reception->digest, data.data, data.len);
    if (reception->receiver->tally_bytes)
        *reception->receiver->tally_bytes += (int64_t)data.len;
    return staging_write(reception->staging, data.data, data.len, fault);
}

static bool take_digest(struct reception *reception, ProtobufCBinaryData said, struct fault *fault)
{
    uint8_t found[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    EVP_DigestFinal_ex(reception->digest, found, &length);
    if (said.len != length || memcmp(said.data, found, length) != 0)
        return fault_say(fault, EBADMSG, "%.800s was damaged on the way: its checksum is wrong",
                         reception->name);
    forget_file(reception);
    return staging_finish(reception->staging, fault);
}

static bool take_piece(struct reception *reception, const Piece *piece, struct fault *fault)
{
    if (piece->what_case == TRANSFER__PIECE__WHAT_DIRECTORY)
        return take_directory(reception, piece->directory, fault);
    if (piece->what_case == TRANSFER__PIECE__WHAT_FILE)
        return take_file(reception, piece->file, fault);
    if (piece->what_case == TRANSFER__PIECE__WHAT_DATA && reception->name)
        return take_data(reception, piece->data, fault);
    if (piece->what_case == TRANSFER__PIECE__WHAT_DIGEST && reception->name)
        return take_digest(reception, piece->digest, fault);
    return line_take_end(piece, fault);
}

static bool is_end(const Piece *piece)
{
    return piece->what_case == TRANSFER__PIECE__WHAT_END;
}

/* Hanging up at once could cost the sender our last words. */
static bool give_up(const struct channel *line, const struct fault *fault, bool has_ended)
{
    struct fault later;
    if (fault->number == 0 || !line_send_end(line, fault, &later))
        return false;
    while (!has_ended) {
        g_autoptr(Piece) piece = line_receive(line, &later);
        has_ended = !piece || is_end(piece);
    }
    return false;
}

static bool put_in_place(struct reception *reception, const Transfer__End *end, struct fault *fault)
{
    const struct receiver *receiver = reception->receiver;
    if (reception->name && !end->has_fault)
        return fault_say(fault, EPROTO, "%.800s came without its end", reception->name);
    return staging_sync(reception->staging, fault) &&
           (!receiver->confirm || receiver->confirm(receiver->arg, fault)) &&
           staging_commit(reception->staging, fault) &&
           (end->has_fault || !receiver->conclude || receiver->conclude(receiver->arg, fault));
}

static bool take_all(struct reception *reception, struct fault *fault)
{
    const struct channel *line = reception->receiver->line;
    for (;;) {
        g_autoptr(Piece) piece = line_receive(line, fault);
        if (piece && is_end(piece))
            return (put_in_place(reception, piece->end, fault) || give_up(line, fault, true)) &&
                   line_send_end(line, NULL, fault) && line_take_end(piece, fault);
        if (!piece || !take_piece(reception, piece, fault))
            return give_up(line, fault, false);
    }
}

bool receiver_run(const struct receiver *receiver, struct fault *fault)
{
    OWNED(staging) *staging = staging_create(receiver->tag, receiver->durable);
    struct reception reception = {.receiver = receiver, .staging = staging};
    bool received = take_all(&reception, fault);
    forget_file(&reception);
    return received;
}

void receiver_decline(const struct channel *line, const struct fault *fault)
{
    give_up(line, fault, false);
}
