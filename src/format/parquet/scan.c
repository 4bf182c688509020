/* scan.c: the table over some Parquet files, and its flow: a morsel for each row group, or part of one.
 * Threads: footers are read in parallel. A morsel opens its file for itself and shares nothing that changes.
 *          A row group that is alone would leave threads idle, so it is given the lanes of them all. */
#include "format/each_file.h"
#include "format/merge_schema.h"
#include "format/parquet/group_reader.h"
#include "format/parquet/parquet.h"
#include "format/parquet/statistics.h"
#include "format/parquet/variant_part.h"

/* Fewer row groups than this are cut into parts. It is not the number of threads, so that no answer depends on that. */
enum { ENOUGH_GROUPS = 4, MORSELS_PER_PART = 8, MOST_PARTS = 32 };

typedef struct group_place {
    const parquet_file *parquet;
    const row_group *group;
    row_range rows; /* within the group */
    morsel_origin origin;
} group_place;

typedef LIST(group_place) place_list;

typedef struct parquet_table {
    table base;
    place_list groups;        /* those with rows */
    LIST(variant_path) paths; /* each has added two fields, after the stored ones */
    size_t file_bytes, footer_bytes;
} parquet_table;

typedef struct parquet_scan {
    flow base;
    const group_place *groups; /* for each morsel */
    field_list columns;
    const parquet_node **nodes; /* for each morsel and column; absent where the file lacks the column */
    const bounds **limits;      /* likewise; absent where unknown */
    decoding_lane *lanes;       /* one for each worker */
    atomic_size_t *bytes_read;
    const sieve *condition; /* optional */
} parquet_scan;

static size_t morsel_rows(const flow *self, size_t morsel) {
    row_range rows = ((const parquet_scan *)self)->groups[morsel].rows;
    return rows.end - rows.start;
}

static bool morsel_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    const parquet_scan *scan = (const parquet_scan *)self;
    const bounds *known = scan->limits[morsel * scan->columns.count + column];
    if (known) *out = *known;
    return known != NULL;
}

static status sift(arena *scope, flow *self, const sieve *by) {
    (void)scope;
    ((parquet_scan *)self)->condition = by;
    return OK;
}

static morsel_origin locate(const flow *self, size_t morsel) {
    return ((const parquet_scan *)self)->groups[morsel].origin;
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const parquet_scan *scan = (parquet_scan *)self;
    group_place place = scan->groups[morsel];
    size_t first = morsel * scan->columns.count;
    group_request request = {place.parquet,       place.group,          place.rows,      scan->columns,
                             &scan->nodes[first], &scan->limits[first], scan->condition, scan->bytes_read};
    if (self->morsel_count == 1) return read_row_group(cx, &request, scan->lanes, cx->settings->threads, to);
    return read_row_group(cx, &request, &scan->lanes[cx->worker], 1, to);
}

static status find_column(ctx *cx, group_place place, field column, const parquet_node **out) {
    const parquet_node *root = &place.parquet->schema.root;
    size_t position;
    TRY(name_index_find(cx, &root->names, column.name, &position));
    *out = position == NO_FIELD ? NULL : &root->children[position];
    return OK;
}

static status locate_column(ctx *cx, arena *scope, const parquet_table *files, group_place place, size_t field_index,
                            const parquet_node **node, const bounds **limits) {
    static const bounds no_values = {{.is_null = true}, {.is_null = true}};
    field column = files->base.fields.items[field_index];
    size_t stored_count = files->base.fields.count - 2 * files->paths.count;
    TRY(find_column(cx, place, column, node));
    if (!*node || (field_index < stored_count && (*node)->children)) return OK;
    if (field_index < stored_count)
        return chunk_find_bounds(cx, scope, place.parquet, place.group, (*node)->first_leaf, column.type, limits);
    const variant_path *path = &files->paths.items[(field_index - stored_count) / 2];
    bool is_rest = (field_index - stored_count) % 2;
    variant_part part;
    TRY(variant_part_locate(cx, scope, place.parquet, place.group, *node, path, &part));
    *node = is_rest ? part.rest : part.typed;
    if (!is_rest) *limits = part.limits;
    if (is_rest && !part.rest) *limits = &no_values;
    return OK;
}

/* A part's start is found from page headers, which do not count the rows of lists. */
static status cut_groups(const ctx *cx, arena *scope, place_list groups, field_list columns, place_list *out) {
    type row = type_struct(columns);
    bool may_have_lists =
        type_contains(row, TYPE_ARRAY) || type_contains(row, TYPE_MAP) || type_contains(row, TYPE_VARIANT);
    *out = groups;
    if (groups.count >= ENOUGH_GROUPS || may_have_lists) return OK;
    *out = (place_list){0};
    for (size_t i = 0; i < groups.count; i++) {
        size_t total = groups.items[i].rows.end,
               parts = size_min(divide_up(total, MORSELS_PER_PART * cx->settings->morsel_rows), MOST_PARTS);
        for (size_t start = 0, step = divide_up(total, parts); start < total; start += step) {
            group_place part = groups.items[i];
            part.rows = (row_range){start, size_min(start + step, total)};
            part.origin.first_row += start;
            TRY(PUSH(scope, out, part));
        }
    }
    return OK;
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    const parquet_table *files = (const parquet_table *)self;
    parquet_scan *scan;
    TRY(NEW(scope, scan, 1));
    for (size_t i = 0; i < request->fields.count; i++)
        TRY(PUSH(scope, &scan->columns, self->fields.items[request->fields.items[i]]));
    place_list morsels;
    TRY(cut_groups(cx, scope, files->groups, scan->columns, &morsels));
    scan->base = (flow){.morsel_count = morsels.count,
                        .row_estimate = self->row_estimate,
                        .read = read_morsel,
                        .sift = sift,
                        .most_rows = morsel_rows,
                        .find_bounds = morsel_bounds};
    scan->groups = morsels.items;
    if (request->meter) {
        request->meter->file_bytes += files->file_bytes;
        request->meter->bytes_read += files->footer_bytes;
        scan->bytes_read = &request->meter->bytes_read;
    }
    TRY(NEW(scope, scan->nodes, morsels.count * scan->columns.count));
    TRY(NEW(scope, scan->limits, morsels.count * scan->columns.count));
    for (size_t morsel = 0, slot = 0; morsel < morsels.count; morsel++)
        for (size_t i = 0; i < request->fields.count; i++, slot++)
            TRY(locate_column(cx, scope, files, scan->groups[morsel], request->fields.items[i], &scan->nodes[slot],
                              &scan->limits[slot]));
    *out = &scan->base;
    return lanes_create(scope, cx->settings->threads, &scan->lanes);
}

/* Goes by the first file. Where a key is not shredded, each path would read the whole `value` for itself. */
static status split_variant(ctx *cx, arena *scope, const table *self, variant_path path, const table **out) {
    const parquet_table *files = (const parquet_table *)self;
    field whole = self->fields.items[path.field];
    const parquet_node *node = NULL;
    *out = NULL;
    bool is_stored = path.field < self->fields.count - 2 * files->paths.count;
    if (is_stored && files->groups.count) TRY(find_column(cx, files->groups.items[0], whole, &node));
    if (!node || !variant_shreds_key(node, path.keys.items[0])) return OK;
    parquet_table *wider;
    TRY(NEW(scope, wider, 1));
    *wider = *files;
    wider->base.fields.capacity = self->fields.count; /* so that the lists are copied to grow */
    wider->paths.capacity = files->paths.count;
    *out = &wider->base;
    TRY(PUSH(scope, &wider->base.fields, (field){whole.name, path.target}));
    TRY(PUSH(scope, &wider->base.fields, whole));
    return PUSH(scope, &wider->paths, path);
}

typedef struct footer_job {
    str_list paths;
    bool keeps_void;
    parquet_file *files;
} footer_job;

static status read_one_footer(ctx *cx, arena *scope, void *job, size_t index) {
    const footer_job *footers = job;
    return parquet_read_footer(cx, scope, footers->paths.items[index], footers->keeps_void, &footers->files[index]);
}

status parquet_open(ctx *cx, arena *scope, const file_request *request, str_list paths, table **out) {
    footer_job footers = {.paths = paths, .keeps_void = request->detect || request->schema.count};
    TRY(NEW(scope, footers.files, paths.count));
    TRY(for_each_file(cx, scope, paths.count, read_one_footer, &footers));
    parquet_table *files;
    TRY(NEW(scope, files, 1));
    files->base = (table){.scan = open_scan, .split_variant = split_variant, .locate = locate, .numbers_rows = true};
    type *rows;
    TRY(NEW(scope, rows, paths.count));
    for (size_t i = 0; i < paths.count; i++)
        rows[i] = footers.files[i].schema.root.type;
    TRY(choose_columns(cx, scope, request, paths, rows, &files->base.fields));
    for (size_t i = 0; i < paths.count; i++) {
        const parquet_file *parquet = &footers.files[i];
        morsel_origin origin = {.file = i};
        files->file_bytes += parquet->identity.size;
        files->footer_bytes += parquet->identity.size - parquet->footer_offset;
        for (size_t j = 0; j < parquet->metadata.row_groups.count; j++) {
            const row_group *group = &parquet->metadata.row_groups.items[j];
            if (group->row_count)
                TRY(PUSH(scope, &files->groups, (group_place){parquet, group, {0, (size_t)group->row_count}, origin}));
            origin.first_row += (size_t)group->row_count;
            files->base.row_estimate += (size_t)group->row_count;
        }
    }
    *out = &files->base;
    return OK;
}
