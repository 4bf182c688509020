/* pipeline.h: what a server needs beyond the calls for pipelines in hitherto.h: definitions given as syntax trees. */
#pragma once

#include "api/host.h"
#include "sql/pipeline.h"

/* `build` gives a STATEMENT_PIPELINE in call->scope, which lasts as long as the pipeline. No name in it is looked up
 * until the pipeline runs. `conf` is for its flow alone. */
hitherto_error *host_pipeline_define(hitherto_pipeline *pipeline, statement_builder build, void *argument,
                                     option_list conf);
