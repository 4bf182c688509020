/* change_portions.h: the changes of one DELETE, UPDATE or MERGE, in portions that fit in memory. */
#pragma once

#include "catalog/row_changes.h"
#include "exec/execute.h"

/* `rows` and `scope` last until it returns. */
typedef status (*portion_fn)(ctx *cx, arena *scope, void *job, row_store rows);

/* Reads all of `changes` first. Those to one file are never parted, and new rows come last. */
MUST_USE status for_each_portion(execution *run, flow *changes, size_t file_count, portion_fn apply, void *job);
