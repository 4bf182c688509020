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
    return strtoul(value, &end, 10) <= UINT16_MAX && !*end && *value ? OK
                                                                     : refuse(cx, "A port is from 0 to 65535", value);
}

static status add_setting(ctx *cx, arena *scope, const char *pair, choices *out) {
    const char *equals = strchr(pair, '=');
    if (!equals) return refuse(cx, "--conf needs KEY=VALUE", pair);
    option added = {.value = str_of(equals + 1)};
    TRY(str_copy(scope, (str){pair, (size_t)(equals - pair)}, &added.name));
    if (str_is(added.name, WAREHOUSE_SETTING)) out->warehouse = added.value.data;
    return PUSH(scope, &out->settings, added);
}

static status apply_option(ctx *cx, arena *scope, str name, const char *value, choices *out) {
    const struct {
        const char *name, **place;
    } words[] = {{"--host", &out->host},
                 {"--token-file", &out->token_file},
                 {"--tls-cert", &out->certificate_file},
                 {"--tls-key", &out->key_file},
                 {"--warehouse", &out->warehouse}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!str_is(name, words[i].name)) continue;
        *words[i].place = value;
        return OK;
    }
    if (str_is(name, "--port")) return read_port(cx, value, &out->port);
    if (str_is(name, "--http-port")) out->rest_port = NULL;
    if (str_is(name, "--http-port")) return strcmp(value, "off") == 0 ? OK : read_port(cx, value, &out->rest_port);
    if (str_is(name, "--allow-dir")) return PUSH(scope, &out->folders, str_of(value));
    if (str_is(name, "--allow-broker")) return PUSH(scope, &out->brokers, str_of(value));
    if (str_is(name, "--memory-limit"))
        return PUSH(scope, &out->settings, (option){STR(MEMORY_SETTING), str_of(value)});
    if (str_is(name, "--threads")) return PUSH(scope, &out->settings, (option){STR("hitherto.threads"), str_of(value)});
    if (str_is(name, "--conf")) return add_setting(cx, scope, value, out);
    if (str_is(name, "--session-timeout")) return read_seconds(cx, value, &out->session_timeout);
    if (str_is(name, "--abandon-timeout")) return read_seconds(cx, value, &out->abandon_timeout);
    suggestion meant = {name};
    suggest_words(&meant, USAGE);
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Unknown option: %s.%s Try 'hitherto serve --help'.", name.data,
                meant.sentence);
}

status read_choices(ctx *cx, arena *scope, int argc, char **argv, choices *out) {
    enum { MINUTE = 60000 };
    *out = (choices){"127.0.0.1", "15002", "4040", .session_timeout = (int64_t)60 * MINUTE,
                     .abandon_timeout = (int64_t)5 * MINUTE};
    for (int i = 1; i < argc; i++) {
        str name = {argv[i], strcspn(argv[i], "=")};
        if (str_is(name, "--help") || str_is(name, "-h")) {
            (void)fputs(USAGE, stdout);
            return STOP;
        }
        const char *value = name.data[name.size] ? name.data + name.size + 1 : argv[++i];
        if (!value) return refuse(cx, "This is no option, or lacks its value", name.data);
        TRY(apply_option(cx, scope, name, value, out));
    }
    if (!out->certificate_file != !out->key_file) return refuse(cx, "TLS needs two files", "--tls-cert and --tls-key");
    return OK;
}
