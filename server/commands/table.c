#include "server/commands/table.h"

#include <stdlib.h>

#include "server/commands/call.h"

/* clang-format off */
#define NO_KEYS         .keys = {0, 0, 0}
#define ONE_KEY         .keys = {1, 1, 1}
#define ALL_KEYS        .keys = {1, -1, 1}
#define TWO_KEYS        .keys = {1, 2, 1}
#define KEY_VALUE_PAIRS .keys = {1, -1, 2}
#define COUNTED_KEYS(count_word) .key_count_word = (count_word)
#define ABOUT(subject, usage, summary) .about = {HF_SUBJECT_##subject, (usage), (summary)}

/* Sorted by name, for bsearch(). */
static const struct hf_command commands[] = {
    {"append", 3, HF_ACCESS_WRITE, hf_run_append, ONE_KEY,
        ABOUT(STRINGS, "key value", "Adds bytes to the end of a string.")},
    {"auth", -2, HF_ACCESS_CONNECTION, hf_run_auth, NO_KEYS, .before_login = true,
        ABOUT(CONNECTION, "[user] password", "Logs in.")},
    {"client", -2, HF_ACCESS_CONNECTION, NULL, NO_KEYS,
        ABOUT(CONNECTION, "subcommand", "Commands on this member's connections.")},
    {"client|getname", 2, HF_ACCESS_CONNECTION, hf_run_client_getname, NO_KEYS,
        ABOUT(CONNECTION, "", "This connection's name.")},
    {"client|help", 2, HF_ACCESS_CONNECTION, hf_run_client_help, NO_KEYS,
        ABOUT(CONNECTION, "", "Lists the subcommands.")},
    {"client|id", 2, HF_ACCESS_CONNECTION, hf_run_client_id, NO_KEYS,
        ABOUT(CONNECTION, "", "This connection's number.")},
    {"client|setinfo", 4, HF_ACCESS_CONNECTION, hf_run_client_setinfo, NO_KEYS,
        ABOUT(CONNECTION, "LIB-NAME|LIB-VER text", "Says which library the client is.")},
    {"client|setname", 3, HF_ACCESS_CONNECTION, hf_run_client_setname, NO_KEYS,
        ABOUT(CONNECTION, "name", "Names this connection.")},
    {"config", -2, HF_ACCESS_CONNECTION, NULL, NO_KEYS,
        ABOUT(SERVER, "subcommand", "Commands on Redis's settings.")},
    {"config|get", -3, HF_ACCESS_CONNECTION, hf_run_config_get, NO_KEYS,
        ABOUT(SERVER, "pattern [pattern ...]", "The settings whose names match.")},
    {"config|help", 2, HF_ACCESS_CONNECTION, hf_run_config_help, NO_KEYS,
        ABOUT(SERVER, "", "Lists the subcommands.")},
    {"config|set", -4, HF_ACCESS_CONNECTION, hf_run_config_set, NO_KEYS,
        ABOUT(SERVER, "name value [name value ...]", "Succeeds only if it would change nothing.")},
    {"copy", -3, HF_ACCESS_WRITE, hf_run_copy, TWO_KEYS,
        ABOUT(KEYS, "source destination [DB database] [REPLACE]",
              "Copies a key with its deadline.")},
    {"dbsize", 1, HF_ACCESS_READ, hf_run_dbsize, NO_KEYS,
        ABOUT(KEYS, "", "How many keys the database has.")},
    {"decr", 2, HF_ACCESS_WRITE, hf_run_decr, ONE_KEY,
        ABOUT(STRINGS, "key", "Takes 1 from an integer.")},
    {"decrby", 3, HF_ACCESS_WRITE, hf_run_decrby, ONE_KEY,
        ABOUT(STRINGS, "key amount", "Subtracts from an integer.")},
    {"del", -2, HF_ACCESS_WRITE, hf_run_del, ALL_KEYS,
        ABOUT(KEYS, "key [key ...]", "Deletes keys.")},
    {"echo", 2, HF_ACCESS_CONNECTION, hf_run_echo, NO_KEYS, .in_steps = true,
        ABOUT(CONNECTION, "message", "Answers with the message.")},
    {"eval", -3, HF_ACCESS_WRITE, hf_run_eval, COUNTED_KEYS(2), .not_in_scripts = true,
        ABOUT(SCRIPTS, "script numkeys [key ...] [argument ...]", "Runs a Lua script.")},
    {"eval_ro", -3, HF_ACCESS_READ, hf_run_eval_ro, COUNTED_KEYS(2), .not_in_scripts = true,
        ABOUT(SCRIPTS, "script numkeys [key ...] [argument ...]",
              "Runs a script that may not write.")},
    {"evalsha", -3, HF_ACCESS_WRITE, hf_run_evalsha, COUNTED_KEYS(2), .not_in_scripts = true,
        ABOUT(SCRIPTS, "sha1 numkeys [key ...] [argument ...]",
              "Runs a script that the group has.")},
    {"evalsha_ro", -3, HF_ACCESS_READ, hf_run_evalsha_ro, COUNTED_KEYS(2), .not_in_scripts = true,
        ABOUT(SCRIPTS, "sha1 numkeys [key ...] [argument ...]",
              "Runs a script that the group has, which may not write.")},
    {"exists", -2, HF_ACCESS_READ, hf_run_exists, ALL_KEYS,
        ABOUT(KEYS, "key [key ...]", "How many of the keys exist.")},
    {"expire", -3, HF_ACCESS_WRITE, hf_run_expire, ONE_KEY,
        ABOUT(KEYS, "key seconds [NX|XX|GT|LT]", "Sets a deadline, in seconds from now.")},
    {"expireat", -3, HF_ACCESS_WRITE, hf_run_expireat, ONE_KEY,
        ABOUT(KEYS, "key unix-seconds [NX|XX|GT|LT]", "Sets a deadline, in seconds since 1970.")},
    {"flushall", -1, HF_ACCESS_WRITE, hf_run_flushall, NO_KEYS,
        ABOUT(KEYS, "[ASYNC|SYNC]", "Empties every database.")},
    {"flushdb", -1, HF_ACCESS_WRITE, hf_run_flushdb, NO_KEYS,
        ABOUT(KEYS, "[ASYNC|SYNC]", "Empties the database.")},
    {"get", 2, HF_ACCESS_READ, hf_run_get, ONE_KEY,
        ABOUT(STRINGS, "key", "A string, or null.")},
    {"getdel", 2, HF_ACCESS_WRITE, hf_run_getdel, ONE_KEY,
        ABOUT(STRINGS, "key", "Reads a string and deletes it.")},
    {"getex", -2, HF_ACCESS_WRITE, hf_run_getex, ONE_KEY,
        ABOUT(STRINGS, "key [EX seconds|PX ms|EXAT unix-seconds|PXAT unix-ms|PERSIST]",
              "Reads a string and moves its deadline.")},
    {"getrange", 4, HF_ACCESS_READ, hf_run_getrange, ONE_KEY,
        ABOUT(STRINGS, "key first last", "A part of a string.")},
    {"getset", 3, HF_ACCESS_WRITE, hf_run_getset, ONE_KEY,
        ABOUT(STRINGS, "key value", "Stores a string, and answers with the old one.")},
    {"hdel", -3, HF_ACCESS_WRITE, hf_run_hdel, ONE_KEY,
        ABOUT(HASHES, "key field [field ...]", "Deletes fields, and the hash with its last.")},
    {"hello", -1, HF_ACCESS_CONNECTION, hf_run_hello, NO_KEYS, .before_login = true,
        ABOUT(CONNECTION, "[2|3 [AUTH user password] [SETNAME name]]",
              "Chooses the protocol, and describes the member.")},
    {"hexists", 3, HF_ACCESS_READ, hf_run_hexists, ONE_KEY,
        ABOUT(HASHES, "key field", "Whether a hash has the field.")},
    {"hf.batch", -3, HF_ACCESS_WRITE, hf_run_hf_batch, NO_KEYS,
        ABOUT(VERSIONS, "count word [word ...] [count word [word ...] ...]",
              "Runs commands as one request, all or none.")},
    {"hf.changes", -2, HF_ACCESS_READ, hf_run_hf_changes, NO_KEYS, .may_wait = true,
        ABOUT(VERSIONS, "place [WAIT ms]", "Hashes of the keys that have changed, for a cache.")},
    {"hf.check", -3, HF_ACCESS_READ, hf_run_hf_check, ONE_KEY,
        ABOUT(VERSIONS, "key NX|XX|IFVERSION version", "Fails unless the condition holds.")},
    {"hf.del", -2, HF_ACCESS_WRITE, hf_run_hf_del, ONE_KEY,
        ABOUT(VERSIONS, "key [IFVERSION version]", "Deletes a key, perhaps only at a version.")},
    {"hf.get", 2, HF_ACCESS_READ, hf_run_hf_get, ONE_KEY,
        ABOUT(VERSIONS, "key", "A string, its version and its time left.")},
    {"hf.import", -5, HF_ACCESS_WRITE, hf_run_hf_import, ONE_KEY,
        ABOUT(VERSIONS, "key deadline [AFTER previous [SAME]] STRING|HASH|SET word [word ...]",
              "Merges a copy from another server with the key.")},
    {"hf.importfrom", -4, HF_ACCESS_WRITE, hf_run_hf_importfrom, TWO_KEYS,
        ABOUT(VERSIONS, "key staged deadline [AFTER previous [SAME]]",
              "Likewise for a copy that is in another key, which goes.")},
    {"hf.incr", -3, HF_ACCESS_WRITE, hf_run_hf_incr, ONE_KEY,
        ABOUT(VERSIONS, "key amount [PX ms]", "Adds to an integer; a new one gets the deadline.")},
    {"hf.now", 1, HF_ACCESS_READ, hf_run_hf_now, NO_KEYS,
        ABOUT(VERSIONS, "", "Group time, the epoch, 1 in async mode, and the largest value.")},
    {"hf.scan", 4, HF_ACCESS_READ, hf_run_hf_scan, NO_KEYS,
        ABOUT(VERSIONS, "prefix place count", "A page of the keys that start with a prefix.")},
    {"hf.set", -3, HF_ACCESS_WRITE, hf_run_hf_set, ONE_KEY,
        ABOUT(VERSIONS, "key value [NX|XX|IFVERSION version] [PX ms|KEEPTTL]",
              "Stores a string, and answers with its version.")},
    {"hget", 3, HF_ACCESS_READ, hf_run_hget, ONE_KEY,
        ABOUT(HASHES, "key field", "A field's value, or null.")},
    {"hgetall", 2, HF_ACCESS_READ, hf_run_hgetall, ONE_KEY,
        ABOUT(HASHES, "key", "All fields, with their values.")},
    {"hincrby", 4, HF_ACCESS_WRITE, hf_run_hincrby, ONE_KEY,
        ABOUT(HASHES, "key field amount", "Adds to an integer in a field.")},
    {"hkeys", 2, HF_ACCESS_READ, hf_run_hkeys, ONE_KEY,
        ABOUT(HASHES, "key", "All fields.")},
    {"hlen", 2, HF_ACCESS_READ, hf_run_hlen, ONE_KEY,
        ABOUT(HASHES, "key", "How many fields a hash has.")},
    {"hmget", -3, HF_ACCESS_READ, hf_run_hmget, ONE_KEY,
        ABOUT(HASHES, "key field [field ...]", "The values of several fields.")},
    {"hmset", -4, HF_ACCESS_WRITE, hf_run_hmset, ONE_KEY,
        ABOUT(HASHES, "key field value [field value ...]", "As HSET, but answers OK.")},
    {"hrandfield", -2, HF_ACCESS_READ, hf_run_hrandfield, ONE_KEY,
        ABOUT(HASHES, "key [count [WITHVALUES]]",
              "Random fields; a negative count allows repeats.")},
    {"hscan", -3, HF_ACCESS_READ, hf_run_hscan, ONE_KEY,
        ABOUT(HASHES, "key cursor [MATCH pattern] [COUNT count]", "A page of fields and values.")},
    {"hset", -4, HF_ACCESS_WRITE, hf_run_hset, ONE_KEY,
        ABOUT(HASHES, "key field value [field value ...]",
              "Sets fields, and says how many are new.")},
    {"hsetnx", 4, HF_ACCESS_WRITE, hf_run_hsetnx, ONE_KEY,
        ABOUT(HASHES, "key field value", "Sets a field that is missing.")},
    {"hstrlen", 3, HF_ACCESS_READ, hf_run_hstrlen, ONE_KEY,
        ABOUT(HASHES, "key field", "The length of a field's value.")},
    {"hvals", 2, HF_ACCESS_READ, hf_run_hvals, ONE_KEY,
        ABOUT(HASHES, "key", "All values.")},
    {"incr", 2, HF_ACCESS_WRITE, hf_run_incr, ONE_KEY,
        ABOUT(STRINGS, "key", "Adds 1 to an integer.")},
    {"incrby", 3, HF_ACCESS_WRITE, hf_run_incrby, ONE_KEY,
        ABOUT(STRINGS, "key amount", "Adds to an integer.")},
    {"info", -1, HF_ACCESS_CONNECTION, hf_run_info, NO_KEYS, .in_steps = true,
        ABOUT(SERVER, "[section ...]", "Facts and figures about the member.")},
    {"keys", 2, HF_ACCESS_READ, hf_run_keys, NO_KEYS,
        ABOUT(KEYS, "pattern", "Every key that matches.")},
    {"lock.acquire", -3, HF_ACCESS_WRITE, hf_run_lock_acquire, NO_KEYS, .may_wait = true,
        ABOUT(LOCKS, "name lease-ms [WAIT ms]", "Takes a lock, and answers with a fencing token.")},
    {"lock.check", 3, HF_ACCESS_READ, hf_run_lock_check, NO_KEYS,
        ABOUT(LOCKS, "name token", "Fails unless the token holds the lock.")},
    {"lock.extend", 4, HF_ACCESS_WRITE, hf_run_lock_extend, NO_KEYS,
        ABOUT(LOCKS, "name token lease-ms", "Renews a lock's lease.")},
    {"lock.release", 3, HF_ACCESS_WRITE, hf_run_lock_release, NO_KEYS,
        ABOUT(LOCKS, "name token", "Gives up a lock.")},
    {"memory", -2, HF_ACCESS_READ, NULL, NO_KEYS,
        ABOUT(SERVER, "subcommand", "Commands on the use of space.")},
    {"memory|help", 2, HF_ACCESS_CONNECTION, hf_run_memory_help, NO_KEYS, .in_steps = true,
        ABOUT(SERVER, "", "Lists the subcommands.")},
    {"memory|usage", -3, HF_ACCESS_READ, hf_run_memory_usage, .keys = {2, 2, 1},
        ABOUT(SERVER, "key [SAMPLES count]", "The bytes that a key counts for in the quota.")},
    {"mget", -2, HF_ACCESS_READ, hf_run_mget, ALL_KEYS,
        ABOUT(STRINGS, "key [key ...]", "Several strings.")},
    {"move", 3, HF_ACCESS_WRITE, hf_run_move, ONE_KEY,
        ABOUT(KEYS, "key database", "Moves a key to a database that lacks it.")},
    {"mset", -3, HF_ACCESS_WRITE, hf_run_mset, KEY_VALUE_PAIRS,
        ABOUT(STRINGS, "key value [key value ...]", "Stores several strings.")},
    {"msetnx", -3, HF_ACCESS_WRITE, hf_run_msetnx, KEY_VALUE_PAIRS,
        ABOUT(STRINGS, "key value [key value ...]",
              "Stores several strings if none of the keys exists.")},
    {"object", -2, HF_ACCESS_READ, NULL, NO_KEYS,
        ABOUT(KEYS, "subcommand", "Commands on the form of a value.")},
    {"object|encoding", 3, HF_ACCESS_READ, hf_run_object_encoding, .keys = {2, 2, 1},
        ABOUT(KEYS, "key", "The name that Redis would give the value's form.")},
    {"object|help", 2, HF_ACCESS_CONNECTION, hf_run_object_help, NO_KEYS, .in_steps = true,
        ABOUT(KEYS, "", "Lists the subcommands.")},
    {"persist", 2, HF_ACCESS_WRITE, hf_run_persist, ONE_KEY,
        ABOUT(KEYS, "key", "Removes a deadline.")},
    {"pexpire", -3, HF_ACCESS_WRITE, hf_run_pexpire, ONE_KEY,
        ABOUT(KEYS, "key ms [NX|XX|GT|LT]", "Sets a deadline, in milliseconds from now.")},
    {"pexpireat", -3, HF_ACCESS_WRITE, hf_run_pexpireat, ONE_KEY,
        ABOUT(KEYS, "key unix-ms [NX|XX|GT|LT]", "Sets a deadline, in milliseconds since 1970.")},
    {"ping", -1, HF_ACCESS_CONNECTION, hf_run_ping, NO_KEYS, .in_steps = true, .while_subscribed = true,
        ABOUT(CONNECTION, "[message]", "Answers PONG, or the message.")},
    {"psetex", 4, HF_ACCESS_WRITE, hf_run_psetex, ONE_KEY,
        ABOUT(STRINGS, "key ms value", "Stores a string for some milliseconds.")},
    {"pttl", 2, HF_ACCESS_READ, hf_run_pttl, ONE_KEY,
        ABOUT(KEYS, "key", "The milliseconds that a key has left.")},
    {"quit", -1, HF_ACCESS_CONNECTION, hf_run_quit, NO_KEYS, .before_login = true, .while_subscribed = true,
        ABOUT(CONNECTION, "", "Closes the connection.")},
    {"rename", 3, HF_ACCESS_WRITE, hf_run_rename, TWO_KEYS,
        ABOUT(KEYS, "key new-key", "Renames a key.")},
    {"renamenx", 3, HF_ACCESS_WRITE, hf_run_renamenx, TWO_KEYS,
        ABOUT(KEYS, "key new-key", "Renames a key, unless the new name is taken.")},
    {"role", 1, HF_ACCESS_CONNECTION, hf_run_role, NO_KEYS, .in_steps = true, .not_in_scripts = true,
        ABOUT(SERVER, "", "Whether this member is the primary.")},
    {"sadd", -3, HF_ACCESS_WRITE, hf_run_sadd, ONE_KEY,
        ABOUT(SETS, "key member [member ...]", "Adds members, and says how many are new.")},
    {"scan", -2, HF_ACCESS_READ, hf_run_scan, NO_KEYS,
        ABOUT(KEYS, "cursor [MATCH pattern] [COUNT count] [TYPE type]", "A page of the keys.")},
    {"scard", 2, HF_ACCESS_READ, hf_run_scard, ONE_KEY,
        ABOUT(SETS, "key", "How many members a set has.")},
    {"script", -2, HF_ACCESS_CONNECTION, NULL, NO_KEYS, .not_in_scripts = true,
        ABOUT(SCRIPTS, "subcommand", "Commands on the group's scripts.")},
    {"script|exists", -3, HF_ACCESS_READ, hf_run_script_exists, NO_KEYS, .not_in_scripts = true,
        ABOUT(SCRIPTS, "sha1 [sha1 ...]", "Which of the scripts the group has.")},
    {"script|flush", -2, HF_ACCESS_WRITE, hf_run_script_flush, NO_KEYS, .not_in_scripts = true,
        ABOUT(SCRIPTS, "[ASYNC|SYNC]", "Forgets every script.")},
    {"script|help", 2, HF_ACCESS_CONNECTION, hf_run_script_help, NO_KEYS, .not_in_scripts = true,
        ABOUT(SCRIPTS, "", "Lists the subcommands.")},
    {"script|kill", 2, HF_ACCESS_CONNECTION, hf_run_script_kill, NO_KEYS, .not_in_scripts = true,
        ABOUT(SCRIPTS, "", "Answers NOTBUSY: scripts are stopped at a limit instead.")},
    {"script|load", 3, HF_ACCESS_WRITE, hf_run_script_load, NO_KEYS, .not_in_scripts = true,
        ABOUT(SCRIPTS, "script", "Gives the group a script, and answers with its SHA-1.")},
    {"sdiff", -2, HF_ACCESS_READ, hf_run_sdiff, ALL_KEYS,
        ABOUT(SETS, "key [key ...]", "The members of the first set that no other has.")},
    {"sdiffstore", -3, HF_ACCESS_WRITE, hf_run_sdiffstore, ALL_KEYS,
        ABOUT(SETS, "destination key [key ...]", "Stores what SDIFF gives.")},
    {"select", 2, HF_ACCESS_CONNECTION, hf_run_select, NO_KEYS, .in_steps = true,
        ABOUT(CONNECTION, "database", "Chooses a database, from 0 to 15.")},
    {"session.create", -1, HF_ACCESS_WRITE, hf_run_session_create, NO_KEYS, .issues_id = true,
        ABOUT(SESSIONS, "[USER user] [IDLE ms] [ABSOLUTE ms] [CAP count [REFUSE]] [FIELDS field value ...]",
              "Begins a session, and answers with its id.")},
    {"session.del", -3, HF_ACCESS_WRITE, hf_run_session_del, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id field [field ...]", "Deletes fields.")},
    {"session.end", 2, HF_ACCESS_WRITE, hf_run_session_end, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id", "Ends a session.")},
    {"session.endall", -2, HF_ACCESS_WRITE, hf_run_session_endall, NO_KEYS, .id_word = 3,
        ABOUT(SESSIONS, "user [EXCEPT id]", "Ends a user's sessions.")},
    {"session.events", -1, HF_ACCESS_READ, hf_run_session_events, NO_KEYS, .may_wait = true,
        ABOUT(SESSIONS, "[FROM position|now] [COUNT count] [WAIT ms]",
              "A page of the feed of events.")},
    {"session.extendlock", 4, HF_ACCESS_WRITE, hf_run_session_extendlock, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id token lease-ms", "Renews the lease of a session's lock.")},
    {"session.get", -2, HF_ACCESS_READ, hf_run_session_get, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id [NOTOUCH] [FULL] [FIELDS field ...]",
              "Reads a session and renews it.")},
    {"session.incr", 4, HF_ACCESS_WRITE, hf_run_session_incr, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id field amount", "Adds to a field.")},
    {"session.list", -2, HF_ACCESS_READ, hf_run_session_list, NO_KEYS,
        ABOUT(SESSIONS, "user [FIELDS field ...]", "A user's sessions.")},
    {"session.lock", -3, HF_ACCESS_WRITE, hf_run_session_lock, NO_KEYS, .id_word = 1, .may_wait = true,
        ABOUT(SESSIONS, "id lease-ms [WAIT ms]", "Takes a session's lock.")},
    {"session.revoke", 3, HF_ACCESS_WRITE, hf_run_session_revoke, NO_KEYS,
        ABOUT(SESSIONS, "user handle", "Ends one of a user's sessions.")},
    {"session.rotate", -2, HF_ACCESS_WRITE, hf_run_session_rotate, NO_KEYS, .id_word = 1, .issues_id = true,
        ABOUT(SESSIONS, "id [GRACE ms] [USER user [CAP count [REFUSE]]]",
              "Gives a session a new id.")},
    {"session.save", -3, HF_ACCESS_WRITE, hf_run_session_save, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id version [field value ...]", "Replaces every field, at a version.")},
    {"session.set", -4, HF_ACCESS_WRITE, hf_run_session_set, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id field value [field value ...]", "Sets fields.")},
    {"session.touch", 2, HF_ACCESS_READ, hf_run_session_touch, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id", "Renews a session.")},
    {"session.unlock", 3, HF_ACCESS_WRITE, hf_run_session_unlock, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id token", "Gives up a session's lock.")},
    {"session.update", -2, HF_ACCESS_WRITE, hf_run_session_update, NO_KEYS, .id_word = 1,
        ABOUT(SESSIONS, "id [IFVERSION version] [FENCE token] [CLEAR] [SET field value|DEL field|INCR field amount ...]",
              "Makes several edits at once.")},
    {"set", -3, HF_ACCESS_WRITE, hf_run_set, ONE_KEY,
        ABOUT(STRINGS, "key value [NX|XX] [GET] [EX seconds|PX ms|EXAT unix-seconds|PXAT unix-ms|KEEPTTL]",
              "Stores a string.")},
    {"setex", 4, HF_ACCESS_WRITE, hf_run_setex, ONE_KEY,
        ABOUT(STRINGS, "key seconds value", "Stores a string for some seconds.")},
    {"setnx", 3, HF_ACCESS_WRITE, hf_run_msetnx, ONE_KEY,
        ABOUT(STRINGS, "key value", "Stores a string if the key is missing.")},
    {"sinter", -2, HF_ACCESS_READ, hf_run_sinter, ALL_KEYS,
        ABOUT(SETS, "key [key ...]", "The members that all the sets have.")},
    {"sintercard", -3, HF_ACCESS_READ, hf_run_sintercard, COUNTED_KEYS(1),
        ABOUT(SETS, "count key [key ...] [LIMIT limit]", "How many members all the sets have.")},
    {"sinterstore", -3, HF_ACCESS_WRITE, hf_run_sinterstore, ALL_KEYS,
        ABOUT(SETS, "destination key [key ...]", "Stores what SINTER gives.")},
    {"sismember", 3, HF_ACCESS_READ, hf_run_sismember, ONE_KEY,
        ABOUT(SETS, "key member", "Whether a set has the member.")},
    {"smembers", 2, HF_ACCESS_READ, hf_run_smembers, ONE_KEY,
        ABOUT(SETS, "key", "All members.")},
    {"smismember", -3, HF_ACCESS_READ, hf_run_smismember, ONE_KEY,
        ABOUT(SETS, "key member [member ...]", "Whether a set has each member.")},
    {"smove", 4, HF_ACCESS_WRITE, hf_run_smove, TWO_KEYS,
        ABOUT(SETS, "source destination member", "Moves a member to another set.")},
    {"spop", -2, HF_ACCESS_WRITE, hf_run_spop, ONE_KEY,
        ABOUT(SETS, "key [count]", "Removes random members, and answers with them.")},
    {"srandmember", -2, HF_ACCESS_READ, hf_run_srandmember, ONE_KEY,
        ABOUT(SETS, "key [count]", "Random members; a negative count allows repeats.")},
    {"srem", -3, HF_ACCESS_WRITE, hf_run_srem, ONE_KEY,
        ABOUT(SETS, "key member [member ...]", "Removes members, and the set with its last.")},
    {"sscan", -3, HF_ACCESS_READ, hf_run_sscan, ONE_KEY,
        ABOUT(SETS, "key cursor [MATCH pattern] [COUNT count]", "A page of members.")},
    {"strlen", 2, HF_ACCESS_READ, hf_run_strlen, ONE_KEY,
        ABOUT(STRINGS, "key", "The length of a string.")},
    {"sunion", -2, HF_ACCESS_READ, hf_run_sunion, ALL_KEYS,
        ABOUT(SETS, "key [key ...]", "The members that any of the sets has.")},
    {"sunionstore", -3, HF_ACCESS_WRITE, hf_run_sunionstore, ALL_KEYS,
        ABOUT(SETS, "destination key [key ...]", "Stores what SUNION gives.")},
    {"time", 1, HF_ACCESS_CONNECTION, hf_run_time, NO_KEYS, .in_steps = true,
        ABOUT(SERVER, "", "The time, in seconds and microseconds.")},
    {"ttl", 2, HF_ACCESS_READ, hf_run_ttl, ONE_KEY,
        ABOUT(KEYS, "key", "The seconds that a key has left.")},
    {"type", 2, HF_ACCESS_READ, hf_run_type, ONE_KEY,
        ABOUT(KEYS, "key", "The type of a key's value.")},
    {"unlink", -2, HF_ACCESS_WRITE, hf_run_del, ALL_KEYS,
        ABOUT(KEYS, "key [key ...]", "The same as DEL.")},
};
/* clang-format on */

/* Names are short and mostly differ at once, so this beats a call to strcmp(). */
static int compare_name(const void *sought, const void *row)
{
    const unsigned char *a = sought;
    const unsigned char *b = (const unsigned char *)((const struct hf_command *)row)->name;
    while (*a == *b && *a != '\0') {
        a++;
        b++;
    }
    return *a - *b;
}

/* `name` is zeroed after its first `size` bytes; `word` completes it. */
static const struct hf_command *find(char name[HF_COMMAND_NAME_SIZE], size_t size,
                                     struct hf_slice word)
{
    if (size + word.size >= HF_COMMAND_NAME_SIZE)
        return NULL;
    for (size_t i = 0; i < word.size; i++) {
        /* Either would pass for a part of the table's own spelling. */
        if (word.data[i] == '\0' || word.data[i] == '|')
            return NULL;
        name[size + i] = hf_lower_case(word.data[i]);
    }
    return bsearch(name, commands, HF_COUNT_OF(commands), sizeof(commands[0]), compare_name);
}

const struct hf_command *hf_command_find(struct hf_slice name)
{
    char folded[HF_COMMAND_NAME_SIZE] = {0};
    return find(folded, 0, name);
}

const struct hf_command *hf_subcommand_find(const struct hf_command *parent, struct hf_slice name)
{
    char folded[HF_COMMAND_NAME_SIZE];
    memcpy(folded, parent->name, sizeof(folded));
    size_t size = strlen(parent->name);
    folded[size] = '|';
    return find(folded, size + 1, name);
}

const struct hf_command *hf_command_at(size_t number)
{
    return number < HF_COUNT_OF(commands) ? &commands[number] : NULL;
}

const struct hf_command *hf_command_of(struct hf_words words)
{
    const struct hf_command *command = hf_command_find(words.at[0]);
    if (command == NULL || command->run != NULL || words.count == 1)
        return command;
    return hf_subcommand_find(command, words.at[1]);
}
