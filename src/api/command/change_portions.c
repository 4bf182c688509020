/* change_portions.c: changes that outgrow their allowance are dealt into piles on disk, by ranges of files. */
#include "api/command/change_portions.h"

#include "catalog/delta/delta.h"
#include "exec/spill/partition.h"
#include "exec/spill/spilling.h"

/* The second copy stands for the rows that are being rewritten. */
static const footprint PORTION_NEED = {.copies = 2, .row_bytes = 2 * sizeof(row_ref)};

/* Each splitter lies just below the first id of a file, so no row equals one. The last part gets the NULL ids. */
static status split_by_file(arena *scope, size_t file_count, split_rule *out) {
    size_t files_per_part = size_max(1, divide_up(file_count, MOST_WAYS - 1));
    size_t count = size_max(1, divide_up(file_count, files_per_part));
    *out = (split_rule){.part_count = 2 * count + 1};
    TRY(batch_new(scope, 1, count, &out->splitters));
    TRY(vector_new(scope, type_of(TYPE_BIGINT), count, out->splitters.columns));
    int64_t *splitters = out->splitters.columns->data;
    for (size_t i = 0; i < count; i++)
        splitters[i] = (int64_t)((i + 1) * files_per_part << DELTA_ROW_BITS) - 1;
    return OK;
}

static status deal_by_file(execution *run, spool *held, const split_rule *rule, pile **out) {
    key_list by_id = {&(sort_column){CHANGE_ROW_ID}, 1};
    pile all;
    flow *rows;
    spill_file *file;
    TRY(spool_pile(run->scope, held, &all));
    TRY(pile_scan(run->scope, all, run->cx->settings->morsel_rows, false, &rows));
    TRY(spill_file_create(run->cx, run->scope, NULL, &file));
    TRY(partition_flow(run->cx, run->scope, rows, rule, by_id, file, out));
    spool_release(held);
    return OK;
}

static status apply_pile(execution *run, pile portion, portion_fn apply, void *job) {
    if (portion.row_count == 0) return OK;
    arena scope = {.budget = run->scope->budget};
    flow *rows = NULL;
    row_store store = {0};
    status outcome = pile_scan(&scope, portion, run->cx->settings->morsel_rows, false, &rows);
    if (outcome == OK) outcome = store_collect(run->cx, &scope, rows, &store);
    if (outcome == OK) outcome = apply(run->cx, &scope, job, store);
    arena_free(&scope);
    return outcome;
}

static status apply_parts(execution *run, const pile *parts, size_t count, portion_fn apply, void *job) {
    pile portion = {0};
    for (size_t i = 0; i + 1 < count; i++) {
        if (pile_cost(&portion, PORTION_NEED) + pile_cost(&parts[i], PORTION_NEED) > spill_allowance(run->cx)) {
            TRY(apply_pile(run, portion, apply, job));
            portion = (pile){0};
        }
        TRY(pile_append(run->scope, &portion, &parts[i]));
    }
    TRY(apply_pile(run, portion, apply, job));
    const pile *inserted = &parts[count - 1];
    for (size_t first = 0, end; first < inserted->chunks.count; first = end) {
        end = spill_block_end(run->cx, inserted, PORTION_NEED, first);
        TRY(apply_pile(run, pile_slice(inserted, first, end), apply, job));
    }
    return OK;
}

status for_each_portion(execution *run, flow *changes, size_t file_count, portion_fn apply, void *job) {
    spool *held;
    TRY(spool_create(run, NULL, changes, PORTION_NEED, spill_allowance(run->cx), &held));
    TRY(spool_fill(run->cx, held));
    if (!held->overflowed) {
        row_store all;
        TRY(spool_store(run, held, &all));
        return apply(run->cx, run->scope, job, all);
    }
    split_rule rule;
    pile *parts;
    TRY(split_by_file(run->scope, file_count, &rule));
    TRY(deal_by_file(run, held, &rule, &parts));
    return apply_parts(run, parts, rule.part_count, apply, job);
}
