/* test_parquet_runs.c: Parquet's bit-packed runs, at every width and offset, with each instruction set. */
#include "base/context.h"
#include "format/parquet/encode.h"
#include "format/parquet/runs.h"
#include "support.h"

#include <stdlib.h>

enum { COUNT = 700 };

static void expect_numbers(const char *label, const unpack_kernels *kernels, run_decoder runs, const uint32_t *expected,
                           size_t count) {
    uint32_t got[COUNT];
    bool sound = true;
    for (size_t done = 0, step = 1; done < count; done += step, step += 3)
        sound &= runs_decode(kernels, &runs, got + done, size_min(step, count - done));
    test_expect(label, "same", sound && memcmp(got, expected, count * sizeof *got) == 0 ? "same" : "different");
}

static void expect_flags(run_decoder runs, const uint32_t *numbers) {
    uint8_t flags[COUNT + FLAG_SLACK];
    bool agree = true;
    for (size_t done = 0, step = 1; done < COUNT; done += step, step += 3)
        agree &= runs_flag_zeros(&runs, flags + done, size_min(step, COUNT - done));
    for (size_t i = 0; i < COUNT; i++)
        agree &= flags[i] == (numbers[i] == 0);
    test_expect("flags of zeros", "same", agree ? "same" : "different");
}

static void test_width(arena *scope, const unpack_kernels *kernels, unsigned width) {
    uint32_t numbers[COUNT];
    uint64_t random = width;
    for (size_t i = 0; i < COUNT; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        bool repeats = i > 300 && i < 400;
        numbers[i] = repeats ? numbers[i - 1] : (uint32_t)(random >> 32 >> (32 - width));
    }
    text encoded = {.scope = scope};
    encode_runs(&encoded, numbers, COUNT, width);
    char *label = test_format("width %u", width);
    run_decoder runs = {.input = {encoded.data, encoded.size}, .width = width};
    expect_numbers(label, kernels, runs, numbers, COUNT);
    if (width == 1) expect_flags(runs, numbers);
    free(label);
}

/* The format's documentation packs 0 to 7 in three bits each, once for each of its two encodings. */
static void test_documented_bytes(const unpack_kernels *kernels) {
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    static const char run[ARENA_READ_SLACK] = "\x03\x88\xC6\xFA";
    expect_numbers("a packed run", kernels, (run_decoder){.input = {run, 4}, .width = 3}, numbers, COUNT_OF(numbers));
    str deprecated = STR("\x05\x39\x77");
    char space[ARENA_READ_SLACK] = {0};
    run_decoder runs = {0};
    bool sound = runs_from_bit_packed(&deprecated, 3, COUNT_OF(numbers), space, &runs);
    test_expect("BIT_PACKED takes its bytes", "all", sound && deprecated.size == 0 ? "all" : "some");
    expect_numbers("BIT_PACKED", kernels, runs, numbers, COUNT_OF(numbers));
}

int main(void) {
    arena scope = {.budget = memory_create()};
    for (isa_level isa = ISA_BASELINE; isa <= cpu_best_isa(); isa++) {
        ctx cx = {.settings = &(settings){.isa = isa}};
        const unpack_kernels *kernels = KERNELS(&cx, unpack_kernels);
        test_documented_bytes(kernels);
        for (unsigned width = 0; width <= 32; width++)
            test_width(&scope, kernels, width);
    }
    arena_free(&scope);
    memory_destroy(scope.budget);
    return test_finish();
}
