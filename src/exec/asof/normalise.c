/* normalise.c: batches of either side to the normal form of piece.h.
 * A backward join on a 64-bit time and a dictionary key copies nothing: the piece points into the batch. */
#include "exec/asof/asof.h"
#include "value/calendar.h"

typedef struct mapped_dictionary {
    uint64_t serial;
    uint32_t *keys;
    size_t spare_room; /* of `keys`, when no kept block points to them */
} mapped_dictionary;

/* A tolerance is tested last, on the right time as the payload has it. */
static status add_time_to_payload(side *s, expr *time, expr_list *exprs) {
    execution *run = s->join->run;
    s->time_in_payload = time->kind == EXPR_COLUMN ? column_position(s->payload, time->column) : NOT_FOUND;
    if (s->time_in_payload != NOT_FOUND || s->is_left || !enforces_tolerance(s->join)) return OK;
    s->time_in_payload = s->payload.count;
    TRY(PUSH(run->scope, &s->payload, new_column(run->cx, time->name, time->type)));
    return PUSH(run->scope, exprs, time);
}

status side_prepare(asof_join *join, side *s, flow *input, column_list columns, expr *time) {
    execution *run = join->run;
    const plan *node = join->node;
    s->join = join;
    s->is_left = s == &join->left;
    for (size_t i = 0; i < columns.count; i++)
        if (is_payload(join, columns.items[i].id)) TRY(PUSH(run->scope, &s->payload, columns.items[i]));
    expr_list exprs = {0}, keys = s->is_left ? node->keys : node->right_keys;
    TRY(column_references(run->cx, run->scope, s->payload, &exprs));
    TRY(add_time_to_payload(s, time, &exprs));
    TRY(PUSH(run->scope, &exprs, time));
    for (size_t i = 0; i < keys.count; i++)
        TRY(PUSH(run->scope, &exprs, keys.items[i]));
    if (s->is_left && node->asof.left_filter) TRY(PUSH(run->scope, &exprs, node->asof.left_filter));
    s->row_count = input->row_estimate;
    TRY(NEW(run->scope, s->recent, run->cx->settings->threads));
    return project_flow(run->scope, input, columns, exprs, &s->input);
}

static bool changes_unit(const side *s) {
    return s->is_left && type_is_nanosecond(s->join->left_time) != type_is_nanosecond(s->join->right_time);
}

static bool loses_a_tick(const side *s) {
    return s->is_left && moves_left_times(s->join);
}

/* A left time in the right side's unit, mirrored and made inclusive. It may lie outside 64 bits. */
static int128 exact_time(const side *s, int64_t code) {
    int128 time = code;
    bool to_nanoseconds = changes_unit(s) && type_is_nanosecond(s->join->right_time);
    if (to_nanoseconds) time *= NANOS_PER_MICRO;
    if (is_forward(s->join)) time = -time;
    time -= loses_a_tick(s);
    if (changes_unit(s) && !to_nanoseconds) time = time / NANOS_PER_MICRO - (time % NANOS_PER_MICRO < 0);
    return time - is_forward(s->join);
}

static int64_t clamp_time(int128 time) {
    if (time < INT64_MIN) return INT64_MIN;
    return time > INT64_MAX ? INT64_MAX : (int64_t)time;
}

bool side_time_bounds(const side *s, size_t morsel, int64_t *min, int64_t *max) {
    bounds range;
    if (!s->input->find_bounds || !s->input->find_bounds(s->input, morsel, s->payload.count, &range)) return false;
    type t = s->is_left ? s->join->left_time : s->join->right_time;
    int64_t first = clamp_time(exact_time(s, datum_order_code(t, &range.min))),
            last = clamp_time(exact_time(s, datum_order_code(t, &range.max)));
    *min = int64_min(first, last);
    *max = int64_max(first, last);
    return true;
}

/* One batch on its way. `dead` marks rows, in input order, that cannot match. */
typedef struct normaliser {
    ctx *cx;
    side *side;
    size_t count;
    arena *home;  /* for arrays that the piece will point to */
    bool borrows; /* the batch outlasts the piece */
    uint8_t *dead;
} normaliser;

static status allow_dead(normaliser *n) {
    return n->dead ? OK : NEW(&n->cx->scratch, n->dead, n->count);
}

static status mark_nulls_dead(normaliser *n, const vector *values) {
    if (!values->nulls || !memchr(values->nulls, 1, values->form == FORM_CONSTANT ? 1 : n->count)) return OK;
    TRY(allow_dead(n));
    for (size_t i = 0; i < n->count; i++)
        n->dead[i] |= vector_is_null(values, i);
    return OK;
}

static status mark_filtered_dead(normaliser *n, const vector *filter) {
    vector truth;
    TRY(vector_flatten(&n->cx->scratch, filter, &truth));
    TRY(allow_dead(n));
    for (size_t i = 0; i < n->count; i++)
        n->dead[i] |= !((const uint8_t *)truth.data)[i];
    return mark_nulls_dead(n, &truth);
}

static bool holds_extreme(const int64_t *codes, size_t count, int64_t extreme) {
    int64_t found = 0;
    for (size_t i = 0; i < count; i++)
        found |= -(int64_t)(codes[i] == extreme);
    return found;
}

/* The general case. A row without a time borrows its neighbour's, which keeps sorted input sorted. */
static status convert_each_time(normaliser *n, const vector *values, const int64_t *codes, int64_t *times,
                                bool *any_time) {
    TRY(allow_dead(n));
    bool forward = is_forward(n->side->join);
    size_t first_timed = n->count;
    for (size_t at = 0; at < n->count; at++) {
        size_t row = forward ? n->count - 1 - at : at;
        int128 time = exact_time(n->side, codes[row]);
        if (vector_is_null(values, row) || time < INT64_MIN) {
            n->dead[row] = 1;
            times[at] = at ? times[at - 1] : 0;
        } else {
            times[at] = clamp_time(time);
            first_timed = size_min(first_timed, at);
        }
    }
    *any_time = first_timed < n->count;
    for (size_t at = 0; *any_time && at < first_timed; at++)
        times[at] = times[first_timed];
    return OK;
}

static status convert_times(normaliser *n, const vector *given, block *out) {
    vector values;
    const int64_t *codes;
    TRY(vector_flatten(&n->cx->scratch, given, &values));
    TRY(vector_order_codes(&n->cx->scratch, &values, &codes));
    size_t count = n->count;
    bool forward = is_forward(n->side->join);
    int64_t tick = loses_a_tick(n->side);
    bool has_nulls = values.nulls && memchr(values.nulls, 1, count);
    bool is_plain =
        !has_nulls && !changes_unit(n->side) && !(tick && holds_extreme(codes, count, forward ? INT64_MAX : INT64_MIN));
    out->rows.times = codes;
    bool lasts = values.stable || (n->side->time_in_payload != NOT_FOUND && values.data == given->data);
    if (is_plain && !forward && !tick && (n->borrows || (lasts && codes == values.data))) return OK;

    int64_t *restrict times;
    TRY(ALLOCATE(n->home, times, count));
    out->rows.times = times;
    bool any_time = true;
    if (!is_plain)
        TRY(convert_each_time(n, &values, codes, times, &any_time));
    else if (forward)
        for (size_t i = 0; i < count; i++)
            times[i] = ~codes[count - 1 - i] - tick;
    else
        for (size_t i = 0; i < count; i++)
            times[i] = codes[i] - tick;
    out->dead = !any_time;
    return OK;
}

/* Once the other side is complete, a key that it lacks cannot match, and need not be remembered. */
static status number_keys(normaliser *n, const vector *values, size_t count, uint32_t *restrict keys) {
    asof_join *join = n->side->join;
    bool other_is_complete = (n->side->is_left ? &join->right : &join->left)->collected;
    TRY((other_is_complete ? key_table_find : key_table_add)(n->cx, join->keys, values, count, keys));
    uint32_t dead_key = n->side->is_left ? DEAD_LEFT_KEY : DEAD_RIGHT_KEY;
    for (size_t i = 0; i < count; i++)
        keys[i] = keys[i] == NO_ROW ? dead_key : keys[i] + FIRST_KEY;
    return OK;
}

static status map_dictionary(normaliser *n, const vector *values, const uint32_t **out) {
    const dictionary *known = values->dictionary;
    mapped_dictionary *recent = &n->side->recent[n->cx->worker];
    if (recent->serial != known->serial) {
        uint32_t *keys = recent->keys;
        size_t room = recent->spare_room;
        if (room < known->count) {
            room = n->borrows ? 2 * known->count : known->count;
            TRY(ALLOCATE(&n->side->join->arenas[n->cx->worker], keys, room));
        }
        recent->serial = 0;
        for (size_t start = 0; start < known->count; start += MAX_BATCH_ROWS) {
            vector entries = {.type = values->type,
                              .count = size_min(MAX_BATCH_ROWS, known->count - start),
                              .data = (void *)(known->entries + start)};
            TRY(number_keys(n, &entries, entries.count, keys + start));
        }
        *recent = (mapped_dictionary){known->serial, keys, room};
    }
    if (!n->borrows) recent->spare_room = 0;
    *out = recent->keys;
    return OK;
}

static void reverse_keys(uint32_t *keys, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t first = keys[i];
        keys[i] = keys[count - 1 - i];
        keys[count - 1 - i] = first;
    }
}

static status convert_keys(normaliser *n, const vector *values, size_t width, piece *out) {
    if (n->dead && !memchr(n->dead, 1, n->count)) n->dead = NULL;
    if (width == 0 && !n->dead) return OK;
    bool forward = is_forward(n->side->join), is_mapped = width == 1 && values->form == FORM_DICTIONARY;
    is_mapped = is_mapped && !(values->nulls && n->side->join->node->null_safe.items[0]);
    const uint32_t *map = NULL;
    if (is_mapped) TRY(map_dictionary(n, values, &map));
    if (is_mapped && !n->dead && !forward) {
        out->keys = values->data;
        if (!n->borrows && !values->stable) {
            uint32_t *kept;
            TRY(ALLOCATE(n->home, kept, n->count));
            out->keys = memcpy(kept, values->data, n->count * sizeof *kept);
        }
        out->key_map = map;
        out->map_size = (uint32_t)values->dictionary->count;
        return OK;
    }
    uint32_t *keys, dead_key = n->side->is_left ? DEAD_LEFT_KEY : DEAD_RIGHT_KEY;
    TRY(ALLOCATE(n->home, keys, n->count));
    if (is_mapped)
        KERNELS(n->cx, asof_kernels)->map_keys(values->data, n->count, map, keys);
    else
        TRY(number_keys(n, values, n->count, keys));
    for (size_t i = 0; n->dead && i < n->count; i++)
        keys[i] = n->dead[i] ? dead_key : keys[i];
    if (forward) reverse_keys(keys, n->count);
    out->keys = keys;
    return OK;
}

status normalise(ctx *cx, side *s, const batch *rows, keeper *holder, block *out) {
    const plan *node = s->join->node;
    normaliser n = {
        .cx = cx, .side = s, .count = rows->count, .home = holder ? holder->scope : &cx->scratch, .borrows = !holder};
    const vector *time = &rows->columns[s->payload.count], *keys = time + 1;
    *out = (block){.payload = {rows->count, s->payload.count, rows->columns}, .rows.count = rows->count};
    if (holder) TRY(batch_keep(holder, &out->payload, &out->payload));
    if (s->time_in_payload != NOT_FOUND) time = &out->payload.columns[s->time_in_payload];
    for (size_t i = 0; i < node->keys.count; i++)
        if (!node->null_safe.items[i]) TRY(mark_nulls_dead(&n, &keys[i]));
    if (s->is_left && node->asof.left_filter) TRY(mark_filtered_dead(&n, &keys[node->keys.count]));
    TRY(convert_times(&n, time, out));
    TRY(convert_keys(&n, keys, node->keys.count, &out->rows));
    for (size_t i = 0; i < out->payload.width && !is_forward(s->join) && !out->rows.payload; i++) {
        const vector *values = &out->payload.columns[i];
        if (values->form == FORM_FLAT && type_width(values->type) == sizeof(int64_t) && values->data != out->rows.times)
            out->rows.payload = values->data;
    }
    KERNELS(cx, asof_kernels)->survey(&out->rows);
    return OK;
}
