/* The tokens of an expression. */

%top{
#include <errno.h>

#include "classad/syntax/grammar.h"

#define YYSTYPE CLASSAD_YYSTYPE
#define YY_FATAL_ERROR(message) g_error("%s", message)
}

%option reentrant bison-bridge prefix="classad_yy" extra-type="struct parse *"
%option full case-insensitive 8bit never-interactive nodefault noinput nounput noyywrap warn
%x STRING LONG_STRING QUOTED_NAME COMMENT

%{
/* A string or comment is one token, however many rules it takes. */
#define YY_USER_ACTION \
    if (YY_START == INITIAL) \
        parse->token_start = parse->scanned; \
    parse->scanned += (size_t)yyleng;

#define OPERAND(token) return parse->after_operand = true, (token)
#define PUNCTUATION(token) return parse->after_operand = false, (token)
#define OPERATOR(token, op) return parse->after_operand = false, yylval->token = (op), token
#define CONSTANT(value) \
    do { \
        yylval->TOKEN_LITERAL = classad_parse_literal(parse, value); \
        OPERAND(TOKEN_LITERAL); \
    } while (0)
#define FAIL(...) return classad_parse_fail(parse, __VA_ARGS__), TOKEN_CLASSAD_YYerror

/* After an operand, the minus in front of a number is a token of its own. */
#define SPLIT_OFF_MINUS() \
    if (*yytext == '-' && parse->after_operand) { \
        parse->scanned -= (size_t)yyleng - 1; \
        yyless(1); \
        PUNCTUATION('-'); \
    }

static void begin_quoted(struct parse *parse)
{
    parse->quoted = parse->quoted ? g_string_truncate(parse->quoted, 0) : g_string_new(NULL);
}

#define BEGIN_STRING() \
    begin_quoted(parse); \
    BEGIN(parse->syntax == CLASSAD_SYNTAX_LONG ? LONG_STRING : STRING)

static struct classad_expr *string_literal(struct parse *parse, const char *text, size_t length)
{
    struct classad_string string = {text, (uint32_t)length, 0};
    return classad_parse_literal(parse,
                                 (struct classad_value){.type = CLASSAD_STRING, .string = &string});
}

static bool comes_quote(const struct parse *parse)
{
    size_t next = parse->scanned;
    while (next < parse->length && strchr(" \t\r\n\f\v", parse->text[next]))
        next++;
    return next < parse->length && parse->text[next] == '"';
}

static char unescaped(char letter)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    const char *known = strchr(letters, letter);
    return known ? controls[known - letters] : letter;
}
%}

BLANK    [ \t\r\n\f\v]
DIGITS   [0-9]+
EXPONENT e[-+]?{DIGITS}
REAL     {DIGITS}?\.{DIGITS}{EXPONENT}?|{DIGITS}{EXPONENT}

%%
    struct parse *parse = yyextra;
    (void)yy_fatal_error;

{BLANK}+|"//".*         ;
"/*"                    BEGIN(COMMENT);
<COMMENT>{
    "*/"                BEGIN(INITIAL);
    [^*]+|"*"           ;
    <<EOF>>             FAIL("a comment is not closed");
}

-?(0|[1-9][0-9]*)       {
                            SPLIT_OFF_MINUS();
                            errno = 0;
                            int64_t integer = g_ascii_strtoll(yytext, NULL, 10);
                            if (errno == ERANGE)
                                FAIL("%.40s does not fit in 64 bits", yytext);
                            CONSTANT(classad_integer(integer));
                        }
-?{REAL}                {
                            SPLIT_OFF_MINUS();
                            CONSTANT(classad_real(g_ascii_strtod(yytext, NULL)));
                        }
-?{DIGITS}              FAIL("syntax error at `%.40s`: an integer has no leading zero", yytext);
-?{DIGITS}\.            FAIL("syntax error at `%.40s`: a digit must follow the point", yytext);

true                    CONSTANT(classad_boolean(true));
false                   CONSTANT(classad_boolean(false));
undefined               CONSTANT(CLASSAD_UNDEFINED_VALUE);
error                   CONSTANT(CLASSAD_ERROR_VALUE);

is|"=?="                OPERATOR(TOKEN_EQUALITY, OP_IS);
isnt|"=!="              OPERATOR(TOKEN_EQUALITY, OP_IS_NOT);
"=="                    OPERATOR(TOKEN_EQUALITY, OP_EQUAL);
"!="                    OPERATOR(TOKEN_EQUALITY, OP_NOT_EQUAL);
"<"                     OPERATOR(TOKEN_ORDERING, OP_LESS);
"<="                    OPERATOR(TOKEN_ORDERING, OP_LESS_OR_EQUAL);
">"                     OPERATOR(TOKEN_ORDERING, OP_GREATER);
">="                    OPERATOR(TOKEN_ORDERING, OP_GREATER_OR_EQUAL);
"<<"                    OPERATOR(TOKEN_SHIFT, OP_SHIFT_LEFT);
">>"                    OPERATOR(TOKEN_SHIFT, OP_SHIFT_RIGHT);
">>>"                   OPERATOR(TOKEN_SHIFT, OP_SHIFT_RIGHT_UNSIGNED);
"*"                     OPERATOR(TOKEN_PRODUCT, OP_MULTIPLY);
"/"                     OPERATOR(TOKEN_PRODUCT, OP_DIVIDE);
"%"                     OPERATOR(TOKEN_PRODUCT, OP_REMAINDER);
"||"                    PUNCTUATION(TOKEN_OR);
"&&"                    PUNCTUATION(TOKEN_AND);
"?:"                    PUNCTUATION(TOKEN_DEFAULT);
[-+!~&|^?:.,;=({[]      PUNCTUATION(*yytext);
[])}]                   OPERAND(*yytext);

[a-z_][a-z0-9_]*        {
                            yylval->TOKEN_NAME = classad_parse_name(parse, yytext, (size_t)yyleng);
                            OPERAND(TOKEN_NAME);
                        }

\"[^"\\]*\"             {
                            /* The usual string, which has no escape and nothing to join. */
                            if (!comes_quote(parse)) {
                                yylval->TOKEN_LITERAL =
                                    string_literal(parse, yytext + 1, (size_t)yyleng - 2);
                                OPERAND(TOKEN_LITERAL);
                            }
                            parse->scanned -= (size_t)yyleng - 1;
                            yyless(1);
                            BEGIN_STRING();
                        }
\"                      BEGIN_STRING();
'                       begin_quoted(parse); BEGIN(QUOTED_NAME);

<STRING,LONG_STRING>{
    [^"\\]+             g_string_append_len(parse->quoted, yytext, yyleng);
    \"{BLANK}*\"        ; /* adjacent strings join */
    \"                  {
                            BEGIN(INITIAL);
                            yylval->TOKEN_LITERAL =
                                string_literal(parse, parse->quoted->str, parse->quoted->len);
                            OPERAND(TOKEN_LITERAL);
                        }
    <<EOF>>             FAIL("a string is not closed");
}

<LONG_STRING>\\\"       {
                            /* The last quote of all closes the string: "C:\dir\" */
                            bool closes = parse->scanned == parse->length;
                            g_string_append_c(parse->quoted, closes ? '\\' : '"');
                            if (closes) {
                                parse->scanned--;
                                yyless(1);
                            }
                        }

<QUOTED_NAME>{
    [^'\\]+             g_string_append_len(parse->quoted, yytext, yyleng);
    '                   {
                            BEGIN(INITIAL);
                            if (parse->quoted->len == 0)
                                FAIL("a name cannot be empty");
                            yylval->TOKEN_NAME =
                                classad_parse_name(parse, parse->quoted->str, parse->quoted->len);
                            OPERAND(TOKEN_NAME);
                        }
    <<EOF>>             FAIL("a quoted name is not closed");
}

<STRING,QUOTED_NAME>{
    \\([0-3][0-7]{0,2}|[4-7][0-7]?) {
                            char byte = (char)strtol(yytext + 1, NULL, 8);
                            if (!byte)
                                FAIL("a string cannot hold a NUL byte");
                            g_string_append_c(parse->quoted, byte);
                        }
    \\(.|\n)            g_string_append_c(parse->quoted, unescaped(yytext[1]));
}

<STRING,LONG_STRING,QUOTED_NAME>\\ g_string_append_c(parse->quoted, '\\');

.                       return TOKEN_CLASSAD_YYUNDEF;
<<EOF>>                 parse->token_start = parse->length; return TOKEN_YYEOF;

%%

void classad_parse_run(struct parse *parse)
{
    yyscan_t scanner = NULL;
    if (yylex_init_extra(parse, &scanner) != 0)
        g_error("out of memory");
    yy_scan_bytes(parse->text, (int)parse->length, scanner);
    classad_yyparse(parse, scanner);
    yylex_destroy(scanner);
}
