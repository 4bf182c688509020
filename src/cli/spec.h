/* spec.h: a pipeline's spark-pipeline.yml. */
#pragma once

#include "cli/cli.h"

/* Owns its strings. Unless it is empty, `items` ends with NULL, as the lists in hitherto.h do. */
typedef struct word_list {
    char **items;
    size_t count;
} word_list;

bool words_add(word_list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void words_free(word_list *list);

typedef struct pipeline_spec {
    char *storage, *schema;
    word_list settings; /* names and values by turns */
    word_list files;    /* from the spec's folder */
} pipeline_spec;

/* Without a path, looks upward from the current folder. The spec's own folder becomes the current one. */
bool spec_load(const char *path, pipeline_spec *out);
void spec_free(pipeline_spec *spec);

/* Writes a new project into a folder of that name. */
bool spec_create(const char *name);
