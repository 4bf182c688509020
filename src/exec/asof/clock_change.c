/* clock_change.c: the difference of two TIMESTAMPs is measured on the wall clock. Where clocks are put back, a farther
 * row can therefore seem nearer, and a limit on that difference has to be tested row by row. */
#include "exec/asof/asof.h"
#include "plan/tolerance.h"
#include "value/calendar.h"
#include "value/time_zone.h"

static int64_t instant_of(const asof_join *join, int64_t time) {
    int64_t ticks_per_second = type_is_nanosecond(join->right_time) ? NANOS_PER_SECOND : MICROS_PER_SECOND;
    return (is_forward(join) ? ~time : time) / ticks_per_second;
}

bool clock_changes_near(const asof_join *join, int64_t first_time, int64_t last_time) {
    int64_t first = instant_of(join, first_time), last = instant_of(join, last_time);
    zone_cursor clock = zone_cursor_of(join->node->asof.wall_clock);
    (void)zone_offset_at(&clock, int64_min(first, last) - LONGEST_SETBACK_SECONDS);
    return clock.until <= int64_max(first, last) + LONGEST_SETBACK_SECONDS;
}

status allow_for_clock_changes(asof_join *join) {
    side *right = &join->right;
    if (!join->node->asof.wall_clock) return OK;
    if (!right->has_segments) TRY(side_collect(right));
    segment times = side_extent(right);
    if (times.min > times.max || !clock_changes_near(join, times.min, times.max)) return OK;
    expr_list terms = {0};
    TRY(split_conjuncts(join->run->scope, join->node->asof.far_bound, &terms));
    TRY(split_conjuncts(join->run->scope, join->near_bound, &terms));
    TRY(split_conjuncts(join->run->scope, join->residual, &terms));
    join->near_bound = NULL;
    join->crosses_clock_change = true;
    return join_conjuncts(join->run->cx, join->run->scope, terms, &join->residual);
}
