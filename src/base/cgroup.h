/* cgroup.h: what a container allows this process. Each gives SIZE_MAX where there is no limit. */
#pragma once

#include <stddef.h>

size_t cgroup_memory_bytes(void);
size_t cgroup_cpu_count(void); /* rounded up */
