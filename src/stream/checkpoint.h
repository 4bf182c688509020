/* checkpoint.h: a folder of checkpoints, a file for each epoch.
 * A checkpoint is pending while an older one is still there, and is settled by removing all others. */
#pragma once

#include "stream/dataflow.h"

typedef struct checkpoint {
    uint64_t epoch; /* 0 for the start of a new query, which has no state */
    str query_id, signature;
    str_list origins, positions; /* for each input, the kind of its source and its position */
    state_table_list state;
} checkpoint;

typedef struct checkpoint_folder {
    str path;

    /* As they were on opening. The two epochs are equal unless the newest is pending. */
    size_t count;
    uint64_t settled, newest;
} checkpoint_folder;

/* Makes the folder if need be, and keeps other queries out of it until `scope` ends. */
MUST_USE status checkpoint_folder_open(ctx *cx, arena *scope, str path, checkpoint_folder *out);

MUST_USE status checkpoint_store(ctx *cx, const checkpoint_folder *folder, const checkpoint *saved);
MUST_USE status checkpoint_load(ctx *cx, arena *scope, const checkpoint_folder *folder, uint64_t epoch,
                                checkpoint *out);
MUST_USE status checkpoint_settle(ctx *cx, const checkpoint_folder *folder, uint64_t epoch);
