/* A receiver and real files, with the sender played by hand, as a faulty machine would. */
#include <sys/socket.h>
#include <sys/stat.h>

#include "classad/files.h"
#include "common/config/text.h"
#include "common/transfer/receiver.h"
#include "tests/unit/scratch.h"

/* All that is said fits in the socket, so the sender can finish before the receiver begins. */
struct rig {
    char *directory;
    struct cargo *cargo;
    struct channel sender;
    struct channel line;
    struct receiver receiver;
    struct fault fault;
};

static struct rig *rig_create(const char *attributes)
{
    struct rig *rig = g_new0(struct rig, 1);
    scratch_enter();
    rig->directory = g_get_current_dir();
    g_autofree char *text =
        g_strdup_printf("Iwd = \"%s\"\n%s%s", rig->directory, attributes, *attributes ? "\n" : "");
    OWNED(classad_context) *context = classad_context_create(1);
    struct classad_error fault;
    OWNED(classad) *description = classad_decode(context, text, strlen(text), &fault);
    rig->cargo = cargo_create(description, &rig->fault.err);
    g_assert_nonnull(rig->cargo);
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    rig->sender.fd = ends[0];
    rig->line.fd = ends[1];
    rig->receiver = (struct receiver){&rig->line, "1.0", .cargo = rig->cargo};
    return rig;
}

static void rig_destroy(struct rig *rig)
{
    channel_close(&rig->sender);
    channel_close(&rig->line);
    cargo_destroy(rig->cargo);
    g_free(rig->directory);
    g_free(rig);
}

DEFINE_OWNED(rig, rig_destroy)

static void say(struct rig *rig, const Piece *piece)
{
    g_assert_true(line_send(&rig->sender, piece, &rig->fault));
}

static void begin_file(struct rig *rig, const char *name, const char *text)
{
    Transfer__File file = TRANSFER__FILE__INIT;
    file.name = (char *)name;
    file.mode = 06755;
    say(rig, PIECE(FILE, file, &file));
    say(rig, PIECE(DATA, data, {strlen(text), (uint8_t *)text}));
}

/* With GLib's SHA-256, which is not the receiver's. */
static void end_file(struct rig *rig, const char *text)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const uint8_t *)text, -1);
    uint8_t digest[32];
    g_checksum_get_digest(sum, digest, &(size_t){sizeof digest});
    say(rig, PIECE(DIGEST, digest, {sizeof digest, digest}));
}

static void send_file(struct rig *rig, const char *name)
{
    begin_file(rig, name, "text");
    end_file(rig, "text");
}

static bool finish(struct rig *rig)
{
    g_assert_true(line_send_end(&rig->sender, NULL, &rig->fault));
    return receiver_run(&rig->receiver, &rig->fault);
}

static void expect_files(const struct rig *rig, const char *wanted)
{
    g_autoptr(GDir) directory = g_dir_open(rig->directory, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(directory));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, text_compare_elements);
    g_ptr_array_add(names, NULL);
    g_autofree char *found = g_strjoinv(" ", (char **)names->pdata);
    g_assert_cmpstr(found, ==, wanted);
}

/* The sender hears it too, and nothing is left behind. */
static void expect_refusal(struct rig *rig, int number, const char *words)
{
    g_assert_false(finish(rig));
    struct fault heard;
    g_autoptr(Piece) receipt = line_receive(&rig->sender, &heard);
    g_assert_false(line_take_end(receipt, &heard));
    g_assert_cmpint(heard.number, ==, number);
    g_assert_nonnull(strstr(heard.err.cause, words));
    expect_files(rig, "");
}

static void test_whole_files_are_put_in_place(void)
{
    OWNED(rig) *rig = rig_create("Out = \"out\"");
    send_file(rig, "a");
    send_file(rig, CARGO_OUTPUT_NAME);
    g_assert_true(finish(rig));
    expect_files(rig, "a out");
    g_autofree char *path = g_build_filename(rig->directory, "a", NULL);
    struct stat status;
    g_assert_no_errno(stat(path, &status));
    g_assert_cmpint(status.st_size, ==, 4);
    g_assert_cmpint(status.st_mode & (S_ISUID | S_ISGID), ==, 0);
}

/* Each at the submit host, and at the sandbox, as a file and as a directory. */
static void test_no_name_leads_out(void)
{
    static const char *const names[] = {"",
                                        ".",
                                        "..",
                                        "../x",
                                        "d/../../x",
                                        "d/..",
                                        "/",
                                        "d//x",
                                        "d/./x",
                                        "d/",
                                        (CARGO_ASIDE_PREFIX "1.0-x")};
    for (size_t i = 0; i <= G_N_ELEMENTS(names); i++)
        for (int way = 0; way < 4; way++) {
            OWNED(rig) *rig = rig_create("TransferOutput = \"d\"");
            g_autofree char *absolute = g_build_filename(rig->directory, "x", NULL);
            const char *name = i < G_N_ELEMENTS(names) ? names[i] : absolute;
            rig->receiver.directory = way & 1 ? rig->directory : NULL;
            if (way & 2)
                send_file(rig, name);
            else
                say(rig, PIECE(DIRECTORY, directory, (char *)name));
            expect_refusal(rig, EPERM, "is not one within the sandbox");
        }
}

static void test_only_what_the_job_asks_for_is_taken(void)
{
    static const char *const cases[][2] = {
        {"TransferOutput = \"a\"", ".profile"}, {"TransferOutput = \"a\"", "ab"},
        {"TransferOutput = \"d/a\"", "d/b"},    {"TransferOutput = \"\"", "a"},
        {"", ".ssh/authorized_keys"},           {"Out = \"/dev/null\"", CARGO_OUTPUT_NAME},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        OWNED(rig) *rig = rig_create(cases[i][0]);
        send_file(rig, cases[i][1]);
        expect_refusal(rig, EPERM, "is not among the job's outputs");
    }
}

static void test_a_damaged_file_is_named(void)
{
    OWNED(rig) *rig = rig_create("");
    send_file(rig, "good");
    begin_file(rig, "bad", "texT");
    end_file(rig, "text");
    expect_refusal(rig, EBADMSG, "bad was damaged");
}

static void test_a_file_needs_its_checksum(void)
{
    OWNED(rig) *rig = rig_create("");
    begin_file(rig, "a", "text");
    expect_refusal(rig, EPROTO, "a came without its end");
}

static void test_a_broken_line_leaves_nothing_and_is_no_fault(void)
{
    OWNED(rig) *rig = rig_create("");
    send_file(rig, "a");
    begin_file(rig, "b", "te");
    channel_close(&rig->sender);
    g_assert_false(receiver_run(&rig->receiver, &rig->fault));
    g_assert_cmpint(rig->fault.number, ==, 0);
    expect_files(rig, "");
}

static bool deny(UNUSED void *arg, struct fault *fault)
{
    return fault_say(fault, ESTALE, "too late");
}

static void test_an_attempt_that_is_not_confirmed_changes_nothing(void)
{
    OWNED(rig) *rig = rig_create("");
    rig->receiver.confirm = deny;
    send_file(rig, "a");
    expect_refusal(rig, ESTALE, "too late");
}

static void test_remaps_are_parsed(void)
{
    struct error err;
    g_autoptr(GHashTable) remaps = cargo_parse_remaps(" ./a = b c ;; d\\=e=f\\;g; ", &err);
    g_assert_cmpuint(g_hash_table_size(remaps), ==, 2);
    g_assert_cmpstr(g_hash_table_lookup(remaps, "a"), ==, "b c");
    g_assert_cmpstr(g_hash_table_lookup(remaps, "d=e"), ==, "f;g");
    g_assert_null(cargo_parse_remaps("a = b; c; d = e", &err));
    g_assert_nonnull(strstr(err.cause, "\"c\""));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
#define CASE(name) g_test_add_func("/transfer/" #name, test_##name)
    CASE(whole_files_are_put_in_place);
    CASE(no_name_leads_out);
    CASE(only_what_the_job_asks_for_is_taken);
    CASE(a_damaged_file_is_named);
    CASE(a_file_needs_its_checksum);
    CASE(a_broken_line_leaves_nothing_and_is_no_fault);
    CASE(an_attempt_that_is_not_confirmed_changes_nothing);
    CASE(remaps_are_parsed);
    return g_test_run();
}
