/* patterns.c: dates, times and timestamps to and from text by a datetime pattern, which is always the second argument.
 */
#include "function/coercion.h"
#include "function/temporal/lanes.h"
#include "value/temporal_pattern.h"

#define DEFAULT_PATTERN STR("yyyy-MM-dd HH:mm:ss")

enum { FOLLOWS_SETTING = 1 }; /* the result is whichever type TIMESTAMP means */

static status prepare_formatting(ctx *cx, arena *scope, const expr *call, str written, const void **out) {
    return temporal_pattern_compile(cx, scope, written, PATTERN_FOR_FORMATTING, call->at,
                                    (const temporal_pattern **)out);
}

static status prepare_parsing(ctx *cx, arena *scope, const expr *call, str written, const void **out) {
    return temporal_pattern_compile(cx, scope, written, PATTERN_FOR_PARSING, call->at, (const temporal_pattern **)out);
}

static status pattern_of(const invocation *in, const datum *args, pattern_use use, const temporal_pattern **out) {
    *out = in->call->detail;
    return *out ? OK : temporal_pattern_compile(in->cx, &in->cx->scratch, args[1].bytes, use, in->call->at, out);
}

typedef struct formatter {
    const temporal_pattern *pattern;
    type type;
    zone_cursor clock;
} formatter;

/* False if the pattern has fields that the type lacks. Spark reads a microsecond TIMESTAMP_NTZ in the current zone. */
static bool start_formatter(const invocation *in, const temporal_pattern *pattern, formatter *out) {
    type given = arg_type(in, 0);
    bool is_zoneless = given.id == TYPE_TIME || (given.id == TYPE_TIMESTAMP_NTZ && type_is_nanosecond(given));
    *out = (formatter){pattern, given, zone_cursor_of(is_zoneless ? NULL : in->call->zone)};
    return !(is_zoneless && pattern->has_zone) && !(given.id == TYPE_TIME && pattern->has_date);
}

static bool write_formatted(void *state, text *out, int64_t value) {
    formatter *job = state;
    if (job->type.id == TYPE_BIGINT) value = (int64_t)((uint64_t)value * MICROS_PER_SECOND);
    moment instant = job->type.id == TYPE_TIME ? moment_of_nanos(value) : moment_of(job->type, value);
    if (job->type.id == TYPE_TIMESTAMP_NTZ) instant = moment_from_wall(&job->clock, instant);
    return temporal_pattern_format(out, job->pattern, instant, &job->clock);
}

static status format_row(const invocation *in, const datum *args, datum *out) {
    const temporal_pattern *pattern;
    formatter job;
    TRY(pattern_of(in, args, PATTERN_FOR_FORMATTING, &pattern));
    if (!start_formatter(in, pattern, &job))
        return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__PATTERN, in->call->at, "'%.*s' has fields that %s lacks.",
                    STR_ARGS(args[1].bytes), type_name(in->cx, job.type));
    text built = scratch_text(in);
    if (!write_formatted(&job, &built, args[0].integer))
        return fail_unsupported(in->cx, in->call->at,
                                "the name of this time zone in a pattern; VV gives its identifier");
    return text_finish(&built, &out->bytes);
}

static status format_batch(const invocation *in, vector *out) {
    calculation c = {in};
    formatter job;
    bool done = false;
    if (in->call->detail && start_formatter(in, in->call->detail, &job))
        TRY(lanes_write(&c, lanes_of_arg(&c, 0), write_formatted, &job, out, &done));
    return done ? OK : evaluate_rows(in, format_row, out);
}

static status bind_format(binding *b) {
    TRY(bind_default_string(b, 1, DEFAULT_PATTERN));
    return bind_prepare(b, 1, prepare_formatting);
}

/* `instant` is a wall time if the call's type is TIMESTAMP_NTZ. A BIGINT counts seconds, cut toward zero. */
static status give_parsed(const invocation *in, moment instant, datum *out) {
    zone_cursor clock = zone_cursor_of(in->call->zone);
    switch (in->call->type.id) {
    case TYPE_BIGINT: out->integer = instant.seconds + (instant.seconds < 0 && instant.nanos > 0); return OK;
    case TYPE_DATE: return give_days(in, moment_day(moment_to_wall(&clock, instant)), out);
    default: return give_moment(in, instant, out);
    }
}

static status reject_text(const invocation *in, const datum *args, datum *out) {
    bool is_time = in->call->type.id == TYPE_TIME;
    out->is_null = !is_time && gives_null_for_bad_input(in->call);
    if (out->is_null) return OK;
    str pattern = in->call->args.count > 1 ? args[1].bytes : STR("HH:mm:ss.SSSSSS");
    return fail(in->cx, is_time ? ERR_CANNOT_PARSE_TIME : ERR_CANNOT_PARSE_TIMESTAMP, in->call->at,
                "'%.*s' is not a valid %s in the pattern '%.*s'.", STR_ARGS(args[0].bytes),
                is_time ? "time" : "date or timestamp", STR_ARGS(pattern));
}

static type parsed_type(const invocation *in) {
    return type_of(in->call->type.id == TYPE_TIMESTAMP_NTZ ? TYPE_TIMESTAMP_NTZ : TYPE_TIMESTAMP);
}

static bool read_instant(const temporal_pattern *pattern, str written, type t, zone_cursor *clock, moment *out) {
    timestamp_text fields;
    return temporal_pattern_parse(pattern, written, &fields) && timestamp_text_resolve(&fields, t, clock, 0, out);
}

/* A date or a timestamp needs no reading, so its pattern is ignored. */
static status parse_row(const invocation *in, const datum *args, datum *out) {
    type given = arg_type(in, 0), read_as = parsed_type(in);
    zone_cursor clock = given.id == TYPE_DATE ? zone_cursor_of(in->call->zone) : clock_for(read_as, in->call->zone);
    if (given.id == TYPE_DATE) return give_parsed(in, moment_from_wall(&clock, moment_on_day(args[0].integer, 0)), out);
    if (given.id != TYPE_STRING) return give_parsed(in, moment_of(given, args[0].integer), out);
    const temporal_pattern *pattern;
    moment instant;
    TRY(pattern_of(in, args, PATTERN_FOR_PARSING, &pattern));
    if (!read_instant(pattern, args[0].bytes, read_as, &clock, &instant)) return reject_text(in, args, out);
    return give_parsed(in, instant, out);
}

/* As give_parsed does, this cuts toward zero. */
static status seconds_of_timestamps(const invocation *in, vector *out) {
    calculation c = {in};
    return lanes_finish(&c, lanes_divide_toward_zero(&c, lanes_of_arg(&c, 0), ticks_per_second(arg_type(in, 0))), out);
}

static status parse_batch(const invocation *in, vector *out) {
    if (type_is_timestamp(arg_type(in, 0)) && in->call->type.id == TYPE_BIGINT) return seconds_of_timestamps(in, out);
    if (arg_type(in, 0).id != TYPE_STRING || !in->call->detail) return evaluate_rows(in, parse_row, out);
    type read_as = parsed_type(in);
    zone_cursor clock = clock_for(read_as, in->call->zone);
    uint8_t *doubtful;
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    TRY(ALLOCATE(&in->cx->scratch, doubtful, in->count));
    for (size_t i = 0; i < in->count; i++) {
        moment instant;
        datum value = {0};
        bool is_null = invocation_skips(in, i);
        doubtful[i] =
            !is_null && !read_instant(in->call->detail, vector_str(&in->args[0], i), read_as, &clock, &instant);
        if (!is_null && !doubtful[i]) TRY(give_parsed(in, instant, &value));
        vector_set_scalar(out, i, &value);
    }
    return evaluate_doubtful_rows(in, doubtful, parse_row, out);
}

static status bind_text_or_datetime(binding *b) {
    type given = bound_type(b, 0);
    if (type_is_datetime(given) || given.id == TYPE_STRING) return OK;
    if (!can_cast_implicitly(given, type_of(TYPE_STRING), b->call->ansi))
        return bind_fail_arg_type(b, 0, "a string, a date or a timestamp");
    return bind_cast_arg(b, 0, type_of(TYPE_STRING));
}

/* Without a pattern, the call is a cast. */
static status bind_parse(binding *b) {
    if (b->call->variant & FOLLOWS_SETTING) b->call->type = default_timestamp_type(b->cx);
    bool has_pattern = b->call->args.count == 2;
    bool takes_seconds = !has_pattern && b->call->type.id == TYPE_TIMESTAMP && type_is_numeric(bound_type(b, 0));
    if (!takes_seconds) TRY(bind_text_or_datetime(b));
    if (has_pattern) return bind_prepare(b, 1, prepare_parsing);
    expr *cast;
    cast_mode mode = b->call->variant & IS_TRY ? CAST_LEGACY : default_cast_mode(b->cx);
    TRY(cast_explicit(b->cx, b->scope, bind_arg(b, 0), b->call->type, mode, b->call->at, &cast));
    bind_as(b, cast);
    return OK;
}

static status bind_unix_timestamp(binding *b) {
    if (b->call->args.count == 0) TRY(bind_default_call(b, "current_timestamp"));
    TRY(bind_default_string(b, 1, DEFAULT_PATTERN));
    return bind_parse(b);
}

static status parse_time_row(const invocation *in, const datum *args, datum *out) {
    size_t digits;
    if (in->call->args.count == 2) {
        const temporal_pattern *pattern;
        timestamp_text written;
        TRY(pattern_of(in, args, PATTERN_FOR_PARSING, &pattern));
        if (!temporal_pattern_parse(pattern, args[0].bytes, &written)) return reject_text(in, args, out);
        out->integer = moment_nanos_of_day(written.wall);
    } else if (!time_from_text(args[0].bytes, &out->integer, &digits)) {
        return reject_text(in, args, out);
    }
    return OK;
}

static status bind_parse_time(binding *b) {
    TRY(bind_time_function(b));
    if (b->call->function->flags & FN_TRY) {
        TRY(bind_name_call(b, "to_time", b->call->args));
        TRY(str_format(b->scope, &b->call->name, "try_to_time(%.*s)", STR_ARGS(b->call->name)));
    }
    return b->call->args.count == 2 ? bind_prepare(b, 1, prepare_parsing) : OK;
}

#define PARSE(word, returns, kind, answer)                                                                             \
    .name = word, .signature = "(text ANY, pattern STRING?) -> " returns, .flags = FN_STRICT | FN_ANY_FORM,            \
    .variant = (kind), .bind = bind_parse, .row = parse_row, .batch = parse_batch,                                     \
    .example = word "('17/05/2024 09:41', 'dd/MM/yyyy HH:mm')", .result = (answer)
#define PARSE_TIMESTAMP(word, returns, kind) PARSE(word, returns, kind, "2024-05-17 09:41:00")
#define PARSE_TIME(word, more_flags)                                                                                   \
    .name = word, .signature = "(text STRING!, pattern STRING!?) -> TIME", .flags = FN_STRICT | (more_flags),          \
    .bind = bind_parse_time, .row = parse_time_row, .example = word "('9.41 PM', 'h.mm a')", .result = "21:41:00"
#define UNIX_SECONDS(word, first_parameter)                                                                            \
    .name = word, .signature = "(" first_parameter ", pattern STRING?) -> BIGINT", .flags = FN_STRICT | FN_ANY_FORM,   \
    .bind = bind_unix_timestamp, .row = parse_row, .batch = parse_batch,                                               \
    .example = word "('1970-01-02', 'yyyy-MM-dd')", .result = "86400"

const function pattern_functions[] = {
    {.name = "date_format",
     .signature = "(time DATETIME|TIME, pattern STRING) -> STRING",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_format,
     .row = format_row,
     .batch = format_batch,
     .doc = "The date, time or timestamp written by a datetime pattern.",
     .example = "date_format(DATE '2024-05-17', 'EEE d MMMM')",
     .result = "Fri 17 May"},
    {.name = "from_unixtime",
     .signature = "(seconds BIGINT, pattern STRING?) -> STRING",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_format,
     .row = format_row,
     .batch = format_batch,
     .doc = "The instant that many seconds after 1970 UTC, as text.",
     .example = "from_unixtime(90)",
     .result = "1970-01-01 00:01:30"},
    {PARSE("to_date", "DATE", 0, "2024-05-17"),
     .doc = "A date read by a datetime pattern, or without one as CAST reads it."},
    {PARSE("try_to_date", "DATE", IS_TRY, "2024-05-17"), .doc = "Like to_date, with NULL for bad text."},
    {PARSE_TIMESTAMP("to_timestamp", "TIMESTAMP", FOLLOWS_SETTING),
     .doc = "A timestamp read by a datetime pattern, or without one as CAST reads it."},
    {PARSE_TIMESTAMP("try_to_timestamp", "TIMESTAMP", FOLLOWS_SETTING | IS_TRY),
     .doc = "Like to_timestamp, with NULL for bad text."},
    {PARSE_TIMESTAMP("to_timestamp_ltz", "TIMESTAMP", 0), .doc = "Like to_timestamp, always giving an instant."},
    {PARSE_TIMESTAMP("to_timestamp_ntz", "TIMESTAMP_NTZ", 0), .doc = "Like to_timestamp, always giving a wall time."},
    {PARSE_TIME("to_time", 0), .doc = "A time read by a datetime pattern, or without one as CAST reads it."},
    {PARSE_TIME("try_to_time", FN_TRY), .doc = "Like to_time, with NULL for bad text."},
    {UNIX_SECONDS("unix_timestamp", "time STRING|DATE|DATETIME!?"),
     .doc = "The seconds since 1970 UTC of a date, a timestamp, text in the pattern, or now."},
    {UNIX_SECONDS("to_unix_timestamp", "time STRING|DATE|DATETIME!"),
     .doc = "The seconds since 1970 UTC of a date, a timestamp, or text in the pattern."},
    {0},
};
