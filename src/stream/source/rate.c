/* rate.c: Spark's `rate` source: the numbers from 0 up, each with the time at which it was due. */
#include "base/system.h"
#include "stream/source/kinds.h"
#include "value/calendar.h"

#include <inttypes.h>

enum { TIMESTAMP_FIELD, MOST_ROWS_IN_REAL_TIME = 1 << 20 };

typedef struct rate_source {
    stream_source base;
    const source_request *request;
    int64_t rows_per_second, start, next, end;
} rate_source;

typedef struct rate_flow {
    flow base;
    const rate_source *source;
    int64_t first;
} rate_flow;

static int64_t time_of(const rate_source *self, int64_t value) {
    return self->start + (int64_t)((int128)value * MICROS_PER_SECOND / self->rows_per_second);
}

static int64_t rows_due(const rate_source *self, int64_t now) {
    return (int64_t)(((int128)(now - self->start + 1) * self->rows_per_second - 1) / MICROS_PER_SECOND) + 1;
}

static status read_morsel(ctx *cx, flow *base, size_t morsel, receiver *to) {
    const rate_flow *self = (rate_flow *)base;
    const source_request *request = self->source->request;
    size_t skipped = morsel * cx->settings->morsel_rows;
    int64_t first = self->first + (int64_t)skipped;
    batch rows;
    TRY(batch_new(&cx->scratch, request->fields.count,
                  size_min(cx->settings->morsel_rows, base->row_estimate - skipped), &rows));
    for (size_t column = 0; column < rows.width; column++) {
        size_t wanted = request->fields.items[column];
        TRY(vector_new(&cx->scratch, request->table->fields.items[wanted].type, rows.count, &rows.columns[column]));
        int64_t *values = rows.columns[column].data;
        for (int64_t i = 0; i < (int64_t)rows.count; i++)
            values[i] = wanted == TIMESTAMP_FIELD ? time_of(self->source, first + i) : first + i;
    }
    return emit_in_batches(cx, to, &rows);
}

static status take(ctx *cx, stream_source *base, arena *step, delivery_list *out) {
    rate_source *self = (rate_source *)base;
    int64_t waiting = int64_max(0, int64_min(self->end, rows_due(self, microseconds_now())) - self->next);
    int64_t count = self->request->real_time ? int64_min(waiting, MOST_ROWS_IN_REAL_TIME) : waiting;
    rate_flow *rows;
    TRY(NEW(step, rows, 1));
    *rows = (rate_flow){
        {divide_up((size_t)count, cx->settings->morsel_rows), (size_t)count, .read = read_morsel}, self, self->next};
    self->next += count;
    base->has_more = count < waiting;
    base->due = time_of(self, self->next);
    return count > 0 ? PUSH(step, out, (delivery){0, &rows->base}) : OK;
}

static status save(ctx *cx, stream_source *base, arena *scope, str *position) {
    const rate_source *self = (rate_source *)base;
    (void)cx;
    return str_format(scope, position, "{\"version\":1,\"next\":%" PRId64 ",\"due\":%" PRId64 "}", self->next,
                      time_of(self, self->next));
}

/* The start is worked out from the next row, so that the rate may change at a restart. */
static status restore(ctx *cx, rate_source *self, str position) {
    int64_t due;
    TRY(position_integer(cx, position, "next", &self->next));
    TRY(position_integer(cx, position, "due", &due));
    self->start += due - time_of(self, self->next);
    return OK;
}

status rate_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    const file_request *given = &request->table->stream->request;
    TRY(options_refuse_others(cx, given, (const char *const[]){"rowsPerSecond", "numPartitions", NULL}));
    TRY(source_create(scope, sizeof(rate_source), request, out));
    rate_source *self = (rate_source *)*out;
    self->base.take = take;
    self->base.save = save;
    self->request = request;
    self->rows_per_second = 1;
    self->start = microseconds_now();
    TRY(option_integer(cx, given, "rowsPerSecond", 1, &self->rows_per_second));
    if (self->rows_per_second > MAX_ROWS_PER_SECOND)
        return fail_option(cx, given, "rowsPerSecond", "at most a billion");
    if (request->position.size) TRY(restore(cx, self, request->position));
    self->end = request->available_now ? rows_due(self, microseconds_now()) : INT64_MAX;
    return OK;
}
