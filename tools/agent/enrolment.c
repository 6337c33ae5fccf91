#include "tools/agent/enrolment.h"

#include <sys/stat.h>

struct enrolment {
    struct event_base *base;
    struct link *master;
    char *particulars;
};

static void on_up(void *arg)
{
    const struct enrolment *enrolment = arg;
    link_send(enrolment->master, (const uint8_t *)enrolment->particulars,
              strlen(enrolment->particulars));
}

static void on_frame(UNUSED void *arg, UNUSED const uint8_t *bytes, UNUSED size_t length)
{
}

static void on_down(UNUSED void *arg, UNUSED const char *cause)
{
}

struct enrolment *enrolment_create(const struct daemon *daemon)
{
    const struct host_settings *host = &daemon->settings->host;
    g_autofree char *path = enrolment_socket(host);
    mode_t mask = umask(0);
    umask(mask);
    struct enrolment *enrolment = g_new(struct enrolment, 1);
    *enrolment = (struct enrolment){
        daemon->base,
        link_create(daemon->base, path,
                    (struct link_handlers){on_up, on_frame, on_down, enrolment}),
        g_strdup_printf("%o\n%s\n%s", mask, host->agent_dir, host->user_token),
    };
    return enrolment;
}

void enrolment_take_leave(struct enrolment *enrolment)
{
    link_send(enrolment->master, (const uint8_t *)"", 0);
    event_base_loop(enrolment->base, EVLOOP_NONBLOCK);
}

void enrolment_destroy(struct enrolment *enrolment)
{
    if (!enrolment)
        return;
    link_destroy(enrolment->master);
    g_free(enrolment->particulars);
    g_free(enrolment);
}
