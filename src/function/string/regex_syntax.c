/* regex_syntax.c: the two dialects look alike, but differ in line ends, ASCII-only case folding, nested classes and
 * property names. So every literal is written out by its number, and every flag is applied here, not by PCRE2. */
#include "function/string/regex_syntax.h"

#include "base/limits.h"
#include "value/utf8.h"

enum { END = -1, NOT_A_CHARACTER = -2, MAX_CHARACTER = 0x10FFFF };

/* In the order of their letters. */
static const char flag_letters[] = "idmsuxU";
enum {
    IGNORE_CASE = 1,
    UNIX_LINES = 2,
    MULTILINE = 4,
    DOT_ALL = 8,
    UNICODE_CASE = 16,
    COMMENTS = 32,
    UNICODE_SETS = 64
};

typedef struct translator {
    str source;
    size_t at, depth, groups;
    unsigned flags;
    bool quoting; /* between \Q and \E */
    const char *fault;

    /* Of plain ASCII characters outside any group: those just read, and the longest run of them so far. */
    text run;
    str longest_run;
    bool has_alternatives, is_plain;
} translator;

/* The inside of a bracketed class, as it is by default and under the U flag. */
typedef struct named_set {
    const char *names, *plain, *unicode;
} named_set;

#define ALPHABETIC "\\p{L}\\p{Nl}"
#define WHITE_SPACE "\\t-\\r\\x{85}\\p{Z}"

static const named_set named_sets[] = {
    {"d Digit", "0-9", "\\p{Nd}"},
    {"w Word", "\\w", ALPHABETIC "\\p{M}\\p{Nd}\\p{Pc}"},
    {"s Space White_Space WhiteSpace", "\\t-\\r ", WHITE_SPACE},
    {"h", "\\h", "\\h"},
    {"v", "\\v", "\\v"},
    {"Lower Lowercase", "a-z", "\\p{Ll}"},
    {"Upper Uppercase", "A-Z", "\\p{Lu}"},
    {"Alpha Alphabetic", "a-zA-Z", ALPHABETIC},
    {"Alnum", "a-zA-Z0-9", ALPHABETIC "\\p{Nd}"},
    {"Punct Punctuation", "[:punct:]", "\\p{P}"},
    {"Graph", "!-~", "\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}"},
    {"Print", " -~", "\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Zs}"},
    {"Blank", " \\t", "\\t\\p{Zs}"},
    {"Cntrl Control", "[:cntrl:]", "\\p{Cc}"},
    {"XDigit Hex_Digit", "0-9a-fA-F", "\\p{Nd}a-fA-F"},
    {"ASCII InBasicLatin", "\\x00-\\x7F", "\\x00-\\x7F"},
    {"Letter javaLetter", "\\p{L}", "\\p{L}"},
    {"javaLowerCase", "\\p{Ll}", "\\p{Ll}"},
    {"javaUpperCase", "\\p{Lu}", "\\p{Lu}"},
    {"javaDigit", "\\p{Nd}", "\\p{Nd}"},
    {"javaLetterOrDigit", "\\p{L}\\p{Nd}", "\\p{L}\\p{Nd}"},
    {"InCombiningDiacriticalMarks", "\\x{300}-\\x{36F}", "\\x{300}-\\x{36F}"},
};

static const named_set *find_named_set(str name) {
    for (const named_set *set = named_sets; set < named_sets + COUNT_OF(named_sets); set++)
        for (const char *word = set->names; *word; word += strspn(word, " ")) {
            str candidate = {word, strcspn(word, " ")};
            if (str_equal(candidate, name)) return set;
            word += candidate.size;
        }
    return NULL;
}

static void set_fault(translator *t, const char *fault) {
    if (!t->fault) t->fault = fault;
    t->at = t->source.size;
}

static char peek(const translator *t, size_t ahead) {
    if (t->at + ahead >= t->source.size) return '\0';
    return t->source.data[t->at + ahead];
}

static bool skip(translator *t, const char *word) {
    size_t size = strlen(word);
    if (t->source.size - t->at < size || memcmp(t->source.data + t->at, word, size) != 0) return false;
    t->at += size;
    return true;
}

static int32_t take(translator *t) {
    return t->at < t->source.size ? utf8_take(t->source, &t->at) : END;
}

static str take_through(translator *t, char closer) {
    size_t start = t->at;
    while (t->at < t->source.size && peek(t, 0) != closer)
        t->at++;
    str inside = str_slice(t->source, start, t->at);
    if (take(t) == END) set_fault(t, "a bracket is not closed");
    return inside;
}

/* Steps over \Q, \E and, under the x flag, spaces and comments. False at the end of the pattern. */
static bool has_more(translator *t) {
    for (;;) {
        bool ignoring = !t->quoting && (t->flags & COMMENTS);
        if (skip(t, t->quoting ? "\\E" : "\\Q")) {
            t->quoting = !t->quoting;
        } else if (ignoring && skip(t, "#")) {
            while (t->at < t->source.size && peek(t, 0) != '\n')
                t->at++;
        } else if (ignoring && peek(t, 0) && strchr(" \t\n\v\f\r", peek(t, 0))) {
            t->at++;
        } else {
            return t->at < t->source.size;
        }
    }
}

static int32_t take_digits(translator *t, int base, size_t fewest, size_t most) {
    int32_t value = 0;
    size_t count = 0;
    for (; count < most && value <= MAX_CHARACTER; count++) {
        int digit = ascii_hex_value(peek(t, 0));
        if (digit < 0 || digit >= base) break;
        value = value * base + digit;
        t->at++;
    }
    if (count < fewest || value > MAX_CHARACTER) set_fault(t, "a character's number is malformed");
    return value;
}

static int32_t take_utf16_escape(translator *t) {
    int32_t first = take_digits(t, 16, 4, 4);
    bool is_high_surrogate = first >= 0xD800 && first < 0xDC00;
    if (!is_high_surrogate || !skip(t, "\\u")) return first;
    return 0x10000 + ((first - 0xD800) << 10) + (take_digits(t, 16, 4, 4) & 0x3FF);
}

/* A literal character, escaped or not. For any other escape, stops after the backslash. */
static int32_t take_literal(translator *t) {
    static const char letters[] = "tnrfae", controls[] = "\t\n\r\f\a\x1B";
    if (t->quoting || !skip(t, "\\")) return take(t);
    if (t->at == t->source.size) set_fault(t, "it ends with a backslash");
    if (skip(t, "0")) return take_digits(t, 8, 1, peek(t, 0) <= '3' ? 3 : 2);
    if (skip(t, "u")) return take_utf16_escape(t);
    if (skip(t, "c")) return take(t) ^ 0x40;
    if (skip(t, "x{")) {
        int32_t character = take_digits(t, 16, 1, SIZE_MAX);
        if (!skip(t, "}")) set_fault(t, "a bracket is not closed");
        return character;
    }
    if (skip(t, "x")) return take_digits(t, 16, 2, 2);
    if (!ascii_is_letter(peek(t, 0)) && !ascii_is_digit(peek(t, 0))) return take(t);
    const char *letter = strchr(letters, peek(t, 0));
    t->at += letter != NULL;
    return letter ? controls[letter - letters] : NOT_A_CHARACTER;
}

static bool folds_ascii(const translator *t) {
    return (t->flags & (IGNORE_CASE | UNICODE_CASE)) == IGNORE_CASE;
}

static void write_plain_range(text *out, int64_t first, int64_t last) {
    if (first <= last) text_format(out, "\\x{%x}-\\x{%x}", (unsigned)first, (unsigned)last);
}

/* UTF-8 has no surrogates, and PCRE2 refuses them as the ends of a range. */
static void write_range(const translator *t, text *out, int32_t first, int32_t last) {
    write_plain_range(out, first, int64_min(last, 0xD7FF));
    write_plain_range(out, int64_max(first, 0xE000), last);
    if (!folds_ascii(t)) return;
    write_plain_range(out, int64_max(first, 'a') - ('a' - 'A'), int64_min(last, 'z') - ('a' - 'A'));
    write_plain_range(out, int64_max(first, 'A') + ('a' - 'A'), int64_min(last, 'Z') + ('a' - 'A'));
}

/* After the backslash of \d, \P{Lu} or the like: writes the set's members, and says whether it is their opposite. */
static bool write_set_escape(translator *t, text *out) {
    char letter = (char)take(t), small = ascii_lower(letter);
    str name = {&small, 1};
    bool unicode = t->flags & UNICODE_SETS;
    if (small == 'p' && skip(t, "{")) {
        name = take_through(t, '}');
    } else if (small == 'p' && peek(t, 0)) {
        name = (str){t->source.data + t->at++, 1};
    } else if (!find_named_set(name)) {
        set_fault(t, "an escape is unknown");
    }
    if (name.size > 2 && memcmp(name.data, "Is", 2) == 0) {
        name = str_slice(name, 2, name.size);
        unicode = true;
    }
    const char *equals = memchr(name.data, '=', name.size);
    if (equals) name = str_slice(name, (size_t)(equals - name.data) + 1, name.size);
    const named_set *set = find_named_set(name);
    if (set)
        text_append_word(out, unicode ? set->unicode : set->plain);
    else
        text_format(out, "\\p{%.*s}", STR_ARGS(name));
    return letter != small;
}

/* A union under construction: what fits in one pair of brackets, and alternatives, each ending in |, that do not. */
typedef struct class_union {
    text members, alternatives;
} class_union;

static str written(const text *built) {
    return (str){built->data, built->size};
}

static void write_union(text *out, class_union *parts) {
    out->failed |= parts->members.failed || parts->alternatives.failed;
    if (parts->alternatives.size) text_format(out, "(?:%.*s", STR_ARGS(written(&parts->alternatives)));
    if (parts->members.size)
        text_format(out, "[%.*s]", STR_ARGS(written(&parts->members)));
    else
        text_append_word(out, "(?!)");
    if (parts->alternatives.size) text_append_char(out, ')');
    parts->members.size = parts->alternatives.size = 0;
}

static void add_class_item(translator *t, class_union *parts) {
    int32_t first = take_literal(t), last = first;
    if (first == NOT_A_CHARACTER) {
        text set = {.scope = parts->members.scope};
        if (write_set_escape(t, &set))
            text_format(&parts->alternatives, "[^%.*s]|", STR_ARGS(written(&set)));
        else
            text_append(&parts->members, written(&set));
        parts->members.failed |= set.failed;
        return;
    }
    if (has_more(t) && !t->quoting && peek(t, 0) == '-' && peek(t, 1) != ']' && peek(t, 1) != '[') {
        t->at++;
        last = take_literal(t);
        if (last < first) set_fault(t, "a range of characters runs backward");
    }
    write_range(t, &parts->members, first, last);
}

/* After the opening bracket. An intersection becomes a look-ahead. */
static void write_class(translator *t, text *out) {
    if (++t->depth > MAX_REGEX_DEPTH) set_fault(t, "it nests too deeply");
    class_union parts = {{.scope = out->scope}, {.scope = out->scope}};
    text required = {.scope = out->scope};
    bool negated = skip(t, "^");
    for (bool is_first = true;; is_first = false) {
        if (!has_more(t)) set_fault(t, "a character class is not closed");
        if (t->fault || (!t->quoting && !is_first && skip(t, "]"))) break;
        if (!t->quoting && skip(t, "[")) {
            write_class(t, &parts.alternatives);
            text_append_char(&parts.alternatives, '|');
        } else if (!t->quoting && skip(t, "&&")) {
            text_append_word(&required, "(?=");
            write_union(&required, &parts);
            text_append_char(&required, ')');
        } else {
            add_class_item(t, &parts);
        }
    }
    t->depth--;
    out->failed |= required.failed || parts.members.failed;
    if (!required.size && !parts.alternatives.size && parts.members.size) {
        text_format(out, "[%s%.*s]", negated ? "^" : "", STR_ARGS(written(&parts.members)));
        return;
    }
    text_format(out, "(?:%s%.*s", negated ? "(?!" : "", STR_ARGS(written(&required)));
    write_union(out, &parts);
    text_append_word(out, negated ? ")\\p{Any})" : ")");
}

static const char *line_ends(const translator *t) {
    return t->flags & UNIX_LINES ? "\\n" : "\\n\\r\\x{85}\\x{2028}\\x{2029}";
}

/* Java never finds a line's edge between CR and LF. */
static const char *outside_crlf(const translator *t) {
    return t->flags & UNIX_LINES ? "" : "(?!(?<=\\r)\\n)";
}

static void write_line_end(const translator *t, text *out, bool any_line) {
    if (any_line)
        text_format(out, "(?:(?=[%s]|\\z)%s)", line_ends(t), outside_crlf(t));
    else
        text_format(out, "(?:(?=(?:%s[%s])?\\z)%s)", t->flags & UNIX_LINES ? "" : "\\r\\n|", line_ends(t),
                    outside_crlf(t));
}

static void write_back_reference(translator *t, text *out) {
    text_append_word(out, t->flags & IGNORE_CASE ? "(?i:" : "(?:");
    if (skip(t, "k<")) {
        str name = take_through(t, '>');
        text_format(out, "\\k<%.*s>)", STR_ARGS(name));
        return;
    }
    size_t group = (size_t)(take(t) - '0');
    while (ascii_is_digit(peek(t, 0)) && group * 10 + (size_t)(peek(t, 0) - '0') <= t->groups)
        group = group * 10 + (size_t)(take(t) - '0');
    text_format(out, "\\g{%zu})", group);
}

/* `spared` is how many of the run's last characters an operator may make optional. */
static void end_run(translator *t, size_t spared) {
    size_t size = t->run.size - size_min(t->run.size, spared);
    if (size > t->longest_run.size) {
        t->longest_run = (str){t->run.data, size};
        t->run = (text){.scope = t->run.scope};
    }
    t->run.size = 0;
}

static void extend_run(translator *t, int32_t character) {
    bool is_plain = t->depth == 0 && character >= 0 && character < 0x80 && !(t->flags & IGNORE_CASE);
    t->is_plain &= is_plain;
    if (is_plain) text_append_char(&t->run, (char)character);
    t->is_plain &= !t->run.failed;
    if (!is_plain) end_run(t, 0);
}

static void write_atom(translator *t, text *out) {
    int32_t character = take_literal(t);
    extend_run(t, character);
    if (character != NOT_A_CHARACTER) {
        bool has_two_cases = character < 0x80 && ascii_is_letter((char)character) && folds_ascii(t);
        if (has_two_cases)
            text_format(out, "(?i:%c)", (char)character);
        else
            text_format(out, "\\x{%x}", (unsigned)character);
    } else if (skip(t, "Z")) {
        write_line_end(t, out, false);
    } else if (strchr("AzGbBRX", peek(t, 0))) {
        text_format(out, "\\%c", (char)take(t));
    } else if (ascii_is_digit(peek(t, 0)) || (peek(t, 0) == 'k' && peek(t, 1) == '<')) {
        write_back_reference(t, out);
    } else {
        text set = {.scope = out->scope};
        bool negated = write_set_escape(t, &set);
        text_format(out, "[%s%.*s]", negated ? "^" : "", STR_ARGS(written(&set)));
        out->failed |= set.failed;
    }
}

static void write_repetition(translator *t, text *out) {
    str bounds = take_through(t, '}');
    size_t commas = 0, digits = 0;
    for (size_t i = 0; i < bounds.size; i++) {
        digits += ascii_is_digit(bounds.data[i]);
        commas += bounds.data[i] == ',' && i > 0;
    }
    if (digits == 0 || commas > 1 || digits + commas < bounds.size) set_fault(t, "a repetition is malformed");
    text_format(out, "{%.*s}", STR_ARGS(bounds));
}

/* After "(?". Gives what PCRE2 needs in place of the letters. */
static const char *take_flags(translator *t) {
    for (bool clearing = false; peek(t, 0) != ')' && peek(t, 0) != ':' && !t->fault;) {
        clearing |= skip(t, "-");
        const char *letter = peek(t, 0) ? strchr(flag_letters, take(t)) : NULL;
        if (!letter) set_fault(t, "a group's flags are unknown");
        unsigned flag = letter ? 1U << (letter - flag_letters) : 0;
        if (flag == UNICODE_SETS) flag |= UNICODE_CASE;
        t->flags = clearing ? t->flags & ~flag : t->flags | flag;
    }
    return (t->flags & IGNORE_CASE) && !folds_ascii(t) ? "i" : "-i";
}

static void write_sequence(translator *t, text *out);

static void write_group(translator *t, text *out) {
    static const char *const openers[] = {"?:", "?=", "?!", "?>", "?<=", "?<!"};
    unsigned outer_flags = t->flags;
    size_t kind = 0;
    while (kind < COUNT_OF(openers) && !skip(t, openers[kind]))
        kind++;
    text_append_char(out, '(');
    if (kind < COUNT_OF(openers)) {
        text_append_word(out, openers[kind]);
    } else if (skip(t, "?<")) {
        str name = take_through(t, '>');
        text_format(out, "?<%.*s>", STR_ARGS(name));
        t->groups++;
    } else if (skip(t, "?")) {
        text_format(out, "?%s", take_flags(t));
        bool opens_group = take(t) == ':';
        text_append_char(out, opens_group ? ':' : ')');
        if (!opens_group) return;
    } else {
        t->groups++;
    }
    if (has_more(t) && !t->quoting && strchr("*?", peek(t, 0))) set_fault(t, "there is nothing to repeat");
    if (++t->depth > MAX_REGEX_DEPTH) set_fault(t, "it nests too deeply");
    write_sequence(t, out);
    if (!skip(t, ")")) set_fault(t, "a group is not closed");
    text_append_char(out, ')');
    t->depth--;
    t->flags = outer_flags;
}

static void write_operator(translator *t, text *out, char symbol) {
    t->is_plain = false;
    t->has_alternatives |= symbol == '|' && t->depth == 0;
    end_run(t, 1);
    switch (symbol) {
    case '(': write_group(t, out); break;
    case '[': write_class(t, out); break;
    case '{': write_repetition(t, out); break;
    case '$': write_line_end(t, out, t->flags & MULTILINE); break;
    case '^':
        if (t->flags & MULTILINE)
            text_format(out, "(?:(?<![^%s])(?!\\z)%s)", line_ends(t), outside_crlf(t));
        else
            text_append_word(out, "(?:\\A)");
        break;
    case '.':
        if (t->flags & DOT_ALL)
            text_append_word(out, "\\p{Any}");
        else
            text_format(out, "[^%s]", line_ends(t));
        break;
    default: text_append_char(out, symbol);
    }
}

static void write_sequence(translator *t, text *out) {
    while (has_more(t) && (t->quoting || peek(t, 0) != ')')) {
        if (!t->quoting && peek(t, 0) && strchr("([{^$.|*+?", peek(t, 0)))
            write_operator(t, out, (char)take(t));
        else
            write_atom(t, out);
    }
}

const char *regex_translate(str java_pattern, text *out, regex_summary *summary) {
    translator t = {.source = java_pattern, .run.scope = out->scope, .is_plain = true};
    write_sequence(&t, out);
    if (t.at < t.source.size) set_fault(&t, "a closing parenthesis has no partner");
    end_run(&t, 0);
    bool is_anchored = java_pattern.size > 0 && java_pattern.data[0] == '^'; /* so a mismatch shows at once anyway */
    *summary = (regex_summary){t.has_alternatives || is_anchored ? (str){0} : t.longest_run,
                               t.is_plain && t.longest_run.size > 0};
    return t.fault;
}
