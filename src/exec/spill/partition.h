/* partition.h: deals a flow's rows into piles on disk. Each pile keeps the flow's order. */
#pragma once

#include "exec/spill/split_rule.h"

/* Gives rule->part_count piles, in `scope`, whose chunks are in `file`. */
MUST_USE status partition_flow(ctx *cx, arena *scope, flow *source, const split_rule *rule, key_list keys,
                               spill_file *file, pile **out);
