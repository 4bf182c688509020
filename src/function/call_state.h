/* call_state.h: what one worker remembers about one call, for one run of a statement. Plans themselves are read-only.
 */
#pragma once

#include "function/function.h"

/* `size` bytes, zeroed the first time. A call has one such state: a dictionary's results or a random stream, say. */
MUST_USE status call_state_of(const invocation *in, size_t size, void **out);
