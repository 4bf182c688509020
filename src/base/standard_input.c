#include "base/standard_input.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20, PEEK_BYTES = 60 << 10, NAP_MICROSECONDS = 2000 };

static status fail_input(ctx *cx) {
    return fail_file(cx, STR("standard input"), "%m");
}

status standard_input_open(ctx *cx, int *descriptor) {
    if (cx->runtime->access)
        return fail(cx, ERR_ACCESS_DENIED, NOWHERE, "A server's clients cannot read its standard input.");
    *descriptor = STDIN_FILENO;
    (void)fcntl(STDIN_FILENO, F_SETPIPE_SZ, PIPE_BYTES); /* if it is a pipe, its writer can then work during a step */
    return OK;
}

static int input_events(void) {
    struct pollfd input = {STDIN_FILENO, POLLIN | POLLRDHUP};
    return poll(&input, 1, 0) > 0 ? input.revents : 0;
}

status standard_input_read(ctx *cx, char *out, size_t capacity, size_t *size, bool *ended) {
    for (*size = 0; *size < capacity && !*ended && input_events();) {
        ssize_t got = read(STDIN_FILENO, out + *size, capacity - *size);
        if (got < 0) return errno == EAGAIN || errno == EINTR ? OK : fail_input(cx);
        *size += (size_t)got;
        *ended = got == 0;
    }
    return OK;
}

static ssize_t peek_at_pipe(char *out) {
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0) return -1;
    ssize_t size = tee(STDIN_FILENO, copy[1], PEEK_BYTES, SPLICE_F_NONBLOCK);
    if (size > 0) size = read(copy[0], out, (size_t)size);
    int reason = errno;
    (void)close(copy[0]);
    (void)close(copy[1]);
    errno = reason;
    return size;
}

static ssize_t peek(mode_t kind, char *out) {
    if (S_ISFIFO(kind)) return peek_at_pipe(out);
    if (S_ISSOCK(kind)) return recv(STDIN_FILENO, out, PEEK_BYTES, MSG_PEEK | MSG_DONTWAIT);
    return pread(STDIN_FILENO, out, PEEK_BYTES, lseek(STDIN_FILENO, 0, SEEK_CUR));
}

static bool has_lines(str start, size_t wanted) {
    size_t found = 0;
    for (size_t i = 1; i < start.size && found < wanted; i++)
        found += start.data[i] == '\n' && start.data[i - 1] != '\n';
    return found == wanted;
}

status standard_input_peek(ctx *cx, arena *scope, size_t lines, str *out, bool *is_whole) {
    struct stat facts;
    char *bytes;
    TRY(standard_input_open(cx, &(int){0}));
    if (fstat(STDIN_FILENO, &facts) != 0) return fail_input(cx);
    if (isatty(STDIN_FILENO))
        return fail(cx, ERR_UNABLE_TO_INFER_SCHEMA, NOWHERE, "To read a terminal, give a `format` and a `schema`.");
    TRY(ALLOCATE(scope, bytes, PEEK_BYTES));
    for (;; (void)usleep(NAP_MICROSECONDS)) {
        bool may_grow =
            (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode)) && !(input_events() & (POLLHUP | POLLRDHUP));
        ssize_t size = peek(facts.st_mode, bytes);
        if (size < 0 && errno != EAGAIN) return fail_input(cx);
        *out = (str){bytes, size < 0 ? 0 : (size_t)size};
        *is_whole = !may_grow && out->size < PEEK_BYTES;
        if (*is_whole || out->size == PEEK_BYTES || has_lines(*out, lines)) return OK;
        TRY(check_interrupt(cx));
    }
}

static void close_descriptor(void *target) {
    (void)close(((const new_file *)target)->descriptor);
}

status file_of_bytes(ctx *cx, arena *scope, str bytes, str *path) {
    new_file *target;
    TRY(NEW(scope, target, 1));
    *target = (new_file){.path = STR("a sample of standard input"), .descriptor = memfd_create("sample", MFD_CLOEXEC)};
    if (target->descriptor < 0) return fail_input(cx);
    TRY(arena_defer(scope, close_descriptor, target));
    TRY(file_append(cx, target, bytes));
    return str_format(scope, path, "/proc/self/fd/%d", target->descriptor);
}
