/* The native protocol's side of replies: values and errors as the fields of a Response. Protobuf
 * fields may be concatenated, so a reply is written value by value, on any member, and gains its id
 * and its frame when it leaves. Threads: any. */
#pragma once

#include "base/address.h"
#include "proto/client.pb-c.h"
#include "server/commands/reply.h"
#include "server/member/member.h"

extern const struct hf_encoder hf_native_encoder;

/* Each adds a field to an error. */
void hf_native_add_retry_after(struct hf_buffer *reply, uint32_t retry_after_ms);
void hf_native_add_time(struct hf_buffer *reply, uint64_t time_ms);

/* `primary` is NULL unless another member is the primary. Unless `members_of` is NULL, the
 * response has the addresses of its peers. */
void hf_native_put_response(struct hf_buffer *out, uint64_t id, const struct hf_address *primary,
                            const struct hf_member *members_of, struct hf_slice reply);
void hf_native_put_waiting(struct hf_buffer *out, uint64_t id);
