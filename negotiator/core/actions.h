/* actions.h: removing, holding and releasing jobs at a user's request. */
#pragma once

#include "negotiator/core/claims.h"
#include "negotiator/core/selection.h"

/* Acts on one page's worth of the selected jobs. The result is the caller's. */
struct page_message actions_page(struct claims *claims, struct act_message *act,
                                 const struct asker *asker);
