#include "exec/expr_lists.h"

status find_or_append_expr(arena *scope, expr *wanted, expr_list *list, size_t *position) {
    enum { MOST_SEARCHED = 512 }; /* past them, computing a value twice costs less than looking for it */
    for (*position = 0; *position < size_min(list->count, MOST_SEARCHED); ++*position)
        if (expr_equal(list->items[*position], wanted) && expr_is_deterministic(wanted)) return OK;
    *position = list->count;
    return PUSH(scope, list, wanted);
}

status store_sort_key(arena *scope, sort_key key, expr_list *list, sort_column *out) {
    *out = (sort_column){.descending = key.descending, .nulls_first = key.nulls_first};
    return find_or_append_expr(scope, key.key, list, &out->column);
}
