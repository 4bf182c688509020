/* live_sink.c: the sinks that end in the caller: a callback, an Arrow stream, and the console. */
#include "api/grid.h"
#include "api/live.h"
#include "format/options.h"

#include <stdio.h>

typedef struct live_sink {
    stream_sink base;
    const live_target *target;
    type row;
    bool is_complete;
    reader *converter; /* or else a grid */
    grid *table;
    str heading; /* yet to be written */
    uint64_t batch_id;
} live_sink;

/* All of a flow as one morsel, which a reader turns into one record batch. */
typedef struct whole_flow {
    flow base;
    flow *parts;
} whole_flow;

static status read_whole(ctx *cx, flow *base, size_t morsel, receiver *to) {
    flow *parts = ((whole_flow *)base)->parts;
    for (morsel = 0; morsel < parts->morsel_count; morsel++)
        TRY(parts->read(cx, parts, morsel, to));
    return OK;
}

static status take_array(ctx *cx, void *sink, piece next) {
    const live_sink *self = sink;
    const hitherto_sink *given = &self->target->given;
    if (given->rows) return handover_offer(cx, &self->target->query->rows, &next.array);
    arrow_schema schema;
    status outcome = arrow_export_schema(self->row, ARROW_AS_SPARK, &schema);
    if (outcome == OK && !given->take(given->context, &schema, &next.array, self->batch_id))
        outcome = fail(cx, ERR_STREAMING_CALLBACK_FAILED, NOWHERE, "The function that takes the stream's rows failed.");
    if (outcome != ERR_OUT_OF_MEMORY && schema.release) schema.release(&schema);
    if (next.array.release) next.array.release(&next.array);
    return outcome;
}

static status write_arrays(ctx *cx, stream_sink *base, flow *rows, uint64_t batch_id) {
    live_sink *self = (live_sink *)base;
    whole_flow whole = {{1, rows->row_estimate, .read = read_whole}, rows};
    self->batch_id = batch_id;
    return reader_pour(cx, self->converter, self->is_complete ? &whole.base : rows, take_array, self);
}

static bool print(const live_sink *self, str lines) {
    const hitherto_sink *given = &self->target->given;
    if (lines.size == 0) return true;
    if (given->write) return given->write(given->context, lines.data, lines.size);
    hitherto_print_data(lines.data, lines.size);
    return fflush(stdout) == 0 && !ferror(stdout);
}

static status take_lines(ctx *cx, void *sink, piece next) {
    live_sink *self = sink;
    (void)cx;
    bool goes_on = print(self, self->heading) && print(self, next.lines);
    self->heading = (str){0};
    return goes_on ? OK : STOP;
}

static status write_lines(ctx *cx, stream_sink *base, flow *rows, uint64_t batch_id) {
    live_sink *self = (live_sink *)base;
    (void)batch_id;
    return reader_pour(cx, self->converter, rows, take_lines, self);
}

static status write_grid(ctx *cx, stream_sink *base, flow *rows, uint64_t batch_id) {
    const live_sink *self = (live_sink *)base;
    (void)batch_id;
    arena *drawn;
    TRY(arena_children(&cx->scratch, 1, &drawn));
    for (size_t first = 0, end; first < rows->morsel_count; first = end) {
        text out = {.scope = drawn};
        str lines;
        end = self->is_complete ? rows->morsel_count : first + 1;
        TRY(grid_draw_morsels(cx, self->table, rows, first, end, &out));
        if (self->is_complete) grid_close(self->table, &out);
        TRY(text_finish(&out, &lines));
        if (!print(self, lines)) return STOP;
        arena_rewind(drawn, (arena_mark){0});
    }
    return OK;
}

static void finish_console(void *object) {
    const live_sink *self = object;
    arena scope = {self->target->query->scope.budget};
    text out = {.scope = &scope};
    str lines;
    if (self->table) grid_close(self->table, &out);
    if (text_finish(&out, &lines) == OK) (void)print(self, lines);
    arena_free(&scope);
}

static void close_converter(void *converter) {
    reader_close(converter);
}

static status adopt_converter(arena *scope, live_sink *self) {
    reader_open(self->converter, self->target->query->result);
    self->converter->row = self->row;
    self->converter->keeps_morsels_whole = self->is_complete;
    return arena_defer(scope, close_converter, self->converter);
}

static status open_console(ctx *cx, arena *scope, const file_request *given, live_sink *self) {
    enum { SPARK_CELL_LENGTH = 20 };
    str format = STR("table");
    bool truncates = false;
    TRY(options_refuse_others(cx, given, (const char *const[]){"format", "truncate", NULL}));
    TRY(option_boolean(cx, given, "truncate", &truncates));
    option_find(given, "format", &format);
    self->base.description = STR("console");
    if (str_is(format, "table")) {
        self->base.write = write_grid;
        TRY(grid_create(cx, scope, self->row, truncates ? SPARK_CELL_LENGTH : 0, &self->table));
        return arena_defer(scope, finish_console, self);
    }
    bool is_csv = str_is(format, "csv");
    if (!is_csv && !str_is(format, "json")) return fail_option(cx, given, "format", "table, csv or json");
    self->base.write = write_lines;
    if (is_csv) TRY(csv_heading(scope, self->row, &self->heading));
    TRY(text_reader_create(scope, is_csv ? HITHERTO_CSV : HITHERTO_JSON, &self->converter));
    return adopt_converter(scope, self);
}

status live_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out) {
    live_sink *self;
    TRY(NEW(scope, self, 1));
    *self = (live_sink){.target = request->argument,
                        .row = type_struct(request->target.schema),
                        .is_complete = request->mode == OUTPUT_COMPLETE};
    *out = &self->base;
    const hitherto_sink *given = &self->target->given;
    if (!given->take && !given->rows) return open_console(cx, scope, &request->target, self);
    TRY(options_refuse_others(cx, &request->target, (const char *const[]){NULL}));
    self->base.write = write_arrays;
    self->base.description = given->rows ? STR("Arrow stream") : STR("callback");
    TRY(arrow_reader_create(scope, &self->converter));
    return adopt_converter(scope, self);
}
