/* element_type.h: the types at which collections meet each other, and the values sought or put in them. */
#pragma once

#include "function/function.h"

typedef enum widening {
    WIDEN_TIGHTLY,  /* no number becomes a string, and no decimal changes */
    WIDEN_DECIMALS, /* no number becomes a string */
} widening;

/* Fails with `mismatch` when the types do not meet. These rules are the same with ANSI mode on or off. */
MUST_USE status bind_shared_type(binding *b, type first, type second, widening rule, status mismatch, type *out);

/* Casts an array argument's elements, or a map argument's keys. */
MUST_USE status bind_cast_elements(binding *b, size_t index, type to);

/* Casts the elements or keys of argument 0, and argument `index`, to the type that they share. */
MUST_USE status bind_collection_and_value(binding *b, size_t index, widening rule);

/* Most functions take an untyped NULL for an array or a map. Those that Spark is stricter about call this. */
MUST_USE status bind_refuse_untyped_null(binding *b, size_t index, status code);

/* Widens a TINYINT or SMALLINT to INT, and refuses any other type but INT. */
MUST_USE status bind_position_arg(binding *b, size_t index);

/* Sets the call's type to a map, if its keys can be of that type. */
MUST_USE status bind_map_result(binding *b, type key, type value);

/* The name that an argument gives to a field made of it; false if it gives none. */
bool field_name_of(const expr *value, str *out);

/* In a column's name, but not in a field's, Spark writes this around the alias of an earlier item. */
#define LATERAL_ALIAS_LABEL "lateralAliasReference"
