/* each_file.h: opens a table's files on every thread, since with many small ones that is much of the work. */
#pragma once

#include "base/context.h"

/* `scope` is the calling worker's own. Scratch memory is rewound after each file, which closes it. */
typedef status (*file_task_fn)(ctx *cx, arena *scope, void *job, size_t file);

/* What the tasks allocate lasts as long as `scope`. If several fail, the error is that of the first file. */
MUST_USE status for_each_file(ctx *cx, arena *scope, size_t count, file_task_fn run, void *job);
