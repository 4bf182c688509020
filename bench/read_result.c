/* read_result.c: times a query through the C interface, to its last Arrow array. Usage: read_result SQL RUNS
 * Prints the best time in seconds, and the rows. */
#include "hitherto.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void require(hitherto_error *error) {
    if (!error) return;
    (void)fprintf(stderr, "%s\n", error->message);
    exit(EXIT_FAILURE);
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static long long count_rows(hitherto_connection *connection, const char *sql) {
    hitherto_result *result;
    struct ArrowArrayStream stream;
    struct ArrowArray rows;
    long long count = 0;
    require(hitherto_sql(connection, sql, strlen(sql), &result));
    require(hitherto_read(result, HITHERTO_READ_AT_ONCE, &stream));
    while (stream.get_next(&stream, &rows) == 0 && rows.release) {
        count += rows.length;
        rows.release(&rows);
    }
    stream.release(&stream);
    hitherto_result_free(result);
    return count;
}

int main(int argc, char **argv) {
    if (argc != 3) return EXIT_FAILURE;
    hitherto_connection *connection;
    double best = INFINITY;
    long long rows = 0;
    require(hitherto_connect(&connection));
    for (long run = strtol(argv[2], NULL, 10); run > 0; run--) {
        double start = seconds_now();
        rows = count_rows(connection, argv[1]);
        best = fmin(best, seconds_now() - start);
    }
    printf("%.9f %lld\n", best, rows);
    hitherto_close(connection);
    return EXIT_SUCCESS;
}
