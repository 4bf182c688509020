/* delta.c: small writes gather in memory, and become a file when their epoch is committed. Large ones go straight to
 * files, which stay out of the table until then. The writing and the committing thread each have an epoch, by turns. */
#include "stream/sink/delta.h"

#include "catalog/delta/delta.h"
#include "format/file_list.h"
#include "format/options.h"

#include <inttypes.h>

enum { LARGE_WRITE_ROWS = 1 << 18, LARGE_WRITE_MORSELS = 16 };

typedef struct epoch_output {
    arena *scope;
    delta_writer *writer;
    delta_file_list files;
    row_store whole; /* in complete mode, the last write */
    bool has_write;
} epoch_output;

typedef struct delta_sink {
    stream_sink base;
    const sink_request *request;
    const delta_table *place; /* as it was on opening: tells writers where and how to write */
    const delta_metadata *metadata;
    epoch_output outputs[2];
    epoch_output *open, *closed;

    /* The committing thread's. */
    arena *opened;
    delta_table *table;
} delta_sink;

static status flush(ctx *cx, epoch_output *output) {
    return output->writer ? delta_writer_flush(cx, output->writer, output->scope, &output->files) : OK;
}

static status write_files(ctx *cx, const delta_sink *self, epoch_output *output, flow *rows) {
    TRY(flush(cx, output));
    delta_file_list added = {0};
    TRY(delta_write(cx, output->scope, self->place, self->metadata, rows, &added));
    for (size_t i = 0; i < added.count; i++)
        TRY(PUSH(output->scope, &output->files, added.items[i]));
    return OK;
}

static status gather(ctx *cx, const delta_sink *self, epoch_output *output, arena *call, flow *rows) {
    row_store all;
    TRY(store_collect(cx, call, rows, &all));
    if (all.row_count > 0 && !output->writer)
        TRY(delta_writer_create(cx, output->scope, self->place, self->metadata, &output->writer));
    for (size_t i = 0; i < all.batches.count; i++)
        TRY(delta_writer_add(cx, output->writer, &all.batches.items[i]));
    return OK;
}

static void empty(epoch_output *output) {
    arena_free(output->scope);
    *output = (epoch_output){output->scope};
}

static status write_rows(ctx *cx, stream_sink *base, flow *rows, uint64_t batch_id) {
    delta_sink *self = (delta_sink *)base;
    epoch_output *output = self->open;
    (void)batch_id;
    arena *call;
    TRY(arena_children(&cx->scratch, 1, &call));
    TRY(flow_by_name(cx, call, rows, self->request->target.schema, self->metadata->columns, &rows));
    if (self->request->mode == OUTPUT_COMPLETE) {
        empty(output);
        output->has_write = true;
        return store_collect(cx, output->scope, rows, &output->whole);
    }
    bool is_large = rows->row_estimate >= LARGE_WRITE_ROWS || rows->morsel_count >= LARGE_WRITE_MORSELS;
    return is_large ? write_files(cx, self, output, rows) : gather(cx, self, output, call, rows);
}

static status cut(ctx *cx, stream_sink *base, uint64_t epoch) {
    delta_sink *self = (delta_sink *)base;
    (void)cx, (void)epoch;
    self->closed = self->open;
    self->open = &self->outputs[self->open == self->outputs];
    return OK;
}

static status reopen(ctx *cx, delta_sink *self) {
    arena_free(self->opened);
    TRY(delta_open(cx, self->opened, self->place->folder, &self->table));
    TRY(delta_require(cx, self->table, NOWHERE));
    if (str_equal(self->table->metadata->schema_json, self->metadata->schema_json)) return OK;
    return fail(cx, ERR_DELTA_CONCURRENT_WRITE, NOWHERE, "The columns of %.*s have changed.",
                STR_ARGS(self->place->folder));
}

static status commit_files(ctx *cx, delta_sink *self, delta_file_list files, uint64_t epoch) {
    bool is_complete = self->request->mode == OUTPUT_COMPLETE;
    option parameters[] = {{STR("outputMode"), is_complete ? STR("Complete") : STR("Append")},
                           {STR("queryId"), self->request->query_id},
                           {STR("epochId")}};
    TRY(str_format(&cx->scratch, &parameters[2].value, "%" PRIu64, epoch));
    if (delta_is_bloated(self->table)) TRY(reopen(cx, self));
    return delta_commit(cx, self->table,
                        &(delta_change){.operation = "STREAMING UPDATE",
                                        .parameters = {parameters, COUNT_OF(parameters)},
                                        .added = files,
                                        .application = self->request->query_id,
                                        .application_version = (int64_t)epoch,
                                        .removes_all = is_complete});
}

static status commit(ctx *cx, stream_sink *base, uint64_t epoch) {
    delta_sink *self = (delta_sink *)base;
    epoch_output *output = self->closed;
    if (output->has_write) {
        flow *rows;
        TRY(store_scan(cx, output->scope, &output->whole, &rows));
        TRY(write_files(cx, self, output, rows));
    }
    TRY(flush(cx, output));
    if (output->files.count > 0 || output->has_write) TRY(commit_files(cx, self, output->files, epoch));
    empty(output);
    return OK;
}

static status create_table(ctx *cx, arena *scope, delta_sink *self) {
    const file_request *target = &self->request->target;
    delta_metadata definition = {.columns = target->schema};
    str names = {0};
    option_find(target, "partitionBy", &names);
    while (names.size > 0) {
        const char *comma = memchr(names.data, ',', names.size);
        size_t end = comma ? (size_t)(comma - names.data) : names.size;
        TRY(PUSH(scope, &definition.partition_columns, str_trim(str_slice(names, 0, end))));
        names = str_slice(names, end + (comma != NULL), names.size);
    }
    delta_change change = {.operation = "CREATE TABLE"};
    TRY(delta_define(cx, scope, &definition, &change.definition));
    return delta_commit(cx, self->table, &change);
}

/* A value must arrive as it is, so the only casts are those to a wider integer. */
static status check_columns(ctx *cx, const delta_sink *self) {
    field_list given = self->request->target.schema, columns = self->metadata->columns;
    for (const field *next = given.items; next < given.items + given.count; next++) {
        size_t position = field_named(cx, columns, next->name);
        if (position == columns.count || field_named(cx, given, next->name) != (size_t)(next - given.items))
            return fail(cx, ERR_DELTA_METADATA_MISMATCH, NOWHERE,
                        "The table at %.*s has no place for the column `%.*s`.", STR_ARGS(self->place->folder),
                        STR_ARGS(next->name));
        type stored = columns.items[position].type;
        if (!type_integer_fits(next->type, stored) && !type_equal(next->type, stored))
            return fail(cx, ERR_DELTA_METADATA_MISMATCH, NOWHERE, "The column `%.*s` is %s, but in %.*s it is %s.",
                        STR_ARGS(next->name), type_name(cx, next->type), STR_ARGS(self->place->folder),
                        type_name(cx, stored));
    }
    return OK;
}

static status open_table(ctx *cx, arena *scope, delta_sink *self) {
    str path;
    delta_table *place;
    if (!option_find(&self->request->target, "path", &path))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The Delta sink needs the option `path` or `table`.");
    TRY(arena_children(scope, 1, &self->opened));
    TRY(delta_open(cx, self->opened, path_without_scheme(path), &self->table));
    if (!self->table->metadata) TRY(create_table(cx, scope, self));
    TRY(delta_refresh(cx, self->table));
    TRY(delta_open_version(cx, scope, self->table->folder, self->table->version, &place));
    self->place = place;
    self->metadata = place->metadata;
    return check_columns(cx, self);
}

status delta_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out) {
    if (request->mode == OUTPUT_UPDATE)
        return fail(cx, ERR_STREAMING_OUTPUT_MODE__UNSUPPORTED_DATASOURCE, NOWHERE,
                    "A Delta table takes the output modes append and complete, not update.");
    TRY(options_refuse_others(cx, &request->target, (const char *const[]){"path", "partitionBy", NULL}));
    delta_sink *self;
    TRY(NEW(scope, self, 1));
    *self = (delta_sink){{.write = write_rows, .cut = cut, .commit = commit}, request, .open = self->outputs};
    *out = &self->base;
    TRY(open_table(cx, scope, self));
    for (size_t i = 0; i < COUNT_OF(self->outputs); i++)
        TRY(arena_children(scope, 1, &self->outputs[i].scope));
    self->base.committed = (uint64_t)int64_max(0, delta_application_version(self->table, request->query_id));
    return str_format(scope, &self->base.description, "delta %.*s", STR_ARGS(self->place->folder));
}
