#include "common/net/tcp.h"

#include <glib-unix.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "common/instant.h"

#define DEFAULT_PORT "9618"

typedef struct addrinfo addrinfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo, freeaddrinfo)

bool endpoint_parse(const struct named_text *knob, struct endpoint *endpoint, struct error *err)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^(?|\\[([\\w:.%]{2,255})\\]|([\\w.*-]{1,255}))(?::([0-9]{1,5}))?$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(form, knob->text, 0); /* "", host, perhaps port, "" */
    const char *port = g_strv_length(parts) > 3 ? parts[2] : DEFAULT_PORT;
    if (!parts[1] || !g_ascii_string_to_unsigned(port, 10, 1, UINT16_MAX, NULL, NULL))
        return error_at(err, knob->origin, "%s: \"%.200s\" is not one HOST or HOST:PORT",
                        knob->knob, knob->text);
    g_strlcpy(endpoint->host, parts[1], sizeof endpoint->host);
    g_strlcpy(endpoint->port, port, sizeof endpoint->port);
    return true;
}

struct endpoint endpoint_of_web(const struct web_settings *web)
{
    struct endpoint endpoint = {0};
    g_strlcpy(endpoint.host, web->address, sizeof endpoint.host);
    if (web->port)
        g_snprintf(endpoint.port, sizeof endpoint.port, "%d", (int)web->port);
    return endpoint;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

void tcp_set_patience(int fd, int64_t patience_ms)
{
    struct timeval limit = timeval_of(patience_ms);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

/* Tries each of the host's addresses in turn, until `prepare` succeeds with a socket for one. */
static int open_first(const char *host, const char *port,
                      bool (*prepare)(int fd, const addrinfo *at, int64_t patience_ms),
                      int64_t patience_ms, struct error *err)
{
    g_autoptr(addrinfo) found = NULL;
    int fault = getaddrinfo(host, port, &(addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault)
        error_set(err, "%s: %s", host, gai_strerror(fault));
    for (const addrinfo *at = found; at; at = at->ai_next) {
        int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd >= 0 && prepare(fd, at, patience_ms))
            return fd;
        errno = errno == EINPROGRESS ? ETIMEDOUT : errno;
        error_errno(err, "port %s of %s", port, host);
        if (fd >= 0)
            close(fd);
    }
    return -1;
}

static bool connect_to(int fd, const addrinfo *at, int64_t patience_ms)
{
    tcp_set_patience(fd, patience_ms);
    return connect(fd, at->ai_addr, at->ai_addrlen) == 0;
}

int tcp_connect(const struct endpoint *endpoint, int64_t patience_ms, struct error *err)
{
    return open_first(endpoint->host, endpoint->port, connect_to, patience_ms, err);
}

static bool listen_at(int fd, const addrinfo *at, UNUSED int64_t patience_ms)
{
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
    set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false);
    return bind(fd, at->ai_addr, at->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
           g_unix_set_fd_nonblocking(fd, true, NULL);
}

int tcp_listen(const struct endpoint *endpoint, struct error *err)
{
    if (!g_str_equal(endpoint->host, "*"))
        return open_first(endpoint->host, endpoint->port, listen_at, 0, err);
    int fd = open_first("::", endpoint->port, listen_at, 0, err);
    return fd >= 0 ? fd : open_first("0.0.0.0", endpoint->port, listen_at, 0, err);
}

/* The kernel's wait for a probe's answer may be all but over when we write, which begins it again.
 * So the two waits get a little less than half of the time each. */
void tcp_watch(int fd, int64_t timeout_ms)
{
    int interval_s = (int)MAX(whole_seconds(timeout_ms) / 10, 1);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, interval_s);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval_s);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)(timeout_ms * 2 / 5));
}

char *tcp_peer_address(int fd)
{
    static const char mapped[] = "::ffff:"; /* as IPv4 looks on a socket for both */
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char text[NI_MAXHOST] = "an unknown address";
    if (getpeername(fd, (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, text, sizeof text, NULL, 0,
                    NI_NUMERICHOST);
    text[strcspn(text, "%")] = '\0';
    return g_strdup(g_str_has_prefix(text, mapped) ? text + strlen(mapped) : text);
}
