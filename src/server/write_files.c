/* write_files.c: df.write to a path, which as in Spark is a folder of files.
 * Method: COPY fills a hidden folder, which then takes the path's name in one step. Appending moves its files in. */
#include "base/file.h"
#include "base/system.h"
#include "format/file_list.h"
#include "format/options.h"
#include "server/translate/translate.h"

typedef struct folder_write {
    translator *t;
    str target, hidden, unique;
} folder_write;

static status name_file(const folder_write *job, const file_request *files, str *out) {
    static const char *const suffixes[][2] = {{"gzip", ".gz"}, {"zstd", ".zst"}};
    const char *suffix = "";
    str compression = {0};
    option_find(files, "compression", &compression);
    for (size_t i = 0; i < COUNT_OF(suffixes) && !str_is(files->format, "parquet"); i++)
        if (str_is(compression, suffixes[i][0])) suffix = suffixes[i][1];
    text name = {.scope = job->t->scope};
    text_format(&name, "%s/part-00000-%s.", job->hidden.data, job->unique.data);
    for (size_t i = 0; i < files->format.size; i++) {
        if (!ascii_is_letter(files->format.data[i]))
            return fail(job->t->cx, ERR_DATA_SOURCE_NOT_FOUND, NOWHERE, "There is no format '%.*s'.",
                        STR_ARGS(files->format));
        text_append_char(&name, ascii_lower(files->format.data[i]));
    }
    text_append_word(&name, suffix);
    return text_finish(&name, out);
}

static status fill_hidden_folder(const folder_write *job, const file_request *files, ast_query *rows) {
    translator *t = job->t;
    ast_statement copy = {STATEMENT_COPY, .query = rows};
    str path = job->hidden, partitions;
    if (!option_find(files, "partitionBy", &partitions)) {
        TRY(name_file(job, files, &path));
        TRY(path_make_folders(t->cx, job->hidden));
    }
    if (str_is(files->format, "csv")) { /* Spark's defaults, which are not those of COPY */
        add_option(t, &copy.options, STR("header"), STR("false"));
        add_option(t, &copy.options, STR("escape"), STR("\\"));
    }
    for (size_t i = 0; i < files->options.count; i++)
        add_option(t, &copy.options, files->options.items[i].name, files->options.items[i].value);
    add_option(t, &copy.options, STR("format"), files->format);
    add_option(t, &copy.options, STR("path"), path);
    return run_as_query(t, &copy, &rows);
}

static status mark_success(const folder_write *job, str folder) {
    new_file *marker;
    TRY(path_join(job->t->scope, folder, STR("_SUCCESS"), &folder));
    TRY(file_create(job->t->cx, job->t->scope, folder, &marker));
    return file_commit(job->t->cx, marker);
}

/* Partitions' files all have one name, so each gets the write's own before it. */
static status move_files(const folder_write *job, str from, str to, bool is_partition) {
    translator *t = job->t;
    str_list entries = {0};
    TRY(path_list_folder(t->cx, t->scope, from, &entries));
    TRY(path_make_folders(t->cx, to));
    for (size_t i = 0; i < entries.count; i++) {
        path_kind kind;
        str name = path_last_part(entries.items[i]), target;
        TRY(path_probe(t->cx, entries.items[i], &kind));
        if (kind == PATH_FILE && is_partition)
            TRY(str_format(t->scope, &name, "part-%s-%.*s", job->unique.data, STR_ARGS(name)));
        TRY(path_join(t->scope, to, name, &target));
        TRY(kind == PATH_FOLDER ? move_files(job, entries.items[i], target, true)
                                : path_rename(t->cx, entries.items[i], target));
    }
    return OK;
}

static status fill_and_publish(const folder_write *job, const file_request *files, ast_query *rows, Write__Mode mode) {
    TRY(fill_hidden_folder(job, files, rows));
    if (mode == WRITE__MODE__APPEND) {
        TRY(move_files(job, job->hidden, job->target, false));
        return mark_success(job, job->target);
    }
    TRY(mark_success(job, job->hidden));
    return (mode == WRITE__MODE__OVERWRITE ? path_exchange : path_rename)(job->t->cx, job->hidden, job->target);
}

status write_folder(translator *t, const file_request *files, ast_query *rows, Write__Mode mode) {
    folder_write job = {t};
    path_kind kind;
    str path = {0};
    if (!option_find(files, "path", &path) || path.size == 0)
        return fail(t->cx, ERR_INVALID_ARGUMENT, NOWHERE, "A write needs a path.");
    path = path_without_scheme(path);
    if (memmem(path.data, path.size, "://", strlen("://")))
        return fail_unsupported(t->cx, NOWHERE, "writing anywhere but to local files");
    TRY(path_probe(t->cx, path, &kind));
    if (kind != PATH_ABSENT && mode == WRITE__MODE__IGNORE) return OK;
    if (kind != PATH_ABSENT && mode != WRITE__MODE__OVERWRITE && (mode != WRITE__MODE__APPEND || kind == PATH_FILE))
        return fail(t->cx, ERR_PATH_ALREADY_EXISTS, NOWHERE,
                    "%.*s exists already. Set the mode to overwrite to replace it.", STR_ARGS(path));
    if (kind == PATH_ABSENT) mode = WRITE__MODE__ERROR;
    TRY(path_resolve(t->cx, t->scope, path, &job.target));
    TRY(random_uuid(t->cx, t->scope, &job.unique));
    str parent = mode == WRITE__MODE__APPEND ? job.target : path_folder(job.target);
    TRY(path_make_folders(t->cx, parent));
    TRY(str_format(t->scope, &job.hidden, "%.*s/.%s.tmp", STR_ARGS(parent), job.unique.data));
    status outcome = fill_and_publish(&job, files, rows, mode);
    /* The hidden name now holds the old data, or else the unfinished new. Failing to remove it loses nothing. */
    error described = t->cx->error;
    if (path_remove_tree(t->cx, job.hidden) != OK) t->cx->error = described;
    return outcome;
}
