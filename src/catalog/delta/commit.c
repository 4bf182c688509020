/* commit.c: adds a version to a table's log.
 * Method: the commit is written and synced under a hidden name, then linked to its own, which only one writer can do.
 *         Whoever loses checks what the winners did, and tries the next version. */
#include "base/system.h"
#include "catalog/delta/log.h"
#include "value/json/write.h"
#include "value/utf8.h"

#include <inttypes.h>

typedef struct commit {
    arena *scope;
    delta_table *target;
    delta_change change;
    int64_t now;
    string_set removed_keys;
    bool rival_appends_blindly, rival_changes_data;
} commit;

static status fail_conflict(ctx *cx, const commit *c, const char *what) {
    return fail(cx, ERR_DELTA_CONCURRENT_WRITE, NOWHERE, "Another writer %s %s meanwhile. Nothing was changed.", what,
                c->target->folder.data);
}

static status check_rival_action(ctx *cx, void *state, const delta_action *action) {
    commit *c = state;
    str key;
    switch (action->kind) {
    case ACTION_METADATA:
    case ACTION_PROTOCOL: return fail_conflict(cx, c, "defined");
    case ACTION_TRANSACTION:
        if (!action->text.size) return OK;
        if (!str_equal(action->text, c->change.application) && !str_equal(action->text, c->change.counter)) return OK;
        return fail_conflict(cx, c, "with the same application id wrote to");
    case ACTION_COMMIT_INFO:
        c->rival_appends_blindly = str_is(json_member(&cx->scratch, action->text, "isBlindAppend"), "true");
        return OK;
    case ACTION_ADD: c->rival_changes_data |= action->changes_data || c->change.definition; return OK;
    case ACTION_REMOVE:
        c->rival_changes_data |= action->changes_data;
        TRY(file_key(&cx->scratch, &action->file, &key));
        return string_set_find(&c->removed_keys, key) == NOT_IN_SET ? OK : fail_conflict(cx, c, "rewrote files of");
    default: return OK;
    }
}

static status pass_rival(ctx *cx, commit *c) {
    c->rival_appends_blindly = c->rival_changes_data = false;
    TRY(log_visit_commit(cx, c->target, c->target->version + 1, check_rival_action, c));
    bool depends = c->change.depends_on_rows && !c->change.only_rearranges && !c->rival_appends_blindly;
    if (c->rival_changes_data && (depends || c->change.definition)) return fail_conflict(cx, c, "changed the rows of");
    return snapshot_apply_next(cx, c->target);
}

static status catch_up(ctx *cx, commit *c) {
    for (;;) {
        bool is_current, has_rival;
        TRY(snapshot_is_current(cx, c->target, &is_current));
        if (!is_current) return fail_conflict(cx, c, "dropped or replaced");
        TRY(log_has_commit(cx, c->target, c->target->version + 1, &has_rival));
        if (!has_rival) return OK;
        TRY(pass_rival(cx, c));
    }
}

static void write_options(text *out, const char *name, option_list options) {
    text_format(out, ",\"%s\":{", name);
    for (size_t i = 0; i < options.count; i++) {
        if (i > 0) text_append_char(out, ',');
        json_write_string(out, options.items[i].name);
        text_append_char(out, ':');
        json_write_string(out, options.items[i].value);
    }
    text_append_char(out, '}');
}

static status add_commit_info(const commit *c, action_list *out) {
    text json = {.scope = c->scope};
    text_format(&json, "{\"timestamp\":%" PRId64 ",\"operation\":", c->now);
    json_write_string(&json, str_of(c->change.operation ? c->change.operation : "WRITE"));
    write_options(&json, "operationParameters", c->change.parameters);
    write_options(&json, "operationMetrics", c->change.metrics);
    if (c->target->version != DELTA_NO_VERSION) text_format(&json, ",\"readVersion\":%" PRId64, c->target->version);
    text_format(&json, ",\"isolationLevel\":\"WriteSerializable\",\"isBlindAppend\":%s,\"engineInfo\":\"hitherto\"}",
                c->change.depends_on_rows ? "false" : "true");
    delta_action info = {ACTION_COMMIT_INFO};
    TRY(text_finish(&json, &info.text));
    TRY(utf8_repair(c->scope, info.text, &info.text));
    return PUSH(c->scope, out, info);
}

static status properties_change(arena *scope, option_list changes, option_list *properties) {
    for (size_t i = 0; i < changes.count; i++) {
        option change = {property_spelling(changes.items[i].name), changes.items[i].value};
        size_t kept = 0;
        for (size_t j = 0; j < properties->count; j++)
            if (!str_equal(property_spelling(properties->items[j].name), change.name))
                properties->items[kept++] = properties->items[j];
        properties->count = kept;
        if (change.value.data) TRY(PUSH(scope, properties, change));
    }
    return OK;
}

static status add_definition(ctx *cx, const commit *c, action_list *out) {
    const delta_metadata *present = c->target->metadata;
    if (!c->change.definition && c->change.properties.count == 0) return OK;
    delta_action protocol = {ACTION_PROTOCOL, .protocol = c->target->state->contents.protocol};
    delta_action metadata = {ACTION_METADATA, .metadata = *(c->change.definition ? c->change.definition : present)};
    delta_metadata *next = &metadata.metadata;
    option_list inherited = next->properties;
    next->properties = (option_list){0};
    TRY(properties_check(cx, c->change.properties));
    TRY(properties_change(c->scope, inherited, &next->properties));
    TRY(properties_change(c->scope, c->change.properties, &next->properties));
    next->created = present ? present->created : c->now;
    if (present)
        next->id = present->id;
    else
        TRY(random_uuid(cx, c->scope, &next->id));
    bool is_raised;
    TRY(protocol_upgrade(c->scope, next, &protocol.protocol, &is_raised));
    if (is_raised) TRY(PUSH(c->scope, out, protocol));
    return PUSH(c->scope, out, metadata);
}

static status add_transaction(const commit *c, str application, int64_t version, action_list *out) {
    if (application.size == 0) return OK;
    return PUSH(c->scope, out,
                (delta_action){ACTION_TRANSACTION, .text = application, .version = version, .time = c->now});
}

static status list_actions(ctx *cx, commit *c, action_list *out) {
    const delta_change *change = &c->change;
    bool changes_data = !change->only_rearranges;
    TRY(add_commit_info(c, out));
    TRY(add_definition(cx, c, out));
    TRY(add_transaction(c, change->application, change->application_version, out));
    TRY(add_transaction(c, change->counter, delta_application_version(c->target, change->counter) + 1, out));
    for (size_t i = 0; i < change->removed.count; i++) {
        str key;
        TRY(file_key(c->scope, change->removed.items[i], &key));
        TRY(string_set_add(c->scope, &c->removed_keys, key, &(size_t){0}));
        TRY(PUSH(c->scope, out, (delta_action){ACTION_REMOVE, *change->removed.items[i], changes_data, c->now}));
    }
    for (size_t i = 0; i < change->added.count; i++)
        TRY(PUSH(c->scope, out, (delta_action){ACTION_ADD, *change->added.items[i], changes_data}));
    return OK;
}

/* A log that could not be read back would take the whole table with it. */
static status write_lines(ctx *cx, commit *c, str *out) {
    action_list actions = {0};
    text lines = {.scope = c->scope};
    TRY(list_actions(cx, c, &actions));
    for (size_t i = 0; i < actions.count; i++)
        TRY(action_write_line(cx, c->target->state->action_type, &actions.items[i], &lines));
    TRY(text_finish(&lines, out));
    if (utf8_is_valid(*out)) return OK;
    return fail(cx, ERR_INVALID_UTF8_STRING, NOWHERE, "A table's comment and properties must be UTF-8.");
}

static status check_change(ctx *cx, const delta_table *target, const delta_change *change) {
    if (!change->definition) TRY(delta_require(cx, target, NOWHERE));
    TRY(delta_check_writable(cx, target));
    if (change->removed.count == 0 || change->only_rearranges) return OK;
    if (property_is_true(target->metadata, "delta.appendOnly"))
        return fail(cx, ERR_DELTA_CANNOT_MODIFY_APPEND_ONLY, NOWHERE, "%s is append-only.", target->folder.data);
    if (!change->added.count || change->removes_all ||
        !property_is_true(target->metadata, "delta.enableChangeDataFeed"))
        return OK;
    return fail(cx, ERR_DELTA_UNSUPPORTED_FEATURES_FOR_WRITE, NOWHERE,
                "%s has changeDataFeed, whose files Hitherto cannot write for changed rows.", target->folder.data);
}

static status try_next_version(ctx *cx, const commit *c, str lines, bool *published) {
    str path;
    new_file *entry;
    TRY(log_path(c->scope, c->target, c->target->version + 1, ".json", &path));
    TRY(file_create(cx, c->scope, path, &entry));
    TRY(file_append(cx, entry, lines));
    return file_publish(cx, entry, published);
}

/* The change has been made, so nothing that goes wrong here may say otherwise. The next refresh mends it. */
static void follow_commit(ctx *cx, const commit *c) {
    status outcome = snapshot_apply_next(cx, c->target);
    if (outcome == OK && checkpoint_is_due(c->target)) outcome = checkpoint_write(cx, c->scope, c->target);
    if (outcome != OK) cx->error.code = OK;
}

static status run_commit(ctx *cx, commit *c) {
    delta_change *change = &c->change;
    str lines;
    if (change->removes_all) TRY(delta_list_files(c->scope, c->target, &change->removed));
    change->depends_on_rows |= change->removes_all || change->removed.count;
    TRY(check_change(cx, c->target, change));
    TRY(write_lines(cx, c, &lines));
    TRY(log_prepare(cx, c->target));
    for (bool published = false; !published;) {
        TRY(catch_up(cx, c));
        arena_mark mark = arena_save(c->scope);
        TRY(try_next_version(cx, c, lines, &published));
        arena_rewind(c->scope, mark);
    }
    follow_commit(cx, c);
    return OK;
}

status delta_lock(ctx *cx, arena *scope, const delta_table *target) {
    return target->version == DELTA_NO_VERSION ? OK : path_lock(cx, scope, target->state->log_folder);
}

status delta_commit(ctx *cx, delta_table *target, const delta_change *change) {
    arena scope = {.budget = cx->runtime->budget};
    arena_mark mark = arena_save(&cx->scratch);
    status outcome =
        run_commit(cx, &(commit){&scope, target, *change, microseconds_now() / MICROSECONDS_PER_MILLISECOND});
    arena_rewind(&cx->scratch, mark);
    arena_free(&scope);
    return outcome;
}
