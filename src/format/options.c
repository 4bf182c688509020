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

status options_copy(arena *scope, option_list original, option_list *out) {
    *out = (option_list){.count = original.count, .capacity = original.count};
    if (original.count) TRY(NEW(scope, out->items, original.count));
    for (size_t i = 0; i < original.count; i++) {
        TRY(str_copy(scope, original.items[i].name, &out->items[i].name));
        if (original.items[i].value.data) TRY(str_copy(scope, original.items[i].value, &out->items[i].value));
    }
    return OK;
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

status options_refuse_misspelt(ctx *cx, const file_request *request) {
    static const char reading_options[] =
        "basePath charset cleanSource columnNameOfCorruptRecord comment compression dateFormat decimal delimiter "
        "emptyValue encoding enforceSchema escape format header ignoreCorruptFiles ignoreLeadingWhiteSpace "
        "ignoreTrailingWhiteSpace inferSchema latestFirst lineSep maxFilesPerTrigger mergeSchema mode modifiedAfter "
        "modifiedBefore multiLine nanValue negativeInf nullValue pathGlobFilter positiveInf preferDate quote "
        "recursiveFileLookup schema sep singleVariantColumn skipRows timeFormat timestampAsOf timestampFormat "
        "timestampNTZFormat timeZone versionAsOf";
    for (size_t i = 0; i < request->options.count; i++) {
        suggestion meant = {request->options.items[i].name};
        suggest_words(&meant, reading_options);
        if (meant.distance == 1)
            return fail(cx, ERR_INVALID_ARGUMENT, request->at, "There is no option `%.*s`.%s", STR_ARGS(meant.wanted),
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
