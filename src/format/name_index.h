/* name_index.h: finds a struct's fields by name, in logarithmic time. Case counts only if the settings say so. */
#pragma once

#include "column/type.h"

typedef struct name_index {
    type owner;
    const field **sorted; /* ignoring case, and then by bytes */
} name_index;

#define NO_FIELD SIZE_MAX

static inline bool names_agree(const ctx *cx, str a, str b) {
    return cx->settings->case_sensitive ? str_equal(a, b) : str_same_name(a, b);
}

MUST_USE status name_index_create(arena *scope, type owner, name_index *out);

/* Gives NO_FIELD if no field has the name, and fails if several do. */
MUST_USE status name_index_find(ctx *cx, const name_index *names, str name, size_t *position);

MUST_USE status refuse_duplicate_names(ctx *cx, field_list fields, span at);
