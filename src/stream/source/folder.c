/* folder.c: the files that arrive in a folder, or that match a pattern, oldest first.
 * Method: the folder is listed when the system tells of a change, and now and then regardless. A file that is still
 *         being written waits until it is closed.
 * Memory: the size and a hash of the name of each file that has been read and is still there. Going by age
 *         instead would lose a file that is moved in with an old date. */
#include "base/file.h"
#include "base/system.h"
#include "format/file_list.h"
#include "stream/source/arrivals.h"
#include "stream/source/kinds.h"
#include "value/json/write.h"
#include "value/number.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    POLL_MICROSECONDS = 250000,
    TIME_PER_LISTING = 10, /* listing a large folder may take at most this small a share of the time */
};

typedef struct new_arrival {
    str path;
    option_list partition;
    file_identity identity;
} new_arrival;

typedef struct seen_file {
    uint64_t key, size;
} seen_file;

typedef struct folder_source {
    stream_source base;
    const source_request *request;
    file_request files;
    field_list wanted;
    take_limits limits;
    str root, absolute_root; /* the path up to its first wildcard */
    bool is_one_file;
    arrivals heard;
    arena *record, *listing;
    LIST(seen_file) seen;
    LIST(new_arrival) waiting;
    size_t taken; /* of `waiting` */
    int64_t earliest_listing, next_listing;
    bool has_listed, expects_more;
} folder_source;

static uint64_t key_of_path(const folder_source *self, str path) {
    size_t start = size_min(self->root.size, path.size);
    while (start < path.size && path.data[start] == '/')
        start++;
    return key_of_name(str_slice(path, start, path.size), 0);
}

static int compare_arrivals(const void *a, const void *b) {
    const new_arrival *left = a, *right = b;
    if (left->identity.modified == right->identity.modified) return str_compare(left->path, right->path);
    return left->identity.modified < right->identity.modified ? -1 : 1;
}

/* One pass over the listed files. */
typedef struct survey {
    int64_t now;
    str folder;
    int folder_number;
    bool is_new_folder;
    LIST(seen_file) still_there;
} survey;

/* A file is looked at again only on opening, since it may have grown while no query ran, and on hearing of a write. */
static status keep_in_mind(ctx *cx, const folder_source *self, survey *pass, str path, seen_file known,
                           bool was_written) {
    path_kind kind = PATH_ABSENT;
    file_identity present;
    if (was_written || !self->has_listed) TRY(path_identify(cx, path, &kind, &present));
    if (kind == PATH_FILE && (was_written || present.size != known.size)) {
        str message;
        TRY(str_format(&cx->scratch, &message,
                       "%.*s has been written to since the stream read it. A stream reads each file once, so put new "
                       "rows in a new file.",
                       STR_ARGS(path)));
        self->request->host->warn(self->request->host, message);
        known.size = present.size;
    }
    return PUSH(&cx->scratch, &pass->still_there, known);
}

static status consider(ctx *cx, folder_source *self, survey *pass, new_arrival found) {
    str folder = path_folder(found.path);
    if (!pass->folder.data || !str_equal(folder, pass->folder)) {
        pass->folder = folder;
        TRY(folder_watch_add(cx, self->heard.watch, folder, &pass->folder_number, &pass->is_new_folder));
    }
    const file_news *news = arrivals_find(&self->heard, pass->folder_number, path_last_part(found.path));
    uint64_t key = key_of_path(self, found.path);
    const seen_file *known =
        self->seen.count ? bsearch(&key, self->seen.items, self->seen.count, sizeof *known, compare_keys) : NULL;
    if (known) return keep_in_mind(cx, self, pass, found.path, *known, news && news->was_written);
    /* Nothing is known yet of the files in a new folder. */
    if ((pass->is_new_folder && self->has_listed) || (news && news->ready_at > pass->now)) {
        self->expects_more |= !news || news->ready_at != NEVER;
        return OK;
    }
    path_kind kind;
    TRY(path_identify(cx, found.path, &kind, &found.identity));
    return kind == PATH_FILE && found.identity.size > 0 ? PUSH(self->listing, &self->waiting, found) : OK;
}

static status find_files(ctx *cx, folder_source *self, file_list *out) {
    status outcome = list_files(cx, self->listing, &self->files, out);
    if (outcome != ERR_PATH_NOT_FOUND) return outcome;
    path_kind kind;
    TRY(path_probe(cx, self->absolute_root, &kind));
    *out = (file_list){0};
    return kind == PATH_FOLDER && !self->is_one_file ? OK : outcome;
}

static status list(ctx *cx, folder_source *self) {
    survey pass = {microseconds_now()};
    file_list files;
    arena_rewind(self->listing, (arena_mark){0});
    self->waiting.count = self->waiting.capacity = self->taken = 0;
    self->heard.calls_for_listing = self->expects_more = false;
    TRY(find_files(cx, self, &files));
    TRY(arrivals_hear(cx, &self->heard, pass.now)); /* only now is it sure to know of all that were listed */
    arrivals_sort(&self->heard);
    if (self->seen.count) qsort(self->seen.items, self->seen.count, sizeof(seen_file), compare_keys);
    for (size_t i = 0; i < files.paths.count; i++)
        TRY(consider(cx, self, &pass, (new_arrival){files.paths.items[i], files.partitions.items[i]}));
    arrivals_forget(&self->heard, pass.now);
    self->seen.count = 0;
    for (size_t i = 0; i < pass.still_there.count; i++)
        TRY(PUSH(self->record, &self->seen, pass.still_there.items[i]));
    if (self->waiting.count) qsort(self->waiting.items, self->waiting.count, sizeof(new_arrival), compare_arrivals);
    self->has_listed = true;
    self->earliest_listing = pass.now + (microseconds_now() - pass.now) * TIME_PER_LISTING;
    self->next_listing = int64_max(self->earliest_listing, pass.now + POLL_MICROSECONDS);
    return OK;
}

static status list_if_due(ctx *cx, folder_source *self) {
    int64_t now = microseconds_now();
    TRY(arrivals_hear(cx, &self->heard, now));
    if (self->heard.calls_for_listing || !self->request->real_time) self->next_listing = self->earliest_listing;
    if (self->taken == self->waiting.count && now >= self->next_listing) TRY(list(cx, self));
    self->base.due = self->heard.calls_for_listing ? self->earliest_listing : self->next_listing;
    return OK;
}

static status look(ctx *cx, stream_source *base) {
    folder_source *self = (folder_source *)base;
    (void)cx;
    self->heard.calls_for_listing = self->expects_more = true;
    self->earliest_listing = 0;
    return OK;
}

static status take(ctx *cx, stream_source *base, arena *step, delivery_list *out) {
    folder_source *self = (folder_source *)base;
    bool is_fixed = self->request->available_now || self->is_one_file;
    if (!is_fixed) TRY(list_if_due(cx, self));
    file_list *files;
    TRY(NEW(step, files, 1));
    files->path = self->root;
    for (take_limits left = self->limits; self->taken < self->waiting.count; self->taken++) {
        const new_arrival *next = &self->waiting.items[self->taken];
        if (!take_admits(&left, files->paths.count, (int64_t)next->identity.size)) break;
        TRY(PUSH(step, &files->paths, next->path));
        TRY(PUSH(step, &files->partitions, next->partition));
        TRY(PUSH(self->record, &self->seen, (seen_file){key_of_path(self, next->path), next->identity.size}));
    }
    base->has_more = self->taken < self->waiting.count || (self->expects_more && !is_fixed);
    if (self->is_one_file) base->partitions.items[0] = PARTITION_ENDED;
    if (files->paths.count == 0) return OK;
    table *rows;
    TRY(open_file_list(cx, step, &self->files, files, &rows));
    return deliver_table(cx, step, rows, self->wanted, out);
}

static status save(ctx *cx, stream_source *base, arena *scope, str *position) {
    const folder_source *self = (folder_source *)base;
    (void)cx;
    text json = {.scope = scope};
    text_append_word(&json, "{\"version\":1,\"path\":");
    json_write_string(&json, self->absolute_root);
    text_format(&json, ",\"files\":%zu,\"seen\":\"", self->seen.count);
    number_write_hexadecimal(&json, (str){(const char *)self->seen.items, self->seen.count * sizeof(seen_file)});
    text_append_word(&json, "\"}");
    return text_finish(&json, position);
}

static status restore(ctx *cx, folder_source *self, str position) {
    str root, digits, keys;
    bool is_valid;
    TRY(position_text(cx, &cx->scratch, position, "path", &root));
    if (!str_equal(root, self->absolute_root))
        return fail(cx, ERR_STREAMING_CHECKPOINT_MISMATCH, NOWHERE,
                    "The checkpoint is for the files in %.*s, not in %.*s.", STR_ARGS(root),
                    STR_ARGS(self->absolute_root));
    TRY(position_text(cx, &cx->scratch, position, "seen", &digits));
    TRY(number_parse_hexadecimal(self->record, digits, &keys, &is_valid));
    if (!is_valid)
        return fail(cx, ERR_STREAMING_CHECKPOINT_DAMAGED, NOWHERE, "The checkpoint's list of files is damaged.");
    self->seen.items = (seen_file *)keys.data;
    self->seen.capacity = self->seen.count = keys.size / sizeof(seen_file);
    return OK;
}

static status find_root(ctx *cx, arena *scope, folder_source *self) {
    str path = {0};
    path_kind kind;
    option_find(&self->files, "path", &path);
    path = path_without_scheme(path);
    TRY(path_probe(cx, path, &kind));
    self->is_one_file = kind == PATH_FILE;
    self->root = kind == PATH_FOLDER ? path : path_folder(kind == PATH_FILE ? path : path_before_wildcards(path));
    TRY(path_make_absolute(cx, scope, self->root.size ? self->root : STR("."), &self->absolute_root));
    return folder_watch_add(cx, self->heard.watch, self->root, &(int){0}, &(bool){false});
}

static status refuse_options(ctx *cx, const file_request *given) {
    str cleaning = STR("off");
    bool latest_first = false;
    option_find(given, "cleanSource", &cleaning);
    TRY(option_boolean(cx, given, "latestFirst", &latest_first));
    if (!str_is(cleaning, "off")) return fail_unsupported(cx, given->at, "the option `cleanSource`");
    return latest_first ? fail_unsupported(cx, given->at, "the option `latestFirst`") : OK;
}

status folder_source_open(ctx *cx, arena *scope, const source_request *request, stream_source **out) {
    TRY(source_create(scope, sizeof(folder_source), request, out));
    folder_source *self = (folder_source *)*out;
    self->base.take = take;
    self->base.save = save;
    self->base.look = look;
    self->request = request;
    self->record = scope;
    TRY(arena_children(scope, 1, &self->listing));
    TRY(file_request_for_stream(scope, request, &self->files));
    TRY(refuse_options(cx, &self->files));
    TRY(requested_fields(scope, request, &self->wanted));
    TRY(take_limits_read(cx, request, &self->limits));
    TRY(arrivals_open(scope, &self->heard));
    TRY(find_root(cx, scope, self));
    if (!request->available_now && !self->is_one_file) self->base.descriptor = self->heard.watch->descriptor;
    if (request->position.size) TRY(restore(cx, self, request->position));
    return list(cx, self);
}
