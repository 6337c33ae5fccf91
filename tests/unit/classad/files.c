/* Ads written and read again. Faulty files are tried through `croft eval`. */
#include "classad/files.h"

#include "classad/eval.h"
#include "tests/unit/classad/fixture.h"

static const enum classad_format formats[] = {CLASSAD_FORMAT_LONG, CLASSAD_FORMAT_NEW,
                                              CLASSAD_FORMAT_JSON};

/* With `lines`, also appends the line on which each ad begins. */
static GPtrArray *read_ads(struct classad_context *context, const char *text, GString *lines)
{
    FILE *stream = fmemopen((char *)text, strlen(text), "r");
    OWNED(classad_reader) *reader = classad_reader_create(context, stream);
    GPtrArray *ads = classad_array_create();
    struct classad_error err = {0};
    for (struct classad *ad; classad_reader_next(reader, &ad, &err) && ad;) {
        g_ptr_array_add(ads, ad);
        if (lines)
            g_string_append_printf(lines, "%d ", classad_reader_line(reader));
    }
    g_assert_cmpstr(err.cause, ==, "");
    fclose(stream);
    return ads;
}

static char *write_ads(const GPtrArray *ads, enum classad_format format)
{
    struct classad_writer writer = {.format = format, .out = g_string_new(NULL)};
    for (size_t i = 0; i < ads->len; i++)
        classad_writer_add(&writer, ads->pdata[i]);
    classad_writer_finish(&writer);
    return g_string_free(writer.out, false);
}

static GPtrArray *one_ad(struct classad_context *context, const char *text)
{
    GPtrArray *ads = classad_array_create();
    g_ptr_array_add(ads, ad_from(context, text));
    return ads;
}

static void assert_survives(struct classad_context *context, const GPtrArray *ads,
                            enum classad_format format)
{
    g_autofree char *text = write_ads(ads, format);
    g_autoptr(GPtrArray) again = read_ads(context, text, NULL);
    g_assert_cmpuint(again->len, ==, ads->len);
    for (size_t i = 0; i < ads->len; i++)
        g_assert_true(classad_equal(again->pdata[i], ads->pdata[i]));
}

static void real_dumps_are_written_back_byte_for_byte(struct classad_context *context)
{
    static const char *const dumps[] = {
        SAMPLES "/condor_history-long.ads", SAMPLES "/condor_q-long.ads",
        SAMPLES "/condor_status-long.ads",  SAMPLES "/condor_q.json",
        SAMPLES "/condor_status.json",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(dumps); i++) {
        g_autofree char *dump = NULL;
        g_assert_true(g_file_get_contents(dumps[i], &dump, NULL, NULL));
        g_autoptr(GPtrArray) ads = read_ads(context, dump, NULL);
        bool is_json = g_str_has_suffix(dumps[i], ".json");
        g_autofree char *written =
            write_ads(ads, is_json ? CLASSAD_FORMAT_JSON : CLASSAD_FORMAT_LONG);
        g_assert_cmpstr(written, ==, dump);
        for (size_t format = 0; format < G_N_ELEMENTS(formats); format++)
            assert_survives(context, ads, formats[format]);
    }
}

static void awkward_values_survive_every_form(struct classad_context *context)
{
    g_autoptr(GPtrArray) ads = one_ad(
        context,
        "[ Plain = \"/Expr(1)/\"; Latin = \"caf\\351\"; Utf8 = \"caf\\303\\251\";"
        "  Path = \"C:\\\\dir\\\\\"; Quoted = \"a\\\\\\\"]b\"; 'odd = \\'name\\n' = 1;"
        "  'true' = error; None = undefined; Least = -9223372036854775808; Big = 1e300;"
        "  Whole = 2.0; Nested = { {}, [], [ z = 0; a = { 1 + b }; z = 1 ] }; Gap = a + b ? : c ]");
    for (size_t format = 0; format < G_N_ELEMENTS(formats); format++)
        assert_survives(context, ads, formats[format]);
}

static void no_ads_are_still_valid_json(struct classad_context *context)
{
    g_autoptr(GPtrArray) none = classad_array_create();
    g_autofree char *text = write_ads(none, CLASSAD_FORMAT_JSON);
    g_assert_cmpstr(text, ==, "[\n]\n");
    assert_survives(context, none, CLASSAD_FORMAT_JSON);
    assert_survives(context, none, CLASSAD_FORMAT_NEW);
}

static void json_spells_what_it_lacks_as_expressions(struct classad_context *context)
{
    g_autoptr(GPtrArray) ads = one_ad(context, "[ Latin = \"\\351\"; Low = -1e999 ]");
    g_autofree char *text = write_ads(ads, CLASSAD_FORMAT_JSON);
    g_assert_cmpstr(text, ==,
                    "[\n{\n"
                    "  \"Latin\": \"\\/Expr(\\\"\\\\351\\\")\\/\",\n"
                    "  \"Low\": \"\\/Expr(real(\\\"-INF\\\"))\\/\"\n"
                    "}\n]\n");
}

static void json_nests_shorter_names_first_as_htcondor_does(struct classad_context *context)
{
    g_autoptr(GPtrArray) ads = one_ad(context, "[ b = 1; aa = [ aa = 2; b = 3 ] ]");
    g_autofree char *text = write_ads(ads, CLASSAD_FORMAT_JSON);
    g_assert_cmpstr(text, ==,
                    "[\n{\n  \"aa\": {\n    \"b\": 3,\n    \"aa\": 2\n  },\n  \"b\": 1\n}\n]\n");
}

static void a_line_break_in_a_string_forges_no_attribute(struct classad_context *context)
{
    g_autoptr(GPtrArray) ads = one_ad(context, "[ Note = \"x\\\"\\nOwner = \\\"root\" ]");
    g_autofree char *text = write_ads(ads, CLASSAD_FORMAT_LONG);
    g_assert_cmpstr(text, ==, "Note = \"x\\\"\\nOwner = \\\"root\"\n\n");
    assert_survives(context, ads, CLASSAD_FORMAT_NEW);
    assert_survives(context, ads, CLASSAD_FORMAT_JSON);
}

static void each_ad_knows_its_line(struct classad_context *context)
{
    static const char *const cases[][2] = {
        {"\n-- Schedd: a\n# note\nA = 1\n\n\nA = 2\n*** Offset = 0\nA = 3", "4 7 9 "},
        {"{\n[ a = \"]\"; /* ] */\n b = 2 ]\n,\n[ a = 2 ] }", "2 5 "},
        {"// note\n[ a = 1 ]\n\n[ a = 2 ][ a = 3 ]", "2 4 4 "},
        {"[\n{\"a\":\n1},\n{}]\n[]\n[{\"a\": 3}]", "2 4 6 "},
        {"{\"a\": 1}\n{\"a\": 2}\n", "1 2 "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) lines = g_string_new(NULL);
        g_ptr_array_unref(read_ads(context, cases[i][0], lines));
        g_assert_cmpstr(lines->str, ==, cases[i][1]);
    }
}

static void ads_may_straddle_the_pieces_of_a_large_file(struct classad_context *context)
{
    g_autoptr(GPtrArray) ads = classad_array_create();
    for (int i = 0; i < 150; i++) {
        struct classad *ad = classad_create(context);
        g_autofree char *filling = g_strnfill(i == 70 ? 300000 : 2000 + i, '"');
        classad_set_string(ad, "Filling", filling);
        classad_set_integer(ad, "Number", i);
        g_ptr_array_add(ads, ad);
    }
    for (size_t format = 0; format < G_N_ELEMENTS(formats); format++)
        assert_survives(context, ads, formats[format]);
}

static void append_random_line(GString *out, GRand *random, int index)
{
    static const char *const forms[] = {
        "a%d = %d\n",    "A%d=%d\n",           " A%d = %d \r\n",  "A%d = \"%d\"\n",
        "A%d = %d.50\n", "A%d = \"\\\"%d\"\n", "A%d = %d + A1\n", "'A%d' = 1%d\n",
        "B%d = %d\n",    "# A%d = %d\n",
    };
    g_autoptr(GString) line = g_string_new(forms[g_rand_int_range(random, 0, G_N_ELEMENTS(forms))]);
    g_string_replace(line, "%d", (char[]){(char)('0' + index), '\0'}, 1);
    g_string_replace(line, "%d", g_rand_boolean(random) ? "1" : "12", 1);
    g_string_append(out, line->str);
}

/* A0 = 1 to A9 = 1, with some lines changed, missing, repeated or out of place. */
static char *random_ad_text(GRand *random, double disorder)
{
    GString *text = g_string_new("First = 1\n");
    for (int i = 0; i < 10; i++) {
        if (g_rand_double(random) >= disorder)
            g_string_append_printf(text, "A%d = 1\n", i);
        else if (g_rand_boolean(random))
            append_random_line(text, random, i);
        if (g_rand_double(random) < disorder / 4)
            append_random_line(text, random, g_rand_int_range(random, 0, 10));
    }
    return g_string_free(text, false);
}

static void an_ad_reads_the_same_after_any_others(struct classad_context *context)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int percent = 0; percent < 100; percent++) {
        g_autoptr(GString) dump = g_string_new(NULL);
        g_autoptr(GPtrArray) alone = classad_array_create();
        for (int i = 0; i < 60; i++) {
            g_autofree char *text = random_ad_text(random, percent / 100.0);
            g_ptr_array_extend_and_steal(alone, read_ads(context, text, NULL));
            g_string_append(g_string_append(dump, text), i % 7 ? "\n" : "*** a banner\n");
        }
        g_autoptr(GPtrArray) together = read_ads(context, dump->str, NULL);
        g_autofree char *got = write_ads(together, CLASSAD_FORMAT_LONG);
        g_autofree char *wanted = write_ads(alone, CLASSAD_FORMAT_LONG);
        g_assert_cmpstr(got, ==, wanted);
    }
}

static void alike_ads_store_only_their_differences(struct classad_context *context)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GPtrArray) ads = read_ads(
        context, "A = 1\nB = 2\nC = 3\nD = 4\n\nA = 1\nB = 5\nD = 4\n\nA = 1\nB = 2\n", lines);
    classad_set_integer(ads->pdata[0], "A", 7);
    g_autoptr(GString) own = g_string_new(NULL);
    classad_encode(own, ads->pdata[1]);
    g_assert_cmpstr(own->str, ==, "B = 5\nC\n");
    g_assert_cmpint(classad_integer_of(ads->pdata[1], "A", 0), ==, 1);
    g_assert_cmpstr(lines->str, ==, "1 6 10 ");
}

static struct classad *decode(struct classad_context *context, const char *text)
{
    struct classad_error err;
    struct classad *ad = classad_decode(context, text, strlen(text), &err);
    g_assert_nonnull(ad);
    return ad;
}

static void the_exact_form_holds_only_differences_from_the_base(struct classad_context *context)
{
    OWNED(classad) *cluster = ad_from(context, "[ Owner = \"ada\"; Held = true ]");
    OWNED(classad) *job = classad_create_on(cluster);
    classad_remove(job, "Held");
    classad_set_real(job, "Share", 0.1 + 0.2);
    classad_set_string(job, "a note", "two\nlines");

    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode(text, job);
    g_assert_cmpstr(text->str, ==,
                    "'a note' = \"two\\nlines\"\nHeld\nShare = 0.30000000000000004\n");
    OWNED(classad) *again = decode(context, text->str);
    classad_set_base(again, cluster);
    g_assert_true(classad_equal(again, job));
}

/* Names differ in case, share long beginnings, and may need quotes. */
static void change_at_random(struct classad *ad)
{
    static const char *const stems[] = {"a", "A_", "JobCurrent", "jobcurrentS",
                                        "Z", "_",  "is",         "é"};
    g_autofree char *name =
        g_strdup_printf("%s%.0d", stems[g_test_rand_int_range(0, G_N_ELEMENTS(stems))],
                        g_test_rand_int_range(0, 7));
    int deed = g_test_rand_int_range(0, 4);
    if (deed == 0)
        classad_remove(ad, name);
    else if (deed == 1)
        classad_trim(ad);
    else
        classad_set_integer(ad, name, g_test_rand_int());
}

static void a_whole_ad_reads_as_if_it_had_no_base(struct classad_context *context)
{
    OWNED(classad) *cluster = classad_create(context);
    g_autoptr(GPtrArray) jobs = classad_array_create();
    for (int step = 0; step < 4000; step++) {
        if (jobs->len < 40 && step % 20 == 0)
            g_ptr_array_add(jobs, classad_create_on(cluster));
        struct classad *job = jobs->pdata[g_test_rand_int_range(0, (int)jobs->len)];
        if (step % 7 == 0) {
            job = classad_copy(job);
            g_ptr_array_remove_index(jobs, 0);
            g_ptr_array_add(jobs, job);
        }
        change_at_random(step % 10 == 0 ? cluster : job);
        OWNED(classad) *flat = classad_flatten(job);
        g_autoptr(GString) whole = g_string_new(NULL), expected = g_string_new(NULL);
        classad_encode_whole(whole, job);
        classad_encode(expected, flat);
        g_assert_cmpstr(whole->str, ==, expected->str);
        g_assert_true(classad_equal(flat, job));

        g_autoptr(GArray) sorted = classad_sorted(job);
        const struct classad_attribute *all = (const void *)sorted->data;
        for (guint i = 1; i < sorted->len; i++)
            g_assert_cmpint(g_ascii_strcasecmp(all[i - 1].name->text, all[i].name->text), <, 0);
    }
}

static void numbers_are_written_in_full(struct classad_context *context)
{
    OWNED(classad) *ad = ad_from(context, "[ a = 999999999999999.0; b = 1e15; c = 1e16; d = 0.0 ]");
    classad_set_real(ad, "e", -0.0);
    classad_set_integer(ad, "f", INT64_MIN);
    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode(text, ad);
    g_assert_cmpstr(text->str, ==,
                    "a = 999999999999999.0\nb = 1000000000000000.0\nc = 1E+16\nd = 0.0\ne = -0.0\n"
                    "f = -9223372036854775808\n");
}

static void the_exact_form_keeps_every_bit_of_a_time(struct classad_context *context)
{
    struct classad_value span = {.type = CLASSAD_RELTIME, .real = 60.123456789};
    OWNED(classad) *ad = classad_create(context);
    classad_set_value(ad, "Span", span);
    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode(text, ad);
    OWNED(classad) *again = decode(context, text->str);
    struct classad_value read = classad_eval_attribute("Span", (struct classad_env){.my = again});
    g_assert_cmpint(read.type, ==, CLASSAD_RELTIME);
    g_assert_cmpfloat(read.real, ==, span.real);
}

static void decoding_names_the_faulty_line(struct classad_context *context)
{
    static const char *const faulty[] = {"A = 1\nB = (\n", "A = 1\n\n", "A = 1\n'B", "A\n'' = 1"};
    for (size_t i = 0; i < G_N_ELEMENTS(faulty); i++) {
        struct classad_error err;
        g_assert_null(classad_decode(context, faulty[i], strlen(faulty[i]), &err));
        g_assert_cmpint(err.line, ==, 2);
    }
}

static void one_line_means_different_things_in_different_forms(struct classad_context *context)
{
    const char *line = "A = \"\\t\"";
    g_autoptr(GPtrArray) long_ads = read_ads(context, line, NULL);
    OWNED(classad) *exact = decode(context, line);
    g_assert_cmpstr(classad_string_of(long_ads->pdata[0], "A", NULL), ==, "\\t");
    g_assert_cmpstr(classad_string_of(exact, "A", NULL), ==, "\t");
}

static void remembered_lines_do_not_pile_up(struct classad_context *context)
{
    for (int i = 0; i < 70000; i++) {
        g_autofree char *text = g_strdup_printf("Owner = \"ada\"\nProcId = %d\n", i);
        classad_release(decode(context, text)); /* a line is remembered the second time */
        OWNED(classad) *ad = decode(context, text);
        g_assert_cmpint(classad_integer_of(ad, "ProcId", -1), ==, i);
        g_assert_cmpuint(classad_context_size(context), <, 35000);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/classad/files/real-dumps", real_dumps_are_written_back_byte_for_byte);
    add_test("/classad/files/awkward-values", awkward_values_survive_every_form);
    add_test("/classad/files/no-ads", no_ads_are_still_valid_json);
    add_test("/classad/files/json-expressions", json_spells_what_it_lacks_as_expressions);
    add_test("/classad/files/json-order", json_nests_shorter_names_first_as_htcondor_does);
    add_test("/classad/files/line-break", a_line_break_in_a_string_forges_no_attribute);
    add_test("/classad/files/line-numbers", each_ad_knows_its_line);
    add_test("/classad/files/large", ads_may_straddle_the_pieces_of_a_large_file);
    add_test("/classad/files/neighbours", an_ad_reads_the_same_after_any_others);
    add_test("/classad/files/sharing", alike_ads_store_only_their_differences);
    add_test("/classad/exact/base", the_exact_form_holds_only_differences_from_the_base);
    add_test("/classad/exact/whole", a_whole_ad_reads_as_if_it_had_no_base);
    add_test("/classad/exact/numbers", numbers_are_written_in_full);
    add_test("/classad/exact/time", the_exact_form_keeps_every_bit_of_a_time);
    add_test("/classad/exact/faults", decoding_names_the_faulty_line);
    add_test("/classad/exact/kinds", one_line_means_different_things_in_different_forms);
    add_test("/classad/exact/memory", remembered_lines_do_not_pile_up);
    return g_test_run();
}
