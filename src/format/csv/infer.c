/* infer.c: chooses column types, by scanning the files as text.
 * Spark's inferSchema reads everything. Detection reads a sample from the start, and goes on only for the columns that
 * the sample leaves open. A later value that does not fit is an error when it is read, never a NULL. */
#include "format/csv/csv_table.h"
#include "format/csv/spelling.h"

enum { BLOCK_BYTES = 256 << 10, SAMPLE_BYTES = 4 << 20 };

typedef struct survey {
    const csv_table *source;
    index_list fields;
    spark_inference spark;
    spelling_rules rules;
    type_evidence **by_worker; /* then by field */
    type_evidence *merged;

    /* What the columns show between them. */
    unsigned number_readings, date_readings; /* those that some column allows alone */
    unsigned null_words;                     /* in typed columns */
} survey;

static status observe_batch(ctx *cx, void *sink, size_t morsel, const batch *rows) {
    (void)morsel;
    const survey *self = sink;
    for (size_t i = 0; i < rows->width; i++) {
        const vector *cells = &rows->columns[i];
        type_evidence evidence = self->by_worker[cx->worker][self->fields.items[i]];
        for (size_t row = 0; row < rows->count; row++) {
            if (vector_is_null(cells, row)) continue;
            if (self->source->options.detect)
                spelling_observe(&self->rules, vector_str(cells, row), &evidence);
            else
                TRY(spark_inference_observe(cx, &self->spark, vector_str(cells, row), &evidence));
        }
        self->by_worker[cx->worker][self->fields.items[i]] = evidence;
    }
    return OK;
}

/* The READ_ bits for a pair of AS_ bits, of which `us_bit` is the lower. */
static unsigned open_readings(type_evidence evidence, unsigned us_bit) {
    return (evidence.ruled_out & us_bit ? 0 : READ_US) | (evidence.ruled_out & us_bit << 1 ? 0 : READ_EUROPEAN);
}

static unsigned sole_reading(type_evidence evidence, unsigned us_bit) {
    return open_readings(evidence, us_bit) == READ_EITHER ? 0 : open_readings(evidence, us_bit);
}

static void merge_workers(const ctx *cx, survey *self) {
    self->number_readings = self->date_readings = self->null_words = 0;
    for (size_t i = 0; i < self->source->base.fields.count; i++) {
        type_evidence *merged = &self->merged[i];
        for (size_t worker = 0; worker < cx->settings->threads; worker++)
            type_evidence_merge(merged, &self->by_worker[worker][i]);
        self->number_readings |= sole_reading(*merged, AS_POINT_NUMBER);
        self->date_readings |= sole_reading(*merged, AS_MONTH_FIRST);
        if (evidence_is_typed(*merged)) self->null_words |= merged->seen >> SEEN_NULL_WORD_SHIFT;
    }
}

/* Reads about `most_bytes` of text, and says whether that was everything. */
static status run_survey(ctx *cx, arena *scope, survey *self, size_t most_bytes, bool *finished) {
    size_t field_count = self->source->base.fields.count;
    csv_table as_text = *self->source;
    bool skips_ragged_rows = as_text.options.detect && as_text.options.mode != CSV_PERMISSIVE;
    as_text.options.mode = skips_ragged_rows ? CSV_DROPMALFORMED : CSV_PERMISSIVE;
    TRY(NEW(scope, as_text.columns, field_count));
    for (size_t i = 0; i < field_count; i++)
        as_text.columns[i].type = type_of(TYPE_STRING);
    arena_mark mark = arena_save(scope);
    flow *cells;
    TRY(csv_scan_create(cx, scope, &as_text, self->fields, BLOCK_BYTES, &cells));
    size_t morsels = block_scan_morsels_within(cells, most_bytes);
    *finished = morsels == cells->morsel_count;
    status outcome = flow_run_range(cx, cells, 0, morsels, observe_batch, self);
    arena_rewind(scope, mark);
    merge_workers(cx, self);
    return outcome;
}

/* A column's own values may leave two readings, where those of the file's other columns leave one. */
static unsigned settle_readings(const survey *self, size_t field_index, unsigned us_bit) {
    unsigned own = sole_reading(self->merged[field_index], us_bit);
    unsigned proven = us_bit == AS_POINT_NUMBER ? self->number_readings : self->date_readings;
    if (own) return own;
    return proven ? proven : READ_EITHER;
}

/* With no other sign, 1.234 has a decimal point, unless semicolons suggest a place where it would not. */
static unsigned number_readings(const survey *self, size_t field_index) {
    const csv_table *source = self->source;
    if (source->options.decimal_mark) return source->options.decimal_mark == '.' ? READ_US : READ_EUROPEAN;
    type_evidence evidence = self->merged[field_index];
    unsigned readings = settle_readings(self, field_index, AS_POINT_NUMBER);
    bool has_commas = (evidence.seen & SEEN_DOUBT) && (evidence.seen & SEEN_COMMA_FRACTION);
    if (readings != READ_EITHER || has_commas || (evidence.seen & SEEN_VALUE) == 0) return readings;
    return str_equal(source->files.items[0].dialect.separator, STR(";")) ? READ_EITHER : READ_US;
}

static unsigned readings_for(const survey *self, size_t field_index, type t) {
    return type_is_numeric(t) ? number_readings(self, field_index) : settle_readings(self, field_index, AS_MONTH_FIRST);
}

static type number_type(type_evidence evidence, unsigned readings) {
    unsigned fractions =
        (readings & READ_US ? SEEN_POINT_FRACTION : 0) | (readings & READ_EUROPEAN ? SEEN_COMMA_FRACTION : 0);
    if (evidence.seen & fractions) return type_of(TYPE_DOUBLE);
    return evidence.seen & SEEN_BEYOND_BIGINT ? type_decimal(MAX_DECIMAL_DIGITS, 0) : type_of(TYPE_BIGINT);
}

static type detected_type(const ctx *cx, const survey *self, size_t field_index) {
    type_evidence evidence = self->merged[field_index];
    unsigned open = evidence.seen & SEEN_VALUE ? ~evidence.ruled_out : 0;
    bool has_nanoseconds = evidence.seen & SEEN_NANOSECONDS;
    int digits = has_nanoseconds ? NANOSECOND_DIGITS : MICROSECOND_DIGITS;
    if (open & AS_DATE_FORMAT) return type_of(TYPE_DATE);
    if (open & (AS_MONTH_FIRST | AS_DAY_FIRST | AS_TIMESTAMP_FORMAT)) {
        if (!(open & AS_TIMESTAMP_FORMAT) && !(evidence.seen & SEEN_CLOCK)) return type_of(TYPE_DATE);
        if (has_nanoseconds && !cx->settings->nanosecond_types) return type_of(TYPE_STRING);
        bool is_local = cx->settings->timestamp_means_ntz && !(evidence.seen & SEEN_ZONE);
        return type_with_precision(is_local ? TYPE_TIMESTAMP_NTZ : TYPE_TIMESTAMP, digits);
    }
    unsigned readings = number_readings(self, field_index) & open_readings(evidence, AS_POINT_NUMBER);
    if (open && readings) return number_type(evidence, readings);
    if ((open & AS_TIME) && cx->settings->time_type) return type_with_precision(TYPE_TIME, digits);
    return type_of(open & AS_BOOLEAN ? TYPE_BOOLEAN : TYPE_STRING);
}

/* NA is text in a text column, unless the file's typed columns show that it marks missing values. */
static unsigned null_words_in_text(const survey *self, size_t field_index) {
    type_evidence own = self->merged[field_index];
    unsigned words = self->null_words;
    if ((own.seen & SEEN_VALUE) && !(own.ruled_out & AS_CODE)) words &= ~csv_null_word(STR("NA"));
    return self->source->options.given & GIVEN_NULL_VALUE ? 0 : words;
}

static status detect_column(ctx *cx, arena *scope, const survey *self, size_t field_index, bool has_type) {
    csv_column *column = &self->source->columns[field_index];
    if (!has_type) {
        TRY(csv_column_create(cx, scope, &self->source->options, detected_type(cx, self, field_index), column));
        column->is_inferred = true;
        unsigned format_bit = column->type.id == TYPE_DATE ? AS_DATE_FORMAT : AS_TIMESTAMP_FORMAT;
        if (self->merged[field_index].ruled_out & format_bit) column->pattern = NULL;
    }
    column->readings = readings_for(self, field_index, column->type);
    if (column->type.id == TYPE_STRING) column->null_words = null_words_in_text(self, field_index);
    return OK;
}

static bool is_open(const ctx *cx, const survey *self, size_t field_index, bool has_type) {
    type_evidence evidence = self->merged[field_index];
    if (!(evidence.seen & SEEN_VALUE)) return !has_type;
    type t = has_type ? self->source->columns[field_index].type : detected_type(cx, self, field_index);
    bool has_format = ~evidence.ruled_out & (AS_DATE_FORMAT | AS_TIMESTAMP_FORMAT);
    return t.id != TYPE_STRING && !has_format && (evidence.seen & SEEN_DOUBT) &&
           readings_for(self, field_index, t) == READ_EITHER;
}

static status survey_for_detection(ctx *cx, arena *scope, survey *self, bool has_schema) {
    bool finished;
    TRY(spelling_rules_create(cx, scope, &self->source->options, &self->rules));
    TRY(run_survey(cx, scope, self, self->source->options.sample_everything ? SIZE_MAX : SAMPLE_BYTES, &finished));
    index_list open = {0};
    for (size_t i = 0; !finished && i < self->fields.count; i++)
        if (is_open(cx, self, self->fields.items[i], has_schema)) TRY(PUSH(scope, &open, self->fields.items[i]));
    self->fields = open;
    return open.count ? run_survey(cx, scope, self, SIZE_MAX, &finished) : OK;
}

status csv_infer_columns(ctx *cx, arena *scope, csv_table *source, bool has_schema) {
    size_t field_count = source->base.fields.count;
    survey self = {source};
    TRY(NEW(scope, self.merged, field_count));
    TRY(NEW(scope, self.by_worker, cx->settings->threads));
    for (size_t worker = 0; worker < cx->settings->threads; worker++)
        TRY(NEW(scope, self.by_worker[worker], field_count));
    for (size_t i = 0; i < field_count; i++)
        if (i != source->corrupt_field) TRY(PUSH(scope, &self.fields, i));
    if (source->options.detect) {
        TRY(survey_for_detection(cx, scope, &self, has_schema));
    } else {
        TRY(spark_inference_create(cx, scope, &source->options, &self.spark));
        TRY(run_survey(cx, scope, &self, SIZE_MAX, &(bool){false}));
    }
    for (size_t i = 0; i < field_count; i++) {
        if (source->options.detect)
            TRY(detect_column(cx, scope, &self, i, has_schema));
        else
            TRY(csv_column_create(cx, scope, &source->options, spark_inference_conclude(&self.spark, &self.merged[i]),
                                  &source->columns[i]));
        source->base.fields.items[i].type = source->columns[i].type;
    }
    return OK;
}
