/* sandbox.c: runs each input on a new connection, which has one folder, no broker and little memory.
 * A statement that runs long is interrupted, and one that goes on regardless is a fault. So is memory left in use. */
#include "fuzz.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

/* The clock counts CPU time, so that a busy machine changes nothing. */
enum { MEMORY_BYTES = 64 << 20, TICK_MICROSECONDS = 250000, MOST_TICKS = 40, MOST_ROWS_READ = 10000, ROWS_SHOWN = 50 };

const fuzz_target *const FUZZ_TARGETS[] = {&SQL_TARGET,
                                           &PARQUET_TARGET,
                                           &CSV_TARGET,
                                           &JSON_TARGET,
                                           &VARIANT_TARGET,
                                           &ARROW_TARGET,
                                           &DELTA_TARGET,
                                           &CHECKPOINT_TARGET,
#ifdef FUZZ_CONNECT
                                           &CONNECT_TARGET,
#endif
                                           NULL};

static struct sandbox {
    const fuzz_target *target;
    char project[PATH_MAX], folder[PATH_MAX];
    host_rules rules;
    arena lasting, passing;
    hitherto_connection *_Atomic watched;
    atomic_int ticks;
    void (*keep)(str seed);
} box;

void require(bool condition, const char *what) {
    if (condition) return;
    (void)fprintf(stderr, "fault: %s\n", what);
    abort();
}

static void require_success(hitherto_error *error) {
    require(!error, error ? error->message : "");
}

static void on_tick(int signal_number) {
    (void)signal_number;
    hitherto_connection *connection = box.watched;
    if (connection) hitherto_interrupt(connection);
    if (++box.ticks > MOST_TICKS) abort(); /* the statement ignores interrupts */
}

static void set_clock(suseconds_t period) {
    box.ticks = 0;
    struct itimerval every = {{0, period}, {0, period}};
    require(setitimer(ITIMER_PROF, &every, NULL) == 0, "the clock cannot be set");
}

static hitherto_connection *connect_within(void) {
    hitherto_connection *connection;
    require_success(host_connect(&box.rules, &connection));
    return connection;
}

static void run_trusted(void (*work)(hitherto_connection *connection)) {
    hitherto_connection *connection = connect_within();
    work(connection);
    hitherto_close(connection);
    arena_free(&box.passing);
}

static void add_setting(const char *name, const char *value) {
    require(PUSH(&box.lasting, &box.rules.settings, (option){str_of(name), str_of(value)}) == OK, "no memory");
}

void sandbox_open(const fuzz_target *target) {
    box = (struct sandbox){target, .rules.budget = memory_create()};
    box.lasting.budget = box.passing.budget = memory_create();
    const char *parent = getenv("TMPDIR");
    (void)snprintf(box.folder, sizeof box.folder, "%s/hitherto-fuzz-XXXXXX", parent ? parent : "/tmp");
    require(getcwd(box.project, sizeof box.project) && mkdtemp(box.folder) && chdir(box.folder) == 0, "no folder");
    runtime shared = {.budget = box.lasting.budget};
    ctx cx = {.runtime = &shared, .scratch.budget = shared.budget};
    require(access_allow_folder(&cx, &box.lasting, &box.rules.access, str_of(box.folder)) == OK, cx.error.message);
    arena_free(&cx.scratch);
    memory_set_limit(box.rules.budget, MEMORY_BYTES);
    add_setting("spark.sql.session.timeZone", "America/New_York");
    add_setting("hitherto.threads", "1");
    add_setting("hitherto.spillFolder", box.folder);
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    require(sigaction(SIGPROF, &action, NULL) == 0, "no clock");
    if (target->set_up) run_trusted(target->set_up);
}

void sandbox_close(void) {
    require(chdir(box.project) == 0, "the project's folder is gone");
    remove_tree(box.folder);
    arena_free(&box.lasting);
    memory_destroy(box.lasting.budget);
    memory_destroy(box.rules.budget);
}

void sandbox_run(str input) {
    hitherto_connection *connection = connect_within();
    box.watched = connection;
    set_clock(TICK_MICROSECONDS);
    box.target->run(connection, input);
    set_clock(0);
    box.watched = NULL;
    hitherto_close(connection);
    arena_free(&box.passing);
    require(memory_used(box.rules.budget) == 0, "memory is still in use");
}

void sandbox_make_seeds(void (*keep)(str seed)) {
    box.keep = keep;
    run_trusted(box.target->make_seeds);
}

arena *fuzz_scope(void) {
    return &box.passing;
}

void keep_seed(str seed) {
    box.keep(seed);
}

void keep_marked_seed(size_t choice, str rest) {
    text seed = {.scope = &box.passing};
    text_append_char(&seed, (char)choice);
    text_append(&seed, rest);
    keep_seed((str){seed.data, seed.size});
}

size_t take_choice(str *input, size_t count) {
    if (input->size == 0) return 0;
    size_t choice = (uint8_t)input->data[0] % count;
    *input = str_slice(*input, 1, input->size);
    return choice;
}

char *spell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *spelt;
    require(vasprintf(&spelt, format, arguments) >= 0, "no memory");
    va_end(arguments);
    require(arena_defer(&box.passing, free, spelt) == OK, "no memory");
    return spelt;
}

str_list project_files(const char *pattern) {
    str_list paths = {0};
    glob_t found = {0};
    (void)glob(spell("%s/%s", box.project, pattern), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        require(PUSH(&box.passing, &paths, str_of(spell("%s", found.gl_pathv[i]))) == OK, "no memory");
    globfree(&found);
    return paths;
}

str load_file(const char *path) {
    struct stat about = {0};
    FILE *in = fopen(path, "rbe");
    require(in && stat(path, &about) == 0, path);
    size_t size = (size_t)about.st_size;
    char *bytes;
    require(NEW(&box.passing, bytes, size + 1) == OK && fread(bytes, 1, size, in) == size && fclose(in) == 0, path);
    return (str){bytes, size};
}

void save_file(const char *path, str contents) {
    FILE *out = fopen(path, "wbe");
    require(out && (!contents.size || fwrite(contents.data, contents.size, 1, out) == 1) && fclose(out) == 0, path);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind;
    return walk->level == 0 && strcmp(path, ".") == 0 ? 0 : remove(path);
}

void remove_tree(const char *path) {
    (void)nftw(path, remove_entry, MAX_FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS);
}

bool tolerate(hitherto_error *error) {
    if (!error) return true;
    require(*error->error_class && strcmp(error->error_class, "INTERNAL_ERROR") != 0, error->message);
    hitherto_error_free(error);
    return false;
}

static bool read_as_arrow(hitherto_result *result) {
    struct ArrowArrayStream rows;
    if (!tolerate(hitherto_read(result, 0, &rows))) return false;
    int64_t count = 0;
    for (struct ArrowArray next; count < MOST_ROWS_READ && !rows.get_next(&rows, &next) && next.release;) {
        count += next.length;
        next.release(&next);
    }
    rows.release(&rows);
    return true;
}

bool read_result(hitherto_result *result) {
    bool is_read = tolerate(hitherto_show(result, ROWS_SHOWN, 0, &(const char *){0}, &(size_t){0}));
    is_read = is_read && read_as_arrow(result);
    hitherto_result_free(result);
    return is_read;
}

bool run_sql(hitherto_connection *connection, str sql) {
    hitherto_result *result;
    return tolerate(hitherto_sql(connection, sql.data, sql.size, &result)) && read_result(result);
}

void require_sql(hitherto_connection *connection, const char *sql) {
    hitherto_result *result;
    require_success(hitherto_sql(connection, sql, strlen(sql), &result));
    hitherto_result_free(result);
}
