/* spill_file.h: batches of any type on disk, for the length of one operator's work.
 * A chunk is a batch's buffers much as they lie in memory, so reading one is a system call and little else. Strings
 * that came in dictionaries are numbered once for the whole file, and take two bytes a row. */
#pragma once

#include "column/flow.h"

typedef struct spill_file spill_file;

/* One batch: on disk if it has a size, and otherwise in memory. */
typedef struct chunk {
    union {
        const struct spill_lane *lane;
        const batch *rows;
    };
    uint64_t offset;
    uint64_t size : 48, count : 16;
} chunk;

/* It takes no disk, and hardly any memory, until it is written. All of its batches have the same column types.
 * The bytes written are added to *meter, if there is one. */
MUST_USE status spill_file_create(ctx *cx, arena *scope, atomic_size_t *meter, spill_file **out);

/* Any worker may call these two. The first gives `rows` again, in scratch memory, with the file's own dictionaries in
 * place of those that they can stand for. Such a batch is only for keeping, gathering from and writing to this file. */
MUST_USE status spill_share_dictionaries(ctx *cx, spill_file *file, const batch *rows, batch *out);
MUST_USE status spill_write(ctx *cx, spill_file *file, const batch *rows, chunk *out);

/* Chunks can be read only after this, which must not overlap a write. */
MUST_USE status spill_flush(ctx *cx, spill_file *file);

/* Gives back the disk early, on many threads: the system takes a while to drop a large file. */
MUST_USE status spill_file_discard(ctx *cx, spill_file *file);

/* Gives the batch, in scratch memory. */
MUST_USE status chunk_read(ctx *cx, chunk source, batch *out);
