/* cpu.h: run-time choice of vector instructions.
 * A file named *_kernels.c is compiled once for each level. It exports one table of functions:
 *     DECLARE_KERNELS(sum_kernels);                     in the header, after the table's typedef
 *     const sum_kernels ISA(sum_kernels) = {...};       in sum_kernels.c
 *     KERNELS(cx, sum_kernels)->add(...);               in callers */
#pragma once

#include <stddef.h>

typedef enum isa_level { ISA_BASELINE, ISA_AVX2, ISA_AVX512 } isa_level;

isa_level cpu_best_isa(void);
size_t cpu_count(void);
double clock_seconds(void); /* monotonic */

/* Random reads of main memory run twice as fast when each is announced, to the second-level cache, this far ahead.
 * A macro, because GCC deletes calls to a function that only prefetches. */
enum { PREFETCH_ROWS = 64, CACHE_LINE = 64 };
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)

/* For loops of indexed loads, which GCC makes slower by packing them into vectors. */
#if defined(__clang__)
#define KEEP_SCALAR
#else
#define KEEP_SCALAR __attribute__((optimize("no-tree-vectorize", "fp-contract=off")))
#endif

/* For a function of plain loops that has no context to choose kernels by. The loader picks its widest build, too early
 * for the sanitizers. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define WIDE_LOOPS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDE_LOOPS
#endif

#if defined(__x86_64__)
#define DECLARE_KERNELS(name)                                                                                          \
    extern const name name##_baseline, name##_avx2, name##_avx512;                                                     \
    static inline const name *name##_for(isa_level isa) {                                                              \
        if (isa == ISA_BASELINE) return &name##_baseline;                                                              \
        return isa == ISA_AVX2 ? &name##_avx2 : &name##_avx512;                                                        \
    }
#define KERNELS(cx, name) name##_for((cx)->settings->isa)
#else
#define DECLARE_KERNELS(name) extern const name name##_baseline;
#define KERNELS(cx, name) (&name##_baseline)
#endif

#if defined(BUILDING_AVX512)
#define ISA(name) name##_avx512
#elif defined(BUILDING_AVX2)
#define ISA(name) name##_avx2
#else
#define ISA(name) name##_baseline
#endif
