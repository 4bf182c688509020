/* terminal.h: writing other people's text where a terminal may read it. */
#pragma once

#include <stdio.h>

void write_harmless(FILE *out, const char *text, size_t size); /* with stand-ins for control characters */
void write_data(const char *text, size_t size); /* to standard output; harmless only if that is a terminal */
