/* listings.c: from CSV and TSV files to what the catalogue knows. */
#include "queue/catalogue/sorter.h"
#include "tests/unit/catalogue/rig.h"
#include "tests/unit/scratch.h"

static struct error err;

static bool load(struct catalogue *catalogue, const char *text)
{
    g_assert_true(g_file_set_contents("in.csv", text, -1, NULL));
    return catalogue_load(catalogue, "in.csv", &err);
}

static size_t count_files(const struct catalogue *catalogue)
{
    g_autoptr(GPtrArray) names = catalogue_names(catalogue, CATALOGUE_FILES, NULL, "", SIZE_MAX);
    return names->len;
}

static void test_every_form_means_the_same(void)
{
    static const char *const forms[] = {
        "file,size,machine,events\na,1234567,n1,20\nb,3,n1,\na,1234567,n2,\n",
        "\xEF\xBB\xBF"
        "file,size,machine,events\r\na,1234567,n1,20\r\nb,3,n1,\r\na,1234567,n2,",
        "file,size,machine,events\ra,1234567,n1,20\rb,3,n1\ra,1234567,n2\r",
        "LFN\tSize (bytes)\tHost "
        "Name\tnEvents\na\t1234567\tN1\t20\nb\t3\tn1\t\\N\na\t1234567\tn2\tNULL\n",
        "sep=;\nFile;Size;Node;Events;\na;1.234.567;n1;20,0;\n;;;;\nb;3;n1;;\na;1 234 567;n2;-;\n",
        "file|size|machine|events\na | 1234567 | n1 | 20\n \nb | 3 | n1 | n/a\na | 1234567 | n2 "
        "|\n",
        "\"file\",\"size\",\"machine\",\"events\"\n\"a\",\"1,234,567\",\"n1\",\"20\"\n\"b\",3,n1,"
        "\"\"\n"
        "a,1234567,n2,#N/A\n",
        ",events,note,machine,size,file\n0,20.0,\"two\nlines\",n1,1234567.0,a\n1,NaN,,n1,3,b\n"
        "2,,,n2,1.234567000000000000e+06,a\n",
        "Files on disk,,,\nMade by, a script\n\nfile,size,machine,events\na,1234567,n1,20\n# b, "
        "too\n"
        "b,3,n1,\n#\na,1234567,n2,\nTotal,2469137,,20\n",
        "machine,file,size,events\nn1,a,1234567,20\nn1,b,3,\nSum,,1234570,\nn2,a,1234567,\nSum,,"
        "1234567,\n",
        "#file,size,machine,events\na,1234567,n1,20\na,1234567,n1,20\n"
        "\xEF\xBB\xBF"
        "size,file,machine\n3,b,n1\n1234567,a,n2\n",
    };
    scratch_enter();
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        OWNED(catalogue) *catalogue = catalogue_create_in_memory();
        g_test_message("form %zu", i);
        g_assert_cmpstr(load(catalogue, forms[i]) ? "" : err.cause, ==, "");
        assert_file(catalogue, "a", "1234567 e20 n1: n2:");
        assert_file(catalogue, "b", "3 n1:");
        g_assert_cmpuint(count_files(catalogue), ==, 2);
    }
}

static void test_text_stays_text(void)
{
    scratch_enter();
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    g_assert_true(load(catalogue, "file,size,machine,path,dataset,lumi\n"
                                  "\"a, \"\"b\"\"\",1,n1,/d/$(x) é,007,0\n"
                                  "\"#c#\",2,n1,,NULL,\n"
                                  "caf\xE9,3,,,,\n"
                                  "total,4,n1,,,\n"));
    assert_file(catalogue, "a, \"b\"", "1 007 l0 n1:/d/$(x) é");
    assert_file(catalogue, "#c#", "2 NULL n1:");
    assert_file(catalogue, "caf\xE9", "3");
    assert_file(catalogue, "total", "4 n1:");
    assert_file(catalogue, "Total", "-");
}

static void test_a_path_can_name_its_file(void)
{
    scratch_enter();
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    g_assert_true(load(catalogue, "host\tsize\tpath\track\nn1\t5\t/d/a\tR1\n\t5\ttotal\t\n"));
    g_assert_true(load(catalogue, "Rack,Rack Group\nr1,East\n"));
    assert_file(catalogue, "/d/a", "5 n1:/d/a");
    assert_place(catalogue, "n1", "R1/East");
    g_assert_cmpuint(count_files(catalogue), ==, 1);
}

static void assert_refused(const char *text, const char *expected)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    g_assert_false(load(catalogue, text));
    g_autofree char *message = g_strdup_printf("%d: %s", err.line, err.cause);
    g_autofree char *start = g_strndup(message, strlen(expected));
    g_assert_cmpstr(start, ==, expected);
    g_assert_cmpstr(err.file, ==, "in.csv");
    g_assert_cmpuint(count_files(catalogue), ==, 0);
    assert_place(catalogue, "n1", "-/-");
}

static void test_a_bad_row_is_named(void)
{
    static const char *const rows[][2] = {
        {"b,12 GB,n1\n", "3: size: \"12 GB\" is not a whole number of bytes"},
        {"b,1.23E+09,n1\n", "3: size: \"1.23E+09\" is not a whole number"},
        {"b,1.2345E+02,n1\n", "3: size: \"1.2345E+02\" is not a whole number"},
        {"b,1.234,n1\n", "3: size: \"1.234\" is not a whole number"},
        {"b,-1,n1\n", "3: size: \"-1\" is not a whole number"},
        {"b,NULL,n1\n", "3: size: \"NULL\" is not a whole number"},
        {"b,99999999999999999999999,n1\n", "3: size: 99999999999999999999999 is too large"},
        {"b,,n1\n", "3: a value for file needs one for size"},
        {"b,1,,/d/b\n", "3: a value for path needs one for machine"},
        {",1,n1\n", "3: the row names no file"},
        {"b,1,n1 n2\n", "3: machine: \"n1 n2\" is not a host name"},
        {"b,1,n1,/d/b,r1,more\n", "3: 6 cells under 5 headings"},
        {"\"b,1,n1\nc,1,n1\n", "3: a quote is never closed"},
        {"\"b\nc\",1,n1\n", "3: file: it holds a line break"},
        {"#b,1,n1\n", "3: is this a row or a remark?"},
        {"b,1,n", "3: the listing ends in the middle of a row"},
        {"Total,9\n", "3: this looks like a total, but the sizes above it add up to 7"},
        {"\nz,1\na,8,n2\n", "5: a has the size 8 here, but 7 at in.csv:2"},
        {"a,7,N1,/e/a\n", "3: a has on the same machine the path /e/a here, but /d/a at in.csv:2"},
        {"b,1,n1,,r2\n", "3: n1 has the rack r2 here, but r1 at in.csv:2"},
    };
    scratch_enter();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text =
            g_strconcat("file,size,machine,path,rack\na,7,n1,/d/a,r1\n", rows[i][0], NULL);
        assert_refused(text, rows[i][1]);
    }
}

static void test_a_bad_header_is_named(void)
{
    scratch_enter();
    assert_refused("", "1: there is no header");
    assert_refused("a,7,n1\n", "1: there is no header");
    assert_refused("a,7,n1\nfile,size,machine\n", "1: a row comes before the header");
    assert_refused("file,size (MB),machine\n", "1: the header has the column file, and so needs");
    assert_refused("file,size,host,node\n", "1: \"host\" and \"node\" both head the column");
}

static void test_limits(void)
{
    scratch_enter();
    g_autofree char *longest = g_strnfill(DATA_NAME_LIMIT_BYTES, 'x');
    g_autofree char *longer = g_strconcat(longest, "x", NULL);
    g_autofree char *fits =
        g_strdup_printf("file,size,dataset\n%s,1125899906842624,%s\n", longest, longest);
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    g_assert_true(load(catalogue, fits));
    g_assert_cmpint(catalogue_dataset(catalogue, longest).bytes, ==, DATA_NUMBER_LIMIT);
    assert_file(catalogue, longer, "-");

    g_autofree char *too_long = g_strdup_printf("file,size\n%s,1\n", longer);
    assert_refused(too_long, "2: file: a value of 501 bytes is too long");
    g_autofree char *endless = g_strnfill(2 << 20, 'x');
    assert_refused(endless, "1: a line is longer than 1 MiB");
}

static void test_a_late_contradiction_undoes_what_was_staged(void)
{
    scratch_enter();
    g_autoptr(GString) text = g_string_new("file,size\nz,1\n");
    for (int i = 0; i < 2 * DATA_BATCH_LIMIT; i++)
        g_string_append_printf(text, "f%d,1\n", i);
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    g_assert_false(load(catalogue, g_string_append(text, "z,2\n")->str));
    g_assert_true(load(catalogue, "file,size\na,1\n"));
    g_assert_cmpuint(count_files(catalogue), ==, 1);
}

static void test_sorting_on_disk_keeps_the_order_of_namesakes(void)
{
    enum {
        ROWS = 3000
    };
    OWNED(sorter) *sorter = sorter_create(4096);
    for (int line = 1; line <= ROWS; line++) {
        g_autofree char *name = g_strdup_printf("f%d", line * 7919 % 500);
        OWNED(data_file) *file = data_file_create(name);
        file->bytes = line;
        g_assert_true(sorter_add(sorter, (struct sorted_row){file, {"in.csv", line}}, &err));
    }
    OWNED(data_file) *last = data_file_create("");
    struct sorted_row row;
    for (int i = 0; i < ROWS; i++) {
        g_assert_true(sorter_next(sorter, &row, &err));
        int order = strcmp(last->name, row.file->name);
        g_assert_true(order < 0 || (order == 0 && last->bytes < row.file->bytes));
        g_assert_cmpint(row.file->bytes, ==, row.at.line);
        data_file_destroy(last);
        last = row.file;
    }
    g_assert_true(sorter_next(sorter, &row, &err));
    g_assert_null(row.file);
}

void add_listing_tests(void)
{
    g_test_add_func("/catalogue/listings/forms", test_every_form_means_the_same);
    g_test_add_func("/catalogue/listings/text", test_text_stays_text);
    g_test_add_func("/catalogue/listings/path-as-name", test_a_path_can_name_its_file);
    g_test_add_func("/catalogue/listings/bad-row", test_a_bad_row_is_named);
    g_test_add_func("/catalogue/listings/bad-header", test_a_bad_header_is_named);
    g_test_add_func("/catalogue/listings/limits", test_limits);
    g_test_add_func("/catalogue/listings/late-contradiction",
                    test_a_late_contradiction_undoes_what_was_staged);
    g_test_add_func("/catalogue/listings/sorting",
                    test_sorting_on_disk_keeps_the_order_of_namesakes);
}
