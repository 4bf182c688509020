/* sink.c: holds an epoch's changes, and applies them when it is committed, under the table's lock. */
#include "exec/spill/spool.h"
#include "format/options.h"
#include "pipeline/cdc/shard.h"

#include <inttypes.h>

typedef struct epoch_changes {
    arena *scope;
    pile rows;
} epoch_changes;

typedef struct cdc_sink {
    stream_sink base;
    const sink_request *request;
    const delta_table *first_seen;
    event_layout layout;
    epoch_changes epochs[2];
    epoch_changes *open, *closed;

    /* The committing thread's. */
    arena *opened;
    delta_table *table;
} cdc_sink;

typedef struct null_check {
    stage base;
    const event_layout *layout;
} null_check;

static bool has_nulls(const vector *values) {
    return values->nulls && memchr(values->nulls, 1, values->form == FORM_CONSTANT ? 1 : values->count);
}

static status refuse_nulls(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const event_layout *layout = ((null_check *)self)->layout;
    for (size_t i = 0; i < layout->keys.count; i++)
        if (has_nulls(&rows->columns[layout->keys.items[i]]))
            return fail(cx, ERR_AUTOCDC_MICROBATCH_VALIDATION__NULL_KEY, NOWHERE,
                        "A change has NULL for the key `%.*s`. None of its batch was applied.",
                        STR_ARGS(layout->fields.items[layout->keys.items[i]].name));
    if (!has_nulls(&rows->columns[sequence_field(layout)])) return emit(cx, to, rows);
    return fail(cx, ERR_AUTOCDC_MICROBATCH_VALIDATION__NULL_SEQUENCE, NOWHERE,
                "A change has NULL for its sequence. None of its batch was applied.");
}

static status write_rows(ctx *cx, stream_sink *base, flow *rows, uint64_t batch_id) {
    cdc_sink *self = (cdc_sink *)base;
    execution run = {cx, self->open->scope};
    null_check check = {.layout = &self->layout};
    pile held;
    (void)batch_id;
    TRY(flow_by_name(cx, run.scope, rows, self->request->target.schema, self->layout.fields, &rows));
    stage_init(&check.base, rows, refuse_nulls);
    TRY(spool_whole(&run, NULL, &check.base.base, &held));
    return pile_append(run.scope, &self->open->rows, &held);
}

static status cut(ctx *cx, stream_sink *base, uint64_t epoch) {
    cdc_sink *self = (cdc_sink *)base;
    (void)cx, (void)epoch;
    self->closed = self->open;
    self->open = &self->epochs[self->open == self->epochs];
    return OK;
}

static status lock_shards(ctx *cx, arena *scope, cdc_sink *self, sharded_table *out) {
    const delta_metadata *first = self->first_seen->metadata;
    if (!self->table || delta_is_bloated(self->table)) {
        arena_free(self->opened);
        TRY(delta_open(cx, self->opened, self->first_seen->folder, &self->table));
    }
    TRY(delta_lock(cx, scope, self->table));
    TRY(delta_refresh(cx, self->table));
    TRY(delta_require(cx, self->table, NOWHERE));
    const delta_metadata *present = self->table->metadata;
    if (str_equal(present->schema_json, first->schema_json) &&
        str_equal(delta_property(present, GENERATION_PROPERTY), delta_property(first, GENERATION_PROPERTY)))
        return shards_open(cx, scope, &self->layout, self->table, out);
    return fail(cx, ERR_DELTA_METADATA_MISMATCH, NOWHERE,
                "The table at %s has been replaced, or its columns have changed.", self->table->folder.data);
}

static status apply_epoch(ctx *cx, arena *scope, cdc_sink *self, uint64_t epoch) {
    sharded_table shards;
    flow *changes;
    option parameters[] = {{STR("queryId"), self->request->query_id}, {STR("epochId")}};
    delta_change change = {.operation = "AUTO CDC",
                           .parameters = {parameters, COUNT_OF(parameters)},
                           .application = self->request->query_id,
                           .application_version = (int64_t)epoch,
                           .depends_on_rows = true};
    TRY(str_format(scope, &parameters[1].value, "%" PRIu64, epoch));
    TRY(lock_shards(cx, scope, self, &shards));
    TRY(pile_scan(scope, self->closed->rows, cx->settings->morsel_rows, false, &changes));
    TRY(shards_apply(cx, &shards, changes));
    TRY(shards_describe_change(cx, &shards, &change));
    if (change.added.count + change.removed.count + change.counter.size == 0) return OK;
    TRY(delta_commit(cx, self->table, &change));
    return change.counter.size ? ledger_drop_replaced(cx, &shards) : OK;
}

static status commit(ctx *cx, stream_sink *base, uint64_t epoch) {
    cdc_sink *self = (cdc_sink *)base;
    for (size_t attempts = 1; self->closed->rows.row_count > 0; attempts++) {
        arena scope = {.budget = cx->runtime->budget};
        status outcome = apply_epoch(cx, &scope, self, epoch);
        arena_free(&scope);
        if (outcome == OK) break;
        if (outcome != ERR_DELTA_CONCURRENT_WRITE || attempts == MAX_CDC_ATTEMPTS) return outcome;
        cx->error.code = OK; /* another engine, which knows nothing of the lock, came between */
    }
    arena_free(self->closed->scope);
    self->closed->rows = (pile){0};
    return OK;
}

status cdc_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out) {
    cdc_sink *self;
    str path = {0};
    delta_table *target;
    arena *sweeping;
    sharded_table shards;
    TRY(NEW(scope, self, 1));
    option_find(&request->target, "path", &path);
    TRY(delta_open(cx, scope, path, &target));
    TRY(delta_require(cx, target, NOWHERE));
    *self = (cdc_sink){{.write = write_rows, .cut = cut, .commit = commit}, request, target, .open = self->epochs};
    *out = &self->base;
    TRY(event_layout_create(cx, scope, request->argument, target->metadata->columns, &self->layout));
    for (size_t i = 0; i < COUNT_OF(self->epochs); i++)
        TRY(arena_children(scope, 1, &self->epochs[i].scope));
    TRY(arena_children(scope, 1, &self->opened));
    TRY(arena_children(scope, 1, &sweeping));
    TRY(lock_shards(cx, sweeping, self, &shards));
    TRY(ledger_sweep(cx, &shards));
    arena_free(sweeping);
    self->base.committed = (uint64_t)int64_max(0, delta_application_version(self->table, request->query_id));
    return str_format(scope, &self->base.description, "auto cdc %s", target->folder.data);
}
