/* keys.c: what the methods that do not sort learn from a window's keys. */
#include "column/key_table.h"
#include "exec/window/window_kernels.h"
#include "exec/window/windowing.h"

enum { BATCHES_PER_TASK = 16 };

bool is_ordered_by_code(const windowing *all) {
    sort_key_list order = all->node->order;
    return all->store.row_count > 0 && order.count == 1 && type_has_order_code(order.items[0].key->type);
}

status check_ascending(ctx *cx, const windowing *all, size_t index, bool strictly, bool *ascending) {
    const vector *times = order_values(all, index);
    *ascending = !all->keys[all->key_count - 1].descending && !times->nulls;
    if (!*ascending) return OK;
    const int64_t *codes;
    TRY(vector_order_codes(&cx->scratch, times, &codes));
    *ascending = KERNELS(cx, window_kernels)->ascends(codes, times->count, strictly);
    if (index > 0 && *ascending) {
        const vector *earlier = order_values(all, index - 1);
        datum last = vector_scalar(earlier, earlier->count - 1), first = vector_scalar(times, 0);
        *ascending = datum_compare(times->type, &last, &first) < !strictly;
    }
    return OK;
}

typedef struct numbering {
    const windowing *all;
    key_table *keys;
    uint32_t **numbers;
    size_t batch_count;
} numbering;

static status number_batches(ctx *cx, void *data, size_t task) {
    const numbering *job = data;
    size_t key_count = job->all->node->keys.count;
    vector *keys;
    TRY(ALLOCATE(&cx->scratch, keys, key_count));
    for (size_t index = task * BATCHES_PER_TASK; index < size_min((task + 1) * BATCHES_PER_TASK, job->batch_count);
         index++) {
        const batch *rows = &job->all->store.batches.items[index];
        for (size_t i = 0; i < key_count; i++)
            keys[i] = rows->columns[job->all->keys[i].column];
        TRY(key_table_add(cx, job->keys, keys, rows->count, job->numbers[index]));
    }
    return OK;
}

status number_partitions(ctx *cx, arena *scope, const windowing *all, size_t batch_count, partition_numbers *out) {
    expr_list keys = all->node->keys;
    numbering job = {all, .batch_count = batch_count};
    type *types;
    arena *temporary;
    TRY(arena_children(scope, 1, &temporary));
    TRY(ALLOCATE(temporary, types, keys.count));
    for (size_t i = 0; i < keys.count; i++)
        types[i] = keys.items[i]->type;
    TRY(key_table_create(cx, temporary, types, keys.count, KEYS_SHARED, &job.keys));
    TRY(ALLOCATE(scope, job.numbers, batch_count));
    for (size_t i = 0; i < batch_count; i++)
        TRY(ALLOCATE(scope, job.numbers[i], all->store.batches.items[i].count));
    TRY(parallel_for(cx, divide_up(batch_count, BATCHES_PER_TASK), number_batches, &job));
    *out = (partition_numbers){job.numbers, key_table_count(job.keys)};
    arena_free(temporary);
    return OK;
}
