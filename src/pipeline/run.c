/* run.c: runs a pipeline's flows in order of dependency.
 * A continuous run goes round again and again. Flows that only stream keep running, and each round waits for them to
 * catch up. One that reads a whole table of the pipeline is planned afresh, so that it sees that table's new rows. */
#include "pipeline/run.h"
#include "base/percent.h"
#include "base/system.h"
#include "exec/execute.h"
#include "format/file_list.h"
#include "sql/parse.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { SENTENCE_BYTES = 2048, NAP_MICROSECONDS = 10000, NAPS_BETWEEN_ROUNDS = 25 };

status report(const pipeline_run *run, const char *format, ...) {
    if (!run->options->report) return OK;
    char sentence[SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (run->options->report(run->options->listener, sentence, strlen(sentence))) return OK;
    return fail(run->cx, ERR_OPERATION_CANCELED, NOWHERE, "The run was cancelled.");
}

status fail_within(ctx *cx, status code, const char *what, str name, str origin) {
    const char *opening = "In the ";
    error inner = cx->error;
    if (inner.code != code || strncmp(inner.message, opening, strlen(opening)) == 0) return code;
    return fail(cx, code, inner.at, "%s%s `%.*s`%s%.*s: %s", opening, what, STR_ARGS(name), origin.size ? " of " : "",
                STR_ARGS(origin), inner.message);
}

static status select_named(pipeline_run *run, str_list names, bool resets) {
    for (size_t i = 0; i < names.count; i++) {
        str_list parts = {0};
        TRY(sql_parse_name(run->cx, run->scope, names.items[i], &parts));
        node *found = find_node(run, parts);
        if (!found)
            return fail(run->cx, ERR_TABLE_OR_VIEW_NOT_FOUND, NOWHERE, "The pipeline has no dataset `%s` to refresh.",
                        names.items[i].data);
        if (found->is_selected && found->is_reset != resets)
            return fail(run->cx, ERR_INVALID_ARGUMENT, NOWHERE, "`%s` is named for both a refresh and a full refresh.",
                        found->title.data);
        found->is_selected = true;
        found->is_reset = resets;
    }
    return OK;
}

static status select_nodes(pipeline_run *run) {
    const run_options *options = run->options;
    bool names_some = options->refresh.count + options->full_refresh.count > 0;
    if (names_some && options->full_refresh_all)
        return fail(run->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A full refresh of all goes with no list of datasets.");
    for (size_t i = 0; i < run->nodes.count; i++) {
        run->nodes.items[i].is_selected = !names_some;
        run->nodes.items[i].is_reset = options->full_refresh_all;
    }
    TRY(select_named(run, options->refresh, false));
    return select_named(run, options->full_refresh, true);
}

static status recompute_in(pipeline_run *run, execution *work, flow_state *self, size_t *row_count) {
    plan *root;
    flow *rows;
    TRY(bind_flow(run, work->scope, self, &root));
    TRY(open_in_order(work, root, &rows));
    return table_replace(run, work->scope, self->target, rows, row_count);
}

static status recompute(pipeline_run *run, flow_state *self, size_t *row_count) {
    ctx *cx = run->cx;
    settings own = self->defined->context.options;
    own.statement_start = microseconds_now();
    ctx *leader;
    arena work = {.budget = cx->runtime->budget};
    status outcome = team_create(&work, cx->runtime, &own, &leader);
    if (outcome == OK) {
        run->cx = leader;
        outcome = recompute_in(run, &(execution){leader, &work}, self, row_count);
        run->cx = cx;
        cx->error = leader->error;
        cx->error.at = self->defined->written.at; /* a view's text goes with the plan */
    }
    arena_free(&work);
    return outcome;
}

/* Notes the versions of the flow's inputs, and tells whether any is new to it. */
static status look_at_inputs(pipeline_run *run, flow_state *self, bool *has_news, bool *reads_whole_table) {
    for (node_input *input = self->inputs.items; input < self->inputs.items + self->inputs.count; input++) {
        arena_mark mark = arena_save(run->scope);
        delta_table *source;
        TRY(table_open(run, run->scope, input->table, &source));
        *has_news |= source->version != input->version_read;
        *reads_whole_table |= !input->is_streamed;
        input->version_read = source->version;
        arena_rewind(run->scope, mark);
    }
    return OK;
}

static status run_flow(pipeline_run *run, flow_state *self) {
    str name = self->defined->name;
    bool is_first = !self->has_run, has_news = is_first || self->streams_from_outside, reads_whole_table = false;
    bool is_view = node_kind(self->target) == DEFINE_MATERIALIZED_VIEW;
    size_t rows = 0;
    TRY(look_at_inputs(run, self, &has_news, &reads_whole_table));
    if (!has_news) return OK;
    if (is_first) TRY(report(run, "Flow %.*s is RUNNING.", STR_ARGS(name)));
    self->has_run = true;
    int64_t start = microseconds_now();
    TRY(is_view ? recompute(run, self, &rows)
                : flow_catch_up(run, self, run->options->continuous && !reads_whole_table, &rows));
    if (!is_first && rows == 0) return OK;
    return report(run, "Flow %.*s has %s: %zu rows %s in %.2f s.", STR_ARGS(name),
                  run->options->continuous ? "caught up" : "COMPLETED", rows, is_view ? "written" : "read",
                  (double)(microseconds_now() - start) / 1e6);
}

static bool reads_failure(const flow_state *self) {
    for (size_t i = 0; i < self->inputs.count; i++)
        if (self->inputs.items[i].table->has_failed) return true;
    return false;
}

/* A flow that fails keeps only those that depend on it from running. The first failure is left in `first`. */
static status run_node(pipeline_run *run, node *self, error *first) {
    ctx *cx = run->cx;
    for (size_t i = 0; i < self->flows.count; i++) {
        flow_state *next = self->flows.items[i];
        const graph_flow *defined = next->defined;
        if (reads_failure(next)) {
            self->has_failed = true;
            TRY(report(run, "Flow %.*s is SKIPPED, since one that it depends on has failed.", STR_ARGS(defined->name)));
            continue;
        }
        status outcome = node_kind(self) == DEFINE_STORED_VIEW ? view_publish(run, self) : run_flow(run, next);
        if (outcome == ERR_OPERATION_CANCELED) return outcome;
        if (outcome == OK) continue;
        outcome = fail_within(cx, outcome, "flow", defined->name, defined->context.origin);
        if (first->code == OK) *first = cx->error.code == outcome ? cx->error : (error){outcome};
        char error_class[128];
        status_class(outcome, error_class, sizeof error_class);
        cx->error.code = OK;
        self->has_failed = true;
        TRY(report(run, "Flow %.*s has FAILED with %s.", STR_ARGS(defined->name), error_class));
    }
    return OK;
}

static status run_round(pipeline_run *run, bool is_first) {
    error first = {OK};
    for (size_t i = 0; i < run->order.count; i++) {
        node *next = run->order.items[i];
        if (!next->is_selected || node_kind(next) == DEFINE_TEMPORARY_VIEW) continue;
        arena_mark mark = arena_save(&run->cx->scratch);
        if (is_first || node_kind(next) != DEFINE_STORED_VIEW) TRY(run_node(run, next, &first));
        arena_rewind(&run->cx->scratch, mark);
    }
    run->cx->error = first;
    return first.code;
}

static status run_graph(pipeline_run *run, const graph *definitions) {
    TRY(analyse_graph(run, definitions));
    TRY(select_nodes(run));
    for (size_t i = 0; i < run->order.count; i++)
        TRY(table_check(run, run->order.items[i]));
    if (run->options->dry) return report(run, "Run is COMPLETED: the pipeline is valid, and nothing was changed.");
    for (size_t i = 0; i < run->order.count; i++)
        TRY(table_prepare(run, run->order.items[i]));
    TRY(run_round(run, true));
    while (run->options->continuous) {
        for (size_t nap = 0; nap < NAPS_BETWEEN_ROUNDS; nap++) {
            TRY(check_interrupt(run->cx));
            (void)usleep(NAP_MICROSECONDS);
        }
        TRY(run_round(run, false));
    }
    return report(run, "Run is COMPLETED.");
}

static status resolve_storage(ctx *cx, arena *scope, str *storage) {
    str path = path_without_scheme(*storage);
    if (path.size < storage->size) TRY(percent_decode(scope, path, &path));
    if (path.size == 0 || memmem(path.data, path.size, "://", strlen("://")))
        return fail(cx, ERR_PIPELINE_STORAGE_ROOT_INVALID, NOWHERE,
                    "Storage is a local folder or a file: URI, not '%.*s'.", STR_ARGS(*storage));
    return path_resolve(cx, scope, path, storage);
}

status graph_run(ctx *cx, arena *scope, catalog *all, const graph *self, const run_options *options) {
    if (self->datasets.count + self->flows.count == 0)
        return fail(cx, ERR_RUN_EMPTY_PIPELINE, NOWHERE, "The pipeline defines no dataset.");
    run_options resolved = *options;
    if (resolved.storage.size) TRY(resolve_storage(cx, scope, &resolved.storage));
    pipeline_run run = {.cx = cx, .scope = scope, .catalog = all, .options = &resolved};
    all->overlay = &run.overlay;
    status outcome = run_graph(&run, self);
    all->overlay = NULL;
    for (const node *next = run.nodes.items; next < run.nodes.items + run.nodes.count; next++)
        for (size_t i = 0; i < next->flows.count; i++)
            flow_stop(next->flows.items[i]);
    return outcome;
}
