/* memory.h: one budget for all of a connection's allocations. Any thread may call these. */
#pragma once

#include "base/status.h"

#include <stdatomic.h>

typedef struct memory memory;

/* Requests of this size and up are huge-page mappings. */
enum { MEMORY_HUGE_PAGE = 2 << 20 };

memory *memory_create(void);
void memory_destroy(memory *budget);

/* Uninitialised and 64-byte aligned; NULL when the budget or the system refuses. */
MUST_USE void *memory_allocate(memory *budget, size_t size);
void memory_free(memory *budget, void *block, size_t size);

/* Lets the system take pooled mappings back whenever it needs them. */
void memory_rest(memory *budget);

size_t memory_default_limit(void); /* most of what the machine, or its cgroup, has */
size_t memory_limit(const memory *budget);
void memory_set_limit(memory *budget, size_t bytes);
size_t memory_used(const memory *budget); /* loans aside */

/* Whether so many items fit in half of what is free. */
bool memory_has_room(const memory *budget, size_t count, size_t size);

/* Memory that its owner can do without, such as a cache's. Rather than refuse a request, the budget recalls loans, the
 * oldest first. `recall` frees the memory, on any thread, and calls none of these functions but memory_free. */
typedef struct memory_loan {
    void (*recall)(struct memory_loan *self);
    size_t bytes;
    struct memory_loan *next;
} memory_loan;

void memory_lend(memory *budget, memory_loan *loan);
void memory_withdraw(memory *budget, memory_loan *loan); /* unless it is recalled already, or was never lent */

/* Counts down to 0 and stays there. True for the one call that reaches it. */
static inline bool countdown_strikes(atomic_size_t *countdown) {
    size_t left = atomic_load(countdown);
    while (left && !atomic_compare_exchange_weak(countdown, &left, left - 1))
        continue;
    return left == 1;
}

/* For tests: the allocation `countdown` calls from now fails. 0 turns this off. Gives what was left of the last
 * countdown, which is 0 once it has struck. */
size_t memory_fail_after(memory *budget, size_t countdown);
