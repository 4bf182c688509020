/* file_writer.c: turns a flow into parts in waves: read some morsels, encode their rows, append, and forget them.
 * Method: parts are cut after reading, so that their size does not depend on how many rows a morsel has. */
#include "format/file_writer.h"

enum {
    LEAST_WAVE_ROWS_PER_THREAD = 1 << 19,
    MOST_MORSELS_PER_THREAD = 8,
    WIDE_ROW_BYTES = 256,
    WAVE_BYTES_PER_THREAD = 128 << 20
};

typedef struct wave {
    file_writer *writer;
    arena *scopes; /* one for each worker, rewound after the wave */
    keeper *keepers;
    file_part *morsels; /* all of the flow's */
    file_feeder *feeder;
} wave;

status fail_unwritable(ctx *cx, const file_request *request, field column, const char *format) {
    return fail(cx, ERR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE, request->at,
                "The column `%.*s` cannot be written to %s, as it holds %s.", STR_ARGS(column.name), format,
                type_name(cx, column.type));
}

status file_part_add(arena *scope, file_part *part, batch rows) {
    part->row_count += rows.count;
    return PUSH(scope, &part->batches, rows);
}

static status hold_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    const wave *current = sink;
    keeper *holder = &current->keepers[cx->worker];
    batch kept;
    TRY(batch_keep(holder, rows, &kept));
    return file_part_add(holder->scope, &current->morsels[morsel], kept);
}

/* Reads from morsel `*next` on, until there are rows for every thread or they take too much memory. */
static status read_wave(ctx *cx, wave *current, flow *source, size_t *next) {
    size_t threads = cx->settings->threads, wanted = current->writer->part_rows * threads;
    wanted = size_max(wanted, LEAST_WAVE_ROWS_PER_THREAD * threads);
    size_t rows_per_morsel = size_max(1, source->row_estimate / source->morsel_count);
    memory *budget = cx->runtime->budget;
    /* Memory is looked at only between steps, so a small budget takes small ones. */
    size_t step_rows =
        size_min(current->writer->part_rows, divide_up(memory_limit(budget) / 8, threads * WIDE_ROW_BYTES));
    size_t step = threads * size_min(divide_up(step_rows, rows_per_morsel), MOST_MORSELS_PER_THREAD);
    if (source->backwards) step = source->morsel_count;
    size_t most_bytes = memory_used(budget) + size_min(threads * WAVE_BYTES_PER_THREAD, memory_limit(budget) / 8);
    size_t row_count = 0;
    do {
        size_t end = *next + size_min(step, source->morsel_count - *next);
        TRY(flow_run_range(cx, source, *next, end, hold_batch, current));
        for (; *next < end; ++*next)
            row_count += current->morsels[*next].row_count;
    } while (*next < source->morsel_count && row_count < wanted && memory_used(budget) < most_bytes);
    return OK;
}

static status write_wave(ctx *cx, wave *current, flow *source, size_t *next) {
    for (size_t i = 0; i < cx->settings->threads; i++) {
        arena_rewind(&current->scopes[i], (arena_mark){0});
        current->keepers[i] = (keeper){.scope = &current->scopes[i]};
    }
    size_t morsel = *next;
    TRY(read_wave(cx, current, source, next));
    batch_list rows = {0};
    for (; morsel < *next; morsel++)
        for (size_t i = 0; i < current->morsels[morsel].batches.count; i++)
            TRY(PUSH(&current->scopes[cx->worker], &rows, current->morsels[morsel].batches.items[i]));
    return file_feeder_write(cx, current->feeder, rows);
}

status file_writer_run(ctx *cx, arena *scope, file_writer *writer, flow *rows) {
    wave current = {.writer = writer};
    TRY(file_feeder_create(cx, scope, writer, &current.feeder));
    TRY(arena_children(scope, cx->settings->threads, &current.scopes));
    TRY(NEW(scope, current.keepers, cx->settings->threads));
    TRY(NEW(scope, current.morsels, rows->morsel_count));
    for (size_t next = 0; next < rows->morsel_count;)
        TRY(write_wave(cx, &current, rows, &next));
    return file_feeder_finish(cx, current.feeder);
}
