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

static void prepare_writer(struct run *run, const struct arguments *arguments)
{
    bool json = arguments_has(arguments, "json");
    run->writer.format = json ? CLASSAD_FORMAT_JSON : CLASSAD_FORMAT_LONG;
    run->writer.out = g_string_new(NULL);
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
        prepare_writer(run, arguments);
    if (arguments_has(arguments, "autoformat")) {
        run->autoformat = autoformat_create(context, arguments_values(arguments, "autoformat"),
                                            arguments_modifiers(arguments, "autoformat"), err);
        if (!run->autoformat)
            return error_wrap(err, NOWHERE, "--autoformat");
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

static int check_output_options(const struct arguments *arguments)
{
    const char *modifiers = arguments_modifiers(arguments, "autoformat");
    if (arguments_has(arguments, "autoformat") && wants_whole_ads(arguments))
        return usage_error(arguments, "-af does not go with --long, --json or --attributes");
    if (modifiers[strspn(modifiers, AUTOFORMAT_MODIFIERS)])
        return usage_error(arguments, "-af:%s: the modifiers are %s", modifiers,
                           AUTOFORMAT_MODIFIERS);
    return EXIT_SUCCESS;
}

static int select_operands(struct query_message *query, const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    for (size_t i = 0; i < operands->len; i++) {
        const char *operand = operands->pdata[i];
        if (query->subject != QUERY_JOBS && query->subject != QUERY_HISTORY)
            g_ptr_array_add(query->selection.owners, g_strdup(operand));
        else if (!selection_add_job_operand(&query->selection, operand))
            return usage_error(arguments, "\"%s\" is not a job id", operand);
    }
    return EXIT_SUCCESS;
}

static int list(const struct listing *listing, const struct arguments *arguments,
                struct session *session)
{
    __attribute__((cleanup(run_clear))) struct run run = {listing, .remaining = INT64_MAX};
    AUTO_MESSAGE request = query_create(listing->subject, "");
    if (!arguments_integer(arguments, "limit", 0, INT64_MAX, &run.remaining) ||
        check_output_options(arguments) != EXIT_SUCCESS ||
        select_operands(&request.query, arguments) != EXIT_SUCCESS)
        return EXIT_USAGE;

    struct error err;
    struct selection *selection = &request.query.selection;
    struct classad_context *context = session->context;
    if ((listing->constraint &&
         !selection_require(selection, context, listing->constraint, &err)) ||
        !selection_require_each(selection, context, arguments_values(arguments, "constraint"),
                                &err) ||
        !prepare_output(&run, &request.query, arguments, context, &err) ||
        !session_each(session, &request, visit, &run, &err))
        return command_failed(&err);
    finish(&run, context);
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
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (arguments_has(arguments, options[i].name))
            return options[i].name;
    return NULL;
}
