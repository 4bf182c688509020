#include "format/parquet/delta.h"

#include "format/bytes.h"
#include "format/parquet/unpack_kernels.h"

bool delta_start(delta_decoder *numbers, str input) {
    uint64_t block_numbers, miniblocks, count;
    int64_t first;
    if (!take_varint(&input, &block_numbers) || !take_varint(&input, &miniblocks) || !take_varint(&input, &count) ||
        !take_zigzag(&input, &first))
        return false;
    if (block_numbers == 0 || block_numbers > UINT32_MAX || miniblocks == 0 || miniblocks > block_numbers) return false;
    *numbers = (delta_decoder){.input = input,
                               .miniblocks_per_block = miniblocks,
                               .miniblock_numbers = block_numbers / miniblocks,
                               .left = count,
                               .last = (uint64_t)first,
                               .first_is_due = count > 0,
                               .position = block_numbers / miniblocks};
    return block_numbers % (miniblocks * 8) == 0;
}

static bool start_miniblock(delta_decoder *numbers) {
    if (numbers->widths.size == 0 && !(take_zigzag(&numbers->input, &numbers->least_delta) &&
                                       take_bytes(&numbers->input, numbers->miniblocks_per_block, &numbers->widths)))
        return false;
    uint8_t width;
    if (!take_byte(&numbers->widths, &width) || width > 64) return false;
    /* Some writers leave out the padding of the last miniblock. */
    size_t needed = divide_up(size_min(numbers->left, numbers->miniblock_numbers) * width, 8);
    size_t padded = size_min(numbers->miniblock_numbers / 8 * width, numbers->input.size);
    str bytes;
    if (!take_bytes(&numbers->input, size_max(needed, padded), &bytes)) return false;
    numbers->packed = bytes.data;
    numbers->width = width;
    numbers->position = 0;
    return true;
}

static void add_deltas(delta_decoder *numbers, uint64_t *restrict out, size_t count) {
    uint64_t sum = numbers->last, least = (uint64_t)numbers->least_delta;
    for (size_t i = 0; i < count; i++) {
        sum += least + unpack_one(numbers->packed, numbers->width, numbers->position + i);
        out[i] = sum;
    }
    numbers->last = sum;
    numbers->position += count;
    numbers->left -= count;
}

bool delta_decode(delta_decoder *numbers, uint64_t *out, size_t count) {
    if (count > numbers->left) return false;
    size_t done = 0;
    if (count && numbers->first_is_due) {
        out[done++] = numbers->last;
        numbers->first_is_due = false;
        numbers->left--;
    }
    while (done < count) {
        if (numbers->position == numbers->miniblock_numbers && !start_miniblock(numbers)) return false;
        size_t part = size_min(count - done, numbers->miniblock_numbers - numbers->position);
        add_deltas(numbers, out + done, part);
        done += part;
    }
    return true;
}

bool delta_find_rest(delta_decoder numbers, str *rest) {
    numbers.left -= numbers.first_is_due;
    while (numbers.left) {
        if (!start_miniblock(&numbers)) return false;
        numbers.left -= size_min(numbers.left, numbers.miniblock_numbers);
    }
    *rest = numbers.input;
    return true;
}
