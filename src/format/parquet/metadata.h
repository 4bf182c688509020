/* metadata.h: the parts of parquet.thrift that are used here. Nothing in them has been checked.
 * The *_ID constants name the optional members whose presence matters. */
#pragma once

#include "format/codec.h"
#include "format/parquet/thrift.h"

#define PARQUET_MAGIC "PAR1"
enum { PARQUET_MAGIC_BYTES = 4 };

typedef enum physical_type {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES,
    PHYSICAL_FIXED_BYTES,
} physical_type;

enum { FIELD_REQUIRED, FIELD_OPTIONAL, FIELD_REPEATED };

enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA_INTEGERS = 5,
    ENCODING_DELTA_LENGTHS = 6,
    ENCODING_DELTA_STRINGS = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
};

static inline bool is_dictionary_encoding(int64_t encoding) {
    return encoding == ENCODING_RLE_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
}

enum {
    COMPRESSION_NONE,
    COMPRESSION_SNAPPY,
    COMPRESSION_GZIP,
    COMPRESSION_LZO,
    COMPRESSION_BROTLI,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD,
    COMPRESSION_LZ4_RAW,
    COMPRESSION_COUNT,
};

extern const codec parquet_codecs[COMPRESSION_COUNT]; /* LZO has none */

enum { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 };

/* The ids of the union LogicalType. */
typedef enum logical_kind {
    LOGICAL_NONE,
    LOGICAL_STRING,
    LOGICAL_MAP,
    LOGICAL_LIST,
    LOGICAL_ENUM,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTEGER = 10,
    LOGICAL_ALWAYS_NULL,
    LOGICAL_JSON,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16,
    LOGICAL_VARIANT,
} logical_kind;

/* A union whose members are all empty. */
typedef struct parquet_choice {
    thrift_presence present;
} parquet_choice;
enum { MILLISECONDS_ID = 1, MICROSECONDS_ID, NANOSECONDS_ID };
enum { TYPE_ORDER_ID = 1 };

typedef struct logical_decimal {
    thrift_presence present;
    int64_t scale, precision;
} logical_decimal;

typedef struct logical_time {
    thrift_presence present;
    bool is_utc;
    parquet_choice unit;
} logical_time;

typedef struct logical_integer {
    thrift_presence present;
    int64_t bits;
    bool is_signed;
} logical_integer;

typedef struct logical_variant {
    thrift_presence present;
    int64_t version;
} logical_variant;
enum { VARIANT_VERSION_ID = 1 };

typedef struct logical_type {
    thrift_presence present;
    logical_decimal decimal;
    logical_time time; /* of a timestamp too */
    logical_integer integer;
    logical_variant variant;
} logical_type;

typedef struct schema_element {
    thrift_presence present;
    int64_t physical, fixed_bytes, repetition, child_count, converted, scale, precision;
    str name;
    logical_type logical;
} schema_element;
enum {
    PHYSICAL_ID = 1,
    FIXED_BYTES_ID,
    REPETITION_ID,
    CHILD_COUNT_ID = 5,
    CONVERTED_ID,
    SCALE_ID,
    PRECISION_ID,
    LOGICAL_ID = 10,
};

typedef struct chunk_statistics {
    thrift_presence present;
    str signed_max, signed_min; /* from writers that knew only one order */
    str max, min;
    int64_t null_count, nan_count;
} chunk_statistics;
enum { SIGNED_MAX_ID = 1, SIGNED_MIN_ID, NULL_COUNT_ID, MAX_ID = 5, MIN_ID, NAN_COUNT_ID = 9 };

typedef struct chunk_metadata {
    thrift_presence present;
    int64_t physical, compression, entry_count, expanded_bytes, stored_bytes, data_offset, dictionary_offset;
    LIST(int64_t) encodings;
    str_list path;
    chunk_statistics statistics;
} chunk_metadata;
enum { DICTIONARY_OFFSET_ID = 11, STATISTICS_ID };

typedef struct index_place {
    int64_t offset, size;
} index_place;

typedef struct column_chunk {
    thrift_presence present;
    str other_file;
    int64_t unused_offset;
    chunk_metadata metadata;
    index_place offset_index, column_index;
} column_chunk;
enum {
    CHUNK_METADATA_ID = 3,
    OFFSET_INDEX_ID,
    OFFSET_INDEX_SIZE_ID,
    COLUMN_INDEX_ID,
    COLUMN_INDEX_SIZE_ID,
    ENCRYPTION_ID,
};

typedef struct page_location {
    thrift_presence present;
    int64_t offset, stored_bytes, first_row;
} page_location;

typedef struct offset_index {
    thrift_presence present;
    LIST(page_location) pages; /* the dictionary is not one */
} offset_index;

typedef struct column_index {
    thrift_presence present;
    LIST(int64_t) null_pages, null_counts;
    str_list mins, maxes;
    int64_t boundary_order; /* 0 claims none */
} column_index;
enum { NULL_COUNTS_ID = 5 };

typedef struct row_group {
    thrift_presence present;
    LIST(column_chunk) chunks;
    int64_t expanded_bytes, row_count;
} row_group;

typedef struct key_value {
    thrift_presence present;
    str key, value;
} key_value;
enum { VALUE_ID = 2 };

typedef LIST(schema_element) element_list;

typedef struct file_metadata {
    thrift_presence present;
    int64_t version, row_count;
    element_list schema; /* a tree, depth first */
    LIST(row_group) row_groups;
    LIST(key_value) properties;
    str writer;
    LIST(parquet_choice) column_orders;
} file_metadata;
enum { PROPERTIES_ID = 5, WRITER_ID, COLUMN_ORDERS_ID };

/* The three kinds of page each use some of these. */
typedef struct page_contents {
    thrift_presence present;
    int64_t entry_count, encoding;
    int64_t definition_encoding, repetition_encoding; /* version 1 */
    int64_t definition_bytes, repetition_bytes;       /* version 2 */
    bool is_compressed;
} page_contents;
enum { IS_COMPRESSED_ID = 7 };

typedef struct page_header {
    thrift_presence present;
    int64_t kind, expanded_bytes, stored_bytes, checksum;
    page_contents contents;
} page_header;
enum { CHECKSUM_ID = 4, DATA_PAGE_ID, DICTIONARY_PAGE_ID = 7, DATA_PAGE_V2_ID };

extern const thrift_shape file_metadata_shape, offset_index_shape, column_index_shape, page_header_shape;
