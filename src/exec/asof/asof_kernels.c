#include "exec/asof/asof_kernels.h"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX2__)
enum { LANES = 4 };
#else
enum { LANES = 1 };
#endif

typedef int64_t time_lanes __attribute__((vector_size(LANES * sizeof(int64_t))));

typedef uint32_t count_lanes __attribute__((vector_size(LANES * sizeof(uint32_t))));

static inline time_lanes count_if_not_above(time_lanes counts, int64_t time, time_lanes limits) {
#if defined(__AVX512F__)
    __mmask8 not_above = _mm512_cmpge_epi64_mask((__m512i)limits, _mm512_set1_epi64(time));
    return (time_lanes)_mm512_mask_add_epi64((__m512i)counts, not_above, (__m512i)counts, _mm512_set1_epi64(1));
#else
    return counts - (time <= limits);
#endif
}

static void fill(uint32_t first, uint32_t step, size_t count, uint32_t *restrict out) {
    for (size_t i = 0; i < count; i++, first += step)
        out[i] = first;
}

KEEP_SCALAR static void map_keys(const uint32_t *indices, size_t count, const uint32_t *map, uint32_t *restrict out) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        out[i] = map[indices[i]];
}

static void split_records(const record *records, size_t count, int64_t *restrict times, uint32_t *restrict keys,
                          uint32_t *restrict tags) {
    size_t i = 0;
#if defined(__AVX512F__)
    const __m512i time_words = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    const __m512i keys_then_tags = _mm512_setr_epi32(2, 6, 10, 14, 18, 22, 26, 30, 3, 7, 11, 15, 19, 23, 27, 31);
    for (; i + LANES <= count; i += LANES) {
        __m512i low = _mm512_loadu_si512(records + i), high = _mm512_loadu_si512(records + i + LANES / 2);
        __m512i halves = _mm512_permutex2var_epi32(low, keys_then_tags, high);
        _mm512_storeu_si512(times + i, _mm512_permutex2var_epi64(low, time_words, high));
        _mm256_storeu_si256((__m256i *)(keys + i), _mm512_castsi512_si256(halves));
        _mm256_storeu_si256((__m256i *)(tags + i), _mm512_extracti64x4_epi64(halves, 1));
    }
#endif
    for (; i < count; i++) {
        times[i] = records[i].time;
        keys[i] = records[i].key;
        tags[i] = records[i].tag;
    }
}

static void survey(piece *rows) {
    const int64_t *times = rows->times;
    size_t count = rows->count;
    int64_t descents = 0, min = times[0], max = times[count - 1];
    for (size_t i = 1; i < count; i++)
        descents |= -(int64_t)(times[i] < times[i - 1]);
    for (size_t i = 0; descents && i < count; i++) {
        min = int64_min(min, times[i]);
        max = int64_max(max, times[i]);
    }
    rows->sorted = !descents;
    rows->min = min;
    rows->max = max;
}

static size_t count_changes(const uint32_t *keys, size_t count) {
    uint32_t changes = 0;
    for (size_t i = 1; i < count; i++)
        changes += keys[i] != keys[i - 1];
    return changes;
}

enum { GROUP_VECTORS = 4, GROUP_ROWS = GROUP_VECTORS * LANES, OCTET = 8 };

/* Counts the octets of right times that lie wholly at or below each left time of a group.
 * An octet's last time is compared with the whole group at once, so there is one hard branch for the group. */
static inline size_t count_octets(const int64_t *left, const int64_t *right, size_t passed, size_t octet_count,
                                  uint32_t *restrict out) {
    time_lanes times[GROUP_VECTORS], counts[GROUP_VECTORS] = {0};
    memcpy(times, left, sizeof times);
    int64_t greatest = left[GROUP_ROWS - 1];
    size_t next = passed;
    for (; next < octet_count && right[next * OCTET + OCTET - 1] <= greatest; next++)
        for (size_t part = 0; part < GROUP_VECTORS; part++)
            counts[part] = count_if_not_above(counts[part], right[next * OCTET + OCTET - 1], times[part]);
    for (size_t part = 0; part < GROUP_VECTORS; part++) {
        count_lanes narrow = __builtin_convertvector(counts[part], count_lanes) + (uint32_t)passed;
        memcpy(out + part * LANES, &narrow, sizeof narrow);
    }
    return next;
}

static inline uint32_t count_in_octet(const int64_t *times, int64_t limit) {
#if defined(__AVX512F__)
    return (uint32_t)__builtin_popcount(_mm512_cmpge_epi64_mask(_mm512_set1_epi64(limit), _mm512_loadu_si512(times)));
#else
    uint32_t half = times[3] <= limit ? 4 : 0;
    return half + (times[half] <= limit) + (times[half + 1] <= limit) + (times[half + 2] <= limit) +
           (times[half + 3] <= limit);
#endif
}

/* For at least a group of left rows. */
static void merge_dense(const int64_t *left, size_t left_count, const piece *rows, uint32_t base,
                        uint32_t *restrict out) {
    const int64_t *right = rows->times, *payload = rows->payload ? rows->payload : right;
    size_t right_count = rows->count;
    size_t done = 0, octet_count = right_count / OCTET;
    for (size_t passed = 0; done + GROUP_ROWS <= left_count; done += GROUP_ROWS)
        passed = count_octets(left + done, right, passed, octet_count, out + done);
    if (done < left_count) {
        done = left_count; /* the last group overlaps the one before it */
        count_octets(left + done - GROUP_ROWS, right, out[done - GROUP_ROWS], octet_count, out + done - GROUP_ROWS);
    }
    size_t within_octets = done;
    while (within_octets > 0 && out[within_octets - 1] == octet_count)
        within_octets--;
#pragma GCC unroll 4
    for (size_t i = 0; i < within_octets; i++) {
        size_t first = (size_t)out[i] * OCTET;
        PREFETCH(payload + first);
        out[i] = base + (uint32_t)first + count_in_octet(right + first, left[i]);
    }
    size_t rest = octet_count * OCTET;
    for (size_t i = within_octets; i < done; i++)
        out[i] = base + (uint32_t)(rest + count_not_above(right + rest, right_count - rest, left[i]));
}

static void merge_counts(const int64_t *left, size_t left_count, const piece *rows, uint32_t base,
                         uint32_t *restrict out) {
    const int64_t *right = rows->times;
    size_t right_count = rows->count;
    enum { SPARSE_RATIO = 128 };
    if (left_count >= GROUP_ROWS && right_count / SPARSE_RATIO <= left_count) {
        merge_dense(left, left_count, rows, base, out);
        return;
    }
    for (size_t done = 0, passed = 0; done < left_count; done++) {
        size_t reach = 1;
        while (passed + reach < right_count && right[passed + reach - 1] <= left[done])
            reach *= 4;
        passed += count_not_above(right + passed, size_min(reach, right_count - passed), left[done]);
        out[done] = (uint32_t)(base + passed);
    }
}

KEEP_SCALAR static void remember(const uint32_t *keys, size_t count, rank first_rank, rank *restrict latest) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        latest[keys[i]] = first_rank + (rank)i;
}

/* Remembering the last few rows again changes nothing, so a fixed window of them replaces a loop of unpredictable
 * length. */
static inline void sweep_by_window(const sweep_step *step, size_t window, rank *restrict latest,
                                   rank *restrict matches) {
    const uint32_t *right_keys = step->right_keys, *left_keys = step->left_keys, *rows_before = step->rows_before;
    rank first_rank = step->first_rank;
    size_t passed = 0;
    for (size_t i = 0, count = step->left_count; i < count; i++) {
        size_t end = rows_before[i];
        if (__builtin_expect(end < window, 0)) {
            for (; passed < end; passed++)
                latest[right_keys[passed]] = first_rank + (rank)passed;
        } else {
            for (; passed + window < end; passed += window)
                for (size_t row = 0; row < window; row++)
                    latest[right_keys[passed + row]] = first_rank + (rank)(passed + row);
            for (size_t row = 0; row < window; row++)
                latest[right_keys[end - window + row]] = first_rank + (rank)(end - window + row);
            passed = end;
        }
        matches[i] = latest[left_keys[i]];
    }
}

static void sweep(const sweep_step *step, rank *latest, rank *matches) {
    size_t right_count = step->rows_before[step->left_count - 1];
    if (right_count <= step->left_count)
        sweep_by_window(step, 3, latest, matches);
    else
        sweep_by_window(step, 8, latest, matches);
}

static inline void sweep_back_by_window(const sweep_step *step, size_t passed, size_t window, rank *restrict earliest,
                                        rank *restrict following) {
    const uint32_t *right_keys = step->right_keys, *left_keys = step->left_keys, *next_rows = step->rows_before;
    rank first_rank = step->first_rank;
    size_t right_count = passed;
    for (size_t i = step->left_count; i-- > 0;) {
        size_t start = next_rows[i] - first_rank;
        if (__builtin_expect(start + window > right_count, 0)) {
            for (; passed > start; passed--)
                earliest[right_keys[passed - 1]] = first_rank + (rank)passed - 1;
        } else {
            for (; passed > start + window; passed -= window)
                for (size_t row = 1; row <= window; row++)
                    earliest[right_keys[passed - row]] = first_rank + (rank)(passed - row);
            for (size_t row = 1; row <= window; row++)
                earliest[right_keys[start + window - row]] = first_rank + (rank)(start + window - row);
            passed = start;
        }
        following[i] = earliest[left_keys[i]];
    }
    while (passed-- > 0)
        earliest[right_keys[passed]] = first_rank + (rank)passed;
}

KEEP_SCALAR static void sweep_back(const sweep_step *step, size_t right_count, rank *earliest, rank *following) {
    if (right_count <= step->left_count)
        sweep_back_by_window(step, right_count, 3, earliest, following);
    else
        sweep_back_by_window(step, right_count, 8, earliest, following);
}

KEEP_SCALAR static size_t take_nearer(const piece *left, const int64_t *const *right_times, int64_t horizon,
                                      const rank *following, rank *restrict matches, uint32_t *restrict doubtful) {
    const int64_t *times = left->times;
    size_t doubtful_count = 0;
    for (size_t i = 0, count = left->count; i < count; i++) {
        rank before = matches[i], after = following[i];
        if (__builtin_expect(before && after, 1)) {
            int64_t after_time = right_times[ref_batch(after - 1)][ref_row(after - 1)];
            int64_t before_time = right_times[ref_batch(before - 1)][ref_row(before - 1)];
            if (__builtin_expect(after_time <= horizon, 1)) {
                matches[i] =
                    before ^ ((before ^ after) & -(rank)later_is_nearer(false, before_time, times[i], after_time));
                continue;
            }
        }
        doubtful[doubtful_count++] = (uint32_t)i;
    }
    return doubtful_count;
}

#if defined(__AVX512F__)
/* The runs of four rows. Separate loads beat a gather instruction on current CPUs. */
static inline __m512i load_runs(const key_run *runs, const uint32_t *keys) {
    __m512i loaded = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)&runs[keys[0]]));
    loaded = _mm512_inserti32x4(loaded, _mm_loadu_si128((const __m128i *)&runs[keys[1]]), 1);
    loaded = _mm512_inserti32x4(loaded, _mm_loadu_si128((const __m128i *)&runs[keys[2]]), 2);
    return _mm512_inserti32x4(loaded, _mm_loadu_si128((const __m128i *)&runs[keys[3]]), 3);
}
#endif

KEEP_SCALAR static void find_cells(const key_run *runs, const uint32_t *keys, const int64_t *times, size_t count,
                                   int64_t flip, uint32_t *cells) {
    size_t i = 0;
#if defined(__AVX512F__)
    for (; i + LANES <= count; i += LANES) {
        __m512i low = load_runs(runs, keys + i), high = load_runs(runs, keys + i + LANES / 2);
        __m512i min = _mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), high);
        __m512i fields = _mm512_permutex2var_epi64(low, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), high);
        __m512i time = _mm512_xor_si512(_mm512_loadu_si512(times + i), _mm512_set1_epi64(flip));
        __m512i shift = _mm512_srli_epi64(fields, 64 - RUN_SHIFT_BITS);
        __m512i last_cell = _mm512_srli_epi64(_mm512_slli_epi64(fields, RUN_SHIFT_BITS), 32 + RUN_SHIFT_BITS);
        __m512i cell = _mm512_srlv_epi64(_mm512_sub_epi64(_mm512_max_epi64(time, min), min), shift);
        cell = _mm512_add_epi64(_mm512_min_epu64(cell, last_cell), fields);
        _mm256_storeu_si256((__m256i *)(cells + i), _mm512_cvtepi64_epi32(cell));
    }
#endif
    for (; i < count; i++)
        cells[i] = run_cell(runs[keys[i]], times[i] ^ flip);
}

enum { SMALL_CELL = 4 };

/* Reads SMALL_CELL times whatever `count` is; arenas allow that. */
static inline uint32_t count_in_small_cell(const int64_t *times, uint32_t count, int64_t limit) {
#if defined(__AVX2__)
    __m256i above = _mm256_cmpgt_epi64(_mm256_loadu_si256((const __m256i *)times), _mm256_set1_epi64x(limit));
    return _tzcnt_u32((uint32_t)_mm256_movemask_pd(_mm256_castsi256_pd(above)) | 1U << count);
#else
    uint32_t found = 0;
    for (uint32_t i = 0; i < SMALL_CELL; i++)
        found += (i < count) & (times[i] <= limit);
    return found;
#endif
}

/* In passes, each with one dependent load, so that many rows' loads are in flight at once. */
KEEP_SCALAR static void search(const time_index *index, const uint32_t *keys, const int64_t *times, size_t count,
                               int64_t flip, uint32_t *restrict entries) {
    enum { STEP_ROWS = 256 };
    const int64_t *indexed = index->times;
    find_cells(index->runs, keys, times, count, flip, entries);
    for (size_t first = 0; first < count; first += STEP_ROWS) {
        size_t rows = size_min(STEP_ROWS, count - first);
        uint32_t extents[STEP_ROWS][2];
#pragma GCC unroll 4
        for (size_t i = 0; i < rows; i++)
            memcpy(extents[i], &index->cell_starts[entries[first + i]], sizeof extents[i]);
        for (size_t i = 0; i < rows; i++) {
            uint32_t start = extents[i][0], size = extents[i][1] - start;
            int64_t time = times[first + i] ^ flip;
            if (__builtin_expect(size <= SMALL_CELL, 1))
                entries[first + i] = start - 1 + count_in_small_cell(indexed + start, size, time);
            else
                entries[first + i] = start - 1 + (uint32_t)count_not_above(indexed + start, size, time);
        }
    }
}

static inline void contend_for_last(contender *holder, int64_t time, uint32_t tag) {
    uint64_t wins = -(uint64_t)(time >= holder->time);
    holder->tag ^= (holder->tag ^ tag) & wins;
    holder->time = int64_max(holder->time, time);
}

typedef int64_t gap_lanes __attribute__((vector_size(sizeof(neighbours))));

static inline void contend_for_both_ends(contender *holders, int64_t time, uint32_t tag) {
    gap_lanes gap, row = {time, tag, time, tag};
    memcpy(&gap, holders, sizeof gap);
    gap_lanes is_earlier = row < gap, is_empty = gap == 0;
    gap_lanes wins = __builtin_shufflevector(~is_earlier, is_earlier, 0, 0, 6, 6) |
                     __builtin_shufflevector(is_empty, is_empty, 1, 1, 3, 3);
    gap ^= (gap ^ row) & wins;
    memcpy(holders, &gap, sizeof gap);
}

static void compete(const uint32_t *entries, const piece_view *rows, size_t count, const piece *upcoming,
                    bool both_ways, contender *restrict best) {
    const int64_t *times = rows->times;
    const uint32_t *tags = rows->tags;
    const record *next_records = upcoming->records;
    size_t next_count = next_records ? upcoming->count : 0;
    for (size_t i = 0; i < count; i++) {
        if (i < next_count) PREFETCH(next_records + i);
        if (both_ways)
            contend_for_both_ends(&best[2 * (size_t)entries[i]], times[i], tags[i]);
        else
            contend_for_last(&best[entries[i]], times[i], tags[i]);
    }
}

static void drop_too_far(const ruler *by, const int64_t *left, const int64_t *right, size_t count,
                         row_ref *restrict refs) {
    uint64_t most = (uint64_t)by->tolerance.integer;
    if (by->is_real)
        for (size_t i = 0; i < count; i++)
            refs[i] |= -(row_ref)is_too_far(by, left[i], right[i]);
    else
        for (size_t i = 0; i < count; i++)
            refs[i] |= -(row_ref)(tick_distance(left[i], right[i]) > most);
}

static void ranks_to_refs(const rank *ranks, size_t count, uint32_t flip, row_ref *restrict refs) {
    for (size_t i = 0; i < count; i++)
        refs[i] = ranks[i] ? (ranks[i] - 1) ^ flip : NO_ROW;
}

static void stream_records(record *to, const record *from, size_t count) {
#if defined(__AVX512F__)
    for (size_t i = 0; i < count; i += 4)
        _mm512_stream_si512((void *)(to + i), _mm512_loadu_si512(from + i));
#elif defined(__SSE2__)
    for (size_t i = 0; i < count; i++)
        _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
#else
    memcpy(to, from, count * sizeof *to);
#endif
}

static void finish_streaming(void) {
#if defined(__SSE2__)
    _mm_sfence();
#endif
}

const asof_kernels ISA(asof_kernels) = {
    .fill = fill,
    .map_keys = map_keys,
    .split_records = split_records,
    .survey = survey,
    .count_changes = count_changes,
    .merge_counts = merge_counts,
    .remember = remember,
    .sweep = sweep,
    .sweep_back = sweep_back,
    .take_nearer = take_nearer,
    .find_cells = find_cells,
    .search = search,
    .compete = compete,
    .drop_too_far = drop_too_far,
    .ranks_to_refs = ranks_to_refs,
    .stream_records = stream_records,
    .finish_streaming = finish_streaming,
};
