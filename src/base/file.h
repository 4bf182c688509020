/* file.h: every call to the file system. Tests fail each in turn through runtime.file_fault_countdown.
 * Nothing is mapped into memory, so a file that shrinks is an error rather than a signal. */
#pragma once

#include "base/context.h"

/* Differs once a file has been changed or replaced. */
typedef struct file_identity {
    uint64_t inode, size;
    int64_t modified; /* microseconds since 1970 */
} file_identity;

/* Any number of threads may read one file at once. */
typedef struct file {
    str path;
    uint64_t size; /* when it was opened */
    file_identity identity;
    int descriptor;
} file;

typedef enum path_kind { PATH_ABSENT, PATH_FILE, PATH_FOLDER } path_kind;

/* The file stays open until `scope` is freed or rewound past this call. It borrows `path`. */
MUST_USE status file_open(ctx *cx, arena *scope, str path, file **out);

/* As file_open, but fails if the file is not the one that was seen before. */
MUST_USE status file_reopen(ctx *cx, arena *scope, str path, file_identity seen, file **out);

/* Reads exactly `size` bytes, or fails. */
MUST_USE status file_read(ctx *cx, const file *source, uint64_t offset, size_t size, void *out);

/* Describes what is wrong with a file's contents, after its name. */
MUST_USE status fail_file(ctx *cx, str path, const char *format, ...) PRINTF_LIKE(3);

/* Follows symbolic links. Anything that exists and is no folder counts as a file. */
MUST_USE status path_probe(ctx *cx, str path, path_kind *out);

/* The same, with the identity of what is there. */
MUST_USE status path_identify(ctx *cx, str path, path_kind *kind, file_identity *out);

/* These append paths, sorted by their bytes. A pattern may have *, ?, [a-z] and {a,b}. */
MUST_USE status path_list_folder(ctx *cx, arena *scope, str folder, str_list *out);
MUST_USE status path_list_matches(ctx *cx, arena *scope, str pattern, str_list *out);

MUST_USE status path_make_absolute(ctx *cx, arena *scope, str path, str *out); /* resolves links; it must exist */
MUST_USE status path_resolve(ctx *cx, arena *scope, str path, str *out);       /* the same, as far as it exists */

MUST_USE status path_join(arena *scope, str folder, str name, str *out);
str path_folder(str path); /* with its slash; empty for a bare name */
str path_last_part(str path);
str path_take_extension(str *path); /* removes it and its dot; empty if there is none */

/* A file being written under a hidden name, so that `path` is always either the old file or the whole new one. */
typedef struct new_file {
    str path;
    uint64_t size;
    str final_path, temporary_path; /* the second is empty while there is nothing to remove */
    int descriptor;
    const struct access_policy *access;
} new_file;

/* Unless it is committed by then, the file is removed when `scope` ends. It borrows `path`. */
MUST_USE status file_create(ctx *cx, arena *scope, str path, new_file **out);
MUST_USE status file_append(ctx *cx, new_file *target, str bytes);
MUST_USE status file_append_all(ctx *cx, new_file *target, str_list blocks);

/* Syncs the file, gives it its name, and syncs its folder. */
MUST_USE status file_commit(ctx *cx, new_file *target);

/* The same, unless something has that name by now: then `*published` is false, and the file stays hidden. */
MUST_USE status file_publish(ctx *cx, new_file *target, bool *published);

/* For many files that nothing refers to yet: they are named at once, and synced together, so that no writer waits. */
MUST_USE status file_name_unsynced(ctx *cx, new_file *target);
MUST_USE status path_sync_files(ctx *cx, str_list paths);

/* Makes the folder and any that are missing above it, and syncs their names. */
MUST_USE status path_make_folders(ctx *cx, str folder);

/* Both succeed if nothing is there, and remove a symbolic link rather than what it leads to. */
MUST_USE status path_remove(ctx *cx, str path); /* a file, or a folder if it is empty */
MUST_USE status path_remove_tree(ctx *cx, str path);

/* Moves a file or a folder in one step, and syncs its new name. */
MUST_USE status path_rename(ctx *cx, str from, str to);
MUST_USE status path_exchange(ctx *cx, str from, str to); /* both exist, and swap names */

/* Locks a file or folder that exists against all others who ask, here or in another process, until `scope` ends or
 * the process dies. The first does not wait, and the second can be interrupted. */
MUST_USE status path_try_lock(ctx *cx, arena *scope, str path, bool *locked);
MUST_USE status path_lock(ctx *cx, arena *scope, str path);

/* A small file's whole contents, NUL-terminated. */
MUST_USE status file_read_all(ctx *cx, arena *scope, str path, str *out);

/* True, with errno set, when a test wants the next system call to fail. */
bool fault_is_due(ctx *cx);
