/* column_reader.c: rebuilds NULLs, lists, maps and structs from levels.
 * Method: every leaf below a node tells where that node's values start and which are NULL, so each node
 *         reads one leaf's levels, and its children must then come out as long as it expects. */
#include "format/parquet/column_reader.h"

#include "format/parquet/convert.h"
#include "format/parquet/leaf_reader.h"
#include "format/parquet/unshred.h"

struct column_reader {
    type target;
    const parquet_node *node; /* absent if every value is NULL */
    struct column_reader *children;
    leaf_reader *leaf;        /* of a leaf, or of a struct none of whose stored fields are wanted */
    leaf_rows rows;           /* what `leaf` last gave */
    const leaf_rows *guide;   /* the levels to go by: these rows, or a child's guide */
    const shredding *variant; /* if the struct that is read stands for a VARIANT */
};

/* The innermost list around a node. An entry starts one of the node's values if it starts an element of that. */
typedef struct enclosure {
    uint32_t repetition, filled;
} enclosure;

typedef struct opening {
    ctx *cx;
    const group_source *source;
    str column;
    double *bytes;
} opening;

static status fail_mismatch(const opening *o, type stored, type target) {
    return fail(o->cx, ERR_FAILED_READ_FILE__PARQUET_COLUMN_DATA_TYPE_MISMATCH, NOWHERE,
                "Cannot read %.*s: its column `%.*s` holds %s where %s is expected.",
                STR_ARGS(o->source->parquet->path), STR_ARGS(o->column), type_name(o->cx, stored),
                type_name(o->cx, target));
}

static status open_leaf(const opening *o, const parquet_leaf *leaf, type target, column_reader *out) {
    const chunk_metadata *facts = &o->source->group->chunks.items[leaf->index].metadata;
    *o->bytes += (double)int64_max(facts->expanded_bytes, 0) + (double)facts->entry_count * sizeof(uint64_t);
    out->guide = &out->rows;
    return leaf_reader_open(o->cx, o->source, leaf, target, &out->leaf);
}

static status open_node(const opening *o, const parquet_node *node, type target, column_reader *out) {
    *out = (column_reader){.target = target};
    if (!node || !node->first_leaf || node->type.id == TYPE_VOID) return OK;
    if (node->type.id == TYPE_VARIANT && target.id != TYPE_VARIANT) return fail_mismatch(o, node->type, target);
    out->node = node;
    type stored = node->type;
    if (target.id == TYPE_VARIANT && node->names.owner.id == TYPE_STRUCT) {
        TRY(shredding_create(o->cx, o->source->scope, node, &out->variant));
        out->target = target = stored = node->names.owner;
    }
    if (!type_is_nested(stored)) {
        if (!leaf_reads_as(node->first_leaf, target)) return fail_mismatch(o, node->type, target);
        return open_leaf(o, node->first_leaf, target, out);
    }
    if (stored.id != target.id) return fail_mismatch(o, node->type, target);
    TRY(NEW(o->source->scope, out->children, target.field_count));
    for (size_t i = 0; i < target.field_count; i++) {
        size_t position = i;
        if (target.id == TYPE_STRUCT && target.fields != stored.fields)
            TRY(name_index_find(o->cx, &node->names, target.fields[i].name, &position));
        const parquet_node *child = position == NO_FIELD ? NULL : &node->children[position];
        TRY(open_node(o, child, type_child(target, i), &out->children[i]));
        if (!out->guide) out->guide = out->children[i].guide;
    }
    return out->guide ? OK : open_leaf(o, node->first_leaf, node->first_leaf->type, out);
}

status column_reader_open(ctx *cx, const group_source *source, const parquet_node *node, field target, double *bytes,
                          column_reader **out) {
    TRY(NEW(source->scope, *out, 1));
    return open_node(&(opening){cx, source, target.name, bytes}, node, target.type, *out);
}

static status read_leaves(ctx *cx, column_reader *column, size_t row_count) {
    if (column->leaf) return leaf_reader_next(cx, column->leaf, row_count, &column->rows);
    for (size_t i = 0; column->children && i < column->target.field_count; i++)
        TRY(read_leaves(cx, &column->children[i], row_count));
    return OK;
}

static status check(ctx *cx, const column_reader *column, bool sound) {
    return sound ? OK : fail_leaf(cx, column->node->first_leaf, "has parts that disagree about its nesting");
}

static bool starts_element(const leaf_rows *rows, size_t entry, enclosure list) {
    return (!rows->repetitions || rows->repetitions[entry] <= list.repetition) &&
           (!rows->definitions || rows->definitions[entry] >= list.filled);
}

static status find_nulls(ctx *cx, const column_reader *column, enclosure around, vector *out) {
    const leaf_rows *rows = column->guide;
    if (column->node->defined > 0) out->nulls = rows->nulls;
    if (!rows->definitions && !rows->repetitions) return OK;
    uint8_t *nulls;
    TRY(ALLOCATE(&cx->scratch, nulls, rows->entry_count));
    size_t count = 0;
    if (rows->repetitions) {
        for (size_t i = 0; i < rows->entry_count; i++) {
            nulls[count] = rows->definitions && rows->definitions[i] < column->node->defined;
            count += starts_element(rows, i, around);
        }
    } else {
        count = rows->entry_count;
        KERNELS(cx, unpack_kernels)->mark_below(nulls, rows->definitions, count, column->node->defined);
    }
    if (memchr(nulls, 1, count)) out->nulls = nulls;
    return check(cx, column, count == out->count);
}

static status all_null(ctx *cx, type target, size_t count, vector *out) {
    TRY(vector_new_null(&cx->scratch, target, count, out));
    return vector_flatten(&cx->scratch, out, out);
}

static status spread_by_taking(ctx *cx, const uint8_t *nulls, size_t count, vector *values) {
    uint32_t *sources, next = 0;
    TRY(ALLOCATE(&cx->scratch, sources, count));
    for (size_t i = 0; i < count; i++) {
        sources[i] = next & ((uint32_t)nulls[i] - 1);
        next += !nulls[i];
    }
    return vector_take(&cx->scratch, values, sources, count, values);
}

/* Moves the values apart to make room for the NULLs in `out`. */
static status spread_values(ctx *cx, const column_reader *column, vector *out) {
    const unpack_kernels *kernels = KERNELS(cx, unpack_kernels);
    uint8_t *nulls = out->nulls;
    size_t count = out->count;
    *out = column->rows.values;
    TRY(check(cx, column, out->count + (nulls ? kernels->count_flags(nulls, count) : 0) == count));
    if (!nulls) return OK;
    if (out->count == 0) return all_null(cx, column->target, count, out);
    size_t width = out->form == FORM_DICTIONARY ? sizeof(uint32_t) : type_width(out->type);
    if (width == sizeof(uint32_t) || width == sizeof(uint64_t)) {
        const void *packed = out->data;
        TRY(allocated(out->data = arena_allocate(&cx->scratch, count, width)));
        kernels->spread(out->data, packed, nulls, count, width);
        out->count = count;
    } else {
        TRY(spread_by_taking(cx, nulls, count, out));
    }
    out->nulls = nulls;
    return OK;
}

static status find_ranges(ctx *cx, const column_reader *column, enclosure around, enclosure inside, vector *out,
                          size_t *element_count) {
    const leaf_rows *rows = column->guide;
    list_range *ranges;
    TRY(ALLOCATE(&cx->scratch, ranges, out->count));
    uint32_t lists = 0, elements = 0;
    for (size_t i = 0; i < rows->entry_count; i++) {
        if (starts_element(rows, i, around)) ranges[lists++] = (list_range){elements, 0};
        if (!starts_element(rows, i, inside)) continue;
        TRY(check(cx, column, lists > 0));
        ranges[lists - 1].count++;
        elements++;
    }
    out->data = ranges;
    *element_count = elements;
    return OK;
}

static status assemble(ctx *cx, const column_reader *column, enclosure around, size_t count, vector *out) {
    type target = column->target;
    if (!column->node) return all_null(cx, target, count, out);
    *out = (vector){.type = target, .count = count};
    TRY(find_nulls(cx, column, around, out));
    if (!type_is_nested(target)) return spread_values(cx, column, out);
    if (target.id == TYPE_STRUCT) {
        TRY(allocated(out->data = arena_allocate(&cx->scratch, 0, 0)));
    } else {
        enclosure inside = {column->node->repetition, column->node->defined + 1};
        TRY(find_ranges(cx, column, around, inside, out, &count));
        around = inside;
    }
    TRY(NEW(&cx->scratch, out->children, target.field_count));
    for (size_t i = 0; i < target.field_count; i++) {
        TRY(assemble(cx, &column->children[i], around, count, &out->children[i]));
        TRY(vector_flatten(&cx->scratch, &out->children[i], &out->children[i]));
    }
    if (target.id == TYPE_MAP && count && out->children[0].nulls)
        return fail_leaf(cx, column->node->first_leaf, "has a map with a NULL key");
    vector group = *out;
    return column->variant ? unshred(cx, column->variant, &group, out) : OK;
}

status column_reader_next(ctx *cx, column_reader *column, size_t row_count, vector *out) {
    if (!column->node) return vector_new_null(&cx->scratch, column->target, row_count, out);
    TRY(read_leaves(cx, column, row_count));
    return assemble(cx, column, (enclosure){0}, row_count, out);
}

status column_reader_skip(ctx *cx, column_reader *column, size_t row_count) {
    if (column->leaf) return leaf_reader_skip(cx, column->leaf, row_count);
    for (size_t i = 0; column->children && i < column->target.field_count; i++)
        TRY(column_reader_skip(cx, &column->children[i], row_count));
    return OK;
}
