/* to_json.h: values as JSON text. */
#pragma once

#include "column/datum.h"
#include "function/json/options.h"

/* Appends a value of any type. It uses scratch memory. */
MUST_USE status json_write_value(ctx *cx, span at, const json_options *options, type t, const datum *value, text *out);
