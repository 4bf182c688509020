/* limits.h: every stated limit. Input beyond one is refused, with LIMIT_EXCEEDED unless a closer class fits.
 * docs/limits.md has the same list. Any layer may include this file. */
#pragma once

enum {
    /* SQL */
    MAX_SQL_BYTES = 64 << 20,
    MAX_SQL_DEPTH = 1000, /* nesting of expressions and queries, and the height of their trees */
    MAX_PLAN_HEIGHT = 2 * MAX_SQL_DEPTH,
    MAX_PLAN_NODES = 200000,    /* with views written out */
    MAX_CTES = 4096,            /* in one WITH */
    MAX_LATERAL_ALIASES = 1000, /* items of one SELECT that later ones refer to */
    MAX_REPEATED_NODES = 50000, /* that an expression may gain by repeating an operand, as CASE x WHEN does */
    MAX_GROUPING_SETS = 1 << 16,
    MAX_GROUPING_KEYS = 64,           /* as in Spark */
    MAX_PIVOT_CHOICES = 10000,        /* that a pivot finds for itself; the same */
    MAX_PICKED_ROWS = 100000,         /* by max_by and min_by; the same */
    MAX_PARTITIONING_STEPS = 1 << 20, /* in the search for a way to cut a plan into parts */

    /* Types and values */
    MAX_COLUMNS = 20000,
    MAX_TYPE_DEPTH = 100,
    MAX_TYPE_FIELDS = 1000000, /* at all depths together */
    MAX_VALUE_BYTES = 1 << 30, /* one string or binary value */
    MAX_ARRAY_ELEMENTS = 1 << 28,
    MAX_JSON_DEPTH = 1000,         /* deeper text is bad JSON, as in Spark */
    MAX_JSON_DIGITS = 1000,        /* in one number; the same */
    MAX_VARIANT_KEY_UNITS = 50000, /* in UTF-16 units; JSON with a longer key or string is bad, as in Spark */
    MAX_VARIANT_STRING_UNITS = 20000000,
    MAX_VARIANT_BYTES = 128 << 20,
    MAX_REGEX_DEPTH = 100,
    MAX_BACKTRACK_KIB = 64 << 10, /* for one match */
    MAX_SECTION_DEPTH = 32,       /* of brackets in a datetime pattern */

    /* Files and tables */
    MAX_PATTERN_BYTES = 4096, /* a path with wildcards */
    MAX_PATTERN_ALTERNATIVES = 1 << 16,
    MAX_FOLDER_DEPTH = 32,
    MAX_RECORD_BYTES = 256 << 20,     /* a line or record of CSV, JSON or text */
    MAX_BLOCK_BYTES = 3 << 29,        /* a Parquet page or a stretch of text, when written */
    MAX_PAGE_HEADER_BYTES = 16 << 20, /* in Parquet */
    MAX_THRIFT_DEPTH = 32,            /* of Parquet metadata that is skipped */
    MAX_STORED_NAME_BYTES = 200,      /* of a table or schema in the warehouse */
    MAX_COMMIT_ATTEMPTS = 100,        /* of a statement that loses to other writers of a table */
    MAX_CDC_ATTEMPTS = 10,            /* of one step of AUTO CDC; the same */

    /* Execution and streams */
    MAX_THREADS = 256,
    BATCH_ROW_BITS = 12,
    MAX_BATCH_ROWS = 1 << BATCH_ROW_BITS,
    MAX_STORED_BATCHES = (1 << (32 - BATCH_ROW_BITS)) - 1, /* held by one operator at once */
    MAX_PROCESSOR_STATES = 65000,
    MAX_ROWS_PER_SECOND = 1000000000, /* of the rate source */

    /* The shell */
    MAX_SPEC_BYTES = 64 << 10, /* of a pipeline */
    MAX_SINK_OPTIONS = 64,
    MAX_ASOF_KEYS = 63,

    /* The server */
    MAX_MESSAGE_BYTES = 128 << 20, /* of a server's client */
    MAX_MESSAGE_DEPTH = 4096,
    MAX_HEADER_BYTES = 16 << 10, /* of a call to the server */
    MAX_USER_BYTES = 256,
    MAX_TAG_BYTES = 1024, /* of one operation */
    MAX_SERVER_CONNECTIONS = 1024,
    MAX_REST_CONNECTIONS = 64,
    MAX_CONNECTION_CALLS = 256, /* at once; the client holds further ones back */
    MAX_SERVER_THREADS = 4096,  /* for connections and calls together */
    MAX_SERVER_SESSIONS = 1024,
    MAX_SESSION_OPERATIONS = 1024, /* that have not been released */
    MAX_SESSION_STREAMS = 64,
};
