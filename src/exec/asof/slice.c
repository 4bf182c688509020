/* slice.c: three ways to join a slice, none of which sorts the larger side.
 * In order:   one walk over both, remembering the last right row of each key.
 * Few left:   the left rows of a key cut time into gaps, and each right row competes for its gap.
 * Few right:  each left row searches an index of the right rows. */
#include "exec/asof/slice_nearest.h"

enum { ROWS_PER_ENTRY = 4 };

static bool in_time_order(piece_list pieces) {
    for (size_t i = 0; i < pieces.count; i++)
        if (!pieces.items[i].sorted || (i > 0 && pieces.items[i].min < pieces.items[i - 1].max)) return false;
    return true;
}

static bool has_keys(piece_list pieces) {
    for (size_t i = 0; i < pieces.count; i++)
        if (pieces.items[i].keys) return true;
    return false;
}

typedef struct walk {
    const asof_kernels *kernels;
    piece_list right;
    size_t next_piece;
    piece rest; /* of the current right piece, with its keys spelt out */
    bool keyed;
    const uint32_t *entry_of_key; /* set when `latest` is by the right side's dictionary index */
    rank *latest;
    trail ahead; /* for NEAREST: where the next left row is noted */
    uint32_t left_keys[MAX_BATCH_ROWS], left_entries[MAX_BATCH_ROWS];
    uint32_t right_keys[MAX_BATCH_ROWS], rows_before[MAX_BATCH_ROWS];
} walk;

static bool right_rows_remain(ctx *cx, walk *w) {
    if (w->rest.count == 0 && w->next_piece < w->right.count) {
        w->rest = w->right.items[w->next_piece++];
        if (w->keyed && !w->entry_of_key) w->rest.keys = piece_keys(cx, &w->rest, w->right_keys);
    }
    return w->rest.count > 0;
}

static void drop_right_rows(walk *w, size_t count) {
    w->rest.times += count;
    w->rest.first_tag += (rank)count;
    w->rest.count -= count;
    if (w->keyed) w->rest.keys += count;
    if (w->rest.payload) w->rest.payload += count;
}

static void pass_right_rows(ctx *cx, walk *w, int64_t through) {
    while (right_rows_remain(cx, w) && w->rest.times[0] <= through) {
        size_t count = w->rest.max <= through ? w->rest.count : count_not_above(w->rest.times, w->rest.count, through);
        if (w->keyed)
            w->kernels->remember(w->rest.keys, count, w->rest.first_tag, w->latest);
        else
            w->latest[FIRST_KEY] = w->rest.first_tag + (rank)count - 1;
        drop_right_rows(w, count);
    }
}

static void note_next_rows(walk *w, const uint32_t *counts, rank base, size_t count) {
    rank *restrict next_rows = w->ahead.next_rows;
    if (!next_rows) return;
    for (size_t i = 0; i < count; i++)
        next_rows[i] = base + counts[i];
    w->ahead.next_rows += count;
}

/* Left rows that all come before the end of the current right piece. */
static void match_within_piece(walk *w, const int64_t *times, const uint32_t *keys, size_t count, rank *matches) {
    const piece *right = &w->rest;
    if (w->keyed) {
        w->kernels->merge_counts(times, count, right, 0, w->rows_before);
        w->kernels->sweep(&(sweep_step){keys, w->rows_before, count, right->keys, right->first_tag}, w->latest,
                          matches);
        note_next_rows(w, w->rows_before, right->first_tag, count);
        drop_right_rows(w, w->rows_before[count - 1]);
        return;
    }
    w->kernels->merge_counts(times, count, right, right->first_tag - 1, matches);
    note_next_rows(w, matches, 1, count);
    size_t passed = matches[count - 1] - (right->first_tag - 1);
    for (size_t i = 0; i < count && times[i] < right->times[0]; i++)
        matches[i] = w->latest[FIRST_KEY];
    w->latest[FIRST_KEY] = matches[count - 1];
    drop_right_rows(w, passed);
}

static void walk_left_piece(ctx *cx, walk *w, const piece *left, rank *matches) {
    const uint32_t *keys = w->keyed ? piece_keys(cx, left, w->left_keys) : NULL;
    if (w->entry_of_key) {
        w->kernels->map_keys(keys, left->count, w->entry_of_key, w->left_entries);
        keys = w->left_entries;
    }
    if (keys && w->ahead.keys) {
        memcpy(w->ahead.keys, keys, left->count * sizeof *keys);
        w->ahead.keys += left->count;
    }
    for (size_t done = 0; done < left->count;) {
        pass_right_rows(cx, w, left->times[done]);
        size_t count = left->count - done;
        if (w->rest.count > 0) {
            count = count_below(left->times + done, count, w->rest.max);
            match_within_piece(w, left->times + done, keys ? keys + done : NULL, count, matches + done);
        } else if (keys) {
            w->kernels->map_keys(keys + done, count, w->latest, matches + done);
        } else {
            w->kernels->fill(w->latest[FIRST_KEY], 0, count, matches + done);
        }
        done += count;
    }
}

/* For NEAREST, `back` gets the rows that follow: each left row's as its match, and each key's first as its latest. */
static status walk_slice(ctx *cx, const slice *rows, const uint32_t *entry_of_key, slice_result *out,
                         slice_result *back) {
    size_t left_count = pieces_row_count(rows->left);
    trail noted = {.by_entry = entry_of_key != NULL};
    walk *w;
    TRY(ALLOCATE(&cx->scratch, w, 1));
    w->kernels = KERNELS(cx, asof_kernels);
    w->right = rows->right;
    w->entry_of_key = entry_of_key;
    w->next_piece = w->rest.count = 0;
    w->keyed = has_keys(rows->left) || has_keys(rows->right);
    w->latest = memset(out->latest, 0, rows->key_count * sizeof(rank));
    if (rows->nearest) TRY(ALLOCATE(&cx->scratch, noted.next_rows, left_count));
    if (rows->nearest && w->keyed) TRY(ALLOCATE(&cx->scratch, noted.keys, left_count));
    w->ahead = noted;
    rank *matches = out->matches;
    for (size_t i = 0; i < rows->left.count; matches += rows->left.items[i++].count)
        walk_left_piece(cx, w, &rows->left.items[i], matches);
    if (rows->passes_on) pass_right_rows(cx, w, rows->until);
    if (!rows->nearest) return OK;
    w->kernels->fill(NO_ROW, 0, left_count - (size_t)(w->ahead.next_rows - noted.next_rows), w->ahead.next_rows);
    TRY(ALLOCATE(&cx->scratch, back->matches, left_count));
    TRY(ALLOCATE(&cx->scratch, back->latest, rows->key_count));
    return walk_back(cx, rows, &noted, back->matches, back->latest);
}

/* The one dictionary that all the right rows use, if it is small beside them. */
static const piece *shared_dictionary(const slice *rows) {
    const piece *first = rows->right.items;
    if (rows->right.count == 0 || !first->key_map) return NULL;
    for (size_t i = 1; i < rows->right.count; i++)
        if (first[i].key_map != first->key_map) return NULL;
    return ROWS_PER_ENTRY * (first->map_size + rows->key_count) <= pieces_row_count(rows->right) ? first : NULL;
}

/* For each key, its entry in the dictionary, or the one past the last. NULL if two entries are one key. */
static status invert_dictionary(ctx *cx, const piece *shared, size_t key_count, uint32_t **out) {
    uint32_t *entry_of_key, absent = shared->map_size;
    *out = NULL;
    TRY(ALLOCATE(&cx->scratch, entry_of_key, key_count));
    KERNELS(cx, asof_kernels)->fill(absent, 0, key_count, entry_of_key);
    for (uint32_t entry = 0; entry < absent; entry++) {
        uint32_t key = shared->key_map[entry];
        if (key == DEAD_RIGHT_KEY) continue;
        if (entry_of_key[key] != absent) return OK;
        entry_of_key[key] = entry;
    }
    *out = entry_of_key;
    return OK;
}

/* Where it can, this walks in the right side's own dictionary indices, and translates the left's keys instead. */
static status walk_in_best_keys(ctx *cx, const slice *rows, slice_result *out, slice_result *back) {
    const piece *shared = pieces_row_count(rows->left) < pieces_row_count(rows->right) ? shared_dictionary(rows) : NULL;
    uint32_t *entry_of_key = NULL;
    if (shared) TRY(invert_dictionary(cx, shared, rows->key_count, &entry_of_key));
    if (!entry_of_key) return walk_slice(cx, rows, NULL, out, back);
    slice by_entry = *rows;
    slice_result found = {.matches = out->matches};
    by_entry.key_count = shared->map_size + 1;
    TRY(ALLOCATE(&cx->scratch, found.latest, by_entry.key_count));
    TRY(walk_slice(cx, &by_entry, entry_of_key, &found, back));
    KERNELS(cx, asof_kernels)->map_keys(entry_of_key, rows->key_count, found.latest, out->latest);
    if (!rows->nearest) return OK;
    const rank *earliest_by_entry = back->latest;
    TRY(ALLOCATE(&cx->scratch, back->latest, rows->key_count));
    KERNELS(cx, asof_kernels)->map_keys(entry_of_key, rows->key_count, earliest_by_entry, back->latest);
    return OK;
}

static status join_in_order(ctx *cx, const slice *rows, slice_result *out) {
    slice_result back = {0};
    TRY(walk_in_best_keys(cx, rows, out, &back));
    return rows->nearest ? pick_in_order(cx, rows, back.matches, back.latest, out) : OK;
}

status index_left_rows(ctx *cx, arena *scope, const slice *rows, time_index *out) {
    /* What a slice passes on for a key is the match of one more left row, at `until`. */
    size_t extra = rows->passes_on ? rows->key_count : 0;
    index_rows left;
    TRY(index_rows_gather(cx, &cx->scratch, rows->left, extra, &left));
    left.outliers = extra;
    for (size_t key = 0; key < extra; key++) {
        left.times[left.count] = rows->until;
        left.keys[left.count++] = (uint32_t)key;
    }
    /* Complemented, so that the search for the last time not above finds the first not below. */
    for (size_t i = 0; i < left.count; i++)
        left.times[i] = ~left.times[i];
    KERNELS(cx, asof_kernels)->fill(1, 1, left.count, left.tags);
    return time_index_build(cx, scope, &left, rows->key_count, out);
}

status contenders_create(arena *scope, const time_index *index, bool both_ways, contender **out) {
    size_t count = index->entry_count << both_ways;
    contender *best;
    TRY(ALLOCATE(scope, best, count));
    for (size_t i = 0; i < count; i++)
        best[i] = (contender){.time = (i & both_ways) ? INT64_MAX : INT64_MIN};
    *out = best;
    return OK;
}

void award_matches(const time_index *index, const contender *best, rank *by_tag) {
    const uint32_t *tags = index->tags;
    rank current = 0;
    for (size_t entry = index->entry_count; entry-- > 0;) {
        rank winner = (rank)best[entry].tag;
        current = winner | (current & -(rank)(winner == 0));
        by_tag[tags[entry]] = current;
        current &= -(rank)(tags[entry] != 0);
    }
}

static status join_by_competing(ctx *cx, const slice *rows, slice_result *out) {
    const asof_kernels *kernels = KERNELS(cx, asof_kernels);
    time_index index;
    contender *best;
    piece_view *view;
    uint32_t *entries;
    TRY(index_left_rows(cx, &cx->scratch, rows, &index));
    TRY(contenders_create(&cx->scratch, &index, rows->nearest != NULL, &best));
    TRY(ALLOCATE(&cx->scratch, view, 1));
    TRY(ALLOCATE(&cx->scratch, entries, MAX_BATCH_ROWS));
    for (size_t i = 0; i < rows->right.count; i++) {
        size_t count = rows->right.items[i].count;
        TRY(check_interrupt(cx));
        piece_open(cx, &rows->right.items[i], view);
        kernels->search(&index, view->keys, view->times, count, -1, entries);
        const piece *upcoming = &rows->right.items[size_min(i + 1, rows->right.count - 1)];
        kernels->compete(entries, view, count, upcoming, rows->nearest != NULL, best);
    }
    if (rows->nearest)
        award_nearest(rows, &index, (neighbours *)best, out);
    else
        award_matches(&index, best, out->matches - 1);
    return OK;
}

static status join_by_searching(ctx *cx, const slice *rows, slice_result *out) {
    const asof_kernels *kernels = KERNELS(cx, asof_kernels);
    index_rows right;
    time_index index;
    piece_view *view;
    uint32_t *entries;
    TRY(index_rows_gather(cx, &cx->scratch, rows->right, 0, &right));
    TRY(time_index_build(cx, &cx->scratch, &right, rows->key_count, &index));
    TRY(ALLOCATE(&cx->scratch, view, 1));
    TRY(ALLOCATE(&cx->scratch, entries, MAX_BATCH_ROWS));
    rank *matches = out->matches;
    for (size_t i = 0; i < rows->left.count; matches += rows->left.items[i++].count) {
        TRY(check_interrupt(cx));
        piece_open(cx, &rows->left.items[i], view);
        kernels->search(&index, view->keys, view->times, rows->left.items[i].count, 0, entries);
        if (rows->nearest)
            pick_from_entries(rows, &index, view, entries, (size_t)(matches - out->matches), rows->left.items[i].count,
                              out);
        else
            kernels->map_keys(entries, rows->left.items[i].count, index.tags, matches);
    }
    for (uint32_t key = 0; rows->passes_on && key < rows->key_count; key++) {
        kernels->search(&index, &key, &rows->until, 1, 0, entries);
        out->latest[key] = index.tags[entries[0]];
        if (rows->nearest) note_edges(rows, &index, key, entries[0], out);
    }
    return OK;
}

status slice_join(ctx *cx, const slice *rows, slice_result *out) {
    size_t left_count = pieces_row_count(rows->left);
    rank *by_tag;
    TRY(ALLOCATE(&cx->scratch, by_tag, 1 + left_count + rows->key_count));
    *out = (slice_result){.matches = by_tag + 1, .latest = by_tag + 1 + left_count};
    if (rows->nearest && rows->passes_on) {
        TRY(ALLOCATE(&cx->scratch, out->edges, rows->key_count));
        TRY(ALLOCATE(&cx->scratch, out->open.items, left_count));
    }
    arena_mark mark = arena_save(&cx->scratch);
    bool ends_in_time =
        !rows->passes_on || rows->left.count == 0 || rows->left.items[rows->left.count - 1].max <= rows->until;
    if (ends_in_time && in_time_order(rows->left) && in_time_order(rows->right))
        TRY(join_in_order(cx, rows, out));
    else if (left_count <= pieces_row_count(rows->right))
        TRY(join_by_competing(cx, rows, out));
    else
        TRY(join_by_searching(cx, rows, out));
    arena_rewind(&cx->scratch, mark);
    return OK;
}
