#include "base/pipe.h"

#include "base/access.h"
#include "base/file.h"
#include "base/temporary_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 << 10, PAUSE_MILLISECONDS = 20 };

typedef struct kept_pipe {
    struct kept_pipe *next;
    dev_t device;
    ino_t inode;
    temporary_file contents;
    enum { PIPE_PARTLY_READ, PIPE_WHOLE, PIPE_LOST_BYTES } state; /* an interrupted read goes on next time */
} kept_pipe;

static kept_pipe *find_pipe(const runtime *shared, const struct stat *facts) {
    kept_pipe *kept = shared->pipes;
    while (kept && (kept->device != facts->st_dev || kept->inode != facts->st_ino))
        kept = kept->next;
    return kept;
}

int pipe_contents(const runtime *shared, const struct stat *pipe) {
    const kept_pipe *kept = find_pipe(shared, pipe);
    return kept && kept->state == PIPE_WHOLE ? kept->contents.descriptor : -1;
}

bool standard_input_is_kept(const runtime *shared) {
    struct stat facts;
    return fstat(STDIN_FILENO, &facts) == 0 && find_pipe(shared, &facts);
}

void pipes_close(runtime *shared) {
    while (shared->pipes) {
        kept_pipe *kept = shared->pipes;
        shared->pipes = kept->next;
        temporary_file_close(&kept->contents);
        memory_free(shared->budget, kept, sizeof *kept);
    }
}

static status add_piece(ctx *cx, kept_pipe *kept, str piece) {
    if (kept->state == PIPE_WHOLE) temporary_file_close(&kept->contents);
    status outcome = temporary_file_append(cx, &kept->contents, piece);
    kept->state = outcome == OK ? PIPE_PARTLY_READ : PIPE_LOST_BYTES;
    return outcome;
}

/* A read gives nothing both before any writer has come and after the last has gone. Only poll tells them apart. */
static status drain(ctx *cx, str path, int descriptor, char *piece, kept_pipe *kept) {
    for (struct pollfd watched = {descriptor, POLLIN};;) {
        TRY(check_interrupt(cx));
        ssize_t got = read(descriptor, piece, PIECE_BYTES);
        if (got == 0 && kept->state == PIPE_WHOLE) return OK;
        if (got == 0 && (kept->contents.size > 0 || watched.revents & POLLHUP)) break;
        if (got < 0 && errno != EAGAIN && errno != EINTR) return fail_file(cx, path, "%m");
        if (got > 0)
            TRY(add_piece(cx, kept, (str){piece, (size_t)got}));
        else
            (void)poll(&watched, 1, PAUSE_MILLISECONDS);
    }
    TRY(add_piece(cx, kept, STR(""))); /* so that even an empty pipe has a file */
    kept->state = PIPE_WHOLE;
    return OK;
}

status pipe_keep(ctx *cx, str path) {
    runtime *shared = cx->runtime;
    struct stat facts;
    char *piece;
    TRY(str_copy(&cx->scratch, path, &path));
    if (access_stat(shared->access, path.data, &facts) != 0 || !S_ISFIFO(facts.st_mode)) return OK;
    kept_pipe *kept = find_pipe(shared, &facts);
    if (!kept) {
        TRY(allocated(kept = memory_allocate(shared->budget, sizeof *kept)));
        *kept = (kept_pipe){shared->pipes, facts.st_dev, facts.st_ino};
        shared->pipes = kept;
    }
    if (kept->state == PIPE_LOST_BYTES) return fail_file(cx, path, "some of what the pipe gave could not be kept");
    TRY(ALLOCATE(&cx->scratch, piece, PIECE_BYTES));
    int descriptor = access_open(shared->access, path.data, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0);
    if (descriptor < 0) return fail_file(cx, path, "%m");
    status outcome = drain(cx, path, descriptor, piece, kept);
    (void)close(descriptor);
    return outcome;
}
