/* stateful.c: the node around a stateful operator. It gathers the operands, and turns late rows away. */
#include "function/evaluate.h"
#include "stream/operator/graph.h"
#include "stream/operator/keyed_state.h"
#include "stream/operator/time_kernels.h"
#include "stream/operator/waiting_rows.h"

enum {
    MORSELS_PER_WAVE = 8, /* for each thread */
    MOST_WAITING_BYTES = 64 << 20,
    WAITING_SHARE_OF_BUDGET = 16,
};

typedef struct stateful_node {
    graph_node base;
    int64_t acted_on[2]; /* for each input: the watermark of the last step, which judges this one's rows */
    atomic_size_t late_rows;
} stateful_node;

typedef struct gatherer {
    stateful_node *node;
    operator_input *input;
    step_rows from;
    int64_t late_limit;
    size_t first_morsel;
    timed_batch_list *morsels;
    keeper *keepers; /* for each worker */
} gatherer;

static bool is_late(const gatherer *job, int64_t time) {
    return time == NO_WATERMARK ? !job->input->keeps_untimed : time <= job->late_limit;
}

static status report_late(ctx *cx, const gatherer *job, const batch *rows, const uint32_t *late, size_t count) {
    dataflow_output *output = job->node->base.owner->output;
    batch picked;
    job->node->late_rows += count;
    if (!output->take_late) return OK;
    TRY(batch_take(&cx->scratch, rows, late, count, &picked));
    TRY(batch_unstable(&cx->scratch, &picked, &picked));
    return output->take_late(cx, output, job->input->from->columns, &picked);
}

static status drop_late_rows(ctx *cx, const gatherer *job, const batch *rows, batch *operands) {
    vector *timestamps = &operands->columns[job->input->time_column];
    const int64_t *times;
    TRY(vector_flatten(&cx->scratch, timestamps, timestamps));
    TRY(event_times(&cx->scratch, timestamps, &times));
    if (KERNELS(cx, time_kernels)->range(times, rows->count).min > job->late_limit) return OK;
    uint32_t *late, *timely;
    size_t late_count = 0;
    TRY(ALLOCATE(&cx->scratch, late, rows->count));
    TRY(ALLOCATE(&cx->scratch, timely, rows->count));
    for (uint32_t i = 0; i < rows->count; i++) {
        late[late_count] = timely[i - late_count] = i;
        late_count += is_late(job, times[i]);
    }
    if (late_count == 0) return OK;
    TRY(report_late(cx, job, rows, late, late_count));
    return batch_take(&cx->scratch, operands, timely, rows->count - late_count, operands);
}

/* Work on a dictionary is done for all its entries, which does not pay for a few rows. */
static status flatten_sparse_dictionaries(ctx *cx, size_t step_size, batch *rows) {
    for (vector *values = rows->columns; values < rows->columns + rows->width; values++)
        if (values->form == FORM_DICTIONARY && values->dictionary->count > step_size)
            TRY(vector_flatten(&cx->scratch, values, values));
    return OK;
}

static status gather_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    const gatherer *job = sink;
    const operator_input *input = job->input;
    keeper *holder = &job->keepers[cx->worker];
    frame values = frame_of(rows, input->from->columns);
    timed_batch kept = {.lane = job->from.lanes ? job->from.lanes[morsel] : 0};
    TRY(evaluate_list(cx, input->operands, &values, &kept.rows));
    if (input->has_time) TRY(drop_late_rows(cx, job, rows, &kept.rows));
    if (kept.rows.count == 0) return OK;
    TRY(flatten_sparse_dictionaries(cx, job->from.rows->row_estimate, &kept.rows));
    TRY(batch_keep(holder, &kept.rows, &kept.rows));
    if (input->has_time) TRY(event_times(holder->scope, &kept.rows.columns[input->time_column], &kept.times));
    return PUSH(holder->scope, &job->morsels[morsel - job->first_morsel], kept);
}

static status gather_morsels(ctx *cx, arena *scope, gatherer *job, size_t end) {
    size_t count = end - job->first_morsel;
    job->input->batches = (timed_batch_list){0};
    if (count == 0) return OK;
    arena *arenas = scope;
    size_t workers = count > 1 ? cx->settings->threads : 1;
    if (workers > 1) TRY(arena_children(scope, workers, &arenas));
    TRY(NEW(scope, job->keepers, workers));
    for (size_t i = 0; i < workers; i++)
        job->keepers[i].scope = &arenas[i];
    TRY(NEW(scope, job->morsels, count));
    TRY(flow_run_range(cx, job->from.rows, job->first_morsel, end, gather_batch, job));
    for (size_t morsel = 0; morsel < count; morsel++)
        for (size_t i = 0; i < job->morsels[morsel].count; i++)
            TRY(PUSH(scope, &job->input->batches, job->morsels[morsel].items[i]));
    return OK;
}

static status absorb_in_waves(const operator_step *in, stream_operator *op, gatherer *job) {
    size_t total = job->from.rows->morsel_count, per_wave = MORSELS_PER_WAVE * in->cx->settings->threads;
    arena *wave;
    TRY(arena_children(in->scope, 1, &wave));
    for (; job->first_morsel < total; job->first_morsel += per_wave) {
        TRY(gather_morsels(in->cx, wave, job, size_min(job->first_morsel + per_wave, total)));
        TRY(op->methods->absorb(in, op));
        arena_rewind(wave, (arena_mark){0});
    }
    job->input->batches = (timed_batch_list){0};
    return OK;
}

static status take_input(const operator_step *in, stateful_node *node, size_t index) {
    stream_operator *op = node->base.stateful;
    graph_node *below = node->base.inputs.items[index];
    gatherer job = {node, &op->inputs[index], .late_limit = node->acted_on[index]};
    TRY(below->methods->open_step(in->cx, below, &job.from));
    if (op->methods->absorb && index == 0)
        TRY(absorb_in_waves(in, op, &job));
    else
        TRY(gather_morsels(in->cx, in->scope, &job, job.from.rows->morsel_count));
    settle_node(below);
    int64_t watermark = int64_max(job.late_limit, shift_watermark(below->watermark, -job.input->lag));
    job.input->watermark = node->acted_on[index] = watermark;
    if (watermark != FINAL_WATERMARK || !node->base.owner->options.can_restart)
        job.input->resumed = int64_max(job.input->resumed, watermark);
    op->watermark = int64_min(op->watermark, watermark);
    return OK;
}

static void pause_leader(const ctx *cx, const graph_node *node) {
    const operator_input *inputs = node->stateful->inputs;
    size_t leader = inputs[1].watermark > inputs[0].watermark;
    size_t allowed = size_min(MOST_WAITING_BYTES, memory_limit(cx->runtime->budget) / WAITING_SHARE_OF_BUDGET);
    if (inputs[0].watermark == inputs[1].watermark || waiting_bytes(inputs[leader].waiting) <= allowed) return;
    const graph_node *below = node->inputs.items[leader];
    for (size_t source = below->first_source; source < below->end_source; source++)
        node->owner->base.inputs.items[source].runs_ahead = true;
}

static status open_stateful(ctx *cx, graph_node *self, step_rows *out) {
    stream_operator *op = self->stateful;
    dataflow *shown = &self->owner->base;
    operator_step in = {cx, self->owner->step_scope, self->owner->now};
    op->watermark = FINAL_WATERMARK;
    op->next_timer = INT64_MAX;
    if (op->keyed) TRY(keyed_tidy(cx, op->keyed));
    for (size_t i = 0; i < op->input_count; i++)
        TRY(take_input(&in, (stateful_node *)self, i));
    *out = (step_rows){0};
    TRY(op->methods->step(&in, op, &out->rows));
    shown->next_timer = int64_min(shown->next_timer, op->next_timer);
    if (op->input_count == 2) pause_leader(cx, self);
    return OK;
}

static void settle_stateful(graph_node *self) {
    self->watermark = self->stateful->watermark;
    self->is_finished = self->stateful->is_finished;
}

static void archive_stateful(archive *a, graph_node *self) {
    stateful_node *node = (stateful_node *)self;
    for (size_t i = 0; i < COUNT_OF(node->acted_on); i++) {
        ARCHIVE(a, self->stateful->inputs[i].resumed);
        if (a->loads_into) node->acted_on[i] = self->stateful->inputs[i].resumed;
    }
    if (self->stateful->methods->archive) self->stateful->methods->archive(a, self->stateful);
}

status stateful_node_create(const graph_node *start, stream_operator *stateful, graph_node **out) {
    static const node_methods methods = {open_stateful, settle_stateful, archive_stateful};
    graph *owner = start->owner;
    stateful_node *node;
    TRY(NEW(owner->scope, node, 1));
    node->base = *start;
    node->base.methods = &methods;
    node->base.stateful = stateful;
    node->base.keeps_lanes = false;
    for (size_t i = 0; i < COUNT_OF(node->acted_on); i++)
        node->acted_on[i] = stateful->inputs[i].resumed = NO_WATERMARK;
    *out = &node->base;
    return PUSH(owner->scope, &owner->base.operators, (operator_report){.name = stateful->methods->name});
}

void stateful_node_report(const graph_node *node, operator_report *out) {
    const stream_operator *op = node->stateful;
    *out = (operator_report){.name = op->methods->name, .late_rows = ((const stateful_node *)node)->late_rows};
    if (op->keyed) keyed_report(op->keyed, out);
    for (size_t i = 0; i < op->input_count; i++)
        if (op->inputs[i].waiting) waiting_report(op->inputs[i].waiting, out);
}

status stateful_node_save(ctx *cx, const graph_node *node, arena *scope, state_table_list *out) {
    const stream_operator *op = node->stateful;
    if (op->keyed) TRY(keyed_start_saving(op->keyed, scope, out));
    for (size_t i = 0; i < op->input_count; i++)
        if (op->inputs[i].waiting) TRY(waiting_save(cx, op->inputs[i].waiting, scope, out));
    return OK;
}

status stateful_node_restore(ctx *cx, const graph_node *node, const state_table **next) {
    const stream_operator *op = node->stateful;
    if (op->keyed) TRY(keyed_restore(cx, op->keyed, (*next)++));
    for (size_t i = 0; i < op->input_count; i++)
        if (op->inputs[i].waiting) TRY(waiting_restore(cx, op->inputs[i].waiting, (*next)++));
    return OK;
}
