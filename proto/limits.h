/* Limits that clients, members and files all rely on. */
#pragma once

#include "base/check.h"

#define HF_KEY_LIMIT (16 * HF_KIB)
#define HF_VALUE_LIMIT (16 * HF_MIB)    /* --max-value may lower it. */
#define HF_REQUEST_LIMIT (32 * HF_MIB)  /* One request, as it is sent. */
#define HF_WORD_LIMIT ((size_t)1 << 18) /* Words in one request, the command's name included. */
#define HF_REPLY_LIMIT (64 * HF_MIB)    /* One reply, as it is sent. */
#define HF_EFFECTS_LIMIT (64 * HF_MIB)  /* What one request changes, as the log holds it. */
#define HF_PAYLOAD_LIMIT (HF_EFFECTS_LIMIT + HF_REPLY_LIMIT + HF_KIB) /* One log entry. */

/* The name of a channel, which may be a key after the prefix of a keyspace event. */
#define HF_CHANNEL_LIMIT (HF_KEY_LIMIT + 64)

/* One request or frame from a connection that has yet to log in. */
#define HF_STRANGER_LIMIT (16 * HF_KIB)

/* A tagged write's answer is kept up to this size, for a tag that expires within this time. */
#define HF_KEPT_REPLY_LIMIT (64 * HF_KIB)
#define HF_TAG_LIFE_LIMIT_MS UINT64_C(7200000)

#define HF_WAIT_LIMIT_MS UINT64_C(3600000) /* How long one command may be asked to wait. */

enum {
    HF_LANE_SIZE = 16,
    HF_DATABASE_COUNT = 16,
    HF_MEMBER_LIMIT = 15,
    HF_NAME_SIZE = 64, /* Of a member's id or a group's name, with its NUL. */
};
