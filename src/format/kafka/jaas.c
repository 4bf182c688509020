/* jaas.c: reads one JAAS login entry: a module's class, a flag, options as name=value, and a semicolon. */
#include "format/kafka/client.h"

typedef struct jaas_reader {
    arena *scope;
    str rest;
} jaas_reader;

static void skip(jaas_reader *in, size_t count) {
    in->rest = str_slice(in->rest, count, in->rest.size);
}

static bool take_character(jaas_reader *in, char wanted) {
    in->rest = str_trim(in->rest);
    if (in->rest.size == 0 || in->rest.data[0] != wanted) return false;
    skip(in, 1);
    return true;
}

static str take_word(jaas_reader *in) {
    in->rest = str_trim(in->rest);
    size_t size = 0;
    while (size < in->rest.size && (uint8_t)in->rest.data[size] > ' ' && !strchr("=;\"'", in->rest.data[size]))
        size++;
    str word = str_slice(in->rest, 0, size);
    skip(in, size);
    return word;
}

static char unescaped(char c) {
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    const char *letter = memchr(letters, c, sizeof letters - 1);
    return (char)(letter ? controls[letter - letters] : c);
}

/* A word, or text in either kind of quotes. `out->data` is NULL if there is neither. */
static status take_value(jaas_reader *in, str *out) {
    char quote = '"';
    if (!take_character(in, quote)) quote = (char)(take_character(in, '\'') ? '\'' : '\0');
    if (!quote) {
        *out = take_word(in);
        if (out->size == 0) out->data = NULL;
        return OK;
    }
    text value = {.scope = in->scope};
    size_t at = 0;
    for (; at < in->rest.size && in->rest.data[at] != quote; at++) {
        char c = in->rest.data[at];
        if (c == '\\' && at + 1 < in->rest.size) c = unescaped(in->rest.data[++at]);
        text_append_char(&value, c);
    }
    *out = (str){0};
    if (at == in->rest.size) return OK;
    skip(in, at + 1);
    return text_finish(&value, out);
}

static status fail_syntax(ctx *cx) {
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                "`kafka.sasl.jaas.config` must have the form: Module required username=\"...\" password=\"...\";");
}

status jaas_read_login(ctx *cx, arena *scope, str config, str *user, str *password) {
    jaas_reader in = {scope, config};
    str module = take_word(&in);
    const char *dot = module.size ? memrchr(module.data, '.', module.size) : NULL;
    if (dot) module = str_slice(module, (size_t)(dot + 1 - module.data), module.size);
    if (!str_is(module, "PlainLoginModule") && !str_is(module, "ScramLoginModule"))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "`kafka.sasl.jaas.config` may use PlainLoginModule or ScramLoginModule. For other logins, set "
                    "librdkafka's own `kafka.sasl.` options.");
    if (take_word(&in).size == 0) return fail_syntax(cx);
    *user = *password = (str){0};
    while (!take_character(&in, ';')) {
        str name = take_word(&in), value;
        if (!take_character(&in, '=')) return fail_syntax(cx);
        TRY(take_value(&in, &value));
        bool is_user = str_equal(name, STR("username"));
        if (!value.data || (!is_user && !str_equal(name, STR("password")))) return fail_syntax(cx);
        *(is_user ? user : password) = value;
    }
    return user->data && password->data && str_trim(in.rest).size == 0 ? OK : fail_syntax(cx);
}
