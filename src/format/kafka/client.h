/* client.h: one librdkafka handle, set up from Spark's `kafka.*` options. Any thread may use it.
 * The options may hold passwords, so no message here shows a value, or points at the SQL. */
#pragma once

#include "format/table.h"

#include <librdkafka/rdkafka.h>
#include <pthread.h>

/* The longest that one call into librdkafka waits, in milliseconds, so that interrupts are heard. */
enum { KAFKA_WAIT_SLICE = 50, KAFKA_TROUBLE_BYTES = 400 };

/* Hears of troubles that end nothing, such as a broker that is down. Both fields may be NULL. */
typedef struct kafka_listener {
    void (*warn)(void *context, str message);
    void *context;
} kafka_listener;

typedef struct kafka_setup {
    rd_kafka_type_t role;
    option_list defaults; /* librdkafka properties that the user's override */
    option_list fixed;    /* and ones that override the user's */
    void (*delivered)(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client);
} kafka_setup;

typedef struct kafka_client {
    rd_kafka_t *handle;
    str servers;
    double patience; /* the seconds for which a request is tried */
    kafka_listener listener;
    const struct access_policy *access;

    pthread_mutex_t lock;
    status refusal; /* set by a trouble that trying again will not mend */
    char trouble[KAFKA_TROUBLE_BYTES];
} kafka_client;

/* The client ends with `scope`, after whatever is deferred there later. */
MUST_USE status kafka_client_open(ctx *cx, arena *scope, const file_request *request, const kafka_setup *setup,
                                  kafka_client **out);

/* Runs the client's callbacks. Fails on an interrupt, a refused login, or a broker outside the access policy. */
MUST_USE status kafka_client_check(ctx *cx, kafka_client *self);

/* `action` ends the sentence "Kafka could not ...". */
MUST_USE status fail_kafka(ctx *cx, kafka_client *self, const char *action, const char *reason);
MUST_USE status fail_kafka_silence(ctx *cx, kafka_client *self, const char *action, double seconds);

/* Whether the error may pass by itself, as during a broker's restart. */
bool kafka_may_pass(rd_kafka_resp_err_t code);

/* Calls `attempt`, which may take `timeout` milliseconds, until it succeeds or the client's patience is over. */
typedef rd_kafka_resp_err_t (*kafka_attempt)(kafka_client *client, void *argument, int timeout);
MUST_USE status kafka_request(ctx *cx, kafka_client *self, const char *action, kafka_attempt attempt, void *argument);

/* The handle ends with `scope`. The name is checked. */
MUST_USE status kafka_topic_open(ctx *cx, arena *scope, kafka_client *self, str name, rd_kafka_topic_t **out);
MUST_USE status kafka_check_topic_name(ctx *cx, str name);

/* properties.c: the `kafka.*` options in librdkafka's words, with NUL-terminated names and values. */
MUST_USE status kafka_properties(ctx *cx, arena *scope, const file_request *request, option_list *out);

/* Refuses options that are neither `known`, a list that ends with NULL, nor start with "kafka.". */
MUST_USE status kafka_refuse_other_options(ctx *cx, const file_request *request, const char *const *known);

/* jaas.c: the user name and password in a sasl.jaas.config. */
MUST_USE status jaas_read_login(ctx *cx, arena *scope, str config, str *user, str *password);
