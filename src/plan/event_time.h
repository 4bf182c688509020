/* event_time.h: which parts of a plan are streams, and which of their values a watermark vouches for. */
#pragma once

#include "plan/plan.h"

bool plan_is_stream(const plan *root);

/* A table that is joined to a stream is read once, so what is computed from it alone sees the clock only then. */
bool would_stop_clock(const expr *e, const plan *input);

typedef enum event_time_kind {
    NOT_EVENT_TIME,
    EVENT_TIME,   /* a timestamp; the end of a window is one */
    EVENT_WINDOW, /* a struct whose second field is one */
    EVENT_WINDOW_START,
} event_time_kind;

typedef struct event_time {
    event_time_kind kind;
    int64_t delay; /* of the WATERMARK clause that it comes from */
    int64_t lag;   /* rows that are still to come may be this much earlier than the watermark suggests */
} event_time;

/* `value` reads the columns of `input`. */
event_time trace_event_time(const plan *input, const expr *value);
event_time trace_event_column(const plan *node, column_id id);
