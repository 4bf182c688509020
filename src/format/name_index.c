#include "format/name_index.h"

#include <stdlib.h>

static int compare_fields(const void *a, const void *b) {
    str first = (*(const field *const *)a)->name, second = (*(const field *const *)b)->name;
    int order = str_compare_names(first, second);
    return order ? order : str_compare(first, second);
}

static status fail_duplicate(ctx *cx, str name, span at) {
    return fail(cx, ERR_COLUMN_ALREADY_EXISTS, at, "Two columns are named `%.*s`.", STR_ARGS(name));
}

status name_index_create(arena *scope, type owner, name_index *out) {
    out->owner = owner;
    TRY(ALLOCATE(scope, out->sorted, owner.field_count));
    for (size_t i = 0; i < owner.field_count; i++)
        out->sorted[i] = &owner.fields[i];
    qsort((void *)out->sorted, owner.field_count, sizeof *out->sorted, compare_fields);
    return OK;
}

status name_index_find(ctx *cx, const name_index *names, str name, size_t *position) {
    size_t low = 0, count = names->owner.field_count;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (str_compare_names(names->sorted[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *position = NO_FIELD;
    for (; low < count && str_same_name(names->sorted[low]->name, name); low++) {
        if (!names_agree(cx, names->sorted[low]->name, name)) continue;
        if (*position != NO_FIELD) return fail_duplicate(cx, name, NOWHERE);
        *position = (size_t)(names->sorted[low] - names->owner.fields);
    }
    return OK;
}

status refuse_duplicate_names(ctx *cx, field_list fields, span at) {
    name_index names;
    TRY(name_index_create(&cx->scratch, type_struct(fields), &names));
    for (size_t i = 1; i < fields.count; i++)
        if (names_agree(cx, names.sorted[i - 1]->name, names.sorted[i]->name))
            return fail_duplicate(cx, names.sorted[i]->name, at);
    return OK;
}
