/* delta.h: Delta Lake tables: their log, scans of their files, new files, and commits.
 * A delta_table is for one thread at a time, and may be kept from one statement to the next. The files and metadata
 * that it hands out never change and last as long as it does, so a scan is not disturbed by a refresh or a commit. */
#pragma once

#include "base/file.h"
#include "format/table.h"

#define DELTA_LOG_FOLDER "_delta_log"

/* A tag of files whose writer keeps them in order of key, and of the size that it wants. */
#define DELTA_SHARD_TAG "hitherto.shard"

enum { DELTA_NO_VERSION = -1, DELTA_UNKNOWN_ROWS = -1 };
enum { DELTA_FILE_ROWS = 1 << 20 }; /* a full data file has from this many to twice as many */

/* To define a table, fill in the first group and leave the rest zero. */
typedef struct delta_metadata {
    field_list columns;
    const column_rules *rules; /* one for each column, or absent */
    str_list partition_columns;
    option_list properties;
    str name, description;

    str id, schema_json;
    int64_t created;          /* milliseconds since 1970, as are all times in the log */
    field_list stored;        /* the columns as data files name and type them */
    index_list partitions;    /* the positions of the partition columns */
    const char *write_hazard; /* a feature of the schema that a writer would have to honour, and ours cannot */
} delta_metadata;

typedef struct delta_file {
    str uri;                      /* as the log spells its path */
    option_list partition_values; /* a value without data is NULL */
    option_list tags;
    int64_t size, modified;
    int64_t row_count; /* deleted rows included; may be DELTA_UNKNOWN_ROWS */
    str statistics;    /* JSON; may be empty */
    const struct deletion_vector *deleted;
} delta_file;

typedef LIST(const delta_file *) delta_file_list;

typedef struct delta_table {
    str folder;                     /* absolute */
    int64_t version;                /* DELTA_NO_VERSION while there is no table in the folder */
    const delta_metadata *metadata; /* absent likewise; a different pointer after each change */
    struct delta_state *state;
    bool defers_syncs; /* whoever writes files syncs them, before any commit names them */
} delta_table;

/* snapshot.c. The table lives until `scope` ends. It need not exist: its first commit creates it. */
MUST_USE status delta_open(ctx *cx, arena *scope, str folder, delta_table **out);
MUST_USE status delta_open_version(ctx *cx, arena *scope, str folder, int64_t version, delta_table **out);
MUST_USE status delta_resolve_folder(ctx *cx, arena *scope, str folder, str *out); /* as the table would have it */
MUST_USE status delta_exists(ctx *cx, str folder, bool *out);
MUST_USE status delta_require(ctx *cx, const delta_table *source, span at); /* fails unless it exists */

/* The last version that was committed by then. */
MUST_USE status delta_version_at(ctx *cx, str folder, int64_t microseconds, int64_t *out);

/* Moves to the latest version. With nothing new, this costs two calls of stat. */
MUST_USE status delta_refresh(ctx *cx, delta_table *source);

/* A table keeps all that it has ever read. Whoever follows one for long opens it afresh when this says so. */
bool delta_is_bloated(const delta_table *source);

MUST_USE status delta_list_files(arena *scope, const delta_table *source, delta_file_list *out); /* oldest first */
int64_t delta_application_version(const delta_table *source, str application);                   /* or NO_VERSION */
str delta_property(const delta_metadata *metadata, const char *name); /* has no data if it is not set */
str delta_tag(const delta_file *data, const char *name);              /* likewise */

/* What one commit did. Files that were only rearranged, as by OPTIMIZE, are left out. */
typedef struct delta_version {
    delta_file_list added;
    bool removes_data;
    bool changes_schema; /* to one that is not the table's present one */
    int64_t time;
    str commit_info; /* JSON; may be empty */
} delta_version;

/* The version must not be past the table's. The result is in `scope`. */
MUST_USE status delta_read_version(ctx *cx, arena *scope, const delta_table *source, int64_t version,
                                   delta_version *out);

typedef struct delta_commit_time {
    int64_t version, time;
} delta_commit_time;

typedef LIST(delta_commit_time) commit_list;

/* The commits that the log still has, oldest first, with their times moved up where needed so that they rise. */
MUST_USE status delta_list_commits(ctx *cx, arena *scope, const delta_table *source, commit_list *out);

/* protocol.c */
MUST_USE status delta_check_writable(ctx *cx, const delta_table *target);
MUST_USE status delta_retention(ctx *cx, const delta_metadata *metadata, int64_t *milliseconds); /* of removed files */

/* scan.c. A row's id is the position of its file in `files` above its own position in that file. */
enum { DELTA_ROW_BITS = 40 };
typedef enum row_numbering { WITHOUT_ROW_IDS, WITH_ROW_IDS /* in one more BIGINT column */ } row_numbering;

/* The files' rows, in order, under the table's present columns. Morsels have bounds, and `locate` is there. */
MUST_USE status delta_scan(ctx *cx, arena *scope, const delta_table *source, delta_file_list files,
                           row_numbering numbering, table **out);

/* The least and greatest value of a column in a file, as far as the log knows. Strings are in `scope`. */
MUST_USE status delta_file_bounds(ctx *cx, arena *scope, const delta_metadata *metadata, const delta_file *data,
                                  size_t column, bounds *out, bool *found);

/* schema.c. Checks a definition, and gives a complete copy of it. */
MUST_USE status delta_define(ctx *cx, arena *scope, const delta_metadata *definition, const delta_metadata **out);

/* The type as SQL that reads back as the same type, and the way back, whatever the settings. */
void write_exact_type(text *out, type t);
MUST_USE status read_exact_type(ctx *cx, arena *scope, str spelling, type *out);

/* write.c. Rows have exactly the columns of `metadata`, which is the table's or comes from delta_define.
 * New files are synced, and are no part of the table until a commit adds them. They are described in `scope`. */
MUST_USE status delta_write(ctx *cx, arena *scope, const delta_table *target, const delta_metadata *metadata,
                            flow *rows, delta_file_list *added);

/* The same, a batch at a time, for one thread at a time. Rows are held until there are enough for a file. */
typedef struct delta_writer delta_writer;
MUST_USE status delta_writer_create(ctx *cx, arena *scope, const delta_table *target, const delta_metadata *metadata,
                                    delta_writer **out);
MUST_USE status delta_writer_add(ctx *cx, delta_writer *writer, const batch *rows);

/* Writes what is held, and appends to `added` every file since the last flush. The writer can then take more. */
MUST_USE status delta_writer_flush(ctx *cx, delta_writer *writer, arena *scope, delta_file_list *added);

/* commit.c */
typedef struct delta_change {
    const char *operation; /* for the history: "WRITE", "MERGE", "STREAMING UPDATE" */
    option_list parameters, metrics;
    delta_file_list added, removed;
    const delta_metadata *definition; /* from delta_define: creates the table, or replaces its definition */
    option_list properties;           /* to set; a value without data unsets one */
    str application;                  /* if not empty, a `txn` action records the version below for it */
    int64_t application_version;
    str counter;          /* if not empty, a second application, whose version goes up by one */
    bool removes_all;     /* in place of `removed` */
    bool depends_on_rows; /* it was worked out from the table's rows; implied by removing any */
    bool only_rearranges;
} delta_change;

/* Makes the change the next version, all at once and synced, and moves the table to that version.
 * The change is taken to be based on the version that the table is at. If others have committed since, it goes after
 * them, unless they changed the definition, used its application, removed a file that it removes, or, when it depends
 * on rows, did more to the data than append without reading. That is DELTA_CONCURRENT_WRITE, which changes nothing. */
MUST_USE status delta_commit(ctx *cx, delta_table *target, const delta_change *change);

/* Keeps out other writers that ask, until `scope` ends: those that would only conflict can take turns. */
MUST_USE status delta_lock(ctx *cx, arena *scope, const delta_table *target);

/* upkeep.c. The first merges small files. The second deletes, or only lists, the files that no version since
 * `retention` milliseconds ago has. */
MUST_USE status delta_optimize(ctx *cx, arena *scope, delta_table *target, delta_change *out);
MUST_USE status delta_vacuum(ctx *cx, arena *scope, const delta_table *target, int64_t retention, bool only_lists,
                             str_list *out);
