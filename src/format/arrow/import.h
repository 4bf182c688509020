/* import.h: how to read one Arrow field, and one array of it. */
#pragma once

#include "format/arrow/arrow.h"

enum { VIEW_BYTES = 16 };

typedef enum layout_kind {
    LAYOUT_NULL,
    LAYOUT_BITS,
    LAYOUT_PLAIN,   /* the bytes that a vector holds */
    LAYOUT_INTEGER, /* of another width, sign or unit */
    LAYOUT_HALF_FLOAT,
    LAYOUT_DAY_MILLISECOND,
    LAYOUT_MONTH_DAY_NANOSECOND,
    LAYOUT_FIXED_BYTES,
    LAYOUT_BYTES,
    LAYOUT_BYTE_VIEWS,
    LAYOUT_FIXED_LIST,
    LAYOUT_LIST,
    LAYOUT_LIST_VIEWS,
    LAYOUT_STRUCT,
    LAYOUT_VARIANT, /* the children are the metadata and the value, in either order */
    LAYOUT_DICTIONARY,
    LAYOUT_RUNS,
} layout_kind;

typedef struct arrow_layout {
    layout_kind kind;
    str name;
    type type;
    size_t width; /* bytes of a value, an offset or an index; elements of a fixed list */
    bool is_unsigned;
    int64_t multiplier, divisor; /* from the array's unit to ours; 0 for none */
    int64_t dictionary_id;       /* in IPC */
    size_t child_count;
    struct arrow_layout *children; /* a dictionary's values count as its one child */
} arrow_layout;

typedef struct arrow_column {
    const arrow_layout *layout;
    const arrow_array *array;
    struct arrow_column *children;
    vector decoded;               /* the values that a dictionary's indices or the runs stand for */
    const dictionary *dictionary; /* the same, when they are strings */
    bool is_transient;            /* its buffers may not outlive the statement */
} arrow_column;

MUST_USE status arrow_layout_parse(ctx *cx, arena *home, const arrow_schema *schema, arrow_layout *out);
MUST_USE status arrow_layout_fields(arena *home, const arrow_layout *parent, field_list *out);
MUST_USE status arrow_check_shape(ctx *cx, size_t depth, size_t field_count);
bool arrow_format_is(const char *format, const char *known); /* a known one that ends in a colon is a prefix */
str arrow_take_metadata_text(const char **at);

/* As the C interface counts them; views may have more. */
size_t arrow_buffer_count(layout_kind kind);

/* The bytes that an array with no offset needs in a buffer. It may read those before, which must have theirs. */
size_t arrow_buffer_size(const arrow_layout *layout, const arrow_array *array, size_t buffer);

/* `previous`, if there is one, is the same field in the chunk before, whose dictionaries may be these too. */
MUST_USE status arrow_column_open(ctx *cx, arena *home, const arrow_layout *layout, const arrow_array *array,
                                  const arrow_column *previous, arrow_column *out);

/* The last steps of opening an encoded column. The first fills in `decoded` from the last child, and does the second.
 */
MUST_USE status arrow_column_decode(ctx *cx, arena *home, const arrow_column *previous, arrow_column *column);
MUST_USE status arrow_column_make_dictionary(ctx *cx, arena *home, arrow_column *column);

/* Points into the array wherever its layout allows, and converts into `scope` elsewhere. */
MUST_USE status arrow_column_read(ctx *cx, arena *scope, const arrow_column *column, size_t start, size_t count,
                                  vector *out);

/* A flow's `find_bounds`: Arrow keeps no statistics. */
bool arrow_no_bounds(const flow *self, size_t morsel, size_t column, bounds *out);

MUST_USE status fail_malformed_array(ctx *cx, const arrow_layout *layout, const char *fault);

/* One stretch of an array being read. `first` counts from the start of the buffers. */
typedef struct arrow_read {
    ctx *cx;
    arena *scope;
    const arrow_column *column;
    size_t first, count;
    uint8_t *nulls;
} arrow_read;

/* import_flat.c. The first two fill in a vector that has its type, count and nulls. */
MUST_USE status arrow_read_flat(const arrow_read *read, vector *out);
MUST_USE status arrow_read_in_place(const arrow_read *read, vector *out);
MUST_USE status arrow_unpack_bits(const arrow_read *read, size_t buffer, bool inverted, uint8_t **out);

/* Arrow does not promise alignment. */
static inline int64_t arrow_integer_at(const void *buffer, size_t index, size_t width, bool is_unsigned) {
    typedef int16_t loose16 __attribute__((aligned(1)));
    typedef int32_t loose32 __attribute__((aligned(1)));
    typedef int64_t loose64 __attribute__((aligned(1)));
    switch (width) {
    case 1: return is_unsigned ? ((const uint8_t *)buffer)[index] : (int64_t)((const int8_t *)buffer)[index];
    case 2: return is_unsigned ? (uint16_t)((const loose16 *)buffer)[index] : ((const loose16 *)buffer)[index];
    case 4: return is_unsigned ? (uint32_t)((const loose32 *)buffer)[index] : (int64_t)((const loose32 *)buffer)[index];
    default: return ((const loose64 *)buffer)[index];
    }
}
