/* Full copies of a store, for the targets that take one. As an input, a copy is its header and then
 * its frames without their checksums. */
#pragma once

#include "tests/fuzz/store.h"

/* Appends the copy that an input stands for. Bytes that make no frame go as they are. */
void fuzz_copy_seal(struct hf_slice input, struct hf_buffer *copy);

/* Appends, as an input, the copy of a store that has run those inline commands. */
void fuzz_copy_sample(struct hf_slice commands, struct hf_buffer *input);

/* Returns whether the store accepts it, in pieces that `random` picks. */
bool fuzz_copy_take_in(struct fixture *fixture, struct hf_slice copy, uint64_t random);

void fuzz_checkpoint(struct fixture *fixture);

/* Whatever a store has in its checkpoint, it can read and can pass on. */
void fuzz_copy_check_passed_on(struct fixture *first);
