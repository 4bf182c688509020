/* frame_words.c: frames over values that combine into one word.
 * Method: frames that all contain one point, the pivot, are each a running result from the pivot back, combined with
 *         one from the pivot on. A row is combined once in each direction, and nothing is subtracted but counts. */
#include "exec/window/frame_words.h"

#include "function/aggregate/pick_word.h"

#include <math.h>

typedef enum word_kind { NOT_WORDS, COUNT, SUM, MEAN, EXTREME } word_kind;

/* A term of a sum; or an order code, complemented if the least is wanted. */
typedef union word {
    double real;
    int64_t code;
} word;

typedef struct word_slider {
    const window_rows *in;
    word_kind kind;
    const word *words;
    const uint32_t *counts; /* of the rows before each that are not skipped; absent if none is */
    word *back;             /* from each row up to the pivot */
    word ahead;             /* from the pivot up to `reached` */
    size_t pivot, reached;
} word_slider;

static bool is_named(const expr *call, const char *name) {
    return strcmp(call->function->name, name) == 0;
}

static word_kind kind_of(const expr *call) {
    if (call->args.count != 1) return NOT_WORDS;
    if (is_named(call, "count")) return COUNT;
    storage layout = type_storage(call->args.items[0]->type);
    if (call->function == &pick_word_by_value)
        return layout == STORE_DOUBLE || layout == STORE_INT64 ? EXTREME : NOT_WORDS;
    if (layout != STORE_DOUBLE) return NOT_WORDS;
    if (is_named(call, "sum")) return SUM;
    return is_named(call, "avg") || is_named(call, "mean") ? MEAN : NOT_WORDS;
}

static inline word nothing(bool adds) {
    return adds ? (word){.real = 0} : (word){.code = INT64_MIN};
}

static inline word combine(bool adds, word a, word b) {
    return adds ? (word){.real = a.real + b.real} : (word){.code = int64_max(a.code, b.code)};
}

__attribute__((always_inline)) static inline void slide(word_slider *s, bool adds, size_t first, size_t count,
                                                        word *restrict results) {
    const uint32_t *starts = s->in->frame_starts + first, *ends = s->in->frame_ends + first;
    const word *words = s->words;
    word *restrict back = s->back;
    size_t pivot = s->pivot, reached = s->reached;
    word ahead = s->ahead;
    for (size_t i = 0; i < count; i++) {
        size_t start = starts[i], end = ends[i];
        if (start > pivot) {
            pivot = reached = size_max(start, reached);
            word behind = back[pivot] = ahead = nothing(adds);
            for (size_t row = pivot; row-- > start;)
                back[row] = behind = combine(adds, words[row], behind);
        }
        for (; reached < end; reached++)
            ahead = combine(adds, ahead, words[reached]);
        results[i] = combine(adds, back[start], ahead);
    }
    s->ahead = ahead;
    s->pivot = pivot;
    s->reached = reached;
}

static status count_rows(word_slider *s, const vector *values) {
    const window_rows *in = s->in;
    aggregate_rows rows = {.count = in->count, .skipped = in->filtered_out};
    uint32_t *counts;
    TRY(aggregate_skip_nulls(&in->cx->scratch, values, &rows));
    if (!rows.skipped) return OK;
    TRY(ALLOCATE(&in->cx->scratch, counts, in->count + 1));
    counts[0] = 0;
    for (size_t row = 0; row < in->count; row++)
        counts[row + 1] = counts[row] + !rows.skipped[row];
    s->counts = counts;
    return OK;
}

/* Its own inverse. */
static inline int64_t order_bits(int64_t bits, int64_t sign_flip) {
    return bits ^ (bits >> 63 & sign_flip);
}

static int64_t sign_flip_of(const expr *call) {
    return call->type.id == TYPE_DOUBLE ? INT64_MAX : 0;
}

/* Leaves s->words NULL for a -0.0 or a negative NaN, which order as other values do and yet differ from them. */
WIDE_LOOPS static status make_words(word_slider *s, const vector *values) {
    const window_rows *in = s->in;
    const word *given = values->data;
    word *restrict words;
    bool adds = s->kind != EXTREME;
    size_t count = in->count;
    TRY(ALLOCATE(&in->cx->scratch, s->back, count + 1));
    s->back[0] = s->ahead = nothing(adds);
    s->words = given;
    if (adds && !s->counts) return OK;
    TRY(ALLOCATE(&in->cx->scratch, words, count));
    int64_t sign_flip = adds ? 0 : sign_flip_of(in->call), flip = adds ? 0 : in->call->variant;
    bool is_irregular = false;
    for (size_t row = 0; row < count; row++) {
        int64_t code = order_bits(given[row].code, sign_flip);
        is_irregular |= (code == -1) | (code < double_order_code(-INFINITY));
        words[row].code = code ^ flip;
    }
    for (size_t row = 0; s->counts && row < count; row++)
        if (s->counts[row + 1] == s->counts[row]) words[row] = nothing(adds);
    s->words = sign_flip && is_irregular ? NULL : words;
    return OK;
}

/* `rows` says how many values each frame has. */
WIDE_LOOPS static void finish_words(const word_slider *s, const uint32_t *rows, vector *out) {
    word *restrict results = out->data;
    uint8_t *restrict nulls = out->nulls;
    int64_t flip = s->in->call->variant, sign_flip = sign_flip_of(s->in->call);
    size_t count = out->count;
    word_kind kind = s->kind;
    for (size_t i = 0; kind == COUNT && i < count; i++)
        results[i].code = rows[i];
    for (size_t i = 0; kind != COUNT && i < count; i++)
        nulls[i] = rows[i] == 0;
    for (size_t i = 0; kind == MEAN && i < count; i++)
        results[i].real /= rows[i] + (rows[i] == 0);
    for (size_t i = 0; kind == EXTREME && i < count; i++)
        results[i].code = order_bits(results[i].code ^ flip, sign_flip);
}

static status slide_over_batch(word_slider *s, size_t first, size_t count, vector *out) {
    const window_rows *in = s->in;
    const uint32_t *starts = in->frame_starts + first, *ends = in->frame_ends + first, *counts = s->counts;
    word_kind kind = s->kind;
    TRY(vector_new(&in->cx->scratch, in->call->type, count, out));
    if (kind != COUNT) TRY(vector_allow_nulls(&in->cx->scratch, out));
    word *restrict results = out->data;
    if (kind == EXTREME) slide(s, false, first, count, results);
    if (kind == SUM || kind == MEAN) slide(s, true, first, count, results);
    uint32_t *rows;
    TRY(ALLOCATE(&in->cx->scratch, rows, count));
    for (size_t i = 0; !counts && i < count; i++)
        rows[i] = ends[i] - starts[i];
    for (size_t i = 0; counts && i < count; i++)
        rows[i] = counts[ends[i]] - counts[starts[i]];
    finish_words(s, rows, out);
    return OK;
}

status try_sliding_words(const window_rows *in, size_t frame_count, result_writer *out, bool *done) {
    arena *scratch = &in->cx->scratch;
    word_slider s = {.in = in, .kind = kind_of(in->call)};
    vector values;
    *done = false;
    if (s.kind == NOT_WORDS) return OK;
    TRY(vector_flatten(scratch, in->operands, &values));
    TRY(count_rows(&s, &values));
    if (s.kind != COUNT) TRY(make_words(&s, &values));
    *done = s.kind == COUNT || s.words;
    for (size_t first = 0; *done && first < frame_count; first += MAX_BATCH_ROWS) {
        arena_mark mark = arena_save(scratch);
        vector results;
        TRY(slide_over_batch(&s, first, size_min(MAX_BATCH_ROWS, frame_count - first), &results));
        TRY(write_results(out, &results));
        arena_rewind(scratch, mark);
        TRY(check_interrupt(in->cx));
    }
    return OK;
}
