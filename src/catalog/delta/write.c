/* write.c: rows to new data files.
 * Method:  rows are held a part at a time, and each part becomes one file for each partition that it has rows of.
 * Threads: one part each; a part that is alone spreads its partitions, or else its columns. */
#include "base/percent.h"
#include "base/system.h"
#include "catalog/column_rules.h"
#include "catalog/delta/log.h"
#include "column/key_table.h"
#include "format/parquet/parquet.h"
#include "format/partitions.h"

/* A change to one row rewrites its file, so files stay modest. Partitions take as many rows as fit in memory. */
enum { PARTITIONED_PART_ROWS = 1 << 25, MOST_HELD_BYTES = 128 << 20, MOST_FOLDER_NAME_BYTES = 200 };

struct delta_writer {
    file_writer base;
    str folder;
    const delta_metadata *metadata;
    bool defers_syncs;
    file_request request; /* the columns that files hold */
    index_list stored_columns;
    arena *results;
    delta_file_list written;

    /* Of rows that come a batch at a time. */
    keeper held;
    file_part part;
};

static status check_not_null(ctx *cx, const delta_metadata *metadata, const batch *rows) {
    for (size_t i = 0; i < metadata->columns.count; i++)
        TRY(check_column_rules(cx, metadata->columns.items[i].name, metadata->rules[i], &rows->columns[i]));
    return OK;
}

/* The folder's name is only a convention: readers take the values from the log. */
static status name_folder(ctx *cx, const delta_writer *writer, const batch *rows, size_t row, delta_file *out,
                          text *folder) {
    const delta_metadata *metadata = writer->metadata;
    for (size_t i = 0; i < metadata->partitions.count; i++) {
        field stored = metadata->stored.items[metadata->partitions.items[i]];
        datum value = vector_scalar(&rows->columns[metadata->partitions.items[i]], row);
        option partition = {.name = stored.name};
        TRY(partition_value_write(cx, folder->scope, stored, &value, &partition.value));
        TRY(PUSH(folder->scope, &out->partition_values, partition));
        size_t start = folder->size;
        bool would_be_hidden = stored.name.size && strchr("_.", stored.name.data[0]);
        percent_encode(folder, stored.name, would_be_hidden ? "_./%=" : PARTITION_ESCAPED);
        text_append_char(folder, '=');
        percent_encode(folder, value.is_null ? STR(NULL_PARTITION) : partition.value, PARTITION_ESCAPED);
        text_append_char(folder, '/');
        if (folder->size - start > MOST_FOLDER_NAME_BYTES) folder->size = start;
    }
    return OK;
}

static status write_parquet(ctx *cx, arena *scope, const delta_writer *writer, batch_list batches, str path,
                            delta_file *out) {
    row_store store;
    flow *rows;
    new_file *target;
    file_writer *parquet;
    TRY(store_create(cx, scope, batches, &store));
    TRY(store_scan(cx, scope, &store, &rows));
    TRY(file_create(cx, scope, path, &target));
    TRY(parquet_create_writer(cx, scope, &writer->request, target, &parquet));
    if (!property_is_true(writer->metadata, "delta.enableVariantShredding")) parquet->begin = NULL;
    TRY(file_writer_run(cx, scope, parquet, rows));
    TRY(writer->defers_syncs ? file_name_unsynced(cx, target) : file_commit(cx, target));
    out->size = (int64_t)target->size;
    out->row_count = (int64_t)store.row_count;
    out->modified = microseconds_now() / MICROSECONDS_PER_MILLISECOND;
    for (size_t i = 0; i < writer->request.schema.count; i++) {
        field stored = writer->request.schema.items[i];
        if (stored.type.id == TYPE_VARIANT) TRY(variant_bounds_write(scope, batches, i, stored.name, &out->tags));
    }
    return statistics_write(cx, scope, path, &out->statistics);
}

/* One file's rows, with only the columns that it holds, and one of them whole. */
typedef struct file_rows {
    batch_list stored;
    const batch *sample;
    size_t sample_row;
} file_rows;

static status write_rows(ctx *cx, arena *work, const delta_writer *writer, file_rows rows, arena *scope,
                         const delta_file **out) {
    delta_file data = {0};
    text name = {.scope = work}, uri = {.scope = work};
    str uuid, relative, path;
    TRY(name_folder(cx, writer, rows.sample, rows.sample_row, &data, &name));
    TRY(random_uuid(cx, work, &uuid));
    text_format(&name, "part-%s.snappy.parquet", uuid.data);
    TRY(text_finish(&name, &relative));
    percent_encode_path(&uri, relative);
    TRY(text_finish(&uri, &data.uri));
    TRY(path_join(work, writer->folder, relative, &path));
    if (data.partition_values.count) TRY(path_make_folders(cx, path_folder(path)));
    TRY(write_parquet(cx, work, writer, rows.stored, path, &data));
    return delta_file_copy(scope, &data, out);
}

static status write_data_file(ctx *cx, const delta_writer *writer, file_rows rows, arena *scope,
                              const delta_file **out) {
    arena work = {.budget = cx->runtime->budget};
    status outcome = write_rows(cx, &work, writer, rows, scope, out);
    arena_free(&work);
    return outcome;
}

/* The vector outlives the file's writer, which therefore need not copy it. */
static status store_column(arena *scope, const delta_writer *writer, size_t position, const vector *in, vector *out) {
    TRY(vector_retype(scope, in, writer->request.schema.items[position].type, out));
    out->stable = true;
    return out->form == FORM_CONSTANT ? vector_flatten(scope, out, out) : OK;
}

static status write_unpartitioned(ctx *cx, const delta_writer *writer, const file_part *part, arena *scope,
                                  delta_file_list *out) {
    file_rows rows = {0};
    for (size_t i = 0; i < part->batches.count; i++) {
        const batch *given = &part->batches.items[i];
        batch stored;
        TRY(batch_new(&cx->scratch, given->width, given->count, &stored));
        for (size_t column = 0; column < stored.width; column++)
            TRY(store_column(&cx->scratch, writer, column, &given->columns[column], &stored.columns[column]));
        TRY(PUSH(&cx->scratch, &rows.stored, stored));
    }
    const delta_file *data;
    TRY(write_data_file(cx, writer, rows, scope, &data));
    return PUSH(scope, out, data);
}

/* A part's rows, in order of partition. */
typedef struct partition_job {
    const delta_writer *writer;
    row_store store;
    row_ref *refs;
    index_list starts; /* in `refs`, of each file's rows, and then their end */
    arena *scopes;     /* one for each worker */
    const delta_file **files;
} partition_job;

static status write_partition(ctx *cx, void *data, size_t task) {
    const partition_job *job = data;
    const delta_writer *writer = job->writer;
    size_t start = job->starts.items[task], end = job->starts.items[task + 1];
    file_rows rows = {{0}, &job->store.batches.items[ref_batch(job->refs[start])], ref_row(job->refs[start])};
    for (; start < end; start += MAX_BATCH_ROWS) {
        batch stored;
        TRY(batch_new(&cx->scratch, writer->stored_columns.count, size_min(MAX_BATCH_ROWS, end - start), &stored));
        for (size_t i = 0; i < stored.width; i++) {
            size_t column = writer->stored_columns.items[i];
            vector gathered;
            TRY(store_gather(cx, &job->store, column, writer->metadata->columns.items[column].type, job->refs + start,
                             stored.count, &gathered));
            TRY(store_column(&cx->scratch, writer, i, &gathered, &stored.columns[i]));
        }
        TRY(PUSH(&cx->scratch, &rows.stored, stored));
    }
    return write_data_file(cx, writer, rows, &job->scopes[cx->worker], &job->files[task]);
}

static status number_partitions(ctx *cx, arena *scope, const partition_job *job, uint32_t *ids, size_t *count) {
    const delta_metadata *metadata = job->writer->metadata;
    size_t width = metadata->partitions.count;
    type *types;
    vector *keys;
    key_table *known;
    TRY(NEW(scope, types, width));
    TRY(NEW(scope, keys, width));
    for (size_t i = 0; i < width; i++)
        types[i] = metadata->columns.items[metadata->partitions.items[i]].type;
    TRY(key_table_create(cx, scope, types, width, KEYS_PRIVATE, &known));
    for (size_t i = 0; i < job->store.batches.count; ids += job->store.batches.items[i++].count) {
        const batch *rows = &job->store.batches.items[i];
        arena_mark mark = arena_save(&cx->scratch);
        for (size_t key = 0; key < width; key++)
            keys[key] = rows->columns[metadata->partitions.items[key]];
        TRY(key_table_add(cx, known, keys, rows->count, ids));
        arena_rewind(&cx->scratch, mark);
    }
    *count = key_table_count(known);
    return OK;
}

static status sort_by_partition(ctx *cx, arena *scope, partition_job *job) {
    uint32_t *ids;
    size_t count, *places, total = job->store.row_count;
    TRY(ALLOCATE(scope, ids, total));
    TRY(ALLOCATE(scope, job->refs, total));
    TRY(number_partitions(cx, scope, job, ids, &count));
    TRY(NEW(scope, places, count + 1));
    for (size_t i = 0; i < total; i++)
        places[ids[i] + 1]++;
    for (size_t i = 0; i < count; i++) {
        size_t rows = places[i + 1], file_rows_each = divide_up(rows, size_max(1, rows / DELTA_FILE_ROWS));
        places[i + 1] += places[i];
        for (size_t start = places[i]; start < places[i + 1]; start += file_rows_each)
            TRY(PUSH(scope, &job->starts, start));
    }
    for (size_t i = 0; i < job->store.batches.count; i++)
        for (size_t row = 0; row < job->store.batches.items[i].count; row++)
            job->refs[places[*ids++]++] = ref_make(i, row);
    return PUSH(scope, &job->starts, total);
}

static status write_partitioned(ctx *cx, const delta_writer *writer, const file_part *part, arena *scope,
                                delta_file_list *out) {
    partition_job job = {.writer = writer};
    arena *work;
    TRY(arena_children(&cx->scratch, 1, &work));
    TRY(arena_children(scope, cx->settings->threads, &job.scopes));
    TRY(store_create(cx, work, part->batches, &job.store));
    TRY(sort_by_partition(cx, work, &job));
    *out = (delta_file_list){.count = job.starts.count - 1};
    TRY(NEW(scope, out->items, out->count));
    job.files = out->items;
    return parallel_for(cx, out->count, write_partition, &job);
}

static status encode(ctx *cx, const file_writer *self, encoding_space space, const file_part *part, size_t piece,
                     void **out) {
    (void)piece;
    const delta_writer *writer = (const delta_writer *)self;
    delta_file_list *files;
    TRY(NEW(space.scope, files, 1));
    *out = files;
    for (size_t i = 0; i < part->batches.count; i++)
        TRY(check_not_null(cx, writer->metadata, &part->batches.items[i]));
    bool is_partitioned = writer->metadata->partitions.count > 0;
    return (is_partitioned ? write_partitioned : write_unpartitioned)(cx, writer, part, space.scope, files);
}

static status copy_files(arena *scope, delta_file_list files, delta_file_list *out) {
    for (size_t i = 0; i < files.count; i++) {
        const delta_file *copy;
        TRY(delta_file_copy(scope, files.items[i], &copy));
        TRY(PUSH(scope, out, copy));
    }
    return OK;
}

static status append(ctx *cx, file_writer *self, const file_part *part, void *const *pieces) {
    (void)cx, (void)part;
    delta_writer *writer = (delta_writer *)self;
    return copy_files(writer->results, *(const delta_file_list *)pieces[0], &writer->written);
}

status delta_writer_create(ctx *cx, arena *scope, const delta_table *target, const delta_metadata *metadata,
                           delta_writer **out) {
    TRY(delta_check_writable(cx, target));
    TRY(log_prepare(cx, target));
    delta_writer *writer;
    TRY(NEW(scope, writer, 1));
    size_t part_rows = metadata->partitions.count ? PARTITIONED_PART_ROWS : DELTA_FILE_ROWS;
    *writer = (delta_writer){
        {part_rows, 1, .encode = encode, .append = append}, target->folder, metadata, target->defers_syncs};
    for (size_t i = 0; i < metadata->stored.count; i++) {
        if (is_partition_column(metadata, i)) continue;
        TRY(PUSH(scope, &writer->stored_columns, i));
        TRY(PUSH(scope, &writer->request.schema, metadata->stored.items[i]));
    }
    TRY(arena_children(scope, 1, &writer->results));
    *out = writer;
    return arena_children(scope, 1, &writer->held.scope);
}

static status write_held(ctx *cx, delta_writer *writer) {
    if (writer->part.row_count == 0) return OK;
    arena_mark mark = arena_save(&cx->scratch);
    void *files;
    TRY(encode(cx, &writer->base, (encoding_space){writer->held.scope}, &writer->part, 0, &files));
    TRY(append(cx, &writer->base, &writer->part, &files));
    arena_rewind(&cx->scratch, mark);
    arena_free(writer->held.scope);
    writer->held = (keeper){.scope = writer->held.scope};
    writer->part = (file_part){0};
    return OK;
}

status delta_writer_add(ctx *cx, delta_writer *writer, const batch *rows) {
    if (rows->count == 0) return OK;
    batch kept;
    TRY(check_not_null(cx, writer->metadata, rows));
    TRY(batch_keep(&writer->held, rows, &kept));
    TRY(file_part_add(writer->held.scope, &writer->part, kept));
    bool is_full = writer->part.row_count >= writer->base.part_rows ||
                   arena_bytes(writer->held.scope) >= size_min(MOST_HELD_BYTES, memory_limit(cx->runtime->budget) / 8);
    return is_full ? write_held(cx, writer) : OK;
}

status delta_writer_flush(ctx *cx, delta_writer *writer, arena *scope, delta_file_list *added) {
    TRY(write_held(cx, writer));
    TRY(copy_files(scope, writer->written, added));
    writer->written = (delta_file_list){0};
    arena_free(writer->results);
    return OK;
}

status delta_write(ctx *cx, arena *scope, const delta_table *target, const delta_metadata *metadata, flow *rows,
                   delta_file_list *added) {
    arena work = {.budget = scope->budget};
    delta_writer *writer = NULL;
    status outcome = delta_writer_create(cx, &work, target, metadata, &writer);
    if (outcome == OK) outcome = file_writer_run(cx, &work, &writer->base, rows);
    if (outcome == OK) outcome = delta_writer_flush(cx, writer, scope, added);
    arena_free(&work);
    return outcome;
}
