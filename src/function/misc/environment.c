/* environment.c: functions whose value is known once the statement is bound. */
#include "function/function.h"

#include <pwd.h>
#include <unistd.h>

#define CATALOG "spark_catalog"

static status bind_as_string(binding *b, str value) {
    return bind_as_literal(b, type_of(TYPE_STRING), (datum){.bytes = value});
}

/* The argument stays in the call, though it is never computed: an aggregate in it still groups the query. */
static status name_of_type(const invocation *in, vector *out) {
    text built = {.scope = &in->cx->scratch};
    datum name = {0};
    type_write(&built, in->call->args.items[0]->type);
    TRY(text_finish(&built, &name.bytes));
    return vector_constant(built.scope, in->call->type, &name, in->count, out);
}

static status bind_catalog(binding *b) {
    return bind_as_string(b, STR(CATALOG));
}

static const char *current_schema(const binding *b) {
    return b->cx->settings->schema ? b->cx->settings->schema : "default";
}

static status bind_schema(binding *b) {
    b->call->name = STR("current_schema()");
    return bind_as_string(b, str_of(current_schema(b)));
}

static status bind_path(binding *b) {
    str path;
    TRY(str_format(b->scope, &path, "system.builtin,system.session," CATALOG ".%s", current_schema(b)));
    return bind_as_string(b, path);
}

static status bind_version(binding *b) {
    return bind_as_string(b, STR("4.3.0 hitherto"));
}

/* A user with no name, as in many containers, goes by number. */
static status bind_user(binding *b) {
    struct passwd entry, *found = NULL;
    char space[4096];
    str name;
    (void)getpwuid_r(geteuid(), &entry, space, sizeof space, &found);
    TRY(found ? str_copy(b->scope, str_of(found->pw_name), &name) : str_format(b->scope, &name, "%u", geteuid()));
    return bind_as_string(b, name);
}

static status bind_partition_id(binding *b) {
    b->call->name = STR("SPARK_PARTITION_ID()");
    return bind_as_literal(b, type_of(TYPE_INT), (datum){0});
}

const function environment_functions[] = {
    {.name = "typeof",
     .signature = "(value ANY) -> STRING",
     .flags = FN_LAZY | FN_NEVER_FAILS,
     .batch = name_of_type,
     .doc = "The name of the value's type. The value is not computed.",
     .example = "typeof(1.5)",
     .result = "decimal(2,1)"},
    {.name = "current_catalog",
     .signature = "() -> STRING",
     .bind = bind_catalog,
     .doc = "The name of the one catalog.",
     .example = "current_catalog()",
     .result = "spark_catalog"},
    {.name = "current_schema",
     .signature = "() -> STRING",
     .bind = bind_schema,
     .doc = "The schema that USE chose.",
     .example = "current_schema()",
     .result = "default"},
    {.name = "current_database",
     .signature = "() -> STRING",
     .bind = bind_schema,
     .doc = "The same as current_schema.",
     .example = "current_database()",
     .result = "default"},
    {.name = "current_path",
     .signature = "() -> STRING",
     .bind = bind_path,
     .doc = "The schemas in which names are looked up, with commas between.",
     .example = "split_part(current_path(), ',', 1)",
     .result = "system.builtin"},
    {.name = "version",
     .signature = "() -> STRING",
     .bind = bind_version,
     .doc = "The version of Spark whose answers are given, then a space and the engine's name.",
     .example = "version()",
     .result = "4.3.0 hitherto"},
    {.name = "current_user",
     .signature = "() -> STRING",
     .bind = bind_user,
     .doc = "The operating system's name for the user who runs the process.",
     .example = "length(current_user()) > 0",
     .result = "true"},
    {.name = "session_user",
     .signature = "() -> STRING",
     .bind = bind_user,
     .doc = "The same as current_user.",
     .example = "session_user() = current_user()",
     .result = "true"},
    {.name = "user",
     .signature = "() -> STRING",
     .bind = bind_user,
     .doc = "The same as current_user.",
     .example = "user() = current_user()",
     .result = "true"},
    {.name = "spark_partition_id",
     .signature = "() -> INT",
     .bind = bind_partition_id,
     .doc = "Always 0, since data is not divided into partitions.",
     .example = "spark_partition_id()",
     .result = "0"},
    {0},
};
