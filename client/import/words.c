#include "client/import/words.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"

void words_add(struct words *words, struct hf_slice word)
{
    hf_put_sized(&words->bytes, word);
    words->count++;
}

void words_add_number(struct words *words, uint64_t number)
{
    char text[sizeof("18446744073709551615")];
    words_add(words, hf_slice_of(text, (size_t)snprintf(text, sizeof(text), "%" PRIu64, number)));
}

void words_append(struct words *words, const struct words *more)
{
    hf_buffer_append(&words->bytes, hf_buffer_view(&more->bytes));
    words->count += more->count;
}

void words_add_step(struct words *batch, const struct words *command)
{
    words_add_number(batch, command->count);
    words_append(batch, command);
}

void words_clear(struct words *words)
{
    hf_buffer_clear(&words->bytes);
    words->count = 0;
}
