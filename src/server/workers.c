#include "server/workers.h"

#include "base/cpu.h"
#include "base/limits.h"

#include <stdlib.h>
#include <time.h>

enum { STACK_BYTES = 16 << 20, IDLE_MILLISECONDS = 30000 };

typedef struct idle_worker {
    workers *all;
    void (*job)(void *);
    void *argument;
    pthread_cond_t called;
    struct idle_worker *next;
} worker;

int64_t steady_milliseconds(void) {
    return (int64_t)(clock_seconds() * 1000);
}

bool wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t milliseconds) {
    int64_t end = steady_milliseconds() + milliseconds;
    struct timespec deadline = {end / 1000, end % 1000 * 1000000};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline) == 0;
}

void workers_open(workers *self) {
    *self = (workers){.lock = PTHREAD_MUTEX_INITIALIZER, .all_gone = PTHREAD_COND_INITIALIZER};
}

static void wait_for_job(worker *self) {
    workers *all = self->all;
    self->job = NULL;
    self->next = all->idle;
    all->idle = self;
    while (!self->job && !all->closing && wait_at_most(&self->called, &all->lock, IDLE_MILLISECONDS))
        continue;
    if (self->job) return;
    worker **place = &all->idle;
    while (*place != self)
        place = &(*place)->next;
    *place = self->next;
}

static void *work(void *argument) {
    worker *self = argument;
    workers *all = self->all;
    pthread_mutex_lock(&all->lock);
    while (self->job) {
        pthread_mutex_unlock(&all->lock);
        self->job(self->argument);
        pthread_mutex_lock(&all->lock);
        wait_for_job(self);
    }
    pthread_cond_destroy(&self->called);
    free(self);
    if (--all->count == 0) pthread_cond_signal(&all->all_gone);
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static bool start_worker(workers *all, void (*job)(void *), void *argument) {
    worker *made = all->count < MAX_SERVER_THREADS ? malloc(sizeof *made) : NULL;
    if (!made) return false;
    *made = (worker){all, job, argument, PTHREAD_COND_INITIALIZER};
    pthread_attr_t manner;
    pthread_t thread;
    pthread_attr_init(&manner);
    pthread_attr_setstacksize(&manner, STACK_BYTES);
    pthread_attr_setdetachstate(&manner, PTHREAD_CREATE_DETACHED);
    bool started = pthread_create(&thread, &manner, work, made) == 0;
    pthread_attr_destroy(&manner);
    if (!started) free(made);
    all->count += started;
    return started;
}

bool workers_run(workers *self, void (*job)(void *), void *argument) {
    pthread_mutex_lock(&self->lock);
    worker *ready = self->idle;
    if (ready) {
        self->idle = ready->next;
        ready->job = job;
        ready->argument = argument;
        pthread_cond_signal(&ready->called);
    }
    bool started = ready || start_worker(self, job, argument);
    pthread_mutex_unlock(&self->lock);
    return started;
}

void workers_close(workers *self) {
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    for (worker *next = self->idle; next; next = next->next)
        pthread_cond_signal(&next->called);
    while (self->count)
        pthread_cond_wait(&self->all_gone, &self->lock);
    pthread_mutex_unlock(&self->lock);
}
