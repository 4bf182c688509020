#include "format/text/lines.h"

#include "format/options.h"
#include "format/text/stream.h"

enum { HEAD_BYTES = 8 << 10, LONGEST_HEAD_BYTES = 8 << 20 };

/* Reads on until it has a whole line, within reason. */
static status read_head(ctx *cx, text_stream *stream, str *head, bool *is_whole) {
    *head = (str){0};
    for (size_t capacity = HEAD_BYTES;; capacity *= 4) {
        char *bytes;
        size_t size;
        TRY(ALLOCATE(&cx->scratch, bytes, capacity));
        if (head->size) memcpy(bytes, head->data, head->size);
        TRY(text_stream_read(cx, stream, bytes + head->size, capacity - head->size, &size));
        *head = (str){bytes, head->size + size};
        *is_whole = head->size < capacity;
        if (*is_whole || capacity >= LONGEST_HEAD_BYTES || lines_end((str){0}, *head) > 0) return OK;
    }
}

status lines_open_file(ctx *cx, str encoding, text_file *lines, str *head) {
    text_stream *stream;
    text_sample seen = {0};
    TRY(text_stream_open(cx, &cx->scratch, lines->path, encoding, &stream));
    TRY(read_head(cx, stream, head, &seen.is_whole));
    seen.head_bytes = seen.record_bytes = head->size;
    lines->data_start = byte_order_mark_size(*head);
    *head = str_slice(*head, lines->data_start, head->size);
    str line;
    for (line_cursor in = lines_of((str){0}, *head); lines_take(&in, &line);)
        seen.records++;
    text_file_describe(stream, seen, lines);
    return OK;
}

status lines_find_separator(ctx *cx, const file_request *request, str *separator) {
    *separator = (str){0};
    bool is_given = option_find(request, "lineSep", separator);
    return is_given && separator->size == 0 ? fail_option(cx, request, "lineSep", "one character or more") : OK;
}

size_t lines_end(str separator, str stretch) {
    if (separator.size == 0) {
        const char *last = memrchr(stretch.data, '\n', stretch.size);
        if (!last) last = memrchr(stretch.data, '\r', stretch.size - 1); /* a line feed may follow the last byte */
        return last ? (size_t)(last - stretch.data) + 1 : 0;
    }
    /* Forwards, because a separator can overlap itself. */
    size_t end = 0;
    for (;;) {
        const char *next = memmem(stretch.data + end, stretch.size - end, separator.data, separator.size);
        if (!next) return end;
        end = (size_t)(next - stretch.data) + separator.size;
    }
}

line_cursor lines_of(str separator, str block) {
    return (line_cursor){separator, block, block.size > 0 && memchr(block.data, '\r', block.size)};
}

/* A window at a time, so that lines which end in CR alone do not each search the whole block for LF. */
static const char *find_line_end(str rest) {
    enum { WINDOW_BYTES = 512 };
    for (size_t start = 0; start < rest.size; start += WINDOW_BYTES) {
        str window = str_slice(rest, start, size_min(rest.size, start + WINDOW_BYTES));
        const char *feed = memchr(window.data, '\n', window.size);
        const char *earlier = memchr(window.data, '\r', feed ? (size_t)(feed - window.data) : window.size);
        if (earlier) return earlier;
        if (feed) return feed;
    }
    return NULL;
}

bool lines_take(line_cursor *in, str *line) {
    str rest = in->rest;
    if (rest.size == 0) return false;
    const char *end;
    if (in->separator.size)
        end = memmem(rest.data, rest.size, in->separator.data, in->separator.size);
    else
        end = in->has_returns ? find_line_end(rest) : memchr(rest.data, '\n', rest.size);
    *line = (str){rest.data, end ? (size_t)(end - rest.data) : rest.size};
    size_t skipped = in->separator.size;
    if (skipped == 0) skipped = line->size + 2 <= rest.size && memcmp(rest.data + line->size, "\r\n", 2) == 0 ? 2 : 1;
    in->rest = str_slice(rest, size_min(rest.size, line->size + skipped), rest.size);
    return true;
}
