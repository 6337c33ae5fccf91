#include "tools/why/show.h"

#include <inttypes.h>
#include <stdio.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "common/job.h"
#include "common/words.h"
#include "tools/table.h"

/* Of a list of literals. Undefined past its end. */
static struct classad_value item_of(const struct classad *ad, const char *name, size_t index)
{
    struct classad_value list = classad_eval_attribute(name, (struct classad_env){.my = ad});
    bool is_there = list.type == CLASSAD_LIST && list.list->exprs && index < list.list->count;
    const struct classad_value *item =
        is_there ? classad_expr_literal(list.list->exprs[index]) : NULL;
    return item ? *item : CLASSAD_UNDEFINED_VALUE;
}

static const char *text_of(const struct classad *ad, const char *name, size_t index)
{
    struct classad_value item = item_of(ad, name, index);
    return item.type == CLASSAD_STRING ? item.string->text : NULL;
}

static void print_line(const char *before, const char *text, const char *after)
{
    g_autofree char *printable = printable_text(text);
    printf("%s%s%s\n", before, printable, after);
}

static void print_lines(const struct classad *ad, const char *name, const char *indent)
{
    for (size_t i = 0; text_of(ad, name, i); i++)
        print_line(indent, text_of(ad, name, i), "");
}

static char *subject_of(const struct classad *ad)
{
    if (!classad_get(ad, "ClusterId"))
        return g_strconcat(classad_string_of(ad, "Machine", ""), " ", NULL);
    struct job_id id = job_id_of(ad);
    int64_t alike = classad_integer_of(ad, "Alike", 0);
    if (alike == 0)
        return g_strdup_printf("Job %d.%d ", id.cluster, id.proc);
    return g_strdup_printf("Job %d.%d, like %s, ", id.cluster, id.proc,
                           count_words(alike, "other").text);
}

void show_explanation(const struct classad *ad, bool with_commands)
{
    g_autofree char *subject = subject_of(ad);
    g_autofree char *headline = g_strconcat(subject, classad_string_of(ad, "Summary", ""), NULL);
    print_line("", headline, ".");
    print_lines(ad, "Details", "  ");
    if (*classad_string_of(ad, "Remedy", ""))
        print_line("", classad_string_of(ad, "Remedy", ""), "");
    if (with_commands)
        print_lines(ad, "Commands", "    ");
}

static bool differs(const GPtrArray *ads, const char *name)
{
    for (guint i = 1; i < ads->len; i++)
        if (classad_get(ads->pdata[i], name) != classad_get(ads->pdata[0], name))
            return true;
    return false;
}

static void add_term(struct table *table, struct classad_value value)
{
    if (classad_is_number(value))
        table_add(table, "%.10g", classad_number_or(value, 0));
    else
        table_add(table, value.type == CLASSAD_UNDEFINED ? "undefined" : "error");
}

/* The pool's own ranks are shown where they tell these machines apart. */
static void print_rank_table(const GPtrArray *ads, size_t term_count)
{
    const char *const ranks[] = {"PreJobRank", "Rank", "PostJobRank"};
    const bool is_shown[] = {differs(ads, ranks[0]), true, differs(ads, ranks[2])};
    OWNED(table) *table = table_create("Machine Room", "  ");
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
        if (is_shown[i])
            table_add_column(table, ranks[i], true);
    for (size_t i = 0; i < term_count; i++)
        table_add_column(table, (char[]){(char)('A' + i), '\0'}, true);
    for (guint row = 0; row < ads->len; row++) {
        const struct classad *ad = ads->pdata[row];
        table_add(table, "%s", classad_string_of(ad, "Machine", ""));
        table_add(table, classad_boolean_of(ad, "HasRoom", false) ? "yes" : "no");
        for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
            if (is_shown[i])
                table_add(table, "%.10g", classad_real_of(ad, ranks[i], 0));
        for (size_t i = 0; i < term_count; i++)
            add_term(table, item_of(ad, "TermValues", i));
    }
    table_flush(table);
}

static bool has_void_term(const GPtrArray *ads, size_t term_count)
{
    for (guint row = 0; row < ads->len; row++)
        for (size_t i = 0; i < term_count; i++)
            if (!classad_is_number(item_of(ads->pdata[row], "TermValues", i)))
                return true;
    return false;
}

void show_ranks(const GPtrArray *ads)
{
    const struct classad *first = ads->pdata[0];
    size_t count = 0;
    while (text_of(first, "Terms", count))
        count++;
    print_rank_table(ads, count);
    putchar('\n');
    for (size_t i = 0; i < count; i++)
        print_line(words_of("%c = ", (char)('A' + i)).text, text_of(first, "Terms", i), "");
    if (count == 0)
        puts("The job has no rank of its own, so the pool's ranks decide.");
    if (has_void_term(ads, count))
        puts("Where a term is not a number, the job's whole Rank counts as 0.");
    if (count > 0 && differs(ads, "PreJobRank"))
        puts("NEGOTIATOR_PRE_JOB_RANK comes first: the job's Rank only breaks its ties.");
}

void show_json(const GPtrArray *ads)
{
    g_autoptr(GString) out = g_string_new(NULL);
    struct classad_writer writer = {CLASSAD_FORMAT_JSON, .out = out};
    for (guint i = 0; i < ads->len; i++)
        classad_writer_add(&writer, ads->pdata[i]);
    classad_writer_finish(&writer);
    fputs(out->str, stdout);
}
