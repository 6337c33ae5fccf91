/* routes.h: what the live view serves at each path. */
#pragma once

#include "negotiator/core/overview/overview.h"
#include "negotiator/shell/web/http.h"

struct offer {
    const struct overview *overview; /* or NULL */
    bool is_best;                    /* it is fresh, or there is no time to wait for another */
};

/* False, having done nothing, if the request had better wait for a new overview. */
bool routes_answer(struct http_request *request, struct offer offer);
