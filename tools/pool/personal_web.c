#include "tools/pool/personal_web.h"

#include <netdb.h>
#include <unistd.h>

#include "common/host.h"
#include "common/net/tcp.h"

/* As the negotiator will read it. The port is empty if the view is off. */
static bool read_endpoint(const struct personal_pool *pool, struct endpoint *endpoint,
                          struct error *err)
{
    OWNED(classad_context) *context = host_context_create(0);
    OWNED(settings) *settings = settings_load(
        &(struct config_request){.path = pool->config_path, .subsystem = "NEGOTIATOR"},
        SETTINGS_ACCESS, context, err);
    if (settings)
        *endpoint = endpoint_of_web(&settings->web);
    return settings != NULL;
}

static bool find_free_port(struct endpoint *endpoint, struct error *err)
{
    g_strlcpy(endpoint->port, "0", sizeof endpoint->port);
    int fd = tcp_listen(endpoint, err);
    if (fd < 0)
        return error_wrap(err, NOWHERE, "WEB_ADDRESS");
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    getsockname(fd, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, NULL, 0, endpoint->port, sizeof endpoint->port,
                NI_NUMERICSERV);
    close(fd);
    return true;
}

static bool write_port(const char *path, const char *port, struct error *err)
{
    g_autofree char *text = g_strdup_printf(
        "# Written by `croft up --web`. Without this file, the live view is off.\nWEB_PORT = %s\n",
        port);
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents(path, text, -1, &failure) || error_set(err, "%s", failure->message);
}

bool personal_web_turn_on(const struct personal_pool *pool, struct error *err)
{
    g_autofree char *path = g_build_filename(pool->directory, "config.d", "99-web.conf", NULL);
    struct endpoint endpoint;
    if (!read_endpoint(pool, &endpoint, err))
        return false;
    if (!*endpoint.port && access(path, F_OK) != 0 &&
        !(find_free_port(&endpoint, err) && write_port(path, endpoint.port, err) &&
          read_endpoint(pool, &endpoint, err)))
        return false;
    return *endpoint.port ||
           error_set(err, "WEB_PORT is set to 0; `croft config-val --verbose WEB_PORT` says where");
}

char *personal_web_address(const struct personal_pool *pool)
{
    struct endpoint at;
    if (!read_endpoint(pool, &at, &(struct error){0}) || !*at.port)
        return NULL;
    const char *host = g_str_equal(at.host, "*") ? "localhost" : at.host;
    return g_strdup_printf(strchr(host, ':') ? "http://[%s]:%s/" : "http://%s:%s/", host, at.port);
}
