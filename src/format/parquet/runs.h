/* runs.h: Parquet's mix of repeated and bit-packed runs, which holds levels, dictionary indices and booleans. */
#pragma once

#include "format/parquet/unpack_kernels.h"

/* Start from (run_decoder){.input = ..., .width = ...}, with a width of at most 32. */
typedef struct run_decoder {
    str input; /* the runs after the current one */
    unsigned width;
    size_t left;        /* in the current run */
    const char *packed; /* its numbers; absent when it repeats `repeated` */
    size_t position;
    uint32_t repeated;
} run_decoder;

/* False if the input has fewer numbers. */
MUST_USE bool runs_decode(const unpack_kernels *kernels, run_decoder *runs, uint32_t *out, size_t count);

/* For a width of 1: gives a byte for each number, which is 1 for a 0. It may write FLAG_SLACK bytes more. */
enum { FLAG_SLACK = 32 };
MUST_USE bool runs_flag_zeros(run_decoder *runs, uint8_t *out, size_t count);

/* Passes over the next `count` numbers if one run says that they all equal `number`. */
bool runs_skip_repeats(run_decoder *runs, uint32_t number, size_t count);

/* Takes `count` numbers in the deprecated BIT_PACKED encoding off `input`, and repacks them in `space` as one run.
 * `space` is as large as `input`. */
MUST_USE bool runs_from_bit_packed(str *input, unsigned width, size_t count, char *space, run_decoder *out);
