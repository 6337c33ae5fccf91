/* Stories of the site's say at submission: appended expressions, transforms and requirements. */
#include "tests/unit/negotiator/stage.h"

#define TRANSFORM(body) "JOB_TRANSFORM_NAMES = T\nJOB_TRANSFORM_T @=end\n" body "\n@end\n"
#define SHOW(attribute) "unparse(" #attribute ")"

struct transform_case {
    const char *name, *configuration, *job, *shown, *wanted;
};

static const struct transform_case transform_cases[] = {
    {"set", TRANSFORM("NAME x\nSET A = B + 1\nevalset C B + 1\nTRANSFORM"), "B = 1",
     "strcat(" SHOW(A) ", \",\", " SHOW(C) ")", "B + 1,2"},
    {"default", TRANSFORM("DEFAULT A 1\nDEFAULT B 1\nDEFAULT C 1"), "A = 7; B = undefined",
     "join(\",\", A, B, C)", "7,1"},
    {"move", TRANSFORM("COPY A A2\nRENAME B, B2\nDELETE C\nCOPY Missing A"), "A = 1; B = 2; C = 3",
     "join(\",\", A, A2, B, B2, C)", "1,1,2"},
    {"patterns",
     TRANSFORM("COPY /^want(.+)$/ Old\\1\nRENAME /^Want(A)/ New\\1\nDELETE /^WantB|^Owner/"),
     "WantA = 1; WantB = 2", "join(\",\", OldA, OldB, NewA, WantA, WantB, Owner)", "1,2,1,user1"},
    {"requirements", TRANSFORM("SET A 2\nSET B 2\nREQUIREMENTS A == 1"), "A = 1", "A + B", "4"},
    {"unmet", "N = 5\n" TRANSFORM("SET A 5\nREQUIREMENTS TARGET.A == $(N)"), "A = 1", "A", "1"},
    {"macros",
     "Site = $(Part)-x\nPart = north\nLimit_user1 = 9\n" TRANSFORM(
         "g = $(Site).$(MY.Owner)\nSET G \"$(g)\"\ng = $(g)!\nSET H \"$(g)\"\n"
         "SET L $(Limit_$(MY.Owner):0)\nSET A ($(MY.A)) * 2\nSET I $INT(MY.A)\n"
         "EVALMACRO n A + 1\nSET N$(n) \"$STRING(MY.S)\""),
     "A = B + 1; B = 2; S = strcat(\"a\", B)", "join(\",\", G, H, L, " SHOW(A) ", I, N7)",
     "north-x.user1,north-x.user1!,9,(B + 1) * 2,6,a2"},
    {"branches",
     TRANSFORM("if defined MY.X\nSET A 1\nelif $(MY.Y)\nif ! defined MY.Z\nSET A 2\nelse\n"
               "SET A 3\nendif\nelse\nSET A 4\nendif\nSET B 5"),
     "Y = true; Z = 1", "strcat(A, B)", "35"},
    {"text", "Secret = 1\n" TRANSFORM("SET A \"<$(MY.S)>\"\nSET B $(Secret)"),
     "S = \"$(Secret) $ENV(HOME) \\\" + \\\"\"", "A == strcat(\"<\", S, \">\")", "true"},
    {"order",
     "JOB_TRANSFORM_NAMES = B A\nJOB_TRANSFORM_A = EVALSET X X * 2\nJOB_TRANSFORM_B = EVALSET X X "
     "+ 1",
     "X = 1", "X", "4"},
    {"record",
     "N = 3\n" TRANSFORM("[ Requirements = TARGET.A == 1; copy_A = \"Old\"; set_A = Old + $(N);\n"
                         "eval_set_B = A * 2; delete_C = true; ]"),
     "A = 1; C = 1", "join(\",\", Old, " SHOW(A) ", B, C)", "1,Old + 3,8"},
    {"append", "APPEND_REQUIREMENTS = TARGET.Ok || X\nDEFAULT_RANK = Mips\nAPPEND_RANK = Fast",
     "Rank = 0.0", "strcat(" SHOW(Requirements) ", \",\", " SHOW(Rank) ")",
     "(true) && (TARGET.Ok || X),(Mips) + (Fast)"},
    {"appended", "APPEND_REQUIREMENTS = Ok\nDEFAULT_RANK = Mips\nAPPEND_RANK = Fast",
     "Requirements = A && (Ok) && B; Rank = (A) + (Fast)",
     "strcat(" SHOW(Requirements) ", \",\", " SHOW(Rank) ")", "A && (Ok) && B,(A) + (Fast)"},
    {"evaded", "APPEND_REQUIREMENTS = Ok", "Requirements = true || A && Ok", SHOW(Requirements),
     "(true || A && Ok) && (Ok)"},
};

static void test_transform(gconstpointer data)
{
    const struct transform_case *one = data;
    OWNED(stage) *stage = stage_create(one->configuration);
    stage_submit(stage, USER1, one->job, 1);
    expect_news("");
    stage_restart(stage);
    expect_jobs(one->shown, one->wanted);
}

static void test_a_cluster_still_shares_its_ad(void)
{
    OWNED(stage) *stage = stage_create("APPEND_REQUIREMENTS = Cpus > 0\n" TRANSFORM(
        "SET Site \"north\"\nDELETE Gone\nif $(MY.ProcId)\nSET Later true\nelse\nSET First "
        "true\nendif"));
    stage_join(stage, N0, "Cpus = 3", NULL, 0);
    stage_offer(stage, USER1, "Gone = 1", 3,
                (char *[]){(char *)"Own = 0", (char *)"", (char *)"Own = 2"});
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_COMMIT});
    AUTO_MESSAGE first = stage_take(stage, MESSAGE_CLAIM).message;
    AUTO_MESSAGE second = stage_take(stage, MESSAGE_CLAIM).message;
    const struct classad *shared = classad_base(first.claim.job);
    g_assert_true(shared == classad_base(second.claim.job));
    g_assert_true(classad_get(shared, "Requirements") ==
                  classad_get(second.claim.job, "Requirements"));
    g_assert_nonnull(classad_get(shared, "Site"));
    g_assert_null(classad_get(shared, "Gone"));
    stage_restart(stage);
    expect_jobs(
        "join(\",\", ProcId, Site, Gone, Own, First ?: \"-\", Later ?: \"-\", TotalSubmitProcs)",
        "0,north,0,true,-,3 1,north,-,true,3 2,north,2,-,true,3");
}

static void test_requirements_refuse_or_warn(void)
{
    OWNED(stage) *stage = stage_create(
        TRANSFORM("DEFAULT Project \"none\"") "SUBMIT_REQUIREMENT_NAMES = Named Small Sized\n"
                                              "SUBMIT_REQUIREMENT_Named = Project != \"none\"\n"
                                              "SUBMIT_REQUIREMENT_Named_IS_WARNING = true\n"
                                              "SUBMIT_REQUIREMENT_Small = TARGET.ProcId < 2\n"
                                              "SUBMIT_REQUIREMENT_Small_REASON = strcat(\"too many "
                                              "for \", Owner)\n"
                                              "SUBMIT_REQUIREMENT_Sized = Size > 0");
    stage_offer(stage, USER1, "Size = 1", 3, NULL);
    expect_news("job 1.2: too many for user1");
    stage_offer(stage, USER1, "", 1, NULL);
    expect_news("job 2.0: SUBMIT_REQUIREMENT_Sized is not met: Size > 0");
    stage_offer(stage, USER1, "Size = 1", 2, NULL);
    expect_news("");
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_COMMIT});
    AUTO_MESSAGE done = stage_take(stage, MESSAGE_DONE).message;
    g_assert_cmpstr(done.warnings, ==,
                    "SUBMIT_REQUIREMENT_Named is not met: Project != \"none\"\n");
    expect_jobs("ClusterId", "3 3");
}

static void test_a_job_that_breaks_a_transform_is_refused(void)
{
    OWNED(stage) *stage = stage_create(TRANSFORM("SET A \"$(MY.S)\"\nSET B $(MY.N) + 1 +$(MY.N)"));
    stage_offer(stage, USER1, "S = \"a\\\\\"; N = 1", 1, NULL);
    g_autofree char *first = stage_news(stage);
    g_assert_true(g_pattern_match_simple("job 1.0: JOB_TRANSFORM_T (*:3): *backslash*", first));
    stage_offer(stage, USER1, "S = \"a\"", 1, NULL);
    g_autofree char *second = stage_news(stage);
    g_assert_true(g_pattern_match_simple("job 2.0: JOB_TRANSFORM_T (*:4): *", second));
}

static void test_faults_have_a_line(void)
{
    static const struct {
        const char *configuration;
        int line;
        const char *cause;
    } faults[] = {
        {TRANSFORM("# note\n\nSET A 1\nUNIVERSE vanilla"), 6,
         "not a statement that croft carries out"},
        {TRANSFORM("SET A \\\n1\nSET B 1 +"), 5, "JOB_TRANSFORM_T"},
        {TRANSFORM("SET 1A 1"), 3, "not the name of an attribute"},
        {TRANSFORM("TRANSFORM 3"), 3, "several jobs"},
        {TRANSFORM("include : x"), 3, "not a statement"},
        {TRANSFORM("Requirements = A"), 3, "only set a macro"},
        {TRANSFORM("SET A $ENV(HOME)"), 3, "$ENV"},
        {TRANSFORM("COPY /(/ A"), 3, "regular expression"},
        {TRANSFORM("COPY A"), 3, "not the name"},
        {TRANSFORM("DELETE A B"), 3, "more than the statement takes"},
        {TRANSFORM("SET A 1\nif true\nSET A 1"), 4, "no `endif`"},
        {TRANSFORM("if A > 1\nendif"), 3, "not a condition"},
        {TRANSFORM("if true\nelse\nelse\nendif"), 5, "no `if`"},
        {TRANSFORM("if true\nREQUIREMENTS A\nendif"), 4, "cannot be in an `if`"},
        {TRANSFORM("[\nset_A = 1;\nset_B = ;\n]"), 5, "JOB_TRANSFORM_T"},
        {TRANSFORM("[ GridResource = 1 ]"), 2, "GridResource is not"},
        {TRANSFORM("[ copy_A = B ]"), 2, "needs a name in quotes"},
        {TRANSFORM("SET A 1\nRENAME A Owner"), 4, "Owner is the pool's own record"},
        {"\nJOB_TRANSFORM_NAMES = T", 2, "no such rule as JOB_TRANSFORM_T"},
        {"SUBMIT_REQUIREMENT_NAMES = A\nSUBMIT_REQUIREMENT_A = 1 +", 2, "SUBMIT_REQUIREMENT_A"},
        {"SYSTEM_PERIODIC_HOLD = true\nSYSTEM_PERIODIC_HOLD_REASON = too long", 2, "_REASON"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        OWNED(classad_context) *context = classad_context_create(1);
        OWNED(resource_kinds) *kinds = resource_kinds_create();
        struct error err;
        OWNED(settings) *settings =
            settings_from_text(faults[i].configuration,
                               SETTINGS_HOST | SETTINGS_NEGOTIATOR | SETTINGS_SLOTS, context, &err);
        struct negotiator_setup setup = {context, kinds, .settings = settings};
        g_assert_true(!settings || !negotiator_create(&setup, 0, &err));
        if (err.line != faults[i].line || !strstr(err.cause, faults[i].cause))
            g_test_fail_printf("%s gives %d: %s", faults[i].configuration, err.line, err.cause);
    }
}

void add_site_stories(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(transform_cases); i++) {
        g_autofree char *path = g_strconcat("/site/transform/", transform_cases[i].name, NULL);
        g_test_add_data_func(path, &transform_cases[i], test_transform);
    }
    g_test_add_func("/site/sharing", test_a_cluster_still_shares_its_ad);
    g_test_add_func("/site/requirements", test_requirements_refuse_or_warn);
    g_test_add_func("/site/breaking-job", test_a_job_that_breaks_a_transform_is_refused);
    g_test_add_func("/site/faults", test_faults_have_a_line);
}
