/* value.h: values as they pass between the engine and a user's processor. */
#pragma once

#include "plan/processor.h"

/* "a INT, b STRING" as a struct that a processor can hold. */
MUST_USE status parse_row_schema(ctx *cx, arena *scope, const char *spelling, type *out);
MUST_USE status export_field(arena *scope, field described, hitherto_field *out);

/* The results of these two share their strings with what they are given. */
MUST_USE status export_value(arena *scope, type t, const datum *value, hitherto_value *out);

/* Checks the value against the type. `place` names it in messages. */
MUST_USE status import_row(ctx *cx, arena *scope, field place, const hitherto_value *row, datum *out);
