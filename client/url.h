/* The syntax of holdfast://[[USER]:PASSWORD@]MEMBER,...[/][?NAME=VALUE&...]. Threads: any. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Its parts borrow from the text, and are still percent-encoded. */
struct hf_url {
    bool is_bare; /* It is only a list of members. */
    bool is_tls;  /* Its scheme is holdfasts. */
    struct hf_slice user;
    struct hf_slice password;
    struct hf_slice members;
    struct hf_slice parameters;
};

enum hf_status hf_url_split(struct hf_slice text, struct hf_url *url, struct hf_error *err);

/* Takes from *rest what precedes the first `separator`, or all of it. */
struct hf_slice hf_url_take(struct hf_slice *rest, char separator);

/* Decodes into `room`, which has `capacity` bytes, and sets *size. */
enum hf_status hf_url_decode(struct hf_slice text, char *room, size_t capacity, size_t *size,
                             struct hf_error *err);
