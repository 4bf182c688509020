/* parallel.h: the thread pool, and the team of contexts that works on one statement. */
#pragma once

#include "base/context.h"

#include <pthread.h>

typedef struct thread_pool thread_pool;

/* The thread has room for our deepest recursion. It blocks every signal, so that the host program's handlers run on
 * its own threads. False if the system refuses. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Threads start on first use. A pool serves one parallel_for at a time. */
thread_pool *thread_pool_create(void);
void thread_pool_destroy(thread_pool *pool);

/* Makes a context for each worker that the settings ask for and the memory limit can afford, and gives the calling
 * thread's. */
MUST_USE status team_create(arena *scope, runtime *shared, const settings *options, ctx **leader);

/* Readies a runtime for work that goes on outside the connection's turn. It shares the budget and the policy of `cx`,
 * and has a pool, an interrupt flag and serial numbers of its own. It lasts until `scope` ends. */
MUST_USE status runtime_branch(ctx *cx, arena *scope, runtime *out);

/* Gives back the scratch memory that idle workers, and the caller, are keeping for reuse. */
void team_release_spare(ctx *cx);

typedef status (*task_fn)(ctx *cx, void *job, size_t task);

/* Runs tasks 0 to count - 1, starting them in that order, so a task may wait for an earlier one.
 * A failure cancels the rest and lands in `cx`. STOP from a task only keeps later ones from starting.
 * Called from inside a task, it runs on that task's thread alone. */
MUST_USE status parallel_for(ctx *cx, size_t count, task_fn run, void *job);
