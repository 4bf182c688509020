/* word_layout.c: grows a word_map's table, and chooses between cells and slots each time that it must. */
#include "column/word_layout.h"

#include "base/pacing.h"

enum { LEAST_SLOTS = 64, MOST_CELLS_PER_WORD = 8, MOST_CELLS = 1 << 26, MOVED_AT_ONCE = 1 << 10 };

size_t word_layout_bytes(const word_layout *layout) {
    return layout->cells ? (layout->capacity + 1) * sizeof *layout->cells : layout->capacity * sizeof *layout->slots;
}

void word_layout_free(memory *budget, word_layout *layout) {
    memory_free(budget, layout->cells ? (void *)layout->cells : (void *)layout->slots, word_layout_bytes(layout));
}

static bool covers(half_range outer, half_range inner) {
    return outer.least <= inner.least && inner.greatest <= outer.greatest;
}

static uint128 area_of(word_box box) {
    return (uint128)(half_span(box.high) + (uint64_t)1) * (half_span(box.low) + (uint64_t)1);
}

/* Half as much again on the side that was outgrown, so that ascending words move seldom. */
static half_range widen(half_range old, half_range needed) {
    int64_t margin = half_span(needed) / 2;
    if (needed.least < old.least) old.least = (int32_t)int64_max(INT32_MIN, needed.least - margin);
    if (needed.greatest > old.greatest) old.greatest = (int32_t)int64_min(INT32_MAX, needed.greatest + margin);
    return old;
}

bool box_may_get_cells(word_box extent) {
    return area_of(extent) <= MOST_CELLS;
}

static word_layout choose_layout(const word_map *map, size_t count) {
    const word_layout *old = &map->layout;
    word_box box = map->extent;
    if (area_of(box) <= size_min(MOST_CELLS, MOST_CELLS_PER_WORD * count)) {
        if (old->cells) box = (word_box){widen(old->box.high, box.high), widen(old->box.low, box.low)};
        return (word_layout){.box = box, .capacity = (size_t)area_of(box)};
    }
    size_t capacity = size_max(LEAST_SLOTS, (size_t)1 << bit_width(2 * size_max(count, map->expected_count) - 1));
    /* Small tables are kept sparser: they fit the cache anyway, and a full line costs a mispredicted branch. */
    if (old->slots && capacity < CACHED_SLOTS) capacity *= 2;
    return (word_layout){.shift = 65 - bit_width(capacity), .capacity = capacity};
}

static status clear(ctx *cx, const word_layout *layout) {
    enum { CLEARED_AT_ONCE = 1 << 20 };
    char *bytes = layout->cells ? (char *)layout->cells : (char *)layout->slots;
    for (size_t start = 0, size = word_layout_bytes(layout); start < size; start += CLEARED_AT_ONCE) {
        if (start > 0) TRY(check_interrupt(cx));
        memset(bytes + start, layout->cells ? 0xFF : 0, size_min(CLEARED_AT_ONCE, size - start));
    }
    return OK;
}

static size_t list_slots(const word_layout *from, size_t start, size_t end, word_slot *restrict out) {
    size_t count = 0;
    for (size_t i = start; i < end; i++) {
        out[count] = from->slots[i];
        count += from->slots[i].value.id_plus_one != 0;
    }
    return count;
}

static size_t list_cells(const word_layout *from, size_t start, size_t end, word_slot *restrict out) {
    size_t count = 0, width = half_span(from->box.low) + (size_t)1;
    uint32_t high = (uint32_t)from->box.high.least + (uint32_t)(start / width);
    for (size_t i = start, column = start % width; i < end; i++) {
        uint32_t low = (uint32_t)from->box.low.least + (uint32_t)column;
        out[count] = (word_slot){(uint64_t)high << 32 | low, {from->cells[i] + (uint64_t)1}};
        count += from->cells[i] != NO_ROW;
        if (++column < width) continue;
        column = 0;
        high++;
    }
    return count;
}

/* Two long strings can share a word, so this looks only for an empty slot. */
static void place_in_slots(const word_layout *to, word_slot entry) {
    for (size_t at = home_slot(entry.word, to->shift);; at = (at + SLOTS_PER_LINE) & (to->capacity - 1)) {
        size_t used = 0;
        for (size_t i = 0; i < SLOTS_PER_LINE; i++)
            used += to->slots[at + i].value.id_plus_one != 0;
        if (used == SLOTS_PER_LINE) continue;
        to->slots[at + used] = entry;
        return;
    }
}

static status copy_rows_of_cells(ctx *cx, const word_layout *from, const word_layout *to) {
    size_t width = half_span(from->box.low) + (size_t)1;
    uint64_t word = (uint64_t)(uint32_t)from->box.high.least << 32 | (uint32_t)from->box.low.least;
    for (size_t start = 0, row = 0; start < from->capacity; start += width, word += (uint64_t)1 << 32) {
        memcpy(&to->cells[cell_of(to, word)], &from->cells[start], width * sizeof *from->cells);
        TRY(check_interrupt_at(cx, row++));
    }
    return OK;
}

static status move_words(ctx *cx, const word_layout *from, const word_layout to) {
    word_slot entries[MOVED_AT_ONCE];
    TRY(clear(cx, &to));
    if (from->cells && to.cells) return copy_rows_of_cells(cx, from, &to);
    for (size_t start = 0; start < from->capacity; start += MOVED_AT_ONCE) {
        size_t end = size_min(start + MOVED_AT_ONCE, from->capacity);
        size_t count = (from->cells ? list_cells : list_slots)(from, start, end, entries);
        for (size_t i = 0; to.cells && i < count; i++)
            to.cells[cell_of(&to, entries[i].word)] = (uint32_t)entries[i].value.id_plus_one - 1;
        for (size_t i = 0; to.slots && i < count; i++)
            place_in_slots(&to, entries[i]);
        TRY(check_interrupt(cx));
    }
    return OK;
}

static bool has_room(const word_layout *layout, const word_box *extent, size_t count) {
    if (!layout->cells) return 2 * count <= layout->capacity;
    return covers(layout->box.high, extent->high) && covers(layout->box.low, extent->low);
}

status word_map_reserve(ctx *cx, word_map *map, size_t count) {
    memory *budget = map->long_strings.budget;
    word_layout *layout = &map->layout;
    if (has_room(layout, &map->extent, count)) return OK;
    word_layout larger = choose_layout(map, count);
    if (larger.shift)
        TRY(allocated(larger.slots = memory_allocate(budget, larger.capacity * sizeof *larger.slots)));
    else
        TRY(allocated(larger.cells = memory_allocate(budget, (larger.capacity + 1) * sizeof *larger.cells)));
    status outcome = move_words(cx, layout, larger);
    word_layout_free(budget, outcome == OK ? layout : &larger);
    if (outcome == OK) *layout = larger;
    return outcome;
}
