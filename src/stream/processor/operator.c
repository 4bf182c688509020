/* operator.c: transformWithState.
 * Method:  a step forgets what has outlived its TTL, hands each key its rows in their order of arrival, and then fires
 *          the timers that are due, earliest first.
 * Threads: a parallel processor has an instance for each worker, which take runs of keys. Timers fire on one. */
#include "base/sorting.h"
#include "stream/processor/processor.h"
#include "value/calendar.h"
#include "value/time_zone.h"

enum {
    TASKS_PER_THREAD = 4,
    EXPIRY_SLACK_MS = 1000, /* by which a step that only frees memory may wait, so that it frees more at once */
};

typedef void (*rows_handler)(hitherto_handle *, const hitherto_value *, const hitherto_value *, size_t);

typedef struct row_place {
    uint32_t batch, row;
} row_place;

/* Rows sorted by key, and what to do with them. */
typedef struct grouped_rows {
    process_operator *op;
    rows_handler handler;
    timed_batch_list batches;
    index_list columns;
    type row_type;
    id_list keys;
    size_t *starts; /* in `places`, for each key and one more */
    row_place *places;

    size_t task_count;
    arena *scopes;       /* for each task */
    batch_list *outputs; /* for each task */
} grouped_rows;

static int64_t to_milliseconds(int64_t microseconds) {
    return floor_divide(microseconds, MICROS_PER_MILLI);
}

/* Spark's watermark starts at 0. */
static void show_times(process_operator *op, int64_t watermark) {
    bool has_times = op->defined->time_mode != HITHERTO_NO_TIME;
    for (size_t i = 0; i < op->instance_count; i++) {
        hitherto_handle *shown = &op->instances[i].shown;
        shown->processing_time = has_times ? op->now : -1;
        shown->watermark = watermark == NO_WATERMARK ? 0 : to_milliseconds(watermark);
        if (!has_times) shown->watermark = -1;
    }
}

static void start_handling(ctx *cx, processor_instance *self, arena *scope, batch_list *output) {
    const hitherto_processor *calls = &self->op->defined->calls;
    self->cx = cx;
    self->output_scope = scope;
    self->output = output;
    if (calls->enter) calls->enter(&self->shown);
    self->phase = PHASE_HANDLING;
}

static status finish_handling(processor_instance *self) {
    const hitherto_processor *calls = &self->op->defined->calls;
    self->phase = PHASE_IDLE;
    if (calls->leave) calls->leave(&self->shown);
    TRY(self->outcome);
    return instance_flush(self);
}

static status turn_to_key(processor_instance *self, uint32_t id, hitherto_value *key) {
    const keyed_state *keys = self->op->base.keyed;
    type t = self->op->defined->key;
    self->entries = keyed_slot(keys, 0, id);
    TRY(check_interrupt(self->cx));
    return export_value(&self->cx->scratch, t, &(datum){.items = keys->keys[id], .count = t.field_count}, key);
}

static status export_rows(arena *scope, const grouped_rows *all, const row_place *places, size_t count,
                          hitherto_value **out) {
    size_t width = all->columns.count;
    hitherto_value *next;
    TRY(ALLOCATE(scope, *out, count));
    TRY(ALLOCATE(scope, next, count * width));
    for (size_t i = 0; i < count; i++) {
        const vector *columns = all->batches.items[places[i].batch].rows.columns;
        (*out)[i] = (hitherto_value){HITHERTO_ITEMS, .items = next, .size = width};
        for (size_t column = 0; column < width; column++) {
            datum value;
            TRY(vector_get(scope, &columns[all->columns.items[column]], places[i].row, &value));
            TRY(export_value(scope, type_child(all->row_type, column), &value, next++));
        }
    }
    return OK;
}

static status handle_key(processor_instance *self, const grouped_rows *all, size_t index) {
    arena *scratch = &self->cx->scratch;
    arena_mark mark = arena_save(scratch);
    size_t count = all->starts[index + 1] - all->starts[index];
    hitherto_value key, *rows;
    TRY(turn_to_key(self, all->keys.items[index], &key));
    TRY(export_rows(scratch, all, all->places + all->starts[index], count, &rows));
    all->handler(&self->shown, &key, rows, count);
    arena_rewind(scratch, mark);
    return OK;
}

static status handle_run_of_keys(ctx *cx, void *job, size_t task) {
    const grouped_rows *all = job;
    processor_instance *self = &all->op->instances[all->op->instance_count > 1 ? cx->worker : 0];
    size_t index = all->keys.count * task / all->task_count, end = all->keys.count * (task + 1) / all->task_count;
    start_handling(cx, self, &all->scopes[task], &all->outputs[task]);
    while (index < end && instance_note(self, handle_key(self, all, index)))
        index++;
    return finish_handling(self);
}

static status group_by_key(const operator_step *in, grouped_rows *all, const keyed_rows *numbered) {
    keyed_state *keys = all->op->base.keyed;
    keyed_start_visit(keys);
    TRY(keyed_meet(in, keys, numbered, &all->keys));
    size_t *counts;
    TRY(NEW(in->scope, counts, all->keys.count + 2));
    for (size_t i = 0; i < all->batches.count; i++)
        for (size_t row = 0; row < all->batches.items[i].rows.count; row++)
            counts[keys->places[numbered->ids[i][row]] + 2]++;
    for (size_t i = 2; i < all->keys.count + 2; i++)
        counts[i] += counts[i - 1];
    TRY(ALLOCATE(in->scope, all->places, counts[all->keys.count + 1]));
    /* Filling moves each key's count from its start to its end, which is the next key's start. */
    for (uint32_t i = 0; i < all->batches.count; i++)
        for (uint32_t row = 0; row < all->batches.items[i].rows.count; row++)
            all->places[counts[keys->places[numbered->ids[i][row]] + 1]++] = (row_place){i, row};
    all->starts = counts;
    return OK;
}

/* Brings a key's deadlines up to date, or forgets it if nothing is left. */
static status settle_key(ctx *cx, keyed_state *keys, uint32_t id) {
    entry *root = *(entry **)keyed_slot(keys, 0, id);
    if (!root) keyed_remove(keys, id);
    for (size_t kind = TIMERS; root && kind < FIRST_USER_STATE; kind++) {
        const entry *first = NULL;
        int64_t time;
        if (next_time(root, (uint16_t)kind, &first, &time))
            TRY(keyed_set_deadline(cx, keys, kind, id, time));
        else
            deadlines_clear(&keys->due[kind], id);
    }
    return OK;
}

static status settle_keys(ctx *cx, keyed_state *keys, id_list ids) {
    for (size_t i = 0; i < ids.count; i++)
        TRY(settle_key(cx, keys, ids.items[i]));
    return OK;
}

/* The keys of the rows are the operator's `input`th kind of key columns. */
static status handle_rows(const operator_step *in, grouped_rows all, size_t input, batch_list *output) {
    if (all.batches.count == 0) return OK;
    keyed_rows numbered;
    TRY(keyed_number(in, all.op->base.keyed, input, all.batches, &numbered));
    TRY(group_by_key(in, &all, &numbered));
    bool is_spread = all.op->instance_count > 1 && is_worth_threads(in->cx, all.batches);
    all.task_count = is_spread ? TASKS_PER_THREAD * all.op->instance_count : 1;
    all.scopes = in->scope;
    if (is_spread) TRY(arena_children(in->scope, all.task_count, &all.scopes));
    TRY(NEW(in->scope, all.outputs, all.task_count));
    TRY(parallel_for(in->cx, all.task_count, handle_run_of_keys, &all));
    for (size_t task = 0; task < all.task_count; task++)
        for (size_t i = 0; i < all.outputs[task].count; i++)
            TRY(PUSH(in->scope, output, all.outputs[task].items[i]));
    return settle_keys(in->cx, all.op->base.keyed, all.keys);
}

static status apply_initial_state(const operator_step *in, process_operator *op, batch_list *output) {
    const stateful_processor *defined = op->defined;
    grouped_rows all = {op, defined->calls.handle_initial_state, .row_type = defined->initial_row};
    flow *rows;
    row_store store;
    TRY(open_for_step(in, defined->initial, &rows));
    TRY(store_collect(in->cx, in->scope, rows, &store));
    for (size_t i = 0; i < store.batches.count; i++)
        TRY(PUSH(in->scope, &all.batches, (timed_batch){store.batches.items[i]}));
    for (size_t i = 0; i < defined->initial_row.field_count; i++)
        TRY(PUSH(in->scope, &all.columns, defined->key.field_count + i));
    return handle_rows(in, all, 1, output);
}

static status forget_expired(ctx *cx, process_operator *op) {
    keyed_state *keys = op->base.keyed;
    processor_instance *self = op->instances;
    for (uint32_t id; keyed_take_due(keys, EXPIRIES, op->now, &id);) {
        self->entries = keyed_slot(keys, 0, id);
        remove_expired(self);
        TRY(settle_key(cx, keys, id));
    }
    return OK;
}

static int compare_timers(const void *first, const void *second, void *unused) {
    (void)unused;
    const deadline *a = first, *b = second;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : (a->id > b->id) - (a->id < b->id);
}

static status fire_timer(processor_instance *self, deadline timer) {
    const hitherto_processor *calls = &self->op->defined->calls;
    arena_mark mark = arena_save(&self->cx->scratch);
    hitherto_value key;
    TRY(turn_to_key(self, timer.id, &key));
    /* As in Spark, a timer is still listed while it is handled, and setting it again then has no effect. */
    if (has_timer(self, timer.time) && calls->handle_timer) calls->handle_timer(&self->shown, &key, timer.time);
    remove_timer(self, timer.time);
    arena_rewind(&self->cx->scratch, mark);
    return OK;
}

/* A timer that these set waits for a later step, even if it is due. */
static status fire_timers(const operator_step *in, process_operator *op, int64_t limit, batch_list *output) {
    keyed_state *keys = op->base.keyed;
    LIST(deadline) due = {0};
    id_list owners = {0};
    for (uint32_t id; keyed_take_due(keys, TIMERS, limit, &id);) {
        entry *root = *(entry **)keyed_slot(keys, 0, id);
        int64_t time;
        for (const entry *timer = NULL; next_time(root, TIMERS, &timer, &time) && time <= limit;)
            TRY(PUSH(in->scope, &due, (deadline){time, id}));
        TRY(PUSH(in->scope, &owners, id));
    }
    if (due.count == 0) return OK;
    TRY(sort_items(in->cx, due.items, due.count, sizeof *due.items, compare_timers, NULL));
    processor_instance *self = op->instances;
    start_handling(in->cx, self, in->scope, output);
    for (size_t i = 0; i < due.count && instance_note(self, fire_timer(self, due.items[i]));)
        i++;
    TRY(finish_handling(self));
    return settle_keys(in->cx, keys, owners);
}

static void ask_for_step(process_operator *op, int64_t milliseconds) {
    if (milliseconds < to_milliseconds(op->base.next_timer))
        op->base.next_timer = int64_max(milliseconds, op->now) * MICROS_PER_MILLI;
}

/* Keyed state goes by the number of its keys, which says nothing of a few long lists that have been cleared. */
static void reclaim_memory(process_operator *op) {
    operator_report held = {0};
    size_t freed = 0;
    keyed_report(op->base.keyed, &held);
    for (size_t i = 0; i < op->instance_count; i++)
        freed += op->instances[i].freed_bytes;
    if (freed < held.state_bytes / 4 || freed < MEMORY_HUGE_PAGE) return;
    for (size_t i = 0; i < op->instance_count; i++)
        op->instances[i].freed_bytes = 0;
    op->base.keyed->tidy_bytes = 0;
    ask_for_step(op, op->now);
}

static status step_processor(const operator_step *in, stream_operator *self, flow **out) {
    process_operator *op = (process_operator *)self;
    const stateful_processor *defined = op->defined;
    const operator_input *input = self->inputs;
    const deadlines *due = self->keyed->due;
    batch_list output = {0};
    op->now = to_milliseconds(in->now);
    if (!op->has_numbered_states) TRY(number_states(in->cx, op));
    op->has_numbered_states = true;
    TRY(forget_expired(in->cx, op));

    /* In real time the watermark has already heard of this step's rows, which must not look late. */
    show_times(op, op->real_time || input->watermark == FINAL_WATERMARK ? op->last_watermark : input->watermark);
    if (!op->has_started && defined->initial) TRY(apply_initial_state(in, op, &output));
    op->has_started = true;
    grouped_rows arrived = {op, defined->calls.handle_rows, input->batches, op->row_columns, defined->input};
    TRY(handle_rows(in, arrived, 0, &output));

    show_times(op, input->watermark);
    if (defined->time_mode == HITHERTO_EVENT_TIME) TRY(fire_timers(in, op, op->instances->shown.watermark, &output));
    if (defined->time_mode == HITHERTO_PROCESSING_TIME) {
        TRY(fire_timers(in, op, op->now, &output));
        ask_for_step(op, deadlines_earliest(&due[TIMERS]));
        ask_for_step(op, saturating_add(deadlines_earliest(&due[EXPIRIES]), EXPIRY_SLACK_MS));
    }
    if (input->watermark != FINAL_WATERMARK) op->last_watermark = input->watermark;
    reclaim_memory(op);
    return flow_of_batches(in, output, out);
}

static void archive_entries(archive *a, keyed_state *keys, uint32_t id) {
    entries_archive(a, keyed_slot(keys, 0, id));
}

static void archive_processor(archive *a, stream_operator *self) {
    process_operator *op = (process_operator *)self;
    ARCHIVE(a, op->has_started);
    ARCHIVE(a, op->last_watermark);
    ARCHIVE_LIST(a, op->records);
    for (size_t i = 0; i < op->records.count; i++) {
        archive_str(a, &op->records.items[i].name);
        archive_str(a, &op->records.items[i].key);
        archive_str(a, &op->records.items[i].value);
        ARCHIVE(a, op->records.items[i].kind);
    }
}

static void close_instance(void *object) {
    processor_instance *self = object;
    const hitherto_processor *calls = &self->op->defined->calls;
    if (calls->close) calls->close(&self->shown);
}

static status open_instance(ctx *cx, process_operator *op, processor_instance *self) {
    const stateful_processor *defined = op->defined;
    hitherto_handle *shown = &self->shown;
    *self = (processor_instance){.shown = {.processing_time = -1, .watermark = -1}, .op = op, .cx = cx};
    TRY(arena_children(op->scope, 1, &self->timers_read));
    TRY(arena_children(op->scope, 1, &self->emitted_scope));
    TRY(export_field(op->scope, (field){.type = defined->key}, &shown->key));
    TRY(export_field(op->scope, (field){.type = defined->input}, &shown->input));
    TRY(export_field(op->scope, (field){.type = defined->initial_row}, &shown->initial));
    TRY(export_field(op->scope, (field){.type = defined->output}, &shown->output));
    shown->time_zone = time_zone_name(cx->settings->zone).data;
    self->phase = PHASE_INIT;
    defined->calls.init(shown, defined->calls.context);
    self->phase = PHASE_IDLE;
    TRY(arena_defer(op->scope, close_instance, self));
    return self->outcome;
}

static status choose_operands(const operator_request *in, process_operator *op) {
    const plan *node = in->node;
    operator_input *input = op->base.inputs;
    keyed_layout layout = {.keys = node->keys, .archive = archive_entries};
    TRY(PUSH(in->scope, &layout.slot_sizes, sizeof(entry *)));
    TRY(keyed_attach(in, &op->base, layout));
    for (size_t i = 0; i < node->keys.count; i++) /* where the rows of the initial state have their keys */
        TRY(PUSH(in->scope, &op->base.keyed->key_columns[1], i));
    TRY(operator_add_operands(in->scope, input, node->exprs, &op->row_columns));
    if (op->defined->time_mode != HITHERTO_EVENT_TIME) return OK;
    expr *time;
    TRY(find_event_time(in, input->from, node->exprs, &time));
    input->keeps_untimed = true;
    return operator_add_time(in->scope, input, time);
}

status create_processor(const operator_request *in, stream_operator **out) {
    /* The name goes into the checkpoint's signature, and timers mean something else in another mode. */
    static const operator_methods methods[] = {
        [HITHERTO_NO_TIME] = {"transformWithState", NULL, step_processor, archive_processor},
        [HITHERTO_PROCESSING_TIME] = {"transformWithStateInProcessingTime", NULL, step_processor, archive_processor},
        [HITHERTO_EVENT_TIME] = {"transformWithStateInEventTime", NULL, step_processor, archive_processor},
    };
    process_operator *op;
    TRY(NEW(in->scope, op, 1));
    op->defined = in->node->processor;
    operator_init(in, &methods[op->defined->time_mode], &op->base);
    op->scope = in->scope;
    op->real_time = in->options.real_time;
    op->last_watermark = NO_WATERMARK;
    TRY(choose_operands(in, op));
    op->instance_count = op->defined->calls.is_parallel ? in->cx->settings->threads : 1;
    TRY(NEW(in->scope, op->instances, op->instance_count));
    for (size_t i = 0; i < op->instance_count; i++)
        TRY(open_instance(in->cx, op, &op->instances[i]));
    *out = &op->base;
    return OK;
}
