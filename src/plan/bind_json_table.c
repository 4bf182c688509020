/* bind_json_table.c: turns JSON_TABLE's paths and columns into a generator call. */
#include "function/cast.h"
#include "function/evaluate.h"
#include "function/json/table.h"
#include "plan/binder.h"
#include "sql/json_table.h"

static status bind_json_path(binder *b, const ast_json_part *part, bool is_nested, json_path *out) {
    bool is_valid = true;
    *out = (json_path){0};
    if (part->path.data)
        TRY(json_path_parse(b->scope, part->path, PATH_OF_JSON, out, &is_valid));
    else if (part->kind != PART_ORDINALITY)
        TRY(PUSH(b->scope, out, (json_step){.kind = STEP_KEY, .key = part->name}));
    for (size_t i = 0; i < out->count && !is_nested; i++)
        is_valid &= out->items[i].kind != STEP_EVERY_ELEMENT || (part->kind == PART_LEVEL && i + 1 == out->count);
    if (is_valid) return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__INVALID_JSON_TABLE_PATH, part->at,
                "'%.*s' is not a path such as $.a['b c'][0]. Only a path to rows may end in [*].",
                STR_ARGS(part->path));
}

static status bind_fallback(binder *b, ast_fallback written, type t, json_fallback *out) {
    *out = (json_fallback){.fails = written.fails, .value = NULL_DATUM};
    if (!written.value) return OK;
    expr *value;
    TRY(bind_foldable(b, &(clause){0}, written.value, ERR_DATATYPE_MISMATCH__NON_FOLDABLE_INPUT, "A DEFAULT", &value));
    TRY(cast_explicit(b->cx, b->scope, value, t, CAST_ANSI, written.value->at, &value));
    return evaluate_constant(b->cx, b->scope, value, &out->value);
}

static status bind_column(binder *b, const ast_json_part *part, json_table *table, json_level *level) {
    static const struct {
        json_column_kind kind;
        type_id raw;
    } kinds[] = {[PART_VALUE] = {COLUMN_VALUE, TYPE_STRING},
                 [PART_EXISTS] = {COLUMN_EXISTS, TYPE_BOOLEAN},
                 [PART_ORDINALITY] = {COLUMN_ORDINALITY, TYPE_BIGINT}};
    if (table->columns.count == MAX_COLUMNS)
        return fail(b->cx, ERR_LIMIT_EXCEEDED, part->at, "A relation cannot have more than %d columns.", MAX_COLUMNS);
    for (size_t i = 0; i < table->columns.count; i++)
        if (names_match(b, part->name, table->columns.items[i].raw.name))
            return fail(b->cx, ERR_INVALID_SQL_SYNTAX__DUPLICATE_JSON_TABLE_COLUMN, part->at,
                        "JSON_TABLE has two columns named `%.*s`.", STR_ARGS(part->name));
    json_column made = {.kind = kinds[part->kind].kind,
                        .raw = new_column(b->cx, part->name, type_of(kinds[part->kind].raw))};
    json_path path;
    TRY(bind_json_path(b, part, false, &path));
    TRY(path_tree_add(b->scope, &level->tree, path, &made.node));
    TRY(bind_fallback(b, part->on_empty, part->type, &made.on_empty));
    TRY(bind_fallback(b, part->on_error, part->type, &made.on_error));
    cast_mode mode = default_cast_mode(b->cx);
    if (part->on_error.is_stated) mode = made.on_error.fails ? CAST_ANSI : CAST_TRY;
    TRY(expr_column(b->cx, b->scope, made.raw, part->at, &made.conversion));
    TRY(cast_explicit(b->cx, b->scope, made.conversion, part->type, mode, part->at, &made.conversion));
    TRY(PUSH(b->scope, &level->columns, table->columns.count));
    return PUSH(b->scope, &table->columns, made);
}

/* `steps` are those of the nested paths around this level. The search recurses on each. */
static status bind_level(binder *b, const ast_json_part *written, size_t steps, json_table *table, json_level *level) {
    size_t root;
    TRY(bind_json_path(b, written, level != &table->top, &level->path));
    if (level != &table->top) steps += 1 + level->path.count;
    if (steps > MAX_JSON_DEPTH)
        return fail(b->cx, ERR_LIMIT_EXCEEDED, written->at, "Nested paths cannot go more than %d steps deep.",
                    MAX_JSON_DEPTH);
    TRY(path_tree_add(b->scope, &level->tree, (json_path){0}, &root));
    for (size_t i = 0; i < written->parts.count; i++) {
        const ast_json_part *part = &written->parts.items[i];
        if (part->kind != PART_LEVEL) {
            TRY(bind_column(b, part, table, level));
            continue;
        }
        json_level *nested;
        TRY(NEW(b->scope, nested, 1));
        TRY(bind_level(b, part, steps, table, nested));
        TRY(PUSH(b->scope, &level->nested, nested));
    }
    level->first_cell = table->cell_count;
    table->cell_count += 1 + level->tree.count;
    for (size_t i = 0; i < level->columns.count; i++)
        table->columns.items[level->columns.items[i]].level = level;
    return OK;
}

status bind_json_table(binder *b, const clause *in, const ast_query *query, expr **out) {
    json_table *table;
    expr *document;
    field_list fields = {0};
    TRY(NEW(b->scope, table, 1));
    TRY(bind_expression(b, in, query->args.items[0], &document));
    TRY(expr_call(b->cx, b->scope, "json_table", query->at, out, document));
    TRY(bind_level(b, &query->json_table->top, 0, table, &table->top));
    table->fails_on_bad_document = query->json_table->fails_on_bad_document;
    for (const json_column *made = table->columns.items; made < table->columns.items + table->columns.count; made++)
        TRY(PUSH(b->scope, &fields, (field){made->raw.name, made->conversion->type}));
    (*out)->type = type_struct(fields);
    (*out)->detail = table;
    return OK;
}
