#include "startd/keeper/protocol.h"

char *keeper_socket_path(const struct host_settings *host)
{
    return g_build_filename(host->run_dir, "keeper.sock", NULL);
}

/* Pools may share an EXECUTE, and number their jobs alike; they cannot share a spool. */
char *keeper_scratch_path(const struct host_settings *host, struct claim_id id)
{
    g_autofree char *spool = g_strconcat(host->full_hostname, ":", host->spool_dir, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, spool, -1);
    g_autofree char *name =
        g_strdup_printf("dir_%d.%d.%d_%.8s", id.job.cluster, id.job.proc, id.attempt, digest);
    g_autofree char *path = g_build_filename(host->execute_dir, name, NULL);
    return g_canonicalize_filename(path, NULL);
}

GByteArray *keeper_pack(const ProtobufCMessage *message)
{
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_set_size(bytes, protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, bytes->data);
    return bytes;
}

Keeper__Id keeper_id_from(struct claim_id id)
{
    Keeper__Id result = KEEPER__ID__INIT;
    result.cluster = id.job.cluster;
    result.proc = id.job.proc;
    result.attempt = id.attempt;
    return result;
}

struct claim_id keeper_id_to(const Keeper__Id *id)
{
    return (struct claim_id){{id->cluster, id->proc}, id->attempt};
}
