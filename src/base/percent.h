/* percent.h: the %2F escapes of URIs and of partition folders. */
#pragma once

#include "base/text.h"

/* Escapes control characters and the `special` ones. */
void percent_encode(text *out, str plain, const char *special);

/* As in the path of a URI. */
void percent_encode_path(text *out, str path);

/* A percent sign that starts no escape stays. */
MUST_USE status percent_decode(arena *scope, str escaped, str *out);
