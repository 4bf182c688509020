/* optimise.h: rewrites a plan in place. Every rule can be turned off, and the rows stay the same. */
#pragma once

#include "plan/plan.h"

/* The root keeps its columns. */
MUST_USE status optimise(ctx *cx, arena *scope, plan **root);

/* Also gives a plan whose operators get the columns that they do not need, so that the rows they reject are whole. */
MUST_USE status optimise_both_ways(ctx *cx, arena *scope, plan **root, plan **unpruned);

/* The rules, each in its own file under rule/. */
MUST_USE status rule_inline_ctes(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_fold_constants(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_group_before_sets(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_push_filters(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_slide_band_joins(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_order_joins(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_extract_keys(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_limit_sorts(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_merge_projections(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_read_json_paths(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_split_asof(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_push_variant_paths(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_prune_columns(ctx *cx, arena *scope, plan **root);
MUST_USE status rule_group_distinct(ctx *cx, arena *scope, plan **root);

/* What rule_split_asof does to one join. The binder does it to a window join, which has no other way to run. */
MUST_USE status split_join_condition(ctx *cx, arena *scope, plan *join);

/* What rule_extract_keys does to one term of a condition. */
MUST_USE status take_join_key(arena *scope, plan *join, const expr *term, bool *taken);
