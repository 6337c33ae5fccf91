/* show.h: `croft provision status`. */
#pragma once

#include "tools/provision/core/books.h"

void show_books(const struct books *books, bool is_at_work, bool as_json, int64_t now_ms);
