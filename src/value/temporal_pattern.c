/* temporal_pattern.c: compiles datetime patterns. */
#include "value/temporal_pattern.h"

#include "base/limits.h"

typedef struct pattern_compiler {
    arena *scope;
    str written;
    pattern_use use;
    temporal_pattern *pattern;
    size_t open_sections[MAX_SECTION_DEPTH], depth;
    const char *fault;                     /* the first thing found wrong */
    bool needs_new_syntax, has_week_field; /* Spark's class tells whether Spark 2 took the pattern */
} pattern_compiler;

const char *pattern_era_name(bool is_common_era, size_t width) {
    if (width == 4) return is_common_era ? "Anno Domini" : "Before Christ";
    return is_common_era ? "AD" : "BC";
}

static bool is_valid_width(char letter, size_t width) {
    if (strchr("aF", letter)) return width == 1;
    if (strchr("dHhKkms", letter)) return width <= 2;
    if (strchr("GMLEQqz", letter)) return width <= 4;
    if (strchr("XxZ", letter)) return width <= 5;
    if (strchr("Ov", letter)) return width == 1 || width == 4;
    switch (letter) {
    case 'V': return width == 2;
    case 'D': return width <= 3;
    case 'y': return width <= 6;
    default: return width <= NANOSECOND_DIGITS;
    }
}

static void note_fault(pattern_compiler *compiler, const char *fault) {
    if (!compiler->fault) compiler->fault = fault;
}

static status add_field(pattern_compiler *compiler, char letter, size_t width) {
    bool is_week_based = strchr("YWwuec", letter);
    compiler->has_week_field |= is_week_based;
    if (is_week_based)
        note_fault(compiler, "week-based fields are not supported; extract gives the week and its year");
    else if (!strchr("GyDMLdQqEFahKkHmsSVvzOXxZg", letter))
        note_fault(compiler, "it has a letter that stands for no field; put literal text in single quotes");
    else if (compiler->use == PATTERN_FOR_PARSING && strchr("EFQqg", letter))
        note_fault(compiler, "E, F, Q, q and g can be written but not read");
    else if (!is_valid_width(letter, width))
        note_fault(compiler, "a letter is repeated the wrong number of times");
    bool is_old_letter = strchr("GyMdkHmsSEDFwWahKzZYuL", letter) || (letter == 'X' && width <= 3);
    compiler->needs_new_syntax |= !is_old_letter;
    compiler->pattern->has_era |= letter == 'G';
    compiler->pattern->has_date |= strchr("GyDMLdQqEFg", letter) != NULL;
    pattern_element element = {.letter = letter, .is_zone = strchr("VvzOXxZ", letter) != NULL, .width = width};
    element.is_number = strchr("ydDHhKkms", letter) || (strchr("ML", letter) && width <= 2);
    compiler->pattern->has_zone |= element.is_zone;
    return PUSH(compiler->scope, &compiler->pattern->elements, element);
}

static status add_literal(pattern_compiler *compiler, size_t start, size_t end) {
    pattern_element element = {.literal = str_slice(compiler->written, start, end)};
    return PUSH(compiler->scope, &compiler->pattern->elements, element);
}

/* The empty literal keeps a number inside the section from counting as adjacent to one after it. */
static status close_section(pattern_compiler *compiler) {
    temporal_pattern *pattern = compiler->pattern;
    pattern->elements.items[compiler->open_sections[--compiler->depth]].section_end = pattern->elements.count;
    return add_literal(compiler, 0, 0);
}

static status add_mark(pattern_compiler *compiler, size_t at) {
    char mark = compiler->written.data[at];
    if (mark == '[' && compiler->depth < MAX_SECTION_DEPTH) {
        compiler->open_sections[compiler->depth++] = compiler->pattern->elements.count;
        return PUSH(compiler->scope, &compiler->pattern->elements, (pattern_element){.letter = '['});
    }
    if (mark == ']' && compiler->depth > 0) return close_section(compiler);
    if (mark == '[' || mark == ']') note_fault(compiler, "its brackets do not pair up, or nest too deeply");
    if (mark == '{' || mark == '}' || mark == '#') note_fault(compiler, "{, } and # must be in single quotes");
    return add_literal(compiler, at, at + 1);
}

static status add_elements(pattern_compiler *compiler) {
    str written = compiler->written;
    bool is_quoted = false;
    for (size_t at = 0, next; at < written.size; at = next) {
        char c = written.data[at];
        next = at + 1;
        if (c == '\'' && next < written.size && written.data[next] == '\'') {
            bool opens_quotes = !is_quoted && next + 1 < written.size && written.data[next + 1] == '\'';
            is_quoted |= opens_quotes;
            if (!opens_quotes) TRY(add_literal(compiler, at, next++));
        } else if (c == '\'') {
            is_quoted = !is_quoted;
        } else if (is_quoted) {
            TRY(add_literal(compiler, at, next));
        } else if (ascii_is_letter(c)) {
            while (next < written.size && written.data[next] == c)
                next++;
            TRY(add_field(compiler, c, next - at));
        } else {
            TRY(add_mark(compiler, at));
        }
    }
    if (is_quoted) note_fault(compiler, "a quote is not closed");
    compiler->needs_new_syntax |= is_quoted;
    while (compiler->depth > 0)
        TRY(close_section(compiler));
    return OK;
}

static bool has_fixed_width(const pattern_element *element) {
    if (element->letter == 'S') return element->width == 1;
    return element->is_number && element->width == (element->letter == 'D' ? 3 : 2);
}

/* So that "yyyyMMdd" leaves four digits for the month and the day. */
static void count_digits_to_come(temporal_pattern *pattern) {
    size_t digits = 0;
    for (size_t i = pattern->elements.count; i-- > 0;) {
        pattern_element *element = &pattern->elements.items[i];
        element->digits_to_come = digits;
        digits = has_fixed_width(element) ? digits + element->width : 0;
    }
}

static void find_layout(temporal_pattern *pattern) {
    pattern_layout layout = {0};
    for (size_t i = 0; i < pattern->elements.count; i++) {
        const pattern_element *element = &pattern->elements.items[i];
        size_t size = element->letter ? element->width : element->literal.size;
        if (size == 0 || size > sizeof layout.shape - layout.size) return;
        if (element->letter) {
            const char *letters = LAYOUT_LETTERS, *known = strchr(letters, element->letter);
            if (!known || size != (*known == 'y' ? 4 : 2) || layout.ends[known - letters]) return;
            layout.ends[known - letters] = (uint8_t)(layout.size + size);
        } else if (ascii_is_digit(element->literal.data[0])) {
            return;
        }
        memset(layout.shape + layout.size, element->letter ? '0' : element->literal.data[0], size);
        layout.size += (uint8_t)size;
    }
    pattern->layout = layout;
}

status temporal_pattern_compile(ctx *cx, arena *scope, str written, pattern_use use, span at,
                                const temporal_pattern **out) {
    pattern_compiler compiler = {.scope = scope, .use = use};
    TRY(str_copy(scope, written, &compiler.written));
    TRY(NEW(scope, compiler.pattern, 1));

    TRY(add_elements(&compiler));
    if (compiler.fault) {
        status code = compiler.needs_new_syntax && !compiler.has_week_field
                          ? ERR_INVALID_DATETIME_PATTERN__WITH_SUGGESTION
                          : ERR_INCONSISTENT_BEHAVIOR_CROSS_VERSION__DATETIME_PATTERN_RECOGNITION;
        return fail(cx, code, at, "'%.*s' is not a datetime pattern: %s.", STR_ARGS(written), compiler.fault);
    }
    count_digits_to_come(compiler.pattern);
    find_layout(compiler.pattern);
    *out = compiler.pattern;
    return OK;
}
