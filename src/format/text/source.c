#include "format/text/source.h"

#include "format/each_file.h"
#include "format/options.h"
#include "format/text/lines.h"

typedef struct text_table {
    table base;
    text_file *files;
    size_t file_count;
    str separator;
    bool whole_files;
} text_table;

typedef struct text_plan {
    block_plan base;
    const text_table *source;
    size_t width;
} text_plan;

static size_t find_records_end(const ctx *cx, const block_plan *self, text_block stretch) {
    (void)cx;
    const text_table *source = ((const text_plan *)self)->source;
    return source->whole_files ? 0 : lines_end(source->separator, stretch.text);
}

static status emit_values(ctx *cx, const text_plan *plan, str *values, size_t count, receiver *to) {
    batch rows;
    TRY(batch_new(&cx->scratch, plan->width, count, &rows));
    for (size_t i = 0; i < plan->width; i++)
        rows.columns[i] = (vector){.type = type_of(TYPE_STRING), .count = count, .data = values};
    return emit(cx, to, &rows);
}

static status read_block(ctx *cx, const block_plan *self, text_block block, receiver *to) {
    const text_plan *plan = (const text_plan *)self;
    size_t capacity = size_min(cx->settings->batch_rows, block.text.size);
    str *values;
    TRY(ALLOCATE(&cx->scratch, values, capacity));
    values[0] = block.text;
    if (plan->source->whole_files) return emit_values(cx, plan, values, 1, to);
    for (line_cursor in = lines_of(plan->source->separator, block.text); in.rest.size > 0;) {
        size_t count = 0;
        while (count < capacity && lines_take(&in, &values[count]))
            count++;
        TRY(emit_values(cx, plan, values, count, to));
    }
    return check_interrupt(cx);
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    const text_table *source = (const text_table *)self;
    text_plan *plan;
    TRY(NEW(scope, plan, 1));
    *plan = (text_plan){{.records_end = find_records_end, .read = read_block}, source, request->fields.count};
    plan->base.long_record_hint = source->whole_files ? "Read it without `wholetext`." : "Check `lineSep`.";
    for (size_t i = 0; i < source->file_count; i++)
        TRY(PUSH(scope, &plan->base.files, &source->files[i]));
    block_plan_choose_sizes(cx, &plan->base);
    return block_scan_create(scope, &plan->base, out);
}

static status open_file(ctx *cx, arena *scope, void *job, size_t index) {
    (void)scope;
    const text_table *source = job;
    text_file *next = &source->files[index];
    TRY(lines_open_file(cx, (str){0}, next, &(str){0}));
    if (source->whole_files)
        *next = (text_file){next->path, next->identity, .row_estimate = 1}; /* one morsel, with every byte */
    return OK;
}

status text_source_open(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out) {
    field column = request->schema.count ? request->schema.items[0] : (field){STR("value"), type_of(TYPE_STRING)};
    if (request->schema.count > 1 || column.type.id != TYPE_STRING)
        return fail(cx, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE, request->at,
                    "A text file has one column, which is a STRING.");
    text_table *source;
    TRY(NEW(scope, source, 1));
    *out = &source->base;
    source->base = (table){.scan = open_scan, .locate = block_scan_locate};
    TRY(PUSH(scope, &source->base.fields, column));
    TRY(option_boolean(cx, request, "wholetext", &source->whole_files));
    TRY(lines_find_separator(cx, request, &source->separator));
    TRY(NEW(scope, source->files, paths.count));
    for (size_t i = 0; i < paths.count; i++)
        source->files[source->file_count++].path = paths.items[i];
    TRY(for_each_file(cx, scope, paths.count, open_file, source));
    for (size_t i = 0; i < paths.count; i++)
        source->base.row_estimate += source->files[i].row_estimate;
    return OK;
}
