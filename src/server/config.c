/* config.c: spark.conf, and the settings that clients ask a server for to steer themselves. */
#include "server/server.h"

static const char *const CLIENT_SETTINGS[][2] = {
    {"spark.app.name", "Hitherto"},
    {"spark.sql.connect.serverStacktrace.enabled", "false"},
    {"spark.sql.execution.arrow.pyspark.selfDestruct.enabled", "false"},
    {"spark.sql.execution.arrow.useLargeVarTypes", "false"},
    {"spark.sql.execution.pandas.convertToArrowArraySafely", "true"},
    {"spark.sql.execution.pandas.inferPandasDictAsMap", "false"},
    {"spark.sql.execution.pandas.structHandlingMode", "legacy"},
    {"spark.sql.execution.pyspark.binaryAsBytes", "true"},
    {"spark.sql.execution.pythonUDF.arrow.enabled", "false"},
    {"spark.sql.execution.pythonUDTF.arrow.enabled", "false"},
    {"spark.sql.pyspark.inferNestedDictAsStruct.enabled", "false"},
    {"spark.sql.pyspark.jvmStacktrace.enabled", "false"},
    {"spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", "false"},
    {"spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", "false"},
    {"spark.sql.repl.eagerEval.enabled", "false"},
    {"spark.sql.repl.eagerEval.maxNumRows", "20"},
    {"spark.sql.repl.eagerEval.truncate", "20"},
    {"spark.sql.session.localRelationBatchOfChunksSizeBytes", "67108864"},
    {"spark.sql.session.localRelationCacheThreshold", "1048576"},
    {"spark.sql.session.localRelationChunkSizeBytes", "16777216"},
    {"spark.sql.session.localRelationChunkSizeRows", "262144"},
    {"spark.sql.session.localRelationSizeLimit", "3221225472"},
    {"spark.sql.shuffle.partitions", "200"},
    {"spark.sql.sources.default", "parquet"},
    /* With no threshold a client compresses no plan. It would ask again for each one if this were unknown. */
    {"spark.connect.session.planCompression.threshold", "-1"},
    {"spark.connect.session.planCompression.defaultAlgorithm", "NONE"},
};

typedef struct config_job {
    const ConfigAction *action;
    LIST(Pair *) pairs;
    LIST(char *) warnings;
} config_job;

static status add_pair(host_call *call, config_job *job, const char *key, const char *value) {
    Pair *added;
    TRY(NEW(call->scope, added, 1));
    pair__init(added);
    added->key = (char *)key;
    added->value = (char *)value;
    return PUSH(call->scope, &job->pairs, added);
}

/* NULL if there is no such setting. */
static status read_setting(host_call *call, const char *key, const char **out) {
    str value;
    TRY(host_read_setting(call, str_or_empty(key), &value));
    *out = value.data;
    for (size_t i = 0; !*out && i < COUNT_OF(CLIENT_SETTINGS); i++)
        if (str_is(str_or_empty(key), CLIENT_SETTINGS[i][0])) *out = CLIENT_SETTINGS[i][1];
    return OK;
}

static status set_all(host_call *call, config_job *job, const ConfigAction__Pairs *given) {
    for (size_t i = 0; i < given->n_pairs; i++) {
        status outcome =
            host_change_setting(call, str_or_empty(given->pairs[i]->key), str_or_empty(given->pairs[i]->value));
        if (!given->silent || !status_is_about_data(outcome)) {
            TRY(outcome);
            continue;
        }
        str warning;
        TRY(str_copy(call->scope, str_of(call->cx->error.message), &warning));
        TRY(PUSH(call->scope, &job->warnings, (char *)warning.data));
    }
    return OK;
}

static status get_or_default(host_call *call, config_job *job, const ConfigAction__Pairs *asked) {
    for (size_t i = 0; i < asked->n_pairs; i++) {
        const char *value;
        TRY(read_setting(call, asked->pairs[i]->key, &value));
        TRY(add_pair(call, job, asked->pairs[i]->key, value ? value : asked->pairs[i]->value));
    }
    return OK;
}

static status get_all(host_call *call, config_job *job, str prefix) {
    str_list names = {0};
    TRY(host_list_settings(call, &names));
    for (size_t i = 0; i < names.count; i++) {
        const char *value;
        str name;
        TRY(str_copy(call->scope, names.items[i], &name));
        if (strncmp(name.data, prefix.data, prefix.size) != 0) continue;
        TRY(read_setting(call, name.data, &value));
        TRY(add_pair(call, job, name.data + prefix.size, value));
    }
    return OK;
}

static status apply_to_key(host_call *call, config_job *job, const char *key) {
    const char *value;
    if (job->action->kind_case == CONFIG_ACTION__KIND_UNSET) return host_change_setting(call, str_of(key), (str){0});
    TRY(read_setting(call, key, &value));
    if (job->action->kind_case == CONFIG_ACTION__KIND_IS_MODIFIABLE)
        value = value && host_change_setting(call, str_of(key), str_of(value)) == OK ? "true" : "false";
    if (value || job->action->kind_case == CONFIG_ACTION__KIND_GET_IF_SET) return add_pair(call, job, key, value);
    return fail(call->cx, ERR_SQL_CONF_NOT_FOUND, NOWHERE, "There is no setting %s.", key);
}

static status apply_action(host_call *call, void *argument, ast_statement *unused) {
    (void)unused;
    config_job *job = argument;
    const ConfigAction *action = job->action;
    switch (action->kind_case) {
    case CONFIG_ACTION__KIND_SET: return set_all(call, job, action->set);
    case CONFIG_ACTION__KIND_GET_OR_DEFAULT: return get_or_default(call, job, action->get_or_default);
    case CONFIG_ACTION__KIND_GET_ALL: return get_all(call, job, str_or_empty(action->get_all->name));
    case CONFIG_ACTION__KIND__NOT_SET: return fail_unsupported(call->cx, NOWHERE, "this request about settings");
    default:
        for (size_t i = 0; i < action->get->n_keys; i++)
            TRY(apply_to_key(call, job, action->get->keys[i]));
        return OK;
    }
}

status handle_config(request *r) {
    const ConfigRequest *asked;
    TRY(request_decode(r, &config_request__descriptor, &asked));
    TRY(session_find(r, true));
    config_job job = {asked->action};
    TRY(request_prepare(r, apply_action, &job, NULL));
    ConfigReply reply = CONFIG_REPLY__INIT;
    reply.session_id = r->session->record.id;
    reply.server_session_id = r->session->server_id;
    reply.n_pairs = job.pairs.count;
    reply.pairs = job.pairs.items;
    reply.n_warnings = job.warnings.count;
    reply.warnings = job.warnings.items;
    return request_reply(r, &reply.base);
}
