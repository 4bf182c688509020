#include "api/reader.h"

#include "exec/spill/spool.h"

enum { WAVE_MORSELS_PER_THREAD = 2 };

void reader_open(reader *self, hitherto_result *result) {
    result->references++;
    self->result = result;
    self->row = result->row;
    self->interrupts_seen = result->connection->interrupts;
    self->scope.budget = self->wave.budget = result->scope.budget;
    self->finished = !result->plan;
}

static bool has_piece(reader *self) {
    for (; self->next_output < self->wave_size; self->next_output++, self->next_piece = 0)
        if (self->next_piece < self->outputs[self->next_output].pieces.count) return true;
    return false;
}

const piece *reader_take(reader *self) {
    return has_piece(self) ? &self->outputs[self->next_output].pieces.items[self->next_piece++] : NULL;
}

static void end_wave(reader *self) {
    for (; self->discard && has_piece(self); self->next_piece++)
        self->discard(&self->outputs[self->next_output].pieces.items[self->next_piece]);
    self->wave_start += self->wave_size;
    self->wave_size = self->next_output = self->next_piece = 0;
    self->wave_bytes = 0;
    arena_rewind(&self->wave, (arena_mark){0});
}

void reader_close(reader *self) {
    end_wave(self);
    arena_free(&self->wave);
    arena_free(&self->scope);
    hitherto_result_free(self->result);
}

static status convert_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    reader *self = sink;
    return self->convert(cx, self, rows, &self->outputs[morsel - self->wave_start]);
}

static status convert_morsel(ctx *cx, void *job, size_t task) {
    reader *self = job;
    size_t index = self->rows->backwards ? self->wave_size - 1 - task : task;
    self->outputs[index].scope = &self->worker_arenas[cx->worker];
    status outcome = flow_read_morsel(cx, self->rows, self->wave_start + index, convert_batch, self);
    if (outcome != OK && outcome != STOP) return outcome;
    return self->convert(cx, self, NULL, &self->outputs[index]);
}

static status open_query(reader *self) {
    hitherto_result *result = self->result;
    self->run.scope = &self->scope;
    TRY(team_create(&self->scope, &result->connection->shared, &result->options, &self->run.cx));
    TRY(check_interrupt(self->run.cx));
    if (self->start) TRY(self->start(self->run.cx, self));
    return (self->at_once ? open_plan : open_in_order)(&self->run, result->plan, &self->rows);
}

/* Fewer, if so many morsels might crowd the budget once they are converted. */
static size_t morsels_in_wave(const ctx *cx, const reader *self) {
    enum { SPELLING_BYTES_PER_VALUE = 16 };
    column_list columns = self->result->plan->columns;
    size_t row_bytes = likely_row_bytes(columns) + SPELLING_BYTES_PER_VALUE * columns.count + 1;
    size_t morsel_rows = size_max(1, self->rows->row_estimate / size_max(1, self->rows->morsel_count));
    size_t affordable = size_max(1, spill_allowance(cx) / row_bytes / morsel_rows);
    return size_min(affordable, cx->settings->threads * WAVE_MORSELS_PER_THREAD);
}

static status run_wave(ctx *cx, reader *self) {
    size_t threads = cx->settings->threads, left = self->rows->morsel_count - self->wave_start;
    size_t size = self->at_once ? left : size_min(left, morsels_in_wave(cx, self));
    TRY(NEW(&self->wave, self->outputs, size));
    TRY(arena_children(&self->wave, threads, &self->worker_arenas));
    self->wave_size = size;
    self->finished = size == left;
    return parallel_for(cx, size, convert_morsel, self);
}

hitherto_error *reader_fill(reader *self) {
    hitherto_connection *connection = self->result->connection;
    while (!self->finished && !has_piece(self)) {
        end_wave(self);
        turn_take(connection, self->interrupts_seen);
        status outcome = self->rows ? OK : open_query(self);
        if (outcome == OK) outcome = run_wave(self->run.cx, self);
        if (outcome != OK) {
            self->finished = true;
            end_wave(self);
        }
        hitherto_error *failure = turn_end(connection, outcome, self->run.cx, self->finished ? &self->scope : NULL);
        if (failure) return failure;
    }
    return NULL;
}

status reader_pour(ctx *cx, reader *self, flow *rows, piece_taker take, void *sink) {
    if (!self->has_started && self->start) TRY(self->start(cx, self));
    self->has_started = true;
    self->rows = rows;
    self->wave_start = 0;
    for (self->finished = false; !self->finished; end_wave(self)) {
        TRY(run_wave(cx, self));
        for (const piece *next; (next = reader_take(self));)
            TRY(take(cx, sink, *next));
    }
    return OK;
}
