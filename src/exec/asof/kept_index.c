/* kept_index.c: a table in memory keeps its as-of index between statements.
 * Method: the index is built by a join of its own, which has no left side, lives in the table's cache, and reads every
 *         field that look-ups have asked for. It costs more than one pass over the table, so a join that could do
 *         without an index builds one only when it is the second to want it. */
#include "exec/asof/asof.h"
#include "format/table_cache.h"

enum { PEAK_BYTES_PER_ROW = 64 };

typedef struct kept_index {
    right_index rows;
    key_table *keys;
    index_list fields; /* of the table, in the store */
    segment extent;
} kept_index;

/* The table's fields that a join reads. */
typedef struct lookup {
    const table *source;
    size_t time;
    index_list keys;
    column_list columns; /* for each field, what the join calls it; the id is 0 for the rest */
} lookup;

static const plan *scan_beneath(const plan *node) {
    while (node->kind == PLAN_PROJECT)
        node = plan_input(node, 0);
    return node->kind == PLAN_SCAN && node->table->cache ? node : NULL;
}

static size_t field_of_column(const plan *node, column_id id) {
    size_t position = column_position(node->made, id);
    if (node->kind == PLAN_SCAN) return node->scan.fields.items[position];
    const expr *value = node->exprs.items[position];
    return value->kind == EXPR_COLUMN ? field_of_column(plan_input(node, 0), value->column) : NOT_FOUND;
}

static size_t field_of(const plan *node, const expr *e) {
    return e->kind == EXPR_COLUMN ? field_of_column(node, e->column) : NOT_FOUND;
}

/* Leaves out->source NULL unless the right side is a table with a cache, whose fields the join takes as they are. */
static status describe_lookup(const asof_join *join, lookup *out) {
    arena *scope = join->run->scope;
    const plan *node = join->node, *right = plan_input(node, 1), *scan = scan_beneath(right);
    if (!scan || !type_has_order_code(node->asof.right_time->type)) return OK;
    out->time = field_of(right, node->asof.right_time);
    if (out->time == NOT_FOUND) return OK;
    for (size_t i = 0; i < node->right_keys.count; i++) {
        size_t key = field_of(right, expr_without_integer_widening(node->right_keys.items[i]));
        if (key == NOT_FOUND) return OK;
        TRY(PUSH(scope, &out->keys, key));
    }
    out->columns.count = scan->table->fields.count;
    TRY(NEW(scope, out->columns.items, out->columns.count));
    for (size_t i = 0; i < right->columns.count; i++) {
        column wanted = right->columns.items[i];
        if (!is_payload(join, wanted.id)) continue;
        size_t position = field_of_column(right, wanted.id);
        if (position == NOT_FOUND || out->columns.items[position].id) return OK;
        out->columns.items[position] = wanted;
    }
    out->source = scan->table;
    return OK;
}

static status take_item(const asof_join *join, const lookup *wanted, cache_item **out) {
    text key = {.scope = join->run->scope};
    text_format(&key, "as-of %zu %d %zu", join->run->cx->settings->threads, is_forward(join), wanted->time);
    for (size_t i = 0; i < wanted->keys.count; i++)
        text_format(&key, " %zu %d", wanted->keys.items[i], join->node->null_safe.items[i]);
    if (key.failed) return ERR_OUT_OF_MEMORY;
    return table_cache_take(wanted->source->cache, (str){key.data, key.size}, join->run->scope, out);
}

static column column_for(ctx *cx, const table *source, size_t position) {
    return new_column(cx, source->fields.items[position].name, source->fields.items[position].type);
}

static status read_field(execution *run, plan *scan, size_t position, expr **out) {
    size_t place = 0;
    while (place < scan->made.count && scan->scan.fields.items[place] != position)
        place++;
    if (place == scan->made.count) {
        TRY(PUSH(run->scope, &scan->scan.fields, position));
        TRY(PUSH(run->scope, &scan->made, column_for(run->cx, scan->table, position)));
    }
    return expr_column(run->cx, run->scope, scan->made.items[place], NOWHERE, out);
}

/* A join like this one, as far as its right side goes, which puts out every wanted field. */
static status plan_indexing(execution *run, const plan *like, const lookup *wanted, const bool *wanted_fields,
                            plan **out) {
    plan *scan, *node;
    expr *value;
    TRY(plan_new(run->scope, PLAN_SCAN, NULL, NULL, &scan));
    TRY(plan_new(run->scope, PLAN_ASOF, scan, scan, &node));
    scan->table = wanted->source;
    for (size_t i = 0; i < wanted->columns.count; i++)
        if (wanted_fields[i]) TRY(read_field(run, scan, i, &value));
    TRY(columns_append(run->scope, &node->columns, scan->made));
    TRY(read_field(run, scan, wanted->time, &value));
    node->asof = (asof_match){.left_time = value, .right_time = value, .forward = like->asof.forward};
    for (size_t i = 0; i < wanted->keys.count; i++) {
        TRY(read_field(run, scan, wanted->keys.items[i], &value));
        TRY(plan_add_key(run->scope, node, value, value, like->null_safe.items[i]));
    }
    scan->columns = scan->made;
    node->at = like->at;
    *out = node;
    return OK;
}

static status build(const asof_join *user, const lookup *wanted, cache_item *item) {
    execution run = {.cx = user->run->cx, .scope = &item->memory};
    kept_index *kept;
    plan *node;
    asof_join *join;
    cache_item_empty(item);
    TRY(NEW(run.scope, kept, 1));
    TRY(plan_indexing(&run, user->node, wanted, item->wanted_fields, &node));
    TRY(asof_join_create(&run, node, &join));
    TRY(asof_open_side(join, &join->right));
    TRY(index_right_side(join, &kept->rows));
    kept->keys = join->keys;
    kept->fields = plan_input(node, 1)->scan.fields;
    kept->fields.count = node->columns.count;
    kept->extent = side_extent(&join->right);
    item->bytes = kept->rows.index.entry_count * (sizeof(int64_t) + sizeof(rank)) +
                  kept->rows.index.cell_count * sizeof(uint32_t);
    item->value = kept;
    return OK;
}

static bool has_fields(const kept_index *kept, const lookup *wanted) {
    size_t missing = 0;
    for (size_t i = 0; i < wanted->columns.count; i++)
        missing += wanted->columns.items[i].id != 0;
    for (size_t i = 0; i < kept->fields.count; i++)
        missing -= wanted->columns.items[kept->fields.items[i]].id != 0;
    return missing == 0;
}

static status adopt(asof_join *join, const lookup *wanted, kept_index *kept) {
    side *right = &join->right;
    for (size_t i = 0; i < kept->fields.count; i++) {
        size_t position = kept->fields.items[i];
        column named = wanted->columns.items[position];
        if (position == wanted->time) right->time_in_payload = i;
        TRY(PUSH(join->run->scope, &right->payload,
                 named.id ? named : column_for(join->run->cx, wanted->source, position)));
    }
    right->segments = (segment_list){.items = &kept->extent, .count = 1};
    right->has_segments = right->collected = true;
    join->keys = kept->keys;
    join->kept = &kept->rows;
    return OK;
}

status use_kept_index(asof_join *join) {
    const ctx *cx = join->run->cx;
    lookup wanted = {0};
    cache_item *item;
    if (cx->settings->keeps_asof_indexes) TRY(describe_lookup(join, &wanted));
    if (!wanted.source) return OK;
    size_t rows = wanted.source->row_estimate;
    index_need need = asof_index_need(join, rows);
    if (need == INDEX_IS_NO_HELP) return OK;
    TRY(take_item(join, &wanted, &item));
    if (!item) return OK;
    if (item->value && has_fields(item->value, &wanted)) {
        TRY(explain_note(join->run, join->node, "kept"));
        return adopt(join, &wanted, item->value);
    }
    for (size_t i = 0; i < wanted.columns.count; i++)
        item->wanted_fields[i] |= wanted.columns.items[i].id || i == wanted.time;
    if ((need == INDEX_HELPS && item->requests == 1) || !memory_has_room(cx->runtime->budget, rows, PEAK_BYTES_PER_ROW))
        return OK;
    TRY(build(join, &wanted, item));
    return adopt(join, &wanted, item->value);
}
