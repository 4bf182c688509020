/* fold_constants.c: computes what reads no column once, so that scans can compare their bounds with it.
 * What fails is left as it is: it raises its error only if a row gets that far. */
#include "function/evaluate.h"
#include "plan/event_time.h"
#include "plan/optimise.h"

typedef struct folding {
    ctx *cx;
    arena *scope;
    bool time_passes;
} folding;

/* The other fields of a struct that is built only to take one need not be computed. */
static expr *field_of_new_struct(const expr *e) {
    if (!expr_calls(e, "get_field") || !expr_calls(e->args.items[0], "struct")) return NULL;
    return e->args.items[0]->args.items[e->variant];
}

static status fold_call(void *state, expr *e, expr **replacement) {
    const folding *job = state;
    ctx *cx = job->cx;
    expr *field = field_of_new_struct(e);
    if (field) return expr_rewrite(job->scope, field, fold_call, state, replacement);
    if (e->kind != EXPR_CALL || !expr_is_constant(e)) return OK;
    if (job->time_passes && expr_reads_clock(e)) return OK;
    datum value;
    arena_mark mark = arena_save(&cx->scratch);
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = evaluate_constant(cx, job->scope, e, &value);
    cx->quiet = was_quiet;
    arena_rewind(&cx->scratch, mark);
    if (outcome == ERR_LIMIT_EXCEEDED || status_is_about_data(outcome)) return OK;
    TRY(outcome);
    TRY(expr_new(cx, job->scope, EXPR_LITERAL, e->type, e->at, replacement));
    (*replacement)->value = value;
    (*replacement)->name = e->name;
    return OK;
}

static status fold_slot(void *state, expr **slot) {
    return expr_rewrite(((folding *)state)->scope, *slot, fold_call, state, slot);
}

static status fold_tree(folding *job, plan *node) {
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(fold_tree(job, plan_input(node, i)));
    return node->kind == PLAN_VALUES ? OK : plan_visit_exprs(node, fold_slot, job);
}

status rule_fold_constants(ctx *cx, arena *scope, plan **root) {
    return fold_tree(&(folding){cx, scope, plan_is_stream(*root)}, *root);
}
