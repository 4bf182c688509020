#include "exec/spill/spilling.h"

#include "exec/sort/sort_flow.h"
#include "exec/spill/partition.h"

enum {
    DEEPEST_SPLIT = 24,
    LEAST_HASHED_WAYS = 16, /* estimates can be far too low */
    SLACK = 2,              /* parts are planned to fill half of the allowance, so that few must be split again */
};

status spilling_start(execution *run, spilling *op) {
    TRY(arena_children(run->scope, 1, &op->scope));
    return spill_file_create(run->cx, op->scope, explain_spill_meter(run, op->node), &op->file);
}

/* Rows without a position, which only the second side of a join gives, come last. */
static status position_key(arena *scope, const spilling *op, key_list *out) {
    *out = (key_list){0};
    return PUSH(scope, out, (sort_column){.column = op->result_width});
}

static status add_to_ranges(execution *run, spilling *op, flow *rows) {
    key_list key;
    pile *added;
    TRY(position_key(run->scope, op, &key));
    TRY(partition_flow(run->cx, run->scope, rows, &op->by_position, key, op->file, &added));
    for (size_t i = 0; i < op->by_position.part_count; i++)
        TRY(pile_append(op->scope, &op->ranges[i], &added[i]));
    return OK;
}

status spill_add_results(execution *run, spilling *op, flow *rows) {
    if (op->ranges) return add_to_ranges(run, op, rows);
    spool *written;
    TRY(spool_create(run, op->node, rows, (footprint){.copies = 1}, 0, &written));
    written->file = op->file;
    written->overflowed = true;
    TRY(spool_fill(run->cx, written));
    for (size_t morsel = 0; morsel < rows->morsel_count; morsel++)
        TRY(pile_append(op->scope, &op->results, &written->morsels[morsel]));
    spool_release(written);
    return OK;
}

size_t spill_part_cost(const spilling *op, const spill_part *part) {
    size_t cost = 0;
    for (size_t side = 0; side < op->side_count; side++)
        cost += pile_cost(&part->sides[side], op->needs[side]);
    return cost;
}

static size_t ways_for(const ctx *cx, double cost, size_t least) {
    double ways = SLACK * cost / (double)spill_allowance(cx) + 1;
    return ways < MOST_WAYS ? size_max(least, (size_t)ways) : MOST_WAYS;
}

/* Scratch arenas keep the blocks that they have used, which would count against the next part. */
static void end_step(execution *step) {
    arena_free(step->scope);
    team_release_spare(step->cx);
}

status spill_begin_part(execution *run, execution *inner) {
    TRY(execution_nest(run, inner));
    inner->is_part = true;
    return OK;
}

status spill_end_part(execution *inner, spilling *op, flow *results) {
    TRY(spill_add_results(inner, op, results));
    end_step(inner);
    op->part_count++;
    return OK;
}

static status run_part(ctx *cx, execution *run, spilling *op, const spill_part *part) {
    size_t morsel_rows = op->is_sequential ? SIZE_MAX : cx->settings->morsel_rows;
    execution inner;
    flow *inputs[MOST_SIDES], *rows;
    TRY(spill_begin_part(run, &inner));
    for (size_t side = 0; side < op->side_count; side++)
        TRY(pile_scan(inner.scope, part->sides[side], morsel_rows, false, &inputs[side]));
    TRY(op->open_part(&inner, op, part, inputs, &rows));
    return spill_end_part(&inner, op, rows);
}

status spill_run_part(execution *run, spilling *op, const spill_part *part) {
    arena_mark mark = arena_save(&run->cx->scratch);
    TRY(run_part(run->cx, run, op, part));
    arena_rewind(&run->cx->scratch, mark);
    return OK;
}

status spill_conquer(execution *run, spilling *op, const spill_part *part) {
    size_t row_count = part->sides[0].row_count + part->sides[1].row_count;
    if (row_count == 0 || (op->needs_first_side && part->sides[0].row_count == 0)) return OK;
    if (op->most_rows && op->results.row_count >= op->most_rows) return OK;
    if (spill_part_cost(op, part) <= spill_allowance(run->cx) || row_count <= op->side_count ||
        part->depth > DEEPEST_SPLIT)
        return spill_run_part(run, op, part);
    execution inner;
    TRY(execution_nest(run, &inner));
    arena_mark mark = arena_save(&run->cx->scratch);
    if (op->tackle)
        TRY(op->tackle(&inner, op, part));
    else
        TRY((part->has_one_key ? spill_run_part : spill_split)(&inner, op, part));
    arena_rewind(&run->cx->scratch, mark);
    end_step(&inner);
    return OK;
}

static status divide_side(execution *run, const spilling *op, flow *rows, const split_rule *rule, key_list keys,
                          size_t side, spill_part *parts, spill_file **file) {
    pile *piles;
    TRY(spill_file_create(run->cx, run->scope, explain_spill_meter(run, op->node), file));
    TRY(partition_flow(run->cx, run->scope, rows, rule, keys, *file, &piles));
    for (size_t i = 0; i < rule->part_count; i++)
        parts[i].sides[side] = piles[i];
    team_release_spare(run->cx);
    return OK;
}

status spill_choose_ranges(execution *run, const spilling *op, const spill_part *part, const key_list *keys,
                           split_rule *out) {
    size_t ways = ways_for(run->cx, (double)spill_part_cost(op, part), 2);
    return split_rule_by_range(run->cx, run->scope, part->sides, keys, op->side_count, ways, out);
}

status spill_divide(execution *run, const spilling *op, const spill_part *part, const split_rule *rule,
                    const key_list *keys, spill_part **out) {
    TRY(NEW(run->scope, *out, rule->part_count));
    for (size_t i = 0; i < rule->part_count; i++)
        (*out)[i] = (spill_part){.has_one_key = part_has_one_key(rule, i), .depth = part->depth + 1};
    for (size_t side = 0; side < op->side_count; side++) {
        flow *rows;
        spill_file *file;
        TRY(pile_scan(run->scope, part->sides[side], run->cx->settings->morsel_rows, false, &rows));
        TRY(divide_side(run, op, rows, rule, keys[side], side, *out, &file));
    }
    return OK;
}

static status conquer_all(execution *run, spilling *op, const spill_part *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(spill_conquer(run, op, &parts[i]));
    return OK;
}

status spill_split_by(execution *run, spilling *op, const spill_part *part, const split_rule *rule) {
    spill_part *parts;
    TRY(spill_divide(run, op, part, rule, op->keys, &parts));
    return conquer_all(run, op, parts, rule->part_count);
}

status spill_split(execution *run, spilling *op, const spill_part *part) {
    split_rule rule;
    TRY(spill_choose_ranges(run, op, part, op->keys, &rule));
    return spill_split_by(run, op, part, &rule);
}

size_t spill_block_end(const ctx *cx, const pile *rows, footprint need, size_t first) {
    size_t most_rows = spill_allowance(cx) / divide_up(pile_cost(rows, need) + 1, rows->row_count), end = first + 1;
    for (size_t count = rows->chunks.items[first].count; end < rows->chunks.count; end++)
        if ((count += rows->chunks.items[end].count) > most_rows) break;
    return end;
}

typedef struct numbering {
    receiver base;
    receiver *next;
    uint64_t position;
} numbering;

static status push_numbered(ctx *cx, receiver *self, const batch *rows) {
    numbering *counter = (numbering *)self;
    batch numbered;
    TRY(batch_add_numbers(cx, rows, counter->position, &numbered));
    counter->position += rows->count;
    return emit(cx, counter->next, &numbered);
}

typedef struct numbered_flow {
    stage base;
    size_t *row_counts; /* of each morsel, once it has been read */
} numbered_flow;

static status read_numbered(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const numbered_flow *numbered = (numbered_flow *)self;
    numbering counter = {{push_numbered}, to, morsel_position(morsel)};
    TRY(numbered->base.input->read(cx, numbered->base.input, morsel, &counter.base));
    numbered->row_counts[morsel] = counter.position - morsel_position(morsel);
    return OK;
}

static status number_rows(arena *scope, numbered_flow *numbered, flow **rows) {
    stage_init(&numbered->base, *rows, NULL);
    *rows = &numbered->base.base;
    (*rows)->read = read_numbered;
    return NEW(scope, numbered->row_counts, (*rows)->morsel_count);
}

/* Cuts the positions into ranges whose results should each be sorted in memory. */
static status plan_ranges(ctx *cx, spilling *op, const size_t *row_counts, const spill_part *parts, size_t part_count) {
    pile first = {0};
    for (size_t i = 0; i < part_count; i++) {
        first.row_count += parts[i].sides[0].row_count;
        first.bytes += parts[i].sides[0].bytes;
    }
    size_t ways = size_min(ways_for(cx, (double)pile_cost(&first, SORT_NEED), 1), size_max(1, first.row_count));
    vector *splitters;
    TRY(NEW(op->scope, splitters, 1));
    TRY(vector_new(op->scope, type_of(TYPE_BIGINT), ways - 1, splitters));
    for (size_t way = 1, morsel = 0, before = 0; way < ways; way++) {
        size_t row = way * first.row_count / ways;
        while (before + row_counts[morsel] <= row)
            before += row_counts[morsel++];
        ((uint64_t *)splitters->data)[way - 1] = morsel_position(morsel) + row - before;
    }
    op->by_position = (split_rule){2 * ways - 1, {ways - 1, 1, splitters}};
    return NEW(op->scope, op->ranges, op->by_position.part_count);
}

/* From the morsels that a spool holds or from its source's estimate, whichever gives more. */
static double guess_cost(const spool *input, footprint need) {
    enum { LIKELY_ROW_BYTES = 32 };
    pile seen = {0};
    size_t taken = 0;
    for (size_t morsel = 0; morsel < input->base.morsel_count; morsel++) {
        taken += input->morsels[morsel].row_count > 0;
        seen.row_count += input->morsels[morsel].row_count;
        seen.bytes += input->morsels[morsel].bytes;
    }
    if (seen.row_count == 0) return (double)input->base.row_estimate * (double)(LIKELY_ROW_BYTES + need.row_bytes);
    size_t row_count = size_max(input->base.row_estimate, seen.row_count / taken * input->base.morsel_count);
    return (double)pile_cost(&seen, need) * (double)row_count / (double)seen.row_count;
}

static status copy_side(execution *run, const spilling *op, flow *rows, pile *out) {
    spilling copy = {.node = op->node};
    TRY(spilling_start(run, &copy));
    TRY(spill_add_results(run, &copy, rows));
    *out = copy.results;
    return OK;
}

status spill_spools(execution *run, spilling *op, spool **inputs, flow **staged) {
    double cost = 0;
    for (size_t side = 0; side < op->side_count; side++)
        cost += guess_cost(inputs[side], op->needs[side]);
    bool has_keys = op->keys[0].count > 0;
    size_t least = run->cx->settings->spill_threshold ? 2 : LEAST_HASHED_WAYS;
    split_rule rule = {.part_count = has_keys ? ways_for(run->cx, cost, least) : 1};
    execution inner;
    spill_part *parts;
    spill_file *files[MOST_SIDES];
    TRY(execution_nest(run, &inner));
    TRY(NEW(inner.scope, parts, rule.part_count));
    numbered_flow numbered = {0};
    parts->has_one_key = !has_keys;
    for (size_t side = 0; side < op->side_count; side++) {
        flow *rows = staged ? staged[side] : &inputs[side]->base;
        if (op->positions != NO_POSITIONS && side == 0) TRY(number_rows(inner.scope, &numbered, &rows));
        if (has_keys)
            TRY(divide_side(&inner, op, rows, &rule, op->keys[side], side, parts, &files[side]));
        else
            TRY(copy_side(&inner, op, rows, &parts->sides[side]));
        spool_release(inputs[side]);
    }
    if (op->positions == RESTORE_ORDER) TRY(plan_ranges(run->cx, op, numbered.row_counts, parts, rule.part_count));
    TRY(conquer_all(&inner, op, parts, rule.part_count));
    for (size_t side = 0; has_keys && side < op->side_count; side++)
        TRY(spill_file_discard(run->cx, files[side]));
    end_step(&inner);
    return OK;
}

static status restore_order(execution *run, spilling *op) {
    sort_request request = {op->node, .width = op->result_width, .limit = NO_LIMIT};
    TRY(position_key(run->scope, op, &request.keys));
    TRY(sort_ranges(run, &request, op->ranges, op->by_position.part_count, &op->results));
    TRY(spill_file_discard(run->cx, op->file));
    arena_free(op->scope);
    return explain_note(run, op->node, "order restored");
}

status spilling_finish(execution *run, spilling *op, flow **out) {
    str note;
    TRY(str_format(&run->cx->scratch, &note, "%zu %s", op->part_count, op->part_count == 1 ? "part" : "parts"));
    TRY(explain_note(run, op->node, note.data));
    if (op->ranges) TRY(restore_order(run, op));
    return pile_scan(run->scope, op->results, run->cx->settings->morsel_rows, false, out);
}
