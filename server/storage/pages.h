/* Reads LMDB's trees straight from the file, and trusts nothing in it. LMDB itself checks neither
 * its pages nor the file's length, so damage there would end the process with a signal.
 *
 * This is the one place that knows LMDB's layout (its data version 1, on a 64-bit machine).
 * If the file is in use, the caller holds a reader throughout, so that no page is reused.
 * Threads: one at a time. Every call blocks, and after a fault does nothing. */
#pragma once

#include "base/slice.h"
#include "server/storage/fault.h"

/* As LMDB stores it. */
struct hf_tree {
    uint32_t padding; /* In the tree of free pages, the size of a page. */
    uint16_t flags;
    uint16_t depth;
    uint64_t page_counts[3];
    uint64_t entry_count;
    uint64_t root;
};

struct hf_pages {
    int fd; /* It may have O_DIRECT. */
    struct hf_fault *fault;
    uint64_t txn_id; /* Of the newest snapshot, which is the one that is read. */
    size_t page_size;
    uint64_t page_count;
    uint64_t file_page_count;
    struct hf_tree free_tree;
    struct hf_tree main_tree;
    uint64_t read_size;  /* Bytes so far. */
    unsigned char *seen; /* A bit for each page, if they are being counted. */
};

void hf_pages_open(struct hf_pages *pages, int fd, struct hf_fault *fault);
void hf_pages_close(struct hf_pages *pages);

/* What it is given is borrowed for the call. Returns false to stop the walk. */
typedef bool hf_pages_visitor(void *context, struct hf_slice key, struct hf_slice value);

/* Visits the entries that are not before `from`, in order. Returns true if it passed the last. */
bool hf_pages_walk(struct hf_pages *pages, const struct hf_tree *tree, struct hf_slice from,
                   hf_pages_visitor *visit, void *context);

/* Finds the named databases, all of which the file must have. */
void hf_pages_find_trees(struct hf_pages *pages, const char *const *sorted_names,
                         struct hf_tree *trees, size_t count);

/* Checks the list of free pages, and that it has every page that the file is too short for: LMDB
 * never writes one that a transaction took from the end and freed again. */
void hf_pages_check_free(struct hf_pages *pages);

/* Between these two, each tree is walked whole, once. Each page must then have had just one use. */
void hf_pages_begin_census(struct hf_pages *pages);
void hf_pages_end_census(struct hf_pages *pages);
