/* machine_lines.c: a farm in words.
 *
 *     410 machines of 32 cores and 64 GB, 25 to a rack
 *     8 machines with 16 cores, 1 TB, 4 TB of disk, 4 GPUs and Site = "annex"
 *
 * After the count, a line is clauses in any order, with commas and small words between them. */
#include "common/config/text.h"
#include "tools/simulator/inputs/farm_source.h"
#include "tools/simulator/inputs/notation.h"

#define EXAMPLE "\"410 machines of 32 cores and 64 GB\""

enum {
    DEFAULT_MIB_PER_CORE = 2048,
    DEFAULT_RACKS_PER_GROUP = 5,
};

/* The machines of one line. */
struct batch {
    const struct farm_source *source;
    const char *rest; /* of the line */
    int64_t count;
    struct resources total;
    int64_t machines_per_rack;
    int64_t racks_per_group;
    struct classad *facts;
};

/* Racks and their groups are numbered through the whole farm. */
struct numbering {
    int racks;
    int rack_groups;
};

/* Moves past the first of the phrases, separated by `|`, with which the rest begins. */
static bool accept(struct batch *batch, const char *phrases)
{
    g_auto(GStrv) choices = g_strsplit(phrases, "|", -1);
    for (char **phrase = choices; *phrase; phrase++) {
        g_auto(GStrv) words = g_strsplit(*phrase, " ", -1);
        const char *rest = batch->rest;
        for (char **word = words; rest && *word; word++)
            rest = text_after_word(rest, *word);
        if (rest) {
            batch->rest = rest;
            return true;
        }
    }
    return false;
}

static char *cut(struct batch *batch, size_t length)
{
    char *text = g_strndup(batch->rest, length);
    batch->rest = text_skip_blanks(batch->rest + length);
    return text;
}

static bool expected(const struct batch *batch, const char *what, struct error *err)
{
    if (!*batch->rest)
        return error_set(err, "expected %s at the end of the line", what);
    return error_set(err, "expected %s at \"%.40s\"", what, batch->rest);
}

/* The digits of a number such as 24,515 or 1.5; empty if none stands here. */
static char *cut_number(struct batch *batch)
{
    size_t length = strspn(batch->rest, G_CSET_DIGITS);
    bool may_be_grouped = length >= 1 && length <= 3;
    while (may_be_grouped && batch->rest[length] == ',' &&
           strspn(batch->rest + length + 1, G_CSET_DIGITS) == 3)
        length += strlen(",000");
    length += length ? strspn(batch->rest + length, G_CSET_DIGITS ".") : 0;
    g_autofree char *grouped = cut(batch, length);
    g_auto(GStrv) groups = g_strsplit(grouped, ",", -1);
    return g_strjoinv("", groups);
}

static bool set_once(int64_t *field, const char *what, const char *number, int64_t most,
                     struct error *err)
{
    if (*field)
        return error_set(err, "the line gives %s twice", what);
    return notation_integer(number, 1, most, field, err) || error_wrap(err, NOWHERE, "%s", what);
}

static bool read_size(struct batch *batch, const char *number, char unit, struct error *err)
{
    bool is_disk = accept(batch, "disk|of disk");
    if (!is_disk)
        accept(batch, "memory|of memory|RAM|of RAM");
    g_autofree char *size = g_strdup_printf("%s %cB", number, unit);
    int64_t units = 0;
    if (!text_size(size, is_disk ? 1 << 10 : 1 << 20, &units) || units < 1 ||
        units > RESOURCE_AMOUNT_LIMIT)
        return error_set(err, "a machine cannot have %.80s", size);
    int64_t *amount = &batch->total.amount[is_disk ? RESOURCE_DISK : RESOURCE_MEMORY];
    if (*amount)
        return error_set(err, "the line gives %s twice", is_disk ? "disk" : "memory");
    *amount = units;
    return true;
}

static bool read_named_resource(struct batch *batch, const char *number, struct error *err)
{
    if (!g_ascii_isalpha(*batch->rest) || accept(batch, "and|with|of|to|per"))
        return error_set(err, "%.80s of what? Write cores, GB, GPUs, or \"to a rack\"", number);
    g_autofree char *name = cut(batch, text_name_length(batch->rest));
    int kind = resource_kinds_add(batch->source->kinds, name, err);
    if (kind == RESOURCE_MEMORY || kind == RESOURCE_DISK)
        return error_set(err, "give the %s a unit, such as GB", name);
    if (kind > RESOURCE_GPUS && g_ascii_strncasecmp(name, "rack", strlen("rack")) == 0)
        return error_set(err, "write \"25 to a rack\" or \"5 racks to a group\"");
    return kind >= 0 &&
           set_once(&batch->total.amount[kind], name, number, RESOURCE_AMOUNT_LIMIT, err);
}

static bool read_quantity(struct batch *batch, struct error *err)
{
    g_autofree char *number = cut_number(batch);
    int64_t *amounts = batch->total.amount;
    char unit = *batch->rest;
    if (accept(batch, "MB|GB|TB|MiB|GiB|TiB|M|G|T"))
        return read_size(batch, number, unit, err);
    if (accept(batch, "cores|core|CPUs|CPU"))
        return set_once(&amounts[RESOURCE_CPUS], "cores", number, FARM_MAX_CORES, err);
    if (accept(batch, "GPUs|GPU"))
        return set_once(&amounts[RESOURCE_GPUS], "GPUs", number, RESOURCE_AMOUNT_LIMIT, err);
    if (accept(batch, "to a rack|per rack|machines to a rack|machines per rack"))
        return set_once(&batch->machines_per_rack, "machines to a rack", number, INT32_MAX, err);
    if (accept(batch, "racks to a rack group|racks to a group|racks per group|"
                      "rack to a rack group|rack to a group|rack per group"))
        return set_once(&batch->racks_per_group, "racks to a group", number, INT32_MAX, err);
    return read_named_resource(batch, number, err);
}

static bool read_attribute(struct batch *batch, struct error *err)
{
    size_t length = strspn(batch->rest, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    if (length == 0 || *text_skip_blanks(batch->rest + length) != '=')
        return expected(batch, "a number or Name = value", err);
    g_autofree char *name = cut(batch, length);
    if (sieve_catches(batch->source->not_facts, name))
        return error_set(err, "%.80s is not a fact of the hardware: the startd sets it", name);
    batch->rest = text_skip_blanks(batch->rest + 1);
    g_autofree char *text = cut(batch, notation_expression_length(batch->rest, "," BLANKS));
    OWNED(classad_expr) *value = notation_expression(batch->source->context, text, err);
    if (!value)
        return error_wrap(err, NOWHERE, "%.80s", name);
    if (text_is_name(text) && classad_expr_dependencies(value)->count > 0)
        return error_set(err, "%.80s: write \"%.80s\" for the text, or (%.80s) for the attribute",
                         name, text, text);
    classad_set(batch->facts, name, value);
    return true;
}

static bool read_clauses(struct batch *batch, struct error *err)
{
    while (*batch->rest && *batch->rest != '#') {
        if (*batch->rest == ',')
            batch->rest = text_skip_blanks(batch->rest + 1);
        else if (accept(batch, "of|with|and|each"))
            continue;
        else if (!(g_ascii_isdigit(*batch->rest) ? read_quantity : read_attribute)(batch, err))
            return false;
    }
    return true;
}

static bool read_count(struct batch *batch, struct error *err)
{
    g_autofree char *number = cut_number(batch);
    if (!*number || !accept(batch, "machines|machine|nodes|node|hosts|host"))
        return expected(batch, "a line such as " EXAMPLE, err);
    return set_once(&batch->count, "machines", number, FARM_MAX_MACHINES, err) &&
           (batch->source->machines->len + batch->count <= FARM_MAX_MACHINES ||
            error_set(err, "there are more than %d machines", FARM_MAX_MACHINES));
}

/* A line with a resource of its own must give its memory, lest "64 gigs" pass for such a one. */
static bool complete(struct batch *batch, struct error *err)
{
    int64_t *amounts = batch->total.amount;
    if (!amounts[RESOURCE_CPUS])
        return error_set(err, "the line gives no cores, as in " EXAMPLE);
    for (int kind = RESOURCE_GPUS + 1; kind < RESOURCE_KIND_LIMIT; kind++)
        if (amounts[kind] && !amounts[RESOURCE_MEMORY])
            return error_set(err, "the line gives %s but no memory in MB, GB or TB",
                             batch->source->kinds->kind[kind].name);
    if (batch->racks_per_group && !batch->machines_per_rack)
        return error_set(err, "the line groups racks, but does not say how many machines fill one");
    if (!amounts[RESOURCE_MEMORY])
        amounts[RESOURCE_MEMORY] = amounts[RESOURCE_CPUS] * DEFAULT_MIB_PER_CORE;
    if (!amounts[RESOURCE_DISK])
        amounts[RESOURCE_DISK] = farm_ample_disk_kib(amounts[RESOURCE_CPUS]);
    if (!batch->racks_per_group)
        batch->racks_per_group = DEFAULT_RACKS_PER_GROUP;
    return true;
}

static void label_unless_given(struct classad *facts, const char *name, char letter, int number)
{
    g_autofree char *label = g_strdup_printf("%c%d", letter, number);
    if (!classad_get(facts, name))
        classad_set_string(facts, name, label);
}

static void add_machines(const struct batch *batch, struct classad *facts, int64_t count)
{
    GArray *machines = batch->source->machines;
    for (int64_t i = 0; i < count; i++) {
        struct machine_description machine = {
            .name = g_strdup_printf("node%05u", machines->len + 1),
            .total = batch->total,
            .facts = classad_retain(facts),
        };
        g_array_append_val(machines, machine);
    }
}

static void add_racks(const struct batch *batch, struct numbering *numbering)
{
    for (int64_t rack = 0; rack * batch->machines_per_rack < batch->count; rack++) {
        OWNED(classad) *facts = classad_create_on(batch->facts);
        numbering->rack_groups += rack % batch->racks_per_group == 0;
        label_unless_given(facts, "Rack", 'r', ++numbering->racks);
        label_unless_given(facts, "RackGroup", 'g', numbering->rack_groups);
        int64_t left = batch->count - rack * batch->machines_per_rack;
        add_machines(batch, facts, MIN(left, batch->machines_per_rack));
    }
}

static bool read_line(const struct farm_source *source, const char *line,
                      struct numbering *numbering, struct error *err)
{
    /* What the Requirements that condor_submit writes look for. */
    OWNED(classad) *facts = classad_create(source->context);
    classad_set_string(facts, "Arch", "X86_64");
    classad_set_string(facts, "OpSys", "LINUX");
    classad_set_boolean(facts, "HasFileTransfer", true);

    struct batch batch = {source, line, .facts = facts};
    if (!notation_check_line(line, err) || !read_count(&batch, err) || !read_clauses(&batch, err) ||
        !complete(&batch, err))
        return false;
    if (batch.machines_per_rack)
        add_racks(&batch, numbering);
    else
        add_machines(&batch, facts, batch.count);
    return true;
}

bool machine_lines_read(const struct farm_source *source, struct lines *lines, struct error *err)
{
    struct numbering numbering = {0};
    for (const char *line; (line = lines_next(lines));)
        if (!read_line(source, line, &numbering, err))
            return notation_place(err, lines_origin(lines));
    return true;
}
