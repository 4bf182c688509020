/* bind_name.c: what a name refers to. */
#include "base/spelling.h"
#include "function/collection/element_type.h"
#include "function/evaluate.h"
#include "plan/dataframe.h"
#include "sql/parse.h"

/* What the leading parts of a name were found to mean; the rest are fields. */
typedef struct meaning {
    expr *value;
    size_t parts_used;
    const visible_column *source; /* when it is an input column */
    bool is_lateral;
} meaning;

bool names_match(const binder *b, str written, str defined) {
    return b->cx->settings->case_sensitive ? str_equal(written, defined) : str_same_name(written, defined);
}

/* For lists shorter than this, a plain search is as quick. */
enum { FEWEST_INDEXED_NAMES = 16 };

status indexed_clause(binder *b, const relation *input, clause *out) {
    *out = (clause){.input = input};
    for (size_t i = 0; input->names.count >= FEWEST_INDEXED_NAMES && i < input->names.count; i++)
        TRY(position_index_add(b->scope, &out->input_index, str_name_hash(input->names.items[i].column.name)));
    return OK;
}

status index_by_name(binder *b, expr_list exprs, position_index *index) {
    for (size_t i = index->items.count; exprs.count >= FEWEST_INDEXED_NAMES && i < exprs.count; i++)
        TRY(position_index_add(b->scope, index, str_name_hash(exprs.items[i]->name)));
    return OK;
}

bool is_qualified_by(const binder *b, const visible_column *name, str_list parts) {
    if (parts.count == 0) return true;
    if (!names_match(b, parts.items[parts.count - 1], name->qualifier)) return false;
    return parts.count == 1 ||
           (schema_of_name(b->cx, parts).data && str_same_name(parts.items[parts.count - 2], name->schema));
}

/* Looks for parts[at], qualified by the parts before it. */
static status find_column(binder *b, const clause *in, const ast_expr *node, size_t at, bool hidden, meaning *out) {
    const visible_column *found = NULL;
    str name = node->parts.items[at];
    for (size_t i = first_position(&in->input_index, str_name_hash(name)); i < in->input->names.count;
         i = next_position(&in->input_index, i)) {
        const visible_column *candidate = &in->input->names.items[i];
        if (candidate->hidden != hidden || !names_match(b, name, candidate->column.name)) continue;
        if (!is_qualified_by(b, candidate, (str_list){node->parts.items, at})) continue;
        if (found && found->column.id != candidate->column.id)
            return fail(b->cx, ERR_AMBIGUOUS_REFERENCE, node->at,
                        "%.*s could mean more than one column. Put its table's name before it.",
                        STR_ARGS(span_text(node->at)));
        found = candidate;
    }
    if (!found) return OK;
    *out = (meaning){.parts_used = at + 1, .source = found};
    TRY(expr_column(b->cx, b->scope, found->column, node->at, &out->value));
    out->value->name = name;
    return OK;
}

static status find_in_input(binder *b, const clause *in, const ast_expr *node, meaning *out) {
    for (size_t used = node->parts.count; in->input && used > 0 && !out->value; used--) {
        TRY(find_column(b, in, node, used - 1, false, out));
        if (!out->value) TRY(find_column(b, in, node, used - 1, true, out));
    }
    return OK;
}

status alias_column(binder *b, lateral_aliases *laterals, expr *item, expr **out) {
    size_t position = 0;
    while (position < laterals->values.count && laterals->values.items[position] != item)
        position++;
    if (position == MAX_LATERAL_ALIASES)
        return fail(b->cx, ERR_LIMIT_EXCEEDED, item->at, "One SELECT cannot refer to more than %d of its own aliases.",
                    MAX_LATERAL_ALIASES);
    if (position == laterals->values.count) {
        TRY(PUSH(b->scope, &laterals->values, item));
        TRY(PUSH(b->scope, &laterals->columns, new_column(b->cx, item->name, item->type)));
    }
    return expr_column(b->cx, b->scope, laterals->columns.items[position], item->at, out);
}

static status find_alias(binder *b, const clause *in, const ast_expr *node, meaning *out) {
    str name = node->parts.items[0];
    expr *found = NULL;
    bool is_ambiguous = false;
    for (size_t i = first_position(&in->alias_index, str_name_hash(name)); i < in->aliases.count;
         i = next_position(&in->alias_index, i)) {
        expr *item = in->aliases.items[i];
        if (!names_match(b, name, item->name)) continue;
        is_ambiguous |= found && (in->laterals || !expr_equal(found, item));
        if (!found) found = item;
    }
    if (is_ambiguous && in->laterals)
        return fail(b->cx, ERR_AMBIGUOUS_LATERAL_COLUMN_ALIAS, node->at, "Two earlier items are named `%.*s`.",
                    STR_ARGS(name));
    if (!found || (is_ambiguous && in->kind == CLAUSE_ORDER)) return OK;
    if (in->in_aggregate && find_function_kind(found, FUNCTION_AGGREGATE))
        return fail(b->cx, ERR_MISSING_ATTRIBUTES__RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT, node->at,
                    "`%.*s` is the result of an aggregate, so it cannot be aggregated again here.", STR_ARGS(name));
    *out = (meaning){.value = found, .parts_used = 1};
    if (!in->laterals) return OK;
    TRY(alias_column(b, in->laterals, found, &out->value));
    out->is_lateral = !find_function_kind(found, FUNCTION_GENERATOR);
    return OK;
}

static bool is_group_key(const binder *b, const clause *in, str name) {
    for (size_t i = first_position(&in->input_index, str_name_hash(name)); i < in->input->names.count;
         i = next_position(&in->input_index, i)) {
        column candidate = in->input->names.items[i].column;
        if (!names_match(b, name, candidate.name)) continue;
        for (size_t key = 0; key < in->group_keys.count; key++)
            if (in->group_keys.items[key]->kind == EXPR_COLUMN && in->group_keys.items[key]->column == candidate.id)
                return true;
    }
    return false;
}

static status find_in_clause(binder *b, const clause *in, const ast_expr *node, meaning *out) {
    for (size_t i = in->lambda_parameters.count; i-- > 0;) {
        column candidate = in->lambda_parameters.items[i];
        if (!names_match(b, node->parts.items[0], candidate.name)) continue;
        out->parts_used = 1;
        return expr_column(b->cx, b->scope, candidate, node->at, &out->value);
    }
    bool aliases_first = in->kind == CLAUSE_ORDER || in->kind == CLAUSE_QUALIFY ||
                         (in->kind == CLAUSE_HAVING && !is_group_key(b, in, node->parts.items[0]));
    if (aliases_first && !in->in_aggregate && node->parts.count == 1) TRY(find_alias(b, in, node, out));
    TRY(find_in_input(b, in, node, out));
    if (!out->value) TRY(find_alias(b, in, node, out));
    return out->value ? OK : find_alias(b, &(clause){.aliases = in->group_keys}, node, out);
}

status capture_outer(binder *b, const clause *outer, expr *value, expr **out) {
    correlation *captured = outer->captured;
    size_t position = 0;
    while (position < captured->values.count && !expr_equal(captured->values.items[position], value))
        position++;
    if (position == captured->values.count) {
        TRY(PUSH(b->scope, &captured->values, value));
        TRY(PUSH(b->scope, &captured->parameters, new_column(b->cx, value->name, value->type)));
    }
    TRY(PUSH(b->scope, &captured->mentions, value->name));
    return expr_column(b->cx, b->scope, captured->parameters.items[position], value->at, out);
}

static status find_outside(binder *b, const clause *outer, const ast_expr *node, meaning *out) {
    TRY(find_in_clause(b, outer, node, out));
    if (!out->value || !outer->captured) return OK;
    TRY(capture_outer(b, outer, out->value, &out->value));
    if (!out->source) return OK;
    str qualifier = out->source->qualifier;
    if (out->source->schema.size)
        TRY(str_format(b->scope, &qualifier, "spark_catalog.%.*s.%.*s", STR_ARGS(out->source->schema),
                       STR_ARGS(qualifier)));
    return str_format(b->scope, &out->value->name, "outer(%.*s%s%.*s)", STR_ARGS(qualifier), qualifier.size ? "." : "",
                      STR_ARGS(node->parts.items[out->parts_used - 1]));
}

static bool has_namesake(const relation *input, const visible_column *name) {
    for (const visible_column *other = input->names.items; other < input->names.items + input->names.count; other++)
        if (other != name && str_same_name(other->column.name, name->column.name)) return true;
    return false;
}

static void suggest_columns(text *out, const relation *input, str wanted, const size_t *distances) {
    enum { MOST_SUGGESTIONS = 5 };
    size_t shown = 0;
    for (size_t distance = 0; distance <= size_max(wanted.size, LONGEST_COMPARED_NAME); distance++) {
        for (size_t i = 0; i < input->names.count; i++) {
            if (distances[i] != distance) continue;
            const visible_column *name = &input->names.items[i];
            text_append_word(out, shown ? ", " : " Did you mean ");
            if (name->qualifier.size && (distance == 0 || has_namesake(input, name)))
                text_format(out, "`%.*s`.", STR_ARGS(name->qualifier));
            text_format(out, "`%.*s`", STR_ARGS(name->column.name));
            if (++shown == size_min(MOST_SUGGESTIONS, input->names.count)) {
                text_append_char(out, '?');
                return;
            }
        }
    }
}

static status fail_unresolved(binder *b, const clause *in, const ast_expr *node) {
    if (!in->input || in->input->names.count == 0)
        return fail(b->cx, ERR_UNRESOLVED_COLUMN__WITHOUT_SUGGESTION, node->at, "There is no column %.*s.",
                    STR_ARGS(span_text(node->at)));
    str wanted = node->parts.items[node->parts.count - 1], suggestions;
    size_t *distances;
    TRY(ALLOCATE(b->scope, distances, in->input->names.count));
    for (size_t i = 0; i < in->input->names.count; i++)
        distances[i] = spelling_distance(wanted, in->input->names.items[i].column.name);
    text nearest = {.scope = b->scope};
    suggest_columns(&nearest, in->input, wanted, distances);
    TRY(text_finish(&nearest, &suggestions));
    return fail(b->cx, ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION, node->at, "There is no column %.*s.%s",
                STR_ARGS(span_text(node->at)), suggestions.data);
}

static bool is_call_without_parentheses(str name) {
    static const char *const names[] = {"current_date", "current_timestamp", "current_time", "localtime",
                                        "current_user", "session_user",      "user",         "grouping__id"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(name, names[i])) return true;
    return false;
}

static status bind_bare_call(binder *b, const clause *in, const ast_expr *node, expr **out) {
    bool is_grouping_id = str_is(node->parts.items[0], "grouping__id");
    str name = is_grouping_id ? STR("grouping_id") : node->parts.items[0];
    TRY(bind_call(b, in, &(ast_expr){.kind = AST_CALL, .at = node->at, .name = name}, out));
    if (is_grouping_id) (*out)->name = STR("grouping__id");
    return OK;
}

status bind_name(binder *b, const clause *in, const ast_expr *node, expr **out) {
    if (node->frame) return bind_frame_name(b, in, node, out);
    meaning found = {0};
    TRY(find_in_clause(b, in, node, &found));
    if (!found.value && in->outer) TRY(find_outside(b, in->outer, node, &found));
    if (!found.value && node->parts.count == 1 && is_call_without_parentheses(node->parts.items[0]))
        return bind_bare_call(b, in, node, out);
    if (!found.value) return fail_unresolved(b, in, node);
    *out = found.value;
    for (size_t i = found.parts_used; i < node->parts.count; i++)
        TRY(bind_field(b, *out, node->parts.items[i], node->at, out));
    if (!found.is_lateral) return OK;
    (*out)->is_aliased = node->parts.count == 1;
    return str_format(b->scope, &(*out)->name, LATERAL_ALIAS_LABEL "(%.*s)",
                      STR_ARGS(node->parts.items[node->parts.count - 1]));
}

status bind_identifier_clause(binder *b, ast_expr_list args, span at, str_list *out) {
    if (args.count != 1) return fail(b->cx, ERR_PARSE_SYNTAX_ERROR, at, "IDENTIFIER takes one string.");
    expr *spelling;
    datum value;
    status outcome = bind_expression(b, &(clause){0}, args.items[0], &spelling);
    if (outcome == ERR_UNRESOLVED_COLUMN__WITHOUT_SUGGESTION || (outcome == OK && !expr_is_constant(spelling)))
        return fail(b->cx, ERR_NOT_A_CONSTANT_STRING__NOT_CONSTANT, at, "IDENTIFIER needs a constant.");
    TRY(outcome);
    if (spelling->type.id != TYPE_STRING)
        return fail(b->cx, ERR_NOT_A_CONSTANT_STRING__WRONG_TYPE, at, "IDENTIFIER needs a STRING, not %s.",
                    type_name(b->cx, spelling->type));
    TRY(evaluate_constant(b->cx, b->scope, spelling, &value));
    if (value.is_null) return fail(b->cx, ERR_NOT_A_CONSTANT_STRING__NULL, at, "IDENTIFIER cannot take NULL.");
    TRY(str_copy(b->scope, value.bytes, &value.bytes));
    return sql_parse_name(b->cx, b->scope, value.bytes, out);
}
