#include "pipeline/graph.h"

static status split_name(ctx *cx, const ast_statement *written, const definition_context *context, str *schema,
                         str *name) {
    str_list parts = written->name;
    const settings *outer = cx->settings;
    cx->settings = &context->options;
    *schema = schema_of_name(cx, parts);
    cx->settings = outer;
    *name = parts.items[parts.count - 1];
    if (schema->data && !is_delta_path(parts)) return OK;
    return fail(cx, ERR_CATALOG_NOT_FOUND, written->at,
                "A dataset is named `name` or `schema.name`, in spark_catalog.");
}

static status add_flow(ctx *cx, graph *self, graph_flow added) {
    str_list given = added.written.pipeline->flow_name;
    if (given.count > 1)
        return fail(cx, ERR_MULTIPART_FLOW_NAME_NOT_SUPPORTED, added.written.at, "A flow's name has one part.");
    added.name = given.count ? given.items[0] : added.target;
    for (const graph_flow *other = self->flows.items; other < self->flows.items + self->flows.count; other++)
        if (str_same_name(other->name, added.name) && str_same_name(other->target_schema, added.target_schema))
            return fail(cx, ERR_PIPELINE_DUPLICATE_IDENTIFIERS__FLOW, added.written.at, "Two flows are named `%.*s`.",
                        STR_ARGS(added.name));
    return PUSH(self->scope, &self->flows, added);
}

static status add_dataset(ctx *cx, graph *self, dataset added) {
    const ast_statement *written = &added.written;
    definition_kind kind = dataset_kind(&added);
    if (kind == DEFINE_TEMPORARY_VIEW && written->name.count > 1)
        return fail(cx, ERR_TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS, written->at, "What is temporary has no schema.");
    if (kind == DEFINE_TEMPORARY_VIEW) added.schema = (str){0};
    if (kind <= DEFINE_MATERIALIZED_VIEW) {
        if (written->format.size && !str_is(written->format, "delta") && !str_is(written->format, "parquet"))
            return fail_unsupported(cx, written->at, "pipeline tables in formats other than delta and parquet");
        if (written->options.count) return fail_unsupported(cx, written->at, "OPTIONS and LOCATION in a pipeline");
        if (written->partition_columns.count && written->pipeline->cluster_columns.count)
            return fail(cx, ERR_SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY_IS_NOT_ALLOWED, written->at,
                        "A table is either clustered or partitioned.");
    }
    for (const dataset *other = self->datasets.items; other < self->datasets.items + self->datasets.count; other++)
        if (str_same_name(other->name, added.name) &&
            (str_same_name(other->schema, added.schema) || !other->schema.data || !added.schema.data))
            return fail(cx, ERR_PIPELINE_DUPLICATE_IDENTIFIERS__OUTPUT, written->at, "Two datasets are named `%.*s`.",
                        STR_ARGS(added.name));
    return PUSH(self->scope, &self->datasets, added);
}

status graph_define(ctx *cx, graph *self, const ast_statement *written, const definition_context *context) {
    static const ast_pipeline temporary_view = {DEFINE_TEMPORARY_VIEW}, stored_view = {DEFINE_STORED_VIEW};
    dataset added = {.written = *written, .context = *context};
    if (written->kind == STATEMENT_CREATE_VIEW && (written->query || written->temporary))
        added.written.pipeline = written->temporary ? &temporary_view : &stored_view;
    else if (written->kind != STATEMENT_PIPELINE)
        return fail(
            cx, ERR_PIPELINE_SQL_GRAPH_ELEMENT_REGISTRATION_ERROR, written->at,
            "A pipeline's SQL may only create streaming tables, materialized views, views and flows, or say SET "
            "or USE.");
    TRY(split_name(cx, written, context, &added.schema, &added.name));
    if (dataset_kind(&added) != DEFINE_FLOW) TRY(add_dataset(cx, self, added));
    if (!written->query) return OK;
    return add_flow(cx, self, (graph_flow){{0}, added.schema, added.name, added.written, *context});
}
