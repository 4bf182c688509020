/* membership.c: IN over a list of values.
 * Method: a long list of constants, or any list of constant strings, is hashed once; others are compared in turn. */
#include "column/key_table.h"
#include "function/coercion.h"
#include "function/comparison.h"
#include "function/evaluate.h"
#include "function/selection.h"

enum { MOST_COMPARED_CONSTANTS = 8 };

typedef struct candidate_set {
    key_table *keys;
    const datum *values;
    size_t candidate_count;
    bool has_null;
} candidate_set;

static status add_candidates(ctx *cx, candidate_set *set, type t) {
    for (size_t start = 0; start < set->candidate_count; start += MAX_BATCH_ROWS) {
        size_t count = size_min(MAX_BATCH_ROWS, set->candidate_count - start);
        vector keys;
        uint32_t *ids;
        TRY(vector_from_datums(&cx->scratch, t, set->values + start, count, &keys));
        TRY(ALLOCATE(&cx->scratch, ids, count));
        TRY(key_table_add(cx, set->keys, &keys, count, ids));
        set->has_null |= keys.nulls != NULL;
    }
    return OK;
}

static status hash_constant_candidates(binding *b) {
    type t = bind_arg(b, 0)->type;
    size_t count = b->call->args.count - 1;
    if (count <= MOST_COMPARED_CONSTANTS && type_storage(t) < STORE_BYTES) return OK;
    datum *values;
    TRY(ALLOCATE(b->scope, values, count));
    for (size_t i = 0; i < count; i++) {
        bool is_known = expr_never_changes(bind_arg(b, i + 1));
        if (is_known) TRY(evaluate_constant_quietly(b->cx, b->scope, bind_arg(b, i + 1), &values[i], &is_known));
        if (!is_known) return OK;
    }
    candidate_set *set;
    TRY(NEW(b->scope, set, 1));
    *set = (candidate_set){.values = values, .candidate_count = count};
    b->call->detail = set;
    TRY(key_table_create(b->cx, b->scope, &t, 1, KEYS_PRIVATE, &set->keys));
    return add_candidates(b->cx, set, t);
}

static status bind_in(binding *b) {
    expr_list args = b->call->args;
    text name = {.scope = b->scope};
    text_format(&name, "(%.*s IN (", STR_ARGS(args.items[0]->name));
    for (size_t i = 1; i < args.count; i++)
        text_format(&name, "%s%.*s", i > 1 ? ", " : "", STR_ARGS(args.items[i]->name));
    text_append_word(&name, "))");
    TRY(text_finish(&name, &b->call->name));
    type shared = args.items[0]->type;
    bool all_alike = true;
    for (size_t i = 1; i < args.count; i++)
        all_alike &= type_same_shape(shared, args.items[i]->type);
    if (!all_alike) TRY(common_type_of_exprs(b->cx, b->scope, args, b->call, &shared));
    TRY(bind_compared_arguments(b, shared));
    return hash_constant_candidates(b);
}

static status find_keys(ctx *cx, const candidate_set *set, const vector *value, uint8_t *restrict found) {
    uint32_t *ids;
    TRY(ALLOCATE(&cx->scratch, ids, value->count));
    TRY(key_table_find(cx, set->keys, value, value->count, ids));
    for (size_t i = 0, count = value->count; i < count; i++)
        found[i] = ids[i] != NO_ROW;
    return OK;
}

/* Most strings are ruled out by their size, without being read. */
static void find_among_few_strings(const candidate_set *set, const vector *value, uint8_t *restrict found) {
    const str *strings = value->data;
    const datum *first = set->values, *end = first + set->candidate_count;
    uint64_t sizes = 0;
    for (const datum *candidate = first; candidate < end; candidate++)
        sizes |= 1ULL << candidate->bytes.size % 64;
    for (size_t i = 0, count = value->count; i < count; i++)
        found[i] = sizes >> strings[i].size % 64 & 1;
    for (size_t i = 0, count = value->count; i < count; i++) {
        if (!found[i]) continue;
        found[i] = false;
        for (const datum *candidate = first; candidate < end; candidate++)
            found[i] |= str_equal(strings[i], candidate->bytes);
    }
}

static status look_up(ctx *cx, const candidate_set *set, const vector *value, vector *out) {
    size_t count = value->count;
    uint8_t *found = out->data;
    bool are_few_strings = type_storage(value->type) == STORE_BYTES && set->candidate_count <= MOST_COMPARED_CONSTANTS;
    if (are_few_strings && value->form == FORM_FLAT && !value->nulls && !set->has_null)
        find_among_few_strings(set, value, found);
    else
        TRY(find_keys(cx, set, value, found));
    if (!set->has_null) return OK;
    TRY(vector_allow_nulls(&cx->scratch, out));
    for (size_t i = 0; i < count; i++)
        out->nulls[i] = !found[i];
    return OK;
}

/* An error counts only in the rows that no earlier candidate has matched. */
static status evaluate_candidate(const invocation *in, size_t index, const vector *value, const uint8_t *found,
                                 vector *out) {
    const expr *candidate = in->call->args.items[index];
    if (!expr_can_fail(candidate)) return evaluate(in->cx, candidate, in->input, out);
    uint8_t *decided;
    TRY(ALLOCATE(&in->cx->scratch, decided, in->count));
    for (size_t i = 0; i < in->count; i++)
        decided[i] = found[i] | vector_is_null(value, i);
    return evaluate_where_needed(in->cx, candidate, in->input, decided, out);
}

static status compare_in_turn(const invocation *in, const vector *value, vector *out) {
    ctx *cx = in->cx;
    size_t count = in->count;
    uint8_t *found = memset(out->data, 0, count), *equal;
    TRY(ALLOCATE(&cx->scratch, equal, count));
    for (size_t index = 1; index < in->call->args.count; index++) {
        vector candidate;
        TRY(evaluate_candidate(in, index, value, found, &candidate));
        TRY(compare_vectors(cx, WHEN_EQUAL, value, &candidate, equal));
        if (candidate.nulls) TRY(vector_allow_nulls(&cx->scratch, out));
        for (size_t i = 0; candidate.nulls && i < count; i++) {
            out->nulls[i] |= vector_is_null(&candidate, i);
            equal[i] &= !vector_is_null(&candidate, i);
        }
        for (size_t i = 0; i < count; i++)
            found[i] |= equal[i];
    }
    for (size_t i = 0; out->nulls && i < count; i++)
        out->nulls[i] &= !found[i];
    return OK;
}

static status test_membership(const invocation *in, vector *out) {
    ctx *cx = in->cx;
    vector value;
    TRY(evaluate(cx, in->call->args.items[0], in->input, &value));
    if (value.form == FORM_CONSTANT) TRY(vector_flatten(&cx->scratch, &value, &value));
    TRY(vector_new(&cx->scratch, in->call->type, in->count, out));
    TRY(in->call->detail ? look_up(cx, in->call->detail, &value, out) : compare_in_turn(in, &value, out));
    return result_add_nulls(&cx->scratch, value.nulls, out);
}

const function membership_functions[] = {
    {.name = "in",
     .signature = "(value ANY, candidate ANY...) -> BOOLEAN",
     .flags = FN_LAZY | FN_NEVER_FAILS,
     .bind = bind_in,
     .batch = test_membership,
     .doc = "Whether the value equals one of the candidates.",
     .example = "2 IN (1, 2)",
     .result = "true"},
    {0},
};
