/* bind_table_function.c: functions that stand in FROM: range, read_files, read_kafka, UNNEST and the generators. */
#include "base/spelling.h"
#include "format/options.h"
#include "format/range.h"
#include "function/cast.h"
#include "function/coercion.h"
#include "function/evaluate.h"
#include "plan/binder.h"
#include "sql/parse.h"

/* A function in FROM, apart from the alias that it may have. */
typedef struct table_call {
    const ast_query *function;
    str name, qualifier;
    str_list columns;
    span at;
} table_call;

static table_call table_call_of(const ast_query *query) {
    table_call call = {.function = query, .qualifier = STR(""), .at = query->at};
    if (query->kind == QUERY_ALIAS) {
        call.function = query->input;
        call.columns = query->columns;
        if (query->name.count) call.qualifier = query->name.items[0];
    }
    call.name = call.function->name.items[0];
    return call;
}

static status check_column_count(binder *b, const table_call *call, size_t count) {
    if (call->columns.count == 0 || call->columns.count == count) return OK;
    bool is_standard = str_is(call->name, "unnest") || str_is(call->name, "json_table");
    return fail(b->cx, is_standard ? ERR_ASSIGNMENT_ARITY_MISMATCH : ERR_NUM_TABLE_VALUE_ALIASES_MISMATCH, call->at,
                "%.*s gives %zu columns, but there are %zu names for them.", STR_ARGS(call->name), count,
                call->columns.count);
}

static status bind_constant_argument(binder *b, const table_call *call, const ast_expr *node, type wanted, datum *out) {
    expr *argument;
    TRY(bind_expression(b, &(clause){.outer = b->outer}, node, &argument));
    if (!type_equal(argument->type, wanted) && !can_cast_implicitly(argument->type, wanted, b->cx->settings->ansi))
        return fail(b->cx, ERR_UNEXPECTED_INPUT_TYPE, node->at, "This argument of %.*s must be %s, not %s.",
                    STR_ARGS(call->name), type_name(b->cx, wanted), type_name(b->cx, argument->type));
    if (!expr_is_constant(argument))
        return fail(b->cx, ERR_NON_FOLDABLE_ARGUMENT, node->at, "The arguments of %.*s must be constants.",
                    STR_ARGS(call->name));
    TRY(cast_implicit(b->cx, b->scope, argument, wanted, &argument));
    TRY(evaluate_constant(b->cx, b->scope, argument, out));
    if (!out->is_null) return OK;
    return fail(b->cx, ERR_UNEXPECTED_INPUT_TYPE, node->at, "The arguments of %.*s cannot be NULL.",
                STR_ARGS(call->name));
}

static status open_range(binder *b, const table_call *call, table **out) {
    enum { START, END, STEP, PARTITIONS };
    int64_t numbers[] = {[START] = 0, [STEP] = 1, [PARTITIONS] = 1};
    ast_expr_list args = call->function->args;
    if (args.count < 1 || args.count > COUNT_OF(numbers))
        return fail(b->cx, ERR_WRONG_NUM_ARGS__WITHOUT_SUGGESTION, call->at,
                    "range takes ([start,] end [, step [, partitions]]).");
    for (size_t i = 0; i < args.count; i++) {
        datum value;
        if (args.items[i]->argument_name.size)
            return fail(b->cx, ERR_NON_FOLDABLE_ARGUMENT, args.items[i]->at, "The arguments of range have no names.");
        TRY(bind_constant_argument(b, call, args.items[i], type_of(i == PARTITIONS ? TYPE_INT : TYPE_BIGINT), &value));
        numbers[args.count == 1 ? END : i] = value.integer;
    }
    if (numbers[STEP] == 0) return fail(b->cx, ERR_FAILED_FUNCTION_CALL, call->at, "The step of range cannot be 0.");
    if (numbers[PARTITIONS] < 1)
        return fail(b->cx, ERR_FAILED_FUNCTION_CALL, call->at, "range needs at least one partition.");
    return range_table_create(b->scope, numbers[START], numbers[END], numbers[STEP], out);
}

static status parse_columns(binder *b, str spelling, span at, field_list *out) {
    type schema;
    TRY(str_copy(b->scope, spelling, &spelling));
    TRY(sql_parse_schema(b->cx, b->scope, spelling, &schema));
    if (schema.id != TYPE_STRUCT)
        return fail(b->cx, ERR_INVALID_SCHEMA__NON_STRUCT_TYPE, at, "A schema lists columns, as in 'a INT, b STRING'.");
    for (size_t i = 0; i < schema.field_count; i++)
        TRY(PUSH(b->scope, out, schema.fields[i]));
    return OK;
}

static status open_read_files(binder *b, const table_call *call, table **out) {
    file_request request = {.detect = true, .at = call->function->at};
    ast_expr_list args = call->function->args;
    for (size_t i = 0; i < args.count; i++) {
        str name = args.items[i]->argument_name;
        datum value;
        if (i > 0 && name.size == 0)
            return fail(b->cx, ERR_UNEXPECTED_POSITIONAL_ARGUMENT, args.items[i]->at,
                        "After its path, read_files takes named options, such as header => true.");
        TRY(bind_constant_argument(b, call, args.items[i], type_of(TYPE_STRING), &value));
        if (str_is(name, "format"))
            request.format = value.bytes;
        else if (str_is(name, "schema"))
            TRY(parse_columns(b, value.bytes, args.items[i]->at, &request.schema));
        else
            TRY(PUSH(b->scope, &request.options, (option){name.size ? name : STR("path"), value.bytes}));
    }
    TRY(options_refuse_misspelt(b->cx, &request));
    for (size_t i = 0; i < request.options.count; i++)
        if (str_is(request.options.items[i].name, "path")) return bind_open_files(b, &request, out);
    return fail(b->cx, ERR_REQUIRED_PARAMETER_NOT_FOUND, call->at, "read_files needs a path.");
}

static status open_read_kafka(binder *b, const table_call *call, table **out) {
    file_request request = {.format = STR("kafka"), .at = call->function->at};
    ast_expr_list args = call->function->args;
    for (size_t i = 0; i < args.count; i++) {
        str name = args.items[i]->argument_name;
        datum value;
        if (name.size == 0)
            return fail(b->cx, ERR_UNEXPECTED_POSITIONAL_ARGUMENT, args.items[i]->at,
                        "read_kafka takes named options, such as subscribe => 'ticks'.");
        TRY(bind_constant_argument(b, call, args.items[i], type_of(TYPE_STRING), &value));
        if (str_is(name, "bootstrapServers")) name = STR("kafka.bootstrap.servers");
        TRY(PUSH(b->scope, &request.options, (option){name, value.bytes}));
    }
    return bind_open_files(b, &request, out);
}

static status fail_unknown_table_function(ctx *cx, span at, str name) {
    suggestion meant = {name};
    suggest_words(&meant, "range read_files read_kafka sql_keywords unnest json_table");
    for (const function *row = function_next(NULL); row; row = function_next(row))
        if (row->kind == FUNCTION_GENERATOR && !(row->flags & FN_INTERNAL)) suggest_name(&meant, str_of(row->name));
    str prefix = STR("read_");
    if (name.size > prefix.size && is_file_format(str_slice(name, prefix.size, name.size)))
        return fail(cx, ERR_UNRESOLVABLE_TABLE_VALUED_FUNCTION, at,
                    "There is no table function `%.*s`. Write FROM 'path', or read_files('path', option => value).",
                    STR_ARGS(name));
    return fail(cx, ERR_UNRESOLVABLE_TABLE_VALUED_FUNCTION, at, "There is no table function `%.*s`.%s", STR_ARGS(name),
                meant.sentence);
}

static status bind_generator_call(binder *b, const clause *in, const table_call *call, expr **out) {
    const ast_query *written = call->function;
    if (written->json_table) return bind_json_table(b, in, written, out);
    if (str_is(call->name, "unnest") && written->args.count > 0) {
        expr_list arrays = {0};
        TRY(bind_operands(b, in, written->args, &arrays));
        return expr_call_list(b->cx, b->scope, written->with_ordinality ? "unnest_with_ordinality" : "unnest",
                              written->at, arrays, out);
    }
    const function *called = function_find(call->name);
    if (!called || (called->flags & FN_INTERNAL)) return fail_unknown_table_function(b->cx, written->at, call->name);
    if (called->kind != FUNCTION_GENERATOR)
        return fail(b->cx, ERR_NOT_A_TABLE_FUNCTION, written->at,
                    "%s gives a value, not rows, so it cannot be in FROM.", called->name);
    ast_expr node = {.kind = AST_CALL, .at = written->at, .name = call->name, .args = written->args};
    TRY(expr_new(b->cx, b->scope, EXPR_CALL, type_of(TYPE_VOID), written->at, out));
    (*out)->function = called;
    TRY(bind_call_arguments(b, in, &node, *out));
    return function_bind(b->cx, b->scope, *out);
}

/* The generator runs on one empty row. A LATERAL join puts its left side in that row's place. */
static status bind_generated_table(binder *b, const table_call *call, relation *out) {
    expr *generator;
    *out = (relation){0};
    TRY(plan_empty_row(b->scope, &out->plan));
    TRY(bind_generator_call(b, &(clause){.outer = b->outer}, call, &generator));
    TRY(check_column_count(b, call, generator->type.field_count));
    return apply_generator(b, generator, call->qualifier, call->columns, out);
}

status bind_table_function(binder *b, const ast_query *query, relation *out) {
    table_call call = table_call_of(query);
    if (call.function->with_ordinality && !str_is(call.name, "unnest"))
        return fail(b->cx, ERR_PARSE_SYNTAX_ERROR, call.function->at, "Only UNNEST can be WITH ORDINALITY.");
    if (str_is(call.name, "sql_keywords") && call.function->args.count == 0) {
        TRY(bind_keywords(b, out));
        return relation_rename(b, out, call.qualifier, call.columns, call.at);
    }
    table *source;
    if (str_is(call.name, "range"))
        TRY(open_range(b, &call, &source));
    else if (str_is(call.name, "read_files"))
        TRY(open_read_files(b, &call, &source));
    else if (str_is(call.name, "read_kafka"))
        TRY(open_read_kafka(b, &call, &source));
    else
        return bind_generated_table(b, &call, out);
    TRY(check_column_count(b, &call, source->fields.count));
    TRY(bind_scan(b, source, call.qualifier, out));
    return relation_rename(b, out, call.qualifier, call.columns, call.at);
}
