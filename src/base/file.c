#include "base/file.h"

#include "base/access.h"
#include "base/pipe.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { REASON_BYTES = 512, BLOCKS_PER_CALL = 64, LOCK_PAUSE_MICROSECONDS = 1000 };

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

static int compare_paths(const void *a, const void *b) {
    return str_compare(*(const str *)a, *(const str *)b);
}

static void sort_from(str_list *paths, size_t first) {
    if (paths->count > first) qsort(paths->items + first, paths->count - first, sizeof(str), compare_paths);
}

static status read_entries(ctx *cx, arena *scope, str folder, DIR *listing, str_list *out) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = fault_is_due(cx) ? NULL : readdir(listing);
        if (!entry) return errno ? fail_reading(cx, folder) : OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        str path;
        TRY(path_join(scope, folder, str_of(entry->d_name), &path));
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

status path_resolve(ctx *cx, arena *scope, str path, str *out) {
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    if (path.size >= PATH_MAX) return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A path may have %d bytes.", PATH_MAX - 1);
    str known = path;
    for (path_kind kind; known.size; known = path_folder(str_slice(known, 0, known.size - 1))) {
        TRY(path_probe(cx, known, &kind));
        if (kind != PATH_ABSENT) break;
    }
    TRY(path_make_absolute(cx, scope, known.size ? known : STR("."), out));
    return known.size == path.size ? OK : path_join(scope, *out, str_slice(path, known.size, path.size), out);
}

status path_join(arena *scope, str folder, str name, str *out) {
    text joined = {.scope = scope};
    text_append(&joined, folder);
    if (folder.size && folder.data[folder.size - 1] != '/') text_append_char(&joined, '/');
    text_append(&joined, name);
    return text_finish(&joined, out);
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

static status fail_changing(ctx *cx, const char *verb, str path) {
    if (errno == ACCESS_REFUSED) return fail_access(cx, path);
    status code = errno == ENOSPC || errno == EDQUOT ? ERR_OUT_OF_DISK : ERR_TASK_WRITE_FAILED;
    return fail(cx, code, NOWHERE, "Cannot %s %.*s: %m.", verb, STR_ARGS(path));
}

static status fail_writing(ctx *cx, const new_file *target) {
    return fail_changing(cx, "write", target->path);
}

static void discard_file(void *object) {
    const new_file *target = object;
    if (target->descriptor >= 0) (void)close(target->descriptor);
    if (target->temporary_path.size) (void)access_unlink(target->access, target->temporary_path.data, 0);
}

str path_folder(str path) {
    const char *slash = memrchr(path.data, '/', path.size);
    return str_slice(path, 0, slash ? (size_t)(slash - path.data) + 1 : 0);
}

static status open_temporary(ctx *cx, arena *scope, new_file *target, mode_t mode) {
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0) return fail_writing(cx, target);
    str name;
    TRY(str_format(scope, &name, "%.*s.%016" PRIx64 ".tmp", STR_ARGS(path_folder(target->final_path)), random));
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

/* Takes the folder's name ready-made, so that nothing is left to allocate once the change has been made. */
static status sync_name(ctx *cx, const char *folder, str path) {
    return sync_folder(cx->runtime->access, folder) ? OK : fail_changing(cx, "write", path);
}

static status name_folder_of(ctx *cx, str path, const char **out) {
    str folder;
    TRY(str_format(&cx->scratch, &folder, "%.*s.", STR_ARGS(path_folder(path))));
    *out = folder.data;
    return OK;
}

static status prepare_to_name(ctx *cx, const new_file *target, const char **folder) {
    TRY(name_folder_of(cx, target->final_path, folder));
    if (fault_is_due(cx) || fsync(target->descriptor) != 0) return fail_writing(cx, target);
    return check_interrupt(cx);
}

status file_commit(ctx *cx, new_file *target) {
    const char *folder = "";
    TRY(prepare_to_name(cx, target, &folder));
    if (fault_is_due(cx) ||
        access_rename(cx->runtime->access, target->temporary_path.data, target->final_path.data, 0) != 0)
        return fail_writing(cx, target);
    target->temporary_path = (str){0};
    return sync_name(cx, folder, target->path);
}

/* Unlike rename, link never replaces. The hidden name goes when the file's scope ends. */
status file_publish(ctx *cx, new_file *target, bool *published) {
    const char *folder = "";
    *published = false;
    TRY(prepare_to_name(cx, target, &folder));
    *published = !fault_is_due(cx) &&
                 access_link(cx->runtime->access, target->temporary_path.data, target->final_path.data) == 0;
    if (*published) return sync_name(cx, folder, target->path);
    return errno == EEXIST ? OK : fail_writing(cx, target);
}

status path_make_folders(ctx *cx, str folder) {
    path_kind kind;
    TRY(path_probe(cx, folder, &kind));
    if (kind == PATH_FOLDER) return OK;
    size_t missing = folder.size; /* the length of the shortest prefix that is known not to be there */
    for (size_t end = folder.size; end-- > 1 && kind == PATH_ABSENT;) {
        if (folder.data[end] != '/') continue;
        TRY(path_probe(cx, str_slice(folder, 0, end), &kind));
        if (kind == PATH_ABSENT) missing = end;
    }
    for (size_t end = missing; end <= folder.size; end++) {
        if (end < folder.size && folder.data[end] != '/') continue;
        str made = str_slice(folder, 0, end);
        const char *name = "", *parent = "";
        TRY(terminate_path(cx, made, &name));
        TRY(name_folder_of(cx, made, &parent));
        if (fault_is_due(cx) || (access_mkdir(cx->runtime->access, name, ACCESSPERMS) != 0 && errno != EEXIST))
            return fail_changing(cx, "make the folder", made);
        TRY(sync_name(cx, parent, made));
    }
    return OK;
}

/* Removes anything but a folder that has something in it. */
static status remove_entry(ctx *cx, str path, bool *is_full_folder) {
    const char *name = "";
    TRY(terminate_path(cx, path, &name));
    int result = fault_is_due(cx) ? -1 : access_unlink(cx->runtime->access, name, 0);
    if (result != 0 && errno == EISDIR) result = access_unlink(cx->runtime->access, name, AT_REMOVEDIR);
    *is_full_folder = result != 0 && errno == ENOTEMPTY;
    return result == 0 || errno == ENOENT || *is_full_folder ? OK : fail_changing(cx, "remove", path);
}

status path_remove(ctx *cx, str path) {
    return remove_entry(cx, path, &(bool){false});
}

static status remove_tree(ctx *cx, str path, size_t depth) {
    bool is_full_folder;
    TRY(remove_entry(cx, path, &is_full_folder));
    if (!is_full_folder) return OK;
    if (depth == MAX_FOLDER_DEPTH)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "Folders may nest %d deep.", MAX_FOLDER_DEPTH);
    str_list entries = {0};
    TRY(path_list_folder(cx, &cx->scratch, path, &entries));
    for (size_t i = 0; i < entries.count; i++)
        TRY(remove_tree(cx, entries.items[i], depth + 1));
    return path_remove(cx, path);
}

status path_remove_tree(ctx *cx, str path) {
    return remove_tree(cx, path, 0);
}

static status rename_path(ctx *cx, str from, str to, unsigned flags) {
    const char *old_name = "", *new_name = "", *folder = "";
    TRY(terminate_path(cx, from, &old_name));
    TRY(terminate_path(cx, to, &new_name));
    TRY(name_folder_of(cx, to, &folder));
    if (fault_is_due(cx) || access_rename(cx->runtime->access, old_name, new_name, flags) != 0)
        return fail_changing(cx, "move", from);
    return sync_name(cx, folder, to);
}

status path_rename(ctx *cx, str from, str to) {
    return rename_path(cx, from, to, 0);
}

status path_exchange(ctx *cx, str from, str to) {
    return rename_path(cx, from, to, RENAME_EXCHANGE);
}

static status take_lock(ctx *cx, arena *scope, str path, bool waits, bool *locked) {
    const char *name = "";
    file *held;
    TRY(terminate_path(cx, path, &name));
    TRY(NEW(scope, held, 1));
    held->descriptor = -1;
    TRY(arena_defer(scope, close_file, held));
    if (!fault_is_due(cx))
        held->descriptor = access_open(cx->runtime->access, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0);
    if (held->descriptor < 0) return fail_changing(cx, "lock", path);
    for (;;) {
        *locked = flock(held->descriptor, LOCK_EX | LOCK_NB) == 0;
        if (!*locked && errno != EWOULDBLOCK) return fail_changing(cx, "lock", path);
        if (*locked || !waits) return OK;
        TRY(check_interrupt(cx));
        (void)usleep(LOCK_PAUSE_MICROSECONDS);
    }
}

status path_try_lock(ctx *cx, arena *scope, str path, bool *locked) {
    return take_lock(cx, scope, path, false, locked);
}

status path_lock(ctx *cx, arena *scope, str path) {
    return take_lock(cx, scope, path, true, &(bool){false});
}
