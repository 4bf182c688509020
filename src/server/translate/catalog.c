/* catalog.c: spark.catalog, as the SHOW, DESCRIBE and DROP statements that it stands for. */
#include "server/translate/translate.h"
#include "sql/parse.h"

/* A call runs up to two commands, whose rows its query knows as `a` and `b`. In a command, $1 is the call's name,
 * quoted, and $2 its schema. The query has the parameters :name, the last part of that name, :pattern and :partitions.
 */
typedef struct recipe {
    enum { TAKES_NOTHING, TAKES_PATTERN, TAKES_SCHEMA_AND_PATTERN, TAKES_NAME } takes;
    const char *commands[2], *query;
    bool is_test; /* it gives false where its commands find no table or schema */
    status if_empty;
} recipe;

#define MATCHES(column) "rlike(" column ", '(?i)^(' || replace(trim(:pattern), '*', '.*') || ')$')"
#define NO_TEXT "CAST(NULL AS STRING)"
#define SCHEMAS                                                                                                                        \
    "SELECT namespace AS name, 'spark_catalog' AS catalog, if(namespace = 'default', 'default database', '') AS description, " NO_TEXT \
    " AS locationUri FROM a WHERE "
#define TABLES                                                                                                         \
    "SELECT tableName AS name, if(a.isTemporary, NULL, 'spark_catalog') AS catalog, "                                  \
    "filter(array(a.namespace), part -> NOT a.isTemporary) AS namespace, " NO_TEXT " AS description, "                 \
    "CASE WHEN a.isTemporary THEN 'TEMPORARY' WHEN viewName IS NULL THEN 'MANAGED' ELSE 'VIEW' END AS tableType, "     \
    "a.isTemporary FROM a LEFT JOIN b ON tableName = viewName AND a.isTemporary = b.isTemporary WHERE "
#define FUNCTIONS                                                                                                      \
    "SELECT function AS name, " NO_TEXT " AS catalog, CAST(NULL AS ARRAY<STRING>) AS namespace, " NO_TEXT              \
    " AS description, '' AS className, true AS isTemporary FROM a WHERE "
#define LISTS_TABLES                                                                                                   \
    { "SHOW TABLES$2", "SHOW VIEWS$2" }

static const recipe RECIPES[] = {
    [CATALOG_CALL__KIND_CURRENT_SCHEMA] = {TAKES_NOTHING, {0}, "SELECT current_schema() AS value"},
    [CATALOG_CALL__KIND_CURRENT_CATALOG] = {TAKES_NOTHING, {0}, "SELECT current_catalog() AS value"},
    [CATALOG_CALL__KIND_USE_SCHEMA] = {TAKES_NAME, {"USE $1"}},
    [CATALOG_CALL__KIND_USE_CATALOG] = {TAKES_NAME,
                                        {0},
                                        "SELECT 1 WHERE :name = 'spark_catalog'",
                                        .if_empty = ERR_CATALOG_NOT_FOUND},
    [CATALOG_CALL__KIND_LIST_CATALOGS] = {TAKES_PATTERN,
                                          {"SHOW CATALOGS"},
                                          "SELECT catalog AS name, " NO_TEXT
                                          " AS description FROM a WHERE " MATCHES("catalog")},
    [CATALOG_CALL__KIND_LIST_SCHEMAS] = {TAKES_PATTERN, {"SHOW SCHEMAS"}, SCHEMAS MATCHES("namespace")},
    [CATALOG_CALL__KIND_GET_SCHEMA] = {TAKES_NAME,
                                       {"SHOW SCHEMAS"},
                                       SCHEMAS "lower(namespace) = lower(:name)",
                                       .if_empty = ERR_SCHEMA_NOT_FOUND},
    [CATALOG_CALL__KIND_SCHEMA_EXISTS] = {TAKES_NAME, {"SHOW TABLES IN $1"}, "SELECT true AS value", .is_test = true},
    [CATALOG_CALL__KIND_LIST_TABLES] = {TAKES_SCHEMA_AND_PATTERN, LISTS_TABLES, TABLES MATCHES("tableName")},
    [CATALOG_CALL__KIND_LIST_VIEWS] = {TAKES_SCHEMA_AND_PATTERN, LISTS_TABLES, TABLES MATCHES("viewName")},
    [CATALOG_CALL__KIND_GET_TABLE] = {TAKES_NAME, LISTS_TABLES,
                                      TABLES "lower(tableName) = lower(:name) ORDER BY a.isTemporary DESC LIMIT 1",
                                      .if_empty = ERR_TABLE_OR_VIEW_NOT_FOUND},
    [CATALOG_CALL__KIND_TABLE_EXISTS] = {TAKES_NAME, {"SHOW COLUMNS IN $1"}, "SELECT true AS value", .is_test = true},
    [CATALOG_CALL__KIND_LIST_COLUMNS] =
        {TAKES_NAME,
         {"DESCRIBE QUERY TABLE $1", "DESCRIBE TABLE $1"},
         "SELECT col_name AS name, (SELECT max(comment) FROM b WHERE b.col_name = a.col_name) AS description, data_type AS dataType, "
         "true AS nullable, array_contains(:partitions, col_name) AS isPartition, false AS isBucket, false AS isCluster FROM a"},
    [CATALOG_CALL__KIND_LIST_FUNCTIONS] = {TAKES_SCHEMA_AND_PATTERN, {"SHOW FUNCTIONS"}, FUNCTIONS MATCHES("function")},
    [CATALOG_CALL__KIND_GET_FUNCTION] = {TAKES_NAME,
                                         {"SHOW FUNCTIONS"},
                                         FUNCTIONS "function = lower(:name)",
                                         .if_empty = ERR_UNRESOLVED_ROUTINE},
    [CATALOG_CALL__KIND_FUNCTION_EXISTS] = {TAKES_NAME,
                                            {"SHOW FUNCTIONS"},
                                            "SELECT count(*) > 0 AS value FROM a WHERE function = lower(:name)"},
    [CATALOG_CALL__KIND_IS_CACHED] = {TAKES_NAME, {"REFRESH TABLE $1"}, "SELECT false AS value"},
    [CATALOG_CALL__KIND_CACHE_TABLE] = {TAKES_NAME, {"CACHE TABLE $1"}},
    [CATALOG_CALL__KIND_UNCACHE_TABLE] = {TAKES_NAME, {"UNCACHE TABLE $1"}},
    [CATALOG_CALL__KIND_REFRESH_TABLE] = {TAKES_NAME, {"REFRESH TABLE $1"}},
    [CATALOG_CALL__KIND_CLEAR_CACHE] = {TAKES_NOTHING, {"CLEAR CACHE"}},
    [CATALOG_CALL__KIND_REFRESH_PATH] = {TAKES_NOTHING, {"CLEAR CACHE"}},
    [CATALOG_CALL__KIND_TRUNCATE_TABLE] = {TAKES_NAME, {"TRUNCATE TABLE $1"}},
};

typedef struct arguments {
    str_list schema;
    str name, pattern;
} arguments;

static void write_dotted(text *out, str_list parts) {
    for (size_t i = 0; i < parts.count; i++) {
        if (i > 0) text_append_char(out, '.');
        write_identifier(out, parts.items[i]);
    }
}

static status run_filled(translator *t, const char *command, const arguments *given, ast_query **out) {
    text sql = {.scope = t->scope};
    const char *hole = strchrnul(command, '$');
    text_append(&sql, (str){command, (size_t)(hole - command)});
    if (*hole && hole[1] == '2' && given->schema.count) text_append_word(&sql, " IN ");
    if (*hole) write_dotted(&sql, given->schema);
    if (*hole && hole[1] == '1') {
        if (given->schema.count) text_append_char(&sql, '.');
        write_identifier(&sql, given->name);
    }
    if (*hole) text_append_word(&sql, hole + 2);
    ast_statement statement;
    str filled;
    TRY(text_finish(&sql, &filled));
    TRY(sql_parse_statement(t->cx, t->scope, filled, &statement));
    return run_as_query(t, &statement, out);
}

static void add_parameter(translator *t, ast_query *step, const char *name, ast_expr *parameter) {
    parameter->argument_name = str_of(name);
    add_expr(t, &step->args, parameter);
}

static status add_partitions(translator *t, const arguments *given, ast_query *step) {
    str_list name = given->schema, columns;
    ast_expr *listed = make_call_of(t, "array", NULL, 0);
    TRY(PUSH(t->scope, &name, given->name));
    TRY(host_partition_columns(t->call, name, &columns));
    for (size_t i = 0; i < columns.count; i++)
        add_expr(t, &listed->args, make_text(t, columns.items[i]));
    add_parameter(t, step, "partitions", listed);
    return OK;
}

static status follow_recipe(translator *t, const recipe *steps, const arguments *given, ast_query **out) {
    ast_query *with = make_query(t, QUERY_WITH, NULL);
    for (size_t i = 0; i < COUNT_OF(steps->commands) && steps->commands[i]; i++) {
        ast_cte rows = {.name = i ? STR("b") : STR("a")};
        status outcome = run_filled(t, steps->commands[i], given, &rows.query);
        if (steps->is_test && (outcome == ERR_TABLE_OR_VIEW_NOT_FOUND || outcome == ERR_SCHEMA_NOT_FOUND)) {
            *out = make_single_value(t, make_integer(t, TYPE_BOOLEAN, false), "value");
            return OK;
        }
        TRY(outcome);
        TRY(PUSH(t->scope, &with->ctes, rows));
        *out = rows.query;
    }
    if (!steps->query) return OK;
    ast_statement answer;
    TRY(sql_parse_statement(t->cx, t->scope, str_of(steps->query), &answer));
    with->input = answer.query;
    *out = make_step(t, with, (ast_step){STEP_PARAMETERS});
    add_parameter(t, *out, "name", make_text(t, given->name));
    add_parameter(t, *out, "pattern", make_text(t, given->pattern));
    if (strstr(steps->query, ":partitions")) TRY(add_partitions(t, given, *out));
    if (!steps->if_empty) return OK;
    field_list fields = {0};
    datum_list values = {0};
    TRY(fetch_rows(t, *out, &fields, &values));
    return values.count ? OK : fail(t->cx, steps->if_empty, NOWHERE, "`%.*s` cannot be found.", STR_ARGS(given->name));
}

static status take_name(translator *t, const char *name, const char *schema, arguments *out) {
    if (schema) {
        out->name = str_or_empty(name);
        return parse_table_name(t, schema, &out->schema);
    }
    TRY(parse_table_name(t, name, &out->schema));
    out->name = out->schema.items[--out->schema.count];
    return OK;
}

static status run_definition(translator *t, const char *command, const char *name, ast_query **out) {
    arguments given = {0};
    TRY(take_name(t, name, NULL, &given));
    return run_filled(t, command, &given, out);
}

static status drop_temporary_view(translator *t, const char *name, ast_query **out) {
    *out = make_single_value(t, make_integer(t, TYPE_BOOLEAN, host_drop_view(t->call, str_or_empty(name))), "value");
    return OK;
}

static status follow_call(translator *t, const CatalogCall *written, ast_query **out) {
    const recipe *steps = &RECIPES[written->kind_case];
    /* The calls that have a recipe come as Words, or as a Name. */
    const ProtobufCMessage *message = &written->list_tables->base;
    const Words *words = message->descriptor == &words__descriptor ? written->list_tables
                                                                   : &(Words){.first = written->cache_table->name};
    arguments given = {.name = STR(""), .pattern = STR("*")};
    if (steps->takes == TAKES_NAME) TRY(take_name(t, words->first, words->second, &given));
    if (steps->takes == TAKES_SCHEMA_AND_PATTERN && words->first) TRY(parse_table_name(t, words->first, &given.schema));
    const char *pattern = steps->takes == TAKES_PATTERN ? words->first : words->second;
    if (pattern) given.pattern = str_of(pattern);
    return follow_recipe(t, steps, &given, out);
}

static const field_name OTHER_CALLS[] = {
    {13, "createExternalTable"},  {14, "createTable"},    {16, "global temporary views"},
    {17, "recoverPartitions"},    {31, "listPartitions"}, {33, "getTableProperties"},
    {34, "getCreateTableString"}, {36, "analyzeTable"},   {0}};

status translate_catalog_call(translator *t, const CatalogCall *written, ast_query **out) {
    static const char *const schema_removals[2][2] = {{"DROP SCHEMA $1", "DROP SCHEMA $1 CASCADE"},
                                                      {"DROP SCHEMA IF EXISTS $1", "DROP SCHEMA IF EXISTS $1 CASCADE"}};
    const Removal *removal = written->drop_table;
    const Creation *creation = written->create_schema;
    switch (written->kind_case) {
    case CATALOG_CALL__KIND__NOT_SET:
        return fail_unknown_choice(t->cx, &written->base, OTHER_CALLS, "this call of the catalog");
    case CATALOG_CALL__KIND_DROP_TEMP_VIEW: return drop_temporary_view(t, written->drop_temp_view->first, out);
    case CATALOG_CALL__KIND_DROP_TABLE:
        return run_definition(t, removal->if_exists ? "DROP TABLE IF EXISTS $1" : "DROP TABLE $1", removal->name, out);
    case CATALOG_CALL__KIND_DROP_VIEW:
        return run_definition(t, removal->if_exists ? "DROP VIEW IF EXISTS $1" : "DROP VIEW $1", removal->name, out);
    case CATALOG_CALL__KIND_DROP_SCHEMA:
        return run_definition(t, schema_removals[removal->if_exists != 0][removal->cascades != 0], removal->name, out);
    case CATALOG_CALL__KIND_CREATE_SCHEMA:
        return run_definition(t, creation->if_not_exists ? "CREATE SCHEMA IF NOT EXISTS $1" : "CREATE SCHEMA $1",
                              creation->name, out);
    default: return follow_call(t, written, out);
    }
}
