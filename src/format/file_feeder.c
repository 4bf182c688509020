/* file_feeder.c: cuts rows into parts, encodes their pieces in parallel, and appends the parts in order.
 * Threads: whoever finishes the next part appends it, and any that wait behind it, while the others encode on.
 * Memory:  a piece's arena is used again as soon as it has been appended, while it is still in cache. */
#include "format/file_writer.h"

#include <pthread.h>

struct file_feeder {
    file_writer *writer;
    bool has_begun;
    codec_state **codecs; /* one for each worker */
    arena *lists;         /* for what follows; rewound for each write */

    LIST(file_part) parts;
    void **pieces;
    arena *holders; /* one for each piece */

    pthread_mutex_t lock; /* guards the rest */
    size_t *encoded;      /* for each part, how many of its pieces are */
    size_t next_part;
    bool is_appending;
    arena **idle; /* holders that have memory to hand on */
    size_t idle_count;
};

status file_feeder_create(ctx *cx, arena *scope, file_writer *writer, file_feeder **out) {
    TRY(NEW(scope, *out, 1));
    file_feeder *feeder = *out;
    *feeder = (file_feeder){.writer = writer, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(arena_children(scope, 1, &feeder->lists));
    TRY(NEW(scope, feeder->codecs, cx->settings->threads));
    for (size_t i = 0; i < cx->settings->threads; i++)
        TRY(codec_state_create(scope, &feeder->codecs[i]));
    return OK;
}

static status cut_parts(file_feeder *self, batch_list rows) {
    size_t row_count = 0;
    for (size_t i = 0; i < rows.count; i++)
        row_count += rows.items[i].count;
    size_t part_rows = divide_up(row_count, size_max(1, row_count / self->writer->part_rows));
    size_t weight = 0, most_weight = self->writer->part_weight;
    for (size_t i = 0; i < rows.count; i++) {
        bool is_full = i > 0 && self->parts.items[self->parts.count - 1].row_count >= part_rows;
        if (i == 0 || is_full || weight > most_weight) {
            TRY(PUSH(self->lists, &self->parts, (file_part){0}));
            weight = 0;
        }
        for (size_t column = 0; most_weight && column < rows.items[i].width; column++)
            weight += vector_weight(&rows.items[i].columns[column]);
        TRY(file_part_add(self->lists, &self->parts.items[self->parts.count - 1], rows.items[i]));
    }
    return OK;
}

/* Called with the lock held, which it lets go of while it writes. After a failure nobody appends again. */
static status append_ready_parts(ctx *cx, file_feeder *self) {
    size_t width = self->writer->pieces_per_part;
    while (!self->is_appending && self->next_part < self->parts.count && self->encoded[self->next_part] == width) {
        size_t part = self->next_part++;
        self->is_appending = true;
        pthread_mutex_unlock(&self->lock);
        status outcome = self->writer->append(cx, self->writer, &self->parts.items[part], self->pieces + part * width);
        pthread_mutex_lock(&self->lock);
        TRY(outcome);
        self->is_appending = false;
        for (size_t i = 0; i < width; i++)
            self->idle[self->idle_count++] = &self->holders[part * width + i];
    }
    return OK;
}

static status append_if_next(ctx *cx, file_feeder *self, size_t part, size_t new_pieces) {
    pthread_mutex_lock(&self->lock);
    self->encoded[part] += new_pieces;
    status outcome = append_ready_parts(cx, self);
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

static status encode_piece(ctx *cx, void *job, size_t task) {
    file_feeder *self = job;
    arena *holder = &self->holders[task];
    pthread_mutex_lock(&self->lock);
    arena *used = self->idle_count ? self->idle[--self->idle_count] : NULL;
    pthread_mutex_unlock(&self->lock);
    if (used) {
        arena_rewind(used, (arena_mark){0});
        *holder = *used;
        *used = (arena){.budget = holder->budget};
    }
    size_t width = self->writer->pieces_per_part;
    TRY(self->writer->encode(cx, self->writer, (encoding_space){holder, self->codecs[cx->worker]},
                             &self->parts.items[task / width], task % width, &self->pieces[task]));
    return append_if_next(cx, self, task / width, 1);
}

status file_feeder_write(ctx *cx, file_feeder *feeder, batch_list rows) {
    if (rows.count == 0) return OK;
    file_writer *writer = feeder->writer;
    if (!feeder->has_begun && writer->begin) TRY(writer->begin(cx, writer, rows));
    feeder->has_begun = true;
    arena_rewind(feeder->lists, (arena_mark){0});
    feeder->parts.count = feeder->parts.capacity = feeder->next_part = feeder->idle_count = 0;
    TRY(cut_parts(feeder, rows));
    size_t piece_count = feeder->parts.count * writer->pieces_per_part;
    TRY(NEW(feeder->lists, feeder->pieces, piece_count));
    TRY(NEW(feeder->lists, feeder->idle, piece_count));
    TRY(NEW(feeder->lists, feeder->encoded, feeder->parts.count));
    TRY(arena_children(feeder->lists, piece_count, &feeder->holders));
    return piece_count ? parallel_for(cx, piece_count, encode_piece, feeder) : append_if_next(cx, feeder, 0, 0);
}

status file_feeder_finish(ctx *cx, file_feeder *feeder) {
    return feeder->writer->finish ? feeder->writer->finish(cx, feeder->writer) : OK;
}
