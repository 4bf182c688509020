/* ipc_body.c: the body of a message as imported columns.
 * Invariant: each buffer is as long as its array's length demands. Offsets and indices are checked as they are read. */
#include "format/arrow/ipc.h"
#include "format/arrow/ipc_reader.h"

typedef struct body_walk {
    ctx *cx;
    arena *scope;
    ipc_source source;
    const ipc_reader *reader;
    codec_state *codecs;
    ipc_batch left;   /* its lists shrink as they are used */
    size_t unclaimed; /* bytes of the body, so that buffers cannot name the same ones over and over */
} body_walk;

static status decode_edition(body_walk walk, const arrow_layout *values, ipc_edition *edition);

static status fail_body(const body_walk *walk, const arrow_layout *layout, const char *fault) {
    return fail_file(walk->cx, walk->source.path, "the Arrow column `%.*s` %s", STR_ARGS(layout->name), fault);
}

static status take_item(const body_walk *walk, const arrow_layout *layout, str *list, size_t size, void *out) {
    if (list->size < size) return fail_body(walk, layout, "is missing from a record batch");
    memcpy(out, list->data, size);
    *list = str_slice(*list, size, list->size);
    return OK;
}

static status expand_buffer(body_walk *walk, const arrow_layout *layout, str *bytes) {
    int64_t size = 0;
    TRY(take_item(walk, layout, bytes, sizeof size, &size));
    if (size == IPC_NOT_COMPRESSED) return OK;
    if ((uint64_t)size > codec_most_expanded(walk->left.method, bytes->size))
        return fail_body(walk, layout, "has a buffer that cannot expand to its stated size");
    str stored = *bytes;
    char *expanded;
    TRY(ALLOCATE(walk->scope, expanded, (size_t)size));
    *bytes = (str){expanded, (size_t)size};
    if (size == 0) return OK;
    return codec_expand(walk->cx, walk->codecs, walk->left.method, walk->source.path, stored, expanded, bytes->size);
}

static status load_buffer(body_walk *walk, const arrow_layout *layout, ipc_buffer range, str *out) {
    if (range.size > walk->unclaimed || range.offset > walk->left.body.size - range.size)
        return fail_body(walk, layout, "has a buffer outside its record batch");
    walk->unclaimed -= range.size;
    range.offset += walk->left.body.offset;
    TRY(ipc_source_read(walk->cx, walk->scope, walk->source, range, out));
    return walk->left.method != CODEC_NONE && out->size ? expand_buffer(walk, layout, out) : OK;
}

/* The C interface gives views one more buffer, which holds the sizes of those with the long strings. */
static status load_buffers(body_walk *walk, const arrow_layout *layout, size_t count, arrow_array *array) {
    int64_t *sizes;
    TRY(NEW(walk->scope, sizes, count + 2));
    TRY(NEW(walk->scope, array->buffers, count + 1));
    array->buffers[count] = sizes + 2;
    array->n_buffers = (int64_t)count + (layout->kind == LAYOUT_BYTE_VIEWS);
    for (size_t i = 0; i < count; i++) {
        ipc_buffer range = {0};
        str bytes = {0};
        TRY(take_item(walk, layout, &walk->left.buffers, sizeof range, &range));
        TRY(load_buffer(walk, layout, range, &bytes));
        array->buffers[i] = bytes.data;
        sizes[i] = (int64_t)bytes.size;
        if (array->length > 0 && bytes.size < arrow_buffer_size(layout, array, i))
            return fail_body(walk, layout, "has a buffer that is too short");
    }
    return OK;
}

static status attach_dictionary(const body_walk *walk, arrow_column *column) {
    ipc_dictionary *known = ipc_find_dictionary(walk->reader, column->layout->dictionary_id);
    size_t earlier = 0;
    for (size_t high = known->editions.count; earlier < high;) {
        size_t middle = (earlier + high) / 2;
        if (known->editions.items[middle].parts.items[0].sequence < walk->left.sequence)
            earlier = middle + 1;
        else
            high = middle;
    }
    if (earlier == 0) return OK; /* sound if every row is NULL */
    ipc_edition *edition = &known->editions.items[earlier - 1];
    TRY(decode_edition(*walk, known->values, edition));
    column->decoded = edition->entries.decoded;
    column->dictionary = edition->entries.dictionary;
    return OK;
}

/* Passes over the column if `out` is NULL. */
static status walk_column(body_walk *walk, const arrow_layout *layout, arrow_column *out) {
    ipc_node node = {0};
    size_t buffer_count = arrow_buffer_count(layout->kind), more = 0;
    size_t child_count = layout->kind == LAYOUT_DICTIONARY ? 0 : layout->child_count;
    TRY(take_item(walk, layout, &walk->left.nodes, sizeof node, &node));
    if (layout->kind == LAYOUT_BYTE_VIEWS) {
        TRY(take_item(walk, layout, &walk->left.view_buffer_counts, sizeof more, &more));
        buffer_count += size_min(more, walk->left.buffers.size) - 1;
    }
    if (node.length >= NO_ROW || node.null_count > node.length ||
        buffer_count * sizeof(ipc_buffer) > walk->left.buffers.size)
        return fail_body(walk, layout, "has a damaged header");
    if (out) {
        arrow_array *array;
        TRY(NEW(walk->scope, array, 1));
        *array = (arrow_array){.length = (int64_t)node.length, .null_count = (int64_t)node.null_count};
        *out = (arrow_column){.layout = layout, .array = array, .is_transient = true};
        TRY(NEW(walk->scope, out->children, child_count));
        TRY(load_buffers(walk, layout, buffer_count, array));
    } else {
        walk->left.buffers = str_slice(walk->left.buffers, buffer_count * sizeof(ipc_buffer), walk->left.buffers.size);
    }
    for (size_t i = 0; i < child_count; i++)
        TRY(walk_column(walk, &layout->children[i], out ? &out->children[i] : NULL));
    if (out && layout->kind == LAYOUT_RUNS) return arrow_column_decode(walk->cx, walk->scope, NULL, out);
    return out && layout->kind == LAYOUT_DICTIONARY ? attach_dictionary(walk, out) : OK;
}

static status decode_part(body_walk walk, const arrow_layout *values, ipc_batch part, vector *out) {
    arrow_column column;
    walk.left = part;
    walk.unclaimed = part.body.size;
    TRY(walk_column(&walk, values, &column));
    TRY(arrow_column_read(walk.cx, walk.scope, &column, 0, part.row_count, out));
    return vector_flatten(walk.scope, out, out);
}

static status decode_edition(body_walk walk, const arrow_layout *values, ipc_edition *edition) {
    if (edition->is_decoded) return OK;
    edition->is_decoded = true;
    vector *whole = &edition->entries.decoded;
    datum_list entries = {0};
    for (size_t i = 0; i < edition->parts.count; i++) {
        TRY(decode_part(walk, values, edition->parts.items[i], whole));
        for (size_t row = 0; edition->parts.count > 1 && row < whole->count; row++) {
            datum entry;
            TRY(vector_get(walk.scope, whole, row, &entry));
            TRY(PUSH(walk.scope, &entries, entry));
        }
    }
    if (entries.count) TRY(vector_from_datums(walk.scope, values->type, entries.items, entries.count, whole));
    edition->entries.is_transient = true;
    return arrow_column_make_dictionary(walk.cx, walk.scope, &edition->entries);
}

status ipc_decode_dictionaries(ctx *cx, arena *scope, ipc_source source, ipc_reader *reader) {
    body_walk walk = {cx, scope, source, reader};
    TRY(codec_state_create(scope, &walk.codecs));
    for (size_t i = 0; i < reader->dictionaries.count; i++) {
        const ipc_dictionary *known = &reader->dictionaries.items[i];
        for (size_t edition = 0; edition < known->editions.count; edition++)
            TRY(decode_edition(walk, known->values, &known->editions.items[edition]));
    }
    return OK;
}

status ipc_load_batch(ctx *cx, arena *scope, ipc_source source, const ipc_reader *reader, size_t index,
                      const bool *wanted, arrow_column **out) {
    ipc_batch stored = reader->batches.items[index];
    body_walk walk = {cx, scope, source, reader, .left = stored, .unclaimed = stored.body.size};
    TRY(codec_state_create(scope, &walk.codecs));
    TRY(NEW(scope, *out, reader->fields.count));
    for (size_t i = 0; i < reader->fields.count; i++)
        TRY(walk_column(&walk, &reader->layout.children[i], !wanted || wanted[i] ? &(*out)[i] : NULL));
    return OK;
}

status ipc_read_all(ctx *cx, arena *scope, str name, str bytes, ipc_contents *out) {
    ipc_source source = {name, .bytes = bytes};
    ipc_reader reader;
    TRY(ipc_read_index(cx, scope, source, &reader));
    *out = (ipc_contents){.fields = reader.fields};
    for (size_t i = 0; i < reader.batches.count; i++) {
        arrow_column *columns;
        TRY(ipc_load_batch(cx, scope, source, &reader, i, NULL, &columns));
        batch rows;
        for (size_t row = 0, end = reader.batches.items[i].row_count; row < end; row += rows.count) {
            TRY(batch_new(scope, reader.fields.count, size_min(cx->settings->batch_rows, end - row), &rows));
            for (size_t column = 0; column < rows.width; column++)
                TRY(arrow_column_read(cx, scope, &columns[column], row, rows.count, &rows.columns[column]));
            TRY(PUSH(scope, &out->batches, rows));
        }
    }
    return OK;
}
