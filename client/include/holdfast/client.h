/* Clients, keys, scans, batches and administration. Include <holdfast/holdfast.h>, which has the
 * rules for deadlines, failures, options, ownership and threads. */
#ifndef HOLDFAST_CLIENT_H
#define HOLDFAST_CLIENT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <holdfast/resilience.h>
#include <holdfast/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The library's release, such as "0.1.0". */
const char *hf_release(void);

/* Borrows a C string, without its NUL. */
static inline struct hf_slice hf_text(const char *text)
{
    struct hf_slice slice = {text, strlen(text)};
    return slice;
}

/* Turns off a setting that the group stores, where 0 would leave it as it is. */
#define HF_OFF UINT64_MAX

/* ---- Clients ---- */

struct hf_client;

/* A field that is not 0 overrides the URL's parameter, which its comment names. */
struct hf_client_options {
    uint32_t size;
    uint32_t timeout_ms; /* "timeout": for calls that set none of their own. The default is 5000. */
    /* "silence": how long a member may say nothing before the next is tried. It doubles with each
     * slow round of the members in one call. The default is 500. */
    uint64_t silence_ms;
    struct hf_slice password; /* That of `user`, or else the group's client password. */
    struct hf_slice secret;   /* The group's secret, which opens everything. It is never sent. */

    /* "connections": how many blocking calls run at once, up to 4096; more queue. Calls that wait
     * have as many again, and so have stale reads. The default is 64. */
    uint32_t connections;
    uint32_t listed_only; /* "listed_only": if not 0, no address is dialled that is not listed. */

    /* "cache": if not 0, the size of a local cache for hf_get() and hf_session_get(). */
    uint64_t cache_bytes;
    /* "cache_lag": how long after another client's write the cache may still give the old value,
     * whatever becomes of the network. From 20 to 60000; the default is 1000. */
    uint32_t cache_lag_ms;
    uint32_t cache_ttl_ms; /* "cache_ttl": how long an entry is kept. The default is 60000. */

    /* Unless NULL, these replace the default retry policy, outermost first: up to 15, and none of
     * them a cache. The client keeps them alive. A write is never hedged. */
    struct hf_policy *const *policies;
    size_t policy_count;

    /* Hears the client's own policies, "retry" and "cache", on the thread of each call. */
    void (*on_event)(void *context, const struct hf_policy_event *event);
    void *event_context;

    /* If not 0, TLS, as with "holdfasts://". Each of the texts implies it, and is a parameter of
     * the same name. The files are PEM, and are read when the client is opened. */
    uint64_t tls;
    const char *tls_ca_file;   /* The authorities to trust. The default is the system's. */
    const char *tls_cert_file; /* With its key, for members that require a client certificate. */
    const char *tls_key_file;
    const char *tls_name; /* Expected in members' certificates. The default is the host dialled. */

    struct hf_slice user; /* Whom to log in as, with `password`. */
};

struct hf_call_options {
    uint32_t size;
    uint32_t timeout_ms;
    /* Reads only. Not 0: a secondary may answer, from data that is at most so old. */
    uint32_t max_age_ms;
    uint32_t skip_cache; /* Not 0: ask the group, even if the local cache has the answer. */
};

/* `url` is "holdfast://[[USER]:PASSWORD@]HOST[:PORT],...[?NAME=VALUE&...]" or just "HOST:PORT,...",
 * with any of the group's members, in the order to try them. The first call connects, so an
 * application can start while the group is down. */
enum hf_status hf_client_open(const char *url, const struct hf_client_options *options,
                              struct hf_client **client, struct hf_error *err);
void hf_client_close(struct hf_client *client); /* No call on it may be under way. */

/* Writes the address of the member that the client takes for the primary, and asks nobody.
 * Returns false, and writes "", while it knows of none. */
#define HF_ADDRESS_TEXT_SIZE 264
bool hf_client_primary(struct hf_client *client, char address[HF_ADDRESS_TEXT_SIZE]);

/* Checks that some member answers and accepts the login. The group may still lack a primary. */
enum hf_status hf_ping(struct hf_client *client, const struct hf_call_options *options,
                       struct hf_error *err);

/* ---- Keys ---- */

#define HF_NO_TTL INT64_C(-1) /* Reported for a key that does not expire. */

/* Names the write, or the batch, that gave a key its value. No other ever gets the same one. */
struct hf_version {
    uint64_t epoch;
    uint64_t index;
};

/* A version's text is "EPOCH.INDEX", as in the tool and in the HF.* commands. */
#define HF_VERSION_TEXT_SIZE 42
void hf_version_to_text(struct hf_version version, char text[HF_VERSION_TEXT_SIZE]);
bool hf_version_from_text(struct hf_slice text, struct hf_version *version);

struct hf_record {
    struct hf_slice value; /* Followed by a NUL, which `size` does not count. */
    struct hf_version version;
    int64_t ttl_ms; /* The time left, or HF_NO_TTL. */
};

enum hf_condition {
    HF_ALWAYS = 0,
    HF_IF_ABSENT = 1,
    HF_IF_PRESENT = 2,
    HF_IF_VERSION = 3 /* The key exists and has `version`. */
};

/* A call refuses, with HF_INVALID, a field that it cannot honour. */
struct hf_write_options {
    uint32_t size;
    uint32_t timeout_ms;
    uint64_t ttl_ms;    /* 0: the key does not expire. */
    uint32_t keep_ttl;  /* Not 0: the key keeps the deadline that it has. Excludes `ttl_ms`. */
    uint32_t condition; /* An enum hf_condition. If it is false, the call returns HF_CONFLICT. */
    struct hf_version version;
};

/* HF_NOT_FOUND if there is no such key. */
enum hf_status hf_get(struct hf_client *client, struct hf_slice key,
                      const struct hf_call_options *options, struct hf_record **record,
                      struct hf_error *err);
void hf_record_free(struct hf_record *record);

/* Takes every write option. `version`, which may be NULL, receives the new value's. */
enum hf_status hf_set(struct hf_client *client, struct hf_slice key, struct hf_slice value,
                      const struct hf_write_options *options, struct hf_version *version,
                      struct hf_error *err);

/* hf_set() on the condition that the key still has the version `expected`. As with any set, the
 * key loses its deadline unless `options` has `ttl_ms` or `keep_ttl`. */
enum hf_status hf_compare_and_swap(struct hf_client *client, struct hf_slice key,
                                   struct hf_version expected, struct hf_slice value,
                                   const struct hf_write_options *options,
                                   struct hf_version *version, struct hf_error *err);

/* Takes the condition HF_IF_VERSION. Without it, HF_NOT_FOUND if there was no such key. */
enum hf_status hf_delete(struct hf_client *client, struct hf_slice key,
                         const struct hf_write_options *options, struct hf_error *err);

/* Adds to a decimal value; a missing key counts as 0. Takes `ttl_ms`, which applies only if this
 * creates the key. `sum` may be NULL. HF_INVALID if the value is no integer or would overflow. */
enum hf_status hf_increment(struct hf_client *client, struct hf_slice key, int64_t delta,
                            const struct hf_write_options *options, int64_t *sum,
                            struct hf_error *err);

/* Read, set and remove a key's deadline. Each returns HF_NOT_FOUND if there is no such key.
 * hf_ttl() gives the time left, or HF_NO_TTL. hf_expire() refuses a `ttl_ms` of 0. */
enum hf_status hf_ttl(struct hf_client *client, struct hf_slice key,
                      const struct hf_call_options *options, int64_t *ttl_ms, struct hf_error *err);
enum hf_status hf_expire(struct hf_client *client, struct hf_slice key, uint64_t ttl_ms,
                         const struct hf_call_options *options, struct hf_error *err);
enum hf_status hf_persist(struct hf_client *client, struct hf_slice key,
                          const struct hf_call_options *options, struct hf_error *err);

/* ---- Scans ---- */

struct hf_key_page {
    const struct hf_slice *keys;
    size_t key_count;     /* May be 0 before the end. */
    bool done;            /* This is the last page. */
    struct hf_slice next; /* Unless done, the `place` of the next page. */
};

/* Gives a page of about `count` keys, from 1 to 10000, that start with `prefix`. An empty `place`
 * begins the scan. A key that exists throughout a scan is in one of its pages. */
enum hf_status hf_scan(struct hf_client *client, struct hf_slice prefix, struct hf_slice place,
                       size_t count, const struct hf_call_options *options,
                       struct hf_key_page **page, struct hf_error *err);
void hf_key_page_free(struct hf_key_page *page);

/* ---- Batches ---- */

/* Operations that run in order, with nothing between them, and take effect all or none. */
struct hf_batch;

/* What one operation found. Fields that it does not give are 0. */
struct hf_result {
    enum hf_status status;     /* HF_OK, or HF_NOT_FOUND from a get, a delete or an expire. */
    struct hf_slice value;     /* From a get, or a put's id. */
    struct hf_version version; /* From a get, a set or a session's update. */
    int64_t ttl_ms;            /* From a get. */
    int64_t sum;               /* From an increment. */
};

struct hf_batch_results {
    const struct hf_result *const *at; /* One for each operation, in order. */
    size_t count;
};

struct hf_batch *hf_batch_create(void);
void hf_batch_free(struct hf_batch *batch);

/* Each adds the operation of the same name, copying its arguments; `timeout_ms` is not used.
 * If one is invalid or makes the batch too large, hf_batch_run() says so and sends nothing. */
void hf_batch_get(struct hf_batch *batch, struct hf_slice key);
void hf_batch_set(struct hf_batch *batch, struct hf_slice key, struct hf_slice value,
                  const struct hf_write_options *options);
void hf_batch_delete(struct hf_batch *batch, struct hf_slice key,
                     const struct hf_write_options *options);
void hf_batch_increment(struct hf_batch *batch, struct hf_slice key, int64_t delta,
                        const struct hf_write_options *options);
void hf_batch_expire(struct hf_batch *batch, struct hf_slice key, uint64_t ttl_ms);
/* Changes nothing, but fails the batch unless the condition in `options` holds. */
void hf_batch_check(struct hf_batch *batch, struct hf_slice key,
                    const struct hf_write_options *options);

/* The first operation that fails undoes the others, and its status is returned: HF_CONFLICT for a
 * false condition. A missing key is no failure. `results` may be NULL. The batch can run again. */
enum hf_status hf_batch_run(struct hf_client *client, const struct hf_batch *batch,
                            const struct hf_call_options *options,
                            struct hf_batch_results **results, struct hf_error *err);
void hf_batch_results_free(struct hf_batch_results *results);

/* ---- Administration, which needs the secret if the group has one ---- */

/* In both enums, UNKNOWN also stands for a value that is newer than this library. */
enum hf_replication {
    HF_REPLICATION_UNKNOWN = 0,
    HF_REPLICATION_SYNC = 1,
    HF_REPLICATION_ASYNC = 2
};

enum hf_member_role {
    HF_MEMBER_UNKNOWN = 0,
    HF_MEMBER_PRIMARY = 1,
    HF_MEMBER_SECONDARY = 2,
    HF_MEMBER_JOINING = 3,
    HF_MEMBER_DOWN = 4,
    HF_MEMBER_WITNESS = 5,
    HF_MEMBER_NON_VOTING = 6
};

enum hf_failover_mode {
    HF_FAILOVER_MODE_AUTO = 1,
    HF_FAILOVER_MODE_MANUAL = 2 /* The primary changes only by hf_failover(). */
};

enum hf_disk_health {
    HF_DISK_UNKNOWN = 0, /* Only the member itself and the primary know. */
    HF_DISK_GOOD = 1,
    HF_DISK_FULL = 2,
    HF_DISK_STALLED = 3
};

struct hf_member_report {
    const char *id;
    const char *address;
    enum hf_member_role role;
    uint64_t lag_ms; /* Means something only in a report that is `from_primary`. */
    enum hf_disk_health disk;
    bool votes; /* Its seat has a vote, whether or not it is up. */
    /* Known for the member that answered and, in a report that is `from_primary`, for all that are
     * up. */
    bool is_damaged;      /* It has found damage in its files, and has yet to refill. */
    uint64_t scrubbed_ms; /* When it last found all of them sound, in ms since 1970; or 0. */
    uint64_t lost_count;  /* Of the lost writes that it has saved. */
    /* As it last told the member that answered; 0 and "" if it has not. */
    uint32_t protocol; /* The newest version of the peer protocol that it speaks. */
    const char *release;
};

/* Its strings are printable ASCII. */
struct hf_group_report {
    const char *group;
    const char *answered_by;
    const char *primary; /* NULL while there is none. */
    bool from_primary;   /* Otherwise this is what `answered_by` last knew. */
    enum hf_replication replication;
    uint64_t epoch;
    uint64_t commit_index;
    const struct hf_member_report *const *members;
    size_t member_count;
    uint64_t data_size;  /* Bytes of keys and values. */
    uint64_t data_limit; /* The quota for them, or 0 if there is none. */
    enum hf_failover_mode failover;
    bool degraded; /* A pair that acknowledges writes on one disk. */
    uint32_t min_copies;
    uint32_t spare_count; /* How many more members may crash, whichever they are. */
    const char *survives; /* Which failures the group survives now, in plain words. */
    const char *advice;   /* What to do. NULL while all is well. */

    /* The load on `answered_by`, from its own clients. */
    bool shedding;
    uint64_t wait_us;              /* How long requests have lately waited. */
    uint64_t shed_count;           /* Requests refused as excess. */
    uint64_t shed_cache_count;     /* The cache traffic among those. */
    uint64_t overdue_count;        /* Requests dropped because their deadline had passed. */
    uint64_t client_memory;        /* Bytes in clients' buffers. */
    uint64_t evicted_client_count; /* Connections closed to bound those. */

    /* What it has done as the primary. */
    uint64_t evicted_key_count;
    uint64_t evicted_session_count; /* Anonymous ones. */
    uint64_t dropped_save_count;    /* Writes to a key whose deletion was final. */

    uint32_t protocol; /* The newest that every member speaks; 0 while one is unheard of. */
    bool is_restoring; /* A restore is unfinished, so the group refuses commands. */
};

/* Gives the primary's view of the group, or another member's if there is no primary or it does not
 * answer within `silence_ms`. */
enum hf_status hf_group_status(struct hf_client *client, const struct hf_call_options *options,
                               struct hf_group_report **report, struct hf_error *err);
void hf_group_report_free(struct hf_group_report *report);

/* The calls below are writes, but have no tag: one whose answer is lost is not sent again.
 * `report`, which may be NULL, receives the state that they leave. */

/* Makes the member `to` the primary, or with NULL the fittest secondary, and loses
 * nothing. Returns once the new primary serves. Under manual failover it needs no old primary. */
enum hf_status hf_failover(struct hf_client *client, const char *to,
                           const struct hf_call_options *options, struct hf_group_report **report,
                           struct hf_error *err);

/* Each returns once the change has committed. A member that is removed exits. */
enum hf_status hf_remove_member(struct hf_client *client, const char *id,
                                const struct hf_call_options *options,
                                struct hf_group_report **report, struct hf_error *err);
enum hf_status hf_set_failover_mode(struct hf_client *client, enum hf_failover_mode mode,
                                    const struct hf_call_options *options,
                                    struct hf_group_report **report, struct hf_error *err);
enum hf_status hf_set_replication(struct hf_client *client, enum hf_replication replication,
                                  const struct hf_call_options *options,
                                  struct hf_group_report **report, struct hf_error *err);

/* What a forced failover would do. Its strings are printable ASCII. */
struct hf_force_plan {
    const char *member; /* It would be the primary, and at first the only member with a vote. */
    /* Its newest entry, and that entry's time in ms since 1970. Any later write is dropped. */
    struct hf_version last;
    uint64_t last_time_ms;
    const char *const *missing; /* Members that it cannot reach. They must be off. */
    size_t missing_count;
    const char *const *ahead; /* Members that it can reach, and whose logs go further. */
    size_t ahead_count;
};

/* For a group that has lost its majority. hf_force_failover() makes `to` the primary, or with NULL
 * the most complete member within reach, and CAN LOSE ACKNOWLEDGED WRITES. If the missing members
 * are running, the group splits in two. hf_plan_force() changes nothing: show its plan to a person,
 * and then force its `member`. Both give HF_INVALID if the member asked has a primary or a quorum.
 */
enum hf_status hf_plan_force(struct hf_client *client, const char *to,
                             const struct hf_call_options *options, struct hf_force_plan **plan,
                             struct hf_error *err);
void hf_force_plan_free(struct hf_force_plan *plan);
enum hf_status hf_force_failover(struct hf_client *client, const char *to,
                                 const struct hf_call_options *options,
                                 struct hf_group_report **report, struct hf_error *err);

enum hf_check_result {
    HF_CHECK_UNKNOWN = 0, /* Newer than this library. */
    HF_CHECK_SAME = 1,    /* As more than half of the members that gave a digest. */
    HF_CHECK_DIFFERS = 2,
    HF_CHECK_DAMAGED = 3,
    HF_CHECK_DOWN = 4,
    HF_CHECK_TOO_SLOW = 5,
    HF_CHECK_FAILED = 6 /* It could not make its digest. */
};

struct hf_member_check {
    const char *id;
    enum hf_check_result result;
    uint64_t digest; /* These two only with SAME and DIFFERS. */
    uint64_t key_count;
};

struct hf_check_report {
    struct hf_version marker; /* The entry as of which the data was compared. */
    bool passed;              /* Every member's result is SAME. */
    const struct hf_member_check *const *members;
    size_t member_count;
};

/* Compares all that the members store, while they serve. Each reads all of its data, and gets
 * `wait_ms` for that: 1 ms to an hour, on top of the call's timeout. HF_OK means that there is a
 * report, which says whether the check passed. */
enum hf_status hf_check(struct hf_client *client, uint64_t wait_ms,
                        const struct hf_call_options *options, struct hf_check_report **report,
                        struct hf_error *err);
void hf_check_report_free(struct hf_check_report *report);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
