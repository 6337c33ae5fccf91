/* dialling.h: the porter's calls, which it repeats until the files are through or cannot be. */
#pragma once

#include "common/transfer/call.h"

struct dialling {
    const char *gateway;
    struct claim_id id;
    int32_t node;
    enum call_topic topic;
    int64_t patience_ms; /* with a callee that is away */
    bool (*converse)(void *arg, const struct channel *line, struct fault *fault);
    void *arg;
};

/* Reads porter.h's CLAIM. */
bool dialling_parse_claim(struct dialling *dialling, const char *text);

/* A fault without a number says that the claim is over. */
bool dialling_persist(const struct dialling *dialling, struct fault *fault);

/* `line` is to be closed either way. */
bool dialling_open(const char *gateway, struct channel *line, struct error *err);
