#include "format/options.h"

#include "base/spelling.h"
#include "value/number.h"

#include <inttypes.h>

bool option_find(const file_request *request, const char *name, str *value) {
    for (size_t i = request->options.count; i-- > 0;) {
        if (!str_is(request->options.items[i].name, name)) continue;
        *value = request->options.items[i].value;
        return true;
    }
    return false;
}

status option_boolean(ctx *cx, const file_request *request, const char *name, bool *value) {
    str written;
    if (!option_find(request, name, &written)) return OK;
    if (!str_is(written, "true") && !str_is(written, "false")) return fail_option(cx, request, name, "true or false");
    *value = str_is(written, "true");
    return OK;
}

status option_integer(ctx *cx, const file_request *request, const char *name, int64_t least, int64_t *value) {
    str written, expected;
    if (!option_find(request, name, &written)) return OK;
    if (number_parse_integer(written, value) && *value >= least) return OK;
    TRY(str_format(&cx->scratch, &expected, "a whole number from %" PRId64 " up", least));
    return fail_option(cx, request, name, expected.data);
}

status options_extend(arena *scope, option_list *options, option added) {
    options->capacity = options->count;
    return PUSH(scope, options, added);
}

status options_refuse_others(ctx *cx, const file_request *request, const char *const *known) {
    for (size_t i = 0; i < request->options.count; i++) {
        str name = request->options.items[i].name;
        const char *const *candidate = known;
        while (*candidate && !str_is(name, *candidate))
            candidate++;
        if (*candidate) continue;
        suggestion meant = {name};
        suggest_names(&meant, known);
        return fail(cx, ERR_INVALID_ARGUMENT, request->at, "This format has no option `%.*s`.%s", STR_ARGS(name),
                    meant.sentence);
    }
    return OK;
}

status fail_option(ctx *cx, const file_request *request, const char *name, const char *expected) {
    str written = {0};
    option_find(request, name, &written);
    return fail(cx, ERR_INVALID_ARGUMENT, request->at, "The option `%s` must be %s, not '%.*s'.", name, expected,
                STR_ARGS(written));
}
