#include "plan/same_meaning.h"

#include "column/word_map.h"

static bool commutes(const expr *e) {
    return e->args.count == 2 && CALLS_ANY(e, "+", "*", "and", "or", "&", "|", "^", "=", "<=>", "greatest", "least");
}

enum { MOST_COMPARED_OPERANDS = 16 };

typedef struct operand_run {
    const expr *items[MOST_COMPARED_OPERANDS];
    size_t count;
} operand_run;

static bool continues_run(const expr *whole, const expr *operand) {
    return operand->function == whole->function && commutes(operand) && type_equal(operand->type, whole->type) &&
           !expr_calls(whole, "=") && !expr_calls(whole, "<=>");
}

/* The operands of a + b + c, however it is parenthesised. What does not fit stays as it is nested. */
static operand_run operands_of(const expr *e) {
    operand_run run = {{e->args.items[0], e->args.items[1]}, 2};
    for (size_t i = 0; i < run.count; i++) {
        while (run.count < MOST_COMPARED_OPERANDS && continues_run(e, run.items[i])) {
            run.items[run.count++] = run.items[i]->args.items[1];
            run.items[i] = run.items[i]->args.items[0];
        }
    }
    return run;
}

/* Equal, or equal but for the order of operands, as a + b and b + a are. */
static bool same_meaning(const expr *a, const expr *b) {
    if (a->kind != b->kind || a->function != b->function || !type_equal(a->type, b->type)) return false;
    if (!commutes(a) || !commutes(b)) return expr_equal(a, b);
    operand_run wanted = operands_of(a), unmatched = operands_of(b);
    if (wanted.count != unmatched.count) return false;
    for (size_t i = 0; i < wanted.count; i++) {
        size_t match = 0;
        while (match < unmatched.count && !same_meaning(wanted.items[i], unmatched.items[match]))
            match++;
        if (match == unmatched.count) return false;
        unmatched.items[match] = unmatched.items[--unmatched.count];
    }
    return true;
}

static uint64_t literal_hash(type t, const datum *value) {
    if (value->is_null) return 0;
    if (type_has_order_code(t)) return (uint64_t)datum_order_code(t, value);
    if (t.id == TYPE_STRING) return str_name_hash(value->bytes);
    uint64_t hash = t.id == TYPE_DECIMAL ? (uint64_t)value->decimal : 0;
    for (size_t i = 0; t.id == TYPE_STRUCT && i < value->count; i++)
        hash = mix_word(hash + literal_hash(type_child(t, i), &value->items[i]));
    return hash;
}

/* A sum over the nodes, which no reordering changes. Equal lambdas differ in their parameters, so those are left out.
 */
uint64_t expr_hash(const expr *e) {
    if (e->kind == EXPR_LAMBDA) return 0;
    if (e->kind == EXPR_COLUMN) return mix_word(e->column);
    if (e->kind == EXPR_LITERAL) return mix_word(~literal_hash(e->type, &e->value));
    uint64_t hash = mix_word((uintptr_t)e->function + (commutes(e) ? 0 : (uint64_t)e->variant));
    for (size_t i = 0; i < expr_child_count(e); i++)
        hash += expr_hash(*expr_child(e, i));
    return hash;
}

status index_exprs(arena *scope, expr_list exprs, position_index *index) {
    for (size_t i = index->items.count; i < exprs.count; i++)
        TRY(position_index_add(scope, index, expr_hash(exprs.items[i])));
    return OK;
}

size_t position_among(expr_list exprs, const position_index *index, const expr *wanted) {
    size_t i = index->items.count ? first_position(index, expr_hash(wanted)) : 0;
    while (i < exprs.count && !same_meaning(exprs.items[i], wanted))
        i = next_position(index, i);
    return i < exprs.count ? i : NOT_FOUND;
}
