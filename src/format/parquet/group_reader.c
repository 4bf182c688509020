/* group_reader.c
 * Method:  the columns advance together, a batch at a time. But when there are many with large dictionaries, each
 *          would find its own gone from the cache, so those are decoded whole, one after another.
 * Threads: column i is in lane i % lane_count, and a lane is a task. */
#include "format/parquet/group_reader.h"

#include "format/parquet/column_reader.h"

enum {
    BATCH_BYTES = 32 << 20, /* rows that are very large come in smaller batches */
    LEAST_LANE_COLUMNS = 8, /* fewer do not repay waking a thread for each batch */
    CACHED_DICTIONARY_BYTES = 8 << 20,
    MOST_WHOLE_GROWTH = 4, /* of a column that is decoded whole, over its stored dictionary */
};

typedef struct open_column {
    column_reader *reader; /* absent if it has been decoded whole */
    vector whole;
    double bytes; /* about what the reader has to give */
} open_column;

typedef struct group_reader {
    const group_request *request;
    const decoding_lane *lanes;
    size_t lane_count;
    group_source *sources; /* for each lane */
    open_column *columns;
    bool decodes_whole;
    size_t first_row; /* of `rows` */
    batch rows;
} group_reader;

status lanes_create(arena *scope, size_t count, decoding_lane **out) {
    TRY(NEW(scope, *out, count));
    for (decoding_lane *lane = *out; lane < *out + count; lane++) {
        TRY(arena_children(scope, 1, &lane->buffers));
        TRY(arena_children(scope, 1, &lane->passing));
        TRY(codec_state_create(scope, &lane->codecs));
    }
    return OK;
}

/* The task number seeds rand(), which must not depend on how many lanes there are. */
static status run_lanes(ctx *cx, group_reader *reader, task_fn run) {
    size_t task_number = cx->task_number;
    status outcome = parallel_for(cx, reader->lane_count, run, reader);
    cx->task_number = task_number;
    return outcome;
}

/* 0 unless the column's values are of one width, and all of them take little more room than their dictionary. */
static size_t large_dictionary_bytes(const group_request *request, size_t column) {
    const parquet_node *node = request->nodes[column];
    type t = request->columns.items[column].type;
    if (!node || node->children || type_is_nested(t) || type_storage(t) == STORE_BYTES) return 0;
    const chunk_metadata *facts = &request->group->chunks.items[node->first_leaf->index].metadata;
    bool has_dictionary = facts->dictionary_offset > 0 && facts->dictionary_offset < facts->data_offset &&
                          (uint64_t)facts->data_offset < request->parquet->footer_offset;
    size_t bytes = has_dictionary ? (size_t)(facts->data_offset - facts->dictionary_offset) : 0;
    size_t most_rows = size_min(bytes * MOST_WHOLE_GROWTH / type_width(t), MAX_ARRAY_ELEMENTS);
    return (size_t)request->group->row_count <= most_rows ? bytes : 0;
}

static bool dictionaries_outgrow_cache(const group_request *request) {
    size_t bytes = 0;
    for (size_t i = 0; i < request->columns.count; i++)
        bytes += large_dictionary_bytes(request, i);
    return bytes > CACHED_DICTIONARY_BYTES;
}

static status decode_whole(ctx *cx, const group_reader *reader, size_t lane, size_t column) {
    const group_request *request = reader->request;
    group_source source = reader->sources[lane];
    source.scope = reader->lanes[lane].passing;
    arena_mark mark = arena_save(&cx->scratch);
    arena_rewind(source.scope, (arena_mark){0});
    column_reader *values;
    vector decoded;
    TRY(column_reader_open(cx, &source, request->nodes[column], request->columns.items[column], &(double){0}, &values));
    TRY(column_reader_next(cx, values, (size_t)request->group->row_count, &decoded));
    TRY(vector_copy(reader->lanes[lane].buffers, &decoded, &reader->columns[column].whole));
    arena_rewind(&cx->scratch, mark);
    return check_interrupt(cx);
}

static status open_lane(ctx *cx, void *job, size_t lane) {
    const group_reader *reader = job;
    const group_request *request = reader->request;
    for (size_t i = lane; i < request->columns.count; i += reader->lane_count) {
        open_column *column = &reader->columns[i];
        if (reader->decodes_whole && large_dictionary_bytes(request, i))
            TRY(decode_whole(cx, reader, lane, i));
        else
            TRY(column_reader_open(cx, &reader->sources[lane], request->nodes[i], request->columns.items[i],
                                   &column->bytes, &column->reader));
    }
    return OK;
}

static status decode_columns(ctx *cx, const group_reader *reader, size_t lane) {
    for (size_t i = lane; i < reader->rows.width; i += reader->lane_count) {
        const open_column *column = &reader->columns[i];
        vector *out = &reader->rows.columns[i];
        if (column->reader)
            TRY(column_reader_next(cx, column->reader, reader->rows.count, out));
        else
            TRY(vector_slice(&cx->scratch, &column->whole, reader->first_row, reader->rows.count, out));
    }
    return OK;
}

/* Vectors are made in scratch memory, which ends with the task, so the lane's arena stands in for that. */
static status decode_lane(ctx *cx, void *job, size_t lane) {
    const group_reader *reader = job;
    arena own = cx->scratch, *passing = reader->lanes[lane].passing;
    arena_rewind(passing, (arena_mark){0});
    cx->scratch = *passing;
    status outcome = decode_columns(cx, reader, lane);
    *passing = cx->scratch;
    cx->scratch = own;
    return outcome;
}

static status emit_range(ctx *cx, group_reader *reader, row_range range, size_t step, receiver *to) {
    for (reader->first_row = range.start; reader->first_row < range.end; reader->first_row += step) {
        arena_mark mark = arena_save(&cx->scratch);
        reader->rows.count = size_min(step, range.end - reader->first_row);
        TRY(reader->lane_count > 1 ? run_lanes(cx, reader, decode_lane) : decode_columns(cx, reader, 0));
        TRY(emit_in_batches(cx, to, &reader->rows));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static size_t choose_batch_rows(const ctx *cx, const group_reader *reader) {
    double bytes = 1;
    for (size_t i = 0; i < reader->rows.width; i++)
        bytes += reader->columns[i].bytes;
    double fitting_rows = BATCH_BYTES / bytes * (double)reader->request->group->row_count;
    return fitting_rows < (double)cx->settings->batch_rows ? (size_t)fitting_rows + 1 : cx->settings->batch_rows;
}

static status open_sources(ctx *cx, group_reader *reader) {
    const group_request *request = reader->request;
    arena *scope = reader->lanes->buffers;
    file *opened;
    TRY(file_reopen(cx, scope, request->parquet->path, request->parquet->identity, &opened));
    TRY(NEW(scope, reader->sources, reader->lane_count));
    for (size_t i = 0; i < reader->lane_count; i++)
        reader->sources[i] = (group_source){request->parquet,        request->group,           opened,
                                            reader->lanes[i].codecs, reader->lanes[i].buffers, request->bytes_read};
    TRY(NEW(scope, reader->columns, request->columns.count));
    return batch_new(scope, request->columns.count, 0, &reader->rows);
}

static void keep_within(row_range limits, row_range_list *ranges) {
    size_t kept = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        row_range rows = {size_max(ranges->items[i].start, limits.start), size_min(ranges->items[i].end, limits.end)};
        if (rows.start < rows.end) ranges->items[kept++] = rows;
    }
    ranges->count = kept;
}

static status read_rows(ctx *cx, group_reader *reader, receiver *to) {
    const group_request *request = reader->request;
    size_t total = (size_t)request->group->row_count;
    row_range_list wanted = {&(row_range){0, total}, 1};
    TRY(open_sources(cx, reader));
    if (request->condition)
        TRY(sift_pages(cx, reader->sources, request->condition, request->columns, request->nodes, request->limits,
                       &wanted));
    keep_within(request->rows, &wanted);
    bool wants_all = wanted.count == 1 && wanted.items->end - wanted.items->start == total;
    reader->decodes_whole = wants_all && dictionaries_outgrow_cache(request);
    TRY(run_lanes(cx, reader, open_lane));
    size_t step = choose_batch_rows(cx, reader);
    for (size_t i = 0, done = 0; i < wanted.count; done = wanted.items[i++].end) {
        size_t skipped = wanted.items[i].start - done;
        for (size_t column = 0; skipped && column < request->columns.count; column++)
            TRY(column_reader_skip(cx, reader->columns[column].reader, skipped));
        TRY(emit_range(cx, reader, wanted.items[i], step, to));
    }
    return OK;
}

status read_row_group(ctx *cx, const group_request *request, const decoding_lane *lanes, size_t lane_count,
                      receiver *to) {
    lane_count = size_max(1, size_min(lane_count, request->columns.count / LEAST_LANE_COLUMNS));
    status outcome = read_rows(cx, &(group_reader){request, lanes, lane_count}, to);
    for (size_t i = 0; i < lane_count; i++)
        arena_rewind(lanes[i].buffers, (arena_mark){0});
    return outcome;
}
