#include "startd/usher/post.h"

#include "classad/files.h"
#include "classad/words.h"
#include "common/host.h"
#include "startd/usher/order.h"

static char **words_of(const struct classad *order, const char *name)
{
    struct classad_error fault;
    char **words = classad_words_split(classad_string_of(order, name, ""), &fault);
    return words ? words : g_new0(char *, 1);
}

struct post *post_read(const char *path, struct error *err)
{
    OWNED(classad_context) *context = host_context_create(0);
    OWNED(classad) *order = host_read_ad(context, path);
    struct dialling dialling = {0};
    if (!order || !dialling_parse_claim(&dialling, classad_string_of(order, ORDER_CLAIM, ""))) {
        error_set(err, "cannot read %s", path);
        return NULL;
    }
    struct post *post = g_new(struct post, 1);
    *post = (struct post){
        .dialling = dialling,
        .gateway = g_strdup(classad_string_of(order, ORDER_GATEWAY, "")),
        .scratch_dir = g_path_get_dirname(path),
        .nodes = (int32_t)classad_integer_of(order, ORDER_NODES, 1),
        .launch = (enum node_launch)classad_integer_of(order, ORDER_LAUNCH, LAUNCH_EACH),
        .awaits_all = classad_boolean_of(order, ORDER_AWAITS_ALL, false),
        .hosts = words_of(order, ORDER_HOSTS),
        .before = words_of(order, ORDER_BEFORE),
        .after = words_of(order, ORDER_AFTER),
    };
    return post;
}

void post_destroy(struct post *post)
{
    if (!post)
        return;
    g_free(post->gateway);
    g_free(post->scratch_dir);
    g_strfreev(post->hosts);
    g_strfreev(post->before);
    g_strfreev(post->after);
    g_free(post);
}

bool post_summon(const struct post *post, int32_t node, enum summons_kind kind, const char *text,
                 struct error *err)
{
    struct dialling dialling = {post->gateway, post->dialling.id, .node = node};
    return summons_send(dialling, kind, text, err);
}
