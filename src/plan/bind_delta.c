/* bind_delta.c: Delta tables in FROM, now or as they were. */
#include "catalog/delta/delta.h"
#include "format/options.h"
#include "function/cast.h"
#include "function/evaluate.h"
#include "plan/binder.h"
#include "value/format.h"
#include "value/number.h"

status bind_log(binder *b, str folder, catalog_entry **out) {
    if (!b->occasion) b->occasion = next_serial(b->cx);
    return catalog_open_log(b->cx, b->scope, b->catalog, folder, b->occasion, out);
}

static status find_version_at(binder *b, str folder, type t, datum moment, span at, int64_t *out) {
    conversion how = {t, type_of(TYPE_TIMESTAMP), CAST_TRY, b->cx->settings->zone, at};
    datum instant = NULL_DATUM;
    if (t.id == TYPE_STRING || type_is_datetime(t)) TRY(cast_datum(b->cx, &how, &moment, &instant));
    if (!instant.is_null) return delta_version_at(b->cx, folder, instant.integer, out);
    return fail(b->cx, ERR_INVALID_TIME_TRAVEL_TIMESTAMP_EXPR__INPUT, at, "AS OF needs a timestamp, not %s.",
                datum_sql(b->cx, t, &moment));
}

static status open_delta(binder *b, const file_request *request, str folder, delta_table **out) {
    static const char *const known[] = {"path", "format", "versionAsOf", "timestampAsOf", NULL};
    TRY(options_refuse_others(b->cx, request, known));
    str version_text = {0}, time_text = {0};
    bool by_version = option_find(request, "versionAsOf", &version_text);
    bool by_time = option_find(request, "timestampAsOf", &time_text);
    if (!by_version && !by_time) {
        catalog_entry *latest;
        TRY(bind_log(b, folder, &latest));
        *out = latest->log;
        return OK;
    }
    int64_t version = 0;
    if (by_version && by_time)
        return fail(b->cx, ERR_INVALID_TIME_TRAVEL_SPEC, request->at, "Give a version or a timestamp, not both.");
    if (by_time)
        TRY(find_version_at(b, folder, type_of(TYPE_STRING), (datum){.bytes = time_text}, request->at, &version));
    else if (!number_parse_integer(version_text, &version))
        return fail(b->cx, ERR_DELTA_VERSION_NOT_FOUND, request->at, "A version is a whole number, not '%.*s'.",
                    STR_ARGS(version_text));
    return delta_open_version(b->cx, b->scope, folder, version, out);
}

status open_source(binder *b, const file_request *request, table **out) {
    str folder;
    TRY(find_delta_folder(b->cx, request, &folder));
    if (!folder.data) return open_files(b->cx, b->scope, request, out);
    delta_table *source = NULL;
    delta_file_list files;
    TRY(open_delta(b, request, folder, &source));
    TRY(delta_require(b->cx, source, request->at));
    if (request->schema.count && !type_equal(type_struct(request->schema), type_struct(source->metadata->columns)))
        return fail(b->cx, ERR_DELTA_METADATA_MISMATCH, request->at, "The table at %s has other columns: %s.",
                    source->folder.data, type_name(b->cx, type_struct(source->metadata->columns)));
    TRY(delta_list_files(b->scope, source, &files));
    return delta_scan(b->cx, b->scope, source, files, WITHOUT_ROW_IDS, out);
}

status bind_time_travel(binder *b, const ast_query *query, const catalog_entry *entry, file_request *request) {
    const ast_expr *written = query->as_of_version ? query->as_of_version : query->as_of_timestamp;
    if (!written) return OK;
    str folder = {0};
    if (entry && entry->kind == ENTRY_FILE_VIEW) TRY(find_delta_folder(b->cx, request, &folder));
    if (!folder.data)
        return fail(b->cx, ERR_UNSUPPORTED_FEATURE__TIME_TRAVEL, query->at, "Only a Delta table has earlier versions.");
    expr *bound;
    datum value;
    TRY(bind_foldable(b, &(clause){0}, written, ERR_INVALID_TIME_TRAVEL_TIMESTAMP_EXPR__UNEVALUABLE,
                      "What follows AS OF", &bound));
    TRY(evaluate_constant(b->cx, b->scope, bound, &value));
    text version = {.scope = b->scope};
    if (query->as_of_version) {
        format_datum(&version, bound->type, &value, STYLE_SHOW, NULL);
    } else {
        int64_t found = 0;
        TRY(find_version_at(b, folder, bound->type, value, written->at, &found));
        number_write_integer(&version, found);
    }
    option added = {.name = STR("versionAsOf")};
    TRY(text_finish(&version, &added.value));
    request->options.capacity = request->options.count; /* so that the entry's are copied to grow */
    return PUSH(b->scope, &request->options, added);
}
