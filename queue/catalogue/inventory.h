/* inventory.h: listings of files and tables of racks, checked and made into the parts of an import.
 *
 * Rows are sorted by file, on disk if they are many. That brings together the rows that could
 * contradict each other, and lets the store take them in the order that is cheapest for it. */
#pragma once

#include "common/message.h"
#include "queue/catalogue/columns.h"

#define DEFAULT_SOURCE "import"

enum {
    INVENTORY_REPLICA_LIMIT = 4000 /* of one file */
};

struct inventory;

struct inventory *inventory_create(void);
void inventory_destroy(struct inventory *inventory);
DEFINE_OWNED(inventory, inventory_destroy)

/* Adds the rows of a file, or of stdin for "-". */
bool inventory_read(struct inventory *inventory, const char *path, struct error *err);

/* Adds a row that comes from no file. */
bool inventory_add(struct inventory *inventory, const struct listed_row *row, struct error *err);

/* Whether anything read so far is a listing of files, if only an empty one. */
bool inventory_lists_files(const struct inventory *inventory);

/* Once all is read, sets `part` to one IMPORT after another, until one is the `last`. It fails for
 * two rows that disagree about a file, and `part` is empty then. */
bool inventory_next_part(struct inventory *inventory, const char *source, struct message *part,
                         struct error *err);
