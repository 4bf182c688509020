/* choices.h: what the operator asks of a server, from its command line. */
#pragma once

#include "server/server.h"

#define WAREHOUSE_SETTING "spark.sql.warehouse.dir"
#define MEMORY_SETTING "hitherto.memoryLimit"

typedef struct choices {
    const char *host, *port, *rest_port; /* the last is absent for no REST */
    const char *token_file, *certificate_file, *key_file;
    const char *warehouse;
    str_list folders, brokers;
    option_list settings;
    int64_t session_timeout, abandon_timeout; /* in milliseconds */
} choices;

/* STOP once it has printed the help. */
MUST_USE status read_choices(ctx *cx, arena *scope, int argc, char **argv, choices *out);
