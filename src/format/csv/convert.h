/* convert.h: a column of raw cells to a vector. */
#pragma once

#include "function/csv/cell.h"

/* The cells lie in a text_block. The rows that do not fit are NULL, and have their cell_verdict set in `verdicts`,
 * which is otherwise left alone. A STRING that is not UTF-8 does not fit, but is repaired. */
MUST_USE status csv_convert(cell_reader *reader, const str *cells, size_t count, bool is_ascii, uint8_t *verdicts,
                            vector *out);

static inline bool csv_has_verdict(const uint8_t *verdicts, size_t count) {
    return memchr(verdicts, CELL_MISFIT, count) || memchr(verdicts, CELL_AMBIGUOUS, count);
}
