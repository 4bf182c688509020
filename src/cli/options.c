/* options.c: what the commands' options have in common. */
#include "cli/cli.h"

#include <string.h>

bool refuse_argument(const char *command, const char *fault, const char *argument) {
    return complain("[INVALID_ARGUMENT] %s: %s\nTry '%s --help'.", fault, argument, command);
}

bool refuse_unknown(const char *command, const char *kind, const char *written, const char *known) {
    char meant[SUGGESTION_BYTES];
    hitherto_suggest(written, strcspn(written, "="), known, meant, sizeof meant);
    return complain("[INVALID_ARGUMENT] Unknown %s: %s.%s\nTry '%s --help'.", kind, written, meant, command);
}

bool refuse_option(const char *command, int option, const char *written, const struct option *known) {
    if (option == ':') return refuse_argument(command, "This option needs a value", written);
    char names[512] = "";
    for (size_t size = 0; known->name && size < sizeof names; known++)
        size += (size_t)snprintf(names + size, sizeof names - size, "--%s ", known->name);
    return refuse_unknown(command, "option", written, names);
}

bool split_pair(const char *command, char *pair, const char **value) {
    char *equals = strchr(pair, '=');
    if (!equals) return refuse_argument(command, "This needs the form KEY=VALUE", pair);
    *equals = '\0';
    *value = equals + 1;
    return true;
}

bool read_setting_option(const char *command, int option, hitherto_option *out) {
    *out = (hitherto_option){optarg, optarg};
    switch (option) {
    case OPTION_WAREHOUSE: out->name = WAREHOUSE_SETTING; return true;
    case OPTION_THREADS: out->name = "hitherto.threads"; return true;
    case OPTION_MEMORY_LIMIT: out->name = "hitherto.memoryLimit"; return true;
    default: return split_pair(command, optarg, &out->value);
    }
}

static bool choose_format(shell *sh, const char *name) {
    sh->as_table = strcmp(name, "table") == 0;
    sh->format = strcmp(name, "json") == 0 ? HITHERTO_JSON : HITHERTO_CSV;
    if (sh->as_table || sh->format == HITHERTO_JSON || strcmp(name, "csv") == 0) return true;
    return refuse_unknown("hitherto", "format", name, "table csv json");
}

bool apply_shell_option(shell *sh, int option) {
    if (option == OPTION_FORMAT) return choose_format(sh, optarg);
    hitherto_option setting;
    return read_setting_option("hitherto", option, &setting) &&
           check(hitherto_set(sh->connection, setting.name, setting.value));
}
