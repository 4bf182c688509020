/* array_order.c: sorts arrays, always stably, and finds their least and greatest elements. */
#include "base/pacing.h"
#include "column/word_sort.h"
#include "function/collection/element_type.h"
#include "function/collection/lambda.h"
#include "function/comparison.h"

enum { SHORT_RUN = 16 };

/* Compares elements that are not NULL: by their order codes if they have any, or else as datums. */
typedef struct ordering {
    const vector *elements;
    const int64_t *codes;
    const datum *values;
    bool descending;
} ordering;

static status ordering_create(ctx *cx, const vector *elements, bool descending, ordering *out) {
    *out = (ordering){.elements = elements, .descending = descending};
    if (type_has_order_code(elements->type)) return vector_order_codes(&cx->scratch, elements, &out->codes);
    datum *values;
    TRY(ALLOCATE(&cx->scratch, values, elements->count));
    for (size_t at = 0; at < elements->count; at++) {
        TRY(check_interrupt_at(cx, at));
        TRY(vector_get(&cx->scratch, elements, at, &values[at]));
    }
    out->values = values;
    return OK;
}

static inline bool comes_before(const ordering *order, uint32_t a, uint32_t b) {
    uint32_t lesser = order->descending ? b : a, greater = order->descending ? a : b;
    if (order->codes) return order->codes[lesser] < order->codes[greater];
    return datum_compare(order->elements->type, &order->values[lesser], &order->values[greater]) < 0;
}

static void insertion_sort(const ordering *order, uint32_t *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint32_t moved = rows[i];
        size_t place = i;
        for (; place > 0 && comes_before(order, moved, rows[place - 1]); place--)
            rows[place] = rows[place - 1];
        rows[place] = moved;
    }
}

static status merge_sort(ctx *cx, const ordering *order, uint32_t *rows, size_t count, uint32_t *spare) {
    if (count <= SHORT_RUN) {
        insertion_sort(order, rows, count);
        return OK;
    }
    size_t half = count / 2;
    TRY(merge_sort(cx, order, rows, half, spare));
    TRY(merge_sort(cx, order, rows + half, count - half, spare));
    memcpy(spare, rows, half * sizeof *rows);
    for (size_t left = 0, right = half, next = 0; left < half; next++) {
        TRY(check_interrupt_at(cx, next));
        bool takes_right = right < count && comes_before(order, rows[right], spare[left]);
        rows[next] = takes_right ? rows[right] : spare[left];
        right += takes_right;
        left += !takes_right;
    }
    return OK;
}

static status radix_sort(ctx *cx, const ordering *order, uint32_t *rows, size_t count) {
    arena_mark mark = arena_save(&cx->scratch);
    sort_item *items;
    TRY(ALLOCATE(&cx->scratch, items, count));
    for (size_t i = 0; i < count; i++) {
        TRY(check_interrupt_at(cx, i));
        int64_t code = order->codes[rows[i]];
        items[i] = (sort_item){word_of_code(order->descending ? ~code : code), rows[i]};
    }
    TRY(sort_many_by_word(cx, items, count));
    for (size_t i = 0; i < count; i++)
        rows[i] = items[i].ref;
    arena_rewind(&cx->scratch, mark);
    return OK;
}

typedef struct sorting {
    ordering order;
    bool nulls_first;
    uint32_t *spare;
} sorting;

static void pick_where_null(picker *p, list_range range, bool is_null) {
    for (uint32_t at = range.start; at < range.start + range.count; at++)
        if (vector_is_null(p->lists->children, at) == is_null) pick(p, at);
}

static status pick_sorted(picker *p, size_t row) {
    const sorting *how = p->state;
    list_range range = list_at(p->lists, row);
    bool has_nulls = p->lists->children->nulls;
    TRY(pick_reserve(p, range.count));
    if (has_nulls && how->nulls_first) pick_where_null(p, range, true);
    size_t start = p->count;
    pick_where_null(p, range, false);
    size_t count = p->count - start;
    TRY(how->order.codes && count > SHORT_RUN ? radix_sort(p->in->cx, &how->order, p->rows + start, count)
                                              : merge_sort(p->in->cx, &how->order, p->rows + start, count, how->spare));
    if (has_nulls && !how->nulls_first) pick_where_null(p, range, true);
    return OK;
}

static status sort_lists(const invocation *in, const vector *list, bool descending, bool nulls_first, vector *out) {
    vector trimmed;
    sorting how = {.nulls_first = nulls_first};
    TRY(list_trim(in->cx, list, &trimmed));
    TRY(ordering_create(in->cx, trimmed.children, descending, &how.order));
    TRY(ALLOCATE(&in->cx->scratch, how.spare, trimmed.children->count));
    return pick_lists(in, &trimmed, pick_sorted, &how, out);
}

static status bind_sort_array(binding *b) {
    TRY(bind_require_order(b, type_child(b->call->type, 0)));
    TRY(bind_default_arg(b, 1, TYPE_BOOLEAN, (datum){.integer = true}));
    datum unused;
    if (bind_arg(b, 1)->type.id > TYPE_BOOLEAN) return bind_fail_arg_type(b, 1, "BOOLEAN");
    return bind_constant_arg(b, 1, &unused);
}

static status sort_array(const invocation *in, vector *out) {
    bool ascending = vector_scalar(&in->args[1], 0).integer;
    return sort_lists(in, in->args, !ascending, ascending, out);
}

static status comparator_parameters(binding *b, size_t index, field_list *out) {
    if (index == 0) return OK;
    TRY(add_element_types(b, 0, TYPE_ARRAY, out));
    return add_element_types(b, 0, TYPE_ARRAY, out);
}

static status bind_array_sort(binding *b) {
    if (b->call->args.count == 2) {
        if (bind_arg(b, 1)->type.id == TYPE_INT) return OK;
        return fail(b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_RETURN_TYPE, b->call->at,
                    "A comparator must give INT, not %s.", type_name(b->cx, bind_arg(b, 1)->type));
    }
    TRY(bind_require_order(b, type_child(b->call->type, 0)));
    /* Spark spells its default comparator out in the column's name. */
#define P LAMBDA_PARAMETER_NAME
    return str_format(b->scope, &b->call->name,
                      "array_sort(%.*s, lambdafunction((IF(((" P " IS NULL) AND (" P " IS NULL)), 0, (IF((" P
                      " IS NULL), 1, (IF((" P " IS NULL), -1, (IF((" P " < " P "), -1, (IF((" P " > " P
                      "), 1, 0)))))))))), " P ", " P "))",
                      STR_ARGS(bind_arg(b, 0)->name));
#undef P
}

/* Two neighbouring sorted runs that are being merged: [left, middle) and [right, end). */
typedef struct merge {
    uint32_t owner, left, middle, right, end, next;
} merge;

/* A batch of the merges of one pass over all the arrays. They move in step, so that the comparator sees vectors. */
typedef struct merge_pass {
    uint32_t *from, *to;
    merge *merges;
    size_t count;
} merge_pass;

static status compare_heads(const invocation *in, const vector *elements, const merge_pass *pass, vector *out) {
    arena *scope = &in->cx->scratch;
    uint32_t *owners, *later, *earlier;
    vector arguments[2];
    TRY(ALLOCATE(scope, owners, pass->count));
    TRY(ALLOCATE(scope, later, pass->count));
    TRY(ALLOCATE(scope, earlier, pass->count));
    for (size_t i = 0; i < pass->count; i++) {
        owners[i] = pass->merges[i].owner;
        later[i] = pass->from[pass->merges[i].right];
        earlier[i] = pass->from[pass->merges[i].left];
    }
    TRY(vector_take(scope, elements, later, pass->count, &arguments[0]));
    TRY(vector_take(scope, elements, earlier, pass->count, &arguments[1]));
    TRY(lambda_apply(in, in->call->args.items[1], arguments, owners, pass->count, out));
    if (!out->nulls || !memchr(out->nulls, 1, out->count)) return OK;
    return fail(
        in->cx, ERR_COMPARATOR_RETURNS_NULL, in->call->at,
        "The comparator gave NULL. It must give a negative number, 0 or a positive number for any two elements.");
}

/* `to` starts as a copy of `from`, so what is left of a right run is in its place already. */
static void advance_merges(merge_pass *pass, const int32_t *comparisons) {
    size_t unfinished = 0;
    for (size_t i = 0; i < pass->count; i++) {
        merge m = pass->merges[i];
        pass->to[m.next++] = pass->from[comparisons[i] < 0 ? m.right++ : m.left++];
        if (m.left < m.middle && m.right < m.end)
            pass->merges[unfinished++] = m;
        else
            memcpy(pass->to + m.next, pass->from + m.left, (m.middle - m.left) * sizeof *pass->to);
    }
    pass->count = unfinished;
}

static status finish_merges(const invocation *in, const vector *elements, merge_pass *pass) {
    while (pass->count > 0) {
        arena_mark mark = arena_save(&in->cx->scratch);
        vector comparisons;
        TRY(compare_heads(in, elements, pass, &comparisons));
        advance_merges(pass, comparisons.data);
        arena_rewind(&in->cx->scratch, mark);
    }
    return OK;
}

static status merge_runs(const invocation *in, const vector *packed, uint32_t run, merge_pass *pass) {
    for (uint32_t row = 0; row < packed->count; row++) {
        list_range range = list_at(packed, row);
        uint32_t row_end = range.start + range.count;
        for (uint32_t left = range.start; left + run < row_end; left += 2 * run) {
            uint32_t middle = left + run, end = (uint32_t)size_min(middle + run, row_end);
            memcpy(pass->from + left, pass->to + left, (end - left) * sizeof *pass->to);
            pass->merges[pass->count++] = (merge){row, left, middle, middle, end, left};
            if (pass->count == MAX_BATCH_ROWS) TRY(finish_merges(in, packed->children, pass));
        }
    }
    return finish_merges(in, packed->children, pass);
}

static status sort_by_comparator(const invocation *in, const vector *packed, vector *out) {
    arena *scope = &in->cx->scratch;
    size_t total = packed->children->count, longest = 0;
    merge_pass pass = {0};
    vector sorted;
    TRY(ALLOCATE(scope, pass.from, total));
    TRY(ALLOCATE(scope, pass.to, total));
    TRY(ALLOCATE(scope, pass.merges, size_min(total, MAX_BATCH_ROWS)));
    for (uint32_t at = 0; at < total; at++) {
        TRY(check_interrupt_at(in->cx, at));
        pass.to[at] = at;
    }
    for (size_t row = 0; row < packed->count; row++)
        longest = size_max(longest, list_at(packed, row).count);
    for (uint32_t run = 1; run < longest; run *= 2)
        TRY(merge_runs(in, packed, run, &pass));
    TRY(vector_take(scope, packed->children, pass.to, total, &sorted));
    return list_with_children(in->cx, in->call->type, packed, &sorted, out);
}

static status array_sort(const invocation *in, vector *out) {
    vector list;
    TRY(evaluate_packed_list(in, 0, &list));
    if (in->call->args.count == 2) return sort_by_comparator(in, &list, out);
    invocation present = invocation_skipping(in, list.nulls);
    return sort_lists(&present, &list, false, false, out);
}

static status bind_extreme(binding *b) {
    b->call->type = type_child(bind_arg(b, 0)->type, 0);
    return bind_require_order(b, b->call->type);
}

/* The call's variant is true for the greatest. */
static status find_extreme(const invocation *in, vector *out) {
    vector list;
    ordering order;
    uint32_t *best;
    TRY(list_trim(in->cx, in->args, &list));
    TRY(ordering_create(in->cx, list.children, in->call->variant, &order));
    TRY(ALLOCATE(&in->cx->scratch, best, in->count));
    for (size_t row = 0; row < in->count; row++) {
        list_range range = list_at(&list, row);
        uint32_t found = NO_ROW;
        for (uint32_t at = range.start; at < range.start + range.count; at++)
            if (!vector_is_null(list.children, at) && (found == NO_ROW || comes_before(&order, at, found))) found = at;
        best[row] = found;
    }
    return vector_take_or_null(&in->cx->scratch, list.children, best, in->count, out);
}

const function array_order_functions[] = {
    {.name = "sort_array",
     .signature = "(array ARRAY, ascending ANY?) -> array",
     .flags = FN_STRICT,
     .bind = bind_sort_array,
     .batch = sort_array,
     .doc = "The elements in ascending order with NULL first, or, given false, in descending order with NULL last.",
     .example = "sort_array(array(6, NULL, 5))",
     .result = "[NULL, 5, 6]"},
    {.name = "array_sort",
     .signature = "(array ARRAY, comparator LAMBDA?) -> array",
     .flags = FN_LAZY,
     .bind = bind_array_sort,
     .lambda_types = comparator_parameters,
     .batch = array_sort,
     .doc = "The elements in ascending order with NULL last, or in the order of a comparator, which gives a negative "
            "INT when its first argument goes first.",
     .example = "array_sort(array(5, 7, 6), (a, b) -> b - a)",
     .result = "[7, 6, 5]"},
    {.name = "array_min",
     .signature = "(array ARRAY) -> the element",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = false,
     .bind = bind_extreme,
     .batch = find_extreme,
     .doc = "The least element that is not NULL.",
     .example = "array_min(array(6, NULL, 5))",
     .result = "5"},
    {.name = "array_max",
     .signature = "(array ARRAY) -> the element",
     .flags = FN_STRICT | FN_NEVER_FAILS,
     .variant = true,
     .bind = bind_extreme,
     .batch = find_extreme,
     .doc = "The greatest element that is not NULL. NaN is greater than any number.",
     .example = "array_max(array(6, NULL, 5))",
     .result = "6"},
    {0},
};
