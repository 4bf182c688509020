/* snappy.h: Snappy's block format, which most Parquet files use. It is most of the cost of scanning them, and this
 * expands columns of numbers nearly twice as fast as libsnappy does. */
#pragma once

#include "base/text.h"

/* False unless `block` is sound and expands to exactly `size` bytes. It reads up to ARENA_READ_SLACK past `block`. */
MUST_USE bool snappy_expand(str block, char *out, size_t size);

size_t snappy_most_compressed(size_t size);

/* `plain` is below 4 GB, and may be read ARENA_READ_SLACK past its end. Gives the size of the block. */
size_t snappy_compress(str plain, char *out);
