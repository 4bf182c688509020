/* layout.c: reads the top of a file, to learn its dialect, its header and where its data starts. */
#include "format/csv/sample.h"
#include "format/text/stream.h"
#include "value/utf8.h"

enum { FIRST_HEAD_BYTES = 32 << 10, FEWEST_HEAD_ROWS = 4, LONGEST_LIKELY_NAME = 256 };

static void skip_lines(file_head *head) {
    str s = head->text;
    head->start = byte_order_mark_size(s);
    size_t left = head->options->skip_rows;
    bool has_hint = s.size > head->start + 5 && str_is(str_slice(s, head->start, head->start + 4), "sep=") &&
                    is_line_end(s.data[head->start + 5]); /* a line that Excel obeys */
    if (has_hint && head->options->detect && left == 0) left = 1;
    for (; left > 0 && head->start < s.size; head->start++) {
        bool feed_follows = head->start + 1 < s.size && s.data[head->start + 1] == '\n';
        left -= s.data[head->start] == '\n' || (s.data[head->start] == '\r' && !feed_follows);
    }
}

static status extend_head(ctx *cx, text_stream *stream, file_head *head) {
    size_t wanted = size_max(FIRST_HEAD_BYTES, 3 * head->text.size), size;
    char *bytes;
    TRY(ALLOCATE(&cx->scratch, bytes, head->text.size + wanted));
    if (head->text.size) memcpy(bytes, head->text.data, head->text.size);
    TRY(text_stream_read(cx, stream, bytes + head->text.size, wanted, &size));
    head->text = (str){bytes, head->text.size + size};
    head->is_whole = size < wanted;
    skip_lines(head);
    return check_interrupt(cx);
}

static status fail_not_utf8(ctx *cx, const csv_file *file) {
    return fail_file(
        cx, file->base.path,
        "it has zero bytes, or others that are not UTF-8. If it is text, set `encoding`, for example to 'UTF-16' or 'windows-1252'");
}

/* Reads until the head has enough whole records to judge by. */
static status read_head(ctx *cx, text_stream *stream, file_head *head, csv_file *file, sample *top) {
    const csv_options *options = head->options;
    for (;;) {
        TRY(extend_head(cx, stream, head));
        if (options->detect && memchr(head->text.data, 0, size_min(head->text.size, FIRST_HEAD_BYTES)))
            return fail_not_utf8(cx, file);
        arena_mark mark = arena_save(&cx->scratch);
        file->dialect = options->dialect;
        TRY(sample_take(cx, head, &file->dialect, FEWEST_HEAD_ROWS, top));
        bool is_at_limit = head->text.size >= MAX_RECORD_BYTES / 2;
        if (head->is_whole || top->rows.count == FEWEST_HEAD_ROWS || (is_at_limit && top->rows.count > 0)) break;
        if (is_at_limit)
            return fail(cx, ERR_LIMIT_EXCEEDED, options->at, "No record ends in the first %d MB of %.*s.",
                        MAX_RECORD_BYTES >> 21, STR_ARGS(file->base.path));
        arena_rewind(&cx->scratch, mark);
    }
    return options->detect ? detect_dialect(cx, head, &file->dialect, top) : OK;
}

static status copy_first_row(ctx *cx, arena *scope, const csv_options *options, const sample_row *row, csv_file *file) {
    for (size_t i = 0; i < file->width; i++) {
        str name = i < row->width ? row->contents[i] : STR("");
        if (file->has_header && options->mode == CSV_FAILFAST && !utf8_is_valid(name)) return fail_not_utf8(cx, file);
        if (!file->has_header) name.size = size_min(name.size, LONGEST_LIKELY_NAME);
        TRY(utf8_repair(&cx->scratch, options->detect ? str_trim(name) : name, &name));
        TRY(str_copy(scope, name, &name));
        TRY(PUSH(scope, &file->first_row, name));
    }
    return OK;
}

static void describe_file(const text_stream *stream, const file_head *head, const sample *top, csv_file *out) {
    text_sample seen = {head->text.size, head->is_whole, top->rows.count};
    if (seen.records) seen.record_bytes = top->rows.items[seen.records - 1].end - top->rows.items[0].start;
    text_file_describe(stream, seen, &out->base);
}

static status fail_two_headers(ctx *cx, const csv_options *options, const csv_file *file, size_t second) {
    size_t line;
    TRY(text_line_at(cx, file->base.path, options->encoding, second, &line));
    return fail_file(
        cx, file->base.path,
        "line %zu looks like a second header. Set `skipRows` to %zu to take the names from it, or `header` "
        "to true to read it as data",
        line, line - 1);
}

status csv_find_layout(ctx *cx, arena *scope, const csv_options *options, field_list schema, csv_file *file) {
    text_stream *stream;
    file_head head = {.options = options};
    sample top;
    TRY(spelling_rules_create(cx, &cx->scratch, options, &head.rules));
    TRY(text_stream_open(cx, &cx->scratch, file->base.path, options->encoding, &stream));
    TRY(read_head(cx, stream, &head, file, &top));
    describe_file(stream, &head, &top, file);
    if (top.rows.count == 0) return OK;
    table_start start = {0, top.rows.items[0].width, options->header};
    if (options->detect) start = detect_table_start(&head, &top, schema);
    if (options->detect && has_second_header(&head, &top, start))
        return fail_two_headers(cx, options, file, top.rows.items[start.row + 1].start);
    if (start.width > MAX_COLUMNS)
        return fail(cx, ERR_LIMIT_EXCEEDED, options->at, "%.*s has more than %d columns.", STR_ARGS(file->base.path),
                    MAX_COLUMNS);
    const sample_row *first = &top.rows.items[start.row];
    file->width = start.width;
    file->base.data_start = start.is_header ? first->end : first->start;
    file->first_row_end = first->end;
    file->has_header = start.is_header;
    return copy_first_row(cx, scope, options, first, file);
}
