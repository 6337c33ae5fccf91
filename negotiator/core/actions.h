/* actions.h: removing, holding and releasing jobs at a user's request. */
#pragma once

#include "negotiator/core/claims.h"

/* Acts on one page's worth of the selected jobs. The result is the caller's. */
struct page_message actions_page(struct claims *claims, struct act_message *act, const char *user,
                                 bool administrator, int64_t now_ms);
