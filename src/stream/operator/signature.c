/* signature.c: what a dataflow's state means, in words that do not depend on aliases, ids or how the SQL was laid out.
 */
#include "function/function.h"
#include "stream/operator/graph.h"

#include <inttypes.h>

#define MATCH_HEADING "match: "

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
    if (e->variant) text_format(job->out, "#%" PRId64, e->variant);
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

static void describe_state(text *out, const graph_node *node) {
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

/* These decide which right rows are kept, and which left rows wait. */
static void describe_match(text *out, const asof_match *match) {
    text_append_word(out, MATCH_HEADING);
    text_append_word(out, match->nearest ? "nearest" : "one way");
    if (match->strict) text_append_word(out, ", strict");
    if (match->has_tolerance && !match->tolerance_is_implied)
        text_format(out, ", within %" PRId64, match->tolerance.integer);
    text_append_char(out, '\n');
}

status dataflow_signature(arena *scope, const dataflow *self, str *out) {
    const graph *all = (const graph *)self;
    text words = {.scope = scope};
    for (size_t i = 0; i < all->nodes.count; i++) {
        const graph_node *node = all->nodes.items[i];
        if (!node->methods->archive) continue;
        text_format(&words, "sources %zu to %zu: ", node->first_source + 1, node->end_source);
        if (node->stateful)
            describe_state(&words, node);
        else
            text_append_word(&words, "watermark");
        text_append_char(&words, '\n');
    }
    for (size_t i = 0; i < all->nodes.count; i++) {
        const graph_node *node = all->nodes.items[i];
        if (node->stateful && node->plan->kind == PLAN_ASOF) describe_match(&words, &node->plan->asof);
    }
    return text_finish(&words, out);
}

bool signature_fits(str saved, str own) {
    str heading = STR("\n" MATCH_HEADING);
    const char *matches = memmem(own.data, own.size, heading.data, heading.size);
    return str_equal(saved, own) || (matches && str_equal(saved, str_slice(own, 0, (size_t)(matches - own.data) + 1)));
}
