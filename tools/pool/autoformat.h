/* autoformat.h: -af, which prints chosen expressions for each ad. */
#pragma once

#include "common/error.h"
#include "common/message.h"

#define AUTOFORMAT_MODIFIERS "jlhVr,tng"

struct autoformat;

/* Borrows `texts` and `modifiers`. NULL if a text is not an expression. */
struct autoformat *autoformat_create(struct classad_context *context, const GPtrArray *texts,
                                     const char *modifiers, struct error *err);
void autoformat_destroy(struct autoformat *format);
DEFINE_OWNED(autoformat, autoformat_destroy)

/* Makes a query that names no attributes yet ask for what the expressions read. */
void autoformat_narrow(const struct autoformat *format, struct query_message *query);

void autoformat_print(struct autoformat *format, const struct classad *ad);
void autoformat_finish(struct autoformat *format);
