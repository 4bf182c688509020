/* read_arrow.c: a result as an Arrow stream, with a record batch for about every morsel or megabyte of rows. */
#include "api/reader.h"
#include "base/string_set.h"

#include <errno.h>
#include <stdlib.h>

typedef struct arrow_worker {
    arrow_exporter exporter;
    arena held; /* the batches that the next record batch will be made of */
    keeper holder;
    batch_list batches;
    size_t row_count, first_batch_bytes;
} arrow_worker;

typedef struct arrow_reader {
    reader base;
    arrow_style style;
    arrow_worker *workers;
    arena names;
    hitherto_error *failure;
} arrow_reader;

static void close_worker(void *object) {
    arrow_worker *worker = object;
    arrow_exporter_close(&worker->exporter);
    arena_free(&worker->held);
}

static status start_workers(ctx *cx, reader *base) {
    arrow_reader *self = (arrow_reader *)base;
    TRY(NEW(&base->scope, self->workers, cx->settings->threads));
    for (arrow_worker *worker = self->workers; worker < self->workers + cx->settings->threads; worker++) {
        worker->exporter = (arrow_exporter){base->result->connection->exports, self->style};
        worker->held.budget = base->scope.budget;
        worker->holder.scope = &worker->held;
        TRY(arena_defer(&base->scope, close_worker, worker));
    }
    return OK;
}

static status halve_batch(arrow_worker *worker, const batch *whole, batch halves[2]) {
    size_t middle = whole->count / 2;
    TRY(batch_slice(&worker->held, whole, 0, middle, &halves[0]));
    TRY(batch_slice(&worker->held, whole, middle, whole->count - middle, &halves[1]));
    TRY(batch_keep(&worker->holder, &halves[0], &halves[0]));
    return batch_keep(&worker->holder, &halves[1], &halves[1]);
}

/* Rows that overflow Arrow's 32-bit offsets are halved until they fit. */
static status export_batches(ctx *cx, arrow_reader *self, batch_list batches, morsel_output *out) {
    arrow_worker *worker = &self->workers[cx->worker];
    TRY(PUSH(out->scope, &out->pieces, (piece){0}));
    arrow_array *array = &out->pieces.items[out->pieces.count - 1].array;
    status outcome = arrow_export_rows(cx, &worker->exporter, self->base.row, batches, array);
    if (outcome == OK) return OK;
    out->pieces.count--;
    if (outcome != ERR_LIMIT_EXCEEDED || (batches.count == 1 && batches.items->count == 1)) return outcome;
    batch halves[2];
    if (batches.count == 1) {
        TRY(halve_batch(worker, batches.items, halves));
        batches = (batch_list){halves, COUNT_OF(halves)};
    }
    size_t middle = batches.count / 2;
    TRY(export_batches(cx, self, (batch_list){batches.items, middle}, out));
    return export_batches(cx, self, (batch_list){batches.items + middle, batches.count - middle}, out);
}

static status flush(ctx *cx, arrow_reader *self, morsel_output *out) {
    arrow_worker *worker = &self->workers[cx->worker];
    size_t before = worker->exporter.bytes;
    TRY(export_batches(cx, self, worker->batches, out));
    arena_rewind(&worker->held, (arena_mark){0});
    worker->holder = (keeper){.scope = &worker->held};
    worker->batches = (batch_list){0};
    worker->row_count = 0;
    /* Arrays count against the limit until they are handed over. */
    self->base.wave_bytes += worker->exporter.bytes - before;
    const memory *budget = cx->runtime->budget;
    return self->base.wave_bytes + memory_used(budget) > memory_limit(budget) ? ERR_OUT_OF_MEMORY : OK;
}

/* Wide rows are exported while their first copy is still in the cache, unless their dictionaries, which the first
 * batch brings along, would then be most of the work. */
static bool holds_enough(const ctx *cx, const arrow_worker *worker) {
    enum { CACHED_BYTES = 3 << 20 };
    if (worker->row_count >= 2 * cx->settings->morsel_rows) return true;
    return arena_bytes(&worker->held) >= size_max(CACHED_BYTES, 2 * worker->first_batch_bytes);
}

static status convert(ctx *cx, reader *base, const batch *rows, morsel_output *out) {
    arrow_reader *self = (arrow_reader *)base;
    arrow_worker *worker = &self->workers[cx->worker];
    if (!rows) return worker->row_count ? flush(cx, self, out) : OK;
    if (holds_enough(cx, worker) && !base->keeps_morsels_whole) TRY(flush(cx, self, out));
    batch kept;
    TRY(batch_keep(&worker->holder, rows, &kept));
    if (worker->batches.count == 0) worker->first_batch_bytes = arena_bytes(&worker->held);
    worker->row_count += rows->count;
    return PUSH(&worker->held, &worker->batches, kept);
}

static void discard(piece *unread) {
    unread->array.release(&unread->array);
}

status arrow_reader_create(arena *scope, reader **out) {
    arrow_reader *self;
    TRY(NEW(scope, self, 1));
    self->base = (reader){convert, start_workers, discard};
    *out = &self->base;
    return OK;
}

static int get_schema(arrow_stream *stream, arrow_schema *out) {
    const arrow_reader *self = stream->private_data;
    return arrow_export_schema(self->base.row, self->style, out) == OK ? 0 : ENOMEM;
}

static int get_next(arrow_stream *stream, arrow_array *out) {
    arrow_reader *self = stream->private_data;
    if (!self->failure) self->failure = reader_fill(&self->base);
    if (self->failure) return EIO;
    const piece *next = reader_take(&self->base);
    *out = next ? next->array : (arrow_array){0};
    return 0;
}

static const char *get_last_error(arrow_stream *stream) {
    const arrow_reader *self = stream->private_data;
    return self->failure ? self->failure->message : NULL;
}

static void release_stream(arrow_stream *stream) {
    arrow_reader *self = stream->private_data;
    hitherto_error_free(self->failure);
    arena_free(&self->names);
    reader_close(&self->base);
    free(self);
    stream->release = NULL;
}

/* A new name is none that any column has, earlier or later. */
static status make_names_distinct(arena *scope, type *row) {
    string_set taken = {0};
    field *fields;
    size_t *last_suffixes, number;
    TRY(NEW(scope, fields, row->field_count));
    TRY(NEW(scope, last_suffixes, row->field_count));
    for (size_t i = 0; i < row->field_count; i++)
        TRY(string_set_add(scope, &taken, row->fields[i].name, &number));
    for (size_t i = 0, first_uses = 0; i < row->field_count; i++) {
        str name = row->fields[i].name;
        size_t original = string_set_find(&taken, name);
        fields[i] = row->fields[i];
        if (original == first_uses) {
            first_uses++;
            continue;
        }
        while (string_set_find(&taken, fields[i].name) != NOT_IN_SET)
            TRY(str_format(scope, &fields[i].name, "%s_%zu", name.data, ++last_suffixes[original]));
        TRY(string_set_add(scope, &taken, fields[i].name, &number));
    }
    row->fields = fields;
    return OK;
}

static hitherto_error *prepare_stream(arrow_reader *self, unsigned flags) {
    status outcome = flags & HITHERTO_DISTINCT_NAMES ? make_names_distinct(&self->names, &self->base.row) : OK;
    if (outcome != OK) return error_export(outcome, NULL, self->names.budget);
    return self->base.at_once ? reader_fill(&self->base) : NULL;
}

hitherto_error *hitherto_read(hitherto_result *result, unsigned flags, struct ArrowArrayStream *out) {
    *out = (arrow_stream){0};
    arrow_reader *self = calloc(1, sizeof *self);
    if (!self) return error_export(ERR_OUT_OF_MEMORY, NULL, NULL);
    self->base = (reader){convert, start_workers, discard, .at_once = flags & HITHERTO_READ_AT_ONCE};
    self->style = flags & HITHERTO_VARIANT_AS_JSON ? ARROW_VARIANT_AS_JSON : ARROW_AS_SPARK;
    self->names.budget = result->scope.budget;
    reader_open(&self->base, result);
    *out = (arrow_stream){get_schema, get_next, get_last_error, release_stream, self};
    hitherto_error *failure = prepare_stream(self, flags);
    if (failure) release_stream(out);
    return failure;
}
