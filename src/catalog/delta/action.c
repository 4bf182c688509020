#include "catalog/delta/action.h"

#include "catalog/row_changes.h"
#include "format/parquet/parquet.h"
#include "function/json/read.h"
#include "function/json/to_json.h"
#include "sql/parse.h"
#include "value/number.h"

#define STRINGS "MAP<STRING, STRING>"
#define DELETED "STRUCT<storageType STRING, pathOrInlineDv STRING, offset INT, sizeInBytes INT, cardinality BIGINT>"

/* An add and a remove share the places of their first fields. */
static const char ACTION_SCHEMA[] =
    "txn STRUCT<appId STRING, version BIGINT, lastUpdated BIGINT>,"
    "add STRUCT<path STRING, partitionValues " STRINGS ", size BIGINT, modificationTime BIGINT, dataChange BOOLEAN,"
    "    deletionVector " DELETED ", stats STRING, tags " STRINGS ">,"
    "remove STRUCT<path STRING, partitionValues " STRINGS ", size BIGINT, deletionTimestamp BIGINT, dataChange BOOLEAN,"
    "    deletionVector " DELETED ">,"
    "metaData STRUCT<id STRING, name STRING, description STRING, format STRUCT<provider STRING, options " STRINGS ">,"
    "    schemaString STRING, partitionColumns ARRAY<STRING>, createdTime BIGINT, configuration " STRINGS ">,"
    "protocol STRUCT<minReaderVersion INT, minWriterVersion INT, readerFeatures ARRAY<STRING>,"
    "    writerFeatures ARRAY<STRING>>,"
    "sidecar STRUCT<path STRING>,"
    "commitInfo STRING";

enum { TXN_APPLICATION, TXN_VERSION, TXN_TIME };
enum { FILE_URI, FILE_PARTITIONS, FILE_SIZE, FILE_TIME, FILE_CHANGES_DATA, FILE_DELETED, FILE_STATISTICS, FILE_TAGS };
enum { DELETED_STORAGE, DELETED_PLACE, DELETED_OFFSET, DELETED_SIZE, DELETED_CARDINALITY, DELETED_FIELDS };
enum { META_ID, META_NAME, META_TEXT, META_FORMAT, META_SCHEMA, META_PARTITIONS, META_CREATED, META_PROPERTIES };
enum { FORMAT_PROVIDER, FORMAT_OPTIONS, FORMAT_FIELDS };
enum { READER_VERSION, WRITER_VERSION, READER_FEATURES, WRITER_FEATURES };

status action_type_create(ctx *cx, arena *scope, type *out) {
    return sql_parse_schema(cx, scope, STR(ACTION_SCHEMA), out);
}

status fail_damaged(ctx *cx, str path, const char *problem) {
    return fail(cx, ERR_DELTA_LOG_DAMAGED, NOWHERE, "The Delta log is damaged at %.*s: %s.", STR_ARGS(path), problem);
}

str json_member(arena *scope, str object, const char *name) {
    json_cursor in = json_cursor_of(scope, object, JSON_NAMED_NUMBERS);
    if (json_peek(&in) != JSON_OBJECT) return (str){0};
    json_open(&in);
    for (str key; json_next_member(&in, &key);) {
        str value = json_skip(&in);
        if (!in.failed && str_equal(key, str_of(name))) return value;
    }
    return (str){0};
}

status names_copy(arena *scope, str_list original, str_list *out) {
    *out = (str_list){0};
    for (size_t i = 0; i < original.count; i++) {
        str name;
        TRY(str_copy(scope, original.items[i], &name));
        TRY(PUSH(scope, out, name));
    }
    return OK;
}

status delta_file_copy(arena *scope, const delta_file *original, const delta_file **out) {
    delta_file *copy;
    TRY(NEW(scope, copy, 1));
    *copy = *original;
    *out = copy;
    TRY(str_copy(scope, original->uri, &copy->uri));
    if (original->statistics.data) TRY(str_copy(scope, original->statistics, &copy->statistics));
    TRY(options_copy(scope, original->partition_values, &copy->partition_values));
    TRY(options_copy(scope, original->tags, &copy->tags));
    if (!original->deleted) return OK;
    deletion_vector *deleted;
    TRY(NEW(scope, deleted, 1));
    *deleted = *original->deleted;
    copy->deleted = deleted;
    TRY(str_copy(scope, deleted->storage, &deleted->storage));
    return str_copy(scope, deleted->place, &deleted->place);
}

static str text_of(const datum *value) {
    if (value->is_null) return (str){0};
    return value->bytes.size ? value->bytes : STR("");
}

static int64_t integer_of(const datum *value, int64_t otherwise) {
    return value->is_null ? otherwise : value->integer;
}

static status decode_options(arena *scope, const datum *map, option_list *out) {
    for (size_t i = 0; !map->is_null && i < map->count; i++)
        TRY(PUSH(scope, out, (option){text_of(&map->items[i]), text_of(&map->items[map->count + i])}));
    return OK;
}

static status decode_names(arena *scope, const datum *array, str_list *out) {
    for (size_t i = 0; !array->is_null && i < array->count; i++)
        TRY(PUSH(scope, out, text_of(&array->items[i])));
    return OK;
}

static status decode_file(arena *scope, const datum *fields, delta_action *out) {
    delta_file *data = &out->file;
    data->uri = text_of(&fields[FILE_URI]);
    data->size = integer_of(&fields[FILE_SIZE], 0);
    data->modified = out->time = integer_of(&fields[FILE_TIME], 0);
    out->changes_data = integer_of(&fields[FILE_CHANGES_DATA], true);
    TRY(decode_options(scope, &fields[FILE_PARTITIONS], &data->partition_values));
    if (!fields[FILE_DELETED].is_null) {
        const datum *parts = fields[FILE_DELETED].items;
        deletion_vector *deleted;
        TRY(NEW(scope, deleted, 1));
        *deleted = (deletion_vector){text_of(&parts[DELETED_STORAGE]), text_of(&parts[DELETED_PLACE]),
                                     integer_of(&parts[DELETED_OFFSET], -1), integer_of(&parts[DELETED_SIZE], 0),
                                     integer_of(&parts[DELETED_CARDINALITY], 0)};
        data->deleted = deleted;
    }
    if (out->kind == ACTION_REMOVE) return OK;
    data->statistics = text_of(&fields[FILE_STATISTICS]);
    if (!number_parse_integer(json_member(scope, data->statistics, "numRecords"), &data->row_count) ||
        data->row_count < 0 || data->row_count >> DELTA_ROW_BITS)
        data->row_count = DELTA_UNKNOWN_ROWS;
    return decode_options(scope, &fields[FILE_TAGS], &data->tags);
}

static status decode_metadata(ctx *cx, const datum *fields, delta_metadata *out) {
    const datum *format = &fields[META_FORMAT];
    if (!format->is_null && !str_is(text_of(&format->items[FORMAT_PROVIDER]), "parquet"))
        return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_READ, NOWHERE, "The table's files are not Parquet.");
    *out = (delta_metadata){.id = text_of(&fields[META_ID]),
                            .name = text_of(&fields[META_NAME]),
                            .description = text_of(&fields[META_TEXT]),
                            .schema_json = text_of(&fields[META_SCHEMA]),
                            .created = integer_of(&fields[META_CREATED], 0)};
    TRY(decode_names(&cx->scratch, &fields[META_PARTITIONS], &out->partition_columns));
    return decode_options(&cx->scratch, &fields[META_PROPERTIES], &out->properties);
}

static status decode_action(ctx *cx, str path, const datum *value, delta_action *out) {
    if (out->kind == ACTION_COMMIT_INFO) {
        out->text = value->bytes;
        return OK;
    }
    const datum *fields = value->items;
    if (fields[0].is_null) return fail_damaged(cx, path, "an action lacks its first field");
    switch (out->kind) {
    case ACTION_TRANSACTION:
        out->text = text_of(&fields[TXN_APPLICATION]);
        out->version = integer_of(&fields[TXN_VERSION], DELTA_NO_VERSION);
        out->time = integer_of(&fields[TXN_TIME], 0);
        return OK;
    case ACTION_METADATA: return decode_metadata(cx, fields, &out->metadata);
    case ACTION_PROTOCOL:
        out->protocol.reader_version = fields[READER_VERSION].integer;
        out->protocol.writer_version = integer_of(&fields[WRITER_VERSION], 1);
        TRY(decode_names(&cx->scratch, &fields[READER_FEATURES], &out->protocol.reader_features));
        return decode_names(&cx->scratch, &fields[WRITER_FEATURES], &out->protocol.writer_features);
    case ACTION_SIDECAR: out->text = text_of(&fields[0]); return OK;
    default: return decode_file(&cx->scratch, fields, out);
    }
}

typedef struct action_reader {
    receiver base;
    str path;
    action_visitor visit;
    void *state;
} action_reader;

static status visit_value(ctx *cx, const action_reader *reader, size_t kind, const datum *value) {
    if (value->is_null) return OK;
    delta_action action = {.kind = (action_kind)kind};
    TRY(decode_action(cx, reader->path, value, &action));
    return reader->visit(cx, reader->state, &action);
}

static status read_lines(ctx *cx, type row, const action_reader *reader) {
    str contents;
    TRY(file_read_all(cx, &cx->scratch, reader->path, &contents));
    json_options options = {.keeps_spelling = true};
    json_reader lines = {.cx = cx, .options = &options, .in = json_cursor_of(&cx->scratch, contents, 0)};
    do {
        arena_mark mark = arena_save(&cx->scratch);
        datum value;
        TRY(json_read_value(&lines, row, &value));
        TRY(lines.in.trouble);
        if (lines.in.failed || lines.is_malformed || value.is_null)
            return fail_damaged(cx, reader->path, "it is cut short, or holds something other than actions");
        for (size_t kind = 0; kind < ACTION_KINDS; kind++)
            TRY(visit_value(cx, reader, kind, &value.items[kind]));
        arena_rewind(&cx->scratch, mark);
    } while (!json_at_end(&lines.in));
    return check_interrupt(cx);
}

static status visit_batch(ctx *cx, receiver *self, const batch *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t kind = 0; kind < rows->width; kind++) {
            if (vector_is_null(&rows->columns[kind], row)) continue;
            arena_mark mark = arena_save(&cx->scratch);
            datum value;
            TRY(vector_get(&cx->scratch, &rows->columns[kind], row, &value));
            TRY(visit_value(cx, (action_reader *)self, kind, &value));
            arena_rewind(&cx->scratch, mark);
        }
    }
    return check_interrupt(cx);
}

static field_list first_kinds(type row, action_kind end) {
    return (field_list){(field *)row.fields, end, end};
}

static status read_columns(ctx *cx, type row, action_reader *reader) {
    arena *scope;
    table *stored;
    flow *rows;
    file_request request = {.schema = first_kinds(row, ACTION_COMMIT_INFO)};
    TRY(arena_children(&cx->scratch, 1, &scope));
    TRY(parquet_open(cx, scope, &request, (str_list){&reader->path, 1}, &stored));
    TRY(scan_whole(cx, scope, stored, &rows));
    for (size_t morsel = 0; morsel < rows->morsel_count; morsel++)
        TRY(rows->read(cx, rows, morsel, &reader->base));
    return OK;
}

status actions_read_lines(ctx *cx, type row, str path, action_visitor visit, void *state) {
    arena_mark mark = arena_save(&cx->scratch);
    status outcome = read_lines(cx, row, &(action_reader){.path = path, .visit = visit, .state = state});
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

status actions_read_columns(ctx *cx, type row, str path, action_visitor visit, void *state) {
    arena_mark mark = arena_save(&cx->scratch);
    status outcome = read_columns(cx, row, &(action_reader){{visit_batch}, path, visit, state});
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

static datum text_datum(str value) {
    return (datum){.bytes = value, .is_null = !value.data};
}

static status null_items(arena *scope, size_t count, datum *out) {
    *out = (datum){.count = count};
    TRY(ALLOCATE(scope, out->items, count));
    for (size_t i = 0; i < count; i++)
        out->items[i] = NULL_DATUM;
    return OK;
}

status encode_options(arena *scope, option_list options, datum *out) {
    TRY(null_items(scope, 2 * options.count, out));
    out->count = options.count;
    for (size_t i = 0; i < options.count; i++) {
        out->items[i] = (datum){.bytes = options.items[i].name};
        out->items[options.count + i] = text_datum(options.items[i].value);
    }
    return OK;
}

status encode_names(arena *scope, str_list names, datum *out) {
    TRY(null_items(scope, names.count, out));
    for (size_t i = 0; i < names.count; i++)
        out->items[i] = (datum){.bytes = names.items[i]};
    return OK;
}

static status encode_file(arena *scope, const delta_action *action, datum *fields) {
    const delta_file *data = &action->file;
    fields[FILE_URI] = text_datum(data->uri);
    fields[FILE_SIZE] = (datum){.integer = data->size};
    fields[FILE_TIME] = (datum){.integer = action->kind == ACTION_ADD ? data->modified : action->time};
    fields[FILE_CHANGES_DATA] = (datum){.integer = action->changes_data};
    TRY(encode_options(scope, data->partition_values, &fields[FILE_PARTITIONS]));
    if (data->deleted) {
        TRY(null_items(scope, DELETED_FIELDS, &fields[FILE_DELETED]));
        datum *parts = fields[FILE_DELETED].items;
        parts[DELETED_STORAGE] = text_datum(data->deleted->storage);
        parts[DELETED_PLACE] = text_datum(data->deleted->place);
        parts[DELETED_OFFSET] = (datum){.integer = data->deleted->offset, .is_null = data->deleted->offset < 0};
        parts[DELETED_SIZE] = (datum){.integer = data->deleted->size};
        parts[DELETED_CARDINALITY] = (datum){.integer = data->deleted->cardinality};
    }
    if (action->kind == ACTION_REMOVE) return OK;
    fields[FILE_STATISTICS] = text_datum(data->statistics);
    return data->tags.count ? encode_options(scope, data->tags, &fields[FILE_TAGS]) : OK;
}

static status encode_metadata(arena *scope, const delta_metadata *metadata, datum *fields) {
    fields[META_ID] = text_datum(metadata->id);
    if (metadata->name.size) fields[META_NAME] = text_datum(metadata->name);
    if (metadata->description.size) fields[META_TEXT] = text_datum(metadata->description);
    fields[META_SCHEMA] = text_datum(metadata->schema_json);
    fields[META_CREATED] = (datum){.integer = metadata->created};
    TRY(null_items(scope, FORMAT_FIELDS, &fields[META_FORMAT]));
    fields[META_FORMAT].items[FORMAT_PROVIDER] = text_datum(STR("parquet"));
    TRY(encode_options(scope, (option_list){0}, &fields[META_FORMAT].items[FORMAT_OPTIONS]));
    TRY(encode_names(scope, metadata->partition_columns, &fields[META_PARTITIONS]));
    return encode_options(scope, metadata->properties, &fields[META_PROPERTIES]);
}

static status encode_protocol(arena *scope, const delta_protocol *protocol, datum *fields) {
    fields[READER_VERSION] = (datum){.integer = protocol->reader_version};
    fields[WRITER_VERSION] = (datum){.integer = protocol->writer_version};
    if (protocol->reader_version == READER_WITH_FEATURES)
        TRY(encode_names(scope, protocol->reader_features, &fields[READER_FEATURES]));
    if (protocol->writer_version != WRITER_WITH_FEATURES) return OK;
    return encode_names(scope, protocol->writer_features, &fields[WRITER_FEATURES]);
}

static status encode_action(arena *scope, type row, const delta_action *action, datum *out) {
    TRY(null_items(scope, type_child(row, action->kind).field_count, out));
    switch (action->kind) {
    case ACTION_TRANSACTION:
        out->items[TXN_APPLICATION] = text_datum(action->text);
        out->items[TXN_VERSION] = (datum){.integer = action->version};
        out->items[TXN_TIME] = (datum){.integer = action->time, .is_null = action->time == 0};
        return OK;
    case ACTION_METADATA: return encode_metadata(scope, &action->metadata, out->items);
    case ACTION_PROTOCOL: return encode_protocol(scope, &action->protocol, out->items);
    default: return encode_file(scope, action, out->items);
    }
}

status action_write_line(ctx *cx, type row, const delta_action *action, text *out) {
    arena_mark mark = arena_save(&cx->scratch);
    datum value;
    text_format(out, "{\"%.*s\":", STR_ARGS(row.fields[action->kind].name));
    if (action->kind == ACTION_COMMIT_INFO) {
        text_append(out, action->text);
    } else {
        TRY(encode_action(&cx->scratch, row, action, &value));
        TRY(json_write_value(cx, NOWHERE, &(json_options){.ignores_null_fields = true}, type_child(row, action->kind),
                             &value, out));
    }
    text_append_word(out, "}\n");
    arena_rewind(&cx->scratch, mark);
    return OK;
}

typedef struct action_flow {
    flow base;
    type row;
    action_list actions;
} action_flow;

static status emit_actions(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const action_flow *all = (action_flow *)self;
    const delta_action *actions = all->actions.items + morsel * MAX_BATCH_ROWS;
    batch rows;
    datum values;
    size_t count = size_min(MAX_BATCH_ROWS, all->actions.count - morsel * MAX_BATCH_ROWS);
    TRY(batch_new(&cx->scratch, ACTION_SIDECAR, count, &rows));
    for (size_t kind = 0; kind < rows.width; kind++) {
        TRY(null_items(&cx->scratch, count, &values));
        for (size_t i = 0; i < count; i++)
            if (actions[i].kind == kind) TRY(encode_action(&cx->scratch, all->row, &actions[i], &values.items[i]));
        TRY(vector_from_datums(&cx->scratch, type_child(all->row, kind), values.items, count, &rows.columns[kind]));
    }
    return emit(cx, to, &rows);
}

status actions_write_columns(ctx *cx, arena *scope, type row, action_list actions, new_file *target) {
    action_flow rows = {{divide_up(actions.count, MAX_BATCH_ROWS), actions.count, .read = emit_actions}, row, actions};
    file_writer *writer;
    TRY(parquet_create_writer(cx, scope, &(file_request){.schema = first_kinds(row, ACTION_SIDECAR)}, target, &writer));
    return file_writer_run(cx, scope, writer, &rows.base);
}
