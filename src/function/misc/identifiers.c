/* identifiers.c: functions that give each row a value of its own. */
#include "base/system.h"
#include "function/call_state.h"
#include "function/numeric/random.h"
#include "function/string/support.h"

#include <nettle/aes.h>

enum { ROW_NUMBER_BITS = 33 };

typedef struct row_counter {
    size_t morsel;
    int64_t next;
} row_counter;

/* As Spark puts the partition in the high bits, this puts the morsel there, so ids rise in the order of the rows. */
static status row_ids(const invocation *in, vector *out) {
    row_counter *counter;
    TRY(call_state_of(in, sizeof *counter, (void **)&counter));
    if (counter->morsel != in->cx->morsel)
        *counter = (row_counter){in->cx->morsel, (int64_t)(in->cx->morsel << ROW_NUMBER_BITS)};
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    for (size_t i = 0; i < in->count; i++)
        ((int64_t *)out->data)[i] = counter->next++;
    return OK;
}

/* The seeded generator has only 64 bits of state, too few for ids that must never repeat, and the system's is slow.
 * So these are row numbers, encrypted under a key that the system gives for this batch. */
static status uuids(const invocation *in, vector *out) {
    arena *scratch = &in->cx->scratch;
    uint8_t key[AES128_KEY_SIZE], *blocks;
    struct aes128_ctx cipher;
    TRY(random_bytes(in->cx, key, sizeof key));
    TRY(NEW(scratch, blocks, in->count * UUID_SIZE));
    for (size_t i = 0; i < in->count; i++)
        memcpy(blocks + i * UUID_SIZE, &i, sizeof i);
    aes128_set_encrypt_key(&cipher, key);
    aes128_encrypt(&cipher, in->count * UUID_SIZE, blocks, blocks);
    TRY(vector_new(scratch, in->call->type, in->count, out));
    for (size_t i = 0; i < in->count; i++)
        TRY(uuid_of_random_bytes(scratch, blocks + i * UUID_SIZE, (str *)out->data + i));
    return OK;
}

static status bind_randstr(binding *b) {
    datum length;
    TRY(bind_constant_arg(b, 0, &length));
    if (!length.is_null && length.integer < 0)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, bind_arg(b, 0)->at,
                    "A length cannot be negative.");
    return bind_random_seed(b, 1);
}

static status randstr(const invocation *in, const datum *args, datum *out) {
    static const char alphabet[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    random_stream *stream;
    char *bytes;
    TRY(random_stream_of(in, &stream));
    TRY(allocate_result(in, args[0].is_null ? 0 : (size_t)args[0].integer, out, &bytes));
    for (size_t i = 0; i < out->bytes.size; i++) {
        int32_t draw = (int32_t)random_bits(stream, 32) % (int32_t)strlen(alphabet);
        bytes[i] = alphabet[draw < 0 ? -draw : draw];
    }
    return OK;
}

const function identifier_functions[] = {
    {.name = "monotonically_increasing_id",
     .signature = "() -> BIGINT",
     .flags = FN_NONDETERMINISTIC | FN_NEVER_FAILS,
     .batch = row_ids,
     .doc = "A number that rises from row to row, with gaps.",
     .example = "monotonically_increasing_id()",
     .result = "0"},
    {.name = "uuid",
     .signature = "() -> STRING",
     .flags = FN_NONDETERMINISTIC,
     .batch = uuids,
     .doc = "A random UUID.",
     .example = "length(uuid())",
     .result = "36"},
    {.name = "randstr",
     .signature = "(length INT, seed ANY?) -> STRING",
     .flags = FN_NONDETERMINISTIC,
     .bind = bind_randstr,
     .row = randstr,
     .doc = "Random letters and digits.",
     .example = "randstr(5, 1)",
     .result = "fYxVf"},
    {0},
};
