/* pacing.h: for loops whose steps are too short to check for an interrupt at each. */
#pragma once

#include "base/context.h"

enum { STEPS_BETWEEN_CHECKS = 1 << 13 };

MUST_USE static inline status check_interrupt_at(ctx *cx, size_t step) {
    return (step + 1) % STEPS_BETWEEN_CHECKS ? OK : check_interrupt(cx);
}
