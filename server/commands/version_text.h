/* A version is the position of the entry that wrote something, as text: "EPOCH.INDEX".
 * Private to this folder. */
#pragma once

#include <inttypes.h>

#include "server/commands/command.h"

#define HF_VERSION_FORMAT "%" PRIu64 ".%" PRIu64

/* Writes the error if it returns false. */
bool hf_read_version(struct hf_call *call, struct hf_slice text, struct hf_position *version);

void hf_reply_version(struct hf_reply *reply, struct hf_position version);
