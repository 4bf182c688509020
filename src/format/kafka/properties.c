/* properties.c: the Java client's settings, which Spark users write, as librdkafka's. Most have the same name. */
#include "base/access.h"
#include "base/spelling.h"
#include "format/kafka/client.h"
#include "format/options.h"

#define PREFIX STR("kafka.")

typedef struct translation {
    ctx *cx;
    arena *scope;
    const file_request *request;
    option_list *out;
} translation;

static const char *const RENAMED[][2] = {
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"max.request.size", "message.max.bytes"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
    {"ssl.keystore.key", "ssl.key.pem"},
    {"ssl.truststore.certificates", "ssl.ca.pem"},
};

/* Hitherto keeps the offsets and handles raw bytes, as Spark does. */
static const char *const RESERVED[] = {
    "auto.offset.reset",    "enable.auto.commit",         "auto.commit.enable",
    "enable.partition.eof", "key.deserializer",           "value.deserializer",
    "key.serializer",       "value.serializer",           "interceptor.classes",
    "metadata.broker.list", "delivery.report.only.error", NULL,
};

/* These are read elsewhere, or tune parts of the Java client that librdkafka lacks. No consumer group is joined. */
static const char *const NOT_PASSED_ON[] = {
    "default.api.timeout.ms", "max.block.ms",     "ssl.keystore.type",
    "ssl.truststore.type",    "transactional.id", "client.dns.lookup",
    "max.poll.records",       "group.id",         NULL,
};

/* Under an access policy, only these: none names a file, a library, a command or another host. */
static const char *const HARMLESS[] = {
    "acks",
    "batch.num.messages",
    "batch.size",
    "bootstrap.servers",
    "check.crcs",
    "client.id",
    "client.rack",
    "compression.codec",
    "compression.level",
    "compression.type",
    "connections.max.idle.ms",
    "delivery.timeout.ms",
    "enable.idempotence",
    "fetch.max.bytes",
    "fetch.min.bytes",
    "fetch.wait.max.ms",
    "isolation.level",
    "linger.ms",
    "max.in.flight",
    "max.in.flight.requests.per.connection",
    "max.partition.fetch.bytes",
    "max.poll.interval.ms",
    "message.max.bytes",
    "message.timeout.ms",
    "metadata.max.age.ms",
    "partitioner",
    "reconnect.backoff.max.ms",
    "reconnect.backoff.ms",
    "request.timeout.ms",
    "retries",
    "retry.backoff.ms",
    "sasl.mechanism",
    "sasl.password",
    "sasl.username",
    "security.protocol",
    "session.timeout.ms",
    "socket.receive.buffer.bytes",
    "socket.send.buffer.bytes",
    "ssl.ca.pem",
    "ssl.certificate.pem",
    "ssl.endpoint.identification.algorithm",
    "ssl.key.password",
    "ssl.key.pem",
    "transaction.timeout.ms",
    NULL,
};

static bool is_among(str name, const char *const *listed) {
    while (*listed && !str_is(name, *listed))
        listed++;
    return *listed != NULL;
}

static bool is_for_client(str name) {
    return name.size > PREFIX.size && str_same_name(str_slice(name, 0, PREFIX.size), PREFIX);
}

static status add(const translation *job, str name, str value) {
    if (memchr(name.data, '\0', name.size) || (value.size && memchr(value.data, '\0', value.size)))
        return fail(job->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A `kafka.` option cannot hold a NUL character.");
    if (job->cx->runtime->access && !is_among(name, HARMLESS))
        return fail(job->cx, ERR_ACCESS_DENIED, NOWHERE, "A server's clients may not set librdkafka's `%.*s`.",
                    STR_ARGS(name));
    text lowered = {.scope = job->scope};
    for (size_t i = 0; i < name.size; i++)
        text_append_char(&lowered, ascii_lower(name.data[i]));
    option property;
    TRY(text_finish(&lowered, &property.name));
    TRY(str_copy(job->scope, value, &property.value));
    return PUSH(job->scope, job->out, property);
}

static status add_login(const translation *job, str config) {
    str user, password;
    TRY(jaas_read_login(job->cx, job->scope, config, &user, &password));
    TRY(add(job, STR("sasl.username"), user));
    return add(job, STR("sasl.password"), password);
}

static status add_truststore(const translation *job, str path) {
    str format = STR("JKS");
    option_find(job->request, "kafka.ssl.truststore.type", &format);
    if (str_is(format, "PEM")) return add(job, STR("ssl.ca.location"), path);
    return fail(job->cx, ERR_INVALID_ARGUMENT, NOWHERE,
                "Only PEM trust stores can be read. Export the certificates with `keytool -list -rfc`, and set "
                "`kafka.ssl.truststore.type` to PEM.");
}

static status add_keystore(const translation *job, str path) {
    str format = STR("PKCS12");
    option_find(job->request, "kafka.ssl.keystore.type", &format);
    if (str_is(format, "PKCS12")) return add(job, STR("ssl.keystore.location"), path);
    if (!str_is(format, "PEM"))
        return fail(job->cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "Only PKCS12 and PEM key stores can be read. Convert this one with `keytool -importkeystore`.");
    TRY(add(job, STR("ssl.key.location"), path));
    return add(job, STR("ssl.certificate.location"), path);
}

static status add_buffer_memory(const translation *job) {
    int64_t bytes = 0;
    str kilobytes;
    TRY(option_integer(job->cx, job->request, "kafka.buffer.memory", 0, &bytes));
    TRY(str_format(job->scope, &kilobytes, "%zu", divide_up((size_t)bytes, 1024)));
    return add(job, STR("queue.buffering.max.kbytes"), kilobytes);
}

static status translate(const translation *job, str name, str value) {
    if (is_among(name, RESERVED))
        return fail(job->cx, ERR_INVALID_ARGUMENT, NOWHERE, "The option `kafka.%.*s` is Hitherto's to set.",
                    STR_ARGS(name));
    if (is_among(name, NOT_PASSED_ON)) return OK;
    if (str_is(name, "sasl.jaas.config")) return add_login(job, value);
    if (str_is(name, "ssl.truststore.location")) return add_truststore(job, value);
    if (str_is(name, "ssl.keystore.location")) return add_keystore(job, value);
    if (str_is(name, "buffer.memory")) return add_buffer_memory(job);
    if (str_is(name, "ssl.endpoint.identification.algorithm") && value.size == 0) return add(job, name, STR("none"));
    for (size_t i = 0; i < COUNT_OF(RENAMED); i++)
        if (str_is(name, RENAMED[i][0])) return add(job, str_of(RENAMED[i][1]), value);
    return add(job, name, value);
}

/* Kerberos, the default mechanism, would run kinit and log in as the server's own user. */
static status check_mechanism(ctx *cx, const file_request *request) {
    static const char *const with_password[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", NULL};
    str protocol = STR("PLAINTEXT"), mechanism = STR("GSSAPI");
    option_find(request, "kafka.security.protocol", &protocol);
    bool is_named = option_find(request, "kafka.sasl.mechanism", &mechanism);
    bool logs_in = is_named || !(str_is(protocol, "PLAINTEXT") || str_is(protocol, "SSL"));
    if (!logs_in || is_among(mechanism, with_password)) return OK;
    return fail(cx, ERR_ACCESS_DENIED, NOWHERE,
                "A server's clients may log in to Kafka only with the `kafka.sasl.mechanism` PLAIN or SCRAM.");
}

status kafka_properties(ctx *cx, arena *scope, const file_request *request, option_list *out) {
    str servers = {0};
    option_find(request, "kafka.bootstrap.servers", &servers);
    if (str_trim(servers).size == 0)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Kafka needs the option `kafka.bootstrap.servers`.");
    TRY(check_brokers(cx, servers, NOWHERE));
    if (cx->runtime->access) TRY(check_mechanism(cx, request));
    *out = (option_list){0};
    translation job = {cx, scope, request, out};
    for (size_t i = 0; i < request->options.count; i++) {
        option given = request->options.items[i];
        if (is_for_client(given.name))
            TRY(translate(&job, str_slice(given.name, PREFIX.size, given.name.size), given.value));
    }
    return OK;
}

status kafka_refuse_other_options(ctx *cx, const file_request *request, const char *const *known) {
    for (size_t i = 0; i < request->options.count; i++) {
        str name = request->options.items[i].name;
        if (is_for_client(name) || is_among(name, known)) continue;
        suggestion meant = {name};
        suggest_names(&meant, known);
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Kafka has no option `%.*s` here.%s", STR_ARGS(name),
                    meant.sentence[0] ? meant.sentence : " The client's own settings start with `kafka.`.");
    }
    return OK;
}
