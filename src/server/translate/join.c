/* join.c: the steps that have two inputs. */
#include "server/translate/translate.h"

static status translate_inputs(translator *t, const Relation *left, const Relation *right, ast_query *both) {
    TRY(translate_relation(t, left, &both->input));
    return translate_relation(t, right, &both->right);
}

status translate_join(translator *t, const Join *written, bool is_lateral, ast_query **out) {
    static const join_kind kinds[] = {
        [JOIN__KIND__INNER] = JOIN_INNER, [JOIN__KIND__FULL] = JOIN_FULL, [JOIN__KIND__LEFT] = JOIN_LEFT,
        [JOIN__KIND__RIGHT] = JOIN_RIGHT, [JOIN__KIND__ANTI] = JOIN_ANTI, [JOIN__KIND__SEMI] = JOIN_SEMI,
        [JOIN__KIND__CROSS] = JOIN_INNER};
    if (written->kind < JOIN__KIND__INNER || written->kind > JOIN__KIND__CROSS)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__INVALID_ENUM, NOWHERE, "There is no such kind of join.");
    if (written->condition && written->n_keys)
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__USING_COLUMNS_OR_JOIN_CONDITION_SET_IN_JOIN, NOWHERE,
                    "A join takes keys or a condition, not both.");
    ast_query *join = *out = make_query(t, QUERY_JOIN, NULL);
    TRY(translate_inputs(t, written->left, written->right, join));
    join->right->lateral = is_lateral;
    join->join.kind = kinds[written->kind];
    add_words(t, &join->join.using_columns, written->keys, written->n_keys);
    return written->condition ? translate_expression(t, written->condition, &join->join.on) : OK;
}

static status choose_as_of_kind(translator *t, str written, join_kind *out) {
    *out = str_is(written, "inner") ? JOIN_INNER : JOIN_LEFT;
    if (*out == JOIN_INNER || str_is(written, "left") || str_is(written, "leftouter") || str_is(written, "left_outer"))
        return OK;
    return fail(t->cx, ERR_UNSUPPORTED_JOIN_TYPE, NOWHERE, "An as-of join is inner or left, not '%.*s'.",
                STR_ARGS(written));
}

static void add_condition(translator *t, ast_join *join, ast_expr *term) {
    join->on = join->on ? make_call(t, "and", join->on, term) : term;
}

/* Unlike USING, this keeps the keys of both sides. */
static status translate_as_of_keys(translator *t, const AsOfJoin *written, ast_join *join) {
    if (written->condition) TRY(translate_expression(t, written->condition, &join->on));
    for (size_t i = 0; i < written->n_keys; i++) {
        ast_expr *left, *right;
        TRY(translate_name(t, written->keys[i], &left));
        TRY(translate_name(t, written->keys[i], &right));
        left->frame = FRAME_LEFT_INPUT;
        right->frame = FRAME_RIGHT_INPUT;
        add_condition(t, join, make_call(t, "=", left, right));
    }
    return OK;
}

/* Where exact matches are passed over, Spark also passes over a row at exactly the tolerance. */
static void exclude_tolerance(translator *t, ast_join *join, str direction, ast_expr *left, ast_expr *right) {
    if (!str_is(direction, "forward"))
        add_condition(t, join, make_call(t, ">", right, make_call(t, "-", left, join->tolerance)));
    if (!str_is(direction, "backward"))
        add_condition(t, join, make_call(t, "<", right, make_call(t, "+", left, join->tolerance)));
}

status translate_as_of_join(translator *t, const AsOfJoin *written, ast_query **out) {
    str direction = str_or_empty(written->direction);
    ast_expr *left, *right;
    *out = make_query(t, QUERY_JOIN, NULL);
    ast_join *join = &(*out)->join;
    join->nearest = str_is(direction, "nearest");
    if (!join->nearest && !str_is(direction, "backward") && !str_is(direction, "forward"))
        return fail(t->cx, ERR_AS_OF_JOIN__UNSUPPORTED_DIRECTION, NOWHERE,
                    "The direction is backward, forward or nearest, not '%s'.", direction.data);
    TRY(choose_as_of_kind(t, str_or_empty(written->kind), &join->kind));
    TRY(translate_inputs(t, written->left, written->right, *out));
    TRY(translate_expression(t, written->left_time, &left));
    TRY(translate_expression(t, written->right_time, &right));
    TRY(translate_as_of_keys(t, written, join));
    static const char *const comparisons[2][2] = {{">", ">="}, {"<", "<="}};
    join->match_condition =
        make_call(t, comparisons[str_is(direction, "forward")][written->allows_exact != 0], left, right);
    if (!written->tolerance) return OK;
    TRY(translate_expression(t, written->tolerance, &join->tolerance));
    if (!written->allows_exact) exclude_tolerance(t, join, direction, left, right);
    return OK;
}

status translate_set_operation(translator *t, const SetOperation *written, ast_query **out) {
    static const set_operator operators[] = {[SET_OPERATION__KIND__INTERSECT] = SET_INTERSECT,
                                             [SET_OPERATION__KIND__UNION] = SET_UNION,
                                             [SET_OPERATION__KIND__EXCEPT] = SET_EXCEPT};
    if (written->kind < SET_OPERATION__KIND__INTERSECT || written->kind > SET_OPERATION__KIND__EXCEPT ||
        (written->by_name && (written->kind != SET_OPERATION__KIND__UNION || !written->all)))
        return fail(t->cx, ERR_CONNECT_INVALID_PLAN__INVALID_ENUM, NOWHERE, "There is no such set operation.");
    *out = written->by_name
               ? make_step(t, NULL, (ast_step){STEP_UNION_BY_NAME, .allows_missing = written->allows_missing})
               : make_query(t, QUERY_SET_OPERATION, NULL);
    (*out)->set_operator = operators[written->kind];
    (*out)->keeps_duplicates = written->all;
    return translate_inputs(t, written->left, written->right, *out);
}
