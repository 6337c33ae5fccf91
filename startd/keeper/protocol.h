/* protocol.h: what the keeper and the startd share besides keeper.proto. */
#pragma once

#include "common/config/settings.h"
#include "common/job.h"
#include "startd/keeper/keeper.pb-c.h"

/* The caller frees each. */
char *keeper_socket_path(const struct host_settings *host);
char *keeper_scratch_path(const struct host_settings *host, struct claim_id id);
GByteArray *keeper_pack(const ProtobufCMessage *message);

Keeper__Id keeper_id_from(struct claim_id id);
struct claim_id keeper_id_to(const Keeper__Id *id);

/* For g_autoptr(), of messages that were unpacked. */
static inline void keeper_free_unpacked(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper__Report, keeper_free_unpacked)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper__Request, keeper_free_unpacked)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper__State, keeper_free_unpacked)
