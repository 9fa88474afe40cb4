/* Reads the values of a response, which is untrusted. Taking a value that is missing or of another
 * kind yields zeros and sets `malformed`, so a decoder checks once, at its end. Slices borrow from
 * the response. Threads: one at a time. */
#pragma once

#include <holdfast/client.h>

#include "proto/client.pb-c.h"

struct hf_values {
    Hf__Value *const *next;
    size_t left;
    bool malformed;
};

struct hf_values hf_values_of(const Hf__Response *response);

/* Takes the next value only if it is a null. */
bool hf_values_take_null(struct hf_values *values);

int64_t hf_values_take_integer(struct hf_values *values, int64_t lowest, int64_t highest);
struct hf_slice hf_values_take_bulk(struct hf_values *values);
struct hf_slice hf_values_take_simple(struct hf_values *values);
struct hf_slice hf_values_take_token(struct hf_values *values); /* Printable ASCII, no space. */
struct hf_version hf_values_take_version(struct hf_values *values);
void hf_values_take_word(struct hf_values *values, const char *word);

/* Returns the number of elements, which is never more than the values left. */
size_t hf_values_take_array(struct hf_values *values);
void hf_values_take_array_of(struct hf_values *values, size_t count);

/* Returns the number of pairs. */
size_t hf_values_take_map(struct hf_values *values);

/* Passes over one value of any kind, with all that it contains. */
void hf_values_skip(struct hf_values *values);

/* Replaces all but printable ASCII in a member's text with '?', and returns it. */
const char *hf_tame_text(char *text);

/* Whether every value was as expected, and none is left. */
bool hf_values_end(const struct hf_values *values);
