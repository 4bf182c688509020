#include "exec/spill/split_rule.h"

#include "column/word_map.h"
#include "exec/aggregate/hash_split.h"
#include "exec/sort/sort_words.h"

enum { CHUNKS_PER_WAY = 8, SAMPLES_PER_WAY = 128, LEAST_SAMPLED_WAYS = 16, SAMPLE_SHARE_OF_BUDGET = 32 };

status select_keys(ctx *cx, const batch *rows, key_list keys, batch *out) {
    TRY(batch_new(&cx->scratch, keys.count, rows->count, out));
    for (size_t i = 0; i < keys.count; i++)
        out->columns[i] = rows->columns[keys.items[i].column];
    return OK;
}

typedef struct sampler {
    arena *scope;
    size_t rows_per_visit, samples_per_visit;
    batch_list samples;
} sampler;

static status sample_chunk(ctx *cx, sampler *all, chunk source, key_list keys, size_t wanted) {
    arena_mark mark = arena_save(&cx->scratch);
    size_t count = size_min(wanted, source.count), stride = source.count / count;
    batch rows, values, sample;
    uint32_t *picks;
    TRY(chunk_read(cx, source, &rows));
    TRY(select_keys(cx, &rows, keys, &values));
    TRY(ALLOCATE(&cx->scratch, picks, count));
    for (size_t i = 0; i < count; i++)
        picks[i] = (uint32_t)(i * rows.count / count + (mix_word(all->samples.count * count + i) >> 32) % stride);
    TRY(batch_take(&cx->scratch, &values, picks, count, &values));
    TRY(batch_new(all->scope, keys.count, count, &sample));
    for (size_t i = 0; i < keys.count; i++) {
        TRY(sortable_vector(&cx->scratch, &cx->scratch, &values.columns[i], &values.columns[i]));
        TRY(vector_copy(all->scope, &values.columns[i], &sample.columns[i]));
    }
    arena_rewind(&cx->scratch, mark);
    TRY(check_interrupt(cx));
    return PUSH(all->scope, &all->samples, sample);
}

/* Visits the chunks in which evenly spaced rows fall. */
static status sample_pile(ctx *cx, sampler *all, const pile *rows, key_list keys) {
    size_t next_visit = size_min(all->rows_per_visit, rows->row_count) / 2, end = 0;
    for (size_t i = 0; i < rows->chunks.count; i++) {
        size_t wanted = 0;
        for (end += rows->chunks.items[i].count; next_visit < end; next_visit += all->rows_per_visit)
            wanted += all->samples_per_visit;
        if (wanted) TRY(sample_chunk(cx, all, rows->chunks.items[i], keys, wanted));
    }
    return OK;
}

static status take_sample(ctx *cx, arena *scope, const pile *rows, const key_list *keys, size_t pile_count, size_t ways,
                          row_store *out) {
    size_t row_count = 0, bytes = 0;
    for (size_t i = 0; i < pile_count; i++) {
        row_count += rows[i].row_count;
        bytes += rows[i].bytes;
    }
    size_t affordable = memory_limit(scope->budget) / SAMPLE_SHARE_OF_BUDGET / (bytes / size_max(1, row_count) + 1);
    size_t samples = size_min(SAMPLES_PER_WAY * size_max(ways, LEAST_SAMPLED_WAYS), affordable + 2);
    size_t visits = size_min(size_min(CHUNKS_PER_WAY * size_max(ways, LEAST_SAMPLED_WAYS), samples), row_count);
    sampler all = {scope, divide_up(row_count, visits), size_min(samples, row_count) / visits};
    for (size_t i = 0; i < pile_count; i++)
        TRY(sample_pile(cx, &all, &rows[i], keys[i]));
    return store_create(cx, scope, all.samples, out);
}

/* The share of sampled keys that show only once is about the share of all rows whose key the sample lacks. */
static size_t guess_distinct_keys(const uint16_t *equal_keys, size_t count, size_t key_count, size_t row_count) {
    size_t distinct = 0, single = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_new = i == 0 || equal_keys[i] < key_count;
        distinct += is_new;
        single += is_new && (i + 1 == count || equal_keys[i + 1] < key_count);
    }
    return distinct - single + single * divide_up(row_count, count);
}

static status pick_splitters(ctx *cx, arena *scope, const row_store *sample, sorted_rows sorted, size_t ways,
                             batch *out) {
    const batch *first = sample->batches.items;
    row_ref picks[MOST_WAYS];
    size_t count = 0;
    bool is_new = true;
    for (size_t i = 0, way = 1; i < sample->row_count && way < ways; i++) {
        is_new |= i > 0 && sorted.equal_keys[i] < first->width;
        for (; way < ways && way * sample->row_count / ways == i; way++, is_new = false)
            if (is_new) picks[count++] = sorted.refs[i];
    }
    TRY(store_gather_rows(cx, sample, first->width, picks, count, out));
    return batch_keep(&(keeper){scope}, out, out);
}

status split_rule_by_range(ctx *cx, arena *scope, const pile *rows, const key_list *keys, size_t pile_count,
                           size_t ways, split_rule *out) {
    arena_mark mark = arena_save(&cx->scratch);
    arena *temporary;
    row_store sample;
    sort_column *order;
    sorted_rows sorted;
    size_t row_count = 0;
    TRY(arena_children(&cx->scratch, 1, &temporary));
    TRY(take_sample(cx, temporary, rows, keys, pile_count, ways, &sample));
    TRY(ALLOCATE(temporary, order, keys->count));
    for (size_t i = 0; i < keys->count; i++)
        order[i] = (sort_column){i, keys->items[i].descending, keys->items[i].nulls_first};
    TRY(sort_rows_and_find_ties(cx, temporary, &sample, order, keys->count, &sorted));
    TRY(pick_splitters(cx, scope, &sample, sorted, ways, &out->splitters));
    out->part_count = 2 * out->splitters.count + 1;
    for (size_t i = 0; i < pile_count; i++)
        row_count += rows[i].row_count;
    out->distinct_keys = guess_distinct_keys(sorted.equal_keys, sample.row_count, keys->count, row_count);
    arena_rewind(&cx->scratch, mark);
    return OK;
}

/* The splitters that a row equals on the keys so far. Once there is none, `low` of them are below it. */
typedef struct splitter_range {
    uint16_t low, high;
} splitter_range;

static inline size_t count_words_below(const uint64_t *words, size_t count, uint64_t word) {
    size_t below = 0;
    while (count > 1) {
        size_t half = count / 2;
        below += half & -(size_t)(words[below + half - 1] < word);
        count -= half;
    }
    return below + (count && words[below] < word);
}

static int compare_to_splitter(sort_column key, const vector *splitters, size_t splitter, const datum *value) {
    datum other = vector_scalar(splitters, splitter);
    if (other.is_null || value->is_null) return (value->is_null - other.is_null) * (key.nulls_first ? -1 : 1);
    int order = datum_compare(splitters->type, value, &other);
    return key.descending ? -order : order;
}

/* The first splitter of the range that is not below the value, or with `is_end` that is above it. */
static uint16_t bisect_values(sort_column key, const vector *splitters, splitter_range range, const datum *value,
                              bool is_end) {
    while (range.low < range.high) {
        uint16_t middle = (uint16_t)((range.low + range.high) / 2);
        if (compare_to_splitter(key, splitters, middle, value) >= !is_end)
            range.low = middle + 1;
        else
            range.high = middle;
    }
    return range.low;
}

/* All rows take each step of the search together, so that none waits for its last load. Rows that tie are left to do.
 */
static void search_all_splitters(const uint64_t *limits, size_t limit_count, const uint64_t *words, size_t count,
                                 splitter_range *restrict ranges) {
    for (size_t left = limit_count; left > 1; left -= left / 2)
        for (size_t row = 0, half = left / 2; row < count; row++)
            ranges[row].low += (uint16_t)(half & -(size_t)(limits[ranges[row].low + half - 1] < words[row]));
    for (size_t row = 0; row < count; row++) {
        uint64_t limit = limits[ranges[row].low];
        uint16_t low = ranges[row].low + (limit < words[row]);
        ranges[row] = (splitter_range){low, limit == words[row] ? (uint16_t)limit_count : low};
    }
}

/* A key's first word settles nearly every row. Whole values are compared only where it ties and says too little. */
static status narrow_ranges(ctx *cx, sort_column key, const vector *splitters, const vector *given, bool is_first,
                            splitter_range *ranges, bool *any_tied) {
    vector values;
    uint64_t *words, *limits;
    TRY(sortable_vector(&cx->scratch, &cx->scratch, given, &values));
    TRY(sort_words(&cx->scratch, &values, key, 0, &words));
    TRY(sort_words(&cx->scratch, splitters, key, 0, &limits));
    *any_tied = false;
    if (is_first) search_all_splitters(limits, splitters->count, words, values.count, ranges);
    for (size_t row = 0, count = values.count; row < count; row++) {
        size_t low = ranges[row].low, end = ranges[row].high;
        if (low == end) continue;
        low += count_words_below(limits + low, end - low, words[row]);
        size_t high = low;
        while (high < end && limits[high] == words[row])
            high++;
        splitter_range tied = ranges[row] = (splitter_range){(uint16_t)low, (uint16_t)high};
        if (low == high) continue;
        *any_tied = true;
        if (next_sort_level((sort_level){0}, values.type, key, words[row]).key > 0) continue;
        datum value = vector_scalar(&values, row);
        ranges[row].low = bisect_values(key, splitters, tied, &value, false);
        ranges[row].high = bisect_values(key, splitters, tied, &value, true);
    }
    return OK;
}

static status apply_ranges(ctx *cx, const split_rule *rule, key_list keys, const batch *values, uint16_t *parts) {
    splitter_range *ranges;
    TRY(ALLOCATE(&cx->scratch, ranges, values->count));
    for (size_t row = 0; row < values->count; row++)
        ranges[row] = (splitter_range){0, (uint16_t)rule->splitters.count};
    bool any_tied = true;
    for (size_t i = 0; i < keys.count && any_tied; i++)
        TRY(narrow_ranges(cx, keys.items[i], &rule->splitters.columns[i], &values->columns[i], i == 0, ranges,
                          &any_tied));
    for (size_t row = 0; row < values->count; row++)
        parts[row] = ranges[row].low + ranges[row].high;
    return OK;
}

status split_rule_apply(ctx *cx, const split_rule *rule, key_list keys, const batch *values, uint16_t *parts) {
    if (rule->splitters.count) return apply_ranges(cx, rule, keys, values, parts);
    uint64_t *hashes;
    TRY(hash_rows(cx, values, &hashes));
    /* Mixed again, so that the operators' own hashing still spreads a part's rows. */
    for (size_t row = 0, count = values->count, ways = rule->part_count; row < count; row++)
        parts[row] = (uint16_t)((mix_word(hashes[row]) >> 32) * ways >> 32);
    return OK;
}
