/* file_list.h: from a path, a pattern or a folder to the files that hold its rows. */
#pragma once

#include "format/table.h"

typedef struct file_list {
    str path; /* as the user wrote it */
    str_list paths;
    LIST(option_list) partitions; /* for each file, the key=value names of the folders above it, still escaped */
} file_list;

/* In name order. Names that start with _ or . are left out, unless the path spells them in full. */
MUST_USE status list_files(ctx *cx, arena *scope, const file_request *request, file_list *out);

str path_without_scheme(str path); /* without file: in front */
str path_before_wildcards(str path);

/* As open_files, for files that have been listed already. */
MUST_USE status open_file_list(ctx *cx, arena *scope, const file_request *request, const file_list *files, table **out);
