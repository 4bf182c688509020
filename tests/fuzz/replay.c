/* replay.c: runs each target, without libFuzzer, on the inputs that once broke it and on some of its seeds. */
#include "fuzz.h"

#include <stdio.h>

enum { SEEDS_REPLAYED = 40 };

static arena kept;
static str_list inputs;

static void keep_input(str input) {
    require(str_copy(&kept, input, &input) == OK && PUSH(&kept, &inputs, input) == OK, "no memory");
}

int main(void) {
    kept.budget = memory_create();
    for (const fuzz_target *const *target = FUZZ_TARGETS; *target; target++) {
        sandbox_open(*target);
        str_list findings = project_files(spell("tests/fuzz/findings/%s/*", (*target)->name));
        for (size_t i = 0; i < findings.count; i++)
            keep_input(load_file(findings.items[i].data));
        sandbox_make_seeds(keep_input);
        size_t seed_count = inputs.count - findings.count;
        require(seed_count > 0, "a target has no seeds");
        printf("%s: %zu findings, %zu seeds\n", (*target)->name, findings.count, seed_count);
        (void)fflush(stdout);
        for (size_t i = 0; i < inputs.count; i += i < findings.count ? 1 : divide_up(seed_count, SEEDS_REPLAYED))
            sandbox_run(inputs.items[i]);
        sandbox_close();
        arena_free(&kept);
        inputs = (str_list){0};
    }
    memory_destroy(kept.budget);
    return 0;
}
