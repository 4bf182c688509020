/* from_text.c: reads paths straight from JSON text, as if it had been parsed into a variant.
 * Method:    one pass validates a document and notes where each path's value is spelt. Only those are converted.
 * Invariant: a document that parse_json might refuse or alter has no locations, and takes the plain route.
 *            So errors arise only where a value is read, and locating may be done early. */
#include "function/variant/from_text.h"

#include "function/evaluate.h"
#include "function/json/arguments.h"
#include "function/variant/cast.h"
#include "value/number.h"
#include "value/utf8.h"
#include "value/variant/build.h"

typedef struct location {
    uint32_t offset, size;    /* the size is 0 where the path leads nowhere */
    uint32_t is_plain_string; /* it has no escape */
} location;

static status locate_in_row(const invocation *in, size_t row, json_index *index, str *found, location *places,
                            str *out) {
    const path_tree *tree = in->call->detail;
    str document = vector_str(in->args, row);
    /* Text this short has no string that is too long, and cannot make a variant that is too large. */
    if (document.size > MAX_VARIANT_STRING_UNITS) return OK;
    json_cursor cursor = json_cursor_of(&in->cx->scratch, document, 0);
    cursor.proves_keys = true;
    bool is_ascii = json_use_index_in_row(in, row, &cursor, index) && index->is_ascii;
    if (!is_ascii && !utf8_is_valid(document)) return OK;
    path_tree_extract(tree, &cursor, found);
    if (cursor.failed) return cursor.trouble;
    for (size_t node = 0; node < tree->count; node++) {
        str spelling = found[node].data ? found[node] : (str){document.data, 0};
        bool is_plain_string = spelling.size && spelling.data[0] == '"' && !cursor.saw_unusual;
        places[node] = (location){(uint32_t)(spelling.data - document.data), (uint32_t)spelling.size, is_plain_string};
    }
    *out = (str){(const char *)places, tree->count * sizeof *places};
    return OK;
}

static status locate(const invocation *in, vector *out) {
    arena *scope = &in->cx->scratch;
    const path_tree *tree = in->call->detail;
    str *found;
    location *places;
    json_index index;
    TRY(json_index_for_call(in, &index));
    TRY(ALLOCATE(scope, found, tree->count));
    TRY(ALLOCATE(scope, places, in->count * tree->count));
    TRY(vector_new(scope, in->call->type, in->count, out));
    str *results = out->data;
    for (size_t row = 0; row < in->count; row++) {
        if (vector_is_null(in->args, row)) continue;
        TRY(locate_in_row(in, row, &index, found, places + row * tree->count, &results[row]));
    }
    return OK;
}

static status read_spelling(const invocation *in, variant_builder *builder, str spelling, datum *out) {
    const located_path *wanted = in->call->detail;
    json_cursor cursor = json_cursor_of(&in->cx->scratch, spelling, 0);
    *out = (datum){0};
    if (spelling.data[0] == '"' && in->call->type.id == TYPE_STRING) {
        out->bytes = json_take_scalar(&cursor).text;
        return cursor.trouble;
    }
    str part;
    TRY(variant_add_json(builder, &cursor));
    TRY(variant_finish(builder, &part));
    conversion how = {type_of(TYPE_VARIANT), in->call->type, wanted->mode, in->call->zone, in->call->at};
    return cast_variant_part(in->cx, &how, variant_of(part), out);
}

/* Plain strings and integers that already are what is wanted need no cast. */
static inline bool read_directly(str spelling, bool is_plain_string, type wanted, datum *out) {
    out->is_null = spelling.size == 0;
    if (out->is_null) return true;
    if (type_is_integral(wanted))
        return number_parse_integer(spelling, &out->integer) && integral_fits(wanted, out->integer);
    if (wanted.id != TYPE_STRING || !is_plain_string) return false;
    out->bytes = str_slice(spelling, 1, spelling.size - 1);
    return true;
}

static status read_unlocated_rows(const invocation *in, datum *values) {
    const located_path *wanted = in->call->detail;
    uint32_t *positions;
    size_t count = 0;
    TRY(ALLOCATE(&in->cx->scratch, positions, in->count));
    for (uint32_t row = 0; row < in->count; row++)
        if (!vector_is_null(in->args, row) && vector_str(&in->args[1], row).size == 0) positions[count++] = row;
    vector texts = in->args[0], results;
    column text = wanted->text;
    batch rows = {.count = in->count, .width = 1, .columns = &texts};
    frame unlocated = {.rows = &rows, .columns = {.items = &text, .count = 1}, .selection = positions, .count = count};
    TRY(evaluate(in->cx, wanted->plain, &unlocated, &results));
    for (size_t i = 0; i < count; i++)
        TRY(vector_get(&in->cx->scratch, &results, i, &values[positions[i]]));
    return OK;
}

/* It has no data in a row that is NULL or has no locations. */
static inline str spelling_in_row(const invocation *in, size_t row, bool *is_plain) {
    const located_path *wanted = in->call->detail;
    str places = vector_str(&in->args[1], row);
    if (places.size == 0 || vector_is_null(in->args, row)) return (str){0};
    location place;
    memcpy(&place, places.data + wanted->node * sizeof place, sizeof place);
    *is_plain = place.is_plain_string;
    return (str){vector_str(in->args, row).data + place.offset, place.size};
}

static status read_path(const invocation *in, vector *out) {
    enum { ROWS_AHEAD = 16 }; /* a batch of documents outgrows the cache, and little of each is read again */
    variant_builder builder = variant_builder_of(in->cx, in->call->at);
    datum *values;
    TRY(ALLOCATE(&in->cx->scratch, values, in->count));
    TRY(read_unlocated_rows(in, values));
    for (size_t row = 0; row < in->count; row++) {
        bool is_plain = false;
        if (row + ROWS_AHEAD < in->count) __builtin_prefetch(spelling_in_row(in, row + ROWS_AHEAD, &is_plain).data);
        str spelling = spelling_in_row(in, row, &is_plain);
        if (vector_is_null(in->args, row)) values[row] = NULL_DATUM;
        if (spelling.data && !read_directly(spelling, is_plain, in->call->type, &values[row]))
            TRY(read_spelling(in, &builder, spelling, &values[row]));
    }
    return vector_from_datums(&in->cx->scratch, in->call->type, values, in->count, out);
}

const function locate_json_paths = {
    .name = "locate_json_paths", .flags = FN_STRICT | FN_NEVER_FAILS | FN_INTERNAL, .batch = locate};

const function read_json_path = {.name = "read_json_path", .flags = FN_STRICT | FN_INTERNAL, .batch = read_path};
