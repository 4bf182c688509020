/* file.c: opening and reading files. */
#include "base/access.h"
#include "base/file_parts.h"
#include "base/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REASON_BYTES = 512 };

bool fault_is_due(ctx *cx) {
    runtime *counting = cx->runtime->trunk ? cx->runtime->trunk : cx->runtime;
    if (!countdown_strikes(&counting->file_fault_countdown)) return false;
    errno = EIO;
    return true;
}

status fail_file(ctx *cx, str path, const char *format, ...) {
    char reason[REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return fail(cx, ERR_FAILED_READ_FILE__NO_HINT, NOWHERE, "Cannot read %.*s: %s.", STR_ARGS(path), reason);
}

status fail_reading(ctx *cx, str path) {
    if (errno == ACCESS_REFUSED) return fail_access(cx, path);
    if (errno == ENOENT)
        return fail(cx, ERR_FAILED_READ_FILE__FILE_NOT_EXIST, NOWHERE, "The file %.*s does not exist.", STR_ARGS(path));
    return fail_file(cx, path, "%m");
}

/* The system would stop at a NUL byte, and so act on some other path. */
status terminate_path(ctx *cx, str path, const char **out) {
    if (path.size && memchr(path.data, '\0', path.size))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A path cannot hold a NUL character.");
    str copy;
    TRY(str_copy(&cx->scratch, path, &copy));
    *out = copy.data;
    return OK;
}

void close_file(void *object) {
    const file *opened = object;
    if (opened->descriptor >= 0) (void)close(opened->descriptor);
}

static file_identity identity_of(const struct stat *facts) {
    int128 modified = (int128)facts->st_mtim.tv_sec * 1000000 + facts->st_mtim.tv_nsec / 1000;
    return (file_identity){facts->st_ino, (uint64_t)facts->st_size, (int64_t)modified};
}

status file_open(ctx *cx, arena *scope, str path, file **out) {
    const char *name = "";
    file *opened;
    TRY(terminate_path(cx, path, &name));
    TRY(NEW(scope, opened, 1));
    *opened = (file){.path = path, .descriptor = -1};
    TRY(arena_defer(scope, close_file, opened));
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    if (!fault_is_due(cx))
        opened->descriptor = access_open(cx->runtime->access, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0);
    struct stat facts;
    if (opened->descriptor < 0 || fstat(opened->descriptor, &facts) != 0) return fail_reading(cx, path);
    int contents = S_ISFIFO(facts.st_mode) ? pipe_contents(cx->runtime, &facts) : -1;
    if (contents >= 0 && (dup3(contents, opened->descriptor, O_CLOEXEC) < 0 || fstat(contents, &facts) != 0))
        return fail_reading(cx, path);
    if (!S_ISREG(facts.st_mode)) return fail_file(cx, path, "it is not a regular file");
    opened->size = (uint64_t)facts.st_size;
    opened->identity = identity_of(&facts);
    *out = opened;
    return OK;
}

status file_reopen(ctx *cx, arena *scope, str path, file_identity seen, file **out) {
    TRY(file_open(cx, scope, path, out));
    return memcmp(&(*out)->identity, &seen, sizeof seen) == 0 ? OK : fail_file(cx, path, "it changed during the query");
}

status file_read(ctx *cx, const file *source, uint64_t offset, size_t size, void *out) {
    for (size_t done = 0; done < size;) {
        if (fault_is_due(cx)) return fail_reading(cx, source->path);
        ssize_t got = pread(source->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (got == 0) return fail_file(cx, source->path, "it ends early");
        if (got < 0 && errno != EINTR) return fail_reading(cx, source->path);
        if (got > 0) done += (size_t)got;
    }
    return OK;
}

status file_read_all(ctx *cx, arena *scope, str path, str *out) {
    arena holder = {.budget = scope->budget};
    file *source = NULL;
    char *bytes = NULL;
    status outcome = file_open(cx, &holder, path, &source);
    if (outcome == OK) outcome = ALLOCATE(scope, bytes, source->size + 1);
    if (outcome == OK) {
        bytes[source->size] = '\0';
        *out = (str){bytes, source->size};
        outcome = file_read(cx, source, 0, source->size, bytes);
    }
    arena_free(&holder);
    return outcome;
}

status path_probe(ctx *cx, str path, path_kind *out) {
    return path_identify(cx, path, out, &(file_identity){0});
}

status path_identify(ctx *cx, str path, path_kind *kind, file_identity *out) {
    const char *name = "";
    TRY(terminate_path(cx, path, &name));
    struct stat facts;
    if (!fault_is_due(cx) && access_stat(cx->runtime->access, name, &facts) == 0) {
        *kind = S_ISDIR(facts.st_mode) ? PATH_FOLDER : PATH_FILE;
        *out = identity_of(&facts);
        return OK;
    }
    *kind = PATH_ABSENT;
    return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ? OK : fail_reading(cx, path);
}
