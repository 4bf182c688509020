/* test_key_table.c: keys are numbered in the order in which they first appear, however their values lie. */
#include "base/parallel.h"
#include "column/key_table.h"
#include "support.h"

#include <stdlib.h>

enum { ROUNDS = 60, BATCHES = 12, MOST_ROWS = 700, MOST_COLUMNS = 4, TEXT_BYTES = 48 };

/* Rows are drawn as small numbers. A column spreads them out, and makes 0 a NULL if it is nullable. */
typedef struct key_shape {
    type type;
    uint64_t origin, stride;
    size_t values;
    bool is_nullable, ascends;
} key_shape;

static key_shape draw_shape(uint64_t *seed) {
    static const type_id types[] = {TYPE_BIGINT, TYPE_BIGINT, TYPE_STRING};
    static const uint64_t origins[] = {0, (uint64_t)-40, INT32_MAX - 9, UINT32_MAX - 9, INT64_MAX - 9};
    static const uint64_t strides[] = {1, 1, (uint64_t)-1, 5, 1000003, (uint64_t)1 << 32, ((uint64_t)1 << 32) + 1};
    static const size_t sizes[] = {2, 30, 900, 5000};
    key_shape shape = {.type = type_of(types[test_draw(seed, COUNT_OF(types))])};
    shape.origin = origins[test_draw(seed, COUNT_OF(origins))];
    shape.stride = strides[test_draw(seed, COUNT_OF(strides))];
    shape.values = sizes[test_draw(seed, COUNT_OF(sizes))];
    shape.is_nullable = test_draw(seed, 3) == 0;
    shape.ascends = test_draw(seed, 3) == 0;
    return shape;
}

static status spell_column(arena *scope, key_shape shape, const uint64_t *keys, size_t place, size_t count,
                           vector *out) {
    TRY(vector_new(scope, shape.type, count, out));
    if (shape.is_nullable) TRY(vector_allow_nulls(scope, out));
    for (size_t row = 0; row < count; row++) {
        uint64_t number = keys[row] >> (16 * place) & 0xFFFF;
        bool is_null = shape.is_nullable && number == 0;
        uint64_t word = is_null ? row : shape.origin + number * shape.stride;
        if (is_null) out->nulls[row] = 1;
        if (shape.type.id == TYPE_BIGINT) {
            ((uint64_t *)out->data)[row] = word;
            continue;
        }
        char *digits;
        TRY(ALLOCATE(scope, digits, TEXT_BYTES));
        ((str *)out->data)[row] = (str){digits, (size_t)snprintf(digits, TEXT_BYTES, "%zu", (size_t)word)};
    }
    return OK;
}

typedef struct trial {
    uint64_t seed;
    size_t width;
    key_shape shapes[MOST_COLUMNS];
    key_table *table;
    uint64_t known[BATCHES * MOST_ROWS];
    size_t known_count;
} trial;

static uint64_t draw_key(trial *t, size_t batch_number) {
    if (t->known_count > 0 && test_draw(&t->seed, 3) == 0) return t->known[test_draw(&t->seed, t->known_count)];
    uint64_t key = 0;
    for (size_t i = 0; i < t->width; i++) {
        size_t reach = t->shapes[i].values * (t->shapes[i].ascends ? batch_number + 1 : BATCHES) / BATCHES;
        key |= (uint64_t)test_draw(&t->seed, reach + 1) << (16 * i);
    }
    return key;
}

static uint32_t expected_id(trial *t, uint64_t key, bool adds) {
    for (size_t id = 0; id < t->known_count; id++)
        if (t->known[id] == key) return (uint32_t)id;
    if (!adds) return NO_ROW;
    t->known[t->known_count] = key;
    return (uint32_t)t->known_count++;
}

static status check_batch(ctx *cx, trial *t, size_t batch_number) {
    uint64_t keys[MOST_ROWS];
    uint32_t ids[MOST_ROWS];
    vector columns[MOST_COLUMNS];
    size_t count = 1 + test_draw(&t->seed, test_draw(&t->seed, 3) ? MOST_ROWS : 5), wrong = 0;
    bool adds = test_draw(&t->seed, 4) > 0;
    for (size_t row = 0; row < count; row++)
        keys[row] = draw_key(t, batch_number);
    for (size_t i = 0; i < t->width; i++)
        TRY(spell_column(&cx->scratch, t->shapes[i], keys, i, count, &columns[i]));
    TRY((adds ? key_table_add : key_table_find)(cx, t->table, columns, count, ids));
    for (size_t row = 0; row < count; row++)
        wrong += ids[row] != expected_id(t, keys[row], adds);
    test_expect("ids", "right", wrong == 0 && key_table_count(t->table) == t->known_count ? "right" : "wrong");
    return OK;
}

static status run_round(arena *scope, size_t round) {
    runtime shared = {.budget = scope->budget};
    settings options = {.threads = 1, .isa = (isa_level)(round % (cpu_best_isa() + 1))};
    type types[MOST_COLUMNS];
    ctx *cx;
    trial *t;
    TRY(team_create(scope, &shared, &options, &cx));
    TRY(NEW(scope, t, 1));
    t->seed = round;
    t->width = round % 2 ? 1 : 1 + test_draw(&t->seed, MOST_COLUMNS);
    for (size_t i = 0; i < t->width; i++) {
        t->shapes[i] = draw_shape(&t->seed);
        types[i] = t->shapes[i].type;
    }
    TRY(key_table_create(cx, scope, types, t->width, KEYS_PRIVATE, &t->table));
    for (size_t i = 0; i < BATCHES; i++)
        TRY(check_batch(cx, t, i));
    return OK;
}

int main(void) {
    arena scope = {.budget = memory_create()};
    for (size_t round = 0; round < ROUNDS; round++) {
        test_expect("a round", "OK", run_round(&scope, round) == OK ? "OK" : "failed");
        arena_free(&scope);
    }
    memory_destroy(scope.budget);
    return test_finish();
}
