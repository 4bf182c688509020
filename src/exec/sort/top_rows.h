/* top_rows.h: drops rows that cannot be among the first few of a sort, or of their partition, as they stream by. */
#pragma once

#include "exec/operator.h"
#include "exec/sort/sort.h"

/* For a sort or a window. `keys` are where the flow has its partition keys, and then its order. The flow keeps its own
 * order, and at least every row that sorts among the first node->limit, ties included. */
MUST_USE status keep_top_rows(execution *run, const plan *node, const sort_column *keys, flow **rows);
