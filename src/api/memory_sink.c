/* memory_sink.c: the sink whose rows are a temporary view, which may be read while the query runs and after it ends.
 * Method: each write is kept as an Arrow IPC stream, which shares nothing with the query, and a scan decodes them all.
 */
#include "api/live.h"
#include "format/arrow/ipc.h"

typedef struct memory_view {
    table base;
    pthread_mutex_t lock;
    arena scope; /* holds the streams */
    str_list streams;
} memory_view;

typedef struct memory_sink {
    stream_sink base;
    memory_view *view;
    ipc_encoder *encoder;
    bool replaces;
} memory_sink;

static status decode_rows(ctx *cx, arena *scope, const memory_view *view, index_list fields, batch_list *out) {
    for (size_t i = 0; i < view->streams.count; i++) {
        ipc_contents contents = {0};
        TRY(ipc_read_all(cx, scope, view->base.description, view->streams.items[i], &contents));
        for (const batch *whole = contents.batches.items; whole < contents.batches.items + contents.batches.count;
             whole++) {
            batch wanted;
            TRY(batch_new(scope, fields.count, whole->count, &wanted));
            for (size_t column = 0; column < fields.count; column++)
                wanted.columns[column] = whole->columns[fields.items[column]];
            TRY(PUSH(scope, out, wanted));
        }
    }
    return OK;
}

static status scan_view(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    memory_view *view = (memory_view *)self;
    batch_list batches = {0};
    row_store *store;
    pthread_mutex_lock(&view->lock);
    status outcome = decode_rows(cx, scope, view, request->fields, &batches);
    pthread_mutex_unlock(&view->lock);
    TRY(outcome);
    TRY(NEW(scope, store, 1));
    TRY(store_create(cx, scope, batches, store));
    return store_scan(cx, scope, store, out);
}

static status keep_stream(memory_view *view, str stream) {
    TRY(str_copy(&view->scope, stream, &stream));
    return PUSH(&view->scope, &view->streams, stream);
}

static status write_rows(ctx *cx, const memory_sink *self, arena *scope, flow *rows) {
    row_store kept;
    text encoded = {.scope = scope};
    str stream;
    TRY(store_collect(cx, scope, rows, &kept));
    if (kept.row_count == 0 && !self->replaces) return OK;
    TRY(ipc_write_schema(cx, self->encoder, &encoded));
    for (size_t i = 0; i < kept.batches.count; i++)
        TRY(ipc_write_batch(cx, self->encoder, &kept.batches.items[i], &encoded));
    ipc_write_end(&encoded);
    TRY(text_finish(&encoded, &stream));
    memory_view *view = self->view;
    pthread_mutex_lock(&view->lock);
    if (self->replaces) {
        arena_free(&view->scope);
        view->streams = (str_list){0};
    }
    status outcome = keep_stream(view, stream);
    pthread_mutex_unlock(&view->lock);
    return outcome;
}

static status write_step(ctx *cx, stream_sink *self, flow *rows, uint64_t batch_id) {
    (void)batch_id;
    arena scope = {.budget = cx->runtime->budget};
    arena_mark mark = arena_save(&cx->scratch);
    status outcome = write_rows(cx, (memory_sink *)self, &scope, rows);
    arena_rewind(&cx->scratch, mark);
    arena_free(&scope);
    return outcome;
}

static status open_sink(ctx *cx, arena *scope, const sink_request *request, stream_sink **out) {
    memory_sink *made;
    TRY(NEW(scope, made, 1));
    *made = (memory_sink){{write_step, .description = STR("MemorySink")},
                          request->argument,
                          .replaces = request->mode == OUTPUT_COMPLETE};
    *out = &made->base;
    return ipc_encoder_create(cx, scope, made->view->base.fields, ARROW_EXACT, &made->encoder);
}

static void free_view(void *object) {
    memory_view *view = object;
    arena_free(&view->scope);
    pthread_mutex_destroy(&view->lock);
}

status memory_sink_choose(ctx *cx, hitherto_query *query, str name, sink_choice *sink, catalog_entry **out) {
    if (name.size == 0)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The memory sink needs a name for the query and its view.");
    memory_view *view;
    type row;
    TRY(catalog_entry_create(&query->scope, ENTRY_FRAME_VIEW, name, out));
    catalog_entry *entry = *out;
    TRY(type_copy(&entry->scope, query->result->row, &row));
    TRY(NEW(&entry->scope, view, 1));
    entry->columns = (field_list){(field *)row.fields, row.field_count};
    *view = (memory_view){
        {entry->columns, entry->name, MAX_BATCH_ROWS, scan_view}, PTHREAD_MUTEX_INITIALIZER, {entry->scope.budget}};
    entry->temporary = true;
    entry->table = &view->base;
    sink->open = open_sink;
    sink->argument = view;
    return arena_defer(&entry->scope, free_view, view);
}
