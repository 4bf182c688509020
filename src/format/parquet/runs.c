#include "format/parquet/runs.h"

#include "format/bytes.h"

static bool start_run(run_decoder *runs) {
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
    memcpy(&runs->repeated, bytes.data, bytes.size);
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
