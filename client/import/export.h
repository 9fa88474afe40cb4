/* Reading a group's keys with ordinary commands, a page at a time. Threads: one at a time. */
#pragma once

#include "client/import/piece.h"

struct export_plan {
    struct hf_slice prefix;
    uint32_t databases; /* A bit for each. */
    uint32_t patience_ms;
    enum hf_status (*on_piece)(void *context, const struct piece *piece, struct hf_error *err);
    void *context;
};

enum hf_status export_run(struct hf_client *client, const struct export_plan *plan,
                          struct hf_error *err);
