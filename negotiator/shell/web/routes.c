#include "negotiator/shell/web/routes.h"

#include <event2/keyvalq_struct.h>

#include "common/web/page.h"
#include "negotiator/shell/web/dashboard/dashboard.h"

#define API_PATH "/api/v1/"
#define JSON_TYPE "application/json"

enum {
    PAGE_LIMIT = 1000
};

static void send_dashboard(struct http_request *request)
{
    struct web_page page = {"croft", dashboard_script, .style = dashboard_style};
    g_autofree char *html = web_page_html(&page);
    g_autofree char *policy = web_page_policy(&page);
    http_answer(request, (struct http_answer){HTTP_OK, "text/html; charset=utf-8", policy, html});
}

static void send_metrics(struct http_request *request, const struct overview *overview)
{
    g_autofree char *text = overview_metrics(overview);
    http_answer(request, (struct http_answer){HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                                              .body = text});
}

/* Takes `json`. */
static void send_json(struct http_request *request, json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(json);
    http_answer(request, (struct http_answer){HTTP_OK, JSON_TYPE, .body = text});
}

static bool read_parameter(const struct evkeyval *parameter, struct page_range *range)
{
    guint64 number;
    bool is_limit = g_str_equal(parameter->key, "limit");
    if ((!is_limit && !g_str_equal(parameter->key, "offset")) ||
        !g_ascii_string_to_unsigned(parameter->value, 10, is_limit,
                                    is_limit ? PAGE_LIMIT : INT32_MAX, &number, NULL))
        return false;
    *(is_limit ? &range->limit : &range->offset) = number;
    return true;
}

static bool read_range(const char *query, struct page_range *range)
{
    struct evkeyvalq parameters;
    bool is_sound = evhttp_parse_query_str(query ? query : "", &parameters) == 0;
    for (const struct evkeyval *each = parameters.tqh_first; is_sound && each;
         each = each->next.tqe_next)
        is_sound = read_parameter(each, range);
    evhttp_clear_headers(&parameters);
    return is_sound;
}

bool routes_answer(struct http_request *request, struct offer offer)
{
    const char *path = request->path;
    const char *subject = g_str_has_prefix(path, API_PATH) ? path + strlen(API_PATH) : "";
    bool is_metrics = g_str_equal(path, "/metrics"), is_pool = g_str_equal(subject, "pool");
    enum overview_list list = overview_list_named(subject);
    struct page_range range = {.limit = PAGE_LIMIT};

    if (g_str_equal(path, "/"))
        send_dashboard(request);
    else if (!is_metrics && !is_pool && list == LIST_COUNT)
        http_refuse(request, HTTP_NOTFOUND,
                    "There is no such page. Try /, /metrics or " API_PATH "pool.");
    else if (!is_metrics && !read_range(request->query, &range))
        http_refuse(request, HTTP_BADREQUEST,
                    "The only parameters are offset, from 0, and limit, from 1 to 1000.");
    /* A later page is of the overview that the first was, unless somebody has had it renewed. */
    else if (!offer.is_best && !(offer.overview && range.offset > 0))
        return false;
    else if (!offer.overview)
        http_refuse(request, HTTP_SERVUNAVAIL, "The pool is still being surveyed. Ask again.");
    else if (is_metrics)
        send_metrics(request, offer.overview);
    else
        send_json(request, is_pool ? overview_pool(offer.overview)
                                   : overview_page(offer.overview, list, range));
    return true;
}
