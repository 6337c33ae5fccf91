#include "tools/simulator/calendar.h"

static bool is_sooner(struct ending a, struct ending b)
{
    return a.at_ms != b.at_ms ? a.at_ms < b.at_ms : job_id_compare(a.job, b.job) < 0;
}

void calendar_add(GArray *calendar, struct ending ending)
{
    guint place = calendar->len;
    g_array_append_val(calendar, ending);
    struct ending *all = (struct ending *)calendar->data;
    for (; place > 0 && is_sooner(ending, all[(place - 1) / 2]); place = (place - 1) / 2)
        all[place] = all[(place - 1) / 2];
    all[place] = ending;
}

const struct ending *calendar_first(const GArray *calendar)
{
    return calendar->len ? (const struct ending *)calendar->data : NULL;
}

void calendar_drop_first(GArray *calendar)
{
    struct ending *all = (struct ending *)calendar->data;
    guint count = calendar->len - 1, place = 0;
    for (guint child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && is_sooner(all[child + 1], all[child]);
        if (!is_sooner(all[child], all[count]))
            break;
        all[place] = all[child];
        place = child;
    }
    all[place] = all[count];
    g_array_set_size(calendar, count);
}
