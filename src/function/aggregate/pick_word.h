/* pick_word.h: compact forms of the aggregates that pick one row, for values and keys that have order codes.
 * `bind` makes one of these the call's function. */
#pragma once

#include "function/aggregate/aggregate.h"

/* A call's variant. XOR with it turns the wanted end of an order into the greatest. */
enum { PICK_LEAST = -1, PICK_GREATEST = 0 };

extern const function pick_word_by_value, pick_word_by_position, pick_word_by_key;

/* Leaves at most one of the rows of a single group: that whose operand `key` is furthest toward the call's end, if its
 * order code, XOR the variant, is `at_least` this. `tie_flip` says whether the least or the greatest position wins. */
MUST_USE status keep_only_winner(const aggregation *in, size_t key, int64_t at_least, int64_t tie_flip,
                                 aggregate_rows *rows);
