/* checkpoint.c: writes a table's whole state as one Parquet file, so that readers need not replay its log. */
#include "base/system.h"
#include "catalog/delta/log.h"
#include "value/number.h"

#include <inttypes.h>

enum { LEAST_INTERVAL = 100, FILES_PER_COMMIT_OF_INTERVAL = 10 };

/* By default the interval grows with the table, which keeps the cost of all its checkpoints linear. */
bool checkpoint_is_due(const delta_table *source) {
    const log_contents *contents = &source->state->contents;
    int64_t interval;
    if (!number_parse_integer(delta_property(source->metadata, "delta.checkpointInterval"), &interval))
        interval = int64_max(LEAST_INTERVAL, (int64_t)(contents->files.count / FILES_PER_COMMIT_OF_INTERVAL));
    return source->version - int64_max(contents->checkpoint_version, 0) >= interval;
}

static status list_actions(ctx *cx, arena *scope, const delta_table *source, action_list *out) {
    const log_contents *contents = &source->state->contents;
    int64_t retention;
    TRY(delta_retention(cx, source->metadata, &retention));
    int64_t oldest_kept = microseconds_now() / MICROSECONDS_PER_MILLISECOND - retention;
    TRY(PUSH(scope, out, (delta_action){ACTION_PROTOCOL, .protocol = contents->protocol}));
    TRY(PUSH(scope, out, (delta_action){ACTION_METADATA, .metadata = *source->metadata}));
    for (size_t i = 0; i < contents->transactions.count; i++) {
        application_slot slot = contents->transactions.items[i];
        TRY(PUSH(scope, out,
                 (delta_action){ACTION_TRANSACTION, .text = contents->applications.members.items[i],
                                .version = slot.version, .time = slot.time}));
    }
    for (size_t i = 0; i < contents->files.count; i++) {
        file_slot slot = contents->files.items[i];
        if (slot.is_removed && slot.removed_at < oldest_kept) continue;
        TRY(PUSH(scope, out,
                 (delta_action){slot.is_removed ? ACTION_REMOVE : ACTION_ADD, *slot.file, .time = slot.removed_at}));
    }
    return OK;
}

status checkpoint_write(ctx *cx, arena *scope, delta_table *source) {
    action_list actions = {0};
    str path, pointer;
    new_file *target;
    source->state->contents.checkpoint_version = source->version;
    TRY(list_actions(cx, scope, source, &actions));
    TRY(log_path(scope, source, source->version, ".checkpoint.parquet", &path));
    TRY(file_create(cx, scope, path, &target));
    TRY(actions_write_columns(cx, scope, source->state->action_type, actions, target));
    bool is_first;
    TRY(file_publish(cx, target, &is_first));
    if (!is_first) return OK;
    TRY(path_join(scope, source->state->log_folder, STR("_last_checkpoint"), &path));
    TRY(str_format(scope, &pointer, "{\"version\":%" PRId64 ",\"size\":%zu}\n", source->version, actions.count));
    TRY(file_create(cx, scope, path, &target));
    TRY(file_append(cx, target, pointer));
    return file_commit(cx, target);
}
