/* aes.c: AES in Spark's layout, from Nettle: the initialisation vector, the ciphertext, then GCM's tag. */
#include "base/system.h"
#include "function/string/support.h"

#include <nettle/aes.h>
#include <nettle/cbc.h>
#include <nettle/gcm.h>
#include <nettle/memops.h>
#include <nettle/nettle-meta.h>

typedef enum aes_mode { MODE_ECB, MODE_CBC, MODE_GCM } aes_mode;

typedef struct cipher {
    const struct nettle_cipher *kind;
    union {
        struct aes128_ctx small;
        struct aes192_ctx medium;
        struct aes256_ctx large;
    } keys;
    aes_mode mode;
    size_t vector_bytes;
    str associated;
} cipher;

enum { ARG_INPUT, ARG_KEY, ARG_MODE, ARG_PADDING, ARG_VECTOR };

/* The variant is the number of arguments, the last of which is the associated data. */
static status bind_aes(binding *b) {
    TRY(bind_default_string(b, ARG_MODE, STR("GCM")));
    TRY(bind_default_string(b, ARG_PADDING, STR("DEFAULT")));
    for (size_t i = ARG_VECTOR; i < (size_t)b->call->variant; i++)
        TRY(bind_default_string(b, i, STR("")));
    return OK;
}

static status choose_mode(const invocation *in, str name, str padding, cipher *out) {
    static const char *const names[] = {"ECB", "CBC", "GCM"}, *const paddings[] = {"PKCS", "PKCS", "NONE"};
    static const size_t vector_sizes[] = {0, AES_BLOCK_SIZE, GCM_IV_SIZE};
    for (aes_mode mode = MODE_ECB; mode <= MODE_GCM; mode++) {
        if (!str_is(name, names[mode]) || (!str_is(padding, "DEFAULT") && !str_is(padding, paddings[mode]))) continue;
        out->mode = mode;
        out->vector_bytes = vector_sizes[mode];
        return OK;
    }
    return fail(in->cx, ERR_UNSUPPORTED_FEATURE__AES_MODE, in->call->at,
                "AES takes ECB or CBC with PKCS padding, or GCM with NONE, but not %.*s with %.*s.", STR_ARGS(name),
                STR_ARGS(padding));
}

static status prepare_cipher(const invocation *in, const datum *args, bool encrypting, cipher *out) {
    static const struct nettle_cipher *const kinds[] = {&nettle_aes128, &nettle_aes192, &nettle_aes256};
    str key = args[ARG_KEY].bytes;
    *out = (cipher){.associated = args[in->call->variant - 1].bytes};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i]->key_size == key.size) out->kind = kinds[i];
    if (!out->kind)
        return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__AES_KEY_LENGTH, in->call->at,
                    "An AES key has 16, 24 or 32 bytes, not %zu.", key.size);
    TRY(choose_mode(in, args[ARG_MODE].bytes, args[ARG_PADDING].bytes, out));
    if (out->associated.size > 0 && out->mode != MODE_GCM)
        return fail(in->cx, ERR_UNSUPPORTED_FEATURE__AES_MODE_AAD, in->call->at, "Only GCM takes associated data.");
    if (encrypting || out->mode == MODE_GCM)
        out->kind->set_encrypt_key(&out->keys, (const uint8_t *)key.data);
    else
        out->kind->set_decrypt_key(&out->keys, (const uint8_t *)key.data);
    return OK;
}

/* Works on `bytes` in place. */
static void run_gcm(const cipher *c, bool encrypting, const uint8_t *vector, uint8_t *bytes, size_t size,
                    uint8_t *tag) {
    struct gcm_key key;
    struct gcm_ctx state;
    gcm_set_key(&key, &c->keys, c->kind->encrypt);
    gcm_set_iv(&state, &key, GCM_IV_SIZE, vector);
    if (c->associated.size) gcm_update(&state, &key, c->associated.size, (const uint8_t *)c->associated.data);
    if (encrypting)
        gcm_encrypt(&state, &key, &c->keys, c->kind->encrypt, size, bytes, bytes);
    else
        gcm_decrypt(&state, &key, &c->keys, c->kind->encrypt, size, bytes, bytes);
    gcm_digest(&state, &key, &c->keys, c->kind->encrypt, GCM_DIGEST_SIZE, tag);
}

static status choose_vector(const invocation *in, const cipher *c, str given, uint8_t *vector) {
    if (given.size > 0 && c->mode == MODE_ECB)
        return fail(in->cx, ERR_UNSUPPORTED_FEATURE__AES_MODE_IV, in->call->at, "ECB takes no initialisation vector.");
    if (given.size > 0 && given.size != c->vector_bytes)
        return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__AES_IV_LENGTH, in->call->at,
                    "This mode's initialisation vector has %zu bytes, not %zu.", c->vector_bytes, given.size);
    put_bytes((char *)vector, given);
    return given.size == c->vector_bytes ? OK : random_bytes(in->cx, vector, c->vector_bytes);
}

static status encrypt_value(const invocation *in, const datum *args, datum *out) {
    cipher c;
    uint8_t vector[AES_BLOCK_SIZE];
    TRY(prepare_cipher(in, args, true, &c));
    TRY(choose_vector(in, &c, args[ARG_VECTOR].bytes, vector));
    str plain = args[ARG_INPUT].bytes;
    size_t tail = c.mode == MODE_GCM ? GCM_DIGEST_SIZE : AES_BLOCK_SIZE - plain.size % AES_BLOCK_SIZE;
    char *result;
    TRY(allocate_result(in, c.vector_bytes + plain.size + tail, out, &result));
    uint8_t *body = (uint8_t *)put_bytes(result, (str){(const char *)vector, c.vector_bytes});
    memset(put_bytes((char *)body, plain), (int)tail, tail);
    if (c.mode == MODE_GCM) run_gcm(&c, true, vector, body, plain.size, body + plain.size);
    if (c.mode == MODE_ECB) c.kind->encrypt(&c.keys, plain.size + tail, body, body);
    if (c.mode == MODE_CBC)
        cbc_encrypt(&c.keys, c.kind->encrypt, AES_BLOCK_SIZE, vector, plain.size + tail, body, body);
    return OK;
}

/* Gives the size of the tag or padding that follows the plain text, or 0 if that is wrong. */
static size_t decrypt_in_place(const cipher *c, uint8_t *vector, uint8_t *body, size_t size) {
    if (c->mode == MODE_GCM) {
        uint8_t tag[GCM_DIGEST_SIZE];
        run_gcm(c, false, vector, body, size - sizeof tag, tag);
        return memeql_sec(tag, body + size - sizeof tag, sizeof tag) ? sizeof tag : 0;
    }
    if (size % AES_BLOCK_SIZE != 0) return 0;
    if (c->mode == MODE_ECB) c->kind->decrypt(&c->keys, size, body, body);
    if (c->mode == MODE_CBC) cbc_decrypt(&c->keys, c->kind->decrypt, AES_BLOCK_SIZE, vector, size, body, body);
    size_t padding = body[size - 1];
    for (size_t i = 1; i <= padding; i++)
        if (i > AES_BLOCK_SIZE || body[size - i] != padding) return 0;
    return padding;
}

static status decrypt_value(const invocation *in, const datum *args, datum *out) {
    cipher c;
    TRY(prepare_cipher(in, args, false, &c));
    str sealed;
    TRY(str_copy(&in->cx->scratch, args[ARG_INPUT].bytes, &sealed));
    uint8_t *bytes = (uint8_t *)sealed.data;
    size_t tail = 0;
    if (sealed.size >= c.vector_bytes + AES_BLOCK_SIZE)
        tail = decrypt_in_place(&c, bytes, bytes + c.vector_bytes, sealed.size - c.vector_bytes);
    if (tail == 0)
        return fail(in->cx, ERR_INVALID_PARAMETER_VALUE__AES_CRYPTO_ERROR, in->call->at,
                    "The value was not encrypted with this key and mode, or has been changed.");
    out->bytes = str_slice(sealed, c.vector_bytes, sealed.size - tail);
    return OK;
}

const function aes_functions[] = {
    {.name = "aes_encrypt",
     .signature = "(input BINARY, key BINARY, mode STRING?, padding STRING?, iv BINARY?, aad BINARY?) -> BINARY",
     .flags = FN_STRICT | FN_SALTED,
     .variant = 6,
     .bind = bind_aes,
     .row = encrypt_value,
     .doc = "Encrypts in GCM, which is the default, CBC or ECB. Without an `iv`, each value gets a random one.",
     .example = "length(aes_encrypt('bid', '0123456789abcdef'))",
     .result = "31"},
    {.name = "aes_decrypt",
     .signature = "(input BINARY, key BINARY, mode STRING?, padding STRING?, aad BINARY?) -> BINARY",
     .flags = FN_STRICT,
     .variant = 5,
     .bind = bind_aes,
     .row = decrypt_value,
     .doc = "Undoes aes_encrypt.",
     .example = "aes_decrypt(aes_encrypt(X'01', '0123456789abcdef'), '0123456789abcdef')",
     .result = "[01]"},
    {.name = "try_aes_decrypt",
     .signature = "(input BINARY, key BINARY, mode STRING?, padding STRING?, aad BINARY?) -> BINARY",
     .flags = FN_STRICT | FN_TRY | FN_NEVER_FAILS,
     .variant = 5,
     .bind = bind_aes,
     .row = decrypt_value,
     .doc = "As aes_decrypt, but NULL on failure.",
     .example = "try_aes_decrypt(X'01', '0123456789abcdef')",
     .result = "NULL"},
    {0},
};
