/* asof_history.c: the right rows that each key keeps for left rows that are yet to come. */
#include "base/sorting.h"
#include "stream/operator/asof.h"
#include "stream/operator/time_kernels.h"

/* Every left row that is yet to be tried for the first time is later than this, even after a restart. */
static int64_t floor_of(const stream_asof *op) {
    const operator_input *inputs = op->base.inputs;
    int64_t floor = int64_min(inputs[LEFT_INPUT].watermark, inputs[RIGHT_INPUT].watermark);
    return floor == FINAL_WATERMARK ? inputs[LEFT_INPUT].resumed : floor;
}

/* Of a key's right rows through this time, only the last can still match. */
static int64_t superseded_through(const stream_asof *op) {
    return op->closest_decides ? floor_of(op) : NO_WATERMARK;
}

/* A right row is useless once the floor is this far past it. A parked row lies at most the tolerance below it. */
static int64_t lifetime_of(const stream_asof *op) {
    if (!op->looks_back) return 0;
    return op->looks_ahead ? saturating_add(op->tolerance, op->tolerance) : op->tolerance;
}

static int64_t expiry_of(const stream_asof *op, int64_t time) {
    return lifetime_of(op) == UNLIMITED ? UNLIMITED : saturating_add(time, lifetime_of(op));
}

static status find_left_ranges(arena *scope, const stream_asof *op, const asof_side *left, size_t key_count,
                               time_range **out) {
    TRY(ALLOCATE(scope, *out, key_count));
    time_range *ranges = *out;
    const uint32_t *places = op->base.keyed->places;
    for (size_t i = 0; i < key_count; i++)
        ranges[i] = (time_range){INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < left->batches.count; i++) {
        const int64_t *times = left->keyed.batches.items[i].times;
        const uint32_t *ids = left->keyed.ids[i];
        for (size_t row = 0, count = left->batches.items[i].count; row < count; row++) {
            if (times[row] == NO_WATERMARK) continue;
            time_range *range = &ranges[places[ids[row]]];
            *range = (time_range){int64_min(range->min, times[row]), int64_max(range->max, times[row])};
        }
    }
    return OK;
}

status history_find_candidates(const operator_step *in, const stream_asof *op, const asof_side *left, id_list met,
                               held_rows *out) {
    time_range *ranges;
    TRY(find_left_ranges(in->scope, op, left, met.count, &ranges));
    for (size_t i = 0; i < met.count; i++) {
        held_rows history = asof_key_of(op, met.items[i])->history;
        if (ranges[i].min > ranges[i].max) continue;
        size_t first = held_rows_count_through(history, ranges[i].min - 1);
        size_t end = held_rows_count_through(history, ranges[i].max);
        if (op->looks_back) first = op->closest_decides && first > 0 ? first - 1 : 0;
        if (op->looks_ahead) end = op->closest_decides ? size_min(end + 1, history.count) : history.count;
        for (size_t row = first; row < end; row++)
            TRY(PUSH(in->scope, out, (held_row){met.items[i], history.items[row].values}));
    }
    return OK;
}

/* A right row of this step. */
typedef struct newcomer {
    int64_t ticks; /* its exact time */
    row_ref ref;
} newcomer;

typedef LIST(newcomer) newcomer_list;

static int compare_newcomers(const void *first, const void *second, void *unused) {
    (void)unused;
    const newcomer *a = first, *b = second;
    if (a->ticks != b->ticks) return a->ticks < b->ticks ? -1 : 1;
    return a->ref < b->ref ? -1 : 1;
}

typedef struct sifter {
    const stream_asof *op;
    const asof_side *right;
    size_t key_count, per_task;
    newcomer *last;        /* for each task and key: its last row among those that count only for being last */
    newcomer_list *others; /* for each task */
    arena *arenas;         /* for each worker */
} sifter;

static status sift_batch(const sifter *job, uint32_t index, newcomer *last, arena *scope, newcomer_list *others) {
    const stream_asof *op = job->op;
    const batch *rows = &job->right->batches.items[index];
    const int64_t *times = job->right->keyed.batches.items[index].times;
    const int64_t *ticks = rows->columns[op->base.inputs[RIGHT_INPUT].time_column].data;
    const uint32_t *ids = job->right->keyed.ids[index], *places = op->base.keyed->places;
    const uint8_t *unmatchable = asof_side_ids(job->right, index)->nulls;
    int64_t limit = superseded_through(op);
    for (uint32_t row = 0, count = (uint32_t)rows->count; row < count; row++) {
        if (times[row] == NO_WATERMARK || (unmatchable && unmatchable[row])) continue;
        newcomer next = {ticks[row], ref_make(index, row)}, *latest = &last[places[ids[row]]];
        if (times[row] > limit)
            TRY(PUSH(scope, others, next));
        else if (next.ticks >= latest->ticks)
            *latest = next;
    }
    return OK;
}

static status sift_batches(ctx *cx, void *argument, size_t task) {
    const sifter *job = argument;
    newcomer *last = job->last + task * job->key_count;
    for (size_t i = 0; i < job->key_count; i++)
        last[i] = (newcomer){INT64_MIN, NO_ROW};
    size_t first = task * job->per_task;
    for (size_t i = first; i < size_min(first + job->per_task, job->right->batches.count); i++)
        TRY(sift_batch(job, (uint32_t)i, last, &job->arenas[cx->worker], &job->others[task]));
    return OK;
}

/* Gives the values of a new row of the history, to fill in. One that supersedes the others takes over their
 * memory, so a steady join makes no garbage and stays in cache. */
static status extend_history(arena *scope, const stream_asof *op, held_rows *history, int64_t time, datum **out) {
    bool is_last = history->count > 0 && history->items[history->count - 1].rank <= time;
    if (is_last && time <= superseded_through(op)) {
        history->count = 1;
        history->items[0].rank = time;
        *out = history->items[0].values;
        return OK;
    }
    TRY(ALLOCATE(scope, *out, op->base.inputs[RIGHT_INPUT].operands.count));
    return held_rows_insert(scope, history, (held_row){time, *out});
}

/* Which of the keys an operand is, if it is a string that all of a key's rows can share; or NOT_FOUND. */
static size_t shared_key_of(const stream_asof *op, size_t operand) {
    index_list keys = op->base.keyed->key_columns[RIGHT_INPUT];
    if (op->base.inputs[RIGHT_INPUT].operands.items[operand]->type.id != TYPE_STRING) return NOT_FOUND;
    for (size_t i = 0; i < keys.count; i++)
        if (keys.items[i] == operand) return i;
    return NOT_FOUND;
}

/* Gathering a column at a time keeps many cache misses in flight. */
static status remember(ctx *cx, const stream_asof *op, const row_store *right, ref_list refs) {
    const operator_input *input = &op->base.inputs[RIGHT_INPUT];
    const keyed_state *keyed = op->base.keyed;
    arena *scope = keyed_arena(cx, keyed);
    arena_mark mark = arena_save(&cx->scratch);
    vector numbers, timestamps, values;
    const int64_t *times;
    datum **held;
    TRY(store_gather(cx, right, input->operands.count, type_of(TYPE_INT), refs.items, refs.count, &numbers));
    TRY(gather_operand(cx, input, input->time_column, right, refs, &timestamps));
    TRY(event_times(&cx->scratch, &timestamps, &times));
    TRY(ALLOCATE(&cx->scratch, held, refs.count));
    const uint32_t *ids = numbers.data;
    for (size_t row = 0; row < refs.count; row++)
        TRY(extend_history(scope, op, &asof_key_of(op, ids[row])->history, times[row], &held[row]));
    for (size_t operand = 0; operand < input->operands.count; operand++) {
        size_t key = shared_key_of(op, operand);
        if (key == NOT_FOUND) {
            TRY(gather_operand(cx, input, operand, right, refs, &values));
            TRY(hold_column(scope, &values, operand, held));
        } else {
            for (size_t row = 0; row < refs.count; row++)
                held[row][operand] = keyed->keys[ids[row]][key];
        }
    }
    arena_rewind(&cx->scratch, mark);
    return check_interrupt(cx);
}

static status list_last_rows(arena *scope, const sifter *job, size_t task_count, ref_list *out) {
    for (size_t key = 0; key < job->key_count; key++) {
        newcomer last = job->last[key];
        for (size_t task = 1; task < task_count; task++) {
            newcomer later = job->last[task * job->key_count + key];
            if (later.ref != NO_ROW && later.ticks >= last.ticks) last = later;
        }
        if (last.ref != NO_ROW) TRY(PUSH(scope, out, last.ref));
    }
    return OK;
}

static status list_other_rows(ctx *cx, arena *scope, const sifter *job, size_t task_count, ref_list *out) {
    newcomer_list all = job->others[0];
    for (size_t task = 1; task < task_count; task++)
        for (size_t i = 0; i < job->others[task].count; i++)
            TRY(PUSH(scope, &all, job->others[task].items[i]));
    size_t ascending = 1;
    while (ascending < all.count && all.items[ascending - 1].ticks <= all.items[ascending].ticks)
        ascending++;
    if (ascending < all.count) TRY(sort_items(cx, all.items, all.count, sizeof *all.items, compare_newcomers, NULL));
    for (size_t i = 0; i < all.count; i++)
        TRY(PUSH(scope, out, all.items[i].ref));
    return OK;
}

status history_add(const operator_step *in, const stream_asof *op, const asof_side *right, id_list met) {
    if (right->batches.count == 0 || floor_of(op) == FINAL_WATERMARK) return OK;
    size_t task_count = is_worth_threads(in->cx, right->keyed.batches) ? in->cx->settings->threads : 1;
    sifter job = {op, right, met.count, divide_up(right->batches.count, task_count), .arenas = in->scope};
    if (task_count > 1) TRY(arena_children(in->scope, task_count, &job.arenas));
    TRY(ALLOCATE(in->scope, job.last, task_count * met.count));
    TRY(NEW(in->scope, job.others, task_count));
    row_store rows;
    ref_list kept = {0};
    TRY(store_create(in->cx, in->scope, right->batches, &rows));
    TRY(parallel_for(in->cx, task_count, sift_batches, &job));
    TRY(list_last_rows(in->scope, &job, task_count, &kept));
    TRY(list_other_rows(in->cx, in->scope, &job, task_count, &kept));
    for (size_t first = 0; first < kept.count; first += MAX_BATCH_ROWS)
        TRY(remember(in->cx, op, &rows, refs_slice(kept, first, size_min(first + MAX_BATCH_ROWS, kept.count))));
    return OK;
}

/* The floor at which the first row can go. */
static int64_t next_drop(const stream_asof *op, held_rows history) {
    int64_t expiry = history.count ? expiry_of(op, history.items[0].rank) : UNLIMITED;
    return op->closest_decides && history.count > 1 ? int64_min(expiry, history.items[1].rank) : expiry;
}

static status trim_key(ctx *cx, const stream_asof *op, uint32_t id, int64_t floor) {
    keyed_state *keyed = op->base.keyed;
    asof_key *key = asof_key_of(op, id);
    while (next_drop(op, key->history) <= floor)
        held_rows_drop_first(&key->history, 1);
    int64_t next = next_drop(op, key->history);
    if (next != UNLIMITED) return keyed_set_deadline(cx, keyed, HISTORY_SHRINKS, id, next);
    deadlines_clear(&keyed->due[HISTORY_SHRINKS], id);
    if (key->history.count == 0 && key->parked.count == 0) keyed_remove(keyed, id);
    return OK;
}

status history_trim(const operator_step *in, stream_asof *op, id_list met) {
    int64_t floor = floor_of(op);
    if (floor == FINAL_WATERMARK) return OK;
    /* Where the right side outlasts the left, left rows whose matches may be gone must be late after a restart. */
    op->base.inputs[LEFT_INPUT].resumed = int64_max(op->base.inputs[LEFT_INPUT].resumed, floor);
    for (size_t i = 0; i < met.count; i++)
        TRY(trim_key(in->cx, op, met.items[i], floor));
    for (uint32_t id; keyed_take_due(op->base.keyed, HISTORY_SHRINKS, floor, &id);)
        TRY(trim_key(in->cx, op, id, floor));
    return OK;
}
