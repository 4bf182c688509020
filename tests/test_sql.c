/* test_sql.c: runs the SQL test files, each in every mode. tests/README.md has their format.
 * Usage: test_sql [--quick] [file...]. --quick runs the default mode alone. */
#include "support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TINY "hitherto.batchRows=3 hitherto.morselRows=5 "

static const char *const modes[] = {
    "",
    "hitherto.threads=1 hitherto.instructionSet=baseline hitherto.optimizer.disabledRules=all",
    TINY "hitherto.threads=4 hitherto.asof.method=sweep",
    TINY "hitherto.threads=1 hitherto.asof.method=partition hitherto.instructionSet=avx2",
    TINY "hitherto.threads=3 hitherto.asof.method=index_left hitherto.instructionSet=baseline",
    "hitherto.batchRows=64 hitherto.morselRows=64 hitherto.threads=2 hitherto.asof.method=index_right hitherto.instructionSet=avx2",
    TINY "hitherto.threads=2 hitherto.spillThreshold=400",
};

static char *read_file(const char *path) {
    FILE *file = fopen(path, "r");
    char *contents = NULL;
    size_t capacity = 0;
    if (!file || getdelim(&contents, &capacity, '\0', file) < 0) {
        perror(path);
        abort();
    }
    (void)fclose(file);
    return contents;
}

/* Ends `*rest` at the separator, and gives the part before it. */
static char *cut(char **rest, const char *separator) {
    char *start = *rest, *found = strstr(start, separator);
    *rest = found ? found + strlen(separator) : start + strlen(start);
    if (found) *found = '\0';
    return start;
}

static bool run_record(hitherto_connection *connection, char *record, const char *path, const char *mode) {
    while (record[0] == '#' || record[0] == '\n')
        cut(&record, "\n");
    if (!*record) return true;
    const char *heading = cut(&record, "\n"), *sql = cut(&record, "\n----\n");
    const char *expected = cut(&record, "\n\n");
    char *message, *got = test_query(connection, sql, !strstr(heading, "ordered"), &message);
    char *label = test_format("%s [%s]\n%s\n%s", path, mode, sql, message ? message : "");
    bool is_statement = strncmp(heading, "statement", strlen("statement")) == 0;
    bool passed = test_expect(label, expected, is_statement && !message ? "" : got);
    free(label);
    free(got);
    free(message);
    return passed;
}

static bool run_file(const char *path, const char *mode) {
    hitherto_connection *connection = test_connect(mode);
    char *contents = read_file(path), *rest = contents;
    for (size_t size = strlen(contents); size > 0 && contents[size - 1] == '\n';)
        contents[--size] = '\0';
    bool passed = true;
    while (*rest)
        passed &= run_record(connection, cut(&rest, "\n\n"), path, mode);
    free(contents);
    hitherto_close(connection);
    return passed;
}

int main(int argc, char **argv) {
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    glob_t files = {0};
    for (int i = 1 + quick; i < argc; i++)
        glob(argv[i], GLOB_NOCHECK | (files.gl_pathc ? GLOB_APPEND : 0), NULL, &files);
    if (files.gl_pathc == 0) glob("tests/sql/*/*.test", 0, NULL, &files);
    size_t mode_count = quick ? 1 : sizeof modes / sizeof *modes;
    for (size_t i = 0; i < files.gl_pathc; i++)
        for (size_t mode = 0; mode < mode_count && run_file(files.gl_pathv[i], modes[mode]);)
            mode++;
    globfree(&files);
    return test_finish();
}
