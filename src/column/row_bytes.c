#include "column/row_bytes.h"

/* Without the bytes that only repeat its sign, a number is nearly always short enough to be hashed as one word. */
static str significant_bytes(const int128 *number) {
    uint128 magnitude = (uint128)(*number < 0 ? ~*number : *number);
    uint64_t high = (uint64_t)(magnitude >> 64);
    unsigned bits = high ? 64 + bit_width(high) : bit_width((uint64_t)magnitude);
    return (str){(const char *)number, bits / 8 + 1};
}

status value_bytes(arena *scope, const vector *flat, const str **out) {
    *out = flat->data;
    storage layout = type_storage(flat->type);
    if (layout == STORE_BYTES) return OK;
    str *strings;
    size_t count = flat->count;
    TRY(ALLOCATE(scope, strings, count));
    if (layout == STORE_INT128)
        for (size_t row = 0; row < count; row++)
            strings[row] = significant_bytes((const int128 *)flat->data + row);
    else
        for (size_t row = 0; row < count; row++)
            TRY(vector_row_key(scope, flat, row, &strings[row]));
    *out = strings;
    return OK;
}

/* In a row, a code follows a byte that is 0 for NULL. Other values follow their size plus one, which is 0 for NULL. */
enum { CODE_BYTES = 1 + sizeof(int64_t), SIZE_BYTES = sizeof(uint32_t) };

typedef struct spelt_column {
    const int64_t *codes; /* or else */
    const str *values;
    const uint8_t *nulls;
} spelt_column;

static status spell_column(arena *scope, const vector *values, spelt_column *out) {
    vector flat;
    TRY(vector_flatten(scope, values, &flat));
    *out = (spelt_column){.nulls = flat.nulls};
    if (type_has_order_code(flat.type)) return vector_order_codes(scope, &flat, &out->codes);
    return value_bytes(scope, &flat, &out->values);
}

static void write_codes(spelt_column column, size_t count, char **restrict ends) {
    for (size_t row = 0; row < count; row++) {
        bool is_present = !(column.nulls && column.nulls[row]);
        int64_t code = is_present ? column.codes[row] : 0;
        ends[row][0] = (char)is_present;
        memcpy(ends[row] + 1, &code, sizeof code);
        ends[row] += CODE_BYTES;
    }
}

static size_t value_size(spelt_column column, size_t row) {
    return column.nulls && column.nulls[row] ? 0 : column.values[row].size;
}

static void write_values(spelt_column column, size_t count, char **restrict ends) {
    for (size_t row = 0; row < count; row++) {
        size_t size = value_size(column, row);
        uint32_t heading = (uint32_t)size + !(column.nulls && column.nulls[row]);
        memcpy(ends[row], &heading, sizeof heading);
        if (size) memcpy(ends[row] + SIZE_BYTES, column.values[row].data, size);
        ends[row] += SIZE_BYTES + size;
    }
}

static status lay_out_rows(arena *scope, const spelt_column *columns, const batch *rows, str *spelt, char **starts) {
    size_t fixed_bytes = 0, total = 0, count = rows->count;
    for (size_t i = 0; i < rows->width; i++) {
        fixed_bytes += columns[i].codes ? CODE_BYTES : SIZE_BYTES;
        for (size_t row = 0; columns[i].values && row < count; row++)
            spelt[row].size += value_size(columns[i], row);
    }
    for (size_t row = 0; row < count; row++)
        total += spelt[row].size += fixed_bytes;
    char *next;
    TRY(ALLOCATE(scope, next, total));
    for (size_t row = 0; row < count; next += spelt[row++].size)
        spelt[row].data = starts[row] = next;
    return OK;
}

status whole_row_bytes(arena *scope, const batch *rows, const str **out) {
    spelt_column *columns;
    str *spelt;
    char **ends;
    TRY(ALLOCATE(scope, columns, rows->width));
    TRY(NEW(scope, spelt, rows->count));
    TRY(ALLOCATE(scope, ends, rows->count));
    for (size_t i = 0; i < rows->width; i++)
        TRY(spell_column(scope, &rows->columns[i], &columns[i]));
    TRY(lay_out_rows(scope, columns, rows, spelt, ends));
    for (size_t i = 0; i < rows->width; i++)
        (columns[i].codes ? write_codes : write_values)(columns[i], rows->count, ends);
    *out = spelt;
    return OK;
}
