#include "function/aggregate/rank_tree.h"

#include "base/pacing.h"
#include "column/datum.h"
#include "column/word_sort.h"

status rank_tree_init(ctx *cx, arena *scope, weighted_values all, rank_tree *out) {
    *out = (rank_tree){.all = all};
    TRY(ALLOCATE(scope, out->sorted, all.count));
    TRY(ALLOCATE(scope, out->places, all.count));
    TRY(NEW(scope, out->sums, all.count + 1));
    arena_mark mark = arena_save(scope);
    sort_item *order;
    TRY(ALLOCATE(scope, order, all.count));
    for (size_t i = 0; i < all.count; i++) {
        TRY(check_interrupt_at(cx, i));
        order[i] = (sort_item){word_of_code(double_order_code(all.values[i])), (uint32_t)i};
    }
    TRY(sort_many_by_word(cx, order, all.count));
    for (size_t place = 0; place < all.count; place++) {
        TRY(check_interrupt_at(cx, place));
        out->sorted[place] = all.values[order[place].ref];
        out->places[order[place].ref] = (uint32_t)place;
    }
    arena_rewind(scope, mark);
    return OK;
}

void rank_tree_change(rank_tree *tree, size_t index, int64_t sign) {
    int64_t change = sign * weight_at(tree->all, index);
    tree->total_weight += change;
    for (size_t node = (size_t)tree->places[index] + 1; node <= tree->all.count; node += node & -node)
        tree->sums[node] += change;
}

double rank_tree_find(const rank_tree *tree, int64_t rank) {
    size_t place = 0;
    for (size_t step = (size_t)1 << bit_width(tree->all.count); step > 0; step /= 2) {
        if (place + step > tree->all.count || tree->sums[place + step] > rank) continue;
        place += step;
        rank -= tree->sums[place];
    }
    return tree->sorted[place];
}
