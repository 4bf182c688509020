/* access.c: keeps paths inside the allowed folders.
 * Method:    `.` and `..` are first taken out of the text, as Hadoop's paths do. What is left must start with an
 *            allowed folder, and the kernel opens the rest beneath that folder's descriptor.
 * Invariant: no path is checked and then opened, so a link that changes in between gains nothing. */
#include "base/access.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEFAULT_BROKER_PORT = 9092 };

static int refuse(int reason) {
    errno = reason;
    return -1;
}

/* Gives an absolute path without `.`, `..` or a closing slash. The root is empty. */
static int normalise(const char *path, char out[PATH_MAX]) {
    if (!*path) return refuse(ENOENT);
    out[0] = '\0';
    if (*path != '/' && !getcwd(out, PATH_MAX)) return -1;
    size_t size = strcmp(out, "/") == 0 ? 0 : strlen(out);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        str part = {path, length};
        if (length == 0 || str_is(part, ".")) continue;
        if (str_is(part, "..")) {
            const char *slash = memrchr(out, '/', size);
            size = slash ? (size_t)(slash - out) : 0;
            continue;
        }
        if (length + 2 > PATH_MAX - size) return refuse(ENAMETOOLONG);
        out[size] = '/';
        memcpy(out + size + 1, path, length);
        size += length + 1;
    }
    out[size] = '\0';
    return 0;
}

static const char *path_within(const char *path, str folder) {
    if (strncmp(path, folder.data, folder.size) != 0) return NULL;
    if (path[folder.size] == '\0') return ".";
    return path[folder.size] == '/' ? path + folder.size + 1 : NULL;
}

/* Fails with EXDEV if the path starts in an allowed folder, and a link leaves it or is absolute. */
static int open_beneath(const access_policy *policy, const char *path, int flags, mode_t mode) {
    int reason = ACCESS_REFUSED;
    for (size_t i = 0; i < policy->folders.count; i++) {
        const allowed_folder *folder = &policy->folders.items[i];
        const char *rest = path_within(path, folder->resolved);
        if (!rest) rest = path_within(path, folder->written);
        if (!rest) continue;
        struct open_how how = {(unsigned)flags, flags & O_CREAT ? mode : 0, RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
        long opened;
        do
            opened = syscall(SYS_openat2, folder->descriptor, rest, &how, sizeof how);
        while (opened < 0 && errno == EAGAIN && !(flags & O_NONBLOCK)); /* a rename raced with a link's `..` */
        if (opened >= 0 || errno != EXDEV) return (int)opened;
        reason = EXDEV;
    }
    return refuse(reason);
}

static int open_normalised(const access_policy *policy, const char *path, int flags, mode_t mode) {
    int opened = open_beneath(policy, path, flags, mode);
    if (opened >= 0 || errno != EXDEV) return opened;
    char resolved[PATH_MAX];
    if (!realpath(path, resolved)) return refuse(ACCESS_REFUSED);
    opened = open_beneath(policy, resolved, flags, mode);
    return opened < 0 && errno == EXDEV ? refuse(ACCESS_REFUSED) : opened;
}

/* A name in a folder that is held open. */
typedef struct entry {
    int folder;
    const char *name;
    char path[PATH_MAX];
} entry;

static bool entry_open(const access_policy *policy, const char *path, entry *out) {
    out->folder = AT_FDCWD;
    out->name = path;
    if (!policy) return true;
    if (normalise(path, out->path) != 0) return false;
    char *slash = strrchr(out->path, '/');
    if (!slash) return refuse(ACCESS_REFUSED) == 0;
    *slash = '\0';
    out->name = slash + 1;
    out->folder = open_normalised(policy, out->path, O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
    return out->folder >= 0;
}

/* Passes on the outcome of a call, and its errno. */
static int close_after(int descriptor, int outcome) {
    int reason = errno;
    if (descriptor >= 0) (void)close(descriptor);
    errno = reason;
    return outcome;
}

int access_open(const access_policy *policy, const char *path, int flags, mode_t mode) {
    if (!policy) return open(path, flags, mode);
    entry place;
    if (!(flags & O_CREAT))
        return normalise(path, place.path) == 0 ? open_normalised(policy, place.path, flags, mode) : -1;
    if (!entry_open(policy, path, &place)) return -1;
    return close_after(place.folder, openat(place.folder, place.name, flags | O_NOFOLLOW, mode));
}

int access_stat(const access_policy *policy, const char *path, struct stat *out) {
    if (!policy) return stat(path, out);
    int opened = access_open(policy, path, O_PATH | O_CLOEXEC, 0);
    return opened < 0 ? -1 : close_after(opened, fstat(opened, out));
}

char *access_realpath(const access_policy *policy, const char *path, char *out) {
    if (!policy) return realpath(path, out);
    char normal[PATH_MAX];
    struct stat facts;
    return access_stat(policy, path, &facts) == 0 && normalise(path, normal) == 0 ? realpath(normal, out) : NULL;
}

int access_mkdir(const access_policy *policy, const char *path, mode_t mode) {
    struct stat facts;
    if (policy && access_stat(policy, path, &facts) == 0) return refuse(EEXIST); /* such as an allowed folder */
    entry place;
    if (!entry_open(policy, path, &place)) return -1;
    return close_after(place.folder, mkdirat(place.folder, place.name, mode));
}

int access_unlink(const access_policy *policy, const char *path, int flags) {
    entry place;
    if (!entry_open(policy, path, &place)) return -1;
    return close_after(place.folder, unlinkat(place.folder, place.name, flags));
}

typedef int (*naming_call)(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);

static int give_name(const access_policy *policy, naming_call call, const char *from, const char *to, unsigned flags) {
    entry source, target;
    if (!entry_open(policy, from, &source)) return -1;
    if (!entry_open(policy, to, &target)) return close_after(source.folder, -1);
    int outcome = call(source.folder, source.name, target.folder, target.name, flags);
    return close_after(source.folder, close_after(target.folder, outcome));
}

int access_rename(const access_policy *policy, const char *from, const char *to, unsigned flags) {
    return give_name(policy, renameat2, from, to, flags);
}

static int link_at(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    return linkat(from_folder, from, to_folder, to, (int)flags);
}

int access_link(const access_policy *policy, const char *from, const char *to) {
    return give_name(policy, link_at, from, to, 0);
}

status fail_access(ctx *cx, str path) {
    return fail(cx, ERR_ACCESS_DENIED, NOWHERE,
                "%.*s is outside the warehouse and the folders that the server was given with --allow-dir.",
                STR_ARGS(path));
}

static void close_folder(void *descriptor) {
    (void)close(*(const int *)descriptor);
}

status access_allow_folder(ctx *cx, arena *scope, access_policy *policy, str path) {
    char written[PATH_MAX], resolved[PATH_MAX];
    int *descriptor;
    TRY(str_copy(scope, path, &path));
    TRY(NEW(scope, descriptor, 1));
    bool is_found = normalise(path.data, written) == 0 && realpath(path.data, resolved);
    *descriptor = is_found ? open(resolved, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*descriptor < 0) return fail(cx, ERR_PATH_NOT_FOUND, NOWHERE, "Cannot use the folder %s: %m.", path.data);
    TRY(arena_defer(scope, close_folder, descriptor));
    allowed_folder added = {.descriptor = *descriptor};
    TRY(str_copy(scope, str_of(written), &added.written));
    TRY(str_copy(scope, str_of(strcmp(resolved, "/") == 0 ? "" : resolved), &added.resolved));
    return PUSH(scope, &policy->folders, added);
}

/* Takes the next of a list's addresses, which librdkafka parts with commas or spaces. */
static bool take_address(str *listed, str *out) {
    size_t start = 0;
    while (start < listed->size && (listed->data[start] == ',' || listed->data[start] == ' '))
        start++;
    size_t end = start;
    while (end < listed->size && listed->data[end] != ',' && listed->data[end] != ' ')
        end++;
    *out = str_slice(*listed, start, end);
    *listed = str_slice(*listed, end, listed->size);
    return out->size > 0;
}

/* "protocol://host:port", where only the host is needed, and an IPv6 host is in brackets. */
static str split_address(str address, unsigned *port) {
    const char *protocol_end = memmem(address.data, address.size, "://", 3);
    if (protocol_end) address = str_slice(address, (size_t)(protocol_end - address.data) + 3, address.size);
    size_t digits = address.size;
    while (digits > 0 && ascii_is_digit(address.data[digits - 1]))
        digits--;
    *port = DEFAULT_BROKER_PORT;
    if (digits > 0 && digits < address.size && address.size - digits <= 5 && address.data[digits - 1] == ':') {
        *port = 0;
        for (size_t i = digits; i < address.size; i++)
            *port = *port * 10 + (unsigned)(address.data[i] - '0');
        address.size = digits - 1;
    }
    bool has_brackets = address.size > 2 && address.data[0] == '[' && address.data[address.size - 1] == ']';
    return has_brackets ? str_slice(address, 1, address.size - 1) : address;
}

status access_allow_brokers(arena *scope, access_policy *policy, str listed) {
    for (str address; take_address(&listed, &address);) {
        TRY(str_copy(scope, address, &address));
        TRY(PUSH(scope, &policy->brokers, address));
    }
    return OK;
}

bool access_allows_broker(const access_policy *policy, str host, unsigned port) {
    if (!policy) return true;
    for (size_t i = 0; i < policy->brokers.count; i++) {
        unsigned allowed_port;
        str allowed_host = split_address(policy->brokers.items[i], &allowed_port);
        if (allowed_port == port && str_same_name(allowed_host, host)) return true;
    }
    return false;
}

status check_brokers(ctx *cx, str listed, span at) {
    for (str address; take_address(&listed, &address);) {
        unsigned port;
        str host = split_address(address, &port);
        if (!access_allows_broker(cx->runtime->access, host, port))
            return fail(cx, ERR_ACCESS_DENIED, at, "The server was not given the broker %.*s with --allow-broker.",
                        STR_ARGS(address));
    }
    return OK;
}
