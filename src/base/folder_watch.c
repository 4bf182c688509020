#include "base/folder_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

enum { EVENT_BUFFER_BYTES = 16 << 10 };

static void close_watch(void *object) {
    const folder_watch *self = object;
    if (self->descriptor >= 0) (void)close(self->descriptor);
}

status folder_watch_create(arena *scope, folder_watch **out) {
    TRY(NEW(scope, *out, 1));
    (*out)->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return arena_defer(scope, close_watch, *out);
}

status folder_watch_add(ctx *cx, folder_watch *self, str folder, int *number, bool *is_new) {
    TRY(str_copy(&cx->scratch, folder.size ? folder : STR("."), &folder));
    *number = inotify_add_watch(self->descriptor, folder.data,
                                IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ONLYDIR);
    *is_new = *number > self->last_folder;
    if (*is_new) self->last_folder = *number;
    return OK;
}

static change_kind kind_of(uint32_t mask) {
    if (mask & IN_Q_OVERFLOW) return CHANGE_MISSED;
    if (mask & IN_CREATE) return CHANGE_CREATED;
    if (mask & IN_MODIFY) return CHANGE_WRITING;
    return mask & (IN_CLOSE_WRITE | IN_MOVED_TO) ? CHANGE_FINISHED : CHANGE_REMOVED;
}

status folder_watch_read(arena *scope, const folder_watch *self, change_list *out) {
    _Alignas(struct inotify_event) char events[EVENT_BUFFER_BYTES];
    for (ssize_t size; (size = read(self->descriptor, events, sizeof events)) > 0;) {
        for (const char *next = events; next < events + size;) {
            const struct inotify_event *event = (const struct inotify_event *)next;
            folder_change change = {kind_of(event->mask), event->wd};
            TRY(str_copy(scope, (str){event->name, strnlen(event->name, event->len)}, &change.name));
            TRY(PUSH(scope, out, change));
            next += sizeof *event + event->len;
        }
    }
    return OK;
}
