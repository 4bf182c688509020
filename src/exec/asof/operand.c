/* operand.c: 64-bit codes for operands that have none: strings, long decimals, tuples and arrays.
 * Both sides are read first. Decimals that turn out to fit are narrowed, and a tuple of narrow fields is packed.
 * Anything else is ranked by one sort. */
#include "base/pacing.h"
#include "exec/asof/asof.h"
#include "exec/sort/sort.h"

typedef struct coded_operands {
    row_store sides[2]; /* each side's columns, then its operand */
    row_store operands; /* the left's batches, then the right's */
    int64_t **codes;    /* for each batch of `operands` */
    type type;
    struct field_range *ranges; /* for each batch, for each field */
    atomic_bool overflowed;     /* a decimal does not fit */
} coded_operands;

typedef struct field_range {
    int64_t min, max;
    unsigned bits;
} field_range;

static const vector *operand_batch(const coded_operands *all, size_t index) {
    return all->operands.batches.items[index].columns;
}

static status read_side(execution *run, const operand *given, row_store *out, batch_list *operands) {
    expr_list exprs = {0};
    flow *rows;
    TRY(column_references(run->cx, run->scope, given->columns, &exprs));
    TRY(PUSH(run->scope, &exprs, given->time));
    TRY(project_flow(run->scope, given->input, given->columns, exprs, &rows));
    TRY(store_collect(run->cx, run->scope, rows, out));
    for (size_t i = 0; i < out->batches.count; i++) {
        const batch *whole = &out->batches.items[i];
        TRY(PUSH(run->scope, operands, (batch){whole->count, 1, &whole->columns[given->columns.count]}));
    }
    return OK;
}

static void widen(field_range *range, int64_t min, int64_t max) {
    range->min = int64_min(range->min, min);
    range->max = int64_max(range->max, max);
}

static status measure_batch(ctx *cx, void *job, size_t index) {
    const coded_operands *all = job;
    const vector *tuples = operand_batch(all, index);
    for (size_t i = 0; i < all->type.field_count; i++) {
        const int64_t *codes;
        field_range range = {.min = INT64_MAX, .max = INT64_MIN};
        TRY(vector_order_codes(&cx->scratch, &tuples->children[i], &codes));
        for (size_t row = 0; row < tuples->count; row++)
            if (!vector_is_null(tuples, row) && !vector_is_null(&tuples->children[i], row))
                widen(&range, codes[row], codes[row]);
        all->ranges[index * all->type.field_count + i] = range;
    }
    return OK;
}

/* Within a field, 0 is NULL, which sorts first. */
static status pack_batch(ctx *cx, void *job, size_t index) {
    const coded_operands *all = job;
    const vector *tuples = operand_batch(all, index);
    uint64_t *packed = memset(all->codes[index], 0, tuples->count * sizeof *packed);
    for (size_t i = 0; i < all->type.field_count; i++) {
        const int64_t *codes;
        const vector member = tuples->children[i];
        field_range range = all->ranges[i];
        TRY(vector_order_codes(&cx->scratch, &member, &codes));
        for (size_t row = 0; row < member.count; row++)
            packed[row] = packed[row] << range.bits |
                          (vector_is_null(&member, row) ? 0 : (uint64_t)codes[row] - (uint64_t)range.min + 1);
    }
    return OK;
}

static status try_packing(execution *run, coded_operands *all, bool *packed) {
    size_t fields = all->type.field_count, batches = all->operands.batches.count, total_bits = 0;
    *packed = false;
    if (all->type.id != TYPE_STRUCT || batches == 0) return OK;
    for (size_t i = 0; i < fields; i++)
        if (!type_has_order_code(type_child(all->type, i))) return OK;
    TRY(ALLOCATE(run->scope, all->ranges, batches * fields));
    TRY(parallel_for(run->cx, batches, measure_batch, all));
    for (size_t i = fields; i < batches * fields; i++)
        widen(&all->ranges[i % fields], all->ranges[i].min, all->ranges[i].max);
    for (field_range *range = all->ranges; range < all->ranges + fields; range++) {
        uint64_t spread = range->min <= range->max ? (uint64_t)range->max - (uint64_t)range->min : 0;
        range->bits = spread == UINT64_MAX ? 64 : bit_width(spread + 1);
        total_bits += range->bits;
    }
    *packed = total_bits < 64;
    return *packed ? parallel_for(run->cx, batches, pack_batch, all) : OK;
}

static status narrow_batch(ctx *cx, void *job, size_t index) {
    (void)cx;
    coded_operands *all = job;
    const vector decimals = *operand_batch(all, index);
    int64_t *codes = all->codes[index];
    bool fits = true;
    for (size_t row = 0; row < decimals.count; row++) {
        int128 value = ((const int128 *)decimals.data)[row];
        codes[row] = (int64_t)value;
        fits &= codes[row] == value || vector_is_null(&decimals, row);
    }
    if (!fits) all->overflowed = true;
    return fits ? OK : STOP;
}

static status try_narrowing(execution *run, coded_operands *all, bool *narrowed) {
    TRY(parallel_for(run->cx, all->operands.batches.count, narrow_batch, all));
    *narrowed = !all->overflowed;
    return OK;
}

static status rank_operands(execution *run, coded_operands *all) {
    arena *temporary;
    sorted_rows sorted;
    TRY(arena_children(run->scope, 1, &temporary));
    TRY(sort_rows_and_find_ties(run->cx, temporary, &all->operands, &(sort_column){.nulls_first = true}, 1, &sorted));
    int64_t code = 0;
    for (size_t i = 0; i < all->operands.row_count; i++) {
        code += sorted.equal_keys[i] == 0;
        all->codes[ref_batch(sorted.refs[i])][ref_row(sorted.refs[i])] = code;
        TRY(check_interrupt_at(run->cx, i));
    }
    arena_free(temporary);
    return OK;
}

static status replace_operand(execution *run, const row_store *rows, int64_t *const *codes, operand *out) {
    column coded = new_column(run->cx, out->time->name, type_of(TYPE_BIGINT));
    for (size_t i = 0; i < rows->batches.count; i++) {
        vector *values = &rows->batches.items[i].columns[out->columns.count];
        *values = (vector){.type = coded.type, .count = values->count, .data = codes[i], .nulls = values->nulls};
    }
    column_list columns = {0};
    TRY(columns_append(run->scope, &columns, out->columns));
    TRY(PUSH(run->scope, &columns, coded));
    out->columns = columns;
    TRY(expr_column(run->cx, run->scope, coded, out->time->at, &out->time));
    return store_scan(run->cx, run->scope, rows, &out->input);
}

status encode_operands(execution *run, operand *left, operand *right) {
    coded_operands all = {.type = left->time->type};
    batch_list operands = {0};
    TRY(read_side(run, left, &all.sides[0], &operands));
    TRY(read_side(run, right, &all.sides[1], &operands));
    TRY(store_create(run->cx, run->scope, operands, &all.operands));
    TRY(ALLOCATE(run->scope, all.codes, operands.count));
    for (size_t i = 0; i < operands.count; i++)
        TRY(ALLOCATE(run->scope, all.codes[i], operands.items[i].count));
    bool are_coded;
    TRY((all.type.id == TYPE_DECIMAL ? try_narrowing : try_packing)(run, &all, &are_coded));
    if (!are_coded) TRY(rank_operands(run, &all));
    TRY(replace_operand(run, &all.sides[0], all.codes, left));
    return replace_operand(run, &all.sides[1], all.codes + all.sides[0].batches.count, right);
}
