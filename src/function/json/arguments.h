/* arguments.h: the paths and options that JSON and VARIANT functions take. */
#pragma once

#include "function/function.h"
#include "function/json/options.h"
#include "value/json/path.h"

/* Accepts only that type or NULL, where a signature would cast other types implicitly. */
MUST_USE status bind_require_type(binding *b, size_t index, type_id id);

/* The first parses a constant path once, into the call's `detail`. The second gives that, or parses a row's. */
MUST_USE status bind_path_arg(binding *b, size_t index, path_dialect dialect);
MUST_USE status path_of_call(const invocation *in, str written, path_dialect dialect, json_path *out, bool *is_valid);

/* As much of a document as an error message shows. */
static inline str json_excerpt(str document) {
    return str_slice(document, 0, size_min(document.size, 200));
}

/* Reads the options in argument `index`, if there is one, into the call's `detail`, and names the call. */
MUST_USE status bind_json_options(binding *b, size_t index, pattern_use use);

/* For the type of a whole document: a struct, an array, a map or a variant. */
MUST_USE status bind_require_document_type(binding *b, type t);

/* An index, in scratch memory, with room for any document in the first argument. */
MUST_USE status json_index_for_call(const invocation *in, json_index *out);

void json_list_rows_from(const invocation *in, size_t row, json_index *index);

/* As json_use_index, for a cursor over that argument's row. */
static inline bool json_use_index_in_row(const invocation *in, size_t row, json_cursor *cursor, json_index *index) {
    str document = {cursor->next, (size_t)(cursor->end - cursor->next)};
    if (document.size == 0) return false;
    if (json_index_needs_run(index, document)) json_list_rows_from(in, row, index);
    return json_use_index(cursor, index);
}
