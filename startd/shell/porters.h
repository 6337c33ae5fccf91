/* porters.h: the errands by which the keeper runs croft-porter. See porter.h. */
#pragma once

#include "common/message.h"
#include "startd/keeper/protocol.h"

/* The caller owns each. `cargo` is a launch's, and must outlive the errand. */
Keeper__Errand *porter_errand_to_fetch(const struct host_settings *host, const char *claim,
                                       const char *cargo);
Keeper__Errand *porter_errand_to_deliver(const struct host_settings *host, const char *claim,
                                         const char *cargo);
Keeper__Errand *porter_errand_to_answer(const struct host_settings *host,
                                        const struct call_message *ring);

/* The caller frees it. */
char *porter_claim_text(struct claim_id id, int32_t node);

void porter_errand_destroy(Keeper__Errand *errand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper__Errand, porter_errand_destroy)
