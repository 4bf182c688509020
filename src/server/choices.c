#include "server/choices.h"

#include "base/spelling.h"

#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] =
    "Usage: hitherto serve [OPTION]...\n"
    "Serves Spark Connect, for PySpark and JDBC, until it is interrupted.\n"
    "\n"
    "  --host ADDRESS             listen there, not on 127.0.0.1; any but loopback needs a token and TLS\n"
    "  --port N                   for Spark Connect; 15002 by default, and 0 for any that is free\n"
    "  --http-port N              for REST and metrics; 4040 by default, 0 for any, and off for none\n"
    "  --token-file FILE          let in only clients that give the token in this file\n"
    "  --tls-cert FILE            a certificate chain in PEM\n"
    "  --tls-key FILE             its key\n"
    "  --warehouse DIR            keep tables there, for all sessions\n"
    "  --allow-dir DIR            let clients read and write there too; may be repeated\n"
    "  --allow-broker HOST:PORT   let clients reach this Kafka broker; may be repeated\n"
    "  --memory-limit SIZE        for all sessions together, such as 4GB\n"
    "  --threads N                the most for one query, not one for each CPU\n"
    "  --conf KEY=VALUE           a setting that each session starts with\n"
    "  --session-timeout SECONDS  close a session that is idle this long; 3600 by default\n"
    "  --abandon-timeout SECONDS  cancel an operation that has no reader this long; 300 by default\n"
    "  -h, --help                 print this\n"
    "\n"
    "Example:\n"
    "  hitherto serve --allow-dir data\n"
    "and in PySpark: SparkSession.builder.remote(\"sc://localhost\").getOrCreate()\n";

static status refuse(ctx *cx, const char *fault, const char *argument) {
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "%s: %s. Try 'hitherto serve --help'.", fault, argument);
}

static status read_seconds(ctx *cx, const char *value, int64_t *milliseconds) {
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds > 0 && seconds < INT32_MAX))
        return refuse(cx, "A timeout is a positive number of seconds", value);
    *milliseconds = (int64_t)(seconds * 1000);
    return OK;
}

static status read_port(ctx *cx, const char *value, const char **out) {
    char *end;
    *out = value;
    if (ascii_is_digit(*value) && strtoul(value, &end, 10) <= UINT16_MAX && !*end) return OK;
    return refuse(cx, "A port is from 0 to 65535", value);
}

static status add_setting(ctx *cx, arena *scope, const char *pair, choices *out) {
    const char *equals = strchr(pair, '=');
    if (!equals) return refuse(cx, "--conf needs KEY=VALUE", pair);
    option added = {.value = str_of(equals + 1)};
    TRY(str_copy(scope, (str){pair, (size_t)(equals - pair)}, &added.name));
    if (str_is(added.name, WAREHOUSE_SETTING)) out->warehouse = added.value.data;
    return PUSH(scope, &out->settings, added);
}

static status read_rest_port(ctx *cx, const char *value, const char **out) {
    *out = NULL;
    return strcmp(value, "off") == 0 ? OK : read_port(cx, value, out);
}

typedef enum option_id {
    OPTION_HOST,
    OPTION_PORT,
    OPTION_HTTP_PORT,
    OPTION_TOKEN_FILE,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    OPTION_WAREHOUSE,
    OPTION_ALLOW_DIR,
    OPTION_ALLOW_BROKER,
    OPTION_MEMORY_LIMIT,
    OPTION_THREADS,
    OPTION_CONF,
    OPTION_SESSION_TIMEOUT,
    OPTION_ABANDON_TIMEOUT,
    OPTION_HELP,
} option_id;

static const char *const OPTION_NAMES[] = {
    [OPTION_HOST] = "--host",
    [OPTION_PORT] = "--port",
    [OPTION_HTTP_PORT] = "--http-port",
    [OPTION_TOKEN_FILE] = "--token-file",
    [OPTION_TLS_CERT] = "--tls-cert",
    [OPTION_TLS_KEY] = "--tls-key",
    [OPTION_WAREHOUSE] = "--warehouse",
    [OPTION_ALLOW_DIR] = "--allow-dir",
    [OPTION_ALLOW_BROKER] = "--allow-broker",
    [OPTION_MEMORY_LIMIT] = "--memory-limit",
    [OPTION_THREADS] = "--threads",
    [OPTION_CONF] = "--conf",
    [OPTION_SESSION_TIMEOUT] = "--session-timeout",
    [OPTION_ABANDON_TIMEOUT] = "--abandon-timeout",
    [OPTION_HELP] = "--help",
    NULL,
};

static status find_option(ctx *cx, str name, option_id *out) {
    if (str_is(name, "-h")) name = STR("--help");
    for (*out = OPTION_HOST; OPTION_NAMES[*out]; ++*out)
        if (str_is(name, OPTION_NAMES[*out])) return OK;
    suggestion meant = {name};
    suggest_names(&meant, OPTION_NAMES);
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Unknown option: %.*s.%s Try 'hitherto serve --help'.",
                STR_ARGS(name), meant.sentence);
}

static status apply_option(ctx *cx, arena *scope, option_id id, const char *value, choices *out) {
    switch (id) {
    case OPTION_HOST: out->host = value; return OK;
    case OPTION_TOKEN_FILE: out->token_file = value; return OK;
    case OPTION_TLS_CERT: out->certificate_file = value; return OK;
    case OPTION_TLS_KEY: out->key_file = value; return OK;
    case OPTION_WAREHOUSE: out->warehouse = value; return OK;
    case OPTION_PORT: return read_port(cx, value, &out->port);
    case OPTION_HTTP_PORT: return read_rest_port(cx, value, &out->rest_port);
    case OPTION_ALLOW_DIR: return PUSH(scope, &out->folders, str_of(value));
    case OPTION_ALLOW_BROKER: return PUSH(scope, &out->brokers, str_of(value));
    case OPTION_MEMORY_LIMIT: return PUSH(scope, &out->settings, (option){STR(MEMORY_SETTING), str_of(value)});
    case OPTION_THREADS: return PUSH(scope, &out->settings, (option){STR("hitherto.threads"), str_of(value)});
    case OPTION_SESSION_TIMEOUT: return read_seconds(cx, value, &out->session_timeout);
    case OPTION_ABANDON_TIMEOUT: return read_seconds(cx, value, &out->abandon_timeout);
    default: return add_setting(cx, scope, value, out);
    }
}

status read_choices(ctx *cx, arena *scope, int argc, char **argv, choices *out) {
    enum { MINUTE = 60000 };
    *out = (choices){"127.0.0.1", "15002", "4040", .session_timeout = (int64_t)60 * MINUTE,
                     .abandon_timeout = (int64_t)5 * MINUTE};
    for (int i = 1; i < argc; i++) {
        str name = {argv[i], strcspn(argv[i], "=")};
        option_id id;
        TRY(find_option(cx, name, &id));
        if (id == OPTION_HELP) {
            (void)fputs(USAGE, stdout);
            return STOP;
        }
        const char *value = name.data[name.size] ? name.data + name.size + 1 : argv[++i];
        if (!value) return refuse(cx, "This option needs a value", name.data);
        TRY(apply_option(cx, scope, id, value, out));
    }
    if (!out->certificate_file != !out->key_file) return refuse(cx, "TLS needs two files", "--tls-cert and --tls-key");
    return OK;
}
