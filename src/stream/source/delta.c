/* delta.c: a Delta table as a stream: its rows as they were at the start, and then those that each commit adds.
 * Position: a version, whether its files are the whole table's or just its own, and how many of them are taken. */
#include "catalog/delta/delta.h"

#include "base/folder_watch.h"
#include "base/system.h"
#include "format/file_list.h"
#include "stream/source/kinds.h"
#include "value/json/write.h"

#include <inttypes.h>
#include <stdlib.h>

enum { POLL_MICROSECONDS = 250000 };

typedef struct delta_source {
    stream_source base;
    const source_request *request;
    field_list wanted;
    take_limits limits;
    bool skips_changes, ignores_changes, ignores_deletes;
    str folder, id;
    folder_watch *watch;
    arena *opened, *listed;
    delta_table *table;
    int64_t last; /* the version to stop at */

    int64_t version, taken;
    bool is_snapshot, has_files;
    delta_file_list files; /* of `version` */
} delta_source;

/* A snapshot's order must not depend on how the log was read. */
static int compare_files(const void *a, const void *b) {
    const delta_file *left = *(const delta_file *const *)a, *right = *(const delta_file *const *)b;
    if (left->modified == right->modified) return str_compare(left->uri, right->uri);
    return left->modified < right->modified ? -1 : 1;
}

static status list_snapshot(ctx *cx, delta_source *self) {
    delta_table *then = self->table;
    if (then->version != self->version) TRY(delta_open_version(cx, self->listed, self->folder, self->version, &then));
    TRY(delta_list_files(self->listed, then, &self->files));
    if (self->files.count) qsort(self->files.items, self->files.count, sizeof(delta_file *), compare_files);
    return OK;
}

static status list_commit(ctx *cx, delta_source *self) {
    delta_version commit;
    TRY(delta_read_version(cx, self->listed, self->table, self->version, &commit));
    if (commit.removes_data && self->skips_changes) return OK;
    self->files = commit.added;
    if (!commit.removes_data || self->ignores_changes || (self->ignores_deletes && commit.added.count == 0)) return OK;
    return fail(cx, ERR_DELTA_SOURCE_TABLE_IGNORE_CHANGES, NOWHERE,
                "Version %" PRId64 " of %.*s changes or deletes rows, which a stream cannot pass on. Set "
                "`skipChangeCommits` to leave out such versions, or start afresh.",
                self->version, STR_ARGS(self->folder));
}

static status refresh(ctx *cx, delta_source *self) {
    TRY(folder_watch_read(&cx->scratch, self->watch, &(change_list){0}));
    if (!self->has_files) arena_free(self->listed);
    if (!self->has_files && delta_is_bloated(self->table)) {
        arena_free(self->opened);
        TRY(delta_open(cx, self->opened, self->folder, &self->table));
    }
    if (!self->request->available_now) TRY(delta_refresh(cx, self->table));
    TRY(delta_require(cx, self->table, NOWHERE));
    const delta_metadata *present = self->table->metadata;
    if (str_equal(present->id, self->id) &&
        type_equal(type_struct(present->columns), type_struct(self->request->table->fields)))
        return OK;
    return fail(cx, ERR_DELTA_METADATA_MISMATCH, NOWHERE,
                "The table at %.*s has been replaced, or its columns have changed. Give the query again to go on.",
                STR_ARGS(self->folder));
}

static status take(ctx *cx, stream_source *base, arena *step, delivery_list *out) {
    delta_source *self = (delta_source *)base;
    TRY(refresh(cx, self));
    int64_t last = int64_min(self->last, self->table->version);
    delta_file_list chosen = {0};
    take_limits left = self->limits;
    for (; self->version <= last; self->version++) {
        if (!self->has_files) {
            self->files = (delta_file_list){0};
            TRY(self->is_snapshot ? list_snapshot(cx, self) : list_commit(cx, self));
        }
        const delta_file **files = self->files.items;
        for (; self->taken < (int64_t)self->files.count && take_admits(&left, chosen.count, files[self->taken]->size);
             self->taken++)
            TRY(PUSH(step, &chosen, files[self->taken]));
        bool is_cut_short = self->taken < (int64_t)self->files.count;
        self->has_files = is_cut_short && self->taken > 0; /* or a query that stays behind would never free its lists */
        if (is_cut_short) break;
        self->taken = 0;
        self->is_snapshot = false;
    }
    base->has_more = self->version <= last;
    base->due = microseconds_now() + POLL_MICROSECONDS;
    if (chosen.count == 0) return OK;
    table *rows;
    TRY(delta_scan(cx, step, self->table, chosen, WITHOUT_ROW_IDS, &rows));
    return deliver_table(cx, step, rows, self->wanted, out);
}

static status save(ctx *cx, stream_source *base, arena *scope, str *position) {
    const delta_source *self = (delta_source *)base;
    (void)cx;
    text json = {.scope = scope};
    text_append_word(&json, "{\"version\":1,\"tableId\":");
    json_write_string(&json, self->id);
    text_format(&json, ",\"tableVersion\":%" PRId64 ",\"filesTaken\":%" PRId64 ",\"isSnapshot\":%s}", self->version,
                self->taken, self->is_snapshot ? "true" : "false");
    return text_finish(&json, position);
}

static status restore(ctx *cx, delta_source *self, str position) {
    str id, is_snapshot;
    TRY(position_text(cx, &cx->scratch, position, "tableId", &id));
    TRY(position_text(cx, &cx->scratch, position, "isSnapshot", &is_snapshot));
    TRY(position_integer(cx, position, "tableVersion", &self->version));
    TRY(position_integer(cx, position, "filesTaken", &self->taken));
    self->is_snapshot = str_is(is_snapshot, "true");
    if (str_equal(id, self->id) && self->version <= self->table->version + 1) return OK;
    return fail(cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                "The checkpoint is for another table than the one at %.*s, or for a later version of it.",
                STR_ARGS(self->folder));
}

static status choose_start(ctx *cx, delta_source *self, const file_request *given) {
    str written;
    self->version = self->table->version;
    self->is_snapshot = !option_find(given, "startingVersion", &written);
    if (self->is_snapshot) return OK;
    self->version++;
    if (!str_is(written, "latest")) TRY(option_integer(cx, given, "startingVersion", 0, &self->version));
    if (self->version <= self->table->version + 1) return OK;
    return fail(cx, ERR_DELTA_VERSION_NOT_FOUND, given->at, "The latest version of %.*s is %" PRId64 ".",
                STR_ARGS(self->folder), self->table->version);
}

static status read_options(ctx *cx, delta_source *self, const file_request *given) {
    static const char *const known[] = {"path",          "startingVersion",    "skipChangeCommits",  "ignoreChanges",
                                        "ignoreDeletes", "maxFilesPerTrigger", "maxBytesPerTrigger", NULL};
    TRY(options_refuse_others(cx, given, known));
    option_find(given, "path", &self->folder);
    TRY(option_boolean(cx, given, "skipChangeCommits", &self->skips_changes));
    TRY(option_boolean(cx, given, "ignoreChanges", &self->ignores_changes));
    TRY(option_boolean(cx, given, "ignoreDeletes", &self->ignores_deletes));
    return take_limits_read(cx, self->request, &self->limits);
}

status delta_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    const file_request *given = &request->table->stream->request;
    TRY(source_create(scope, sizeof(delta_source), request, out));
    delta_source *self = (delta_source *)*out;
    self->base.take = take;
    self->base.save = save;
    self->request = request;
    TRY(read_options(cx, self, given));
    TRY(requested_fields(scope, request, &self->wanted));
    TRY(arena_children(scope, 1, &self->opened));
    TRY(arena_children(scope, 1, &self->listed));
    TRY(delta_open(cx, self->opened, path_without_scheme(self->folder), &self->table));
    TRY(delta_require(cx, self->table, given->at));
    TRY(str_copy(scope, self->table->folder, &self->folder));
    TRY(str_copy(scope, self->table->metadata->id, &self->id));
    self->last = request->available_now ? self->table->version : INT64_MAX;
    str log;
    TRY(path_join(scope, self->folder, STR("_delta_log"), &log));
    TRY(folder_watch_create(scope, &self->watch));
    TRY(folder_watch_add(cx, self->watch, log, &(int){0}, &(bool){false}));
    self->base.descriptor = self->watch->descriptor;
    return request->position.size ? restore(cx, self, request->position) : choose_start(cx, self, given);
}
