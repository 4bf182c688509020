/* folder_watch.h: hears of changes in folders at once. It misses some, such as those made by another machine or past
 * the system's limit on watches, so its user must also look now and then. */
#pragma once

#include "base/context.h"

typedef struct folder_watch {
    int descriptor; /* readable when there is news; may be -1 */
    int last_folder;
} folder_watch;

typedef enum change_kind {
    CHANGE_CREATED, /* a link is complete at once, but a file is yet to be written */
    CHANGE_WRITING,
    CHANGE_FINISHED, /* closed after writing, or moved here */
    CHANGE_REMOVED,
    CHANGE_MISSED /* some changes were not recorded */
} change_kind;

typedef struct folder_change {
    change_kind kind;
    int folder;
    str name;
} folder_change;

typedef LIST(folder_change) change_list;

MUST_USE status folder_watch_create(arena *scope, folder_watch **out);

/* For a folder that has been listed. `*number` stands for it in changes; it is -1 if the folder cannot be watched. */
MUST_USE status folder_watch_add(ctx *cx, folder_watch *self, str folder, int *number, bool *is_new);

/* Appends the changes since the last call, without waiting. */
MUST_USE status folder_watch_read(arena *scope, const folder_watch *self, change_list *out);
