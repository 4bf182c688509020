/* scatter.c: one pass, with no histogram.
 * Method:  records gather in a small buffer for each bucket, and leave as whole cache lines, bypassing the cache.
 * Threads: each takes one stretch of the input and fills pages of its own, so a bucket keeps the input's order. */
#include "exec/asof/scatter.h"

#include <stdlib.h>

enum {
    BUCKET_ROWS = 12 << 10, /* of the side that is indexed */
    MOST_BUCKETS = 2048,
    MOST_KEYS_BY_TIME = 1 << 14,
    CELL_BITS = 14,
    SAMPLES_PER_BUCKET = 16,
    BUFFER_RECORDS = 32,
    MOST_PAGE_RECORDS = 1024,
};

static int compare_times(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

/* Cells span the bulk of a sample, so that a few far-off times do not crowd the rest into one. */
static status divide_time(const side *sampled, bucket_rule *rule) {
    execution *run = sampled->join->run;
    size_t count = rule->count * SAMPLES_PER_BUCKET;
    int64_t *samples;
    TRY(NEW(run->scope, samples, count));
    for (size_t i = 0; i < count && sampled->blocks.count; i++) {
        const piece *rows = &sampled->blocks.items[i * sampled->blocks.count / count].rows;
        samples[i] = rows->times[i * 2654435761U % rows->count];
    }
    qsort(samples, count, sizeof *samples, compare_times);
    size_t margin = count / 64;
    uint64_t range = (uint64_t)samples[count - 1 - margin] - (uint64_t)samples[margin];
    int128 min = (int128)samples[margin] - range / 16, max = (int128)samples[count - 1 - margin] + range / 16;
    rule->cells.min = min < samples[0] ? samples[0] : (int64_t)min;
    range = (uint64_t)(max > samples[count - 1] ? samples[count - 1] : (int64_t)max) - (uint64_t)rule->cells.min;
    rule->cells.shift = bit_width(range) > CELL_BITS ? bit_width(range) - CELL_BITS : 0;
    rule->cells.last_cell = (uint32_t)(range >> rule->cells.shift);
    TRY(ALLOCATE(run->scope, rule->bucket_of_cell, rule->cells.last_cell + 1U));
    for (size_t cell = 0, below = 0; cell <= rule->cells.last_cell; cell++) {
        while (below + 1 < count && run_cell(rule->cells, samples[below]) < cell)
            below++;
        rule->bucket_of_cell[cell] = (uint16_t)(below / SAMPLES_PER_BUCKET);
    }
    return OK;
}

status bucket_rule_choose(asof_join *join, bucket_rule *out) {
    const settings *options = join->run->cx->settings;
    const side *smaller = join->left.row_count <= join->right.row_count ? &join->left : &join->right;
    size_t bucket_rows = size_min(BUCKET_ROWS, options->morsel_rows);
    size_t wanted = size_min(MOST_BUCKETS, size_max(4 * options->threads, smaller->row_count / bucket_rows));
    *out =
        (bucket_rule){.count = wanted, .by_time = key_count(join) <= size_min(MOST_KEYS_BY_TIME, options->morsel_rows)};
    if (out->by_time) return divide_time(smaller, out);
    out->key_bits = bit_width(wanted - 1);
    out->count = (size_t)1 << out->key_bits;
    return OK;
}

typedef struct scatter_job {
    const bucket_rule *rule;
    piece_list input;
    size_t task_count, page_records;
    arena *arenas;     /* for each task */
    piece_list *pages; /* for each task, for each bucket */
} scatter_job;

typedef struct page_cursor {
    record *next, *end;
} page_cursor;

typedef struct scatterer {
    const scatter_job *job;
    const asof_kernels *kernels;
    arena *home;
    piece_list *pages;
    page_cursor *cursors;
    record *buffers;
    uint8_t *buffered;
} scatterer;

static void close_page(const scatterer *w, size_t bucket) {
    piece_list pages = w->pages[bucket];
    if (pages.count == 0) return;
    piece *last = &pages.items[pages.count - 1];
    last->count = (size_t)(w->cursors[bucket].next - last->records);
}

static status flush_buffer(scatterer *w, size_t bucket, size_t count) {
    page_cursor *cursor = &w->cursors[bucket];
    if (cursor->next == cursor->end) {
        char *page;
        close_page(w, bucket);
        TRY(ALLOCATE(w->home, page, w->job->page_records * sizeof(record) + CACHE_LINE));
        cursor->next = (record *)(page + -(uintptr_t)page % CACHE_LINE);
        cursor->end = cursor->next + w->job->page_records;
        TRY(PUSH(w->home, &w->pages[bucket], (piece){.records = cursor->next}));
    }
    w->kernels->stream_records(cursor->next, w->buffers + bucket * BUFFER_RECORDS, BUFFER_RECORDS);
    cursor->next += count;
    return OK;
}

/* Dead rows go to one bucket past the last, which is never flushed. */
static void assign_buckets(const scatterer *w, piece_view *view, size_t count, uint16_t *restrict buckets) {
    static const uint32_t one_run[MAX_BATCH_ROWS] = {0};
    const bucket_rule *rule = w->job->rule;
    const uint32_t *keys = view->keys;
    uint16_t dead = (uint16_t)rule->count;
    if (rule->by_time) {
        uint32_t cells[MAX_BATCH_ROWS];
        w->kernels->find_cells(&rule->cells, one_run, view->times, count, 0, cells);
        for (size_t i = 0; i < count; i++)
            buckets[i] = rule->bucket_of_cell[cells[i]];
        for (size_t i = 0; i < count; i++)
            buckets[i] = keys[i] < FIRST_KEY ? dead : buckets[i];
        return;
    }
    if (rule->runs) {
        uint32_t cells[MAX_BATCH_ROWS];
        w->kernels->find_cells(rule->runs, keys, view->times, count, 0, cells);
        for (size_t i = 0; i < count; i++)
            buckets[i] = keys[i] < FIRST_KEY ? dead : (uint16_t)(cells[i] >> rule->cell_bits);
        view->keys = memcpy(view->key_buffer, cells, count * sizeof *cells);
        return;
    }
    unsigned bits = rule->key_bits;
    for (size_t i = 0; i < count; i++)
        buckets[i] = keys[i] < FIRST_KEY ? dead : (uint16_t)(keys[i] & (dead - 1U));
    for (size_t i = 0; i < count; i++)
        view->key_buffer[i] = (keys[i] >> bits) + FIRST_KEY;
    view->keys = view->key_buffer;
}

static status scatter_rows(scatterer *w, const piece_view *view, const uint16_t *buckets, size_t count) {
    record *restrict buffers = w->buffers;
    uint8_t *restrict buffered = w->buffered;
    const int64_t *times = view->times;
    const uint32_t *keys = view->keys, *tags = view->tags;
    for (size_t i = 0; i < count; i++) {
        size_t bucket = buckets[i], slot = buffered[bucket];
        buffers[bucket * BUFFER_RECORDS + slot] = (record){times[i], keys[i], tags[i]};
        buffered[bucket] = (uint8_t)((slot + 1) % BUFFER_RECORDS);
        if (slot == BUFFER_RECORDS - 1 && bucket < w->job->rule->count) TRY(flush_buffer(w, bucket, BUFFER_RECORDS));
    }
    return OK;
}

static status scatter_stretch(ctx *cx, void *data, size_t task) {
    const scatter_job *job = data;
    size_t bucket_count = job->rule->count;
    scatterer w = {job, KERNELS(cx, asof_kernels), &job->arenas[task], job->pages + task * bucket_count};
    piece_view *view;
    uint16_t *buckets;
    TRY(ALLOCATE(&cx->scratch, w.buffers, (bucket_count + 2) * BUFFER_RECORDS));
    w.buffers += -(uintptr_t)w.buffers % CACHE_LINE / sizeof(record);
    TRY(NEW(&cx->scratch, w.buffered, bucket_count + 1));
    TRY(NEW(&cx->scratch, w.cursors, bucket_count));
    TRY(ALLOCATE(&cx->scratch, view, 1));
    TRY(ALLOCATE(&cx->scratch, buckets, MAX_BATCH_ROWS));
    size_t end = (task + 1) * job->input.count / job->task_count;
    for (size_t i = task * job->input.count / job->task_count; i < end; i++) {
        const piece *rows = &job->input.items[i];
        TRY(check_interrupt(cx));
        piece_open(cx, rows, view);
        assign_buckets(&w, view, rows->count, buckets);
        TRY(scatter_rows(&w, view, buckets, rows->count));
    }
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        if (w.buffered[bucket]) TRY(flush_buffer(&w, bucket, w.buffered[bucket]));
        close_page(&w, bucket);
    }
    w.kernels->finish_streaming();
    return OK;
}

status scatter_side(side *s, const bucket_rule *rule, arena *scope, piece_list **out) {
    ctx *cx = s->join->run->cx;
    scatter_job job = {.rule = rule, .task_count = size_min(cx->settings->threads, size_max(1, s->segments.count))};
    size_t quarter_share = s->row_count / job.task_count / rule->count / 4;
    job.page_records = size_min(MOST_PAGE_RECORDS, (quarter_share / BUFFER_RECORDS + 1) * BUFFER_RECORDS);
    TRY(side_pieces(s, &job.input));
    TRY(arena_children(scope, job.task_count, &job.arenas));
    TRY(NEW(scope, job.pages, job.task_count * rule->count));
    TRY(parallel_for(cx, job.task_count, scatter_stretch, &job));
    for (size_t bucket = 0; bucket < rule->count; bucket++) {
        for (size_t task = 1; task < job.task_count; task++) {
            piece_list more = job.pages[task * rule->count + bucket];
            for (size_t i = 0; i < more.count; i++)
                TRY(PUSH(scope, &job.pages[bucket], more.items[i]));
        }
    }
    *out = job.pages;
    return OK;
}
