/* set.c: SET, RESET and SET TIME ZONE. */
#include "api/command/command.h"
#include "value/calendar.h"

#include <stdlib.h>

static status set(const command_run *run, option setting) {
    hitherto_connection *connection = run->result->connection;
    if (setting.value.data)
        TRY(setting_change(run->cx, connection, setting.name, setting.value, run->written->at));
    else
        TRY(setting_read(connection, run->scope, setting.name, &setting.value));
    return answer_add_pair(run, setting.name, setting.value);
}

status run_set(const command_run *run) {
    option_list named = run->written->options;
    TRY(answer_start(run, "key STRING, value STRING"));
    if (named.count == 0 || !named.items[0].value.data) run->result->kind = HITHERTO_ROWS;
    if (named.count > 0) return set(run, named.items[0]);
    str_list names = {0};
    TRY(setting_names(run->result->connection, run->scope, &names));
    sort_names(names);
    for (size_t i = 0; i < names.count; i++)
        TRY(set(run, (option){.name = names.items[i]}));
    return OK;
}

status run_reset(const command_run *run) {
    option_list named = run->written->options;
    hitherto_connection *connection = run->result->connection;
    return named.count ? setting_reset(run->cx, connection, named.items[0].name) : settings_init(run->cx, connection);
}

static status spell_offset(const command_run *run, int64_t microseconds, str *out) {
    if (microseconds % MICROS_PER_SECOND)
        return fail(run->cx, ERR_INVALID_CONF_VALUE__TIME_ZONE, run->written->value->at,
                    "A zone's offset is a whole number of seconds.");
    long long seconds = llabs(microseconds / MICROS_PER_SECOND);
    TRY(str_format(run->scope, out, "%c%02lld:%02lld:%02lld", microseconds < 0 ? '-' : '+', seconds / SECONDS_PER_HOUR,
                   seconds % SECONDS_PER_HOUR / SECONDS_PER_MINUTE, seconds % SECONDS_PER_MINUTE));
    if (seconds % SECONDS_PER_MINUTE == 0) out->size -= strlen(":00");
    return OK;
}

status run_set_time_zone(const command_run *run) {
    option setting = {.name = STR("spark.sql.session.timeZone")};
    TRY(answer_start(run, "key STRING, value STRING"));
    if (!run->written->value) {
        TRY(setting_reset(run->cx, run->result->connection, setting.name));
        return set(run, setting);
    }
    type t;
    datum zone;
    TRY(bind_constant(run->b, run->written->value, &t, &zone));
    if (zone.is_null || (t.id != TYPE_STRING && t.id != TYPE_DAY_TIME))
        return fail(run->cx, ERR_INVALID_CONF_VALUE__TIME_ZONE, run->written->value->at,
                    "A time zone is a quoted name, an interval, or LOCAL.");
    setting.value = zone.bytes;
    if (t.id == TYPE_DAY_TIME) TRY(spell_offset(run, zone.integer, &setting.value));
    return set(run, setting);
}
