/* snappy.c: a block is its expanded size, then elements: literal bytes, or copies of earlier output.
 * Method: the inner loop takes a short literal and a short copy at a time, which is what columns of numbers become.
 *         Both directions move whole 16-byte words, and let the next element overwrite the excess. */
#include "format/snappy.h"

#include "format/bytes.h"

enum { LITERAL, SHORT_COPY, COPY, LONG_COPY }; /* the low two bits of a tag, which also count a copy's offset bytes */
enum { WORD = 16, LONGEST_INLINE_LITERAL = 60, LONGEST_COPY = 64 };
enum { SHORTEST_SHORT_COPY = 4, LONGEST_SHORT_COPY = 11, FARTHEST_SHORT_COPY = 2047 };

static inline uint64_t load64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The two may overlap. */
static inline void move_word(void *to, const void *from) {
    char word[WORD];
    memcpy(word, from, WORD);
    memcpy(to, word, WORD);
}

static inline size_t low_bytes(const uint8_t *bytes, size_t count) {
    return load64(bytes) & ((UINT64_C(1) << 8 * count) - 1);
}

typedef struct expansion {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} expansion;

/* Each round doubles the stretch that can be copied without overlap. */
static void repeat_earlier(uint8_t *out, size_t offset, size_t size) {
    const uint8_t *from = out - offset;
    for (size_t step; size; size -= step, out += step) {
        step = size_min(size, (size_t)(out - from));
        memcpy(out, from, step);
    }
}

/* `number` is the bytes after the tag. It masks rather than branches, as the kind is unpredictable. */
static inline void describe_copy(size_t tag, size_t number, size_t *size, size_t *offset) {
    size_t if_short = -(size_t)((tag & 3) == SHORT_COPY);
    *size = (tag >> 2 & (~if_short | 7)) + 1 + (if_short & (SHORTEST_SHORT_COPY - 1));
    *offset = (number & (~if_short | UINT8_MAX)) | (tag >> 5 << 8 & if_short);
}

static inline bool expand_any_element(expansion *at) {
    size_t tag = *at->in++, kind = tag & 3, size = (tag >> 2) + 1, room = (size_t)(at->out_end - at->out);
    size_t extra = kind == LONG_COPY ? sizeof(uint32_t) : kind;
    if (kind == LITERAL && size > LONGEST_INLINE_LITERAL) extra = size - LONGEST_INLINE_LITERAL;
    if (extra > (size_t)(at->in_end - at->in)) return false;
    size_t number = low_bytes(at->in, extra);
    at->in += extra;
    if (kind == LITERAL) {
        if (extra) size = number + 1;
        if (size > room || size > (size_t)(at->in_end - at->in)) return false;
        memcpy(at->out, at->in, size);
        at->in += size;
    } else {
        size_t offset;
        describe_copy(tag, number, &size, &offset);
        if (size > room || offset - 1 >= (size_t)(at->out - at->start)) return false;
        if (offset >= WORD && room >= LONGEST_COPY)
            for (size_t i = 0; i < LONGEST_COPY; i += WORD)
                move_word(at->out + i, at->out + i - offset);
        else
            repeat_earlier(at->out, offset, size);
    }
    at->out += size;
    return true;
}

/* Stops near either end, and at an element that is long, overlaps itself or is unsound. */
static inline void expand_short_elements(expansion *at) {
    const uint8_t *in = at->in, *in_end = at->in_end;
    uint8_t *out = at->out, *start = at->start, *out_end = at->out_end;
    while (in_end - in > 2 * WORD && out_end - out >= 2 * WORD) {
        size_t tag = *in;
        if ((tag & 3) == LITERAL) {
            size_t size = (tag >> 2) + 1;
            if (size > WORD) break;
            move_word(out, in + 1);
            out += size;
            in += 1 + size;
            tag = *in;
        }
        size_t kind = tag & 3, size, offset;
        describe_copy(tag, load64(in + 1) & UINT16_MAX, &size, &offset);
        if (kind == LITERAL || kind == LONG_COPY) break;
        if (size > WORD || size > offset || offset > (size_t)(out - start)) break;
        move_word(out, out - offset);
        out += size;
        in += 1 + kind;
    }
    at->in = in;
    at->out = out;
}

static size_t put_size(uint8_t *out, size_t size) {
    size_t count = 0;
    for (; size >= 0x80; size >>= 7)
        out[count++] = (uint8_t)(size | 0x80);
    out[count] = (uint8_t)size;
    return count + 1;
}

bool snappy_expand(str block, char *out, size_t size) {
    uint64_t stated = 0;
    if (!take_varint(&block, &stated) || stated != size) return false;
    const uint8_t *in = (const uint8_t *)block.data;
    expansion at = {in, in + block.size, (uint8_t *)out, (uint8_t *)out, (uint8_t *)out + size};
    while (at.in < at.in_end) {
        expand_short_elements(&at);
        if (at.in < at.in_end && !expand_any_element(&at)) return false;
    }
    return at.out == at.out_end;
}

enum { HASH_BITS = 13, HASHED_BYTES = 6, FRAGMENT = 1 << 16, MISSES_PER_STRIDE = 16 };

size_t snappy_most_compressed(size_t size) {
    return size + size / 6 + (size_t)2 * WORD;
}

static inline uint8_t *put_literal(uint8_t *out, const uint8_t *bytes, size_t size) {
    if (size <= WORD) {
        *out = (uint8_t)((size - 1) << 2);
        move_word(out + 1, bytes);
        return out + size + (size > 0);
    }
    size_t extra = size <= LONGEST_INLINE_LITERAL ? 0 : divide_up(bit_width(size - 1), 8);
    uint32_t heading = (uint32_t)(extra ? (LONGEST_INLINE_LITERAL - 1 + extra) << 2 | (size - 1) << 8 : (size - 1) << 2);
    memcpy(out, &heading, sizeof heading);
    return mempcpy(out + 1 + extra, bytes, size);
}

static inline uint8_t *put_copy(uint8_t *out, size_t offset, size_t size) {
    for (size_t part; size; size -= part) {
        part = size_min(size, LONGEST_COPY);
        bool is_short = (part >= SHORTEST_SHORT_COPY) & (part <= LONGEST_SHORT_COPY) & (offset <= FARTHEST_SHORT_COPY);
        size_t tag = is_short ? SHORT_COPY | (part - SHORTEST_SHORT_COPY) << 2 | offset >> 8 << 5 : COPY | (part - 1) << 2;
        uint32_t element = (uint32_t)(tag | offset << 8);
        memcpy(out, &element, sizeof element);
        out += 3 - is_short;
    }
    return out;
}

static inline size_t match_size(const uint8_t *earlier, const uint8_t *next, size_t most) {
    size_t size = 0;
    uint64_t differences = 0;
    while (size < most && !(differences = load64(earlier + size) ^ load64(next + size)))
        size += sizeof differences;
    return size_min(most, differences ? size + (size_t)__builtin_ctzll(differences) / 8 : size);
}

/* The stride grows while nothing matches, so bytes that will not compress cost little. */
static uint8_t *compress_fragment(const uint8_t *plain, size_t size, uint8_t *out) {
    uint16_t last_seen[1 << HASH_BITS] = {0};
    size_t written = 0;
    for (size_t at = 1, misses = 0; at + HASHED_BYTES <= size;) {
        uint64_t bytes = load64(plain + at) << (64 - 8 * HASHED_BYTES);
        uint16_t *slot = &last_seen[bytes * 0x9E3779B97F4A7C15U >> (64 - HASH_BITS)];
        size_t earlier = *slot;
        *slot = (uint16_t)at;
        if (load64(plain + earlier) << (64 - 8 * HASHED_BYTES) != bytes) {
            at += 1 + misses++ / MISSES_PER_STRIDE;
            continue;
        }
        size_t matched = match_size(plain + earlier, plain + at, size - at);
        out = put_copy(put_literal(out, plain + written, at - written), at - earlier, matched);
        written = at += matched;
        misses = 0;
    }
    return put_literal(out, plain + written, size - written);
}

size_t snappy_compress(str plain, char *out) {
    uint8_t *next = (uint8_t *)out + put_size((uint8_t *)out, plain.size);
    for (size_t at = 0; at < plain.size; at += FRAGMENT)
        next = compress_fragment((const uint8_t *)plain.data + at, size_min(FRAGMENT, plain.size - at), next);
    return (size_t)(next - (uint8_t *)out);
}
