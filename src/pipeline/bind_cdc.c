/* bind_cdc.c: the query of an AUTO CDC flow, and what its clauses mean for the target. */
#include "pipeline/run.h"

typedef struct cdc_binding {
    binder *b;
    span at;
    const ast_cdc *cdc;
    field_list source, chosen;
} cdc_binding;

static status check_name(ctx *cx, const ast_expr *given) {
    if (given->kind != AST_NAME)
        return fail(cx, ERR_AUTOCDC_NON_COLUMN_IDENTIFIER, given->at, "AUTO CDC needs a column's name here.");
    if (given->parts.count == 1) return OK;
    return fail(cx, ERR_AUTOCDC_MULTIPART_COLUMN_IDENTIFIER, given->at,
                "AUTO CDC takes plain names here. Select the field `%.*s` as a column in the source.",
                STR_ARGS(given->parts.items[given->parts.count - 1]));
}

static status find_names(const cdc_binding *self, field_list among, ast_expr_list names, status code, str_list *out) {
    ctx *cx = self->b->cx;
    for (size_t i = 0; i < names.count; i++) {
        const ast_expr *given = names.items[i];
        TRY(check_name(cx, given));
        size_t position = field_named(cx, among, given->parts.items[0]);
        if (position == among.count)
            return fail(cx, code, given->at, "`%.*s` is not among the columns %s.", STR_ARGS(given->parts.items[0]),
                        type_name(cx, type_struct(among)));
        TRY(PUSH(self->b->scope, out, among.items[position].name));
    }
    return OK;
}

static bool is_listed(str_list names, str name) {
    for (size_t i = 0; i < names.count; i++)
        if (str_equal(names.items[i], name)) return true;
    return false;
}

static status choose(const cdc_binding *self, field_list among, column_choice choice, field_list *out) {
    str_list listed = {0};
    bool includes = choice.only.count > 0;
    TRY(find_names(self, among, includes ? choice.only : choice.except, ERR_AUTOCDC_COLUMNS_NOT_FOUND_IN_SCHEMA,
                   &listed));
    for (size_t i = 0; i < among.count; i++)
        if (is_listed(listed, among.items[i].name) == includes) TRY(PUSH(self->b->scope, out, among.items[i]));
    return OK;
}

static status check_clauses(ctx *cx, const ast_cdc *cdc, span at) {
    if (cdc->keys.count == 0) return fail(cx, ERR_AUTOCDC_EMPTY_KEYS, at, "AUTO CDC needs a key.");
    if (!cdc->sequence) return fail(cx, ERR_AUTOCDC_MISSING_SEQUENCE_BY, at, "AUTO CDC needs a sequence.");
    if (cdc->columns.only.count && cdc->columns.except.count)
        return fail(cx, ERR_AUTOCDC_BOTH_COLUMN_LIST_AND_EXCEPT_COLUMN_LIST, at,
                    "List the columns to keep or those to leave out, not both.");
    if (cdc->tracked.only.count && cdc->tracked.except.count)
        return fail(cx, ERR_AUTOCDC_BOTH_TRACK_HISTORY_COLUMN_LIST_AND_EXCEPT_COLUMN_LIST, at,
                    "List the columns to track or those not to, not both.");
    if (cdc->keeps_history || cdc->tracked.only.count + cdc->tracked.except.count == 0) return OK;
    return fail(cx, ERR_AUTOCDC_TRACK_HISTORY_REQUIRES_SCD2, at, "Only SCD type 2 tracks history.");
}

static status check_chosen(const cdc_binding *self) {
    ctx *cx = self->b->cx;
    str prefix = STR(CDC_RESERVED_PREFIX);
    for (size_t i = 0; i < self->chosen.count; i++) {
        str name = self->chosen.items[i].name;
        if (name.size >= prefix.size && str_same_name(str_slice(name, 0, prefix.size), prefix))
            return fail(cx, ERR_AUTOCDC_RESERVED_COLUMN_NAME_PREFIX_CONFLICT, self->at,
                        "Names such as `%.*s` are kept for AUTO CDC's own use.", STR_ARGS(name));
        if (self->cdc->keeps_history && (str_is(name, CDC_START_COLUMN) || str_is(name, CDC_END_COLUMN)))
            return fail(cx, ERR_AUTOCDC_RESERVED_COLUMN_NAME_CONFLICT, self->at,
                        "SCD type 2 adds a column `%.*s`, so the source's must be left out.", STR_ARGS(name));
    }
    return OK;
}

static status describe_rules(const cdc_binding *self, cdc_rules *out) {
    ctx *cx = self->b->cx;
    field_list values = {0}, tracked = {0};
    TRY(find_names(self, self->chosen, self->cdc->keys, ERR_AUTOCDC_KEY_NOT_IN_SELECTED_SCHEMA, &out->keys));
    for (const field *next = self->chosen.items; next < self->chosen.items + self->chosen.count; next++) {
        if (!is_listed(out->keys, next->name))
            TRY(PUSH(self->b->scope, &values, *next));
        else if (!type_is_orderable(next->type))
            return fail(cx, ERR_DATATYPE_MISMATCH__INVALID_ORDERING_TYPE, self->at, "A key cannot be of type %s.",
                        type_name(cx, next->type));
    }
    if (out->keeps_history) TRY(choose(self, values, self->cdc->tracked, &tracked));
    for (size_t i = 0; i < tracked.count; i++)
        TRY(PUSH(self->b->scope, &out->tracked, tracked.items[i].name));
    if (type_is_orderable(out->sequence)) return OK;
    return fail(cx, ERR_AUTOCDC_MICROBATCH_VALIDATION__NON_ORDERABLE_SEQUENCE, self->cdc->sequence->at,
                "Values of type %s have no order.", type_name(cx, out->sequence));
}

/* SELECT *, sequence, CASE WHEN deletion THEN true ELSE false END */
static status bind_events(binder *b, const ast_statement *written, plan **out) {
    const ast_cdc *cdc = written->pipeline->cdc;
    span at = written->at;
    ast_expr star = {AST_STAR, at}, sequence = *cdc->sequence;
    ast_expr yes = {AST_BOOLEAN, at, .text = STR("true")}, no = {AST_BOOLEAN, at, .text = STR("false")};
    ast_expr *branches[] = {cdc->deletes_when ? cdc->deletes_when : &no, &yes, &no};
    ast_expr deleted = {AST_CASE, at, .args = {branches, COUNT_OF(branches)}};
    ast_expr *items[] = {&star, &sequence, &deleted};
    sequence.aliases = (str_list){&STR(CDC_SEQUENCE_COLUMN), 1};
    deleted.aliases = (str_list){&STR(CDC_DELETED_COLUMN), 1};
    ast_query select = {QUERY_SELECT, at, .select = {.items = {items, COUNT_OF(items)}, .from = written->query}};
    return bind_statement_query(b, &select, out);
}

status bind_cdc(binder *b, const ast_statement *written, plan **out, field_list *fields, cdc_rules *rules) {
    cdc_binding self = {b, written->at, written->pipeline->cdc};
    TRY(check_clauses(b->cx, self.cdc, self.at));
    TRY(bind_events(b, written, out));
    column_list all = (*out)->columns, kept = {0};
    const column *sequence = &all.items[all.count - 2];
    for (const column *next = all.items; next < sequence; next++)
        TRY(PUSH(b->scope, &self.source, (field){next->name, next->type}));
    TRY(choose(&self, self.source, self.cdc->columns, &self.chosen));
    TRY(check_chosen(&self));
    *rules = (cdc_rules){.sequence = sequence->type, .keeps_history = self.cdc->keeps_history};
    TRY(describe_rules(&self, rules));
    for (size_t i = 0; i < self.chosen.count; i++)
        TRY(PUSH(b->scope, &kept, all.items[field_named(b->cx, self.source, self.chosen.items[i].name)]));
    TRY(columns_append(b->scope, &kept, (column_list){(column *)sequence, 2}));
    expr_list values = {0};
    TRY(column_references(b->cx, b->scope, kept, &values));
    TRY(plan_project(b->cx, b->scope, values, out));
    *fields = self.chosen;
    if (!rules->keeps_history) return OK;
    TRY(PUSH(b->scope, fields, (field){STR(CDC_START_COLUMN), rules->sequence}));
    return PUSH(b->scope, fields, (field){STR(CDC_END_COLUMN), rules->sequence});
}
