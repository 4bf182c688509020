/* bind_lineage.c: names that say which DataFrame they belong to, as df["c"] does.
 * Method: each DataFrame leaves a record of its columns as it is bound. A name is looked up there, and followed by its
 *         identity to the step in hand. A DataFrame that is read twice is bound twice, and so has two sets of them. */
#include "plan/dataframe.h"
#include "plan/nullability.h"

typedef struct bound_frame {
    uint64_t number;
    relation columns;
    bool is_alias;
    struct bound_frame *parent;
    LIST(const struct bound_frame *) inputs; /* then the frames of its subqueries */
} bound_frame;

status bind_among_frames(binder *b) {
    return NEW(b->scope, b->frame, 1);
}

status bind_numbered_frame(binder *b, const ast_query *query, relation *out) {
    bound_frame *made;
    TRY(NEW(b->scope, made, 1));
    made->number = query->step->frame;
    made->is_alias = query->input->kind == QUERY_ALIAS && query->input->name.count;
    made->parent = b->frame;
    b->frame = made;
    b->depth--; /* this is no level of its own */
    status outcome = bind_query(b, query->input, out);
    b->depth++;
    b->frame = made->parent;
    TRY(outcome);
    TRY(ALLOCATE(b->scope, made->columns.names.items, out->names.count));
    for (visible_column *name = out->names.items; name < out->names.items + out->names.count; name++) {
        if (!name->identity) name->identity = name->column.id;
        made->columns.names.items[made->columns.names.count++] = *name;
    }
    return made->parent ? PUSH(b->scope, &made->parent->inputs, made) : OK;
}

typedef struct candidate {
    const bound_frame *frame;
    bool is_direct; /* it is an input of the step in hand */
} candidate;

typedef LIST(candidate) candidate_list;

static status find_frames(binder *b, const bound_frame *above, uint64_t number, bool is_direct, candidate_list *out) {
    for (size_t i = 0; i < above->inputs.count; i++) {
        const bound_frame *input = above->inputs.items[i];
        if (input->number == number || (is_direct && number == FRAME_LEFT_INPUT - i))
            TRY(PUSH(b->scope, out, (candidate){input, is_direct}));
        else
            TRY(find_frames(b, input, number, false, out));
    }
    return OK;
}

static const visible_column *follow(const binder *b, const visible_column *earlier, const relation *now) {
    for (size_t i = 0; now && i < now->names.count; i++) {
        const visible_column *name = &now->names.items[i];
        if (name->identity == earlier->identity && names_match(b, earlier->column.name, name->column.name)) return name;
    }
    return NULL;
}

/* The frame's column that the name starts with, under the id that it has in `now`. Its identity is 0 if it is gone. */
static status trace(binder *b, const bound_frame *frame, const ast_expr *name, const relation *now,
                    visible_column *out) {
    expr *value;
    column_list read = {0};
    *out = (visible_column){0};
    TRY(bind_name(b, &(clause){.input = &frame->columns}, name, &value));
    TRY(expr_collect_columns(b->scope, value, &read));
    for (size_t i = 0; read.count && i < frame->columns.names.count; i++) {
        const visible_column *earlier = &frame->columns.names.items[i];
        const visible_column *later = earlier->column.id == read.items[0].id ? follow(b, earlier, now) : NULL;
        if (!later) continue;
        *out = *earlier;
        out->column = later->column;
    }
    return OK;
}

/* As in Spark, a direct input goes before a frame deeper down, and any other choice is ambiguous. */
static status choose_column(binder *b, const bound_frame *step, const ast_expr *node, const relation *now,
                            visible_column *out) {
    candidate_list found = {0};
    ast_expr name = *node;
    name.frame = 0;
    TRY(find_frames(b, step, node->frame, true, &found));
    size_t direct = 0, deeper = 0;
    for (size_t i = 0; i < found.count; i++) {
        visible_column traced;
        TRY(trace(b, found.items[i].frame, &name, now, &traced));
        if (!traced.identity) continue;
        if (found.items[i].is_direct || !direct) *out = traced;
        *(found.items[i].is_direct ? &direct : &deeper) += 1;
    }
    if (direct == 1 || direct + deeper <= 1) return OK;
    return fail(b->cx, ERR_AMBIGUOUS_COLUMN_REFERENCE, node->at,
                "Both sides of a join come from the DataFrame of `%.*s`. Give each an alias, and qualify the name.",
                STR_ARGS(span_text(node->at)));
}

static status fail_foreign(binder *b, const ast_expr *node) {
    return fail(b->cx, ERR_CANNOT_RESOLVE_DATAFRAME_COLUMN, node->at,
                "`%.*s` belongs to another DataFrame, or an earlier step has left it out.",
                STR_ARGS(span_text(node->at)));
}

status bind_frame_name(binder *b, const clause *in, const ast_expr *node, expr **out) {
    visible_column meant = {0};
    relation alone = {.names = {&meant, 1, 1}};
    ast_expr name = *node;
    name.frame = 0;
    if (b->frame) TRY(choose_column(b, b->frame, node, in->input, &meant));
    if (meant.identity) return bind_name(b, &(clause){.input = &alone}, &name, out);
    for (const bound_frame *step = b->frame; in->outer && step && step->parent && !meant.identity; step = step->parent)
        TRY(choose_column(b, step->parent, node, in->outer->input, &meant));
    if (!meant.identity) return fail_foreign(b, node);
    return bind_name(b, &(clause){.outer = &(clause){.input = &alone, .captured = in->outer->captured}}, &name, out);
}

status expand_frame_star(binder *b, const clause *in, const ast_expr *node, expr_list *out) {
    candidate_list found = {0};
    if (b->frame) TRY(find_frames(b, b->frame, node->frame, true, &found));
    if (found.count > 1)
        return fail(b->cx, ERR_AMBIGUOUS_COLUMN_REFERENCE, node->at,
                    "Both sides of a join come from the DataFrame of this *. Give each an alias, and qualify it.");
    if (found.count == 0) return fail_foreign(b, node);
    const relation *columns = &found.items[0].frame->columns;
    for (size_t i = 0; i < columns->names.count; i++) {
        if (columns->names.items[i].hidden) continue;
        const visible_column *later = follow(b, &columns->names.items[i], in->input);
        expr *reference;
        if (!later) return fail_foreign(b, node);
        TRY(expr_column(b->cx, b->scope, later->column, node->at, &reference));
        TRY(PUSH(b->scope, out, reference));
    }
    return OK;
}

/* Makes a plan emit a column that one of the nodes under it does, if they only pass rows along. */
static status expose(binder *b, plan *node, column wanted, bool *found) {
    *found = column_position(node->columns, wanted.id) != NOT_FOUND;
    if (*found || !(passes_rows_along(node) || node->kind == PLAN_PROJECT || node->kind == PLAN_JOIN)) return OK;
    TRY(expose(b, plan_input(node, 0), wanted, found));
    if (!*found) return OK;
    if (node->kind == PLAN_PROJECT) return plan_pass(b->cx, b->scope, node, (column_list){&wanted, 1, 1});
    return PUSH(b->scope, &node->columns, wanted);
}

static status collect_words(binder *b, const ast_expr *node, str_list *out) {
    TRY(bind_descend(b, node->at));
    for (size_t i = 0; node->kind == AST_NAME && i < node->parts.count; i++)
        TRY(PUSH(b->scope, out, node->parts.items[i]));
    for (size_t i = 0; i < node->args.count; i++)
        TRY(collect_words(b, node->args.items[i], out));
    b->depth--;
    return OK;
}

static bool is_wanted_back(const binder *b, const visible_column *earlier, str_list words, const relation *now) {
    bool is_named = false;
    for (size_t i = 0; i < words.count; i++)
        is_named |= names_match(b, words.items[i], earlier->column.name);
    for (size_t i = 0; is_named && i < now->names.count; i++)
        if (now->names.items[i].hidden && names_match(b, earlier->column.name, now->names.items[i].column.name))
            return false;
    return is_named && !follow(b, earlier, now);
}

status recover_columns(binder *b, const ast_query *step, relation *r) {
    str_list words = {0};
    for (size_t i = 0; i < step->args.count; i++)
        TRY(collect_words(b, step->args.items[i], &words));
    for (size_t i = 0; i < step->order.count; i++)
        TRY(collect_words(b, step->order.items[i].key, &words));
    for (const bound_frame *frame = b->frame; frame && frame->inputs.count == 1 && !frame->is_alias;) {
        frame = frame->inputs.items[0];
        for (size_t i = 0; i < frame->columns.names.count; i++) {
            visible_column earlier = frame->columns.names.items[i];
            bool is_exposed = false;
            if (is_wanted_back(b, &earlier, words, r)) TRY(expose(b, r->plan, earlier.column, &is_exposed));
            earlier.hidden = true;
            if (is_exposed) TRY(PUSH(b->scope, &r->names, earlier));
        }
    }
    return OK;
}
