/* bind_table.c: tables, views and files in FROM. */
#include "plan/binder.h"
#include "sql/parse.h"

typedef struct open_view {
    const catalog_entry *entry;
    const struct open_view *outer;
} open_view;

status bind_scan(binder *b, const table *source, str qualifier, relation *out) {
    plan *scan;
    TRY(plan_new(b->scope, PLAN_SCAN, NULL, NULL, &scan));
    scan->table = source;
    for (size_t i = 0; i < source->fields.count; i++) {
        TRY(PUSH(b->scope, &scan->made, new_column(b->cx, source->fields.items[i].name, source->fields.items[i].type)));
        TRY(PUSH(b->scope, &scan->scan.fields, i));
    }
    TRY(columns_append(b->scope, &scan->columns, scan->made));
    TRY(relation_of(b, scan, qualifier, out));
    if (!source->ends_with_metadata) return OK;
    visible_column *metadata = &out->names.items[out->names.count - 1];
    metadata->hidden = metadata->is_metadata = true;
    return OK;
}

status bind_files(binder *b, const file_request *request, str qualifier, relation *out) {
    table *source;
    TRY(bind_open_files(b, request, &source));
    return bind_scan(b, source, qualifier, out);
}

status bind_path(binder *b, str format, str path, span at, relation *out) {
    file_request request = {.format = format, .detect = format.size == 0, .at = at};
    TRY(PUSH(b->scope, &request.options, (option){STR("path"), path}));
    return bind_files(b, &request, path, out);
}

static status bind_view_query(binder *b, const catalog_entry *view, relation *out) {
    ast_statement definition = {.query = (ast_query *)view->tree};
    if (!view->tree) TRY(sql_parse_statement(b->cx, b->scope, view->sql, &definition));
    open_view opened = {view, b->views};
    binder inner = {.cx = b->cx,
                    .scope = b->scope,
                    .catalog = b->catalog,
                    .occasion = b->occasion,
                    .views = &opened,
                    .depth = b->depth};
    inner.replaced_view = b->replaced_view;
    TRY(bind_query(&inner, definition.query, out));
    return view->processor ? bind_processor(&inner, view->processor, out) : OK;
}

static bool is_same_entry(const catalog_entry *a, const catalog_entry *b) {
    return a == b || (a->stored_at.size && str_equal(a->stored_at, b->stored_at));
}

static status refuse_cycle(const binder *b, const catalog_entry *entry, span at) {
    bool is_cycle = b->replaced_view && is_same_entry(b->replaced_view, entry);
    for (const open_view *open = b->views; open; open = open->outer)
        is_cycle |= is_same_entry(open->entry, entry);
    return is_cycle ? fail(b->cx, ERR_RECURSIVE_VIEW, at, "The view `%.*s` reads itself.", STR_ARGS(entry->name)) : OK;
}

static status bind_view(binder *b, const catalog_entry *view, span at, relation *out) {
    const settings *current = b->cx->settings;
    settings remembered = *current;
    remembered.ansi = view->bound_with.ansi;
    remembered.zone = view->bound_with.zone;
    remembered.timestamp_means_ntz = view->bound_with.timestamp_means_ntz;
    remembered.schema = view->bound_with.schema;
    b->cx->settings = &remembered;
    status outcome = bind_view_query(b, view, out);
    b->cx->settings = current;
    TRY(outcome);
    str_list names = {0};
    for (size_t i = 0; i < view->columns.count; i++)
        TRY(PUSH(b->scope, &names, view->columns.items[i].name));
    return relation_rename(b, out, view->name, names, at);
}

static status bind_entry(binder *b, catalog_entry *entry, const ast_query *query, relation *out) {
    span at = query->at;
    file_request request = entry->files;
    request.at = at;
    TRY(refuse_cycle(b, entry, at));
    TRY(bind_time_travel(b, query, entry, &request));
    TRY(catalog_entry_hold(b->scope, entry));
    if (entry->kind == ENTRY_QUERY_VIEW) return bind_view(b, entry, at, out);
    if (entry->kind != ENTRY_FILE_VIEW) return bind_scan(b, entry->table, entry->name, out);
    return bind_files(b, &request, entry->name, out);
}

static status find_entry(binder *b, str_list name, catalog_entry **out) {
    const catalog_entry *reader = b->views ? b->views->entry : NULL;
    for (size_t i = 0; reader && name.count == 1 && i < reader->kept_views.count; i++) {
        *out = reader->kept_views.items[i];
        if (str_same_name((*out)->name, name.items[0])) return OK;
    }
    TRY(catalog_resolve(b->cx, b->scope, b->catalog, name, out));
    if (!*out || !(*out)->temporary || !b->defined_view) return OK;
    TRY(catalog_entry_hold(&b->defined_view->scope, *out));
    return PUSH(&b->defined_view->scope, &b->defined_view->kept_views, *out);
}

status bind_table(binder *b, str_list name, const ast_query *query, relation *out) {
    span at = query->at;
    bool is_cte = false, is_path = name.count == 2 && is_file_format(name.items[0]);
    if (name.count == 1) TRY(bind_cte_reference(b, name.items[0], at, &is_cte, out));
    if (is_cte || is_path) TRY(bind_time_travel(b, query, NULL, NULL));
    if (is_cte) return OK;
    if (is_path) return bind_path(b, name.items[0], name.items[1], at, out);
    bool is_overlaid = false;
    if (b->catalog->overlay) TRY(b->catalog->overlay->bind(b, b->catalog->overlay, name, query, &is_overlaid, out));
    if (is_overlaid) return OK;
    catalog_entry *entry;
    TRY(find_entry(b, name, &entry));
    if (!entry) return fail_unknown_table(b, name, at);
    TRY(bind_entry(b, entry, query, out));
    for (size_t i = 0; i < out->names.count; i++)
        out->names.items[i].schema = entry->schema;
    return OK;
}
