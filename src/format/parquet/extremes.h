/* extremes.h: the least and greatest values of a chunk that is being written, for its statistics. */
#pragma once

#include "column/datum.h"
#include "format/parquet/metadata.h"

/* Start from (extremes){.physical = ...}. Strings are borrowed. */
typedef struct extremes {
    physical_type physical;
    bool has_values, has_nan;
    datum least, most;
} extremes;

/* Takes a flat vector as shred() gives it. */
void extremes_add(const ctx *cx, extremes *known, const vector *stored);
void extremes_merge(extremes *known, const extremes *more);

MUST_USE status extremes_describe(arena *scope, const extremes *known, chunk_statistics *out);
