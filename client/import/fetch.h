/* Reads keys from the source, in pipelines, and tells the mirror what it found. It asks for their
 * types and sizes first, so that it never reads a string that it cannot store, nor much at once.
 * It sends only commands that read. Threads: the target's. */
#pragma once

#include "client/import/mirror.h"
#include "client/import/source.h"

struct fetcher {
    struct source *source;
    struct mirror *mirror;
    struct contents contents;
    bool checks_field_deadlines;
    bool expects_strings;  /* Going by the keys before. */
    uint64_t element_size; /* About, going by the collections before; 0 at first. */
};

enum fetch_choice {
    FETCH_REPORTED, /* Every key, since each has changed. */
    FETCH_UNREAD,   /* Those that this pass has not read yet. */
    FETCH_MISSED,   /* Of those, the ones that an earlier pass did read. */
};

/* After a failure of the source, the mirror has heard only of the keys that were read whole. */
void fetch_keys(struct fetcher *fetcher, unsigned database, const struct key_list *keys,
                enum fetch_choice choice);
