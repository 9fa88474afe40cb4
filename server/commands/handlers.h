/* What the rows of the table run, by the file that holds them. Private to this folder.
 *
 * A handler is called with the number of words and the length of its keys already checked. It
 * writes one reply; if that is an error, its changes are undone for it. */
#pragma once

#include "server/commands/command.h"

typedef void hf_handler(struct hf_call *call);

/* The internal commands' names, as members send them. */
#define HF_INTERNAL_EXEC "hf:exec"
#define HF_INTERNAL_EXEC_READING "hf:exec_ro"
#define HF_INTERNAL_RENEW "hf:renew"
#define HF_INTERNAL_WAIT "hf:wait"
#define HF_INTERNAL_WATCH "hf:watch"

/* login.c */
hf_handler hf_run_acl_users, hf_run_acl_whoami, hf_run_auth, hf_run_hello, hf_run_login_required,
    hf_run_client_getname, hf_run_client_id, hf_run_client_setinfo, hf_run_client_setname;

/* connection.c */
hf_handler hf_run_client_no_evict, hf_run_client_no_touch, hf_run_client_reply, hf_run_cluster,
    hf_run_echo, hf_run_ping, hf_run_quit, hf_run_reset, hf_run_select, hf_run_time;

/* clients.c */
hf_handler hf_run_client_info, hf_run_client_kill, hf_run_client_list;

/* catalogue.c */
hf_handler hf_run_command_count, hf_run_command_docs, hf_run_command_getkeys, hf_run_command_info,
    hf_run_command_list, hf_run_help;

/* transaction.c */
hf_handler hf_run_discard, hf_run_exec, hf_run_multi, hf_run_unwatch, hf_run_watch;

/* exec.c */
hf_handler hf_run_internal_exec, hf_run_internal_exec_reading, hf_run_internal_watch;

/* wait.c */
hf_handler hf_run_internal_wait, hf_run_wait, hf_run_waitaof;

/* floats.c */
hf_handler hf_run_incrbyfloat;

/* random_key.c */
hf_handler hf_run_randomkey;

/* info.c */
hf_handler hf_run_info, hf_run_role;

/* settings.c */
const struct hf_command *hf_refine_config(const struct hf_command *command, struct hf_words words);
hf_handler hf_run_config_get, hf_run_config_resetstat, hf_run_config_set;

/* strings.c */
hf_handler hf_run_append, hf_run_get, hf_run_getdel, hf_run_getex, hf_run_getrange, hf_run_getset,
    hf_run_mget, hf_run_mset, hf_run_msetnx, hf_run_psetex, hf_run_set, hf_run_setex,
    hf_run_setrange, hf_run_strlen;

/* counters.c */
hf_handler hf_run_decr, hf_run_decrby, hf_run_incr, hf_run_incrby, hf_run_hf_incr;

/* keys.c */
hf_handler hf_run_dbsize, hf_run_del, hf_run_exists, hf_run_flushall, hf_run_flushdb;

/* moves.c */
hf_handler hf_run_copy, hf_run_move, hf_run_rename, hf_run_renamenx;

/* objects.c */
hf_handler hf_run_memory_usage, hf_run_object_encoding, hf_run_type;

/* hashes.c */
hf_handler hf_run_hdel, hf_run_hexists, hf_run_hget, hf_run_hgetall, hf_run_hincrby,
    hf_run_hincrbyfloat, hf_run_hkeys, hf_run_hlen, hf_run_hmget, hf_run_hmset, hf_run_hset,
    hf_run_hsetnx, hf_run_hstrlen, hf_run_hvals;

/* sets.c */
hf_handler hf_run_sadd, hf_run_scard, hf_run_sismember, hf_run_smembers, hf_run_smismember,
    hf_run_smove, hf_run_srem;

/* set_algebra.c */
hf_handler hf_run_sdiff, hf_run_sdiffstore, hf_run_sinter, hf_run_sintercard, hf_run_sinterstore,
    hf_run_sunion, hf_run_sunionstore;

/* samples.c */
hf_handler hf_run_hrandfield, hf_run_spop, hf_run_srandmember;

/* element_scan.c */
hf_handler hf_run_hscan, hf_run_sscan;

/* expiry.c */
hf_handler hf_run_expire, hf_run_expireat, hf_run_expiretime, hf_run_pexpiretime, hf_run_persist,
    hf_run_pexpire, hf_run_pexpireat, hf_run_pttl, hf_run_touch, hf_run_ttl;

/* subscribe.c */
hf_handler hf_run_psubscribe, hf_run_punsubscribe, hf_run_subscribe, hf_run_unsubscribe;

/* publish.c */
hf_handler hf_run_publish, hf_run_pubsub_channels, hf_run_pubsub_numpat, hf_run_pubsub_numsub;

/* sentinel.c */
hf_handler hf_run_sentinel_change, hf_run_sentinel_ckquorum, hf_run_sentinel_get_master_addr,
    hf_run_sentinel_master, hf_run_sentinel_masters, hf_run_sentinel_myid, hf_run_sentinel_replicas,
    hf_run_sentinel_sentinels;

/* scan.c */
hf_handler hf_run_keys, hf_run_scan, hf_run_hf_scan;

/* scripts.c */
hf_handler hf_run_eval, hf_run_eval_ro, hf_run_evalsha, hf_run_evalsha_ro, hf_run_script_exists,
    hf_run_script_flush, hf_run_script_kill, hf_run_script_load;

/* versions.c */
hf_handler hf_run_hf_check, hf_run_hf_del, hf_run_hf_get, hf_run_hf_set;

/* changes.c */
hf_handler hf_run_hf_changes;

/* batch.c */
hf_handler hf_run_hf_batch;

/* import.c */
hf_handler hf_run_hf_import, hf_run_hf_importfrom, hf_run_hf_now;

/* session_life.c */
hf_handler hf_run_session_create, hf_run_session_end, hf_run_session_endall, hf_run_session_revoke,
    hf_run_session_rotate;

/* session_read.c */
hf_handler hf_run_session_get, hf_run_session_list, hf_run_session_touch;

/* session_edit.c */
hf_handler hf_run_session_del, hf_run_session_incr, hf_run_session_save, hf_run_session_set,
    hf_run_session_update;

/* session_events.c */
hf_handler hf_run_session_events;

/* locks.c */
hf_handler hf_run_lock_acquire, hf_run_lock_check, hf_run_lock_extend, hf_run_lock_release,
    hf_run_session_extendlock, hf_run_session_lock, hf_run_session_unlock;
hf_handler hf_run_hf_claim, hf_run_hf_claim_declined;
