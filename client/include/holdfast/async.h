/* Calls on a libuv loop. Include <holdfast/holdfast.h>.
 *
 * Every blocking call hf_NAME(client, ARGUMENTS, err) has a constructor hf_NAME_op(ARGUMENTS) that
 * makes the same call as an op, for hf_op_start():
 *
 *   hf_op_start(async, hf_get_op(key, NULL, &request->record), on_record, request, &err);
 *
 * A constructor copies its inputs and never returns NULL: a bad argument is reported when the op is
 * started. Results arrive through the same pointers as in the blocking call, at any time up to the
 * callback, so what they point to must last until then.
 *
 * Order. Calls that are under way together have none: a retry can take one past another. A call
 * that is started from another's callback, or later, comes after it.
 *
 * Threads. An hf_async and its ops belong to the loop's thread. One client may serve many loops
 * and blocking calls at once. */
#ifndef HOLDFAST_ASYNC_H
#define HOLDFAST_ASYNC_H

#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct uv_loop_s;

/* A client's connections on one loop. It keeps the loop alive only while calls are under way. */
struct hf_async;

/* One call, used once. */
struct hf_op;

struct hf_async_options {
    uint32_t size;
    uint32_t call_limit; /* Calls under way or queued. The default is 10,000. */
    uint64_t byte_limit; /* The size of their requests together. The default is 256 MiB. */
};

/* Host names are looked up in libuv's pool of threads, which the whole process shares. */
enum hf_status hf_async_open(struct hf_client *client, struct uv_loop_s *loop,
                             const struct hf_async_options *options, struct hf_async **async,
                             struct hf_error *err);

/* Cancels every call; their callbacks still come. A callback may call it. The client may be closed
 * once this has returned and every call has called back, or in the last callback. As with any libuv
 * handle, the memory is released as the loop runs on. */
void hf_async_close(struct hf_async *async);

/* `err` is borrowed, and says something unless `status` is HF_OK. */
typedef void hf_op_callback(void *context, enum hf_status status, const struct hf_error *err);

/* Takes the op, whatever it returns. After HF_OK, `callback` is called exactly once, from the loop
 * and never from inside a call of yours; the op ends as it is called. Otherwise it is not called
 * and nothing was sent: an argument was bad, or HF_REFUSED says that the async is full. */
enum hf_status hf_op_start(struct hf_async *async, struct hf_op *op, hf_op_callback *callback,
                           void *context, struct hf_error *err);

/* For an op that was started and has not called back. It soon does: with HF_CANCELLED, with
 * HF_OUTCOME_UNKNOWN if it is a write that may have applied, or with an answer that came first. */
void hf_op_cancel(struct hf_op *op);

/* Takes the op, and runs it as a blocking call. */
enum hf_status hf_op_run(struct hf_client *client, struct hf_op *op, struct hf_error *err);

/* For an op that will be neither started nor run. */
void hf_op_free(struct hf_op *op);

/* ---- The calls of client.h ---- */

struct hf_op *hf_ping_op(const struct hf_call_options *options);

struct hf_op *hf_get_op(struct hf_slice key, const struct hf_call_options *options,
                        struct hf_record **record);
struct hf_op *hf_set_op(struct hf_slice key, struct hf_slice value,
                        const struct hf_write_options *options, struct hf_version *version);
struct hf_op *hf_compare_and_swap_op(struct hf_slice key, struct hf_version expected,
                                     struct hf_slice value, const struct hf_write_options *options,
                                     struct hf_version *version);
struct hf_op *hf_delete_op(struct hf_slice key, const struct hf_write_options *options);
struct hf_op *hf_increment_op(struct hf_slice key, int64_t delta,
                              const struct hf_write_options *options, int64_t *sum);
struct hf_op *hf_ttl_op(struct hf_slice key, const struct hf_call_options *options,
                        int64_t *ttl_ms);
struct hf_op *hf_expire_op(struct hf_slice key, uint64_t ttl_ms,
                           const struct hf_call_options *options);
struct hf_op *hf_persist_op(struct hf_slice key, const struct hf_call_options *options);

struct hf_op *hf_scan_op(struct hf_slice prefix, struct hf_slice place, size_t count,
                         const struct hf_call_options *options, struct hf_key_page **page);

struct hf_op *hf_batch_run_op(const struct hf_batch *batch, const struct hf_call_options *options,
                              struct hf_batch_results **results);

struct hf_op *hf_group_status_op(const struct hf_call_options *options,
                                 struct hf_group_report **report);
struct hf_op *hf_failover_op(const char *to, const struct hf_call_options *options,
                             struct hf_group_report **report);
struct hf_op *hf_remove_member_op(const char *id, const struct hf_call_options *options,
                                  struct hf_group_report **report);
struct hf_op *hf_set_failover_mode_op(enum hf_failover_mode mode,
                                      const struct hf_call_options *options,
                                      struct hf_group_report **report);
struct hf_op *hf_plan_force_op(const char *to, const struct hf_call_options *options,
                               struct hf_force_plan **plan);
struct hf_op *hf_force_failover_op(const char *to, const struct hf_call_options *options,
                                   struct hf_group_report **report);
struct hf_op *hf_set_replication_op(enum hf_replication replication,
                                    const struct hf_call_options *options,
                                    struct hf_group_report **report);
struct hf_op *hf_check_op(uint64_t wait_ms, const struct hf_call_options *options,
                          struct hf_check_report **report);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
