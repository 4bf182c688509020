/* bytes.h: numbers and words in bytes. The take_ functions distrust their input, and give false if there is too little.
 */
#pragma once

#include "base/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Parquet's plain values are used as they are stored");

static inline bool take_bytes(str *from, uint64_t size, str *out) {
    if (size > from->size) return false;
    *out = str_slice(*from, 0, size);
    *from = str_slice(*from, size, from->size);
    return true;
}

static inline bool take_byte(str *from, uint8_t *out) {
    str taken;
    if (!take_bytes(from, 1, &taken)) return false;
    *out = (uint8_t)taken.data[0];
    return true;
}

static inline bool starts_with(str whole, str start) {
    return whole.size >= start.size && str_equal(str_slice(whole, 0, start.size), start);
}

static inline bool take_prefix(str *from, const char *prefix) {
    return starts_with(*from, str_of(prefix)) && take_bytes(from, strlen(prefix), &(str){0});
}

/* Bytes that follow their own 32-bit length. */
static inline bool take_sized(str *from, str *out) {
    str prefix;
    uint32_t size;
    if (!take_bytes(from, sizeof size, &prefix)) return false;
    memcpy(&size, prefix.data, sizeof size);
    return take_bytes(from, size, out);
}

static inline bool take_varint(str *from, uint64_t *out) {
    *out = 0;
    uint8_t byte;
    for (unsigned shift = 0; shift < 64 && take_byte(from, &byte); shift += 7) {
        *out |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

static inline bool take_zigzag(str *from, int64_t *out) {
    uint64_t folded;
    if (!take_varint(from, &folded)) return false;
    *out = (int64_t)((folded >> 1) ^ -(folded & 1));
    return true;
}

static inline void put_byte(text *out, uint8_t byte) {
    text_append_char(out, (char)byte);
}

static inline void put_varint(text *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        put_byte(out, (uint8_t)(number | 0x80));
    put_byte(out, (uint8_t)number);
}

static inline void put_zigzag(text *out, int64_t number) {
    put_varint(out, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}
