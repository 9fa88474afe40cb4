/* What the commands on hashes and sets share. Private to this folder. A function that returns false
 * has written the error. */
#pragma once

#include "server/commands/call.h"
#include "server/storage/collection.h"

enum {
    /* Up to this size, Redis keeps a set of integers in their order, and scans it whole. */
    HF_INTEGER_SET_LIMIT = 512
};

/* Elements that are borrowed from the transaction. A zeroed one is empty. */
struct hf_gathering {
    struct hf_element *at;
    size_t count;
    size_t capacity;
};

void hf_gathering_add(struct hf_gathering *gathering, struct hf_element element);
void hf_gathering_free(struct hf_gathering *gathering);

/* Whether their names would make such a set of integers. */
bool hf_gathering_is_integer_set(const struct hf_gathering *gathering);

/* Opens the key at word `at`. */
bool hf_call_open(struct hf_call *call, size_t at, enum hf_type type,
                  struct hf_collection *collection);

bool hf_check_name_size(struct hf_call *call, struct hf_slice name);

/* The condition of a loop over elements: the call has not failed, and there is time left. `step`
 * counts from 0, so that the clock is seldom read. */
bool hf_elements_go_on(struct hf_call *call, size_t step);
void hf_reply_too_many_elements(struct hf_call *call);

/* Adds every element. */
bool hf_gather_all(struct hf_call *call, const struct hf_collection *collection, bool wants_values,
                   struct hf_gathering *gathering);

/* Puts a collection of these elements, which are not none, in place of whatever the key holds. It
 * has the type and the deadline of `like`. */
void hf_store_gathering(struct hf_call *call, unsigned database, struct hf_slice key,
                        const struct hf_item *like, const struct hf_gathering *gathering);

/* Both write bulks, and the second may change the order of the gathering. */
void hf_reply_elements(struct hf_reply *reply, const struct hf_gathering *gathering,
                       bool with_names, bool with_values);
void hf_reply_members(struct hf_reply *reply, struct hf_gathering *gathering);

/* Closes the collection at word `at`, from which elements were taken, and tells of `event`. */
void hf_close_after_removal(struct hf_call *call, size_t at, struct hf_collection *collection,
                            const char *event);

/* HDEL and SREM, HEXISTS and SISMEMBER, HLEN and SCARD. */
void hf_remove_elements(struct hf_call *call, enum hf_type type, const char *event);
void hf_test_element(struct hf_call *call, enum hf_type type);
void hf_count_elements(struct hf_call *call, enum hf_type type);
