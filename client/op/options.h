/* Reads option structs from callers that were compiled against any release. Threads: any. */
#pragma once

#include <holdfast/client.h>

#define HF_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))

/* Each fills *options from `given`, which may be NULL, with 0 in the fields that it lacks.
 * HF_INCOMPATIBLE if it sets a field that this release does not have. */
enum hf_status hf_client_options_read(const struct hf_client_options *given,
                                      struct hf_client_options *options, struct hf_error *err);
enum hf_status hf_call_options_read(const struct hf_call_options *given,
                                    struct hf_call_options *options, struct hf_error *err);
enum hf_status hf_write_options_read(const struct hf_write_options *given,
                                     struct hf_write_options *options, struct hf_error *err);
