/* fuzz.h: the fuzz targets, and the sandbox that they run in. A fault aborts the process. */
#pragma once

#include "api/host.h"

typedef struct fuzz_target {
    const char *name;
    void (*run)(hitherto_connection *connection, str input);
    void (*make_seeds)(hitherto_connection *connection); /* calls keep_seed with each */
    void (*set_up)(hitherto_connection *connection);     /* optional: writes the files that every input needs */
} fuzz_target;

extern const fuzz_target SQL_TARGET, PARQUET_TARGET, CSV_TARGET, JSON_TARGET, VARIANT_TARGET, ARROW_TARGET,
    DELTA_TARGET, CHECKPOINT_TARGET, CONNECT_TARGET;
extern const fuzz_target *const FUZZ_TARGETS[]; /* ends with NULL */

/* sandbox.c. While it is open, the working folder is a new one, and connections can reach nothing else. */
void sandbox_open(const fuzz_target *target);
void sandbox_close(void);
void sandbox_run(str input);
void sandbox_make_seeds(void (*keep)(str seed));

/* For targets. What these give lasts until the input or the seeds are done with. */
arena *fuzz_scope(void);
void keep_seed(str seed);
void keep_marked_seed(size_t choice, str rest);
size_t take_choice(str *input, size_t count); /* by the first byte */
str_list project_files(const char *pattern);
str load_file(const char *path);
void save_file(const char *path, str contents);
void remove_tree(const char *path);
char *spell(const char *format, ...) PRINTF_LIKE(1);
void require(bool condition, const char *what);

/* These accept any failure but an internal one, and say whether there was none. */
bool tolerate(hitherto_error *error);
bool read_result(hitherto_result *result); /* and free it */
bool run_sql(hitherto_connection *connection, str sql);

void require_sql(hitherto_connection *connection, const char *sql);

/* formats.c */
void drop_page_checksums(str parquet);
