#include "tools/provision/routes.h"

#include "common/net/gate.h"
#include "common/roster.h"

struct routes {
    const struct settings *settings;
    char *pool;                                  /* as this host reaches it */
    char *addresses[WORKER_ROUTE_DIRECTORY + 1]; /* as nodes do; NULL for a route that is closed */
    struct relay *from_port, *from_directory;    /* either may be NULL */
};

/* What others dial to reach a port that this host listens at. NULL on failure. */
static char *address_of_port(const struct named_text *listen, const struct host_settings *host,
                             struct error *err)
{
    struct endpoint port;
    if (!endpoint_parse(listen, &port, err))
        return NULL;
    bool is_any = g_str_equal(port.host, "*") || g_str_equal(port.host, "0.0.0.0");
    return is_any ? g_strjoin(":", host->full_hostname, port.port, NULL) : g_strdup(listen->text);
}

static bool pool_has_port(const struct host_settings *host)
{
    return roster_negotiator_is_remote(host) || host->listen.text;
}

static char *direct_address(const struct host_settings *host, struct error *err)
{
    if (!pool_has_port(host))
        return gate_local_path(host);
    return host->negotiator.text ? g_strdup(host->negotiator.text)
                                 : address_of_port(&host->listen, host, err);
}

static enum worker_route route_of(const struct settings *settings,
                                  const struct resource_settings *resource)
{
    if (resource->route != WORKER_ROUTE_AUTO)
        return resource->route;
    if (g_str_equal(resource->provider.text, "local"))
        return WORKER_ROUTE_DIRECT;
    if (settings->provision.relay_address.text)
        return WORKER_ROUTE_NETWORK;
    return pool_has_port(&settings->host) ? WORKER_ROUTE_DIRECT : WORKER_ROUTE_DIRECTORY;
}

static bool open_port(struct routes *routes, struct relay_setup setup, struct error *err)
{
    const struct named_text *knob = &routes->settings->provision.relay_address;
    struct endpoint port;
    if (!knob->text)
        return error_set(err, "the route `network` needs PROVISION_RELAY_ADDRESS");
    if (!endpoint_parse(knob, &port, err))
        return false;
    routes->addresses[WORKER_ROUTE_NETWORK] = address_of_port(knob, &routes->settings->host, err);
    routes->from_port = relay_from_port(&port, routes->pool, setup, err);
    return routes->from_port || error_wrap(err, knob->origin, "%s: cannot listen", knob->knob);
}

static bool open_directory(struct routes *routes, const char *directory, struct relay_setup setup,
                           struct error *err)
{
    char *path = routes->addresses[WORKER_ROUTE_DIRECTORY] =
        g_build_filename(directory, "relay", NULL);
    if (g_mkdir_with_parents(path, 0700) != 0)
        return error_errno(err, "cannot create %s", path);
    routes->from_directory = relay_from_directory(path, routes->pool, setup, err);
    return routes->from_directory != NULL;
}

static bool open_route(struct routes *routes, enum worker_route route, const char *directory,
                       struct relay_setup setup, struct error *err)
{
    if (routes->addresses[route])
        return true;
    if (route == WORKER_ROUTE_NETWORK)
        return open_port(routes, setup, err);
    if (route == WORKER_ROUTE_DIRECTORY)
        return open_directory(routes, directory, setup, err);
    routes->addresses[route] = direct_address(&routes->settings->host, err);
    return routes->addresses[route] != NULL;
}

struct routes *routes_create(const struct settings *settings, const char *directory,
                             struct notes notes, struct error *err)
{
    const struct host_settings *host = &settings->host;
    const GArray *resources = settings->provision.resources;
    struct routes *routes = g_new(struct routes, 1);
    *routes = (struct routes){settings, .pool = roster_negotiator_is_remote(host)
                                                    ? g_strdup(host->negotiator.text)
                                                    : gate_local_path(host)};
    struct relay_setup setup = {host->connection_timeout_ms, notes};
    for (guint i = 0; routes && i < resources->len; i++) {
        enum worker_route route =
            route_of(settings, &g_array_index(resources, struct resource_settings, i));
        if (!open_route(routes, route, directory, setup, err))
            g_clear_pointer(&routes, routes_destroy);
    }
    if (routes && (routes->from_port || routes->from_directory))
        relay_allow_many_nodes();
    return routes;
}

void routes_destroy(struct routes *routes)
{
    if (!routes)
        return;
    relay_destroy(routes->from_port);
    relay_destroy(routes->from_directory);
    for (size_t i = 0; i < G_N_ELEMENTS(routes->addresses); i++)
        g_free(routes->addresses[i]);
    g_free(routes->pool);
    g_free(routes);
}

const char *routes_address(const struct routes *routes, const struct resource_settings *resource)
{
    return routes->addresses[route_of(routes->settings, resource)];
}
