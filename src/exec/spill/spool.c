#include "exec/spill/spool.h"

size_t likely_row_bytes(column_list columns) {
    enum { LIKELY_VALUE_BYTES = 64 };
    size_t bytes = 0;
    for (const column *next = columns.items; next < columns.items + columns.count; next++)
        bytes += has_fixed_width(next->type) ? type_width(next->type) : LIKELY_VALUE_BYTES;
    return bytes;
}

size_t spill_allowance(const ctx *cx) {
    enum { SIGNIFICANT_BITS = 4 };
    if (cx->settings->spill_threshold) return cx->settings->spill_threshold;
    size_t limit = memory_limit(cx->runtime->budget);
    size_t half = (limit - size_min(limit, memory_used(cx->runtime->budget))) / 2;
    /* Rounded, so that a few blocks more or less in use seldom change how a query runs. */
    unsigned dropped = (unsigned)size_max(bit_width(half), SIGNIFICANT_BITS) - SIGNIFICANT_BITS;
    return size_max(1, half >> dropped << dropped);
}

static status read_spooled(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const spool *held = (spool *)self;
    if (held->taken[morsel]) return pile_emit(cx, &held->morsels[morsel], to);
    return held->source->read(cx, held->source, morsel, to);
}

static size_t most_spooled_rows(const flow *self, size_t morsel) {
    const flow *source = ((const spool *)self)->source;
    return source->most_rows(source, morsel);
}

static bool spooled_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const flow *source = ((const spool *)self)->source;
    return source->find_bounds(source, morsel, column, out);
}

status spool_create(execution *run, const plan *node, flow *source, footprint need, size_t allowance, spool **out) {
    spool *held;
    TRY(NEW(run->scope, held, 1));
    *held = (spool){.base = *source, .source = source, .need = need, .allowance = allowance};
    held->base.read = read_spooled;
    held->base.most_rows = source->find_bounds ? most_spooled_rows : NULL;
    held->base.find_bounds = source->find_bounds ? spooled_bounds : NULL;
    TRY(arena_children(run->scope, 1, &held->scope));
    TRY(NEW(held->scope, held->taken, source->morsel_count));
    TRY(NEW(held->scope, held->morsels, source->morsel_count));
    TRY(keepers_create(run->cx, held->scope, &held->keepers));
    *out = held;
    return spill_file_create(run->cx, held->scope, explain_spill_meter(run, node), &held->file);
}

/* The dictionaries that a keeper has copied since it had `known` of them. */
static size_t new_dictionary_bytes(const keeper *holder, size_t known) {
    size_t total = 0;
    for (; known < holder->dictionaries.count; known++) {
        const dictionary *copy = holder->dictionaries.items[known];
        total += vector_bytes(&(vector){type_of(TYPE_BINARY), .count = copy->count, .data = (void *)copy->entries});
    }
    return total;
}

/* Stable vectors are held already, so they cost one copy less. */
static size_t measure(const spool *held, const batch *rows, size_t *bytes) {
    size_t cost = rows->count * held->need.row_bytes + rows->width * sizeof(vector);
    *bytes = rows->width * sizeof(vector);
    for (const vector *values = rows->columns; values < rows->columns + rows->width; values++) {
        size_t own = vector_bytes(values);
        *bytes += own;
        cost += own * (held->need.copies - (values->stable && !type_is_nested(values->type)));
    }
    return cost;
}

/* The operators that feed a spool may need more than was left for them. */
static bool is_crowding(const ctx *cx, size_t cost, size_t allowance) {
    const memory *budget = cx->runtime->budget;
    return cost > allowance / 4 && memory_used(budget) > memory_limit(budget) / 4 * 3;
}

void spool_charge(const ctx *cx, spool *held, size_t bytes) {
    size_t cost = atomic_fetch_add(&held->cost, bytes) + bytes;
    if (cost > held->allowance || is_crowding(cx, cost, held->allowance)) held->overflowed = true;
}

status spool_add(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    spool *held = sink;
    keeper *holder = &held->keepers[cx->worker];
    size_t bytes = 0, known = holder->dictionaries.count;
    if (!held->overflowed) spool_charge(cx, held, measure(held, rows, &bytes));
    if (held->overflowed) return pile_write(cx, holder->scope, &held->morsels[morsel], held->file, rows);
    batch *kept;
    TRY(ALLOCATE(holder->scope, kept, 1));
    TRY(batch_keep(holder, rows, kept));
    size_t dictionary_bytes = new_dictionary_bytes(holder, known);
    held->cost += dictionary_bytes;
    return pile_add(holder->scope, &held->morsels[morsel], (chunk){.rows = kept, .count = rows->count},
                    bytes + dictionary_bytes);
}

static status take_morsel(ctx *cx, void *job, size_t task) {
    spool *held = job;
    size_t morsel = held->base.backwards ? held->base.morsel_count - 1 - task : task;
    if (held->taken[morsel]) return OK;
    held->taken[morsel] = true;
    return flow_read_morsel(cx, held->source, morsel, spool_add, held);
}

static status take_morsel_while_in_memory(ctx *cx, void *job, size_t task) {
    TRY(take_morsel(cx, job, task));
    return ((const spool *)job)->overflowed ? STOP : OK;
}

status spool_fill(ctx *cx, spool *held) {
    TRY(parallel_for(cx, held->base.morsel_count, take_morsel, held));
    return spill_flush(cx, held->file);
}

status spool_fill_memory(ctx *cx, spool *held) {
    if (!held->overflowed) TRY(parallel_for(cx, held->base.morsel_count, take_morsel_while_in_memory, held));
    return spill_flush(cx, held->file);
}

status spool_pile(arena *scope, const spool *held, pile *out) {
    *out = (pile){0};
    for (size_t morsel = 0; morsel < held->base.morsel_count; morsel++)
        out->chunks.capacity += held->morsels[morsel].chunks.count;
    TRY(ALLOCATE(scope, out->chunks.items, out->chunks.capacity));
    for (size_t morsel = 0; morsel < held->base.morsel_count; morsel++)
        TRY(pile_append(scope, out, &held->morsels[morsel]));
    return OK;
}

status spool_store(execution *run, const spool *held, row_store *out) {
    batch_list batches = {0};
    for (const pile *rows = held->morsels; rows < held->morsels + held->base.morsel_count; rows++)
        for (size_t i = 0; i < rows->chunks.count; i++)
            TRY(PUSH(run->scope, &batches, *rows->chunks.items[i].rows));
    return store_create(run->cx, run->scope, batches, out);
}

void spool_release(spool *held) {
    arena_free(held->scope);
}

/* Rows that did not all fit had better leave the memory to whatever reads them. */
static status evict(ctx *cx, spool *held, pile *all) {
    for (chunk *next = all->chunks.items; next < all->chunks.items + all->chunks.count; next++)
        if (next->size == 0) TRY(spill_write(cx, held->file, next->rows, next));
    for (size_t i = 0; i < cx->settings->threads; i++)
        arena_free(held->keepers[i].scope);
    return spill_flush(cx, held->file);
}

status spool_whole(execution *run, const plan *node, flow *source, pile *out) {
    spool *held;
    TRY(spool_create(run, node, source, (footprint){.copies = 1}, spill_allowance(run->cx), &held));
    TRY(spool_fill(run->cx, held));
    TRY(spool_pile(run->scope, held, out));
    return held->overflowed ? evict(run->cx, held, out) : OK;
}

status flow_forwards(execution *run, const plan *node, flow **rows) {
    if (!(*rows)->backwards) return OK;
    pile held;
    TRY(spool_whole(run, node, *rows, &held));
    return pile_scan(run->scope, held, run->cx->settings->morsel_rows, false, rows);
}
