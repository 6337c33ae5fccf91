/* yield.c: accepted results on their way to being outputs, through a merge if the task has one. */
#include <math.h>

#include "negotiator/core/tasks/inside.h"

enum {
    MERGES_PER_STEP = 8,
    FILES_PER_MERGE = 2 * RANGES_PER_MERGE_LIMIT,
};

static struct task_shelf pieces_of(const struct task *task, const struct hand *merge)
{
    return ledger_shelf(&task->is.ledger, SHELF_PIECES, merge ? merge->holding.holder : 0);
}

static void add_bytes(int64_t *sum, int64_t more)
{
    *sum = CLAMP(*sum + more, 0, INT64_MAX / 2);
}

static void count_waiting(struct task *task, const struct product *piece, int sign)
{
    struct task_progress *progress = &task->is.progress;
    progress->pieces += sign;
    progress->piece_events += sign * piece->events;
    add_bytes(&progress->piece_bytes, sign * product_bytes(piece));
}

static void add_piece(struct task *task, const struct hand *merge, const struct product *piece)
{
    products_put(pieces_of(task, merge), piece);
    if (!merge)
        count_waiting(task, piece, 1);
}

static void add_output(struct task *task, struct product product)
{
    struct task_progress *progress = &task->is.progress;
    product.number = progress->next_output++;
    products_put(task_shelf(task, SHELF_OUTPUTS), &product);
    progress->output_files += product.outputs->len;
    add_bytes(&progress->output_bytes, product_bytes(&product));
    task_stir_followers(task);
}

void yield_accept(struct task *task, GArray *runs, int64_t events, GArray *outputs)
{
    struct product product = {.events = events, .runs = runs, .outputs = outputs};
    task->is.progress.done_units += product_units(&product);
    task->is.progress.done_events += events;
    if (!outputs || outputs->len == 0 || runs->len == 0 || !task->dataset)
        return;
    product.number = g_array_index(runs, struct run, 0).first;
    if (task->is.spec->merges)
        add_piece(task, NULL, &product);
    else
        add_output(task, product);
}

void yield_check_ripeness(struct task *task, struct run units)
{
    int64_t size = task->is.spec->events_per_merge;
    if (!task_draws_ranges(task) || task->is.progress.pieces == 0)
        return;
    for (int64_t slice = units.first / size; slice * size < run_end(units); slice++) {
        int64_t end = (slice + 1) * size;
        if ((end <= task->is.progress.units || task->is.progress.stage == INTAKE_OVER) &&
            !ledger_is_open_within(&task->is.ledger, slice * size, end))
            shelf_put(task_shelf(task, SHELF_RIPE), slice, NULL);
    }
}

/* Merge jobs */

/* The pieces that one job takes: those numbered from `from` up to `to`, as far as the sizes allow.
 */
struct load {
    int64_t from, to;
    int64_t pieces, events;
    double bytes;
};

static bool find_slice(struct task *task, bool takes_all, struct load *load)
{
    int64_t size = task->is.spec->events_per_merge;
    struct row row;
    while (shelf_first(task_shelf(task, SHELF_RIPE), 0, &row)) {
        int64_t slice = row.number;
        *load = (struct load){slice * size, (slice + 1) * size, INT64_MAX, INT64_MAX, INFINITY};
        if (shelf_first(pieces_of(task, NULL), load->from, &row) && row.number < load->to)
            return true;
        shelf_delete(task_shelf(task, SHELF_RIPE), slice);
    }
    if (!takes_all || !shelf_first(pieces_of(task, NULL), 0, &row))
        return false;
    *load = (struct load){0, (row.number / size + 1) * size, INT64_MAX, INT64_MAX, INFINITY};
    return true;
}

static bool find_load(struct task *task, bool takes_all, struct load *load)
{
    const struct task_spec *spec = task->is.spec;
    const struct task_progress *progress = &task->is.progress;
    if (task_draws_ranges(task))
        return find_slice(task, takes_all, load);
    *load = (struct load){0, INT64_MAX, spec->pieces_per_merge,
                          spec->events_per_merge ? spec->events_per_merge : INT64_MAX,
                          spec->gb_per_merge * GB};
    return takes_all || progress->pieces >= load->pieces ||
           progress->piece_events >= load->events || (double)progress->piece_bytes >= load->bytes;
}

static void take_load(struct hand *merge, struct load left)
{
    struct task *task = merge->task;
    AUTO_PRODUCT piece = {0};
    for (guint files = 0; files < FILES_PER_MERGE && left.pieces-- > 0 &&
                          products_first(pieces_of(task, NULL), left.from, &piece);
         files += piece.outputs->len) {
        left.events -= piece.events;
        left.bytes -= (double)product_bytes(&piece);
        if (piece.number >= left.to || (files > 0 && (left.events < 0 || left.bytes < 0)))
            break;
        shelf_delete(pieces_of(task, NULL), piece.number);
        count_waiting(task, &piece, -1);
        add_piece(task, merge, &piece);
        merge->is.events += piece.events;
        left.from = piece.number + 1;
    }
    hand_save(merge);
    task_changed(task);
}

void yield_make_merges(struct task *task, bool takes_all, int64_t now_ms)
{
    struct load load;
    for (int i = 0; i < MERGES_PER_STEP && task->is.progress.pieces > 0 &&
                    task->count[AS_MERGE][HAND_BOUND] < making_share(task) &&
                    find_load(task, takes_all, &load);
         i++) {
        OWNED(classad) *job = making_template(task, AS_MERGE);
        struct hand *merge =
            making_one(task, job, (struct hand_record){AS_MERGE, .is_bound = true}, now_ms);
        if (!merge)
            return;
        take_load(merge, load);
    }
}

void yield_pass_pieces(struct hand *from, const struct hand *to)
{
    struct task *task = from->task;
    AUTO_PRODUCT piece = {0};
    int64_t last = -1;
    while (products_first(pieces_of(task, from), last + 1, &piece)) {
        shelf_delete(pieces_of(task, from), last = piece.number);
        add_piece(task, to, &piece);
    }
    if (!to && last >= 0)
        yield_check_ripeness(task, (struct run){.first = last, .count = 1});
}

/* The caller's product of all their units, without files. */
static struct product use_up_pieces(struct hand *merge)
{
    struct product all = {.runs = run_array_create()};
    AUTO_PRODUCT piece = {0};
    while (products_first(pieces_of(merge->task, merge), piece.number, &piece)) {
        shelf_delete(pieces_of(merge->task, merge), piece.number);
        g_array_append_vals(all.runs, piece.runs->data, piece.runs->len);
        all.events += piece.events;
    }
    run_array_tidy(all.runs);
    return all;
}

void yield_accept_merge(struct hand *hand, GArray *outputs)
{
    AUTO_PRODUCT merged = use_up_pieces(hand);
    merged.outputs = outputs ? g_array_ref(outputs) : output_array_create();
    hand->is.events = merged.events;
    add_output(hand->task, merged);
}

static void undo(struct task *task, const struct product *product)
{
    task->is.progress.done_units -= product_units(product);
    task->is.progress.done_events -= product->events;
}

void yield_give_up_merge(struct hand *hand, const char *why)
{
    AUTO_PRODUCT lost = use_up_pieces(hand);
    undo(hand->task, &lost);
    for (guint i = 0; i < lost.runs->len; i++)
        ledger_fail(&hand->task->is.ledger, g_array_index(lost.runs, struct run, i), why);
}

void yield_note_stray(struct task *task, const char *name)
{
    names_put(task_shelf(task, SHELF_STRAYS), task->is.progress.next_name++, name);
}

/* Files that were made with the lost one will be made again with it, so they go too. */
bool yield_remake(struct task *task, int64_t number)
{
    struct task_progress *progress = &task->is.progress;
    AUTO_PRODUCT lost = {0};
    if (!products_first(task_shelf(task, SHELF_OUTPUTS), number, &lost) || lost.number != number)
        return false;
    shelf_delete(task_shelf(task, SHELF_OUTPUTS), number);
    undo(task, &lost);
    progress->output_files -= lost.outputs->len;
    add_bytes(&progress->output_bytes, -product_bytes(&lost));
    for (guint i = 0; i < lost.runs->len; i++)
        ledger_make_ready(&task->is.ledger, g_array_index(lost.runs, struct run, i));
    for (guint i = 0; i < lost.outputs->len; i++) {
        const char *name = g_array_index(lost.outputs, struct task_output, i).name;
        yield_note_stray(task, name);
        names_put(task_shelf(task, SHELF_GONE), progress->next_name++, name);
        if (closing_hook(task, "REGISTER"))
            names_put(task_shelf(task, SHELF_RETRACTED), progress->next_name++, name);
    }
    return true;
}
