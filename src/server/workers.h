/* workers.h: threads for jobs that may block: one for each connection, and one for each call in progress. */
#pragma once

#include "base/status.h"

#include <pthread.h>

typedef struct workers {
    pthread_mutex_t lock;
    pthread_cond_t all_gone;
    struct idle_worker *idle; /* the last to finish is first */
    size_t count;
    bool closing;
} workers;

void workers_open(workers *self);

/* Starts the job at once. False if no more threads can be had. */
MUST_USE bool workers_run(workers *self, void (*job)(void *), void *argument);

/* Waits for every job. */
void workers_close(workers *self);

/* False if the time ran out. The condition must be on the default clock. */
bool wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t milliseconds);

int64_t steady_milliseconds(void); /* from some fixed moment */
