/* prompt.c: the interactive shell, on libedit. */
#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum { HISTORY_ENTRIES = 1000, MOST_LISTED_WORDS = 200 };

static shell *shell_of(EditLine *editor) {
    shell *sh;
    el_get(editor, EL_CLIENTDATA, &sh);
    return sh;
}

static const char *prompt_text(EditLine *editor) {
    return shell_of(editor)->pending_size ? "      ... " : "hitherto> ";
}

/* The words are sorted, so the first and the last differ soonest. */
static size_t common_length(const completions *found) {
    const char *first = found->words[0], *last = found->words[found->count - 1];
    size_t length = 0;
    while (first[length] && tolower((unsigned char)first[length]) == tolower((unsigned char)last[length]))
        length++;
    return length;
}

static unsigned char apply_completions(EditLine *editor, completions *found) {
    if (found->count == 0) return CC_REFRESH_BEEP;
    size_t typed = strlen(found->prefix), common = common_length(found);
    if (common > typed || found->count == 1) {
        found->words[0][common] = '\0';
        el_deletestr(editor, (int)typed);
        el_insertstr(editor, found->words[0]);
        return CC_REFRESH;
    }
    putchar('\n');
    for (size_t i = 0; i < found->count && i < MOST_LISTED_WORDS; i++)
        printf("%s  ", found->words[i]);
    putchar('\n');
    return CC_REDISPLAY;
}

/* After anything but a word a tab is indentation, as in pasted SQL. */
static unsigned char complete(EditLine *editor, int key) {
    (void)key;
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    while (start > line->buffer && is_word_byte(start[-1]))
        start--;
    if (start == line->cursor) return el_insertstr(editor, " ") == 0 ? CC_REFRESH : CC_ERROR;
    char *prefix = strndup(start, (size_t)(line->cursor - start));
    if (!prefix) return CC_ERROR;
    completions found = completions_find(shell_of(editor)->connection, prefix);
    unsigned char outcome = apply_completions(editor, &found);
    completions_free(&found);
    free(prefix);
    return outcome;
}

static void configure(EditLine *editor, History *past, shell *sh) {
    el_set(editor, EL_CLIENTDATA, sh);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, past);
    el_set(editor, EL_ADDFN, "complete", "Complete a word", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(editor, NULL);
}

/* The lines of one statement are one entry. */
static void remember(History *past, const shell *sh, const char *line, size_t size) {
    HistEvent event;
    char *entry;
    if (size > 0 && line[size - 1] == '\n') size--;
    if (size == 0 || asprintf(&entry, "%s%.*s", sh->pending_size ? "\n" : "", (int)size, line) < 0) return;
    history(past, &event, sh->pending_size ? H_ADD : H_ENTER, entry);
    free(entry);
}

static bool asks_to_leave(const shell *sh, const char *line) {
    bool is_word = strncasecmp(line, "exit", 4) == 0 || strncasecmp(line, "quit", 4) == 0;
    return sh->pending_size == 0 && is_word && line[4 + strspn(line + 4, "; \n")] == '\0';
}

/* At the prompt, Ctrl-C must break off the read. During a statement, it must not break off a write. */
static void converse(shell *sh, EditLine *editor, History *past, const char *history_path) {
    for (;;) {
        int count;
        signal_actions during_statements;
        signals_catch(sh->connection, SIGNAL_BREAKS_READS, &during_statements);
        const char *line = el_gets(editor, &count);
        bool interrupted = count < 0 && errno == EINTR;
        signals_restore(&during_statements);
        if (!line) putchar('\n');
        if (interrupted) {
            sh->pending_size = 0;
            continue;
        }
        if (!line || asks_to_leave(sh, line)) return;
        HistEvent event;
        remember(past, sh, line, strlen(line));
        if (history_path) history(past, &event, H_SAVE, history_path);
        script_feed(sh, line, strlen(line));
    }
}

bool run_prompt(shell *sh) {
    (void)setlocale(LC_CTYPE, "");
    EditLine *editor = el_init("hitherto", stdin, stdout, stderr);
    History *past = history_init();
    if (!editor || !past) return complain_of_memory();
    char *history_path = NULL;
    const char *home = getenv("HOME");
    if (home && asprintf(&history_path, "%s/.hitherto_history", home) < 0) history_path = NULL;
    HistEvent event;
    history(past, &event, H_SETSIZE, HISTORY_ENTRIES);
    if (history_path) history(past, &event, H_LOAD, history_path);
    configure(editor, past, sh);
    signal_actions before;
    signals_catch(sh->connection, 0, &before);
    sh->interactive = true;
    printf("Hitherto %s. End a statement with a semicolon. Tab completes, Ctrl-C cancels, and Ctrl-D leaves.\n"
           "Try: SELECT * FROM 'some.csv';  SHOW TABLES;  SHOW FUNCTIONS;  DESCRIBE FUNCTION lag;\n",
           hitherto_version());
    converse(sh, editor, past, history_path);
    signals_restore(&before);
    free(history_path);
    history_end(past);
    el_end(editor);
    return true;
}
