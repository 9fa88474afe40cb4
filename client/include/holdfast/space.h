/* Spaces: key prefixes with a policy, which the group stores. Include <holdfast/holdfast.h>, whose
 * rules for deadlines, failures, options, ownership and threads hold here too.
 *
 * Limits, past which a call is HF_TOO_LARGE: 64 spaces, 256 bytes in a prefix, and ten years. */
#ifndef HOLDFAST_SPACE_H
#define HOLDFAST_SPACE_H

#include <holdfast/async.h>
#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum hf_eviction {
    HF_EVICT_UNKNOWN = 0, /* In a result: it is newer than this library. */
    HF_EVICT_NONE = 1,
    HF_EVICT_LRU = 2,
    HF_EVICT_LFU = 3,
    HF_EVICT_RANDOM = 4
};

/* "none", "lru", "lfu", "random" or "unknown". The second ignores letter case. */
const char *hf_eviction_to_text(enum hf_eviction eviction);
bool hf_eviction_from_text(struct hf_slice text, enum hf_eviction *eviction);

/* 0 leaves a setting as it is, and HF_OFF turns it off. A new space has all of them off. */
struct hf_space_options {
    uint32_t size;
    uint32_t timeout_ms;
    uint64_t max_data;        /* Bytes. A write past them evicts, or is HF_FULL. */
    uint64_t evict;           /* An enum hf_eviction. */
    uint64_t ttl_ms;          /* For a key that is written without one. */
    uint64_t final_delete_ms; /* For so long, a write that would bring a key back is dropped. */
    uint64_t slack_ms;        /* A renewal goes so much further, so that few need logging. */
};

struct hf_space {
    struct hf_slice prefix; /* Followed by a NUL. */
    enum hf_eviction evict;
    bool is_measuring; /* `key_count` and `data_size` still lack keys that are older than it. */
    uint64_t max_data; /* These four are 0 when they are off. */
    uint64_t ttl_ms;
    uint64_t final_delete_ms;
    uint64_t slack_ms;
    uint64_t key_count;
    uint64_t data_size;
    uint64_t evicted_count; /* Keys, since the space was made. */
    uint64_t dropped_count; /* Late saves, likewise. */
};

struct hf_space_list {
    const struct hf_space *const *at; /* In order of prefix. */
    size_t count;
};

/* Makes the space, or changes it. */
enum hf_status hf_space_set(struct hf_client *client, struct hf_slice prefix,
                            const struct hf_space_options *options, struct hf_error *err);

/* Its keys stay. HF_NOT_FOUND if there is no such space. */
enum hf_status hf_space_remove(struct hf_client *client, struct hf_slice prefix,
                               const struct hf_call_options *options, struct hf_error *err);

enum hf_status hf_space_list(struct hf_client *client, const struct hf_call_options *options,
                             struct hf_space_list **list, struct hf_error *err);
void hf_space_list_free(struct hf_space_list *list);

/* ---- The same calls as ops, for a libuv loop: see async.h ---- */

struct hf_op *hf_space_set_op(struct hf_slice prefix, const struct hf_space_options *options);
struct hf_op *hf_space_remove_op(struct hf_slice prefix, const struct hf_call_options *options);
struct hf_op *hf_space_list_op(const struct hf_call_options *options, struct hf_space_list **list);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
