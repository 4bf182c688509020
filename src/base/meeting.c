#include "base/meeting.h"

#include <time.h>

static void destroy_meeting(void *object) {
    meeting *place = object;
    pthread_cond_destroy(&place->changed);
    pthread_mutex_destroy(&place->lock);
}

status meeting_init(arena *scope, meeting *place) {
    pthread_mutex_init(&place->lock, NULL);
    pthread_cond_init(&place->changed, NULL);
    return arena_defer(scope, destroy_meeting, place);
}

status meeting_wait(ctx *cx, meeting *place) {
    /* A worker that fails tells nobody here, so sleepers look up now and then. */
    enum { NAP_NANOSECONDS = 5000000, SECOND_NANOSECONDS = 1000000000 };
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += NAP_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / SECOND_NANOSECONDS;
    deadline.tv_nsec %= SECOND_NANOSECONDS;
    pthread_cond_clockwait(&place->changed, &place->lock, CLOCK_MONOTONIC, &deadline);
    return check_interrupt(cx);
}

status turnstile_create(arena *scope, turnstile **out) {
    TRY(NEW(scope, *out, 1));
    return meeting_init(scope, &(*out)->place);
}

status turnstile_wait(ctx *cx, turnstile *self, size_t turn) {
    status outcome = OK;
    pthread_mutex_lock(&self->place.lock);
    while (outcome == OK && self->turn != turn)
        outcome = meeting_wait(cx, &self->place);
    pthread_mutex_unlock(&self->place.lock);
    return outcome;
}

void turnstile_advance(turnstile *self) {
    pthread_mutex_lock(&self->place.lock);
    self->turn++;
    pthread_cond_broadcast(&self->place.changed);
    pthread_mutex_unlock(&self->place.lock);
}
