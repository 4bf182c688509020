/* table.c: JSON_TABLE.
 * Method: one pass over a document validates it and notes where each row's values are spelt; a NESTED PATH reads its
 *         parent's item again. The columns that the query reads are then converted, a vector at a time. */
#include "function/json/table.h"

#include "function/generator/generator.h"
#include "function/json/arguments.h"
#include "value/json/write.h"

/* Where a path's value is spelt, as path_tree_extract notes it. A level's first cell is different: its size is the
 * number of the level's item, from 1, or 0 in a row that comes from no item of that NESTED PATH. */
typedef str cell;

typedef struct tabulation {
    const invocation *in;
    const json_table *table;
    json_index index;
    cell *parents; /* a row's worth, for the items whose nested paths are being read */
    cell *cells;   /* row after row */
    size_t rows, capacity;
    bool saw_unusual; /* as in json_cursor, in any document */
} tabulation;

static status double_capacity(tabulation *t) {
    size_t width = t->table->cell_count;
    if (t->rows >= MAX_ARRAY_ELEMENTS) return fail_too_many_elements(t->in->cx, t->in->call->at);
    cell *larger;
    t->capacity *= 2;
    TRY(ALLOCATE(&t->in->cx->scratch, larger, t->capacity * width));
    t->cells = memcpy(larger, t->cells, t->rows * width * sizeof *larger);
    return OK;
}

static inline status add_row(tabulation *t, cell **row) {
    size_t width = t->table->cell_count;
    if (t->rows == t->capacity) TRY(double_capacity(t));
    *row = t->cells + t->rows++ * width;
    if (t->table->top.nested.count) memset(*row, 0, width * sizeof **row);
    return OK;
}

/* A search for the items of a NESTED PATH, within one item of its parent. */
typedef struct nested_search {
    const json_level *level;
    uint32_t item_count;
} nested_search;

static status find_nested_items(tabulation *t, nested_search *search, size_t depth, json_cursor in);

/* An item has the rows of each of its nested paths in turn, or one row if they have none. */
static status read_parent_item(tabulation *t, const json_level *level, uint32_t number, json_cursor *in) {
    cell *own = t->parents + level->first_cell, *row;
    size_t first = t->rows;
    json_cursor again = *in;
    own->size = number;
    path_tree_extract(&level->tree, in, own + 1);
    for (size_t i = 0; i < level->nested.count && !in->failed; i++)
        TRY(find_nested_items(t, &(nested_search){level->nested.items[i]}, 0, again));
    if (t->rows == first) TRY(add_row(t, &row));
    for (size_t i = first; i < t->rows; i++)
        memcpy(t->cells + i * t->table->cell_count + level->first_cell, own, (1 + level->tree.count) * sizeof *own);
    return in->trouble;
}

static inline status read_item(tabulation *t, const json_level *level, uint32_t number, json_cursor *in) {
    if (level->nested.count) return read_parent_item(t, level, number, in);
    cell *row;
    TRY(add_row(t, &row));
    row[level->first_cell].size = number;
    path_tree_extract(&level->tree, in, row + level->first_cell + 1);
    return in->trouble;
}

static status find_in_member(tabulation *t, nested_search *search, size_t depth, json_cursor in) {
    bool is_found = json_seek(&in, &search->level->path.items[depth]);
    return is_found ? find_nested_items(t, search, depth + 1, in) : in.trouble;
}

/* As in SQL's lax mode, a key is looked for in each element of an array, and a lone value is an array of one. */
static status find_nested_items(tabulation *t, nested_search *search, size_t depth, json_cursor in) {
    const json_level *level = search->level;
    if (depth == level->path.count) return read_item(t, level, ++search->item_count, &in);
    json_step step = level->path.items[depth];
    bool is_array = json_peek(&in) == JSON_ARRAY;
    if (step.kind == (is_array ? STEP_INDEX : STEP_KEY)) return find_in_member(t, search, depth, in);
    if (!is_array) return step.index == 0 ? find_nested_items(t, search, depth + 1, in) : OK;
    for (json_open(&in); json_next_element(&in); json_skip(&in))
        TRY(step.kind == STEP_KEY ? find_in_member(t, search, depth, in) : find_nested_items(t, search, depth + 1, in));
    return in.trouble;
}

/* The commonest case, in one loop. Without nested paths, the table's own level has all of a row's cells. */
static status read_indexed_elements(tabulation *t, json_cursor *in) {
    const json_mark *mark = json_mark_at(in, in->next), *closer = closer_of(in->index, mark);
    size_t width = t->table->cell_count, first = t->rows;
    if (is_empty_container(in->index, mark)) return OK;
    while (mark != closer) {
        if (t->rows == t->capacity) TRY(double_capacity(t));
        cell *found = t->cells + t->rows * width + 1;
        t->rows += path_tree_extract_elements(&t->table->top.tree, in, &mark, found, width, t->capacity - t->rows);
    }
    for (size_t row = first; row < t->rows; row++)
        t->cells[row * width].size = row - first + 1;
    return OK;
}

static status read_elements(tabulation *t, const json_level *level, json_cursor *in) {
    if (json_peek(in) != JSON_ARRAY) {
        json_reject(in); /* to Spark this is a bad document */
        return OK;
    }
    if (in->index && level->nested.count == 0) return read_indexed_elements(t, in);
    json_open(in);
    for (uint32_t number = 1; json_next_element(in); number++)
        TRY(read_item(t, level, number, in));
    return OK;
}

/* With an index the document is known to be valid, so the rest of it is left unread. */
static status find_items(tabulation *t, const json_level *level, size_t depth, json_cursor *in) {
    if (depth == level->path.count) return read_item(t, level, 1, in);
    json_step step = level->path.items[depth];
    if (step.kind == STEP_EVERY_ELEMENT) return read_elements(t, level, in);
    if (in->index) return json_seek(in, &step) ? find_items(t, level, depth + 1, in) : OK;
    bool by_key = step.kind == STEP_KEY, is_found = false;
    if (json_peek(in) != (by_key ? JSON_OBJECT : JSON_ARRAY)) {
        json_skip(in);
        return OK;
    }
    str key = {0};
    json_open(in);
    for (size_t i = 0; by_key ? json_next_member(in, &key) : json_next_element(in); i++) {
        if (is_found || (by_key ? !json_same_key(key, step.key) : i != step.index)) {
            json_skip(in);
            continue;
        }
        is_found = true;
        TRY(find_items(t, level, depth + 1, in));
    }
    return in->trouble;
}

static status read_document(tabulation *t, size_t row, json_cursor *cursor) {
    const invocation *in = t->in;
    str document = vector_is_null(in->args, row) ? (str){0} : vector_str(in->args, row);
    json_restart(cursor, document);
    size_t first = t->rows;
    json_use_index_in_row(in, row, cursor, &t->index);
    TRY(find_items(t, &t->table->top, 0, cursor));
    t->saw_unusual |= cursor->saw_unusual;
    if (!cursor->failed && (cursor->index || json_at_end(cursor))) return OK;
    t->rows = first;
    if (!t->table->fails_on_bad_document) return OK;
    return fail(in->cx, ERR_MALFORMED_RECORD_IN_PARSING__WITHOUT_SUGGESTION, in->call->at,
                "'%.*s' is not valid JSON, or has no array where the path ends in [*].",
                STR_ARGS(json_excerpt(document)));
}

static status read_cell(ctx *cx, json_column_kind kind, size_t number, str spelling, datum *out) {
    *out = (datum){.is_null = number == 0 || (kind == COLUMN_VALUE && !spelling.data)};
    if (out->is_null) return OK;
    if (kind != COLUMN_VALUE) {
        out->integer = kind == COLUMN_EXISTS ? spelling.data != NULL : (int64_t)number;
        return OK;
    }
    return json_spelling_as_text(&cx->scratch, spelling, out);
}

static status apply_fallbacks(const tabulation *t, const json_column *wanted, const cell *cells, const vector *raw,
                              vector *values) {
    ctx *cx = t->in->cx;
    if (!wanted->on_empty.fails && wanted->on_empty.value.is_null && wanted->on_error.value.is_null) return OK;
    TRY(vector_copy(&cx->scratch, values, values));
    for (size_t row = 0; row < raw->count; row++) {
        const cell *own = cells + row * t->table->cell_count;
        bool is_empty = own->size > 0 && !own[1 + wanted->node].data && wanted->kind == COLUMN_VALUE;
        if (is_empty && wanted->on_empty.fails)
            return fail(cx, ERR_MALFORMED_RECORD_IN_PARSING__WITHOUT_SUGGESTION, wanted->conversion->at,
                        "Item %zu has nothing at the path of `%.*s`.", own->size, STR_ARGS(wanted->raw.name));
        if (is_empty)
            vector_set_scalar(values, row, &wanted->on_empty.value);
        else if (vector_is_null(values, row) && !vector_is_null(raw, row))
            vector_set_scalar(values, row, &wanted->on_error.value);
    }
    return OK;
}

static status convert_rows(const tabulation *t, size_t index, size_t first, size_t count, vector *out) {
    ctx *cx = t->in->cx;
    const json_column *wanted = &t->table->columns.items[index];
    size_t width = t->table->cell_count;
    const cell *cells = t->cells + first * width + wanted->level->first_cell, *spellings = cells + 1 + wanted->node;
    bool may_be_plain = wanted->kind == COLUMN_VALUE && !t->saw_unusual;
    vector raw;
    TRY(vector_new(&cx->scratch, wanted->raw.type, count, &raw));
    for (size_t row = 0; row < count; row++) {
        str spelling = spellings[row * width], plain;
        if (may_be_plain && spelling.data && json_usual_text(spelling, &plain)) {
            ((str *)raw.data)[row] = plain;
            continue;
        }
        datum value;
        TRY(read_cell(cx, wanted->kind, cells[row * width].size, spelling, &value));
        if (value.is_null) TRY(vector_allow_nulls(&cx->scratch, &raw));
        if (wanted->kind == COLUMN_VALUE && !value.is_null)
            ((str *)raw.data)[row] = value.bytes;
        else
            vector_set_scalar(&raw, row, &value);
    }
    batch rows = {.count = count, .width = 1, .columns = &raw};
    frame input = frame_of(&rows, (column_list){.items = (column *)&wanted->raw, .count = 1});
    TRY(evaluate(cx, wanted->conversion, &input, out));
    return apply_fallbacks(t, wanted, cells, &raw, out);
}

static status convert_column(const tabulation *t, size_t index, vector *out) {
    size_t part_count = size_max(1, divide_up(t->rows, MAX_BATCH_ROWS));
    if (part_count == 1) return convert_rows(t, index, 0, t->rows, out);
    vector *parts;
    TRY(ALLOCATE(&t->in->cx->scratch, parts, part_count));
    for (size_t i = 0; i < part_count; i++)
        TRY(convert_rows(t, index, i * MAX_BATCH_ROWS, size_min(MAX_BATCH_ROWS, t->rows - i * MAX_BATCH_ROWS),
                         &parts[i]));
    return vectors_concatenate(t->in->cx, parts, part_count, out);
}

static status expand_table(const invocation *in, expansion *out) {
    arena *scope = &in->cx->scratch;
    tabulation t = {.in = in, .table = in->call->detail, .capacity = in->count};
    json_cursor cursor = json_cursor_of(scope, (str){0}, JSON_AS_SPARK_EXTRACTS);
    list_range *ranges;
    TRY(json_index_for_call(in, &t.index));
    TRY(ALLOCATE(scope, t.parents, t.table->cell_count));
    TRY(ALLOCATE(scope, t.cells, t.capacity * t.table->cell_count));
    TRY(ALLOCATE(scope, ranges, in->count));
    for (size_t row = 0; row < out->row_count; row++) {
        size_t first = t.rows;
        TRY(read_document(&t, row, &cursor));
        out->sizes[row] = (uint32_t)(t.rows - first);
        ranges[row] = (list_range){(uint32_t)first, out->sizes[row]};
        /* Stopping where a batch is about full keeps the cells, and the text that they point to, in the cache. */
        if (t.rows + 2 * out->sizes[row] > MAX_BATCH_ROWS) out->row_count = row + 1;
    }
    for (size_t i = 0; i < t.table->columns.count; i++) {
        out->columns[i].ranges = ranges;
        if (out->wanted[i]) TRY(convert_column(&t, i, &out->columns[i].values));
    }
    return OK;
}

static const generator_methods tabulate = {expand_table};

const function json_table_functions[] = {
    {.name = "json_table",
     .signature = "(json STRING) -> rows of the columns given",
     .kind = FUNCTION_GENERATOR,
     .flags = FN_INTERNAL,
     .methods = &tabulate},
    {0},
};
