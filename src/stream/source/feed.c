#include "stream/source/feed.h"

#include "base/system.h"
#include "function/cast.h"
#include "stream/source/kinds.h"

/* A reader that is this far behind blocks the producer. Two parcels always fit, so that pushing overlaps reading. */
enum { MOST_WAITING_ROWS = 1 << 20, MOST_WAITING_PARCELS = 1024, NAP_MICROSECONDS = 10000 };

/* A place in the log. */
typedef struct log_position {
    size_t parcels, rows;
} log_position;

typedef struct parcel {
    arena scope;
    atomic_size_t references; /* the log's, and one for each step that reads it */
    table *rows;
    size_t number;
    struct parcel *next;
} parcel;

typedef struct feed_source {
    stream_source base;
    feed *log;
    const source_request *request;
    field_list wanted;
    size_t end; /* in parcels */

    /* Under the feed's lock. */
    parcel *unread;
    log_position passed;
    struct feed_source *next;
} feed_source;

struct feed {
    runtime shared;
    settings options;
    const table *declared;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t has_room;
    parcel *first, **last_link;
    log_position start, end;
    feed_source *readers;
    size_t waiting_producers;
    pthread_t producer;
    bool has_producer, closed;
    error failure; /* of the last query to read it, until another starts */
};

/* Releasing a frame runs its producer's code, which may want locks of its own. So the feed's must not be held. */
static void release_parcel(void *object) {
    parcel *self = object;
    if (atomic_fetch_sub(&self->references, 1) > 1) return;
    memory *budget = self->scope.budget;
    arena_free(&self->scope);
    memory_free(budget, self, sizeof *self);
}

static void release_parcels(parcel *first, size_t count) {
    for (parcel *next = first; count-- > 0; first = next) {
        if (count) next = first->next;
        release_parcel(first);
    }
}

static void destroy_feed(void *object) {
    feed *self = object;
    release_parcels(self->first, self->end.parcels - self->start.parcels);
    pthread_cond_destroy(&self->has_room);
    pthread_mutex_destroy(&self->lock);
}

status feed_table_create(ctx *cx, arena *scope, str name, field_list fields, table **out) {
    feed *self;
    TRY(NEW(scope, self, 1));
    TRY(runtime_branch(cx, scope, &self->shared));
    TRY(stream_table_create(scope, fields, name, (stream_origin){ORIGIN_FEED, .feed = self}, out));
    self->options = *cx->settings;
    self->options.threads = 1;
    self->declared = *out;
    self->last_link = &self->first;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->has_room, NULL);
    return arena_defer(scope, destroy_feed, self);
}

static void wake_readers(const feed *self) {
    for (const feed_source *reader = self->readers; reader; reader = reader->next)
        host_wake(reader->request->host);
}

void feed_close(feed *self) {
    pthread_mutex_lock(&self->lock);
    self->closed = true;
    wake_readers(self);
    pthread_mutex_unlock(&self->lock);
}

static bool may_store(type from, type to) {
    bool has_fraction = type_is_floating(from) || (from.id == TYPE_DECIMAL && from.scale > 0);
    return can_cast(from, to, CAST_STORE) && !(has_fraction && type_is_integral(to));
}

static status check_columns(ctx *cx, const table *declared, field_list given) {
    str name = declared->description;
    for (const field *wanted = declared->fields.items; wanted < declared->fields.items + declared->fields.count;
         wanted++) {
        size_t position = field_named(cx, given, wanted->name);
        if (position == given.count)
            return fail(cx, ERR_INCOMPATIBLE_DATA_FOR_TABLE__CANNOT_FIND_DATA, NOWHERE,
                        "The frame lacks the column `%.*s` of the input stream `%.*s`.", STR_ARGS(wanted->name),
                        STR_ARGS(name));
        if (!may_store(given.items[position].type, wanted->type))
            return fail(cx, ERR_INCOMPATIBLE_DATA_FOR_TABLE__CANNOT_SAFELY_CAST, NOWHERE,
                        "The column `%.*s` of the input stream `%.*s` is %s, but the frame's is %s.",
                        STR_ARGS(wanted->name), STR_ARGS(name), type_name(cx, wanted->type),
                        type_name(cx, given.items[position].type));
    }
    if (given.count == declared->fields.count) return OK;
    return fail(cx, ERR_INCOMPATIBLE_DATA_FOR_TABLE__EXTRA_COLUMNS, NOWHERE,
                "The frame has %zu columns, but the input stream `%.*s` has %zu.", given.count, STR_ARGS(name),
                declared->fields.count);
}

static bool is_full(const feed *self) {
    size_t parcels = self->end.parcels - self->start.parcels, rows = self->end.rows - self->start.rows;
    return self->readers && parcels >= 2 && (parcels >= MOST_WAITING_PARCELS || rows >= MOST_WAITING_ROWS);
}

/* With the lock held. */
static status await_room(ctx *cx, feed *self, interruption watched) {
    if (is_full(self)) wake_readers(self); /* one may be paused, and must know that we wait */
    self->waiting_producers++;
    while (is_full(self) && *watched.count == watched.seen) {
        struct timespec deadline = time_after(NAP_MICROSECONDS);
        pthread_cond_timedwait(&self->has_room, &self->lock, &deadline);
    }
    self->waiting_producers--;
    str name = self->declared->description;
    if (is_full(self)) return fail(cx, ERR_OPERATION_CANCELED, NOWHERE, "The push was interrupted.");
    if (self->closed)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The input stream `%.*s` is closed.", STR_ARGS(name));
    if (self->failure.code == OK) return OK;
    char error_class[128];
    status_class(self->failure.code, error_class, sizeof error_class);
    return fail(cx, ERR_STREAM_FAILED, NOWHERE, "The query that was reading `%.*s` has failed: [%s] %s", STR_ARGS(name),
                error_class, self->failure.message);
}

static void append(feed *self, parcel *added) {
    added->references++;
    added->number = self->end.parcels++;
    self->end.rows += added->rows->row_estimate;
    *self->last_link = added;
    self->last_link = &added->next;
    for (feed_source *reader = self->readers; reader; reader = reader->next) {
        if (reader->unread) continue;
        reader->unread = added;
        host_wake(reader->request->host);
    }
}

static status admit(ctx *cx, feed *self, parcel *added, const arrow_frame *frame, interruption watched) {
    TRY(arrow_table_create(cx, &added->scope, frame, self->declared->description, &added->rows));
    TRY(check_columns(cx, self->declared, added->rows->fields));
    pthread_mutex_lock(&self->lock);
    self->producer = pthread_self();
    self->has_producer = true;
    status outcome = await_room(cx, self, watched);
    if (outcome == OK && added->rows->row_estimate > 0) append(self, added);
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

status feed_push(feed *self, arrow_stream *stream, interruption watched, error *failure) {
    arena call = {.budget = self->shared.budget};
    parcel *added = memory_allocate(call.budget, sizeof *added);
    if (!added) {
        stream->release(stream);
        return ERR_OUT_OF_MEMORY;
    }
    *added = (parcel){.scope = call, .references = 1};
    arrow_frame *frame;
    ctx *cx = NULL;
    status outcome = arrow_frame_take(&added->scope, stream, &frame);
    if (outcome == OK) outcome = team_create(&call, &self->shared, &self->options, &cx);
    if (outcome == OK) outcome = admit(cx, self, added, frame, watched);
    if (outcome != OK && cx) *failure = cx->error;
    arena_free(&call);
    release_parcel(added);
    return outcome;
}

/* Unlocks the feed, after taking out the parcels that every reader has passed. */
static void trim_and_unlock(feed *self) {
    log_position slowest = self->readers ? self->end : self->start;
    for (const feed_source *reader = self->readers; reader; reader = reader->next)
        if (reader->passed.parcels < slowest.parcels) slowest = reader->passed;
    parcel *spent = self->first;
    size_t count = slowest.parcels - self->start.parcels;
    for (size_t i = 0; i < count; i++)
        self->first = self->first->next;
    if (!self->first) self->last_link = &self->first;
    self->start = slowest;
    if (self->waiting_producers && !is_full(self)) pthread_cond_broadcast(&self->has_room);
    pthread_mutex_unlock(&self->lock);
    release_parcels(spent, count);
}

/* In real time each push is a step of its own, so which rows are late does not depend on timing. */
static parcel *advance(feed_source *self, size_t end) {
    feed *log = self->log;
    pthread_mutex_lock(&log->lock);
    parcel *next = self->unread && self->unread->number < end ? self->unread : NULL;
    if (next) {
        next->references++;
        self->unread = next->next;
        self->passed = (log_position){next->number + 1, self->passed.rows + next->rows->row_estimate};
    }
    self->base.has_more = self->unread && self->unread->number < self->end;
    if (log->closed && !self->unread) self->base.partitions.items[0] = PARTITION_ENDED;
    trim_and_unlock(log);
    return next;
}

static size_t parcels_pushed(feed *self) {
    pthread_mutex_lock(&self->lock);
    size_t count = self->end.parcels;
    pthread_mutex_unlock(&self->lock);
    return count;
}

static status take(ctx *cx, stream_source *base, arena *step, delivery_list *out) {
    feed_source *self = (feed_source *)base;
    size_t end = size_min(self->end, self->request->real_time ? self->passed.parcels + 1 : parcels_pushed(self->log));
    for (parcel *next; (next = advance(self, end));) {
        TRY(arena_defer(step, release_parcel, next));
        TRY(deliver_table(cx, step, next->rows, self->wanted, out));
    }
    return OK;
}

static bool producer_waits(stream_source *base) {
    feed *log = ((feed_source *)base)->log;
    pthread_mutex_lock(&log->lock);
    bool waits = log->waiting_producers > 0 && is_full(log);
    pthread_mutex_unlock(&log->lock);
    return waits;
}

static bool last_producer(stream_source *base, pthread_t *out) {
    feed *log = ((feed_source *)base)->log;
    pthread_mutex_lock(&log->lock);
    bool is_known = log->has_producer;
    *out = log->producer;
    pthread_mutex_unlock(&log->lock);
    return is_known;
}

static void stop_reading(void *object) {
    feed_source *self = object, **link = &self->log->readers;
    const error *failure = self->request->host->failure;
    pthread_mutex_lock(&self->log->lock);
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    if (failure && !self->log->readers) self->log->failure = *failure;
    trim_and_unlock(self->log);
}

status feed_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    (void)cx;
    TRY(source_create(scope, sizeof(feed_source), request, out));
    feed_source *self = (feed_source *)*out;
    feed *log = self->log = request->table->stream->feed;
    self->base.take = take;
    self->base.producer_waits = producer_waits;
    self->base.last_producer = last_producer;
    self->request = request;
    TRY(requested_fields(scope, request, &self->wanted));
    pthread_mutex_lock(&log->lock);
    self->end = request->available_now ? log->end.parcels : SIZE_MAX;
    self->unread = log->first;
    self->passed = log->start;
    self->next = log->readers;
    log->readers = self;
    log->failure.code = OK;
    pthread_mutex_unlock(&log->lock);
    return arena_defer(scope, stop_reading, self);
}
