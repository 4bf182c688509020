/* pipelines.c: `hitherto pipelines`. A pipeline with Python files is handed over to the Python package. */
#include "cli/spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char USAGE[] =
    "Usage: hitherto pipelines init --name NAME\n"
    "       hitherto pipelines run | dry-run [OPTION]...\n"
    "Keeps the tables that SQL and Python files define up to date. init makes a project to start\n"
    "from, dry-run checks it, and run brings its tables up to date.\n"
    "\n"
    "  --spec FILE            the spec, and not the nearest spark-pipeline.yml\n"
    "  --refresh A,B          bring only these datasets up to date\n"
    "  --full-refresh A,B     empty these, and fill them from the start\n"
    "  --full-refresh-all     do that to all\n"
    "  --continuous           keep running until Ctrl-C\n"
    "  --warehouse DIR        keep tables in DIR, not in spark-warehouse beside the spec\n"
    "  --conf KEY=VALUE       change a setting, as SET does\n"
    "  --threads N            use N threads, not one for each CPU\n"
    "  --memory-limit SIZE    use at most this much memory, such as 4GB\n"
    "\n"
    "Example:\n"
    "  hitherto pipelines init --name demo && cd demo && hitherto pipelines run\n";

static const char COMMAND[] = "hitherto pipelines";

#define NEEDS_PACKAGE "[UNSUPPORTED_FEATURE] %s is Python, which needs python3 with the package hitherto installed."

typedef struct command_line {
    const char *name, *spec;
    word_list settings, refresh, full_refresh;
    hitherto_run_options run;
} command_line;

static bool add_setting(word_list *settings, const char *name, const char *value) {
    return words_add(settings, "%s", name) && words_add(settings, "%s", value);
}

/* The spec's folder is about to become the current one. */
static bool add_warehouse(word_list *settings, const char *path) {
    if (*path == '/' || strncmp(path, "file:", strlen("file:")) == 0)
        return add_setting(settings, WAREHOUSE_SETTING, path);
    char *folder = getcwd(NULL, 0);
    if (!folder) return complain("[PATH_NOT_FOUND] Cannot find the current folder: %s.", strerror(errno));
    bool is_added = words_add(settings, WAREHOUSE_SETTING) && words_add(settings, "%s/%s", folder, path);
    free(folder);
    return is_added;
}

static bool add_setting_option(word_list *settings, int option) {
    hitherto_option given;
    if (!read_setting_option(COMMAND, option, &given)) return false;
    if (strcasecmp(given.name, WAREHOUSE_SETTING) == 0) return add_warehouse(settings, given.value);
    return add_setting(settings, given.name, given.value);
}

static bool add_names(word_list *names, char *listed) {
    if (!*listed) return words_add(names, "%s", listed);
    for (char *name; (name = strsep(&listed, ","));)
        if (*name && !words_add(names, "%s", name)) return false;
    return true;
}

static const struct option LONG_OPTIONS[] = {
    SETTING_OPTIONS,
    VALUED_OPTION("name", 'n'),
    VALUED_OPTION("spec", 's'),
    VALUED_OPTION("refresh", 'r'),
    VALUED_OPTION("full-refresh", 'f'),
    {"full-refresh-all", no_argument, NULL, 'a'},
    {"continuous", no_argument, NULL, 'k'},
    {0},
};

static bool apply_option(command_line *out, int option, const char *written) {
    switch (option) {
    case 'n': out->name = optarg; return true;
    case 's': out->spec = optarg; return true;
    case 'a': out->run.full_refresh_all = true; return true;
    case 'k': out->run.continuous = true; return true;
    case 'r': return add_names(&out->refresh, optarg);
    case 'f': return add_names(&out->full_refresh, optarg);
    case ':':
    case '?': return refuse_option(COMMAND, option, written, LONG_OPTIONS);
    default: return add_setting_option(&out->settings, option);
    }
}

static bool read_options(int argc, char **argv, command_line *out) {
    for (int at = 1, option; (option = getopt_long(argc, argv, "+:", LONG_OPTIONS, NULL)) != -1; at = optind)
        if (!apply_option(out, option, argv[at])) return false;
    return optind == argc || refuse_argument(COMMAND, "This is no option", argv[optind]);
}

static bool print_event(void *context, const char *sentence, size_t size) {
    char moment[sizeof "2000-01-01 00:00:00: "];
    (void)context;
    if (strftime(moment, sizeof moment, "%F %T: ", localtime(&(time_t){time(NULL)}))) (void)fputs(moment, stdout);
    hitherto_print_text(stdout, sentence, size);
    (void)putchar('\n');
    (void)fflush(stdout);
    return true;
}

static bool add_file(hitherto_pipeline *pipeline, const char *path) {
    FILE *input = fopen(path, "rbe");
    if (!input) return complain("[PATH_NOT_FOUND] Cannot open %s: %s.", path, strerror(errno));
    char *sql = NULL;
    ssize_t size = getdelim(&sql, &(size_t){0}, '\0', input);
    bool succeeded;
    if (ferror(input))
        succeeded = complain("[FAILED_READ_FILE] Cannot read %s: %s.", path, strerror(errno));
    else if (size > 0 && sql[size - 1] == '\0')
        succeeded = complain("[FAILED_READ_FILE] %s has NUL bytes, as UTF-16 does. Save it as UTF-8.", path);
    else
        succeeded = size < 0 || check(hitherto_pipeline_add_sql(pipeline, path, sql, (size_t)size));
    free(sql);
    (void)fclose(input);
    return succeeded;
}

static bool run_until_signal(hitherto_connection *connection, hitherto_pipeline *pipeline,
                             const hitherto_run_options *options) {
    signal_actions before;
    signals_catch(connection, SIGNAL_ENDS_RUN, &before);
    hitherto_error *error = hitherto_pipeline_run(pipeline, options);
    signals_restore(&before);
    return check(options->continuous ? unless_canceled(error) : error);
}

static bool run_here(const pipeline_spec *spec, word_list settings, const command_line *given) {
    hitherto_connection *connection;
    hitherto_pipeline *pipeline = NULL;
    hitherto_run_options options = given->run;
    options.storage = spec->storage;
    options.refresh = (const char *const *)given->refresh.items;
    options.full_refresh = (const char *const *)given->full_refresh.items;
    options.report = print_event;
    bool succeeded = check(hitherto_connect(&connection));
    for (size_t i = 0; i < settings.count && succeeded; i += 2)
        succeeded = check(hitherto_set(connection, settings.items[i], settings.items[i + 1]));
    succeeded = succeeded && check(hitherto_pipeline_create(connection, spec->schema, NULL, &pipeline));
    for (size_t i = 0; i < spec->files.count && succeeded; i++)
        succeeded = add_file(pipeline, spec->files.items[i]);
    succeeded = succeeded && run_until_signal(connection, pipeline, &options);
    hitherto_pipeline_free(pipeline);
    hitherto_close(connection);
    return succeeded;
}

static bool add_each(word_list *out, const char *prefix, word_list words) {
    for (size_t i = 0; i < words.count; i++)
        if (!words_add(out, "%s%s", prefix, words.items[i])) return false;
    return true;
}

/* The first argument after the program is what to say if the package is missing. */
static bool run_in_python(const pipeline_spec *spec, word_list settings, const command_line *given, const char *file) {
    static const char PROGRAM[] = "import sys\n"
                                  "refusal = sys.argv.pop(1)\n"
                                  "try:\n"
                                  "    from hitherto.pipelines._shell import main\n"
                                  "except ImportError:\n"
                                  "    sys.exit(refusal)\n"
                                  "main()\n";
    word_list words = {0};
    bool is_ready = words_add(&words, "python3") && words_add(&words, "-c") && words_add(&words, "%s", PROGRAM) &&
                    words_add(&words, NEEDS_PACKAGE, file) && words_add(&words, "--storage=%s", spec->storage) &&
                    (!spec->schema || words_add(&words, "--schema=%s", spec->schema)) &&
                    (!given->run.full_refresh_all || words_add(&words, "--full-refresh-all")) &&
                    (!given->run.dry || words_add(&words, "--dry")) &&
                    (!given->run.continuous || words_add(&words, "--continuous")) &&
                    add_each(&words, "--files=", spec->files) && add_each(&words, "--settings=", settings) &&
                    add_each(&words, "--refresh=", given->refresh) &&
                    add_each(&words, "--full-refresh=", given->full_refresh);
    if (is_ready && execvp(words.items[0], words.items) != 0) complain(NEEDS_PACKAGE, file);
    words_free(&words);
    return false;
}

static const char *first_python_file(word_list files) {
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(strrchr(files.items[i], '.'), ".py") == 0) return files.items[i];
    return NULL;
}

static bool run_spec(const command_line *given) {
    pipeline_spec spec = {0};
    word_list settings = {0};
    bool succeeded = spec_load(given->spec, &spec) && add_setting(&settings, WAREHOUSE_SETTING, "spark-warehouse") &&
                     add_each(&settings, "", spec.settings) && add_each(&settings, "", given->settings);
    const char *python_file = first_python_file(spec.files);
    if (succeeded)
        succeeded = python_file ? run_in_python(&spec, settings, given, python_file) : run_here(&spec, settings, given);
    words_free(&settings);
    spec_free(&spec);
    return succeeded;
}

static bool run_subcommand(int argc, char **argv, command_line *given) {
    for (int i = 0; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) return fputs(USAGE, stdout) >= 0;
    if (argc == 0) return complain("[INVALID_ARGUMENT] Say init, run or dry-run.\n%s", USAGE);
    bool creates = strcmp(argv[0], "init") == 0;
    given->run.dry = strcmp(argv[0], "dry-run") == 0;
    if (!creates && !given->run.dry && strcmp(argv[0], "run") != 0)
        return refuse_unknown(COMMAND, "command", argv[0], "init run dry-run");
    if (!read_options(argc, argv, given)) return false;
    if (creates != (given->name != NULL))
        return complain("[INVALID_ARGUMENT] init needs --name, and nothing else takes it.");
    return creates ? spec_create(given->name) : run_spec(given);
}

int pipelines_main(int argc, char **argv) {
    command_line given = {0};
    bool succeeded = run_subcommand(argc - 1, argv + 1, &given);
    words_free(&given.settings);
    words_free(&given.refresh);
    words_free(&given.full_refresh);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
