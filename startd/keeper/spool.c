#include "startd/keeper/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/disk.h"
#include "common/instant.h"
#include "common/security/account.h"

/* A result with the longest reason, and the small notes before it. */
enum {
    LATER_NEWS_BYTES = 2048
};

static const char unattended_name[] = "unattended-since";

static char *name_of(struct claim_id id)
{
    return g_strdup_printf("%d.%d.%d", id.job.cluster, id.job.proc, id.attempt);
}

static char *amendment_of(struct claim_id id)
{
    g_autofree char *name = name_of(id);
    return g_strconcat(name, ".amendment", NULL);
}

static bool parse_name(const char *name, struct claim_id *id)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *job = g_strndup(name, dot ? dot - name : 0);
    guint64 attempt = 0;
    if (!dot || !job_id_parse(job, &id->job) || id->job.proc == EVERY_PROC ||
        !g_ascii_string_to_unsigned(dot + 1, 10, 1, INT32_MAX, &attempt, NULL))
        return false;
    id->attempt = (int32_t)attempt;
    return true;
}

static int open_file(int spool, struct claim_id id, int flags)
{
    g_autofree char *name = name_of(id);
    return openat(spool, name, flags | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
}

int spool_open(const struct host_settings *host, struct error *err)
{
    g_autofree char *path = g_build_filename(host->spool_dir, "keeper", NULL);
    return account_open_private_directory(path, err);
}

/* The daemons' user can write to SPOOL, and so put something else there. */
static int open_pipe_end(int spool, const char *name, int flags)
{
    int fd = openat(spool, name, flags | O_CLOEXEC | O_NOFOLLOW);
    struct stat status = {0};
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) && status.st_uid == geteuid()))
        return fd;
    close(fd);
    errno = EEXIST;
    return -1;
}

bool spool_open_pipe(int spool, int ends[2], struct error *err)
{
    static const char name[] = "../keeper.pipe";
    mkfifoat(spool, name, S_IRUSR | S_IWUSR);
    ends[0] = open_pipe_end(spool, name, O_RDONLY | O_NONBLOCK);
    ends[1] = ends[0] < 0 ? -1 : open_pipe_end(spool, name, O_WRONLY);
    return ends[1] >= 0 || error_errno(err, "cannot make keeper.pipe in SPOOL");
}

GArray *spool_list(int spool)
{
    GArray *ids = g_array_new(false, false, sizeof(struct claim_id));
    struct dirent **entries = NULL;
    int count = scandirat(spool, ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        struct claim_id id;
        if (parse_name(entries[i]->d_name, &id))
            g_array_append_val(ids, id);
        free(entries[i]);
    }
    free(entries);
    return ids;
}

int spool_create(int spool, struct claim_id id)
{
    int file = open_file(spool, id, O_RDWR | O_APPEND | O_CREAT | O_EXCL);
    if (file < 0 || flock(file, LOCK_EX) == 0)
        return file;
    close(file);
    return -1;
}

/* Where the file system cannot do this, spool_append_patiently() may have to wait. */
static bool set_room_aside(int file, off_t bytes)
{
    return fallocate(file, FALLOC_FL_KEEP_SIZE, 0, bytes) == 0 || !disk_lacks_room(errno);
}

bool spool_append(int file, const Keeper__State *news)
{
    g_autoptr(GByteArray) bytes = keeper_pack(&news->base);
    if (news->run && !set_room_aside(file, bytes->len + LATER_NEWS_BYTES))
        return false;
    ssize_t written = write(file, bytes->data, bytes->len);
    if (written == (ssize_t)bytes->len)
        return true;
    /* Half a record would make the whole file unreadable. */
    if (written >= 0 && ftruncate(file, lseek(file, 0, SEEK_END) - written) == 0)
        errno = ENOSPC;
    return false;
}

void spool_append_patiently(int file, const Keeper__State *news)
{
    while (!spool_append(file, news) && disk_lacks_room(errno))
        g_usleep(DISK_RETRY_MS * G_TIME_SPAN_MILLISECOND);
}

static GBytes *read_whole(int file)
{
    struct stat status = {0};
    fstat(file, &status);
    uint8_t *bytes = g_malloc(status.st_size + 1);
    ssize_t length = pread(file, bytes, status.st_size, 0);
    return g_bytes_new_take(bytes, MAX(length, 0));
}

Keeper__State *spool_read_file(int file)
{
    g_autoptr(GBytes) whole = read_whole(file);
    size_t length = 0;
    const uint8_t *bytes = g_bytes_get_data(whole, &length);
    Keeper__State *state = keeper__state__unpack(NULL, length, bytes);
    return state ? state : keeper__state__unpack(NULL, 0, bytes);
}

Keeper__State *spool_read(int spool, struct claim_id id)
{
    int file = open_file(spool, id, O_RDONLY);
    if (file < 0)
        return keeper__state__unpack(NULL, 0, NULL);
    Keeper__State *state = spool_read_file(file);
    close(file);
    return state;
}

struct cgroup spool_cgroup(const Keeper__State *state)
{
    struct cgroup cgroup = {0};
    for (size_t role = 0; role < MIN(state->n_cgroup, CGROUP_ROLE_COUNT); role++)
        cgroup.directories[role] = *state->cgroup[role] ? state->cgroup[role] : NULL;
    return cgroup;
}

bool spool_amend(int spool, struct claim_id id, ProtobufCBinaryData text)
{
    static const char draft[] = "draft";
    int file = openat(spool, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW,
                      S_IRUSR | S_IWUSR);
    if (file < 0)
        return false;
    errno = ENOSPC;
    bool written = write(file, text.data, text.len) == (ssize_t)text.len;
    close(file);
    g_autofree char *name = amendment_of(id);
    return written && renameat(spool, draft, spool, name) == 0;
}

GBytes *spool_read_amendment(int spool, struct claim_id id)
{
    g_autofree char *name = amendment_of(id);
    int file = openat(spool, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return NULL;
    GBytes *text = read_whole(file);
    close(file);
    return text;
}

bool spool_note_unattended(int spool, int64_t since_ms)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, since_ms);
    unlinkat(spool, unattended_name, 0);
    return since_ms == NEVER || symlinkat(text, spool, unattended_name) == 0;
}

int64_t spool_unattended_since_ms(int spool)
{
    char text[32] = "";
    gint64 since_ms = NEVER;
    if (readlinkat(spool, unattended_name, text, sizeof text - 1) > 0)
        g_ascii_string_to_signed(text, 10, 0, NEVER, &since_ms, NULL);
    return since_ms;
}

bool spool_is_locked(int spool, struct claim_id id)
{
    int file = open_file(spool, id, O_RDONLY);
    if (file < 0)
        return false;
    bool locked = flock(file, LOCK_SH | LOCK_NB) != 0;
    close(file);
    return locked;
}

void spool_remove(int spool, struct claim_id id)
{
    g_autofree char *name = name_of(id);
    g_autofree char *amendment = amendment_of(id);
    unlinkat(spool, amendment, 0);
    unlinkat(spool, name, 0);
}
