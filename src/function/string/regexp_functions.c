/* regexp_functions.c: the functions that take a regular expression. Their `row` finds a matcher as the call's detail.
 */
#include "function/collection/list.h"
#include "function/string/regex.h"
#include "function/string/string_kernels.h"
#include "function/string/support.h"

static status match_rows(const invocation *in, vector *out) {
    matcher *m;
    TRY(matcher_new(in, &m));
    return evaluate_rows_with(in, m, in->call->function->row, out);
}

static matcher *matcher_of(const invocation *in) {
    return (matcher *)in->call->detail;
}

/* Appends the elements of one row's array. */
typedef status (*element_finder)(const invocation *in, matcher *m, size_t row, str_list *elements);

static status collect_arrays(const invocation *in, element_finder find, vector *out) {
    str_list elements = {.capacity = 4 * in->count};
    matcher *m;
    TRY(matcher_new(in, &m));
    TRY(ALLOCATE(&in->cx->scratch, elements.items, elements.capacity));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t row = 0; row < in->count; row++) {
        size_t start = elements.count;
        if (!invocation_skips(in, row)) TRY(find(in, m, row, &elements));
        if (elements.count > MAX_ARRAY_ELEMENTS) return fail_too_many_elements(in->cx, in->call->at);
        ((list_range *)out->data)[row] = (list_range){(uint32_t)start, (uint32_t)(elements.count - start)};
    }
    out->children->data = elements.items;
    out->children->count = elements.count;
    return OK;
}

static inline status add_element(const invocation *in, str_list *elements, str next) {
    if (elements->count == elements->capacity) return PUSH(&in->cx->scratch, elements, next);
    elements->items[elements->count++] = next;
    return OK;
}

static int32_t int_argument(const invocation *in, size_t index, size_t row) {
    const vector *values = &in->args[index];
    return ((const int32_t *)values->data)[values->form == FORM_CONSTANT ? 0 : row];
}

static status first_match(matcher *m, str subject, str pattern, bool *found) {
    TRY(matcher_start(m, subject, pattern));
    return matcher_next(m, found);
}

static status bind_rlike(binding *b) {
    TRY(bind_name_in_capitals(b));
    return bind_regex(b);
}

/* A kernel picks the rows that have the text which every match must contain. Only they are matched. */
static status rlike(const invocation *in, vector *out) {
    enum { SHORTEST_WORTH_SEEKING = 3 };
    regex_summary summary = regex_summary_of(in->call);
    const str *values;
    TRY(flat_strings(in, 0, &values));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    uint8_t *results = memset(out->data, 1, in->count);
    if (summary.is_plain || summary.required.size >= SHORTEST_WORTH_SEEKING)
        KERNELS(in->cx, string_kernels)->contains(values, in->count, summary.required, results);
    if (summary.is_plain) return OK;
    matcher *m;
    TRY(matcher_new(in, &m));
    for (size_t i = 0; i < in->count; i++) {
        bool found = false;
        if (results[i] && !invocation_skips(in, i)) TRY(first_match(m, values[i], vector_str(&in->args[1], i), &found));
        results[i] = found;
    }
    return OK;
}

static status bind_extract(binding *b) {
    TRY(bind_default_int(b, 2, 1));
    return bind_regex(b);
}

static status extract_group(const invocation *in, const matcher *m, int64_t group, str *out) {
    size_t count = matcher_group_count(m);
    if (group < 0 || group > (int64_t)count)
        return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__REGEX_GROUP_INDEX, in->call->at,
                    "The pattern has %zu groups, so there is no group %d. Group 0 is the whole match.", count,
                    (int)group);
    *out = matcher_group(m, (size_t)group);
    return OK;
}

static status regexp_extract(const invocation *in, const datum *args, datum *out) {
    bool found;
    TRY(first_match(matcher_of(in), args[0].bytes, args[1].bytes, &found));
    return found ? extract_group(in, matcher_of(in), args[2].integer, &out->bytes) : OK;
}

static status find_groups(const invocation *in, matcher *m, size_t row, str_list *groups) {
    bool found;
    TRY(first_match(m, vector_str(&in->args[0], row), vector_str(&in->args[1], row), &found));
    while (found) {
        str group = {0};
        TRY(extract_group(in, m, int_argument(in, 2, row), &group));
        TRY(add_element(in, groups, group));
        TRY(matcher_next(m, &found));
    }
    return OK;
}

static status regexp_extract_all(const invocation *in, vector *out) {
    return collect_arrays(in, find_groups, out);
}

static status regexp_count(const invocation *in, const datum *args, datum *out) {
    bool found;
    TRY(first_match(matcher_of(in), args[0].bytes, args[1].bytes, &found));
    for (; found; out->integer++)
        TRY(matcher_next(matcher_of(in), &found));
    return OK;
}

static status regexp_substr(const invocation *in, const datum *args, datum *out) {
    bool found;
    TRY(first_match(matcher_of(in), args[0].bytes, args[1].bytes, &found));
    if (found) out->bytes = matcher_group(matcher_of(in), 0);
    out->is_null = out->bytes.size == 0;
    return OK;
}

static status bind_instr(binding *b) {
    TRY(bind_default_int(b, 2, 0));
    return bind_regex(b);
}

static status regexp_instr(const invocation *in, const datum *args, datum *out) {
    matcher *m = matcher_of(in);
    bool found;
    TRY(first_match(m, args[0].bytes, args[1].bytes, &found));
    if (found) out->integer = (int64_t)utf8_length(str_slice(matcher_subject(m), 0, matcher_match_start(m))) + 1;
    return OK;
}

static status bind_replace(binding *b) {
    datum position;
    TRY(bind_default_int(b, 3, 1));
    TRY(bind_constant_arg(b, 3, &position));
    if (!position.is_null && position.integer < 1)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, bind_arg(b, 3)->at, "Positions count from 1.");
    return bind_regex(b);
}

/* Reads what follows a $: a name in braces, or as many digits as still name a group. */
static status take_group_reference(const invocation *in, str template, size_t *at, size_t *group) {
    size_t count = matcher_group_count(matcher_of(in));
    str rest = str_slice(template, *at, template.size), name;
    const char *closer = rest.size && rest.data[0] == '{' ? memchr(rest.data, '}', rest.size) : NULL;
    *group = NOT_FOUND;
    if (closer) {
        TRY(str_copy(&in->cx->scratch, str_slice(rest, 1, (size_t)(closer - rest.data)), &name));
        *group = matcher_group_named(matcher_of(in), name.data);
        *at += name.size + 2;
        return OK;
    }
    for (size_t number = 0; *at < template.size && ascii_is_digit(template.data[*at]); ++*at) {
        number = number * 10 + (size_t)(template.data[*at] - '0');
        if (number > count) break;
        *group = number;
    }
    return OK;
}

static status append_replacement(const invocation *in, text *out, str template) {
    size_t done = 0;
    for (size_t at = 0; at < template.size;) {
        char symbol = template.data[at++];
        if (symbol != '$' && symbol != '\\') continue;
        text_append(out, str_slice(template, done, at - 1));
        size_t group = 0;
        if (symbol == '$') TRY(take_group_reference(in, template, &at, &group));
        if (group == NOT_FOUND || (symbol == '\\' && at == template.size))
            return fail(in->cx, ERR_INVALID_REGEXP_REPLACE, in->call->at,
                        "In the replacement '%.*s', a $ must name a group, and a backslash must escape a character.",
                        STR_ARGS(template));
        done = at;
        if (symbol == '$')
            text_append(out, matcher_group(matcher_of(in), group));
        else
            at++;
        TRY(check_result_size(in, out->size));
    }
    text_append(out, str_slice(template, done, template.size));
    return check_result_size(in, out->size);
}

static status regexp_replace(const invocation *in, const datum *args, datum *out) {
    matcher *m = matcher_of(in);
    str s = args[0].bytes;
    size_t start = utf8_skip(s, 0, (size_t)args[3].integer - 1), done = 0;
    bool found;
    TRY(first_match(m, str_slice(s, start, s.size), args[1].bytes, &found));
    out->bytes = s;
    if (!found || (start == s.size && args[3].integer > 1)) return OK;
    text replaced = scratch_text(in);
    text_append(&replaced, str_slice(s, 0, start));
    s = matcher_subject(m);
    while (found) {
        text_append(&replaced, str_slice(s, done, matcher_match_start(m)));
        TRY(append_replacement(in, &replaced, args[2].bytes));
        done = matcher_match_end(m);
        TRY(matcher_next(m, &found));
    }
    text_append(&replaced, str_slice(s, done, s.size));
    return finish_result(in, &replaced, out);
}

static status bind_split(binding *b) {
    TRY(bind_default_int(b, 2, -1));
    return bind_regex(b);
}

static status find_parts(const invocation *in, matcher *m, size_t row, str_list *parts) {
    str pattern = vector_str(&in->args[1], row);
    int32_t limit = int_argument(in, 2, row);
    bool found, by_character = pattern.size == 0;
    TRY(first_match(m, vector_str(&in->args[0], row), pattern, &found));
    str s = matcher_subject(m);
    size_t last = limit > 0 ? parts->count + (size_t)limit - 1 : SIZE_MAX, done = 0;
    while (found && parts->count < last) {
        size_t start = matcher_match_start(m), end = matcher_match_end(m);
        if (end > 0 && !(by_character && end == s.size)) {
            TRY(add_element(in, parts, str_slice(s, done, start)));
            done = end;
        }
        TRY(matcher_next(m, &found));
    }
    return add_element(in, parts, str_slice(s, done, s.size));
}

static status split(const invocation *in, vector *out) {
    return collect_arrays(in, find_parts, out);
}

const function regexp_functions[] = {
    {.name = "rlike",
     .signature = "(text STRING, pattern STRING) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_rlike,
     .batch = rlike,
     .doc = "Whether a regular expression, in Java's syntax, matches anywhere in the text.",
     .example = "'IBM.N' RLIKE '^[A-Z]+'",
     .result = "true"},
    {.name = "regexp",
     .signature = "(text STRING, pattern STRING) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_rlike,
     .batch = rlike,
     .doc = "The same as rlike.",
     .example = "regexp('IBM', '[0-9]')",
     .result = "false"},
    {.name = "regexp_like",
     .signature = "(text STRING, pattern STRING) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_rlike,
     .batch = rlike,
     .doc = "The same as rlike.",
     .example = "regexp_like('IBM', 'B')",
     .result = "true"},
    {.name = "regexp_extract",
     .signature = "(text STRING, pattern STRING, group INT?) -> STRING",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_extract,
     .row = regexp_extract,
     .batch = match_rows,
     .doc = "A group of the first match, by default group 1; empty if nothing matches.",
     .example = "regexp_extract('qty=25', '=([0-9]+)')",
     .result = "25"},
    {.name = "regexp_extract_all",
     .signature = "(text STRING, pattern STRING, group INT?) -> ARRAY<STRING>",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_extract,
     .batch = regexp_extract_all,
     .doc = "A group of every match, by default group 1.",
     .example = "regexp_extract_all('a1 b22', '([0-9]+)')",
     .result = "[1, 22]"},
    {.name = "regexp_count",
     .signature = "(text STRING, pattern STRING) -> INT",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_regex,
     .row = regexp_count,
     .batch = match_rows,
     .doc = "The number of matches.",
     .example = "regexp_count('a1 b22', '[0-9]+')",
     .result = "2"},
    {.name = "regexp_substr",
     .signature = "(text STRING, pattern STRING) -> STRING",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_regex,
     .row = regexp_substr,
     .batch = match_rows,
     .doc = "The first match, or NULL.",
     .example = "regexp_substr('a1 b22', 'b.')",
     .result = "b2"},
    {.name = "regexp_instr",
     .signature = "(text STRING, pattern STRING, ignored INT?) -> INT",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_instr,
     .row = regexp_instr,
     .batch = match_rows,
     .doc = "The position of the first match, counting from 1, or 0.",
     .example = "regexp_instr('a1 b22', 'b')",
     .result = "4"},
    {.name = "regexp_replace",
     .signature = "(text STRING, pattern STRING, replacement STRING, position INT?) -> STRING",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_replace,
     .row = regexp_replace,
     .batch = match_rows,
     .doc = "Replaces every match from a position on. In the replacement, $1 is the first group.",
     .example = "regexp_replace('EURUSD', '(...)(...)', '$2/$1')",
     .result = "USD/EUR"},
    {.name = "split",
     .signature = "(text STRING, pattern STRING, limit INT?) -> ARRAY<STRING>",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_split,
     .batch = split,
     .doc = "The parts between matches: at most `limit` of them, if that is positive.",
     .example = "split('a, b,c', ', *')",
     .result = "[a, b, c]"},
    {0},
};
