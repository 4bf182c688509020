/* pipeline.h: what a server needs beyond the calls for pipelines in hitherto.h: definitions given as syntax trees. */
#pragma once

#include "api/host.h"
#include "sql/pipeline.h"

/* `build` gives a STATEMENT_PIPELINE in call->scope, which lasts as long as the pipeline. No name in it is looked up
 * until the pipeline runs. `conf` is for its flow alone. */
hitherto_error *host_pipeline_define(hitherto_pipeline *pipeline, statement_builder build, void *argument,
                                     option_list conf);

/* Such a builder, for a hitherto_definition. */
MUST_USE status build_definition(host_call *call, void *definition, ast_statement *out);

/* These append copies of a list that ends with NULL. */
MUST_USE status copy_word_list(arena *scope, const char *const *words, str_list *out);
MUST_USE status copy_word_pairs(arena *scope, const char *const *words, option_list *out);

/* Parts of a definition: STREAM name, and the columns in "id INT NOT NULL, city STRING". */
MUST_USE status stream_of_table(arena *scope, str_list name, ast_query **out);
MUST_USE status read_declared_columns(ctx *cx, arena *scope, str schema, ast_statement *out);
