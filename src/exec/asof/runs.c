/* runs.c: both sides are grouped by key already, and in time order within a key.
 * Method: the right side's runs, where they lie, are the index. Each run of left rows is merged with its key's. */
#include "exec/asof/asof.h"

enum { LEAST_RUN_ROWS = 32, SAMPLED_BLOCKS = 16 };

typedef struct run_of_key {
    const int64_t *times, *payload;
    uint32_t count, key;
    rank first_rank;
} run_of_key;

typedef LIST(run_of_key) run_list;

typedef struct run_index {
    asof_join *join;
    run_list *found; /* in each segment */
    atomic_bool scattered;
    uint32_t *key_starts;
    run_of_key *runs;    /* by key, then time */
    int64_t *run_starts; /* their first times */
} run_index;

static bool looks_grouped(ctx *cx, const side *s) {
    size_t rows = 0, changes = 0, step = divide_up(s->blocks.count, SAMPLED_BLOCKS);
    for (size_t i = 0; i < s->blocks.count; i += step) {
        const piece *sample = &s->blocks.items[i].rows;
        rows += sample->count;
        changes += sample->keys ? KERNELS(cx, asof_kernels)->count_changes(sample->keys, sample->count) : 0;
        for (size_t row = 1; !sample->sorted && row < sample->count; row++)
            changes += sample->times[row] < sample->times[row - 1];
    }
    return changes <= rows / LEAST_RUN_ROWS;
}

/* The rows from `start` that have one key and ascending times. */
static run_of_key run_at(ctx *cx, const piece *rows, size_t start) {
    size_t end = start + 1;
    if (start == 0 && rows->sorted &&
        (!rows->keys || !KERNELS(cx, asof_kernels)->count_changes(rows->keys, rows->count)))
        end = rows->count;
    while (end < rows->count && rows->times[end] >= rows->times[end - 1] &&
           (!rows->keys || rows->keys[end] == rows->keys[start]))
        end++;
    return (run_of_key){rows->times + start, rows->payload ? rows->payload + start : NULL, (uint32_t)(end - start),
                        piece_key(rows, start), rows->first_tag + (rank)start};
}

static status find_runs(ctx *cx, void *job, size_t task) {
    run_index *index = job;
    const segment *part = &index->join->right.segments.items[task];
    run_list *found = &index->found[task];
    for (size_t i = 0; i < part->blocks.count; i++) {
        const piece *rows = &part->blocks.items[i].rows;
        for (size_t start = 0; start < rows->count;) {
            run_of_key next = run_at(cx, rows, start);
            if (next.key != DEAD_RIGHT_KEY) TRY(PUSH(&index->join->arenas[cx->worker], found, next));
            start += next.count;
        }
    }
    if (found->count <= part->blocks.count + part->most_rows / 2) return OK;
    index->scattered = true;
    return STOP;
}

/* Sets `scattered` if some key's runs are not in time order. */
static status order_runs(arena *scope, run_index *index) {
    size_t keys = key_count(index->join), segments = index->join->right.segments.count;
    uint32_t *starts;
    TRY(NEW(scope, starts, keys + 2));
    for (size_t part = 0; part < segments; part++)
        for (size_t i = 0; i < index->found[part].count; i++)
            starts[index->found[part].items[i].key + 2]++;
    for (size_t key = 2; key < keys + 2; key++)
        starts[key] += starts[key - 1];
    size_t total = starts[keys + 1];
    TRY(ALLOCATE(scope, index->runs, total));
    TRY(ALLOCATE(scope, index->run_starts, total));
    for (size_t part = 0; part < segments; part++)
        for (size_t i = 0; i < index->found[part].count; i++)
            index->runs[starts[index->found[part].items[i].key + 1]++] = index->found[part].items[i];
    for (size_t i = 0; i < total; i++) {
        const run_of_key *run = &index->runs[i];
        index->run_starts[i] = run->times[0];
        if (i > 0 && run[-1].key == run->key && run[-1].times[run[-1].count - 1] > run->times[0])
            index->scattered = true;
    }
    index->key_starts = starts;
    return OK;
}

static contender first_row_of(const run_of_key *run) {
    return (contender){run->times[0], run->first_rank};
}

/* Each match is in `right`, and the row after it is too, or else is `next`. */
static void take_nearer(bool is_real, const int64_t *times, size_t count, run_of_key right, contender next,
                        rank *restrict matches) {
    for (size_t i = 0; i < count; i++) {
        size_t row = matches[i] - right.first_rank;
        if (row + 1 < right.count)
            matches[i] += later_is_nearer(is_real, right.times[row], times[i], right.times[row + 1]);
        else
            matches[i] = nearer_of(is_real, times[i], (neighbours){{right.times[row], matches[i]}, next});
    }
}

static void merge_run(ctx *cx, const run_index *index, run_of_key left, rank *matches) {
    size_t first = index->key_starts[left.key], run_count = index->key_starts[left.key + 1] - first;
    const int64_t *starts = index->run_starts + first;
    const ruler *nearest = nearest_ruler(index->join);
    for (size_t done = 0, count; done < left.count; done += count) {
        const int64_t *times = left.times + done;
        size_t begun = count_not_above(starts, run_count, times[0]);
        count = left.count - done;
        if (begun < run_count) count = count_below(times, count, starts[begun]);
        contender next = nearest && begun < run_count ? first_row_of(&index->runs[first + begun]) : (contender){0};
        if (begun == 0) {
            KERNELS(cx, asof_kernels)->fill((rank)next.tag, 0, count, matches + done);
            continue;
        }
        const run_of_key *right = &index->runs[first + begun - 1];
        size_t passed = count_not_above(right->times, right->count, times[0]);
        piece rest = {.count = right->count - passed,
                      .times = right->times + passed,
                      .payload = right->payload ? right->payload + passed : NULL};
        KERNELS(cx, asof_kernels)
            ->merge_counts(times, count, &rest, right->first_rank - 1 + (rank)passed, matches + done);
        if (nearest) take_nearer(nearest->is_real, times, count, *right, next, matches + done);
    }
}

static status merge_block(ctx *cx, const void *state, const block *left, const rank **out) {
    rank *matches;
    TRY(ALLOCATE(&cx->scratch, matches, left->rows.count));
    for (size_t start = 0; start < left->rows.count;) {
        run_of_key next = run_at(cx, &left->rows, start);
        merge_run(cx, state, next, matches + start);
        start += next.count;
    }
    *out = matches;
    return OK;
}

status open_runs(asof_join *join, flow **out) {
    execution *run = join->run;
    *out = NULL;
    if (!looks_grouped(run->cx, &join->left) || !looks_grouped(run->cx, &join->right)) return OK;
    run_index *index;
    TRY(NEW(run->scope, index, 1));
    index->join = join;
    TRY(NEW(run->scope, index->found, join->right.segments.count));
    TRY(parallel_for(run->cx, join->right.segments.count, find_runs, index));
    if (!index->scattered) TRY(order_runs(run->scope, index));
    if (index->scattered) return OK;
    row_store right;
    TRY(side_store(&join->right, &right));
    return open_matched(join, &right, merge_block, index, out);
}
