/* plan_leaf.h: a leaf for a batch plan, through which a stream's rows reach the batch operators. */
#pragma once

#include "exec/execute.h"

typedef struct plan_leaf {
    table base;
    flow *rows; /* those of the current step */

    /* While this is set, operators open over `relay`, which gives whatever `rows` is when it is read. */
    bool is_endless;
    flow relay;
} plan_leaf;

/* The node emits `columns`, under their own ids. */
MUST_USE status plan_leaf_create(arena *scope, column_list columns, plan_leaf **out, plan **node);

/* A copy of one node, with a list of inputs that can be changed. */
MUST_USE status plan_detach(arena *scope, const plan *node, plan **out);
