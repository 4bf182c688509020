/* bind_star.c: *, t.*, and EXCEPT after them. */
#include "plan/dataframe.h"

static status expand_columns(binder *b, const relation *input, const ast_expr *node, bool hidden, expr_list *out) {
    for (size_t i = 0; input && i < input->names.count; i++) {
        const visible_column *candidate = &input->names.items[i];
        if (candidate->hidden != hidden || candidate->is_metadata) continue;
        if (!is_qualified_by(b, candidate, node->parts)) continue;
        expr *reference;
        TRY(expr_column(b->cx, b->scope, candidate->column, node->at, &reference));
        TRY(PUSH(b->scope, out, reference));
    }
    return OK;
}

/* Keys that USING merged come first. */
static status expand_table(binder *b, const relation *input, const ast_expr *node, expr_list *out) {
    TRY(expand_columns(b, input, node, true, out));
    return expand_columns(b, input, node, false, out);
}

static status expand_qualified(binder *b, const clause *in, const ast_expr *node, expr_list *out) {
    TRY(expand_table(b, in->input, node, out));
    if (out->count > 0) return OK;
    if (in->outer && in->outer->captured) TRY(expand_table(b, in->outer->input, node, out));
    for (size_t i = 0; i < out->count; i++)
        TRY(capture_outer(b, in->outer, out->items[i], &out->items[i]));
    if (out->count > 0) return OK;
    expr *whole;
    status outcome = bind_name(b, in, node, &whole);
    if (outcome == ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION || outcome == ERR_UNRESOLVED_COLUMN__WITHOUT_SUGGESTION)
        return fail(b->cx, ERR_CANNOT_RESOLVE_STAR_EXPAND, node->at, "%.*s names no table or struct.",
                    STR_ARGS(span_text(node->at)));
    TRY(outcome);
    if (whole->type.id == TYPE_STRUCT) return split_struct(b, whole, node->at, out);
    return fail(b->cx, ERR__LEGACY_ERROR_TEMP_1050, node->at, "Only a struct can stand before .*, not %s.",
                type_name(b->cx, whole->type));
}

/* What to leave out: an item, or with `fields`, something inside it. */
typedef struct exclusion {
    size_t item;
    str_list fields;
    span at;
} exclusion;

typedef LIST(exclusion) exclusion_list;

static str_list parts_after(str_list parts, size_t count) {
    return (str_list){.items = parts.items + count, .count = parts.count - count};
}

static status find_item(binder *b, expr_list items, const position_index *by_name, str name, span at, size_t *out) {
    *out = NOT_FOUND;
    for (size_t i = first_position(by_name, str_name_hash(name)); i < items.count; i = next_position(by_name, i)) {
        if (!names_match(b, name, items.items[i]->name)) continue;
        if (*out != NOT_FOUND)
            return fail(b->cx, ERR_AMBIGUOUS_REFERENCE, at, "More than one column is named `%.*s`.", STR_ARGS(name));
        *out = i;
    }
    return OK;
}

static status exclude(binder *b, exclusion_list exclusions, expr_list *items);

static status exclude_fields(binder *b, exclusion_list inside, expr **item) {
    expr_list fields = {0};
    expr *whole = *item, *named;
    span at = inside.items[0].at;
    if (whole->type.id == TYPE_STRUCT) TRY(split_struct(b, whole, at, &fields));
    for (exclusion *next = inside.items; next < inside.items + inside.count; next++) {
        TRY(bind_field(b, whole, next->fields.items[0], next->at, &named));
        TRY(find_item(b, fields, &(position_index){0}, next->fields.items[0], next->at, &next->item));
        if (next->item == NOT_FOUND)
            return fail(b->cx, ERR_EXCEPT_NESTED_COLUMN_INVALID_TYPE, next->at,
                        "EXCEPT can reach into a struct, but not into %s.", type_name(b->cx, whole->type));
        next->fields = parts_after(next->fields, 1);
    }
    TRY(exclude(b, inside, &fields));
    TRY(bind_row(b, fields, at, item));
    TRY(expr_renamed(b->scope, *item, whole->name, item));
    (*item)->is_aliased = true;
    return OK;
}

static status exclude(binder *b, exclusion_list exclusions, expr_list *items) {
    exclusion_list *by_item;
    TRY(NEW(b->scope, by_item, items->count));
    for (size_t i = 0; i < exclusions.count; i++)
        TRY(PUSH(b->scope, &by_item[exclusions.items[i].item], exclusions.items[i]));
    size_t kept = 0;
    for (size_t i = 0; i < items->count; i++) {
        exclusion_list own = by_item[i];
        bool is_dropped = false;
        for (size_t j = 0; j < own.count; j++)
            is_dropped |= own.items[j].fields.count == 0;
        if (is_dropped && own.count > 1)
            return fail(b->cx, ERR_EXCEPT_OVERLAPPING_COLUMNS, own.items[1].at, "EXCEPT names `%.*s` twice.",
                        STR_ARGS(items->items[i]->name));
        if (is_dropped) continue;
        if (own.count) TRY(exclude_fields(b, own, &items->items[i]));
        items->items[kept++] = items->items[i];
    }
    items->count = kept;
    return OK;
}

static status bind_exclusion(binder *b, const clause *in, const ast_expr *name, expr_list items,
                             const position_index *by_name, exclusion *out) {
    if (name->kind != AST_NAME) return fail(b->cx, ERR_PARSE_SYNTAX_ERROR, name->at, "EXCEPT takes column names.");
    *out = (exclusion){.fields = parts_after(name->parts, 1), .at = name->at};
    TRY(find_item(b, items, by_name, name->parts.items[0], name->at, &out->item));
    if (out->item != NOT_FOUND) return OK;
    ast_expr qualified = *name;
    qualified.parts.count = size_min(name->parts.count, 2);
    expr *named;
    TRY(bind_name(b, in, &qualified, &named));
    out->fields = parts_after(name->parts, qualified.parts.count);
    for (out->item = 0; out->item < items.count; out->item++)
        if (expr_equal(items.items[out->item], named)) return OK;
    return fail(b->cx, ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION, name->at, "%.*s is not among the columns of this *.",
                STR_ARGS(span_text(name->at)));
}

status bind_star(binder *b, const clause *in, const ast_expr *node, expr_list *out) {
    if (node->frame) return expand_frame_star(b, in, node, out);
    expr_list items = {0};
    exclusion_list exclusions = {0};
    TRY(node->parts.count ? expand_qualified(b, in, node, &items) : expand_columns(b, in->input, node, false, &items));
    position_index by_name = {0};
    if (node->args.count) TRY(index_by_name(b, items, &by_name));
    for (size_t i = 0; i < node->args.count; i++) {
        exclusion next;
        TRY(bind_exclusion(b, in, node->args.items[i], items, &by_name, &next));
        TRY(PUSH(b->scope, &exclusions, next));
    }
    if (exclusions.count) TRY(exclude(b, exclusions, &items));
    for (size_t i = 0; i < items.count; i++)
        TRY(PUSH(b->scope, out, items.items[i]));
    return OK;
}
