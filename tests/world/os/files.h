/* libc's calls on files, over the simulated disk. */
#pragma once

#include "os/machine.h"

/* Opens a file or directory for the running process, without a descriptor. `flags` are open()'s.
 * Returns NULL and sets errno if it cannot. */
struct node *files_open(int directory_fd, const char *path, int flags);
