/* porters.h: the errands by which the keeper runs croft-porter. See porter.h. */
#pragma once

#include "startd/keeper/protocol.h"

/* The caller owns each. `cargo` is a launch's, and must outlive the errand. */
Keeper__Errand *porter_errand_to_fetch(const struct host_settings *host, struct claim_id id,
                                       const char *cargo);
Keeper__Errand *porter_errand_to_deliver(const struct host_settings *host, struct claim_id id,
                                         const char *cargo);
Keeper__Errand *porter_errand_to_show(const struct host_settings *host, struct claim_id id,
                                      uint64_t ticket);

void porter_errand_destroy(Keeper__Errand *errand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keeper__Errand, porter_errand_destroy)
