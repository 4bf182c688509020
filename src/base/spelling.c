#include "base/spelling.h"

#include <stdio.h>

static bool same_letter(char a, char b) {
    return ascii_lower(a) == ascii_lower(b);
}

size_t spelling_distance(str a, str b) {
    enum { KEPT_ROWS = 3 };
    size_t rows[KEPT_ROWS][LONGEST_COMPARED_NAME + 1] = {0};
    size_t height = size_min(a.size, LONGEST_COMPARED_NAME), width = size_min(b.size, LONGEST_COMPARED_NAME);
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 0; i < height; i++) {
        const size_t *above = rows[i % KEPT_ROWS], *two_above = rows[(i + 2) % KEPT_ROWS];
        size_t *row = rows[(i + 1) % KEPT_ROWS];
        row[0] = i + 1;
        for (size_t j = 0; j < width; j++) {
            size_t replaced = above[j] + !same_letter(a.data[i], b.data[j]);
            row[j + 1] = size_min(replaced, size_min(row[j], above[j + 1]) + 1);
            if (i > 0 && j > 0 && same_letter(a.data[i], b.data[j - 1]) && same_letter(a.data[i - 1], b.data[j]))
                row[j + 1] = size_min(row[j + 1], two_above[j - 1] + 1);
        }
    }
    return rows[height % KEPT_ROWS][width];
}

void suggest_name(suggestion *best, str name) {
    enum { LETTERS_PER_SLIP = 3, MOST_SLIPS = 3 };
    if (name.size > LONGEST_COMPARED_NAME) return;
    size_t distance = spelling_distance(best->wanted, name);
    if (distance > size_min(best->wanted.size / LETTERS_PER_SLIP, MOST_SLIPS)) return;
    if (str_equal(name, best->wanted) || (best->sentence[0] && distance >= best->distance)) return;
    best->distance = distance;
    (void)snprintf(best->sentence, sizeof best->sentence, " Did you mean `%.*s`?", STR_ARGS(name));
}

void suggest_names(suggestion *best, const char *const *names) {
    for (; *names; names++)
        suggest_name(best, str_of(*names));
}

void suggest_words(suggestion *best, const char *words) {
    static const char separators[] = " ,\n";
    while (*words) {
        str word = {words, strcspn(words, separators)};
        suggest_name(best, word);
        words += word.size + strspn(words + word.size, separators);
    }
}
