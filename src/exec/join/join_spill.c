/* join_spill.c: a join whose build side does not fit in memory. Each part builds whichever of its sides is smaller. */
#include "exec/join/join.h"
#include "exec/spill/spilled_join.h"

static status open_building_right(execution *run, const plan *node, flow **inputs, flow **out) {
    return join_in_memory(run, node, inputs, false, out);
}

static size_t side_cost(const spill_part *part, size_t side) {
    return pile_cost(&part->sides[side], BUILD_NEED);
}

static bool builds_left(const plan *node, const spill_part *part) {
    return can_build_left(node) && side_cost(part, 0) < side_cost(part, 1);
}

static status open_part(execution *run, spilling *self, const spill_part *part, flow **inputs, flow **out) {
    const plan *node = ((spilled_join *)self)->node;
    return join_in_memory(run, node, inputs, builds_left(node, part), out);
}

static status tackle_part(execution *run, spilling *self, const spill_part *part) {
    spilled_join *op = (spilled_join *)self;
    if (side_cost(part, !builds_left(op->node, part)) <= spill_allowance(run->cx))
        return spill_run_part(run, self, part);
    if (!part->has_one_key) return spill_split(run, self, part);
    return join_by_blocks(run, op, &part->sides[0], &part->sides[1]);
}

status spill_join(execution *run, const plan *node, spool **inputs, flow **out) {
    spilled_join op = {.base = {.needs = {BUILD_NEED, BUILD_NEED}, .open_part = open_part, .tackle = tackle_part},
                       .open_streaming_left = open_building_right};
    TRY(spilled_join_init(run, node, &op));
    return spilled_join_run(run, &op, inputs, out);
}
