/* handle.c: a processor's calls that declare states, emit rows and report failure. */
#include "stream/processor/processor.h"

bool instance_allows(processor_instance *self, instance_phase needed, const char *action) {
    if (self->outcome != OK || self->phase == PHASE_IDLE) return false;
    if (self->phase == needed) return instance_note(self, check_interrupt(self->cx));
    return instance_note(self, fail(self->cx, ERR_STATEFUL_PROCESSOR_CANNOT_PERFORM_OPERATION_WITH_INVALID_HANDLE_STATE,
                                    NOWHERE, "A processor can %s only %s.", action,
                                    needed == PHASE_INIT ? "in init" : "while it handles a key"));
}

void hitherto_fail(hitherto_handle *handle, const char *message) {
    processor_instance *self = (processor_instance *)handle;
    if (self->outcome != OK || self->phase == PHASE_IDLE) return;
    self->outcome = fail(self->cx, ERR_TRANSFORM_WITH_STATE_USER_FUNCTION_ERROR, NOWHERE,
                         "The stateful processor failed: %s", message);
}

status instance_flush(processor_instance *self) {
    const plan *node = self->op->base.node;
    datum_list rows = self->emitted;
    if (rows.count == 0) return OK;
    batch made;
    datum *values;
    TRY(batch_new(self->output_scope, node->columns.count, rows.count, &made));
    TRY(ALLOCATE(self->emitted_scope, values, rows.count));
    for (size_t i = 0; i < made.width; i++) {
        size_t position = column_position(node->made, node->columns.items[i].id);
        vector borrowing;
        for (size_t row = 0; row < rows.count; row++)
            values[row] = rows.items[row].items[position];
        TRY(vector_from_datums(self->emitted_scope, node->columns.items[i].type, values, rows.count, &borrowing));
        TRY(vector_copy(self->output_scope, &borrowing, &made.columns[i]));
    }
    self->emitted = (datum_list){0};
    arena_rewind(self->emitted_scope, (arena_mark){0});
    return PUSH(self->output_scope, self->output, made);
}

static status check_event_time(const processor_instance *self, const datum *row) {
    const stateful_processor *defined = self->op->defined;
    if (defined->event_time_field == NOT_FOUND) return OK;
    int64_t time =
        event_time_of(type_child(defined->output, defined->event_time_field), &row->items[defined->event_time_field]);
    if (time == NO_WATERMARK || time > self->op->last_watermark) return OK;
    return fail(self->cx, ERR_EMITTING_ROWS_OLDER_THAN_WATERMARK_NOT_ALLOWED, NOWHERE,
                "The processor emitted a row whose `%.*s` is not after the watermark, so it would be dropped as late.",
                STR_ARGS(defined->event_time_name));
}

static status emit_row(processor_instance *self, const hitherto_value *given) {
    ctx *cx = self->cx;
    type output = self->op->defined->output;
    arena_mark mark = arena_save(&cx->scratch);
    datum row, kept;
    TRY(import_row(cx, &cx->scratch, (field){STR("the output"), output}, given, &row));
    TRY(check_event_time(self, &row));
    TRY(datum_copy(self->emitted_scope, output, &row, &kept));
    arena_rewind(&cx->scratch, mark);
    TRY(PUSH(self->emitted_scope, &self->emitted, kept));
    return self->emitted.count < cx->settings->batch_rows ? OK : instance_flush(self);
}

bool hitherto_emit(hitherto_handle *handle, const hitherto_value *row) {
    processor_instance *self = (processor_instance *)handle;
    return instance_allows(self, PHASE_HANDLING, "emit rows") && instance_note(self, emit_row(self, row));
}

static status check_declaration(const processor_instance *self, str name, hitherto_state_kind kind, int64_t ttl) {
    ctx *cx = self->cx;
    if (name.size == 0 || kind > HITHERTO_MAP_STATE)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A state needs a name and a kind.");
    for (size_t i = 0; i < self->states.count; i++)
        if (str_equal(self->states.items[i]->record.name, name))
            return fail(cx, ERR_STATEFUL_PROCESSOR_DUPLICATE_STATE_VARIABLE_DEFINED, NOWHERE,
                        "The state `%.*s` is declared twice.", STR_ARGS(name));
    if (ttl != 0 && self->op->defined->time_mode != HITHERTO_PROCESSING_TIME)
        return fail(cx, ERR_STATEFUL_PROCESSOR_INCORRECT_TIME_MODE_TO_ASSIGN_TTL, NOWHERE,
                    "The state `%.*s` has a TTL, which needs the time mode ProcessingTime.", STR_ARGS(name));
    if (ttl >= 0) return OK;
    return fail(cx, ERR_STATEFUL_PROCESSOR_TTL_DURATION_MUST_BE_POSITIVE, NOWHERE,
                "The TTL of the state `%.*s` must be positive.", STR_ARGS(name));
}

/* Fields may be renamed between runs, so the words have none of their names. */
static void write_shape(text *out, type t) {
    if (!type_is_nested(t)) type_write(out, t);
    if (t.id == TYPE_ARRAY || t.id == TYPE_MAP) text_append_word(out, t.id == TYPE_ARRAY ? "array" : "map");
    for (size_t i = 0; i < t.field_count; i++) {
        text_append_word(out, i ? ", " : "(");
        write_shape(out, type_child(t, i));
    }
    if (t.field_count) text_append_char(out, ')');
}

static status read_schema(const processor_instance *self, const char *spelling, type *t, str *shape,
                          hitherto_field *shown) {
    arena *scope = self->op->scope;
    text words = {.scope = scope};
    TRY(parse_row_schema(self->cx, scope, spelling, t));
    write_shape(&words, *t);
    TRY(text_finish(&words, shape));
    return export_field(scope, (field){.type = *t}, shown);
}

static status declare_state(processor_instance *self, declared_state asked, const char *key_schema,
                            const char *value_schema) {
    arena *scope = self->op->scope;
    declared_state *state;
    TRY(ALLOCATE(scope, state, 1));
    *state = asked;
    TRY(str_copy(scope, asked.record.name, &state->record.name));
    TRY(arena_children(scope, 1, &state->read));
    TRY(read_schema(self, value_schema, &state->value, &state->record.value, &state->shown.value));
    if (asked.record.kind == HITHERTO_MAP_STATE) {
        TRY(read_schema(self, key_schema, &state->key, &state->record.key, &state->shown.key));
        if (!type_is_orderable(state->key))
            return fail_unsupported(self->cx, NOWHERE, "a MAP in the key of a map state");
    }
    return PUSH(scope, &self->states, state);
}

hitherto_state *hitherto_declare_state(hitherto_handle *handle, const char *name, hitherto_state_kind kind,
                                       const char *key_schema, const char *value_schema, int64_t ttl) {
    processor_instance *self = (processor_instance *)handle;
    declared_state asked = {.owner = self, .record = {str_of(name), .kind = (uint8_t)kind}, .ttl = ttl};
    bool is_declared = instance_allows(self, PHASE_INIT, "declare states") &&
                       instance_note(self, check_declaration(self, asked.record.name, kind, ttl)) &&
                       instance_note(self, declare_state(self, asked, key_schema, value_schema));
    return is_declared ? &self->states.items[self->states.count - 1]->shown : NULL;
}

bool hitherto_delete_state(hitherto_handle *handle, const char *name) {
    processor_instance *self = (processor_instance *)handle;
    str copy;
    return instance_allows(self, PHASE_INIT, "delete states") &&
           instance_note(self, str_copy(self->op->scope, str_of(name), &copy)) &&
           instance_note(self, PUSH(self->op->scope, &self->deleted_states, copy));
}

static size_t find_record(const process_operator *op, str name) {
    size_t index = 0;
    while (index < op->records.count && !str_equal(op->records.items[index].name, name))
        index++;
    return index;
}

static void delete_record(process_operator *op, processor_instance *self, size_t index) {
    keyed_state *keys = op->base.keyed;
    op->records.items[index].name = (str){0};
    for (uint32_t id = 0; id < keys->capacity; id++) {
        keyed_before_change(keys, id);
        self->entries = keyed_slot(keys, 0, id);
        clear_state(self, (uint16_t)(FIRST_USER_STATE + index));
        if (!*self->entries) keyed_remove(keys, id);
    }
}

static status check_unchanged(ctx *cx, const state_record *saved, const state_record *now) {
    static const char *const kinds[] = {"a value", "a list", "a map"};
    if (saved->kind != now->kind)
        return fail(cx, ERR_STATE_STORE_INVALID_VARIABLE_TYPE_CHANGE, NOWHERE,
                    "The state `%.*s` is %s now, but not in the checkpoint.", STR_ARGS(now->name), kinds[now->kind]);
    if (!str_equal(saved->key, now->key))
        return fail(cx, ERR_STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE, NOWHERE,
                    "The keys of the state `%.*s` are %.*s in the checkpoint, but %.*s now.", STR_ARGS(now->name),
                    STR_ARGS(saved->key), STR_ARGS(now->key));
    if (str_equal(saved->value, now->value)) return OK;
    return fail(cx, ERR_STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE, NOWHERE,
                "The state `%.*s` holds %.*s in the checkpoint, but %.*s now.", STR_ARGS(now->name),
                STR_ARGS(saved->value), STR_ARGS(now->value));
}

static status number_state(ctx *cx, process_operator *op, declared_state *state) {
    size_t index = find_record(op, state->record.name);
    if (index == op->records.count) {
        index = find_record(op, (str){0});
        if (index == MAX_PROCESSOR_STATES)
            return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A processor cannot have more than %d states.",
                        MAX_PROCESSOR_STATES);
        if (index == op->records.count) TRY(PUSH(op->scope, &op->records, state->record));
        op->records.items[index] = state->record;
    }
    state->number = (uint16_t)(FIRST_USER_STATE + index);
    return check_unchanged(cx, &op->records.items[index], &state->record);
}

status number_states(ctx *cx, process_operator *op) {
    processor_instance *first = op->instances;
    first->cx = cx;
    for (size_t i = 0; i < first->deleted_states.count; i++) {
        size_t index = find_record(op, first->deleted_states.items[i]);
        if (index < op->records.count) delete_record(op, first, index);
    }
    for (processor_instance *self = first; self < first + op->instance_count; self++)
        for (size_t i = 0; i < self->states.count; i++)
            TRY(number_state(cx, op, self->states.items[i]));
    return first->outcome;
}
