#include "tools/pool/listing.h"

#include <stdio.h>
#include <stdlib.h>

#include "classad/files.h"
#include "tools/pool/autoformat.h"

struct run {
    const struct listing *listing;
    int64_t remaining;
    bool tabulating;               /* ads go to the command's `add` */
    struct autoformat *autoformat; /* or NULL */
    struct classad_writer writer;  /* without `out` unless whole ads are printed */
    GStrv shown;                   /* from --attributes; NULL for all */
};

static void run_clear(struct run *run)
{
    autoformat_destroy(run->autoformat);
    if (run->writer.out)
        g_string_free(run->writer.out, true);
    g_strfreev(run->shown);
}

static void flush_writer(struct classad_writer *writer)
{
    fwrite(writer->out->str, 1, writer->out->len, stdout);
    g_string_truncate(writer->out, 0);
}

/* The negotiator also sends whatever the named attributes refer to. */
static struct classad *only_shown(const struct classad *ad, char *const *shown)
{
    struct classad *part = classad_create(classad_context_of(ad));
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);)
        for (char *const *name = shown; *name; name++)
            if (g_ascii_strcasecmp(*name, at.attribute.name->text) == 0)
                classad_put(part, at.attribute);
    return part;
}

static void print_ad(struct run *run, const struct classad *ad)
{
    if (run->autoformat) {
        autoformat_print(run->autoformat, ad);
        return;
    }
    OWNED(classad) *part = run->shown ? only_shown(ad, run->shown) : NULL;
    classad_writer_add(&run->writer, part ? part : ad);
    flush_writer(&run->writer);
}

static bool visit(void *arg, const struct classad *ad)
{
    struct run *run = arg;
    if (run->remaining == 0)
        return false;
    if (run->tabulating)
        run->listing->add(run->listing->arg, ad);
    else
        print_ad(run, ad);
    return --run->remaining > 0 && !ferror(stdout);
}

static void finish(struct run *run, struct classad_context *context)
{
    const struct listing *listing = run->listing;
    if (!run->autoformat && !run->writer.out) {
        listing->print(listing->arg);
        return;
    }
    if (listing->summarize) {
        OWNED(classad) *totals = classad_create(context);
        listing->summarize(listing->arg, totals);
        print_ad(run, totals);
    }
    if (run->autoformat) {
        autoformat_finish(run->autoformat);
    } else {
        classad_writer_finish(&run->writer);
        flush_writer(&run->writer);
    }
}

static bool wants_whole_ads(const struct arguments *arguments)
{
    return arguments_has(arguments, "long") || arguments_has(arguments, "json") ||
           arguments_has(arguments, "attributes");
}

static bool wants_values(const struct arguments *arguments)
{
    return arguments_has(arguments, "autoformat") || arguments_has(arguments, "format");
}

static bool lists_jobs(enum query_subject subject)
{
    return subject == QUERY_JOBS || subject == QUERY_HISTORY;
}

/* What follows the colon of -long. */
static bool read_form(const char *name, enum classad_format *form)
{
    if (g_str_equal(name, "json"))
        *form = CLASSAD_FORMAT_JSON;
    else if (g_str_equal(name, "new"))
        *form = CLASSAD_FORMAT_NEW;
    else
        return !*name || g_str_equal(name, "long");
    return true;
}

/* Decides how to print, and so which attributes to ask for. */
static bool prepare_output(struct run *run, struct query_message *query,
                           const struct arguments *arguments, struct classad_context *context,
                           struct error *err)
{
    const char *shown = arguments_value(arguments, "attributes");
    if (shown)
        run->shown = g_strsplit_set(shown, ", ", -1);
    if (wants_whole_ads(arguments))
        run->writer.out = g_string_new(NULL);
    if (wants_values(arguments)) {
        run->autoformat = autoformat_create(context, arguments, lists_jobs(query->subject), err);
        if (!run->autoformat)
            return false;
    }
    run->tabulating = run->listing->summarize || (!run->autoformat && !run->writer.out);
    if (run->tabulating)
        query_add_attributes(query, run->listing->attributes);
    else if (run->autoformat)
        autoformat_narrow(run->autoformat, query);
    else if (shown)
        query_add_attributes(query, shown);
    return true;
}

static int read_output_options(struct run *run, const struct arguments *arguments)
{
    if (wants_values(arguments) && wants_whole_ads(arguments))
        return usage_error(arguments, "%s does not go with --long, --json or --attributes",
                           arguments_has(arguments, "format") ? "--format" : "-af");
    run->writer.format =
        arguments_has(arguments, "json") ? CLASSAD_FORMAT_JSON : CLASSAD_FORMAT_LONG;
    EACH_OPTION_USE(use, arguments) {
        const char *modifiers = use->modifiers;
        if (g_str_equal(use->name, "autoformat") &&
            modifiers[strspn(modifiers, AUTOFORMAT_MODIFIERS)])
            return usage_error(arguments, "-af:%s: the modifiers are %s", modifiers,
                               AUTOFORMAT_MODIFIERS);
        if (g_str_equal(use->name, "long") && !read_form(modifiers, &run->writer.format))
            return usage_error(arguments, "-long:%s: the forms are long, new and json", modifiers);
    }
    return EXIT_SUCCESS;
}

int listing_select(struct query_message *query, const struct listing *listing,
                   const struct arguments *arguments, struct classad_context *context)
{
    struct selection *selection = &query->selection;
    const GPtrArray *operands = arguments_operands(arguments);
    for (size_t i = 0; i < operands->len; i++) {
        const char *operand = operands->pdata[i];
        if (!lists_jobs(query->subject))
            g_ptr_array_add(selection->owners, g_strdup(operand));
        else if (!selection_add_job_operand(selection, operand))
            return usage_error(arguments, "\"%s\" is not a job id", operand);
    }
    if (listing->owner)
        g_ptr_array_add(selection->owners, g_strdup(listing->owner));
    selection->period = listing->period;

    struct error err;
    if ((listing->constraint &&
         !selection_require(selection, context, listing->constraint, &err)) ||
        !selection_require_each(selection, context, arguments_values(arguments, "constraint"),
                                &err))
        return command_failed(&err);
    return EXIT_SUCCESS;
}

static int list(const struct listing *listing, const struct arguments *arguments,
                struct session *session)
{
    __attribute__((cleanup(run_clear))) struct run run = {listing, .remaining = INT64_MAX};
    AUTO_MESSAGE request = query_create(listing->subject, "");
    if (!arguments_integer(arguments, "limit", 0, INT64_MAX, &run.remaining) ||
        read_output_options(&run, arguments) != EXIT_SUCCESS)
        return EXIT_USAGE;
    int status = listing_select(&request.query, listing, arguments, session->context);
    if (status != EXIT_SUCCESS)
        return status;

    struct error err;
    if (!prepare_output(&run, &request.query, arguments, session->context, &err) ||
        !session_each(session, &request, visit, &run, &err))
        return command_failed(&err);
    finish(&run, session->context);
    return EXIT_SUCCESS;
}

int listing_run(const struct listing *listing, const struct arguments *arguments)
{
    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    return session ? list(listing, arguments, session) : command_failed(&err);
}

const char *listing_option_given(const struct arguments *arguments)
{
    static const struct command_option options[] = {LISTING_OPTIONS};
    for (size_t i = G_N_ELEMENTS(options); i-- > 0;)
        if (options[i].help && arguments_has(arguments, options[i].name))
            return options[i].name;
    return NULL;
}
