#include "stream/operator/deadlines.h"

static bool is_before(deadline a, deadline b) {
    return a.time < b.time || (a.time == b.time && a.id < b.id);
}

static void put(deadlines *all, size_t index, deadline entry) {
    all->heap.items[index] = entry;
    all->places.items[entry.id] = (uint32_t)index + 1;
}

/* Fills a hole in the heap with `entry`, moving the hole to where that belongs. */
static void settle(deadlines *all, size_t hole, deadline entry) {
    const deadline *heap = all->heap.items;
    while (hole > 0 && is_before(entry, heap[(hole - 1) / 2])) {
        put(all, hole, heap[(hole - 1) / 2]);
        hole = (hole - 1) / 2;
    }
    for (size_t child = 2 * hole + 1; child < all->heap.count; child = 2 * hole + 1) {
        if (child + 1 < all->heap.count && is_before(heap[child + 1], heap[child])) child++;
        if (!is_before(heap[child], entry)) break;
        put(all, hole, heap[child]);
        hole = child;
    }
    put(all, hole, entry);
}

static size_t place_of(const deadlines *all, uint32_t id) {
    return id < all->places.count ? all->places.items[id] : 0;
}

status deadlines_set(arena *scope, deadlines *all, uint32_t id, int64_t time) {
    while (all->places.count <= id)
        TRY(PUSH(scope, &all->places, 0));
    size_t place = place_of(all, id);
    if (!place) {
        TRY(PUSH(scope, &all->heap, (deadline){0}));
        place = all->heap.count;
    }
    settle(all, place - 1, (deadline){time, id});
    return OK;
}

void deadlines_clear(deadlines *all, uint32_t id) {
    size_t place = place_of(all, id);
    if (!place) return;
    all->places.items[id] = 0;
    deadline last = all->heap.items[--all->heap.count];
    if (last.id != id) settle(all, place - 1, last);
}

bool deadlines_find(const deadlines *all, uint32_t id, int64_t *time) {
    size_t place = place_of(all, id);
    if (place) *time = all->heap.items[place - 1].time;
    return place;
}

int64_t deadlines_earliest(const deadlines *all) {
    return all->heap.count ? all->heap.items[0].time : INT64_MAX;
}

bool deadlines_take_due(deadlines *all, int64_t limit, uint32_t *id) {
    if (all->heap.count == 0 || all->heap.items[0].time > limit) return false;
    *id = all->heap.items[0].id;
    deadlines_clear(all, *id);
    return true;
}
