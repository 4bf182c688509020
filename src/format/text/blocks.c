/* blocks.c: cuts files into blocks of whole records, one for each morsel.
 * Method:  whether a line break is inside quotes depends on all that precedes it, and a compressed file can only be
 *          read from its start. So each file is cut in order, under a lock, and the blocks are parsed outside it.
 *          Cutting runs at the speed of memory.
 * Morsels: a file's number of them is a guess. The last takes whatever is left, and any to spare are empty.
 * Threads: nobody waits for another morsel. One that comes early cuts the earlier blocks too, and sets them aside. */
#include "format/text/blocks.h"

#include <pthread.h>

enum {
    BYTES_PER_MORSEL_ROW = 16,
    LARGEST_BLOCK_BYTES = 64 << 20,
    USUAL_EXPANSION = 4, /* for row estimates */
    HIGH_EXPANSION = 16, /* for morsels, where too many cost little and too few leave threads idle */
};

typedef struct cutter {
    const text_file *file;
    pthread_mutex_t lock;
    size_t next_morsel, end_morsel;
    arena open_state; /* held only while the file is being read */
    text_stream *stream;
    text leftover; /* read, but not yet in a block */
    uint64_t offset;
    bool ended;
} cutter;

typedef struct morsel_slot {
    cutter *owner;
    arena holder; /* of a block that was set aside */
    text_block block;
} morsel_slot;

typedef struct block_scan {
    flow base;
    const block_plan *plan;
    cutter *cutters;
    morsel_slot *slots;
} block_scan;

/* What was learnt from a file's start still holds if it has only been added to, as a log is. */
static bool is_same_or_longer(file_identity seen, file_identity now) {
    return now.inode == seen.inode &&
           (now.size > seen.size || (now.size == seen.size && now.modified == seen.modified));
}

static status open_text(ctx *cx, const block_scan *scan, cutter *self) {
    TRY(text_stream_open(cx, &self->open_state, self->file->path, scan->plan->encoding, &self->stream));
    if (!is_same_or_longer(self->file->identity, text_stream_file(self->stream)->identity))
        return fail_file(cx, self->file->path, "it changed during the query");
    char *skipped;
    size_t size;
    TRY(ALLOCATE(&self->open_state, skipped, self->file->data_start));
    TRY(text_stream_read(cx, self->stream, skipped, self->file->data_start, &size));
    self->offset = size;
    self->leftover = (text){.scope = &self->open_state};
    return OK;
}

static status fail_long_record(ctx *cx, const block_scan *scan, const cutter *self) {
    size_t line;
    TRY(text_line_at(cx, self->file->path, scan->plan->encoding, self->offset, &line));
    return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "The record at line %zu of %.*s is longer than %d MB. %s", line,
                STR_ARGS(self->file->path), MAX_RECORD_BYTES >> 20, scan->plan->long_record_hint);
}

static status read_records(ctx *cx, const block_scan *scan, cutter *self, arena *scope, text_block *out) {
    if (!self->stream) TRY(open_text(cx, scan, self));
    str held = {self->leftover.data, self->leftover.size};
    size_t end = 0;
    while (end == 0 && !self->ended) {
        if (held.size > MAX_RECORD_BYTES) return fail_long_record(cx, scan, self);
        size_t wanted = size_max(scan->plan->block_bytes, size_min(held.size, MAX_RECORD_BYTES + 1 - held.size)), size;
        char *bytes;
        TRY(ALLOCATE(scope, bytes, held.size + wanted));
        if (held.size) memcpy(bytes, held.data, held.size);
        TRY(text_stream_read(cx, self->stream, bytes + held.size, wanted, &size));
        held = (str){bytes, held.size + size};
        self->ended = size < wanted;
        bool lacks_line_feed = held.size == 0 || bytes[held.size - 1] != '\n';
        if (self->ended && lacks_line_feed && scan->plan->needs_last_line_feed) bytes[held.size++] = '\n';
        *out = (text_block){self->file, held, self->offset, self->ended};
        end = self->ended ? held.size : scan->plan->records_end(cx, scan->plan, *out);
    }
    out->text.size = end;
    self->offset += end;
    self->leftover.size = 0;
    text_append(&self->leftover, str_slice(held, end, held.size));
    return self->leftover.failed ? ERR_OUT_OF_MEMORY : OK;
}

/* After a failure the other morsels find the file ended; the one that met it fails the query. */
static status cut_block(ctx *cx, const block_scan *scan, cutter *self, arena *scope, text_block *out) {
    *out = (text_block){0};
    if (self->ended) return OK;
    status outcome = read_records(cx, scan, self, scope, out);
    self->ended |= outcome != OK;
    if (self->ended) arena_free(&self->open_state);
    return outcome;
}

static status cut_up_to(ctx *cx, const block_scan *scan, size_t morsel) {
    cutter *self = scan->slots[morsel].owner;
    status outcome = OK;
    pthread_mutex_lock(&self->lock);
    for (; self->next_morsel <= morsel && outcome == OK; self->next_morsel++) {
        morsel_slot *slot = &scan->slots[self->next_morsel];
        outcome = cut_block(cx, scan, self, self->next_morsel == morsel ? &cx->scratch : &slot->holder, &slot->block);
    }
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

static status read_block(ctx *cx, const block_scan *scan, text_block block, receiver *to) {
    return block.text.size ? scan->plan->read(cx, scan->plan, block, to) : OK;
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const block_scan *scan = (block_scan *)self;
    morsel_slot *slot = &scan->slots[morsel];
    cutter *owner = slot->owner;
    arena_mark mark = arena_save(&cx->scratch);
    TRY(cut_up_to(cx, scan, morsel));
    status outcome = read_block(cx, scan, slot->block, to);
    arena_free(&slot->holder);
    while (outcome == OK && morsel + 1 == owner->end_morsel && !owner->ended) {
        arena_rewind(&cx->scratch, mark);
        TRY(cut_block(cx, scan, owner, &cx->scratch, &slot->block));
        outcome = read_block(cx, scan, slot->block, to);
    }
    return outcome;
}

morsel_origin block_scan_locate(const flow *self, size_t morsel) {
    const block_scan *scan = (const block_scan *)self;
    return (morsel_origin){.file = (size_t)(scan->slots[morsel].owner - scan->cutters)};
}

size_t block_scan_morsels_within(const flow *self, uint64_t bytes) {
    const block_scan *scan = (const block_scan *)self;
    size_t count = 0;
    for (uint64_t covered = 0; count < self->morsel_count && covered < bytes; count++)
        covered += size_min(scan->slots[count].owner->file->expected_bytes, scan->plan->block_bytes);
    return count;
}

const block_plan *block_scan_plan(const flow *self) {
    return self->read == read_morsel ? ((const block_scan *)self)->plan : NULL;
}

status block_position(ctx *cx, text_block block, str encoding, const char *byte, text_position *out) {
    size_t distance = (size_t)(byte - block.text.data);
    if (!block.first_line) return text_position_at(cx, block.file->path, encoding, block.offset + distance, out);
    *out = (text_position){block.first_line, 1};
    text_position_advance(out, str_slice(block.text, 0, distance), '\0');
    return OK;
}

static size_t morsels_of(const block_plan *plan, const text_file *file) {
    if (file->is_compressed && !plan->split_compressed) return 1;
    return file->expected_bytes / plan->block_bytes + 1;
}

static void close_scan(void *object) {
    block_scan *scan = object;
    for (size_t i = 0; i < scan->base.morsel_count; i++)
        arena_free(&scan->slots[i].holder);
    for (size_t i = 0; i < scan->plan->files.count; i++) {
        arena_free(&scan->cutters[i].open_state);
        pthread_mutex_destroy(&scan->cutters[i].lock);
    }
}

status block_scan_create(arena *scope, const block_plan *plan, flow **out) {
    block_scan *scan;
    TRY(NEW(scope, scan, 1));
    *scan = (block_scan){.base = {.read = read_morsel}, .plan = plan};
    for (size_t i = 0; i < plan->files.count; i++)
        scan->base.morsel_count += morsels_of(plan, plan->files.items[i]);
    TRY(NEW(scope, scan->cutters, plan->files.count));
    TRY(NEW(scope, scan->slots, scan->base.morsel_count));
    for (size_t i = 0, morsel = 0; i < plan->files.count; i++) {
        const text_file *file = plan->files.items[i];
        scan->base.row_estimate += file->row_estimate;
        cutter *next = &scan->cutters[i];
        *next = (cutter){file, PTHREAD_MUTEX_INITIALIZER, morsel, morsel + morsels_of(plan, file), {scope->budget}};
        for (; morsel < next->end_morsel; morsel++)
            scan->slots[morsel] = (morsel_slot){next, {scope->budget}};
    }
    *out = &scan->base;
    return arena_defer(scope, close_scan, scan);
}

void block_plan_choose_sizes(const ctx *cx, block_plan *plan) {
    plan->block_bytes = size_min(cx->settings->morsel_rows * BYTES_PER_MORSEL_ROW, LARGEST_BLOCK_BYTES);
    plan->split_compressed = plan->files.count < cx->settings->threads || cx->settings->threads == 1;
}

void text_file_describe(const text_stream *stream, text_sample seen, text_file *out) {
    const file *source = text_stream_file(stream);
    out->identity = source->identity;
    out->is_compressed = text_stream_is_compressed(stream);
    uint64_t likely_bytes = source->size * (out->is_compressed ? USUAL_EXPANSION : 1);
    out->expected_bytes = source->size * (out->is_compressed ? HIGH_EXPANSION : 1);
    if (seen.is_whole) likely_bytes = out->expected_bytes = seen.head_bytes;
    if (seen.records) out->row_estimate = (size_t)((uint128)likely_bytes * seen.records / seen.record_bytes);
}
