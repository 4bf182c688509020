/* list.c: SHOW TABLES and the other lists of names. */
#include "api/command/command.h"
#include "catalog/warehouse.h"
#include "function/evaluate.h"
#include "function/function.h"
#include "sql/utility.h"

#include <stdlib.h>

static int compare_names(const void *a, const void *b) {
    return str_compare(*(const str *)a, *(const str *)b);
}

void sort_names(str_list names) {
    if (names.count > 1) qsort(names.items, names.count, sizeof *names.items, compare_names);
}

static status match_regex(const command_run *run, str name, str regex, datum *out) {
    arena *scope = &run->cx->scratch;
    expr *subject, *pattern, *call;
    TRY(expr_literal(run->cx, scope, type_of(TYPE_STRING), (datum){.bytes = name}, NOWHERE, &subject));
    TRY(expr_literal(run->cx, scope, type_of(TYPE_STRING), (datum){.bytes = regex}, NOWHERE, &pattern));
    TRY(expr_call(run->cx, scope, "rlike", run->written->at, &call, subject, pattern));
    return evaluate_constant(run->cx, run->scope, call, out);
}

/* The pattern after LIKE is a regular expression, but for * standing for anything. An invalid one matches nothing. */
static status is_wanted(const command_run *run, str name, bool *out) {
    str pattern = run->written->utility->pattern, regex;
    *out = !pattern.data;
    if (*out) return OK;
    pattern = str_trim(pattern);
    text built = {.scope = run->scope};
    text_append_word(&built, "(?i)^(?:");
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.data[i] == '*') text_append_char(&built, '.');
        text_append_char(&built, pattern.data[i]);
    }
    text_append_word(&built, ")$");
    TRY(text_finish(&built, &regex));
    datum matched;
    status outcome = match_regex(run, name, regex, &matched);
    *out = outcome == OK && matched.integer;
    return status_is_about_data(outcome) ? OK : outcome;
}

static status add_if_wanted(const command_run *run, str name, str_list *names) {
    bool wanted;
    TRY(is_wanted(run, name, &wanted));
    return wanted ? PUSH(run->scope, names, name) : OK;
}

static status listed_name(const command_run *run, const catalog_entry *entry, str *out) {
    text name = {.scope = run->scope};
    for (size_t i = 0; i < entry->name.size; i++) {
        char letter = entry->name.data[i];
        text_append_char(&name, (char)(run->cx->settings->case_sensitive ? letter : ascii_lower(letter)));
    }
    return text_finish(&name, out);
}

static status add_relations(const command_run *run, str schema, bool views_only) {
    bool temporary = schema.size == 0;
    str_list names = {0};
    entry_list entries = {0};
    TRY(find_relations(run, schema, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        const catalog_entry *entry = entries.items[i];
        bool is_view = entry->temporary || entry->kind == ENTRY_QUERY_VIEW;
        if (views_only && !is_view) continue;
        str name;
        TRY(listed_name(run, entry, &name));
        TRY(add_if_wanted(run, name, &names));
    }
    sort_names(names);
    for (size_t i = 0; i < names.count; i++) {
        TRY(answer_add_pair(run, schema, names.items[i]));
        TRY(answer_add_flag(run, temporary));
    }
    return OK;
}

status list_relations(const command_run *run, str schema, bool views_only) {
    TRY(answer_start(run, views_only ? "namespace STRING, viewName STRING, isTemporary BOOLEAN"
                                     : "namespace STRING, tableName STRING, isTemporary BOOLEAN"));
    TRY(add_relations(run, schema, views_only));
    return add_relations(run, STR(""), views_only);
}

static status add_sorted(const command_run *run, str_list names) {
    sort_names(names);
    for (size_t i = 0; i < names.count; i++)
        if (i == 0 || !str_equal(names.items[i], names.items[i - 1])) TRY(answer_add_text(run, names.items[i]));
    return OK;
}

status list_functions(const command_run *run) {
    TRY(answer_start(run, "function STRING"));
    if (run->written->utility->users_only) return OK;
    str_list names = {0};
    for (const function *row = function_next(NULL); row; row = function_next(row))
        if (!(row->flags & FN_INTERNAL)) TRY(add_if_wanted(run, str_of(row->name), &names));
    return add_sorted(run, names);
}

status list_schemas(const command_run *run) {
    str_list all = {0}, names = {0};
    TRY(PUSH(run->scope, &all, STR("default")));
    for (const catalog_entry *entry = run->catalog->schemas; entry; entry = entry->next)
        TRY(PUSH(run->scope, &all, entry->name));
    TRY(warehouse_list_schemas(run->cx, run->scope, &all));
    for (size_t i = 0; i < all.count; i++)
        TRY(add_if_wanted(run, all.items[i], &names));
    TRY(answer_start(run, "namespace STRING"));
    return add_sorted(run, names);
}

status list_one(const command_run *run, const char *columns, const char *name) {
    bool wanted;
    TRY(answer_start(run, columns));
    TRY(is_wanted(run, str_of(name), &wanted));
    return wanted ? answer_add_text(run, str_of(name)) : OK;
}
