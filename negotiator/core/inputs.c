#include "negotiator/core/inputs.h"

#include "classad/print.h"
#include "queue/catalogue/catalogue.h"

/* Of each level, a rank names the places that have the most. */
enum {
    RANKED_PLACE_LIMIT = 256
};

struct input {
    const char *name;
    struct data_file *file;
    const struct place **holders; /* for each replica; NULL if its machine is not in the pool */
};

struct inputs {
    struct classad_context *context;
    GArray *known; /* struct input */
    int count;
    double weight;
};

#define EACH_INPUT(input, inputs)                                                                  \
    for (const struct input *(input) = (const struct input *)(inputs)->known->data;                \
         (input) && (input) < (const struct input *)(inputs)->known->data + (inputs)->known->len;  \
         (input)++)

static void input_clear(void *element)
{
    struct input *input = element;
    data_file_destroy(input->file);
    g_free(input->holders);
}

static double weight_of(const struct input *input)
{
    return (double)MAX(input->file->bytes, 1);
}

static void add_input(struct inputs *inputs, struct atlas *atlas, struct input input)
{
    input.holders = g_new(const struct place *, input.file->replicas->len);
    for (guint i = 0; i < input.file->replicas->len; i++)
        input.holders[i] = atlas_of_host(atlas, data_file_replica(input.file, i)->machine);
    inputs->weight += weight_of(&input);
    g_array_append_val(inputs->known, input);
}

struct inputs *inputs_find(const struct catalogue *catalogue, struct atlas *atlas,
                           const struct classad *job)
{
    g_autoptr(GPtrArray) names = catalogue ? job_data_files(job) : NULL;
    if (!names)
        return NULL;
    struct inputs *inputs = g_new(struct inputs, 1);
    *inputs =
        (struct inputs){classad_context_of(job), g_array_new(false, false, sizeof(struct input)),
                        .count = (int)names->len};
    g_array_set_clear_func(inputs->known, input_clear);
    for (guint i = 0; i < names->len; i++) {
        struct input input = {names->pdata[i], .file = catalogue_find(catalogue, names->pdata[i])};
        if (input.file)
            add_input(inputs, atlas, input);
    }
    return inputs;
}

void inputs_destroy(struct inputs *inputs)
{
    if (inputs)
        g_array_unref(inputs->known);
    g_free(inputs);
}

int inputs_count(const struct inputs *inputs)
{
    return inputs->count;
}

/* The rank */

struct hoard {
    const struct classad_expr *place;
    double weight;
    const struct input *last; /* so that two copies in one rack count once */
};

static int compare_hoards(gconstpointer left, gconstpointer right)
{
    const struct hoard *a = *(struct hoard *const *)left, *b = *(struct hoard *const *)right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

/* The largest first, and otherwise in the order of the files. */
static GPtrArray *hoards_at(const struct inputs *inputs, enum locality level)
{
    GPtrArray *hoards = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_place = g_hash_table_new(NULL, NULL);
    EACH_INPUT(input, inputs) {
        for (guint i = 0; i < input->file->replicas->len; i++) {
            struct classad_expr *place = input->holders[i] ? input->holders[i]->name[level] : NULL;
            if (!place)
                continue;
            struct hoard *hoard = g_hash_table_lookup(by_place, place);
            if (!hoard) {
                hoard = g_memdup2(&(struct hoard){.place = place}, sizeof *hoard);
                g_hash_table_insert(by_place, place, hoard);
                g_ptr_array_add(hoards, hoard);
            }
            hoard->weight += hoard->last == input ? 0 : weight_of(input);
            hoard->last = input;
        }
    }
    g_ptr_array_sort(hoards, compare_hoards);
    return hoards;
}

/* Places with equal shares have one term, which keeps the number of distinct values small. */
static void print_terms(const struct inputs *inputs, enum locality level, GString *out)
{
    g_autoptr(GPtrArray) all = hoards_at(inputs, level);
    struct hoard *const *hoards = (struct hoard **)all->pdata;
    guint count = MIN(all->len, RANKED_PLACE_LIMIT);
    for (guint i = 0; i < count; i++) {
        if (i > 0 && hoards[i]->weight == hoards[i - 1]->weight) {
            g_string_append(out, " || ");
        } else {
            double factor = (LOCALITY_REMOTE - level) * (hoards[i]->weight / inputs->weight);
            char digits[G_ASCII_DTOSTR_BUF_SIZE];
            g_string_append_printf(out, "%s + %s * (", i > 0 ? ")" : "",
                                   g_ascii_formatd(digits, sizeof digits, "%.9g", factor));
        }
        g_string_append_printf(out, "TARGET.%s =?= ", locality_words[level].place);
        classad_print(out, hoards[i]->place, CLASSAD_STYLE_EXACT);
    }
    if (count > 0)
        g_string_append_c(out, ')');
}

void inputs_print_rank(const struct inputs *inputs, GString *out)
{
    for (enum locality level = LOCALITY_MACHINE; level < LOCALITY_REMOTE; level++)
        print_terms(inputs, level, out);
}

/* What a place achieves */

struct copy {
    enum locality level;
    const char *path;
};

static struct copy nearest_copy(const struct input *input, const struct place *from)
{
    struct copy nearest = {.level = LOCALITY_REMOTE};
    for (guint i = 0; i < input->file->replicas->len; i++)
        if (input->holders[i] && place_distance(input->holders[i], from) < nearest.level)
            nearest = (struct copy){place_distance(input->holders[i], from),
                                    data_file_replica(input->file, i)->path};
    return nearest;
}

struct reach inputs_reach(const struct inputs *inputs, const struct place *from)
{
    struct reach reach = {.level = LOCALITY_MACHINE};
    double weights[LOCALITY_COUNT] = {0};
    EACH_INPUT(input, inputs) {
        enum locality level = nearest_copy(input, from).level;
        weights[level] += weight_of(input);
        reach.bytes[level] += CLAMP(input->file->bytes, 0, INT64_MAX / DATA_FILE_LIMIT);
    }
    for (double within = 0; reach.level < LOCALITY_REMOTE; reach.level++) {
        within += weights[reach.level];
        if (within > 0 && within >= inputs->weight / 2)
            break;
    }
    return reach;
}

static void print_text(const struct inputs *inputs, const char *text, GString *out)
{
    OWNED(classad_expr) *literal = classad_expr_from_text(inputs->context, text);
    classad_print(out, literal, CLASSAD_STYLE_EXACT);
}

void inputs_print_local(const struct inputs *inputs, const struct place *from, GString *out)
{
    const char *separator = "";
    g_string_append_c(out, '{');
    EACH_INPUT(input, inputs) {
        struct copy copy = nearest_copy(input, from);
        if (copy.level != LOCALITY_MACHINE)
            continue;
        print_text(inputs, input->name, g_string_append_c(g_string_append(out, separator), '{'));
        print_text(inputs, copy.path, g_string_append_c(out, ','));
        g_string_append_c(out, '}');
        separator = ",";
    }
    g_string_append_c(out, '}');
}
