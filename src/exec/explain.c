/* explain.c: EXPLAIN, and the counters behind EXPLAIN ANALYZE. */
#include "exec/operator.h"

typedef struct node_profile {
    stage base;
    const plan *node, *stand_in;
    atomic_size_t rows, morsels_read, spilled_bytes;
    double opening_seconds;
    text notes;
    scan_meter meter;
} node_profile;

typedef struct profile {
    LIST(node_profile *) nodes;
    arena *scope; /* which outlasts an operator that is freed early */
} profile;

static node_profile *find_profile(const profile *all, const plan *node) {
    for (size_t i = 0; all && i < all->nodes.count; i++)
        if (all->nodes.items[i]->node == node || all->nodes.items[i]->stand_in == node) return all->nodes.items[i];
    return NULL;
}

static status add_profile(profile *all, const plan *node, node_profile **out) {
    TRY(NEW(all->scope, *out, 1));
    (*out)->node = node;
    (*out)->notes.scope = all->scope;
    return PUSH(all->scope, &all->nodes, *out);
}

status explain_stand_in(execution *run, const plan *node, const plan *stand_in, size_t rows) {
    if (!run->profile) return OK;
    node_profile *found = find_profile(run->profile, node);
    if (!found) {
        TRY(add_profile(run->profile, node, &found));
        found->rows = rows;
    }
    found->stand_in = stand_in;
    return OK;
}

status explain_note(execution *run, const plan *node, const char *note) {
    node_profile *found = find_profile(run->profile, node);
    if (!found || run->is_part) return OK;
    text_format(&found->notes, "%s, ", note);
    return found->notes.failed ? ERR_OUT_OF_MEMORY : OK;
}

scan_meter *explain_meter(const execution *run, const plan *node) {
    node_profile *found = find_profile(run->profile, node);
    return found ? &found->meter : NULL;
}

atomic_size_t *explain_spill_meter(const execution *run, const plan *node) {
    node_profile *found = find_profile(run->profile, node);
    return found ? &found->spilled_bytes : NULL;
}

static status count_rows(ctx *cx, stage *self, const batch *rows, receiver *to) {
    ((node_profile *)self)->rows += rows->count;
    return emit(cx, to, rows);
}

static status count_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    ((node_profile *)self)->morsels_read++;
    return stage_read(cx, self, morsel, to);
}

static bool same_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const flow *input = ((const stage *)self)->input;
    return input->find_bounds(input, morsel, column, out);
}

static status sift_input(arena *scope, flow *self, const sieve *by) {
    flow *input = ((stage *)self)->input;
    return input->sift(scope, input, by);
}

status open_profiled(execution *run, const plan *node, status (*open)(execution *, const plan *, flow **), flow **out) {
    if (find_profile(run->profile, node)) return open(run, node, out); /* a node that runs again is counted once */
    node_profile *counters;
    TRY(add_profile(run->profile, node, &counters));
    double start = clock_seconds();
    flow *opened;
    TRY(open(run, node, &opened));
    counters->opening_seconds = clock_seconds() - start;
    stage_init(&counters->base, opened, count_rows);
    *out = &counters->base.base;
    (*out)->read = count_morsel;
    if (opened->sift) (*out)->sift = sift_input;
    if (opened->find_bounds) {
        (*out)->find_bounds = same_bounds;
        (*out)->most_rows = stage_most_rows;
    }
    return OK;
}

static void write_bytes_read(text *out, const scan_meter *meter) {
    bool is_small = meter->file_bytes < 1000000;
    double unit = is_small ? 1e3 : 1e6;
    text_format(out, ", %.1f of %.1f %s read", (double)meter->bytes_read / unit, (double)meter->file_bytes / unit,
                is_small ? "kB" : "MB");
}

static void write_node(text *out, const profile *measured, const plan *node, size_t depth) {
    text_repeat(out, ' ', 2 * depth);
    plan_describe(out, node);
    const node_profile *counters = find_profile(measured, node);
    if (counters) {
        str notes = {counters->notes.data, counters->notes.size};
        text_format(out, " [%.*s%zu rows", STR_ARGS(notes), (size_t)counters->rows);
        if (node->kind == PLAN_SCAN)
            text_format(out, ", %zu of %zu morsels", (size_t)counters->morsels_read, counters->base.base.morsel_count);
        if (counters->meter.file_bytes) write_bytes_read(out, &counters->meter);
        if (counters->spilled_bytes) text_format(out, ", %.1f MB spilled", (double)counters->spilled_bytes / 1e6);
        text_format(out, ", ready after %.3f s]", counters->opening_seconds);
    }
    text_append_char(out, '\n');
    for (size_t i = 0; i < node->inputs.count; i++)
        write_node(out, measured, plan_input(node, i), depth + 1);
}

static status discard(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    (void)cx;
    (void)sink;
    (void)morsel;
    (void)rows;
    return OK;
}

status explain_plan(ctx *cx, arena *scope, const plan *root, bool analyze, str *out) {
    profile measured = {.scope = scope};
    double start = clock_seconds();
    if (analyze) {
        flow *rows;
        TRY(open_plan(&(execution){.cx = cx, .scope = scope, .profile = &measured}, root, &rows));
        TRY(flow_run(cx, rows, discard, NULL));
    }
    text lines = {.scope = scope};
    write_node(&lines, &measured, root, 0);
    if (analyze) text_format(&lines, "Total %.3f s\n", clock_seconds() - start);
    return text_finish(&lines, out);
}
