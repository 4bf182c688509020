/* hash.c: hash and xxhash64, bit for bit as in Spark, since people store them and bucket by them.
 * Method: each value, and each item of a nested one, is hashed with the hash so far as its seed. NULL changes nothing.
 */
#include "function/function.h"
#include "function/kernel.h"
#include "function/numeric/murmur.h"
#include "value/decimal.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef enum hash_method { HASH_MURMUR, HASH_XXHASH } hash_method;

enum { FIRST_SEED = 42 };

static inline uint64_t hash_bytes(hash_method method, const void *bytes, size_t size, uint64_t seed) {
    return method == HASH_MURMUR ? murmur_hash((str){bytes, size}, (uint32_t)seed) : XXH64(bytes, size, seed);
}

static inline uint64_t hash_int(hash_method method, int32_t value, uint64_t seed) {
    return hash_bytes(method, &value, sizeof value, seed);
}

static inline uint64_t hash_long(hash_method method, int64_t value, uint64_t seed) {
    return hash_bytes(method, &value, sizeof value, seed);
}

/* The shortest big-endian two's complement, as Java's BigInteger gives it. */
static uint64_t hash_big_integer(hash_method method, int128 value, uint64_t seed) {
    uint8_t bytes[sizeof value];
    size_t size = 1;
    while (size < sizeof value && value >> (8 * size - 1) != value >> 127)
        size++;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> (8 * (size - 1 - i)));
    return hash_bytes(method, bytes, size, seed);
}

static uint64_t hash_real(hash_method method, type t, double value, uint64_t seed) {
    double canonical = isnan(value) ? NAN : value + 0.0;
    float single = (float)canonical;
    return t.id == TYPE_FLOAT ? hash_bytes(method, &single, sizeof single, seed)
                              : hash_bytes(method, &canonical, sizeof canonical, seed);
}

static uint64_t hash_nanoseconds(hash_method method, int64_t nanoseconds, uint64_t seed) {
    int64_t microseconds = nanoseconds / 1000 - (nanoseconds % 1000 < 0);
    return hash_int(method, (int32_t)((nanoseconds % 1000 + 1000) % 1000), hash_long(method, microseconds, seed));
}

static uint64_t hash_datum(hash_method method, type t, const datum *value, uint64_t seed) {
    if (value->is_null) return seed;
    if (type_is_nanosecond(t)) return hash_nanoseconds(method, value->integer, seed);
    switch (type_storage(t)) {
    case STORE_INT64: return hash_long(method, datum_order_code(t, value), seed);
    case STORE_INT128: return hash_big_integer(method, value->decimal, seed);
    case STORE_FLOAT:
    case STORE_DOUBLE: return hash_real(method, t, value->real, seed);
    case STORE_BYTES: return hash_bytes(method, value->bytes.data, value->bytes.size, seed);
    case STORE_INTERVAL:
        seed = hash_int(method, value->interval.days, hash_long(method, value->interval.microseconds, seed));
        return hash_int(method, value->interval.months, seed);
    case STORE_LIST:
    case STORE_STRUCT:
        for (size_t i = 0; i < value->count; i++)
            seed = hash_datum(method, type_child(t, t.id == TYPE_STRUCT ? i : 0), &value->items[i], seed);
        return seed;
    default: return hash_int(method, (int32_t)value->integer, seed);
    }
}

/* `layout` is STORE_INT32, STORE_INT64 or STORE_BYTES. The first two are both given as int64_t. */
SPECIALISED void hash_loop(hash_method method, storage layout, const void *values, const uint8_t *nulls, size_t count,
                           uint64_t *restrict hashes) {
    const int64_t *integers = values;
    const str *strings = values;
    for (size_t i = 0; i < count; i++) {
        uint64_t seed = hashes[i], hash;
        if (layout == STORE_BYTES)
            hash = hash_bytes(method, strings[i].data, strings[i].size, seed);
        else
            hash = layout == STORE_INT64 ? hash_long(method, integers[i], seed)
                                         : hash_int(method, (int32_t)integers[i], seed);
        hashes[i] = nulls && nulls[i] ? seed : hash;
    }
}

SPECIALISED status hash_column_by(ctx *cx, hash_method method, const vector *values, uint64_t *hashes) {
    storage layout = type_storage(values->type);
    const int64_t *integers = NULL;
    if (layout <= STORE_INT64 && !type_is_nanosecond(values->type))
        TRY(vector_as_int64(&cx->scratch, values, &integers));
    if (layout == STORE_BYTES) {
        hash_loop(method, STORE_BYTES, values->data, values->nulls, values->count, hashes);
    } else if (integers && layout == STORE_INT64) {
        hash_loop(method, STORE_INT64, integers, values->nulls, values->count, hashes);
    } else if (integers) {
        hash_loop(method, STORE_INT32, integers, values->nulls, values->count, hashes);
    } else {
        for (size_t i = 0; i < values->count; i++) {
            datum value;
            TRY(vector_get(&cx->scratch, values, i, &value));
            hashes[i] = hash_datum(method, values->type, &value, hashes[i]);
        }
    }
    return OK;
}

__attribute__((flatten)) static status hash_column(ctx *cx, hash_method method, const vector *values,
                                                   uint64_t *hashes) {
    return method == HASH_MURMUR ? hash_column_by(cx, HASH_MURMUR, values, hashes)
                                 : hash_column_by(cx, HASH_XXHASH, values, hashes);
}

static status hash_batch(const invocation *in, vector *out) {
    hash_method method = (hash_method)in->call->variant;
    uint64_t *hashes;
    TRY(ALLOCATE(&in->cx->scratch, hashes, in->count));
    for (size_t i = 0; i < in->count; i++)
        hashes[i] = FIRST_SEED;
    for (size_t i = 0; i < in->call->args.count; i++)
        TRY(hash_column(in->cx, method, &in->args[i], hashes));
    *out = (vector){.type = in->call->type, .count = in->count, .data = hashes};
    if (method == HASH_XXHASH) return OK;
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t i = 0; i < in->count; i++)
        ((uint32_t *)out->data)[i] = (uint32_t)hashes[i];
    return OK;
}

static status bind_hash(binding *b) {
    for (size_t i = 0; i < b->call->args.count; i++) {
        type given = bind_arg(b, i)->type;
        bool has_map = type_contains(given, TYPE_MAP);
        if (has_map || type_contains(given, TYPE_VARIANT))
            return fail(b->cx,
                        has_map ? ERR_DATATYPE_MISMATCH__HASH_MAP_TYPE : ERR_DATATYPE_MISMATCH__HASH_VARIANT_TYPE,
                        b->call->at, "Equal values of %s can differ in their bytes, so they have no hash.",
                        type_name(b->cx, given));
    }
    return OK;
}

const function hash_functions[] = {
    {.name = "hash",
     .signature = "(value ANY...) -> INT",
     .flags = FN_NEVER_FAILS,
     .variant = HASH_MURMUR,
     .bind = bind_hash,
     .batch = hash_batch,
     .doc = "The 32-bit Murmur3 hash of the values.",
     .example = "hash(1)",
     .result = "-559580957"},
    {.name = "xxhash64",
     .signature = "(value ANY...) -> BIGINT",
     .flags = FN_NEVER_FAILS,
     .variant = HASH_XXHASH,
     .bind = bind_hash,
     .batch = hash_batch,
     .doc = "The 64-bit xxHash of the values.",
     .example = "xxhash64(1)",
     .result = "-6698625589789238999"},
    {0},
};
