/* detect_dialect.c: tries each usual separator, and keeps the one that makes the most regular table. */
#include "format/csv/sample.h"

enum { SAMPLE_ROWS = 100 };

static double typed_share(const file_head *head, const sample *top) {
    size_t typed = 0, all = 1;
    for (const sample_row *row = top->rows.items; row < top->rows.items + top->rows.count; row++) {
        for (size_t i = 0; i < row->width; i++)
            typed += evidence_is_typed(sample_evidence(head, row, i));
        all += row->width;
    }
    return (double)typed / (double)all;
}

/* Whether the rows are a table at all, rather than one column in which the separator turns up. */
static bool is_table(const file_head *head, const sample *top, char separator) {
    size_t first = 0, split = 0, numbers = 0;
    while (first < top->rows.count && top->rows.items[first].width == 1)
        first++;
    for (const sample_row *row = top->rows.items + first; row < top->rows.items + top->rows.count; row++) {
        type_evidence whole = {0};
        spelling_observe(&head->rules, str_slice(head->text, row->start, row->end), &whole);
        split += row->width > 1;
        numbers += evidence_is_typed(whole);
    }
    bool has_decimal_commas = separator == ',' && first > 0 && numbers == top->rows.count - first;
    return !has_decimal_commas && 2 * split >= top->rows.count - first && split > (first > 0);
}

/* Rows that hold the separator count even when their widths differ, so that a ragged file is reported as such. */
static size_t regularity(const sample *top) {
    size_t score = top->full_rows;
    for (size_t i = 0; i < top->rows.count; i++)
        score += top->rows.items[i].width > 1;
    return score - size_min(score, top->stray_quotes);
}

static bool is_better(const file_head *head, const sample *candidate, const sample *best) {
    if (regularity(candidate) != regularity(best)) return regularity(candidate) > regularity(best);
    double share = typed_share(head, candidate), best_share = typed_share(head, best);
    return share != best_share ? share > best_share : candidate->width > best->width;
}

/* `best` is left without rows if the file has one column. */
static status choose_separator(ctx *cx, const file_head *head, csv_dialect *dialect, sample *best) {
    static const char separators[] = "\t;,|";
    csv_dialect trial = *dialect;
    dialect->separator = STR("\0"); /* none: the file has one column */
    for (const char *separator = separators; *separator; separator++) {
        if (!memchr(head->text.data, *separator, head->text.size)) continue;
        sample candidate;
        trial.separator = (str){separator, 1};
        TRY(sample_take(cx, head, &trial, SAMPLE_ROWS, &candidate));
        if (candidate.width == 1 || !is_table(head, &candidate, *separator)) continue;
        if (best->rows.count > 0 && !is_better(head, &candidate, best)) continue;
        *best = candidate;
        dialect->separator = trial.separator;
    }
    return OK;
}

/* Spark writes \" inside quotes, where nearly everyone else writes "". */
static void choose_escape(const file_head *head, csv_dialect *dialect) {
    if (!memchr(head->text.data, '\\', head->text.size)) return; /* much quicker than looking for the pair */
    if (!memmem(head->text.data, head->text.size, (char[]){'\\', dialect->quote}, 2)) return;
    csv_dialect trials[] = {*dialect, *dialect};
    size_t faults[COUNT_OF(trials)] = {0};
    trials[1].escape = '\\';
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        for (csv_cursor in = {&trials[i], head->text, head->start}; csv_find_record(&in);) {
            csv_take_record(&in, NULL, 0);
            faults[i] += (in.has_stray_quote || in.has_runaway_quote) && (in.has_line_end || head->is_whole);
        }
    }
    if (faults[1] < faults[0]) *dialect = trials[1];
}

/* Whether every separator has a space after it, or before it. */
static bool is_spaced(const sample *top, bool after) {
    size_t spaced = 0;
    for (const sample_row *row = top->rows.items; row < top->rows.items + top->rows.count; row++) {
        for (size_t i = 1; i < row->width && row->width == top->width; i++) {
            str cell = row->raw[after ? i : i - 1];
            if (cell.size == 0 || cell.data[0] == '"') continue;
            if (cell.data[after ? 0 : cell.size - 1] != ' ') return false;
            spaced++;
        }
    }
    return spaced > 1;
}

/* Otherwise the sample is the same however cells are trimmed. */
static bool has_padded_cell(const sample *top) {
    for (const sample_row *row = top->rows.items; row < top->rows.items + top->rows.count; row++) {
        if (row->follows_gap) return true; /* a row of blanks may have been passed over */
        for (const str *cell = row->raw; cell < row->raw + row->width; cell++)
            if (cell->size && ((uint8_t)cell->data[0] <= ' ' || (uint8_t)cell->data[cell->size - 1] <= ' '))
                return true;
    }
    return false;
}

status detect_dialect(ctx *cx, const file_head *head, csv_dialect *dialect, sample *out) {
    unsigned given = head->options->given;
    bool chooses_trim = !(given & GIVEN_TRIM);
    char usual_escape = dialect->escape;
    *out = (sample){0};
    dialect->trim_leading |= chooses_trim; /* for now, so that a quote after a space opens a cell */
    if (!(given & GIVEN_SEPARATOR)) TRY(choose_separator(cx, head, dialect, out));
    if (!(given & GIVEN_ESCAPE)) choose_escape(head, dialect);
    if (out->rows.count == 0 || dialect->escape != usual_escape) TRY(sample_take(cx, head, dialect, SAMPLE_ROWS, out));
    if (!chooses_trim) return OK;
    dialect->trim_leading = is_spaced(out, true);
    dialect->trim_trailing = is_spaced(out, false);
    return has_padded_cell(out) ? sample_take(cx, head, dialect, SAMPLE_ROWS, out) : OK;
}
