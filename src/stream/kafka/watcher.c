#include "stream/kafka/source.h"

#include "base/meeting.h"

enum { LISTING_PERIOD_SECONDS = 1 };

typedef struct watcher {
    kafka_source *source;
    runtime own;
    settings options;
    ctx *cx;
    meeting place;
    pthread_t thread;
} watcher;

static void sleep_a_period(watcher *self) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += LISTING_PERIOD_SECONDS;
    pthread_mutex_lock(&self->place.lock);
    if (!self->own.interrupted)
        pthread_cond_clockwait(&self->place.changed, &self->place.lock, CLOCK_MONOTONIC, &deadline);
    pthread_mutex_unlock(&self->place.lock);
}

static status compare_listing(ctx *cx, kafka_source *source) {
    offset_list present;
    TRY(kafka_client_check(cx, source->fetcher.client));
    TRY(cluster_list(cx, &cx->scratch, &source->cluster, &present));
    if (hash_listing(present) != source->listing_hash) {
        source->listing_changed = true;
        host_wake(source->host);
    }
    arena_free(&cx->scratch);
    return OK;
}

static void *watch(void *argument) {
    watcher *self = argument;
    status outcome = OK;
    while (outcome == OK) {
        sleep_a_period(self);
        outcome = compare_listing(self->cx, self->source);
    }
    if (self->cx->error.code != outcome) self->cx->error = (error){outcome};
    self->source->watcher_failure = &self->cx->error;
    if (!self->own.interrupted) host_wake(self->source->host);
    return NULL;
}

static void stop_watching(void *object) {
    watcher *self = object;
    pthread_mutex_lock(&self->place.lock);
    self->own.interrupted = true;
    pthread_cond_signal(&self->place.changed);
    pthread_mutex_unlock(&self->place.lock);
    pthread_join(self->thread, NULL);
}

status watcher_start(ctx *cx, kafka_source *source) {
    arena *scope = source->scope;
    watcher *self;
    TRY(NEW(scope, self, 1));
    self->source = source;
    self->options = *cx->settings;
    self->options.threads = 1;
    TRY(runtime_branch(cx, scope, &self->own));
    TRY(team_create(scope, &self->own, &self->options, &self->cx));
    TRY(meeting_init(scope, &self->place));
    if (!thread_start(&self->thread, watch, self)) return ERR_OUT_OF_MEMORY;
    return arena_defer(scope, stop_watching, self);
}
