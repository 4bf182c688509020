/* bind_cte.c: WITH, and WITH RECURSIVE.
 * A CTE is bound once. Each use normally gets a copy of its plan, which the optimiser then fits to that use.
 * A random CTE is computed once and shared, and so is a large one, or nesting would double the plan at each level.
 * The optimiser puts back in place one that turns out to be read once. */
#include "base/spelling.h"
#include "function/cast.h"
#include "plan/binder.h"
#include "plan/event_time.h"

enum { LARGEST_COPIED_PLAN = 256 };

typedef struct definition {
    const ast_cte *written;
    binder surroundings;
    bool is_open;       /* being bound, so a reference to it is recursive */
    column_list anchor; /* the columns of a recursion, once they are known */
    bool computed_once;
    size_t uses, self_references;
    shared_plan shared;
} definition;

typedef struct cte_scope {
    definition *cte;
    const struct cte_scope *earlier;
} cte_scope;

static status fail_shape(binder *b, span at) {
    return fail(b->cx, ERR_INVALID_RECURSIVE_CTE, at,
                "A recursive CTE is a query that does not read it, then UNION ALL, then one that does.");
}

static bool is_barred_input(const plan *node, size_t input) {
    if (node->is_implied) return false;
    if (node->kind == PLAN_AGGREGATE || node->kind == PLAN_WINDOW || node->kind == PLAN_SORT) return true;
    if (node->kind != PLAN_JOIN || node->join == JOIN_INNER) return false;
    return node->join == JOIN_FULL || (node->join == JOIN_RIGHT) == (input == 0);
}

static bool has_barred_reference(const plan *node, uint64_t source, bool barred) {
    for (size_t i = 0; i < node->inputs.count; i++)
        if (has_barred_reference(plan_input(node, i), source, barred || is_barred_input(node, i))) return true;
    return barred && node->kind == PLAN_STORED && node->source == source;
}

/* The anchor's types hold for every level, so the step's columns must widen to them. */
static status fit_step(binder *b, const definition *cte, span at, relation *step) {
    expr_list values = {0};
    TRY(relation_exprs(b, step, &values));
    if (values.count != cte->anchor.count)
        return fail(b->cx, ERR_NUM_COLUMNS_MISMATCH, at, "One side of UNION ALL has %zu columns, and the other %zu.",
                    cte->anchor.count, values.count);
    for (size_t i = 0; i < values.count; i++) {
        type wanted = cte->anchor.items[i].type, given = values.items[i]->type, shared;
        bool found;
        TRY(common_column_type(b, wanted, given, &shared, &found));
        if (!found || !type_equal(shared, wanted))
            return fail(b->cx, ERR_CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE, at,
                        "Column %zu of the recursion starts as %s, but goes on as %s.", i + 1, type_name(b->cx, wanted),
                        type_name(b->cx, given));
        TRY(cast_implicit(b->cx, b->scope, values.items[i], wanted, &values.items[i]));
    }
    return plan_project(b->cx, b->scope, values, &step->plan);
}

static status plan_recursion(binder *b, const definition *cte, const ast_query *query, relation *step, relation *out) {
    if (!query->keeps_duplicates)
        return fail(b->cx, ERR_UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE, query->at, "A recursive CTE needs UNION ALL.");
    if (has_barred_reference(step->plan, cte->shared.source, false))
        return fail(b->cx, ERR_INVALID_RECURSIVE_REFERENCE__PLACE, query->at,
                    "A recursive CTE cannot read itself under an aggregate, a window or a sort, or on the side of a "
                    "join that may have no match.");
    TRY(fit_step(b, cte, query->at, step));
    plan *loop;
    TRY(plan_stored(b->cx, b->scope, cte->shared.source, cte->anchor, &loop));
    loop->kind = PLAN_RECURSE;
    loop->at = cte->written->at;
    loop->level_limit = cte->written->recursion_limit;
    TRY(plan_add_input(b->scope, loop, out->plan));
    TRY(plan_add_input(b->scope, loop, step->plan));
    return relation_of(b, loop, STR(""), out);
}

status fail_unknown_table(binder *b, str_list name, span at) {
    suggestion meant = {name.items[0]};
    for (const cte_scope *known = b->ctes; known && name.count == 1; known = known->earlier)
        suggest_name(&meant, known->cte->written->name);
    if (!meant.sentence[0]) return fail_table_not_found(b->cx, b->catalog, name, at);
    return fail(b->cx, ERR_TABLE_OR_VIEW_NOT_FOUND, at, "There is no table or view `%.*s`.%s", STR_ARGS(meant.wanted),
                meant.sentence);
}

static status open_scope(binder *b, const ast_query *with);
static status define_all(binder *b, const cte_scope *before);

static status bind_recursive_body(binder *b, definition *cte, const ast_query *query, relation *out) {
    if (query->kind == QUERY_WITH) {
        binder inner = *b;
        TRY(bind_descend(&inner, query->at));
        TRY(open_scope(&inner, query));
        TRY(bind_recursive_body(&inner, cte, query->input, out));
        return define_all(&inner, b->ctes); /* only now, since they may read the recursion */
    }
    if (query->kind != QUERY_SET_OPERATION || query->set_operator != SET_UNION) return bind_query(b, query, out);
    relation step;
    TRY(bind_query(b, query->input, out));
    TRY(relation_rename(b, out, cte->written->name, cte->written->columns, cte->written->at));
    TRY(relation_project(b, out));
    cte->anchor = out->plan->columns;
    TRY(bind_query(b, query->right, &step));
    return cte->self_references ? plan_recursion(b, cte, query, &step, out) : combine_relations(b, query, out, &step);
}

static status define(const binder *user, definition *cte) {
    if (cte->shared.root) return OK;
    binder b = cte->surroundings;
    b.depth = user->depth;
    const ast_cte *written = cte->written;
    relation body;
    cte->is_open = true;
    bool sees_itself = b.ctes && b.ctes->cte == cte;
    TRY(sees_itself ? bind_recursive_body(&b, cte, written->query, &body) : bind_query(&b, written->query, &body));
    cte->is_open = false;
    TRY(relation_rename(&b, &body, written->name, written->columns, written->at));
    TRY(relation_project(&b, &body));
    cte->shared.root = body.plan;
    return OK;
}

/* False when its rows depend on the query around it, or on the level of a recursion. */
static bool stands_alone(const definition *cte) {
    for (const cte_scope *known = cte->surroundings.ctes; known; known = known->earlier)
        if (known->cte->is_open && plan_reads_source(cte->shared.root, known->cte->shared.source)) return false;
    return !plan_uses_any(cte->shared.root, outer_parameters(&cte->surroundings));
}

static status use(binder *b, definition *cte, plan **out) {
    TRY(define(b, cte));
    const plan *root = cte->shared.root;
    bool is_large = root->size > LARGEST_COPIED_PLAN;
    /* Its first reader must see into a stream to find the watermark, and into a recursion to limit it. */
    if (cte->uses++ == 0) {
        cte->shared.is_stream = plan_is_stream(root);
        is_large = is_large && !cte->shared.is_stream && cte->self_references == 0;
    }
    if ((is_large || cte->computed_once || !plan_is_deterministic(root)) && stands_alone(cte)) {
        TRY(plan_stored(b->cx, b->scope, cte->shared.source, root->columns, out));
        (*out)->shared = &cte->shared;
        (*out)->height += root->height;
        return OK;
    }
    TRY(plan_copy(b->scope, root, out));
    for (size_t i = 0; i < root->columns.count; i++)
        (*out)->columns.items[i].id = (*out)->made.items[i].id = next_serial(b->cx);
    return OK;
}

status bind_cte_reference(binder *b, str name, span at, bool *found, relation *out) {
    const cte_scope *known = b->ctes;
    while (known && !names_match(b, name, known->cte->written->name))
        known = known->earlier;
    *found = known != NULL;
    if (!known) return OK;
    definition *cte = known->cte;
    plan *rows;
    if (cte->is_open && cte->anchor.count == 0) return fail_shape(b, at);
    cte->self_references += cte->is_open;
    TRY(cte->is_open ? plan_stored(b->cx, b->scope, cte->shared.source, cte->anchor, &rows) : use(b, cte, &rows));
    return relation_of(b, rows, cte->written->name, out);
}

static status open_scope(binder *b, const ast_query *with) {
    if (with->ctes.count > MAX_CTES)
        return fail(b->cx, ERR_LIMIT_EXCEEDED, with->at, "One WITH cannot define more than %d CTEs.", MAX_CTES);
    for (size_t i = 0; i < with->ctes.count; i++) {
        const ast_cte *written = &with->ctes.items[i];
        for (size_t earlier = 0; earlier < i; earlier++)
            if (names_match(b, written->name, with->ctes.items[earlier].name))
                return fail(b->cx, ERR_DUPLICATED_CTE_NAMES, written->at, "WITH defines `%.*s` twice.",
                            STR_ARGS(written->name));
        definition *cte;
        cte_scope *added;
        TRY(NEW(b->scope, cte, 1));
        TRY(NEW(b->scope, added, 1));
        *cte = (definition){.written = written, .surroundings = *b, .shared.source = next_serial(b->cx)};
        *added = (cte_scope){cte, b->ctes};
        b->ctes = added;
        if (with->recursive) cte->surroundings.ctes = added;
    }
    return OK;
}

/* In the order written, so that a long chain of them does not nest. */
static status define_all(binder *b, const cte_scope *before) {
    LIST(definition *) added = {0};
    for (const cte_scope *known = b->ctes; known != before; known = known->earlier)
        TRY(PUSH(b->scope, &added, known->cte));
    for (size_t i = added.count; i-- > 0;)
        TRY(define(b, added.items[i]));
    return OK;
}

status bind_with(binder *b, const ast_query *query, relation *out) {
    binder inner = *b;
    TRY(open_scope(&inner, query));
    TRY(define_all(&inner, b->ctes));
    return bind_query(&inner, query->input, out);
}

status bind_over_plan(binder *b, str name, plan *rows, bool computed_once, const ast_query *query, relation *out) {
    ast_cte written = {.at = query->at, .name = name};
    definition *cte;
    TRY(NEW(b->scope, cte, 1));
    *cte = (definition){&written, *b, .computed_once = computed_once, .shared = {rows, next_serial(b->cx)}};
    binder inner = *b;
    inner.ctes = &(cte_scope){cte, b->ctes};
    return bind_query(&inner, query, out);
}
