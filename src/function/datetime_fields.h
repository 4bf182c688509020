/* datetime_fields.h: dates, times and timestamps as the fields of JSON and CSV. */
#pragma once

#include "value/temporal_pattern.h"

#define TIMESTAMP_FIELD_PATTERN "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
#define TIMESTAMP_NTZ_FIELD_PATTERN "yyyy-MM-dd'T'HH:mm:ss.SSS"

/* False if the type cannot hold what is written. `clock` is clock_for(t, zone). */
static inline bool datetime_field_store(const ctx *cx, type t, zone_cursor *clock, const timestamp_text *written,
                                        int64_t *out) {
    if (!type_is_timestamp(t)) {
        *out = t.id == TYPE_DATE ? moment_day(written->wall)
                                 : floor_to_digits(moment_nanos_of_day(written->wall), t.precision);
        return t.id == TYPE_TIME || fits_int32(*out);
    }
    if (t.id == TYPE_TIMESTAMP_NTZ && written->zone.size) return false;
    moment resolved;
    return timestamp_text_resolve(written, t, clock, cx->settings->statement_start, &resolved) &&
           moment_to_ticks(resolved, t, out);
}

/* False if the pattern asks for the zone's name and none is known. */
static inline bool datetime_field_write(text *out, const temporal_pattern *pattern, type t, const time_zone *zone,
                                        int64_t value) {
    zone_cursor clock = clock_for(t, zone);
    moment instant = type_is_timestamp(t) ? moment_of(t, value) : wall_time_of(t, value, NULL);
    return temporal_pattern_format(out, pattern, instant, &clock);
}
