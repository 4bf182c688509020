#include "format/parquet/runs.h"

#include "format/bytes.h"

static inline bool start_run(run_decoder *runs) {
    uint64_t header;
    str bytes;
    if (!take_varint(&runs->input, &header) || header > UINT32_MAX) return false;
    size_t length = header >> 1;
    if (header & 1) {
        /* Some writers leave out the padding of the last group. */
        if (!take_bytes(&runs->input, size_min(length * runs->width, runs->input.size), &bytes)) return false;
        runs->left = bytes.size == length * runs->width ? length * 8 : bytes.size * 8 / runs->width;
        runs->packed = bytes.data;
        runs->position = 0;
        return true;
    }
    if (!take_bytes(&runs->input, divide_up(runs->width, 8), &bytes)) return false;
    runs->left = length;
    runs->packed = NULL;
    runs->repeated = 0;
    for (size_t i = 0; i < bytes.size; i++)
        runs->repeated |= (uint32_t)(uint8_t)bytes.data[i] << 8 * i;
    return true;
}

bool runs_decode(const unpack_kernels *kernels, run_decoder *runs, uint32_t *out, size_t count) {
    while (count) {
        if (runs->left == 0 && !start_run(runs)) return false;
        size_t part = size_min(count, runs->left);
        uint32_t repeated = runs->repeated;
        if (runs->packed)
            kernels->unpack(out, runs->packed, runs->width, runs->position, part);
        else
            for (size_t i = 0; i < part; i++)
                out[i] = repeated;
        runs->position += part;
        runs->left -= part;
        out += part;
        count -= part;
    }
    return true;
}

/* Runs are short where NULLs are scattered, so each is written in a few whole words rather than exactly. */
static void flag_run(const run_decoder *runs, uint8_t *out, size_t count) {
    if (!runs->packed) {
        for (size_t i = 0; i < count; i += FLAG_SLACK)
            memset(out + i, runs->repeated == 0, FLAG_SLACK);
        return;
    }
    for (size_t i = 0; i < count; i += 8) {
        size_t bit = runs->position + i;
        uint16_t bits;
        memcpy(&bits, runs->packed + bit / 8, sizeof bits);
        uint64_t each = (uint8_t) ~(bits >> bit % 8) * UINT64_C(0x0101010101010101) & UINT64_C(0x8040201008040201);
        uint64_t flags = (each + UINT64_C(0x7F7F7F7F7F7F7F7F)) >> 7 & UINT64_C(0x0101010101010101);
        memcpy(out + i, &flags, sizeof flags);
    }
}

bool runs_flag_zeros(run_decoder *runs, uint8_t *out, size_t count) {
    run_decoder own = *runs; /* a copy, which no store of a byte can alias */
    own.width = 1;
    while (count) {
        if (own.left == 0 && !start_run(&own)) return false;
        if (!own.packed && own.repeated > 1) return false;
        size_t part = size_min(count, own.left);
        flag_run(&own, out, part);
        own.position += part;
        own.left -= part;
        out += part;
        count -= part;
    }
    *runs = own;
    return true;
}

bool runs_skip_repeats(run_decoder *runs, uint32_t number, size_t count) {
    run_decoder ahead = *runs;
    if (ahead.left == 0 && !start_run(&ahead)) return false;
    if (ahead.packed || ahead.repeated != number || ahead.left < count) return false;
    ahead.left -= count;
    *runs = ahead;
    return true;
}

/* That encoding fills bytes, and spells numbers, from the highest bit down. */
bool runs_from_bit_packed(str *input, unsigned width, size_t count, char *space, run_decoder *out) {
    str bytes;
    if (!take_bytes(input, divide_up(count * width, 8), &bytes)) return false;
    memset(space, 0, bytes.size);
    for (size_t from = 0; from < count * width; from++) {
        size_t to = from - from % width + (width - 1 - from % width);
        unsigned bit = (uint8_t)bytes.data[from / 8] >> (7 - from % 8) & 1;
        space[to / 8] = (char)((uint8_t)space[to / 8] | bit << to % 8);
    }
    *out = (run_decoder){.width = width, .left = count, .packed = space};
    return true;
}
