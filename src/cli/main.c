/* main.c: the command line. Settings apply first, and then -e and -f run in the order given. */
#include "cli/cli.h"
#include "server/serve.h"

#include <errno.h>
#include <fcntl.h>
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
    OPTION_VERSION = FIRST_OWN_OPTION,
    OPTION_OUTPUT_MODE,
    OPTION_TRIGGER,
    OPTION_CHECKPOINT,
    OPTION_IDLE_TIMEOUT,
    OPTION_SINK,
    OPTION_SINK_OPTION
};

static const struct option LONG_OPTIONS[] = {
    SHELL_OPTIONS,
    VALUED_OPTION("output-mode", OPTION_OUTPUT_MODE),
    VALUED_OPTION("trigger", OPTION_TRIGGER),
    VALUED_OPTION("checkpoint", OPTION_CHECKPOINT),
    VALUED_OPTION("idle-timeout", OPTION_IDLE_TIMEOUT),
    VALUED_OPTION("sink", OPTION_SINK),
    VALUED_OPTION("option", OPTION_SINK_OPTION),
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

static int next_option(int argc, char **argv) {
    return getopt_long(argc, argv, "+:e:f:h", LONG_OPTIONS, NULL);
}

static bool add_sink_option(shell *sh, char *pair) {
    const char *value;
    if (!split_pair("hitherto", pair, &value)) return false;
    if (sh->stream.sink.option_count == MAX_SINK_OPTIONS)
        return complain("[LIMIT_EXCEEDED] A sink can have at most %d options.", MAX_SINK_OPTIONS);
    sh->sink_options[sh->stream.sink.option_count++] = (hitherto_option){pair, value};
    return true;
}

static bool keep_value(const char **place) {
    *place = optarg;
    return true;
}

static bool apply_option(shell *sh, int option, const char *written) {
    switch (option) {
    case OPTION_OUTPUT_MODE: return keep_value(&sh->stream.output_mode);
    case OPTION_TRIGGER: return keep_value(&sh->stream.trigger);
    case OPTION_CHECKPOINT: return keep_value(&sh->stream.checkpoint);
    case OPTION_IDLE_TIMEOUT: return keep_value(&sh->stream.idle_timeout);
    case OPTION_SINK: return keep_value(&sh->stream.sink.name);
    case OPTION_SINK_OPTION: return add_sink_option(sh, optarg);
    case 'e':
    case 'f': return true; /* they run later */
    case ':':
    case '?': return refuse_option("hitherto", option, written, LONG_OPTIONS);
    default: return apply_shell_option(sh, option);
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
        return refuse_argument("hitherto", "This command goes before its options", word);
    if (strcmp(word, "asof") == 0) return refuse_argument("hitherto", "This command takes no -e or -f", word);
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
    if (optind < argc && strcmp(argv[optind], "help") == 0) return fputs(USAGE, stdout) >= 0;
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
