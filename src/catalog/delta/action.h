/* action.h: the entries of a Delta log. Commits hold them as JSON and checkpoints as Parquet; either way they pass
 * through rows of one struct type, which has a field for each kind. */
#pragma once

#include "catalog/delta/delta.h"
#include "format/options.h"

typedef struct deletion_vector {
    str storage, place;
    int64_t offset; /* negative if there is none */
    int64_t size, cardinality;
} deletion_vector;

enum { READER_WITH_FEATURES = 3, WRITER_WITH_FEATURES = 7 };

typedef struct delta_protocol {
    int64_t reader_version, writer_version;
    str_list reader_features, writer_features;
} delta_protocol;

typedef enum action_kind {
    ACTION_TRANSACTION,
    ACTION_ADD,
    ACTION_REMOVE,
    ACTION_METADATA,
    ACTION_PROTOCOL,
    ACTION_SIDECAR,     /* this and what follows are not in the checkpoints that we write */
    ACTION_COMMIT_INFO, /* this is in no checkpoint */
    ACTION_KINDS
} action_kind;

typedef struct delta_action {
    action_kind kind;
    delta_file file;
    bool changes_data;
    int64_t time;    /* of a removal or a transaction */
    int64_t version; /* of a transaction */
    str text;        /* a transaction's application, a sidecar's URI, or a commit's JSON */
    delta_metadata metadata;
    delta_protocol protocol;
} delta_action;

typedef LIST(delta_action) action_list;

/* The action is in scratch memory. */
typedef status (*action_visitor)(ctx *cx, void *state, const delta_action *action);

MUST_USE status action_type_create(ctx *cx, arena *scope, type *out);

/* These take that type. The first reads a file of JSON lines, and the second one of Parquet. */
MUST_USE status actions_read_lines(ctx *cx, type row, str path, action_visitor visit, void *state);
MUST_USE status actions_read_columns(ctx *cx, type row, str path, action_visitor visit, void *state);

MUST_USE status action_write_line(ctx *cx, type row, const delta_action *action, text *out);
MUST_USE status actions_write_columns(ctx *cx, arena *scope, type row, action_list actions, new_file *target);

MUST_USE status delta_file_copy(arena *scope, const delta_file *original, const delta_file **out);
MUST_USE status names_copy(arena *scope, str_list original, str_list *out);

MUST_USE status encode_options(arena *scope, option_list options, datum *out); /* as a map */
MUST_USE status encode_names(arena *scope, str_list names, datum *out);        /* as an array */

MUST_USE status fail_damaged(ctx *cx, str path, const char *problem);

/* The value of a member of a JSON object, as it is spelt; it has no data if there is none. */
str json_member(arena *scope, str object, const char *name);
