/* temporary_file.h: files for rows that do not fit in memory. They never have a name, so no other user can open them
 * and nothing is left behind however the process ends. */
#pragma once

#include "base/context.h"

/* Zeroed is not yet created. One thread at a time may append, and any number may read what has been appended. */
typedef struct temporary_file {
    int descriptor;
    bool is_open;
    uint64_t size;
} temporary_file;

/* The first call creates the file, in the spill folder. A failure to write is OUT_OF_DISK. */
MUST_USE status temporary_file_append(ctx *cx, temporary_file *target, str bytes);
MUST_USE status temporary_file_read(ctx *cx, const temporary_file *source, uint64_t offset, size_t size, void *out);
void temporary_file_close(temporary_file *target);

/* A folder beside those files, for its owner alone. It is removed, with all in it, when `scope` ends. */
MUST_USE status temporary_folder_create(ctx *cx, arena *scope, str *out);
