/* partition.c: input in no order is scattered into buckets, and each bucket is joined in cache.
 * Method:  by time when keys are few, which no hot key can skew, and by key when they are many.
 * Memory:  16 bytes a row, beside the columns that are needed later.
 * Threads: each takes consecutive buckets. By time, its misses are settled from the earlier ones' last rows. */
#include "exec/asof/partition_nearest.h"
#include "exec/asof/scatter.h"

enum { TASKS_PER_THREAD = 8 };

typedef struct miss {
    uint32_t position, key;
} miss;

typedef struct bucket_range {
    rank *latest; /* of each key, over these buckets */
    LIST(miss) misses;
} bucket_range;

typedef struct partitioned {
    bucket_rule rule;
    piece_list *left, *right;
    size_t key_count, range_count;
    bucket_range *ranges;
    const ruler *nearest;
    seam *seams; /* for each range, in place of its misses, when NEAREST goes by time */
    arena *arenas;
    rank *matches; /* by position */
} partitioned;

static status join_bucket(ctx *cx, const partitioned *job, size_t bucket, bucket_range *range) {
    slice rows = {job->left[bucket], job->right[bucket], job->key_count, job->rule.by_time,
                  INT64_MAX,         job->nearest,       INT64_MAX};
    slice_result found;
    if (rows.left.count == 0 && (!rows.passes_on || rows.right.count == 0)) return OK;
    TRY(slice_join(cx, &rows, &found));
    seam *so_far = job->seams ? &job->seams[range - job->ranges] : NULL;
    if (so_far) TRY(place_open_rows(cx, rows.left, found.open));
    const rank *next = found.matches;
    for (const piece *page = rows.left.items; page < rows.left.items + rows.left.count; page++) {
        for (const record *row = page->records; row < page->records + page->count; row++) {
            if (row + PREFETCH_ROWS / 2 < page->records + page->count)
                PREFETCH(&job->matches[row[PREFETCH_ROWS / 2].tag]);
            rank match = *next++;
            if (rows.passes_on && !so_far) {
                match |= range->latest[row->key] & -(rank)(match == 0);
                if (!match) TRY(PUSH(&job->arenas[cx->worker], &range->misses, (miss){row->tag, row->key}));
            }
            job->matches[row->tag] = match;
        }
    }
    if (so_far) return seam_extend(&job->arenas[cx->worker], so_far, &rows, &found, job->matches);
    for (size_t key = 0; rows.passes_on && key < job->key_count; key++)
        range->latest[key] = found.latest[key] ? found.latest[key] : range->latest[key];
    return OK;
}

static status join_range(ctx *cx, void *data, size_t task) {
    const partitioned *job = data;
    bucket_range *range = &job->ranges[task];
    if (job->rule.by_time) TRY(NEW(&job->arenas[cx->worker], range->latest, job->key_count));
    size_t end = (task + 1) * job->rule.count / job->range_count;
    for (size_t bucket = task * job->rule.count / job->range_count; bucket < end; bucket++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(join_bucket(cx, job, bucket, range));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static void settle_misses(const partitioned *job) {
    rank *earlier = job->ranges[0].latest;
    for (const bucket_range *range = job->ranges + 1; range < job->ranges + job->range_count; range++) {
        for (size_t i = 0; i < range->misses.count; i++)
            job->matches[range->misses.items[i].position] = earlier[range->misses.items[i].key];
        for (size_t key = 0; key < job->key_count; key++)
            earlier[key] = range->latest[key] ? range->latest[key] : earlier[key];
    }
}

static status match_all(asof_join *join, arena *temporary, partitioned *job) {
    ctx *cx = join->run->cx;
    TRY(bucket_rule_choose(join, &job->rule));
    job->key_count = job->rule.by_time ? key_count(join) : (key_count(join) >> job->rule.key_bits) + 1 + FIRST_KEY;
    job->range_count = size_min(job->rule.count, TASKS_PER_THREAD * cx->settings->threads);
    TRY(scatter_side(&join->left, &job->rule, temporary, &job->left));
    TRY(scatter_side(&join->right, &job->rule, temporary, &job->right));
    TRY(NEW(temporary, job->ranges, job->range_count));
    TRY(arena_children(temporary, cx->settings->threads, &job->arenas));
    job->nearest = nearest_ruler(join);
    if (job->nearest && job->rule.by_time) TRY(NEW(temporary, job->seams, job->range_count));
    TRY(parallel_for(cx, job->range_count, join_range, job));
    if (job->seams)
        TRY(seams_close(temporary, job->nearest, job->seams, job->range_count, job->key_count, job->matches));
    else if (job->rule.by_time)
        settle_misses(job);
    return explain_note(join->run, join->node, job->rule.by_time ? "by time" : "by key");
}

status open_partitioned(asof_join *join, flow **out) {
    arena *scope = join->run->scope, *temporary;
    partitioned job = {0};
    row_store right;
    TRY(side_collect(&join->left));
    TRY(side_collect(&join->right));
    TRY(NEW(scope, job.matches, join->left.row_count));
    TRY(arena_children(scope, 1, &temporary));
    TRY(match_all(join, temporary, &job));
    arena_free(temporary);
    TRY(side_store(&join->right, &right));
    return open_matched(join, &right, find_by_position, job.matches, out);
}
