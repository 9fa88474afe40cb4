/* The ids of the benchmark's sessions, by number. The server draws them, so a file carries them
 * from the run that creates the sessions to the runs that view them. Threads: one at a time. */
#pragma once

#include "base/buffer.h"
#include "proto/session_id.h"

/* A zeroed one is empty. */
struct hf_load_ids {
    struct hf_buffer file; /* A line that gives the format, then the ids back to back. */
};

/* Either is called once, on an empty one. */
void hf_load_ids_make_room(struct hf_load_ids *ids, uint64_t count);
enum hf_status hf_load_ids_read(struct hf_load_ids *ids, const char *path, uint64_t count,
                                struct hf_error *err);

enum hf_status hf_load_ids_write(const struct hf_load_ids *ids, const char *path,
                                 struct hf_error *err);
void hf_load_ids_free(struct hf_load_ids *ids);

/* The HF_SESSION_ID_LENGTH bytes of one id, to read or to fill. */
char *hf_load_id(const struct hf_load_ids *ids, uint64_t number);
