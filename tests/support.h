/* support.h: what the test programs share. Strings that these return are the caller's to free. */
#pragma once

#include "hitherto.h"

#include <stdbool.h>
#include <stdint.h>

/* A connection in UTC, with "key=value" settings that have spaces between them. */
hitherto_connection *test_connect(const char *settings);

/* The columns and rows of a statement as the SQL test files spell them, or "error CLASS".
 * `message`, unless it is NULL, gets the error's whole text, or NULL. */
char *test_query(hitherto_connection *connection, const char *sql, bool sort_rows, char **message);

char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A number below `bound` from a seeded sequence, which is the same everywhere. */
size_t test_draw(uint64_t *state, size_t bound);

/* Counts a check, and prints it if `got` is not `expected`. */
bool test_expect(const char *label, const char *expected, const char *got);

/* Prints the totals, and gives the exit status. */
int test_finish(void);
