/* statement.c: runs one statement, and prints its answer. */
#include "cli/cli.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ROWS_AT_THE_PROMPT = 1000 };

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

hitherto_error *visit_strings(hitherto_result *result, size_t column, string_visitor visit, void *context) {
    struct ArrowArrayStream stream;
    hitherto_error *error = hitherto_read(result, HITHERTO_READ_AT_ONCE, &stream);
    if (error) return error;
    for (struct ArrowArray rows; stream.get_next(&stream, &rows) == 0 && rows.release; rows.release(&rows)) {
        const int32_t *offsets = rows.children[column]->buffers[1];
        const char *bytes = rows.children[column]->buffers[2];
        for (int64_t i = 0; i < rows.length; i++)
            visit(context, bytes + offsets[i], (size_t)(offsets[i + 1] - offsets[i]));
    }
    stream.release(&stream);
    return NULL;
}

static void print_for_people(void *context, const char *text, size_t size) {
    progress_stop(&((shell *)context)->progress);
    hitherto_print_text(stdout, text, size);
    if (size > 0 && text[size - 1] != '\n') putchar('\n');
}

/* Whatever reads a pipe may write on the terminal too, so the bar stays only while the rows go to a file. */
static bool print_data(void *context, const char *text, size_t size) {
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode)) progress_stop(&((shell *)context)->progress);
    hitherto_print_data(text, size);
    return !ferror(stdout);
}

static hitherto_error *print_answer(shell *sh, hitherto_result *result) {
    if (hitherto_kind_of(result) == HITHERTO_CHANGE) return NULL;
    if (hitherto_is_stream(result)) return run_stream(sh, result);
    if (!sh->as_table) return hitherto_write(result, sh->format, print_data, sh);
    if (hitherto_kind_of(result) == HITHERTO_EXPLANATION) return visit_strings(result, 0, print_for_people, sh);
    const char *grid;
    size_t size;
    hitherto_error *error =
        hitherto_show(result, sh->interactive ? MOST_ROWS_AT_THE_PROMPT : SIZE_MAX, 0, &grid, &size);
    if (!error) print_for_people(sh, grid, size);
    return error;
}

/* A signal ends a script, but only once the command has removed the files that it had half written. */
static hitherto_error *give_statement(shell *sh, const char *sql, size_t size, hitherto_result **out) {
    if (sh->interactive) return hitherto_sql(sh->connection, sql, size, out);
    signal_actions before;
    signals_catch(sh->connection, SIGNAL_ENDS_RUN | SIGNAL_MAY_BE_IGNORED, &before);
    hitherto_error *error = hitherto_sql(sh->connection, sql, size, out);
    int number = signals_restore(&before);
    if (number == 0) return error;
    progress_stop(&sh->progress);
    (void)raise(number);
    return error;
}

bool run_statement(shell *sh, const char *sql, size_t size) {
    if (sh->was_signalled) return true;
    double start = seconds_now();
    if (isatty(STDERR_FILENO)) progress_start(&sh->progress, sh->connection);
    hitherto_result *result;
    hitherto_error *error = give_statement(sh, sql, size, &result);
    if (!error) error = print_answer(sh, result);
    progress_stop(&sh->progress);
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    if (!written) complain("[TASK_WRITE_FAILED] Cannot write the answer: %s.", strerror(errno));
    clearerr(stdout);
    hitherto_result_free(result);
    if (!error && sh->interactive) (void)fprintf(stderr, "Time taken: %.3f seconds\n", seconds_now() - start);
    return check(error) && written;
}
