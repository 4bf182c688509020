/* log.c: the files of a table's log, and what single commits say. */
#include "catalog/delta/log.h"

#include "base/percent.h"
#include "format/bytes.h"
#include "format/file_list.h"
#include "value/number.h"

#include <inttypes.h>

enum { VERSION_DIGITS = 20, PART_DIGITS = 10, UUID_CHARACTERS = 36 };

status log_path(arena *scope, const delta_table *source, int64_t version, const char *ending, str *out) {
    return str_format(scope, out, "%s/%020" PRId64 "%s", source->state->log_folder.data, version, ending);
}

static bool take_number(str *name, size_t digits, int64_t *out) {
    if (name->size < digits || !ascii_is_digit(name->data[0])) return false;
    if (!number_parse_integer(str_slice(*name, 0, digits), out)) return false;
    *name = str_slice(*name, digits, name->size);
    return true;
}

/* By what follows the version in its name. False if it is no checkpoint. */
static bool count_checkpoint_parts(str rest, int64_t *count) {
    *count = 1;
    if (!take_prefix(&rest, ".checkpoint.")) return false;
    if (str_equal(rest, STR("parquet"))) return true;
    str after_uuid = str_slice(rest, size_min(UUID_CHARACTERS, rest.size), rest.size);
    if (str_equal(after_uuid, STR(".parquet")) || str_equal(after_uuid, STR(".json"))) return true;
    int64_t part;
    return take_number(&rest, PART_DIGITS, &part) && take_prefix(&rest, ".") &&
           take_number(&rest, PART_DIGITS, count) && str_equal(rest, STR(".parquet")) && part >= 1 && part <= *count;
}

static bool split_name(str path, int64_t *version, str *rest) {
    *rest = path_last_part(path);
    return take_number(rest, VERSION_DIGITS, version) && *version < INT64_MAX;
}

/* Gathers the parts of the checkpoint that paths[first] begins, if it has them all. */
static status gather_checkpoint(arena *scope, str_list paths, size_t first, int64_t version, int64_t count,
                                log_listing *out) {
    str_list parts = {0};
    for (size_t i = first; i < paths.count && (int64_t)parts.count < count; i++) {
        int64_t other_version, other_count;
        str rest;
        if (!split_name(paths.items[i], &other_version, &rest)) continue;
        if (other_version != version) break;
        if (count_checkpoint_parts(rest, &other_count) && other_count == count)
            TRY(PUSH(scope, &parts, paths.items[i]));
    }
    if ((int64_t)parts.count < count) return OK;
    out->checkpoint_version = version;
    out->checkpoint_parts = parts;
    return OK;
}

status log_list(ctx *cx, arena *scope, const delta_table *source, int64_t last_version, log_listing *out) {
    *out = (log_listing){.checkpoint_version = DELTA_NO_VERSION};
    path_kind kind;
    str_list paths = {0};
    TRY(path_probe(cx, source->state->log_folder, &kind));
    if (kind == PATH_FOLDER) TRY(path_list_folder(cx, scope, source->state->log_folder, &paths));
    for (size_t i = 0; i < paths.count; i++) {
        int64_t version, count;
        str rest;
        if (!split_name(paths.items[i], &version, &rest)) continue;
        if (str_equal(rest, STR(".json"))) TRY(PUSH(scope, &out->commits, version));
        if (version > last_version || version == out->checkpoint_version || !count_checkpoint_parts(rest, &count))
            continue;
        if (count == 1 || take_prefix(&rest, ".checkpoint.0000000001."))
            TRY(gather_checkpoint(scope, paths, i, version, count, out));
    }
    return OK;
}

status log_visit_commit(ctx *cx, const delta_table *source, int64_t version, action_visitor visit, void *state) {
    arena_mark mark = arena_save(&cx->scratch);
    str path;
    TRY(log_path(&cx->scratch, source, version, ".json", &path));
    TRY(actions_read_lines(cx, source->state->action_type, path, visit, state));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status identify_commit(ctx *cx, const delta_table *source, int64_t version, bool *exists, file_identity *out) {
    arena_mark mark = arena_save(&cx->scratch);
    str path;
    path_kind kind;
    TRY(log_path(&cx->scratch, source, version, ".json", &path));
    TRY(path_identify(cx, path, &kind, out));
    arena_rewind(&cx->scratch, mark);
    *exists = kind != PATH_ABSENT;
    return OK;
}

status log_has_commit(ctx *cx, const delta_table *source, int64_t version, bool *out) {
    return identify_commit(cx, source, version, out, &(file_identity){0});
}

status delta_exists(ctx *cx, str folder, bool *out) {
    str log_folder, first_commit, rest;
    path_kind kind;
    str_list paths = {0};
    TRY(path_join(&cx->scratch, folder, STR(DELTA_LOG_FOLDER), &log_folder));
    TRY(path_join(&cx->scratch, log_folder, STR("00000000000000000000.json"), &first_commit));
    TRY(path_probe(cx, first_commit, &kind));
    *out = kind == PATH_FILE;
    if (!*out) TRY(path_probe(cx, log_folder, &kind));
    if (kind == PATH_FOLDER) TRY(path_list_folder(cx, &cx->scratch, log_folder, &paths));
    for (size_t i = 0; i < paths.count && !*out; i++)
        *out = split_name(paths.items[i], &(int64_t){0}, &rest);
    return OK;
}

status delta_locate(ctx *cx, arena *scope, str folder, str uri, str *out) {
    uri = path_without_scheme(uri);
    if (uri.size && memmem(uri.data, uri.size, "://", strlen("://")))
        return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, NOWHERE,
                    "The table has a file that is not on this machine: %.*s.", STR_ARGS(uri));
    TRY(percent_decode(scope, uri, out));
    return out->data[0] == '/' ? OK : path_join(scope, folder, *out, out);
}

/* The log's folder comes before any data file, so it is looked for after the others, which a rival may be making. */
status log_prepare(ctx *cx, const delta_table *target) {
    if (target->version != DELTA_NO_VERSION) return OK;
    path_kind kind;
    str_list entries = {0};
    TRY(path_probe(cx, target->folder, &kind));
    if (kind == PATH_FOLDER) TRY(path_list_folder(cx, &cx->scratch, target->folder, &entries));
    bool is_taken = kind == PATH_FILE;
    for (size_t i = 0; i < entries.count; i++)
        is_taken |= !strchr("_.", path_last_part(entries.items[i]).data[0]);
    TRY(path_probe(cx, target->state->log_folder, &kind));
    if (kind == PATH_FOLDER) return OK;
    if (!is_taken) return path_make_folders(cx, target->state->log_folder);
    return fail(cx, ERR_LOCATION_ALREADY_EXISTS, NOWHERE, "%s holds files that are not a Delta table.",
                target->folder.data);
}

typedef struct version_reader {
    arena *scope;
    const delta_metadata *present;
    delta_version *out;
} version_reader;

static status note_action(ctx *cx, void *state, const delta_action *action) {
    (void)cx;
    const version_reader *reader = state;
    delta_version *out = reader->out;
    out->removes_data |= action->kind == ACTION_REMOVE && action->changes_data;
    if (action->kind == ACTION_METADATA)
        out->changes_schema = !str_equal(action->metadata.schema_json, reader->present->schema_json);
    if (action->kind == ACTION_COMMIT_INFO) return str_copy(reader->scope, action->text, &out->commit_info);
    if (action->kind != ACTION_ADD || !action->changes_data) return OK;
    const delta_file *copy;
    TRY(delta_file_copy(reader->scope, &action->file, &copy));
    return PUSH(reader->scope, &out->added, copy);
}

status delta_read_version(ctx *cx, arena *scope, const delta_table *source, int64_t version, delta_version *out) {
    bool exists = false;
    file_identity identity;
    if (version >= 0 && version <= source->version) TRY(identify_commit(cx, source, version, &exists, &identity));
    if (!exists)
        return fail(cx, ERR_DELTA_VERSION_NOT_FOUND, NOWHERE, "The log of %s does not have version %" PRId64 ".",
                    source->folder.data, version);
    *out = (delta_version){.time = identity.modified / MICROSECONDS_PER_MILLISECOND};
    arena *kept; /* `scope` may be scratch memory, which is rewound after each action */
    TRY(arena_children(scope, 1, &kept));
    TRY(log_visit_commit(cx, source, version, note_action, &(version_reader){kept, source->metadata, out}));
    int64_t stated;
    if (number_parse_integer(json_member(kept, out->commit_info, "inCommitTimestamp"), &stated)) out->time = stated;
    return OK;
}

static status find_commit_time(ctx *cx, const delta_table *source, int64_t version, bool *exists, int64_t *out) {
    file_identity identity = {0};
    TRY(identify_commit(cx, source, version, exists, &identity));
    *out = identity.modified / MICROSECONDS_PER_MILLISECOND;
    if (!*exists || !property_is_true(source->metadata, "delta.enableInCommitTimestamps")) return OK;
    arena_mark mark = arena_save(&cx->scratch);
    delta_version contents;
    TRY(delta_read_version(cx, &cx->scratch, source, version, &contents));
    *out = contents.time;
    arena_rewind(&cx->scratch, mark);
    return OK;
}

status delta_list_commits(ctx *cx, arena *scope, const delta_table *source, commit_list *out) {
    log_listing listing;
    TRY(log_list(cx, scope, source, DELTA_NO_VERSION, &listing));
    *out = (commit_list){0};
    for (size_t i = 0; i < listing.commits.count && listing.commits.items[i] <= source->version; i++) {
        delta_commit_time next = {.version = listing.commits.items[i]};
        bool exists;
        TRY(find_commit_time(cx, source, next.version, &exists, &next.time));
        if (out->count) next.time = int64_max(next.time, out->items[out->count - 1].time + 1);
        if (exists) TRY(PUSH(scope, out, next));
    }
    return OK;
}

static status find_version_at(ctx *cx, arena *scope, str folder, int64_t microseconds, int64_t *out) {
    delta_table *source;
    commit_list commits;
    TRY(delta_open(cx, scope, folder, &source));
    TRY(delta_require(cx, source, NOWHERE));
    TRY(delta_list_commits(cx, scope, source, &commits));
    int64_t time = microseconds / MICROSECONDS_PER_MILLISECOND;
    size_t count = 0;
    while (count < commits.count && commits.items[count].time <= time)
        count++;
    if (count == 0)
        return fail(cx, ERR_DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION, NOWHERE,
                    "The log of %s does not go back to that time. DESCRIBE HISTORY shows its versions.",
                    source->folder.data);
    *out = commits.items[count - 1].version;
    if (count < commits.count || commits.items[count - 1].time == time) return OK;
    return fail(cx, ERR_DELTA_TIMESTAMP_GREATER_THAN_COMMIT, NOWHERE,
                "That time is after the last commit to %s. Use VERSION AS OF %" PRId64 ".", source->folder.data, *out);
}

status delta_version_at(ctx *cx, str folder, int64_t microseconds, int64_t *out) {
    arena scope = {.budget = cx->runtime->budget};
    status outcome = find_version_at(cx, &scope, folder, microseconds, out);
    arena_free(&scope);
    return outcome;
}
