#include "negotiator/core/overview/figures.h"

/* The kinds come just before those who use them, so that few have gone meanwhile. */
static bool (*const legs[])(struct tour *) = {
    tour_queue,    tour_locality, tour_submitters, tour_groups,  tour_holds,
    tour_machines, tour_kinds,    tour_idle_cores, tour_reasons,
};

struct tour *tour_create(struct negotiator *negotiator)
{
    struct tour *tour = g_new(struct tour, 1);
    *tour = (struct tour){
        .negotiator = negotiator,
        .overview = overview_create(),
        .racks = g_hash_table_new(NULL, NULL),
        .machine_at = g_ptr_array_new(),
        .kinds = g_array_new(false, false, sizeof(struct kind)),
        .held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    tour->overview->host =
        overview_text(tour->overview, negotiator->setup.settings->host.full_hostname);
    return tour;
}

void tour_destroy(struct tour *tour)
{
    if (!tour)
        return;
    overview_destroy(tour->overview);
    g_bytes_unref(tour->cursor);
    g_hash_table_unref(tour->racks);
    g_ptr_array_unref(tour->machine_at);
    classad_rows_finish(&tour->inquiry.rows);
    g_free(tour->inquiry.unexplained);
    g_array_unref(tour->kinds);
    g_hash_table_unref(tour->held);
    g_free(tour->next_machine);
    g_free(tour);
}

struct overview *tour_step(struct tour *tour, int64_t now_ms)
{
    tour->now_ms = now_ms;
    if (!tour->overview->time_ms)
        tour->overview->time_ms = now_ms;
    if (!legs[tour->leg](tour))
        return NULL;
    tour->place = 0;
    g_clear_pointer(&tour->cursor, g_bytes_unref);
    return ++tour->leg == G_N_ELEMENTS(legs) ? g_steal_pointer(&tour->overview) : NULL;
}
