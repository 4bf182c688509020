/* signature.c: what a node's state means, in words that do not depend on aliases, ids or how the SQL was laid out. */
#include "function/function.h"
#include "stream/operator/graph.h"

typedef struct describer {
    text *out;
    const plan *node;
} describer;

static void describe_column(const describer *job, const expr *reference) {
    for (size_t i = 0; i < job->node->inputs.count; i++) {
        column_list columns = plan_input(job->node, i)->columns;
        size_t position = column_position(columns, reference->column);
        if (position != NOT_FOUND) text_append_upper(job->out, columns.items[position].name);
    }
}

static void describe_literal(text *out, const expr *literal) {
    text key = {.scope = out->scope};
    datum_write_key(&key, literal->type, &literal->value);
    out->failed |= key.failed;
    for (size_t i = 0; i < key.size && !key.failed; i++)
        text_format(out, "%02x", (unsigned char)key.data[i]);
}

static void describe_expr(const describer *job, const expr *e) {
    if (e->kind == EXPR_COLUMN) describe_column(job, e);
    if (e->kind == EXPR_LITERAL) describe_literal(job->out, e);
    if (e->function) text_append_word(job->out, e->function->name);
    if (e->variant) text_format(job->out, "#%lld", (long long)e->variant);
    if (e->ignore_nulls) text_append_word(job->out, " ignore nulls");
    for (size_t i = 0; i < expr_child_count(e); i++) {
        text_append_word(job->out, i ? ", " : "(");
        describe_expr(job, *expr_child(e, i));
    }
    text_append_word(job->out, expr_child_count(e) ? "): " : ": ");
    type_write(job->out, e->type);
}

static status describe_slot(void *state, expr **slot) {
    const describer *job = state;
    text_append_word(job->out, "; ");
    describe_expr(job, *slot);
    return OK;
}

void describe_state(text *out, const graph_node *node) {
    const stream_operator *op = node->stateful;
    describer job = {out, node->plan};
    text_append_word(out, op->methods->name);
    if (node->plan->asof.forward) text_append_word(out, " forward");
    out->failed |= plan_visit_exprs((plan *)node->plan, describe_slot, &job) != OK;
    for (const operator_input *input = op->inputs; input < op->inputs + op->input_count; input++) {
        text_append_word(out, "; input");
        for (size_t i = 0; i < input->operands.count; i++)
            out->failed |= describe_slot(&job, &input->operands.items[i]) != OK;
    }
}
