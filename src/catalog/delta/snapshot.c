/* snapshot.c: a table's state at one version: a checkpoint, if there is one, and the commits after it.
 * Memory: nothing is freed while the table lives, since scans of earlier versions may still be open. */
#include "base/percent.h"
#include "catalog/delta/log.h"
#include "format/file_list.h"

#include <inttypes.h>

#define LATEST INT64_MAX

status file_key(arena *scope, const delta_file *data, str *out) {
    TRY(percent_decode(scope, data->uri, out));
    const deletion_vector *deleted = data->deleted;
    if (!deleted) return OK;
    return str_format(scope, out, "%s//%.*s%.*s@%" PRId64, out->data, STR_ARGS(deleted->storage),
                      STR_ARGS(deleted->place), deleted->offset);
}

/* The caller has just added a spare slot, which is given back unless the key is new. */
static status claim_slot(arena *scope, string_set *keys, str key, size_t *slot_count, size_t *out) {
    *out = string_set_find(keys, key);
    if (*out != NOT_IN_SET) {
        --*slot_count;
        return OK;
    }
    TRY(str_copy(scope, key, &key));
    return string_set_add(scope, keys, key, out);
}

static status apply_file(ctx *cx, delta_state *state, const delta_action *action) {
    log_contents *contents = &state->contents;
    str key;
    size_t number;
    TRY(file_key(&cx->scratch, &action->file, &key));
    TRY(PUSH(state->scope, &contents->files, (file_slot){0}));
    TRY(claim_slot(state->scope, &contents->file_keys, key, &contents->files.count, &number));
    file_slot *slot = &contents->files.items[number];
    slot->is_removed = action->kind == ACTION_REMOVE;
    slot->removed_at = action->time;
    return slot->is_removed && slot->file ? OK : delta_file_copy(state->scope, &action->file, &slot->file);
}

static status apply_action(ctx *cx, void *table_state, const delta_action *action);

static status apply_checkpoint_file(ctx *cx, delta_state *state, str path, action_visitor apply) {
    str stem = path;
    bool is_json = str_is(path_take_extension(&stem), "json");
    return (is_json ? actions_read_lines : actions_read_columns)(cx, state->action_type, path, apply, state);
}

static status apply_checkpoint_action(ctx *cx, void *table_state, const delta_action *action) {
    delta_state *state = table_state;
    if (action->kind != ACTION_SIDECAR) return apply_action(cx, state, action);
    str path;
    TRY(path_join(&cx->scratch, state->log_folder, STR("_sidecars"), &path));
    TRY(delta_locate(cx, &cx->scratch, path, path_last_part(action->text), &path));
    return apply_checkpoint_file(cx, state, path, apply_action);
}

static status apply_action(ctx *cx, void *table_state, const delta_action *action) {
    delta_state *state = table_state;
    log_contents *contents = &state->contents;
    size_t number;
    switch (action->kind) {
    case ACTION_ADD:
    case ACTION_REMOVE: return apply_file(cx, state, action);
    case ACTION_METADATA: return metadata_copy(state->scope, &action->metadata, &contents->metadata);
    case ACTION_PROTOCOL:
        contents->protocol = action->protocol;
        TRY(names_copy(state->scope, action->protocol.reader_features, &contents->protocol.reader_features));
        return names_copy(state->scope, action->protocol.writer_features, &contents->protocol.writer_features);
    case ACTION_TRANSACTION:
        TRY(PUSH(state->scope, &contents->transactions, (application_slot){0}));
        TRY(claim_slot(state->scope, &contents->applications, action->text, &contents->transactions.count, &number));
        contents->transactions.items[number] = (application_slot){action->version, action->time};
        return OK;
    default: return OK;
    }
}

static status remember_witness(ctx *cx, delta_state *state, str path) {
    path_kind kind;
    state->witness.size = 0;
    state->witness.failed = false;
    text_append(&state->witness, path);
    TRY(text_finish(&state->witness, &path));
    return path_identify(cx, path, &kind, &state->witness_identity);
}

status snapshot_is_current(ctx *cx, const delta_table *source, bool *out) {
    const delta_state *state = source->state;
    *out = !state->is_torn;
    if (state->is_torn || source->version == DELTA_NO_VERSION) return OK;
    path_kind kind;
    file_identity now;
    TRY(path_identify(cx, (str){state->witness.data, state->witness.size}, &kind, &now));
    *out = kind != PATH_ABSENT && memcmp(&now, &state->witness_identity, sizeof now) == 0;
    return OK;
}

static status apply_commit(ctx *cx, delta_table *source) {
    arena_mark mark = arena_save(&cx->scratch);
    str path;
    source->state->is_torn = true;
    TRY(log_path(&cx->scratch, source, source->version + 1, ".json", &path));
    TRY(remember_witness(cx, source->state, path));
    TRY(actions_read_lines(cx, source->state->action_type, path, apply_action, source->state));
    arena_rewind(&cx->scratch, mark);
    source->version++;
    return OK;
}

/* The schema is parsed only now, so that a type we lack is refused by its feature's name, and only if it is there. */
static status settle(ctx *cx, delta_table *source) {
    delta_state *state = source->state;
    delta_metadata *metadata = state->contents.metadata;
    if (source->version != DELTA_NO_VERSION) {
        if (!metadata || state->contents.protocol.reader_version == 0)
            return fail_damaged(cx, state->log_folder, "it lacks the table's protocol or metadata");
        TRY(protocol_check_read(cx, source));
        if (metadata != source->metadata) TRY(metadata_complete(cx, state->scope, metadata));
    }
    source->metadata = metadata;
    state->is_torn = false;
    return OK;
}

status snapshot_apply_next(ctx *cx, delta_table *source) {
    TRY(apply_commit(cx, source));
    return settle(cx, source);
}

/* Commits are found by name, since a listing may miss one that is made meanwhile. */
static status apply_commits(ctx *cx, delta_table *source, int64_t last_version) {
    for (bool exists = true; exists && source->version < last_version;) {
        TRY(log_has_commit(cx, source, source->version + 1, &exists));
        if (exists) TRY(apply_commit(cx, source));
    }
    return OK;
}

static status load(ctx *cx, delta_table *source, int64_t wanted) {
    delta_state *state = source->state;
    log_listing listing;
    TRY(log_list(cx, &cx->scratch, source, wanted, &listing));
    state->is_torn = true;
    state->contents = (log_contents){.checkpoint_version = listing.checkpoint_version};
    source->version = listing.checkpoint_version;
    for (size_t i = 0; i < listing.checkpoint_parts.count; i++) {
        TRY(remember_witness(cx, state, listing.checkpoint_parts.items[i]));
        TRY(apply_checkpoint_file(cx, state, listing.checkpoint_parts.items[i], apply_checkpoint_action));
    }
    TRY(apply_commits(cx, source, wanted));
    int64_t newest = listing.commits.count ? listing.commits.items[listing.commits.count - 1] : DELTA_NO_VERSION;
    if (wanted == LATEST && source->version < newest) {
        str path;
        TRY(log_path(&cx->scratch, source, source->version + 1, ".json", &path));
        return fail_damaged(cx, path, "it is missing, though later commits are there");
    }
    if (wanted != LATEST && source->version != wanted && int64_max(newest, source->version) != DELTA_NO_VERSION)
        return fail(cx, ERR_DELTA_VERSION_NOT_FOUND, NOWHERE,
                    "%s cannot be read at version %" PRId64 ". Its latest is %" PRId64 ".", source->folder.data, wanted,
                    int64_max(newest, source->version));
    return settle(cx, source);
}

static status refresh(ctx *cx, delta_table *source) {
    bool is_current;
    TRY(snapshot_is_current(cx, source, &is_current));
    if (!is_current || source->version == DELTA_NO_VERSION) return load(cx, source, LATEST);
    TRY(apply_commits(cx, source, LATEST));
    return settle(cx, source);
}

status delta_refresh(ctx *cx, delta_table *source) {
    arena_mark mark = arena_save(&cx->scratch);
    status outcome = refresh(cx, source);
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

status delta_resolve_folder(ctx *cx, arena *scope, str folder, str *out) {
    folder = path_without_scheme(folder);
    if (folder.size == 0) return fail(cx, ERR_INVALID_EMPTY_LOCATION, NOWHERE, "A Delta table needs a path.");
    if (memmem(folder.data, folder.size, "://", strlen("://")))
        return fail_unsupported(cx, NOWHERE, "Delta tables that are not on this machine");
    return path_resolve(cx, scope, folder, out);
}

static status create_table(ctx *cx, arena *scope, str folder, delta_table **out) {
    delta_state *state;
    TRY(NEW(scope, *out, 1));
    TRY(NEW(scope, state, 1));
    **out = (delta_table){.version = DELTA_NO_VERSION, .state = state};
    TRY(arena_children(scope, 1, &state->scope));
    state->witness.scope = state->scope;
    TRY(delta_resolve_folder(cx, state->scope, folder, &(*out)->folder));
    TRY(path_join(state->scope, (*out)->folder, STR(DELTA_LOG_FOLDER), &state->log_folder));
    return action_type_create(cx, state->scope, &state->action_type);
}

status delta_open(ctx *cx, arena *scope, str folder, delta_table **out) {
    TRY(create_table(cx, scope, folder, out));
    TRY(delta_refresh(cx, *out));
    (*out)->state->opening_bytes = arena_bytes((*out)->state->scope);
    return OK;
}

bool delta_is_bloated(const delta_table *source) {
    enum { SLACK_BYTES = 4 << 20 };
    return arena_bytes(source->state->scope) > 2 * source->state->opening_bytes + SLACK_BYTES;
}

status delta_open_version(ctx *cx, arena *scope, str folder, int64_t version, delta_table **out) {
    if (version < 0 || version == LATEST)
        return fail(cx, ERR_DELTA_VERSION_NOT_FOUND, NOWHERE, "No table has version %" PRId64 ".", version);
    TRY(create_table(cx, scope, folder, out));
    return load(cx, *out, version);
}

status delta_require(ctx *cx, const delta_table *source, span at) {
    if (source->version != DELTA_NO_VERSION) return OK;
    return fail(cx, ERR_DELTA_MISSING_DELTA_TABLE, at, "There is no Delta table at %s.", source->folder.data);
}

status delta_list_files(arena *scope, const delta_table *source, delta_file_list *out) {
    const log_contents *contents = &source->state->contents;
    *out = (delta_file_list){0};
    for (size_t i = 0; i < contents->files.count; i++)
        if (!contents->files.items[i].is_removed) TRY(PUSH(scope, out, contents->files.items[i].file));
    return OK;
}

int64_t delta_application_version(const delta_table *source, str application) {
    const log_contents *contents = &source->state->contents;
    size_t number = string_set_find(&contents->applications, application);
    return number == NOT_IN_SET ? DELTA_NO_VERSION : contents->transactions.items[number].version;
}
