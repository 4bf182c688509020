/* sessions.c: holds each row until its session is over, then gives it out with the session's bounds.
 * Memory: the rows of open sessions. Holding rows, rather than states, lets any aggregate follow a late row that joins
 *         two sessions. */
#include "base/sorting.h"
#include "exec/operator.h"
#include "stream/operator/held_rows.h"
#include "stream/operator/keyed_state.h"

enum { FIRST_END };
enum { MOST_SESSIONS_PASSED = 16 };

typedef struct session {
    int64_t start, end; /* as their columns store them */
    held_rows rows;     /* ranked by arrival, but in no order */
} session;

typedef LIST(session) session_list; /* a key's, in order of time; no two touch */

typedef struct sessions {
    stream_operator base;
    bool gives_all; /* in every step, and keeps them */
    index_list bounds;
    column_list operands;
    int64_t rows_seen;
} sessions;

static int64_t closing_time(const sessions *op, const session *open) {
    return event_time_of(op->operands.items[op->bounds.items[SESSION_END]].type, &(datum){.integer = open->end});
}

static status absorb_session(arena *scope, session *into, session from) {
    held_rows fewer = from.rows;
    if (fewer.count > into->rows.count) {
        fewer = into->rows;
        into->rows = from.rows;
    }
    into->start = int64_min(into->start, from.start);
    into->end = int64_max(into->end, from.end);
    return held_rows_append(scope, &into->rows, fewer, 0, fewer.count);
}

/* Merges it with those that it touches. It is quick if few are later. */
static status add_session(arena *scope, session_list *all, session added, session **out) {
    size_t after = all->count;
    while (after > 0 && all->items[after - 1].start > added.end)
        after--;
    size_t first = after, later = all->count - after;
    while (first > 0 && all->items[first - 1].end >= added.start)
        TRY(absorb_session(scope, &added, all->items[--first]));
    if (first == after) TRY(PUSH(scope, all, added));
    memmove(all->items + first + 1, all->items + after, later * sizeof *all->items);
    all->items[first] = added;
    all->count = first + 1 + later;
    *out = &all->items[first];
    return OK;
}

typedef struct new_row {
    uint32_t id;
    int64_t start, end;
    held_row held;
} new_row;

typedef LIST(new_row) new_row_list;

static status add_row(arena *scope, session_list *all, const new_row *row) {
    session *home;
    TRY(add_session(scope, all, (session){row->start, row->end}, &home));
    return PUSH(scope, &home->rows, row->held);
}

static bool is_straggler(const session_list *all, const new_row *row) {
    return all->count > MOST_SESSIONS_PASSED && all->items[all->count - MOST_SESSIONS_PASSED].start > row->end;
}

static status add_batch(ctx *cx, sessions *op, const batch *rows, const uint32_t *ids, new_row_list *stragglers) {
    keyed_state *keyed = op->base.keyed;
    for (size_t row = 0; row < rows->count; row++) {
        new_row next = {ids[row], .held.rank = op->rows_seen++};
        TRY(hold_row(keyed_arena(cx, keyed), rows, rows->width, row, &next.held.values));
        next.start = next.held.values[op->bounds.items[SESSION_START]].integer;
        next.end = next.held.values[op->bounds.items[SESSION_END]].integer;
        session_list *all = keyed_slot(keyed, 0, next.id);
        TRY(is_straggler(all, &next) ? PUSH(&cx->scratch, stragglers, next)
                                     : add_row(keyed_arena(cx, keyed), all, &next));
    }
    return check_interrupt(cx);
}

static int compare_new_rows(const void *first, const void *second, void *unused) {
    (void)unused;
    const new_row *a = first, *b = second;
    if (a->id != b->id) return a->id < b->id ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* Takes off the sessions that start after the first of the rows, and puts both back in order of time. */
static status merge_stragglers(ctx *cx, arena *scope, session_list *all, const new_row *rows, size_t count) {
    session_list later = {0}; /* latest first */
    while (all->count > 0 && all->items[all->count - 1].start > rows[0].start)
        TRY(PUSH(&cx->scratch, &later, all->items[--all->count]));
    for (size_t next = 0; next < count || later.count > 0;) {
        if (next == count || (later.count > 0 && later.items[later.count - 1].start < rows[next].start))
            TRY(add_session(scope, all, later.items[--later.count], &(session *){NULL}));
        else
            TRY(add_row(scope, all, &rows[next++]));
    }
    return check_interrupt(cx);
}

/* Rows that belong far back among their key's sessions go in together, or unsorted input would take quadratic time. */
static status add_rows(ctx *cx, sessions *op, const keyed_rows *rows) {
    keyed_state *keyed = op->base.keyed;
    arena_mark mark = arena_save(&cx->scratch);
    new_row_list stragglers = {0};
    for (size_t i = 0; i < rows->batches.count; i++)
        TRY(add_batch(cx, op, &rows->batches.items[i].rows, rows->ids[i], &stragglers));
    new_row *sorted = stragglers.items;
    if (sorted) TRY(sort_items(cx, sorted, stragglers.count, sizeof *sorted, compare_new_rows, NULL));
    for (size_t first = 0, end = 0; first < stragglers.count; first = end) {
        while (end < stragglers.count && sorted[end].id == sorted[first].id)
            end++;
        TRY(merge_stragglers(cx, keyed_arena(cx, keyed), keyed_slot(keyed, 0, sorted[first].id), sorted + first,
                             end - first));
    }
    arena_rewind(&cx->scratch, mark);
    return OK;
}

static status absorb_rows(const operator_step *in, stream_operator *self) {
    sessions *op = (sessions *)self;
    keyed_rows rows;
    id_list met = {0};
    TRY(keyed_number(in, self->keyed, 0, self->inputs[0].batches, &rows));
    keyed_start_visit(self->keyed);
    TRY(keyed_meet(in, self->keyed, &rows, &met));
    TRY(add_rows(in->cx, op, &rows));
    for (size_t i = 0; i < met.count; i++) {
        const session_list *all = keyed_slot(self->keyed, 0, met.items[i]);
        TRY(keyed_set_deadline(in->cx, self->keyed, FIRST_END, met.items[i], closing_time(op, all->items)));
    }
    return OK;
}

static status give_session(ctx *cx, arena *scope, const sessions *op, const session *over, held_rows *out) {
    held_rows rows = over->rows;
    TRY(held_rows_sort(cx, rows, 0));
    for (size_t i = 0; i < rows.count; i++) {
        rows.items[i].values[op->bounds.items[SESSION_START]].integer = over->start;
        rows.items[i].values[op->bounds.items[SESSION_END]].integer = over->end;
    }
    return held_rows_append(scope, out, rows, 0, rows.count);
}

static status give_closed(const operator_step *in, const sessions *op, held_rows *out) {
    keyed_state *keyed = op->base.keyed;
    for (uint32_t id; keyed_take_due(keyed, FIRST_END, op->base.inputs[0].watermark, &id);) {
        session_list *all = keyed_slot(keyed, 0, id);
        TRY(give_session(in->cx, in->scope, op, all->items, out));
        *all = (session_list){all->items + 1, all->count - 1, all->capacity - 1};
        if (all->count)
            TRY(keyed_set_deadline(in->cx, keyed, FIRST_END, id, closing_time(op, all->items)));
        else
            keyed_remove(keyed, id);
    }
    return OK;
}

static status give_all(const operator_step *in, const sessions *op, held_rows *out) {
    for (uint32_t id = 0; id < op->base.keyed->capacity; id++) {
        const session_list *all = keyed_slot(op->base.keyed, 0, id);
        for (size_t i = 0; i < all->count; i++)
            TRY(give_session(in->cx, in->scope, op, &all->items[i], out));
    }
    return OK;
}

static status step_sessions(const operator_step *in, stream_operator *self, flow **out) {
    const sessions *op = (sessions *)self;
    held_rows given = {0};
    timed_batch_list rows = {0};
    TRY((op->gives_all ? give_all : give_closed)(in, op, &given));
    TRY(held_rows_to_batches(in, self->inputs, given, &rows));
    return flow_of_operands(in, rows, op->operands, self->node->columns, out);
}

static void archive_key(archive *a, keyed_state *keyed, uint32_t id) {
    session_list *all = keyed_slot(keyed, 0, id);
    ARCHIVE_LIST(a, *all);
    for (size_t i = 0; i < all->count; i++) {
        ARCHIVE(a, all->items[i].start);
        ARCHIVE(a, all->items[i].end);
        archive_held_rows(a, keyed->owner->inputs, &all->items[i].rows);
    }
}

static void archive_sessions(archive *a, stream_operator *self) {
    ARCHIVE(a, ((sessions *)self)->rows_seen);
}

status create_sessions(const operator_request *in, stream_operator **out) {
    static const operator_methods methods = {"sessions", absorb_rows, step_sessions, archive_sessions};
    expr_list keys = in->node->keys;
    sessions *op;
    TRY(NEW(in->scope, op, 1));
    operator_init(in, &methods, &op->base);
    operator_input *input = op->base.inputs;
    op->gives_all = in->options.mode == OUTPUT_COMPLETE;
    bool has_watermark = trace_event_time(input->from, keys.items[SESSION_START]).kind == EVENT_TIME;
    if (!op->gives_all && (in->options.mode == OUTPUT_UPDATE || !has_watermark))
        return fail(in->cx, ERR_STREAMING_OUTPUT_MODE__UNSUPPORTED_OPERATION, in->node->at,
                    "Sessions need complete mode, or append mode and a time that has a WATERMARK.");
    keyed_layout layout = {{keys.items + SESSION_BOUNDS, keys.count - SESSION_BOUNDS}, .archive = archive_key};
    TRY(PUSH(in->scope, &layout.slot_sizes, sizeof(session_list)));
    TRY(column_references(in->cx, in->scope, in->node->columns, &input->operands));
    TRY(operator_add_operands(in->scope, input, (expr_list){keys.items, SESSION_BOUNDS}, &op->bounds));
    TRY(keyed_attach(in, &op->base, layout));
    if (!op->gives_all) TRY(operator_add_time(in->scope, input, keys.items[SESSION_END]));
    *out = &op->base;
    return operand_columns(in, input, &op->operands);
}
