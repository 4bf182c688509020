/* range_index.c: finds the rows of a key that meet one or two inequalities, without trying the others.
 * Method: each operand becomes a 64-bit code, turned so that a term holds when the build code is at most the probe's.
 *         A key's rows are sorted by the first code, so the first term keeps a prefix of them. The running least of
 *         the second code cuts off the start of that prefix, which for a band leaves exactly the matches. For
 *         intervals of mixed lengths, a tree of least codes skips the rest.
 * Errors: an operand is computed for rows that might never have been paired, so its failure is not the query's.
 *         Those rows get a code that always passes, and the condition as written then decides. */
#include "exec/join/join.h"
#include "exec/sort/sort.h"

enum { TASKS_FOR_EACH_THREAD = 8 };

/* Keeps the order of strings and long decimals, though it gives some different values one code. */
static int64_t rough_code(const vector *flat, size_t row) {
    datum value = vector_scalar(flat, row);
    if (value.is_null) return 0;
    if (flat->type.id == TYPE_DECIMAL) {
        if (value.decimal > INT64_MAX) return INT64_MAX;
        return value.decimal < INT64_MIN ? INT64_MIN : (int64_t)value.decimal;
    }
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof prefix; i++)
        prefix = prefix << 8 | (i < value.bytes.size ? (uint8_t)value.bytes.data[i] : 0);
    return (int64_t)prefix ^ INT64_MIN;
}

status range_term_codes(ctx *cx, const range_term *term, bool building, const frame *rows, int64_t *restrict codes,
                        const uint8_t **nulls, bool *failed) {
    vector values;
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = evaluate_flat(cx, building ? term->build : term->probe, rows, &values);
    cx->quiet = was_quiet;
    *failed = status_is_about_data(outcome);
    *nulls = NULL;
    for (size_t i = 0; *failed && i < rows->count; i++)
        codes[i] = building ? INT64_MIN : INT64_MAX;
    if (outcome != OK) return *failed ? OK : outcome;
    const int64_t *exact = NULL;
    if (type_has_order_code(values.type)) TRY(vector_order_codes(&cx->scratch, &values, &exact));
    int64_t flip = term->flipped ? -1 : 0;
    for (size_t i = 0; i < rows->count; i++)
        codes[i] = (exact ? exact[i] : rough_code(&values, i)) ^ flip;
    *nulls = values.nulls;
    return OK;
}

status ranges_code_batch(ctx *cx, join_index *index, size_t batch_index, uint32_t *ids) {
    range_index *ranges = &index->ranges;
    frame rows = build_frame(index->side, batch_index);
    for (size_t term = 0; term < ranges->term_count; term++) {
        const uint8_t *nulls;
        bool failed;
        int64_t *codes = ranges->codes[term] + index->side->first_rows[batch_index];
        TRY(range_term_codes(cx, &ranges->terms[term], true, &rows, codes, &nulls, &failed));
        if (failed) ranges->is_loose = true;
        for (size_t i = 0; nulls && i < rows.count; i++)
            if (nulls[i]) ids[i] = NO_ROW;
    }
    return OK;
}

typedef struct arranging {
    join_index *index;
    const int64_t *of_row[MAX_RANGE_TERMS];
    size_t id_count, task_count;
    atomic_bool is_unsorted;
} arranging;

/* Lays the codes of some keys out in the order of the index, and stops everything if that order is not theirs. */
static status arrange_codes(ctx *cx, void *job, size_t task) {
    (void)cx;
    arranging *all = job;
    const join_index *index = all->index;
    const range_index *ranges = &index->ranges;
    for (size_t id = all->id_count * task / all->task_count; id < all->id_count * (task + 1) / all->task_count; id++) {
        int64_t previous = INT64_MIN, least = INT64_MAX;
        for (size_t i = index->starts[id], end = index->starts[id + 1]; i < end; i++) {
            size_t row = row_number_of(index->side, index->refs[i]);
            if (all->of_row[0][row] < previous) {
                all->is_unsorted = true;
                return STOP;
            }
            previous = ranges->codes[0][i] = all->of_row[0][row];
            if (ranges->term_count == 1) continue;
            ranges->codes[1][i] = all->of_row[1][row];
            least = ranges->least_so_far[i] = int64_min(least, all->of_row[1][row]);
        }
    }
    return OK;
}

/* Orders the index by id, then by first code. As signed numbers, the ids of rows without a key come first. */
static status sort_index(ctx *cx, arena *temporary, const arranging *all, uint32_t *ids) {
    const build_side *side = all->index->side;
    batch_list batches = {0};
    for (size_t i = 0; i < side->store.batches.count; i++) {
        batch keys;
        TRY(batch_new(temporary, 2, side->store.batches.items[i].count, &keys));
        keys.columns[0] = (vector){.type = type_of(TYPE_INT), .count = keys.count};
        keys.columns[0].data = ids + side->first_rows[i];
        keys.columns[1] = (vector){.type = type_of(TYPE_BIGINT), .count = keys.count};
        keys.columns[1].data = (void *)(all->of_row[0] + side->first_rows[i]);
        TRY(PUSH(temporary, &batches, keys));
    }
    row_store store;
    row_ref *sorted;
    TRY(store_create(cx, temporary, batches, &store));
    TRY(sort_rows(cx, temporary, &store, (sort_column[]){{.column = 0}, {.column = 1}}, 2, &sorted));
    size_t count = all->index->starts[all->id_count];
    memcpy(all->index->refs, sorted + store.row_count - count, count * sizeof *sorted);
    return OK;
}

status ranges_sort(ctx *cx, arena *scope, arena *temporary, join_index *index, uint32_t *ids) {
    range_index *ranges = &index->ranges;
    arranging all = {.index = index, .id_count = coder_id_count(&index->coder)};
    size_t count = index->starts[all.id_count];
    all.task_count =
        size_min(divide_up(count, cx->settings->batch_rows), cx->settings->threads * TASKS_FOR_EACH_THREAD);
    for (size_t term = 0; term < ranges->term_count; term++) {
        all.of_row[term] = ranges->codes[term];
        TRY(ALLOCATE(scope, ranges->codes[term], count));
    }
    if (ranges->term_count > 1) TRY(ALLOCATE(scope, ranges->least_so_far, count));
    TRY(parallel_for(cx, all.task_count, arrange_codes, &all));
    if (all.is_unsorted) {
        TRY(sort_index(cx, temporary, &all, ids));
        TRY(parallel_for(cx, all.task_count, arrange_codes, &all));
    }
    return ranges->term_count > 1 ? least_tree_build(scope, ranges->codes[1], count, &ranges->second_codes) : OK;
}

/* For each row, the first position in [next, end) where `code <= limit` stops being `holds_first`.
 * All the searches advance together, a step at a time, so that their cache misses overlap. */
static status search_all(ctx *cx, const int64_t *codes, bool holds_first, const candidates *found,
                         const int64_t *limits, size_t count, uint32_t *restrict out) {
    uint32_t *sizes, *open;
    size_t open_count = 0;
    TRY(ALLOCATE(&cx->scratch, sizes, count));
    TRY(ALLOCATE(&cx->scratch, open, count));
    for (size_t i = 0; i < count; i++) {
        out[i] = found->next[i];
        sizes[i] = found->end[i] - found->next[i];
        open[open_count] = (uint32_t)i;
        open_count += sizes[i] > 0;
    }
    while (open_count > 0) {
        size_t still_open = 0;
        for (size_t i = 0; i < open_count; i++) {
            uint32_t row = open[i], half = sizes[row] / 2;
            uint32_t goes_right = (codes[out[row] + half] <= limits[row]) == holds_first;
            out[row] += (sizes[row] - half) & -goes_right;
            sizes[row] = half;
            open[still_open] = row;
            still_open += half > 0;
        }
        open_count = still_open;
    }
    return OK;
}

status ranges_narrow(ctx *cx, const join_index *index, const frame *rows, candidates *found) {
    const range_index *ranges = &index->ranges;
    for (size_t term = 0; term < ranges->term_count; term++) {
        int64_t *limits;
        uint32_t *cuts;
        const uint8_t *nulls;
        bool failed;
        TRY(ALLOCATE(&cx->scratch, limits, rows->count));
        TRY(ALLOCATE(&cx->scratch, cuts, rows->count));
        TRY(range_term_codes(cx, &ranges->terms[term], false, rows, limits, &nulls, &failed));
        if (failed) found->test = index->condition;
        int64_t slack = failed ? 0 : ranges->terms[term].slack;
        for (size_t i = 0; i < rows->count; i++) {
            bool overflows = __builtin_add_overflow(limits[i], slack, &limits[i]);
            if (overflows) limits[i] = slack > 0 ? INT64_MAX : INT64_MIN;
            if ((nulls && nulls[i]) || (overflows && slack < 0 && !ranges->is_loose)) found->end[i] = found->next[i];
        }
        TRY(search_all(cx, term ? ranges->least_so_far : ranges->codes[0], term == 0, found, limits, rows->count,
                       cuts));
        *(term ? &found->next : &found->end) = cuts;
        if (term) found->second_limits = limits;
    }
    return OK;
}
