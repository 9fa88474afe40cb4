/* Words for the group, each as hf_put_sized() writes it. A zeroed list is empty. Its owner bounds
 * it, and frees `bytes`. */
#pragma once

#include "base/buffer.h"

struct words {
    struct hf_buffer bytes;
    size_t count;
};

void words_add(struct words *words, struct hf_slice word);
void words_add_number(struct words *words, uint64_t number);
void words_append(struct words *words, const struct words *more);
void words_add_step(struct words *batch, const struct words *command); /* As HF.BATCH takes it. */
void words_clear(struct words *words);
