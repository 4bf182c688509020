/* checkpoint.c: the files of a checkpoint folder.
 * Format: MAGIC, the version, then sections. A section is its size, its bytes, and their XXH3 hash, which is seeded
 *         with the hash before it. Numbers are 64-bit and little-endian. The sections are a `summary`, the query's id
 *         and signature, an origin and a position for each input, and an Arrow IPC stream for each table of state. */
#include "stream/checkpoint.h"

#include "base/file.h"
#include "format/arrow/ipc.h"
#include "format/file_list.h"
#include "value/number.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "Hitherto stream\n"

enum { FORMAT_VERSION = 1, MAGIC_BYTES = sizeof MAGIC - 1 };

typedef struct preamble {
    char magic[MAGIC_BYTES];
    uint64_t version;
} preamble;

typedef struct summary {
    uint64_t epoch, input_count, table_count;
} summary;

static str bytes_of(const void *object, size_t size) {
    return (str){object, size};
}

static status path_of(arena *scope, const checkpoint_folder *folder, uint64_t epoch, str *out) {
    return str_format(scope, out, "%.*s/%020" PRIu64 ".checkpoint", STR_ARGS(folder->path), epoch);
}

static bool epoch_of(str path, int64_t *out) {
    return str_is(path_take_extension(&path), "checkpoint") && number_parse_integer(path_last_part(path), out) &&
           *out >= 0;
}

static status refuse_sparks(ctx *cx, str path) {
    str offsets;
    path_kind kind;
    TRY(path_join(&cx->scratch, path, STR("offsets"), &offsets));
    TRY(path_probe(cx, offsets, &kind));
    if (kind == PATH_ABSENT) return OK;
    return fail(cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                "%.*s holds a checkpoint of Spark's, which Hitherto cannot go on from.", STR_ARGS(path));
}

status checkpoint_folder_open(ctx *cx, arena *scope, str path, checkpoint_folder *out) {
    path = path_without_scheme(path);
    if (memmem(path.data, path.size, "://", 3))
        return fail_unsupported(cx, NOWHERE, "checkpoints on a remote file system");
    str epochs;
    bool locked;
    TRY(refuse_sparks(cx, path));
    TRY(path_join(scope, path, STR("epochs"), &epochs));
    TRY(path_make_folders(cx, epochs));
    TRY(path_make_absolute(cx, scope, epochs, &out->path));
    TRY(path_try_lock(cx, scope, out->path, &locked));
    if (!locked)
        return fail(cx, ERR_STREAMING_CHECKPOINT_IN_USE, NOWHERE,
                    "Another query is running with the checkpoint in %.*s.", STR_ARGS(path));
    str_list entries = {0};
    TRY(path_list_folder(cx, &cx->scratch, out->path, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        int64_t epoch;
        if (!epoch_of(entries.items[i], &epoch)) continue;
        out->settled = out->count > 0 ? out->newest : (uint64_t)epoch;
        out->newest = (uint64_t)epoch;
        out->count++;
    }
    return OK;
}

/* Also removes what a crash left half written. */
status checkpoint_settle(ctx *cx, const checkpoint_folder *folder, uint64_t epoch) {
    str_list entries = {0};
    TRY(path_list_folder(cx, &cx->scratch, folder->path, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        str stem = entries.items[i];
        int64_t found;
        bool is_spent = epoch_of(stem, &found) ? (uint64_t)found != epoch : str_is(path_take_extension(&stem), "tmp");
        if (is_spent) TRY(path_remove(cx, entries.items[i]));
    }
    return OK;
}

typedef struct section_writer {
    ctx *cx;
    new_file *target;
    uint64_t hash;
} section_writer;

static status write_section(section_writer *self, str bytes) {
    uint64_t size = bytes.size;
    self->hash = XXH3_64bits_withSeed(bytes.data, bytes.size, self->hash);
    str parts[] = {bytes_of(&size, sizeof size), bytes, bytes_of(&self->hash, sizeof self->hash)};
    TRY(check_interrupt(self->cx));
    return file_append_all(self->cx, self->target, (str_list){parts, COUNT_OF(parts)});
}

static status encode_table(ctx *cx, arena *scope, const state_table *state, str *out) {
    ipc_encoder *encoder;
    text bytes = {.scope = scope};
    TRY(ipc_encoder_create(cx, scope, state->fields, ARROW_EXACT, &encoder));
    TRY(ipc_write_schema(cx, encoder, &bytes));
    for (size_t i = 0; i < state->batches.count; i++) {
        arena_mark mark = arena_save(&cx->scratch);
        TRY(ipc_write_batch(cx, encoder, &state->batches.items[i], &bytes));
        arena_rewind(&cx->scratch, mark);
    }
    ipc_write_end(&bytes);
    return text_finish(&bytes, out);
}

static status write_sections(section_writer *self, const checkpoint *saved) {
    summary counts = {saved->epoch, saved->origins.count, saved->state.count};
    TRY(write_section(self, bytes_of(&counts, sizeof counts)));
    TRY(write_section(self, saved->query_id));
    TRY(write_section(self, saved->signature));
    for (size_t i = 0; i < saved->origins.count; i++) {
        TRY(write_section(self, saved->origins.items[i]));
        TRY(write_section(self, saved->positions.items[i]));
    }
    arena *encoded;
    TRY(arena_children(&self->cx->scratch, 1, &encoded));
    for (size_t i = 0; i < saved->state.count; i++) {
        str bytes;
        TRY(encode_table(self->cx, encoded, &saved->state.items[i], &bytes));
        TRY(write_section(self, bytes));
        arena_free(encoded);
    }
    return OK;
}

status checkpoint_store(ctx *cx, const checkpoint_folder *folder, const checkpoint *saved) {
    arena_mark mark = arena_save(&cx->scratch);
    str path;
    section_writer writer = {cx};
    preamble start = {MAGIC, FORMAT_VERSION};
    TRY(path_of(&cx->scratch, folder, saved->epoch, &path));
    TRY(file_create(cx, &cx->scratch, path, &writer.target));
    TRY(file_append(cx, writer.target, bytes_of(&start, sizeof start)));
    TRY(write_sections(&writer, saved));
    TRY(file_commit(cx, writer.target));
    arena_rewind(&cx->scratch, mark);
    return OK;
}

typedef struct section_reader {
    ctx *cx;
    file *source;
    uint64_t offset, hash;
} section_reader;

static status fail_damaged(const section_reader *self, const char *fault) {
    return fail(self->cx, ERR_STREAMING_CHECKPOINT_DAMAGED, NOWHERE,
                "The checkpoint %.*s is damaged: %s. Restore it, or use a new checkpoint folder to start afresh.",
                STR_ARGS(self->source->path), fault);
}

static status require_bytes(const section_reader *self, uint64_t size) {
    return size <= self->source->size - self->offset ? OK : fail_damaged(self, "it ends early");
}

static status read_bytes(section_reader *self, size_t size, void *out) {
    TRY(require_bytes(self, size));
    self->offset += size;
    return file_read(self->cx, self->source, self->offset - size, size, out);
}

static status read_section(section_reader *self, arena *scope, str *out) {
    uint64_t size = 0, hash = 0;
    char *bytes;
    TRY(read_bytes(self, sizeof size, &size));
    TRY(require_bytes(self, size));
    TRY(ALLOCATE(scope, bytes, size));
    TRY(read_bytes(self, size, bytes));
    TRY(read_bytes(self, sizeof hash, &hash));
    self->hash = XXH3_64bits_withSeed(bytes, size, self->hash);
    *out = (str){bytes, size};
    return hash == self->hash ? OK : fail_damaged(self, "its checksum is wrong");
}

static status read_summary(section_reader *self, uint64_t epoch, summary *out) {
    preamble start = {0};
    str bytes = {0};
    TRY(read_bytes(self, sizeof start, &start));
    if (memcmp(start.magic, MAGIC, MAGIC_BYTES) != 0) return fail_damaged(self, "it does not start as one does");
    if (start.version != FORMAT_VERSION)
        return fail(self->cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                    "The checkpoint %.*s has format version %" PRIu64 ", and this Hitherto reads version %d.",
                    STR_ARGS(self->source->path), start.version, FORMAT_VERSION);
    TRY(read_section(self, &self->cx->scratch, &bytes));
    if (bytes.size != sizeof *out) return fail_damaged(self, "it has no summary");
    memcpy(out, bytes.data, sizeof *out);
    return out->epoch == epoch ? OK : fail_damaged(self, "it is of another epoch than its name says");
}

static status read_table(section_reader *self, arena *scope, state_table_list *out) {
    ctx *cx = self->cx;
    arena_mark mark = arena_save(&cx->scratch);
    str bytes = {0};
    ipc_contents contents;
    TRY(read_section(self, &cx->scratch, &bytes));
    TRY(ipc_read_all(cx, scope, self->source->path, bytes, &contents));
    arena_rewind(&cx->scratch, mark);
    return PUSH(scope, out, (state_table){contents.fields, contents.batches});
}

status checkpoint_load(ctx *cx, arena *scope, const checkpoint_folder *folder, uint64_t epoch, checkpoint *out) {
    str path;
    summary counts = {0};
    section_reader reader = {cx};
    *out = (checkpoint){epoch};
    TRY(path_of(scope, folder, epoch, &path));
    TRY(file_open(cx, scope, path, &reader.source));
    TRY(read_summary(&reader, epoch, &counts));
    TRY(read_section(&reader, scope, &out->query_id));
    TRY(read_section(&reader, scope, &out->signature));
    for (size_t i = 0; i < 2 * counts.input_count; i++) {
        str section = {0};
        str_list *list = i % 2 ? &out->positions : &out->origins;
        TRY(read_section(&reader, scope, &section));
        TRY(PUSH(scope, list, section));
    }
    for (size_t i = 0; i < counts.table_count; i++)
        TRY(read_table(&reader, scope, &out->state));
    return reader.offset == reader.source->size ? OK : fail_damaged(&reader, "it goes on past its end");
}
