/* autoformat.h: -af and -format, which print chosen expressions for each ad. */
#pragma once

#include "common/message.h"
#include "tools/command.h"

#define AUTOFORMAT_MODIFIERS "jlhVr,tng"

struct autoformat;

/* A column for each of their expressions, in the order given. Only jobs have ids for -af:j to
 * show. NULL if an expression or a pattern is faulty. */
struct autoformat *autoformat_create(struct classad_context *context,
                                     const struct arguments *arguments, bool of_jobs,
                                     struct error *err);
void autoformat_destroy(struct autoformat *format);
DEFINE_OWNED(autoformat, autoformat_destroy)

/* Makes a query that names no attributes yet ask for what the expressions read. */
void autoformat_narrow(const struct autoformat *format, struct query_message *query);

void autoformat_print(struct autoformat *format, const struct classad *ad);
void autoformat_finish(struct autoformat *format);
