/* standard_input.c: JSON Lines, CSV or text from standard input.
 * Method: the first lines are opened as a file, which settles the header and the dialect. From then on, what arrives
 *         is cut into blocks of whole records and handed to that file's reader. A query that names standard input
 *         more than once reads it once: its other sources parse the blocks that the first took in the same round. */
#include "base/standard_input.h"

#include "format/text/blocks.h"
#include "stream/source/kinds.h"

/* A pipe holds little, so blocks must be small for every thread to get some. */
enum { MOST_BYTES_PER_STEP = 4 << 20, BLOCK_BYTES = 128 << 10 };

typedef LIST(text_block) block_list;

typedef struct input_source {
    stream_source base;
    arena *scope;
    const source_request *request;
    file_request files;
    const block_plan *plan; /* absent until a line has come */

    const struct input_source *reader; /* the one that reads, which may be this one */
    str sample;
    block_list blocks; /* of this round */
    text unread;       /* after those blocks, the start of a record */
    size_t used;       /* the bytes of `unread` that are in them */
    uint64_t offset;
    size_t line;
    bool ended;
} input_source;

typedef struct block_flow {
    flow base;
    const block_plan *plan;
    block_list blocks;
} block_flow;

static status read_morsel(ctx *cx, flow *base, size_t morsel, receiver *to) {
    const block_flow *self = (block_flow *)base;
    text_block block = self->blocks.items[morsel];
    block.file = self->plan->files.items[0];
    return self->plan->read(cx, self->plan, block, to);
}

static status open_sample(ctx *cx, input_source *self) {
    table *sample;
    flow *rows;
    TRY(open_input_sample(cx, self->scope, &self->files, self->reader->sample, &sample));
    TRY(sample->scan(cx, self->scope, sample, &(scan_request){self->request->fields}, &rows));
    self->plan = block_scan_plan(rows);
    text_file *opened = (text_file *)self->plan->files.items[0];
    if (opened->is_compressed || (self->plan->encoding.size && !str_is(self->plan->encoding, "UTF-8")))
        return fail_unsupported(cx, self->files.at, "standard input that is compressed or is not UTF-8");
    opened->path = STR("standard input");
    return OK;
}

static void pass(input_source *self, size_t size) {
    const char *bytes = self->unread.data + self->used;
    uint32_t lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += bytes[i] == '\n';
    self->line += lines;
    self->used += size;
    self->offset += size;
}

static status await_first_lines(ctx *cx, input_source *self) {
    str start = {self->unread.data, self->unread.size};
    const char *last = memrchr(start.data, '\n', start.size);
    if (!self->ended) start.size = last ? (size_t)(last - start.data) + 1 : 0;
    if (str_trim(start).size == 0 && (!str_is(self->files.format, "text") || start.size == 0)) return OK;
    TRY(str_copy(self->scope, start, &self->sample));
    TRY(open_sample(cx, self));
    pass(self, size_min(start.size, self->plan->files.items[0]->data_start));
    return OK;
}

static status cut_blocks(ctx *cx, input_source *self, arena *step) {
    const block_plan *plan = self->plan;
    text *unread = &self->unread;
    if (self->ended && plan->needs_last_line_feed && unread->size > self->used &&
        unread->data[unread->size - 1] != '\n')
        text_append_char(unread, '\n');
    TRY(text_finish(unread, &(str){0}));
    for (size_t wanted = BLOCK_BYTES; self->used < unread->size;) {
        size_t left = unread->size - self->used;
        text_block block = {plan->files.items[0],
                            {unread->data + self->used, size_min(wanted, left)},
                            self->offset,
                            self->ended && wanted >= left,
                            self->line};
        if (!block.is_last) block.text.size = plan->records_end(cx, plan, block);
        if (block.text.size == 0 && wanted >= left) break;
        wanted = block.text.size ? BLOCK_BYTES : 2 * wanted;
        if (block.text.size) TRY(PUSH(step, &self->blocks, block));
        pass(self, block.text.size);
    }
    return OK;
}

static status read_more(ctx *cx, input_source *self, arena *step) {
    text *unread = &self->unread;
    unread->size -= self->used;
    if (self->used) memmove(unread->data, unread->data + self->used, unread->size);
    self->used = 0;
    self->blocks = (block_list){0};
    if (unread->size > MAX_RECORD_BYTES)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "The record at line %zu of standard input is longer than %d MB.",
                    self->line, MAX_RECORD_BYTES >> 20);
    size_t size;
    char *room = text_extend(unread, MOST_BYTES_PER_STEP);
    TRY(allocated(room));
    TRY(standard_input_read(cx, room, MOST_BYTES_PER_STEP, &size, &self->ended));
    unread->size -= MOST_BYTES_PER_STEP - size;
    self->base.has_more = !self->ended && (size == MOST_BYTES_PER_STEP || self->request->available_now);
    if (size == 0 && !self->ended) return OK;
    if (!self->plan) TRY(await_first_lines(cx, self));
    return self->plan ? cut_blocks(cx, self, step) : OK;
}

static status take(ctx *cx, stream_source *base, arena *step, delivery_list *out) {
    input_source *self = (input_source *)base;
    const input_source *reader = self->reader;
    if (reader == self) TRY(read_more(cx, self, step));
    if (reader->ended) {
        base->partitions.items[0] = PARTITION_ENDED;
        base->descriptor = -1;
    }
    if (reader->blocks.count == 0) return OK;
    if (!self->plan) TRY(open_sample(cx, self));
    block_flow *rows;
    TRY(NEW(step, rows, 1));
    size_t lines = reader->line - reader->blocks.items[0].first_line;
    *rows = (block_flow){{reader->blocks.count, lines, .read = read_morsel}, self->plan, reader->blocks};
    return PUSH(step, out, (delivery){0, &rows->base});
}

status standard_input_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    TRY(source_create(scope, sizeof(input_source), request, out));
    input_source *self = (input_source *)*out;
    self->base.take = take;
    self->base.never_pauses = request->twin != NULL;
    self->scope = self->unread.scope = scope;
    self->request = request;
    self->reader = request->twin ? (const input_source *)request->twin : self;
    self->line = 1;
    if (request->twin) request->twin->never_pauses = true;
    TRY(standard_input_open(cx, &self->base.descriptor));
    return file_request_for_stream(scope, request, &self->files);
}
