/* A session's id, and the digest that stands for it everywhere else. Whoever asks for a session
 * draws the id: libholdfast, or the member that holds a Redis client's connection. Only the digest
 * travels on, so no file ever holds an id, and no other member
 * is sent one in a command that is well formed. Threads: any. */
#pragma once

#include "base/slice.h"

enum {
    HF_SESSION_ID_LENGTH = 48, /* 192 random bits, in lower-case hexadecimal. */
    HF_DIGEST_SIZE = 24,       /* The start of the SHA-256 of that text. */
};

struct hf_digest {
    char bytes[HF_DIGEST_SIZE];
};

/* `id` ends with a NUL. */
void hf_session_id_draw(char id[HF_SESSION_ID_LENGTH + 1]);

/* The word that stands for `id` in a command, kept in `room`. It is empty, which names no session,
 * if no id could be that long or short. */
struct hf_slice hf_session_id_digest(struct hf_slice id, struct hf_digest *room);
