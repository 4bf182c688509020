#include "format/parquet/encode.h"

#include "format/bytes.h"

enum { GROUP = 8, SHORTEST_REPEAT = 32, MINIBLOCKS = 4, MINIBLOCK_NUMBERS = 32 };
enum { BLOCK_NUMBERS = MINIBLOCKS * MINIBLOCK_NUMBERS };

/* Packs `count` numbers of `size` bytes, then zeros up to `padded_count`. Inlined for each size. */
static inline void pack(text *out, const void *numbers, size_t size, size_t count, size_t padded_count,
                        unsigned width) {
    size_t bytes = padded_count * width / 8;
    uint64_t word = 0;
    char *next = text_extend(out, bytes + sizeof word);
    if (!next) return;
    char *end = next + bytes;
    unsigned filled = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = 0;
        memcpy(&number, (const char *)numbers + i * size, size);
        word |= number << filled;
        filled += width;
        if (filled < 64) continue;
        next = mempcpy(next, &word, sizeof word);
        filled -= 64;
        word = filled ? number >> (width - filled) : 0;
    }
    next = mempcpy(next, &word, sizeof word);
    if (next < end) memset(next, 0, (size_t)(end - next));
    out->size -= sizeof word;
}

static void write_packed_run(text *out, const uint32_t *numbers, size_t count, unsigned width) {
    if (count == 0) return;
    size_t groups = divide_up(count, GROUP);
    put_varint(out, groups << 1 | 1);
    pack(out, numbers, sizeof *numbers, count, groups * GROUP, width);
}

void encode_repeats(text *out, uint32_t number, size_t count, unsigned width) {
    put_varint(out, count << 1);
    text_append(out, (str){(const char *)&number, divide_up(width, 8)});
}

/* Only the last packed run may end inside a group, so repeats are looked for at the start of each. */
void encode_runs(text *out, const uint32_t *numbers, size_t count, unsigned width) {
    size_t written = 0;
    for (size_t start = 0; start < count;) {
        size_t end = start + 1;
        while (end < count && numbers[end] == numbers[start])
            end++;
        if (end - start < SHORTEST_REPEAT && end < count) {
            start += GROUP;
            continue;
        }
        write_packed_run(out, numbers + written, start - written, width);
        encode_repeats(out, numbers[start], end - start, width);
        written = start = end;
    }
    write_packed_run(out, numbers + written, count - written, width);
}

void encode_booleans(text *out, const uint8_t *booleans, size_t count) {
    pack(out, booleans, 1, count, divide_up(count, GROUP) * GROUP, 1);
}

static void write_block(text *out, uint64_t *deltas, size_t count) {
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = int64_min(least, (int64_t)deltas[i]);
    uint8_t widths[MINIBLOCKS] = {0};
    for (size_t start = 0; start < count; start += MINIBLOCK_NUMBERS) {
        uint64_t bits = 0;
        for (size_t i = start; i < size_min(start + MINIBLOCK_NUMBERS, count); i++) {
            deltas[i] -= (uint64_t)least;
            bits |= deltas[i];
        }
        widths[start / MINIBLOCK_NUMBERS] = (uint8_t)bit_width(bits);
    }
    put_zigzag(out, least);
    text_append(out, (str){(const char *)widths, sizeof widths});
    for (size_t start = 0; start < count; start += MINIBLOCK_NUMBERS)
        pack(out, deltas + start, sizeof *deltas, size_min(MINIBLOCK_NUMBERS, count - start), MINIBLOCK_NUMBERS,
             widths[start / MINIBLOCK_NUMBERS]);
}

/* Differences wrap at the numbers' own width, as no miniblock may be wider than that. */
void encode_deltas(text *out, const void *numbers, size_t count, size_t width) {
    const uint32_t *narrow = numbers;
    const uint64_t *wide = numbers;
    int64_t first = 0;
    if (count) first = width == sizeof *wide ? (int64_t)wide[0] : (int32_t)narrow[0];
    put_varint(out, BLOCK_NUMBERS);
    put_varint(out, MINIBLOCKS);
    put_varint(out, count);
    put_zigzag(out, first);
    for (size_t start = 1; start < count; start += BLOCK_NUMBERS) {
        uint64_t deltas[BLOCK_NUMBERS];
        size_t part = size_min(BLOCK_NUMBERS, count - start);
        if (width == sizeof *wide)
            for (size_t i = 0; i < part; i++)
                deltas[i] = wide[start + i] - wide[start + i - 1];
        else
            for (size_t i = 0; i < part; i++)
                deltas[i] = (uint64_t)(int64_t)(int32_t)(narrow[start + i] - narrow[start + i - 1]);
        write_block(out, deltas, part);
    }
}
