#include "catalog/catalog.h"

#include "base/spelling.h"
#include "catalog/delta/delta.h"
#include "catalog/warehouse.h"
#include "format/file_list.h"
#include "format/options.h"

enum { MOST_KEPT_LOGS = 32 };

static void release_entry(void *object) {
    catalog_entry *entry = object;
    if (atomic_fetch_sub(&entry->references, 1) > 1) return;
    memory *budget = entry->scope.budget;
    arena_free(&entry->scope);
    memory_free(budget, entry, sizeof *entry);
}

status catalog_entry_hold(arena *holder, catalog_entry *entry) {
    entry->references++;
    return arena_defer(holder, release_entry, entry);
}

status catalog_entry_create(arena *holder, entry_kind kind, str name, catalog_entry **out) {
    catalog_entry *entry = memory_allocate(holder->budget, sizeof *entry);
    TRY(allocated(entry));
    *entry = (catalog_entry){.scope.budget = holder->budget, .kind = kind};
    TRY(catalog_entry_hold(holder, entry));
    *out = entry;
    return str_copy(&entry->scope, name, &entry->name);
}

static catalog_entry *find_in(catalog_entry *first, str schema, str name) {
    for (catalog_entry *entry = first; entry; entry = entry->next)
        if (str_same_name(entry->name, name) && str_same_name(entry->schema, schema)) return entry;
    return NULL;
}

catalog_entry *catalog_find_exactly(const catalog *all, str schema, str name) {
    return find_in(all->entries, schema, name);
}

str current_schema(const ctx *cx) {
    return str_of(cx->settings->schema ? cx->settings->schema : "default");
}

str schema_of_name(const ctx *cx, str_list name) {
    if (name.count == 1) return current_schema(cx);
    if (name.count > 3 || (name.count == 3 && !str_is(name.items[0], "spark_catalog"))) return (str){0};
    return name.items[name.count - 2].size ? name.items[name.count - 2] : (str){0};
}

bool is_delta_path(str_list name) {
    return name.count == 2 && str_is(name.items[0], "delta");
}

status entry_point_at_delta(catalog_entry *entry, str folder) {
    entry->files = (file_request){.format = STR("delta")};
    TRY(str_copy(&entry->scope, folder, &folder));
    return PUSH(&entry->scope, &entry->files.options, (option){STR("path"), folder});
}

status catalog_resolve(ctx *cx, arena *holder, const catalog *all, str_list name, catalog_entry **out) {
    str schema = schema_of_name(cx, name), last = name.items[name.count - 1];
    if (is_delta_path(name)) {
        TRY(catalog_entry_create(holder, ENTRY_FILE_VIEW, last, out));
        return entry_point_at_delta(*out, last);
    }
    *out = name.count == 1 ? catalog_find_exactly(all, (str){0}, last) : NULL;
    if (!*out && schema.data) *out = catalog_find_exactly(all, schema, last);
    if (*out) return catalog_entry_hold(holder, *out);
    return schema.data ? warehouse_find(cx, holder, schema, last, out) : OK;
}

status fail_table_not_found(ctx *cx, const catalog *all, str_list name, span at) {
    str schema = schema_of_name(cx, name);
    suggestion meant = {name.items[name.count - 1]};
    str_list stored = {0};
    if (schema.data) TRY(warehouse_list(cx, &cx->scratch, schema, &stored));
    for (const catalog_entry *entry = all->entries; entry; entry = entry->next)
        if (entry->temporary ? name.count == 1 : str_same_name(entry->schema, schema))
            suggest_name(&meant, entry->name);
    for (size_t i = 0; i < stored.count; i++)
        suggest_name(&meant, stored.items[i]);
    bool may_be_file = name.count == 2 && is_file_format(meant.wanted);
    return fail(cx, ERR_TABLE_OR_VIEW_NOT_FOUND, at, "There is no table or view `%.*s`.%s", STR_ARGS(meant.wanted),
                may_be_file ? " A file's name goes in quotes, as in FROM 'trades.csv'." : meant.sentence);
}

static catalog_entry **list_of(catalog *all, const catalog_entry *entry) {
    if (entry->kind == ENTRY_DELTA_LOG) return &all->logs;
    return entry->kind == ENTRY_SCHEMA ? &all->schemas : &all->entries;
}

void catalog_remove(catalog *all, catalog_entry *entry) {
    catalog_entry **link = list_of(all, entry);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    release_entry(entry);
}

void catalog_put(catalog *all, catalog_entry *entry) {
    catalog_entry **first = list_of(all, entry);
    catalog_entry *namesake = entry->kind == ENTRY_DELTA_LOG ? NULL : find_in(*first, entry->schema, entry->name);
    if (namesake) catalog_remove(all, namesake);
    entry->references++;
    entry->next = *first;
    *first = entry;
}

void catalog_clear(catalog *all) {
    catalog_entry **lists[] = {&all->entries, &all->schemas, &all->logs};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        while (*lists[i])
            catalog_remove(all, *lists[i]);
}

status catalog_has_schema(ctx *cx, const catalog *all, str name, bool *out) {
    *out = str_is(name, "default") || find_in(all->schemas, (str){0}, name);
    return *out ? OK : warehouse_has_schema(cx, name, out);
}

status catalog_require_schema(ctx *cx, const catalog *all, str name, span at) {
    bool exists;
    TRY(catalog_has_schema(cx, all, name, &exists));
    if (exists) return OK;
    str_list stored = {0};
    if (cx->settings->warehouse) TRY(warehouse_list_schemas(cx, &cx->scratch, &stored));
    suggestion meant = {name};
    suggest_name(&meant, STR("default"));
    for (size_t i = 0; i < stored.count; i++)
        suggest_name(&meant, stored.items[i]);
    for (const catalog_entry *schema = all->schemas; schema; schema = schema->next)
        suggest_name(&meant, schema->name);
    return fail(cx, ERR_SCHEMA_NOT_FOUND, at, "There is no schema `%.*s`.%s", STR_ARGS(name), meant.sentence);
}

status catalog_open_log(ctx *cx, arena *holder, catalog *all, str folder, uint64_t occasion, catalog_entry **out) {
    str resolved;
    TRY(delta_resolve_folder(cx, &cx->scratch, folder, &resolved));
    catalog_entry *entry = all->logs, *oldest = NULL;
    size_t count = 0;
    for (; entry && !str_equal(entry->name, resolved); entry = entry->next, count++)
        oldest = entry;
    if (entry && entry->occasion != occasion && delta_is_bloated(entry->log)) {
        catalog_remove(all, entry);
        entry = NULL;
    }
    if (entry) {
        TRY(catalog_entry_hold(holder, entry));
        catalog_remove(all, entry);
        if (entry->occasion != occasion) TRY(delta_refresh(cx, entry->log));
    } else {
        if (count == MOST_KEPT_LOGS) catalog_remove(all, oldest);
        TRY(catalog_entry_create(holder, ENTRY_DELTA_LOG, resolved, &entry));
        TRY(delta_open(cx, &entry->scope, resolved, &entry->log));
    }
    entry->occasion = occasion;
    entry->uses++;
    catalog_put(all, entry);
    *out = entry;
    return OK;
}

status find_delta_folder(ctx *cx, const file_request *request, str *out) {
    *out = STR("");
    option_find(request, "path", out);
    bool is_delta = str_is(request->format, "delta");
    if (request->format.size == 0 && out->size) TRY(delta_exists(cx, path_without_scheme(*out), &is_delta));
    if (!is_delta) *out = (str){0};
    return OK;
}
