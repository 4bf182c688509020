/* analyse.c: binds a pipeline's flows.
 * Method: the binder asks here about each name. A dataset is analysed when it is first read, so they end up in order of
 *         dependency, and one that is met again meanwhile closes a cycle. Until then tables are stand-ins. */
#include "catalog/memory_table.h"
#include "format/stream_origin.h"
#include "pipeline/run.h"
#include "plan/bind_change.h"
#include "plan/event_time.h"
#include "plan/optimise.h"

static status analyse_node(pipeline_run *run, node *self, size_t depth);

static node *node_named(const pipeline_run *run, str schema, str name, bool may_be_temporary) {
    for (node *next = run->nodes.items; next < run->nodes.items + run->nodes.count; next++) {
        const dataset *defined = next->defined;
        if (str_same_name(defined->name, name) &&
            (defined->schema.data ? str_same_name(defined->schema, schema) : may_be_temporary))
            return next;
    }
    return NULL;
}

node *find_node(const pipeline_run *run, str_list name) {
    return node_named(run, schema_of_name(run->cx, name), name.items[name.count - 1], name.count == 1);
}

static status fail_cycle(const pipeline_run *run, const node *met, span at) {
    text path = {.scope = &run->cx->scratch};
    str listed;
    for (const node *next = run->binding->target; next && next != met; next = next->reader)
        text_format(&path, "`%s`, which is read by ", next->title.data);
    TRY(text_finish(&path, &listed));
    return fail(run->cx, ERR_PIPELINE_CYCLE, at, "Datasets cannot form a cycle, but `%s` is read by %s`%s`.",
                met->title.data, listed.data, met->title.data);
}

static status bind_view_source(binder *b, const dataset *view, relation *out) {
    const ast_statement *written = &view->written;
    file_request request = {written->format, written->options, written->columns, .at = written->at};
    return bind_files(b, &request, view->name, out);
}

static status bind_view_node(binder *b, const node *view, span at, relation *out) {
    if (view->flows.count == 0) return bind_view_source(b, view->defined, out);
    const graph_flow *defined = view->flows.items[0]->defined;
    const settings *outer = b->cx->settings;
    settings own = defined->context.options;
    own.statement_start = outer->statement_start;
    binder inner = {b->cx, b->scope, b->catalog, b->occasion, defined->context.parameters, .depth = b->depth};
    b->cx->settings = &own;
    status outcome = bind_query(&inner, defined->written.query, out);
    b->cx->settings = outer;
    TRY(outcome);
    str_list names = {0};
    for (size_t i = 0; i < view->defined->written.columns.count; i++)
        TRY(PUSH(b->scope, &names, view->defined->written.columns.items[i].name));
    return relation_rename(b, out, view->defined->name, names, at);
}

static status bind_table_node(binder *b, pipeline_run *run, node *read, const ast_query *query, relation *out) {
    file_request request = {STR("delta"), .at = query->at};
    if (run->is_analysed) {
        TRY(PUSH(b->scope, &request.options, (option){STR("path"), read->folder}));
        TRY(bind_time_travel(b, query, &(catalog_entry){.kind = ENTRY_FILE_VIEW}, &request));
        return bind_files(b, &request, read->defined->name, out);
    }
    table *stand_in;
    if (run->binding)
        TRY(PUSH(run->scope, &run->binding->inputs, (node_input){read, b->stream != NULL, DELTA_NO_VERSION}));
    if (b->stream)
        TRY(stream_table_create(b->scope, read->columns, read->title, (stream_origin){ORIGIN_DELTA, request},
                                &stand_in));
    else
        TRY(memory_table_create(b->scope, read->title, read->columns, &stand_in));
    b->stream = NULL;
    return bind_scan(b, stand_in, read->defined->name, out);
}

static status bind_node(binder *b, name_overlay *overlay, str_list name, const ast_query *query, bool *found,
                        relation *out) {
    pipeline_run *run = (pipeline_run *)overlay;
    node *read = find_node(run, name);
    *found = read && node_kind(read) != DEFINE_SINK;
    if (!*found) return OK;
    if (read->stage == NODE_IN_ANALYSIS) return fail_cycle(run, read, query->at);
    if (node_kind(read) == DEFINE_TEMPORARY_VIEW && run->binding &&
        node_kind(run->binding->target) == DEFINE_STORED_VIEW)
        return fail(b->cx, ERR_INVALID_TEMP_OBJ_REFERENCE, query->at,
                    "A stored view cannot read the temporary view `%s`.", read->title.data);
    TRY(analyse_node(run, read, b->depth));
    TRY(node_is_table(read) ? bind_table_node(b, run, read, query, out) : bind_view_node(b, read, query->at, out));
    for (size_t i = 0; i < out->names.count; i++)
        out->names.items[i].schema = read->defined->schema;
    return OK;
}

/* A dataset's own query fills, in order, a list of columns that has no types. */
static status name_columns(binder *b, const ast_statement *written, plan *root, field_list *out) {
    field_list listed = written->columns;
    bool renames = listed.count && listed.items[0].type.id == TYPE_VOID;
    if (renames && listed.count != root->columns.count)
        return fail(b->cx, ERR_ASSIGNMENT_ARITY_MISMATCH, written->at, "There are %zu column names for %zu columns.",
                    listed.count, root->columns.count);
    for (size_t i = 0; i < root->columns.count; i++) {
        field next = {renames ? listed.items[i].name : root->columns.items[i].name, root->columns.items[i].type};
        if (field_named(b->cx, *out, next.name) < out->count)
            return fail(b->cx, ERR_COLUMN_ALREADY_EXISTS, written->at, "Two columns are named `%.*s`.",
                        STR_ARGS(next.name));
        TRY(PUSH(b->scope, out, next));
    }
    return OK;
}

static status bind_source(binder *b, flow_state *self, plan **out, field_list *fields, cdc_rules *rules) {
    const ast_statement *written = &self->defined->written;
    b->parameters = self->defined->context.parameters;
    if (flow_cdc(self)) return bind_cdc(b, written, out, fields, rules);
    TRY(bind_statement_query(b, written->query, out));
    return name_columns(b, written, *out, fields);
}

/* Gives the plan the target's columns, as INSERT BY NAME would. */
static status fit_to_table(binder *b, const flow_state *self, field_list given, plan **root) {
    const node *target = self->target;
    span at = self->defined->written.at;
    expr_list values = {0};
    for (size_t i = 0; i < target->columns.count; i++) {
        field wanted = target->columns.items[i];
        size_t position = field_named(b->cx, given, wanted.name);
        expr *value;
        if (position < given.count)
            TRY(expr_column(b->cx, b->scope, (*root)->columns.items[position], at, &value));
        else
            TRY(expr_literal(b->cx, b->scope, wanted.type, NULL_DATUM, at, &value));
        TRY(bind_stored_value(b, wanted.type, target->rules.items[i], true, at, &value));
        TRY(PUSH(b->scope, &values, value));
    }
    return plan_project(b->cx, b->scope, values, root);
}

static status sort_by_clusters(binder *b, const node *target, plan **root) {
    str_list names = target->defined->written.pipeline->cluster_columns;
    if (names.count == 0 || node_kind(target) != DEFINE_MATERIALIZED_VIEW) return OK;
    TRY(plan_new(b->scope, PLAN_SORT, *root, NULL, root));
    for (size_t i = 0; i < names.count; i++) {
        size_t position = field_named(b->cx, target->columns, names.items[i]);
        expr *key;
        TRY(expr_column(b->cx, b->scope, (*root)->columns.items[position], NOWHERE, &key));
        TRY(PUSH(b->scope, &(*root)->order, (sort_key){key}));
    }
    return OK;
}

status bind_flow(pipeline_run *run, arena *scope, flow_state *self, plan **out) {
    binder b = {run->cx, scope, run->catalog};
    field_list fields = {0};
    TRY(bind_source(&b, self, out, &fields, &(cdc_rules){0}));
    if (node_is_table(self->target) && !flow_cdc(self)) TRY(fit_to_table(&b, self, fields, out));
    TRY(sort_by_clusters(&b, self->target, out));
    return optimise(run->cx, scope, out);
}

static status check_query_type(ctx *cx, const flow_state *self, bool is_stream) {
    span at = self->defined->written.at;
    definition_kind kind = node_kind(self->target);
    if (kind == DEFINE_STREAMING_TABLE || kind == DEFINE_SINK)
        return is_stream ? OK
                         : fail(cx, ERR_INVALID_FLOW_QUERY_TYPE__BATCH_RELATION_FOR_STREAMING_TABLE, at,
                                "A streaming table or a sink is filled from a stream. Write STREAM before the source.");
    if (kind == DEFINE_TEMPORARY_VIEW)
        return flow_cdc(self) ? fail(cx, ERR_INVALID_FLOW_QUERY_TYPE__AUTOCDC_RELATION_FOR_TEMPORARY_VIEW, at,
                                     "AUTO CDC needs a streaming table, not a view.")
                              : OK;
    if (!is_stream && !flow_cdc(self)) return OK;
    return fail(cx,
                kind == DEFINE_STORED_VIEW ? ERR_INVALID_FLOW_QUERY_TYPE__STREAMING_RELATION_FOR_PERSISTED_VIEW
                                           : ERR_INVALID_FLOW_QUERY_TYPE__STREAMING_RELATION_FOR_MATERIALIZED_VIEW,
                at, "Only a streaming table or a temporary view can read a stream.");
}

static size_t count_streams(const plan *root) {
    size_t count = root->kind == PLAN_SCAN && root->table->stream;
    if (root->shared) count += count_streams(root->shared->root);
    for (size_t i = 0; i < root->inputs.count; i++)
        count += count_streams(plan_input(root, i));
    return count;
}

/* For a dry run: finds the faults that a real one meets as it starts the flow. */
static status try_out(pipeline_run *run, arena *scope, flow_state *self) {
    plan *root;
    TRY(bind_flow(run, scope, self, &root));
    return plan_is_stream(root)
               ? dataflow_create(run->cx, scope, root, (dataflow_options){OUTPUT_APPEND}, &(dataflow *){NULL})
               : OK;
}

static status check_flow(pipeline_run *run, flow_state *self) {
    ctx *cx = run->cx;
    const settings *outer = cx->settings;
    arena scope = {.budget = cx->runtime->budget};
    cx->settings = &self->defined->context.options;
    status outcome = try_out(run, &scope, self);
    cx->settings = outer;
    arena_free(&scope);
    if (outcome == OK) return OK;
    cx->error.at = self->defined->written.at;
    return fail_within(cx, outcome, "flow", self->defined->name, self->defined->context.origin);
}

static status analyse_flow(pipeline_run *run, flow_state *self, size_t depth) {
    ctx *cx = run->cx;
    const settings *outer = cx->settings;
    flow_state *reader = run->binding;
    binder b = {cx, run->scope, run->catalog, .depth = depth};
    plan *root = NULL;
    cx->settings = &self->defined->context.options;
    run->binding = self;
    status outcome = bind_source(&b, self, &root, &self->fields, &self->cdc);
    if (outcome == OK) outcome = check_query_type(cx, self, plan_is_stream(root));
    run->binding = reader;
    cx->settings = outer;
    if (outcome != OK) return fail_within(cx, outcome, "flow", self->defined->name, self->defined->context.origin);
    size_t own_streams = 0;
    for (size_t i = 0; i < self->inputs.count; i++)
        own_streams += self->inputs.items[i].is_streamed;
    self->streams_from_outside = plan_is_stream(root) && count_streams(root) != own_streams;
    return OK;
}

static status add_column(pipeline_run *run, node *self, field added, column_rules rules) {
    TRY(PUSH(run->scope, &self->columns, added));
    return PUSH(run->scope, &self->rules, rules);
}

static status merge_column(pipeline_run *run, node *self, field given, bool is_declared, span at) {
    ctx *cx = run->cx;
    size_t position = field_named(cx, self->columns, given.name);
    if (position == self->columns.count && !is_declared) return add_column(run, self, given, (column_rules){0});
    if (position == self->columns.count)
        return fail(cx, ERR_USER_SPECIFIED_AND_INFERRED_SCHEMA_NOT_COMPATIBLE, at,
                    "`%s` is declared without the column `%.*s` %s, which its flow gives.", self->title.data,
                    STR_ARGS(given.name), type_name(cx, given.type));
    type *known = &self->columns.items[position].type;
    if (known->id == TYPE_VOID) *known = given.type;
    if (given.type.id == TYPE_VOID || type_equal(*known, given.type)) return OK;
    bool is_period = str_is(given.name, CDC_START_COLUMN) || str_is(given.name, CDC_END_COLUMN);
    if (is_declared && !is_period) return OK; /* it is cast as it is stored */
    return fail(cx, ERR_UNABLE_TO_INFER_PIPELINE_TABLE_SCHEMA, at, "The column `%.*s` of `%s` is both %s and %s.",
                STR_ARGS(given.name), self->title.data, type_name(cx, *known), type_name(cx, given.type));
}

static status infer_columns(pipeline_run *run, node *self) {
    const ast_statement *written = &self->defined->written;
    for (size_t i = 0; i < written->columns.count; i++)
        if (!str_is(written->columns.items[i].name, CDC_RESERVED_PREFIX "metadata"))
            TRY(add_column(run, self, written->columns.items[i],
                           i < written->rules.count ? written->rules.items[i] : (column_rules){0}));
    for (size_t i = 0; i < self->flows.count; i++) {
        const flow_state *next = self->flows.items[i];
        for (size_t j = 0; j < next->fields.count; j++)
            TRY(merge_column(run, self, next->fields.items[j], written->columns.count > 0, next->defined->written.at));
    }
    str_list clusters = written->pipeline->cluster_columns;
    for (size_t i = 0; i < clusters.count; i++)
        if (field_named(run->cx, self->columns, clusters.items[i]) == self->columns.count)
            return fail(run->cx, ERR_COLUMN_NOT_DEFINED_IN_TABLE, written->at,
                        "`%s` has no column `%.*s` to cluster by.", self->title.data, STR_ARGS(clusters.items[i]));
    return OK;
}

static status check_flow_count(ctx *cx, const node *self) {
    const ast_statement *written = &self->defined->written;
    bool reads_files = written->kind == STATEMENT_CREATE_VIEW && !written->query;
    if (self->flows.count == 0 && !reads_files)
        return fail(cx, ERR_PIPELINE_DATASET_WITHOUT_FLOW, written->at, "No flow fills `%s`.", self->title.data);
    for (size_t i = 0; i < self->flows.count && self->flows.count > 1; i++)
        if (flow_cdc(self->flows.items[i]))
            return fail(cx, ERR_AUTOCDC_MULTIPLE_FLOWS_TO_TARGET, written->at,
                        "`%s` is a target of AUTO CDC, so it can have no other flow.", self->title.data);
    if (node_kind(self) == DEFINE_SINK && flow_cdc(self->flows.items[0]))
        return fail(cx, ERR_AUTOCDC_TARGET_DOES_NOT_SUPPORT_MERGE, written->at, "AUTO CDC needs a table, not a sink.");
    if (self->flows.count + reads_files == 1 || node_kind(self) == DEFINE_STREAMING_TABLE ||
        node_kind(self) == DEFINE_SINK)
        return OK;
    return fail(cx, ERR_INVALID_FLOW_QUERY_TYPE, written->at, "`%s` is a view, so it can have only one flow.",
                self->title.data);
}

static status analyse_node(pipeline_run *run, node *self, size_t depth) {
    if (self->stage == NODE_ANALYSED) return OK;
    self->stage = NODE_IN_ANALYSIS;
    self->reader = run->binding ? run->binding->target : NULL;
    TRY(check_flow_count(run->cx, self));
    for (size_t i = 0; i < self->flows.count; i++)
        TRY(analyse_flow(run, self->flows.items[i], depth));
    if (node_is_table(self)) TRY(infer_columns(run, self));
    self->stage = NODE_ANALYSED;
    return PUSH(run->scope, &run->order, self);
}

static status attach_flow(pipeline_run *run, const graph_flow *defined) {
    flow_state *state;
    node *target = node_named(run, defined->target_schema, defined->target, true);
    if (!target)
        return fail(run->cx, ERR_TABLE_OR_VIEW_NOT_FOUND, defined->written.at,
                    "The flow `%.*s` writes to `%.*s`, which the pipeline does not define.", STR_ARGS(defined->name),
                    STR_ARGS(defined->target));
    TRY(NEW(run->scope, state, 1));
    *state = (flow_state){defined, target};
    return PUSH(run->scope, &target->flows, state);
}

status analyse_graph(pipeline_run *run, const graph *definitions) {
    run->overlay.bind = bind_node;
    for (size_t i = 0; i < definitions->datasets.count; i++) {
        const dataset *defined = &definitions->datasets.items[i];
        node added = {defined};
        TRY(str_format(run->scope, &added.title, "%.*s%s%.*s", STR_ARGS(defined->schema),
                       defined->schema.data ? "." : "", STR_ARGS(defined->name)));
        TRY(PUSH(run->scope, &run->nodes, added));
    }
    for (size_t i = 0; i < definitions->flows.count; i++)
        TRY(attach_flow(run, &definitions->flows.items[i]));
    for (size_t i = 0; i < run->nodes.count; i++)
        TRY(analyse_node(run, &run->nodes.items[i], 0));
    for (const node *next = run->nodes.items; next < run->nodes.items + run->nodes.count && run->options->dry; next++)
        for (size_t i = 0; i < next->flows.count && (node_is_table(next) || node_kind(next) == DEFINE_SINK); i++)
            TRY(check_flow(run, next->flows.items[i]));
    run->is_analysed = true;
    return OK;
}
