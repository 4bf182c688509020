/* memory.c: the budget, and pools that spare large buffers their page faults.
 * Invariant: taking new memory first gives back as much of its pool, so pooling hardly raises the peak. */
#include "base/memory.h"

#include "base/cgroup.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POOL_SLOTS = 2048, ALIGNMENT = 64, LEAST_POOLED_BYTES = 64 << 10 };

typedef struct pooled_block {
    void *address;
    size_t size;
    bool resting;
} pooled_block;

typedef struct block_pool {
    size_t count, bytes;
    pooled_block blocks[POOL_SLOTS];
} block_pool;

struct memory {
    atomic_size_t limit, used, failure_countdown;
    atomic_size_t lent;
    pthread_mutex_t pool_lock, loan_lock;
    memory_loan *loans;
    block_pool mappings, heap_blocks;
};

size_t memory_default_limit(void) {
    size_t available = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return size_min(available, cgroup_memory_bytes()) / 5 * 4;
}

memory *memory_create(void) {
    memory *budget = calloc(1, sizeof *budget);
    if (!budget) return NULL;
    budget->limit = SIZE_MAX / 4;
    pthread_mutex_init(&budget->pool_lock, NULL);
    pthread_mutex_init(&budget->loan_lock, NULL);
    return budget;
}

static pooled_block remove_pooled(block_pool *pool, size_t slot) {
    pooled_block removed = pool->blocks[slot];
    pool->blocks[slot] = pool->blocks[--pool->count];
    pool->bytes -= removed.size;
    return removed;
}

static bool is_pooled(size_t size) {
#ifdef __SANITIZE_ADDRESS__
    (void)size;
    return false; /* the sanitizer only watches the heap, and must see blocks freed */
#else
    return size >= LEAST_POOLED_BYTES;
#endif
}

static bool is_mapped(size_t size) {
    return is_pooled(size) && size >= MEMORY_HUGE_PAGE;
}

static void give_to_system(void *address, size_t size) {
    if (is_mapped(size))
        munmap(address, size);
    else
        free(address);
}

static void shrink_pool(block_pool *pool, size_t bytes) {
    for (size_t released = 0; released < bytes && pool->count > 0;) {
        pooled_block removed = remove_pooled(pool, 0);
        give_to_system(removed.address, removed.size);
        released += removed.size;
    }
}

static void empty_pools(memory *budget) {
    shrink_pool(&budget->mappings, SIZE_MAX);
    shrink_pool(&budget->heap_blocks, SIZE_MAX);
}

void memory_destroy(memory *budget) {
    if (!budget) return;
    empty_pools(budget);
    pthread_mutex_destroy(&budget->pool_lock);
    pthread_mutex_destroy(&budget->loan_lock);
    free(budget);
}

/* Pooled blocks come in eight sizes per doubling, so that freed ones fit later requests. */
static size_t rounded_size(size_t size) {
    size_t step = ALIGNMENT;
    if (is_pooled(size)) step = (size_t)1 << (bit_width(size) - 4);
    if (is_mapped(size)) step = size_max(MEMORY_HUGE_PAGE, step);
    return size_max(1, divide_up(size, step)) * step;
}

static void *map_aligned(size_t size) {
    char *raw = mmap(NULL, size + MEMORY_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED) return NULL;
    size_t lead = -(uintptr_t)raw % MEMORY_HUGE_PAGE;
    if (lead) munmap(raw, lead);
    munmap(raw + lead + size, MEMORY_HUGE_PAGE - lead);
    madvise(raw + lead, size, MADV_HUGEPAGE);
    return raw + lead;
}

static void *take_from_system(size_t size) {
    return is_mapped(size) ? map_aligned(size) : aligned_alloc(ALIGNMENT, size);
}

static block_pool *pool_for(memory *budget, size_t size) {
    return is_mapped(size) ? &budget->mappings : &budget->heap_blocks;
}

static void *take_pooled(memory *budget, size_t size) {
    block_pool *pool = pool_for(budget, size);
    void *address = NULL;
    pthread_mutex_lock(&budget->pool_lock);
    for (size_t slot = pool->count; slot-- > 0 && !address;)
        if (pool->blocks[slot].size == size) address = remove_pooled(pool, slot).address;
    if (!address) shrink_pool(pool, size);
    pthread_mutex_unlock(&budget->pool_lock);
    return address ? address : take_from_system(size);
}

static void give_pooled(memory *budget, void *address, size_t size) {
    enum { MOST_POOLED_HEAP_BYTES = 32 << 20 };
    block_pool *pool = pool_for(budget, size);
    size_t most_bytes = is_mapped(size) ? budget->limit / 4 : size_min(budget->limit / 64, MOST_POOLED_HEAP_BYTES);
    pthread_mutex_lock(&budget->pool_lock);
    bool keep = pool->count < POOL_SLOTS && pool->bytes + size <= most_bytes;
    if (keep) {
        pool->blocks[pool->count++] = (pooled_block){.address = address, .size = size};
        pool->bytes += size;
    }
    pthread_mutex_unlock(&budget->pool_lock);
    if (!keep) give_to_system(address, size);
}

static memory_loan **place_of_loan(memory *budget, const memory_loan *loan) {
    memory_loan **place = &budget->loans;
    while (*place && *place != loan)
        place = &(*place)->next;
    return place;
}

void memory_lend(memory *budget, memory_loan *loan) {
    pthread_mutex_lock(&budget->loan_lock);
    loan->next = NULL;
    *place_of_loan(budget, NULL) = loan;
    budget->lent += loan->bytes;
    pthread_mutex_unlock(&budget->loan_lock);
}

static void unlink_loan(memory *budget, memory_loan **place) {
    budget->lent -= (*place)->bytes;
    *place = (*place)->next;
}

void memory_withdraw(memory *budget, memory_loan *loan) {
    pthread_mutex_lock(&budget->loan_lock);
    memory_loan **place = place_of_loan(budget, loan);
    if (*place) unlink_loan(budget, place);
    pthread_mutex_unlock(&budget->loan_lock);
}

static bool recall_until_within_limit(memory *budget) {
    pthread_mutex_lock(&budget->loan_lock);
    while (budget->loans && budget->used > budget->limit) {
        memory_loan *oldest = budget->loans;
        unlink_loan(budget, &budget->loans);
        oldest->recall(oldest);
    }
    pthread_mutex_unlock(&budget->loan_lock);
    return budget->used <= budget->limit;
}

void *memory_allocate(memory *budget, size_t size) {
    if (size > budget->limit) return NULL;
    if (countdown_strikes(&budget->failure_countdown)) return NULL;
    size = rounded_size(size);
    void *block = NULL;
    if (atomic_fetch_add(&budget->used, size) + size <= budget->limit || recall_until_within_limit(budget))
        block = is_pooled(size) ? take_pooled(budget, size) : take_from_system(size);
    if (!block) budget->used -= size;
    return block;
}

void memory_free(memory *budget, void *block, size_t size) {
    if (!block) return;
    size = rounded_size(size);
    if (is_pooled(size))
        give_pooled(budget, block, size);
    else
        free(block);
    budget->used -= size;
}

void memory_rest(memory *budget) {
    /* A few mappings stay ready: advising and touching them again would slow small queries. */
    enum { KEPT_READY_BYTES = 64 << 20 };
    size_t ready_bytes = 0;
    pthread_mutex_lock(&budget->pool_lock);
    for (size_t slot = budget->mappings.count; slot-- > 0;) {
        pooled_block *pooled = &budget->mappings.blocks[slot];
        if (pooled->resting) continue;
        ready_bytes += pooled->size;
        if (ready_bytes <= KEPT_READY_BYTES) continue;
        pooled->resting = true;
        madvise(pooled->address, pooled->size, MADV_FREE);
    }
    pthread_mutex_unlock(&budget->pool_lock);
}

size_t memory_limit(const memory *budget) {
    return budget->limit;
}

void memory_set_limit(memory *budget, size_t bytes) {
    budget->limit = size_min(bytes, SIZE_MAX / 4);
    (void)recall_until_within_limit(budget);
    pthread_mutex_lock(&budget->pool_lock);
    empty_pools(budget);
    pthread_mutex_unlock(&budget->pool_lock);
}

size_t memory_used(const memory *budget) {
    size_t used = budget->used;
    return used - size_min(used, budget->lent);
}

bool memory_has_room(const memory *budget, size_t count, size_t size) {
    size_t limit = budget->limit;
    return count <= (limit - size_min(limit, memory_used(budget))) / 2 / size;
}

size_t memory_fail_after(memory *budget, size_t countdown) {
    return atomic_exchange(&budget->failure_countdown, countdown);
}
