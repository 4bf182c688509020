/* json.h: the `json` format: JSON Lines, or files that hold an array or a document. */
#pragma once

#include "format/file_writer.h"

MUST_USE status json_open_table(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out);
MUST_USE status json_create_writer(ctx *cx, arena *scope, const file_request *request, new_file *target,
                                   file_writer **out);
