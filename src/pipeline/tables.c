/* tables.c: the Delta tables of a pipeline, and the folders of its flows' checkpoints.
 * A table's properties say what it is, and which flows have written to it. Its generation is part of each checkpoint's
 * path, so the one commit of a full refresh empties the table and forgets where its flows were. */
#include "base/percent.h"
#include "base/system.h"
#include "base/temporary_file.h"
#include "catalog/warehouse.h"
#include "pipeline/run.h"

#define KIND_PROPERTY "hitherto.pipeline.kind"
#define FORMAT_PROPERTY "hitherto.pipeline.format"
#define FLOW_PROPERTY "hitherto.pipeline.flow."
#define FORMAT "1"

typedef struct table_draft {
    pipeline_run *run;
    arena *scope;
    node *self;
    const delta_metadata *kept; /* the table as it is, unless it is new or starts afresh */
    delta_metadata definition;
    rule_list rules;
    str generation;
} table_draft;

static const char *kind_name(const node *self) {
    return node_kind(self) == DEFINE_STREAMING_TABLE ? "streaming table" : "materialized view";
}

status table_open(const pipeline_run *run, arena *scope, const node *self, delta_table **out) {
    catalog_entry *log;
    TRY(catalog_open_log(run->cx, scope, run->catalog, self->folder, next_serial(run->cx), &log));
    *out = log->log;
    return OK;
}

static status resolve(const pipeline_run *run, const node *self, catalog_entry **out) {
    str parts[] = {STR("spark_catalog"), self->defined->schema, self->defined->name};
    TRY(catalog_require_schema(run->cx, run->catalog, self->defined->schema, self->defined->written.at));
    return catalog_resolve(run->cx, run->scope, run->catalog, (str_list){parts, COUNT_OF(parts)}, out);
}

static status fail_taken(ctx *cx, const node *self) {
    return fail(cx, ERR_TABLE_OR_VIEW_ALREADY_EXISTS, self->defined->written.at,
                "`%s` exists already, and is not what the pipeline defines. Drop it, or choose another name.",
                self->title.data);
}

static status fail_needs_refresh(const table_draft *draft, status code, const char *what) {
    return fail(draft->run->cx, code, draft->self->defined->written.at,
                "%s of `%s` cannot change without a full refresh, or a DROP TABLE.", what, draft->self->title.data);
}

static status set_property(table_draft *draft, str name, str value) {
    option_list *all = &draft->definition.properties;
    for (size_t i = 0; i < all->count; i++) {
        if (!str_equal(all->items[i].name, name)) continue;
        all->items[i].value = value;
        return OK;
    }
    return PUSH(draft->scope, all, (option){name, value});
}

static status join_names(arena *scope, str_list names, str *out) {
    text joined = {.scope = scope};
    for (size_t i = 0; i < names.count; i++) {
        if (i > 0) text_append_char(&joined, ',');
        percent_encode(&joined, names.items[i], ",%");
    }
    return text_finish(&joined, out);
}

static status pin_property(table_draft *draft, const char *name, str value, status code, const char *what) {
    if (draft->kept && !str_same_name(delta_property(draft->kept, name), value))
        return fail_needs_refresh(draft, code, what);
    return value.size ? set_property(draft, str_of(name), value) : OK;
}

static status pin_cdc_rules(table_draft *draft) {
    const flow_state *first = draft->self->flows.items[0];
    str scd_type = {0}, keys, tracked, sequence;
    text spelling = {.scope = draft->scope};
    if (flow_cdc(first)) scd_type = first->cdc.keeps_history ? STR("2") : STR("1");
    TRY(pin_property(draft, "hitherto.autocdc.scdType", scd_type, ERR_AUTOCDC_INVALID_STATE__SCD_TYPE_DRIFT,
                     "The SCD type"));
    if (!flow_cdc(first)) return OK;
    write_exact_type(&spelling, first->cdc.sequence);
    TRY(text_finish(&spelling, &sequence));
    TRY(join_names(draft->scope, first->cdc.keys, &keys));
    TRY(join_names(draft->scope, first->cdc.tracked, &tracked));
    TRY(pin_property(draft, "hitherto.autocdc.keys", keys, ERR_AUTOCDC_INVALID_STATE__KEY_SCHEMA_DRIFT, "The keys"));
    TRY(pin_property(draft, "hitherto.autocdc.sequenceType", sequence, ERR_AUTOCDC_INVALID_STATE__SEQUENCING_TYPE_DRIFT,
                     "The type of the sequence"));
    return pin_property(draft, "hitherto.autocdc.tracked", tracked, ERR_AUTOCDC_INVALID_STATE__TRACK_HISTORY_DRIFT,
                        "The tracked columns");
}

/* Columns are added, but never dropped or retyped. */
static status draft_columns(table_draft *draft) {
    ctx *cx = draft->run->cx;
    const node *self = draft->self;
    field_list *columns = &draft->definition.columns;
    for (size_t i = 0; draft->kept && i < draft->kept->columns.count; i++) {
        TRY(PUSH(draft->scope, columns, draft->kept->columns.items[i]));
        TRY(PUSH(draft->scope, &draft->rules, draft->kept->rules[i]));
    }
    for (size_t i = 0; i < self->columns.count; i++) {
        field wanted = self->columns.items[i];
        size_t position = field_named(cx, *columns, wanted.name);
        if (position == columns->count) {
            TRY(PUSH(draft->scope, columns, wanted));
            TRY(PUSH(draft->scope, &draft->rules, self->rules.items[i]));
        } else if (!type_equal(columns->items[position].type, wanted.type)) {
            str what;
            TRY(str_format(draft->scope, &what, "The type %s of the column `%.*s`",
                           type_name(cx, columns->items[position].type), STR_ARGS(wanted.name)));
            return fail_needs_refresh(draft, ERR_CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE, what.data);
        }
    }
    draft->definition.rules = draft->rules.items;
    return OK;
}

static status draft_partitions(table_draft *draft) {
    const dataset *defined = draft->self->defined;
    field_list columns = draft->definition.columns;
    str_list *names = &draft->definition.partition_columns;
    for (size_t i = 0; i < defined->written.partition_columns.count; i++) {
        str name = defined->written.partition_columns.items[i];
        size_t position = field_named(draft->run->cx, columns, name);
        if (position == columns.count)
            return fail(draft->run->cx, ERR_COLUMN_NOT_DEFINED_IN_TABLE, defined->written.at,
                        "`%s` has no column `%.*s` to partition by.", draft->self->title.data, STR_ARGS(name));
        TRY(PUSH(draft->scope, names, columns.items[position].name));
    }
    if (!draft->kept) return OK;
    if (defined->is_implied) *names = draft->kept->partition_columns;
    str before, after;
    TRY(join_names(draft->scope, draft->kept->partition_columns, &before));
    TRY(join_names(draft->scope, *names, &after));
    return str_equal(before, after) ? OK
                                    : fail_needs_refresh(draft, ERR_CANNOT_UPDATE_PARTITION_COLUMNS, "The partitions");
}

static status append_path_part(text *path, str name) {
    text lower = {.scope = path->scope};
    str spelling;
    for (size_t i = 0; i < name.size; i++)
        text_append_char(&lower, ascii_lower(name.data[i]));
    TRY(text_finish(&lower, &spelling));
    text_append_char(path, '/');
    percent_encode(path, spelling, "/\\.%");
    return OK;
}

/* The folder that has one for each generation. */
static status checkpoint_root(const pipeline_run *run, const node *self, str *out) {
    str storage = run->options->storage;
    text path = {.scope = run->scope};
    text_format(&path, "%.*s/_checkpoints", STR_ARGS(storage.size ? storage : self->folder));
    if (storage.size) {
        TRY(append_path_part(&path, self->defined->schema));
        TRY(append_path_part(&path, self->defined->name));
    }
    return text_finish(&path, out);
}

static status place_checkpoint(const pipeline_run *run, flow_state *self, str generation) {
    str root;
    text path = {.scope = run->scope};
    TRY(checkpoint_root(run, self->target, &root));
    text_append(&path, root);
    TRY(append_path_part(&path, generation));
    TRY(append_path_part(&path, self->defined->name));
    return text_finish(&path, &self->checkpoint);
}

/* A flow that has lost its checkpoint would add all of its rows again. */
static status draft_flow(table_draft *draft, flow_state *self) {
    ctx *cx = draft->run->cx;
    str name;
    path_kind kind;
    TRY(place_checkpoint(draft->run, self, draft->generation));
    TRY(str_format(draft->scope, &name, FLOW_PROPERTY "%.*s", STR_ARGS(path_last_part(self->checkpoint))));
    TRY(path_probe(cx, self->checkpoint, &kind));
    if (kind != PATH_ABSENT || !draft->kept || !delta_property(draft->kept, name.data).data)
        return set_property(draft, name, flow_cdc(self) ? STR("auto cdc") : STR("append"));
    return fail(
        cx, ERR_STREAMING_CHECKPOINT_DAMAGED, NOWHERE,
        "The flow `%.*s` has written to `%s`, but its checkpoint is not at %s. Use the storage that it had, or a "
        "full refresh.",
        STR_ARGS(self->defined->name), draft->self->title.data, self->checkpoint.data);
}

static bool is_uuid(str given) {
    for (size_t i = 0; i < given.size; i++)
        if (ascii_hex_value(given.data[i]) < 0 && given.data[i] != '-') return false;
    return given.size > 0;
}

static status draft_streaming(table_draft *draft) {
    if (draft->kept)
        draft->generation = delta_property(draft->kept, GENERATION_PROPERTY);
    else
        TRY(random_uuid(draft->run->cx, draft->scope, &draft->generation));
    if (!is_uuid(draft->generation)) return fail_needs_refresh(draft, ERR_DELTA_METADATA_MISMATCH, "The generation");
    TRY(set_property(draft, STR(GENERATION_PROPERTY), draft->generation));
    for (size_t i = 0; i < draft->self->flows.count; i++)
        TRY(draft_flow(draft, draft->self->flows.items[i]));
    return OK;
}

static status draft_table(pipeline_run *run, arena *scope, node *self, const delta_metadata *present,
                          table_draft *out) {
    const ast_statement *written = &self->defined->written;
    bool is_streaming = node_kind(self) == DEFINE_STREAMING_TABLE;
    *out = (table_draft){run, scope, self, self->is_reset ? NULL : present, {.description = written->comment}};
    if (present && !str_is(delta_property(present, FORMAT_PROPERTY), FORMAT)) return fail_taken(run->cx, self);
    TRY(pin_property(out, KIND_PROPERTY, str_of(kind_name(self)), ERR_TABLE_OR_VIEW_ALREADY_EXISTS, "The kind"));
    if (!is_streaming) out->kept = NULL;
    if (out->kept && self->defined->is_implied) out->definition.description = out->kept->description;
    option_list given[] = {out->kept ? out->kept->properties : (option_list){0}, written->properties};
    for (const option_list *list = given; list < given + COUNT_OF(given); list++)
        for (size_t i = 0; i < list->count; i++)
            TRY(set_property(out, list->items[i].name, list->items[i].value));
    TRY(set_property(out, STR(FORMAT_PROPERTY), STR(FORMAT)));
    if (is_streaming) TRY(pin_cdc_rules(out));
    TRY(draft_columns(out));
    TRY(draft_partitions(out));
    return is_streaming ? draft_streaming(out) : OK;
}

static status locate_table(pipeline_run *run, node *self) {
    catalog_entry *entry;
    TRY(resolve(run, self, &entry));
    if (entry && entry->kind == ENTRY_FILE_VIEW) TRY(find_delta_folder(run->cx, &entry->files, &self->folder));
    if (entry) return self->folder.data ? OK : fail_taken(run->cx, self);
    if (!run->cx->settings->warehouse) return OK;
    return warehouse_path(run->cx, run->scope, self->defined->schema, self->defined->name, &self->folder);
}

static status check_view(pipeline_run *run, const node *self) {
    catalog_entry *entry;
    TRY(resolve(run, self, &entry));
    return entry && entry->kind != ENTRY_QUERY_VIEW ? fail_taken(run->cx, self) : OK;
}

status table_check(pipeline_run *run, node *self) {
    if (node_kind(self) == DEFINE_STORED_VIEW) return check_view(run, self);
    if (node_kind(self) == DEFINE_SINK && !run->options->storage.size)
        return fail(run->cx, ERR_PIPELINE_STORAGE_ROOT_INVALID, NOWHERE, "A pipeline with a sink needs storage.");
    if (!node_is_table(self)) return OK;
    delta_table *present = NULL;
    table_draft draft;
    TRY(locate_table(run, self));
    if (self->folder.data) TRY(table_open(run, run->scope, self, &present));
    const delta_metadata *metadata = present ? present->metadata : NULL;
    if (metadata && self->is_reset && str_is(delta_property(metadata, "pipelines.reset.allowed"), "false")) {
        if (!run->options->full_refresh_all)
            return fail(run->cx, ERR_INVALID_ARGUMENT, NOWHERE, "`%s` has pipelines.reset.allowed set to false.",
                        self->title.data);
        self->is_reset = false;
    }
    if (metadata && !self->is_selected) return OK;
    TRY(draft_table(run, run->scope, self, metadata, &draft));
    return delta_define(run->cx, run->scope, &draft.definition, &(const delta_metadata *){NULL});
}

/* Without a warehouse a table lasts as long as its connection, in a folder that goes with its name. */
static status create_passing_table(pipeline_run *run, node *self) {
    catalog_entry *entry;
    TRY(catalog_entry_create(run->scope, ENTRY_FILE_VIEW, self->defined->name, &entry));
    TRY(str_copy(&entry->scope, self->defined->schema, &entry->schema));
    TRY(temporary_folder_create(run->cx, &entry->scope, &self->folder));
    TRY(entry_point_at_delta(entry, self->folder));
    catalog_put(run->catalog, entry);
    return OK;
}

static status remove_other_generations(ctx *cx, arena *scope, str folder, str generation) {
    path_kind kind;
    str_list present = {0};
    TRY(path_probe(cx, folder, &kind));
    if (kind == PATH_FOLDER) TRY(path_list_folder(cx, scope, folder, &present));
    for (size_t i = 0; i < present.count; i++) {
        str name = path_last_part(present.items[i]);
        if (is_uuid(name) && !str_equal(name, generation)) TRY(path_remove_tree(cx, present.items[i]));
    }
    return OK;
}

static bool same_definition(const delta_metadata *a, const delta_metadata *b) {
    bool same = str_equal(a->schema_json, b->schema_json) && str_equal(a->description, b->description) &&
                a->properties.count == b->properties.count;
    for (size_t i = 0; i < a->properties.count && same; i++)
        same = str_equal(a->properties.items[i].value, delta_property(b, a->properties.items[i].name.data));
    return same;
}

/* Checkpoints are made first, so that a table never lists a flow that has none. */
static status prepare_streaming(pipeline_run *run, arena *scope, node *self, delta_table *target) {
    ctx *cx = run->cx;
    table_draft draft;
    delta_change change = {target->metadata ? "REPLACE TABLE" : "CREATE TABLE"};
    TRY(draft_table(run, scope, self, target->metadata, &draft));
    TRY(delta_define(cx, scope, &draft.definition, &change.definition));
    for (size_t i = 0; i < self->flows.count; i++)
        TRY(path_make_folders(cx, self->flows.items[i]->checkpoint));
    if (draft.kept) change.operation = "CHANGE TABLE";
    change.removes_all = !draft.kept;
    if (!draft.kept || !same_definition(change.definition, draft.kept)) TRY(delta_commit(cx, target, &change));
    self->columns = draft.definition.columns;
    self->rules = draft.rules;
    str checkpoints, ledgers;
    TRY(checkpoint_root(run, self, &checkpoints));
    TRY(path_join(scope, self->folder, STR(CDC_LEDGER_FOLDER), &ledgers));
    if (self->is_reset) TRY(remove_other_generations(cx, scope, checkpoints, draft.generation));
    return remove_other_generations(cx, scope, ledgers, draft.generation);
}

static status prepare_sink(pipeline_run *run, node *self) {
    for (size_t i = 0; i < self->flows.count; i++) {
        TRY(place_checkpoint(run, self->flows.items[i], STR("sink")));
        if (self->is_reset) TRY(path_remove_tree(run->cx, self->flows.items[i]->checkpoint));
    }
    return OK;
}

status table_prepare(pipeline_run *run, node *self) {
    if (node_kind(self) == DEFINE_SINK) return prepare_sink(run, self);
    if (!node_is_table(self)) return OK;
    delta_table *target;
    arena *locking;
    if (!self->folder.data) TRY(create_passing_table(run, self));
    TRY(table_open(run, run->scope, self, &target));
    if (target->metadata && !self->is_selected) return OK;
    if (node_kind(self) == DEFINE_MATERIALIZED_VIEW)
        return self->is_selected ? OK : table_replace(run, run->scope, self, NULL, &(size_t){0});
    TRY(arena_children(run->scope, 1, &locking));
    TRY(delta_lock(run->cx, locking, target));
    TRY(delta_refresh(run->cx, target));
    status outcome = prepare_streaming(run, run->scope, self, target);
    arena_free(locking);
    return outcome;
}

status table_replace(pipeline_run *run, arena *scope, node *self, flow *rows, size_t *row_count) {
    delta_table *target;
    table_draft draft;
    delta_change change = {"REFRESH MATERIALIZED VIEW", .removes_all = true};
    TRY(table_open(run, scope, self, &target));
    TRY(draft_table(run, scope, self, target->metadata, &draft));
    TRY(delta_define(run->cx, scope, &draft.definition, &change.definition));
    if (rows) TRY(delta_write(run->cx, scope, target, change.definition, rows, &change.added));
    for (size_t i = 0; i < change.added.count; i++)
        *row_count += (size_t)change.added.items[i]->row_count;
    return delta_commit(run->cx, target, &change);
}

status view_publish(pipeline_run *run, const node *self) {
    const flow_state *filling = self->flows.items[0];
    catalog_entry *entry;
    type row;
    TRY(catalog_entry_create(run->scope, ENTRY_QUERY_VIEW, self->defined->name, &entry));
    TRY(str_copy(&entry->scope, self->defined->schema, &entry->schema));
    TRY(str_copy(&entry->scope, span_text(self->defined->written.query_text), &entry->sql));
    TRY(type_copy(&entry->scope, type_struct(filling->fields), &row));
    entry->columns = (field_list){(field *)row.fields, row.field_count};
    entry->bound_with = self->defined->context.options;
    if (run->cx->settings->warehouse) return warehouse_define(run->cx, run->scope, entry, true, &(bool){false});
    catalog_put(run->catalog, entry);
    return OK;
}
