#include "base/temporary_file.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *spill_folder(const ctx *cx) {
    if (*cx->settings->spill_folder) return cx->settings->spill_folder;
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static status fail_spilling(ctx *cx) {
    return fail(cx, ERR_OUT_OF_DISK, NOWHERE,
                "The statement needs more memory than its limit, and cannot spill to %s: %m. "
                "hitherto.spillFolder names another folder.",
                spill_folder(cx));
}

/* Only a server's operator can choose the folder, so the access policy has no say. */
static status create(ctx *cx, temporary_file *target) {
    if (fault_is_due(cx)) return fail_spilling(cx);
    target->descriptor = open(spill_folder(cx), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    target->is_open = target->descriptor >= 0;
    return target->is_open ? OK : fail_spilling(cx);
}

status temporary_file_append(ctx *cx, temporary_file *target, str bytes) {
    if (!target->is_open) TRY(create(cx, target));
    for (size_t done = 0; done < bytes.size;) {
        if (fault_is_due(cx)) return fail_spilling(cx);
        ssize_t written = write(target->descriptor, bytes.data + done, bytes.size - done);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return fail_spilling(cx);
        done += (size_t)written;
        target->size += (size_t)written;
    }
    return OK;
}

status temporary_file_read(ctx *cx, const temporary_file *source, uint64_t offset, size_t size, void *out) {
    file opened = {.path = STR("a temporary file of spilled rows"), .descriptor = source->descriptor};
    return file_read(cx, &opened, offset, size, out);
}

void temporary_file_close(temporary_file *target) {
    if (target->is_open) (void)close(target->descriptor);
    *target = (temporary_file){0};
}

static int remove_entry(const char *path, const struct stat *details, int kind, struct FTW *place) {
    (void)details, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void *path) {
    (void)nftw(path, remove_entry, MAX_FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS);
}

status temporary_folder_create(ctx *cx, arena *scope, str *out) {
    str parent;
    TRY(path_make_absolute(cx, scope, str_of(spill_folder(cx)), &parent));
    TRY(str_format(scope, out, "%s/hitherto-XXXXXX", parent.data));
    if (!fault_is_due(cx) && mkdtemp((char *)out->data)) return arena_defer(scope, remove_folder, (char *)out->data);
    return fail(cx, ERR_OUT_OF_DISK, NOWHERE, "Cannot make a folder in %s: %m.", parent.data);
}
