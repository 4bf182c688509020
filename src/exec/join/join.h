/* join.h: what the parts of the join share.
 * One input, the build side, is stored and indexed; the other, the probe side, streams past it. The index finds each
 * probe row's candidates by key, then by up to two inequalities. What is left of the condition tests each pair. */
#pragma once

#include "column/key_table.h"
#include "exec/join/least_tree.h"
#include "exec/spill/spool.h"

typedef struct build_side {
    row_store store;
    column_list columns;
    size_t *first_rows; /* the number of each batch's first row */
} build_side;

static inline frame build_frame(const build_side *side, size_t batch_index) {
    return frame_of(&side->store.batches.items[batch_index], side->columns);
}
static inline size_t row_number_of(const build_side *side, row_ref ref) {
    return side->first_rows[ref_batch(ref)] + ref_row(ref);
}

/* word_slots.c: a hash table of packed keys, whose size is known before it is filled. */
#define NO_WORD UINT64_MAX

typedef struct word_slots {
    struct packed_slot *slots;
    size_t count;
} word_slots;

MUST_USE status slots_create(ctx *cx, arena *scope, size_t most_words, word_slots *out);

/* A word's id is the number of one of the rows that have it. Any number of threads may add at once. */
void slots_add(const word_slots *table, const uint64_t *words, size_t count, size_t first_row, uint32_t *ids);
void slots_find(const word_slots *table, const uint64_t *words, size_t count, uint32_t *ids);

/* key_coder.c: numbers the build side's keys. */
typedef struct join_key {
    const expr *build, *probe;
    bool null_safe;
    int64_t least; /* when packed: the build side's values lie from `least` to `least + span` */
    uint64_t span, stride;
} join_key;

typedef LIST(join_key) join_key_list;

typedef struct key_coder {
    join_key_list keys;
    key_table *table;  /* for keys that do not pack into one word */
    word_slots packed; /* for words too far apart to be their own ids */
    size_t id_count;   /* without a table */
} key_coder;

MUST_USE status coder_prepare(ctx *cx, arena *scope, const build_side *side, key_coder *coder);
size_t coder_id_count(const key_coder *coder);

/* Numbers a stored batch, or the probe side's rows. A row that can match nothing gets NO_ROW. */
MUST_USE status coder_add(ctx *cx, const key_coder *coder, const frame *rows, size_t first_row, uint32_t *ids);
MUST_USE status coder_find(ctx *cx, const key_coder *coder, const frame *rows, uint32_t *ids);

/* A key's rows are ordered by one inequality, and skipped through by another. */
enum { MAX_RANGE_TERMS = 2 };

/* Holds when the build operand's code is at most the probe operand's plus the slack. */
typedef struct range_term {
    const expr *build, *probe;
    bool flipped; /* both codes are complemented */
    int64_t slack;
} range_term;

typedef struct range_index {
    range_term terms[MAX_RANGE_TERMS];
    size_t term_count;
    atomic_bool is_loose;            /* an operand failed, so the terms must be tested again */
    int64_t *codes[MAX_RANGE_TERMS]; /* of each row; once sorted, of each position in the index */
    int64_t *least_so_far;           /* of the second codes, within each key */
    least_tree second_codes;
} range_index;

typedef struct join_index {
    const build_side *side;
    key_coder coder;
    range_index ranges;
    const expr *condition; /* all that is not a key */
    const expr *residual;  /* the same, without the range terms */
    bool only_existence;   /* with no condition, one row for each key is enough */
    bool only_null_rows;   /* holds only the rows where one of `nullable` is NULL */
    expr_list nullable;
    row_ref *refs;    /* those of key k start at starts[k] */
    uint32_t *starts; /* absent when no key has two rows: refs[k] is then its row, or NO_ROW */
} join_index;

/* For each probe row, the positions in the index that are yet to be tried. */
typedef struct candidates {
    uint32_t *next, *end;
    int64_t *second_limits;
    const expr *test; /* what each pair must still pass */
} candidates;

/* range_terms.c: picks the range terms out of index->condition. */
MUST_USE status ranges_choose(ctx *cx, arena *scope, const plan *join, bool builds_left, join_index *index);

/* range_index.c */
MUST_USE status ranges_code_batch(ctx *cx, join_index *index, size_t batch_index, uint32_t *ids);
MUST_USE status ranges_sort(ctx *cx, arena *scope, arena *temporary, join_index *index, uint32_t *ids);
MUST_USE status ranges_narrow(ctx *cx, const join_index *index, const frame *rows, candidates *found);

/* If the operand fails, sets *failed and gives every row a code that passes. */
MUST_USE status range_term_codes(ctx *cx, const range_term *term, bool building, const frame *rows, int64_t *codes,
                                 const uint8_t **nulls, bool *failed);

/* join_index.c */
MUST_USE status index_build(ctx *cx, arena *scope, join_index *index);
MUST_USE status index_find(ctx *cx, const join_index *index, const frame *rows, candidates *out);
MUST_USE status index_find_single(ctx *cx, const join_index *index, const frame *rows, row_ref *out); /* no `starts` */

/* Moves up to `room` of a row's candidates to `out`, and says how many. */
size_t index_take(const join_index *index, candidates *from, size_t row, size_t room, row_ref *out);

typedef struct hash_join {
    stage base;
    const plan *node;
    build_side build;
    column_list probe_columns;
    column_list tested_columns; /* those that the condition reads */
    join_index index;
    bool pads_probe;            /* a probe row without a match comes out too */
    atomic_uchar *matched;      /* for each build row, when some come out after the probe side has ended */
    atomic_size_t morsels_done; /* of the probe side */

    /* For NOT IN: whatever matches by a NULL of its own, and whatever a NULL on the probe side matches. */
    expr_list wildcards;
    join_index null_rows, all_rows;
} hash_join;

#define BUILD_NEED ((footprint){.copies = 1, .row_bytes = 48})

/* join.c */
bool can_build_left(const plan *node);
MUST_USE status join_in_memory(execution *run, const plan *node, flow **sides, bool builds_left, flow **out);

/* join_spill.c */
MUST_USE status spill_join(execution *run, const plan *node, spool **inputs, flow **out);

/* Row i of the result is probe_rows[i] with refs[i]. Without `probe_rows`, it is row i of `rows`. */
typedef struct pairs {
    const batch *rows;
    uint32_t *probe_rows;
    row_ref *refs;
    size_t count;
} pairs;

/* join_index.c. Appends all candidates of the rows from `row` on, for as long as they are few and there is room,
 * without a branch on how many. Gives the first row that it left. Not for a second range term. */
size_t index_take_few(const join_index *index, const candidates *from, size_t row, size_t room, pairs *out);

/* pairs.c: joins that emit pairs. */
MUST_USE status pairs_new(ctx *cx, const batch *rows, size_t capacity, pairs *out);
MUST_USE status pairs_assemble(ctx *cx, const hash_join *op, const pairs *found, column_list wanted, batch *out);
MUST_USE status pairs_keep_passing(ctx *cx, const hash_join *op, const expr *test, pairs *found);
MUST_USE status push_pairs(ctx *cx, stage *self, const batch *rows, receiver *to);

/* existence.c: semi, anti and mark joins. */
MUST_USE status wildcards_choose(ctx *cx, arena *scope, hash_join *op);
MUST_USE status push_existence(ctx *cx, stage *self, const batch *rows, receiver *to);
MUST_USE status push_marking_build(ctx *cx, stage *self, const batch *rows, receiver *to);

static inline void mark_matched(const hash_join *op, row_ref ref) {
    atomic_uchar *flag = &op->matched[row_number_of(&op->build, ref)];
    if (!atomic_load_explicit(flag, memory_order_relaxed)) atomic_store_explicit(flag, 1, memory_order_relaxed);
}
