#include "cli/spec.h"

#include "base/limits.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yaml.h>

#define INVALID "[PIPELINE_SPEC_INVALID] "

bool words_add(word_list *list, const char *format, ...) {
    char **grown = reallocarray(list->items, list->count + 2, sizeof *grown);
    if (!grown) return complain_of_memory();
    list->items = grown;
    va_list arguments;
    va_start(arguments, format);
    bool is_added = vasprintf(&grown[list->count], format, arguments) >= 0;
    va_end(arguments);
    list->count += is_added;
    grown[list->count] = NULL;
    return is_added || complain_of_memory();
}

void words_free(word_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

void spec_free(pipeline_spec *spec) {
    free(spec->storage);
    free(spec->schema);
    words_free(&spec->settings);
    words_free(&spec->files);
}

static bool ends_with(const char *text, const char *ending) {
    return strlen(text) >= strlen(ending) && strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

static bool add_file(word_list *files, const char *path) {
    if (!ends_with(path, ".sql") && !ends_with(path, ".py"))
        return complain(INVALID "A pipeline's files are .sql or .py, but its libraries include %s.", path);
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i], path) == 0) return true;
    return words_add(files, "%s", path);
}

/* Hidden files, such as editors and file managers leave, are passed over. */
static bool add_folder(word_list *files, const char *prefix, size_t depth) {
    if (depth > MAX_FOLDER_DEPTH) return complain("[LIMIT_EXCEEDED] Folders nest too deeply at %s.", prefix);
    word_list pattern = {0};
    glob_t found = {0};
    bool succeeded = words_add(&pattern, "%s*", prefix);
    if (succeeded && glob(pattern.items[0], GLOB_MARK | GLOB_ERR | GLOB_NOESCAPE, NULL, &found) == GLOB_ABORTED)
        succeeded = complain("[PATH_NOT_FOUND] Cannot list %s: %s.", prefix, strerror(errno));
    for (size_t i = 0; i < found.gl_pathc && succeeded; i++) {
        const char *path = found.gl_pathv[i];
        if (ends_with(path, "__pycache__/")) continue;
        if (!ends_with(path, "/"))
            succeeded = add_file(files, path);
        else if (strpbrk(path, "*?["))
            succeeded = complain(INVALID "The name of the folder %s has a wildcard in it.", path);
        else
            succeeded = add_folder(files, path, depth + 1);
    }
    globfree(&found);
    words_free(&pattern);
    return succeeded;
}

static bool add_library(word_list *files, const char *include) {
    const char *wildcard = strpbrk(include, "*?[");
    if (!wildcard) return add_file(files, include);
    if (strcmp(wildcard, "**") != 0 || !ends_with(include, "/**"))
        return complain(INVALID "A library is a file, or a folder followed by /**, not %s.", include);
    word_list prefix = {0};
    bool succeeded =
        words_add(&prefix, "%.*s", (int)(wildcard - include), include) && add_folder(files, prefix.items[0], 0);
    words_free(&prefix);
    return succeeded;
}

static const char *text_of(const yaml_node_t *node) {
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool refuse_node(const yaml_node_t *node, const char *expected) {
    return complain(INVALID "Line %zu of the spec needs %s.", node->start_mark.line + 1, expected);
}

static const yaml_node_t *member_of(yaml_document_t *document, const yaml_node_t *map, const char *name) {
    if (!map || map->type != YAML_MAPPING_NODE) return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.top; pair-- > map->data.mapping.pairs.start;) {
        const char *key = text_of(yaml_document_get_node(document, pair->key));
        if (key && strcmp(key, name) == 0) return yaml_document_get_node(document, pair->value);
    }
    return NULL;
}

static bool check_keys(yaml_document_t *document, const yaml_node_t *root) {
    static const char *const known[] = {"name",   "storage",       "catalog",   "database",
                                        "schema", "configuration", "libraries", NULL};
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        const char *const *match = known;
        while (*match && text_of(key) && strcmp(*match, text_of(key)) != 0)
            match++;
        if (!*match || !text_of(key))
            return refuse_node(key, "one of name, storage, catalog, database, schema, configuration and libraries");
    }
    return true;
}

static bool read_settings(yaml_document_t *document, const yaml_node_t *map, word_list *out) {
    if (map->type != YAML_MAPPING_NODE) return refuse_node(map, "settings, as name: value");
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        const char *value = text_of(yaml_document_get_node(document, pair->value));
        if (!text_of(key) || !value) return refuse_node(key, "a setting's name and its value");
        if (!words_add(out, "%s", text_of(key)) || !words_add(out, "%s", value)) return false;
    }
    return true;
}

static bool read_libraries(yaml_document_t *document, const yaml_node_t *list, word_list *out) {
    if (list->type != YAML_SEQUENCE_NODE) return refuse_node(list, "a list of libraries");
    for (const yaml_node_item_t *item = list->data.sequence.items.start; item < list->data.sequence.items.top; item++) {
        const yaml_node_t *library = yaml_document_get_node(document, *item);
        const char *include = text_of(member_of(document, member_of(document, library, "glob"), "include"));
        if (!(include ? add_library(out, include) : refuse_node(library, "glob: {include: folder/**}"))) return false;
    }
    return true;
}

static bool copy_member(const yaml_node_t *node, char **out) {
    if (!node) return true;
    if (!text_of(node) || !*text_of(node)) return refuse_node(node, "a word or a path");
    *out = strdup(text_of(node));
    return *out || complain_of_memory();
}

static bool read_document(yaml_document_t *document, pipeline_spec *out) {
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (root && root->type == YAML_MAPPING_NODE && !check_keys(document, root)) return false;
    const yaml_node_t *storage = member_of(document, root, "storage"), *catalog = member_of(document, root, "catalog");
    const yaml_node_t *database = member_of(document, root, "database");
    const yaml_node_t *settings = member_of(document, root, "configuration");
    const yaml_node_t *libraries = member_of(document, root, "libraries");
    if (!storage || !member_of(document, root, "name")) return complain(INVALID "A spec needs `name` and `storage`.");
    if (catalog && (!text_of(catalog) || strcasecmp(text_of(catalog), "spark_catalog") != 0))
        return complain("[CATALOG_NOT_FOUND] The only catalog is spark_catalog.");
    return copy_member(storage, &out->storage) &&
           copy_member(database ? database : member_of(document, root, "schema"), &out->schema) &&
           (!settings || read_settings(document, settings, &out->settings)) &&
           (!libraries || read_libraries(document, libraries, &out->files));
}

static bool parse_spec(FILE *input, const char *path, pipeline_spec *out) {
    struct stat details;
    if (fstat(fileno(input), &details) != 0 || !S_ISREG(details.st_mode) || details.st_size > MAX_SPEC_BYTES)
        return complain(INVALID "%s is not a file of at most %d bytes.", path, MAX_SPEC_BYTES);
    yaml_parser_t parser;
    yaml_document_t document;
    if (!yaml_parser_initialize(&parser)) return complain_of_memory();
    yaml_parser_set_input_file(&parser, input);
    bool succeeded = yaml_parser_load(&parser, &document);
    if (succeeded) {
        succeeded = read_document(&document, out);
        yaml_document_delete(&document);
    } else {
        complain(INVALID "%s is not YAML, at line %zu: %s.", path, parser.problem_mark.line + 1, parser.problem);
    }
    yaml_parser_delete(&parser);
    return succeeded;
}

static const char *find_spec(void) {
    for (char folder[PATH_MAX]; getcwd(folder, sizeof folder);) {
        bool has_short = access("spark-pipeline.yml", F_OK) == 0, has_long = access("spark-pipeline.yaml", F_OK) == 0;
        if (has_short && has_long) {
            complain(INVALID "%s has both spark-pipeline.yml and spark-pipeline.yaml.", folder);
            return NULL;
        }
        if (has_short || has_long) return has_short ? "spark-pipeline.yml" : "spark-pipeline.yaml";
        if (strcmp(folder, "/") == 0 || chdir("..") != 0) break;
    }
    complain("[PATH_NOT_FOUND] There is no spark-pipeline.yml here or above. Name one with --spec.");
    return NULL;
}

bool spec_load(const char *path, pipeline_spec *out) {
    if (!path) path = find_spec();
    if (!path) return false;
    FILE *input = fopen(path, "rbe");
    char *copy = input ? strdup(path) : NULL;
    bool succeeded = copy && chdir(dirname(copy)) == 0
                         ? parse_spec(input, path, out)
                         : complain("[PATH_NOT_FOUND] Cannot open %s: %s.", path, strerror(errno));
    free(copy);
    if (input) (void)fclose(input);
    return succeeded;
}

static bool write_new_file(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

static bool write_new_file(const char *path, const char *format, ...) {
    FILE *output = fopen(path, "wxe");
    if (!output) return false;
    va_list arguments;
    va_start(arguments, format);
    bool is_written = vfprintf(output, format, arguments) >= 0;
    va_end(arguments);
    return fclose(output) == 0 && is_written;
}

bool spec_create(const char *name) {
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-. ";
    const mode_t for_all = S_IRWXU | S_IRWXG | S_IRWXO;
    if (name[strspn(name, PLAIN)])
        return complain("[INVALID_ARGUMENT] A project's name has only letters, digits, spaces and _-. in it.");
    bool is_made =
        mkdir(name, for_all) == 0 && chdir(name) == 0 && mkdir("transformations", for_all) == 0 &&
        write_new_file(
            "spark-pipeline.yml",
            "name: \"%s\"\nstorage: pipeline-storage\nlibraries:\n  - glob:\n      include: transformations/**\n",
            name) &&
        write_new_file("transformations/example.sql",
                       "CREATE MATERIALIZED VIEW numbers AS SELECT id FROM range(10);\n\n"
                       "CREATE MATERIALIZED VIEW even_numbers AS SELECT id FROM numbers WHERE id %% 2 = 0;\n");
    if (!is_made) return complain("[TASK_WRITE_FAILED] Cannot make the project %s: %s.", name, strerror(errno));
    return printf("Made the project %s. In its folder, run: hitherto pipelines run\n", name) > 0;
}
