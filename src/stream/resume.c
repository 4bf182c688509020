/* resume.c: opens a query's parts, where its checkpoint left them. sink.h tells which checkpoint that is. */
#include "base/system.h"
#include "stream/running.h"

#include <inttypes.h>

static status open_sinks(ctx *cx, stream_query *self) {
    const sink_choice *choice = &self->options.sink;
    arena *scopes;
    stream_sink *sink;
    sink_request *request;
    TRY(arena_children(&self->work, 2, &scopes));
    TRY(NEW(&scopes[0], request, 1));
    *request = (sink_request){{.format = choice->name, .options = choice->options, .schema = self->fields},
                              self->options.mode,
                              self->id,
                              &self->host,
                              choice->argument};
    TRY(choice->open(cx, &scopes[0], request, &sink));
    outlet_init(self, sink);
    return rejects_open(cx, self, &scopes[1]);
}

static status fail_mismatch(ctx *cx, const stream_query *self, const char *difference) {
    return fail(cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                "The checkpoint in %.*s does not fit this query: %s. Use a new checkpoint folder to start afresh.",
                STR_ARGS(self->options.checkpoint), difference);
}

/* Until the first epoch has ended there is no state, so a query that failed early may still be mended. */
static status check_fit(ctx *cx, const stream_query *self, const checkpoint *saved) {
    if (saved->origins.count != self->flow->inputs.count)
        return fail_mismatch(cx, self, "it was made with another number of streams");
    for (size_t i = 0; i < saved->origins.count; i++)
        if (!str_is(saved->origins.items[i], origin_name(self->flow->inputs.items[i].scan->table->stream->kind)))
            return fail_mismatch(cx, self, "it was made with another kind of source");
    if (saved->epoch > 0 && !signature_fits(saved->signature, self->signature))
        return fail_mismatch(cx, self, "its state is for other keys, types, aggregates or joins");
    return OK;
}

static status open_source(ctx *cx, stream_query *self, size_t index, str position) {
    const plan *scan = self->flow->inputs.items[index].scan;
    arena *scope;
    source_request *request;
    TRY(arena_children(&self->work, 1, &scope));
    TRY(NEW(scope, request, 1));
    *request = (source_request){.table = scan->table,
                                .fields = scan->scan.fields,
                                .available_now = self->options.trigger == TRIGGER_AVAILABLE_NOW,
                                .real_time = self->options.trigger == TRIGGER_REAL_TIME,
                                .host = &self->host};
    TRY(str_copy(scope, position, &request->position));
    for (size_t i = index; i-- > 0;)
        if (self->flow->inputs.items[i].scan->table->stream->kind == scan->table->stream->kind)
            request->twin = self->inputs.items[i].source;
    query_input *input = &self->inputs.items[index];
    TRY(source_open(cx, scope, request, &input->source));
    input->shown.watermark = NO_WATERMARK;
    if (!input->source->save && self->output.sink->commit) self->is_patient = true;
    return str_copy(&self->scope, input->source->description, &input->description);
}

static status open_sources(ctx *cx, stream_query *self, str_list positions) {
    TRY(NEW(&self->scope, self->inputs.items, self->flow->inputs.count));
    self->inputs.count = self->flow->inputs.count;
    for (size_t i = 0; i < self->inputs.count; i++)
        TRY(open_source(cx, self, i, positions.count ? positions.items[i] : (str){0}));
    return OK;
}

static status start_afresh(ctx *cx, stream_query *self) {
    checkpoint first;
    TRY(random_uuid(cx, &self->scope, &self->id));
    TRY(open_sinks(cx, self));
    TRY(open_sources(cx, self, (str_list){0}));
    self->epoch = 1;
    TRY(epoch_describe(cx, self, &self->step, 0, &first));
    progress_note_positions(self, first.positions);
    return self->checkpoints.path.size ? checkpoint_store(cx, &self->checkpoints, &first) : OK;
}

static status resume(ctx *cx, stream_query *self) {
    const checkpoint_folder *folder = &self->checkpoints;
    checkpoint saved;
    TRY(checkpoint_load(cx, &self->step, folder, folder->settled, &saved));
    TRY(check_fit(cx, self, &saved));
    TRY(str_copy(&self->scope, saved.query_id, &self->id));
    TRY(open_sinks(cx, self));
    uint64_t committed = self->output.sink->committed;
    if (committed > folder->newest)
        return fail(cx, ERR_STREAMING_CHECKPOINT_DAMAGED, NOWHERE,
                    "The sink holds this query's output up to epoch %" PRIu64 ", but the checkpoint in %.*s is from "
                    "epoch %" PRIu64 ". Going on from an old checkpoint would repeat rows.",
                    committed, STR_ARGS(self->options.checkpoint), folder->newest);
    if (committed > folder->settled) {
        arena_free(&self->step);
        TRY(checkpoint_load(cx, &self->step, folder, folder->newest, &saved));
        TRY(check_fit(cx, self, &saved));
    }
    if (saved.epoch > 0) TRY(dataflow_restore(cx, self->flow, saved.state));
    TRY(open_sources(cx, self, saved.positions));
    progress_note_positions(self, saved.positions);
    self->epoch = saved.epoch + 1;
    return checkpoint_settle(cx, folder, saved.epoch);
}

status query_open(ctx *cx, stream_query *self) {
    arena *scopes;
    TRY(arena_children(&self->work, 2, &scopes));
    dataflow_options options = {self->options.mode, self->options.trigger == TRIGGER_REAL_TIME,
                                self->options.checkpoint.size > 0};
    TRY(dataflow_create(cx, &scopes[1], self->root, options, &self->flow));
    TRY(dataflow_signature(&self->work, self->flow, &self->signature));
    TRY(NEW(&self->work, self->figures.late_before, self->flow->operators.count));
    if (self->options.checkpoint.size)
        TRY(checkpoint_folder_open(cx, &scopes[0], self->options.checkpoint, &self->checkpoints));
    TRY(self->checkpoints.count > 0 ? resume(cx, self) : start_afresh(cx, self));
    arena_free(&self->step);
    return OK;
}
