#include "classad/eval/program.h"
#include "classad/syntax/intern.h"

struct classad_program *classad_program_of(const struct classad_expr *expr)
{
    struct classad_expr *node = (struct classad_expr *)expr;
    if (!node->program)
        node->program = g_new0(struct classad_program, 1);
    return node->program;
}

void classad_program_destroy(struct classad_program *program)
{
    if (!program)
        return;
    g_free(program->dependencies.names);
    g_free(program->code);
    g_free(program);
}

bool classad_is_conditional(const struct classad_expr *node)
{
    return node->kind == NODE_CONDITIONAL ||
           (node->kind == NODE_CALL && node->count == 3 &&
            g_ascii_strcasecmp(node->name->text, "ifThenElse") == 0);
}

/* Returns where the instruction stands. */
static size_t emit(GArray *code, enum opcode opcode, enum classad_operator op,
                   const struct classad_expr *node)
{
    struct instruction instruction = {.opcode = opcode, .op = op, .node = node};
    g_array_append_val(code, instruction);
    return code->len - 1;
}

static void aim_here(GArray *code, size_t jump)
{
    g_array_index(code, struct instruction, jump).operand = code->len;
}

static void compile(GArray *code, const struct classad_expr *node);

static void compile_binary(GArray *code, const struct classad_expr *node)
{
    const struct classad_expr *right = classad_node_bare(node->children[1]);
    compile(code, node->children[0]);
    if (right->kind == NODE_LITERAL) {
        emit(code, DO_BINARY_CONSTANT, node->op, right);
        return;
    }
    bool lazy = classad_is_lazy(node->op);
    size_t skip = lazy ? emit(code, DO_SHORT_CIRCUIT, node->op, NULL) : 0;
    compile(code, right);
    emit(code, DO_BINARY, node->op, NULL);
    if (lazy)
        aim_here(code, skip);
}

static void compile_conditional(GArray *code, const struct classad_expr *node)
{
    compile(code, node->children[0]);
    size_t to_else = emit(code, DO_BRANCH, OP_NONE, NULL);
    compile(code, node->children[1]);
    size_t to_end = emit(code, DO_JUMP, OP_NONE, NULL);
    aim_here(code, to_else);
    compile(code, node->children[2]);
    aim_here(code, to_end);
}

static void compile_call(GArray *code, const struct classad_expr *node)
{
    const struct function *function = classad_function_named(node->name->text);
    if (!function || (int)node->count < function->least_args ||
        (int)node->count > function->most_args) {
        emit(code, DO_FAIL, OP_NONE, NULL);
        return;
    }
    size_t first = function->quotes_first && node->count > 0;
    for (size_t i = first; i < node->count; i++)
        compile(code, node->children[i]);
    if (first)
        emit(code, DO_QUOTE, OP_NONE, node->children[0]);
    struct instruction call = {
        .opcode = DO_CALL, .operand = node->count - first, .function = function};
    g_array_append_val(code, call);
}

static void compile_selection(GArray *code, const struct classad_expr *node)
{
    const struct classad_expr *base = classad_node_bare(node->children[0]);
    enum classad_word word = base->kind == NODE_NAME ? classad_string_word(base->name) : WORD_NONE;
    if (base == node->children[0] && (word == WORD_MY || word == WORD_TARGET)) {
        emit(code, DO_SCOPED, OP_NONE, node);
        return;
    }
    compile(code, base);
    emit(code, DO_SELECT, OP_NONE, node);
}

static void compile(GArray *code, const struct classad_expr *node)
{
    static const enum opcode pushes[] = {
        [NODE_LITERAL] = DO_CONSTANT, [NODE_NAME] = DO_NAME,     [NODE_ROOT_NAME] = DO_ROOT_NAME,
        [NODE_LIST] = DO_LIST,        [NODE_RECORD] = DO_RECORD,
    };
    node = classad_node_bare(node);
    if (classad_is_conditional(node)) {
        compile_conditional(code, node);
    } else if (node->kind == NODE_BINARY) {
        compile_binary(code, node);
    } else if (node->kind == NODE_CALL) {
        compile_call(code, node);
    } else if (node->kind == NODE_SELECT) {
        compile_selection(code, node);
    } else if (node->kind == NODE_UNARY || node->kind == NODE_SUBSCRIPT) {
        for (size_t i = 0; i < node->count; i++)
            compile(code, node->children[i]);
        emit(code, node->kind == NODE_UNARY ? DO_UNARY : DO_SUBSCRIPT, node->op, NULL);
    } else {
        emit(code, pushes[node->kind], OP_NONE, node);
    }
}

const struct instruction *classad_compile(const struct classad_expr *expr)
{
    struct classad_program *program = classad_program_of(expr);
    if (!program->code) {
        g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct instruction));
        compile(code, expr);
        emit(code, DO_RETURN, OP_NONE, NULL);
        program->code = g_memdup2(code->data, code->len * sizeof(struct instruction));
    }
    return program->code;
}
