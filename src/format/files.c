/* files.c: finds a request's files, and hands them to their format's reader or writer. */
#include "base/file.h"
#include "base/pipe.h"
#include "base/spelling.h"
#include "format/arrow/ipc_file.h"
#include "format/csv/csv.h"
#include "format/csv/writer.h"
#include "format/file_columns.h"
#include "format/file_stream.h"
#include "format/json/json.h"
#include "format/kafka/kafka.h"
#include "format/lenient_files.h"
#include "format/name_index.h"
#include "format/options.h"
#include "format/parquet/parquet.h"
#include "format/partition_writer.h"
#include "format/stream_origin.h"
#include "format/text/blocks.h"
#include "format/text/source.h"

/* `paths` is empty only if the request has a schema. */
typedef status (*open_fn)(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out);

typedef struct file_format {
    const char *name;
    const char *extensions[5];
    const char *magics[4]; /* what each file starts with, if that is fixed */
    open_fn open;          /* absent for a format that is recognised only to be refused */
    create_writer_fn create_writer;
} file_format;

enum { SNIFFED_BYTES = 256 };

/* The first is assumed for a file that looks like no other. */
static const file_format formats[] = {
    {"csv", {"csv", "tsv"}, {NULL}, csv_open, csv_create_writer},
    {"parquet", {"parquet", "parq", "pq"}, {"PAR1"}, parquet_open, parquet_create_writer},
    {"json", {"json", "jsonl", "ndjson"}, {NULL}, json_open_table, json_create_writer},
    {"arrow",
     {"arrow", "feather", "arrows", "ipc"},
     {"ARROW1", "FEA1", "\xFF\xFF\xFF\xFF"},
     ipc_open_table,
     ipc_create_writer},
    {"avro", {"avro"}, {"Obj\x01"}, NULL},
    {"orc", {"orc"}},
    {"xml", {"xml"}},
    {"text", {NULL}, {NULL}, text_source_open},
};

static const file_format *format_named(str name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (str_is(name, formats[i].name)) return &formats[i];
    return NULL;
}

bool is_file_format(str name) {
    return format_named(name) != NULL;
}

static const file_format *format_of_extension(str path) {
    str extension = path_take_extension(&path);
    codec method;
    if (codec_find(extension, &method)) extension = path_take_extension(&path);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (const char *const *known = formats[i].extensions; *known; known++)
            if (str_is(extension, *known)) return &formats[i];
    return NULL;
}

/* An object with a key, perhaps in an array. A bare brace could start a GUID in a CSV file. */
static bool starts_as_json(const char *start) {
    static const char blank[] = " \t\r\n";
    start += byte_order_mark_size(str_of(start));
    start += strspn(start, "[ \t\r\n");
    return *start == '{' && start[1 + strspn(start + 1, blank)] == '"';
}

static status detect_format(ctx *cx, str path, const file_format **out) {
    *out = format_of_extension(path);
    if (*out) return OK;
    arena_mark mark = arena_save(&cx->scratch);
    file *source;
    file_stream *contents;
    char start[SNIFFED_BYTES + 1] = {0};
    TRY(file_open(cx, &cx->scratch, path, &source));
    TRY(file_stream_open(cx, &cx->scratch, source, &contents));
    TRY(file_stream_read(cx, contents, start, SNIFFED_BYTES, &(size_t){0}));
    arena_rewind(&cx->scratch, mark);
    *out = starts_as_json(start) ? format_named(STR("json")) : &formats[0];
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (const char *const *magic = formats[i].magics; *magic; magic++)
            if (memcmp(start, *magic, strlen(*magic)) == 0) *out = &formats[i];
    return OK;
}

static status detect_common_format(ctx *cx, str_list paths, span at, const file_format **out) {
    TRY(detect_format(cx, paths.items[0], out));
    for (size_t i = 1; i < paths.count; i++) {
        const file_format *other = format_of_extension(paths.items[i]);
        if (other && other != *out)
            return fail(cx, ERR_UNABLE_TO_INFER_SCHEMA, at,
                        "%.*s and %.*s are in different formats. Choose one with a pattern such as *.%s.",
                        STR_ARGS(paths.items[0]), STR_ARGS(paths.items[i]), other->extensions[0]);
    }
    return OK;
}

/* `*out` is absent if the name is empty. */
static status find_format(ctx *cx, str name, span at, const file_format **out) {
    *out = format_named(name);
    if (*out || name.size == 0) return OK;
    suggestion meant = {name};
    suggest_name(&meant, STR("delta"));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].open) suggest_name(&meant, str_of(formats[i].name));
    return fail(cx, ERR_DATA_SOURCE_NOT_FOUND, at, "There is no file format called `%.*s`.%s", STR_ARGS(name),
                meant.sentence);
}

static status refuse_format(ctx *cx, const char *action, const file_format *format, span at) {
    str feature;
    TRY(str_format(&cx->scratch, &feature, "%s %s files", action, format->name));
    return fail_unsupported(cx, at, feature.data);
}

static status open_listed(ctx *cx, arena *scope, const file_format *format, const file_request *request,
                          const file_list *files, table **out) {
    partition_list partitions;
    TRY(refuse_duplicate_names(cx, request->schema, request->at));
    TRY(partitions_find(cx, scope, request, files, &partitions));
    file_request *stored;
    TRY(NEW(scope, stored, 1));
    *stored = *request;
    stored->schema = (field_list){0};
    for (size_t i = 0; i < request->schema.count; i++)
        if (partition_named(cx, partitions, request->schema.items[i].name) == partitions.count)
            TRY(PUSH(scope, &stored->schema, request->schema.items[i]));
    TRY(format->open(cx, scope, stored, files->paths, out));
    if (partitions.count == 0 && !request->with_metadata) return OK;
    if (!(*out)->locate) return refuse_format(cx, "partitions or _metadata for", format, request->at);
    return add_file_columns(cx, scope, request, files->paths, partitions, out);
}

static status fail_no_files(ctx *cx, const file_request *request, const file_list *files) {
    return fail(cx, ERR_UNABLE_TO_INFER_SCHEMA, request->at, "There are no files at '%.*s' to take columns from.",
                STR_ARGS(files->path));
}

/* A file can vanish between being tried and being opened. The table is then opened again without it. */
static status open_leniently(ctx *cx, arena *scope, const file_format *format, const file_request *request,
                             leniency allowed, file_list files, table **out) {
    TRY(keep_readable_files(cx, scope, allowed, &files, &files));
    for (;;) {
        size_t tried = files.paths.count;
        if (tried == 0 && request->schema.count == 0) return fail_no_files(cx, request, &files);
        status outcome = open_listed(cx, scope, format, request, &files, out);
        if (outcome == OK) return skip_unreadable_rows(scope, allowed, out);
        if (outcome != ERR_FAILED_READ_FILE__FILE_NOT_EXIST || !allowed.skips_missing) return outcome;
        TRY(keep_readable_files(cx, scope, allowed, &files, &files));
        if (files.paths.count == tried) return outcome;
    }
}

status open_file_list(ctx *cx, arena *scope, const file_request *request, const file_list *files, table **out) {
    const file_format *format;
    TRY(find_format(cx, request->format, request->at, &format));
    if (files->paths.count == 0 && (!format || request->schema.count == 0)) return fail_no_files(cx, request, files);
    if (!format) TRY(detect_common_format(cx, files->paths, request->at, &format));
    if (!format->open) return refuse_format(cx, "reading", format, request->at);
    leniency allowed;
    TRY(leniency_of(cx, request, format->name, &allowed));
    if (allowed.skips_corrupt || allowed.skips_missing)
        TRY(open_leniently(cx, scope, format, request, allowed, *files, out));
    else
        TRY(open_listed(cx, scope, format, request, files, out));
    return str_format(scope, &(*out)->description, "%s %.*s", format->name, STR_ARGS(files->path));
}

status open_files(ctx *cx, arena *scope, const file_request *request, table **out) {
    if (str_is(request->format, "kafka")) return kafka_open_table(cx, scope, request, out);
    if (is_always_stream(request)) return open_stream(cx, scope, request, out);
    file_list files;
    const file_format *format;
    TRY(find_format(cx, request->format, request->at, &format));
    TRY(list_files(cx, scope, request, &files));
    if (files.paths.count == 1 && str_equal(files.paths.items[0], files.path)) TRY(pipe_keep(cx, files.path));
    return open_file_list(cx, scope, request, &files, out);
}

/* Other programs tell compressed text by its name. */
static status name_partition_file(arena *scope, const file_request *request, const file_format *format, str *out) {
    str name;
    codec method = CODEC_NONE;
    if (!format->magics[0] && option_find(request, "compression", &name)) (void)codec_find(name, &method);
    const char *suffix = method == CODEC_GZIP ? ".gz" : "";
    return str_format(scope, out, "part-0.%s%s", format->extensions[0], method == CODEC_ZSTD ? ".zst" : suffix);
}

status write_file(ctx *cx, arena *scope, const file_request *request, flow *rows) {
    str path = {0}, format_name = request->format;
    option_find(request, "path", &path);
    option_find(request, "format", &format_name);
    const file_format *format;
    TRY(find_format(cx, format_name, request->at, &format));
    if (!format) format = format_of_extension(path);
    if (!format)
        return fail(cx, ERR_DATA_SOURCE_NOT_FOUND, request->at,
                    "The name '%.*s' does not show a format. Add one, as in (format parquet).", STR_ARGS(path));
    if (!format->create_writer) return refuse_format(cx, "writing", format, request->at);
    if (request->schema.count == 0)
        return fail(cx, ERR_EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE, request->at, "A file needs a column.");
    TRY(refuse_duplicate_names(cx, request->schema, request->at));
    str partitions, file_name;
    if (option_find(request, "partitionBy", &partitions)) {
        TRY(name_partition_file(scope, request, format, &file_name));
        return write_partitions(cx, scope, request, path_without_scheme(path), file_name, format->create_writer, rows);
    }
    new_file *target;
    file_writer *writer;
    TRY(file_create(cx, scope, path_without_scheme(path), &target));
    TRY(format->create_writer(cx, scope, request, target, &writer));
    TRY(file_writer_run(cx, scope, writer, rows));
    return file_commit(cx, target);
}
