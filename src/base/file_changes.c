/* file_changes.c: writing, naming, removing and locking files. */
#include "base/access.h"
#include "base/file_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCKS_PER_CALL = 64, LOCK_PAUSE_MICROSECONDS = 1000 };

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

status file_name_unsynced(ctx *cx, new_file *target) {
    if (fault_is_due(cx) ||
        access_rename(cx->runtime->access, target->temporary_path.data, target->final_path.data, 0) != 0)
        return fail_writing(cx, target);
    target->temporary_path = (str){0};
    return OK;
}

status file_commit(ctx *cx, new_file *target) {
    const char *folder = "";
    TRY(prepare_to_name(cx, target, &folder));
    TRY(file_name_unsynced(cx, target));
    return sync_name(cx, folder, target->path);
}

status path_sync_files(ctx *cx, str_list paths) {
    arena_mark mark = arena_save(&cx->scratch);
    for (size_t i = 0; i < paths.count; i++, arena_rewind(&cx->scratch, mark)) {
        str path = paths.items[i];
        const char *folder = "";
        file *written;
        TRY(file_open(cx, &cx->scratch, path, &written));
        if (fault_is_due(cx) || fsync(written->descriptor) != 0) return fail_changing(cx, "write", path);
        if (i + 1 < paths.count && str_equal(path_folder(path), path_folder(paths.items[i + 1]))) continue;
        TRY(name_folder_of(cx, path, &folder));
        TRY(sync_name(cx, folder, path));
    }
    return OK;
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
