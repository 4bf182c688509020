/* file_paths.c: listing folders, matching patterns, and taking paths apart. */
#include "base/access.h"
#include "base/file_parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int compare_paths(const void *a, const void *b) {
    return str_compare(*(const str *)a, *(const str *)b);
}

static void sort_from(str_list *paths, size_t first) {
    if (paths->count > first) qsort(paths->items + first, paths->count - first, sizeof(str), compare_paths);
}

static status read_entries(ctx *cx, arena *scope, str folder, DIR *listing, str_list *out) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = fault_is_due(cx) ? NULL : readdir(listing);
        if (!entry) return errno ? fail_reading(cx, folder) : OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        str path;
        TRY(path_join(scope, folder, str_of(entry->d_name), &path));
        TRY(PUSH(scope, out, path));
    }
}

static DIR *open_listing(const access_policy *policy, const char *name) {
    int folder = access_open(policy, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing && folder >= 0) (void)close(folder);
    return listing;
}

status path_list_folder(ctx *cx, arena *scope, str folder, str_list *out) {
    const char *name = "";
    TRY(terminate_path(cx, folder, &name));
    DIR *listing = fault_is_due(cx) ? NULL : open_listing(cx->runtime->access, name);
    if (!listing) return fail_reading(cx, folder);
    size_t first = out->count;
    status outcome = read_entries(cx, scope, folder, listing, out);
    (void)closedir(listing);
    sort_from(out, first);
    return outcome;
}

static status copy_matches(arena *scope, const glob_t *matches, str_list *out) {
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        str path;
        TRY(str_copy(scope, str_of(matches->gl_pathv[i]), &path));
        TRY(PUSH(scope, out, path));
    }
    return OK;
}

/* A folder that cannot be searched must stop the search: going on would drop its rows. */
static int stops_search(const char *path, int reason) {
    (void)path;
    return reason != ENOENT && reason != ENOTDIR;
}

/* glob() gives its callbacks no argument of the caller's, so they find the search that their thread is making here. */
static _Thread_local struct {
    const access_policy *policy;
    bool is_refused;
} search;

static void *search_open(const char *name) {
    DIR *listing = open_listing(search.policy, name);
    search.is_refused |= !listing && errno == ACCESS_REFUSED;
    return listing;
}

static struct dirent *search_read(void *listing) {
    return readdir(listing);
}

static void search_close(void *listing) {
    (void)closedir(listing);
}

static int search_stat(const char *name, struct stat *out) {
    int outcome = access_stat(search.policy, name, out);
    search.is_refused |= outcome != 0 && errno == ACCESS_REFUSED;
    return outcome;
}

/* An upper bound on the patterns that braces expand to; it saturates just past the limit. */
static size_t count_alternatives(str pattern) {
    size_t total = 1, choices = 1;
    for (size_t i = 0; i < pattern.size && total <= MAX_PATTERN_ALTERNATIVES; i++) {
        choices += pattern.data[i] == ',';
        if (pattern.data[i] != '}') continue;
        total *= choices + 1;
        choices = 1;
    }
    return total;
}

status path_list_matches(ctx *cx, arena *scope, str pattern, str_list *out) {
    if (pattern.size > MAX_PATTERN_BYTES || count_alternatives(pattern) > MAX_PATTERN_ALTERNATIVES)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A path pattern may have %d bytes and %d alternatives.",
                    MAX_PATTERN_BYTES, MAX_PATTERN_ALTERNATIVES);
    const char *name = "";
    TRY(terminate_path(cx, pattern, &name));
    if (fault_is_due(cx)) return fail_reading(cx, pattern);
    glob_t matches = {.gl_opendir = search_open,
                      .gl_readdir = search_read,
                      .gl_closedir = search_close,
                      .gl_stat = search_stat,
                      .gl_lstat = search_stat};
    search.policy = cx->runtime->access;
    search.is_refused = false;
    int found = glob(name, GLOB_BRACE | GLOB_NOSORT | (search.policy ? GLOB_ALTDIRFUNC : 0), stops_search, &matches);
    size_t first = out->count;
    status outcome = OK;
    if (found == 0) outcome = copy_matches(scope, &matches, out);
    if (found == GLOB_NOSPACE) outcome = ERR_OUT_OF_MEMORY;
    if (found == GLOB_ABORTED) outcome = fail_file(cx, pattern, "a folder on the way cannot be listed");
    if (search.is_refused) outcome = fail_access(cx, pattern);
    globfree(&matches);
    sort_from(out, first);
    return outcome;
}

status path_make_absolute(ctx *cx, arena *scope, str path, str *out) {
    const char *name = "";
    char resolved[PATH_MAX];
    TRY(terminate_path(cx, path, &name));
    if (fault_is_due(cx) || !access_realpath(cx->runtime->access, name, resolved)) return fail_reading(cx, path);
    return str_copy(scope, str_of(resolved), out);
}

status path_resolve(ctx *cx, arena *scope, str path, str *out) {
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    if (path.size >= PATH_MAX) return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A path may have %d bytes.", PATH_MAX - 1);
    str known = path;
    for (path_kind kind; known.size; known = path_folder(str_slice(known, 0, known.size - 1))) {
        TRY(path_probe(cx, known, &kind));
        if (kind != PATH_ABSENT) break;
    }
    TRY(path_make_absolute(cx, scope, known.size ? known : STR("."), out));
    return known.size == path.size ? OK : path_join(scope, *out, str_slice(path, known.size, path.size), out);
}

status path_join(arena *scope, str folder, str name, str *out) {
    text joined = {.scope = scope};
    text_append(&joined, folder);
    if (folder.size && folder.data[folder.size - 1] != '/') text_append_char(&joined, '/');
    text_append(&joined, name);
    return text_finish(&joined, out);
}

str path_last_part(str path) {
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    size_t start = path.size;
    while (start > 0 && path.data[start - 1] != '/')
        start--;
    return str_slice(path, start, path.size);
}

str path_take_extension(str *path) {
    str name = path_last_part(*path);
    const char *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;
    if (!dot) return (str){0};
    path->size = (size_t)(dot - path->data);
    return str_slice(name, (size_t)(dot - name.data) + 1, name.size);
}

str path_folder(str path) {
    const char *slash = memrchr(path.data, '/', path.size);
    return str_slice(path, 0, slash ? (size_t)(slash - path.data) + 1 : 0);
}
