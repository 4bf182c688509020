/* access.h: the folders and brokers that a server's clients may reach. A NULL policy allows everything. */
#pragma once

#include "base/context.h"

#include <errno.h>
#include <sys/stat.h>

typedef struct allowed_folder {
    str written, resolved; /* both absolute, without a closing slash; the second is free of links */
    int descriptor;
} allowed_folder;

/* Zeroed allows nothing. Any thread may use it once it is filled in. */
typedef struct access_policy {
    LIST(allowed_folder) folders;
    str_list brokers; /* host:port */
} access_policy;

/* The folder must exist. It is held open until `scope` ends. */
MUST_USE status access_allow_folder(ctx *cx, arena *scope, access_policy *policy, str path);
MUST_USE status access_allow_brokers(arena *scope, access_policy *policy, str listed); /* with commas between */

/* These act as the system calls of the same names do, and set errno to ACCESS_REFUSED for a path that leads outside
 * the policy's folders, whether or not anything is there. */
enum { ACCESS_REFUSED = ENOKEY };
int access_open(const access_policy *policy, const char *path, int flags, mode_t mode);
int access_stat(const access_policy *policy, const char *path, struct stat *out);
char *access_realpath(const access_policy *policy, const char *path, char *out); /* of PATH_MAX bytes */
int access_mkdir(const access_policy *policy, const char *path, mode_t mode);
int access_unlink(const access_policy *policy, const char *path, int flags); /* 0 or AT_REMOVEDIR */
int access_rename(const access_policy *policy, const char *from, const char *to, unsigned flags);
int access_link(const access_policy *policy, const char *from, const char *to);

MUST_USE status fail_access(ctx *cx, str path);

bool access_allows_broker(const access_policy *policy, str host, unsigned port);

/* Refuses a list of host:port, with commas between, unless every one is allowed. */
MUST_USE status check_brokers(ctx *cx, str listed, span at);
