/* like.c: LIKE and ILIKE.
 * Method: the pattern is cut at each % into segments of a fixed number of characters. The first and the last are
 *         anchored, and each of the others takes its leftmost match, so nothing is ever retried. */
#include "function/string/string_kernels.h"
#include "function/string/support.h"

enum { TRIES_BETWEEN_CHECKS = 64 };

typedef struct segment {
    str bytes;
    const bool *is_wild; /* which bytes stand for any one character; NULL if none does */
} segment;

typedef LIST(segment) like_pattern;

/* The call's variant is its escape character. */
static status compile_like(ctx *cx, arena *scope, const expr *call, str source, const void **out) {
    like_pattern *pattern;
    char *bytes;
    bool *is_wild;
    TRY(NEW(scope, pattern, 1));
    TRY(ALLOCATE(scope, bytes, source.size));
    TRY(NEW(scope, is_wild, source.size));
    TRY(PUSH(scope, pattern, (segment){{bytes, 0}}));
    for (size_t at = 0, size = 0; at < source.size;) {
        segment *last = &pattern->items[pattern->count - 1];
        size_t start = at;
        int32_t character = utf8_take(source, &at);
        if (character == call->variant) {
            if (at == source.size)
                return fail(cx, ERR_INVALID_FORMAT__ESC_AT_THE_END, call->at,
                            "The pattern '%.*s' ends with its escape character.", STR_ARGS(source));
            start = at;
            character = utf8_take(source, &at);
            if (character != '%' && character != '_' && character != call->variant)
                return fail(cx, ERR_INVALID_FORMAT__ESC_IN_THE_MIDDLE, call->at,
                            "In the pattern '%.*s', only %%, _ or the escape character can be escaped.",
                            STR_ARGS(source));
        } else if (character == '%') {
            TRY(PUSH(scope, pattern, (segment){{bytes + size, 0}}));
            continue;
        } else if (character == '_') {
            is_wild[size] = true;
            last->is_wild = is_wild + size - last->bytes.size;
        }
        put_bytes(bytes + size, str_slice(source, start, at));
        size += at - start;
        last->bytes.size += at - start;
    }
    *out = pattern;
    return OK;
}

/* The end of the segment's match at `at`, or NOT_FOUND. */
static size_t match_at(const segment *part, str s, size_t at) {
    for (size_t i = 0; i < part->bytes.size; i++) {
        bool is_wild = part->is_wild && part->is_wild[i];
        if (at == s.size || (!is_wild && s.data[at] != part->bytes.data[i])) return NOT_FOUND;
        at = is_wild ? utf8_next(s, at) : at + 1;
    }
    return at;
}

/* Moves *at past the leftmost match from there, or to NOT_FOUND. */
static status pass_leftmost(ctx *cx, segment part, str s, size_t *at) {
    for (; part.is_wild && part.bytes.size > 0 && *part.is_wild; part.is_wild++) {
        *at = *at < s.size ? utf8_next(s, *at) : NOT_FOUND;
        part.bytes = str_slice(part.bytes, 1, part.bytes.size);
    }
    const bool *first_wild = part.is_wild ? memchr(part.is_wild, true, part.bytes.size) : NULL;
    str lead = first_wild ? str_slice(part.bytes, 0, (size_t)(first_wild - part.is_wild)) : part.bytes;
    size_t end = NOT_FOUND, start = find_bytes(cx, s, *at, lead);
    for (size_t tries = 1; start != NOT_FOUND; tries++) {
        end = first_wild ? match_at(&part, s, start) : start + lead.size;
        if (end != NOT_FOUND) break;
        if (tries % TRIES_BETWEEN_CHECKS == 0) TRY(check_interrupt(cx));
        start = find_bytes(cx, s, utf8_next(s, start), lead);
    }
    *at = end;
    return OK;
}

static bool matches_end(const segment *part, str s, size_t from) {
    size_t at = s.size;
    for (size_t i = part->bytes.size; i-- > 0;) {
        if (at <= from) return false;
        at = part->is_wild && part->is_wild[i] ? utf8_previous(s, at) : at - 1;
    }
    return match_at(part, s, at) == s.size;
}

static status match(ctx *cx, const like_pattern *pattern, str s, uint8_t *fits) {
    size_t at = match_at(&pattern->items[0], s, 0);
    for (size_t i = 1; i + 1 < pattern->count && at != NOT_FOUND; i++)
        TRY(pass_leftmost(cx, pattern->items[i], s, &at));
    if (pattern->count == 1)
        *fits = at == s.size;
    else
        *fits = at != NOT_FOUND && matches_end(&pattern->items[pattern->count - 1], s, at);
    return OK;
}

/* A kernel picks the rows that have the longest plain segment. Only they are matched, and not even they if the
 * pattern asks for nothing else. */
static status match_batch(ctx *cx, const like_pattern *pattern, const str *values, size_t count, uint8_t *results) {
    size_t chosen = 0, total = 0;
    str needle = {0};
    for (size_t i = 0; i < pattern->count; i++) {
        const segment *part = &pattern->items[i];
        total += part->bytes.size;
        if (part->is_wild || part->bytes.size <= needle.size) continue;
        needle = part->bytes;
        chosen = i;
    }
    if (chosen == 0 || chosen == pattern->count - 1)
        KERNELS(cx, string_kernels)->has_affix(values, count, needle, chosen > 0, results);
    else
        KERNELS(cx, string_kernels)->contains(values, count, needle, results);
    if (pattern->count > 1 && needle.size == total) return OK;
    for (size_t i = 0; i < count; i++)
        if (results[i]) TRY(match(cx, pattern, values[i], &results[i]));
    return OK;
}

static status like_row(const invocation *in, const datum *args, datum *out) {
    arena_mark mark = arena_save(&in->cx->scratch);
    const void *pattern = NULL;
    TRY(compile_like(in->cx, &in->cx->scratch, in->call, args[1].bytes, &pattern));
    uint8_t fits;
    TRY(match(in->cx, pattern, args[0].bytes, &fits));
    out->integer = fits;
    arena_rewind(&in->cx->scratch, mark);
    return OK;
}

static status like(const invocation *in, vector *out) {
    if (!in->call->detail) return evaluate_rows(in, like_row, out);
    const str *values;
    TRY(flat_strings(in, 0, &values));
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    return match_batch(in->cx, in->call->detail, values, in->count, out->data);
}

static status bind_escape(binding *b, str *escape) {
    *escape = STR("\\");
    if (b->call->args.count == 3) {
        datum given;
        TRY(bind_known_arg(b, 2, &given));
        if (given.is_null || utf8_length(given.bytes) != 1)
            return fail(b->cx, b->call->is_syntax ? ERR_INVALID_ESC : ERR_INVALID_ESCAPE_CHAR, bind_arg(b, 2)->at,
                        "The escape must be one constant character.");
        *escape = given.bytes;
        b->call->args.count = 2;
    }
    b->call->variant = utf8_take(*escape, &(size_t){0});
    return OK;
}

static status bind_like(binding *b) {
    str escape;
    TRY(bind_escape(b, &escape));
    text name = {.scope = b->scope};
    text_format(&name, "%.*s LIKE %.*s", STR_ARGS(bind_arg(b, 0)->name), STR_ARGS(bind_arg(b, 1)->name));
    if (b->call->variant != '\\') text_format(&name, " ESCAPE '%.*s'", STR_ARGS(escape));
    TRY(text_finish(&name, &b->call->name));
    return bind_prepare(b, 1, compile_like);
}

static status bind_ilike(binding *b) {
    str escape;
    TRY(bind_escape(b, &escape));
    TRY(bind_name_call(b, "ilike", b->call->args));
    for (size_t i = 0; i < 2; i++)
        TRY(expr_call(b->cx, b->scope, "lower", b->call->at, &b->call->args.items[i], bind_arg(b, i)));
    return bind_prepare(b, 1, compile_like);
}

const function string_like_functions[] = {
    {.name = "like",
     .signature = "(text STRING, pattern STRING, escape STRING?) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_like,
     .batch = like,
     .doc = "Whether the text fits a pattern, in which % is any run of characters and _ any one.",
     .example = "'hitherto' LIKE 'h_t%'",
     .result = "true"},
    {.name = "ilike",
     .signature = "(text STRING, pattern STRING, escape STRING?) -> BOOLEAN",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_ilike,
     .batch = like,
     .doc = "As like, ignoring case.",
     .example = "'Hitherto' ILIKE 'hit%'",
     .result = "true"},
    {0},
};
