/* A data directory's file of lost writes. Threads: one at a time. Every call blocks. */
#pragma once

#include "proto/lost.h"

/* Reads only the header. *count is 0 if there is no file, and after a failure. */
enum hf_status hf_lost_file_count(int dir_fd, uint64_t *count, struct hf_error *err);

/* Reads every record. HF_OK if there is no file. */
enum hf_status hf_lost_file_verify(int dir_fd, struct hf_error *err);

/* Durably adds records, which fit in the file, and sets *count to how many it then holds. The
 * oldest make room for them. Entries that are saved again, as after a crash, are held once. */
enum hf_status hf_lost_file_add(int dir_fd, struct hf_slice records, uint64_t *count,
                                struct hf_error *err);
