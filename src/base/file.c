#include "base/file.h"

#include "base/access.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { REASON_BYTES = 512, BLOCKS_PER_CALL = 64 };

/* True, with errno set, when a test wants the next system call to fail. */
static bool fault_is_due(ctx *cx) {
    atomic_size_t *countdown = &cx->runtime->file_fault_countdown;
    size_t left = atomic_load(countdown);
    while (left && !atomic_compare_exchange_weak(countdown, &left, left - 1))
        continue;
    if (left == 1) errno = EIO;
    return left == 1;
}

status fail_file(ctx *cx, str path, const char *format, ...) {
    char reason[REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return fail(cx, ERR_FAILED_READ_FILE__NO_HINT, NOWHERE, "Cannot read %.*s: %s.", STR_ARGS(path), reason);
}

static status fail_reading(ctx *cx, str path) {
    if (errno == ACCESS_REFUSED) return fail_access(cx, path);
    if (errno == ENOENT)
        return fail(cx, ERR_FAILED_READ_FILE__FILE_NOT_EXIST, NOWHERE, "The file %.*s does not exist.", STR_ARGS(path));
    return fail_file(cx, path, "%m");
}

/* The system would stop at a NUL byte, and so act on some other path. */
static status terminate_path(ctx *cx, str path, const char **out) {
    if (path.size && memchr(path.data, '\0', path.size))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A path cannot hold a NUL character.");
    str copy;
    TRY(str_copy(&cx->scratch, path, &copy));
    *out = copy.data;
    return OK;
}

static void close_file(void *object) {
    const file *opened = object;
    if (opened->descriptor >= 0) (void)close(opened->descriptor);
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
    if (!S_ISREG(facts.st_mode)) return fail_file(cx, path, "it is not a regular file");
    opened->size = (uint64_t)facts.st_size;
    int128 modified = (int128)facts.st_mtim.tv_sec * 1000000 + facts.st_mtim.tv_nsec / 1000;
    opened->identity = (file_identity){facts.st_ino, opened->size, (int64_t)modified};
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

status path_probe(ctx *cx, str path, path_kind *out) {
    const char *name = "";
    TRY(terminate_path(cx, path, &name));
    struct stat facts;
    if (!fault_is_due(cx) && access_stat(cx->runtime->access, name, &facts) == 0) {
        *out = S_ISDIR(facts.st_mode) ? PATH_FOLDER : PATH_FILE;
        return OK;
    }
    *out = PATH_ABSENT;
    return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ? OK : fail_reading(cx, path);
}

static int compare_paths(const void *a, const void *b) {
    return str_compare(*(const str *)a, *(const str *)b);
}

static void sort_from(str_list *paths, size_t first) {
    if (paths->count > first) qsort(paths->items + first, paths->count - first, sizeof(str), compare_paths);
}

static status read_entries(ctx *cx, arena *scope, str folder, DIR *listing, str_list *out) {
    const char *separator = folder.data[folder.size - 1] == '/' ? "" : "/";
    for (;;) {
        errno = 0;
        const struct dirent *entry = fault_is_due(cx) ? NULL : readdir(listing);
        if (!entry) return errno ? fail_reading(cx, folder) : OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        str path;
        TRY(str_format(scope, &path, "%.*s%s%s", STR_ARGS(folder), separator, entry->d_name));
        TRY(PUSH(scope, out, path));
    }
}

static DIR *open_listing(const access_policy *policy, const char *name) {
    int folder = access_open(policy, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing && folder >= 0) (void)close(folder);
    return listing;
}

status path_list_folder(ctx *cx, arena *scope, str folder, str_list *out) {
    const char *name = "";
    TRY(terminate_path(cx, folder, &name));
    DIR *listing = fault_is_due(cx) ? NULL : open_listing(cx->runtime->access, name);
    if (!listing) return fail_reading(cx, folder);
    size_t first = out->count;
    status outcome = read_entries(cx, scope, folder, listing, out);
    (void)closedir(listing);
    sort_from(out, first);
    return outcome;
}

static status copy_matches(arena *scope, const glob_t *matches, str_list *out) {
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        str path;
        TRY(str_copy(scope, str_of(matches->gl_pathv[i]), &path));
        TRY(PUSH(scope, out, path));
    }
    return OK;
}

/* A folder that cannot be searched must stop the search: going on would drop its rows. */
static int stops_search(const char *path, int reason) {
    (void)path;
    return reason != ENOENT && reason != ENOTDIR;
}

/* glob() gives its callbacks no argument of the caller's, so they find the search that their thread is making here. */
static _Thread_local struct {
    const access_policy *policy;
    bool is_refused;
} search;

static void *search_open(const char *name) {
    DIR *listing = open_listing(search.policy, name);
    search.is_refused |= !listing && errno == ACCESS_REFUSED;
    return listing;
}

static struct dirent *search_read(void *listing) {
    return readdir(listing);
}

static void search_close(void *listing) {
    (void)closedir(listing);
}

static int search_stat(const char *name, struct stat *out) {
    int outcome = access_stat(search.policy, name, out);
    search.is_refused |= outcome != 0 && errno == ACCESS_REFUSED;
    return outcome;
}

/* An upper bound on the patterns that braces expand to; it saturates just past the limit. */
static size_t count_alternatives(str pattern) {
    size_t total = 1, choices = 1;
    for (size_t i = 0; i < pattern.size && total <= MAX_PATTERN_ALTERNATIVES; i++) {
        choices += pattern.data[i] == ',';
        if (pattern.data[i] != '}') continue;
        total *= choices + 1;
        choices = 1;
    }
    return total;
}

status path_list_matches(ctx *cx, arena *scope, str pattern, str_list *out) {
    if (pattern.size > MAX_PATTERN_BYTES || count_alternatives(pattern) > MAX_PATTERN_ALTERNATIVES)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A path pattern may have %d bytes and %d alternatives.",
                    MAX_PATTERN_BYTES, MAX_PATTERN_ALTERNATIVES);
    const char *name = "";
    TRY(terminate_path(cx, pattern, &name));
    if (fault_is_due(cx)) return fail_reading(cx, pattern);
    glob_t matches = {.gl_opendir = search_open,
                      .gl_readdir = search_read,
                      .gl_closedir = search_close,
                      .gl_stat = search_stat,
                      .gl_lstat = search_stat};
    search.policy = cx->runtime->access;
    search.is_refused = false;
    int found = glob(name, GLOB_BRACE | GLOB_NOSORT | (search.policy ? GLOB_ALTDIRFUNC : 0), stops_search, &matches);
    size_t first = out->count;
    status outcome = OK;
    if (found == 0) outcome = copy_matches(scope, &matches, out);
    if (found == GLOB_NOSPACE) outcome = ERR_OUT_OF_MEMORY;
    if (found == GLOB_ABORTED) outcome = fail_file(cx, pattern, "a folder on the way cannot be listed");
    if (search.is_refused) outcome = fail_access(cx, pattern);
    globfree(&matches);
    sort_from(out, first);
    return outcome;
}

status path_make_absolute(ctx *cx, arena *scope, str path, str *out) {
    const char *name = "";
    char resolved[PATH_MAX];
    TRY(terminate_path(cx, path, &name));
    if (fault_is_due(cx) || !access_realpath(cx->runtime->access, name, resolved)) return fail_reading(cx, path);
    return str_copy(scope, str_of(resolved), out);
}

str path_last_part(str path) {
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    size_t start = path.size;
    while (start > 0 && path.data[start - 1] != '/')
        start--;
    return str_slice(path, start, path.size);
}

str path_take_extension(str *path) {
    str name = path_last_part(*path);
    const char *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;
    if (!dot) return (str){0};
    path->size = (size_t)(dot - path->data);
    return str_slice(name, (size_t)(dot - name.data) + 1, name.size);
}

static status fail_writing(ctx *cx, const new_file *target) {
    if (errno == ACCESS_REFUSED) return fail_access(cx, target->path);
    return fail(cx, ERR_TASK_WRITE_FAILED, NOWHERE, "Cannot write %.*s: %m.", STR_ARGS(target->path));
}

static void discard_file(void *object) {
    const new_file *target = object;
    if (target->descriptor >= 0) (void)close(target->descriptor);
    if (target->temporary_path.size) (void)access_unlink(target->access, target->temporary_path.data, 0);
}

/* With its slash; empty for a bare name. */
static str folder_of(str path) {
    const char *slash = memrchr(path.data, '/', path.size);
    return str_slice(path, 0, slash ? (size_t)(slash - path.data) + 1 : 0);
}

static status open_temporary(ctx *cx, arena *scope, new_file *target, mode_t mode) {
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0) return fail_writing(cx, target);
    str name;
    TRY(str_format(scope, &name, "%.*s.%016" PRIx64 ".tmp", STR_ARGS(folder_of(target->final_path)), random));
    TRY(arena_defer(scope, discard_file, target));
    if (!fault_is_due(cx))
        target->descriptor = access_open(target->access, name.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (target->descriptor < 0) return fail_writing(cx, target);
    target->temporary_path = name;
    return OK;
}

/* A file that exists keeps its permissions, and a link to one stays a link. */
status file_create(ctx *cx, arena *scope, str path, new_file **out) {
    const char *name = "";
    TRY(terminate_path(cx, path, &name));
    TRY(NEW(scope, *out, 1));
    new_file *target = *out;
    *target = (new_file){.path = path, .descriptor = -1, .access = cx->runtime->access};
    struct stat old;
    if (fault_is_due(cx) || access_stat(cx->runtime->access, name, &old) != 0) {
        if (errno != ENOENT || path.size == 0) return fail_writing(cx, target);
        TRY(str_copy(scope, path, &target->final_path));
        return open_temporary(cx, scope, target, DEFFILEMODE);
    }
    if (!S_ISREG(old.st_mode))
        return fail(cx, ERR_PATH_ALREADY_EXISTS, NOWHERE, "Cannot replace %s: it is not a regular file.", name);
    TRY(path_make_absolute(cx, scope, path, &target->final_path));
    if (access(target->final_path.data, W_OK) != 0) return fail_writing(cx, target);
    TRY(open_temporary(cx, scope, target, old.st_mode & ACCESSPERMS));
    (void)fchmod(target->descriptor, old.st_mode & ACCESSPERMS); /* undoes the umask, where there are permissions */
    return OK;
}

status file_append(ctx *cx, new_file *target, str bytes) {
    return file_append_all(cx, target, (str_list){.items = &bytes, .count = 1});
}

status file_append_all(ctx *cx, new_file *target, str_list blocks) {
    uint64_t start = target->size;
    for (size_t next = 0, done = 0; next < blocks.count;) {
        struct iovec parts[BLOCKS_PER_CALL];
        size_t count = size_min(BLOCKS_PER_CALL, blocks.count - next);
        for (size_t i = 0; i < count; i++) {
            str rest = str_slice(blocks.items[next + i], i ? 0 : done, blocks.items[next + i].size);
            parts[i] = (struct iovec){(void *)rest.data, rest.size};
        }
        ssize_t written = fault_is_due(cx) ? -1 : writev(target->descriptor, parts, (int)count);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return fail_writing(cx, target);
        target->size += (size_t)written;
        for (done += (size_t)written; next < blocks.count && done >= blocks.items[next].size; next++)
            done -= blocks.items[next].size;
    }
    /* Lets the disk work while more is encoded. Any failure shows when the file is synced. */
    (void)sync_file_range(target->descriptor, (off_t)start, (off_t)(target->size - start), SYNC_FILE_RANGE_WRITE);
    return OK;
}

/* A folder that may be written but not listed, or whose file system has no such call, cannot be synced. */
static bool sync_folder(const access_policy *policy, const char *name) {
    int folder = access_open(policy, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    if (folder < 0) return errno == EACCES;
    bool synced = fsync(folder) == 0 || errno == EINVAL;
    (void)close(folder);
    return synced;
}

status file_commit(ctx *cx, new_file *target) {
    str folder;
    TRY(str_format(&cx->scratch, &folder, "%.*s.", STR_ARGS(folder_of(target->final_path))));
    if (fault_is_due(cx) || fsync(target->descriptor) != 0) return fail_writing(cx, target);
    TRY(check_interrupt(cx));
    if (fault_is_due(cx) || access_rename(target->access, target->temporary_path.data, target->final_path.data, 0) != 0)
        return fail_writing(cx, target);
    target->temporary_path = (str){0};
    return sync_folder(target->access, folder.data) ? OK : fail_writing(cx, target);
}
