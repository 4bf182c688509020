/* delta.c: an input is one file of a Delta table, and its first byte says which. */
#include "fuzz.h"

#include <zlib.h>

enum { PART_COMMIT, PART_NEXT_COMMIT, PART_CHECKPOINT, PART_POINTER, PART_DELETION_VECTOR, PART_COUNT };

#define LOG "t/_delta_log/"
#define FIRST_COMMIT LOG "00000000000000000000.json"
#define NEXT_COMMIT LOG "00000000000000000001.json"
#define CHECKPOINT LOG "00000000000000000001.checkpoint.parquet"
#define COLUMN(name, type)                                                                                             \
    "{\\\"name\\\":\\\"" name "\\\",\\\"type\\\":\\\"" type "\\\",\\\"nullable\\\":true,\\\"metadata\\\":{}}"

static const char DEFINITION[] =
    "{\"protocol\":{\"minReaderVersion\":3,\"minWriterVersion\":7,\"readerFeatures\":[\"deletionVectors\"],"
    "\"writerFeatures\":[\"deletionVectors\"]}}\n"
    "{\"metaData\":{\"id\":\"t\",\"format\":{\"provider\":\"parquet\",\"options\":{}},\"partitionColumns\":[\"p\"],"
    "\"configuration\":{\"delta.checkpointInterval\":\"1\"},\"schemaString\":\"{\\\"type\\\":\\\"struct\\\","
    "\\\"fields\\\":[" COLUMN("id", "long") "," COLUMN("s", "string") "," COLUMN("p", "date") "]}\"}}\n";

/* Rows 1 and 4, listed and as runs. */
static const str BITMAPS[] = {
    {"\xD1\xD3\x39\x64\1\0\0\0\0\0\0\0\0\0\0\0\x3A\x30\0\0\1\0\0\0\0\0\1\0\x10\0\0\0\1\0\4\0", 36},
    {"\xD1\xD3\x39\x64\1\0\0\0\0\0\0\0\0\0\0\0\x3B\x30\0\0\1\0\0\1\0\2\0\1\0\0\0\4\0\0\0", 35},
};

static void write_rows(hitherto_connection *connection) {
    require_sql(connection, "COPY (SELECT id, string(id) AS s FROM range(9)) TO 'rows.parquet'");
}

static void save_deletion_vector(str bitmap) {
    uint32_t size = __builtin_bswap32((uint32_t)bitmap.size);
    uint32_t checksum = __builtin_bswap32((uint32_t)crc32_z(0, (const Bytef *)bitmap.data, bitmap.size));
    text framed = {.scope = fuzz_scope()};
    text_append_char(&framed, 1);
    text_append(&framed, (str){(const char *)&size, sizeof size});
    text_append(&framed, bitmap);
    text_append(&framed, (str){(const char *)&checksum, sizeof checksum});
    save_file("t/deletion_vector_00000000-0000-0000-0000-000000000000.bin", (str){framed.data, framed.size});
}

static void lay_table(str bitmap) {
    remove_tree("t");
    require(mkdir("t", S_IRWXU) == 0 && mkdir(LOG, S_IRWXU) == 0, LOG);
    save_file("t/rows.parquet", load_file("rows.parquet"));
    save_deletion_vector(bitmap);
    save_file(
        FIRST_COMMIT,
        str_of(spell("%s{\"add\":{\"path\":\"rows.parquet\",\"partitionValues\":{\"p\":\"2026-01-01\"},\"size\":%zu,"
                     "\"modificationTime\":1,\"dataChange\":true,\"stats\":\"{\\\"numRecords\\\":9,"
                     "\\\"minValues\\\":{\\\"id\\\":0},\\\"maxValues\\\":{\\\"id\\\":8,\\\"s\\\":\\\"8\\\"}}\","
                     "\"deletionVector\":{\"storageType\":\"u\",\"pathOrInlineDv\":\"00000000000000000000\","
                     "\"offset\":1,\"sizeInBytes\":%zu,\"cardinality\":2}}}\n",
                     DEFINITION, load_file("rows.parquet").size, bitmap.size)));
}

static void read_table(hitherto_connection *connection, str input) {
    static const char *const paths[] = {FIRST_COMMIT, NEXT_COMMIT, CHECKPOINT, LOG "_last_checkpoint"};
    size_t part = take_choice(&input, PART_COUNT);
    lay_table(part == PART_DELETION_VECTOR ? input : BITMAPS[0]);
    if (part == PART_CHECKPOINT) save_file(NEXT_COMMIT, STR("{\"commitInfo\":{}}\n"));
    if (part != PART_DELETION_VECTOR) save_file(paths[part], input);
    if (!run_sql(connection, STR("SELECT * FROM delta.`./t` WHERE id > 2 AND s < '9'"))) return;
    (void)run_sql(connection, STR("DESCRIBE HISTORY delta.`./t`"));
    (void)run_sql(connection, STR("DELETE FROM delta.`./t` WHERE id = 3"));
}

static void seed_log(hitherto_connection *connection) {
    static const char *const changes[] = {"INSERT INTO delta.`./t` VALUES (9, 'x', NULL)",
                                          "UPDATE delta.`./t` SET s = 'x' WHERE id = 2",
                                          "ALTER TABLE delta.`./t` SET TBLPROPERTIES (a = 'b')"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        lay_table(BITMAPS[i % COUNT_OF(BITMAPS)]);
        keep_marked_seed(PART_DELETION_VECTOR, BITMAPS[i % COUNT_OF(BITMAPS)]);
        require_sql(connection, changes[i]);
        str checkpoint = load_file(CHECKPOINT);
        drop_page_checksums(checkpoint);
        keep_marked_seed(PART_CHECKPOINT, checkpoint);
        keep_marked_seed(PART_COMMIT, load_file(FIRST_COMMIT));
        keep_marked_seed(PART_NEXT_COMMIT, load_file(NEXT_COMMIT));
        keep_marked_seed(PART_POINTER, load_file(LOG "_last_checkpoint"));
    }
    require_sql(connection, "CREATE TABLE delta.`./nested` AS SELECT array(struct(1.5 AS x)) AS a, map(1, now()) AS m,"
                            " parse_json('{\"a\": 1}') AS v, 3 AS id, 's' AS s");
    keep_marked_seed(PART_COMMIT, load_file("nested/_delta_log/00000000000000000000.json"));
}

const fuzz_target DELTA_TARGET = {"delta", read_table, seed_log, write_rows};
