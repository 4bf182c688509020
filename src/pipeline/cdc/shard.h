/* shard.h: what the parts of AUTO CDC share. */
#pragma once

#include "catalog/delta/delta.h"
#include "exec/spill/split_rule.h"
#include "pipeline/cdc/cdc.h"

/* Changes, the target's rows and the ledger are all worked on as events: `width` values, a sequence and a flag. */
typedef struct event_layout {
    field_list fields;
    size_t width;
    index_list keys, tracked;
    bool keeps_history;
    key_list event_order, row_order;
    index_list target_columns; /* where the target has each value, and then the start and the end */
    index_list ledger_fields;  /* those of an event that the ledger has */
    vector *blanks;            /* for each field, a full batch of NULLs; but FALSE for the flag */
    vector all_deleted;
} event_layout;

static inline size_t sequence_field(const event_layout *layout) {
    return layout->width;
}
static inline size_t deleted_field(const event_layout *layout) {
    return layout->width + 1;
}

typedef enum shard_side { SIDE_TARGET, SIDE_LEDGER, SIDES } shard_side;

/* All that is known of the keys from `start` up to the next shard's. Each file is in order of key and sequence. */
typedef struct shard {
    str start; /* compares with the bytes of datum_write_key; empty for the first */
    delta_file_list files[SIDES];
    bool is_new[SIDES]; /* no commit has them yet */
} shard;

typedef LIST(shard) shard_list;

/* A target, as one batch changes it. */
typedef struct sharded_table {
    arena *scope;
    const event_layout *layout;
    delta_table tables[SIDES]; /* the ledger has no log, only a folder and columns of its own */
    shard_list shards;
    delta_file_list strays; /* of the target, from other writers, with any keys in any order */
    delta_file_list replaced[SIDES];
    str ledger_name;
    int64_t ledger_version;
} sharded_table;

/* layout.c */
MUST_USE status event_layout_create(ctx *cx, arena *scope, const cdc_rules *rules, field_list columns,
                                    event_layout *out);

/* ledger.c. The table must be locked, and at its latest version. */
MUST_USE status shards_open(ctx *cx, arena *scope, const event_layout *layout, const delta_table *target,
                            sharded_table *out);
MUST_USE status shard_tag_files(arena *scope, str start, delta_file_list files);
MUST_USE status shard_remove_files(ctx *cx, const delta_table *owner, delta_file_list files);

/* The first syncs the new files, stores the ledger's next version, and completes the change that will put it in force.
 * The second removes all but what `self`, freshly opened, needs; the third only what the change has made useless. */
MUST_USE status shards_describe_change(ctx *cx, const sharded_table *self, delta_change *change);
MUST_USE status ledger_sweep(ctx *cx, const sharded_table *self);
MUST_USE status ledger_drop_replaced(ctx *cx, const sharded_table *self);

/* apply.c. The changes have the fields of events, and come in order of arrival. */
MUST_USE status shards_apply(ctx *cx, sharded_table *self, flow *changes);

/* events.c: references to stored events, in order of key. */
MUST_USE status refs_of_batches(arena *scope, batch_list batches, size_t first, size_t end, ref_list *out);
MUST_USE status event_key(arena *scope, const event_layout *layout, const row_store *store, row_ref event, str *out);

/* The position of the first whose key is not below `start`. */
MUST_USE status events_seek(ctx *cx, const event_layout *layout, const row_store *store, ref_list events, str start,
                            size_t *out);

/* Where to cut events into shards of a good size: the starts of all but the first. */
MUST_USE status events_cut(arena *scope, const ctx *cx, const event_layout *layout, const row_store *store,
                           ref_list events, str_list *out);

/* merge.c */
typedef struct shard_events {
    ref_list sides[SIDES];
    ref_list starts, ends; /* with history, for each of the target's rows: the events whose sequences bound it */
} shard_events;

typedef struct merge_job {
    const event_layout *layout;
    row_store store;
    ref_list old[SIDES], changes;
    row_ref end_offset; /* from a row of a history to the deletion that its end implies */
} merge_job;

MUST_USE status merge_events(ctx *cx, arena *scope, const merge_job *job, shard_events *out, bool changed[SIDES]);

/* rewrite.c */
typedef struct rewrite_task {
    const shard *old;
    str start, end; /* the part of its keys to take; `end` has no data for all the rest */
    batch_list incoming;
    bool are_rows; /* they are the target's own, from strays, and not changes */
    shard_list made;
    bool keeps[SIDES]; /* the old files are among those */
} rewrite_task;

MUST_USE status shard_rewrite(ctx *cx, arena *scope, const sharded_table *self, rewrite_task *task);

/* The target's files give the layout's `target_columns`. */
MUST_USE status shard_scan(ctx *cx, arena *scope, const sharded_table *self, shard_side side, delta_file_list files,
                           flow **out);
