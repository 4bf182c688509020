/* export_array.c: runs of vectors as one Arrow array.
 * Invariant: the vectors were kept, so none is constant, and a list's children hold just its elements, in order. */
#include "format/arrow/export_pool.h"
#include "value/format.h"
#include "value/utf8.h"
#include "value/variant/variant.h"

typedef struct export_run {
    ctx *cx;
    arrow_exporter *exporter;
    type type;
    const vector *parts;
    size_t part_count, length, null_count;
} export_run;

static status export_parts(export_run run, arrow_array *out);

#define EACH_PART(part, run) for (const vector *part = (run)->parts; part < (run)->parts + (run)->part_count; part++)

static void *buffer_of(const arrow_array *array, size_t index) {
    return (void *)array->buffers[index];
}

/* Sets `count` bits from `first`, which are clear, to whether each byte differs from `unset`. No bytes sets all. */
static void pack_bits(uint8_t *bits, size_t first, const uint8_t *bytes, size_t count, uint8_t unset) {
    for (size_t i = 0; i < count;) {
        size_t at = first + i;
        if (at % 8 != 0 || count - i < 8) {
            bits[at / 8] |= (uint8_t)((!bytes || bytes[i] != unset) << at % 8);
            i++;
            continue;
        }
        uint64_t word = ~(uint64_t)0;
        if (bytes) memcpy(&word, bytes + i, sizeof word);
        if (bytes && unset) word = ~word;
        bits[at / 8] = (uint8_t)((word & 0x0101010101010101) * 0x0102040810204080 >> 56);
        i += 8;
    }
}

static status start_array(const export_run *run, array_shape shape, arrow_array *out) {
    shape.length = run->length;
    shape.sizes[0] = run->null_count ? divide_up(run->length, 8) : 0;
    TRY(arrow_array_create(run->exporter, &shape, out));
    out->null_count = (int64_t)run->null_count;
    if (run->null_count == 0) return OK;
    uint8_t *validity = memset(buffer_of(out, 0), 0, shape.sizes[0]);
    size_t row = 0;
    EACH_PART (part, run) {
        pack_bits(validity, row, part->nulls, part->count, 1);
        row += part->count;
    }
    return OK;
}

static status export_booleans(const export_run *run, arrow_array *out) {
    size_t size = divide_up(run->length, 8), row = 0;
    TRY(start_array(run, (array_shape){.buffer_count = 2, .sizes[1] = size}, out));
    uint8_t *bits = memset(buffer_of(out, 1), 0, size);
    EACH_PART (part, run) {
        pack_bits(bits, row, part->data, part->count, 0);
        row += part->count;
    }
    return OK;
}

static status copy_intervals(ctx *cx, const vector *part, calendar_interval *out) {
    for (size_t i = 0; i < part->count; i++) {
        out[i] = vector_is_null(part, i) ? (calendar_interval){0} : ((const calendar_interval *)part->data)[i];
        if (__builtin_mul_overflow(out[i].microseconds, 1000, &out[i].microseconds))
            return fail(cx, ERR_ARITHMETIC_OVERFLOW, NOWHERE, "An interval is too long for Arrow's nanoseconds.");
    }
    return OK;
}

WIDE_LOOPS static void widen_decimals(const int64_t *values, size_t count, int64_t *restrict halves) {
    for (size_t i = 0; i < count; i++) {
        halves[2 * i] = values[i];
        halves[2 * i + 1] = values[i] >> 63;
    }
}

static status export_fixed(const export_run *run, arrow_array *out) {
    size_t width = run->type.id == TYPE_DECIMAL ? sizeof(int128) : type_width(run->type);
    TRY(start_array(run, (array_shape){.buffer_count = 2, .sizes[1] = run->length * width}, out));
    void *next = buffer_of(out, 1);
    EACH_PART (part, run) {
        if (run->type.id == TYPE_INTERVAL && run->exporter->style != ARROW_EXACT)
            TRY(copy_intervals(run->cx, part, next));
        else if (width == type_width(run->type))
            memcpy(next, part->data, part->count * width);
        else
            widen_decimals(part->data, part->count, next);
        next = (char *)next + part->count * width;
    }
    return OK;
}

static inline str string_at(const vector *part, size_t row) {
    return part->nulls && part->nulls[row] ? (str){0} : vector_str(part, row);
}

WIDE_LOOPS static size_t string_bytes(const vector *part) {
    size_t total = 0, count = part->count;
    if (part->form == FORM_FLAT && !part->nulls)
        for (size_t i = 0; i < count; i++)
            total += ((const str *)part->data)[i].size;
    else
        for (size_t i = 0; i < count; i++)
            total += string_at(part, i).size;
    return total;
}

/* These two append to `bytes` from offsets[0], and fill in the offsets after that. */

WIDE_LOOPS static void append_at_once(const str *strings, size_t count, char *bytes, int32_t *restrict offsets) {
    int32_t start = offsets[0];
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = start + (int32_t)((uintptr_t)strings[i].data - (uintptr_t)strings->data + strings[i].size);
    if (offsets[count] > start) memcpy(bytes + start, strings->data, (size_t)(offsets[count] - start));
}

static void append_each(const vector strings, char *bytes, int32_t *offsets) {
    enum { SHORT_BYTES = 32 };
    int32_t end = offsets[0];
    for (size_t i = 0; i < strings.count; i++) {
        str value = string_at(&strings, i);
        if (value.size > SHORT_BYTES)
            memcpy(bytes + end, value.data, value.size);
        else if (value.size > 0)
            memcpy(bytes + end, value.data, SHORT_BYTES);
        offsets[i + 1] = end += (int32_t)value.size;
    }
}

static status export_bytes(const export_run *run, arrow_array *out) {
    size_t total = 0;
    EACH_PART (part, run)
        total += string_bytes(part);
    if (total > INT32_MAX) return ERR_LIMIT_EXCEEDED;
    TRY(start_array(run, (array_shape){.buffer_count = 3, .sizes = {0, (run->length + 1) * sizeof(int32_t), total}},
                    out));
    int32_t *offsets = buffer_of(out, 1);
    offsets[0] = 0;
    EACH_PART (part, run) {
        if (part->form == FORM_FLAT && strings_lie_end_to_end(part->data, part->nulls, part->count))
            append_at_once(part->data, part->count, buffer_of(out, 2), offsets);
        else
            append_each(*part, buffer_of(out, 2), offsets);
        offsets += part->count;
    }
    return OK;
}

WIDE_LOOPS static bool holds_valid_text(const arrow_array *strings) {
    const int32_t *offsets = strings->buffers[1];
    str all = {strings->buffers[2], (size_t)offsets[strings->length]};
    uint8_t high_bits = 0;
    for (size_t i = 0; i < all.size; i++)
        high_bits |= (uint8_t)all.data[i];
    if (high_bits < 0x80) return true;
    for (int64_t i = 0; i < strings->length; i++)
        if ((size_t)offsets[i] < all.size && utf8_is_continuation(all.data[offsets[i]])) return false;
    return utf8_is_valid(all);
}

/* A STRING may hold any bytes, but Arrow's readers rely on valid UTF-8. */
static status export_strings(const export_run *run, arrow_array *out) {
    TRY(export_bytes(run, out));
    if (run->exporter->style == ARROW_EXACT || holds_valid_text(out)) return OK;
    out->release(out);
    arena *scratch = &run->cx->scratch;
    vector *parts;
    TRY(ALLOCATE(scratch, parts, run->part_count));
    for (size_t i = 0; i < run->part_count; i++) {
        TRY(vector_new(scratch, run->type, run->parts[i].count, &parts[i]));
        parts[i].nulls = run->parts[i].nulls;
        for (size_t row = 0; row < parts[i].count; row++)
            TRY(utf8_repair(scratch, string_at(&run->parts[i], row), (str *)parts[i].data + row));
    }
    export_run repaired = *run;
    repaired.parts = parts;
    return export_bytes(&repaired, out);
}

static status export_children(const export_run *run, arrow_array *parent) {
    vector *children;
    TRY(ALLOCATE(&run->cx->scratch, children, run->part_count));
    for (size_t field = 0; field < run->type.field_count; field++) {
        for (size_t i = 0; i < run->part_count; i++)
            children[i] = run->parts[i].children[field];
        export_run child = {run->cx, run->exporter, type_child(run->type, field), children, run->part_count};
        TRY(export_parts(child, parent->children[field]));
    }
    return OK;
}

static status export_lists(const export_run *run, arrow_array *out) {
    array_shape shape = {.child_count = 1, .buffer_count = 2, .sizes[1] = (run->length + 1) * sizeof(int32_t)};
    TRY(start_array(run, shape, out));
    int32_t *offset = buffer_of(out, 1);
    size_t total = 0;
    *offset++ = 0;
    EACH_PART (part, run) {
        for (size_t i = 0; i < part->count; i++) {
            total += ((const list_range *)part->data)[i].count;
            *offset++ = (int32_t)total;
        }
    }
    if (total > INT32_MAX) return ERR_LIMIT_EXCEEDED;
    if (run->type.id == TYPE_ARRAY) return export_children(run, out);
    array_shape entries = {.length = total, .child_count = 2, .buffer_count = 1};
    TRY(arrow_array_create(run->exporter, &entries, out->children[0]));
    return export_children(run, out->children[0]);
}

static status export_struct(const export_run *run, arrow_array *out) {
    TRY(start_array(run, (array_shape){.child_count = run->type.field_count, .buffer_count = 1}, out));
    return export_children(run, out);
}

static status split_variants(ctx *cx, type halves, const vector *variants, vector *out) {
    TRY(vector_new(&cx->scratch, halves, variants->count, out));
    for (size_t i = 0; i < variants->count; i++) {
        if (vector_is_null(variants, i)) continue;
        str both = vector_str(variants, i);
        size_t middle = variant_metadata_size(both);
        ((str *)out->children[0].data)[i] = str_slice(both, middle, both.size);
        ((str *)out->children[1].data)[i] = str_slice(both, 0, middle);
    }
    return OK;
}

static status print_variants(ctx *cx, type string, const vector *variants, vector *out) {
    TRY(vector_new(&cx->scratch, string, variants->count, out));
    for (size_t i = 0; i < variants->count; i++) {
        datum value = vector_scalar(variants, i);
        if (value.is_null) continue;
        text json = {.scope = &cx->scratch};
        format_datum(&json, variants->type, &value, STYLE_SHOW, cx->settings->zone);
        TRY(text_finish(&json, &((str *)out->data)[i]));
    }
    return OK;
}

static status export_variants(const export_run *run, arrow_array *out) {
    field halves[] = {{STR("value"), type_of(TYPE_BINARY)}, {STR("metadata"), type_of(TYPE_BINARY)}};
    bool as_json = run->exporter->style == ARROW_VARIANT_AS_JSON;
    export_run converted = *run;
    converted.type = as_json ? type_of(TYPE_STRING) : type_struct((field_list){halves, COUNT_OF(halves)});
    vector *parts;
    TRY(ALLOCATE(&run->cx->scratch, parts, run->part_count));
    for (size_t i = 0; i < run->part_count; i++) {
        TRY((as_json ? print_variants : split_variants)(run->cx, converted.type, &run->parts[i], &parts[i]));
        parts[i].nulls = run->parts[i].nulls;
    }
    converted.parts = parts;
    return as_json ? export_strings(&converted, out) : export_struct(&converted, out);
}

static status export_parts(export_run run, arrow_array *out) {
    EACH_PART (part, &run) {
        if (part->nulls) run.null_count += count_flags(part->nulls, part->count);
        run.length += part->count;
    }
    switch (run.type.id) {
    case TYPE_VOID:
        TRY(arrow_array_create(run.exporter, &(array_shape){.length = run.length}, out));
        out->null_count = out->length;
        return OK;
    case TYPE_BOOLEAN: return export_booleans(&run, out);
    case TYPE_STRING: return export_strings(&run, out);
    case TYPE_BINARY: return export_bytes(&run, out);
    case TYPE_VARIANT: return export_variants(&run, out);
    case TYPE_ARRAY:
    case TYPE_MAP: return export_lists(&run, out);
    case TYPE_STRUCT: return export_struct(&run, out);
    default: return export_fixed(&run, out);
    }
}

status arrow_export_rows(ctx *cx, arrow_exporter *exporter, type row, batch_list batches, arrow_array *out) {
    *out = (arrow_array){0};
    vector *parts;
    TRY(NEW(&cx->scratch, parts, batches.count));
    for (size_t i = 0; i < batches.count; i++)
        parts[i] = (vector){.type = row, .count = batches.items[i].count, .children = batches.items[i].columns};
    status outcome = export_parts((export_run){cx, exporter, row, parts, batches.count}, out);
    if (outcome != OK && out->release) out->release(out);
    return outcome;
}
