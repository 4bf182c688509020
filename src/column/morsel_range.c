#include "column/morsel_range.h"

static status read_in_range(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const morsel_range *range = (morsel_range *)self;
    return range->whole->read(cx, range->whole, range->first + morsel, to);
}

morsel_range morsel_range_of(flow *whole, size_t first, size_t count) {
    return (morsel_range){{.morsel_count = count, .read = read_in_range}, whole, first};
}
