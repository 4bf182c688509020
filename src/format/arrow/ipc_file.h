/* ipc_file.h: Feather and Arrow stream files as a table, and rows as such a file. */
#pragma once

#include "format/file_writer.h"

MUST_USE status ipc_open_table(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out);
MUST_USE status ipc_create_writer(ctx *cx, arena *scope, const file_request *request, new_file *target,
                                  file_writer **out);
