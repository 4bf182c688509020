/* rows.c: splits a block into cells, a batch at a time, and applies the mode to malformed records.
 * The index kernel splits a batch of regular records. Any other batch is walked by record.c. */
#include "format/csv/convert.h"
#include "format/csv/csv_kernels.h"
#include "format/csv/csv_table.h"
#include "format/text/stream.h"
#include "value/utf8.h"

enum { MOST_BATCH_CELLS = 1 << 17, MOST_SHOWN_CHARACTERS = 60 };

typedef struct block_reader {
    ctx *cx;
    const csv_scan_plan *plan;
    const csv_options *options;
    const csv_file *file;
    text_block block;
    size_t at;
} block_reader;

/* One batch of records, as marks or else as cells. */
typedef struct split_rows {
    size_t count;
    const char *start;
    const uint32_t *marks; /* where each cell ends; marks[-1] is UINT32_MAX, so that the first starts at 0 */
    str *cells, *records;
    uint8_t *malformed;
    bool is_ascii;
    bool has_empty_rows; /* of nothing but separators */
} split_rows;

static size_t most_rows(const block_reader *self) {
    size_t width = self->file->width, bytes_left = self->block.text.size - self->at;
    return size_min(size_min(self->cx->settings->batch_rows, MOST_BATCH_CELLS / width), bytes_left / width + 1);
}

static inline bool is_empty_row(const split_rows *rows, size_t width, size_t row) {
    const uint32_t *marks = rows->marks + row * width;
    uint32_t start = marks[-1] + 1, end = marks[width - 1];
    bool has_return = end > start && rows->start[end - 1] == '\r';
    return end - start < width + has_return;
}

/* Whether each line is a record of the right width, and none is blank. Also sets `has_empty_rows`. */
static bool lines_are_records(split_rows *rows, size_t line_count, size_t width) {
    bool all_are = true, any_is_empty = false;
    for (size_t row = 0; row < line_count; row++) {
        const uint32_t *marks = rows->marks + row * width;
        all_are &= rows->start[marks[width - 1]] == '\n';
        all_are &= width > 1 || (uint8_t)rows->start[marks[-1] + 1] > ' ';
        any_is_empty |= is_empty_row(rows, width, row);
    }
    rows->has_empty_rows = any_is_empty;
    return all_are;
}

/* Leaves rows->count at 0 if the batch is not regular. */
static status split_by_index(block_reader *self, split_rows *rows) {
    size_t width = self->file->width, wanted = most_rows(self);
    str rest = str_slice(self->block.text, self->at, self->block.text.size);
    uint32_t *marks;
    TRY(ALLOCATE(&self->cx->scratch, marks, 1 + wanted * width + 2 * (size_t)CSV_STRIDE));
    *marks++ = UINT32_MAX;
    csv_index index = KERNELS(self->cx, csv_kernels)->index(&self->file->dialect, rest, marks, wanted * width);
    split_rows found = {size_min(index.line_count, wanted), rest.data, marks, .is_ascii = index.is_ascii};
    if (index.is_irregular || index.line_count == 0 || index.line_count * width > index.mark_count ||
        !lines_are_records(&found, index.line_count, width))
        return OK;
    *rows = found;
    self->at += marks[found.count * width - 1] + 1;
    return OK;
}

static status line_of(const block_reader *self, const char *position, size_t *line) {
    text_position found;
    TRY(block_position(self->cx, self->block, self->options->encoding, position, &found));
    *line = found.line;
    return OK;
}

static status fail_record(const block_reader *self, const csv_cursor *in, csv_record record) {
    size_t line, width = self->file->width;
    TRY(line_of(self, record.text.data, &line));
    if (in->has_runaway_quote)
        return fail_file(self->cx, self->file->base.path,
                         "a quote on line %zu is not closed. If the file does not quote its cells, set `quote` to ''",
                         line);
    bool may_be_quoting = !in->dialect->multi_line && memchr(record.text.data, in->dialect->quote, record.text.size);
    const char *hint = "Set `multiLine` if quoted cells hold line breaks, and `escape` to '\"' if quotes are doubled. ";
    return fail_file(self->cx, self->file->base.path,
                     "line %zu ends at column %zu, where the table ends at column %zu. %sSet `mode` to 'PERMISSIVE' or "
                     "'DROPMALFORMED' to go on past such lines",
                     line, record.width, width, may_be_quoting ? hint : "");
}

static status split_by_walking(block_reader *self, split_rows *rows) {
    size_t width = self->file->width, wanted = most_rows(self);
    bool detect = self->options->detect;
    TRY(ALLOCATE(&self->cx->scratch, rows->cells, wanted * width));
    TRY(ALLOCATE(&self->cx->scratch, rows->records, wanted));
    csv_cursor in = {&self->file->dialect, self->block.text, self->at};
    while (rows->count < wanted && csv_find_record(&in)) {
        csv_record record = csv_take_record(&in, rows->cells + rows->count * width, width);
        if (detect && record.filled == 0) continue;
        bool only_trails = detect && record.width > width && record.filled <= width;
        bool is_malformed = (record.width != width && !only_trails) || in.has_runaway_quote;
        if (is_malformed && self->options->mode == CSV_FAILFAST) return fail_record(self, &in, record);
        rows->malformed[rows->count] = is_malformed;
        rows->records[rows->count++] = record.text;
    }
    self->at = in.at;
    return OK;
}

static void gather_cells(const split_rows *rows, size_t width, size_t position, str *restrict cells) {
    size_t count = rows->count;
    if (!rows->marks) {
        for (size_t i = 0; i < count; i++)
            cells[i] = rows->cells[i * width + position];
        return;
    }
    const uint32_t *mark = rows->marks + position;
    for (size_t i = 0; i < count; i++, mark += width) {
        uint32_t start = mark[-1] + 1;
        cells[i] = (str){rows->start + start, mark[0] - start};
    }
    for (size_t i = 0; position + 1 == width && i < count; i++)
        cells[i].size -= cells[i].size > 0 && cells[i].data[cells[i].size - 1] == '\r';
}

static void explain_verdict(text *out, const csv_column *column, cell_verdict verdict) {
    if (verdict == CELL_AMBIGUOUS && type_is_numeric(column->type)) {
        text_append_word(out, "could have a decimal mark or a thousands mark. Set `decimal` to '.' or ','");
    } else if (verdict == CELL_AMBIGUOUS) {
        bool is_date = column->type.id == TYPE_DATE;
        const char *clock = is_date ? "" : " H:mm:ss";
        text_format(out, "could have the day or the month first. Set `%s`, for example to 'd/M/yyyy%s' or 'M/d/yyyy%s'",
                    is_date ? "dateFormat" : "timestampFormat", clock, clock);
    } else if (column->type.id == TYPE_STRING) {
        text_append_word(out, "is not UTF-8. Set `encoding`, for example to 'windows-1252'");
    } else {
        text_append_word(out, "does not fit the type ");
        type_write_sql(out, column->type);
        if (column->is_inferred)
            text_append_word(out, " of the other rows. Give a `schema`, or set `samplingRatio` to 1 to choose types "
                                  "from the whole file");
        text_append_word(out, ". Set `mode` to 'PERMISSIVE' to read such values as NULL, or to 'DROPMALFORMED' to "
                              "leave out their rows");
    }
}

static status fail_cell(const block_reader *self, size_t field_index, str cell, cell_verdict verdict) {
    const csv_table *source = self->plan->source;
    size_t line;
    str shown, reason;
    text built = {.scope = &self->cx->scratch};
    TRY(line_of(self, cell.data, &line));
    TRY(utf8_repair(built.scope, str_slice(cell, 0, utf8_skip(cell, 0, MOST_SHOWN_CHARACTERS)), &shown));
    explain_verdict(&built, &source->columns[field_index], verdict);
    TRY(text_finish(&built, &reason));
    return fail_file(self->cx, self->file->base.path, "at line %zu, column %zu (`%.*s`), '%.*s' %s", line,
                     self->file->positions[field_index] + 1, STR_ARGS(source->base.fields.items[field_index].name),
                     STR_ARGS(shown), reason.data);
}

/* `cells` and `verdicts` are working space; `verdicts` is zero before and after. */
static status read_column(const block_reader *self, const split_rows *rows, size_t field_index, str *cells,
                          uint8_t *verdicts, vector *out) {
    const csv_column *column = &self->plan->source->columns[field_index];
    size_t position = self->file->positions[field_index];
    if (position == NOT_IN_FILE) return vector_new_null(&self->cx->scratch, column->type, rows->count, out);
    gather_cells(rows, self->file->width, position, cells);
    cell_reader reader = cell_reader_of(self->cx, self->options, &self->file->dialect, column);
    TRY(csv_convert(&reader, cells, rows->count, rows->is_ascii, verdicts, out));
    if (!csv_has_verdict(verdicts, rows->count)) return OK;
    for (size_t i = 0; i < rows->count; i++) {
        if (verdicts[i] == CELL_AMBIGUOUS || (verdicts[i] == CELL_MISFIT && self->options->mode == CSV_FAILFAST))
            return fail_cell(self, field_index, cells[i], (cell_verdict)verdicts[i]);
        rows->malformed[i] |= verdicts[i] == CELL_MISFIT && column->type.id != TYPE_STRING;
        verdicts[i] = CELL_FITS;
    }
    return OK;
}

static status list_corrupt_records(arena *scope, const split_rows *rows, vector *out) {
    TRY(vector_new(scope, type_of(TYPE_STRING), rows->count, out));
    TRY(vector_allow_nulls(scope, out));
    for (size_t i = 0; i < rows->count; i++) {
        out->nulls[i] = !rows->malformed[i];
        if (rows->malformed[i]) TRY(utf8_repair(scope, rows->records[i], (str *)out->data + i));
    }
    return OK;
}

static str record_text(const split_rows *rows, size_t width, size_t row) {
    if (rows->records) return rows->records[row];
    const uint32_t *marks = rows->marks + row * width;
    uint32_t start = marks[-1] + 1;
    return (str){rows->start + start, marks[width - 1] - start};
}

/* Detection passes over empty rows, which spreadsheets leave. */
static status drop_rows(const block_reader *self, const split_rows *rows, batch *columns) {
    bool drops_malformed = self->options->mode == CSV_DROPMALFORMED;
    bool drops_empty = self->options->detect && rows->has_empty_rows;
    if (!drops_malformed && !drops_empty) return OK;
    uint32_t *kept;
    size_t count = 0, width = self->file->width;
    TRY(ALLOCATE(&self->cx->scratch, kept, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        bool is_dropped = drops_malformed && rows->malformed[i];
        if (is_dropped) TRY(block_drop_record(self->cx, self->block, record_text(rows, width, i)));
        kept[count] = (uint32_t)i;
        count += !is_dropped && !(drops_empty && is_empty_row(rows, width, i));
    }
    batch all = *columns;
    return count == rows->count ? OK : batch_take(&self->cx->scratch, &all, kept, count, columns);
}

static status read_batch(block_reader *self, receiver *to) {
    arena *scope = &self->cx->scratch;
    index_list fields = self->plan->fields;
    size_t corrupt_field = self->plan->source->corrupt_field;
    split_rows rows = {0};
    uint8_t *malformed, *verdicts;
    TRY(NEW(scope, malformed, most_rows(self)));
    if (corrupt_field == NOT_IN_FILE) TRY(split_by_index(self, &rows));
    rows.malformed = malformed;
    if (rows.count == 0) TRY(split_by_walking(self, &rows));
    batch columns;
    str *cells;
    TRY(batch_new(scope, fields.count, rows.count, &columns));
    TRY(ALLOCATE(scope, cells, rows.count));
    TRY(NEW(scope, verdicts, rows.count));
    for (size_t i = 0; i < fields.count; i++)
        TRY(read_column(self, &rows, fields.items[i], cells, verdicts, &columns.columns[i]));
    for (size_t i = 0; i < fields.count; i++)
        if (fields.items[i] == corrupt_field) TRY(list_corrupt_records(scope, &rows, &columns.columns[i]));
    TRY(drop_rows(self, &rows, &columns));
    return emit(self->cx, to, &columns);
}

status csv_read_block(ctx *cx, const block_plan *blocks, text_block block, receiver *to) {
    const csv_scan_plan *plan = (const csv_scan_plan *)blocks;
    const csv_file *file = (const csv_file *)block.file;
    block_reader self = {cx, plan, &plan->source->options, file, block};
    while (file->width > 0 && self.at < block.text.size) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(read_batch(&self, to));
        arena_rewind(&cx->scratch, mark);
    }
    return check_interrupt(cx);
}
