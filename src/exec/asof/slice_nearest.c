#include "exec/asof/slice_nearest.h"

static inline void pick(const slice *rows, size_t position, uint32_t key, int64_t time, neighbours found,
                        slice_result *out) {
    found.after.tag &= -(uint64_t)(!rows->passes_on | (found.after.time <= rows->horizon));
    out->matches[position] = nearer_of(rows->nearest->is_real, time, found);
    if (!rows->passes_on) return;
    out->open.items[out->open.count] = (open_row){time, (uint32_t)position, key, found};
    out->open.count += ((found.before.tag == 0) | (found.after.tag == 0)) & (key >= FIRST_KEY);
}

static void note_first_row(const slice *rows, size_t key, contender first, slice_result *out) {
    if (rows->passes_on) out->edges[key].after = first.time <= rows->horizon ? first : (contender){0};
}

status walk_back(ctx *cx, const slice *rows, const trail *noted, rank *following, rank *earliest) {
    size_t end = pieces_row_count(rows->left);
    uint32_t *buffer;
    TRY(ALLOCATE(&cx->scratch, buffer, MAX_BATCH_ROWS));
    memset(earliest, 0, rows->key_count * sizeof *earliest);
    for (; end > 0 && noted->next_rows[end - 1] == NO_ROW; end--)
        following[end - 1] = 0;
    if (!noted->keys) {
        memcpy(following, noted->next_rows, end * sizeof *following);
        earliest[FIRST_KEY] = rows->right.count ? rows->right.items[0].first_tag : 0;
        return OK;
    }
    for (size_t i = rows->right.count; i-- > 0;) {
        const piece *right = &rows->right.items[i];
        size_t start = 0;
        for (size_t past = end; start < past;) {
            size_t middle = (start + past) / 2;
            if (noted->next_rows[middle] < right->first_tag)
                start = middle + 1;
            else
                past = middle;
        }
        const uint32_t *keys = noted->by_entry ? right->keys : piece_keys(cx, right, buffer);
        sweep_step step = {noted->keys + start, noted->next_rows + start, end - start, keys, right->first_tag};
        KERNELS(cx, asof_kernels)->sweep_back(&step, right->count, earliest, following + start);
        end = start;
    }
    return OK;
}

/* Pieces in time order are parts of a store's batches, one for each. */
static status list_times(ctx *cx, piece_list right, const int64_t ***out) {
    TRY(ALLOCATE(&cx->scratch, *out, right.count));
    for (const piece *rows = right.items; rows < right.items + right.count; rows++)
        (*out)[ref_batch(rows->first_tag - 1)] = rows->times - ref_row(rows->first_tag - 1);
    return OK;
}

static inline contender contender_of(const int64_t *const *times, rank row) {
    return (contender){row ? times[ref_batch(row - 1)][ref_row(row - 1)] : 0, row};
}

status pick_in_order(ctx *cx, const slice *rows, const rank *following, const rank *earliest, slice_result *out) {
    const int64_t **times;
    uint32_t *doubtful;
    TRY(list_times(cx, rows->right, &times));
    TRY(ALLOCATE(&cx->scratch, doubtful, MAX_BATCH_ROWS));
    size_t first = 0;
    for (const piece *left = rows->left.items; left < rows->left.items + rows->left.count; first += left++->count) {
        size_t count = left->count;
        if (rows->nearest->is_real || rows->right.count == 0)
            KERNELS(cx, asof_kernels)->fill(0, 1, count, doubtful);
        else
            count = KERNELS(cx, asof_kernels)
                        ->take_nearer(left, times, rows->horizon, following + first, out->matches + first, doubtful);
        for (size_t i = 0; i < count; i++) {
            size_t row = doubtful[i], position = first + row;
            neighbours found = {contender_of(times, out->matches[position]), contender_of(times, following[position])};
            pick(rows, position, piece_key(left, row), left->times[row], found, out);
        }
    }
    for (size_t key = 0; rows->passes_on && key < rows->key_count; key++) {
        out->edges[key].before = contender_of(times, out->latest[key]);
        note_first_row(rows, key, contender_of(times, earliest[key]), out);
    }
    return OK;
}

void pick_from_entries(const slice *rows, const time_index *right, const piece_view *left, const uint32_t *entries,
                       size_t first_position, size_t count, slice_result *out) {
    for (size_t i = 0; i < count; i++) {
        neighbours found = {entry_at(right, entries[i]), entry_at(right, entries[i] + 1)};
        pick(rows, first_position + i, left->keys[i], left->times[i], found, out);
    }
}

void note_edges(const slice *rows, const time_index *right, uint32_t key, uint32_t last_entry, slice_result *out) {
    out->edges[key].before = entry_at(right, last_entry);
    note_first_row(rows, key, entry_at(right, guard_entry(right, key) + 1), out);
}

/* Entries run from a key's latest left row to its earliest, and each has the gap that ends at its time.
 * So what follows a row is in the gap of the entry before it, or failing that of one before that. */
static void pass_on_first_rows(const slice *rows, const time_index *left, neighbours *gaps, slice_result *out) {
    contender first = {0};
    for (size_t entry = 0, key = 0; entry < left->entry_count; entry++) {
        contender own = gaps[entry].after;
        gaps[entry].after = first;
        first = first_present(own, first);
        if (left->tags[entry + 1]) continue;
        note_first_row(rows, key++, first, out);
        first = (contender){0};
    }
}

void award_nearest(const slice *rows, const time_index *left, neighbours *gaps, slice_result *out) {
    size_t left_count = pieces_row_count(rows->left);
    uint32_t key = (uint32_t)left->key_count - 1;
    contender last = {0};
    pass_on_first_rows(rows, left, gaps, out);
    for (size_t entry = left->entry_count; entry-- > 0;) {
        uint32_t tag = left->tags[entry];
        last = first_present(gaps[entry].before, last);
        if (tag == 0) {
            last = (contender){0};
            key--;
        } else if (tag <= left_count) {
            pick(rows, tag - 1, key, ~left->times[entry], (neighbours){last, gaps[entry].after}, out);
        } else {
            out->latest[key] = (rank)last.tag;
            out->edges[key].before = last;
        }
    }
}
