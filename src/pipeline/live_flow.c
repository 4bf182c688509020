/* live_flow.c: a streaming flow as it runs. What its threads have to say is passed on by the one that waits for it. */
#include "base/system.h"
#include "catalog/delta/action.h"
#include "pipeline/run.h"
#include "stream/query.h"
#include "value/number.h"

#include <stdio.h>

enum { NAP_MICROSECONDS = 10000, BATCH_MICROSECONDS = 250000, REPORT_MICROSECONDS = 2000000, WARNING_BYTES = 1024 };

typedef struct live_flow {
    arena scope;
    settings options;
    stream_query *query;
    atomic_size_t rows_read;
    pthread_mutex_t lock;
    char warning[WARNING_BYTES]; /* the first that has not been passed on */
} live_flow;

static void note_warning(void *listener, str message) {
    live_flow *self = listener;
    pthread_mutex_lock(&self->lock);
    if (!self->warning[0]) (void)snprintf(self->warning, sizeof self->warning, "%.*s", STR_ARGS(message));
    pthread_mutex_unlock(&self->lock);
}

static void note_progress(void *listener, str progress) {
    live_flow *self = listener;
    arena scope = {.budget = self->scope.budget};
    int64_t rows;
    if (number_parse_integer(json_member(&scope, progress, "numInputRows"), &rows)) self->rows_read += (size_t)rows;
    arena_free(&scope);
}

static status pass_on_warning(const pipeline_run *run, const flow_state *self) {
    char warning[WARNING_BYTES];
    pthread_mutex_lock(&self->live->lock);
    memcpy(warning, self->live->warning, sizeof warning);
    self->live->warning[0] = '\0';
    pthread_mutex_unlock(&self->live->lock);
    return warning[0] ? report(run, "Flow %.*s warns: %s", STR_ARGS(self->defined->name), warning) : OK;
}

static status choose_sink(arena *scope, flow_state *self, sink_choice *out) {
    const ast_statement *written = &self->target->defined->written;
    *out = (sink_choice){sink_open, written->format, written->options};
    if (!node_is_table(self->target)) return OK;
    *out = (sink_choice){flow_cdc(self) ? cdc_sink_open : sink_open, STR("delta"), .argument = &self->cdc};
    return PUSH(scope, &out->options, (option){STR("path"), self->target->folder});
}

/* AUTO CDC gives its sink events, and not rows of the table. */
static status name_output(arena *scope, const flow_state *self, const plan *root, field_list *out) {
    *out = node_is_table(self->target) ? self->target->columns : self->fields;
    return flow_cdc(self) ? fields_of_columns(scope, root->columns, out) : OK;
}

static status start_query(pipeline_run *run, flow_state *self, bool stays) {
    live_flow *live = self->live;
    stream_options options = {.trigger = stays ? TRIGGER_INTERVAL : TRIGGER_AVAILABLE_NOW,
                              .interval = stays ? BATCH_MICROSECONDS : 0,
                              .name = self->defined->name,
                              .checkpoint = self->checkpoint,
                              .warn = note_warning,
                              .report = note_progress,
                              .listener = live};
    plan *root;
    TRY(bind_flow(run, &live->scope, self, &root));
    TRY(choose_sink(&live->scope, self, &options.sink));
    field_list fields;
    TRY(name_output(&live->scope, self, root, &fields));
    return stream_query_start(run->cx, root, fields, &options, &live->query);
}

static status start(pipeline_run *run, flow_state *self, bool stays) {
    ctx *cx = run->cx;
    live_flow *live = memory_allocate(cx->runtime->budget, sizeof *live);
    TRY(allocated(live));
    *live = (live_flow){{cx->runtime->budget}, self->defined->context.options, .lock = PTHREAD_MUTEX_INITIALIZER};
    live->options.statement_start = microseconds_now();
    self->live = live;
    const settings *outer = cx->settings;
    cx->settings = &live->options;
    status outcome = start_query(run, self, stays);
    cx->settings = outer;
    return outcome;
}

void flow_stop(flow_state *self) {
    live_flow *live = self->live;
    if (!live) return;
    stream_query_free(live->query);
    arena_free(&live->scope);
    memory_free(live->scope.budget, live, sizeof *live);
    self->live = NULL;
}

static status await_mark(pipeline_run *run, flow_state *self, uint64_t mark) {
    live_flow *live = self->live;
    for (int64_t reported = microseconds_now(); !stream_query_wait(live->query, mark, NAP_MICROSECONDS);) {
        TRY(check_interrupt(run->cx));
        TRY(pass_on_warning(run, self));
        if (microseconds_now() - reported < REPORT_MICROSECONDS) continue;
        reported = microseconds_now();
        TRY(report(run, "Flow %.*s is still running, with %zu rows committed.", STR_ARGS(self->defined->name),
                   (size_t)live->rows_read));
    }
    TRY(pass_on_warning(run, self));
    const error *failure = stream_query_failure(live->query);
    if (failure) run->cx->error = *failure;
    return failure ? failure->code : OK;
}

status flow_catch_up(pipeline_run *run, flow_state *self, bool stays, size_t *rows_read) {
    status outcome = self->live ? OK : start(run, self, stays);
    if (outcome == OK) outcome = await_mark(run, self, stays ? stream_query_mark(self->live->query) : QUERY_END);
    if (outcome == OK) *rows_read = atomic_exchange(&self->live->rows_read, 0);
    if (outcome == OK && stays) return OK;
    flow_stop(self);
    run->cx->error.at = outcome == OK ? NOWHERE : self->defined->written.at; /* a view's text went with the plan */
    return outcome;
}
