#include "format/each_file.h"

#include "base/parallel.h"

typedef struct file_tasks {
    file_task_fn run;
    void *job;
    arena *scopes; /* one for each worker */

    pthread_mutex_t lock; /* guards the rest */
    size_t failed_file;
    error failure;
} file_tasks;

/* A failure only keeps later files from being started, as an earlier one may yet fail too. */
static status run_task(ctx *cx, void *job, size_t file) {
    file_tasks *tasks = job;
    status outcome = tasks->run(cx, &tasks->scopes[cx->worker], tasks->job, file);
    if (outcome == OK) return OK;
    pthread_mutex_lock(&tasks->lock);
    if (file < tasks->failed_file) {
        tasks->failed_file = file;
        tasks->failure = cx->error.code == outcome ? cx->error : (error){.code = outcome};
    }
    pthread_mutex_unlock(&tasks->lock);
    cx->error.code = OK;
    return STOP;
}

status for_each_file(ctx *cx, arena *scope, size_t count, file_task_fn run, void *job) {
    file_tasks tasks = {run, job, .lock = PTHREAD_MUTEX_INITIALIZER, .failed_file = count};
    TRY(arena_children(scope, cx->settings->threads, &tasks.scopes));
    TRY(parallel_for(cx, count, run_task, &tasks));
    if (tasks.failed_file == count) return OK;
    cx->error = tasks.failure;
    return cx->error.code;
}
