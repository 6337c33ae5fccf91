#include "common/nodes.h"

#include "classad/eval.h"
#include "common/config/text.h"

#define NOWHERE_FILE "/dev/null"

const char *const node_launch_names[] = {"each", "first", "mpirun", NULL};

enum node_launch job_node_launch(const struct classad *job)
{
    const char *name = classad_string_of(job, NODE_LAUNCH_ATTRIBUTE, "");
    for (enum node_launch launch = 0; launch < NODE_LAUNCH_COUNT; launch++)
        if (text_same(name, node_launch_names[launch]))
            return launch;
    return classad_get(job, RANKS_ATTRIBUTE) ? LAUNCH_MPIRUN : LAUNCH_EACH;
}

int32_t job_node_count(const struct classad *job)
{
    const struct classad_expr *expr = classad_get(job, NODE_COUNT_ATTRIBUTE);
    const struct classad_value *count = classad_expr_literal(expr);
    if (!expr)
        return 1;
    bool is_sound = count && count->type == CLASSAD_INTEGER && count->integer >= 1 &&
                    count->integer <= NODE_LIMIT;
    return is_sound ? (int32_t)count->integer : 0;
}

int32_t job_node(const struct classad *job)
{
    int32_t count = job_node_count(job);
    int64_t node = count > 1 ? classad_integer_of(job, NODE_ATTRIBUTE, 0) : 0;
    return node > 0 && node < count ? (int32_t)node : 0;
}

bool job_awaits_all_nodes(const struct classad *job)
{
    return job_node_launch(job) == LAUNCH_EACH &&
           text_same(classad_string_of(job, "ParallelShutdownPolicy", ""), "WAIT_FOR_ALL");
}

static void set_stream_apart(struct classad *ad, const char *stream, int32_t node)
{
    const char *path = classad_string_of(ad, stream, NOWHERE_FILE);
    if (!*path || g_str_equal(path, NOWHERE_FILE) || strstr(path, NODE_MACRO))
        return;
    g_autofree char *own = g_strdup_printf("%s.node%d", path, node);
    classad_set_string(ad, stream, own);
}

struct classad *job_node_ad(const struct classad *job, int32_t node)
{
    struct classad *ad = classad_copy(job);
    classad_set_integer(ad, NODE_ATTRIBUTE, node);
    classad_remove(ad, "ClaimedNodes"); /* long lists, which no machine reads */
    classad_remove(ad, "AllRemoteHosts");
    if (node == 0)
        return ad;
    if (job_node_launch(job) == LAUNCH_EACH) {
        set_stream_apart(ad, "Out", node);
        set_stream_apart(ad, "Err", node);
        return ad;
    }
    classad_set_string(ad, "In", NOWHERE_FILE);
    classad_set_string(ad, "Out", NOWHERE_FILE);
    classad_set_string(ad, "Err", NOWHERE_FILE);
    classad_set_string(ad, "TransferOutput", "");
    return ad;
}
