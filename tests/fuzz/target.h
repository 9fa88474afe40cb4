/* A fuzz target: a parser, the properties that it must have for every input, and some good inputs.
 * A broken property is a failed HF_ASSERT. Threads: one. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct fuzz_target {
    const char *name;
    unsigned brief_runs; /* About a second's worth. */

    /* What lasts from one input to the next, and is passed as `state`. Both may be NULL. */
    void *(*open)(void);
    void (*close)(void *state);

    /* Adds seeds, each as hf_put_sized() writes it. */
    void (*sow)(void *state, struct hf_buffer *seeds);

    /* Returns whether the parser accepted the input, as it must every seed. */
    bool (*run)(void *state, struct hf_slice input);
};

/* Every target, from 0 until it returns NULL. */
const struct fuzz_target *fuzz_target_at(size_t index);

/* Adds the bytes as a seed, and frees them. */
void fuzz_sow(struct hf_buffer *seeds, struct hf_buffer *bytes);
void fuzz_sow_texts(struct hf_buffer *seeds, const char *const *texts, size_t count);

/* Both make a copy with no room behind it, so that AddressSanitizer sees any read past its end.
 * The caller frees it. */
char *fuzz_copy(struct hf_slice bytes);
char *fuzz_copy_as_text(struct hf_slice bytes);

/* A file in memory that holds the bytes, at its start. The caller closes it. */
int fuzz_file_of(struct hf_slice bytes);

/* Takes `size` bytes, or all that are left. */
struct hf_slice fuzz_take_up_to(struct hf_slice *rest, size_t size);

/* Takes the next piece of a stream. A *random of 0 gives single bytes. */
struct hf_slice fuzz_take_piece(struct hf_slice *rest, uint64_t *random);

/* A refusal has a message, which is one line whatever it quotes. */
void fuzz_check_message(const struct hf_error *err);

extern const struct fuzz_target fuzz_backup;
extern const struct fuzz_target fuzz_commands;
extern const struct fuzz_target fuzz_copy_in;
extern const struct fuzz_target fuzz_core;
extern const struct fuzz_target fuzz_effects;
extern const struct fuzz_target fuzz_entries;
extern const struct fuzz_target fuzz_files;
extern const struct fuzz_target fuzz_frames;
extern const struct fuzz_target fuzz_handshake;
extern const struct fuzz_target fuzz_join;
extern const struct fuzz_target fuzz_import;
extern const struct fuzz_target fuzz_json_lines;
extern const struct fuzz_target fuzz_log;
extern const struct fuzz_target fuzz_lost;
extern const struct fuzz_target fuzz_native;
extern const struct fuzz_target fuzz_pages;
extern const struct fuzz_target fuzz_records;
extern const struct fuzz_target fuzz_replies;
extern const struct fuzz_target fuzz_requests;
extern const struct fuzz_target fuzz_resp;
extern const struct fuzz_target fuzz_restore;
extern const struct fuzz_target fuzz_tallies;
extern const struct fuzz_target fuzz_text;
extern const struct fuzz_target fuzz_url;
