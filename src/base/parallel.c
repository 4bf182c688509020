/* parallel.c: the caller works too, and waits only for helpers that joined it.
 * So a small job costs no thread switch, and a forked process, whose helpers are gone, still runs. */
#include "base/parallel.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { HELPER_STACK_BYTES = 8 << 20, LEAST_BYTES_PER_THREAD = 64 << 20, BRANCH_SERIAL_BITS = 36 };

typedef struct team {
    ctx *workers;
    task_fn run; /* NULL between jobs */
    void *job;
    size_t task_count, first_task_number;
    atomic_size_t next_task;
    atomic_bool failed, stopped;
    error failure; /* written by whoever set `failed` */
} team;

struct thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t work_posted, helpers_left;
    team *posted;
    size_t open_seats, busy_helpers, thread_count;
    bool closing;
    pid_t process;
    pthread_t threads[MAX_THREADS];
};

static void reset_pool(thread_pool *pool) {
    *pool = (thread_pool){.process = getpid()};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_posted, NULL);
    pthread_cond_init(&pool->helpers_left, NULL);
}

thread_pool *thread_pool_create(void) {
    thread_pool *pool = malloc(sizeof *pool);
    if (pool) reset_pool(pool);
    return pool;
}

void thread_pool_destroy(thread_pool *pool) {
    if (!pool) return;
    if (pool->process != getpid()) reset_pool(pool);
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->helpers_left);
    pthread_cond_destroy(&pool->work_posted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static void destroy_pool(void *pool) {
    thread_pool_destroy(pool);
}

status runtime_branch(ctx *cx, arena *scope, runtime *out) {
    *out = (runtime){.budget = cx->runtime->budget, .access = cx->runtime->access, .pool = thread_pool_create()};
    out->trunk = cx->runtime->trunk ? cx->runtime->trunk : cx->runtime;
    out->last_serial = next_serial(cx) << BRANCH_SERIAL_BITS | (uint64_t)1 << 63;
    TRY(allocated(out->pool));
    return arena_defer(scope, destroy_pool, out->pool);
}

static void free_arenas(void *worker) {
    arena_free(&((ctx *)worker)->scratch);
    arena_free(&((ctx *)worker)->lasting);
}

/* Every thread has pages, buffers and scratch memory of its own, which nothing can spill. */
static status limit_threads(arena *scope, const memory *budget, const settings **options) {
    size_t affordable = size_max(1, memory_limit(budget) / LEAST_BYTES_PER_THREAD);
    if ((*options)->threads <= affordable) return OK;
    settings *fewer;
    TRY(ALLOCATE(scope, fewer, 1));
    *fewer = **options;
    fewer->threads = affordable;
    *options = fewer;
    return OK;
}

status team_create(arena *scope, runtime *shared, const settings *options, ctx **leader) {
    team *members;
    TRY(limit_threads(scope, shared->budget, &options));
    TRY(NEW(scope, members, 1));
    TRY(NEW(scope, members->workers, options->threads));
    for (size_t i = 0; i < options->threads; i++) {
        ctx *worker = &members->workers[i];
        worker->runtime = shared;
        worker->settings = options;
        worker->team = members;
        worker->worker = i;
        worker->scratch.budget = shared->budget;
        worker->lasting.budget = shared->budget;
        TRY(arena_defer(scope, free_arenas, worker));
    }
    *leader = members->workers;
    return OK;
}

void team_release_spare(ctx *cx) {
    for (size_t i = 0; i < cx->settings->threads; i++)
        if (!cx->team->run || i == cx->worker) arena_release_spare(&cx->team->workers[i].scratch);
}

status check_interrupt(ctx *cx) {
    if (cx->runtime->interrupted || cx->team->failed)
        return fail(cx, ERR_OPERATION_CANCELED, NOWHERE, "The statement was interrupted.");
    return OK;
}

static status run_task(ctx *cx, task_fn run, void *job, size_t task) {
    TRY(check_interrupt(cx));
    arena_mark mark = arena_save(&cx->scratch);
    status outcome = run(cx, job, task);
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

static void take_tasks(ctx *cx) {
    team *members = cx->team;
    while (!members->failed && !members->stopped) {
        size_t task = atomic_fetch_add(&members->next_task, 1);
        if (task >= members->task_count) return;
        cx->task_number = members->first_task_number + task;
        status outcome = run_task(cx, members->run, members->job, task);
        cx->runtime->tasks_done++;
        if (outcome == STOP) {
            members->stopped = true;
        } else if (outcome != OK && !atomic_exchange(&members->failed, true)) {
            bool described = cx->error.code == outcome;
            members->failure = described ? cx->error : (error){.code = outcome};
        }
    }
}

static void *helper_main(void *argument) {
    thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->open_seats == 0) {
            pthread_cond_wait(&pool->work_posted, &pool->lock);
            continue;
        }
        ctx *cx = &pool->posted->workers[pool->open_seats--];
        pool->busy_helpers++;
        pthread_mutex_unlock(&pool->lock);
        take_tasks(cx);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy_helpers == 0) pthread_cond_signal(&pool->helpers_left);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, HELPER_STACK_BYTES);
    bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

static void run_with_helpers(ctx *cx, size_t helpers) {
    thread_pool *pool = cx->runtime->pool;
    if (pool->process != getpid()) reset_pool(pool);
    pthread_mutex_lock(&pool->lock);
    while (pool->thread_count < helpers && thread_start(&pool->threads[pool->thread_count], helper_main, pool))
        pool->thread_count++;
    pool->posted = cx->team;
    pool->open_seats = helpers;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);

    take_tasks(cx);

    pthread_mutex_lock(&pool->lock);
    pool->open_seats = 0;
    while (pool->busy_helpers > 0)
        pthread_cond_wait(&pool->helpers_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

status parallel_for(ctx *cx, size_t count, task_fn run, void *job) {
    team *members = cx->team;
    if (members->run || count <= 1) {
        status outcome = OK;
        for (size_t task = 0; task < count && outcome == OK; task++)
            outcome = run_task(cx, run, job, task);
        return outcome == STOP ? OK : outcome;
    }
    members->run = run;
    members->job = job;
    members->task_count = count;
    members->first_task_number = cx->task_number + 1;
    members->next_task = 0;
    members->stopped = false;
    cx->runtime->tasks_done = 0;
    cx->runtime->tasks_total = count;
    size_t helpers = size_min(cx->settings->threads, count) - 1;
    if (helpers > 0)
        run_with_helpers(cx, helpers);
    else
        take_tasks(cx);
    members->run = NULL;
    cx->task_number = members->first_task_number + count;
    if (!atomic_exchange(&members->failed, false)) return OK;
    cx->error = members->failure;
    return cx->error.code;
}
