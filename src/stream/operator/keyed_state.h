/* keyed_state.h: what an operator remembers for each key: plain slots, whatever they point to, and deadlines.
 * Method: nothing is freed one at a time. Once most of the memory is garbage, the live keys are saved as for a
 *         checkpoint and restored into fresh memory, which renumbers them.
 * Threads: keys are numbered in parallel. Workers may change the slots of different keys at once. */
#pragma once

#include "column/key_table.h"
#include "stream/operator/deadlines.h"
#include "stream/operator/operator.h"

typedef struct keyed_state keyed_state;

enum { DEADLINE_KINDS = 3 };

typedef struct keyed_layout {
    expr_list keys;        /* of the first input */
    index_list slot_sizes; /* a key has one slot of each size; all zeros is empty */
    void (*archive)(archive *a, keyed_state *state, uint32_t id);
} keyed_layout;

struct keyed_state {
    keyed_layout layout;
    stream_operator *owner;
    index_list key_columns[2]; /* among each input's operands */
    arena *arenas;             /* for each worker: what slots point to */
    size_t arena_count;
    key_table *numbers;
    size_t capacity, live_count;
    char **slots;     /* an array of each kind */
    datum **keys;     /* NULL unless the key is live */
    uint32_t *visits; /* the last step that met each key */
    uint32_t visit;
    uint32_t *places; /* of each key that has been met, in the list of those */
    deadlines due[DEADLINE_KINDS];
    struct keyed_copy *copy;      /* that is being made for a checkpoint */
    size_t tidy_bytes, tidy_keys; /* when there was last no garbage */
};

typedef LIST(uint32_t) id_list;

/* Gives the operator its keyed state, and adds the keys to the first input's operands. */
MUST_USE status keyed_attach(const operator_request *in, stream_operator *op, keyed_layout layout);

static inline void *keyed_slot(const keyed_state *state, size_t kind, uint32_t id) {
    return state->slots[kind] + id * state->layout.slot_sizes.items[kind];
}

static inline arena *keyed_arena(const ctx *cx, const keyed_state *state) {
    return &state->arenas[cx->worker];
}

/* Rows with the ids of their keys, which hold until the step ends. */
typedef struct keyed_rows {
    timed_batch_list batches;
    index_list key_columns;
    uint32_t **ids; /* for each batch */
} keyed_rows;

MUST_USE status keyed_number(const operator_step *in, keyed_state *state, size_t input, timed_batch_list batches,
                             keyed_rows *out);

/* Makes the keys live, and appends those that this step has not met yet to `met`. */
MUST_USE status keyed_meet(const operator_step *in, keyed_state *state, const keyed_rows *rows, id_list *met);
MUST_USE status keyed_meet_id(arena *scope, keyed_state *state, uint32_t id, id_list *met); /* of a live key */
MUST_USE status keyed_admit(ctx *cx, keyed_state *state, const keyed_rows *rows, size_t batch_index, size_t row);

/* Empties the slots too. */
void keyed_remove(keyed_state *state, uint32_t id);

/* A key has at most one deadline of each kind. */
MUST_USE status keyed_set_deadline(ctx *cx, keyed_state *state, size_t kind, uint32_t id, int64_t time);

bool keyed_take_due(keyed_state *state, size_t kind, int64_t limit, uint32_t *id);

/* Must come before a change to a key that neither keyed_number nor keyed_take_due has given in this step. */
void keyed_before_change(keyed_state *state, uint32_t id);

/* The values of live keys, at most a batch of them, in `scope`. */
MUST_USE status keyed_keys(arena *scope, const keyed_state *state, const uint32_t *ids, size_t count, batch *out);

void keyed_start_visit(keyed_state *state); /* keys can be met again */

/* Comes before each step, and may move everything. */
MUST_USE status keyed_tidy(ctx *cx, keyed_state *state);

/* keyed_copy.c. Saving adds one table, which shows the state as it is now but is filled in over many steps: a key is
 * copied before it changes, and the rest a few at a time. The second says whether any are left. */
MUST_USE status keyed_start_saving(keyed_state *state, arena *scope, state_table_list *out);
MUST_USE status keyed_save_more(ctx *cx, keyed_state *state, size_t most_keys, bool *is_whole);
void keyed_archive(archive *a, keyed_state *state, uint32_t id);

MUST_USE status keyed_restore(ctx *cx, keyed_state *state, const state_table *saved);
void keyed_report(const keyed_state *state, operator_report *out);

/* Runs `work` for each of as many shares as the rows are worth. A share takes the keys that is_in_share gives it. */
typedef struct share {
    size_t number, count; /* a power of two */
} share;

bool is_worth_threads(const ctx *cx, timed_batch_list batches);

typedef status (*share_fn)(ctx *cx, void *job, share mine);
MUST_USE status spread_over_keys(ctx *cx, timed_batch_list batches, share_fn work, void *job);

/* Neighbouring slots share cache lines, so they go together. */
static inline bool is_in_share(share mine, uint32_t id) {
    return (id >> 4 & (mine.count - 1)) == mine.number;
}
