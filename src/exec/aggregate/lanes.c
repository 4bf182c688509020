/* lanes.c: aggregates morsels, as they stream by, into a few tables.
 * Memory:  the groups, once for each lane.
 * Threads: a lane for each worker. Where rounding could show which worker took which morsel, morsels are dealt to
 *          the lanes in turn instead, so that a query gives the same answer each time. */
#include "exec/aggregate/strategy.h"

#include <sched.h>

enum {
    UNGROUPED_LANES = 64,  /* they are tiny, and so many make the answer the same at any thread count */
    MORSELS_OF_GROUPS = 4, /* more groups than this outgrow the cache */
    MOST_ROWS_TO_SPLIT_PER_GROUP = 32,
};

typedef struct lanes {
    flow *input;
    spool *rest; /* of the rows, once the tables are full */
    group_table *tables;
    atomic_size_t *turns; /* how many morsels each lane has finished */
    size_t count;
    bool dealt;
    size_t first_task;
    new_groups_list *found; /* for each morsel */
    size_t first_morsel_rows;
} lanes;

typedef struct morsel_reader {
    group_table *table;
    new_groups_list *found;
    spool *rest;
    size_t rows;
} morsel_reader;

static size_t table_cost(const group_table *table, footprint need) {
    return table->keys ? pile_cost(&(pile){.row_count = table->count, .bytes = table->key_bytes}, need) : 0;
}

static status add_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    morsel_reader *reader = sink;
    spool *rest = reader->rest;
    if (rest->overflowed) return spool_add(cx, rest, morsel, rows);
    size_t cost = table_cost(reader->table, rest->need);
    TRY(group_table_add(cx, reader->table, rows, morsel_position(morsel) + reader->rows, reader->found));
    reader->rows += rows->count;
    cost = table_cost(reader->table, rest->need) - cost;
    if (cost) spool_charge(cx, rest, cost);
    return OK;
}

static status add_morsel(ctx *cx, void *job, size_t step) {
    lanes *all = job;
    size_t task = all->first_task + step;
    size_t morsel = all->input->backwards ? all->input->morsel_count - 1 - task : task;
    size_t lane = all->dealt ? task % all->count : cx->worker;
    while (all->dealt && atomic_load(&all->turns[lane]) != task / all->count) {
        TRY(check_interrupt(cx));
        sched_yield();
    }
    morsel_reader reader = {&all->tables[lane], &all->found[morsel], all->rest};
    all->rest->taken[morsel] = true;
    TRY(flow_read_morsel(cx, all->input, morsel, add_batch, &reader));
    if (morsel == 0) all->first_morsel_rows = reader.rows;
    atomic_fetch_add(&all->turns[lane], 1);
    return all->rest->overflowed ? STOP : OK;
}

static status add_morsels(ctx *cx, lanes *all, size_t first, size_t end) {
    all->first_task = first;
    return parallel_for(cx, end - first, add_morsel, all);
}

/* Judges by the first morsel. Splitting holds the rows, so it is only for groups that would take about as much memory
 * anyway. */
static bool has_many_groups(const ctx *cx, const lanes *all) {
    size_t seen = 0, rows = all->first_morsel_rows;
    for (size_t i = 0; i < all->found[0].count; i++)
        seen += all->found[0].items[i].keys.count;
    double groups = estimate_key_count(rows, seen);
    return groups > (double)(MORSELS_OF_GROUPS * cx->settings->morsel_rows) &&
           groups * MOST_ROWS_TO_SPLIT_PER_GROUP > (double)all->input->row_estimate;
}

status group_in_lanes(execution *run, const grouping *what, spool *rest, size_t *morsels_read, new_groups_list *out) {
    ctx *cx = run->cx;
    flow *input = rest->source;
    size_t total = input->morsel_count;
    lanes all = {.input = input, .rest = rest, .count = cx->settings->threads};
    all.dealt = input->backwards || grouping_has(what, aggregate_rounds);
    if (all.dealt && what->keys.count == 0) all.count = size_min(UNGROUPED_LANES, total + 1);
    TRY(group_tables_create(cx, run->scope, what, all.count, &all.tables));
    for (size_t i = 0; i < all.count; i++)
        all.tables[i].may_regroup = what->keys.count == 0 && total > 1;
    TRY(NEW(run->scope, all.turns, all.count));
    TRY(NEW(run->scope, all.found, total));

    bool may_split = what->keys.count > 0 && !input->backwards && total > MORSELS_OF_GROUPS * all.count;
    *morsels_read = may_split ? all.count : total;
    TRY(add_morsels(cx, &all, 0, *morsels_read));
    if (may_split && !rest->overflowed && !has_many_groups(cx, &all)) {
        TRY(add_morsels(cx, &all, *morsels_read, total));
        *morsels_read = total;
    }
    return append_groups(run->scope, all.found, total, out);
}
