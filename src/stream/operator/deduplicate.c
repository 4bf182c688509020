/* deduplicate.c: passes the first row of each key.
 * Memory: the keys. One is forgotten when the watermark passes it, if it holds the event time or that is asked for. */
#include "stream/operator/keyed_state.h"

enum { EXPIRY };

typedef struct deduplication {
    stream_operator base;
    bool forgets;
    int64_t lifetime; /* after the time of a key's first row */
} deduplication;

static status pass_first_rows(const operator_step *in, deduplication *op, const keyed_rows *all, size_t index,
                              batch_list *passed) {
    keyed_state *seen = op->base.keyed;
    const timed_batch *arrived = &all->batches.items[index];
    const uint32_t *ids = all->ids[index];
    batch rows = arrived->rows;
    uint32_t *firsts;
    size_t count = 0;
    TRY(ALLOCATE(&in->cx->scratch, firsts, rows.count));
    for (uint32_t row = 0; row < rows.count; row++) {
        if (seen->keys[ids[row]]) continue;
        firsts[count++] = row;
        TRY(keyed_admit(in->cx, seen, all, index, row));
        if (!op->forgets || arrived->times[row] == NO_WATERMARK) continue;
        TRY(keyed_set_deadline(in->cx, seen, EXPIRY, ids[row], saturating_add(arrived->times[row], op->lifetime)));
    }
    if (count == 0) return OK;
    rows.width = op->base.node->columns.count;
    if (count < rows.count) TRY(batch_take(in->scope, &rows, firsts, count, &rows));
    return PUSH(in->scope, passed, rows);
}

static status step_deduplication(const operator_step *in, stream_operator *self, flow **out) {
    deduplication *op = (deduplication *)self;
    const operator_input *input = self->inputs;
    keyed_rows arrived;
    uint32_t expired;
    batch_list passed = {0};
    TRY(keyed_number(in, self->keyed, 0, input->batches, &arrived));
    for (size_t i = 0; i < input->batches.count; i++) {
        arena_mark mark = arena_save(&in->cx->scratch);
        TRY(pass_first_rows(in, op, &arrived, i, &passed));
        arena_rewind(&in->cx->scratch, mark);
        TRY(check_interrupt(in->cx));
    }
    /* Keys outlive the end of the input, which a restart may take up again. */
    while (input->watermark != FINAL_WATERMARK && keyed_take_due(self->keyed, EXPIRY, input->watermark, &expired))
        keyed_remove(self->keyed, expired);
    return flow_of_batches(in, passed, out);
}

static expr *source_of(const plan *node, column output) {
    size_t key = column_position(node->key_columns, output.id);
    if (key != NOT_FOUND) return node->keys.items[key];
    return node->exprs.items[column_position(node->made, output.id)]->args.items[0];
}

static status choose_time(const operator_request *in, deduplication *op) {
    operator_input *input = op->base.inputs;
    expr *time;
    if (in->node->within_watermark) {
        time = in->node->order.items[0].key;
        op->lifetime = trace_event_time(input->from, time).delay;
    } else {
        TRY(find_event_time(in, input->from, in->node->keys, &time));
    }
    op->forgets = time != NULL;
    if (!time) TRY(find_event_time(in, input->from, input->operands, &time));
    input->keeps_untimed = true;
    return time ? operator_add_time(in->scope, input, time) : OK;
}

status create_deduplicate(const operator_request *in, stream_operator **out) {
    static const operator_methods methods = {.name = "dedupe", .step = step_deduplication};
    const plan *node = in->node;
    deduplication *op;
    TRY(NEW(in->scope, op, 1));
    operator_init(in, &methods, &op->base);
    expr_list *operands = &op->base.inputs[0].operands;
    for (size_t i = 0; i < node->columns.count; i++)
        TRY(PUSH(in->scope, operands, source_of(node, node->columns.items[i])));
    *out = &op->base;
    TRY(keyed_attach(in, &op->base, (keyed_layout){.keys = node->keys}));
    return choose_time(in, op);
}
