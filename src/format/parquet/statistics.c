#include "format/parquet/statistics.h"

#include "format/parquet/convert.h"

#include <math.h>

/* Writers that state no order compared as signed numbers or signed bytes. */
static bool signed_order_is_right(const parquet_leaf *leaf) {
    return leaf->physical < PHYSICAL_BYTES && !leaf->meaning.is_unsigned;
}

/* INT96 has no order, and widely used writers have compared decimals in bytes wrongly. */
static bool has_trusted_order(const parquet_file *parquet, const parquet_leaf *leaf) {
    if (leaf->physical == PHYSICAL_INT96 || leaf->type.id == TYPE_VOID) return false;
    if (leaf->physical >= PHYSICAL_BYTES && type_storage(leaf->type) != STORE_BYTES) return false;
    if (leaf->index >= parquet->metadata.column_orders.count) return signed_order_is_right(leaf);
    return thrift_has(parquet->metadata.column_orders.items[leaf->index].present, TYPE_ORDER_ID);
}

static bool pick_limits(const chunk_statistics *statistics, const parquet_leaf *leaf, str limits[2]) {
    if (thrift_has(statistics->present, MIN_ID) && thrift_has(statistics->present, MAX_ID)) {
        limits[0] = statistics->min;
        limits[1] = statistics->max;
        return true;
    }
    limits[0] = statistics->signed_min;
    limits[1] = statistics->signed_max;
    return signed_order_is_right(leaf);
}

/* Gives NULL for a limit that is malformed or beyond the type. */
static status decode_limit(ctx *cx, const parquet_leaf *leaf, type target, str limit, datum *out) {
    *out = NULL_DATUM;
    if (leaf->physical >= PHYSICAL_BYTES) {
        /* The format lets a writer shorten a string only so that it still bounds the others. */
        *out = (datum){.bytes = limit};
        return OK;
    }
    if (limit.size != leaf->width || (leaf->physical == PHYSICAL_BOOLEAN && (uint8_t)limit.data[0] > 1)) return OK;
    str aligned;
    vector value;
    TRY(str_copy(&cx->scratch, limit, &aligned));
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = leaf_convert(cx, &cx->scratch, leaf, target, aligned.data, 1, &value);
    cx->quiet = was_quiet;
    if (outcome == OK) *out = vector_scalar(&value, 0);
    return status_is_about_data(outcome) ? OK : outcome;
}

status statistics_find_bounds(ctx *cx, arena *scope, const parquet_file *parquet, const chunk_statistics *statistics,
                              const parquet_leaf *leaf, type target, const bounds **out) {
    *out = NULL;
    str limits[2];
    if (!leaf_reads_as(leaf, target) || !has_trusted_order(parquet, leaf) || !pick_limits(statistics, leaf, limits))
        return OK;
    bounds found;
    arena_mark mark = arena_save(&cx->scratch);
    TRY(decode_limit(cx, leaf, target, limits[0], &found.min));
    TRY(decode_limit(cx, leaf, target, limits[1], &found.max));
    arena_rewind(&cx->scratch, mark);
    if (found.min.is_null || found.max.is_null || datum_compare(target, &found.min, &found.max) > 0) return OK;
    if (type_is_floating(leaf->type)) {
        /* Limits leave NaN out, which SQL puts above every number. One that is NaN was computed wrongly. */
        if (isnan(found.max.real)) return OK;
        if (!thrift_has(statistics->present, NAN_COUNT_ID) || statistics->nan_count != 0) found.max.real = NAN;
    }
    bounds *kept;
    TRY(NEW(scope, kept, 1));
    *kept = found;
    *out = kept;
    return OK;
}

status chunk_find_bounds(ctx *cx, arena *scope, const parquet_file *parquet, const row_group *group,
                         const parquet_leaf *leaf, type target, const bounds **out) {
    const chunk_statistics *statistics = &group->chunks.items[leaf->index].metadata.statistics;
    return statistics_find_bounds(cx, scope, parquet, statistics, leaf, target, out);
}
