/* settings.h: what SET can change. A statement works on its own copy; api/setting_table.c has the names. */
#pragma once

#include "base/cpu.h"
#include "base/status.h"

typedef struct time_zone time_zone;

typedef enum asof_method { ASOF_AUTO, ASOF_SWEEP, ASOF_PARTITION, ASOF_INDEX_RIGHT, ASOF_INDEX_LEFT } asof_method;

typedef struct settings {
    bool ansi, case_sensitive, asof_join, nanosecond_types, time_type, variant_duplicate_keys;
    bool timestamp_means_ntz;
    const time_zone *zone; /* lives as long as the connection */
    size_t threads;
    size_t batch_rows;  /* what sources aim for; at most MAX_BATCH_ROWS */
    size_t morsel_rows; /* the unit of parallel work, where a source is free to choose */
    size_t recursion_level_limit, recursion_row_limit;
    size_t spill_threshold;   /* for tests: operators spill once they hold this many bytes; 0 to go by the budget */
    const char *spill_folder; /* lives as long as the connection */
    const char *warehouse;    /* likewise; the absolute folder of stored tables, or NULL to keep tables in memory */
    const char *schema;       /* likewise; the one that USE chose, or NULL for `default` */
    isa_level isa;
    asof_method asof_method;
    bool keeps_asof_indexes;
    char disabled_rules[256]; /* optimiser rule names with commas between, or "all" */
    int64_t statement_start;  /* microseconds since 1970: what current_timestamp() gives */
} settings;
