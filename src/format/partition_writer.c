/* partition_writer.c: fills a hidden folder one partition at a time, then gives it its name in one step.
 * Memory: that of one file's writer, however many partitions there are. */
#include "format/partition_writer.h"

#include "base/percent.h"
#include "base/system.h"
#include "format/name_index.h"
#include "format/options.h"
#include "format/partitions.h"
#include "value/format.h"

enum { PART_ROWS = 1 << 19 };

typedef struct partition_writer {
    file_writer base;
    field_list columns;
    index_list keys, contents;
    file_request stored; /* for each file */
    create_writer_fn create_writer;
    str root, file_name;

    /* The partition being written. */
    arena *open_scope;
    datum *values; /* absent before the first row */
    new_file *target;
    file_feeder *feeder;
} partition_writer;

static status refuse_key(ctx *cx, const file_request *request, field column) {
    if (column.type.id < TYPE_INTERVAL && column.type.id != TYPE_BINARY) return OK;
    return fail(cx, ERR_INVALID_PARTITION_COLUMN_DATA_TYPE, request->at, "The partition column `%.*s` cannot be %s.",
                STR_ARGS(column.name), type_name(cx, column.type));
}

static bool has_index(index_list list, size_t wanted) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == wanted) return true;
    return false;
}

status find_partition_columns(ctx *cx, arena *scope, const file_request *request, index_list *out) {
    *out = (index_list){0};
    str listed;
    if (!option_find(request, "partitionBy", &listed)) return OK;
    name_index names;
    TRY(name_index_create(scope, type_struct(request->schema), &names));
    for (size_t start = 0, end = 0; end <= listed.size; end++) {
        if (end < listed.size && listed.data[end] != ',') continue;
        str name = str_trim(str_slice(listed, start, end));
        size_t position;
        TRY(name_index_find(cx, &names, name, &position));
        if (position == NO_FIELD || has_index(*out, position) || out->count + 1 == MAX_FOLDER_DEPTH)
            return fail_option(cx, request, "partitionBy", "up to 31 of the columns, with commas between");
        TRY(refuse_key(cx, request, request->schema.items[position]));
        TRY(PUSH(scope, out, position));
        start = end + 1;
    }
    if (out->count < request->schema.count) return OK;
    return fail(cx, ERR_ALL_PARTITION_COLUMNS_NOT_ALLOWED, request->at, "A file needs a column that is no partition.");
}

/* An instant has its offset, as a local time would be ambiguous when the clocks go back. */
static status spell_value(ctx *cx, field column, const datum *value, str *out) {
    *out = STR(NULL_PARTITION);
    if (value->is_null) return OK;
    text spelling = {.scope = &cx->scratch};
    type t = column.type;
    if (t.id == TYPE_TIMESTAMP) t.id = TYPE_TIMESTAMP_NTZ;
    format_datum(&spelling, t, value, STYLE_CAST, NULL);
    if (column.type.id == TYPE_TIMESTAMP) text_append_char(&spelling, 'Z');
    TRY(text_finish(&spelling, out));
    if (!str_equal(*out, STR(NULL_PARTITION))) return OK;
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "`%.*s` holds %s, which in a folder's name means NULL.",
                STR_ARGS(column.name), NULL_PARTITION);
}

static status close_partition(ctx *cx, partition_writer *self) {
    if (!self->values) return OK;
    TRY(file_feeder_finish(cx, self->feeder));
    TRY(file_commit(cx, self->target));
    arena_rewind(self->open_scope, (arena_mark){0});
    return OK;
}

static status open_partition(ctx *cx, partition_writer *self, const batch *rows, size_t row) {
    arena *scope = self->open_scope;
    text folder = {.scope = scope};
    text_append(&folder, self->root);
    TRY(NEW(scope, self->values, self->keys.count));
    for (size_t i = 0; i < self->keys.count; i++) {
        field column = self->columns.items[self->keys.items[i]];
        datum value = vector_scalar(&rows->columns[self->keys.items[i]], row);
        str spelling;
        TRY(datum_copy(scope, column.type, &value, &self->values[i]));
        TRY(spell_value(cx, column, &value, &spelling));
        text_append_char(&folder, '/');
        percent_encode(&folder, column.name, PARTITION_ESCAPED);
        text_append_char(&folder, '=');
        percent_encode(&folder, spelling, PARTITION_ESCAPED);
    }
    str path;
    path_kind kind;
    file_writer *writer;
    TRY(text_finish(&folder, &path));
    TRY(path_probe(cx, path, &kind));
    if (kind != PATH_ABSENT) /* as where the file system ignores case */
        return fail(cx, ERR_PATH_ALREADY_EXISTS, NOWHERE, "Two partitions would both be the folder %s.", path.data);
    TRY(path_make_folders(cx, path));
    TRY(path_join(scope, path, self->file_name, &path));
    TRY(file_create(cx, scope, path, &self->target));
    TRY(self->create_writer(cx, scope, &self->stored, self->target, &writer));
    return file_feeder_create(cx, scope, writer, &self->feeder);
}

static bool is_in_partition(const partition_writer *self, const batch *rows, size_t row) {
    for (size_t i = 0; self->values && i < self->keys.count; i++) {
        const vector *column = &rows->columns[self->keys.items[i]];
        datum value = vector_scalar(column, row);
        if (datum_compare(column->type, &value, &self->values[i]) != 0) return false;
    }
    return self->values != NULL;
}

static size_t partition_end(const partition_writer *self, const batch *rows, size_t start) {
    for (size_t end = rows->count; start < end;) {
        size_t middle = (start + end) / 2;
        if (is_in_partition(self, rows, middle))
            start = middle + 1;
        else
            end = middle;
    }
    return start;
}

static status hold_contents(arena *scope, const partition_writer *self, const batch *rows, size_t start, size_t end,
                            batch_list *held) {
    batch contents;
    TRY(batch_new(scope, self->contents.count, rows->count, &contents));
    for (size_t i = 0; i < contents.width; i++)
        contents.columns[i] = rows->columns[self->contents.items[i]];
    if (end - start < rows->count) {
        batch slice;
        TRY(batch_slice(scope, &contents, start, end - start, &slice));
        TRY(batch_keep(&(keeper){.scope = scope}, &slice, &contents));
    }
    return PUSH(scope, held, contents);
}

static status write_part(ctx *cx, partition_writer *self, const file_part *part) {
    batch_list held = {0};
    for (size_t i = 0; i < part->batches.count; i++) {
        const batch *rows = &part->batches.items[i];
        for (size_t start = 0, end; start < rows->count; start = end) {
            if (!is_in_partition(self, rows, start)) {
                if (held.count) TRY(file_feeder_write(cx, self->feeder, held));
                held.count = 0;
                TRY(close_partition(cx, self));
                TRY(open_partition(cx, self, rows, start));
            }
            end = partition_end(self, rows, start);
            TRY(hold_contents(&cx->scratch, self, rows, start, end, &held));
        }
    }
    return file_feeder_write(cx, self->feeder, held);
}

static status append(ctx *cx, file_writer *self, const file_part *part, void *const *pieces) {
    (void)pieces;
    arena_mark mark = arena_save(&cx->scratch);
    TRY(write_part(cx, (partition_writer *)self, part));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status describe_files(arena *scope, const file_request *request, partition_writer *self) {
    self->stored = (file_request){.at = request->at};
    for (size_t i = 0; i < request->options.count; i++) {
        option next = request->options.items[i];
        if (!str_is(next.name, "partitionBy") && !str_is(next.name, "overwrite"))
            TRY(PUSH(scope, &self->stored.options, next));
    }
    for (size_t i = 0; i < request->schema.count; i++) {
        if (has_index(self->keys, i)) continue;
        TRY(PUSH(scope, &self->contents, i));
        TRY(PUSH(scope, &self->stored.schema, request->schema.items[i]));
    }
    return OK;
}

/* Follows a link to a folder. One that has files in it is replaced only if the request says so. */
static status check_target(ctx *cx, arena *scope, const file_request *request, str *path, bool *replaces) {
    bool overwrites = false;
    path_kind kind;
    str_list entries = {0};
    TRY(option_boolean(cx, request, "overwrite", &overwrites));
    while (path->size > 1 && path->data[path->size - 1] == '/')
        path->size--;
    TRY(path_probe(cx, *path, &kind));
    if (kind == PATH_FOLDER) TRY(path_make_absolute(cx, scope, *path, path));
    if (kind == PATH_FOLDER) TRY(path_list_folder(cx, scope, *path, &entries));
    *replaces = entries.count > 0;
    if (kind == PATH_FILE || (*replaces && !overwrites))
        return fail(cx, ERR_PATH_ALREADY_EXISTS, request->at, "%.*s %s.", STR_ARGS(*path),
                    *replaces ? "is not empty. Set `overwrite` to replace all that is in it" : "is not a folder");
    for (size_t i = 0; i < entries.count; i++) {
        str name = path_last_part(entries.items[i]);
        bool is_marker = name.data[0] == '.' ? str_is(path_take_extension(&name), "crc") : str_is(name, "_SUCCESS");
        if (!is_marker && !memchr(name.data, '=', name.size))
            return fail(cx, ERR_PATH_ALREADY_EXISTS, request->at,
                        "%.*s is no partition, so the folder that holds it is not replaced.",
                        STR_ARGS(entries.items[i]));
    }
    return OK;
}

static status fill_folder(ctx *cx, arena *scope, partition_writer *self, flow *rows) {
    new_file *trial;
    file_writer *unused;
    str path;
    TRY(path_make_folders(cx, self->root));
    /* The options and columns are checked even if there are no rows. */
    TRY(path_join(self->open_scope, self->root, self->file_name, &path));
    TRY(file_create(cx, self->open_scope, path, &trial));
    TRY(self->create_writer(cx, self->open_scope, &self->stored, trial, &unused));
    arena_rewind(self->open_scope, (arena_mark){0});
    TRY(file_writer_run(cx, scope, &self->base, rows));
    return close_partition(cx, self);
}

status write_partitions(ctx *cx, arena *scope, const file_request *request, str path, str file_name,
                        create_writer_fn create_writer, flow *rows) {
    partition_writer self = {.base = {.part_rows = PART_ROWS, .append = append},
                             .columns = request->schema,
                             .create_writer = create_writer,
                             .file_name = file_name};
    bool replaces = false;
    str unique;
    TRY(find_partition_columns(cx, scope, request, &self.keys));
    TRY(describe_files(scope, request, &self));
    TRY(check_target(cx, scope, request, &path, &replaces));
    TRY(arena_children(scope, 1, &self.open_scope));
    TRY(random_uuid(cx, scope, &unique));
    TRY(str_format(scope, &self.root, "%.*s.%s.tmp", STR_ARGS(path_folder(path)), unique.data));
    status outcome = fill_folder(cx, scope, &self, rows);
    if (outcome == OK) outcome = (replaces ? path_exchange : path_rename)(cx, self.root, path);
    arena_free(self.open_scope);
    /* The hidden name now holds the old data, or else the unfinished new. Failing to remove it loses nothing. */
    error described = cx->error;
    if (path_remove_tree(cx, self.root) != OK) cx->error = described;
    return outcome;
}
