/* slice_nearest.h: what slice.c's three ways add in order to look in both directions. */
#pragma once

#include "exec/asof/slice.h"

/* What the walk forward notes for each left row. */
typedef struct trail {
    rank *next_rows; /* the first right row after it, of any key; NO_ROW if there is none */
    uint32_t *keys;  /* as the walk numbers them; absent if there are none */
    bool by_entry;   /* that is, by the right side's dictionary index */
} trail;

/* Gives each left row its key's next right row, and each of the walk's keys its first. */
MUST_USE status walk_back(ctx *cx, const slice *rows, const trail *noted, rank *following, rank *earliest);

/* With out->matches and out->latest from the walk forward, and the like from the walk back. */
MUST_USE status pick_in_order(ctx *cx, const slice *rows, const rank *following, const rank *earliest,
                              slice_result *out);

void pick_from_entries(const slice *rows, const time_index *right, const piece_view *left, const uint32_t *entries,
                       size_t first_position, size_t count, slice_result *out);
void note_edges(const slice *rows, const time_index *right, uint32_t key, uint32_t last_entry, slice_result *out);
