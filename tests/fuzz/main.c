/* main.c: libFuzzer's way in. Run from the project's folder: fuzzer --target=NAME [libFuzzer's flags] CORPUS
 * Paths must be absolute. With --seeds=FOLDER, it writes the target's seeds there and ends. */
#include "fuzz.h"

#include <stdlib.h>

static const char *seed_folder;

static const char *find_flag(char **arguments, const char *start) {
    for (; *arguments; arguments++)
        if (strncmp(*arguments, start, strlen(start)) == 0) return *arguments + strlen(start);
    return NULL;
}

static void save_seed(str seed) {
    static size_t count;
    save_file(spell("%s/seed-%zu", seed_folder, count++), seed);
}

void describe_report(const char **kind, const char **message, const char **file, unsigned *line, unsigned *column,
                     char **address) __asm__("__ubsan_get_current_report_data");
void on_report(void) __asm__("__ubsan_on_report");

/* NULL + 0 is printed, and is no fault: GCC and Clang both define it. */
__attribute__((visibility("default"))) void on_report(void) {
    const char *kind, *message, *file;
    describe_report(&kind, &message, &file, &(unsigned){0}, &(unsigned){0}, &(char *){0});
    if (strcmp(kind, "nullptr-with-offset") != 0) require(false, spell("%s in %s", message, file));
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count;
    const char *name = find_flag(*arguments, "--target=");
    const fuzz_target *const *target = FUZZ_TARGETS;
    while (name && *target && strcmp((*target)->name, name) != 0)
        target++;
    require(name && *target, "--target must name a target");
    sandbox_open(*target);
    require(atexit(sandbox_close) == 0, "no memory");
    seed_folder = find_flag(*arguments, "--seeds=");
    if (!seed_folder) return 0;
    sandbox_make_seeds(save_seed);
    exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sandbox_run((str){(const char *)data, size});
    return 0;
}
