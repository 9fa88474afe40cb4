/* Tests against a real group, whose state is a caller. */
#pragma once

#include "tests/client_sessions/caller.h"

#define HOUR_MS UINT64_C(3600000)

/* live_compute.c */
void a_value_is_computed_once_and_then_read(void **state);
void a_stale_value_serves_while_one_caller_renews_it(void **state);
void a_failed_computation_passes_the_turn_on(void **state);
void a_computer_that_dies_is_replaced(void **state);
void a_slow_computer_overwrites_nothing(void **state);
void a_plain_write_beats_a_computation(void **state);
void a_waiter_without_a_connection_does_not_compute(void **state);
void a_value_that_does_not_fit_is_still_given(void **state);
void stampede(void **state);

/* live_flood.c */
void flood(void **state);

/* live_queues.c */
void a_message_is_delivered_until_it_is_acknowledged(void **state);
void messages_go_in_batches_and_in_order(void **state);
void dead_letters_are_seen_and_redriven(void **state);
void a_checkout_is_all_or_none(void **state);
void a_killed_primary_repeats_no_put_take_or_grant(void **state);
