/* personal_config.h: the directories and configuration files of a personal pool.
 *
 * DIR/config.d may be a copy of a site's, which names the site's directories. So a file of ours
 * is read after it, and puts all of them back inside DIR. */
#pragma once

#include "tools/pool/personal.h"

/* Creates whatever is missing, locks the pool and writes its files. NULL on failure. */
struct personal_pool *personal_pool_prepare(const char *directory, struct error *err);

/* False if something stronger than our files, such as the environment, has moved the pool. */
bool personal_config_check(const struct personal_pool *pool, const struct host_settings *loaded,
                           struct error *err);
