#include "stream/operator/operator.h"

#include "exec/expr_lists.h"
#include "exec/operator.h"
#include "value/calendar.h"

size_t timed_row_count(timed_batch_list batches) {
    size_t total = 0;
    for (size_t i = 0; i < batches.count; i++)
        total += batches.items[i].rows.count;
    return total;
}

void operator_init(const operator_request *in, const operator_methods *methods, stream_operator *out) {
    *out = (stream_operator){.methods = methods, .node = in->node, .input_count = in->node->inputs.count};
    for (size_t i = 0; i < out->input_count; i++)
        out->inputs[i].from = plan_input(in->node, i);
}

status operator_add_time(arena *scope, operator_input *input, expr *time) {
    input->has_time = true;
    input->lag = trace_event_time(input->from, time).lag;
    return find_or_append_expr(scope, time, &input->operands, &input->time_column);
}

status operator_add_operands(arena *scope, operator_input *input, expr_list exprs, index_list *columns) {
    for (size_t i = 0; i < exprs.count; i++) {
        size_t position;
        TRY(find_or_append_expr(scope, exprs.items[i], &input->operands, &position));
        TRY(PUSH(scope, columns, position));
    }
    return OK;
}

status operand_columns(const operator_request *in, const operator_input *input, column_list *out) {
    for (size_t i = 0; i < input->operands.count; i++) {
        const expr *operand = input->operands.items[i];
        column next = new_column(in->cx, operand->name, operand->type);
        if (operand->kind == EXPR_COLUMN) next.id = operand->column;
        TRY(PUSH(in->scope, out, next));
    }
    return OK;
}

status find_event_time(const operator_request *in, const plan *input, expr_list exprs, expr **out) {
    for (size_t i = 0; i < exprs.count; i++) {
        expr *found = *out = exprs.items[i];
        event_time_kind kind = trace_event_time(input, found).kind;
        if (kind == EVENT_TIME) return OK;
        if (kind != EVENT_WINDOW) continue;
        TRY(expr_call(in->cx, in->scope, "get_field", found->at, out, found));
        (*out)->variant = 1;
        (*out)->type = type_child(found->type, 1);
        return OK;
    }
    *out = NULL;
    return OK;
}

int64_t event_time_of(type t, const datum *timestamp) {
    if (timestamp->is_null) return NO_WATERMARK;
    int64_t ticks = timestamp->integer;
    return type_is_nanosecond(t) ? ticks / NANOS_PER_MICRO + (ticks % NANOS_PER_MICRO > 0) : ticks;
}

status event_times(arena *scope, const vector *timestamps, const int64_t **out) {
    const int64_t *given = *out = timestamps->data;
    if (!type_is_nanosecond(timestamps->type) && !timestamps->nulls) return OK;
    int64_t *times;
    TRY(ALLOCATE(scope, times, timestamps->count));
    for (size_t i = 0; i < timestamps->count; i++)
        times[i] =
            event_time_of(timestamps->type, &(datum){.integer = given[i], .is_null = vector_is_null(timestamps, i)});
    *out = times;
    return OK;
}

static status make_unstable(arena *scope, vector *values) {
    values->stable = false;
    if (values->form == FORM_DICTIONARY) {
        dictionary *entries;
        TRY(ALLOCATE(scope, entries, 1));
        *entries = *values->dictionary;
        entries->stable = false;
        values->dictionary = entries;
    } else if (type_is_nested(values->type)) {
        const vector *children = values->children;
        TRY(ALLOCATE(scope, values->children, values->type.field_count));
        for (size_t i = 0; i < values->type.field_count; i++) {
            values->children[i] = children[i];
            TRY(make_unstable(scope, &values->children[i]));
        }
    }
    return OK;
}

status batch_unstable(arena *scope, const batch *rows, batch *out) {
    batch copy;
    TRY(batch_new(scope, rows->width, rows->count, &copy));
    for (size_t i = 0; i < rows->width; i++) {
        copy.columns[i] = rows->columns[i];
        TRY(make_unstable(scope, &copy.columns[i]));
    }
    *out = copy;
    return OK;
}

static status push_unstable(ctx *cx, stage *self, const batch *rows, receiver *to) {
    (void)self;
    batch passing;
    TRY(batch_unstable(&cx->scratch, rows, &passing));
    return emit(cx, to, &passing);
}

status flow_unstable(arena *scope, flow **rows) {
    stage *made;
    TRY(NEW(scope, made, 1));
    stage_init(made, *rows, push_unstable);
    *rows = &made->base;
    return OK;
}

status flow_of_batches(const operator_step *in, batch_list batches, flow **out) {
    row_store store = {.batches = batches};
    for (size_t i = 0; i < batches.count; i++)
        store.row_count += batches.items[i].count;
    return store_scan(in->cx, in->scope, &store, out);
}

status flow_of_operands(const operator_step *in, timed_batch_list batches, column_list operands, column_list wanted,
                        flow **out) {
    batch_list selected = {0};
    for (size_t i = 0; i < batches.count; i++) {
        batch rows;
        TRY(select_columns(in->cx, &batches.items[i].rows, operands, wanted, &rows));
        TRY(PUSH(in->scope, &selected, rows));
    }
    return flow_of_batches(in, selected, out);
}

status open_for_step(const operator_step *in, const plan *node, flow **out) {
    execution *run;
    TRY(NEW(in->scope, run, 1));
    *run = (execution){in->cx, in->scope};
    return open_in_order(run, node, out);
}

status state_table_add_field(arena *scope, state_table *saved, type t) {
    field added = {.type = t};
    TRY(str_format(scope, &added.name, "column%zu", saved->fields.count));
    return PUSH(scope, &saved->fields, added);
}

status fail_damaged_state(ctx *cx) {
    return fail(cx, ERR_STREAMING_CHECKPOINT_DAMAGED, NOWHERE, "The checkpoint holds state that cannot be read.");
}

status archive_finish_loading(ctx *cx, const archive *a) {
    if (a->outcome == ERR_OUT_OF_MEMORY) return a->outcome;
    return a->outcome == OK && a->unread.size == 0 ? OK : fail_damaged_state(cx);
}

status gather_operand(ctx *cx, const operator_input *input, size_t operand, const row_store *store, ref_list refs,
                      vector *out) {
    return store_gather(cx, store, operand, input->operands.items[operand]->type, refs.items, refs.count, out);
}

status gather_operands(ctx *cx, const operator_input *input, const row_store *store, ref_list refs, timed_batch *out) {
    *out = (timed_batch){0};
    TRY(batch_new(&cx->scratch, input->operands.count, refs.count, &out->rows));
    for (size_t i = 0; i < input->operands.count; i++)
        TRY(gather_operand(cx, input, i, store, refs, &out->rows.columns[i]));
    return event_times(&cx->scratch, &out->rows.columns[input->time_column], &out->times);
}
