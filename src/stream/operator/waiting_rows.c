#include "stream/operator/waiting_rows.h"

#include "stream/operator/deadlines.h"
#include "stream/operator/time_kernels.h"

#include <stdlib.h>

enum {
    BLOCK_BYTES = 1 << 20,
    FEW_PIECES = 4, /* so few are not worth joining */
    SMALL_PIECE_ROWS = 256,
};

typedef struct block {
    arena memory;
    keeper holder;
    size_t chunk_count, bytes;
    struct block *next;
} block;

typedef struct chunk {
    timed_batch held;
    uint64_t arrival;
    int64_t latest;
    size_t taken;    /* how many of its rows have left, earliest first */
    bool is_ordered; /* `order` has been worked out */
    uint32_t *order; /* its rows by time; absent if that is how they lie */
    block *home;     /* NULL while the chunk is unused */
} chunk;

typedef struct piece {
    timed_batch rows;
    uint64_t arrival;
} piece;

typedef LIST(piece) piece_list;

struct waiting_rows {
    const operator_input *input;
    arena *scope;
    LIST(chunk) chunks;
    LIST(uint32_t) unused;
    deadlines earliest;
    block *blocks; /* the one being filled comes first */
    bool has_empty_blocks;
    uint64_t arrivals;
    size_t row_count, bytes;
};

static void free_block(waiting_rows *self, block **link) {
    block *spent = *link;
    *link = spent->next;
    self->bytes -= spent->bytes;
    arena_free(&spent->memory);
    memory_free(self->scope->budget, spent, sizeof *spent);
}

static void free_empty_blocks(waiting_rows *self) {
    for (block **link = &self->blocks; *link;) {
        bool is_being_filled = *link == self->blocks && (*link)->bytes < BLOCK_BYTES;
        if ((*link)->chunk_count > 0 || is_being_filled)
            link = &(*link)->next;
        else
            free_block(self, link);
    }
    self->has_empty_blocks = false;
}

static void free_all_blocks(void *object) {
    waiting_rows *self = object;
    while (self->blocks)
        free_block(self, &self->blocks);
}

status waiting_attach(arena *scope, operator_input *input) {
    TRY(NEW(scope, input->waiting, 1));
    *input->waiting = (waiting_rows){.input = input, .scope = scope};
    return arena_defer(scope, free_all_blocks, input->waiting);
}

static status block_with_room(waiting_rows *self, block **out) {
    *out = self->blocks;
    if (*out && (*out)->bytes < BLOCK_BYTES) return OK;
    self->has_empty_blocks |= *out && (*out)->chunk_count == 0;
    TRY(allocated(*out = memory_allocate(self->scope->budget, sizeof **out)));
    **out = (block){.memory.budget = self->scope->budget, .next = self->blocks};
    (*out)->holder.scope = &(*out)->memory;
    self->blocks = *out;
    return OK;
}

static time_range range_of(const ctx *cx, const timed_batch *rows) {
    return KERNELS(cx, time_kernels)->range(rows->times, rows->rows.count);
}

static status hold(ctx *cx, waiting_rows *self, const timed_batch *rows) {
    time_range range = range_of(cx, rows);
    chunk added = {.held.lane = rows->lane, .arrival = self->arrivals++, .latest = range.max};
    arena_mark mark = arena_save(&cx->scratch);
    TRY(check_interrupt(cx));
    TRY(block_with_room(self, &added.home));
    block *home = added.home;
    TRY(batch_unstable(&cx->scratch, &rows->rows, &added.held.rows));
    TRY(batch_keep(&home->holder, &added.held.rows, &added.held.rows));
    TRY(event_times(&home->memory, &added.held.rows.columns[self->input->time_column], &added.held.times));
    arena_rewind(&cx->scratch, mark);
    self->bytes += arena_bytes(&home->memory) - home->bytes;
    home->bytes = arena_bytes(&home->memory);
    home->chunk_count++;
    self->row_count += rows->rows.count;

    if (self->unused.count == 0) {
        TRY(PUSH(self->scope, &self->unused, (uint32_t)self->chunks.count));
        TRY(PUSH(self->scope, &self->chunks, (chunk){0}));
    }
    uint32_t id = self->unused.items[--self->unused.count];
    self->chunks.items[id] = added;
    return deadlines_set(self->scope, &self->earliest, id, range.min);
}

static int compare_times(const void *first, const void *second, void *times) {
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    int64_t time_a = ((const int64_t *)times)[a], time_b = ((const int64_t *)times)[b];
    if (time_a != time_b) return time_a < time_b ? -1 : 1;
    return a < b ? -1 : 1;
}

static status find_order(chunk *held) {
    const int64_t *times = held->held.times;
    size_t count = held->held.rows.count, ascending = 1;
    held->is_ordered = true;
    while (ascending < count && times[ascending - 1] <= times[ascending])
        ascending++;
    if (ascending == count) return OK;
    TRY(ALLOCATE(&held->home->memory, held->order, count));
    for (uint32_t i = 0; i < count; i++)
        held->order[i] = i;
    qsort_r(held->order, count, sizeof *held->order, compare_times, (void *)times);
    return OK;
}

static int64_t time_at(const chunk *held, size_t rank) {
    return held->held.times[held->order ? held->order[rank] : rank];
}

/* The rows from those that have left up to `end`. */
static status cut_piece(arena *scope, const waiting_rows *self, const chunk *held, size_t end, piece *out) {
    *out = (piece){held->held, held->arrival};
    batch *rows = &out->rows.rows;
    if (end - held->taken == rows->count) return OK;
    if (held->order)
        TRY(batch_take(scope, rows, held->order + held->taken, end - held->taken, rows));
    else
        TRY(batch_slice(scope, rows, held->taken, end - held->taken, rows));
    return event_times(scope, &rows->columns[self->input->time_column], &out->rows.times);
}

static status release_chunk(arena *scope, waiting_rows *self, uint32_t id, int64_t limit, piece_list *out) {
    chunk *held = &self->chunks.items[id];
    size_t count = held->held.rows.count, end = count;
    if (held->latest > limit) {
        if (!held->is_ordered) TRY(find_order(held));
        for (end = held->taken; time_at(held, end) <= limit;)
            end++;
    }
    piece leaving;
    TRY(cut_piece(scope, self, held, end, &leaving));
    TRY(PUSH(scope, out, leaving));
    self->row_count -= end - held->taken;
    held->taken = end;
    if (end < count) return deadlines_set(self->scope, &self->earliest, id, time_at(held, end));
    self->has_empty_blocks |= --held->home->chunk_count == 0;
    held->home = NULL;
    return PUSH(self->scope, &self->unused, id);
}

static int compare_pieces(const void *first, const void *second) {
    const piece *a = first, *b = second;
    if (a->rows.lane != b->rows.lane) return a->rows.lane < b->rows.lane ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

/* One batch, in scratch memory, of the rows of several. */
static status join_pieces(ctx *cx, const waiting_rows *self, piece_list pieces, size_t row_count, timed_batch *out) {
    batch_list batches = {0};
    row_store store;
    row_ref *refs;
    TRY(ALLOCATE(&cx->scratch, refs, row_count));
    for (size_t i = 0, next = 0; i < pieces.count; i++) {
        TRY(PUSH(&cx->scratch, &batches, pieces.items[i].rows.rows));
        for (size_t row = 0; row < batches.items[i].count; row++)
            refs[next++] = ref_make(i, row);
    }
    TRY(store_create(cx, &cx->scratch, batches, &store));
    TRY(gather_operands(cx, self->input, &store, (ref_list){refs, row_count}, out));
    out->lane = pieces.items[0].rows.lane;
    return OK;
}

/* Rows that arrived one at a time should not go on that way. */
static status arrange_pieces(ctx *cx, const waiting_rows *self, piece_list pieces, timed_batch_list *out) {
    *out = (timed_batch_list){0};
    if (pieces.count > 1) qsort(pieces.items, pieces.count, sizeof *pieces.items, compare_pieces);
    for (size_t first = 0, end; first < pieces.count; first = end) {
        timed_batch next = pieces.items[first].rows;
        size_t row_count = 0;
        for (end = first; end < pieces.count && pieces.items[end].rows.lane == next.lane; end++) {
            size_t more = pieces.items[end].rows.rows.count;
            if (more > SMALL_PIECE_ROWS || row_count + more > MAX_BATCH_ROWS) break;
            row_count += more;
        }
        if (end - first < FEW_PIECES)
            end = first + 1;
        else
            TRY(join_pieces(cx, self, (piece_list){pieces.items + first, end - first}, row_count, &next));
        TRY(PUSH(&cx->scratch, out, next));
    }
    return OK;
}

static status slice_rows(arena *scope, const timed_batch *rows, size_t first, size_t end, timed_batch *out) {
    *out = (timed_batch){.times = rows->times + first, .lane = rows->lane};
    return batch_slice(scope, &rows->rows, first, end - first, &out->rows);
}

/* The leading rows that need not wait are not copied. */
static status take_in(const operator_step *in, waiting_rows *self, const timed_batch *rows, int64_t limit,
                      piece_list *leaving) {
    size_t count = rows->rows.count, due = 0;
    if (range_of(in->cx, rows).max <= limit) return PUSH(in->scope, leaving, (piece){*rows, self->arrivals++});
    while (rows->times[due] <= limit)
        due++;
    timed_batch part = *rows;
    if (due > 0) {
        TRY(slice_rows(in->scope, rows, 0, due, &part));
        TRY(PUSH(in->scope, leaving, (piece){part, self->arrivals++}));
        TRY(slice_rows(in->scope, rows, due, count, &part));
    }
    return hold(in->cx, self, &part);
}

status waiting_exchange(const operator_step *in, waiting_rows *self, int64_t limit, timed_batch_list *out) {
    if (self->has_empty_blocks) free_empty_blocks(self);
    piece_list leaving = {0};
    for (size_t i = 0; i < self->input->batches.count; i++)
        TRY(take_in(in, self, &self->input->batches.items[i], limit, &leaving));
    for (uint32_t id; deadlines_take_due(&self->earliest, limit, &id);)
        TRY(release_chunk(in->scope, self, id, limit, &leaving));
    return arrange_pieces(in->cx, self, leaving, out);
}

size_t waiting_bytes(const waiting_rows *self) {
    return self->row_count ? self->bytes : 0;
}

void waiting_report(const waiting_rows *self, operator_report *out) {
    out->state_rows += self->row_count;
    out->state_bytes += self->bytes;
}

/* A saved row is its operands, and last its lane. */

static status save_batch(ctx *cx, const timed_batch *rows, keeper *holder, batch_list *out) {
    vector lanes;
    batch saved;
    datum lane = {.integer = (int64_t)rows->lane};
    TRY(vector_constant(&cx->scratch, type_of(TYPE_BIGINT), &lane, rows->rows.count, &lanes));
    TRY(batch_concatenate_columns(&cx->scratch, &rows->rows, &(batch){lanes.count, 1, &lanes}, &saved));
    TRY(batch_keep(holder, &saved, &saved));
    return PUSH(holder->scope, out, saved);
}

status waiting_save(ctx *cx, waiting_rows *self, arena *scope, state_table_list *out) {
    state_table saved = {0};
    for (size_t i = 0; i < self->input->operands.count; i++)
        TRY(state_table_add_field(scope, &saved, self->input->operands.items[i]->type));
    TRY(state_table_add_field(scope, &saved, type_of(TYPE_BIGINT)));
    arena_mark mark = arena_save(&cx->scratch);
    piece_list pieces = {0};
    for (const chunk *held = self->chunks.items; held < self->chunks.items + self->chunks.count; held++) {
        piece rest;
        if (!held->home) continue;
        TRY(cut_piece(&cx->scratch, self, held, held->held.rows.count, &rest));
        TRY(PUSH(&cx->scratch, &pieces, rest));
    }
    timed_batch_list batches;
    keeper holder = {scope};
    TRY(arrange_pieces(cx, self, pieces, &batches));
    for (size_t i = 0; i < batches.count; i++)
        TRY(save_batch(cx, &batches.items[i], &holder, &saved.batches));
    arena_rewind(&cx->scratch, mark);
    return PUSH(scope, out, saved);
}

static status restore_batch(ctx *cx, waiting_rows *self, batch saved) {
    const vector *lanes = &saved.columns[--saved.width];
    for (size_t first = 0, end = 0; first < saved.count; first = end) {
        timed_batch rows = {.lane = (size_t)vector_scalar(lanes, first).integer};
        while (end < saved.count && (size_t)vector_scalar(lanes, end).integer == rows.lane)
            end++;
        TRY(batch_slice(&cx->scratch, &saved, first, end - first, &rows.rows));
        TRY(event_times(&cx->scratch, &rows.rows.columns[self->input->time_column], &rows.times));
        TRY(hold(cx, self, &rows));
    }
    return OK;
}

status waiting_restore(ctx *cx, waiting_rows *self, const state_table *saved) {
    for (size_t i = 0; i < saved->batches.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(restore_batch(cx, self, saved->batches.items[i]));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}
