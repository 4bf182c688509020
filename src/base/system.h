/* system.h: the wall clock and the system's randomness. */
#pragma once

#include "base/context.h"

enum { UUID_SIZE = 16 };

int64_t microseconds_now(void); /* since 1970 */

void uuid_write(text *out, const uint8_t bytes[UUID_SIZE]);
MUST_USE status random_uuid(ctx *cx, arena *scope, str *out);
