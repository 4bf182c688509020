#include "function/json/to_json.h"

#include "function/datetime_fields.h"
#include "function/evaluate.h"
#include "function/json/arguments.h"
#include "value/format.h"
#include "value/json/write.h"
#include "value/number.h"
#include "value/variant/variant.h"

typedef struct json_writer {
    ctx *cx;
    span at;
    const json_options *options;
    text *out;
    size_t start; /* of this value in `out` */
    size_t depth; /* of objects, which alone are indented */
} json_writer;

/* Spark spells a map's key as it holds it inside, so a date is a number of days. */
static void spell_key(text *out, type t, const datum *key) {
    if (key->is_null) {
        text_append_word(out, "null");
    } else if (type_is_nested(t)) {
        text_append_char(out, '[');
        for (size_t i = 0; i < key->count; i++) {
            if (i > 0) text_append_char(out, ',');
            spell_key(out, type_child(t, t.id == TYPE_STRUCT ? i : 0), &key->items[i]);
        }
        text_append_char(out, ']');
    } else if (t.id >= TYPE_DATE && t.id <= TYPE_DAY_TIME) {
        number_write_integer(out, key->integer);
    } else {
        format_datum(out, t, key, STYLE_LEGACY_CAST, NULL);
    }
}

static status write_temporal(json_writer *w, type t, const datum *value) {
    const temporal_pattern *pattern = t.id <= TYPE_TIMESTAMP_NTZ ? w->options->patterns[t.id] : NULL;
    text spelt = {.scope = &w->cx->scratch};
    if (!pattern)
        format_datum(&spelt, t, value, STYLE_CAST, w->options->zone);
    else if (!datetime_field_write(&spelt, pattern, t, w->options->zone, value->integer))
        return fail_unsupported(w->cx, w->at, "the name of this time zone");
    str finished;
    TRY(text_finish(&spelt, &finished));
    json_write_string(w->out, finished);
    return OK;
}

static status write_value(json_writer *w, type t, const datum *value);

static status write_array(json_writer *w, type element, const datum *value) {
    text_append_char(w->out, '[');
    for (size_t i = 0; i < value->count; i++) {
        if (i > 0) text_append_char(w->out, ',');
        if (w->options->pretty) text_append_char(w->out, ' ');
        TRY(write_value(w, element, &value->items[i]));
    }
    text_append_word(w->out, w->options->pretty ? " ]" : "]");
    return OK;
}

static void break_line(json_writer *w) {
    if (!w->options->pretty) return;
    text_append_char(w->out, '\n');
    text_repeat(w->out, ' ', 2 * w->depth);
}

static status key_of(json_writer *w, type t, const datum *value, size_t index, str *out) {
    *out = t.id == TYPE_STRUCT ? t.fields[index].name : value->items[index].bytes;
    if (t.id == TYPE_STRUCT || type_child(t, 0).id == TYPE_STRING) return OK;
    text spelt = {.scope = &w->cx->scratch};
    spell_key(&spelt, type_child(t, 0), &value->items[index]);
    return text_finish(&spelt, out);
}

static status write_object(json_writer *w, type t, const datum *value) {
    bool is_struct = t.id == TYPE_STRUCT, is_empty = true;
    text_append_char(w->out, '{');
    w->depth++;
    for (size_t i = 0; i < value->count; i++) {
        const datum *member = &value->items[is_struct ? i : value->count + i];
        if (member->is_null && is_struct && w->options->ignores_null_fields) continue;
        str key;
        TRY(key_of(w, t, value, i, &key));
        if (!is_empty) text_append_char(w->out, ',');
        break_line(w);
        json_write_string(w->out, key);
        text_append_word(w->out, w->options->pretty ? " : " : ":");
        TRY(write_value(w, type_child(t, is_struct ? i : 1), member));
        is_empty = false;
    }
    w->depth--;
    if (!is_empty) break_line(w);
    text_append_word(w->out, is_empty && w->options->pretty ? " }" : "}");
    return OK;
}

static status write_value(json_writer *w, type t, const datum *value) {
    if (w->out->size - w->start > MAX_VALUE_BYTES)
        return fail(w->cx, ERR_LIMIT_EXCEEDED, w->at, "A string cannot have more than %d bytes.", MAX_VALUE_BYTES);
    switch (value->is_null ? TYPE_VOID : t.id) {
    case TYPE_VOID: text_append_word(w->out, "null"); break;
    case TYPE_INT:
    case TYPE_BIGINT: number_write_integer(w->out, value->integer); break;
    case TYPE_STRING: json_write_string(w->out, value->bytes); break;
    case TYPE_BINARY: json_write_binary(w->out, value->bytes); break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: json_write_real(w->out, t, value->real); break;
    case TYPE_VARIANT: variant_write_json(w->out, variant_of(value->bytes), w->options->zone); break;
    case TYPE_ARRAY: return write_array(w, type_child(t, 0), value);
    case TYPE_MAP:
    case TYPE_STRUCT: return write_object(w, t, value);
    default:
        if (t.id >= TYPE_DATE) return write_temporal(w, t, value);
        format_datum(w->out, t, value, STYLE_LEGACY_CAST, NULL);
    }
    return OK;
}

status json_write_value(ctx *cx, span at, const json_options *options, type t, const datum *value, text *out) {
    return write_value(&(json_writer){cx, at, options, out, out->size}, t, value);
}

static status bind_to_json(binding *b) {
    TRY(bind_json_options(b, 1, PATTERN_FOR_FORMATTING));
    type given = bind_arg(b, 0)->type;
    return given.id == TYPE_VOID ? OK : bind_require_document_type(b, given);
}

static status to_json(const invocation *in, const datum *args, datum *out) {
    text written = {.scope = &in->cx->scratch};
    TRY(json_write_value(in->cx, in->call->at, in->call->detail, in->args[0].type, &args[0], &written));
    return text_finish(&written, &out->bytes);
}

/* Each is spelt with a comma before it and a colon after. */
static status spell_field_names(arena *scope, type t, str **out) {
    TRY(ALLOCATE(scope, *out, t.field_count));
    for (size_t i = 0; i < t.field_count; i++) {
        text name = {.scope = scope};
        text_append_char(&name, ',');
        json_write_string(&name, t.fields[i].name);
        text_append_char(&name, ':');
        TRY(text_finish(&name, &(*out)[i]));
    }
    return OK;
}

static status write_struct_row(json_writer *w, const vector *structs, size_t row, const str *names) {
    bool is_empty = true;
    text_append_char(w->out, '{');
    for (size_t i = 0; i < structs->type.field_count; i++) {
        datum member;
        TRY(vector_get(&w->cx->scratch, &structs->children[i], row, &member));
        if (member.is_null && w->options->ignores_null_fields) continue;
        text_append(w->out, str_slice(names[i], is_empty, names[i].size));
        TRY(write_value(w, type_child(structs->type, i), &member));
        is_empty = false;
    }
    text_append_char(w->out, '}');
    return OK;
}

static status to_json_batch(const invocation *in, vector *out) {
    const json_options *options = in->call->detail;
    if (in->args->type.id != TYPE_STRUCT || in->args->form != FORM_FLAT || options->pretty)
        return evaluate_rows(in, to_json, out);
    arena *scratch = &in->cx->scratch;
    text room = {.scope = scratch};
    json_writer w = {in->cx, in->call->at, options, &room};
    str *names;
    TRY(spell_field_names(scratch, in->args->type, &names));
    TRY(vector_new(scratch, in->call->type, in->count, out));
    for (size_t row = 0; row < in->count; row++) {
        str *result = (str *)out->data + row;
        room.size = 0;
        TRY(check_interrupt(in->cx));
        if (!invocation_skips(in, row)) TRY(write_struct_row(&w, in->args, row, names));
        TRY(text_finish(&room, result));
        TRY(str_copy(scratch, *result, result));
    }
    return OK;
}

const function json_writers[] = {
    {.name = "to_json",
     .signature = "(value ANY, options ANY?) -> STRING",
     .flags = FN_STRICT | FN_ANY_FORM,
     .bind = bind_to_json,
     .row = to_json,
     .batch = to_json_batch,
     .doc = "A struct, an array, a map or a variant as JSON text. A struct's NULL fields are left out.",
     .example = "to_json(named_struct('bids', array(99, NULL), 'ask', NULL))",
     .result = "{\"bids\":[99,null]}"},
    {0},
};
