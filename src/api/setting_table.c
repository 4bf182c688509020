/* setting_table.c: every setting's name, default and meaning. */
#include "api/api.h"
#include "api/fixed_settings.h"
#include "api/host.h"
#include "base/spelling.h"
#include "catalog/warehouse.h"
#include "value/time_zone.h"

#include <stdlib.h>

typedef enum setting_kind {
    SETTING_FLAG,
    SETTING_COUNT,
    SETTING_CHOICE,
    SETTING_TEXT,
    SETTING_ZONE,
    SETTING_BYTES,
    SETTING_MEMORY, /* this and the kinds after it are for a server's operator alone */
    SETTING_SPILL_FOLDER,
    SETTING_WAREHOUSE,
} setting_kind;

typedef struct setting {
    const char *name;
    setting_kind kind;
    size_t offset;
    const char *initial; /* NULL where it depends on the machine */
    size_t most;         /* of a count */
    const char *const *choices;
} setting;

static const char *const ISA_NAMES[] = {"baseline", "avx2", "avx512", NULL};
static const char *const ASOF_METHOD_NAMES[] = {"auto", "sweep", "partition", "index_right", "index_left", NULL};
static const char *const FLAG_NAMES[] = {"false", "true", NULL};
static const char *const TIMESTAMP_NAMES[] = {"TIMESTAMP_LTZ", "TIMESTAMP_NTZ", NULL};

#define FIELD(member) .offset = offsetof(settings, member)
#define FLAG(member) .kind = SETTING_FLAG, FIELD(member), .choices = FLAG_NAMES

static const setting all_settings[] = {
    {"spark.sql.ansi.enabled", FLAG(ansi), .initial = "true"},
    {"spark.sql.caseSensitive", FLAG(case_sensitive), .initial = "false"},
    {"spark.sql.join.asofJoin.enabled", FLAG(asof_join), .initial = "true"},
    {"spark.sql.timestampNanosTypes.enabled", FLAG(nanosecond_types), .initial = "true"},
    {"spark.sql.timeType.enabled", FLAG(time_type), .initial = "true"},
    {"spark.sql.variant.allowDuplicateKeys", FLAG(variant_duplicate_keys), .initial = "false"},
    {"spark.sql.timestampType", SETTING_FLAG, FIELD(timestamp_means_ntz), .initial = "TIMESTAMP_LTZ",
     .choices = TIMESTAMP_NAMES},
    {"spark.sql.session.timeZone", .kind = SETTING_ZONE},
    {"spark.sql.cteRecursionLevelLimit", SETTING_COUNT, FIELD(recursion_level_limit), .initial = "100",
     .most = INT32_MAX},
    {"spark.sql.cteRecursionRowLimit", SETTING_COUNT, FIELD(recursion_row_limit), .initial = "1000000",
     .most = INT32_MAX},
    {"spark.sql.warehouse.dir", .kind = SETTING_WAREHOUSE},
    {"hitherto.threads", SETTING_COUNT, FIELD(threads), .most = MAX_THREADS},
    {"hitherto.memoryLimit", .kind = SETTING_MEMORY},
    {"hitherto.spillFolder", SETTING_SPILL_FOLDER, FIELD(spill_folder), .initial = ""},
    {"hitherto.spillThreshold", SETTING_BYTES, FIELD(spill_threshold), .initial = "0"},
    {"hitherto.batchRows", SETTING_COUNT, FIELD(batch_rows), .initial = "4096", .most = MAX_BATCH_ROWS},
    {"hitherto.morselRows", SETTING_COUNT, FIELD(morsel_rows), .initial = "65536", .most = INT32_MAX},
    {"hitherto.instructionSet", SETTING_CHOICE, FIELD(isa), .initial = "avx512", .choices = ISA_NAMES},
    {"hitherto.asof.keepIndexes", FLAG(keeps_asof_indexes), .initial = "true"},
    {"hitherto.asof.method", SETTING_CHOICE, FIELD(asof_method), .initial = "auto", .choices = ASOF_METHOD_NAMES},
    {"hitherto.optimizer.disabledRules", SETTING_TEXT, FIELD(disabled_rules), .initial = ""},
};

static const setting *find_setting(str name) {
    for (size_t i = 0; i < COUNT_OF(all_settings); i++)
        if (str_is(name, all_settings[i].name)) return &all_settings[i];
    return NULL;
}

static bool parse_choice(const setting *known, str value, unsigned *out) {
    for (*out = 0; known->choices[*out]; ++*out)
        if (str_is(value, known->choices[*out])) return true;
    return false;
}

/* "4GB", "512m" or "1.5 GiB"; all units are powers of 1024, as in Spark. */
static bool parse_bytes(str value, size_t *out) {
    static const char units[] = "kmgt";
    char *rest;
    double amount = strtod(value.data, &rest);
    rest += strspn(rest, " ");
    const char *unit = *rest ? strchr(units, ascii_lower(*rest)) : NULL;
    for (const char *step = units; unit && step <= unit; step++)
        amount *= 1024;
    str suffix = str_of(rest + (unit != NULL));
    if (!(amount >= 0 && rest > value.data && amount < 0x1p60) ||
        !(suffix.size == 0 || str_is(suffix, "b") || str_is(suffix, "ib")))
        return false;
    *out = (size_t)amount;
    return true;
}

static status fail_value(ctx *cx, const setting *known, str value, const char *wanted, span at) {
    return fail(cx, ERR_INVALID_CONF_VALUE__TYPE_MISMATCH, at, "%s must be %s, not '%.*s'.", known->name, wanted,
                STR_ARGS(value));
}

static status assign_choice(ctx *cx, const setting *known, void *place, str value, span at) {
    unsigned choice;
    if (!parse_choice(known, value, &choice)) {
        text wanted = {.scope = &cx->scratch};
        for (size_t i = 0; known->choices[i]; i++)
            text_format(&wanted, "%s%s", i ? " or " : "", known->choices[i]);
        str listed;
        TRY(text_finish(&wanted, &listed));
        return fail_value(cx, known, value, listed.data, at);
    }
    if (known->choices == ISA_NAMES) choice = (unsigned)size_min(choice, cpu_best_isa());
    if (known->kind == SETTING_FLAG)
        *(bool *)place = choice;
    else
        *(unsigned *)place = choice;
    return OK;
}

static status assign(ctx *cx, hitherto_connection *connection, const setting *known, str value, span at) {
    void *place = (char *)&connection->options + known->offset;
    TRY(str_copy(&cx->scratch, str_trim(value), &value));
    char *rest;
    size_t number;
    switch (known->kind) {
    case SETTING_WAREHOUSE: return warehouse_resolve(cx, &connection->scope, value, &connection->options.warehouse);
    case SETTING_ZONE: return time_zone_find(cx, &connection->scope, value, at, &connection->options.zone);
    case SETTING_MEMORY:
        if (!parse_bytes(value, &number) || number < 1 << 20)
            return fail_value(cx, known, value, "a size of at least 1MB, such as 4GB", at);
        memory_set_limit(connection->shared.budget, number);
        return OK;
    case SETTING_BYTES:
        return parse_bytes(value, place) ? OK : fail_value(cx, known, value, "a size, such as 64KB", at);
    case SETTING_SPILL_FOLDER:
        if (strlen(value.data) < value.size) return fail_value(cx, known, value, "a path", at);
        if (value.size) TRY(str_copy(&connection->scope, value, &value));
        connection->options.spill_folder = value.size ? value.data : "";
        return OK;
    case SETTING_COUNT:
        number = strtoull(value.data, &rest, 10);
        if (*rest || number < 1 || number > known->most)
            return fail(cx, ERR_INVALID_CONF_VALUE__TYPE_MISMATCH, at, "%s must be from 1 to %zu, not '%s'.",
                        known->name, known->most, value.data);
        *(size_t *)place = number;
        return OK;
    case SETTING_TEXT:
        if (value.size >= sizeof connection->options.disabled_rules) return fail_value(cx, known, value, "shorter", at);
        memcpy(place, value.data, value.size + 1);
        return OK;
    default: return assign_choice(cx, known, place, value, at);
    }
}

static option *find_other(const hitherto_connection *connection, str name) {
    for (size_t i = 0; i < connection->other_settings.count; i++)
        if (str_equal(connection->other_settings.items[i].name, name)) return &connection->other_settings.items[i];
    return NULL;
}

bool setting_exists(const hitherto_connection *connection, str name) {
    return find_setting(name) || find_other(connection, name);
}

static status check_host_rules(ctx *cx, const hitherto_connection *connection, str name, str value, span at) {
    const setting *known = connection->host ? find_setting(name) : NULL;
    if (known && known->kind >= SETTING_MEMORY)
        return fail(cx, ERR_CANNOT_MODIFY_STATIC_CONFIG, at, "Only the server's operator can set %s.", known->name);
    if (!known || known->kind != SETTING_COUNT || known->offset != offsetof(settings, threads)) return OK;
    TRY(str_copy(&cx->scratch, value, &value));
    if (strtoull(value.data, NULL, 10) <= connection->most_threads) return OK;
    return fail(cx, ERR_CANNOT_MODIFY_STATIC_CONFIG, at, "This server allows at most %zu threads.",
                connection->most_threads);
}

/* Any other name may be one of Spark's. */
static status check_unknown_setting(ctx *cx, str name, span at) {
    str prefix = STR("hitherto.");
    if (name.size <= prefix.size || !str_same_name(str_slice(name, 0, prefix.size), prefix)) return OK;
    suggestion meant = {name};
    for (size_t i = 0; i < COUNT_OF(all_settings); i++)
        suggest_name(&meant, str_of(all_settings[i].name));
    return fail(cx, ERR_SQL_CONF_NOT_FOUND, at, "There is no setting %.*s.%s", STR_ARGS(name), meant.sentence);
}

static status change(ctx *cx, hitherto_connection *connection, str name, str value, span at) {
    const setting *known = find_setting(name);
    if (known) return assign(cx, connection, known, value, at);
    TRY(check_unknown_setting(cx, name, at));
    TRY(check_fixed_setting(cx, name, value, at));
    option added, *existing = find_other(connection, name);
    TRY(str_copy(&connection->scope, value, existing ? &existing->value : &added.value));
    if (existing) return OK;
    TRY(str_copy(&connection->scope, name, &added.name));
    return PUSH(&connection->scope, &connection->other_settings, added);
}

status setting_change(ctx *cx, hitherto_connection *connection, str name, str value, span at) {
    TRY(check_host_rules(cx, connection, name, value, at));
    return change(cx, connection, name, value, at);
}

/* Those of one name, or all of them when it has no data. */
static status apply_host_settings(ctx *cx, hitherto_connection *connection, str name) {
    option_list given = connection->host ? connection->host->settings : (option_list){0};
    for (size_t i = 0; i < given.count; i++)
        if (!name.data || str_same_name(name, given.items[i].name))
            TRY(change(cx, connection, given.items[i].name, given.items[i].value, NOWHERE));
    return OK;
}

static status restore(ctx *cx, hitherto_connection *connection, const setting *known) {
    if (known->initial) return assign(cx, connection, known, str_of(known->initial), NOWHERE);
    if (known->kind == SETTING_WAREHOUSE) return OK; /* or else RESET would send later tables to memory unnoticed */
    if (known->kind == SETTING_ZONE) return time_zone_local(cx, &connection->scope, &connection->options.zone);
    if (known->kind == SETTING_COUNT)
        connection->options.threads = size_min(cpu_count(), MAX_THREADS);
    else if (!connection->host)
        memory_set_limit(connection->shared.budget, memory_default_limit());
    return OK;
}

status settings_init(ctx *cx, hitherto_connection *connection) {
    connection->other_settings.count = 0;
    for (size_t i = 0; i < COUNT_OF(all_settings); i++)
        TRY(restore(cx, connection, &all_settings[i]));
    TRY(apply_host_settings(cx, connection, (str){0}));
    connection->most_threads = connection->options.threads;
    return OK;
}

status setting_reset(ctx *cx, hitherto_connection *connection, str name) {
    const setting *known = find_setting(name);
    TRY(known ? restore(cx, connection, known) : check_unknown_setting(cx, name, NOWHERE));
    option *existing = find_other(connection, name);
    if (existing) *existing = connection->other_settings.items[--connection->other_settings.count];
    return apply_host_settings(cx, connection, name);
}

status setting_read(hitherto_connection *connection, arena *scope, str name, str *out) {
    const setting *known = find_setting(name);
    if (!known) {
        const option *other = find_other(connection, name);
        return str_copy(scope, other ? other->value : STR("<undefined>"), out);
    }
    const void *place = (const char *)&connection->options + known->offset;
    switch (known->kind) {
    case SETTING_WAREHOUSE:
        return str_copy(scope, str_of(connection->options.warehouse ? connection->options.warehouse : ""), out);
    case SETTING_ZONE: return str_copy(scope, time_zone_name(connection->options.zone), out);
    case SETTING_MEMORY: return str_format(scope, out, "%zu", memory_limit(connection->shared.budget));
    case SETTING_SPILL_FOLDER: return str_copy(scope, str_of(connection->options.spill_folder), out);
    case SETTING_BYTES:
    case SETTING_COUNT: return str_format(scope, out, "%zu", *(const size_t *)place);
    case SETTING_TEXT: return str_copy(scope, str_of(place), out);
    case SETTING_FLAG: return str_copy(scope, str_of(known->choices[*(const bool *)place]), out);
    default: return str_copy(scope, str_of(known->choices[*(const unsigned *)place]), out);
    }
}

status setting_names(const hitherto_connection *connection, arena *scope, str_list *out) {
    for (size_t i = 0; i < COUNT_OF(all_settings); i++)
        TRY(PUSH(scope, out, str_of(all_settings[i].name)));
    for (size_t i = 0; i < connection->other_settings.count; i++)
        TRY(PUSH(scope, out, connection->other_settings.items[i].name));
    return OK;
}
