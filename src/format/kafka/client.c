#include "format/kafka/client.h"

#include "base/access.h"
#include "format/options.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_PATIENCE_MS = 15000,
    FIRST_ATTEMPT_MS = 250,
    LONGEST_ATTEMPT_MS = 2000,
    MAX_TOPIC_NAME_BYTES = 249,
    FIRST_SOUND_SCRAM = 0x020601ff,
};

/* The Java client's choices where librdkafka's differ, and a prompt return after an outage. */
static const char *const COMMON_DEFAULTS[][2] = {
    {"client.id", "hitherto"},
    {"socket.nagle.disable", "true"},
    {"reconnect.backoff.ms", "50"},
    {"reconnect.backoff.max.ms", "1000"},
};

static void note_trouble(kafka_client *self, status refusal, const char *words) {
    pthread_mutex_lock(&self->lock);
    if (self->refusal == OK) {
        self->refusal = refusal;
        (void)snprintf(self->trouble, sizeof self->trouble, "%s", words);
    }
    pthread_mutex_unlock(&self->lock);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *client) {
    (void)handle;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return; /* the error before it says why */
    bool is_final = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__FATAL;
    kafka_client *self = client;
    note_trouble(self, is_final ? ERR_KAFKA_ERROR : OK, reason);
    if (is_final || !self->listener.warn) return;
    char warning[KAFKA_TROUBLE_BYTES];
    (void)snprintf(warning, sizeof warning, "Waiting for Kafka: %s", reason);
    self->listener.warn(self->listener.context, str_of(warning));
}

/* A broker names the others to connect to, so the policy must judge each address, not just the first ones. */
static int resolve_if_allowed(const char *host, const char *port, const struct addrinfo *hints, struct addrinfo **found,
                              void *client) {
    kafka_client *self = client;
    if (!host && !port && !hints) {
        freeaddrinfo(*found);
        return 0;
    }
    if (host && port && access_allows_broker(self->access, str_of(host), (unsigned)strtoul(port, NULL, 10)))
        return getaddrinfo(host, port, hints, found);
    char words[KAFKA_TROUBLE_BYTES];
    (void)snprintf(words, sizeof words, "the cluster names the broker %s:%s, which --allow-broker does not",
                   host ? host : "", port ? port : "");
    note_trouble(self, ERR_ACCESS_DENIED, words);
    return EAI_FAIL;
}

static status set_property(ctx *cx, rd_kafka_conf_t *conf, const char *name, const char *value) {
    char with_value[KAFKA_TROUBLE_BYTES];
    rd_kafka_conf_res_t outcome = rd_kafka_conf_set(conf, name, value, with_value, sizeof with_value);
    if (outcome == RD_KAFKA_CONF_OK) return OK;
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                outcome == RD_KAFKA_CONF_UNKNOWN ? "librdkafka has no setting for the option `kafka.%s`."
                                                 : "librdkafka does not accept the value of the option `kafka.%s`.",
                name);
}

static status set_properties(ctx *cx, rd_kafka_conf_t *conf, option_list properties) {
    for (size_t i = 0; i < properties.count; i++)
        TRY(set_property(cx, conf, properties.items[i].name.data, properties.items[i].value.data));
    return OK;
}

static status configure(ctx *cx, kafka_client *self, const kafka_setup *setup, option_list given,
                        rd_kafka_conf_t *conf) {
    rd_kafka_conf_set_opaque(conf, self);
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (self->access) rd_kafka_conf_set_resolve_cb(conf, resolve_if_allowed);
    if (setup->delivered) rd_kafka_conf_set_dr_msg_cb(conf, setup->delivered);
    for (size_t i = 0; i < COUNT_OF(COMMON_DEFAULTS); i++)
        TRY(set_property(cx, conf, COMMON_DEFAULTS[i][0], COMMON_DEFAULTS[i][1]));
    TRY(set_properties(cx, conf, setup->defaults));
    TRY(set_properties(cx, conf, given));
    return set_properties(cx, conf, setup->fixed);
}

static status create_handle(ctx *cx, kafka_client *self, const kafka_setup *setup, option_list given) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char reason[KAFKA_TROUBLE_BYTES];
    status outcome = configure(cx, self, setup, given, conf);
    if (outcome == OK) self->handle = rd_kafka_new(setup->role, conf, reason, sizeof reason);
    if (self->handle) return OK;
    rd_kafka_conf_destroy(conf);
    TRY(outcome);
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "librdkafka refuses these `kafka.` options: %s", reason);
}

static void close_client(void *object) {
    kafka_client *self = object;
    if (self->handle) rd_kafka_destroy(self->handle);
    pthread_mutex_destroy(&self->lock);
}

status kafka_client_open(ctx *cx, arena *scope, const file_request *request, const kafka_setup *setup,
                         kafka_client **out) {
    option_list given;
    int64_t patience = DEFAULT_PATIENCE_MS;
    TRY(kafka_properties(cx, scope, request, &given));
    TRY(option_integer(cx, request, "kafka.max.block.ms", 0, &patience));
    TRY(option_integer(cx, request, "kafka.default.api.timeout.ms", 0, &patience));
    kafka_client *self;
    TRY(NEW(scope, self, 1));
    option_find(request, "kafka.bootstrap.servers", &self->servers);
    self->patience = (double)patience / 1000;
    self->access = cx->runtime->access;
    pthread_mutex_init(&self->lock, NULL);
    TRY(arena_defer(scope, close_client, self));
    *out = self;
    return create_handle(cx, self, setup, given);
}

/* Before 2.6.1 librdkafka sends its SCRAM nonce twice, which newer brokers take for a wrong password. */
static const char *advice_on(const char *trouble) {
    if (rd_kafka_version() >= FIRST_SOUND_SCRAM || !strstr(trouble, "SCRAM")) return "";
    return " SCRAM with Kafka 4 needs librdkafka 2.6.1 or later, and this one is older.";
}

status kafka_client_check(ctx *cx, kafka_client *self) {
    rd_kafka_poll(self->handle, 0);
    pthread_mutex_lock(&self->lock);
    status outcome = self->refusal;
    if (outcome != OK)
        outcome = fail(cx, outcome, NOWHERE, "Kafka at %.*s cannot be used: %s.%s", STR_ARGS(self->servers),
                       self->trouble, advice_on(self->trouble));
    pthread_mutex_unlock(&self->lock);
    TRY(outcome);
    return check_interrupt(cx);
}

status fail_kafka(ctx *cx, kafka_client *self, const char *action, const char *reason) {
    TRY(kafka_client_check(cx, self));
    return fail(cx, ERR_KAFKA_ERROR, NOWHERE, "Kafka at %.*s could not %s: %s.", STR_ARGS(self->servers), action,
                reason);
}

status fail_kafka_silence(ctx *cx, kafka_client *self, const char *action, double seconds) {
    char reason[2 * KAFKA_TROUBLE_BYTES];
    pthread_mutex_lock(&self->lock);
    (void)snprintf(reason, sizeof reason, "no answer came in %g seconds%s%s", seconds,
                   self->trouble[0] ? ". The last trouble was " : "", self->trouble);
    pthread_mutex_unlock(&self->lock);
    return fail_kafka(cx, self, action, reason);
}

bool kafka_may_pass(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT: return true;
    default: return false;
    }
}

status kafka_request(ctx *cx, kafka_client *self, const char *action, kafka_attempt attempt, void *argument) {
    double deadline = clock_seconds() + self->patience;
    for (int timeout = FIRST_ATTEMPT_MS;; timeout = (int)int64_min(2 * (int64_t)timeout, LONGEST_ATTEMPT_MS)) {
        rd_kafka_resp_err_t code = attempt(self, argument, timeout);
        TRY(kafka_client_check(cx, self));
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return OK;
        if (!kafka_may_pass(code)) return fail_kafka(cx, self, action, rd_kafka_err2str(code));
        if (clock_seconds() > deadline) return fail_kafka_silence(cx, self, action, self->patience);
        usleep(KAFKA_WAIT_SLICE * 1000);
    }
}

status kafka_check_topic_name(ctx *cx, str name) {
    bool is_legal = name.size > 0 && name.size <= MAX_TOPIC_NAME_BYTES;
    for (size_t i = 0; is_legal && i < name.size; i++) {
        char c = name.data[i];
        is_legal = ascii_is_letter(c) || ascii_is_digit(c) || c == '.' || c == '_' || c == '-';
    }
    if (is_legal) return OK;
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                "A Kafka topic is named with 1 to %d letters, digits, dots, underscores and hyphens, unlike '%.*s'.",
                MAX_TOPIC_NAME_BYTES, STR_ARGS(name));
}

static void close_topic(void *topic) {
    rd_kafka_topic_destroy(topic);
}

status kafka_topic_open(ctx *cx, arena *scope, kafka_client *self, str name, rd_kafka_topic_t **out) {
    TRY(kafka_check_topic_name(cx, name));
    TRY(str_copy(scope, name, &name));
    *out = rd_kafka_topic_new(self->handle, name.data, NULL);
    if (!*out) return fail_kafka(cx, self, "open a topic", rd_kafka_err2str(rd_kafka_last_error()));
    return arena_defer(scope, close_topic, *out);
}
