/* file_parts.h: what the three files behind file.h share. */
#pragma once

#include "base/file.h"

MUST_USE status fail_reading(ctx *cx, str path);                     /* for the reason in errno */
MUST_USE status terminate_path(ctx *cx, str path, const char **out); /* in scratch memory */
void close_file(void *object);                                       /* a `file` */
