/* spark_notes.h: what Spark records in a footer's properties, beyond what Parquet's schema can say:
 * which integers are intervals, how many fraction digits a time has, and which calendar dates are in. */
#pragma once

#include "format/parquet/footer.h"

/* Refines the file's schema. Notes that do not fit it are ignored. */
MUST_USE status spark_notes_apply(ctx *cx, parquet_file *parquet);

/* Adds the columns' types to a footer, if any needs it. */
MUST_USE status spark_notes_add(arena *scope, field_list columns, file_metadata *footer);

/* The type in the JSON that Spark and Delta describe schemas with. */
void spark_type_write(text *out, type t);
