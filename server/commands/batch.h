/* What dispatch needs to know of HF.BATCH's words. Private to this folder. Threads: any. */
#pragma once

#include "server/commands/words.h"

/* Reads the command whose word count is at *at, and moves *at past it; or returns false. */
bool hf_batch_split(struct hf_words batch, size_t *at, struct hf_words *words);

/* As hf_command_next_id(). The words need not be a good batch. */
size_t hf_batch_next_id(struct hf_words batch, size_t *place);
