/* edit.c: changed copies of variants. Each edit follows its path down, and copies what lies beside it. */
#include "function/json/arguments.h"
#include "function/variant/cast.h"
#include "value/variant/build.h"

/* A call's variant is one of these, with FORGIVING added for the try_ forms. */
typedef enum edit_kind { EDIT_SET, EDIT_INSERT, EDIT_APPEND, EDIT_DELETE, FORGIVING = 1 << 8 } edit_kind;

typedef struct edit {
    variant_builder builder;
    edit_kind kind;
    bool creates;
    str written_path;
    json_path path;
    variant value;
} edit;

static variant_kind container_for(json_step step) {
    return step.kind == STEP_KEY ? VARIANT_OBJECT : VARIANT_ARRAY;
}

static status fail_mismatch(const edit *e) {
    return fail(e->builder.cx, ERR_VARIANT_PATH_TYPE_MISMATCH, e->builder.at,
                "The path %.*s meets a value of the wrong kind.", STR_ARGS(e->written_path));
}

static status copy_members(variant_builder *b, const open_container *to, variant from, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        variant_member member = variant_member_at(from, i);
        TRY(variant_begin_member(b, to, member.key));
        TRY(variant_add(b, member.value));
    }
    return OK;
}

/* Adds the member that step `depth` names to a container of `count` members, with all that the path needs below it. */
static status create_member(edit *e, const open_container *container, size_t count, size_t depth) {
    enum { BYTES_FOR_EACH_NULL = 5 };
    variant_builder *b = &e->builder;
    json_step step = e->path.items[depth];
    if (step.index > MAX_VARIANT_BYTES / BYTES_FOR_EACH_NULL) return variant_fail_size(b);
    for (size_t i = count; i < step.index; i++) {
        TRY(variant_begin_member(b, container, step.key));
        TRY(variant_add_datum(b, type_of(TYPE_VOID), &NULL_DATUM));
    }
    TRY(variant_begin_member(b, container, step.key));
    if (depth + 1 == e->path.count) return variant_add(b, e->value);
    open_container inner;
    TRY(variant_open(b, container_for(e->path.items[depth + 1]), &inner));
    TRY(create_member(e, &inner, 0, depth + 1));
    return variant_close(b, &inner);
}

static status append_element(edit *e, variant array) {
    open_container container;
    if (variant_kind_of(array) != VARIANT_ARRAY) return fail_mismatch(e);
    TRY(variant_open(&e->builder, VARIANT_ARRAY, &container));
    TRY(copy_members(&e->builder, &container, array, 0, variant_count(array)));
    TRY(variant_begin_member(&e->builder, &container, (str){0}));
    TRY(variant_add(&e->builder, e->value));
    return variant_close(&e->builder, &container);
}

static status apply_edit(edit *e, variant v, size_t depth) {
    variant_builder *b = &e->builder;
    if (depth == e->path.count) return e->kind == EDIT_APPEND ? append_element(e, v) : variant_add(b, e->value);
    json_step step = e->path.items[depth];
    if (variant_kind_of(v) != container_for(step)) return e->kind == EDIT_DELETE ? variant_add(b, v) : fail_mismatch(e);
    size_t count = variant_count(v),
           index = size_min(step.kind == STEP_KEY ? variant_find(v, step.key) : step.index, count);
    bool is_last = depth + 1 == e->path.count;
    open_container container;
    TRY(variant_open(b, container_for(step), &container));
    TRY(copy_members(b, &container, v, 0, index));
    if (index == count || (is_last && e->kind == EDIT_INSERT)) {
        if (e->creates) TRY(create_member(e, &container, count, depth)); /* closing finds a key that is there already */
    } else {
        variant_member member = variant_member_at(v, index++);
        if (!is_last || e->kind != EDIT_DELETE) {
            TRY(variant_begin_member(b, &container, member.key));
            TRY(apply_edit(e, member.value, depth + 1));
        }
    }
    TRY(copy_members(b, &container, v, index, count));
    return variant_close(b, &container);
}

static status edit_at(const invocation *in, edit *e, str written_path, datum *subject) {
    bool is_valid;
    e->written_path = written_path;
    TRY(path_of_call(in, written_path, PATH_OF_VARIANT, &e->path, &is_valid));
    if (!is_valid || (e->path.count == 0 && e->kind != EDIT_APPEND))
        return fail(in->cx, ERR_INVALID_VARIANT_PATH, in->call->at,
                    "'%.*s' is not a path to a part of a variant, such as $.a['b c'][0].", STR_ARGS(written_path));
    status outcome = apply_edit(e, variant_of(subject->bytes), 0);
    if (outcome == OK) return variant_finish(&e->builder, &subject->bytes);
    subject->is_null = true;
    bool is_forgivable = outcome == ERR_VARIANT_PATH_TYPE_MISMATCH || outcome == ERR_VARIANT_DUPLICATE_KEY;
    return is_forgivable && (in->call->variant & FORGIVING) ? OK : outcome;
}

static status put_value(const invocation *in, const datum *args, datum *out) {
    edit e = {.builder = variant_builder_of(in->cx, in->call->at), .kind = (edit_kind)(in->call->variant & ~FORGIVING)};
    e.creates = e.kind == EDIT_SET ? args[3].integer != 0 : e.kind == EDIT_INSERT;
    e.value = variant_of(args[2].bytes);
    *out = args[0];
    return edit_at(in, &e, args[1].bytes, out);
}

static status delete_paths(const invocation *in, const datum *args, datum *out) {
    edit e = {.builder = variant_builder_of(in->cx, in->call->at), .kind = EDIT_DELETE};
    *out = args[0];
    for (size_t i = 1; i < in->call->args.count && !out->is_null; i++)
        if (!args[i].is_null) TRY(edit_at(in, &e, args[i].bytes, out));
    return OK;
}

/* A constant that is true unless it is given. */
static status bind_flag(binding *b, size_t index) {
    TRY(bind_default_arg(b, index, TYPE_BOOLEAN, (datum){.integer = true}));
    return bind_constant_arg(b, index, &(datum){0});
}

static status bind_put(binding *b) {
    if ((b->call->variant & ~FORGIVING) == EDIT_SET) TRY(bind_flag(b, 3));
    TRY(cast_explicit(b->cx, b->scope, bind_arg(b, 2), b->call->type, CAST_ANSI, b->call->at, &b->call->args.items[2]));
    return bind_path_arg(b, 1, PATH_OF_VARIANT);
}

static status bind_strip(binding *b) {
    return bind_flag(b, 1);
}

static status add_without_nulls(variant_builder *b, variant v, bool in_arrays) {
    if (!variant_is_container(v)) return variant_add(b, v);
    open_container container;
    TRY(variant_open(b, variant_kind_of(v), &container));
    for (size_t i = 0, count = variant_count(v); i < count; i++) {
        variant_member member = variant_member_at(v, i);
        if (variant_is_null(member.value) && (in_arrays || container.kind == VARIANT_OBJECT)) continue;
        TRY(variant_begin_member(b, &container, member.key));
        TRY(add_without_nulls(b, member.value, in_arrays));
    }
    return variant_close(b, &container);
}

static status strip_nulls(const invocation *in, const datum *args, datum *out) {
    variant_builder builder = variant_builder_of(in->cx, in->call->at);
    TRY(add_without_nulls(&builder, variant_of(args[0].bytes), args[1].integer));
    return variant_finish(&builder, &out->bytes);
}

#define PUT(function_name, its_variant, more_parameters)                                                               \
    .name = (function_name), .signature = "(v VARIANT, path STRING, val ANY" more_parameters ") -> VARIANT",           \
    .flags = FN_STRICT, .variant = (its_variant), .bind = bind_put, .row = put_value

const function variant_edits[] = {
    {PUT("variant_set", EDIT_SET, ", create_if_missing BOOLEAN?"),
     .doc = "The variant with the value at a path. Missing steps are created, unless create_if_missing is false.",
     .example = "variant_set(parse_json('{}'), '$.bids[1]', 98)", .result = "{\"bids\":[null,98]}"},
    {PUT("try_variant_set", EDIT_SET | FORGIVING, ", create_if_missing BOOLEAN?"),
     .doc = "As variant_set, but NULL when the path meets a value of the wrong kind.",
     .example = "try_variant_set(parse_json('[]'), '$.bid', 99)", .result = "NULL"},
    {PUT("variant_insert", EDIT_INSERT, ""),
     .doc = "The variant with a new key, or with a new element before the one at the path.",
     .example = "variant_insert(parse_json('[5, 7]'), '$[1]', 6)", .result = "[5,6,7]"},
    {PUT("try_variant_insert", EDIT_INSERT | FORGIVING, ""),
     .doc = "As variant_insert, but NULL when the key exists or the path meets a value of the wrong kind.",
     .example = "try_variant_insert(parse_json('{\"bid\": 99}'), '$.bid', 98)", .result = "NULL"},
    {PUT("variant_array_append", EDIT_APPEND, ""),
     .doc = "The variant with the value at the end of the array at a path; unchanged if the path leads nowhere.",
     .example = "variant_array_append(parse_json('[5]'), '$', 'x')", .result = "[5,\"x\"]"},
    {PUT("try_variant_array_append", EDIT_APPEND | FORGIVING, ""),
     .doc = "As variant_array_append, but NULL when the path meets a value of the wrong kind.",
     .example = "try_variant_array_append(parse_json('5'), '$', 6)", .result = "NULL"},
    {.name = "variant_delete",
     .signature = "(v VARIANT, path STRING...) -> VARIANT",
     .row = delete_paths,
     .doc = "The variant without what is at each path in turn. A path that is NULL or leads nowhere changes nothing.",
     .example = "variant_delete(parse_json('[5, 6, 7]'), '$[0]', '$[1]')",
     .result = "[6]"},
    {.name = "try_variant_delete",
     .signature = "(v VARIANT, path STRING...) -> VARIANT",
     .flags = FN_TRY,
     .row = delete_paths,
     .doc = "As variant_delete, but NULL for a malformed path. Spark does not have it.",
     .example = "try_variant_delete(parse_json('[5]'), 'first')",
     .result = "NULL"},
    {.name = "variant_strip_nulls",
     .signature = "(v VARIANT, include_arrays BOOLEAN?) -> VARIANT",
     .flags = FN_STRICT,
     .bind = bind_strip,
     .row = strip_nulls,
     .doc = "The variant without null members at any depth, nor null elements unless include_arrays is false.",
     .example = "variant_strip_nulls(parse_json('{\"ask\": null, \"bids\": [null, 98]}'))",
     .result = "{\"bids\":[98]}"},
    {0},
};
