/* asof.c: `hitherto asof`, an as-of join of two files for those who would rather not write its SQL. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char USAGE[] =
    "Usage: hitherto asof LEFT_FILE RIGHT_FILE --on COLUMN [OPTION]...\n"
    "Gives each row of the left file the closest row of the right one. Neither needs to be sorted.\n"
    "\n"
    "  --on COLUMN            the time; write LEFT=RIGHT if the files name it differently\n"
    "  --by COLUMN            a key that must be equal, in the same way; may be repeated\n"
    "  --direction WAY        backward (the default), forward or nearest\n"
    "  --tolerance DISTANCE   the farthest that a match may be, such as 10 or '5 seconds'\n"
    "  --no-exact-matches     pass over rows at the very same time\n"
    "  -o, --output FILE      write there, in the format that its name suggests\n"
    "  --format FORMAT        or else print a table (the default), csv or json\n"
    "\n"
    "--conf, --threads and --memory-limit are as in 'hitherto --help'.\n"
    "\n"
    "Example:\n"
    "  hitherto asof trades.csv quotes.parquet --on ts --by symbol --tolerance '1 second'\n";

enum { LEFT, RIGHT, SIDE_COUNT };
enum { OPTION_ON = FIRST_OWN_OPTION, OPTION_BY, OPTION_DIRECTION, OPTION_TOLERANCE, OPTION_STRICT };

typedef struct column_pair {
    const char *names[SIDE_COUNT];
} column_pair;

typedef struct request {
    char **files;
    column_pair pairs[1 + MAX_ASOF_KEYS]; /* the time, then the keys */
    size_t pair_count;
    const char *direction, *tolerance, *output;
    bool strict, wants_help;
    hitherto_result *tables[SIDE_COUNT];
} request;

static const char COMMAND[] = "hitherto asof";

static const struct option LONG_OPTIONS[] = {
    SHELL_OPTIONS,
    VALUED_OPTION("on", OPTION_ON),
    VALUED_OPTION("by", OPTION_BY),
    VALUED_OPTION("direction", OPTION_DIRECTION),
    VALUED_OPTION("tolerance", OPTION_TOLERANCE),
    VALUED_OPTION("output", 'o'),
    {"no-exact-matches", no_argument, NULL, OPTION_STRICT},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static column_pair read_pair(char *written) {
    char *equals = strchr(written, '=');
    if (equals) *equals = '\0';
    return (column_pair){{written, equals ? equals + 1 : written}};
}

static bool take_option(shell *sh, request *asked, int option, const char *written) {
    switch (option) {
    case OPTION_ON: asked->pairs[0] = read_pair(optarg); break;
    case OPTION_BY:
        if (asked->pair_count > MAX_ASOF_KEYS) return refuse_argument(COMMAND, "There are too many keys", optarg);
        asked->pairs[asked->pair_count++] = read_pair(optarg);
        break;
    case OPTION_DIRECTION: asked->direction = optarg; break;
    case OPTION_TOLERANCE: asked->tolerance = optarg; break;
    case OPTION_STRICT: asked->strict = true; break;
    case 'o': asked->output = optarg; break;
    case 'h': asked->wants_help = true; break;
    case ':':
    case '?': return refuse_option(COMMAND, option, written, LONG_OPTIONS);
    default: return apply_shell_option(sh, option);
    }
    return true;
}

static const char *comparison_of(const request *asked) {
    if (strcmp(asked->direction, "backward") == 0) return asked->strict ? ">" : ">=";
    if (strcmp(asked->direction, "forward") == 0) return asked->strict ? "<" : "<=";
    return strcmp(asked->direction, "nearest") == 0 ? "NEAREST" : NULL;
}

static bool read_request(shell *sh, int argc, char **argv, request *out) {
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, ":o:h", LONG_OPTIONS, NULL)) != -1;)
        if (!take_option(sh, out, option, argv[optind - 1])) return false;
    out->files = argv + optind;
    if (out->wants_help) return true;
    if (argc - optind != SIDE_COUNT) return refuse_argument(COMMAND, "This needs two files", "asof");
    if (!out->pairs[0].names[LEFT]) return refuse_argument(COMMAND, "This option is needed", "--on");
    return comparison_of(out) || refuse_unknown(COMMAND, "direction", out->direction, "backward forward nearest");
}

static void write_string(FILE *sql, const char *text) {
    (void)fputc('\'', sql);
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\') (void)fputc('\\', sql);
        (void)fputc(*text, sql);
    }
    (void)fputc('\'', sql);
}

static void write_name(FILE *sql, const char *before, const char *name, const char *suffix) {
    (void)fprintf(sql, "%s`", before);
    for (; *name; name++) {
        if (*name == '`') (void)fputc('`', sql);
        (void)fputc(*name, sql);
    }
    (void)fprintf(sql, "%s`", suffix);
}

static bool is_merged(const request *asked, const char *name) {
    for (const column_pair *pair = asked->pairs; pair < asked->pairs + asked->pair_count; pair++)
        if (strcasecmp(pair->names[LEFT], name) == 0 && strcasecmp(pair->names[RIGHT], name) == 0) return true;
    return false;
}

static bool has_column(const hitherto_result *table, const char *name) {
    for (size_t i = 0; i < hitherto_column_count(table); i++)
        if (strcasecmp(hitherto_column_name(table, i), name) == 0) return true;
    return false;
}

/* As in pandas: a time or key that both name alike comes once, and other names that both have get suffixes. */
static void write_columns(FILE *sql, const request *asked) {
    static const char *const suffixes[] = {"_x", "_y"}, *const qualifiers[] = {"l.", "r."};
    for (size_t side = 0, written = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < hitherto_column_count(asked->tables[side]); i++) {
            const char *name = hitherto_column_name(asked->tables[side], i);
            if (side == RIGHT && is_merged(asked, name)) continue;
            (void)fputs(written++ ? ", " : "SELECT ", sql);
            write_name(sql, qualifiers[side], name, "");
            if (!is_merged(asked, name) && has_column(asked->tables[!side], name))
                write_name(sql, " AS ", name, suffixes[side]);
        }
    }
}

static void write_comparison(FILE *sql, column_pair pair, const char *comparison) {
    write_name(sql, "l.", pair.names[LEFT], "");
    (void)fprintf(sql, " %s ", comparison);
    write_name(sql, "r.", pair.names[RIGHT], "");
}

static void write_tolerance(FILE *sql, const char *distance) {
    bool is_number = *distance && distance[strspn(distance, "-0123456789.")] == '\0' && !strstr(distance, "--");
    (void)fprintf(sql, " TOLERANCE %s", is_number ? distance : "INTERVAL ");
    if (!is_number) write_string(sql, distance);
}

static void write_join(FILE *sql, const request *asked) {
    if (asked->output) (void)fputs("COPY (", sql);
    write_columns(sql, asked);
    (void)fputs("\nFROM ", sql);
    write_string(sql, asked->files[LEFT]);
    (void)fputs(" l LEFT ASOF JOIN ", sql);
    write_string(sql, asked->files[RIGHT]);
    (void)fputs(" r\nMATCH_CONDITION (", sql);
    write_comparison(sql, asked->pairs[0], comparison_of(asked));
    (void)fputs(asked->strict && strcmp(asked->direction, "nearest") == 0 ? " EXCLUDE EQUAL)" : ")", sql);
    if (asked->tolerance) write_tolerance(sql, asked->tolerance);
    for (size_t i = 1; i < asked->pair_count; i++) {
        (void)fputs(i == 1 ? "\nON " : " AND ", sql);
        write_comparison(sql, asked->pairs[i], "<=>");
    }
    if (!asked->output) return;
    (void)fputs(") TO ", sql);
    write_string(sql, asked->output);
}

static void write_left_scan(FILE *sql, const request *asked) {
    (void)fputs("SELECT * FROM ", sql);
    write_string(sql, asked->files[LEFT]);
}

static void write_right_scan(FILE *sql, const request *asked) {
    (void)fputs("SELECT * FROM ", sql);
    write_string(sql, asked->files[RIGHT]);
}

/* Runs the statement or, given a place for its result, only checks it. */
static bool use_sql(shell *sh, const request *asked, void (*write)(FILE *, const request *), hitherto_result **out) {
    char *text = NULL;
    size_t size;
    FILE *sql = open_memstream(&text, &size);
    if (sql) write(sql, asked);
    bool succeeded = (sql && fclose(sql) == 0) || complain_of_memory();
    if (succeeded)
        succeeded = out ? check(hitherto_sql(sh->connection, text, size, out)) : run_statement(sh, text, size);
    free(text);
    return succeeded;
}

bool run_asof(shell *sh, int argc, char **argv) {
    request asked = {.pair_count = 1, .direction = "backward"};
    if (!read_request(sh, argc, argv, &asked)) return false;
    if (asked.wants_help) return fputs(USAGE, stdout) >= 0;
    bool succeeded = use_sql(sh, &asked, write_left_scan, &asked.tables[LEFT]) &&
                     use_sql(sh, &asked, write_right_scan, &asked.tables[RIGHT]) &&
                     use_sql(sh, &asked, write_join, NULL);
    hitherto_result_free(asked.tables[LEFT]);
    hitherto_result_free(asked.tables[RIGHT]);
    return succeeded;
}
