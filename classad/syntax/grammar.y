/* The grammar of one expression. */

%define api.pure full
%define api.prefix {classad_yy}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%parse-param {struct parse *parse}
%param {void *scanner}
%expect 0

%code requires {
#include "classad/syntax/parse.h"
}

%code provides {
int classad_yylex(CLASSAD_YYSTYPE *yylval_param, void *yyscanner);
}

%code {
/* A level of nesting takes up to five places on the stack, as in [ a = 1; b = [ ... */
#define YYMAXDEPTH (6 * CLASSAD_MAX_EXPR_DEPTH)

#define MAKE(result, node) do { if (!((result) = (node))) YYABORT; } while (0)
#define NODE(result, ...) MAKE(result, classad_parse_node(parse, __VA_ARGS__))
#define UNARY(result, op, a) NODE(result, NODE_UNARY, op, NULL, a, NULL, NULL)
#define BINARY(result, a, op, b) NODE(result, NODE_BINARY, op, NULL, a, b, NULL)
#define CLOSE(result, ...) MAKE(result, classad_parse_close(parse, __VA_ARGS__))
#define PUSH(element) g_ptr_array_add(parse->pending, element)

static void yyerror(struct parse *parse, G_GNUC_UNUSED void *scanner, const char *message)
{
    if (g_str_equal(message, "memory exhausted"))
        classad_parse_fail(parse, "the expression is more than %d levels deep",
                           CLASSAD_MAX_EXPR_DEPTH);
    else
        classad_parse_fail_unexpected(parse);
}
}

%token <struct classad_expr *> LITERAL NAME
%token <enum classad_operator> EQUALITY ORDERING SHIFT PRODUCT
%token OR "||" AND "&&" DEFAULT "?:"
%nterm <struct classad_expr *> expr tight postfix
%nterm <size_t> elements arguments attributes

%right '?' ':'
%left "||"
%left "&&"
%left '|'
%left '^'
%left '&'
%left EQUALITY
%left ORDERING
%left SHIFT
%left '+' '-'
%left PRODUCT
%precedence PREFIX

%%

whole: expr                     { parse->result = $1; (void)yynerrs; }

expr: expr '?' expr ':' expr    { NODE($$, NODE_CONDITIONAL, OP_NONE, NULL, $1, $3, $5); }
    | expr '?' ':' expr         { BINARY($$, $1, OP_DEFAULT_LOOSE, $4); }
    | expr "||" expr            { BINARY($$, $1, OP_OR, $3); }
    | expr "&&" expr            { BINARY($$, $1, OP_AND, $3); }
    | expr '|' expr             { BINARY($$, $1, OP_BIT_OR, $3); }
    | expr '^' expr             { BINARY($$, $1, OP_BIT_XOR, $3); }
    | expr '&' expr             { BINARY($$, $1, OP_BIT_AND, $3); }
    | expr EQUALITY expr        { BINARY($$, $1, $2, $3); }
    | expr ORDERING expr        { BINARY($$, $1, $2, $3); }
    | expr SHIFT expr           { BINARY($$, $1, $2, $3); }
    | expr '+' expr             { BINARY($$, $1, OP_ADD, $3); }
    | expr '-' expr             { BINARY($$, $1, OP_SUBTRACT, $3); }
    | expr PRODUCT expr         { BINARY($$, $1, $2, $3); }
    | '+' expr %prec PREFIX     { UNARY($$, OP_POSITIVE, $2); }
    | '-' expr %prec PREFIX     { UNARY($$, OP_NEGATE, $2); }
    | '!' expr %prec PREFIX     { UNARY($$, OP_NOT, $2); }
    | '~' expr %prec PREFIX     { UNARY($$, OP_COMPLEMENT, $2); }
    | tight

/* Written as one token, ?: binds tighter than any other operator. */
tight: postfix "?:" tight       { BINARY($$, $1, OP_DEFAULT, $3); }
     | postfix

postfix: LITERAL
       | NAME
       | '.' NAME               { NODE($$, NODE_ROOT_NAME, OP_NONE, $2, NULL, NULL, NULL); }
       | postfix '.' NAME       { NODE($$, NODE_SELECT, OP_NONE, $3, $1, NULL, NULL); }
       | postfix '[' expr ']'   { NODE($$, NODE_SUBSCRIPT, OP_NONE, NULL, $1, $3, NULL); }
       | '(' expr ')'           { NODE($$, NODE_PARENS, OP_NONE, NULL, $2, NULL, NULL); }
       | NAME '(' ')'           { CLOSE($$, NODE_CALL, $1, 0); }
       | NAME '(' arguments ')' { CLOSE($$, NODE_CALL, $1, $3); }
       | '{' '}'                { CLOSE($$, NODE_LIST, NULL, 0); }
       | '{' elements '}'       { CLOSE($$, NODE_LIST, NULL, $2); }
       | '[' ']'                { CLOSE($$, NODE_RECORD, NULL, 0); }
       | '[' spare attributes spare ']' { CLOSE($$, NODE_RECORD, NULL, $3); }

elements: expr                  { PUSH($1); $$ = 1; }
        | elements ',' expr     { PUSH($3); $$ = $1 + 1; }

arguments: expr                 { PUSH($1); $$ = 1; }
         | arguments ',' expr   { PUSH($3); $$ = $1 + 1; }
         | arguments ';' expr   { PUSH($3); $$ = $1 + 1; }

attributes: NAME '=' expr       { PUSH($1); PUSH($3); $$ = 2; }
          | attributes semicolons NAME '=' expr { PUSH($3); PUSH($5); $$ = $1 + 2; }

semicolons: ';' | semicolons ';'
spare: %empty | semicolons
