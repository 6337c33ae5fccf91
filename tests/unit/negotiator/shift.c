#include "tests/unit/negotiator/shift.h"

#include "common/config/text.h"

static char **of_running_jobs(struct stage *stage, const char *text)
{
    g_autofree char *if_running = g_strdup_printf("JobStatus == 2 ? (%s) : \"\"", text);
    g_autofree char *words = stage_list(stage, QUERY_JOBS, if_running);
    return text_split(words, " ");
}

static GArray *running_claims(struct stage *stage)
{
    GArray *claims = g_array_new(false, false, sizeof(struct claim_id));
    g_auto(GStrv) ids = of_running_jobs(stage, "strcat(ClusterId, \".\", ProcId)");
    g_auto(GStrv) attempts = of_running_jobs(stage, "NumJobMatches");
    for (size_t i = 0; ids[i]; i++) {
        struct claim_id claim = {.attempt = (int32_t)g_ascii_strtoll(attempts[i], NULL, 10)};
        g_assert_true(job_id_parse(ids[i], &claim.job));
        g_array_append_val(claims, claim);
    }
    return claims;
}

void shift_join(struct stage *stage, int cores)
{
    g_autoptr(GArray) claims = running_claims(stage);
    g_autofree char *size = g_strdup_printf("Cpus = %d", cores);
    stage_join(stage, N0, size, (struct claim_id *)claims->data, claims->len);
}

void shift_change(struct stage *stage)
{
    g_autoptr(GArray) claims = running_claims(stage);
    for (size_t i = 0; i < claims->len; i++)
        stage_end(stage, N0, g_array_index(claims, struct claim_id, i), CLAIM_EXITED);
}

void shift_adjust(struct stage *stage, enum adjustment what, const char *name, double value,
                  int64_t seconds)
{
    struct adjust_message adjust = {what, g_strdup(name), value, seconds * MS_PER_S};
    stage_send(stage, N1, (struct message){.kind = MESSAGE_ADJUST, .adjust = adjust});
}

char *shift_census(struct stage *stage, const char *text)
{
    g_auto(GStrv) values = of_running_jobs(stage, text);
    qsort(values, g_strv_length(values), sizeof *values, text_compare_elements);
    GString *census = g_string_new(NULL);
    for (char **first = values, **next = values; *first; first = next) {
        while (*next && g_str_equal(*next, *first))
            next++;
        g_string_append_printf(census, "%s%s=%td", census->len ? " " : "", *first, next - first);
    }
    return g_string_free(census, false);
}
