#include "common/job.h"

#include "classad/eval.h"
#include "common/instant.h"

int64_t job_lease_ms(const struct classad *job)
{
    int64_t lease_s = classad_integer_of(job, "JobLeaseDuration", DEFAULT_LEASE_S);
    return CLAMP(lease_s, 0, INT32_MAX) * MS_PER_S;
}

struct job_id job_id_of(const struct classad *job)
{
    return (struct job_id){(int32_t)classad_integer_of(job, "ClusterId", 0),
                           (int32_t)classad_integer_of(job, "ProcId", 0)};
}

static bool parse_part(const char *text, guint64 least, int32_t *part)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, least, INT32_MAX, &number, NULL))
        return false;
    *part = (int32_t)number;
    return true;
}

bool job_id_parse(const char *text, struct job_id *id)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 2);
    id->proc = EVERY_PROC;
    return parts[0] && parse_part(parts[0], 1, &id->cluster) &&
           (!parts[1] || parse_part(parts[1], 0, &id->proc));
}

bool job_accepts_eviction(const struct classad *job)
{
    return classad_boolean_of(job, "Evictable", false) ||
           classad_boolean_of(job, "NiceUser", false);
}
