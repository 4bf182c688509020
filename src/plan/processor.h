/* processor.h: a user's stateful processor, as a view defines it and as a PLAN_PROCESS holds it. */
#pragma once

#include "hitherto.h"
#include "plan/plan.h"

typedef struct stateful_processor {
    hitherto_processor calls;
    hitherto_time_mode time_mode;
    str_list keys;
    type output;
    str initial_sql, event_time_name; /* either may be empty */

    /* Set by the binder. */
    type key, input, initial_row; /* structs */
    const plan *initial;          /* optional, and optimised: the keys, and then a row's columns */
    size_t event_time_field;      /* in the output, or NOT_FOUND */
} stateful_processor;

/* Refuses a type that no hitherto_value can hold. */
MUST_USE status check_processor_type(ctx *cx, type t);
