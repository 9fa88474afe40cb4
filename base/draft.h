/* A file that a user has named, while it is written: it has a temporary name beside that one, and
 * is private to its owner. Threads: one at a time; every call blocks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct hf_draft {
    int fd; /* For reading and writing. */
    const char *path;
    struct hf_buffer temporary;
};

/* Refuses a `path` that names anything but a regular file or nothing. It must outlive the draft,
 * which on HF_OK the caller ends. */
enum hf_status hf_draft_begin(struct hf_draft *draft, const char *path, struct hf_error *err);

/* With HF_OK, the draft durably takes the name; otherwise it is removed. Returns the outcome. */
enum hf_status hf_draft_end(struct hf_draft *draft, enum hf_status status, struct hf_error *err);
