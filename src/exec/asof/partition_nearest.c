#include "exec/asof/partition_nearest.h"

status place_open_rows(ctx *cx, piece_list pages, open_row_list open) {
    index_rows rows;
    TRY(index_rows_gather(cx, &cx->scratch, pages, 0, &rows));
    for (size_t i = 0; i < open.count; i++)
        open.items[i].position = rows.tags[open.items[i].position];
    return OK;
}

static status finish_row(arena *scope, seam *so_far, const ruler *by, const open_row *row, rank *matches) {
    matches[row->position] = nearer_of(by->is_real, row->time, row->found);
    return row->found.before.tag ? OK : PUSH(scope, &so_far->unfinished, *row);
}

static status offer_first_rows(arena *scope, seam *so_far, const ruler *by, const neighbours *edges, rank *matches) {
    size_t kept = 0;
    for (size_t i = 0; i < so_far->waiting.count; i++) {
        open_row *row = &so_far->waiting.items[i];
        row->found.after = edges[row->key].after;
        if (row->found.after.tag)
            TRY(finish_row(scope, so_far, by, row, matches));
        else
            so_far->waiting.items[kept++] = *row;
    }
    so_far->waiting.count = kept;
    return OK;
}

status seam_extend(arena *scope, seam *so_far, const slice *rows, const slice_result *found, rank *matches) {
    if (!so_far->edges) TRY(NEW(scope, so_far->edges, rows->key_count));
    TRY(offer_first_rows(scope, so_far, rows->nearest, found->edges, matches));
    for (size_t i = 0; i < found->open.count; i++) {
        open_row row = found->open.items[i];
        row.found.before = first_present(row.found.before, so_far->edges[row.key].before);
        TRY(row.found.after.tag ? finish_row(scope, so_far, rows->nearest, &row, matches)
                                : PUSH(scope, &so_far->waiting, row));
    }
    for (size_t key = 0; key < rows->key_count; key++) {
        neighbours *edges = &so_far->edges[key];
        edges->before = first_present(found->edges[key].before, edges->before);
        edges->after = first_present(edges->after, found->edges[key].after);
    }
    return OK;
}

static void close_rows(const ruler *by, open_row_list rows, const neighbours *outside, rank *matches) {
    for (size_t i = 0; i < rows.count; i++) {
        open_row row = rows.items[i];
        neighbours found = {first_present(row.found.before, outside[row.key].before), row.found.after};
        matches[row.position] = nearer_of(by->is_real, row.time, found);
    }
}

status seams_close(arena *scope, const ruler *by, seam *seams, size_t count, size_t key_count, rank *matches) {
    neighbours *outside;
    TRY(NEW(scope, outside, key_count));
    for (size_t i = count; i-- > 0;) {
        for (size_t row = 0; row < seams[i].waiting.count; row++)
            seams[i].waiting.items[row].found.after = outside[seams[i].waiting.items[row].key].after;
        for (size_t key = 0; seams[i].edges && key < key_count; key++)
            outside[key].after = first_present(seams[i].edges[key].after, outside[key].after);
    }
    for (size_t i = 0; i < count; i++) {
        close_rows(by, seams[i].waiting, outside, matches);
        close_rows(by, seams[i].unfinished, outside, matches);
        for (size_t key = 0; seams[i].edges && key < key_count; key++)
            outside[key].before = first_present(seams[i].edges[key].before, outside[key].before);
    }
    return OK;
}
