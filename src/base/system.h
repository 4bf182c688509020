/* system.h: the wall clock and the system's randomness. */
#pragma once

#include "base/context.h"

#include <time.h>

enum { UUID_SIZE = 16 };

int64_t microseconds_now(void);                   /* since 1970 */
struct timespec time_after(int64_t microseconds); /* from now: a deadline for the timed waits of POSIX */

MUST_USE status random_bytes(ctx *cx, void *out, size_t size); /* at most 256, fit for keys */

void uuid_write(text *out, const uint8_t bytes[UUID_SIZE]);
MUST_USE status random_uuid(ctx *cx, arena *scope, str *out);
MUST_USE status uuid_of_random_bytes(arena *scope, uint8_t bytes[UUID_SIZE], str *out); /* changes them */
