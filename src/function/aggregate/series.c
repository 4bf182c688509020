#include "function/aggregate/series.h"

#include "base/pacing.h"
#include "base/sorting.h"
#include "value/temporal.h"

static const series_rule *rule_of(const expr *call) {
    return call->detail;
}

static status read_sample(const aggregation *in, const aggregate_rows *rows, size_t row, series_sample *out) {
    const vector *values = &rows->operands[0];
    *out = (series_sample){.time = ((const int64_t *)rows->operands[1].data)[row], .position = rows->position + row};
    if (values->type.id == TYPE_DOUBLE)
        out->value.real = ((const double *)values->data)[row];
    else if (type_storage(values->type) == STORE_INT64)
        out->value.exact = ((const int64_t *)values->data)[row];
    else
        out->value.exact = vector_scalar(values, row).decimal;
    return rule_of(in->call)->check ? rule_of(in->call)->check(in, out->value) : OK;
}

static bool comes_before(const series_sample *a, const series_sample *b) {
    return a->time < b->time || (a->time == b->time && a->position < b->position);
}

static void extend_run(const expr *call, series_run *run, const series_sample *next) {
    if (run->first.position)
        rule_of(call)->add_pair(call, &run->last, next, &run->total);
    else
        run->first = *next;
    run->last = *next;
}

static status finish_run(const aggregation *in, void *state, datum *out) {
    const series_run *whole = state;
    *out = NULL_DATUM;
    return whole->first.position ? rule_of(in->call)->finish(in, whole, out) : OK;
}

/* In a window that is ordered by the time, rows come in order and states that merge are neighbours. */

static status update_runs(const aggregation *in, void *states, const aggregate_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        series_sample next;
        if (is_skipped(rows, row)) continue;
        TRY(read_sample(in, rows, row, &next));
        extend_run(in->call, (series_run *)states + group_of(rows, row), &next);
    }
    return OK;
}

static void merge_runs(const aggregation *in, void *into, const void *from) {
    series_run joined = *(series_run *)into, later = *(const series_run *)from;
    if (!later.first.position) return;
    if (!joined.first.position || comes_before(&later.first, &joined.first)) {
        later = joined;
        joined = *(const series_run *)from;
    }
    if (later.first.position) {
        extend_run(in->call, &joined, &later.first);
        joined.last = later.last;
        if (rule_of(in->call)->sums_exactly)
            add_exactly(&joined.total, later.total.exact);
        else
            joined.total.real += later.total.real;
    }
    *(series_run *)into = joined;
}

static const aggregate_methods run_methods = {.state_size = sizeof(series_run),
                                              .archive = archive_plain_state,
                                              .update = update_runs,
                                              .merge = merge_runs,
                                              .finish = finish_run,
                                              .rounds = true};

/* Anywhere else a later row may fall between two earlier ones. */

typedef struct series {
    LIST(series_sample) samples;
    size_t summed; /* so many of them are in `run`, and in order */
    series_run run;
} series;

static status keep_samples(const aggregation *in, void *states, const aggregate_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        series_sample next;
        if (is_skipped(rows, row)) continue;
        TRY(read_sample(in, rows, row, &next));
        TRY(PUSH(in->scope, &((series *)states + group_of(rows, row))->samples, next));
    }
    return OK;
}

static int compare_samples(const void *first, const void *second, void *unused) {
    (void)unused;
    return comes_before(first, second) ? -1 : 1;
}

static status finish_series(const aggregation *in, void *state, datum *out) {
    series *all = state;
    series_sample *samples = all->samples.items;
    size_t in_order = size_max(all->summed, 1);
    while (in_order < all->samples.count && samples[in_order - 1].time <= samples[in_order].time)
        in_order++;
    if (in_order < all->samples.count) {
        /* Rows come in input order, but a position may be used twice when some are filtered out. */
        for (size_t i = 0; i < all->samples.count; i++)
            samples[i].position = i + 1;
        TRY(sort_items(in->cx, samples, all->samples.count, sizeof *samples, compare_samples, NULL));
        all->summed = 0;
        all->run = (series_run){0};
    }
    for (; all->summed < all->samples.count; all->summed++) {
        TRY(check_interrupt_at(in->cx, all->summed));
        extend_run(in->call, &all->run, &samples[all->summed]);
    }
    return finish_run(in, &all->run, out);
}

static void archive_series(archive *a, const expr *call, void *state) {
    (void)call;
    ARCHIVE_PLAIN_LIST(a, ((series *)state)->samples);
}

static const function in_time_order = {AGGREGATE("series in order", run_methods), .flags = FN_STRICT | FN_INTERNAL};

const aggregate_methods series_methods = {.state_size = sizeof(series),
                                          .archive = archive_series,
                                          .update = keep_samples,
                                          .finish = finish_series,
                                          .when_ordered = &in_time_order};

status bind_series_time(binding *b) {
    type t = bind_arg(b, 1)->type;
    if (type_is_timestamp(t)) return OK;
    if (t.id == TYPE_DATE) return bind_cast_arg(b, 1, type_of(TYPE_TIMESTAMP_NTZ));
    if (type_is_integral(t) || t.id == TYPE_VOID) return bind_cast_arg(b, 1, type_of(TYPE_BIGINT));
    return bind_fail_arg_type(b, 1, "a timestamp, a date or an integer");
}

int64_t series_ticks_per_unit(const expr *call) {
    type t = call->args.items[1]->type;
    return type_is_timestamp(t) ? ticks_per_second(t) : 1;
}
