#include "exec/aggregate/group_table.h"

#include "exec/spill/spilling.h"

static size_t states_size(const group_table *table, size_t call, size_t groups) {
    return groups * aggregate_methods_of(table->what->calls.items[call])->state_size;
}

static void free_arrays(const group_table *table, void **states, size_t capacity) {
    for (size_t i = 0; i < table->what->calls.count; i++)
        if (states[i]) memory_free(table->memory.scope->budget, states[i], states_size(table, i, capacity));
}

static void free_states(void *object) {
    group_table *table = object;
    free_arrays(table, table->states, table->capacity);
}

static status reserve_groups(group_table *table, size_t count) {
    if (count <= table->capacity) return OK;
    size_t capacity = size_max(count, 2 * table->capacity);
    void **larger;
    TRY(NEW(table->memory.scope, larger, table->what->calls.count));
    for (size_t i = 0; i < table->what->calls.count; i++) {
        larger[i] = memory_allocate(table->memory.scope->budget, states_size(table, i, capacity));
        if (!larger[i]) {
            free_arrays(table, larger, capacity);
            return ERR_OUT_OF_MEMORY;
        }
        if (table->count) memcpy(larger[i], table->states[i], states_size(table, i, table->count));
    }
    free_states(table);
    table->states = larger;
    table->capacity = capacity;
    return OK;
}

static status create_seen(ctx *cx, arena *scope, const expr *call, key_table **out) {
    type *types;
    size_t width = aggregate_operand_count(call);
    TRY(ALLOCATE(scope, types, width + 1));
    for (size_t i = 0; i < width; i++)
        types[i] = (*expr_child(call, i))->type;
    types[width] = type_of(TYPE_INT);
    return key_table_create(cx, scope, types, width + 1, KEYS_PRIVATE, out);
}

static status init_table(ctx *cx, arena *scope, const grouping *what, group_table *out) {
    *out = (group_table){.what = what, .memory.scope = scope};
    TRY(NEW(scope, out->states, what->calls.count));
    TRY(NEW(scope, out->seen, what->calls.count));
    TRY(arena_defer(scope, free_states, out));
    TRY(arena_children(scope, 1, &out->lookups));
    for (size_t i = 0; i < what->calls.count; i++)
        if (what->calls.items[i]->distinct) TRY(create_seen(cx, out->lookups, what->calls.items[i], &out->seen[i]));
    if (what->keys.count == 0) return OK;
    return key_table_create(cx, out->lookups, what->key_types, what->keys.count, KEYS_PRIVATE, &out->keys);
}

status group_tables_create(ctx *cx, arena *scope, const grouping *what, size_t count, group_table **out) {
    arena *arenas;
    TRY(NEW(scope, *out, count));
    TRY(arena_children(scope, count, &arenas));
    for (size_t i = 0; i < count; i++)
        TRY(init_table(cx, &arenas[i], what, &(*out)[i]));
    return OK;
}

void group_table_expect(group_table *table, const group_table *like) {
    if (!like) return;
    key_table_expect(table->keys, like->count);
    for (size_t i = 0; i < table->what->calls.count; i++)
        if (table->seen[i]) key_table_expect(table->seen[i], like->most_pairs);
}

bool grouping_has(const grouping *what, bool (*test)(const expr *call)) {
    for (size_t i = 0; i < what->calls.count; i++)
        if (test(what->calls.items[i])) return true;
    return false;
}

status append_groups(arena *scope, const new_groups_list *lists, size_t list_count, new_groups_list *out) {
    for (size_t list = 0; list < list_count; list++)
        for (size_t i = 0; i < lists[list].count; i++)
            TRY(PUSH(scope, out, lists[list].items[i]));
    return OK;
}

/* The group of 0.0 and -0.0 shows as 0.0, whichever came first. */
static void drop_zero_signs(vector *keys) {
    for (size_t i = 0; keys->type.id == TYPE_DOUBLE && i < keys->count; i++)
        ((double *)keys->data)[i] += 0.0;
    for (size_t i = 0; keys->type.id == TYPE_FLOAT && i < keys->count; i++)
        ((float *)keys->data)[i] += 0.0F;
}

/* A few keys are not worth a copy of their dictionary, nor a large one's being looked up whole when groups merge. */
static status keep_keys(group_table *table, const vector *keys, vector *out) {
    if (keys->form == FORM_DICTIONARY && keys->dictionary->stable && keys->dictionary->count <= MAX_BATCH_ROWS)
        return vector_keep(&table->memory, keys, out);
    TRY(vector_copy(table->memory.scope, keys, out));
    drop_zero_signs(out);
    return OK;
}

static status start_groups(group_table *table, const batch *keys, new_groups_list *found) {
    new_groups groups = {.table = table, .first = table->count};
    TRY(batch_new(table->memory.scope, keys->width, keys->count, &groups.keys));
    for (size_t i = 0; i < keys->width; i++)
        TRY(keep_keys(table, &keys->columns[i], &groups.keys.columns[i]));
    TRY(NEW(table->memory.scope, groups.absorbed, keys->count));
    TRY(reserve_groups(table, table->count + keys->count));
    for (size_t i = 0; i < table->what->calls.count; i++)
        memset((char *)table->states[i] + states_size(table, i, table->count), 0, states_size(table, i, keys->count));
    table->count += keys->count;
    table->key_bytes += batch_bytes(&groups.keys);
    return PUSH(table->memory.scope, found, groups);
}

status find_groups(ctx *cx, group_table *table, const batch *rows, new_groups_list *found, uint32_t **ids) {
    *ids = NULL;
    if (!table->keys) return table->count ? OK : start_groups(table, &(batch){.count = 1}, found);
    TRY(ALLOCATE(&cx->scratch, *ids, rows->count));
    TRY(key_table_add(cx, table->keys, rows->columns, rows->count, *ids));
    size_t added = key_table_count(table->keys) - table->count;
    if (added == 0) return OK;
    uint32_t *first_rows;
    batch keys = {rows->count, table->what->keys.count, rows->columns};
    if (added < rows->count) {
        TRY(find_first_rows(cx, *ids, table->count, added, &first_rows));
        TRY(batch_take(&cx->scratch, &keys, first_rows, added, &keys));
    }
    return start_groups(table, &keys, found);
}

static status skip_repeats(ctx *cx, key_table *seen, size_t operand_count, aggregate_rows *rows) {
    vector *keys;
    uint32_t *ids, *groups = (uint32_t *)rows->groups;
    uint8_t *repeated;
    TRY(ALLOCATE(&cx->scratch, keys, operand_count + 1));
    TRY(ALLOCATE(&cx->scratch, ids, rows->count));
    TRY(ALLOCATE(&cx->scratch, repeated, rows->count));
    if (!groups) TRY(NEW(&cx->scratch, groups, rows->count));
    memcpy(keys, rows->operands, operand_count * sizeof *keys);
    keys[operand_count] = (vector){.type = type_of(TYPE_INT), .count = rows->count, .data = groups};
    size_t next = key_table_count(seen);
    TRY(key_table_add(cx, seen, keys, rows->count, ids));
    for (size_t i = 0; i < rows->count; i++) {
        repeated[i] = ids[i] != next;
        next = size_max(next, ids[i] + (size_t)1);
    }
    rows->skipped = repeated;
    return OK;
}

static status update_call(ctx *cx, group_table *table, size_t index, frame input, aggregate_rows rows) {
    const expr *call = table->what->calls.items[index];
    TRY(aggregate_read_operands(cx, call, input, &rows));
    if (rows.count == 0) return OK;
    if (table->seen[index]) {
        TRY(skip_repeats(cx, table->seen[index], aggregate_operand_count(call), &rows));
        table->most_pairs = size_max(table->most_pairs, key_table_count(table->seen[index]));
    }
    return aggregate_update(&(aggregation){cx, table->memory.scope, call}, table->states[index], rows);
}

status group_table_update(ctx *cx, group_table *table, size_t call, const batch *rows, uint64_t position) {
    batch values = grouped_values(table->what, rows);
    aggregate_rows all = {.count = rows->count, .position = position};
    return update_call(cx, table, call, frame_of(&values, table->what->columns), all);
}

static status add_rows(ctx *cx, group_table *table, const batch *rows, uint64_t position, new_groups_list *found) {
    const grouping *what = table->what;
    uint32_t *ids;
    TRY(find_groups(cx, table, rows, found, &ids));
    if (rows->count == 0) return OK;
    batch values = grouped_values(what, rows);
    aggregate_rows grouped = {
        .count = rows->count, .groups = ids, .position = position, .may_regroup = table->may_regroup};
    for (size_t i = 0; i < what->calls.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(update_call(cx, table, i, frame_of(&values, what->columns), grouped));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

/* The rows that a morsel spilled are numbered from its start again, though they follow those that it did not. */
static status add_positioned_rows(ctx *cx, group_table *table, const batch *rows, new_groups_list *found) {
    const uint64_t *positions = (const uint64_t *)batch_numbers(rows);
    uint64_t half_a_morsel = (uint64_t)1 << (MORSEL_ROW_BITS - 1);
    for (size_t start = 0, end = 0; start < rows->count; start = end) {
        while (end < rows->count && (positions[end] ^ positions[start]) >> MORSEL_ROW_BITS == 0)
            end++;
        batch run;
        TRY(batch_slice(&cx->scratch, rows, start, end - start, &run));
        TRY(add_rows(cx, table, &run, positions[start] + half_a_morsel, found));
    }
    return OK;
}

status group_table_add(ctx *cx, group_table *table, const batch *rows, uint64_t position, new_groups_list *found) {
    if (table->what->has_positions) return add_positioned_rows(cx, table, rows, found);
    return add_rows(cx, table, rows, position, found);
}

status group_results(ctx *cx, const new_groups *groups, batch *out) {
    const group_table *table = groups->table;
    uint32_t *remaining;
    TRY(ALLOCATE(&cx->scratch, remaining, groups->keys.count));
    size_t count = find_flagged(groups->absorbed, groups->keys.count, false, remaining);
    batch keys = groups->keys, results;
    if (count < keys.count) TRY(batch_take(&cx->scratch, &keys, remaining, count, &keys));
    TRY(batch_new(&cx->scratch, table->what->calls.count, count, &results));
    for (size_t i = 0; i < results.width; i++) {
        const expr *call = table->what->calls.items[i];
        void *states = aggregate_state(call, table->states[i], groups->first);
        TRY(aggregate_finish(&(aggregation){cx, &cx->scratch, call}, states, remaining, count, &results.columns[i]));
    }
    return batch_concatenate_columns(&cx->scratch, &keys, &results, out);
}
