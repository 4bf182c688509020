/* grid.c: what RESAMPLE is built from, beside ordinary SQL. */
#include "function/generator/generator.h"

enum { BYTES_PER_POINT = 8 };

/* The arguments are the row's number of points, and the total over all rows. Both are whole DOUBLE values. */
static status number_points(const invocation *in, expansion *out) {
    size_t affordable = memory_limit(in->cx->runtime->budget) / BYTES_PER_POINT;
    for (size_t row = 0; row < in->count; row++) {
        datum own = vector_scalar(&in->args[0], row), total = vector_scalar(&in->args[1], row);
        if (own.is_null || own.real <= 0) continue;
        if (!(own.real <= INT32_MAX && total.real <= (double)affordable))
            return fail(in->cx, ERR_LIMIT_EXCEEDED, NOWHERE,
                        "RESAMPLE would make %.0f rows. The memory limit allows %zu, and one key can have %d. Use a "
                        "longer step, or BETWEEN.",
                        total.real, affordable, INT32_MAX);
        out->sizes[row] = (uint32_t)own.real;
    }
    return OK;
}

static status bind_points(binding *b) {
    field *number;
    TRY(NEW(b->scope, number, 1));
    *number = (field){STR("point"), type_of(TYPE_BIGINT)};
    b->call->type = type_struct((field_list){number, 1});
    return OK;
}

static const generator_methods point_methods = {.expand = number_points};

const function grid_functions[] = {
    {.name = "grid_points",
     .signature = "(count DOUBLE, total DOUBLE) -> rows",
     .kind = FUNCTION_GENERATOR,
     .flags = FN_INTERNAL,
     .bind = bind_points,
     .methods = &point_methods},
    {.name = "stored_ticks",
     .signature = "(time DATETIME) -> BIGINT",
     .flags = FN_STRICT | FN_NEVER_FAILS | FN_INTERNAL,
     .batch = retype_argument},
    {0},
};
