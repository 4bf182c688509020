/* cgroup.c: each limit is in one file under version 2 of the kernel's interface, and in others under version 1. */
#include "base/cgroup.h"

#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>

/* One of the numbers on the file's first line. No limit is spelt "max" or -1. */
static size_t read_limit(const char *path, size_t place) {
    FILE *file = fopen(path, "re");
    if (!file) return SIZE_MAX;
    char line[64], *next = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long number = 0;
    for (size_t i = 0; next && i <= place; i++)
        number = strtoll(next, &next, 10);
    return number > 0 ? (size_t)number : SIZE_MAX;
}

size_t cgroup_memory_bytes(void) {
    return size_min(read_limit("/sys/fs/cgroup/memory.max", 0),
                    read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", 0));
}

size_t cgroup_cpu_count(void) {
    size_t quota = read_limit("/sys/fs/cgroup/cpu.max", 0);
    if (quota != SIZE_MAX) return divide_up(quota, read_limit("/sys/fs/cgroup/cpu.max", 1));
    quota = read_limit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0);
    return quota == SIZE_MAX ? quota : divide_up(quota, read_limit("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0));
}
