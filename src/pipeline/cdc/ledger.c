/* ledger.c: finds a target's shards, and keeps the list of its ledger's files.
 * A file's tag holds the start of its shard. Version N of the ledger is `_autocdc/<generation>/N.json`: the format's
 * version, and then a Delta `add` for each file. The target's log counts N as the version of an application. */
#include "catalog/delta/log.h"
#include "pipeline/cdc/shard.h"
#include "value/number.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEDGER_FORMAT = 1 };
#define FORMAT_APPLICATION "hitherto.autocdc.format"
#define TAG_FORMAT "1:" /* and then hexadecimal digits */

status shard_tag_files(arena *scope, str start, delta_file_list files) {
    text spelling = {.scope = scope};
    option tag = {STR(DELTA_SHARD_TAG)};
    text_append_word(&spelling, TAG_FORMAT);
    for (size_t i = 0; i < start.size; i++)
        text_format(&spelling, "%02x", (unsigned char)start.data[i]);
    TRY(text_finish(&spelling, &tag.value));
    for (size_t i = 0; i < files.count; i++)
        TRY(PUSH(scope, &((delta_file *)files.items[i])->tags, tag));
    return OK;
}

/* Gives no data for a file without a tag of this format. */
static status read_start(arena *scope, const delta_file *data, str *out) {
    str tag = delta_tag(data, DELTA_SHARD_TAG), format = STR(TAG_FORMAT);
    bool is_valid = tag.size >= format.size && tag.size % 2 == 0 && str_equal(str_slice(tag, 0, format.size), format);
    if (is_valid) TRY(number_parse_hexadecimal(scope, str_slice(tag, format.size, tag.size), out, &is_valid));
    if (!is_valid) *out = (str){0};
    return OK;
}

typedef struct shard_finder {
    sharded_table *table;
    string_set starts;
    bool has_format;
} shard_finder;

static status find_shard(shard_finder *self, str start, shard **out) {
    sharded_table *table = self->table;
    size_t number;
    TRY(string_set_add(table->scope, &self->starts, start, &number));
    if (number == table->shards.count) TRY(PUSH(table->scope, &table->shards, (shard){start}));
    *out = &table->shards.items[number];
    return OK;
}

static status fail_ledger(ctx *cx, const sharded_table *self) {
    return fail(cx, ERR_AUTOCDC_INVALID_STATE, NOWHERE,
                "The ledger in %s is missing, damaged, or from a later Hitherto. The table needs a full refresh.",
                self->tables[SIDE_LEDGER].folder.data);
}

static status place_file(ctx *cx, shard_finder *self, shard_side side, const delta_file *data) {
    sharded_table *table = self->table;
    str start;
    shard *owner;
    TRY(read_start(table->scope, data, &start));
    if (!start.data) return side == SIDE_TARGET ? PUSH(table->scope, &table->strays, data) : fail_ledger(cx, table);
    TRY(find_shard(self, start, &owner));
    return PUSH(table->scope, &owner->files[side], data);
}

static status note_action(ctx *cx, void *state, const delta_action *action) {
    shard_finder *self = state;
    if (action->kind == ACTION_TRANSACTION) self->has_format = action->version == LEDGER_FORMAT;
    if (action->kind != ACTION_ADD) return OK;
    const delta_file *copy;
    TRY(delta_file_copy(self->table->scope, &action->file, &copy));
    if (path_folder(copy->uri).size || strchr(copy->uri.data, '%')) return fail_ledger(cx, self->table);
    return place_file(cx, self, SIDE_LEDGER, copy);
}

static status list_path(const sharded_table *self, int64_t version, str *out) {
    return str_format(self->scope, out, "%s/%" PRId64 ".json", self->tables[SIDE_LEDGER].folder.data, version);
}

static status read_ledger(ctx *cx, shard_finder *finder) {
    const sharded_table *self = finder->table;
    if (self->ledger_version == DELTA_NO_VERSION) return OK;
    str path;
    path_kind kind;
    TRY(list_path(self, self->ledger_version, &path));
    TRY(path_probe(cx, path, &kind));
    if (kind == PATH_FILE) TRY(actions_read_lines(cx, self->tables->state->action_type, path, note_action, finder));
    return finder->has_format ? OK : fail_ledger(cx, self);
}

static status define_ledger(ctx *cx, sharded_table *self) {
    const event_layout *layout = self->layout;
    delta_table *ledger = &self->tables[SIDE_LEDGER];
    str generation = delta_property(ledger->metadata, GENERATION_PROPERTY);
    TRY(str_format(self->scope, &self->ledger_name, "hitherto.autocdc.%.*s", STR_ARGS(generation)));
    self->ledger_version = delta_application_version(ledger, self->ledger_name);
    TRY(str_format(self->scope, &ledger->folder, "%s/" CDC_LEDGER_FOLDER "/%.*s", ledger->folder.data,
                   STR_ARGS(generation)));
    delta_metadata definition = {0};
    for (size_t i = 0; i < layout->ledger_fields.count; i++)
        TRY(PUSH(self->scope, &definition.columns, layout->fields.items[layout->ledger_fields.items[i]]));
    return delta_define(cx, self->scope, &definition, &ledger->metadata);
}

static int compare_shards(const void *a, const void *b) {
    return str_compare(((const shard *)a)->start, ((const shard *)b)->start);
}

status shards_open(ctx *cx, arena *scope, const event_layout *layout, const delta_table *target, sharded_table *out) {
    *out = (sharded_table){scope, layout, {*target, *target}};
    out->tables[SIDE_TARGET].defers_syncs = out->tables[SIDE_LEDGER].defers_syncs = true;
    shard_finder finder = {out};
    delta_file_list files;
    TRY(define_ledger(cx, out));
    TRY(find_shard(&finder, STR(""), &(shard *){NULL}));
    TRY(read_ledger(cx, &finder));
    TRY(delta_list_files(scope, target, &files));
    for (size_t i = 0; i < files.count; i++)
        TRY(place_file(cx, &finder, SIDE_TARGET, files.items[i]));
    qsort(out->shards.items, out->shards.count, sizeof(shard), compare_shards);
    return OK;
}

static status list_files(const sharded_table *self, shard_side side, bool only_new, delta_file_list *out) {
    for (const shard *next = self->shards.items; next < self->shards.items + self->shards.count; next++)
        for (size_t i = 0; i < next->files[side].count && (next->is_new[side] || !only_new); i++)
            TRY(PUSH(self->scope, out, next->files[side].items[i]));
    return OK;
}

static status write_list(ctx *cx, const sharded_table *self) {
    type row = self->tables->state->action_type;
    delta_action format = {ACTION_TRANSACTION, .text = STR(FORMAT_APPLICATION), .version = LEDGER_FORMAT};
    delta_file_list files = {0};
    text lines = {.scope = self->scope};
    TRY(list_files(self, SIDE_LEDGER, false, &files));
    TRY(action_write_line(cx, row, &format, &lines));
    for (size_t i = 0; i < files.count; i++) {
        delta_action added = {ACTION_ADD, *files.items[i], true};
        TRY(str_format(self->scope, &added.file.statistics, "{\"numRecords\":%" PRId64 "}", added.file.row_count));
        TRY(action_write_line(cx, row, &added, &lines));
    }
    str path, contents;
    new_file *list;
    TRY(text_finish(&lines, &contents));
    TRY(list_path(self, self->ledger_version + 1, &path));
    TRY(file_create(cx, self->scope, path, &list));
    TRY(file_append(cx, list, contents));
    return file_commit(cx, list);
}

static status locate_files(ctx *cx, arena *scope, const delta_table *owner, delta_file_list files, str_list *out) {
    for (size_t i = 0; i < files.count; i++) {
        str path;
        TRY(delta_locate(cx, scope, owner->folder, files.items[i]->uri, &path));
        TRY(PUSH(scope, out, path));
    }
    return OK;
}

status shards_describe_change(ctx *cx, const sharded_table *self, delta_change *change) {
    delta_file_list new_ledger = {0};
    change->removed = self->replaced[SIDE_TARGET];
    TRY(list_files(self, SIDE_TARGET, true, &change->added));
    TRY(list_files(self, SIDE_LEDGER, true, &new_ledger));
    str_list paths = {0};
    TRY(locate_files(cx, self->scope, &self->tables[SIDE_TARGET], change->added, &paths));
    TRY(locate_files(cx, self->scope, &self->tables[SIDE_LEDGER], new_ledger, &paths));
    TRY(path_sync_files(cx, paths));
    if (new_ledger.count + self->replaced[SIDE_LEDGER].count == 0) return OK;
    change->counter = self->ledger_name;
    return write_list(cx, self);
}

status shard_remove_files(ctx *cx, const delta_table *owner, delta_file_list files) {
    str_list paths = {0};
    TRY(locate_files(cx, &cx->scratch, owner, files, &paths));
    for (size_t i = 0; i < paths.count; i++)
        TRY(path_remove(cx, paths.items[i]));
    return OK;
}

status ledger_drop_replaced(ctx *cx, const sharded_table *self) {
    str path;
    TRY(shard_remove_files(cx, &self->tables[SIDE_LEDGER], self->replaced[SIDE_LEDGER]));
    TRY(list_path(self, self->ledger_version, &path));
    return path_remove(cx, path);
}

status ledger_sweep(ctx *cx, const sharded_table *self) {
    str folder = self->tables[SIDE_LEDGER].folder, list;
    delta_file_list files = {0};
    string_set needed = {0};
    str_list present = {0};
    TRY(path_make_folders(cx, folder));
    TRY(list_path(self, self->ledger_version, &list));
    TRY(string_set_add(self->scope, &needed, path_last_part(list), &(size_t){0}));
    TRY(list_files(self, SIDE_LEDGER, false, &files));
    for (size_t i = 0; i < files.count; i++)
        TRY(string_set_add(self->scope, &needed, files.items[i]->uri, &(size_t){0}));
    TRY(path_list_folder(cx, self->scope, folder, &present));
    for (size_t i = 0; i < present.count; i++)
        if (string_set_find(&needed, path_last_part(present.items[i])) == NOT_IN_SET)
            TRY(path_remove(cx, present.items[i]));
    return OK;
}
