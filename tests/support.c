#include "support.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t passed, failed;

static void require_success(hitherto_error *error) {
    if (!error) return;
    (void)fprintf(stderr, "%s\n", error->message);
    abort();
}

char *test_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0) abort();
    va_end(arguments);
    return text;
}

hitherto_connection *test_connect(const char *settings) {
    hitherto_connection *connection;
    require_success(hitherto_connect(&connection));
    char *all = test_format("spark.sql.session.timeZone=UTC %s", settings), *rest;
    for (char *pair = strtok_r(all, " ", &rest); pair; pair = strtok_r(NULL, " ", &rest)) {
        char *key = strsep(&pair, "=");
        require_success(hitherto_set(connection, key, pair));
    }
    free(all);
    return connection;
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void remove_padding(char *line) {
    char *kept = line;
    for (const char *next = line; *next; next++) {
        while (*next == '|' && kept > line && kept[-1] == ' ')
            kept--;
        *kept++ = *next;
    }
    *kept = '\0';
}

static void write_rows(FILE *out, const char *grid, size_t size, bool sort_rows) {
    char *copy = strndup(grid, size), **lines = calloc(size, sizeof *lines), *rest;
    size_t count = 0;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        remove_padding(line);
        if (line[0] == '|') lines[count++] = line;
    }
    if (sort_rows && count > 1) qsort(lines + 1, count - 1, sizeof *lines, compare_lines);
    for (size_t i = 1; i < count; i++)
        (void)fprintf(out, "\n%s", lines[i]);
    free(lines);
    free(copy);
}

char *test_query(hitherto_connection *connection, const char *sql, bool sort_rows, char **message) {
    hitherto_result *result;
    const char *grid = NULL;
    size_t grid_size = 0, size;
    hitherto_error *error = hitherto_sql(connection, sql, strlen(sql), &result);
    if (!error) error = hitherto_show(result, INT32_MAX, 0, &grid, &grid_size);
    char *answer;
    FILE *out = open_memstream(&answer, &size);
    if (error) {
        (void)fprintf(out, "error %.*s", (int)strcspn(error->error_class, "."), error->error_class);
    } else {
        for (size_t i = 0; i < hitherto_column_count(result); i++)
            (void)fprintf(out, "%s%s: %s", i ? ", " : "", hitherto_column_name(result, i),
                          hitherto_column_type(result, i));
        write_rows(out, grid, grid_size, sort_rows);
    }
    (void)fclose(out);
    if (message) *message = error ? strdup(error->message) : NULL;
    hitherto_error_free(error);
    hitherto_result_free(result);
    return answer;
}

size_t test_draw(uint64_t *state, size_t bound) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % bound;
}

bool test_expect(const char *label, const char *expected, const char *got) {
    bool same = strcmp(expected, got) == 0;
    passed += same;
    failed += !same;
    if (!same) printf("FAILED %s\n-- expected\n%.2000s\n-- got\n%.2000s\n\n", label, expected, got);
    return same;
}

int test_finish(void) {
    printf("%zu passed, %zu failed\n", passed, failed);
    return failed > 0 || passed == 0;
}
