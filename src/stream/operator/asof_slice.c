/* asof_slice.c: a small step of a plain backward join, without the cost of opening the batch operator.
 * Method: the keys are numbered already, so the step's rows are one slice of that operator's sweep. As there, the
 *         slice starts empty, and its misses are settled from earlier rows: here, the keys' histories. */
#include "exec/asof/asof.h"
#include "stream/operator/asof.h"

typedef struct slice_job {
    const operator_step *step;
    const stream_asof *op;
    const asof_side *left, *right;
    piece_list pieces[2];
} slice_job;

static bool is_plain(const stream_asof *op) {
    const asof_match *match = &op->base.node->asof;
    bool is_rounded = type_is_nanosecond(match->left_time->type) || type_is_nanosecond(match->right_time->type);
    return op->closest_decides && !op->looks_ahead && !match->far_bound && !match->left_filter && !is_rounded;
}

bool is_one_slice(const ctx *cx, const stream_asof *op, const asof_side *left, const asof_side *right) {
    size_t rows = timed_row_count(left->keyed.batches) + timed_row_count(right->keyed.batches);
    return is_plain(op) && rows <= asof_cached_rows(cx) && cx->settings->asof_method == ASOF_AUTO &&
           op->latest_restored <= op->right_given_through;
}

static status number_rows(const slice_job *job, const asof_side *rows, size_t index, piece *out) {
    const uint32_t *ids = rows->keyed.ids[index], *places = job->op->base.keyed->places;
    const uint8_t *unmatchable = asof_side_ids(rows, index)->nulls;
    uint32_t *keys, dead_key = rows == job->left ? DEAD_LEFT_KEY : DEAD_RIGHT_KEY;
    size_t count = out->count;
    TRY(ALLOCATE(job->step->scope, keys, count));
    for (size_t i = 0; i < count; i++)
        keys[i] = FIRST_KEY + places[ids[i]];
    for (size_t i = 0; unmatchable && i < count; i++)
        keys[i] = unmatchable[i] ? dead_key : keys[i];
    const int64_t *times = rows->keyed.batches.items[index].times;
    for (size_t i = 0; out->min == NO_WATERMARK && i < count; i++)
        keys[i] = times[i] == NO_WATERMARK ? dead_key : keys[i];
    out->keys = keys;
    return OK;
}

static status make_inclusive(arena *scope, piece *left) {
    int64_t *times;
    TRY(ALLOCATE(scope, times, left->count));
    for (size_t i = 0; i < left->count; i++)
        times[i] = saturating_add(left->times[i], -1);
    left->times = times;
    return OK;
}

static status list_pieces(const slice_job *job, const asof_side *rows, piece_list *out) {
    const operator_step *in = job->step;
    bool is_left = rows == job->left;
    uint32_t position = 0;
    for (size_t i = 0; i < rows->keyed.batches.count; i++) {
        const timed_batch *next = &rows->keyed.batches.items[i];
        piece made = {next->rows.count, next->times, .first_tag = is_left ? position : ref_make(i, 0) + 1};
        if (is_left && job->op->base.node->asof.strict) TRY(make_inclusive(in->scope, &made));
        KERNELS(in->cx, asof_kernels)->survey(&made);
        TRY(number_rows(job, rows, i, &made));
        TRY(PUSH(in->scope, out, made));
        position += (uint32_t)made.count;
    }
    return OK;
}

/* Rows from the histories follow the step's own right batches. */
static row_ref ref_of_recalled(const slice_job *job, size_t number) {
    return ref_make(job->right->batches.count, 0) + (row_ref)number;
}

static status settle_misses(const slice_job *job, size_t index, row_ref *refs, held_rows *recalled) {
    const piece *left = &job->pieces[LEFT_INPUT].items[index];
    uint32_t misses[MAX_BATCH_ROWS];
    size_t miss_count = 0;
    for (uint32_t row = 0; row < left->count; row++) {
        misses[miss_count] = row;
        miss_count += (refs[row] == NO_ROW) & (left->keys[row] != DEAD_LEFT_KEY);
    }
    for (size_t i = 0; i < miss_count; i++) {
        uint32_t row = misses[i];
        held_rows history = asof_key_of(job->op, job->left->keyed.ids[index][row])->history;
        size_t earlier = held_rows_count_through(history, left->times[row]);
        if (earlier == 0) continue;
        refs[row] = ref_of_recalled(job, recalled->count);
        TRY(PUSH(job->step->scope, recalled, history.items[earlier - 1]));
    }
    return OK;
}

/* Gives each left row's match, among the rows of `right`. */
static status find_matches(const slice_job *job, size_t key_count, row_ref **out, row_store *right) {
    const operator_step *in = job->step;
    piece_list left = job->pieces[LEFT_INPUT];
    slice_result found;
    TRY(slice_join(in->cx, &(slice){left, job->pieces[RIGHT_INPUT], FIRST_KEY + key_count}, &found));
    TRY(ALLOCATE(in->scope, *out, pieces_row_count(left)));
    KERNELS(in->cx, asof_kernels)->ranks_to_refs(found.matches, pieces_row_count(left), 0, *out);
    held_rows recalled = {0};
    for (size_t i = 0; i < left.count; i++)
        TRY(settle_misses(job, i, *out + left.items[i].first_tag, &recalled));
    timed_batch_list own = job->right->keyed.batches, all = {own.items, own.count, own.count};
    batch_list batches = {0};
    TRY(held_rows_to_batches(in, &job->op->base.inputs[RIGHT_INPUT], recalled, &all));
    for (size_t i = 0; i < all.count; i++)
        TRY(PUSH(in->scope, &batches, all.items[i].rows));
    return store_create(in->cx, in->scope, batches, right);
}

static status drop_distant(const slice_job *job, const int64_t *times, const row_store *right, ref_list matches) {
    ctx *cx = job->step->cx;
    const operator_input *input = &job->op->base.inputs[RIGHT_INPUT];
    if (job->op->tolerance == UNLIMITED || right->row_count == 0) return OK;
    vector matched;
    TRY(gather_operand(cx, input, input->time_column, right, matches, &matched));
    ruler limit = {.is_limited = true, .tolerance.integer = job->op->tolerance};
    KERNELS(cx, asof_kernels)->drop_too_far(&limit, times, matched.data, matches.count, matches.items);
    return OK;
}

static status drop_unmatched(arena *scope, batch *left, ref_list *matches) {
    uint32_t *rows;
    size_t kept = 0;
    TRY(ALLOCATE(scope, rows, left->count));
    for (uint32_t row = 0; row < left->count; row++) {
        row_ref match = matches->items[row];
        rows[kept] = row;
        matches->items[kept] = match;
        kept += match != NO_ROW;
    }
    matches->count = kept;
    return kept == left->count ? OK : batch_take(scope, left, rows, kept, left);
}

/* An input's first operands are its columns. */
static status pair_rows(const slice_job *job, batch left, const row_store *right, ref_list matches, batch_list *out) {
    const operator_step *in = job->step;
    const operator_input *inputs = job->op->base.inputs;
    const plan *node = job->op->base.node;
    if (node->join == JOIN_INNER) TRY(drop_unmatched(in->scope, &left, &matches));
    if (matches.count == 0) return OK;
    batch joined;
    TRY(batch_new(in->scope, node->columns.count, matches.count, &joined));
    for (size_t i = 0; i < joined.width; i++) {
        size_t on_left = column_position(inputs[LEFT_INPUT].from->columns, node->columns.items[i].id);
        size_t on_right = column_position(inputs[RIGHT_INPUT].from->columns, node->columns.items[i].id);
        vector *values = &joined.columns[i];
        if (on_left != NOT_FOUND)
            *values = left.columns[on_left];
        else
            TRY(gather_operand(in->cx, &inputs[RIGHT_INPUT], on_right, right, matches, values));
        if (values->form == FORM_CONSTANT) TRY(vector_flatten(in->scope, values, values));
    }
    return PUSH(in->scope, out, joined);
}

status join_one_slice(const operator_step *in, const stream_asof *op, const asof_side *left, const asof_side *right,
                      id_list met, flow **out) {
    slice_job job = {in, op, left, right};
    row_ref *refs;
    row_store candidates;
    batch_list joined = {0};
    TRY(list_pieces(&job, left, &job.pieces[LEFT_INPUT]));
    TRY(list_pieces(&job, right, &job.pieces[RIGHT_INPUT]));
    TRY(find_matches(&job, met.count, &refs, &candidates));
    for (size_t i = 0; i < left->keyed.batches.count; i++) {
        const timed_batch *rows = &left->keyed.batches.items[i];
        ref_list matches = {refs + job.pieces[LEFT_INPUT].items[i].first_tag, rows->rows.count};
        TRY(drop_distant(&job, rows->times, &candidates, matches));
        TRY(pair_rows(&job, rows->rows, &candidates, matches, &joined));
    }
    return flow_of_batches(in, joined, out);
}
