#include "exec/asof/sweep_plan.h"

enum { MOST_VISITS_PER_RIGHT_SEGMENT = 4 };

size_t right_segments_ended(const sweep_plan *sweep, cut time) {
    return time < INT64_MIN ? 0 : count_not_above(sweep->right_max_so_far, sweep->right_count, (int64_t)time);
}

size_t right_segments_begun(const sweep_plan *sweep, int64_t time) {
    return count_not_above(sweep->right_min_from_here, sweep->right_count, time);
}

static status minima_from_here(arena *scope, segment_list segments, int64_t ceiling, int64_t **out) {
    TRY(ALLOCATE(scope, *out, segments.count));
    for (size_t i = segments.count; i-- > 0;)
        (*out)[i] = ceiling = int64_min(ceiling, segments.items[i].min);
    return OK;
}

static status add_slices(arena *scope, sweep_plan *sweep, size_t segment_index, size_t parts, cut first_cut) {
    for (size_t part = 0; part < size_max(parts, 1); part++)
        TRY(PUSH(scope, &sweep->slices,
                 (planned_slice){.segment = segment_index, .part = part, .parts = parts, .first_cut = first_cut}));
    return OK;
}

/* Right segments that end between two left ones get slices of their own, so a long stretch is shared out and freed. */
static status add_right_stretches(arena *scope, sweep_plan *sweep, cut after, cut before) {
    for (size_t i = right_segments_ended(sweep, after); i < sweep->right_count && sweep->right_max_so_far[i] < before;
         i++)
        TRY(add_slices(scope, sweep, 0, 0, sweep->right_max_so_far[i]));
    return OK;
}

status sweep_plan_create(const asof_join *join, sweep_plan *out) {
    arena *scope = join->run->scope;
    segment_list left = join->left.segments, right = join->right.segments;
    *out = (sweep_plan){.right_count = right.count, .last_left = INT64_MIN};
    TRY(ALLOCATE(scope, out->right_max_so_far, right.count));
    for (size_t i = 0; i < right.count; i++)
        out->right_max_so_far[i] = int64_max(right.items[i].max, i ? out->right_max_so_far[i - 1] : INT64_MIN);
    TRY(minima_from_here(scope, right, INT64_MAX, &out->right_min_from_here));
    for (size_t i = 0; i < left.count; i++)
        out->last_left = int64_max(out->last_left, left.items[i].max);
    int64_t *left_cuts;
    TRY(minima_from_here(scope, left, out->last_left, &left_cuts));

    /* If a segment is shuffled within itself, each slice may visit all of it; so slices must not be too many. */
    size_t slice_rows = size_max(join->run->cx->settings->morsel_rows / 2,
                                 join->left.row_count / size_max(1, right.count) / MOST_VISITS_PER_RIGHT_SEGMENT);
    cut reached = (cut)INT64_MIN - 1;
    TRY(add_slices(scope, out, 0, 0, reached));
    for (size_t i = 0; i < left.count; i++) {
        TRY(add_right_stretches(scope, out, reached, left_cuts[i]));
        TRY(add_slices(scope, out, i, size_max(1, left.items[i].most_rows / size_max(1, slice_rows)), left_cuts[i]));
        reached =
            int64_max(left.items[i].max, left_cuts[i]) > reached ? int64_max(left.items[i].max, left_cuts[i]) : reached;
    }
    cut following = out->last_left;
    if (join->node->asof.nearest && left.count) {
        TRY(add_slices(scope, out, 0, 0, following));
        TRY(add_right_stretches(scope, out, following, INT64_MAX));
        following = INT64_MAX;
    }
    for (size_t i = out->slices.count; i-- > 0;) {
        planned_slice *planned = &out->slices.items[i];
        planned->next_cut = following;
        if (planned->part == 0) following = planned->first_cut;
    }
    return OK;
}

static cut cut_before_part(const planned_slice *planned, block_list blocks, size_t part) {
    if (part == 0) return planned->first_cut;
    cut earliest = planned->next_cut;
    for (size_t i = part * blocks.count / planned->parts; i < blocks.count; i++)
        if (!blocks.items[i].dead && blocks.items[i].rows.min < earliest) earliest = blocks.items[i].rows.min;
    return earliest;
}

void slice_extent(const planned_slice *planned, block_list segment_blocks, block_list *blocks, cut *from, cut *until) {
    *blocks = (block_list){0};
    *from = planned->first_cut;
    *until = planned->next_cut;
    if (planned->parts == 0) return;
    size_t first = planned->part * segment_blocks.count / planned->parts,
           end = (planned->part + 1) * segment_blocks.count / planned->parts;
    if (first < end) *blocks = (block_list){.items = segment_blocks.items + first, .count = end - first};
    *from = cut_before_part(planned, segment_blocks, planned->part);
    *until = cut_before_part(planned, segment_blocks, planned->part + 1);
}
