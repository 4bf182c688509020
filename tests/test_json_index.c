/* test_json_index.c: the JSON index agrees with the scanner that reads every byte, on random documents and on
 * damaged copies of them. */
#include "support.h"
#include "value/json/path.h"

#include <stdlib.h>

enum { DOCUMENTS = 1000, DAMAGED_COPIES = 12, MOST_NODES = 16 };

typedef struct author {
    uint64_t random;
    text out;
    size_t spacing; /* one gap in this many has white space */
} author;

static size_t draw(author *a, size_t bound) {
    a->random = a->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(a->random >> 33) % bound;
}

#define CHOOSE(a, choices) text_append_word(&(a)->out, (choices)[draw(a, COUNT_OF(choices))])

static void write_gap(author *a) {
    static const char *const gaps[] = {" ", " ", "\n", "\t", "\r\n      ", "                         "};
    if (draw(a, a->spacing) == 0) CHOOSE(a, gaps);
}

static void write_string(author *a) {
    static const char *const pieces[] = {
        "a",           "plain text ", "{",   "],:", "1.",      "true",           "\\\"",           "'",
        "\\\\",        "é",           "\\n", "\\/", "\\u00e9", "\\ud834\\udd1e", "\\uDBFF\\uDC00", "\\uD7Fa",
        "\\b\\f\\r\\t"};
    text_append_char(&a->out, '"');
    for (size_t i = draw(a, 3) * draw(a, 6); i > 0; i--)
        CHOOSE(a, pieces);
    if (draw(a, 100) == 0) text_repeat(&a->out, 'x', draw(a, 2000));
    if (draw(a, 10) == 0) CHOOSE(a, pieces);
    text_append_char(&a->out, '"');
}

static void write_value(author *a, size_t depth);

static void write_container(author *a, size_t depth) {
    static const char *const keys[] = {"\"a\"", "\"b\"",  "\"\"",    "\"ab\"",          "\"c\"",          "\"d\"",
                                       "\"e\"", "\"fg\"", "\"hij\"", "\"long_a_name\"", "\"long_b_name\""};
    bool is_object = draw(a, 2);
    text_append_char(&a->out, is_object ? '{' : '[');
    write_gap(a);
    for (size_t i = 0, count = draw(a, 6); i < count; i++) {
        if (i > 0) text_append_char(&a->out, ',');
        if (is_object) {
            write_gap(a);
            CHOOSE(a, keys);
            write_gap(a);
            text_append_char(&a->out, ':');
        }
        write_value(a, depth + 1);
    }
    text_append_char(&a->out, is_object ? '}' : ']');
}

static void write_value(author *a, size_t depth) {
    static const char *const atoms[] = {
        "true", "false", "null", "0",     "-0",     "7",      "-12",   "100",
        "0.5",  "-0.01", "1e5",  "1E-05", "2.5e+0", "10.001", "-9.00", "12345678901234567890"};
    size_t kind = depth == 0 ? 2 : draw(a, depth < 4 ? 4 : 2);
    write_gap(a);
    if (kind == 0) CHOOSE(a, atoms);
    if (kind == 1) write_string(a);
    if (kind > 1) write_container(a, depth);
    write_gap(a);
}

/* An exact allocation, so that a sanitizer sees any read past the end. */
static str damaged_copy(author *a, str document, size_t edits) {
    static const char usual[] = "{}[],:\"\\-+.e01 tfnulrsa\ndDcB89g";
    char *bytes = malloc(document.size + edits);
    size_t size = document.size;
    memcpy(bytes, document.data, size);
    for (; edits > 0 && size > 1; edits--) {
        size_t at = draw(a, size), kind = draw(a, 16);
        if (kind < 5) memmove(bytes + at + 1, bytes + at, size++ - at);
        if (kind < 11) bytes[at] = usual[draw(a, sizeof usual - 1)];
        if (kind < 11 && draw(a, 5) == 0) bytes[at] = (char)draw(a, 256);
        if (kind >= 11) memmove(bytes + at, bytes + at + 1, --size - at);
        if (kind == 15) size = size_max(at, 1);
    }
    return (str){realloc(bytes, size), size};
}

/* Gives what differs, or NULL. */
static const char *compare(arena *scope, json_index *index, const path_tree *tree, str document, bool is_undamaged,
                           bool proves_keys) {
    str expected[MOST_NODES], found[MOST_NODES];
    json_cursor plain = json_cursor_of(scope, document, 0);
    plain.proves_keys = proves_keys;
    json_cursor indexed = plain;
    path_tree_extract(tree, &plain, expected);
    bool is_valid = !plain.failed && json_at_end(&plain);
    if (!json_use_index(&indexed, index)) return is_valid && is_undamaged ? "refused" : NULL;
    if (!is_valid) return "accepted";
    if (plain.saw_unusual && !indexed.saw_unusual) return "escapes or exponents";
    for (size_t i = 0; i < document.size; i++)
        if ((uint8_t)document.data[i] > INT8_MAX && index->is_ascii) return "ASCII";
    path_tree_extract(tree, &indexed, found);
    for (size_t node = 0; node < tree->count; node++)
        if (found[node].data != expected[node].data || (found[node].data && found[node].size != expected[node].size))
            return "another value";
    return json_at_end(&indexed) ? NULL : "another end";
}

/* An index may refuse a stride of nothing but white space. */
static bool has_long_gap(str document) {
    size_t run = 0;
    for (size_t i = 0; i < document.size && run < 64; i++)
        run = json_is_space(document.data[i]) ? run + 1 : 0;
    return run == 64;
}

static void expect_same(str text, const char *difference) {
    char *label = test_format("%.*s", STR_ARGS(text));
    test_expect(label, "the same", difference ? difference : "the same");
    free(label);
}

static status add_paths(arena *scope, path_tree *tree) {
    static const char *const paths[] = {"$.a", "$.b.a", "$.ab[1]", "$[0]", "$[1].long_b_name", "$[2][0]", "$['']"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        json_path path;
        TRY(json_path_parse(scope, str_of(paths[i]), PATH_OF_VARIANT, &path, &(bool){false}));
        TRY(path_tree_add(scope, tree, path, &(size_t){0}));
    }
    return OK;
}

static status test_kernels(arena *scope, isa_level isa, size_t documents) {
    author a = {.random = isa, .out = {.scope = scope}};
    path_tree tree = {0};
    json_index index;
    TRY(add_paths(scope, &tree));
    TRY(json_index_create(scope, isa, MOST_MARKS, &index));
    json_cursor probe = json_cursor_of(scope, STR("[]"), 0);
    if (!json_use_index(&probe, &index)) return OK; /* this instruction set reads every byte */
    for (size_t i = 0; i < documents; i++) {
        a.out.size = 0;
        a.spacing = i % 2 ? 4 : SIZE_MAX;
        write_value(&a, 0);
        str original = {a.out.data, a.out.size};
        arena_mark mark = arena_save(scope);
        for (size_t copy = 0; copy <= DAMAGED_COPIES; copy++) {
            str document = damaged_copy(&a, original, divide_up(copy, DAMAGED_COPIES - 2));
            bool is_plain = !has_long_gap(original), proves_keys = draw(&a, 2);
            json_index_list_run(&index, document);
            expect_same(document, compare(scope, &index, &tree, document, is_plain && copy == 0, proves_keys));

            /* Between two good neighbours, whose answers it must not change. */
            size_t end = original.size + document.size, ends[] = {0, original.size, end, end + original.size};
            char *bytes;
            TRY(ALLOCATE(scope, bytes, ends[3]));
            memcpy(bytes, original.data, original.size);
            memcpy(bytes + ends[1], document.data, document.size);
            memcpy(bytes + ends[2], original.data, original.size);
            str run = {bytes, ends[3]};
            json_index_list_run(&index, run);
            for (size_t part = 0; part < 3; part++)
                expect_same(run, compare(scope, &index, &tree, str_slice(run, ends[part], ends[part + 1]),
                                         is_plain && (part == 0 || copy == 0), proves_keys));
            free((char *)document.data);
        }
        arena_rewind(scope, mark);
    }
    return OK;
}

/* The argument, if there is one, is the number of documents. */
int main(int count, char **arguments) {
    memory *budget = memory_create();
    arena scope = {budget};
    size_t documents = count > 1 ? strtoul(arguments[1], NULL, 10) : DOCUMENTS;
    for (isa_level isa = ISA_BASELINE; isa <= cpu_best_isa(); isa++)
        test_expect("memory", "enough", test_kernels(&scope, isa, documents) == OK ? "enough" : "too little");
    arena_free(&scope);
    memory_destroy(budget);
    return test_finish();
}
