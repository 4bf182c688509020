/* bitmaps.c: aggregates that build and combine bitmaps. A state is the bitmap itself. */
#include "function/misc/bitmaps.h"
#include "function/aggregate/aggregate.h"

enum { BITMAP_BYTES = BUCKET_BITS / 8 };

/* A call's variant. An intersection is held as the union of the complements, so that zeros still mean no rows. */
enum { HELD_PLAIN = 0, HELD_INVERTED = 0xFF };

static status set_bit(const aggregation *in, void *state, const aggregate_row *row) {
    int64_t position = row->operands->integer;
    if (position < 0 || position >= BUCKET_BITS)
        return fail(in->cx, ERR_INVALID_BITMAP_POSITION, in->call->at, "A bitmap has positions 0 to %d, not %lld.",
                    BUCKET_BITS - 1, (long long)position);
    uint8_t *bits = state;
    bits[position / 8] |= (uint8_t)(1 << position % 8);
    return OK;
}

static status add_bitmap(const aggregation *in, void *state, const aggregate_row *row) {
    str given = row->operands->bytes;
    uint8_t *bits = state;
    for (size_t i = 0; i < BITMAP_BYTES; i++) {
        uint8_t byte = i < given.size ? (uint8_t)given.data[i] : 0;
        bits[i] |= byte ^ (uint8_t)in->call->variant;
    }
    return OK;
}

static void merge_bitmaps(const aggregation *in, void *into, const void *from) {
    (void)in;
    uint8_t *bits = into;
    const uint8_t *others = from;
    for (size_t i = 0; i < BITMAP_BYTES; i++)
        bits[i] |= others[i];
}

static status finish_bitmap(const aggregation *in, void *state, datum *out) {
    const uint8_t *bits = state;
    uint8_t *result;
    TRY(ALLOCATE(&in->cx->scratch, result, BITMAP_BYTES));
    for (size_t i = 0; i < BITMAP_BYTES; i++)
        result[i] = bits[i] ^ (uint8_t)in->call->variant;
    *out = (datum){.bytes = {(const char *)result, BITMAP_BYTES}};
    return OK;
}

static const aggregate_methods construct_methods = {.state_size = BITMAP_BYTES,
                                                    .archive = archive_plain_state,
                                                    .add = set_bit,
                                                    .merge = merge_bitmaps,
                                                    .finish = finish_bitmap};
static const aggregate_methods combine_methods = {.state_size = BITMAP_BYTES,
                                                  .archive = archive_plain_state,
                                                  .add = add_bitmap,
                                                  .merge = merge_bitmaps,
                                                  .finish = finish_bitmap};

const function bitmap_aggregates[] = {
    {AGGREGATE("bitmap_construct_agg", construct_methods), .signature = "(position BIGINT) -> BINARY",
     .flags = FN_STRICT, .variant = HELD_PLAIN, .doc = "A bitmap in which these positions are set.",
     .example = "bitmap_count(bitmap_construct_agg(id % 3)) FROM range(9)", .result = "3"},
    {AGGREGATE("bitmap_or_agg", combine_methods), .signature = "(bitmap BINARY!) -> BINARY", .flags = FN_STRICT,
     .variant = HELD_PLAIN, .doc = "The bits that are set in any of the bitmaps.",
     .example = "bitmap_count(bitmap_or_agg(b)) FROM VALUES (X'03'), (X'06') AS t(b)", .result = "3"},
    {AGGREGATE("bitmap_and_agg", combine_methods), .signature = "(bitmap BINARY!) -> BINARY", .flags = FN_STRICT,
     .variant = HELD_INVERTED, .doc = "The bits that are set in all of the bitmaps.",
     .example = "bitmap_count(bitmap_and_agg(b)) FROM VALUES (X'03'), (X'06') AS t(b)", .result = "1"},
    {0},
};
