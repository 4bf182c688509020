/* union.c: UNION ALL. Its morsels are those of each input in turn. */
#include "exec/operator.h"

typedef struct union_flow {
    flow base;
    LIST(flow *) inputs;
    index_list starts; /* the first morsel of each */
} union_flow;

/* The input that holds *morsel, which becomes that input's own number for it. */
static flow *locate(const flow *self, size_t *morsel) {
    const union_flow *all = (const union_flow *)self;
    size_t low = 0, high = all->inputs.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (all->starts.items[middle] <= *morsel)
            low = middle;
        else
            high = middle;
    }
    *morsel -= all->starts.items[low];
    return all->inputs.items[low];
}

static status read_union(ctx *cx, flow *self, size_t morsel, receiver *to) {
    flow *input = locate(self, &morsel);
    return input->read(cx, input, morsel, to);
}

static size_t most_union_rows(const flow *self, size_t morsel) {
    const flow *input = locate(self, &morsel);
    return input->most_rows(input, morsel);
}

static bool union_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const flow *input = locate(self, &morsel);
    return input->find_bounds(input, morsel, column, out);
}

status open_union(execution *run, const plan *node, flow **out) {
    union_flow *all;
    TRY(NEW(run->scope, all, 1));
    all->base = (flow){.read = read_union, .most_rows = most_union_rows, .find_bounds = union_bounds};
    for (size_t i = 0; i < node->inputs.count; i++) {
        flow *input;
        TRY(open_in_order(run, plan_input(node, i), &input));
        TRY(PUSH(run->scope, &all->inputs, input));
        TRY(PUSH(run->scope, &all->starts, all->base.morsel_count));
        all->base.morsel_count += input->morsel_count;
        all->base.row_estimate += size_min(input->row_estimate, SIZE_MAX - all->base.row_estimate);
        if (input->find_bounds) continue;
        all->base.most_rows = NULL;
        all->base.find_bounds = NULL;
    }
    *out = &all->base;
    return OK;
}
