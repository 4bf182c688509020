/* main.c: the command line. Settings apply first, and then -e and -f run in the order given. */
#include "cli/cli.h"
#include "server/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char USAGE[] =
    "Usage: hitherto [OPTION]...\n"
    "Runs Spark SQL from -e, -f or standard input, or at a prompt.\n"
    "'hitherto asof --help' tells how to join two files without SQL.\n"
    "'hitherto pipelines --help' tells of declarative pipelines.\n"
    "'hitherto serve --help' tells of the Spark Connect server.\n"
    "\n"
    "  -e SQL                 run these statements\n"
    "  -f FILE                run the statements in a file\n"
    "  --format FORMAT        table (the default), csv or json\n"
    "  --conf KEY=VALUE       change a setting, as SET does\n"
    "  --warehouse DIR        keep tables and views in DIR, not in memory\n"
    "  --threads N            use N threads, not one for each CPU\n"
    "  --memory-limit SIZE    use at most this much memory, such as 4GB\n"
    "  -h, --help             print this\n"
    "  --version              print the version\n"
    "\n"
    "For queries that read a STREAM:\n"
    "  --output-mode MODE     append (the default), update or complete\n"
    "  --trigger WHEN         real-time (the default), available-now, or such as '5 seconds'\n"
    "  --checkpoint DIR       keep state there, and go on from it\n"
    "  --idle-timeout TIME    stop waiting for an input that is silent this long\n"
    "  --sink NAME            write to delta or kafka, not to standard output\n"
    "  --option KEY=VALUE     an option of the sink\n"
    "\n"
    "Examples:\n"
    "  hitherto -e \"SELECT * FROM 'trades.csv' LIMIT 5\"\n"
    "  hitherto -e \"SELECT t.*, q.bid FROM 'trades.csv' t LEFT ASOF JOIN 'quotes/*.parquet' q\n"
    "               MATCH_CONDITION (t.ts >= q.ts) ON t.symbol = q.symbol\"\n"
    "  hitherto -e \"COPY (SELECT * FROM 'trades.csv') TO 'trades.parquet'\"\n"
    "  hitherto -e \"DESCRIBE FUNCTION EXTENDED date_trunc\"\n";

enum {
    OPTION_FORMAT = 256,
    OPTION_CONF,
    OPTION_WAREHOUSE,
    OPTION_THREADS,
    OPTION_MEMORY_LIMIT,
    OPTION_VERSION,
    OPTION_OUTPUT_MODE,
    OPTION_TRIGGER,
    OPTION_CHECKPOINT,
    OPTION_IDLE_TIMEOUT,
    OPTION_SINK,
    OPTION_SINK_OPTION
};

static int next_option(int argc, char **argv) {
    static const struct option long_options[] = {
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"conf", required_argument, NULL, OPTION_CONF},
        {"warehouse", required_argument, NULL, OPTION_WAREHOUSE},
        {"threads", required_argument, NULL, OPTION_THREADS},
        {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
        {"output-mode", required_argument, NULL, OPTION_OUTPUT_MODE},
        {"trigger", required_argument, NULL, OPTION_TRIGGER},
        {"checkpoint", required_argument, NULL, OPTION_CHECKPOINT},
        {"idle-timeout", required_argument, NULL, OPTION_IDLE_TIMEOUT},
        {"sink", required_argument, NULL, OPTION_SINK},
        {"option", required_argument, NULL, OPTION_SINK_OPTION},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, OPTION_VERSION},
        {0},
    };
    return getopt_long(argc, argv, "+:e:f:h", long_options, NULL);
}

static bool refuse(const char *fault, const char *argument) {
    return complain("[INVALID_ARGUMENT] %s: %s\nTry 'hitherto --help'.", fault, argument);
}

static bool choose_format(shell *sh, const char *name) {
    sh->as_table = strcmp(name, "table") == 0;
    sh->format = strcmp(name, "json") == 0 ? HITHERTO_JSON : HITHERTO_CSV;
    if (sh->as_table || sh->format == HITHERTO_JSON || strcmp(name, "csv") == 0) return true;
    return refuse_unknown("hitherto", "format", name, "table csv json");
}

static bool change_setting(shell *sh, char *pair) {
    char *equals = strchr(pair, '=');
    if (!equals) return refuse("--conf needs KEY=VALUE", pair);
    *equals = '\0';
    return check(hitherto_set(sh->connection, pair, equals + 1));
}

static bool add_sink_option(shell *sh, char *pair) {
    char *equals = strchr(pair, '=');
    if (!equals) return refuse("--option needs KEY=VALUE", pair);
    *equals = '\0';
    if (sh->stream.sink.option_count == MAX_SINK_OPTIONS) return refuse("There are too many options", pair);
    sh->sink_options[sh->stream.sink.option_count++] = (hitherto_option){pair, equals + 1};
    return true;
}

static bool keep_value(const char **place) {
    *place = optarg;
    return true;
}

static bool apply_option(shell *sh, int option, const char *written) {
    switch (option) {
    case OPTION_FORMAT: return choose_format(sh, optarg);
    case OPTION_CONF: return change_setting(sh, optarg);
    case OPTION_WAREHOUSE: return check(hitherto_set(sh->connection, "spark.sql.warehouse.dir", optarg));
    case OPTION_THREADS: return check(hitherto_set(sh->connection, "hitherto.threads", optarg));
    case OPTION_MEMORY_LIMIT: return check(hitherto_set(sh->connection, "hitherto.memoryLimit", optarg));
    case OPTION_OUTPUT_MODE: return keep_value(&sh->stream.output_mode);
    case OPTION_TRIGGER: return keep_value(&sh->stream.trigger);
    case OPTION_CHECKPOINT: return keep_value(&sh->stream.checkpoint);
    case OPTION_IDLE_TIMEOUT: return keep_value(&sh->stream.idle_timeout);
    case OPTION_SINK: return keep_value(&sh->stream.sink.name);
    case OPTION_SINK_OPTION: return add_sink_option(sh, optarg);
    case ':': return refuse("This option needs a value", written);
    case '?': return refuse_unknown("hitherto", "option", written, USAGE);
    default: return true;
    }
}

static bool run_file(shell *sh, const char *path) {
    int input = open(path, O_RDONLY | O_CLOEXEC);
    if (input < 0) return complain("[PATH_NOT_FOUND] Cannot open %s: %s.", path, strerror(errno));
    bool succeeded = script_read(sh, input, path);
    close(input);
    return succeeded;
}

static bool run_scripts(shell *sh, int argc, char **argv) {
    optind = 0;
    for (int option; (option = next_option(argc, argv)) != -1;) {
        if (option == 'e' && !(script_feed(sh, optarg, strlen(optarg)) && script_finish(sh))) return false;
        if (option == 'f' && !run_file(sh, optarg)) return false;
    }
    return true;
}

static bool refuse_word(const char *word) {
    if (strcmp(word, "serve") == 0 || strcmp(word, "pipelines") == 0)
        return refuse("This command goes before its options", word);
    char meant[SUGGESTION_BYTES];
    hitherto_suggest(word, strlen(word), "asof pipelines serve --help --version", meant, sizeof meant);
    return complain(
        "[INVALID_ARGUMENT] Unknown command: %s.%s\nSQL goes after -e, and a file of SQL after -f. Try 'hitherto --help'.",
        word, meant);
}

static bool run(shell *sh, int argc, char **argv) {
    bool has_scripts = false;
    for (int at = 1, option; (option = next_option(argc, argv)) != -1; at = optind) {
        if (option == 'h') return fputs(USAGE, stdout) >= 0;
        if (option == OPTION_VERSION) return printf("hitherto %s\n", hitherto_version()) >= 0;
        if (!apply_option(sh, option, argv[at])) return false;
        has_scripts |= option == 'e' || option == 'f';
    }
    if (optind < argc && !has_scripts && strcmp(argv[optind], "asof") == 0)
        return run_asof(sh, argc - optind, argv + optind);
    if (optind < argc) return refuse_word(argv[optind]);
    if (has_scripts) return run_scripts(sh, argc, argv);
    return isatty(STDIN_FILENO) ? run_prompt(sh) : script_read(sh, STDIN_FILENO, "standard input");
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "serve") == 0) return serve_main(argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "pipelines") == 0) return pipelines_main(argc - 1, argv + 1);
    shell sh = {.as_table = true};
    bool succeeded = check(hitherto_connect(&sh.connection)) && run(&sh, argc, argv);
    free(sh.pending);
    hitherto_close(sh.connection);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
