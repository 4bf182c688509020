#include "api/grid.h"

#include "value/format.h"
#include "value/utf8.h"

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

/* Gives the width of what it appends. */
static size_t append_fitted(text *out, str value, size_t truncate) {
    size_t start = out->size, width = 0;
    str dots = STR("...");
    if (copy_escaped(out, value, truncate ? truncate : SIZE_MAX, &width) || truncate <= dots.size) return width;
    out->size = start;
    width = dots.size;
    copy_escaped(out, value, truncate - dots.size, &width);
    text_append(out, dots);
    return width;
}

static bool is_printable_ascii(str s) {
    uint8_t found = 0;
    for (size_t i = 0; i < s.size; i++)
        found |= (int8_t)s.data[i] < ' ';
    return !found;
}

/* Most values can stay as they are first written. */
static status append_cell(ctx *cx, text *out, const vector *column, size_t row, size_t truncate, cell *made) {
    size_t start = out->size;
    datum value;
    TRY(vector_get(&cx->scratch, column, row, &value));
    format_datum(out, column->type, &value, STYLE_SHOW, cx->settings->zone);
    if (out->failed) return ERR_OUT_OF_MEMORY;
    str spelt = str_slice((str){out->data, out->size}, start, out->size);
    size_t width = spelt.size;
    if ((truncate && width > truncate) || !(is_spelt_plainly(column->type) || is_printable_ascii(spelt))) {
        TRY(str_copy(&cx->scratch, spelt, &spelt));
        out->size = start;
        width = append_fitted(out, spelt, truncate);
    }
    *made = (cell){(uint32_t)(out->size - start), (uint32_t)width};
    return out->size - start > UINT32_MAX ? ERR_LIMIT_EXCEEDED : OK;
}

static status spell_batch(ctx *cx, arena *scope, const batch *rows, size_t truncate, cell_block *out) {
    text shown = {.scope = &cx->scratch};
    *out = (cell_block){.row_count = rows->count};
    TRY(ALLOCATE(scope, out->cells, rows->count * rows->width));
    TRY(NEW(scope, out->widths, rows->width));
    cell *next = out->cells;
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t i = 0; i < rows->width; i++, next++) {
            TRY(append_cell(cx, &shown, &rows->columns[i], row, truncate, next));
            out->widths[i] = size_max(out->widths[i], next->width);
            out->extra_bytes += next->size - next->width;
        }
    }
    TRY(text_finish(&shown, &out->shown));
    return str_copy(scope, out->shown, &out->shown);
}

status grid_spell(ctx *cx, arena *scope, const grid *table, const batch *rows, cell_block *out) {
    return spell_batch(cx, scope, rows, table->truncate, out);
}

void grid_make_room(grid *table, const cell_block *block) {
    for (size_t i = 0; i < table->column_count; i++)
        table->widths[i] = size_max(table->widths[i], size_max(block->widths[i], LEAST_COLUMN_WIDTH));
}

status grid_create(ctx *cx, arena *scope, type row, size_t truncate, grid **out) {
    batch names;
    TRY(batch_new(scope, row.field_count, 1, &names));
    for (size_t i = 0; i < row.field_count; i++)
        TRY(vector_constant(scope, type_of(TYPE_STRING), &(datum){.bytes = row.fields[i].name}, 1, &names.columns[i]));
    TRY(NEW(scope, *out, 1));
    grid *table = *out;
    *table = (grid){.column_count = row.field_count, .truncate = truncate};
    TRY(NEW(scope, table->widths, row.field_count));
    TRY(spell_batch(cx, scope, &names, 0, &table->names));
    grid_make_room(table, &table->names);
    return OK;
}

/* With its bars and its line feed. A line without columns has two bars even so. */
static size_t line_width(const grid *table) {
    size_t width = size_max(table->column_count, 1) + strlen("|\n");
    for (size_t i = 0; i < table->column_count; i++)
        width += table->widths[i];
    return width;
}

size_t grid_size_of_rows(const grid *table, const cell_block *block) {
    return block->row_count * line_width(table) + block->extra_bytes;
}

void grid_write_rows(text *out, const grid *table, const cell_block *block) {
    size_t size = grid_size_of_rows(table, block);
    char *to = text_extend(out, size);
    if (!to) return;
    memset(to, ' ', size);
    const cell *next = block->cells;
    const char *from = block->shown.data;
    for (size_t row = 0; row < block->row_count; row++) {
        *to++ = '|';
        for (size_t i = 0; i < table->column_count; i++, next++) {
            size_t padding = table->widths[i] - next->width;
            if (i > 0) *to++ = '|';
            memcpy(table->truncate ? to + padding : to, from, next->size);
            from += next->size;
            to += next->size + padding;
        }
        *to++ = '|';
        *to++ = '\n';
    }
}

void grid_write_rule(text *out, const grid *table) {
    text_append_char(out, '+');
    for (size_t i = 0; i < table->column_count; i++) {
        if (i > 0) text_append_char(out, '+');
        text_repeat(out, '-', table->widths[i]);
    }
    text_append_word(out, "+\n");
}

void grid_write_heading(text *out, const grid *table) {
    grid_write_rule(out, table);
    grid_write_rows(out, table, &table->names);
    grid_write_rule(out, table);
}

typedef struct arriving_rows {
    grid *table;
    arena *scope;
    LIST(cell_block) blocks;
} arriving_rows;

static status add_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    arriving_rows *arrived = sink;
    cell_block block;
    (void)morsel;
    TRY(grid_spell(cx, arrived->scope, arrived->table, rows, &block));
    grid_make_room(arrived->table, &block);
    return PUSH(arrived->scope, &arrived->blocks, block);
}

status grid_draw_morsels(ctx *cx, grid *table, flow *rows, size_t first, size_t end, text *out) {
    arriving_rows arrived = {table, out->scope};
    for (size_t morsel = first; morsel < end; morsel++)
        TRY(flow_read_morsel(cx, rows, morsel, add_batch, &arrived));
    if (arrived.blocks.count == 0) return OK;
    if (line_width(table) != table->drawn_width) grid_write_heading(out, table);
    table->drawn_width = line_width(table);
    for (size_t i = 0; i < arrived.blocks.count; i++)
        grid_write_rows(out, table, &arrived.blocks.items[i]);
    return OK;
}

void grid_close(grid *table, text *out) {
    if (table->drawn_width) grid_write_rule(out, table);
    table->drawn_width = 0;
}
