/* dictionary_cache.c
 * Method:  a call goes by the rows until it has seen as many of them as the dictionary has entries, so that computing
 *          every entry at most doubles the work. Results that are strings become a dictionary themselves.
 * Memory:  each worker keeps, for each call, the results for the latest dictionary.
 * Errors:  an entry that no row uses may fail, so a dictionary with a failing entry stays with the rows. */
#include "function/dictionary_cache.h"

#include "function/call_state.h"
#include "function/evaluate.h"

typedef enum cache_state { CACHE_COUNTING, CACHE_FILLED, CACHE_UNUSABLE } cache_state;

typedef struct dictionary_cache {
    uint64_t serial;
    cache_state state;
    size_t rows_seen;
    arena *scope;
    vector results;
    dictionary encoded;
} dictionary_cache;

/* A column can be constant in one batch and have another value in the next. */
static bool others_never_change(const expr *call, size_t varying) {
    for (size_t i = 0; i < call->args.count; i++)
        if (i != varying && !expr_never_changes(call->args.items[i])) return false;
    return true;
}

static status compute_entries(const invocation *in, size_t varying, vector *out) {
    ctx *cx = in->cx;
    const dictionary *source = in->args[varying].dictionary;
    invocation by_entry = {.cx = cx, .call = in->call, .input = in->input, .count = source->count};
    vector *args;
    TRY(ALLOCATE(&cx->scratch, args, in->call->args.count));
    for (size_t i = 0; i < in->call->args.count; i++) {
        args[i] = in->args[i];
        args[i].count = source->count;
    }
    args[varying] = (vector){.type = in->args[varying].type, .count = source->count, .data = (void *)source->entries};
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = evaluate_with_arguments(by_entry, args, out);
    cx->quiet = was_quiet;
    return outcome;
}

static status fill_cache(const invocation *in, size_t varying, dictionary_cache *cache) {
    cache->state = CACHE_UNUSABLE;
    if (!others_never_change(in->call, varying)) return OK;
    vector results;
    status outcome = compute_entries(in, varying, &results);
    if (outcome != OK) return status_is_about_data(outcome) ? OK : outcome;
    arena_free(cache->scope);
    TRY(vector_copy(cache->scope, &results, &cache->results));
    cache->results.stable = false;
    cache->encoded = (dictionary){next_serial(in->cx), results.count, cache->results.data};
    cache->state = CACHE_FILLED;
    return OK;
}

static status read_cache(ctx *cx, const dictionary_cache *cache, const vector *codes, vector *out) {
    type t = cache->results.type;
    if ((t.id == TYPE_STRING || t.id == TYPE_BINARY) && !cache->results.nulls) {
        *out = *codes;
        out->type = t;
        out->stable = false;
        out->dictionary = &cache->encoded;
        return OK;
    }
    TRY(vector_take(&cx->scratch, &cache->results, codes->data, codes->count, out));
    return result_add_nulls(&cx->scratch, codes->nulls, out);
}

status evaluate_by_dictionary(const invocation *in, size_t varying, vector *out, bool *done) {
    const vector *codes = &in->args[varying];
    dictionary_cache *cache;
    TRY(call_state_of(in, sizeof *cache, (void **)&cache));
    if (!cache->scope) TRY(arena_children(&in->cx->lasting, 1, &cache->scope));
    if (cache->serial != codes->dictionary->serial) {
        cache->serial = codes->dictionary->serial;
        cache->state = CACHE_COUNTING;
        cache->rows_seen = 0;
    }
    cache->rows_seen += in->count;
    if (cache->state == CACHE_COUNTING && cache->rows_seen > codes->dictionary->count)
        TRY(fill_cache(in, varying, cache));
    *done = cache->state == CACHE_FILLED;
    return *done ? read_cache(in->cx, cache, codes, out) : OK;
}
