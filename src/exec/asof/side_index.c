/* side_index.c: indexes a whole side on all threads.
 * Method: the keys' extents fix the cells. Rows are then scattered into buckets of consecutive cells, and each bucket
 *         is put in its place in cache. */
#include "exec/asof/scatter.h"

enum { MOST_BUCKETS = 2048 };

typedef struct index_job {
    piece_list pieces;
    time_index *index;
    size_t task_count;
    key_extent *extents; /* for each task, for each key */
    piece_list *buckets;
    cell_span *spans;
} index_job;

static status measure_stretch(ctx *cx, void *data, size_t task) {
    const index_job *job = data;
    key_extent *extents = job->extents + task * job->index->key_count;
    uint32_t *buffer;
    TRY(ALLOCATE(&cx->scratch, buffer, MAX_BATCH_ROWS));
    extents_clear(extents, job->index->key_count);
    size_t end = (task + 1) * job->pieces.count / job->task_count;
    for (size_t i = task * job->pieces.count / job->task_count; i < end; i++) {
        const piece *rows = &job->pieces.items[i];
        TRY(check_interrupt(cx));
        extents_widen(extents, piece_keys(cx, rows, buffer), rows->times, rows->count);
    }
    return OK;
}

static status measure_keys(ctx *cx, arena *temporary, size_t row_count, index_job *job) {
    size_t keys = job->index->key_count;
    job->task_count = size_min(cx->settings->threads, 1 + row_count / keys / 2);
    TRY(ALLOCATE(temporary, job->extents, job->task_count * keys));
    TRY(parallel_for(cx, job->task_count, measure_stretch, job));
    for (size_t task = 1; task < job->task_count; task++) {
        for (size_t key = 0; key < keys; key++) {
            key_extent *all = &job->extents[key], more = job->extents[task * keys + key];
            *all = (key_extent){int64_min(all->min, more.min), int64_max(all->max, more.max), all->count + more.count};
        }
    }
    extents_clear(job->extents, FIRST_KEY);
    return OK;
}

static status lay_out_spans(arena *temporary, const bucket_rule *rule, index_job *job) {
    const time_index *index = job->index;
    TRY(ALLOCATE(temporary, job->spans, rule->count));
    for (size_t bucket = 0, key = 0, entry = 0; bucket < rule->count; bucket++) {
        cell_span *cells = &job->spans[bucket];
        *cells = (cell_span){.first_cell = bucket << rule->cell_bits, .first_key = key, .first_entry = entry};
        cells->end_cell = size_min(index->cell_count, (bucket + 1) << rule->cell_bits);
        while (key < index->key_count && index->runs[key].first_cell <= cells->end_cell)
            key++;
        cells->end_key = key;
        entry += pieces_row_count(job->buckets[bucket]) + key - cells->first_key;
    }
    return OK;
}

static status place_bucket(ctx *cx, void *data, size_t bucket) {
    const index_job *job = data;
    index_rows rows;
    TRY(index_rows_gather(cx, &cx->scratch, job->buckets[bucket], 0, &rows));
    return time_index_fill(cx, &rows, job->spans[bucket], job->index);
}

static status index_in_buckets(side *s, arena *scope, arena *temporary, index_job *job) {
    ctx *cx = s->join->run->cx;
    job->index->key_count = key_count(s->join);
    TRY(measure_keys(cx, temporary, s->row_count, job));
    TRY(time_index_lay_out(cx, scope, job->extents, 0, job->index));
    size_t cells = job->index->cell_count;
    bucket_rule rule = {.runs = job->index->runs};
    rule.cell_bits = bit_width(size_max(cx->settings->morsel_rows / 4, cells / MOST_BUCKETS));
    rule.count = divide_up(cells, (size_t)1 << rule.cell_bits);
    TRY(scatter_side(s, &rule, temporary, &job->buckets));
    TRY(lay_out_spans(temporary, &rule, job));
    return parallel_for(cx, rule.count, place_bucket, job);
}

status side_index(side *s, arena *scope, time_index *out) {
    ctx *cx = s->join->run->cx;
    index_job job = {.index = out};
    arena_mark mark = arena_save(&cx->scratch);
    arena *temporary;
    TRY(arena_children(&cx->scratch, 1, &temporary));
    TRY(side_pieces(s, &job.pieces));
    if (s->row_count > asof_cached_rows(cx)) {
        TRY(index_in_buckets(s, scope, temporary, &job));
    } else {
        index_rows rows;
        TRY(index_rows_gather(cx, temporary, job.pieces, 0, &rows));
        TRY(time_index_build(cx, scope, &rows, key_count(s->join), out));
    }
    arena_rewind(&cx->scratch, mark);
    return OK;
}
