#include "api/error.h"

#include "value/utf8.h"

#include <stdio.h>
#include <stdlib.h>

enum { CONTEXT_BYTES = 100 };

typedef struct exported_error {
    hitherto_error base;
    char error_class[128], message[2048];
} exported_error;

static const hitherto_error NO_MEMORY = {"OUT_OF_MEMORY", "53200",
                                         "[OUT_OF_MEMORY] The system has no memory left. SQLSTATE: 53200"};

bool sql_may_hold_secret(const char *sql) {
    return sql && (strcasestr(sql, "kafka.sasl.") || strcasestr(sql, "kafka.ssl."));
}

static void write_caret(FILE *out, span at) {
    size_t line = 1, start = at.start, end = at.start;
    for (size_t i = 0; i < at.start; i++)
        line += at.sql[i] == '\n';
    if (sql_may_hold_secret(at.sql)) {
        (void)fprintf(out, "\n== SQL (line %zu) is not shown, as it may hold a password ==", line);
        return;
    }
    while (start > 0 && at.sql[start - 1] != '\n' &&
           (at.start - start < CONTEXT_BYTES || utf8_is_continuation(at.sql[start])))
        start--;
    while (!strchr("\r\n", at.sql[end]) && (end - at.start < CONTEXT_BYTES || utf8_is_continuation(at.sql[end])))
        end++;
    (void)fprintf(out, "\n== SQL (line %zu) ==\n%.*s\n", line, (int)(end - start), at.sql + start);
    for (size_t i = start; i < at.start; i++)
        if (!utf8_is_continuation(at.sql[i])) (void)fputc(at.sql[i] == '\t' ? '\t' : ' ', out);
    (void)fputc('^', out);
    for (size_t i = at.start + 1; i < size_min(at.end, end); i++)
        if (!utf8_is_continuation(at.sql[i])) (void)fputc('^', out);
}

hitherto_error *error_export(status code, const error *described, const memory *budget) {
    exported_error *made = budget ? calloc(1, sizeof *made) : NULL;
    FILE *out = made ? fmemopen(made->message, sizeof made->message - 1, "w") : NULL;
    if (!out) {
        free(made);
        return (hitherto_error *)&NO_MEMORY;
    }
    status_class(code, made->error_class, sizeof made->error_class);
    made->base = (hitherto_error){made->error_class, status_sqlstate(code), made->message};
    bool has_words = described && described->code == code && described->message[0];
    (void)fprintf(out, "[%s] ", made->error_class);
    if (has_words && sql_may_hold_secret(described->at.sql) && strpbrk(described->message, "'\""))
        (void)fprintf(out, "The fault is at byte %u of the statement.", (unsigned)described->at.start + 1);
    else if (has_words)
        (void)fputs(described->message, out);
    else if (code == ERR_OUT_OF_MEMORY)
        (void)fprintf(out, "The statement needs more memory than the limit of %zu bytes allows.", memory_limit(budget));
    else
        (void)fputs("A value is larger than Hitherto can hold.", out);
    if (*made->base.sqlstate) (void)fprintf(out, " SQLSTATE: %s", made->base.sqlstate);
    if (has_words && described->at.sql) write_caret(out, described->at);
    (void)fclose(out);
    return &made->base;
}

void hitherto_error_free(hitherto_error *error) {
    if (error != &NO_MEMORY) free(error);
}
