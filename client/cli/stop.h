/* Ctrl-C and SIGTERM, for a command that has something to finish first. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* The first signal makes *stop_fd readable, and the next ends the process. Call it before there are
 * other threads, which inherit the mask. The descriptor and its thread last as long as the process.
 */
enum hf_status listen_for_stop(int *stop_fd, struct hf_error *err);
bool is_stop_asked(int stop_fd);
