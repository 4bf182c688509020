/* records.c: finds the records in a JSON file, and applies the mode to text that is not made of them.
 * Blocks: lines are cut anywhere between them. An array is cut before a comma, so a block that starts with one
 *         continues an array. That is done only under FAILFAST: otherwise a fault anywhere spoils the whole file. */
#include "format/json/json_table.h"
#include "format/text/lines.h"
#include "format/text/stream.h"
#include "value/utf8.h"

static bool continues_array(text_block block) {
    return ((const json_file *)block.file)->multi_line && block.offset > block.file->data_start &&
           block.text.data[0] == ',';
}

static const char *pass_string(const char *next, const char *end) {
    char quote = *next++;
    for (; (next = json_find_special(next, end, quote)) < end && *next != quote; next++)
        next += *next == '\\' && next + 1 < end;
    return next < end ? next + 1 : end;
}

/* Counts brackets alone, since it runs on one thread. The blocks are validated when they are read. */
static size_t values_end(const json_table *source, text_block stretch) {
    const char *start = stretch.text.data, *end = start + stretch.text.size, *cut = start;
    ptrdiff_t depth = continues_array(stretch);
    bool in_array = depth > 0;
    for (const char *next = start; next < end;) {
        char c = *next;
        if (c == '"' || c == '\'') {
            next = pass_string(next, end);
            continue;
        }
        if (depth == 0 && (c == '[' || c == '{')) in_array = c == '[' && !source->is_single_variant;
        if (depth == 1 && c == ',' && in_array) cut = next;
        if (depth == 0 && c == '\n' && source->detect) cut = next;
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        next++;
    }
    return (size_t)(cut - start);
}

static size_t find_records_end(const ctx *cx, const block_plan *self, text_block stretch) {
    (void)cx;
    const json_table *source = ((const json_scan *)self)->source;
    if (!((const json_file *)stretch.file)->multi_line) return lines_end(source->separator, stretch.text);
    return source->options.fails_fast ? values_end(source, stretch) : 0;
}

status json_scan_create(ctx *cx, arena *scope, const json_table *source, read_block_fn read, json_scan *scan,
                        flow **out) {
    scan->source = source;
    scan->base = (block_plan){.encoding = source->encoding,
                              .long_record_hint = "Look for a quote or a bracket that is not closed.",
                              .records_end = find_records_end,
                              .read = read};
    for (size_t i = 0; i < source->files.count; i++)
        TRY(PUSH(scope, &scan->base.files, &source->files.items[i].base));
    block_plan_choose_sizes(cx, &scan->base);
    return block_scan_create(scope, &scan->base, out);
}

status json_fail_at(const record_walk *walk, const char *position, const char *problem) {
    ctx *cx = walk->reader.cx;
    const text_file *place = walk->block.file;
    text_position found;
    TRY(block_position(cx, walk->block, walk->source->encoding, position, &found));
    found.column -= found.line == 1 && place->data_start > 0;
    return fail_file(cx, place->path, "at line %zu, column %zu, %s", found.line, found.column, problem);
}

static status fail_syntax(const record_walk *walk) {
    bool may_span_lines = !((const json_file *)walk->block.file)->multi_line && !walk->source->detect;
    const char *problem = "the text is not valid JSON";
    if (walk->reader.in.depth > MAX_JSON_DEPTH) problem = "the text is nested too deeply";
    const char *hint = may_span_lines ? "Set `multiLine` if values span lines. " : "";
    str message;
    TRY(walk->reader.in.trouble);
    TRY(str_format(&walk->reader.cx->scratch, &message,
                   "%s. %sSet `mode` to 'PERMISSIVE' or 'DROPMALFORMED' to go on past such records", problem, hint));
    return json_fail_at(walk, walk->reader.in.failed_at, message.data);
}

static status take_record(record_walk *walk) {
    json_cursor *in = &walk->reader.in;
    if (walk->source->is_single_variant || json_peek(in) == JSON_OBJECT) {
        TRY(walk->take(walk));
        return in->failed ? fail_syntax(walk) : OK;
    }
    str other = json_skip(in);
    if (in->failed) return fail_syntax(walk);
    return json_fail_at(walk, other.data, "a record is not an object. Set `singleVariantColumn` to read any value");
}

/* The rest of an open array, or as much of it as the block has. */
static status take_elements(record_walk *walk, bool may_continue) {
    json_cursor *in = &walk->reader.in;
    while (!(may_continue && !in->just_opened && json_at_end(in)) && json_next_element(in))
        TRY(take_record(walk));
    return in->failed ? fail_syntax(walk) : OK;
}

static status take_values(record_walk *walk, bool starts_in_array, bool may_continue) {
    const json_table *source = walk->source;
    json_cursor *in = &walk->reader.in;
    in->depth = starts_in_array;
    if (starts_in_array) TRY(take_elements(walk, may_continue));
    for (bool is_first = !starts_in_array; !json_at_end(in); is_first = false) {
        if (!is_first && !source->detect && !source->options.fails_fast) return OK;
        if (!is_first && !source->detect)
            return json_fail_at(walk, in->next,
                                "there is text after the JSON value. Set `mode` to 'PERMISSIVE' to ignore it");
        bool is_array = json_peek(in) == JSON_ARRAY && !source->is_single_variant;
        if (is_array) json_open(in);
        TRY(is_array ? take_elements(walk, may_continue) : take_record(walk));
    }
    return OK;
}

static bool skips_records(const json_table *source, json_cursor *in) {
    json_kind kind = source->is_single_variant ? JSON_OBJECT : json_peek(in);
    if (kind != JSON_ARRAY) {
        json_skip(in);
        return kind == JSON_OBJECT && !in->failed;
    }
    for (json_open(in); json_next_element(in); json_skip(in))
        if (json_peek(in) != JSON_OBJECT) return false;
    return !in->failed;
}

static bool is_made_of_records(const json_table *source, json_cursor in) {
    for (bool is_first = true; !json_at_end(&in) && (is_first || source->detect); is_first = false)
        if (!skips_records(source, &in)) return false;
    return true;
}

static status take_document(record_walk *walk, str document, bool starts_in_array, bool may_continue) {
    const json_options *options = &walk->source->options;
    walk->document = document;
    json_restart(&walk->reader.in, document);
    bool is_ascii = !starts_in_array && json_use_index(&walk->reader.in, &walk->index) && walk->index.is_ascii;
    size_t valid = is_ascii ? document.size : utf8_valid_prefix(document);
    if (options->fails_fast && valid < document.size)
        return json_fail_at(walk, document.data + valid,
                            "the text is not UTF-8. Set `encoding`, for example to 'UTF-16'");
    if (!options->fails_fast && (valid < document.size || !is_made_of_records(walk->source, walk->reader.in)))
        return walk->take_malformed(walk);
    return take_values(walk, starts_in_array, may_continue);
}

static void list_lines_from(record_walk *walk, str line) {
    size_t left = (size_t)(walk->block.text.data + walk->block.text.size - line.data);
    size_t size = lines_end(walk->source->separator, (str){line.data, size_min(left, JSON_RUN_BYTES)});
    json_index_list_run(&walk->index, (str){line.data, size_max(size, line.size)});
}

status json_walk_start(ctx *cx, record_walk *walk) {
    enum { BYTES_PER_MARK = 4, LEAST_MARKS = 1024 }; /* a block is seldom one dense document */
    walk->reader = (json_reader){.cx = cx, .at = walk->source->at, .options = &walk->source->options};
    walk->reader.in = json_cursor_of(&cx->scratch, (str){0}, walk->source->options.leniency);
    size_t most_marks = LEAST_MARKS + walk->block.text.size / BYTES_PER_MARK;
    return json_index_create(&cx->scratch, cx->settings->isa, most_marks, &walk->index);
}

status json_walk_records(ctx *cx, record_walk *walk) {
    const json_table *source = walk->source;
    str block = walk->block.text, line;
    TRY(check_interrupt(cx));
    if (((const json_file *)walk->block.file)->multi_line)
        return take_document(walk, block, continues_array(walk->block), !walk->block.is_last);
    for (line_cursor lines = lines_of(source->separator, block); lines_take(&lines, &line);) {
        if (json_index_needs_run(&walk->index, line)) list_lines_from(walk, line);
        TRY(take_document(walk, line, false, false));
    }
    return OK;
}
