/* asof_kernels.h: the inner loops of ASOF JOIN. */
#pragma once

#include "exec/asof/time_index.h"

/* Sorted left rows against sorted right rows that come after all that `latest` has seen. */
typedef struct sweep_step {
    const uint32_t *left_keys, *rows_before; /* for each left row, how many right rows are not after it */
    size_t left_count;
    const uint32_t *right_keys;
    rank first_rank;
} sweep_step;

typedef struct asof_kernels {
    void (*fill)(uint32_t first, uint32_t step, size_t count, uint32_t *out);
    void (*map_keys)(const uint32_t *indices, size_t count, const uint32_t *map, uint32_t *out);
    void (*split_records)(const record *records, size_t count, int64_t *times, uint32_t *keys, uint32_t *tags);

    /* Sets min, max and sorted. */
    void (*survey)(piece *rows);
    size_t (*count_changes)(const uint32_t *keys, size_t count);

    /* For each of the ascending left times, `base` plus how many of the ascending right times are not above it. */
    void (*merge_counts)(const int64_t *left, size_t left_count, const piece *right, uint32_t base, uint32_t *out);

    void (*remember)(const uint32_t *keys, size_t count, rank first_rank, rank *latest);
    void (*sweep)(const sweep_step *step, rank *latest, rank *matches);

    /* The mirror image of `sweep`, over a whole right piece. Here `rows_before` holds the ranks of the rows after. */
    void (*sweep_back)(const sweep_step *step, size_t right_count, rank *earliest, rank *following);

    /* Replaces each match with the following row if that is nearer, for times that are integers. Lists and counts the
     * rows that it leaves alone: those that lack either, or whose following row is past the horizon. */
    size_t (*take_nearer)(const piece *left, const int64_t *const *right_times, int64_t horizon, const rank *following,
                          rank *matches, uint32_t *doubtful);

    /* For each row, run_cell of time ^ flip. `cells` may be `keys`. */
    void (*find_cells)(const key_run *runs, const uint32_t *keys, const int64_t *times, size_t count, int64_t flip,
                       uint32_t *cells);

    /* For each row, the last entry of its key whose time is not above time ^ flip. */
    void (*search)(const time_index *index, const uint32_t *keys, const int64_t *times, size_t count, int64_t flip,
                   uint32_t *entries);

    /* Later rows win ties. With `both_ways` each gap has a second contender, for its first row, where earlier ones do.
     * Meanwhile it prefetches the piece that comes next. */
    void (*compete)(const uint32_t *entries, const piece_view *rows, size_t count, const piece *upcoming,
                    bool both_ways, contender *best);

    void (*drop_too_far)(const ruler *by, const int64_t *left, const int64_t *right, size_t count, row_ref *refs);

    /* Ranks to row references: `flip` undoes a forward join's mirroring within each batch. */
    void (*ranks_to_refs)(const rank *ranks, size_t count, uint32_t flip, row_ref *refs);

    /* Copies whole cache lines past the cache, to a 64-byte boundary. `finish_streaming` makes them visible. */
    void (*stream_records)(record *to, const record *from, size_t count);
    void (*finish_streaming)(void);
} asof_kernels;

DECLARE_KERNELS(asof_kernels);
