#include "tools/simulator/faults/memo.h"

struct dossier dossier_copy(const struct dossier *dossier)
{
    struct dossier copy = *dossier;
    copy.offer.slot = g_strdup(dossier->offer.slot);
    classad_retain(copy.offer.job);
    classad_retain(copy.identity);
    return copy;
}

void dossier_clear(struct dossier *dossier)
{
    g_free(dossier->offer.slot);
    classad_release(dossier->offer.job);
    classad_release(dossier->identity);
}

static void memo_destroy(void *arg)
{
    struct memo *memo = arg;
    dossier_clear(&memo->job);
    g_free(memo);
}

GBytes *memo_seal(struct memo memo)
{
    memo.job = dossier_copy(&memo.job);
    struct memo *copy = g_memdup2(&memo, sizeof memo);
    return g_bytes_new_with_free_func(copy, sizeof *copy, memo_destroy, copy);
}
