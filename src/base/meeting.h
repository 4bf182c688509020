/* meeting.h: where the workers of one statement wait for each other. */
#pragma once

#include "base/context.h"

#include <pthread.h>

typedef struct meeting {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} meeting;

MUST_USE status meeting_init(arena *scope, meeting *place);

/* With the lock held: sleeps until something changes, or fails if the statement has. */
MUST_USE status meeting_wait(ctx *cx, meeting *place);

/* Lets tasks through one at a time, in the order of their numbers from 0. */
typedef struct turnstile {
    meeting place;
    atomic_size_t turn;
} turnstile;

MUST_USE status turnstile_create(arena *scope, turnstile **out);
MUST_USE status turnstile_wait(ctx *cx, turnstile *self, size_t turn);
void turnstile_advance(turnstile *self);
