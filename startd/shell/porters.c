#include "startd/shell/porters.h"

#include <inttypes.h>

#include "common/host.h"
#include "startd/porter/porter.h"
#include "startd/shell/gateway.h"

#define LIBRARY_PATH "LD_LIBRARY_PATH"

/* An errand, and what it points to. */
struct portering {
    Keeper__Errand errand;
    Keeper__File cargo;
    Keeper__File *files[1];
};

/* The porter needs the libraries that we found, and nothing else of our environment. */
static char **porter_environment(void)
{
    const char *libraries = g_getenv(LIBRARY_PATH);
    char **empty = g_new0(char *, 1);
    return libraries ? g_environ_setenv(empty, LIBRARY_PATH, libraries, true) : empty;
}

/* `ticket` and `cargo` may be NULL. */
static Keeper__Errand *errand_create(const struct host_settings *host, const char *verb,
                                     const char *claim, const char *ticket, const char *cargo)
{
    g_autofree char *program = host_program_path(PORTER_NAME);
    g_autofree char *gateway = gateway_path(host);
    const char *words[] = {program, verb, gateway, claim, ticket, NULL};

    struct portering *whole = g_new(struct portering, 1);
    *whole = (struct portering){KEEPER__ERRAND__INIT, KEEPER__FILE__INIT, {&whole->cargo}};
    whole->cargo.name = (char *)PORTER_CARGO_FILE;
    whole->cargo.content = (char *)cargo;
    Keeper__Errand *errand = &whole->errand;
    errand->arguments = g_strdupv((char **)words);
    errand->n_arguments = g_strv_length(errand->arguments);
    errand->environment = porter_environment();
    errand->n_environment = g_strv_length(errand->environment);
    errand->files = whole->files;
    errand->n_files = cargo != NULL;
    return errand;
}

Keeper__Errand *porter_errand_to_fetch(const struct host_settings *host, const char *claim,
                                       const char *cargo)
{
    return errand_create(host, "fetch", claim, NULL, cargo);
}

Keeper__Errand *porter_errand_to_deliver(const struct host_settings *host, const char *claim,
                                         const char *cargo)
{
    return errand_create(host, "deliver", claim, NULL, cargo);
}

Keeper__Errand *porter_errand_to_answer(const struct host_settings *host,
                                        const struct call_message *ring)
{
    g_autofree char *claim = porter_claim_text(ring->id, ring->node);
    g_autofree char *ticket = g_strdup_printf("%" PRIu64, ring->ticket);
    return errand_create(host, ring->topic == CALL_SUMMONS ? "hand" : "show", claim, ticket, NULL);
}

char *porter_claim_text(struct claim_id id, int32_t node)
{
    return g_strdup_printf("%d.%d.%d:%d", id.job.cluster, id.job.proc, id.attempt, node);
}

void porter_errand_destroy(Keeper__Errand *errand)
{
    g_strfreev(errand->arguments);
    g_strfreev(errand->environment);
    g_free(errand);
}
