#include "server/commands/table.h"

#include <stdlib.h>

#include "server/commands/call.h"

/* clang-format off */
#define NO_KEYS         .keys = {0, 0, 0}
#define ONE_KEY         .keys = {1, 1, 1}
#define ALL_KEYS        .keys = {1, -1, 1}
#define KEY_VALUE_PAIRS .keys = {1, -1, 2}

/* Sorted by name, for bsearch(). */
static const struct hf_command commands[] = {
    {"append",              3, HF_ACCESS_WRITE,      hf_run_append,             ONE_KEY},
    {"auth",               -2, HF_ACCESS_CONNECTION, hf_run_auth,               NO_KEYS, .before_login = true},
    {"client",             -2, HF_ACCESS_CONNECTION, NULL,                      NO_KEYS},
    {"client|getname",      2, HF_ACCESS_CONNECTION, hf_run_client_getname,     NO_KEYS},
    {"client|help",         2, HF_ACCESS_CONNECTION, hf_run_client_help,        NO_KEYS},
    {"client|id",           2, HF_ACCESS_CONNECTION, hf_run_client_id,          NO_KEYS},
    {"client|setinfo",      4, HF_ACCESS_CONNECTION, hf_run_client_setinfo,     NO_KEYS},
    {"client|setname",      3, HF_ACCESS_CONNECTION, hf_run_client_setname,     NO_KEYS},
    {"config",             -2, HF_ACCESS_CONNECTION, NULL,                      NO_KEYS},
    {"config|get",         -3, HF_ACCESS_CONNECTION, hf_run_config_get,         NO_KEYS},
    {"config|help",         2, HF_ACCESS_CONNECTION, hf_run_config_help,        NO_KEYS},
    {"config|set",         -4, HF_ACCESS_CONNECTION, hf_run_config_set,         NO_KEYS},
    {"dbsize",              1, HF_ACCESS_READ,       hf_run_dbsize,             NO_KEYS},
    {"decr",                2, HF_ACCESS_WRITE,      hf_run_decr,               ONE_KEY},
    {"decrby",              3, HF_ACCESS_WRITE,      hf_run_decrby,             ONE_KEY},
    {"del",                -2, HF_ACCESS_WRITE,      hf_run_del,                ALL_KEYS},
    {"echo",                2, HF_ACCESS_CONNECTION, hf_run_echo,               NO_KEYS},
    {"exists",             -2, HF_ACCESS_READ,       hf_run_exists,             ALL_KEYS},
    {"expire",             -3, HF_ACCESS_WRITE,      hf_run_expire,             ONE_KEY},
    {"expireat",           -3, HF_ACCESS_WRITE,      hf_run_expireat,           ONE_KEY},
    {"flushall",           -1, HF_ACCESS_WRITE,      hf_run_flushall,           NO_KEYS},
    {"flushdb",            -1, HF_ACCESS_WRITE,      hf_run_flushdb,            NO_KEYS},
    {"get",                 2, HF_ACCESS_READ,       hf_run_get,                ONE_KEY},
    {"getdel",              2, HF_ACCESS_WRITE,      hf_run_getdel,             ONE_KEY},
    {"getex",              -2, HF_ACCESS_WRITE,      hf_run_getex,              ONE_KEY},
    {"getrange",            4, HF_ACCESS_READ,       hf_run_getrange,           ONE_KEY},
    {"getset",              3, HF_ACCESS_WRITE,      hf_run_getset,             ONE_KEY},
    {"hello",              -1, HF_ACCESS_CONNECTION, hf_run_hello,              NO_KEYS, .before_login = true},
    {"hf.batch",           -3, HF_ACCESS_WRITE,      hf_run_hf_batch,           NO_KEYS},
    {"hf.changes",         -2, HF_ACCESS_READ,       hf_run_hf_changes,         NO_KEYS, .may_wait = true},
    {"hf.check",           -3, HF_ACCESS_READ,       hf_run_hf_check,           ONE_KEY},
    {"hf.del",             -2, HF_ACCESS_WRITE,      hf_run_hf_del,             ONE_KEY},
    {"hf.get",              2, HF_ACCESS_READ,       hf_run_hf_get,             ONE_KEY},
    {"hf.incr",            -3, HF_ACCESS_WRITE,      hf_run_hf_incr,            ONE_KEY},
    {"hf.scan",             4, HF_ACCESS_READ,       hf_run_hf_scan,            NO_KEYS, .walks_keys = true},
    {"hf.set",             -3, HF_ACCESS_WRITE,      hf_run_hf_set,             ONE_KEY},
    {"incr",                2, HF_ACCESS_WRITE,      hf_run_incr,               ONE_KEY},
    {"incrby",              3, HF_ACCESS_WRITE,      hf_run_incrby,             ONE_KEY},
    {"info",               -1, HF_ACCESS_CONNECTION, hf_run_info,               NO_KEYS},
    {"keys",                2, HF_ACCESS_READ,       hf_run_keys,               NO_KEYS, .walks_keys = true},
    {"lock.acquire",       -3, HF_ACCESS_WRITE,      hf_run_lock_acquire,       NO_KEYS, .may_wait = true},
    {"lock.check",          3, HF_ACCESS_READ,       hf_run_lock_check,         NO_KEYS},
    {"lock.extend",         4, HF_ACCESS_WRITE,      hf_run_lock_extend,        NO_KEYS},
    {"lock.release",        3, HF_ACCESS_WRITE,      hf_run_lock_release,       NO_KEYS},
    {"mget",               -2, HF_ACCESS_READ,       hf_run_mget,               ALL_KEYS},
    {"mset",               -3, HF_ACCESS_WRITE,      hf_run_mset,               KEY_VALUE_PAIRS},
    {"msetnx",             -3, HF_ACCESS_WRITE,      hf_run_msetnx,             KEY_VALUE_PAIRS},
    {"persist",             2, HF_ACCESS_WRITE,      hf_run_persist,            ONE_KEY},
    {"pexpire",            -3, HF_ACCESS_WRITE,      hf_run_pexpire,            ONE_KEY},
    {"pexpireat",          -3, HF_ACCESS_WRITE,      hf_run_pexpireat,          ONE_KEY},
    {"ping",               -1, HF_ACCESS_CONNECTION, hf_run_ping,               NO_KEYS},
    {"psetex",              4, HF_ACCESS_WRITE,      hf_run_psetex,             ONE_KEY},
    {"pttl",                2, HF_ACCESS_READ,       hf_run_pttl,               ONE_KEY},
    {"quit",               -1, HF_ACCESS_CONNECTION, hf_run_quit,               NO_KEYS, .before_login = true},
    {"rename",              3, HF_ACCESS_WRITE,      hf_run_rename,             ALL_KEYS},
    {"role",                1, HF_ACCESS_CONNECTION, hf_run_role,               NO_KEYS},
    {"scan",               -2, HF_ACCESS_READ,       hf_run_scan,               NO_KEYS, .walks_keys = true},
    {"select",              2, HF_ACCESS_CONNECTION, hf_run_select,             NO_KEYS},
    {"session.create",     -1, HF_ACCESS_WRITE,      hf_run_session_create,     NO_KEYS, .issues_id = true},
    {"session.del",        -3, HF_ACCESS_WRITE,      hf_run_session_del,        NO_KEYS, .id_word = 1},
    {"session.end",         2, HF_ACCESS_WRITE,      hf_run_session_end,        NO_KEYS, .id_word = 1},
    {"session.endall",     -2, HF_ACCESS_WRITE,      hf_run_session_endall,     NO_KEYS, .id_word = 3},
    {"session.events",     -1, HF_ACCESS_READ,       hf_run_session_events,     NO_KEYS, .may_wait = true},
    {"session.extendlock",  4, HF_ACCESS_WRITE,      hf_run_session_extendlock, NO_KEYS, .id_word = 1},
    {"session.get",        -2, HF_ACCESS_READ,       hf_run_session_get,        NO_KEYS, .id_word = 1},
    {"session.incr",        4, HF_ACCESS_WRITE,      hf_run_session_incr,       NO_KEYS, .id_word = 1},
    {"session.list",       -2, HF_ACCESS_READ,       hf_run_session_list,       NO_KEYS},
    {"session.lock",       -3, HF_ACCESS_WRITE,      hf_run_session_lock,       NO_KEYS, .id_word = 1, .may_wait = true},
    {"session.revoke",      3, HF_ACCESS_WRITE,      hf_run_session_revoke,     NO_KEYS},
    {"session.rotate",     -2, HF_ACCESS_WRITE,      hf_run_session_rotate,     NO_KEYS, .id_word = 1, .issues_id = true},
    {"session.save",       -3, HF_ACCESS_WRITE,      hf_run_session_save,       NO_KEYS, .id_word = 1},
    {"session.set",        -4, HF_ACCESS_WRITE,      hf_run_session_set,        NO_KEYS, .id_word = 1},
    {"session.touch",       2, HF_ACCESS_READ,       hf_run_session_touch,      NO_KEYS, .id_word = 1},
    {"session.unlock",      3, HF_ACCESS_WRITE,      hf_run_session_unlock,     NO_KEYS, .id_word = 1},
    {"session.update",     -2, HF_ACCESS_WRITE,      hf_run_session_update,     NO_KEYS, .id_word = 1},
    {"set",                -3, HF_ACCESS_WRITE,      hf_run_set,                ONE_KEY},
    {"setex",               4, HF_ACCESS_WRITE,      hf_run_setex,              ONE_KEY},
    {"setnx",               3, HF_ACCESS_WRITE,      hf_run_msetnx,             ONE_KEY},
    {"strlen",              2, HF_ACCESS_READ,       hf_run_strlen,             ONE_KEY},
    {"time",                1, HF_ACCESS_CONNECTION, hf_run_time,               NO_KEYS},
    {"ttl",                 2, HF_ACCESS_READ,       hf_run_ttl,                ONE_KEY},
    {"type",                2, HF_ACCESS_READ,       hf_run_type,               ONE_KEY},
    {"unlink",             -2, HF_ACCESS_WRITE,      hf_run_del,                ALL_KEYS},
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
