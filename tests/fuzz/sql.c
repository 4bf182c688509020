/* sql.c: an input is a script. The seeds are the records of the SQL tests. */
#include "fuzz.h"

static void run_script(hitherto_connection *connection, str script) {
    while (script.size) {
        size_t length = hitherto_statement_length(script.data, script.size);
        if (length == 0) length = script.size;
        (void)run_sql(connection, str_slice(script, 0, length));
        script = str_slice(script, length, script.size);
    }
    remove_tree(".");
}

/* Gives what comes before `mark`, and leaves what comes after. */
static str take_until(str *rest, str mark) {
    const char *found = memmem(rest->data, rest->size, mark.data, mark.size);
    str taken = str_slice(*rest, 0, found ? (size_t)(found - rest->data) : rest->size);
    *rest = str_slice(*rest, size_min(taken.size + mark.size, rest->size), rest->size);
    return taken;
}

static bool mentions(str sql, str name) {
    for (size_t start = 0, end = 0; start < sql.size; start = ++end) {
        while (end < sql.size && (ascii_is_letter(sql.data[end]) || sql.data[end] == '_'))
            end++;
        if (str_equal(str_slice(sql, start, end), name)) return true;
    }
    return false;
}

/* Of the view or table that a statement makes or fills; empty for any other. */
static str subject_of(str statement) {
    while (statement.size) {
        str word = take_until(&statement, STR(" "));
        if (str_is(word, "VIEW") || str_is(word, "TABLE") || str_is(word, "INTO"))
            return (str){statement.data, strspn(statement.data, "abcdefghijklmnopqrstuvwxyz_")};
    }
    return STR("");
}

static void keep_record(str sql, str_list earlier) {
    enum { LONGEST_PREFACE = 1500 };
    text seed = {.scope = fuzz_scope()};
    for (size_t i = 0; i < earlier.count && seed.size < LONGEST_PREFACE; i++) {
        str subject = subject_of(earlier.items[i]);
        if (subject.size && mentions(sql, subject)) text_format(&seed, "%.*s;\n", STR_ARGS(earlier.items[i]));
    }
    text_append(&seed, sql);
    keep_seed((str){seed.data, seed.size});
}

static void seed_from_tests(hitherto_connection *connection) {
    (void)connection;
    str_list paths = project_files("tests/sql/*/*.test");
    for (size_t i = 0; i < paths.count; i++) {
        str_list statements = {0};
        for (str rest = load_file(paths.items[i].data); rest.size;) {
            str record = take_until(&rest, STR("\n\n")), heading;
            do
                heading = take_until(&record, STR("\n"));
            while (heading.size && heading.data[0] == '#');
            str sql = take_until(&record, STR("\n----"));
            keep_record(sql, statements);
            if (mentions(heading, STR("statement"))) require(PUSH(fuzz_scope(), &statements, sql) == OK, "no memory");
        }
    }
}

const fuzz_target SQL_TARGET = {"sql", run_script, seed_from_tests};
