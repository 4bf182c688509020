#include "function/misc/unsupported.h"

#include "base/spelling.h"
#include "function/function.h"

#include <fnmatch.h>

typedef struct refusal {
    const char *area;
    const char *patterns[8];
} refusal;

static const refusal refusals[] = {
    {"sketches", {"approx_top_k*", "count_min_sketch", "hll_*", "kll_*", "theta_*", "tuple_*"}},
    {"XML", {"from_xml", "to_xml", "schema_of_xml", "xpath", "xpath_*"}},
    {"Avro", {"from_avro", "to_avro", "schema_of_avro"}},
    {"Protocol Buffers", {"from_protobuf", "to_protobuf"}},
    {"geospatial values", {"st_*"}},
    {"collations", {"collate", "collation", "collations"}},
    {"calls to Java", {"java_method", "reflect", "try_reflect"}},
    {"Spark's tasks", {"input_file_name", "input_file_block_*", "python_worker_logs"}},
    {"metric views", {"measure"}},
};

status fail_unknown_function(ctx *cx, span at, str name) {
    str terminated, feature;
    TRY(str_copy(&cx->scratch, name, &terminated));
    for (const refusal *group = refusals; group < refusals + COUNT_OF(refusals); group++) {
        for (const char *const *pattern = group->patterns; *pattern; pattern++) {
            if (fnmatch(*pattern, terminated.data, FNM_CASEFOLD) != 0) continue;
            TRY(str_format(&cx->scratch, &feature, "`%s`, or the other functions for %s", terminated.data,
                           group->area));
            return fail_unsupported(cx, at, feature.data);
        }
    }
    suggestion meant = {name};
    for (const function *row = function_next(NULL); row; row = function_next(row))
        if (!(row->flags & FN_INTERNAL)) suggest_name(&meant, str_of(row->name));
    return fail(cx, ERR_UNRESOLVED_ROUTINE, at, "There is no function `%s`.%s", terminated.data, meant.sentence);
}
