/* show.c: the first rows of a result, as Spark's show() draws them: in a grid, as records, or in HTML. */
#include "api/api.h"
#include "api/grid.h"
#include "api/host.h"
#include "exec/operator.h"

typedef struct drawing {
    hitherto_result *result;
    show_style style;
    size_t most_rows, truncate;
    str drawn;

    grid *table;
    batch_list batches;
    cell_block *blocks; /* one for each batch */
    arena *worker_arenas;
    bool has_more;
} drawing;

/* One more row than is wanted tells whether there are more. */
static status collect_rows(ctx *cx, arena *scope, drawing *self) {
    execution *run;
    flow *rows;
    row_store first;
    TRY(NEW(scope, run, 1));
    *run = (execution){.cx = cx, .scope = scope};
    TRY(open_plan(run, self->result->plan, &rows));
    TRY(limit_flow(run, self->result->plan, 0, self->most_rows + 1, &rows));
    TRY(store_collect(cx, scope, rows, &first));
    self->batches = first.batches;
    self->has_more = first.row_count > self->most_rows;
    return OK;
}

static status spell_block(ctx *cx, void *job, size_t task) {
    drawing *self = job;
    batch rows = self->batches.items[task];
    rows.count -= self->has_more && task + 1 == self->batches.count;
    return grid_spell(cx, &self->worker_arenas[cx->worker], self->table, &rows, &self->blocks[task]);
}

static status spell_rows(ctx *cx, arena *scope, drawing *self) {
    TRY(NEW(scope, self->blocks, self->batches.count));
    TRY(arena_children(scope, cx->settings->threads, &self->worker_arenas));
    TRY(parallel_for(cx, self->batches.count, spell_block, self));
    for (size_t i = 0; i < self->batches.count; i++)
        grid_make_room(self->table, &self->blocks[i]);
    return OK;
}

static status write_grid(ctx *cx, const drawing *self, text *out) {
    enum { FRAME_LINES = 4, FOOTNOTE_BYTES = 64 };
    size_t size = FRAME_LINES * grid_size_of_rows(self->table, &self->table->names) + FOOTNOTE_BYTES;
    for (size_t i = 0; i < self->batches.count; i++)
        size += grid_size_of_rows(self->table, &self->blocks[i]);
    TRY(allocated(text_extend(out, size))); /* so that it never has to grow */
    out->size = 0;
    grid_write_heading(out, self->table);
    for (size_t i = 0; i < self->batches.count; i++) {
        TRY(check_interrupt(cx));
        grid_write_rows(out, self->table, &self->blocks[i]);
    }
    grid_write_rule(out, self->table);
    return OK;
}

/* Steps through a block's cells. */
typedef struct cell_cursor {
    const cell *next;
    const char *shown;
} cell_cursor;

static cell_cursor cursor_of(const cell_block *block) {
    return (cell_cursor){block->cells, block->shown.data};
}

static str take_cell(cell_cursor *at) {
    str taken = {at->shown, at->next++->size};
    at->shown += taken.size;
    return taken;
}

static size_t widest_cell(const grid *table, const cell_block *blocks, size_t count) {
    size_t width = LEAST_COLUMN_WIDTH;
    for (const cell_block *block = blocks; block < blocks + count; block++)
        for (size_t i = 0; i < table->column_count; i++)
            width = size_max(width, block->widths[i]);
    return width;
}

static void write_padded(text *out, const char *before, cell_cursor *at, size_t width) {
    size_t padding = width - at->next->width + 1;
    text_append_word(out, before);
    text_append(out, take_cell(at));
    text_repeat(out, ' ', padding);
}

static status write_records(ctx *cx, const drawing *self, text *out) {
    enum { MARGINS = 5 };
    const grid *table = self->table;
    size_t name_width = widest_cell(table, &table->names, 1), number = 0;
    size_t value_width = widest_cell(table, self->blocks, self->batches.count);
    for (const cell_block *block = self->blocks; block < self->blocks + self->batches.count; block++) {
        TRY(check_interrupt(cx));
        cell_cursor values = cursor_of(block);
        for (size_t row = 0; row < block->row_count; row++) {
            cell_cursor names = cursor_of(&table->names);
            size_t end = out->size + name_width + value_width + MARGINS;
            text_format(out, "-RECORD %zu", number++);
            text_repeat(out, '-', end - size_min(end, out->size));
            for (size_t i = 0; i < table->column_count; i++) {
                write_padded(out, "\n ", &names, name_width);
                write_padded(out, "| ", &values, value_width);
            }
            text_append_char(out, '\n');
        }
    }
    if (number == 0) text_append_word(out, "(0 rows)");
    return OK;
}

static void write_html_cell(text *out, const char *tag, str value) {
    static const char specials[] = "&<>\"", *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
    text_format(out, "<%s>", tag);
    for (size_t i = 0; i < value.size; i++) {
        const char *special = memchr(specials, value.data[i], COUNT_OF(entities));
        text_append(out, special ? str_of(entities[special - specials]) : str_slice(value, i, i + 1));
    }
    text_format(out, "</%s>", tag);
}

static void write_html_rows(text *out, const grid *table, const cell_block *block, const char *tag) {
    cell_cursor at = cursor_of(block);
    for (size_t row = 0; row < block->row_count; row++) {
        text_append_word(out, "<tr>");
        for (size_t i = 0; i < table->column_count; i++)
            write_html_cell(out, tag, take_cell(&at));
        text_append_word(out, "</tr>\n");
    }
}

static status write_html(ctx *cx, const drawing *self, text *out) {
    text_append_word(out, "<table border='1'>\n");
    write_html_rows(out, self->table, &self->table->names, "th");
    for (size_t i = 0; i < self->batches.count; i++) {
        TRY(check_interrupt(cx));
        write_html_rows(out, self->table, &self->blocks[i], "td");
    }
    text_append_word(out, "</table>\n");
    return OK;
}

static status draw(ctx *cx, arena *scope, void *argument) {
    static status (*const writers[])(ctx *, const drawing *, text *) = {
        [SHOW_GRID] = write_grid, [SHOW_VERTICAL] = write_records, [SHOW_HTML] = write_html};
    drawing *self = argument;
    hitherto_result *result = self->result;
    TRY(grid_create(cx, scope, result->row, self->truncate, &self->table));
    if (result->plan) TRY(collect_rows(cx, scope, self));
    TRY(spell_rows(cx, scope, self));
    arena_free(&result->shown);
    text out = {.scope = &result->shown};
    TRY(writers[self->style](cx, self, &out));
    if (self->has_more)
        text_format(&out, "only showing top %zu row%s", self->most_rows, self->most_rows == 1 ? "" : "s");
    if (self->has_more && self->style == SHOW_HTML) text_append_char(&out, '\n');
    return text_finish(&out, &self->drawn);
}

hitherto_error *host_show(hitherto_result *result, show_style style, size_t rows, size_t truncate, str *out) {
    drawing request = {result, style, size_min(rows, SIZE_MAX - 1), truncate};
    hitherto_error *failure = api_call(result->connection, &result->options, draw, &request);
    *out = request.drawn;
    return failure;
}

static hitherto_error *show_as(hitherto_result *result, show_style style, size_t rows, size_t truncate,
                               const char **text, size_t *size) {
    str drawn;
    hitherto_error *failure = host_show(result, style, rows, truncate, &drawn);
    *text = drawn.data;
    *size = drawn.size;
    return failure;
}

hitherto_error *hitherto_show(hitherto_result *result, size_t rows, size_t truncate, const char **text, size_t *size) {
    return show_as(result, SHOW_GRID, rows, truncate, text, size);
}

hitherto_error *hitherto_show_html(hitherto_result *result, size_t rows, size_t truncate, const char **text,
                                   size_t *size) {
    return show_as(result, SHOW_HTML, rows, truncate, text, size);
}
