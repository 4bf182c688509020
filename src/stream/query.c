/* query.c: the life of a query's threads.
 * A stop first only asks: the driver ends its epoch, and the others finish their work. After a short grace, work that
 * a restart would redo is interrupted. A commit gets much longer, since it may hold rows that exist nowhere else. */
#include "base/system.h"
#include "stream/running.h"
#include "value/calendar.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { GRACE_MICROSECONDS = 50000, COMMIT_GRACE_SECONDS = 10, NAP_MICROSECONDS = 10000, WARNING_BYTES = 1024 };

void host_wake(const stream_host *host) {
    (void)eventfd_write(host->bell, 1);
}

static void pass_warning(stream_host *host, str message) {
    const stream_options *options = &((stream_query *)host)->options;
    if (options->warn) options->warn(options->listener, message);
}

void query_warn(stream_query *self, const char *format, ...) {
    char message[WARNING_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pass_warning(&self->host, str_of(message));
}

status query_wait_for(ctx *cx, stream_query *self, pthread_cond_t *signal) {
    TRY(check_interrupt(cx));
    pthread_cond_wait(signal, &self->lock);
    return OK;
}

void stream_query_stop(stream_query *self) {
    if (atomic_exchange(&self->stopping, true)) return;
    host_wake(&self->host);
    sem_post(&self->news);
}

static void interrupt(stream_query *self, bool committer_too) {
    pthread_mutex_lock(&self->lock);
    self->driver.shared.interrupted = self->writer.shared.interrupted = true;
    if (committer_too) self->committer.shared.interrupted = true;
    pthread_cond_broadcast(&self->changed);
    pthread_cond_broadcast(&self->output.changed);
    pthread_mutex_unlock(&self->lock);
}

void query_abandon(stream_query *self) {
    stream_query_stop(self);
    interrupt(self, true);
}

static void *thread_main(void *argument) {
    query_thread *thread = argument;
    stream_query *self = thread->query;
    status outcome = thread->run(thread->cx, self);
    bool failed = outcome != OK && !(outcome == ERR_OPERATION_CANCELED && self->stopping);
    pthread_mutex_lock(&self->lock);
    if (failed && self->failure.code == OK)
        self->failure = thread->cx->error.code == outcome ? thread->cx->error : (error){.code = outcome};
    self->driver_done |= thread == &self->driver;
    self->writer_done |= thread == &self->writer;
    pthread_cond_broadcast(&self->changed);
    pthread_cond_broadcast(&self->output.changed);
    pthread_mutex_unlock(&self->lock);
    if (failed && thread == &self->driver) stream_query_stop(self); /* the others finish the epoch that has ended */
    if (failed && thread != &self->driver) query_abandon(self);
    self->running_threads--;
    sem_post(&self->news);
    return NULL;
}

static status fail_no_thread(ctx *cx) {
    return fail(cx, ERR_STREAM_FAILED, NOWHERE, "The system gave no thread for the query.");
}

status query_start_thread(ctx *cx, query_thread *thread) {
    thread->query->running_threads++;
    thread->started = thread_start(&thread->handle, thread_main, thread);
    if (thread->started) return OK;
    thread->query->running_threads--;
    return fail_no_thread(cx);
}

static bool threads_end_within(stream_query *self, int64_t microseconds) {
    struct timespec deadline = time_after(microseconds);
    while (self->running_threads > 0)
        if (sem_timedwait(&self->news, &deadline) != 0 && errno == ETIMEDOUT) return false;
    return true;
}

static void see_threads_out(stream_query *self) {
    while (self->running_threads > 0 && !self->stopping)
        sem_wait(&self->news);
    if (threads_end_within(self, GRACE_MICROSECONDS)) return;
    if (!self->is_patient) interrupt(self, false);
    if (threads_end_within(self, COMMIT_GRACE_SECONDS * MICROS_PER_SECOND)) return;
    interrupt(self, true);
    (void)threads_end_within(self, NEVER);
}

/* Rows that cannot be read again must not vanish without a word. */
static void confess_losses(stream_query *self) {
    bool can_replay = self->checkpoints.path.size > 0;
    for (size_t i = 0; i < self->inputs.count; i++)
        can_replay &= self->inputs.items[i].source && self->inputs.items[i].source->save;
    bool is_unfinished = self->has_stepped || self->stage != EPOCH_OPEN;
    if (!can_replay && is_unfinished && self->failure.code == OK && !self->output.was_refused)
        query_warn(self, "The query was stopped before it had written all that follows from the rows it had read.");
}

static void *supervise(void *argument) {
    stream_query *self = argument;
    see_threads_out(self);
    query_thread *threads[] = {&self->driver, &self->writer, &self->committer};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        if (threads[i]->started) pthread_join(threads[i]->handle, NULL);
    rejects_warn(self, NEVER);
    confess_losses(self);
    if (self->opened && self->failure.code != OK) self->host.failure = &self->failure;
    for (size_t i = 0; i < OUTLET_SLOTS; i++)
        arena_free(&self->output.slots[i].scope);
    arena_free(&self->step);
    arena_free(&self->ending.scope);
    arena_free(&self->work);
    arena_free(&self->rejected.scope);
    memory_rest(self->scope.budget);
    pthread_mutex_lock(&self->lock);
    self->ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->options.end) self->options.end(self->options.listener);
    return NULL;
}

static status prepare_thread(ctx *cx, stream_query *self, query_thread *thread, status (*run)(ctx *, stream_query *)) {
    thread->options = *cx->settings;
    thread->query = self;
    thread->run = run;
    TRY(runtime_branch(cx, &self->work, &thread->shared));
    return team_create(&self->work, &thread->shared, &thread->options, &thread->cx);
}

static void init_members(stream_query *self, memory *budget) {
    self->scope.budget = self->work.budget = self->step.budget = budget;
    self->ending.scope.budget = self->rejected.scope.budget = budget;
    for (size_t i = 0; i < OUTLET_SLOTS; i++)
        self->output.slots[i].scope.budget = budget;
    for (size_t i = 0; i < KEPT_REPORTS; i++)
        self->reports[i].scope.budget = budget;
    self->watermark = NO_WATERMARK;
    self->host = (stream_host){.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), .warn = pass_warning};
    sem_init(&self->news, 0, 0);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    pthread_cond_init(&self->output.changed, NULL);
}

/* The driver opens the query, so that Ctrl-C can break off a slow start in the same way as a slow step. */
static status await_opening(ctx *cx, stream_query *self) {
    status outcome = OK;
    pthread_mutex_lock(&self->lock);
    while (!self->opened && !self->ended && (outcome = check_interrupt(cx)) == OK) {
        struct timespec deadline = time_after(NAP_MICROSECONDS);
        pthread_cond_timedwait(&self->changed, &self->lock, &deadline);
    }
    if (outcome == OK && !self->opened) {
        cx->error = self->failure;
        outcome = cx->error.code;
    }
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

static status launch(ctx *cx, stream_query *self) {
    if (self->host.bell < 0) return fail(cx, ERR_STREAM_FAILED, NOWHERE, "The query cannot start: %m.");
    TRY(random_uuid(cx, &self->scope, &self->run_id));
    TRY(prepare_thread(cx, self, &self->driver, run_driver));
    TRY(prepare_thread(cx, self, &self->writer, run_writer));
    TRY(prepare_thread(cx, self, &self->committer, run_committer));
    self->running_threads = 1; /* keeps the supervisor until the driver is there */
    self->is_supervised = thread_start(&self->supervisor, supervise, self);
    if (!self->is_supervised) return fail_no_thread(cx);
    status outcome = query_start_thread(cx, &self->driver);
    self->running_threads--;
    sem_post(&self->news);
    return outcome == OK ? await_opening(cx, self) : outcome;
}

status stream_query_start(ctx *cx, const plan *root, field_list fields, const stream_options *options,
                          stream_query **out) {
    stream_query *self = memory_allocate(cx->runtime->budget, sizeof *self);
    TRY(allocated(self));
    *self = (stream_query){.options = *options, .root = root, .fields = fields};
    init_members(self, cx->runtime->budget);
    status outcome = launch(cx, self);
    if (outcome == OK)
        *out = self;
    else
        stream_query_free(self);
    return outcome;
}

void stream_query_free(stream_query *self) {
    if (!self) return;
    stream_query_stop(self);
    if (self->is_supervised) pthread_join(self->supervisor, NULL);
    for (size_t i = 0; i < KEPT_REPORTS; i++)
        arena_free(&self->reports[i].scope);
    arena_free(&self->work);
    arena_free(&self->scope);
    if (self->host.bell >= 0) (void)close(self->host.bell);
    sem_destroy(&self->news);
    pthread_cond_destroy(&self->output.changed);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    memory_free(self->scope.budget, self, sizeof *self);
}

uint64_t stream_query_mark(stream_query *self) {
    uint64_t mark = atomic_fetch_add(&self->catch_ups_asked, 1) + 1;
    host_wake(&self->host);
    return mark;
}

bool stream_query_wait(stream_query *self, uint64_t mark, int64_t timeout) {
    struct timespec deadline = time_after(timeout);
    pthread_mutex_lock(&self->lock);
    bool in_time = true;
    while (!self->ended && self->catch_ups_answered < mark && in_time)
        in_time = timeout > 0 && pthread_cond_timedwait(&self->changed, &self->lock, &deadline) == 0;
    bool reached = self->ended || self->catch_ups_answered >= mark;
    pthread_mutex_unlock(&self->lock);
    return reached;
}

const error *stream_query_failure(stream_query *self) {
    return stream_query_wait(self, QUERY_END, 0) ? self->host.failure : NULL;
}

str stream_query_id(const stream_query *self) {
    return self->id;
}

str stream_query_run_id(const stream_query *self) {
    return self->run_id;
}
