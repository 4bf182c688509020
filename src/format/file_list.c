/* file_list.c: Spark reads a folder's own files, or else those of its partitions. A bare path reads all below it. */
#include "format/file_list.h"

#include "base/file.h"
#include "base/system.h"
#include "format/bytes.h"
#include "format/options.h"
#include "value/temporal_parse.h"

#include <fnmatch.h>

typedef struct found_file {
    str path;
    size_t depth; /* below what the path or pattern named */
    option_list partition;
} found_file;

typedef struct search {
    ctx *cx;
    arena *scope;
    const file_request *request;
    str name_filter; /* NUL-terminated; no data when every name passes */
    str base;        /* partitions start below this; no data when each match is its own base */
    bool ignores_partitions;
    bool goes_by_time;
    int64_t modified_after, modified_before; /* in microseconds */
    LIST(found_file) found;
} search;

/* A partition's folder may have any name, as in _day=1. */
static bool is_hidden(str path) {
    str name = path_last_part(path);
    return name.data[0] == '.' || (name.data[0] == '_' && !memchr(name.data, '=', name.size));
}

static status find_partition(arena *scope, str folders, option_list *out) {
    for (const char *slash; (slash = memchr(folders.data, '/', folders.size));) {
        str name = {folders.data, (size_t)(slash - folders.data)};
        folders = str_slice(folders, name.size + 1, folders.size);
        const char *equals = memchr(name.data, '=', name.size);
        if (!equals || equals == name.data) continue;
        size_t key_size = (size_t)(equals - name.data);
        TRY(PUSH(scope, out, (option){str_slice(name, 0, key_size), str_slice(name, key_size + 1, name.size)}));
    }
    return OK;
}

static status add_file(search *s, str path, size_t base_size, size_t depth) {
    if (s->name_filter.data && fnmatch(s->name_filter.data, path_last_part(path).data, 0) != 0) return OK;
    found_file next = {.path = path, .depth = depth};
    if (!s->ignores_partitions) TRY(find_partition(s->scope, str_slice(path, base_size, path.size), &next.partition));
    return PUSH(s->scope, &s->found, next);
}

/* `path` is NUL-terminated. */
static status add_path(search *s, str path, size_t base_size, size_t depth) {
    TRY(check_interrupt(s->cx));
    path_kind kind;
    file_identity facts = {0};
    TRY(path_identify(s->cx, path, &kind, &facts));
    bool is_in_time = !s->goes_by_time || (facts.modified > s->modified_after && facts.modified < s->modified_before);
    if (kind != PATH_FOLDER) return is_in_time ? add_file(s, path, base_size, depth) : OK;
    if (depth == MAX_FOLDER_DEPTH)
        return fail(s->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "Folders may nest %d deep, which %.*s exceeds.",
                    MAX_FOLDER_DEPTH, STR_ARGS(path));
    str_list entries = {0};
    TRY(path_list_folder(s->cx, s->scope, path, &entries));
    for (size_t i = 0; i < entries.count; i++)
        if (!is_hidden(entries.items[i])) TRY(add_path(s, entries.items[i], base_size, depth + 1));
    return OK;
}

static status add_match(search *s, str path) {
    if (!s->base.data) return add_path(s, path, path.size, 0);
    if (!starts_with(path, s->base)) return fail_option(s->cx, s->request, "basePath", "the start of the path");
    return add_path(s, path, s->base.size, 0);
}

str path_without_scheme(str path) {
    if (take_prefix(&path, "file:")) take_prefix(&path, "//");
    return path;
}

static status fail_not_found(ctx *cx, str path, span at) {
    if (strstr(path.data, "://"))
        return fail(cx, ERR_FAILED_READ_FILE__UNSUPPORTED_FILE_SYSTEM, at, "Cannot read %s: only local files are read.",
                    path.data);
    return fail(cx, ERR_PATH_NOT_FOUND, at, "Nothing exists at the path '%s'.", path.data);
}

str path_before_wildcards(str path) {
    size_t end = 0;
    while (end < path.size && !strchr("*?[{\\", path.data[end]))
        end++;
    return str_slice(path, 0, end);
}

/* A name that exists is taken as it is, whatever wildcards it seems to have. */
static status search_path(search *s, str path) {
    path_kind kind;
    TRY(path_probe(s->cx, path, &kind));
    if (kind != PATH_ABSENT) return add_match(s, path);
    str_list matches = {0};
    TRY(path_list_matches(s->cx, s->scope, path, &matches));
    if (matches.count == 0) return fail_not_found(s->cx, path, s->request->at);
    if (s->request->detect && !s->base.data) s->base = path_folder(path_before_wildcards(path));
    for (size_t i = 0; i < matches.count; i++) {
        bool is_repeat = i > 0 && str_equal(matches.items[i], matches.items[i - 1]);
        if (!is_repeat && !is_hidden(matches.items[i])) TRY(add_match(s, matches.items[i]));
    }
    return OK;
}

static status keep_files(const search *s, file_list *out) {
    bool is_partitioned = false, keeps_all = s->request->detect || s->ignores_partitions;
    for (size_t i = 0; i < s->found.count; i++)
        is_partitioned |= s->found.items[i].partition.count > 0;
    for (size_t i = 0; i < s->found.count; i++) {
        found_file next = s->found.items[i];
        bool belongs = is_partitioned ? next.partition.count > 0 : next.depth <= 1;
        if (!belongs && !keeps_all) continue;
        TRY(PUSH(s->scope, &out->paths, next.path));
        TRY(PUSH(s->scope, &out->partitions, next.partition));
    }
    return OK;
}

static status read_time_limit(search *s, const char *name, int64_t *out) {
    str written, zone_name;
    if (!option_find(s->request, name, &written)) return OK;
    const time_zone *zone = s->cx->settings->zone;
    if (option_find(s->request, "timeZone", &zone_name))
        TRY(time_zone_find(s->cx, s->scope, zone_name, s->request->at, &zone));
    zone_cursor clock = zone_cursor_of(zone);
    s->goes_by_time = true;
    if (timestamp_from_text(written, type_of(TYPE_TIMESTAMP), &clock, microseconds_now(), out)) return OK;
    return fail_option(s->cx, s->request, name, "a time such as 2024-01-31T13:00:00");
}

status list_files(ctx *cx, arena *scope, const file_request *request, file_list *out) {
    *out = (file_list){0};
    search s = {
        .cx = cx, .scope = scope, .request = request, .modified_after = INT64_MIN, .modified_before = INT64_MAX};
    str written;
    TRY(read_time_limit(&s, "modifiedAfter", &s.modified_after));
    TRY(read_time_limit(&s, "modifiedBefore", &s.modified_before));
    if (option_find(request, "pathGlobFilter", &written)) TRY(str_copy(scope, written, &s.name_filter));
    if (s.name_filter.data && strchr(s.name_filter.data, '{'))
        return fail_unsupported(cx, request->at, "braces in pathGlobFilter; put them in the path");
    if (option_find(request, "basePath", &written)) s.base = path_without_scheme(written);
    TRY(option_boolean(cx, request, "recursiveFileLookup", &s.ignores_partitions));
    if (!option_find(request, "path", &written))
        return fail(cx, ERR_UNABLE_TO_INFER_SCHEMA, request->at, "The option `path` must say which files to read.");
    for (const option *next = request->options.items; next < request->options.items + request->options.count; next++) {
        if (!str_is(next->name, "path") || (!request->has_many_paths && next->value.data != written.data)) continue;
        TRY(str_copy(scope, str_is(next->value, "-") ? STR("/dev/stdin") : path_without_scheme(next->value),
                     &out->path));
        TRY(search_path(&s, out->path));
    }
    return keep_files(&s, out);
}
