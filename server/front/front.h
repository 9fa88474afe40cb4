/* The member's port and its clients: accepting connections, serving them fairly within each pass
 * of the loop, and both ends of forwarding. Threads: the loop's. */
#pragma once

#include "server/member/member.h"

struct hf_front;
struct hf_readiness;
struct hf_vitals;

/* Claims the port, which is quick and the likeliest thing to fail, before the member recovers.
 * `config` must outlive the front. Whatever the status, the caller ends *opened with
 * hf_front_stop() and, once the loop has run dry, hf_front_free(). */
enum hf_status hf_front_open(uv_loop_t *loop, const struct hf_config *config,
                             struct hf_front **opened, struct hf_error *err);

/* Becomes the member's observer. Call before the loop runs. */
void hf_front_attach(struct hf_front *front, struct hf_member *member);

/* Call between the two ends of the member's pass. Returns when the next pass is due; 0 for at once.
 */
uint64_t hf_front_serve(struct hf_front *front);

/* As hf_drain(). */
size_t hf_front_drain(struct hf_front *front, uint64_t since_us);

/* For those who watch the member, after hf_front_serve(). The first is borrowed for a pass. */
const struct hf_readiness *hf_front_readiness(struct hf_front *front);
void hf_front_take_vitals(struct hf_front *front, struct hf_vitals *vitals);

/* Call after the config's secrets have changed. */
void hf_front_review_secrets(struct hf_front *front);

void hf_front_stop(struct hf_front *front);
void hf_front_free(struct hf_front *front);
