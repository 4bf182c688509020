/* splitting.c: keeps the rows, each batch sorted into parts by hash, and then aggregates one part at a time.
 * A part's table is small enough for the cache, and states need merging only with those of earlier morsels.
 * Memory:  the keys and operands of every row, until the groups are complete.
 * Threads: one morsel each, then one part each. */
#include "exec/aggregate/hash_split.h"
#include "exec/aggregate/strategy.h"

typedef LIST(hash_split) split_list;

typedef struct splitter {
    const grouping *what;
    size_t part_count; /* HASH_PARTS, or 1 */
    size_t first_morsel, morsel_count;
    spool *held;
    split_list *morsels;     /* for each, and each of its batches */
    group_table *tables;     /* for each part */
    new_groups_list *found;  /* for each part */
    new_groups_list earlier; /* the groups of the morsels before the first */
    hash_split *earlier_parts;
    atomic_size_t likely_groups; /* in a part: as many as in the last one finished */
} splitter;

/* Every part would look up the whole of a dictionary, which only pays for a small one. */
static status flatten_large_dictionaries(arena *scratch, batch *rows) {
    enum { LARGE_DICTIONARY = 1 << 14 };
    for (size_t i = 0; i < rows->width; i++) {
        vector *column = &rows->columns[i];
        if (column->form == FORM_DICTIONARY && column->dictionary->count > LARGE_DICTIONARY)
            TRY(vector_flatten(scratch, column, column));
    }
    return OK;
}

static status keep_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    const splitter *op = sink;
    batch kept = *rows;
    hash_split parts = {.starts = {0, (uint32_t)rows->count}};
    if (op->held->overflowed) return spool_add(cx, op->held, morsel, rows);
    if (op->part_count > 1) {
        TRY(split_by_hash(cx, &cx->scratch, &(batch){rows->count, op->what->keys.count, rows->columns}, &parts));
        TRY(batch_take(&cx->scratch, rows, parts.rows, rows->count, &kept));
        TRY(flatten_large_dictionaries(&cx->scratch, &kept));
    }
    TRY(spool_add(cx, op->held, morsel, &kept));
    return PUSH(op->held->keepers[cx->worker].scope, &op->morsels[morsel], parts);
}

static status keep_morsel(ctx *cx, void *job, size_t task) {
    splitter *op = job;
    size_t morsel = op->held->base.backwards ? op->morsel_count - 1 - task : op->first_morsel + task;
    op->held->taken[morsel] = true;
    TRY(flow_read_morsel(cx, op->held->source, morsel, keep_batch, op));
    return op->held->overflowed ? STOP : OK;
}

/* Done while the part's table is in the cache. The next part then takes over its memory. */
static status finish_part(ctx *cx, const splitter *op, size_t part) {
    group_index own = {0};
    if (op->earlier.count) TRY(index_groups(&cx->scratch, op->found[part], &own));
    for (size_t i = 0; i < op->earlier.count && own.count; i++) {
        const hash_split *split = &op->earlier_parts[i];
        size_t start = split->starts[part], count = split->starts[part + 1] - start;
        if (count) TRY(absorb_from_table(cx, &op->earlier.items[i], split->rows + start, count, own.items));
    }
    arena_free(op->tables[part].lookups);
    return OK;
}

static status add_part(ctx *cx, void *job, size_t part) {
    splitter *op = job;
    size_t likely_groups = op->likely_groups;
    if (likely_groups) TRY(key_table_reserve(cx, op->tables[part].keys, likely_groups));
    for (size_t morsel = 0; morsel < op->morsel_count; morsel++) {
        uint64_t position = morsel_position(morsel);
        for (size_t i = 0; i < op->morsels[morsel].count; i++) {
            const uint32_t *starts = op->morsels[morsel].items[i].starts;
            size_t start = starts[part], count = starts[part + 1] - start;
            if (count == 0) continue;
            arena_mark mark = arena_save(&cx->scratch);
            batch rows;
            TRY(batch_slice(&cx->scratch, op->held->morsels[morsel].chunks.items[i].rows, start, count, &rows));
            TRY(group_table_add(cx, &op->tables[part], &rows, position, &op->found[part]));
            position += count;
            arena_rewind(&cx->scratch, mark);
            TRY(check_interrupt(cx));
        }
    }
    op->likely_groups = op->tables[part].count;
    return finish_part(cx, op, part);
}

status group_by_splitting(execution *run, const grouping *what, spool *held, size_t first, new_groups_list *out) {
    ctx *cx = run->cx;
    const flow *input = held->source;
    bool is_large = input->morsel_count > 1 || input->row_estimate > cx->settings->morsel_rows;
    splitter op = {what, what->keys.count > 0 && is_large ? HASH_PARTS : 1, first, input->morsel_count, held};
    TRY(NEW(run->scope, op.morsels, op.morsel_count));
    TRY(parallel_for(cx, op.morsel_count - first, keep_morsel, &op));
    if (held->overflowed) return OK;
    TRY(group_tables_create(cx, run->scope, what, op.part_count, &op.tables));
    TRY(NEW(run->scope, op.found, op.part_count));
    op.earlier = *out;
    TRY(split_groups(cx, run->scope, op.earlier, &op.earlier_parts));
    TRY(parallel_for(cx, op.part_count, add_part, &op));
    spool_release(held);
    return append_groups(run->scope, op.found, op.part_count, out);
}
