#include "tools/relay/crossing.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/host.h"
#include "common/instant.h"

#define ANSWER_SUFFIX ".down"

enum {
    FORMAT = 1,
    RING_START = 4096,
    RING_BYTES = 4 << 20,
    PIECE_BYTES = 64 << 10,
    FIRST_PAUSE_MS = 2,
    LAST_PAUSE_MS = 200,
    BEATS_PER_SILENCE = 5,
};

enum mark_field {
    MARK_FORMAT,
    MARK_WRITTEN,
    MARK_TAKEN,
    MARK_BEAT,
    MARK_ENDED,
    MARK_CHECKSUM, /* so that a mark which is read while it is written is passed over */
    MARK_FIELD_COUNT,
};

struct mark {
    uint64_t field[MARK_FIELD_COUNT];
};

struct crossing {
    struct crossing_setup setup;
    char *own_path, *other_path;
    struct mark own, other;
    struct event *timer, *readable;
    int64_t pause_ms, heard_ms, marked_ms;
};

/* The files */

static bool create_empty(const char *stem, const char *suffix, struct error *err)
{
    g_autofree char *path = g_strconcat(stem, suffix, NULL);
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 || error_errno(err, "cannot create %s", path);
}

/* The caller makes both, since its file system might go on denying a file that it once missed. */
bool crossing_lay(const char *stem, struct error *err)
{
    if (create_empty(stem, ANSWER_SUFFIX, err) && create_empty(stem, CROSSING_SUFFIX, err))
        return true;
    crossing_remove(stem);
    return false;
}

bool crossing_was_answered(const char *stem)
{
    g_autofree char *path = g_strconcat(stem, ANSWER_SUFFIX, NULL);
    struct stat status;
    return stat(path, &status) != 0 || status.st_size > 0;
}

void crossing_remove(const char *stem)
{
    g_autofree char *call = g_strconcat(stem, CROSSING_SUFFIX, NULL);
    g_autofree char *answer = g_strconcat(stem, ANSWER_SUFFIX, NULL);
    unlink(answer);
    unlink(call);
}

static uint64_t checksum(const struct mark *mark)
{
    uint64_t sum = 0;
    for (int i = 0; i < MARK_CHECKSUM; i++)
        sum = (sum ^ mark->field[i]) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return sum;
}

/* To little-endian, or from it. */
static struct mark turned(struct mark mark)
{
    for (int i = 0; i < MARK_FIELD_COUNT; i++)
        mark.field[i] = GUINT64_TO_LE(mark.field[i]);
    return mark;
}

/* A network file system reports a failed write only on closing. */
static bool write_mark(struct crossing *crossing)
{
    crossing->own.field[MARK_BEAT]++;
    crossing->own.field[MARK_CHECKSUM] = checksum(&crossing->own);
    crossing->marked_ms = monotonic_ms();
    struct mark stored = turned(crossing->own);
    int fd = open(crossing->own_path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && pwrite(fd, &stored, sizeof stored, 0) == sizeof stored;
    return fd >= 0 && close(fd) == 0 && written;
}

static void read_mark(struct crossing *crossing, int fd)
{
    struct mark mark;
    if (pread(fd, &mark, sizeof mark, 0) != sizeof mark)
        return;
    mark = turned(mark);
    const uint64_t *own = crossing->own.field, *other = mark.field;
    if (other[MARK_FORMAT] != FORMAT || other[MARK_CHECKSUM] != checksum(&mark) ||
        other[MARK_BEAT] <= crossing->other.field[MARK_BEAT] ||
        other[MARK_WRITTEN] - own[MARK_TAKEN] > RING_BYTES ||
        own[MARK_WRITTEN] - other[MARK_TAKEN] > RING_BYTES)
        return;
    crossing->other = mark;
    crossing->heard_ms = monotonic_ms();
}

/* How much of `available` can be moved at `position` without going round the ring's end. */
static size_t piece_at(uint64_t position, uint64_t available)
{
    return MIN(MIN(available, PIECE_BYTES), RING_BYTES - position % RING_BYTES);
}

static off_t offset_of(uint64_t position)
{
    return (off_t)(RING_START + position % RING_BYTES);
}

/* Carrying */

/* What a closed socket cannot take is dropped, so that the other end can finish. */
static bool deliver(struct crossing *crossing)
{
    AUTO_FD fd = open(crossing->other_path, READ_FLAGS);
    if (fd < 0)
        return false;
    read_mark(crossing, fd);
    const uint64_t *other = crossing->other.field;
    uint64_t *taken = &crossing->own.field[MARK_TAKEN];
    char piece[PIECE_BYTES];
    while (*taken < other[MARK_WRITTEN]) {
        ssize_t length =
            pread(fd, piece, piece_at(*taken, other[MARK_WRITTEN] - *taken), offset_of(*taken));
        ssize_t sent = length > 0 ? send(crossing->setup.fd, piece, length, MSG_NOSIGNAL) : 0;
        if (length <= 0 || (sent < 0 && errno == EAGAIN))
            return length >= 0;
        *taken += sent < 0 ? length : sent;
    }
    if (other[MARK_ENDED])
        shutdown(crossing->setup.fd, SHUT_WR);
    return true;
}

/* How much more may be read from the socket now. */
static uint64_t room_of(const struct crossing *crossing)
{
    const uint64_t *own = crossing->own.field;
    return own[MARK_ENDED] ? 0
                           : RING_BYTES - (own[MARK_WRITTEN] - crossing->other.field[MARK_TAKEN]);
}

static bool collect(struct crossing *crossing)
{
    uint64_t *written = &crossing->own.field[MARK_WRITTEN];
    char piece[PIECE_BYTES];
    int fd = -1;
    bool stored = true;
    while (stored && room_of(crossing) > 0) {
        ssize_t length = recv(crossing->setup.fd, piece, piece_at(*written, room_of(crossing)), 0);
        if (length <= 0) {
            crossing->own.field[MARK_ENDED] = length == 0 || errno != EAGAIN;
            break;
        }
        if (fd < 0)
            fd = open(crossing->own_path, O_WRONLY | O_CLOEXEC);
        stored = fd >= 0 && pwrite(fd, piece, length, offset_of(*written)) == length;
        *written += length;
    }
    return (fd < 0 || close(fd) == 0) && stored;
}

static bool all_is_said(const struct crossing *crossing)
{
    const uint64_t *own = crossing->own.field, *other = crossing->other.field;
    return own[MARK_ENDED] && other[MARK_ENDED] && own[MARK_TAKEN] == other[MARK_WRITTEN] &&
           other[MARK_TAKEN] == own[MARK_WRITTEN];
}

/* False once it is over. */
static bool carry(struct crossing *crossing)
{
    struct mark before = crossing->own;
    if (!deliver(crossing) || !collect(crossing) || all_is_said(crossing))
        return false;
    int64_t now_ms = monotonic_ms(), limit_ms = crossing->setup.silence_limit_ms;
    bool moved = memcmp(&before, &crossing->own, sizeof before) != 0;
    bool must_beat = now_ms - crossing->marked_ms >= limit_ms / BEATS_PER_SILENCE;
    crossing->pause_ms = moved ? FIRST_PAUSE_MS : MIN(crossing->pause_ms * 3 / 2, LAST_PAUSE_MS);
    return now_ms - crossing->heard_ms < limit_ms &&
           (!(moved || must_beat) || write_mark(crossing));
}

static void on_turn(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct crossing *crossing = arg;
    if (!carry(crossing)) {
        crossing->setup.over(crossing->setup.arg, crossing->setup.stem);
        return;
    }
    struct timeval pause = timeval_of(crossing->pause_ms);
    evtimer_add(crossing->timer, &pause);
    if (room_of(crossing) > 0)
        event_add(crossing->readable, NULL);
    else
        event_del(crossing->readable);
}

struct crossing *crossing_create(const struct crossing_setup *setup)
{
    struct crossing *crossing = g_new(struct crossing, 1);
    const char *suffixes[] = {ANSWER_SUFFIX, CROSSING_SUFFIX};
    *crossing = (struct crossing){
        .setup = *setup,
        .own_path = g_strconcat(setup->stem, suffixes[setup->is_caller], NULL),
        .other_path = g_strconcat(setup->stem, suffixes[!setup->is_caller], NULL),
        .own.field[MARK_FORMAT] = FORMAT,
        .timer = evtimer_new(setup->base, on_turn, crossing),
        .readable = event_new(setup->base, setup->fd, EV_READ, on_turn, crossing),
        .pause_ms = FIRST_PAUSE_MS,
        .heard_ms = monotonic_ms(),
    };
    crossing->setup.stem = g_strdup(setup->stem);
    evtimer_add(crossing->timer, &(struct timeval){0});
    return crossing;
}

void crossing_destroy(struct crossing *crossing)
{
    event_free(crossing->timer);
    event_free(crossing->readable);
    close(crossing->setup.fd);
    crossing_remove(crossing->setup.stem);
    g_free((char *)crossing->setup.stem);
    g_free(crossing->own_path);
    g_free(crossing->other_path);
    g_free(crossing);
}
