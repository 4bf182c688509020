/* splitting.c: keeps the rows, each batch sorted into parts by hash, and then aggregates one part at a time.
 * A part's table is small enough for the cache, and states need merging only with those of earlier morsels.
 * Memory:  the keys and operands of every row, until the groups are complete.
 * Threads: one morsel each, then one part each. */
#include "exec/aggregate/strategy.h"

typedef LIST(const uint32_t *) part_starts; /* for each of some batches */

typedef struct splitter {
    const grouping *what;
    unsigned part_bits; /* 0 for one part */
    size_t first_morsel, morsel_count;
    spool *held;
    part_starts *morsels, starts; /* for each morsel, and then for all of `rows` */
    row_store rows;
    group_table *tables;     /* for each part */
    new_groups_list *found;  /* for each part */
    new_groups_list earlier; /* the groups of the morsels before the first */
    hash_split *earlier_parts;
    const group_table *_Atomic last_finished;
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
    if (op->held->overflowed || op->part_bits == 0) return spool_add(cx, op->held, morsel, rows);
    arena *scope = op->held->keepers[cx->worker].scope;
    size_t start_count = ((size_t)1 << op->part_bits) + 1;
    batch keys = {rows->count, op->what->keys.count, rows->columns}, kept;
    hash_split parts;
    uint32_t *starts;
    TRY(split_by_hash(cx, &cx->scratch, &keys, op->part_bits, &parts));
    TRY(batch_take(&cx->scratch, rows, parts.rows, rows->count, &kept));
    TRY(flatten_large_dictionaries(&cx->scratch, &kept));
    TRY(spool_add(cx, op->held, morsel, &kept));
    TRY(ALLOCATE(scope, starts, start_count));
    return PUSH(scope, &op->morsels[morsel], memcpy(starts, parts.starts, start_count * sizeof *starts));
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

static status add_gathered(ctx *cx, const splitter *op, size_t part, const row_ref *refs, size_t count,
                           uint64_t *position) {
    arena_mark mark = arena_save(&cx->scratch);
    batch rows;
    TRY(store_gather_rows(cx, &op->rows, op->rows.batches.items->width, refs, count, &rows));
    TRY(group_table_add(cx, &op->tables[part], &rows, *position, &op->found[part]));
    *position += count;
    arena_rewind(&cx->scratch, mark);
    return check_interrupt(cx);
}

static status add_part(ctx *cx, void *job, size_t part) {
    splitter *op = job;
    row_ref *refs;
    size_t count = 0;
    uint64_t position = morsel_position(op->first_morsel);
    group_table_expect(&op->tables[part], op->last_finished);
    TRY(ALLOCATE(&cx->scratch, refs, MAX_BATCH_ROWS));
    for (size_t i = 0; i < op->starts.count; i++) {
        if (i + PREFETCH_ROWS < op->starts.count) PREFETCH(&op->starts.items[i + PREFETCH_ROWS][part]);
        size_t start = op->starts.items[i][part], added = op->starts.items[i][part + 1] - start;
        if (count + added > MAX_BATCH_ROWS) {
            TRY(add_gathered(cx, op, part, refs, count, &position));
            count = 0;
        }
        for (size_t row = 0; row < added; row++)
            refs[count++] = ref_make(i, start) + (row_ref)row;
    }
    if (count > 0) TRY(add_gathered(cx, op, part, refs, count, &position));
    op->last_finished = &op->tables[part];
    return finish_part(cx, op, part);
}

static status add_only_part(ctx *cx, void *job, size_t part) {
    const splitter *op = job;
    uint64_t position = morsel_position(op->first_morsel);
    for (size_t i = 0; i < op->rows.batches.count; position += op->rows.batches.items[i++].count) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(group_table_add(cx, &op->tables[part], &op->rows.batches.items[i], position, &op->found[part]));
        arena_rewind(&cx->scratch, mark);
        TRY(check_interrupt(cx));
    }
    return finish_part(cx, op, part);
}

status group_by_splitting(execution *run, const grouping *what, spool *held, size_t first, new_groups_list *out) {
    ctx *cx = run->cx;
    const flow *input = held->source;
    bool is_large = input->morsel_count > 1 || input->row_estimate > cx->settings->morsel_rows;
    unsigned part_bits = what->keys.count > 0 && is_large ? choose_part_bits(input->row_estimate) : 0;
    size_t part_count = (size_t)1 << part_bits;
    splitter op = {what, part_bits, first, input->morsel_count, held, .earlier = *out};
    TRY(NEW(run->scope, op.morsels, op.morsel_count));
    TRY(parallel_for(cx, op.morsel_count - first, keep_morsel, &op));
    if (held->overflowed) return OK;
    TRY(spool_store(run, held, &op.rows));
    for (const part_starts *morsel = op.morsels; morsel < op.morsels + op.morsel_count; morsel++)
        for (size_t i = 0; i < morsel->count; i++)
            TRY(PUSH(run->scope, &op.starts, morsel->items[i]));
    TRY(group_tables_create(cx, run->scope, what, part_count, &op.tables));
    TRY(NEW(run->scope, op.found, part_count));
    TRY(split_groups(cx, run->scope, op.earlier, part_bits, &op.earlier_parts));
    TRY(parallel_for(cx, part_count, part_bits ? add_part : add_only_part, &op));
    spool_release(held);
    return append_groups(run->scope, op.found, part_count, out);
}
