#include "function/aggregate/rank_tree.h"

#include "base/pacing.h"
#include "column/datum.h"

#include "base/sorting.h"

typedef struct coded_index {
    int64_t code;
    size_t index;
} coded_index;

static int compare_codes(const void *first, const void *second, void *unused) {
    (void)unused;
    const coded_index *a = first, *b = second;
    return (a->code > b->code) - (a->code < b->code);
}

status rank_tree_init(ctx *cx, arena *scope, const weighted_value *values, size_t count, rank_tree *out) {
    *out = (rank_tree){.values = values, .count = count};
    TRY(ALLOCATE(scope, out->sorted, count));
    TRY(ALLOCATE(scope, out->places, count));
    TRY(NEW(scope, out->sums, count + 1));
    arena_mark mark = arena_save(scope);
    coded_index *order;
    TRY(ALLOCATE(scope, order, count));
    for (size_t i = 0; i < count; i++)
        order[i] = (coded_index){double_order_code(values[i].value), i};
    TRY(sort_items(cx, order, count, sizeof *order, compare_codes, NULL));
    for (size_t place = 0; place < count; place++) {
        TRY(check_interrupt_at(cx, place));
        out->sorted[place] = values[order[place].index].value;
        out->places[order[place].index] = (uint32_t)place;
    }
    arena_rewind(scope, mark);
    return OK;
}

void rank_tree_change(rank_tree *tree, size_t index, int64_t sign) {
    int64_t change = sign * tree->values[index].weight;
    tree->total_weight += change;
    for (size_t node = (size_t)tree->places[index] + 1; node <= tree->count; node += node & -node)
        tree->sums[node] += change;
}

double rank_tree_find(const rank_tree *tree, int64_t rank) {
    size_t place = 0;
    for (size_t step = (size_t)1 << bit_width(tree->count); step > 0; step /= 2) {
        if (place + step > tree->count || tree->sums[place + step] > rank) continue;
        place += step;
        rank -= tree->sums[place];
    }
    return tree->sorted[place];
}
