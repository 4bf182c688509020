#include "sql/lexer.h"

#include "value/utf8.h"

#include <utf8proc.h>

static const size_t UNCLOSED = SIZE_MAX;

static char char_at(str sql, size_t at) {
    return (char)(at < sql.size ? sql.data[at] : '\0');
}

static size_t space_length(str sql, size_t at) {
    if ((unsigned char)sql.data[at] < 0x80)
        return sql.data[at] == ' ' || (sql.data[at] >= '\t' && sql.data[at] <= '\r');
    int32_t character;
    utf8proc_ssize_t length =
        utf8proc_iterate((const uint8_t *)sql.data + at, (utf8proc_ssize_t)(sql.size - at), &character);
    bool is_space = length > 0 && (character == 0xFEFF || utf8proc_category(character) == UTF8PROC_CATEGORY_ZS);
    return is_space ? (size_t)length : 0;
}

static bool is_word_char(str sql, size_t at) {
    char c = char_at(sql, at);
    return ascii_is_letter(c) || ascii_is_digit(c) || c == '_' || ((unsigned char)c >= 0x80 && !space_length(sql, at));
}

/* Where the comment at `at` ends; `at` itself when there is none. Block comments nest, and hints are comments. */
static size_t comment_end(str sql, size_t at) {
    if (char_at(sql, at) == '-' && char_at(sql, at + 1) == '-') {
        while (at < sql.size && sql.data[at] != '\n' && sql.data[at] != '\r')
            at++;
        return at;
    }
    size_t depth = 0;
    do {
        if (char_at(sql, at) == '/' && char_at(sql, at + 1) == '*') {
            depth++;
            at += 2;
        } else if (depth > 0 && char_at(sql, at) == '*' && char_at(sql, at + 1) == '/') {
            depth--;
            at += 2;
        } else if (depth > 0 && at++ >= sql.size) {
            return UNCLOSED;
        }
    } while (depth > 0);
    return at;
}

static bool is_quote(char c) {
    return c == '\'' || c == '"' || c == '`';
}

static bool starts_raw_string(str sql, size_t at) {
    char quote = char_at(sql, at + 1);
    return ascii_lower(sql.data[at]) == 'r' && (quote == '\'' || quote == '"');
}

static size_t quoted_end(str sql, size_t at) {
    bool raw = starts_raw_string(sql, at);
    at += raw;
    char quote = sql.data[at];
    for (at++; at < sql.size; at++) {
        bool is_escape = sql.data[at] == '\\' && quote != '`';
        bool is_doubled = sql.data[at] == quote && char_at(sql, at + 1) == quote;
        if (!raw && (is_escape || is_doubled))
            at++;
        else if (sql.data[at] == quote)
            return at + 1;
    }
    return UNCLOSED;
}

static size_t word_end(str sql, size_t at) {
    while (is_word_char(sql, at))
        at++;
    return at;
}

size_t sql_statement_length(str sql) {
    for (size_t at = 0; at < sql.size;) {
        if (sql.data[at] == ';') return at + 1;
        if (is_quote(sql.data[at]) || starts_raw_string(sql, at))
            at = quoted_end(sql, at);
        else
            at = size_max(size_max(comment_end(sql, at), word_end(sql, at)), at + 1);
    }
    return 0;
}

static int64_t read_digits(str body, size_t at, size_t count, int base) {
    int64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        int digit = ascii_hex_value(char_at(body, at + i));
        if (digit < 0 || digit >= base) return -1;
        number = number * base + digit;
    }
    return number;
}

/* Reads the numeric escape after a backslash at `*at`, moving to its last byte; -1 if it is not one. */
static int64_t read_numeric_escape(str body, size_t *at) {
    char kind = char_at(body, *at + 1);
    bool is_octal = kind == '0' || kind == '1';
    if (!is_octal && ascii_lower(kind) != 'u') return -1;
    size_t first = *at + (is_octal ? 1 : 2), digits = kind == 'U' ? 8 : 4;
    if (is_octal) digits = 3;
    int64_t character = read_digits(body, first, digits, is_octal ? 8 : 16);
    if (character < 0) return -1;
    *at = first + digits - 1;
    bool pair_follows = char_at(body, *at + 1) == '\\' && char_at(body, *at + 2) == 'u';
    int64_t low = pair_follows ? read_digits(body, *at + 3, 4, 16) : -1;
    if (character >= 0xD800 && character < 0xDC00 && low >= 0xDC00 && low < 0xE000) {
        *at += 6;
        return 0x10000 + ((character - 0xD800) << 10) + (low - 0xDC00);
    }
    return character <= 0x10FFFF && utf8proc_codepoint_valid((int32_t)character) ? character : '?';
}

static void append_escape(text *out, str body, size_t *at) {
    int64_t character = read_numeric_escape(body, at);
    if (character >= 0) {
        utf8_append(out, (int32_t)character);
        return;
    }
    static const char written[] = "0bnrtZ", meant[] = "\0\b\n\r\t\x1A";
    char escaped = body.data[++*at];
    const char *known = escaped ? strchr(written, escaped) : NULL;
    if (escaped == '%' || escaped == '_') text_append_char(out, '\\'); /* kept for LIKE */
    text_append_char(out, (char)(known ? meant[known - written] : escaped));
}

static status unquote(arena *scope, str quoted, str *out) {
    bool raw = !is_quote(quoted.data[0]);
    char quote = quoted.data[raw];
    str body = str_slice(quoted, 1 + raw, quoted.size - 1);
    if (raw) return str_copy(scope, body, out);
    text built = {.scope = scope};
    for (size_t at = 0; at < body.size; at++) {
        if (body.data[at] == '\\' && quote != '`') {
            append_escape(&built, body, &at);
        } else {
            text_append_char(&built, body.data[at]);
            at += body.data[at] == quote;
        }
    }
    return text_finish(&built, out);
}

static size_t digits_end(str sql, size_t at) {
    while (ascii_is_digit(char_at(sql, at)))
        at++;
    return at;
}

/* Where the number at `start` ends; `start` when it runs on into a word, as 1st does. */
static size_t number_end(str sql, size_t start) {
    size_t at = digits_end(sql, start);
    bool is_integer = char_at(sql, at) != '.';
    if (at == start && (is_integer || !ascii_is_digit(char_at(sql, at + 1)))) return start;
    if (!is_integer) at = digits_end(sql, at + 1);
    if (ascii_lower(char_at(sql, at)) == 'e') {
        size_t digits = at + 1 + (char_at(sql, at + 1) == '+' || char_at(sql, at + 1) == '-');
        if (ascii_is_digit(char_at(sql, digits))) {
            at = digits_end(sql, digits);
            is_integer = false;
        }
    }
    str suffix = str_slice(sql, at, word_end(sql, at));
    bool fits_any = suffix.size == 0 || str_is(suffix, "f") || str_is(suffix, "d") || str_is(suffix, "bd");
    bool fits_integer = str_is(suffix, "l") || str_is(suffix, "s") || str_is(suffix, "y");
    return fits_any || (is_integer && fits_integer) ? at + suffix.size : start;
}

static size_t symbol_end(str sql, size_t at) {
    static const char *const long_symbols[] = {"<=>", "<=", ">=", "<>", "!=", "==", "!<",
                                               "!>",  "||", "|>", "::", "->", "=>"};
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
        if (strncmp(sql.data + at, long_symbols[i], strlen(long_symbols[i])) == 0) return at + strlen(long_symbols[i]);
    return at + 1;
}

static span span_of(str sql, size_t start, size_t end) {
    return (span){sql.data, (uint32_t)start, (uint32_t)end};
}

static status read_token(ctx *cx, arena *scope, str sql, size_t at, token *out) {
    *out = (token){.start = (uint32_t)at};
    size_t end;
    if (is_quote(sql.data[at]) || starts_raw_string(sql, at)) {
        end = quoted_end(sql, at);
        if (end == UNCLOSED)
            return fail(cx, ERR_PARSE_SYNTAX_ERROR, span_of(sql, at, at + 1), "This quotation mark is never closed.");
        out->kind = sql.data[at] == '`' ? TOKEN_QUOTED_WORD : TOKEN_STRING;
        out->end = (uint32_t)end;
        return unquote(scope, str_slice(sql, at, end), &out->text);
    }
    end = number_end(sql, at);
    out->kind = TOKEN_NUMBER;
    if (end == at) {
        out->kind = is_word_char(sql, at) ? TOKEN_WORD : TOKEN_SYMBOL;
        end = out->kind == TOKEN_WORD ? word_end(sql, at) : symbol_end(sql, at);
    }
    out->end = (uint32_t)end;
    out->text = str_slice(sql, at, end);
    return OK;
}

static status pair_parentheses(arena *scope, token_list tokens) {
    index_list open = {0};
    for (size_t i = 0; i < tokens.count; i++) {
        token *next = &tokens.items[i];
        next->partner = (uint32_t)(tokens.count - 1);
        if (next->kind != TOKEN_SYMBOL) continue;
        if (next->text.data[0] == '(') TRY(PUSH(scope, &open, i));
        if (next->text.data[0] == ')' && open.count > 0) tokens.items[open.items[--open.count]].partner = (uint32_t)i;
    }
    return OK;
}

static bool is_symbol(const token *t, char symbol) {
    return t->kind == TOKEN_SYMBOL && t->text.size == 1 && t->text.data[0] == symbol;
}

/* When the tokens end with IDENTIFIER('a.b'), puts the name that the string spells in its place. */
static status splice_identifier(ctx *cx, arena *scope, token_list *tokens) {
    enum { CLAUSE_TOKENS = 4 };
    if (tokens->count < CLAUSE_TOKENS) return OK;
    const token *clause = tokens->items + tokens->count - CLAUSE_TOKENS;
    if (!is_symbol(&clause[3], ')') || clause[2].kind != TOKEN_STRING || !is_symbol(&clause[1], '(') ||
        clause[0].kind != TOKEN_WORD || !str_is(clause[0].text, "identifier"))
        return OK;
    token whole = {.start = clause[0].start, .end = clause[3].end};
    str name;
    TRY(str_copy(scope, str_trim(clause[2].text), &name));
    tokens->count -= CLAUSE_TOKENS;
    size_t parts = 0;
    bool is_name = true;
    for (size_t at = 0; at < name.size && is_name; parts++) {
        token part;
        TRY(read_token(cx, scope, name, at, &part));
        at = part.end;
        is_name = parts % 2 ? is_symbol(&part, '.') : part.kind == TOKEN_WORD || part.kind == TOKEN_QUOTED_WORD;
        whole.kind = parts % 2 ? TOKEN_SYMBOL : TOKEN_QUOTED_WORD;
        whole.text = part.text;
        TRY(PUSH(scope, tokens, whole));
    }
    if (is_name && parts % 2) return OK;
    return fail(cx, ERR_PARSE_SYNTAX_ERROR, NOWHERE, "IDENTIFIER needs a name, not '%s'.", name.data);
}

status tokenize(ctx *cx, arena *scope, str sql, token_list *out) {
    if (sql.size > MAX_SQL_BYTES)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A statement cannot be longer than %d bytes.", MAX_SQL_BYTES);
    *out = (token_list){0};
    for (size_t at = 0; at < sql.size;) {
        size_t skipped = size_max(comment_end(sql, at), at + space_length(sql, at));
        if (skipped == UNCLOSED)
            return fail(cx, ERR_UNCLOSED_BRACKETED_COMMENT, span_of(sql, at, at + 2), "This comment is never closed.");
        if (skipped > at) {
            at = skipped;
            continue;
        }
        token next;
        TRY(read_token(cx, scope, sql, at, &next));
        TRY(PUSH(scope, out, next));
        TRY(splice_identifier(cx, scope, out));
        at = next.end;
    }
    TRY(PUSH(scope, out, (token){.kind = TOKEN_END, .start = (uint32_t)sql.size, .end = (uint32_t)sql.size}));
    return pair_parentheses(scope, *out);
}
