#include "format/parquet/metadata.h"

#define SHAPE(type, members)                                                                                           \
    { sizeof(type), COUNT_OF(members), members }

enum { REQUIRED = THRIFT_REQUIRED, OPTIONAL = THRIFT_OPTIONAL, LISTED = THRIFT_LISTED };

const codec parquet_codecs[COMPRESSION_COUNT] = {
    [COMPRESSION_SNAPPY] = CODEC_SNAPPY,  [COMPRESSION_GZIP] = CODEC_GZIP, [COMPRESSION_BROTLI] = CODEC_BROTLI,
    [COMPRESSION_LZ4] = CODEC_LZ4_HADOOP, [COMPRESSION_ZSTD] = CODEC_ZSTD, [COMPRESSION_LZ4_RAW] = CODEC_LZ4_BLOCK,
};

static const thrift_member unit_members[] = {
    [MILLISECONDS_ID] = {THRIFT_STRUCT},
    [MICROSECONDS_ID] = {THRIFT_STRUCT},
    [NANOSECONDS_ID] = {THRIFT_STRUCT},
};
static const thrift_shape unit_shape = SHAPE(parquet_choice, unit_members);

static const thrift_member order_members[] = {[TYPE_ORDER_ID] = {THRIFT_STRUCT}};
static const thrift_shape order_shape = SHAPE(parquet_choice, order_members);

static const thrift_member decimal_members[] = {
    [1] = {THRIFT_I32, REQUIRED, offsetof(logical_decimal, scale)},
    [2] = {THRIFT_I32, REQUIRED, offsetof(logical_decimal, precision)},
};
static const thrift_shape decimal_shape = SHAPE(logical_decimal, decimal_members);

static const thrift_member time_members[] = {
    [1] = {THRIFT_BOOL, REQUIRED, offsetof(logical_time, is_utc)},
    [2] = {THRIFT_STRUCT, REQUIRED, offsetof(logical_time, unit), &unit_shape},
};
static const thrift_shape time_shape = SHAPE(logical_time, time_members);

static const thrift_member integer_members[] = {
    [1] = {THRIFT_I8, REQUIRED, offsetof(logical_integer, bits)},
    [2] = {THRIFT_BOOL, REQUIRED, offsetof(logical_integer, is_signed)},
};
static const thrift_shape integer_shape = SHAPE(logical_integer, integer_members);

static const thrift_member variant_members[] = {
    [VARIANT_VERSION_ID] = {THRIFT_I8, OPTIONAL, offsetof(logical_variant, version)},
};
static const thrift_shape variant_shape = SHAPE(logical_variant, variant_members);

static const thrift_member logical_members[] = {
    [LOGICAL_STRING] = {THRIFT_STRUCT},
    [LOGICAL_MAP] = {THRIFT_STRUCT},
    [LOGICAL_LIST] = {THRIFT_STRUCT},
    [LOGICAL_ENUM] = {THRIFT_STRUCT},
    [LOGICAL_DECIMAL] = {THRIFT_STRUCT, OPTIONAL, offsetof(logical_type, decimal), &decimal_shape},
    [LOGICAL_DATE] = {THRIFT_STRUCT},
    [LOGICAL_TIME] = {THRIFT_STRUCT, OPTIONAL, offsetof(logical_type, time), &time_shape},
    [LOGICAL_TIMESTAMP] = {THRIFT_STRUCT, OPTIONAL, offsetof(logical_type, time), &time_shape},
    [LOGICAL_INTEGER] = {THRIFT_STRUCT, OPTIONAL, offsetof(logical_type, integer), &integer_shape},
    [LOGICAL_ALWAYS_NULL] = {THRIFT_STRUCT},
    [LOGICAL_JSON] = {THRIFT_STRUCT},
    [LOGICAL_UUID] = {THRIFT_STRUCT},
    [LOGICAL_FLOAT16] = {THRIFT_STRUCT},
    [LOGICAL_VARIANT] = {THRIFT_STRUCT, OPTIONAL, offsetof(logical_type, variant), &variant_shape},
};
static const thrift_shape logical_shape = SHAPE(logical_type, logical_members);

static const thrift_member element_members[] = {
    [PHYSICAL_ID] = {THRIFT_I32, OPTIONAL, offsetof(schema_element, physical)},
    [FIXED_BYTES_ID] = {THRIFT_I32, OPTIONAL, offsetof(schema_element, fixed_bytes)},
    [REPETITION_ID] = {THRIFT_I32, OPTIONAL, offsetof(schema_element, repetition)},
    [4] = {THRIFT_BINARY, REQUIRED, offsetof(schema_element, name)},
    [CHILD_COUNT_ID] = {THRIFT_I32, OPTIONAL, offsetof(schema_element, child_count)},
    [CONVERTED_ID] = {THRIFT_I32, OPTIONAL, offsetof(schema_element, converted)},
    [SCALE_ID] = {THRIFT_I32, OPTIONAL, offsetof(schema_element, scale)},
    [PRECISION_ID] = {THRIFT_I32, OPTIONAL, offsetof(schema_element, precision)},
    [LOGICAL_ID] = {THRIFT_STRUCT, OPTIONAL, offsetof(schema_element, logical), &logical_shape},
};
static const thrift_shape element_shape = SHAPE(schema_element, element_members);

static const thrift_member statistics_members[] = {
    [SIGNED_MAX_ID] = {THRIFT_BINARY, OPTIONAL, offsetof(chunk_statistics, signed_max)},
    [SIGNED_MIN_ID] = {THRIFT_BINARY, OPTIONAL, offsetof(chunk_statistics, signed_min)},
    [NULL_COUNT_ID] = {THRIFT_I64, OPTIONAL, offsetof(chunk_statistics, null_count)},
    [MAX_ID] = {THRIFT_BINARY, OPTIONAL, offsetof(chunk_statistics, max)},
    [MIN_ID] = {THRIFT_BINARY, OPTIONAL, offsetof(chunk_statistics, min)},
    [NAN_COUNT_ID] = {THRIFT_I64, OPTIONAL, offsetof(chunk_statistics, nan_count)},
};
static const thrift_shape statistics_shape = SHAPE(chunk_statistics, statistics_members);

static const thrift_member chunk_metadata_members[] = {
    [1] = {THRIFT_I32, REQUIRED, offsetof(chunk_metadata, physical)},
    [2] = {THRIFT_I32, REQUIRED | LISTED, offsetof(chunk_metadata, encodings)},
    [3] = {THRIFT_BINARY, REQUIRED | LISTED, offsetof(chunk_metadata, path)},
    [4] = {THRIFT_I32, REQUIRED, offsetof(chunk_metadata, compression)},
    [5] = {THRIFT_I64, REQUIRED, offsetof(chunk_metadata, entry_count)},
    [6] = {THRIFT_I64, REQUIRED, offsetof(chunk_metadata, expanded_bytes)},
    [7] = {THRIFT_I64, REQUIRED, offsetof(chunk_metadata, stored_bytes)},
    [9] = {THRIFT_I64, REQUIRED, offsetof(chunk_metadata, data_offset)},
    [DICTIONARY_OFFSET_ID] = {THRIFT_I64, OPTIONAL, offsetof(chunk_metadata, dictionary_offset)},
    [STATISTICS_ID] = {THRIFT_STRUCT, OPTIONAL, offsetof(chunk_metadata, statistics), &statistics_shape},
};
static const thrift_shape chunk_metadata_shape = SHAPE(chunk_metadata, chunk_metadata_members);

static const thrift_member chunk_members[] = {
    [1] = {THRIFT_BINARY, OPTIONAL, offsetof(column_chunk, other_file)},
    [2] = {THRIFT_I64, REQUIRED, offsetof(column_chunk, unused_offset)},
    [CHUNK_METADATA_ID] = {THRIFT_STRUCT, OPTIONAL, offsetof(column_chunk, metadata), &chunk_metadata_shape},
    [OFFSET_INDEX_ID] = {THRIFT_I64, OPTIONAL, offsetof(column_chunk, offset_index.offset)},
    [OFFSET_INDEX_SIZE_ID] = {THRIFT_I32, OPTIONAL, offsetof(column_chunk, offset_index.size)},
    [COLUMN_INDEX_ID] = {THRIFT_I64, OPTIONAL, offsetof(column_chunk, column_index.offset)},
    [COLUMN_INDEX_SIZE_ID] = {THRIFT_I32, OPTIONAL, offsetof(column_chunk, column_index.size)},
    [ENCRYPTION_ID] = {THRIFT_STRUCT},
};
static const thrift_shape chunk_shape = SHAPE(column_chunk, chunk_members);

static const thrift_member location_members[] = {
    [1] = {THRIFT_I64, REQUIRED, offsetof(page_location, offset)},
    [2] = {THRIFT_I32, REQUIRED, offsetof(page_location, stored_bytes)},
    [3] = {THRIFT_I64, REQUIRED, offsetof(page_location, first_row)},
};
static const thrift_shape location_shape = SHAPE(page_location, location_members);

static const thrift_member offset_index_members[] = {
    [1] = {THRIFT_STRUCT, REQUIRED | LISTED, offsetof(offset_index, pages), &location_shape},
};
const thrift_shape offset_index_shape = SHAPE(offset_index, offset_index_members);

static const thrift_member column_index_members[] = {
    [1] = {THRIFT_BOOL, REQUIRED | LISTED, offsetof(column_index, null_pages)},
    [2] = {THRIFT_BINARY, REQUIRED | LISTED, offsetof(column_index, mins)},
    [3] = {THRIFT_BINARY, REQUIRED | LISTED, offsetof(column_index, maxes)},
    [4] = {THRIFT_I32, REQUIRED, offsetof(column_index, boundary_order)},
    [NULL_COUNTS_ID] = {THRIFT_I64, LISTED, offsetof(column_index, null_counts)},
};
const thrift_shape column_index_shape = SHAPE(column_index, column_index_members);

static const thrift_member row_group_members[] = {
    [1] = {THRIFT_STRUCT, REQUIRED | LISTED, offsetof(row_group, chunks), &chunk_shape},
    [2] = {THRIFT_I64, REQUIRED, offsetof(row_group, expanded_bytes)},
    [3] = {THRIFT_I64, REQUIRED, offsetof(row_group, row_count)},
};
static const thrift_shape row_group_shape = SHAPE(row_group, row_group_members);

static const thrift_member key_value_members[] = {
    [1] = {THRIFT_BINARY, REQUIRED, offsetof(key_value, key)},
    [VALUE_ID] = {THRIFT_BINARY, OPTIONAL, offsetof(key_value, value)},
};
static const thrift_shape key_value_shape = SHAPE(key_value, key_value_members);

static const thrift_member file_members[] = {
    [1] = {THRIFT_I32, REQUIRED, offsetof(file_metadata, version)},
    [2] = {THRIFT_STRUCT, REQUIRED | LISTED, offsetof(file_metadata, schema), &element_shape},
    [3] = {THRIFT_I64, REQUIRED, offsetof(file_metadata, row_count)},
    [4] = {THRIFT_STRUCT, REQUIRED | LISTED, offsetof(file_metadata, row_groups), &row_group_shape},
    [PROPERTIES_ID] = {THRIFT_STRUCT, LISTED, offsetof(file_metadata, properties), &key_value_shape},
    [WRITER_ID] = {THRIFT_BINARY, OPTIONAL, offsetof(file_metadata, writer)},
    [COLUMN_ORDERS_ID] = {THRIFT_STRUCT, LISTED, offsetof(file_metadata, column_orders), &order_shape},
};
const thrift_shape file_metadata_shape = SHAPE(file_metadata, file_members);

static const thrift_member data_page_members[] = {
    [1] = {THRIFT_I32, REQUIRED, offsetof(page_contents, entry_count)},
    [2] = {THRIFT_I32, REQUIRED, offsetof(page_contents, encoding)},
    [3] = {THRIFT_I32, REQUIRED, offsetof(page_contents, definition_encoding)},
    [4] = {THRIFT_I32, REQUIRED, offsetof(page_contents, repetition_encoding)},
};
static const thrift_shape data_page_shape = SHAPE(page_contents, data_page_members);

static const thrift_member dictionary_page_members[] = {
    [1] = {THRIFT_I32, REQUIRED, offsetof(page_contents, entry_count)},
    [2] = {THRIFT_I32, REQUIRED, offsetof(page_contents, encoding)},
};
static const thrift_shape dictionary_page_shape = SHAPE(page_contents, dictionary_page_members);

static const thrift_member data_page_v2_members[] = {
    [1] = {THRIFT_I32, REQUIRED, offsetof(page_contents, entry_count)},
    [4] = {THRIFT_I32, REQUIRED, offsetof(page_contents, encoding)},
    [5] = {THRIFT_I32, REQUIRED, offsetof(page_contents, definition_bytes)},
    [6] = {THRIFT_I32, REQUIRED, offsetof(page_contents, repetition_bytes)},
    [IS_COMPRESSED_ID] = {THRIFT_BOOL, OPTIONAL, offsetof(page_contents, is_compressed)},
};
static const thrift_shape data_page_v2_shape = SHAPE(page_contents, data_page_v2_members);

static const thrift_member page_members[] = {
    [1] = {THRIFT_I32, REQUIRED, offsetof(page_header, kind)},
    [2] = {THRIFT_I32, REQUIRED, offsetof(page_header, expanded_bytes)},
    [3] = {THRIFT_I32, REQUIRED, offsetof(page_header, stored_bytes)},
    [CHECKSUM_ID] = {THRIFT_I32, OPTIONAL, offsetof(page_header, checksum)},
    [DATA_PAGE_ID] = {THRIFT_STRUCT, OPTIONAL, offsetof(page_header, contents), &data_page_shape},
    [DICTIONARY_PAGE_ID] = {THRIFT_STRUCT, OPTIONAL, offsetof(page_header, contents), &dictionary_page_shape},
    [DATA_PAGE_V2_ID] = {THRIFT_STRUCT, OPTIONAL, offsetof(page_header, contents), &data_page_v2_shape},
};
const thrift_shape page_header_shape = SHAPE(page_header, page_members);
