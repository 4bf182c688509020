/* arithmetic_real.inc: the operators on the floating-point type NUMBER. */

SPECIALISED NUMBER NAME(compute)(arithmetic operation, bool small, NUMBER a, NUMBER b, bool *doubt) {
    (void)small;
    switch (operation) {
    case ARITHMETIC_ADD: return a + b;
    case ARITHMETIC_SUBTRACT: return a - b;
    case ARITHMETIC_MULTIPLY: return a * b;
    case ARITHMETIC_DIVIDE: *doubt = b == 0; return a / b;
    case ARITHMETIC_NEGATE: return -a;
    case ARITHMETIC_ABSOLUTE: return (NUMBER)fabs((double)a);
    default: *doubt = operation == ARITHMETIC_POSITIVE_REMAINDER && a < 0; return (NUMBER)quick_remainder(a, b, doubt);
    }
}

#include "function/numeric/arithmetic_loops.inc"

static void NAME(apply)(arithmetic operation, const arithmetic_job *job) {
    switch (operation) {
    case ARITHMETIC_ADD: NAME(run)(ARITHMETIC_ADD, false, job); break;
    case ARITHMETIC_SUBTRACT: NAME(run)(ARITHMETIC_SUBTRACT, false, job); break;
    case ARITHMETIC_MULTIPLY: NAME(run)(ARITHMETIC_MULTIPLY, false, job); break;
    case ARITHMETIC_DIVIDE: NAME(run)(ARITHMETIC_DIVIDE, false, job); break;
    case ARITHMETIC_NEGATE: NAME(run)(ARITHMETIC_NEGATE, false, job); break;
    case ARITHMETIC_ABSOLUTE: NAME(run)(ARITHMETIC_ABSOLUTE, false, job); break;
    case ARITHMETIC_REMAINDER: NAME(run)(ARITHMETIC_REMAINDER, false, job); break;
    default: NAME(run)(operation, false, job);
    }
}

#undef NAME
#undef NUMBER
