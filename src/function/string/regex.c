#include "function/string/regex.h"

#include "base/pacing.h"
#include "function/string/string_kernels.h"
#include "function/string/support.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    USES_WORTH_JIT = 16, /* of a pattern that comes from a column */
};

/* The detail of a call whose pattern is constant. */
typedef struct constant_regex {
    const pcre2_code *code;
    regex_summary summary;
} constant_regex;

struct matcher {
    ctx *cx;
    const expr *call;
    const pcre2_code *code;
    pcre2_code *own_code; /* for `own_pattern`, when the pattern is not constant */
    str own_pattern;
    size_t uses;
    bool has_jit;
    uint32_t group_count;
    pcre2_match_context *limits;
    pcre2_match_data *match;
    size_t *offsets;
    str plain;         /* all that a constant pattern matches, if it is no more than a text */
    bool is_all_valid; /* no subject of the batch needs repair */
    str subject;
    size_t next, attempts;
};

/* The summary is in scratch memory. */
static status compile(ctx *cx, span at, str pattern, pcre2_code **out, regex_summary *summary) {
    text built = {.scope = &cx->scratch};
    const char *fault = regex_translate(pattern, &built, summary);
    PCRE2_UCHAR message[256];
    str translated;
    TRY(text_finish(&built, &translated));
    if (!fault) {
        int code;
        size_t offset;
        *out = pcre2_compile((PCRE2_SPTR)translated.data, translated.size, PCRE2_UTF, &code, &offset, NULL);
        if (!*out && pcre2_get_error_message(code, message, sizeof message) != 0) fault = (const char *)message;
    }
    if (!fault) return OK;
    return fail(cx, ERR_INVALID_PARAMETER_VALUE__PATTERN, at, "'%.*s' is not a regular expression: %s.",
                STR_ARGS(pattern), fault);
}

static void free_code(void *code) {
    pcre2_code_free(code);
}

static status compile_constant(ctx *cx, arena *scope, const expr *call, str pattern, const void **out) {
    constant_regex *regex;
    pcre2_code *code = NULL;
    TRY(NEW(scope, regex, 1));
    TRY(compile(cx, call->at, pattern, &code, &regex->summary));
    TRY(arena_defer(scope, free_code, code));
    (void)pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* without it, PCRE2 interprets */
    regex->code = code;
    *out = regex;
    return str_copy(scope, regex->summary.required, &regex->summary.required);
}

status bind_regex(binding *b) {
    return bind_prepare(b, 1, compile_constant);
}

regex_summary regex_summary_of(const expr *call) {
    const constant_regex *regex = call->detail;
    return regex ? regex->summary : (regex_summary){0};
}

static void free_matcher(void *object) {
    matcher *m = object;
    pcre2_match_data_free(m->match);
    pcre2_match_context_free(m->limits);
    pcre2_code_free(m->own_code);
}

static bool has_machine_code(const pcre2_code *code) {
    size_t size = 0;
    return pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &size) == 0 && size > 0;
}

static status use_code(matcher *m, const pcre2_code *code) {
    pcre2_match_data_free(m->match);
    TRY(allocated(m->match = pcre2_match_data_create_from_pattern(code, NULL)));
    m->code = code;
    m->has_jit = has_machine_code(code);
    m->offsets = pcre2_get_ovector_pointer(m->match);
    m->group_count = pcre2_get_ovector_count(m->match) - 1;
    return OK;
}

status matcher_new(const invocation *in, matcher **out) {
    matcher *m;
    TRY(NEW(&in->cx->scratch, m, 1));
    TRY(arena_defer(&in->cx->scratch, free_matcher, m));
    m->cx = in->cx;
    m->call = in->call;
    TRY(allocated(m->limits = pcre2_match_context_create(NULL)));
    pcre2_set_heap_limit(m->limits, MAX_BACKTRACK_KIB);
    *out = m;
    m->is_all_valid =
        in->args[0].form == FORM_FLAT && KERNELS(m->cx, string_kernels)->all_ascii(in->args[0].data, in->count);
    const constant_regex *regex = in->call->detail;
    if (regex && regex->summary.is_plain) m->plain = regex->summary.required;
    return regex ? use_code(m, regex->code) : OK;
}

static status use_pattern(matcher *m, str pattern) {
    if (m->own_code && str_equal(pattern, m->own_pattern)) {
        if (++m->uses == USES_WORTH_JIT) m->has_jit = pcre2_jit_compile(m->own_code, PCRE2_JIT_COMPLETE) == 0;
        return OK;
    }
    pcre2_code_free(m->own_code);
    m->own_code = NULL;
    m->own_pattern = pattern;
    m->uses = 0;
    arena_mark mark = arena_save(&m->cx->scratch);
    TRY(compile(m->cx, m->call->at, pattern, &m->own_code, &(regex_summary){0}));
    arena_rewind(&m->cx->scratch, mark);
    return use_code(m, m->own_code);
}

status matcher_start(matcher *m, str subject, str pattern) {
    if (!m->call->detail) TRY(use_pattern(m, pattern));
    m->next = 0;
    m->subject = subject.size ? subject : STR("");
    if (m->is_all_valid || KERNELS(m->cx, string_kernels)->all_ascii(&subject, 1)) return OK;
    return utf8_repair(&m->cx->scratch, subject, &m->subject);
}

static bool find_plain(matcher *m) {
    size_t at = find_bytes(m->cx, m->subject, m->next, m->plain);
    if (at == NOT_FOUND) return false;
    m->offsets[0] = at;
    m->next = m->offsets[1] = at + m->plain.size;
    return true;
}

status matcher_next(matcher *m, bool *found) {
    enum { MATCHES_BETWEEN_CHECKS = 4 }; /* one may backtrack for many milliseconds */
    if (m->plain.size) {
        *found = find_plain(m);
        return check_interrupt_at(m->cx, m->attempts++);
    }
    if (++m->attempts % MATCHES_BETWEEN_CHECKS == 0) TRY(check_interrupt(m->cx));
    str s = m->subject;
    *found = false;
    if (m->next > s.size) return OK;
    int outcome = PCRE2_ERROR_JIT_STACKLIMIT;
    if (m->has_jit) outcome = pcre2_jit_match(m->code, (PCRE2_SPTR)s.data, s.size, m->next, 0, m->match, m->limits);
    if (outcome == PCRE2_ERROR_JIT_STACKLIMIT) /* the interpreter backtracks on the heap */
        outcome = pcre2_match(m->code, (PCRE2_SPTR)s.data, s.size, m->next, PCRE2_NO_JIT | PCRE2_NO_UTF_CHECK, m->match,
                              m->limits);
    if (outcome == PCRE2_ERROR_NOMATCH) return OK;
    if (outcome < 0)
        return fail(m->cx, ERR_LIMIT_EXCEEDED, m->call->at,
                    "This regular expression backtracks too much. Look for a repetition inside another.");
    *found = true;
    m->next = m->offsets[1];
    if (m->offsets[0] == m->next) m->next = m->next < s.size ? utf8_next(s, m->next) : s.size + 1;
    return OK;
}

str matcher_subject(const matcher *m) {
    return m->subject;
}

size_t matcher_group_count(const matcher *m) {
    return m->group_count;
}

size_t matcher_group_named(const matcher *m, const char *name) {
    int group = pcre2_substring_number_from_name(m->code, (PCRE2_SPTR)name);
    return group < 0 ? NOT_FOUND : (size_t)group;
}

str matcher_group(const matcher *m, size_t group) {
    const size_t *ends = &m->offsets[2 * group];
    return ends[0] == PCRE2_UNSET ? STR("") : str_slice(m->subject, ends[0], ends[1]);
}

size_t matcher_match_start(const matcher *m) {
    return m->offsets[0];
}

size_t matcher_match_end(const matcher *m) {
    return m->offsets[1];
}
