/* sieve.h: taking attributes out of many ads by the patterns of their names. */
#pragma once

#include "classad/ad.h"

struct sieve;

/* `patterns` are separated by blanks, ignore case, and may hold `*`. */
struct sieve *sieve_create(struct classad_context *context, const char *patterns);
void sieve_destroy(struct sieve *sieve);
DEFINE_OWNED(sieve, sieve_destroy)

bool sieve_catches(const struct sieve *sieve, const char *name);

/* A new ad with the attributes that match no pattern. */
struct classad *sieve_pass(struct sieve *sieve, const struct classad *ad);

/* The same for what the ad itself stores, on a `base` that stands for its own. */
struct classad *sieve_pass_own(struct sieve *sieve, const struct classad *ad, struct classad *base);
