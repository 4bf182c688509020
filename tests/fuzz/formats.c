/* formats.c: an input is a file, or a VARIANT. For text, its first byte picks the way to read it. */
#include "fuzz.h"
#include "value/variant/variant.h"

enum { LARGEST_SEED_BYTES = 8 << 10 };

/* The first FLAT_SAMPLES can be written as CSV. */
enum { FLAT_SAMPLES = 3 };
static const char *const SAMPLES[] = {
    "SELECT id, int(id % 3) AS few, concat('s\"é,', id % 3) AS s, id / 4 AS x, nullif(id % 2 = 0, id > 9) AS b FROM range(20)",
    "SELECT date_from_unix_date(int(id)) AS d, timestamp_millis(id * 1001) AS ts, CAST(id AS DECIMAL(30, 2)) AS wide,"
    " CAST(id AS DECIMAL(7, 2)) AS narrow, float(id) AS f, tinyint(id) AS t FROM range(6)",
    "SELECT id, repeat('a\\nb', int(id)) AS s FROM range(9)",
    "SELECT id, IF(id % 4 > 0, array(named_struct('m', map(string(id), 'x'), 'n', array(id, NULL))), NULL) AS a FROM range(9)",
    "SELECT INTERVAL 1 HOUR * id AS span, INTERVAL 1 MONTH * id AS months, binary(string(id)) AS bytes,"
    " TIMESTAMP_NTZ '2026-01-01 10:00' AS wall FROM range(4)",
    "SELECT to_variant_object(named_struct('id', id, 'o', named_struct('s', string(id)), 'a', array(id / 2))) AS v FROM range(9)",
};

static str written_sample(hitherto_connection *connection, size_t sample, const char *options) {
    require_sql(connection, spell("COPY (%s) TO 'sample' (%s)", SAMPLES[sample], options));
    return load_file("sample");
}

static const uint8_t *skip_number_field(const uint8_t *at, const uint8_t *end) {
    enum { NEXT_FIELD_IS_I32 = 0x15 };
    if (!at || at == end || *at++ != NEXT_FIELD_IS_I32) return NULL;
    while (at < end && *at & 0x80)
        at++;
    return at + 1 < end ? at + 1 : NULL;
}

/* Otherwise no changed page would be decoded. A page's header starts with four numbers, of which the checksum is the
 * last. The third is stretched over it with zeros, so that nothing moves. */
void drop_page_checksums(str parquet) {
    enum { STRUCT_KIND = 0x0C, ONE_FIELD_FURTHER = 0x10 };
    uint8_t *bytes = (uint8_t *)parquet.data, *end = bytes + parquet.size;
    for (const uint8_t *at = bytes; at < end; at++) {
        const uint8_t *checksum = skip_number_field(skip_number_field(skip_number_field(at, end), end), end);
        const uint8_t *next = skip_number_field(checksum, end);
        if (!next || next - checksum < 5 || (*next & 0x0F) != STRUCT_KIND) continue;
        bytes[checksum - bytes - 1] |= 0x80;
        memset(bytes + (checksum - bytes), 0x80, (size_t)(next - checksum));
        bytes[next - bytes - 1] = 0;
        bytes[next - bytes] += ONE_FIELD_FURTHER;
    }
}

static void keep_parquet(str contents) {
    if (contents.size > LARGEST_SEED_BYTES) return;
    drop_page_checksums(contents);
    keep_seed(contents);
}

static void seed_parquet(hitherto_connection *connection) {
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        keep_parquet(written_sample(connection, i, "format parquet, compression 'none', rowGroupRows 12"));
        keep_parquet(written_sample(connection, i, "format parquet"));
    }
    str_list outside = project_files("../shared/data/*/*.parquet");
    for (size_t i = 0; i < outside.count; i++)
        keep_parquet(load_file(outside.items[i].data));
}

/* Filters reach statistics and page indexes, and paths reach shredded columns. */
static void read_columns(hitherto_connection *connection, const char *format, str contents) {
    save_file("input", contents);
    hitherto_result *all;
    const char *sql = spell("SELECT * FROM read_files('input', format => '%s')", format);
    if (!tolerate(hitherto_sql(connection, sql, strlen(sql), &all))) return;
    size_t count = hitherto_column_count(all);
    const char *name = count ? hitherto_column_name(all, contents.size % count) : "";
    bool is_variant = count && strcmp(hitherto_column_type(all, contents.size % count), "variant") == 0;
    const char *filtered = is_variant ? spell("SELECT `%s`:a FROM (%s) WHERE `%s`:id::int > 3", name, sql, name)
                                      : spell("%s WHERE `%s` > '3'", sql, name);
    (void)read_result(all);
    (void)run_sql(connection, str_of(filtered));
}

static void read_parquet(hitherto_connection *connection, str input) {
    read_columns(connection, "parquet", input);
}

static void seed_arrow(hitherto_connection *connection) {
    static const char *const codecs[] = {"none", "lz4", "zstd"};
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        for (size_t j = 0; j < COUNT_OF(codecs); j++) {
            str whole = written_sample(connection, i, spell("format arrow, compression '%s'", codecs[j]));
            keep_seed(whole);
            keep_seed(str_slice(whole, sizeof "ARROW1\0", whole.size)); /* a file holds a stream */
        }
    }
}

static void read_arrow(hitherto_connection *connection, str input) {
    read_columns(connection, "arrow", input);
}

#define SCHEMA "id BIGINT, few INT, s STRING, x DOUBLE, b BOOLEAN, d DATE, ts TIMESTAMP, wide DECIMAL(30, 2)"
#define NESTED "a ARRAY<STRUCT<m: MAP<STRING, STRING>, n: ARRAY<INT>>>, v VARIANT, bytes BINARY"

static const char *const CSV_READERS[] = {
    "SELECT * FROM read_files('input', format => 'csv')",
    "SELECT * FROM csv.`./input`",
    "SELECT * FROM read_files('input', format => 'csv', mode => 'PERMISSIVE', schema => '" SCHEMA "')",
    "SELECT * FROM read_files('input', format => 'csv', multiLine => true, escape => '\"', comment => '#',"
    " mode => 'DROPMALFORMED', ignoreLeadingWhiteSpace => true)",
    "SELECT * FROM read_files('input', format => 'csv', sep => '||', encoding => 'ISO-8859-1')",
    "SELECT from_csv(value, '" SCHEMA "') FROM text.`./input`",
};

static const char *const JSON_READERS[] = {
    "SELECT * FROM read_files('input', format => 'json')",
    "SELECT * FROM read_files('input', format => 'json', mode => 'PERMISSIVE', schema => '" SCHEMA ", " NESTED "')",
    "SELECT * FROM read_files('input', format => 'json', multiLine => true, allowComments => true,"
    " allowUnquotedFieldNames => true, inferTimestamp => true, prefersDecimal => true)",
    "SELECT doc, doc:v.o.s::string FROM read_files('input', format => 'json', singleVariantColumn => 'doc')",
    "SELECT get_json_object(value, '$.a[*].n[0]'), json_tuple(value, 'id', 'a'), json_object_keys(value),"
    " json_array_length(value), from_json(value, '" NESTED "') FROM text.`./input`",
    "SELECT try_parse_json(value), try_variant_get(try_parse_json(value), '$.v.id', 'int') FROM text.`./input`",
};

static void seed_text(hitherto_connection *connection, const char *format, size_t samples, size_t readers) {
    for (size_t i = 0; i < samples; i++)
        for (size_t reader = 0; reader < readers; reader++)
            keep_marked_seed(reader, written_sample(connection, i, spell("format %s", format)));
    keep_marked_seed(0, written_sample(connection, 0, spell("format %s, compression 'gzip'", format)));
    keep_marked_seed(0, written_sample(connection, 0, spell("format %s, compression 'zstd'", format)));
}

static void read_text(hitherto_connection *connection, const char *const *readers, size_t count, str input) {
    const char *sql = readers[take_choice(&input, count)];
    save_file("input", input);
    (void)run_sql(connection, str_of(sql));
}

static void seed_csv(hitherto_connection *connection) {
    seed_text(connection, "csv", FLAT_SAMPLES, COUNT_OF(CSV_READERS));
}

static void read_csv(hitherto_connection *connection, str input) {
    read_text(connection, CSV_READERS, COUNT_OF(CSV_READERS), input);
}

static void seed_json(hitherto_connection *connection) {
    seed_text(connection, "json", COUNT_OF(SAMPLES), COUNT_OF(JSON_READERS));
}

static void read_json(hitherto_connection *connection, str input) {
    read_text(connection, JSON_READERS, COUNT_OF(JSON_READERS), input);
}

static void seed_variant(hitherto_connection *connection) {
    static const char sql[] =
        "SELECT explode(array(parse_json('{\"a\": [1, 2.50, 1e300, null, true], \"o\": {\"s\": \"é\", \"\": 70000}}'),"
        " to_variant_object(named_struct('d', DATE '2026-01-01', 't', TIMESTAMP '2026-01-01', 'f', float(1),"
        " 'b', binary('x'), 's', repeat('s', 70), 'w', 1234567890123456789012.5))))";
    hitherto_result *result;
    struct ArrowArrayStream stream;
    struct ArrowArray rows = {0};
    require(tolerate(hitherto_sql(connection, sql, strlen(sql), &result)) &&
                tolerate(hitherto_read(result, 0, &stream)) && stream.get_next(&stream, &rows) == 0,
            sql);
    for (int64_t row = 0; row < rows.length; row++) {
        text seed = {.scope = fuzz_scope()};
        for (size_t half = 2; half-- > 0;) { /* Arrow has the value first */
            const struct ArrowArray *bytes = rows.children[0]->children[half];
            const int32_t *offsets = bytes->buffers[1];
            text_append(&seed, str_slice((str){bytes->buffers[2]}, (size_t)offsets[row], (size_t)offsets[row + 1]));
        }
        keep_seed((str){seed.data, seed.size});
    }
    rows.release(&rows);
    stream.release(&stream);
    hitherto_result_free(result);
    str_list outside = project_files("../shared/data/*/*.variant.bin");
    for (size_t i = 0; i < outside.count; i++)
        keep_seed(load_file(outside.items[i].data));
}

/* It comes in as users' bytes do: in the two halves of a Parquet group, which a schema calls a VARIANT. */
static void read_variant(hitherto_connection *connection, str input) {
    if (!variant_is_valid(input)) return;
    size_t split = variant_metadata_size(input);
    const hitherto_parameter halves[] = {{"metadata", "BINARY", input.data, split},
                                         {"value", "BINARY", input.data + split, input.size - split}};
    static const char copy[] = "COPY (SELECT named_struct('metadata', :metadata, 'value', :value) AS v) TO 'v.parquet'";
    hitherto_result *result;
    require(tolerate(hitherto_sql_with(connection, copy, strlen(copy), halves, COUNT_OF(halves), &result)), copy);
    hitherto_result_free(result);
    require_sql(connection, "CREATE TEMP VIEW t (v VARIANT) USING parquet OPTIONS (path 'v.parquet')");
    (void)run_sql(connection, STR("SELECT v, to_json(v), schema_of_variant(v), v:a[0], try_cast(v AS DECIMAL(9, 2)),"
                                  " try_cast(v AS MAP<STRING, TIMESTAMP>), try_cast(v AS ARRAY<STRING>) FROM t"));
    (void)run_sql(connection, STR("SELECT e.* FROM t, LATERAL variant_explode(v) e"));
    if (run_sql(connection, STR("COPY (SELECT * FROM t) TO 'shredded.parquet'")))
        (void)run_sql(connection, STR("SELECT * FROM 'shredded.parquet'"));
}

const fuzz_target PARQUET_TARGET = {"parquet", read_parquet, seed_parquet};
const fuzz_target ARROW_TARGET = {"arrow", read_arrow, seed_arrow};
const fuzz_target CSV_TARGET = {"csv", read_csv, seed_csv};
const fuzz_target JSON_TARGET = {"json", read_json, seed_json};
const fuzz_target VARIANT_TARGET = {"variant", read_variant, seed_variant};
