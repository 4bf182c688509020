/* error.h: errors as users see them. They are outside the memory budget, so that running out can be reported. */
#pragma once

#include "base/context.h"
#include "hitherto.h"

/* Never NULL. `described` may be about some earlier fault, or absent. */
hitherto_error *error_export(status code, const error *described, const memory *budget);

/* Kafka's passwords and private keys are written as options, so no text of such a statement may be shown. */
bool sql_may_hold_secret(const char *sql);
