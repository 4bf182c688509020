/* infer.c: finds the columns of JSON files, from every record.
 * Method: each worker widens a tree of what it has seen, in place, so a record that brings nothing new allocates
 *         nothing. The trees become types, which are merged as schema_of_json merges them. */
#include "function/json/infer.h"
#include "format/json/json_table.h"
#include "format/json/known_member.h"
#include "value/number.h"

typedef struct shape {
    type seen; /* without its fields, if it is nested */
    string_set keys;
    LIST(struct shape) children; /* one for each key, or an array's element */
    LIST(known_member) positions;
} shape;

typedef struct survey_worker {
    type_inference how;
    shape root;
    bool met_malformed;
} survey_worker;

typedef struct survey {
    json_scan base;
    survey_worker *workers;
} survey;

typedef struct survey_walk {
    record_walk base;
    survey_worker *worker;
} survey_walk;

static status fail_limit(ctx *cx, const json_table *source, const char *excess) {
    return fail(cx, ERR_LIMIT_EXCEEDED, source->at,
                "The JSON has %s for its columns to be worked out. Give a `schema`, or set `singleVariantColumn`.",
                excess);
}

static status observe(survey_walk *walk, shape *known);

static status add_key(const survey_walk *walk, shape *known, str key, size_t *number) {
    arena *scope = walk->worker->how.scope;
    if (known->children.count == MAX_COLUMNS)
        return fail_limit(walk->base.reader.cx, walk->base.source, "too many keys");
    TRY(str_copy(scope, key, &key));
    TRY(string_set_add(scope, &known->keys, key, number));
    return PUSH(scope, &known->children, (shape){type_of(TYPE_VOID)});
}

static status observe_members(survey_walk *walk, shape *known) {
    json_cursor *in = &walk->base.reader.in;
    json_open(in);
    for (size_t i = 0;; i += i < MAX_COLUMNS) {
        if (i == known->positions.count) TRY(PUSH(walk->worker->how.scope, &known->positions, (known_member){0}));
        known_member *member = &known->positions.items[i];
        str key = {0};
        if (!next_known_member(in, &known->keys, member, &key)) return OK;
        if (member->number == NOT_IN_SET) TRY(add_key(walk, known, key, &member->number));
        TRY(observe(walk, &known->children.items[member->number]));
    }
}

static status observe_elements(survey_walk *walk, shape *known) {
    json_cursor *in = &walk->base.reader.in;
    if (known->children.count == 0) TRY(PUSH(walk->worker->how.scope, &known->children, (shape){type_of(TYPE_VOID)}));
    for (json_open(in); json_next_element(in);)
        TRY(observe(walk, known->children.items));
    return OK;
}

static status observe(survey_walk *walk, shape *known) {
    json_cursor *in = &walk->base.reader.in;
    const type_inference *how = &walk->worker->how;
    json_kind kind = json_peek(in);
    bool cannot_widen = known->seen.id == TYPE_STRING || (known->seen.id == TYPE_DOUBLE && kind == JSON_NUMBER);
    if (cannot_widen) {
        json_skip(in);
        return OK;
    }
    type found = {.id = kind == JSON_OBJECT ? TYPE_STRUCT : TYPE_ARRAY};
    if (kind < JSON_ARRAY) found = infer_json_scalar(how->options, json_take_scalar(in));
    if (kind == JSON_STRING && walk->base.source->detect) found = type_of(TYPE_STRING); /* even if it is empty */
    if (found.id != known->seen.id || found.id == TYPE_DECIMAL)
        TRY(inference_merge(how, known->seen, found, &known->seen));
    if (kind < JSON_ARRAY) return OK;
    if (known->seen.id == TYPE_STRING) return observe(walk, known);
    if (in->depth + 1 >= MAX_TYPE_DEPTH) return fail_limit(walk->base.reader.cx, walk->base.source, "too many levels");
    return kind == JSON_OBJECT ? observe_members(walk, known) : observe_elements(walk, known);
}

/* Most records bring nothing new, and their index shows that quickly. A false from these proves nothing. */
static bool covers_container(const json_index *index, const shape *known, const json_mark *mark);

/* Reads a whole word, past the end of the number, as a block allows. */
static inline bool is_short_integer(const json_index *index, str number) {
    enum { SAFE_DIGITS = 18 };
    if (number.size > sizeof(uint64_t) || index->has_exponents)
        return number.size <= SAFE_DIGITS && number_parse_integer(number, &(int64_t){0});
    /* Digits have this bit, and a point lacks it. So does a sign, which can only come first. */
    uint64_t word, digit_bits = UINT64_C(0x1010101010101000);
    memcpy(&word, number.data, sizeof word);
    return (~word & digit_bits) << 8 * (sizeof word - number.size) == 0;
}

static inline __attribute__((always_inline)) bool covers_value_after(const json_index *index, const shape *known,
                                                                     const json_mark *mark) {
    if (known->seen.id == TYPE_STRING) return true;
    if (mark_opens(mark[1])) return covers_container(index, known, mark + 1);
    str spelling = spelling_after(index, mark);
    char first = spelling.data[0];
    if (first == 'n' || spelling.size == 0) return true;
    if (known->seen.id == TYPE_BOOLEAN) return first > 'a';
    bool is_number = first != '"' && first < 'a';
    if (known->seen.id == TYPE_DOUBLE) return is_number;
    return known->seen.id == TYPE_BIGINT && is_number && is_short_integer(index, spelling);
}

static inline __attribute__((always_inline)) bool covers_members(const json_index *index, const shape *known,
                                                                 const json_mark *mark) {
    const json_mark *closer = closer_of(index, mark);
    const str *keys = known->keys.members.items;
    const shape *children = known->children.items;
    size_t count = known->children.count;
    for (size_t number = 0; mark + 1 < closer; number++, mark = past_value_after(index, mark)) {
        str key = key_after(index, mark++);
        if (number >= count || !is_same_padded_key(key, keys[number])) number = string_set_find(&known->keys, key);
        if (number == NOT_IN_SET || !covers_value_after(index, &children[number], mark)) return false;
    }
    return true;
}

static bool covers_container(const json_index *index, const shape *known, const json_mark *mark) {
    if (mark_character(*mark) == '{') return known->seen.id == TYPE_STRUCT && covers_members(index, known, mark);
    if (known->seen.id != TYPE_ARRAY) return false;
    for (const json_mark *closer = closer_of(index, mark); mark != closer; mark = past_value_after(index, mark)) {
        const shape *element = known->children.items;
        bool is_record = mark_character(mark[1]) == '{' && element->seen.id == TYPE_STRUCT;
        if (!(is_record ? covers_members(index, element, mark + 1) : covers_value_after(index, element, mark)))
            return false;
    }
    return true;
}

static status take_record(record_walk *walk) {
    json_cursor *in = &walk->reader.in;
    if (in->index && covers_container(in->index, &((survey_walk *)walk)->worker->root, json_mark_at(in, in->next))) {
        json_skip(in);
        return OK;
    }
    arena_mark mark = arena_save(&walk->reader.cx->scratch);
    TRY(observe((survey_walk *)walk, &((survey_walk *)walk)->worker->root));
    arena_rewind(&walk->reader.cx->scratch, mark);
    return OK;
}

static status take_malformed(record_walk *walk) {
    ((survey_walk *)walk)->worker->met_malformed = true;
    return OK;
}

static status survey_block(ctx *cx, const block_plan *self, text_block block, receiver *to) {
    (void)to;
    const survey *all = (const survey *)self;
    survey_walk walk = {{all->base.source, block, take_record, take_malformed}, &all->workers[cx->worker]};
    TRY(json_walk_start(cx, &walk.base));
    return json_walk_records(cx, &walk.base);
}

static status type_of_shape(arena *scope, const shape *known, type *out) {
    *out = known->seen;
    if (out->id == TYPE_ARRAY) {
        TRY(type_of_shape(scope, known->children.items, out));
        return type_array(scope, *out, out);
    }
    if (out->id != TYPE_STRUCT) return OK;
    field_list fields = {0};
    for (size_t i = 0; i < known->children.count; i++) {
        field next = {.name = known->keys.members.items[i]};
        TRY(type_of_shape(scope, &known->children.items[i], &next.type));
        TRY(PUSH(scope, &fields, next));
    }
    *out = inference_sorted_struct(fields);
    return OK;
}

static status survey_files(ctx *cx, arena *scope, const json_table *source, survey *all) {
    arena *trees;
    flow *blocks;
    TRY(arena_children(scope, cx->settings->threads, &trees));
    TRY(NEW(scope, all->workers, cx->settings->threads));
    for (size_t i = 0; i < cx->settings->threads; i++)
        all->workers[i] = (survey_worker){{&trees[i], TYPE_STRING, &source->options}, {{.id = TYPE_STRUCT}}};
    TRY(json_scan_create(cx, scope, source, survey_block, &all->base, &blocks));
    return flow_run(cx, blocks, NULL, NULL); /* it gives no rows */
}

status json_infer_columns(ctx *cx, arena *scope, json_table *source) {
    survey *all;
    TRY(NEW(scope, all, 1));
    TRY(survey_files(cx, scope, source, all));
    type_inference how = {scope, TYPE_STRING, &source->options};
    field corrupt = {source->options.corrupt_column, type_of(TYPE_STRING)};
    type row = {.id = TYPE_STRUCT}, found;
    for (size_t i = 0; i < cx->settings->threads; i++) {
        TRY(type_of_shape(scope, &all->workers[i].root, &found));
        TRY(inference_merge(&how, row, found, &row));
        if (all->workers[i].met_malformed && !source->drops_malformed)
            TRY(inference_merge(&how, row, type_struct((field_list){&corrupt, 1}), &row));
    }
    TRY(inference_conclude(scope, row, &row));
    if (row.field_count > MAX_COLUMNS) return fail_limit(cx, source, "too many keys");
    for (size_t i = 0; i < row.field_count; i++)
        TRY(PUSH(scope, &source->base.fields, row.fields[i]));
    if (row.field_count > 0) return OK;
    return fail(cx, ERR_UNABLE_TO_INFER_SCHEMA, source->at, "%.*s has no values to take columns from.",
                STR_ARGS(source->files.items[0].base.path));
}
