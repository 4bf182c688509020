/* deletion_vector.c: the rows that other writers have struck from a file, which they list as a Roaring bitmap. */
#include "base/system.h"
#include "catalog/delta/log.h"

#include <zlib.h>

enum { PORTABLE_MAGIC = 1681511377, COOKIE_WITHOUT_RUNS = 12346, COOKIE_WITH_RUNS = 12347 };
enum { CONTAINER_BITS = 16, MOST_LISTED_VALUES = 4096, BITSET_BYTES = 8192, LEAST_CONTAINERS_WITH_OFFSETS = 4 };
enum { Z85_CHARACTERS = 5, Z85_BYTES = 4, Z85_UUID_CHARACTERS = 20 };

static status fail_vector(ctx *cx, str place) {
    return fail_damaged(cx, place, "its deletion vector is malformed");
}

static status decode_z85(ctx *cx, arena *scope, str encoded, str *out) {
    static const char digits[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    text bytes = {.scope = scope};
    uint32_t word = 0;
    for (size_t i = 0; i < encoded.size; i++) {
        const char *digit = memchr(digits, encoded.data[i], sizeof digits - 1);
        if (!digit) return fail_vector(cx, encoded);
        word = word * (uint32_t)(sizeof digits - 1) + (uint32_t)(digit - digits);
        if (i % Z85_CHARACTERS < Z85_CHARACTERS - 1) continue;
        word = __builtin_bswap32(word);
        text_append(&bytes, (str){(const char *)&word, Z85_BYTES});
        word = 0;
    }
    return text_finish(&bytes, out);
}

status deletion_vector_path(ctx *cx, arena *scope, str folder, const deletion_vector *deleted, str *out) {
    *out = (str){0};
    if (str_is(deleted->storage, "i")) return OK;
    if (str_is(deleted->storage, "p")) return delta_locate(cx, scope, folder, deleted->place, out);
    if (!str_is(deleted->storage, "u") || deleted->place.size < Z85_UUID_CHARACTERS)
        return fail_vector(cx, deleted->place);
    size_t prefix_size = deleted->place.size - Z85_UUID_CHARACTERS;
    str uuid = {0};
    TRY(decode_z85(cx, scope, str_slice(deleted->place, prefix_size, deleted->place.size), &uuid));
    text path = {.scope = scope};
    text_format(&path, "%.*s/%.*s/deletion_vector_", STR_ARGS(folder), (int)prefix_size, deleted->place.data);
    uuid_write(&path, (const uint8_t *)uuid.data);
    text_append_word(&path, ".bin");
    return text_finish(&path, out);
}

static status fetch_bytes(ctx *cx, str folder, const delta_file *data, str *out) {
    const deletion_vector *deleted = data->deleted;
    str path;
    TRY(deletion_vector_path(cx, &cx->scratch, folder, deleted, &path));
    if (!path.data) return decode_z85(cx, &cx->scratch, deleted->place, out);
    file *source;
    char *framed;
    uint32_t size, checksum;
    TRY(file_open(cx, &cx->scratch, path, &source));
    if ((uint64_t)deleted->size > source->size) return fail_vector(cx, path);
    *out = (str){.size = (size_t)deleted->size};
    TRY(ALLOCATE(&cx->scratch, framed, sizeof size + out->size + sizeof checksum));
    TRY(file_read(cx, source, (uint64_t)int64_max(deleted->offset, 1), sizeof size + out->size + sizeof checksum,
                  framed));
    out->data = framed + sizeof size;
    memcpy(&size, framed, sizeof size);
    memcpy(&checksum, out->data + out->size, sizeof checksum);
    bool is_sound = __builtin_bswap32(size) == out->size &&
                    __builtin_bswap32(checksum) == crc32_z(0, (const Bytef *)out->data, out->size);
    return is_sound ? OK : fail_vector(cx, path);
}

/* After a fault it gives zeros. */
typedef struct bitmap_reader {
    str rest;
    bool failed;
    uint8_t *bits;
    uint64_t row_count, marked;
} bitmap_reader;

static str take_bytes(bitmap_reader *in, uint64_t size) {
    in->failed |= size > in->rest.size;
    if (in->failed) return (str){0};
    str taken = str_slice(in->rest, 0, size);
    in->rest = str_slice(in->rest, size, in->rest.size);
    return taken;
}

static uint64_t take_number(bitmap_reader *in, size_t size) {
    uint64_t number = 0;
    str bytes = take_bytes(in, size);
    if (bytes.size) memcpy(&number, bytes.data, size);
    return number;
}

static void mark_row(bitmap_reader *in, uint64_t row) {
    in->failed |= row >= in->row_count || (in->bits[row / 8] >> row % 8 & 1);
    if (in->failed) return;
    in->bits[row / 8] |= (uint8_t)(1 << row % 8);
    in->marked++;
}

static void read_container(bitmap_reader *in, uint64_t base, uint64_t count, bool has_runs) {
    if (has_runs) {
        for (uint64_t runs = take_number(in, sizeof(uint16_t)); runs > 0 && !in->failed; runs--) {
            uint64_t first = take_number(in, sizeof(uint16_t)), more = take_number(in, sizeof(uint16_t));
            for (uint64_t i = 0; i <= more; i++)
                mark_row(in, base + first + i);
        }
    } else if (count <= MOST_LISTED_VALUES) {
        for (uint64_t i = 0; i < count; i++)
            mark_row(in, base + take_number(in, sizeof(uint16_t)));
    } else {
        str bitset = take_bytes(in, BITSET_BYTES);
        for (size_t i = 0; i < 8 * bitset.size; i++)
            if ((uint8_t)bitset.data[i / 8] >> i % 8 & 1) mark_row(in, base + i);
    }
}

static void read_bucket(bitmap_reader *in) {
    uint64_t high = take_number(in, sizeof(uint32_t)) << 32, cookie = take_number(in, sizeof(uint32_t));
    bool has_runs = (uint16_t)cookie == COOKIE_WITH_RUNS;
    in->failed |= !has_runs && cookie != COOKIE_WITHOUT_RUNS;
    uint64_t count = has_runs ? (cookie >> CONTAINER_BITS) + 1 : take_number(in, sizeof(uint32_t));
    str run_flags = take_bytes(in, has_runs ? divide_up(count, 8) : 0);
    bitmap_reader headers = {.rest = take_bytes(in, count * 2 * sizeof(uint16_t))};
    if (!has_runs || count >= LEAST_CONTAINERS_WITH_OFFSETS) (void)take_bytes(in, count * sizeof(uint32_t));
    for (uint64_t i = 0; i < count && !in->failed; i++) {
        uint64_t base = high | take_number(&headers, sizeof(uint16_t)) << CONTAINER_BITS;
        read_container(in, base, take_number(&headers, sizeof(uint16_t)) + 1,
                       run_flags.size && ((uint8_t)run_flags.data[i / 8] >> i % 8 & 1));
    }
}

status deletion_vector_read(ctx *cx, arena *scope, str folder, const delta_file *data, const uint8_t **out) {
    if (data->row_count == DELTA_UNKNOWN_ROWS) return fail_vector(cx, data->uri);
    bitmap_reader in = {.row_count = (uint64_t)data->row_count};
    TRY(NEW(scope, in.bits, divide_up(in.row_count, 8)));
    TRY(fetch_bytes(cx, folder, data, &in.rest));
    if (take_number(&in, sizeof(uint32_t)) != PORTABLE_MAGIC) return fail_vector(cx, data->uri);
    for (uint64_t buckets = take_number(&in, sizeof(uint64_t)); buckets > 0 && !in.failed; buckets--)
        read_bucket(&in);
    *out = in.bits;
    return in.failed || in.marked != (uint64_t)data->deleted->cardinality ? fail_vector(cx, data->uri) : OK;
}
