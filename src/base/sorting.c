#include "base/sorting.h"

#include "base/pacing.h"

#include <stdlib.h>

typedef struct sorting {
    ctx *cx;
    size_t size;
    compare_fn compare;
    void *argument;
    char *spare; /* for half of the items */
} sorting;

static status merge(const sorting *job, char *items, char *middle, const char *end) {
    size_t size = job->size, steps = 0;
    if (job->compare(middle - size, middle, job->argument) <= 0) return OK;
    const char *left = job->spare, *left_end = left + (middle - items), *right = middle;
    memcpy(job->spare, items, (size_t)(middle - items));
    status outcome = OK;
    for (; left < left_end && right < end && outcome == OK; items += size) {
        const char **least = job->compare(left, right, job->argument) <= 0 ? &left : &right;
        memcpy(items, *least, size);
        *least += size;
        outcome = check_interrupt_at(job->cx, steps++);
    }
    memcpy(items, left, (size_t)(left_end - left));
    return outcome;
}

static status sort_halves(const sorting *job, char *items, size_t count) {
    if (count <= STEPS_BETWEEN_CHECKS) {
        qsort_r(items, count, job->size, job->compare, job->argument);
        return check_interrupt(job->cx);
    }
    char *middle = items + count / 2 * job->size;
    TRY(sort_halves(job, items, count / 2));
    TRY(sort_halves(job, middle, count - count / 2));
    return merge(job, items, middle, items + count * job->size);
}

status sort_items(ctx *cx, void *items, size_t count, size_t size, compare_fn compare, void *argument) {
    if (count <= STEPS_BETWEEN_CHECKS) {
        if (count > 1) qsort_r(items, count, size, compare, argument);
        return OK;
    }
    sorting job = {cx, size, compare, argument, memory_allocate(cx->runtime->budget, count / 2 * size)};
    TRY(allocated(job.spare));
    status outcome = sort_halves(&job, items, count);
    memory_free(cx->runtime->budget, job.spare, count / 2 * size);
    return outcome;
}
