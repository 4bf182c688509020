/* What a server's clients may ask of Kafka. Statements are only checked, so no broker is contacted. */
#include "api/host.h"
#include "support.h"

#include <stdlib.h>

#define ALLOWED "bootstrapServers => '127.0.0.1:9092'"

static const char *const ACCEPTED[] = {
    ALLOWED,
    ALLOWED ", `kafka.security.protocol` => 'SASL_SSL', `kafka.sasl.mechanism` => 'PLAIN', "
            "`kafka.sasl.jaas.config` => 'PlainLoginModule required username=u password=p;', "
            "`kafka.ssl.truststore.certificates` => 'text'",
};

static const char *const REFUSED[] = {
    "bootstrapServers => '127.0.0.1:9093'",
    "bootstrapServers => '127.0.0.1:9092,127.0.0.1:9093'",
    ALLOWED ", `kafka.ssl.ca.location` => 'ca.pem'",
    ALLOWED ", `KAFKA.SSL.KEY.LOCATION` => 'key.pem'",
    ALLOWED ", `kafka.ssl.truststore.location` => 'ca.pem', `kafka.ssl.truststore.type` => 'PEM'",
    ALLOWED ", `kafka.ssl.keystore.location` => 'key.p12'",
    ALLOWED ", `kafka.ssl.providers` => 'legacy'",
    ALLOWED ", `kafka.plugin.library.paths` => 'plugin'",
    ALLOWED ", `kafka.sasl.kerberos.kinit.cmd` => 'true'",
    ALLOWED ", `kafka.sasl.oauthbearer.token.endpoint.url` => 'http://127.0.0.1:9093'",
    ALLOWED ", `kafka.sasl.mechanisms` => 'GSSAPI'",
    ALLOWED ", `kafka.security.protocol` => 'SASL_PLAINTEXT'",
};

static void check(hitherto_connection *connection, const char *options, const char *expected) {
    char *sql = test_format("SELECT * FROM read_kafka(subscribe => 't', %s)", options);
    hitherto_result *result;
    hitherto_error *failure = hitherto_sql(connection, sql, strlen(sql), &result);
    test_expect(options, expected, failure ? failure->error_class : "accepted");
    hitherto_error_free(failure);
    hitherto_result_free(result);
    free(sql);
}

int main(void) {
    host_rules rules = {memory_create()};
    arena scope = {rules.budget};
    hitherto_connection *connection;
    if (access_allow_brokers(&scope, &rules.access, STR("127.0.0.1:9092")) != OK || host_connect(&rules, &connection))
        abort();
    for (size_t i = 0; i < COUNT_OF(ACCEPTED); i++)
        check(connection, ACCEPTED[i], "accepted");
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++)
        check(connection, REFUSED[i], "ACCESS_DENIED");
    hitherto_close(connection);
    arena_free(&scope);
    memory_destroy(rules.budget);
    return test_finish();
}
