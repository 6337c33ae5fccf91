/* records.h: what a provisioner keeps in PROVISION_DIR, as JSON.
 *
 *     state.json             the books, which only the provisioner writes
 *     orders/RESOURCE.json   the last command for a resource, which it only reads
 *
 * Each is replaced whole, and has the number of its format. */
#pragma once

#include "common/hook.h"
#include "tools/provision/core/books.h"

/* PROVISION_DIR, or its default. The caller frees it. */
char *records_directory(const struct settings *settings);

/* New books if there are none yet. NULL on failure. */
struct books *records_load(const char *directory, const struct provision_settings *settings,
                           struct error *err);

/* They are on disk when it returns. Nothing is written if nothing has changed. */
bool records_save(const char *directory, const struct books *books, struct error *err);

/* As they are stored. */
json_t *records_of_worker(const struct worker *worker);
json_t *records_of_resource(const struct resource *resource);

/* Without a file, the resource has no order. On failure it keeps the one that it had. */
bool records_load_order(const char *directory, struct resource *resource, struct error *err);
bool records_save_order(const char *directory, const struct resource *resource, struct error *err);
