#include "queue/catalogue/columns.h"

#include <inttypes.h>

#include "common/config/text.h"

static const struct {
    const char *title;
    const char *headings; /* between blanks, with only their letters and digits */
    size_t limit_bytes;
} columns[DATA_COLUMN_COUNT] = {
    [COLUMN_FILE] = {"file", " file name filename lfn logicalfilename ", DATA_NAME_LIMIT_BYTES},
    [COLUMN_SIZE] = {"size", " size bytes filesize fsize sizebytes sizeinbytes ", 100},
    [COLUMN_PATH] = {"path", " path localpath filepath pfn ", DATA_PATH_LIMIT_BYTES},
    [COLUMN_DATASET] = {"dataset", " dataset datasetname ", DATA_NAME_LIMIT_BYTES},
    [COLUMN_EVENTS] = {"events", " events nevents numevents eventcount ", 100},
    [COLUMN_LUMI_BLOCK] = {"lumi_block", " lumiblock lumi luminosityblock lumiblocknr lbn ", 100},
    [COLUMN_MACHINE] = {"machine", " machine host hostname node server ", DATA_PLACE_LIMIT_BYTES},
    [COLUMN_RACK] = {"rack", " rack ", DATA_PLACE_LIMIT_BYTES},
    [COLUMN_RACK_GROUP] = {"rack_group", " rackgroup ", DATA_PLACE_LIMIT_BYTES},
};

enum data_column column_headed(const char *heading)
{
    g_autoptr(GString) word = g_string_new(" ");
    for (; *heading; heading++)
        if (g_ascii_isalnum(*heading))
            g_string_append_c(word, g_ascii_tolower(*heading));
    g_string_append_c(word, ' ');
    enum data_column column = 0;
    while (column < DATA_COLUMN_COUNT && !strstr(columns[column].headings, word->str))
        column++;
    return column;
}

/* What a column, or a cell, means nothing without. */
static const struct {
    enum data_column column, needs;
} dependencies[] = {
    {COLUMN_FILE, COLUMN_SIZE},    {COLUMN_SIZE, COLUMN_FILE},       {COLUMN_DATASET, COLUMN_FILE},
    {COLUMN_EVENTS, COLUMN_FILE},  {COLUMN_LUMI_BLOCK, COLUMN_FILE}, {COLUMN_PATH, COLUMN_FILE},
    {COLUMN_PATH, COLUMN_MACHINE}, {COLUMN_RACK_GROUP, COLUMN_RACK},
};

bool header_read(struct header *header, const GPtrArray *headings, struct origin at,
                 struct error *err)
{
    header->width = headings->len;
    for (enum data_column column = 0; column < DATA_COLUMN_COUNT; column++)
        header->place[column] = -1;
    for (int i = 0; i < (int)headings->len; i++) {
        enum data_column column = column_headed(headings->pdata[i]);
        if (column == DATA_COLUMN_COUNT)
            continue;
        if (header_has(header, column))
            return error_at(err, at,
                            "\"%.100s\" and \"%.100s\" both head the column %s: rename one",
                            (char *)headings->pdata[header->place[column]],
                            (char *)headings->pdata[i], columns[column].title);
        header->place[column] = i;
    }
    if (!header_has(header, COLUMN_FILE))
        header->place[COLUMN_FILE] = header->place[COLUMN_PATH];
    for (size_t i = 0; i < G_N_ELEMENTS(dependencies); i++)
        if (header_has(header, dependencies[i].column) &&
            !header_has(header, dependencies[i].needs))
            return error_at(err, at, "the header has the column %s, and so needs one for %s",
                            columns[dependencies[i].column].title,
                            columns[dependencies[i].needs].title);
    return true;
}

#define DIGITS "0123456789"

/* As spreadsheets and pandas write them: 1234567, 1,234,567, 1 234 567 or 1234567.0. One point
 * before three digits could mean thousands or a fraction. */
static bool is_whole_number(const char *text)
{
    static GRegex *forms;
    if (!text[strspn(text, DIGITS)])
        return true;
    if (g_once_init_enter(&forms))
        g_once_init_leave(&forms,
                          g_regex_new("^([0-9]+[.,]00?|[1-9][0-9]{0,2}((\\.[0-9]{3}){2,}|"
                                      "((,| |'|\\xC2\\xA0|\\xE2\\x80\\xAF)[0-9]{3})+(\\.00?)?))$",
                                      G_REGEX_RAW, 0, NULL));
    return g_regex_match(forms, text, 0, NULL);
}

/* NumPy's 1.234567000e+06 has all its digits, where a spreadsheet's 1.23E+06 has lost some. This
 * moves the point, and gives NULL unless that leaves a whole number with nothing made up. */
static char *without_exponent(const char *text)
{
    if (!g_ascii_isdigit(text[0]) || text[1] != '.')
        return NULL;
    const char *fraction = text + 2;
    size_t length = strspn(fraction, DIGITS);
    guint64 exponent;
    if (g_ascii_strncasecmp(fraction + length, "e+", 2) != 0 ||
        !g_ascii_string_to_unsigned(fraction + length + 2, 10, 0, length, &exponent, NULL) ||
        exponent + strspn(fraction + exponent, "0") < length)
        return NULL;
    return g_strdup_printf("%c%.*s", text[0], (int)exponent, fraction);
}

static int64_t value_of(const char *text)
{
    int64_t value = 0;
    for (; *text && value <= DATA_NUMBER_LIMIT; text++) {
        if (g_ascii_isdigit(*text))
            value = 10 * value + (*text - '0');
        else if (strlen(text) <= strlen(".00"))
            break;
    }
    return value;
}

/* As databases, R, pandas and a spreadsheet's failed lookup write an empty cell. */
static bool means_unknown(const char *text)
{
    static const char *const words[] = {"",    "-",    "na",   "n/a", "#n/a",
                                        "nan", "null", "none", "\\n", NULL};
    return !g_ascii_isdigit(*text) && text_is_among(text, words);
}

const char *column_value(enum data_column column, const char *cell)
{
    bool is_literal = column == COLUMN_FILE || column == COLUMN_DATASET || column == COLUMN_SIZE;
    return !is_literal && means_unknown(cell) ? "" : cell;
}

static bool is_spreadsheet_error(const char *text)
{
    static const char *const words[] = {"#DIV/0!", "#ERROR!", "#N/A",    "#NAME?",  "#NULL!",
                                        "#NUM!",   "#REF!",   "#SPILL!", "#VALUE!", NULL};
    return *text == '#' && text_is_among(text, words);
}

static bool read_number(const struct listed_row *row, enum data_column column, int64_t *number,
                        struct error *err)
{
    const char *text = row->cells[column], *title = columns[column].title;
    if (column != COLUMN_SIZE && means_unknown(text))
        return true;
    g_autofree char *spelt_out = without_exponent(text);
    if (!spelt_out && !is_whole_number(text))
        return error_at(err, row->at, "%s: \"%s\" is not a whole number%s; write all its digits",
                        title, text, column == COLUMN_SIZE ? " of bytes" : "");
    *number = value_of(spelt_out ? spelt_out : text);
    return *number <= DATA_NUMBER_LIMIT ||
           error_at(err, row->at, "%s: %s is too large: the limit is 2^50", title, text);
}

static bool check_cell(const struct listed_row *row, enum data_column column, struct error *err)
{
    const char *text = row->cells[column];
    if (!data_check_length("a value", text, columns[column].limit_bytes, err))
        return error_wrap(err, row->at, "%s", columns[column].title);
    if (is_spreadsheet_error(text))
        return error_at(err, row->at, "%s: %s is a spreadsheet's error, not a value",
                        columns[column].title, text);
    for (; *text; text++)
        if (g_ascii_iscntrl(*text))
            return error_at(err, row->at,
                            "%s: it holds a line break or another control character; is a quote "
                            "left open?",
                            columns[column].title);
    return true;
}

static bool check_machine(const struct listed_row *row, struct error *err)
{
    const char *machine = row->cells[COLUMN_MACHINE];
    for (const char *at = machine; *at; at++)
        if (!g_ascii_isalnum(*at) && (at == machine || !strchr(".-_", *at)))
            return error_at(err, row->at,
                            "machine: \"%s\" is not a host name; each replica takes a row",
                            machine);
    return true;
}

static bool check_cells(const struct listed_row *row, struct error *err)
{
    for (enum data_column column = 0; column < DATA_COLUMN_COUNT; column++)
        if (!check_cell(row, column, err))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(dependencies); i++)
        if (*row->cells[dependencies[i].column] && !*row->cells[dependencies[i].needs])
            return error_at(err, row->at, "a value for %s needs one for %s",
                            columns[dependencies[i].column].title,
                            columns[dependencies[i].needs].title);
    return check_machine(row, err);
}

bool listed_row_is_total(const struct listed_row *row)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum", NULL};
    static const enum data_column texts[] = {COLUMN_FILE, COLUMN_PATH, COLUMN_DATASET,
                                             COLUMN_MACHINE};
    const char *label = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const char *cell = row->cells[texts[i]];
        if (*cell && label && cell != label) /* one cell may serve as both file and path */
            return false;
        label = *cell ? cell : label;
    }
    return label && *row->cells[COLUMN_SIZE] && text_is_among(label, words);
}

bool listed_row_check_total(const struct listed_row *row, uint64_t bytes, struct error *err)
{
    int64_t stated = 0;
    return read_number(row, COLUMN_SIZE, &stated, err) &&
           ((uint64_t)stated == bytes ||
            error_at(err, row->at,
                     "this looks like a total, but the sizes above it add up to %" PRIu64, bytes));
}

bool listed_row_read(const struct listed_row *row, struct data_file **file, struct error *err)
{
    const char *const *cell = row->cells;
    if (!check_cells(row, err))
        return false;
    if (!*cell[COLUMN_FILE])
        return true;
    struct data_file *listed = *file = data_file_create(cell[COLUMN_FILE]);
    g_free(listed->dataset);
    listed->dataset = g_strdup(cell[COLUMN_DATASET]);
    if (*cell[COLUMN_MACHINE])
        data_file_add_replica(listed, cell[COLUMN_MACHINE], cell[COLUMN_PATH], "");
    return read_number(row, COLUMN_SIZE, &listed->bytes, err) &&
           read_number(row, COLUMN_EVENTS, &listed->events, err) &&
           read_number(row, COLUMN_LUMI_BLOCK, &listed->lumi_block, err);
}
