/* log.h: what the parts of the Delta code share. */
#pragma once

#include "base/string_set.h"
#include "catalog/delta/action.h"
#include "column/row_store.h"

enum { MICROSECONDS_PER_MILLISECOND = 1000 };

/* A file that is in the table, or was. */
typedef struct file_slot {
    const delta_file *file;
    bool is_removed;
    int64_t removed_at;
} file_slot;

typedef struct application_slot {
    int64_t version, time;
} application_slot;

/* What the actions so far add up to. */
typedef struct log_contents {
    delta_protocol protocol;
    delta_metadata *metadata;
    string_set file_keys, applications; /* these number the slots */
    LIST(file_slot) files;
    LIST(application_slot) transactions;
    int64_t checkpoint_version;
} log_contents;

typedef struct delta_state {
    arena *scope;
    size_t opening_bytes; /* of that arena */
    str log_folder;
    type action_type;
    log_contents contents;
    bool is_torn; /* a version was applied in part, so the contents must be loaded afresh */

    /* The last log file that was read. If it changes, the table was replaced or its log cleaned up. */
    text witness;
    file_identity witness_identity;
} delta_state;

/* log.c */
typedef struct log_listing {
    LIST(int64_t) commits; /* ascending */
    int64_t checkpoint_version;
    str_list checkpoint_parts;
} log_listing;

/* Its checkpoint is the last complete one that is not past `last_version`. */
MUST_USE status log_list(ctx *cx, arena *scope, const delta_table *source, int64_t last_version, log_listing *out);
MUST_USE status log_path(arena *scope, const delta_table *source, int64_t version, const char *ending, str *out);
MUST_USE status log_visit_commit(ctx *cx, const delta_table *source, int64_t version, action_visitor visit,
                                 void *state);
MUST_USE status log_has_commit(ctx *cx, const delta_table *source, int64_t version, bool *out);
MUST_USE status delta_locate(ctx *cx, arena *scope, str folder, str uri, str *out);

/* Makes the log's folder for a table that does not exist yet, unless other files are in the way. */
MUST_USE status log_prepare(ctx *cx, const delta_table *target);

/* snapshot.c */
MUST_USE status snapshot_apply_next(ctx *cx, delta_table *source);
MUST_USE status snapshot_is_current(ctx *cx, const delta_table *source, bool *out); /* as far as it goes */
MUST_USE status file_key(arena *scope, const delta_file *data, str *out);

/* checkpoint.c */
bool checkpoint_is_due(const delta_table *source);
MUST_USE status checkpoint_write(ctx *cx, arena *scope, delta_table *source);

/* protocol.c */
MUST_USE status protocol_check_read(ctx *cx, const delta_table *source);
bool protocol_may_shred(const delta_protocol *protocol);
bool property_is_true(const delta_metadata *metadata, const char *name);
str property_spelling(str name); /* in the case that other readers expect, for those that we act on */
MUST_USE status properties_check(ctx *cx, option_list properties);

/* Raises the protocol as far as the metadata needs. */
MUST_USE status protocol_upgrade(arena *scope, const delta_metadata *metadata, delta_protocol *protocol, bool *changed);

/* schema.c */
MUST_USE status metadata_copy(arena *scope, const delta_metadata *original, delta_metadata **out); /* as in the log */
MUST_USE status metadata_complete(ctx *cx, arena *scope, delta_metadata *metadata); /* from its schema_json */
bool is_partition_column(const delta_metadata *metadata, size_t column);

/* The same values under a type that differs only in names, or in what its integers mean. */
MUST_USE status vector_retype(arena *scope, const vector *in, type to, vector *out);

/* statistics.c */
MUST_USE status statistics_write(ctx *cx, arena *scope, str path, str *out);

/* Fills in `out[i]` for columns.members[i], of types[i]. Bounds that are not known are NULL. */
MUST_USE status statistics_read(arena *scope, str json, const string_set *columns, const type *types, bounds *out);

MUST_USE status partition_value_read(ctx *cx, arena *scope, const delta_file *data, field stored, datum *out);
MUST_USE status partition_value_write(ctx *cx, arena *scope, field stored, const datum *value, str *out);

/* variant_bounds.c. Each bound is a VARIANT object, with that bound of each path that has one at that path. */
MUST_USE status variant_bounds_write(arena *scope, batch_list batches, size_t column, str name, option_list *tags);
MUST_USE status variant_bounds_read(ctx *cx, arena *scope, const delta_file *data, str name, bounds *out);

/* deletion_vector.c. Gives a bit for each of the file's rows, set if the row is deleted. */
MUST_USE status deletion_vector_read(ctx *cx, arena *scope, str folder, const delta_file *data, const uint8_t **out);
MUST_USE status deletion_vector_path(ctx *cx, arena *scope, str folder, const deletion_vector *deleted, str *out);
