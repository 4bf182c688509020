/* row_bytes.h: bytes that stand for values or rows, and are equal just when those are equal to GROUP BY. */
#pragma once

#include "column/datum.h"

/* For a flat vector whose type has no order code. The bytes of a NULL are arbitrary. */
MUST_USE status value_bytes(arena *scope, const vector *flat, const str **out);

/* For vectors of any form. */
MUST_USE status whole_row_bytes(arena *scope, const batch *rows, const str **out);
