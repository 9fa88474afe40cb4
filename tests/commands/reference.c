/* Prints docs/commands.md from the command table. `ninja -C build command-reference` writes it. */
#include <stdio.h>

#include "server/commands/users/permits.h"

static const struct {
    const char *title;
    const char *page; /* That tells more, or NULL. */
} subjects[HF_SUBJECT_COUNT] = {
    [HF_SUBJECT_STRINGS] = {"Strings", NULL},
    [HF_SUBJECT_KEYS] = {"Keys", NULL},
    [HF_SUBJECT_HASHES] = {"Hashes", "collections.md"},
    [HF_SUBJECT_SETS] = {"Sets", "collections.md"},
    [HF_SUBJECT_TRANSACTIONS] = {"Transactions", "transactions.md"},
    [HF_SUBJECT_SCRIPTS] = {"Scripts", "scripts.md"},
    [HF_SUBJECT_MESSAGES] = {"Messages", "messages.md"},
    [HF_SUBJECT_CONNECTION] = {"The connection", NULL},
    [HF_SUBJECT_SERVER] = {"The server", NULL},
    [HF_SUBJECT_SENTINEL] = {"Sentinel", "sentinel.md"},
    [HF_SUBJECT_VERSIONS] = {"Versions and batches", "redis.md#versions-and-batches"},
    [HF_SUBJECT_SESSIONS] = {"Sessions", "sessions.md#commands"},
    [HF_SUBJECT_LOCKS] = {"Locks", "sessions.md#commands"},
    [HF_SUBJECT_SPACES] = {"Spaces", "spaces.md"},
    [HF_SUBJECT_LIMITS] = {"Rate limits", "limits.md"},
    [HF_SUBJECT_QUEUES] = {"Queues", "queues.md"},
    [HF_SUBJECT_USERS] = {"Users", "users.md"},
};

/* Redis's other commands, each before a space. One that has gained a row is left out of the page.
 */
static const struct {
    const char *title;
    const char *names;
} absences[] = {
    {"Strings", "LCS "},
    {"Bitmaps", "BITCOUNT BITFIELD BITFIELD_RO BITOP BITPOS GETBIT SETBIT "},
    {"Keys", "DUMP MIGRATE RESTORE SORT SORT_RO "},
    {"Lists",
     "BLMOVE BLMPOP BLPOP BRPOP BRPOPLPUSH LINDEX LINSERT LLEN LMOVE LMPOP LPOP LPOS LPUSH "
     "LPUSHX LRANGE LREM LSET LTRIM RPOP RPOPLPUSH RPUSH RPUSHX "},
    {"Sorted sets",
     "BZMPOP BZPOPMAX BZPOPMIN ZADD ZCARD ZCOUNT ZDIFF ZDIFFSTORE ZINCRBY ZINTER "
     "ZINTERCARD ZINTERSTORE ZLEXCOUNT ZMPOP ZMSCORE ZPOPMAX ZPOPMIN ZRANDMEMBER ZRANGE "
     "ZRANGEBYLEX ZRANGEBYSCORE ZRANGESTORE ZRANK ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK "
     "ZREMRANGEBYSCORE ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE "
     "ZUNION ZUNIONSTORE "},
    {"Streams",
     "XACK XADD XAUTOCLAIM XCLAIM XDEL XGROUP XINFO XLEN XPENDING XRANGE XREAD XREADGROUP "
     "XREVRANGE XSETID XTRIM "},
    {"Places", "GEOADD GEODIST GEOHASH GEOPOS GEORADIUS GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO "
               "GEORADIUS_RO GEOSEARCH GEOSEARCHSTORE "},
    {"HyperLogLog", "PFADD PFCOUNT PFDEBUG PFMERGE PFSELFTEST "},
    {"Scripts and functions", "EVAL EVALSHA EVALSHA_RO EVAL_RO FCALL FCALL_RO FUNCTION SCRIPT "},
    {"Messages", "SPUBLISH SSUBSCRIBE SUNSUBSCRIBE "},
    {"The server",
     "BGREWRITEAOF BGSAVE DEBUG FAILOVER LASTSAVE LATENCY LOLWUT MODULE MONITOR PSYNC "
     "REPLCONF REPLICAOF RESTORE-ASKING SAVE SHUTDOWN SLAVEOF SWAPDB SYNC "},
};

static void put_syntax(const struct hf_command *command)
{
    struct hf_buffer text = {0};
    hf_command_put_syntax(&text, command);
    struct hf_slice syntax = hf_buffer_view(&text);
    for (size_t i = 0; i < syntax.size; i++)
        printf(syntax.data[i] == '|' ? "\\%c" : "%c", syntax.data[i]);
    hf_buffer_free(&text);
}

static struct hf_roles_text roles_of(const struct hf_command *command)
{
    unsigned needs = hf_command_needs(command);
    return hf_roles_format(needs & HF_MAY_TEND ? HF_MAY_ADMIN : needs);
}

static void put_subject(enum hf_subject subject)
{
    static const char *const kinds[] = {
        [HF_ACCESS_CONNECTION] = "member", [HF_ACCESS_READ] = "read", [HF_ACCESS_WRITE] = "write"};
    bool has_begun = false;
    for (size_t i = 0; hf_command_at(i) != NULL; i++) {
        const struct hf_command *command = hf_command_at(i);
        if (command->about.subject != subject || command->run == NULL)
            continue;
        if (!has_begun) {
            printf("\n## %s\n\n", subjects[subject].title);
            if (subjects[subject].page != NULL)
                printf("See [the guide](%s).\n\n", subjects[subject].page);
            printf("| Command | Summary | Kind | Role |\n|---|---|---|---|\n");
        }
        has_begun = true;
        printf("| `");
        put_syntax(command);
        printf("` | %s | %s | %s |\n", command->about.summary, kinds[command->access],
               roles_of(command).text);
    }
}

static void put_absences(const char *title, const char *names)
{
    bool has_begun = false;
    for (size_t size; (size = strcspn(names, " ")) > 0; names += size + 1) {
        if (hf_command_find(hf_slice_of(names, size)) != NULL)
            continue;
        if (!has_begun)
            printf("| %s | ", title);
        printf("%s`%.*s`", has_begun ? ", " : "", (int)size, names);
        has_begun = true;
    }
    if (has_begun)
        printf(" |\n");
}

int main(void)
{
    printf(
        "# Commands\n\n"
        "<!-- From server/commands/table.c, by `cmake --build build -t command-reference`. -->\n\n"
        "Every command works through any member. A *read* or a *write* runs on the primary. The\n"
        "client's own *member* answers the others, with or without a primary, except that it asks\n"
        "the primary for `WATCH`, `EXEC` and `WAIT`. [Redis clients](redis.md) has the limits, "
        "the\n"
        "errors and the differences from Redis. A [user](users.md) needs every role that is "
        "listed.\n");
    for (unsigned subject = 0; subject < HF_SUBJECT_COUNT; subject++)
        put_subject((enum hf_subject)subject);
    printf("\n## Not supported\n\n"
           "These get `ERR unknown command`, and a subcommand that is not listed above gets\n"
           "`ERR unknown subcommand`. The connection stays open.\n\n"
           "| Family | Commands |\n|---|---|\n");
    for (size_t i = 0; i < HF_COUNT_OF(absences); i++)
        put_absences(absences[i].title, absences[i].names);
    return fflush(stdout) != 0;
}
