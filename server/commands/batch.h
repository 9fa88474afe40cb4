/* What dispatch needs to know of HF.BATCH's words. Private to this folder. Threads: any. */
#pragma once

#include "server/commands/words.h"

/* As hf_command_next_id(). The words need not be a good batch. */
size_t hf_batch_next_id(struct hf_words batch, size_t *place);
