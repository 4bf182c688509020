/* test_ipc.c: rows of every type come back from the exact style of Arrow IPC as they went in. */
#include "api/api.h"
#include "exec/execute.h"
#include "format/arrow/ipc.h"
#include "support.h"
#include "value/format.h"

#include <stdlib.h>

static const char *const expressions[] = {
    "NULL",
    "id % 3 = 0",
    "CAST(id AS TINYINT)",
    "CAST(id / 7 AS FLOAT)",
    "CAST(id AS DECIMAL(9, 2))",
    "CAST(id AS DECIMAL(38, 20))",
    "concat(CAST(X'C3FF' AS STRING), id)",
    "unhex(hex(id))",
    "date_add(DATE '0001-01-01', int(id))",
    "CAST('23:59:59.12' AS TIME(2))",
    "CAST('2024-01-31 01:02:03.1234567' AS TIMESTAMP_NTZ(7))",
    "CAST('2024-01-31 01:02:03.123456789' AS TIMESTAMP_LTZ(9))",
    "INTERVAL 3 YEAR",
    "INTERVAL '5:06' MINUTE TO SECOND",
    "make_interval(1, 2, 0, 3, 2000000000, int(id))",
    "parse_json(concat('{\"a\": [', id, ']}'))",
    "array(map(string(id), named_struct('v', parse_json('1.50'), 'i', INTERVAL 1 HOUR, 'n', NULL)), NULL)",
};

/* The type, then each value, byte for byte. */
static status describe(ctx *cx, type t, batch_list batches, str *out) {
    text described = {.scope = &cx->lasting};
    type_write_sql(&described, t);
    for (size_t i = 0; i < batches.count; i++) {
        for (size_t row = 0; row < batches.items[i].count; row++) {
            datum value;
            TRY(vector_get(&cx->lasting, batches.items[i].columns, row, &value));
            text_append_char(&described, '|');
            if (!value.is_null) format_datum(&described, t, &value, STYLE_CAST, cx->settings->zone);
        }
    }
    return text_finish(&described, out);
}

static status round_trip(ctx *cx, arena *scope, void *argument) {
    const hitherto_result *result = argument;
    field column = result->row.fields[0];
    flow *source;
    row_store rows;
    TRY(open_plan(&(execution){.cx = cx, .scope = scope}, result->plan, &source));
    TRY(store_collect(cx, scope, source, &rows));
    ipc_encoder *encoder;
    text stream = {.scope = scope};
    TRY(ipc_encoder_create(cx, scope, (field_list){&column, 1}, ARROW_EXACT, &encoder));
    TRY(ipc_write_schema(cx, encoder, &stream));
    for (size_t i = 0; i < rows.batches.count; i++)
        TRY(ipc_write_batch(cx, encoder, &rows.batches.items[i], &stream));
    ipc_write_end(&stream);
    str bytes, expected, got;
    ipc_contents read;
    TRY(text_finish(&stream, &bytes));
    TRY(ipc_read_all(cx, scope, STR("the stream"), bytes, &read));
    TRY(describe(cx, column.type, rows.batches, &expected));
    TRY(describe(cx, read.fields.items[0].type, read.batches, &got));
    test_expect(column.name.data, expected.data, got.data);
    return OK;
}

int main(void) {
    hitherto_connection *connection = test_connect("hitherto.batchRows=11");
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        char *sql = test_format("SELECT CASE WHEN id %% 5 > 0 THEN %s END FROM range(30)", expressions[i]);
        hitherto_result *result = NULL;
        hitherto_error *error = hitherto_sql(connection, sql, strlen(sql), &result);
        if (!error) {
            settings without_nanoseconds = result->options;
            without_nanoseconds.nanosecond_types = false;
            error = api_call(connection, &without_nanoseconds, round_trip, result);
        }
        test_expect(sql, "", error ? error->message : "");
        hitherto_error_free(error);
        hitherto_result_free(result);
        free(sql);
    }
    hitherto_close(connection);
    return test_finish();
}
