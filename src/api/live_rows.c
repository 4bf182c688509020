/* live_rows.c: a running query as an Arrow stream.
 * A batch counts as written only when its reader comes back for the next, so no checkpoint gets ahead of the reader. */
#include "api/live.h"
#include "base/system.h"

#include <errno.h>

static void nap(handover *self) {
    struct timespec deadline = time_after(LIVE_NAP_MICROSECONDS);
    pthread_cond_timedwait(&self->changed, &self->lock, &deadline);
}

status handover_offer(ctx *cx, handover *self, arrow_array *rows) {
    status outcome = OK;
    pthread_mutex_lock(&self->lock);
    self->offered = *rows;
    self->is_in_use = true;
    pthread_cond_broadcast(&self->changed);
    while (self->is_in_use && outcome == OK) {
        outcome = self->released ? STOP : check_interrupt(cx);
        if (outcome == OK) nap(self);
    }
    if (self->offered.release) self->offered.release(&self->offered);
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

static void raise_flag(handover *self, bool *flag) {
    pthread_mutex_lock(&self->lock);
    *flag = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void handover_end(handover *self) {
    raise_flag(self, &self->ended);
}

static int get_schema(arrow_stream *stream, arrow_schema *out) {
    const hitherto_query *query = stream->private_data;
    return arrow_export_schema(query->result->row, ARROW_AS_SPARK, out) == OK ? 0 : ENOMEM;
}

static int get_next(arrow_stream *stream, arrow_array *out) {
    hitherto_query *query = stream->private_data;
    const hitherto_connection *connection = query->result->connection;
    handover *self = &query->rows;
    size_t interrupts_seen = connection->interrupts;
    pthread_mutex_lock(&self->lock);
    self->is_in_use = self->offered.release != NULL;
    pthread_cond_broadcast(&self->changed);
    while (!self->offered.release && !self->ended && connection->interrupts == interrupts_seen)
        nap(self);
    *out = self->offered;
    self->offered.release = NULL;
    bool ended = self->ended;
    pthread_mutex_unlock(&self->lock);
    if (out->release) return 0;
    hitherto_error_free(self->failure);
    self->failure = ended ? query_outcome(query) : error_interrupted(connection);
    return self->failure ? EIO : 0;
}

static const char *get_last_error(arrow_stream *stream) {
    const hitherto_error *failure = ((const hitherto_query *)stream->private_data)->rows.failure;
    return failure ? failure->message : NULL;
}

static void release(arrow_stream *stream) {
    hitherto_query *query = stream->private_data;
    hitherto_error_free(query->rows.failure);
    raise_flag(&query->rows, &query->rows.released);
    hitherto_query_stop(query);
    hitherto_query_free(query);
    stream->release = NULL;
}

void live_rows_open(hitherto_query *query, arrow_stream *out) {
    query->references++;
    *out = (arrow_stream){get_schema, get_next, get_last_error, release, query};
}
