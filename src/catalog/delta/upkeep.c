/* upkeep.c: OPTIMIZE and VACUUM. */
#include "base/system.h"
#include "catalog/delta/log.h"
#include "catalog/row_changes.h"
#include "format/bytes.h"

enum { SMALL_FILE_BYTES = 64 << 20 };

static bool is_worth_merging(const delta_file *data) {
    if (delta_tag(data, DELTA_SHARD_TAG).data) return false;
    return data->deleted || (data->row_count < DELTA_FILE_ROWS / 2 && data->size < SMALL_FILE_BYTES);
}

static status partition_key(ctx *cx, arena *scope, const delta_metadata *metadata, const delta_file *data, str *out) {
    text key = {.scope = scope};
    for (size_t i = 0; i < metadata->partitions.count; i++) {
        field stored = metadata->stored.items[metadata->partitions.items[i]];
        datum value;
        TRY(partition_value_read(cx, scope, data, stored, &value));
        datum_write_key(&key, stored.type, &value);
    }
    return text_finish(&key, out);
}

static status merge_files(ctx *cx, arena *work, const delta_table *target, delta_file_list files, arena *scope,
                          delta_file_list *added) {
    table *source;
    flow *rows;
    TRY(delta_scan(cx, work, target, files, WITHOUT_ROW_IDS, &source));
    TRY(scan_whole(cx, work, source, &rows));
    return delta_write(cx, scope, target, target->metadata, rows, added);
}

status delta_optimize(ctx *cx, arena *scope, delta_table *target, delta_change *out) {
    delta_file_list files;
    string_set partitions = {0};
    LIST(delta_file_list) groups = {0};
    arena *work;
    *out = (delta_change){.operation = "OPTIMIZE", .only_rearranges = true};
    TRY(delta_list_files(scope, target, &files));
    for (size_t i = 0; i < files.count; i++) {
        if (!is_worth_merging(files.items[i])) continue;
        str key;
        size_t group;
        TRY(partition_key(cx, scope, target->metadata, files.items[i], &key));
        TRY(string_set_add(scope, &partitions, key, &group));
        if (group == groups.count) TRY(PUSH(scope, &groups, (delta_file_list){0}));
        TRY(PUSH(scope, &groups.items[group], files.items[i]));
    }
    TRY(arena_children(scope, 1, &work));
    for (size_t i = 0; i < groups.count; i++) {
        delta_file_list group = groups.items[i];
        if (group.count == 1 && !group.items[0]->deleted) continue;
        TRY(merge_files(cx, work, target, group, scope, &out->added));
        arena_free(work);
        for (size_t j = 0; j < group.count; j++)
            TRY(PUSH(scope, &out->removed, group.items[j]));
    }
    return out->removed.count ? delta_commit(cx, target, out) : OK;
}

typedef struct vacuum {
    arena *scope;
    const delta_table *target;
    int64_t cutoff;
    string_set needed; /* by bare name, so that no other spelling of a path can make its file look unused */
    str_list *unneeded;
} vacuum;

static status keep_path(vacuum *v, str path) {
    return string_set_add(v->scope, &v->needed, path_last_part(path), &(size_t){0});
}

static status keep_file(ctx *cx, vacuum *v, const delta_file *data) {
    str path;
    TRY(delta_locate(cx, v->scope, v->target->folder, data->uri, &path));
    TRY(keep_path(v, path));
    if (!data->deleted) return OK;
    TRY(deletion_vector_path(cx, v->scope, v->target->folder, data->deleted, &path));
    return keep_path(v, path);
}

static status keep_removed(ctx *cx, void *state, const delta_action *action) {
    vacuum *v = state;
    bool is_recent = action->time == 0 || action->time > v->cutoff;
    return action->kind == ACTION_REMOVE && is_recent ? keep_file(cx, v, &action->file) : OK;
}

/* Checkpoints forget old removals, and not every removal has a time, so the recent commits are read as well. */
static status find_needed(ctx *cx, vacuum *v) {
    const log_contents *contents = &v->target->state->contents;
    for (size_t i = 0; i < contents->files.count; i++) {
        file_slot slot = contents->files.items[i];
        if (!slot.is_removed || slot.removed_at > v->cutoff) TRY(keep_file(cx, v, slot.file));
    }
    commit_list commits;
    TRY(delta_list_commits(cx, v->scope, v->target, &commits));
    for (size_t i = 0; i < commits.count; i++)
        if (commits.items[i].time > v->cutoff)
            TRY(log_visit_commit(cx, v->target, commits.items[i].version, keep_removed, v));
    return OK;
}

/* Only what a Delta writer would have made: data, deletion vectors, and the hidden files of unfinished writes. */
static bool is_writer_made(str name) {
    bool is_hidden = name.data[0] == '.';
    str extension = path_take_extension(&name);
    if (is_hidden) return str_is(extension, "tmp");
    if (str_is(extension, "bin")) return starts_with(name, STR("deletion_vector_"));
    return name.data[0] != '_' && str_is(extension, "parquet");
}

/* Not through a link, and not into another table. */
static status is_own_folder(ctx *cx, str path, bool *out) {
    *out = !strchr("_.", path_last_part(path).data[0]);
    if (!*out) return OK;
    str resolved, log_folder;
    path_kind kind;
    TRY(path_make_absolute(cx, &cx->scratch, path, &resolved));
    TRY(path_join(&cx->scratch, path, STR(DELTA_LOG_FOLDER), &log_folder));
    TRY(path_probe(cx, log_folder, &kind));
    *out = kind == PATH_ABSENT && str_equal(resolved, path);
    return OK;
}

static status find_unneeded(ctx *cx, vacuum *v, str folder, size_t depth) {
    str_list paths = {0};
    TRY(path_list_folder(cx, v->scope, folder, &paths));
    for (size_t i = 0; i < paths.count; i++) {
        str path = paths.items[i], name = path_last_part(path);
        if (string_set_find(&v->needed, name) != NOT_IN_SET) continue;
        path_kind kind;
        file_identity identity;
        bool descends = false;
        TRY(path_identify(cx, path, &kind, &identity));
        if (kind == PATH_FOLDER && depth < MAX_FOLDER_DEPTH) TRY(is_own_folder(cx, path, &descends));
        if (descends) TRY(find_unneeded(cx, v, path, depth + 1));
        if (kind == PATH_FILE && is_writer_made(name) && identity.modified / MICROSECONDS_PER_MILLISECOND <= v->cutoff)
            TRY(PUSH(v->scope, v->unneeded, path));
    }
    return check_interrupt(cx);
}

status delta_vacuum(ctx *cx, arena *scope, const delta_table *target, int64_t retention, bool only_lists,
                    str_list *out) {
    vacuum v = {scope, target, microseconds_now() / MICROSECONDS_PER_MILLISECOND - retention, .unneeded = out};
    TRY(delta_check_writable(cx, target));
    TRY(find_needed(cx, &v));
    TRY(find_unneeded(cx, &v, target->folder, 0));
    for (size_t i = 0; i < out->count && !only_lists; i++)
        TRY(path_remove(cx, out->items[i]));
    return OK;
}
