#include "format/lenient_files.h"

#include "format/options.h"
#include "format/parquet/footer.h"

status leniency_of(ctx *cx, const file_request *request, const char *format, leniency *out) {
    *out = (leniency){0};
    TRY(option_boolean(cx, request, "ignoreCorruptFiles", &out->skips_corrupt));
    TRY(option_boolean(cx, request, "ignoreMissingFiles", &out->skips_missing));
    if (strcmp(format, "parquet") == 0 || !out->skips_corrupt) return OK;
    str feature;
    TRY(str_format(&cx->scratch, &feature, "the option ignoreCorruptFiles for %s files", format));
    return fail_unsupported(cx, request->at, feature.data);
}

/* As in Spark, a missing file is not a corrupt one, and nor is one whose columns have other types. */
static bool forgive(ctx *cx, leniency allowed, status outcome) {
    bool is_corrupt =
        outcome == ERR_FAILED_READ_FILE__CANNOT_READ_FILE_FOOTER || outcome == ERR_FAILED_READ_FILE__NO_HINT;
    bool is_forgiven =
        is_corrupt ? allowed.skips_corrupt : allowed.skips_missing && outcome == ERR_FAILED_READ_FILE__FILE_NOT_EXIST;
    if (is_forgiven) cx->error.code = OK;
    return is_forgiven;
}

static status try_file(ctx *cx, leniency allowed, str path) {
    arena_mark mark = arena_save(&cx->scratch);
    arena trial = {.budget = cx->runtime->budget};
    status outcome = allowed.skips_corrupt ? parquet_read_footer(cx, &trial, path, true, &(parquet_file){0})
                                           : file_open(cx, &trial, path, &(file *){NULL});
    arena_free(&trial);
    arena_rewind(&cx->scratch, mark);
    return outcome;
}

status keep_readable_files(ctx *cx, arena *scope, leniency allowed, const file_list *all, file_list *out) {
    file_list kept = {all->path};
    for (size_t i = 0; i < all->paths.count; i++) {
        TRY(check_interrupt(cx));
        status outcome = try_file(cx, allowed, all->paths.items[i]);
        if (forgive(cx, allowed, outcome)) continue;
        TRY(outcome);
        TRY(PUSH(scope, &kept.paths, all->paths.items[i]));
        TRY(PUSH(scope, &kept.partitions, all->partitions.items[i]));
    }
    *out = kept;
    return OK;
}

typedef struct lenient_table {
    table base;
    const table *inner;
    leniency allowed;
} lenient_table;

/* It offers no row counts or bounds, since a morsel may not give the same rows twice. */
typedef struct lenient_scan {
    flow base;
    flow *inner;
    leniency allowed;
} lenient_scan;

/* Tells the failures of the operators above from the file's own. */
typedef struct witness {
    receiver base;
    receiver *next;
    status outcome;
} witness;

static status pass_on(ctx *cx, receiver *base, const batch *rows) {
    witness *self = (witness *)base;
    return self->outcome = self->next->push(cx, self->next, rows);
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const lenient_scan *scan = (lenient_scan *)self;
    witness link = {{pass_on}, to};
    status outcome = scan->inner->read(cx, scan->inner, morsel, &link.base);
    return link.outcome == OK && forgive(cx, scan->allowed, outcome) ? OK : outcome;
}

static status sift(arena *scope, flow *self, const sieve *by) {
    flow *inner = ((lenient_scan *)self)->inner;
    return inner->sift ? inner->sift(scope, inner, by) : OK;
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    const lenient_table *files = (const lenient_table *)self;
    lenient_scan *scan;
    TRY(NEW(scope, scan, 1));
    TRY(files->inner->scan(cx, scope, files->inner, request, &scan->inner));
    scan->base = (flow){scan->inner->morsel_count, scan->inner->row_estimate, .read = read_morsel, .sift = sift};
    scan->allowed = files->allowed;
    *out = &scan->base;
    return OK;
}

status skip_unreadable_rows(arena *scope, leniency allowed, table **source) {
    const table *inner = *source;
    lenient_table *files;
    TRY(NEW(scope, files, 1));
    files->base = (table){inner->fields, .row_estimate = inner->row_estimate, .scan = open_scan,
                          .ends_with_metadata = inner->ends_with_metadata};
    files->inner = inner;
    files->allowed = allowed;
    *source = &files->base;
    return OK;
}
