/* watermark.c: watches event times go by, and works out how far each stream is complete. */
#include "exec/operator.h"
#include "stream/operator/graph.h"
#include "stream/operator/time_kernels.h"
#include "value/calendar.h"

typedef LIST(int64_t) time_list;

typedef struct watermark_node {
    graph_node base;
    size_t time_column;
    time_list *latest; /* for each source below it, and each partition: the latest time so far */
    int64_t overall;   /* the latest of all */
    int64_t reached;   /* the watermark that those justify, which operators may be yet to hear of */
    bool is_active;    /* it has a partition that is neither idle nor ended */
    struct watched_rows *unsettled;
} watermark_node;

typedef struct watched_rows {
    flow base;
    const watermark_node *owner;
    step_rows input;
    int64_t *latest; /* in each morsel */
} watched_rows;

typedef struct watcher {
    receiver base;
    const watermark_node *owner;
    int64_t *latest;
    receiver *next;
} watcher;

static int64_t latest_time(const ctx *cx, const vector *times) {
    const int64_t *values = times->data;
    size_t count = times->form == FORM_CONSTANT ? 1 : times->count;
    int64_t latest = NO_WATERMARK;
    if (times->nulls)
        for (size_t i = 0; i < count; i++)
            latest = int64_max(latest, times->nulls[i] ? NO_WATERMARK : values[i]);
    else
        latest = KERNELS(cx, time_kernels)->range(values, count).max;
    if (latest == NO_WATERMARK || !type_is_nanosecond(times->type)) return latest;
    return latest / NANOS_PER_MICRO - (latest % NANOS_PER_MICRO < 0);
}

static status watch_batch(ctx *cx, receiver *self, const batch *rows) {
    const watcher *link = (watcher *)self;
    const plan *node = link->owner->base.plan;
    batch passed;
    *link->latest = int64_max(*link->latest, latest_time(cx, &rows->columns[link->owner->time_column]));
    TRY(select_columns(cx, rows, plan_input(node, 0)->columns, node->columns, &passed));
    return link->next->push(cx, link->next, &passed);
}

static status read_watched(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const watched_rows *all = (watched_rows *)self;
    watcher link = {{watch_batch}, all->owner, &all->latest[morsel], to};
    return all->input.rows->read(cx, all->input.rows, morsel, &link.base);
}

static dataflow_input *source_at(const graph_node *node, size_t index) {
    return &node->owner->base.inputs.items[index];
}

static status allow_for_new_partitions(watermark_node *node) {
    for (size_t source = node->base.first_source; source < node->base.end_source; source++) {
        time_list *latest = &node->latest[source - node->base.first_source];
        while (latest->count < source_at(&node->base, source)->partitions.count)
            TRY(PUSH(node->base.owner->scope, latest, NO_WATERMARK));
    }
    return OK;
}

static status open_watched(ctx *cx, graph_node *self, step_rows *out) {
    watermark_node *node = (watermark_node *)self;
    graph_node *input = self->inputs.items[0];
    watched_rows *all;
    TRY(allow_for_new_partitions(node));
    TRY(input->methods->open_step(cx, input, out));
    TRY(ALLOCATE(self->owner->step_scope, all, 1));
    size_t morsels = out->rows->morsel_count;
    *all = (watched_rows){
        {.morsel_count = morsels, .row_estimate = out->rows->row_estimate, .read = read_watched}, node, *out};
    TRY(ALLOCATE(self->owner->step_scope, all->latest, morsels));
    for (size_t i = 0; i < morsels; i++)
        all->latest[i] = NO_WATERMARK;
    node->unsettled = all;
    out->rows = &all->base;
    return OK;
}

static bool goes_by_partition(const graph_node *node) {
    return node->owner->options.real_time && node->keeps_lanes;
}

static void note_latest_times(watermark_node *node) {
    const watched_rows *all = node->unsettled;
    for (size_t i = 0; all && i < all->base.morsel_count; i++) {
        node->overall = int64_max(node->overall, all->latest[i]);
        if (!goes_by_partition(&node->base)) continue;
        size_t lane = all->input.lanes[i];
        int64_t *latest = &node->latest[(lane >> 32) - node->base.first_source].items[(uint32_t)lane];
        *latest = int64_max(*latest, all->latest[i]);
    }
    node->unsettled = NULL;
}

/* The slowest active partition rules, and the latest time of all if none is active. */
static void advance(watermark_node *node) {
    note_latest_times(node);
    int64_t time = node->overall;
    node->is_active = false;
    for (size_t source = node->base.first_source; source < node->base.end_source; source++) {
        const dataflow_input *input = source_at(&node->base, source);
        const int64_t *latest = node->latest[source - node->base.first_source].items;
        node->is_active |= input->partitions.count == 0;
        for (size_t i = 0; i < input->partitions.count; i++) {
            if (input->partitions.items[i] != PARTITION_ACTIVE) continue;
            node->is_active = true;
            if (goes_by_partition(&node->base)) time = int64_min(time, latest[i]);
        }
    }
    time = int64_min(time, FINAL_WATERMARK - 1);
    node->reached = int64_max(node->reached, shift_watermark(time, -node->base.plan->delay));
}

static bool has_ended(const graph_node *node) {
    return node->inputs.items[0]->watermark == FINAL_WATERMARK;
}

static void settle_watermark(graph_node *self) {
    watermark_node *node = (watermark_node *)self;
    settle_node(self->inputs.items[0]);
    if (self->owner->options.real_time) advance(node);
    self->watermark = has_ended(self) ? FINAL_WATERMARK : node->reached;
}

static void archive_watermark(archive *a, graph_node *self) {
    watermark_node *node = (watermark_node *)self;
    ARCHIVE(a, node->overall);
    ARCHIVE(a, node->reached);
    for (size_t i = 0; i < self->end_source - self->first_source; i++)
        ARCHIVE_PLAIN_LIST(a, node->latest[i]);
}

status watermark_node_create(const graph_node *start, graph_node **out) {
    static const node_methods methods = {open_watched, settle_watermark, archive_watermark};
    graph *owner = start->owner;
    watermark_node *node;
    TRY(NEW(owner->scope, node, 1));
    *node = (watermark_node){*start, .overall = NO_WATERMARK, .reached = NO_WATERMARK};
    node->base.methods = &methods;
    node->time_column = column_position(plan_input(start->plan, 0)->columns, start->plan->keys.items[0]->column);
    TRY(NEW(owner->scope, node->latest, start->end_source - start->first_source));
    *out = &node->base;
    return PUSH(owner->scope, &owner->watermarks, *out);
}

void settle_node(graph_node *node) {
    if (node->methods->settle) {
        node->methods->settle(node);
        return;
    }
    node->watermark = FINAL_WATERMARK;
    node->is_finished = true;
    for (size_t i = 0; i < node->inputs.count; i++) {
        graph_node *input = node->inputs.items[i];
        settle_node(input);
        node->watermark = int64_min(node->watermark, input->watermark);
        node->is_finished &= input->is_finished;
    }
}

/* An idle stream keeps up with the slowest active one, or if there is none with the latest time that any has had. */
static void move_idle_streams(const graph *all) {
    int64_t slowest = FINAL_WATERMARK, latest = NO_WATERMARK;
    for (size_t i = 0; i < all->watermarks.count; i++) {
        const watermark_node *node = (watermark_node *)all->watermarks.items[i];
        if (node->is_active) slowest = int64_min(slowest, node->reached);
        latest = int64_max(latest, has_ended(&node->base) ? node->overall : node->reached);
    }
    for (size_t i = 0; i < all->watermarks.count; i++) {
        watermark_node *node = (watermark_node *)all->watermarks.items[i];
        if (!node->is_active && !has_ended(&node->base))
            node->reached = int64_max(node->reached, int64_min(slowest, latest));
    }
}

static int64_t next_watermark(const graph_node *node) {
    return has_ended(node) ? FINAL_WATERMARK : ((const watermark_node *)node)->reached;
}

void watermarks_end_step(graph *all) {
    dataflow *shown = &all->base;
    for (size_t i = 0; i < all->watermarks.count; i++)
        advance((watermark_node *)all->watermarks.items[i]);
    move_idle_streams(all);
    bool anything_waits = shown->operators.count > 0 && all->options.mode != OUTPUT_COMPLETE;
    shown->watermark = all->watermarks.count ? FINAL_WATERMARK : NO_WATERMARK;
    for (size_t i = 0; i < all->watermarks.count; i++) {
        const graph_node *node = all->watermarks.items[i];
        shown->watermark = int64_min(shown->watermark, next_watermark(node));
        shown->wants_step |= anything_waits && next_watermark(node) != node->watermark;
    }
    for (size_t i = 0; i < all->watermarks.count; i++) {
        const graph_node *node = all->watermarks.items[i];
        for (size_t source = node->first_source; source < node->end_source; source++) {
            dataflow_input *input = source_at(node, source);
            input->watermark = next_watermark(node);
            input->holds_back = anything_waits && input->watermark == shown->watermark && !has_ended(node);
        }
    }
}
