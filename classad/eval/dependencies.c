/* dependencies.c: what an expression can read, found from its text alone. */
#include "classad/eval/program.h"
#include "classad/syntax/intern.h"
#include "classad/syntax/name_set.h"

struct survey {
    struct name_set names;
    unsigned traits;
};

/* MY or TARGET as a value, rather than before a dot, gives access to attributes by any name. */
static void note_name(struct survey *survey, const struct classad_string *name, bool before_dot)
{
    enum classad_word word = classad_string_word(name);
    if (word == WORD_CURRENT_TIME)
        survey->traits |= CLASSAD_READS_CLOCK;
    else if (word != WORD_NONE && !before_dot)
        survey->traits |= CLASSAD_READS_ANY_NAME;
    name_set_add(&survey->names, name);
}

static void note_node(struct survey *survey, const struct classad_expr *node, bool before_dot)
{
    node = classad_node_bare(node);
    if (node->kind == NODE_LITERAL)
        return;
    size_t step = node->kind == NODE_RECORD ? 2 : 1; /* a record's own names are not read */
    for (size_t i = step - 1; i < node->count; i += step)
        note_node(survey, node->children[i], node->kind == NODE_SELECT);

    if (node->kind == NODE_CALL) {
        const struct function *function = classad_function_named(node->name->text);
        survey->traits |= function ? function->traits : 0;
    } else if (node->kind != NODE_RECORD && node->name) {
        note_name(survey, node->name, before_dot);
    }
}

const struct classad_dependencies *classad_expr_dependencies(const struct classad_expr *expr)
{
    static const struct classad_dependencies none;
    if (expr->kind == NODE_LITERAL)
        return &none;
    struct classad_program *program = classad_program_of(expr);
    if (!program->is_surveyed) {
        struct survey survey = {0};
        note_node(&survey, expr, false);
        program->dependencies = (struct classad_dependencies){survey.traits, survey.names.count,
                                                              g_steal_pointer(&survey.names.names)};
        program->is_surveyed = true;
        name_set_finish(&survey.names);
    }
    return &program->dependencies;
}
