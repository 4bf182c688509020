/* top_rows.c
 * Method: each worker has a heap of the least first words that it has seen in a partition, and drops a row beyond them
 *         all. A worker that meets too many partitions lets the rest of its rows by. */
#include "exec/sort/top_rows.h"

#include "column/key_table.h"
#include "exec/sort/sort_words.h"

enum { MOST_HEAP_WORDS = 1 << 17, MOST_PARTITIONS = 1 << 13 };

typedef struct top_worker {
    key_table *partitions;
    LIST(uint64_t) heaps; /* `limit` words for each partition, the greatest first */
    bool has_given_up;
} top_worker;

typedef struct top_filter {
    stage base;
    const sort_column *keys;
    size_t partition_width, limit;
    top_worker *workers;
    arena *arenas; /* for each worker */
} top_filter;

static void replace_greatest(uint64_t *heap, size_t count, uint64_t word) {
    size_t at = 0;
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= word) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = word;
}

static status find_partitions(ctx *cx, const top_filter *op, const batch *rows, uint32_t *ids) {
    top_worker *mine = &op->workers[cx->worker];
    arena *scope = &op->arenas[cx->worker];
    vector *keys;
    type *types;
    TRY(ALLOCATE(&cx->scratch, keys, op->partition_width));
    TRY(ALLOCATE(&cx->scratch, types, op->partition_width));
    for (size_t i = 0; i < op->partition_width; i++) {
        keys[i] = rows->columns[op->keys[i].column];
        types[i] = keys[i].type;
    }
    if (!mine->partitions)
        TRY(key_table_create(cx, scope, types, op->partition_width, KEYS_PRIVATE, &mine->partitions));
    TRY(key_table_add(cx, mine->partitions, keys, rows->count, ids));
    size_t count = key_table_count(mine->partitions);
    mine->has_given_up = count > MOST_PARTITIONS || count * op->limit > MOST_HEAP_WORDS;
    if (mine->has_given_up) arena_free(scope);
    while (!mine->has_given_up && mine->heaps.count < count * op->limit)
        TRY(PUSH(scope, &mine->heaps, UINT64_MAX));
    return OK;
}

/* False if every row is beyond its heap. Starting from the better end spares the heaps when the input is in the
 * opposite order. */
static inline bool offer_words(uint64_t *heaps, size_t limit, const uint32_t *ids, const uint64_t *words,
                               size_t count) {
    bool from_end = words[count - 1] < words[0], any = false;
    for (size_t i = 0; i < count; i++) {
        size_t row = from_end ? count - 1 - i : i;
        uint64_t *heap = heaps + (ids ? ids[row] * limit : 0);
        if (words[row] > heap[0]) continue;
        if (words[row] < heap[0]) replace_greatest(heap, limit, words[row]);
        any = true;
    }
    return any;
}

static status filter_top_rows(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const top_filter *op = (top_filter *)self;
    const top_worker *mine = &op->workers[cx->worker];
    uint32_t *ids, *restrict passed;
    TRY(ALLOCATE(&cx->scratch, ids, rows->count));
    if (!mine->has_given_up) TRY(find_partitions(cx, op, rows, ids));
    if (mine->has_given_up) return emit(cx, to, rows);
    sort_column key = op->keys[op->partition_width];
    uint64_t *heaps = mine->heaps.items, *words;
    size_t limit = op->limit, count = 0;
    vector values;
    TRY(sortable_vector(&cx->scratch, &cx->scratch, &rows->columns[key.column], &values));
    TRY(sort_words(&cx->scratch, &values, key, 0, &words));
    bool any_passes = op->partition_width ? offer_words(heaps, limit, ids, words, rows->count)
                                          : offer_words(heaps, limit, NULL, words, rows->count);
    if (!any_passes) return OK;
    TRY(ALLOCATE(&cx->scratch, passed, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        passed[count] = (uint32_t)row;
        count += words[row] <= heaps[ids[row] * limit];
    }
    batch kept = *rows;
    if (count < rows->count) TRY(batch_take(&cx->scratch, rows, passed, count, &kept));
    return emit(cx, to, &kept);
}

/* A window keeps its input's batches. Which rows are in them must not depend on the threads, or a sum of doubles above
 * it would round differently from run to run. */
static status read_afresh(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const top_filter *op = (top_filter *)self;
    arena_rewind(&op->arenas[cx->worker], (arena_mark){0});
    op->workers[cx->worker] = (top_worker){0};
    return stage_read(cx, self, morsel, to);
}

status keep_top_rows(execution *run, const plan *node, const sort_column *keys, flow **rows) {
    size_t limit = node->limit;
    if (node->order.count == 0 || limit == 0 || limit > MOST_HEAP_WORDS) return OK;
    top_filter *op;
    TRY(NEW(run->scope, op, 1));
    *op = (top_filter){.keys = keys, .partition_width = node->keys.count, .limit = limit};
    TRY(NEW(run->scope, op->workers, run->cx->settings->threads));
    TRY(arena_children(run->scope, run->cx->settings->threads, &op->arenas));
    stage_init(&op->base, *rows, filter_top_rows);
    *rows = &op->base.base;
    if (node->kind == PLAN_WINDOW) (*rows)->read = read_afresh;
    return OK;
}
