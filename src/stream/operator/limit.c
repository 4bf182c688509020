/* limit.c: LIMIT and OFFSET on a stream, in order of arrival. */
#include "stream/operator/operator.h"

typedef struct limit {
    stream_operator base;
    uint64_t seen;
} limit;

static status step_limit(const operator_step *in, stream_operator *self, flow **out) {
    limit *op = (limit *)self;
    const plan *node = self->node;
    uint64_t end = node->limit == NO_LIMIT ? UINT64_MAX : node->offset + node->limit;
    timed_batch_list arrived = self->inputs[0].batches;
    batch_list passed = {0};
    for (size_t i = 0; i < arrived.count && op->seen < end; i++) {
        batch rows = arrived.items[i].rows;
        size_t first = size_max(op->seen, node->offset) - op->seen, stop = size_min(rows.count, end - op->seen);
        op->seen += stop;
        if (first >= stop) continue;
        TRY(batch_slice(in->scope, &rows, first, stop - first, &rows));
        TRY(PUSH(in->scope, &passed, rows));
    }
    self->is_finished = op->seen >= end;
    return flow_of_batches(in, passed, out);
}

static void archive_limit(archive *a, stream_operator *self) {
    ARCHIVE(a, ((limit *)self)->seen);
}

status create_limit(const operator_request *in, stream_operator **out) {
    static const operator_methods methods = {.name = "limit", .step = step_limit, .archive = archive_limit};
    limit *op;
    TRY(NEW(in->scope, op, 1));
    operator_init(in, &methods, &op->base);
    *out = &op->base;
    return column_references(in->cx, in->scope, in->node->columns, &op->base.inputs[0].operands);
}
