/* context.h: what one thread needs while it works on a statement, its error slot included. */
#pragma once

#include "base/limits.h"
#include "base/settings.h"
#include "base/text.h"

#include <stdatomic.h>

/* A stretch of a NUL-terminated SQL text that outlives the statement's plan. */
typedef struct span {
    const char *sql;
    uint32_t start, end;
} span;

#define NOWHERE ((span){0})

typedef struct error {
    status code; /* OK while nothing is described */
    span at;
    char message[1024];
} error;

struct ctx;

/* What a connection's statements share. */
typedef struct runtime {
    memory *budget;
    struct thread_pool *pool;
    const struct access_policy *access; /* the files and brokers that may be reached; NULL for all */
    struct kept_pipe *pipes;            /* see pipe.h */
    atomic_bool interrupted;
    atomic_uint_fast64_t last_serial;
    atomic_size_t tasks_done, tasks_total; /* of the current parallel step, for progress bars */
    atomic_size_t file_fault_countdown;    /* for tests: the file call this many from now fails; 0 for none */
    struct runtime *trunk;                 /* of a branch, which goes by that one's countdown */

    /* Optional. Hears of each malformed record that a reader of files leaves out. */
    status (*drop_record)(struct ctx *cx, str path, str record);
} runtime;

typedef struct ctx {
    runtime *runtime;
    const settings *settings;
    struct team *team;
    size_t worker;      /* below settings->threads; indexes per-worker state */
    size_t morsel;      /* the one that this thread is reading */
    size_t task_number; /* tells the statement's parallel tasks apart, whichever thread takes them */
    arena scratch;      /* rewound after each batch and each task */
    arena lasting;      /* for the worker's caches; freed with the statement */
    struct call_state *call_states;
    bool quiet; /* the caller will turn errors into NULL, so fail() spends no time on words */
    error error;
} ctx;

/* Describes a fault, once, where it is found. Returns `code` for the caller to pass up. */
MUST_USE status fail(ctx *cx, status code, span at, const char *format, ...) PRINTF_LIKE(4);

/* Refuses something that Spark has and Hitherto lacks. */
MUST_USE status fail_unsupported(ctx *cx, span at, const char *what);

/* False for what no try_ form may swallow: running out of memory, limits, interruption. */
bool status_is_about_data(status code);

const char *status_sqlstate(status code);
void status_class(status code, char *out, size_t capacity);

/* Long loops call this every few milliseconds. Fails on Ctrl-C, or once another worker has failed. */
MUST_USE status check_interrupt(ctx *cx);

/* A number that this connection has not used before; never 0. */
static inline uint64_t next_serial(ctx *cx) {
    return atomic_fetch_add(&cx->runtime->last_serial, 1) + 1;
}

static inline str span_text(span at) {
    return (str){at.sql + at.start, at.end - at.start};
}
