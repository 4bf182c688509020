/* merge.c: works changes into one shard's events.
 * Method: keys without changes are passed over by galloping. Type 1 keeps each key's last event. Type 2 rebuilds the
 *         key's whole history: a row stands for an event at its start and a deletion at its end, and the ledger has
 *         the events of runs of more than one, and the deletions that end no row. At one sequence, the ledger overrules
 *         a row, and a change overrules both. */
#include "pipeline/cdc/shard.h"

typedef struct merger {
    ctx *cx;
    arena *scope;
    const merge_job *job;
    const event_layout *layout;
    const batch *batches;
    shard_events *out;
    bool *changed;
    ref_list implied, known, history; /* of the key in hand */
    status trouble;                   /* from comparing nested values */
} merger;

static int compare_any(merger *m, const vector *left, size_t left_row, const vector *right, size_t right_row) {
    arena *scratch = &m->cx->scratch;
    arena_mark mark = arena_save(scratch);
    datum a, b;
    if (m->trouble == OK) m->trouble = vector_get(scratch, left, left_row, &a);
    if (m->trouble == OK) m->trouble = vector_get(scratch, right, right_row, &b);
    int order = m->trouble == OK ? datum_compare(left->type, &a, &b) : 0;
    arena_rewind(scratch, mark);
    return order;
}

static inline int compare_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static inline const vector *field_of(const merger *m, row_ref event, size_t position) {
    return &m->batches[ref_batch(event)].columns[position];
}

static inline int compare_field(merger *m, size_t position, row_ref a, row_ref b) {
    const vector *left = field_of(m, a, position), *right = field_of(m, b, position);
    size_t i = ref_row(a), j = ref_row(b);
    bool left_is_null = vector_is_null(left, i), right_is_null = vector_is_null(right, j);
    if (left_is_null || right_is_null) return right_is_null - left_is_null;
    switch (left->type.id) {
    case TYPE_INT:
    case TYPE_DATE: return compare_integers(((const int32_t *)left->data)[i], ((const int32_t *)right->data)[j]);
    case TYPE_BIGINT:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return compare_integers(((const int64_t *)left->data)[i], ((const int64_t *)right->data)[j]);
    case TYPE_STRING: return str_compare(vector_str(left, i), vector_str(right, j));
    default: return compare_any(m, left, i, right, j);
    }
}

static inline int compare_fields(merger *m, index_list positions, row_ref a, row_ref b) {
    int order = 0;
    for (size_t i = 0; i < positions.count && order == 0; i++)
        order = compare_field(m, positions.items[i], a, b);
    return order;
}

static int compare_sequences(merger *m, row_ref a, row_ref b) {
    return compare_field(m, sequence_field(m->layout), a, b);
}

static bool is_deletion(const merger *m, row_ref event) {
    return ((const int8_t *)field_of(m, event, deleted_field(m->layout))->data)[ref_row(event)];
}

static bool have_same_values(merger *m, row_ref a, row_ref b) {
    for (size_t i = 0; i < m->layout->width; i++)
        if (compare_field(m, i, a, b) != 0) return false;
    return true;
}

static ref_list take_first(ref_list *rest, size_t count) {
    ref_list taken = refs_slice(*rest, 0, count);
    *rest = refs_slice(*rest, count, rest->count);
    return taken;
}

static ref_list take_keys_below(merger *m, ref_list *rest, row_ref key) {
    size_t low = 0, step = 1;
    while (low + step <= rest->count && compare_fields(m, m->layout->keys, rest->items[low + step - 1], key) < 0) {
        low += step;
        step *= 2;
    }
    for (step /= 2; step > 0; step /= 2)
        if (low + step <= rest->count && compare_fields(m, m->layout->keys, rest->items[low + step - 1], key) < 0)
            low += step;
    return take_first(rest, low);
}

static ref_list take_key(merger *m, ref_list *rest, row_ref key) {
    size_t count = 0;
    while (count < rest->count && compare_fields(m, m->layout->keys, rest->items[count], key) == 0)
        count++;
    return take_first(rest, count);
}

/* Every list has room for the most that it can get. */
static inline void add(ref_list *list, row_ref event) {
    list->items[list->count++] = event;
}

static void add_row(merger *m, row_ref values, row_ref start, row_ref end) {
    add(&m->out->sides[SIDE_TARGET], values);
    add(&m->out->starts, start);
    add(&m->out->ends, end);
}

static void keep_rows(merger *m, ref_list rows) {
    for (size_t i = 0; i < rows.count; i++)
        add_row(m, rows.items[i], rows.items[i], rows.items[i] + m->job->end_offset);
}

static void add_to_ledger(merger *m, ref_list events) {
    for (size_t i = 0; i < events.count; i++)
        add(&m->out->sides[SIDE_LEDGER], events.items[i]);
}

/* These two give false, having added nothing, if the changes bring nothing new. */
static bool merge_latest(merger *m, ref_list rows, ref_list ledger, ref_list changes) {
    row_ref change = changes.items[changes.count - 1];
    int order = ledger.count ? compare_sequences(m, change, ledger.items[0]) : 1;
    bool deletes = is_deletion(m, change);
    bool has_effect = deletes ? rows.count > 0 : rows.count != 1 || !have_same_values(m, change, rows.items[0]);
    if (order < 0 || (order == 0 && !has_effect)) return false;
    if (!deletes) add_row(m, change, change, NO_ROW);
    add(&m->out->sides[SIDE_LEDGER], change);
    m->changed[SIDE_TARGET] |= has_effect;
    m->changed[SIDE_LEDGER] = true;
    return true;
}

static bool is_repeat(merger *m, row_ref a, row_ref b) {
    return is_deletion(m, a) == is_deletion(m, b) && (is_deletion(m, a) || have_same_values(m, a, b));
}

/* Merges by sequence. Of equal ones, the last of `later` stays, or else the last of `earlier`. True if that is news. */
static bool overlay(merger *m, ref_list earlier, ref_list later, ref_list *out) {
    bool differs = false;
    out->count = 0;
    for (size_t i = 0, j = 0; i < earlier.count || j < later.count;) {
        bool is_later =
            i == earlier.count || (j < later.count && compare_sequences(m, later.items[j], earlier.items[i]) < 0);
        row_ref next = is_later ? later.items[j++] : earlier.items[i++];
        bool ties = out->count > 0 && compare_sequences(m, out->items[out->count - 1], next) == 0;
        differs = differs || (is_later && !(ties && is_repeat(m, out->items[out->count - 1], next)));
        out->count -= ties;
        add(out, next);
    }
    return differs;
}

static void cut_runs(merger *m, ref_list events) {
    for (size_t first = 0, end; first < events.count; first = end) {
        row_ref opening = events.items[first];
        end = first + 1;
        if (is_deletion(m, opening)) {
            if (first == 0 || is_deletion(m, events.items[first - 1])) add(&m->out->sides[SIDE_LEDGER], opening);
            continue;
        }
        while (end < events.count && !is_deletion(m, events.items[end]) &&
               compare_fields(m, m->layout->tracked, opening, events.items[end]) == 0)
            end++;
        add_row(m, events.items[end - 1], opening, end < events.count ? events.items[end] : NO_ROW);
        if (end > first + 1) add_to_ledger(m, refs_slice(events, first, end));
    }
}

/* A key has values in the ledger, but no rows, only if a DELETE has removed them. They are not to come back. */
static void keep_only_deletions(const merger *m, ref_list *events) {
    ref_list all = *events;
    events->count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (is_deletion(m, all.items[i])) add(events, all.items[i]);
}

static bool merge_history(merger *m, ref_list rows, ref_list ledger, ref_list changes) {
    m->implied.count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        row_ref end = rows.items[i] + m->job->end_offset;
        add(&m->implied, rows.items[i]);
        if (!vector_is_null(field_of(m, end, sequence_field(m->layout)), ref_row(end))) add(&m->implied, end);
    }
    overlay(m, m->implied, ledger, &m->known);
    if (rows.count == 0) keep_only_deletions(m, &m->known);
    if (!overlay(m, m->known, changes, &m->history)) return false;
    size_t ledger_count = m->out->sides[SIDE_LEDGER].count;
    cut_runs(m, m->history);
    m->changed[SIDE_TARGET] = true;
    m->changed[SIDE_LEDGER] |= ledger.count > 0 || m->out->sides[SIDE_LEDGER].count > ledger_count;
    return true;
}

static status reserve_lists(merger *m) {
    const merge_job *job = m->job;
    size_t most = 2 * job->old[SIDE_TARGET].count + job->old[SIDE_LEDGER].count + job->changes.count;
    ref_list *lists[] = {&m->out->sides[SIDE_TARGET],
                         &m->out->sides[SIDE_LEDGER],
                         &m->out->starts,
                         &m->out->ends,
                         &m->implied,
                         &m->known,
                         &m->history};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        *lists[i] = (ref_list){.capacity = most};
        TRY(ALLOCATE(m->scope, lists[i]->items, most));
    }
    return OK;
}

status merge_events(ctx *cx, arena *scope, const merge_job *job, shard_events *out, bool changed[SIDES]) {
    merger m = {cx, scope, job, job->layout, job->store.batches.items, out, changed};
    ref_list rows = job->old[SIDE_TARGET], ledger = job->old[SIDE_LEDGER], changes = job->changes;
    TRY(reserve_lists(&m));
    while (changes.count > 0 && m.trouble == OK) {
        row_ref key = changes.items[0];
        keep_rows(&m, take_keys_below(&m, &rows, key));
        add_to_ledger(&m, take_keys_below(&m, &ledger, key));
        ref_list own_rows = take_key(&m, &rows, key), own_ledger = take_key(&m, &ledger, key);
        ref_list own_changes = take_key(&m, &changes, key);
        if ((job->layout->keeps_history ? merge_history : merge_latest)(&m, own_rows, own_ledger, own_changes))
            continue;
        keep_rows(&m, own_rows);
        add_to_ledger(&m, own_ledger);
    }
    keep_rows(&m, rows);
    add_to_ledger(&m, ledger);
    return m.trouble;
}
