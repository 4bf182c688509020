/* measure.h: distances between times in normal form, for TOLERANCE and NEAREST. */
#pragma once

#include "exec/asof/piece.h"

#include <math.h>

typedef struct ruler {
    bool is_real; /* times are the order codes of doubles */
    bool is_limited;
    datum tolerance;
} ruler;

/* Complementing a code negates its double, so mirrored times keep their distances. */
static inline double real_distance(int64_t a, int64_t b) {
    int64_t bits[] = {a < 0 ? a ^ INT64_MAX : a, b < 0 ? b ^ INT64_MAX : b};
    double reals[2];
    memcpy(reals, bits, sizeof reals);
    return a == b ? 0 : fabs(reals[0] - reals[1]);
}

static inline uint64_t tick_distance(int64_t a, int64_t b) {
    return (uint64_t)int64_max(a, b) - (uint64_t)int64_min(a, b);
}

static inline bool is_too_far(const ruler *by, int64_t a, int64_t b) {
    if (!by->is_limited) return false;
    return by->is_real ? !(real_distance(a, b) <= by->tolerance.real)
                       : tick_distance(a, b) > (uint64_t)by->tolerance.integer;
}

/* For before <= time <= after. The earlier wins a tie. */
static inline bool later_is_nearer(bool is_real, int64_t before, int64_t time, int64_t after) {
    if (is_real) return real_distance(time, after) < real_distance(before, time);
    return (uint64_t)after - (uint64_t)time < (uint64_t)time - (uint64_t)before;
}

/* The best right row so far for a left row, or for a gap between left rows. A tag of 0 is none. */
typedef struct contender {
    int64_t time;
    uint64_t tag;
} contender;

/* Of a time, the last row that is not after it and the first that is. Of a stretch of rows, its last and its first. */
typedef struct neighbours {
    contender before, after;
} neighbours;

/* Without a branch, since which is present cannot be predicted. */
static inline contender first_present(contender preferred, contender other) {
    uint64_t is_absent = -(uint64_t)(preferred.tag == 0);
    return (contender){preferred.time ^ ((preferred.time ^ other.time) & (int64_t)is_absent),
                       preferred.tag | (other.tag & is_absent)};
}

static inline bool after_wins(bool is_real, int64_t time, neighbours found) {
    bool is_nearer = later_is_nearer(is_real, found.before.time, time, found.after.time);
    return (found.after.tag != 0) & ((found.before.tag == 0) | is_nearer);
}

static inline rank nearer_of(bool is_real, int64_t time, neighbours found) {
    uint64_t change = (found.before.tag ^ found.after.tag) & -(uint64_t)after_wins(is_real, time, found);
    return (rank)(found.before.tag ^ change);
}

/* Whether no row later than `reached` can be the match of a time that has nothing between it and there. */
static inline bool is_past_hope(const ruler *by, contender before, int64_t time, int64_t reached) {
    if (reached < time) return false;
    return is_too_far(by, time, reached) || (before.tag && !later_is_nearer(by->is_real, before.time, time, reached));
}
