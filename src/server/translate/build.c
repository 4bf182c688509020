/* build.c: makes the nodes of syntax trees. */
#include "server/translate/translate.h"
#include "sql/parse.h"

status check_built(const translator *t) {
    return t->failed ? ERR_OUT_OF_MEMORY : OK;
}

static void note(translator *t, status outcome) {
    t->failed |= outcome != OK;
}

static void *copy_of(translator *t, const void *original, size_t size) {
    void *copy = arena_allocate(t->scope, 1, size);
    note(t, allocated(copy));
    return copy ? memcpy(copy, original, size) : NULL;
}

ast_expr *make_expr(translator *t, ast_expr_kind kind) {
    ast_expr *made = copy_of(t, &(ast_expr){.kind = kind}, sizeof *made);
    return made ? made : &t->spare_expr;
}

void add_expr(translator *t, ast_expr_list *list, ast_expr *added) {
    note(t, PUSH(t->scope, list, added));
}

void add_word(translator *t, str_list *list, str added) {
    note(t, PUSH(t->scope, list, added));
}

void add_words(translator *t, str_list *list, char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_word(t, list, str_of(words[i]));
}

void add_option(translator *t, option_list *list, str name, str value) {
    note(t, PUSH(t->scope, list, (option){name, value}));
}

void add_options(translator *t, option_list *list, Pair *const *pairs, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_option(t, list, str_or_empty(pairs[i]->key), str_or_empty(pairs[i]->value));
}

ast_expr *make_value(translator *t, type of, datum value) {
    ast_expr *made = make_expr(t, AST_VALUE);
    made->type = of;
    made->value = copy_of(t, &value, sizeof value);
    return made;
}

ast_expr *make_text(translator *t, str value) {
    return make_value(t, type_of(TYPE_STRING), (datum){.bytes = value});
}

ast_expr *make_integer(translator *t, type_id id, int64_t value) {
    return make_value(t, type_of(id), (datum){.integer = value});
}

ast_expr *make_real(translator *t, double value) {
    return make_value(t, type_of(TYPE_DOUBLE), (datum){.real = value});
}

ast_expr *make_name(translator *t, str name) {
    ast_expr *made = make_expr(t, AST_NAME);
    note(t, str_copy(t->scope, name, &name));
    made->at = (span){name.data, 0, (uint32_t)name.size};
    add_word(t, &made->parts, name);
    return made;
}

ast_expr *make_cast(translator *t, ast_expr *value, type to) {
    ast_expr *made = make_expr(t, AST_CAST);
    made->type = to;
    add_expr(t, &made->args, value);
    return made;
}

ast_expr *make_alias(translator *t, const ast_expr *value, str name) {
    ast_expr *made = make_expr(t, value->kind);
    *made = *value;
    made->aliases = (str_list){0};
    add_word(t, &made->aliases, name);
    return made;
}

ast_expr *make_call_of(translator *t, const char *name, ast_expr *const *args, size_t count) {
    ast_expr *made = make_expr(t, AST_CALL);
    made->name = str_of(name);
    made->is_syntax = !ascii_is_letter(name[0]);
    for (size_t i = 0; i < count; i++)
        add_expr(t, &made->args, args[i]);
    return made;
}

ast_query *make_query(translator *t, ast_query_kind kind, ast_query *input) {
    ast_query *made = copy_of(t, &(ast_query){.kind = kind, .input = input}, sizeof *made);
    return made ? made : &t->spare_query;
}

ast_query *make_select(translator *t, ast_query *from, ast_expr_list items) {
    ast_query *made = make_query(t, QUERY_SELECT, NULL);
    made->select = (ast_select){.items = items, .from = from};
    return made;
}

ast_query *make_step(translator *t, ast_query *input, ast_step step) {
    ast_query *made = make_query(t, QUERY_STEP, input);
    made->step = copy_of(t, &step, sizeof step);
    return made;
}

ast_query *make_single_value(translator *t, const ast_expr *value, const char *name) {
    ast_query *made = make_select(t, NULL, (ast_expr_list){0});
    add_expr(t, &made->select.items, make_alias(t, value, str_of(name)));
    return made;
}

status translate_descend(translator *t) {
    if (++t->depth <= MAX_SQL_DEPTH) return t->failed ? ERR_OUT_OF_MEMORY : check_interrupt(t->cx);
    return fail(t->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A plan cannot nest more than %d levels deep.", MAX_SQL_DEPTH);
}

status parsed(const translator *t, status outcome) {
    if (outcome != OK) t->r->failure.phase = WHILE_PARSING;
    return outcome;
}

status parse_table_name(translator *t, const char *written, str_list *out) {
    str name;
    TRY(str_copy(t->scope, str_or_empty(written), &name));
    return parsed(t, sql_parse_name(t->cx, t->scope, name, out));
}

void write_identifier(text *out, str name) {
    text_append_char(out, '`');
    for (size_t i = 0; i < name.size; i++)
        text_repeat(out, name.data[i], name.data[i] == '`' ? 2 : 1);
    text_append_char(out, '`');
}
