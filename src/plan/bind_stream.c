/* bind_stream.c: STREAM. What follows the word is bound as usual, but its files are opened as a stream. */
#include "format/options.h"
#include "format/stream_origin.h"
#include "plan/binder.h"
#include "plan/event_time.h"

status bind_open_files(binder *b, const file_request *request, table **out) {
    const ast_query *stream = b->stream;
    file_request asked = *request;
    asked.with_metadata |= request->at.sql && strcasestr(request->at.sql, "_metadata");
    if (!stream) return open_source(b, &asked, out);
    for (size_t i = 0; i < stream->options.count; i++)
        TRY(options_extend(b->scope, &asked.options, stream->options.items[i]));
    b->stream = NULL;
    str delta_folder;
    TRY(find_delta_folder(b->cx, &asked, &delta_folder));
    bool is_kafka = str_is(asked.format, "kafka");
    if (!is_kafka && !delta_folder.data) return open_stream(b->cx, b->scope, &asked, out);
    table *present;
    file_request whole_table = asked;
    whole_table.options = (option_list){&(option){STR("path"), delta_folder}, 1};
    TRY(open_source(b, is_kafka ? &asked : &whole_table, &present));
    stream_origin origin = {is_kafka ? ORIGIN_KAFKA : ORIGIN_DELTA, asked};
    return stream_table_create(b->scope, present->fields, present->description, origin, out);
}

status bind_stream(binder *b, const ast_query *query, relation *out) {
    const ast_query *source = query->input;
    bool is_cte = false;
    if (source->kind == QUERY_TABLE && source->name.count == 1)
        TRY(bind_cte_reference(b, source->name.items[0], source->at, &is_cte, out));
    b->stream = query;
    status outcome = is_cte ? OK : bind_query(b, source, out);
    bool took_options = !b->stream;
    b->stream = NULL;
    TRY(outcome);
    if (!plan_is_stream(out->plan))
        return fail(
            b->cx, ERR_STREAMING_UNSUPPORTED_OPERATION, query->at,
            "Only files, a Delta table, Kafka, rate, an input stream, or a query of one of those, can be read as "
            "a stream.");
    if (took_options || query->options.count == 0) return OK;
    return fail(b->cx, ERR_INVALID_ARGUMENT, query->at, "This stream takes no options.");
}
