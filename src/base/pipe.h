/* pipe.h: pipes read as files. A pipe gives its bytes only once, so a connection keeps them in a temporary file. */
#pragma once

#include "base/context.h"

#include <sys/stat.h>

/* Does nothing unless `path` is a pipe. The first call waits for a writer and reads to the end. A later one keeps what
 * is there, unless another writer has come. Not for use while other threads of the connection are reading. */
MUST_USE status pipe_keep(ctx *cx, str path);

/* A descriptor of all that the pipe gave, which stays the connection's; -1 if it has not been kept. */
int pipe_contents(const runtime *shared, const struct stat *pipe);
bool standard_input_is_kept(const runtime *shared);

void pipes_close(runtime *shared);
