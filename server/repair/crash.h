/* Damage to LMDB's own pages can end the process with a signal before the scrub has found it. Such
 * an end leaves a note in the store's directory, and the next start then verifies the whole store.
 * Threads: the main one. */
#pragma once

#include "server/config/data_dir.h"

/* Once in a process. `dir` stays open until it exits. */
void hf_crash_watch(const struct hf_data_dir *dir);

/* Before the store is opened. Does nothing unless there is a note, which HF_OK removes. */
enum hf_status hf_crash_review(const struct hf_data_dir *dir, struct hf_error *err);
