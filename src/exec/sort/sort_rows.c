/* sort_rows.c: a most-significant-digit radix sort over the words of the keys.
 * Method:  rows are sorted by one word, and each run of ties then by the next, so later keys are read only where
 *          they matter. Digits are cut from the range that the words really span, and sorted stretches are left alone.
 * Memory:  28 bytes a row. Nothing but a word and a reference moves.
 * Threads: all of them split a large range together; the small ranges that remain are one task each. */
#include "column/word_sort.h"
#include "exec/sort/sort_words.h"

enum { SLICES_PER_THREAD = 2 };

typedef struct sort_range {
    size_t start, count;
    sort_level level;
    bool has_words; /* of this level */
    bool in_spare;
    size_t equal_keys; /* between its first row and the row before */
} sort_range;

typedef LIST(sort_range) range_list;

typedef struct sorter {
    row_store keys; /* a sortable column for each key */
    const sort_column *order;
    size_t key_count, limit;
    sort_item *buffers[2];
    row_ref *sorted;
    uint16_t *equal_keys; /* if they are wanted */
    range_list large, small;
} sorter;

static sort_item *items_of(const sorter *s, sort_range range) {
    return s->buffers[range.in_spare] + range.start;
}

static type key_type(const sorter *s, size_t key) {
    return s->keys.batches.items[0].columns[key].type;
}

static bool same_level(sort_level a, sort_level b) {
    return a.key == b.key && a.depth == b.depth;
}

static sort_range tied_range(const sorter *s, sort_range range, uint64_t word) {
    range.level = next_sort_level(range.level, key_type(s, range.level.key), s->order[range.level.key], word);
    range.has_words = false;
    return range;
}

static status load_words(ctx *cx, const sorter *s, sort_level level, sort_item *items, size_t count) {
    for (size_t start = 0; start < count; start += MAX_BATCH_ROWS) {
        arena_mark mark = arena_save(&cx->scratch);
        size_t step = size_min(MAX_BATCH_ROWS, count - start);
        row_ref *refs;
        uint64_t *words;
        vector values;
        TRY(ALLOCATE(&cx->scratch, refs, step));
        for (size_t i = 0; i < step; i++)
            refs[i] = items[start + i].ref;
        TRY(store_gather(cx, &s->keys, level.key, key_type(s, level.key), refs, step, &values));
        TRY(sort_words(&cx->scratch, &values, s->order[level.key], level.depth, &words));
        for (size_t i = 0; i < step; i++)
            items[start + i].word = words[i];
        arena_rewind(&cx->scratch, mark);
    }
    return check_interrupt(cx);
}

/* Where most of a range is tied, fetching its next words together lets the cache misses overlap. */
static status load_ties_together(ctx *cx, const sorter *s, sort_range range, sort_range *ties, size_t tie_count) {
    size_t tied_rows = 0;
    sort_level level = ties[0].level;
    for (size_t i = 0; i < tie_count; i++)
        tied_rows += same_level(ties[i].level, level) ? ties[i].count : 0;
    if (2 * tied_rows < range.count) return OK;
    for (size_t i = 0; i < tie_count; i++)
        ties[i].has_words = same_level(ties[i].level, level);
    return load_words(cx, s, level, items_of(s, range), range.count);
}

static status push_ties(ctx *cx, const sorter *s, sort_range range, range_list *pending) {
    const sort_item *items = items_of(s, range);
    for (size_t start = 0, end = 1; start < range.count && range.start + start < s->limit; start = end++) {
        while (end < range.count && items[end].word == items[start].word)
            end++;
        if (s->equal_keys && start > 0) s->equal_keys[range.start + start] = (uint16_t)range.level.key;
        if (end - start == 1) continue;
        sort_range ties = tied_range(s, range, items[start].word);
        ties.start += start;
        ties.count = end - start;
        if (ties.level.key < s->key_count) TRY(PUSH(&cx->scratch, pending, ties));
    }
    return OK;
}

static status sort_small_range(ctx *cx, void *job, size_t task) {
    const sorter *s = job;
    sort_range whole = s->small.items[task];
    range_list pending = {0};
    for (size_t i = 0; s->equal_keys && i < whole.count; i++)
        s->equal_keys[whole.start + i] = (uint16_t)(i == 0 ? whole.equal_keys : s->key_count);
    if (whole.level.key < s->key_count) TRY(PUSH(&cx->scratch, &pending, whole));
    while (pending.count > 0) {
        sort_range range = pending.items[--pending.count];
        if (!range.has_words) TRY(load_words(cx, s, range.level, items_of(s, range), range.count));
        sort_by_word(items_of(s, range), s->buffers[!range.in_spare] + range.start, range.count);
        size_t known = pending.count;
        TRY(push_ties(cx, s, range, &pending));
        if (pending.count > known) TRY(load_ties_together(cx, s, range, pending.items + known, pending.count - known));
    }
    const sort_item *items = items_of(s, whole);
    for (size_t i = 0; i < whole.count; i++)
        s->sorted[whole.start + i] = items[i].ref;
    return check_interrupt(cx);
}

typedef struct range_slice {
    sort_item *items;
    size_t count;
    word_summary summary;
    uint32_t buckets[MOST_BUCKETS];
} range_slice;

typedef struct range_split {
    const sorter *s;
    sort_range range;
    range_slice *slices;
    size_t slice_count;
    digit cut;
} range_split;

static status summarise_slice(ctx *cx, void *job, size_t task) {
    range_split *split = job;
    range_slice *slice = &split->slices[task];
    if (!split->range.has_words) TRY(load_words(cx, split->s, split->range.level, slice->items, slice->count));
    slice->summary = summarise_words(slice->items, slice->count);
    return OK;
}

static status count_slice(ctx *cx, void *job, size_t task) {
    range_split *split = job;
    range_slice *slice = &split->slices[task];
    count_digits(slice->items, slice->count, split->cut, slice->buckets);
    return check_interrupt(cx);
}

static status scatter_slice(ctx *cx, void *job, size_t task) {
    range_split *split = job;
    range_slice *slice = &split->slices[task];
    scatter_by_digit(slice->items, slice->count, split->cut, slice->buckets, split->s->buffers[!split->range.in_spare]);
    return check_interrupt(cx);
}

static status summarise_range(ctx *cx, range_split *split, word_summary *out) {
    size_t count = split->range.count, step = divide_up(count, cx->settings->threads * SLICES_PER_THREAD);
    split->slice_count = divide_up(count, step);
    for (size_t i = 0; i < split->slice_count; i++) {
        split->slices[i].items = items_of(split->s, split->range) + i * step;
        split->slices[i].count = size_min(step, count - i * step);
    }
    TRY(parallel_for(cx, split->slice_count, summarise_slice, split));
    *out = split->slices[0].summary;
    for (size_t i = 1; i < split->slice_count; i++) {
        word_summary next = split->slices[i].summary;
        out->ascending &= next.ascending && next.least >= out->greatest;
        out->least = next.least < out->least ? next.least : out->least;
        out->greatest = next.greatest > out->greatest ? next.greatest : out->greatest;
    }
    return OK;
}

static status add_range(ctx *cx, arena *scope, sorter *s, sort_range range) {
    enum { MORSELS_IN_LARGE_RANGE = 8 };
    if (range.count == 0 || range.start >= s->limit) return OK;
    bool is_large = range.count > MORSELS_IN_LARGE_RANGE * cx->settings->morsel_rows && range.level.key < s->key_count;
    return is_large ? PUSH(scope, &s->large, range) : PUSH(scope, &s->small, range);
}

static status split_large_range(ctx *cx, arena *scope, sorter *s, range_split *split) {
    word_summary summary;
    TRY(summarise_range(cx, split, &summary));
    if (summary.least == summary.greatest) return add_range(cx, scope, s, tied_range(s, split->range, summary.least));
    split->cut = choose_digit(summary, split->range.count);
    TRY(parallel_for(cx, split->slice_count, count_slice, split));
    sort_range part = split->range;
    part.has_words = true;
    part.in_spare = summary.ascending ? part.in_spare : !part.in_spare;
    for (size_t bucket = 0; bucket < split->cut.bucket_count; bucket++, part.start += part.count) {
        part.count = 0;
        for (size_t i = 0; i < split->slice_count; i++) {
            uint32_t size = split->slices[i].buckets[bucket];
            split->slices[i].buckets[bucket] = (uint32_t)(part.start + part.count);
            part.count += size;
        }
        if (part.start > split->range.start) part.equal_keys = part.level.key;
        TRY(add_range(cx, scope, s, part));
    }
    return summary.ascending ? OK : parallel_for(cx, split->slice_count, scatter_slice, split);
}

typedef struct preparation {
    sorter *s;
    const row_store *store;
    batch_list keys;
    size_t *starts; /* of each batch among the rows */
    arena *arenas;
} preparation;

static status prepare_batch(ctx *cx, void *job, size_t task) {
    const preparation *p = job;
    const batch *rows = &p->store->batches.items[task];
    batch *keys = &p->keys.items[task];
    arena *scope = &p->arenas[cx->worker];
    TRY(batch_new(scope, p->s->key_count, rows->count, keys));
    for (size_t i = 0; i < keys->width; i++)
        TRY(sortable_vector(scope, &cx->scratch, &rows->columns[p->s->order[i].column], &keys->columns[i]));
    uint64_t *words = NULL;
    if (keys->width > 0) TRY(sort_words(&cx->scratch, keys->columns, p->s->order[0], 0, &words));
    sort_item *items = p->s->buffers[0] + p->starts[task];
    for (size_t row = 0; row < rows->count; row++)
        items[row] = (sort_item){words ? words[row] : 0, ref_make(task, row)};
    return check_interrupt(cx);
}

static status prepare(ctx *cx, arena *scope, const row_store *store, sorter *s) {
    preparation p = {.s = s, .store = store, .keys.count = store->batches.count};
    TRY(ALLOCATE(scope, s->buffers[0], store->row_count));
    TRY(ALLOCATE(scope, s->buffers[1], store->row_count));
    TRY(ALLOCATE(scope, p.keys.items, p.keys.count));
    TRY(NEW(scope, p.starts, p.keys.count));
    for (size_t i = 1; i < p.keys.count; i++)
        p.starts[i] = p.starts[i - 1] + store->batches.items[i - 1].count;
    TRY(arena_children(scope, cx->settings->threads, &p.arenas));
    TRY(parallel_for(cx, p.keys.count, prepare_batch, &p));
    return store_create(cx, scope, p.keys, &s->keys);
}

static status sort_in(ctx *cx, arena *temporary, const row_store *store, sorter *s) {
    TRY(prepare(cx, temporary, store, s));
    TRY(add_range(cx, temporary, s, (sort_range){.count = store->row_count, .has_words = true}));
    range_split split = {.s = s};
    if (s->large.count > 0) TRY(ALLOCATE(temporary, split.slices, cx->settings->threads * SLICES_PER_THREAD));
    while (s->large.count > 0) {
        split.range = s->large.items[--s->large.count];
        TRY(split_large_range(cx, temporary, s, &split));
    }
    return parallel_for(cx, s->small.count, sort_small_range, s);
}

static status run_sorter(ctx *cx, arena *scope, const row_store *store, sorter s, row_ref **out) {
    TRY(ALLOCATE(scope, *out, store->row_count));
    s.sorted = *out;
    arena temporary = {.budget = scope->budget};
    status outcome = sort_in(cx, &temporary, store, &s);
    arena_free(&temporary);
    return outcome;
}

status sort_first_rows(ctx *cx, arena *scope, const row_store *store, const sort_column *keys, size_t key_count,
                       size_t limit, row_ref **out) {
    return run_sorter(cx, scope, store, (sorter){.order = keys, .key_count = key_count, .limit = limit}, out);
}

status sort_rows_and_find_ties(ctx *cx, arena *scope, const row_store *store, const sort_column *keys, size_t key_count,
                               sorted_rows *out) {
    if (key_count > MAX_COLUMNS)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A window cannot have more than %d keys.", MAX_COLUMNS);
    TRY(ALLOCATE(scope, out->equal_keys, store->row_count));
    sorter s = {.order = keys, .key_count = key_count, .limit = SIZE_MAX, .equal_keys = out->equal_keys};
    return run_sorter(cx, scope, store, s, &out->refs);
}

status sort_rows(ctx *cx, arena *scope, const row_store *store, const sort_column *keys, size_t key_count,
                 row_ref **out) {
    return sort_first_rows(cx, scope, store, keys, key_count, SIZE_MAX, out);
}
