/* libc's calls on files, over the simulated disk. */
#pragma once

#include "os/machine.h"

/* What a descriptor of the running process leads to. */
struct node *node_of(int fd);

/* As openat(), without a descriptor. Returns NULL and sets errno if it fails. */
struct node *open_node(int directory_fd, const char *path, int flags);
