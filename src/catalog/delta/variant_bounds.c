/* variant_bounds.c: the least and greatest values at the paths of a VARIANT column, so that filters on them can skip
 * files that are not shredded. They are kept as JSON objects in a file's tags, which other readers ignore.
 * Invariant: a path has bounds only if all its values, nulls aside, are integers, or all are strings. */
#include "catalog/delta/log.h"
#include "value/json/write.h"
#include "value/number.h"
#include "value/utf8.h"
#include "value/variant/build.h"

enum { MOST_PATHS = 64, MOST_PATH_DEPTH = 8, MOST_TEXT_BYTES = 64 };

static const char *const TAG_PREFIXES[] = {"hitherto.min.v1.", "hitherto.max.v1."};

typedef struct path_node {
    type type; /* VOID until it has a value */
    bool is_mixed;
    bounds range;
    string_set keys;
    LIST(struct path_node *) children;
} path_node;

typedef struct path_tree {
    arena *scope;
    size_t count;
} path_tree;

static status add_scalar(path_tree *tree, path_node *node, variant v) {
    type t;
    datum value;
    if (node->is_mixed || variant_is_null(v)) return OK;
    node->is_mixed = variant_is_container(v) || variant_is_uuid(v);
    if (node->is_mixed) return OK;
    TRY(variant_scalar(tree->scope, v, &t, &value));
    if (node->type.id == TYPE_VOID) {
        node->type = t;
        node->range = (bounds){value, value};
    }
    node->is_mixed = t.id != node->type.id || (t.id != TYPE_BIGINT && t.id != TYPE_STRING);
    if (node->is_mixed) return OK;
    if (datum_compare(t, &value, &node->range.min) < 0) node->range.min = value;
    if (datum_compare(t, &value, &node->range.max) > 0) node->range.max = value;
    return OK;
}

/* Once the tree is full it takes no new path, so every path in it has seen all of its values. */
static status add_value(path_tree *tree, path_node *node, variant v, size_t depth) {
    TRY(add_scalar(tree, node, v));
    if (variant_kind_of(v) != VARIANT_OBJECT || depth == MOST_PATH_DEPTH) return OK;
    for (size_t i = 0, count = variant_count(v); i < count; i++) {
        variant_member member = variant_member_at(v, i);
        bool is_in_place = i < node->children.count && json_same_key(node->keys.members.items[i], member.key);
        size_t number = is_in_place ? i : string_set_find(&node->keys, member.key);
        if (number == NOT_IN_SET) {
            if (tree->count == MOST_PATHS || member.key.size > MOST_TEXT_BYTES || !utf8_is_valid(member.key)) continue;
            path_node *child;
            TRY(NEW(tree->scope, child, 1));
            TRY(PUSH(tree->scope, &node->children, child));
            TRY(string_set_add(tree->scope, &node->keys, member.key, &number));
            tree->count++;
        }
        TRY(add_value(tree, node->children.items[number], member.value, depth + 1));
    }
    return OK;
}

static void write_node(text *out, const path_node *node, bool is_max) {
    const datum *limit = is_max ? &node->range.max : &node->range.min;
    if (!node->is_mixed && node->type.id == TYPE_BIGINT) {
        number_write_integer(out, limit->integer);
    } else if (!node->is_mixed && node->type.id == TYPE_STRING && limit->bytes.size <= MOST_TEXT_BYTES &&
               utf8_is_valid(limit->bytes)) {
        json_write_string(out, limit->bytes);
    } else {
        text_append_char(out, '{');
        for (size_t i = 0; i < node->children.count; i++) {
            if (i > 0) text_append_char(out, ',');
            json_write_string(out, node->keys.members.items[i]);
            text_append_char(out, ':');
            write_node(out, node->children.items[i], is_max);
        }
        text_append_char(out, '}');
    }
}

static status name_tag(arena *scope, str column, size_t end, str *out) {
    return str_format(scope, out, "%s%.*s", TAG_PREFIXES[end], STR_ARGS(column));
}

status variant_bounds_write(arena *scope, batch_list batches, size_t column, str name, option_list *tags) {
    path_tree tree = {scope};
    path_node root = {.is_mixed = true};
    for (size_t i = 0; i < batches.count; i++) {
        const vector *values = &batches.items[i].columns[column];
        for (size_t row = 0; row < values->count; row++)
            if (!vector_is_null(values, row)) TRY(add_value(&tree, &root, variant_of(vector_str(values, row)), 0));
    }
    for (size_t end = 0; end < COUNT_OF(TAG_PREFIXES) && tree.count; end++) {
        option tag;
        text json = {.scope = scope};
        write_node(&json, &root, end);
        TRY(name_tag(scope, name, end, &tag.name));
        TRY(text_finish(&json, &tag.value));
        TRY(PUSH(scope, tags, tag));
    }
    return OK;
}

static status read_tag(ctx *cx, arena *scope, option_list tags, str name, datum *out) {
    *out = NULL_DATUM;
    for (size_t i = 0; i < tags.count; i++) {
        if (!str_equal(tags.items[i].name, name)) continue;
        variant_builder builder = variant_builder_of(cx, NOWHERE);
        json_cursor in = json_cursor_of(&cx->scratch, tags.items[i].value, 0);
        str built;
        TRY(variant_add_json(&builder, &in));
        if (in.failed) return in.trouble;
        TRY(variant_finish(&builder, &built));
        out->is_null = false;
        return str_copy(scope, built, &out->bytes);
    }
    return OK;
}

status variant_bounds_read(ctx *cx, arena *scope, const delta_file *data, str name, bounds *out) {
    arena_mark mark = arena_save(&cx->scratch);
    datum *ends[] = {&out->min, &out->max};
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        str tag;
        TRY(name_tag(&cx->scratch, name, end, &tag));
        TRY(read_tag(cx, scope, data->tags, tag, ends[end]));
    }
    out->min.is_null |= out->max.is_null;
    if (scope != &cx->scratch) arena_rewind(&cx->scratch, mark);
    return OK;
}
