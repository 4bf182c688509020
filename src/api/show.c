/* show.c: the grid that Spark's show() draws. Spark counts lengths in UTF-16 units, and so does this. */
#include "api/host.h"
#include "api/live.h"
#include "exec/operator.h"
#include "value/format.h"
#include "value/utf8.h"

enum { LEAST_COLUMN_WIDTH = 3 };

typedef struct cell {
    str shown;
    size_t width;
} cell;

struct grid {
    hitherto_result *result;
    type row;
    show_style style;
    size_t most_rows, truncate;
    LIST(cell) cells; /* row by row, the names first */
    size_t row_count;
    bool has_more;
    size_t *widths;
    str drawn;
    arena *cell_scope;  /* of a grid that is drawn as its rows come */
    size_t drawn_width; /* the sum of the widths under its last heading; 0 while it is closed */
};

static bool is_full_width(int32_t character) {
    static const int32_t ranges[][2] = {{0x1100, 0x115F}, {0x2E80, 0xA4CF}, {0xAC00, 0xD7A3}, {0xF900, 0xFAFF},
                                        {0xFE10, 0xFE19}, {0xFE30, 0xFE6F}, {0xFF00, 0xFF60}, {0xFFE0, 0xFFE6}};
    for (size_t i = 0; i < COUNT_OF(ranges) && character >= ranges[i][0]; i++)
        if (character <= ranges[i][1]) return true;
    return false;
}

/* Copies up to `most_units` of text with its control characters spelt out. Gives whether that was all of it. */
static bool copy_escaped(text *out, str s, size_t most_units, size_t *width) {
    static const char controls[] = "\a\b\t\n\v\f\r", letters[] = "abtnvfr";
    size_t units = 0;
    for (size_t at = 0; at < s.size;) {
        int32_t character = utf8_take(s, &at);
        bool is_escaped = character >= controls[0] && character <= controls[COUNT_OF(controls) - 2];
        size_t size = is_escaped || character > 0xFFFF ? 2 : 1;
        if (size > most_units - units) {
            if (units < most_units) text_append_char(out, is_escaped ? '\\' : '?'); /* half of a pair */
            *width += most_units - units;
            return false;
        }
        if (is_escaped) text_append_char(out, '\\');
        utf8_append(out, is_escaped ? letters[character - controls[0]] : character);
        units += size;
        *width += size + is_full_width(character);
    }
    return true;
}

static status add_cell(ctx *cx, arena *scope, grid *table, str value, size_t truncate) {
    text shown = {.scope = &cx->scratch};
    cell made = {0};
    str dots = STR("...");
    if (!copy_escaped(&shown, value, truncate ? truncate : SIZE_MAX, &made.width) && truncate > dots.size) {
        shown.size = 0;
        made.width = dots.size;
        copy_escaped(&shown, value, truncate - dots.size, &made.width);
        text_append(&shown, dots);
    }
    TRY(text_finish(&shown, &made.shown));
    TRY(str_copy(scope, made.shown, &made.shown));
    size_t *column_width = &table->widths[table->cells.count % table->row.field_count];
    *column_width = size_max(size_max(*column_width, LEAST_COLUMN_WIDTH), made.width);
    return PUSH(scope, &table->cells, made);
}

static status add_names(ctx *cx, arena *scope, grid *table) {
    for (size_t i = 0; i < table->row.field_count; i++)
        TRY(add_cell(cx, scope, table, table->row.fields[i].name, 0));
    return OK;
}

static status add_row(ctx *cx, arena *scope, grid *table, const batch *rows, size_t row) {
    arena_mark mark = arena_save(&cx->scratch);
    for (const vector *values = rows->columns; values < rows->columns + rows->width; values++) {
        text spelling = {.scope = &cx->scratch};
        datum value;
        TRY(vector_get(&cx->scratch, values, row, &value));
        format_datum(&spelling, values->type, &value, STYLE_SHOW, cx->settings->zone);
        TRY(text_finish(&spelling, &value.bytes));
        TRY(add_cell(cx, scope, table, value.bytes, table->truncate));
    }
    arena_rewind(&cx->scratch, mark);
    table->row_count++;
    return OK;
}

static status add_rows(ctx *cx, arena *scope, grid *table) {
    execution *run;
    flow *rows;
    row_store first;
    TRY(NEW(scope, run, 1));
    *run = (execution){.cx = cx, .scope = scope};
    TRY(open_plan(run, table->result->plan, &rows));
    TRY(limit_flow(run, table->result->plan, 0, table->most_rows + 1, &rows));
    TRY(store_collect(cx, scope, rows, &first));
    table->has_more = first.row_count > table->most_rows;
    for (const batch *part = first.batches.items; part < first.batches.items + first.batches.count; part++) {
        TRY(check_interrupt(cx));
        for (size_t row = 0; row < part->count && table->row_count < table->most_rows; row++)
            TRY(add_row(cx, scope, table, part, row));
    }
    return OK;
}

static void write_rule(text *out, const grid *table) {
    text_append_char(out, '+');
    for (size_t i = 0; i < table->row.field_count; i++) {
        if (i > 0) text_append_char(out, '+');
        text_repeat(out, '-', table->widths[i]);
    }
    text_append_word(out, "+\n");
}

static void write_row(text *out, const grid *table, size_t row) {
    size_t count = table->row.field_count;
    text_append_char(out, '|');
    for (size_t i = 0; i < count; i++) {
        const cell *next = &table->cells.items[row * count + i];
        size_t padding = table->widths[i] - next->width;
        if (i > 0) text_append_char(out, '|');
        text_repeat(out, ' ', table->truncate ? padding : 0);
        text_append(out, next->shown);
        text_repeat(out, ' ', table->truncate ? 0 : padding);
    }
    text_append_word(out, "|\n");
}

static void write_heading(text *out, const grid *table) {
    write_rule(out, table);
    write_row(out, table, 0);
    write_rule(out, table);
}

static void write_grid(text *out, const grid *table) {
    write_heading(out, table);
    for (size_t row = 1; row <= table->row_count; row++)
        write_row(out, table, row);
    write_rule(out, table);
}

static void write_padded(text *out, const char *before, const cell *value, size_t width) {
    text_append_word(out, before);
    text_append(out, value->shown);
    text_repeat(out, ' ', width - value->width + 1);
}

static void write_records(text *out, const grid *table) {
    enum { MARGINS = 5 };
    size_t count = table->row.field_count, widths[] = {LEAST_COLUMN_WIDTH, LEAST_COLUMN_WIDTH};
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i >= count] = size_max(widths[i >= count], table->cells.items[i].width);
    for (size_t row = 0; row < table->row_count; row++) {
        size_t end = out->size + widths[0] + widths[1] + MARGINS;
        text_format(out, "-RECORD %zu", row);
        text_repeat(out, '-', end - size_min(end, out->size));
        for (size_t i = 0; i < count; i++) {
            write_padded(out, "\n ", &table->cells.items[i], widths[0]);
            write_padded(out, "| ", &table->cells.items[(row + 1) * count + i], widths[1]);
        }
        text_append_char(out, '\n');
    }
    if (table->row_count == 0) text_append_word(out, "(0 rows)");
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

static void write_html(text *out, const grid *table) {
    size_t count = table->row.field_count;
    text_append_word(out, "<table border='1'>\n");
    for (size_t row = 0; row <= table->row_count; row++) {
        text_append_word(out, "<tr>");
        for (size_t i = 0; i < count; i++)
            write_html_cell(out, row ? "td" : "th", table->cells.items[row * count + i].shown);
        text_append_word(out, "</tr>\n");
    }
    text_append_word(out, "</table>\n");
}

static status draw(ctx *cx, arena *scope, void *argument) {
    grid *table = argument;
    hitherto_result *result = table->result;
    TRY(NEW(scope, table->widths, table->row.field_count));
    TRY(add_names(cx, scope, table));
    if (result->plan) TRY(add_rows(cx, scope, table));
    arena_free(&result->shown);
    text out = {.scope = &result->shown};
    if (table->style == SHOW_GRID) write_grid(&out, table);
    if (table->style == SHOW_VERTICAL) write_records(&out, table);
    if (table->style == SHOW_HTML) write_html(&out, table);
    if (table->has_more)
        text_format(&out, "only showing top %zu row%s", table->most_rows, table->most_rows == 1 ? "" : "s");
    if (table->has_more && table->style == SHOW_HTML) text_append_char(&out, '\n');
    return text_finish(&out, &table->drawn);
}

hitherto_error *host_show(hitherto_result *result, show_style style, size_t rows, size_t truncate, str *out) {
    grid table = {.result = result,
                  .row = result->row,
                  .style = style,
                  .most_rows = size_min(rows, SIZE_MAX - 1),
                  .truncate = truncate};
    hitherto_error *failure = api_call(result->connection, &result->options, draw, &table);
    *out = table.drawn;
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

status grid_create(arena *scope, type row, size_t truncate, grid **out) {
    TRY(NEW(scope, *out, 1));
    **out = (grid){.row = row, .truncate = truncate};
    TRY(arena_children(scope, 1, &(*out)->cell_scope));
    return NEW(scope, (*out)->widths, row.field_count);
}

static status add_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    grid *table = sink;
    (void)morsel;
    for (size_t row = 0; row < rows->count; row++)
        TRY(add_row(cx, table->cell_scope, table, rows, row));
    return OK;
}

status grid_draw_morsels(ctx *cx, grid *table, flow *rows, size_t first, size_t end, text *out) {
    arena_rewind(table->cell_scope, (arena_mark){0});
    table->cells.count = table->cells.capacity = table->row_count = 0;
    TRY(add_names(cx, table->cell_scope, table));
    for (size_t morsel = first; morsel < end; morsel++)
        TRY(flow_read_morsel(cx, rows, morsel, add_batch, table));
    if (table->row_count == 0) return OK;
    size_t width = 0;
    for (size_t i = 0; i < table->row.field_count; i++)
        width += table->widths[i];
    if (width != table->drawn_width) write_heading(out, table);
    table->drawn_width = width;
    for (size_t row = 1; row <= table->row_count; row++)
        write_row(out, table, row);
    return OK;
}

void grid_close(grid *table, text *out) {
    if (table->drawn_width) write_rule(out, table);
    table->drawn_width = 0;
}
