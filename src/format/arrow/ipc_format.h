/* ipc_format.h: the slots and structs of Arrow's Message.fbs and File.fbs, and its schemas as C schemas. */
#pragma once

#include "format/arrow/flatbuffer.h"
#include "format/arrow/import.h"

#define IPC_MAGIC "ARROW1"

enum { IPC_CONTINUATION = -1, IPC_ALIGNMENT = 8, IPC_VERSION_4 = 3, IPC_VERSION_5 = 4, IPC_NOT_COMPRESSED = -1 };
enum { HEADER_SCHEMA = 1, HEADER_DICTIONARY, HEADER_BATCH };
enum { IPC_LZ4_FRAME, IPC_ZSTD };

enum { MESSAGE_VERSION, MESSAGE_HEADER_KIND, MESSAGE_HEADER, MESSAGE_BODY_SIZE, MESSAGE_SLOTS };
enum { BATCH_LENGTH, BATCH_NODES, BATCH_BUFFERS, BATCH_COMPRESSION, BATCH_VIEW_BUFFER_COUNTS };
enum { DICTIONARY_ID, DICTIONARY_BATCH, DICTIONARY_IS_DELTA };
enum { FOOTER_VERSION, FOOTER_SCHEMA, FOOTER_DICTIONARIES, FOOTER_BATCHES, FOOTER_SLOTS };

typedef struct ipc_node {
    uint64_t length, null_count;
} ipc_node;

typedef struct ipc_buffer {
    uint64_t offset, size;
} ipc_buffer;

typedef struct ipc_block {
    uint64_t offset;
    uint32_t header_size, padding;
    uint64_t body_size;
} ipc_block;

/* The result is in `scope`, and needs no release. An encoded field's `private_data` points at its dictionary's id. */
MUST_USE status ipc_schema_decode(ctx *cx, arena *scope, str path, flat_object schema, arrow_schema *out);

/* For a schema that we exported. */
void ipc_schema_encode(text *out, size_t link, const arrow_schema *schema);
