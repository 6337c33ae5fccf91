#include "tools/check/findings.h"

#include <jansson.h>
#include <stdio.h>

#include "common/words.h"
#include "tools/table.h"

static const char *const severity_words[SEVERITY_COUNT] = {"error", "warning", "note"};

static const struct {
    const char *key;
    enum severity severity;
} kinds[FINDING_KIND_COUNT] = {
    [FINDING_FAULT] = {"fault", SEVERITY_ERROR},
    [FINDING_LOADING] = {"loading", SEVERITY_WARNING},
    [FINDING_SECURITY] = {"security", SEVERITY_WARNING},
    [FINDING_MISSPELT] = {"misspelt", SEVERITY_WARNING},
    [FINDING_UNDEFINED] = {"undefined", SEVERITY_WARNING},
    [FINDING_UNLISTED] = {"unlisted", SEVERITY_WARNING},
    [FINDING_QUOTA] = {"quota", SEVERITY_WARNING},
    [FINDING_RANK] = {"rank", SEVERITY_WARNING},
    [FINDING_STARVED] = {"starved", SEVERITY_WARNING},
    [FINDING_MISFIT] = {"misfit", SEVERITY_WARNING},
    [FINDING_IGNORED] = {"ignored", SEVERITY_NOTE},
    [FINDING_UNUSED] = {"unused", SEVERITY_NOTE},
};

struct finding {
    enum finding_kind kind;
    char *file; /* or NULL */
    int line;
    char *text;
};

struct inbox {
    struct remarks remarks;
    struct findings *findings;
    enum finding_kind kind;
};

struct findings {
    GTree *all;
    int64_t counts[SEVERITY_COUNT];
    struct inbox inboxes[FINDING_KIND_COUNT];
};

static void finding_destroy(void *doomed)
{
    struct finding *finding = doomed;
    g_free(finding->file);
    g_free(finding->text);
    g_free(finding);
}

static int compare_findings(const void *left, const void *right, UNUSED void *arg)
{
    const struct finding *a = left, *b = right;
    int order = g_strcmp0(a->file, b->file);
    if (order == 0)
        order = a->line - b->line;
    return order ? order : strcmp(a->text, b->text);
}

static void receive(void *arg, const struct error *remark)
{
    const struct inbox *inbox = arg;
    struct origin at = {*remark->file ? remark->file : NULL, remark->line};
    findings_add(inbox->findings, inbox->kind, at, "%s", remark->cause);
}

struct findings *findings_create(void)
{
    struct findings *findings = g_new0(struct findings, 1);
    findings->all = g_tree_new_full(compare_findings, NULL, finding_destroy, NULL);
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        struct inbox *inbox = &findings->inboxes[kind];
        *inbox = (struct inbox){{receive, inbox}, findings, kind};
    }
    return findings;
}

void findings_destroy(struct findings *findings)
{
    if (findings)
        g_tree_unref(findings->all);
    g_free(findings);
}

void findings_add(struct findings *findings, enum finding_kind kind, struct origin at,
                  const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    struct finding *finding = g_new(struct finding, 1);
    *finding = (struct finding){kind, at.file ? printable_text(at.file) : NULL, at.line,
                                printable_text(text)};
    findings->counts[kinds[kind].severity] += !g_tree_lookup_node(findings->all, finding);
    g_tree_insert(findings->all, finding, NULL);
}

const struct remarks *findings_inbox(struct findings *findings, enum finding_kind kind)
{
    return &findings->inboxes[kind].remarks;
}

void findings_add_fault(struct findings *findings, const struct error *fault)
{
    receive(&findings->inboxes[FINDING_FAULT], fault);
}

int64_t findings_count(const struct findings *findings, enum severity severity)
{
    return findings->counts[severity];
}

static gboolean print_finding(void *key, UNUSED void *value, UNUSED void *arg)
{
    const struct finding *finding = key;
    if (finding->file)
        printf(finding->line ? "%s:%d: " : "%s: ", finding->file, finding->line);
    printf("%s: %s\n", severity_words[kinds[finding->kind].severity], finding->text);
    return false;
}

void findings_print(const struct findings *findings)
{
    g_tree_foreach(findings->all, print_finding, NULL);
    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
        printf("%s%s", count_words(findings->counts[severity], severity_words[severity]).text,
               severity + 1 < SEVERITY_COUNT ? ", " : "\n");
}

static gboolean append_finding(void *key, UNUSED void *value, void *array)
{
    const struct finding *finding = key;
    json_array_append_new(array,
                          json_pack("{ss? so? ss ss ss}", "file", finding->file, "line",
                                    finding->line ? json_integer(finding->line) : NULL, "severity",
                                    severity_words[kinds[finding->kind].severity], "kind",
                                    kinds[finding->kind].key, "text", finding->text));
    return false;
}

void findings_print_json(const struct findings *findings)
{
    json_auto_t *array = json_array();
    g_tree_foreach(findings->all, append_finding, array);
    json_dumpf(array, stdout, JSON_INDENT(2));
    putchar('\n');
}
