/* actions.h: removing, holding, releasing and editing jobs at a user's request. */
#pragma once

#include "negotiator/core/claims.h"
#include "negotiator/core/selection.h"

/* Acts on one page's worth of the selected jobs. The result is the caller's. */
struct page_message actions_page(struct claims *claims, const struct groups *groups,
                                 struct act_message *act, const struct asker *asker);
