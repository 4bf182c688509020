/* kafka_load.c: makes the Kafka suite's events, and checks and times what an engine makes of them.
 *     kafka_load fill   BROKER TOPIC EVENTS
 *     kafka_load check  BROKER TOPIC EVENTS RESULT
 *     kafka_load pace   BROKER TOPIC EVENTS RESULT OUTPUT SKIPPED
 * RESULT is "event" for the events themselves, "each" for one total for each, or "running" for their keys' totals.
 * `pace` sends 10,000 events a second, and prints the latencies in milliseconds of all but the first SKIPPED. */
#include <librdkafka/rdkafka.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { KEYS = 1000, EVENTS_PER_TICK = 10, TICK_NANOSECONDS = 1000000, SECOND = 1000000000, PATIENCE_SECONDS = 60 };

typedef struct run {
    const char *broker, *input, *output, *result;
    long events, answered;
    long next[KEYS], totals[KEYS]; /* for each key: its first event without an answer, and the total before that */
    _Atomic long *sent;            /* when each event was sent */
    long *latencies;
} run;

static _Noreturn void die(const char *reason) {
    (void)fprintf(stderr, "kafka_load: %s\n", reason);
    exit(1);
}

static long nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static long price_of(long event) {
    return 10000 + event * 7919 % 5003;
}

static long quantity_of(long event) {
    return 1 + event * 31 % 97;
}

/* `settings` has names and values by turns, and ends with NULL. */
static rd_kafka_t *connect_as(rd_kafka_type_t role, const char *broker, const char *const *settings) {
    char reason[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    bool is_set = !rd_kafka_conf_set(conf, "bootstrap.servers", broker, reason, sizeof reason) &&
                  !rd_kafka_conf_set(conf, "socket.nagle.disable", "true", reason, sizeof reason);
    for (; is_set && *settings; settings += 2)
        is_set = !rd_kafka_conf_set(conf, settings[0], settings[1], reason, sizeof reason);
    rd_kafka_t *client = is_set ? rd_kafka_new(role, conf, reason, sizeof reason) : NULL;
    if (!client) die(reason);
    return client;
}

static void send_event(rd_kafka_t *producer, rd_kafka_topic_t *topic, long event) {
    char key[16], value[160];
    int key_size = snprintf(key, sizeof key, "S%ld", event % KEYS);
    int size = snprintf(value, sizeof value,
                        "{\"seq\":%ld,\"symbol\":\"%s\",\"venue\":\"XNYS\",\"price\":%ld,\"quantity\":%ld}", event, key,
                        price_of(event), quantity_of(event));
    while (rd_kafka_produce(topic, 0, RD_KAFKA_MSG_F_COPY, value, (size_t)size, key, (size_t)key_size, NULL) != 0) {
        if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) die(rd_kafka_err2str(rd_kafka_last_error()));
        rd_kafka_poll(producer, 1);
    }
}

static void fill(const run *job) {
    rd_kafka_t *producer =
        connect_as(RD_KAFKA_PRODUCER, job->broker, (const char *[]){"enable.idempotence", "true", NULL});
    rd_kafka_topic_t *topic = rd_kafka_topic_new(producer, job->input, NULL);
    for (long event = 0; event < job->events; event++)
        send_event(producer, topic, event);
    if (rd_kafka_flush(producer, PATIENCE_SECONDS * 1000)) die("the broker did not take every event");
}

/* Each tick's events fill one batch, which leaves at once. A request for each event would busy both cores by itself. */
static void *send_paced(void *argument) {
    run *job = argument;
    const char *settings[] = {"acks", "1", "batch.num.messages", "10", "linger.ms", "100", NULL};
    rd_kafka_t *producer = connect_as(RD_KAFKA_PRODUCER, job->broker, settings);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(producer, job->input, NULL);
    long due = nanoseconds_now();
    for (long event = 0; event < job->events; event++) {
        if (event % EVENTS_PER_TICK == 0) {
            due += TICK_NANOSECONDS;
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){due / SECOND, due % SECOND}, NULL);
        }
        job->sent[event] = nanoseconds_now();
        send_event(producer, topic, event);
    }
    return NULL;
}

static long number_after(const rd_kafka_message_t *message, const char *label) {
    const char *found = memmem(message->payload, message->len, label, strlen(label));
    if (!found) die("an answer lacks a field");
    return strtol(found + strlen(label), NULL, 10);
}

/* A key's running total answers all of its events so far, so an engine may skip some. */
static void take_answer(rd_kafka_message_t *message, void *argument) {
    run *job = argument;
    if (message->err) die(rd_kafka_message_errstr(message));
    long event = number_after(message, "\"seq\":"), key = event % KEYS, now = job->sent ? nanoseconds_now() : 0;
    bool is_running = strcmp(job->result, "running") == 0;
    if (event < job->next[key] || event >= job->events) die("an answer is repeated, or out of order");
    if (!is_running && event != job->next[key]) die("an answer is missing");
    if (!is_running) job->totals[key] = 0;
    for (long *next = &job->next[key]; *next <= event; *next += KEYS, job->answered++) {
        job->totals[key] += price_of(*next) * quantity_of(*next);
        if (job->sent) job->latencies[*next] = now - job->sent[*next];
    }
    if (strcmp(job->result, "event") != 0 && number_after(message, "\"total\":") != job->totals[key])
        die("an answer is wrong");
}

static void take_answers(run *job) {
    const char *settings[] = {"auto.commit.enable",
                              "false",
                              "queued.min.messages",
                              "10000000",
                              "queued.max.messages.kbytes",
                              "2000000",
                              NULL};
    rd_kafka_topic_t *topic =
        rd_kafka_topic_new(connect_as(RD_KAFKA_CONSUMER, job->broker, settings), job->output, NULL);
    for (long key = 0; key < KEYS; key++)
        job->next[key] = key;
    if (rd_kafka_consume_start(topic, 0, 0) != 0) die("the answers cannot be read");
    while (job->answered < job->events)
        if (rd_kafka_consume_callback(topic, 0, PATIENCE_SECONDS * 1000, take_answer, job) <= 0) die("no answer came");
}

static int compare_longs(const void *a, const void *b) {
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static void pace(run *job, long skipped) {
    pthread_t sender;
    job->sent = calloc((size_t)job->events, sizeof *job->sent);
    job->latencies = calloc((size_t)job->events, sizeof *job->latencies);
    if (!job->sent || !job->latencies || pthread_create(&sender, NULL, send_paced, job) != 0) die("out of memory");
    take_answers(job);
    long count = job->events - skipped, *measured = job->latencies + skipped;
    qsort(measured, (size_t)count, sizeof *measured, compare_longs);
    const long ranks[] = {count / 2, count * 99 / 100, count * 999 / 1000};
    for (size_t i = 0; i < sizeof ranks / sizeof *ranks; i++)
        (void)printf("%f\n", (double)measured[ranks[i]] / 1e6);
}

int main(int count, char **arguments) {
    if (count < 5) die("see the top of kafka_load.c for the arguments");
    static run job;
    job =
        (run){arguments[2], arguments[3], arguments[count == 8 ? 6 : 3], arguments[5], strtol(arguments[4], NULL, 10)};
    if (count == 5 && strcmp(arguments[1], "fill") == 0)
        fill(&job);
    else if (count == 6 && strcmp(arguments[1], "check") == 0)
        take_answers(&job);
    else if (count == 8 && strcmp(arguments[1], "pace") == 0)
        pace(&job, strtol(arguments[7], NULL, 10));
    else
        die("see the top of kafka_load.c for the arguments");
    return 0;
}
