/* ipc_reader.h: the record batches of one IPC stream or Feather file, in any order. */
#pragma once

#include "base/file.h"
#include "format/arrow/ipc_format.h"
#include "format/codec.h"

/* A file, or else bytes in memory. */
typedef struct ipc_source {
    str path;
    const file *file;
    str bytes;
} ipc_source;

/* A record batch, or some of a dictionary's entries. */
typedef struct ipc_batch {
    size_t row_count, first_row;
    size_t sequence; /* among all messages; it says which dictionaries are in force */
    ipc_buffer body;
    codec method;
    str nodes, buffers, view_buffer_counts; /* unchecked */
} ipc_batch;

typedef LIST(ipc_batch) ipc_batch_list;

/* A dictionary from one replacement to the next. Deltas only add entries, so all its batches can use the whole. */
typedef struct ipc_edition {
    ipc_batch_list parts;
    bool is_decoded;
    arrow_column entries; /* only `decoded` and `dictionary` */
} ipc_edition;

typedef struct ipc_dictionary {
    int64_t id;
    const arrow_layout *values;
    LIST(ipc_edition) editions;
} ipc_dictionary;

typedef struct ipc_reader {
    arrow_layout layout;
    field_list fields;
    ipc_batch_list batches; /* none is empty */
    size_t row_count;
    LIST(ipc_dictionary) dictionaries; /* sorted by id */
} ipc_reader;

/* ipc_index.c. Reads the schema, the header of each message, and the dictionaries. */
MUST_USE status ipc_read_index(ctx *cx, arena *scope, ipc_source source, ipc_reader *out);
ipc_dictionary *ipc_find_dictionary(const ipc_reader *reader, int64_t id);

/* The result is in `scope`. */
MUST_USE status ipc_source_read(ctx *cx, arena *scope, ipc_source source, ipc_buffer range, str *out);

/* ipc_body.c. */
MUST_USE status ipc_decode_dictionaries(ctx *cx, arena *scope, ipc_source source, ipc_reader *reader);

/* Gives a column for each field, but reads only those that are `wanted`; NULL wants all. */
MUST_USE status ipc_load_batch(ctx *cx, arena *scope, ipc_source source, const ipc_reader *reader, size_t index,
                               const bool *wanted, arrow_column **out);
