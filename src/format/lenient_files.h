/* lenient_files.h: the options ignoreMissingFiles and ignoreCorruptFiles. */
#pragma once

#include "format/file_list.h"

typedef struct leniency {
    bool skips_corrupt, skips_missing;
} leniency;

/* Refuses the second for any format but Parquet. */
MUST_USE status leniency_of(ctx *cx, const file_request *request, const char *format, leniency *out);

/* Leaves out the files that are gone, or whose footers cannot be read. `out` may be `all`. */
MUST_USE status keep_readable_files(ctx *cx, arena *scope, leniency allowed, const file_list *all, file_list *out);

/* Makes a table's scans give up a morsel that cannot be read, and go on with the next. */
MUST_USE status skip_unreadable_rows(arena *scope, leniency allowed, table **source);
