/* INFO and ROLE: the member, in the words that Redis clients parse. Roles are true: a secondary
 * says so, although it takes writes and forwards them. */
#include <inttypes.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/tls.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"
#include "server/commands/sentinel.h"
#include "server/commands/spaces/spaces.h"
#include "server/storage/deadlines.h"

struct report {
    const struct hf_host *host;
    struct hf_txn *txn; /* Of the request that INFO is a step of, or NULL. */
    bool as_sentinel;
    struct hf_standing standing;
    struct hf_buffer text;
};

HF_PRINTF(2, 3) static void put_line(struct report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hf_buffer_vprintf(&report->text, format, arguments);
    va_end(arguments);
    hf_buffer_append(&report->text, HF_LITERAL("\r\n"));
}

/* Clients expect both fields even while there is no primary. */
static const struct hf_address *primary_address(const struct hf_standing *standing)
{
    static const struct hf_address unknown = {.host = "?", .port = "0"};
    return standing->primary != NULL ? standing->primary : &unknown;
}

static void put_server(struct report *report)
{
    const struct hf_standing *standing = &report->standing;
    uint64_t uptime_s = standing->uptime_ms / 1000;
    put_line(report, "redis_version:" HF_REDIS_VERSION);
    put_line(report, "redis_mode:%s", report->as_sentinel ? "sentinel" : "standalone");
    put_line(report, "holdfast_version:" HF_RELEASE);
    put_line(report, "holdfast_group:%s", standing->group);
    put_line(report, "holdfast_member:%s", standing->id);
    put_line(report, "process_id:%d", (int)getpid());
    put_line(report, "run_id:%s", hf_run_id_of(standing->group, standing->id).text);
    put_line(report, "tcp_port:%s", standing->address->port);
    if (standing->tls != NULL)
        put_line(report, "tls_expires_at:%" PRIu64, hf_tls_expires_s(standing->tls));
    put_line(report, "uptime_in_seconds:%" PRIu64, uptime_s);
    put_line(report, "uptime_in_days:%" PRIu64, uptime_s / (24 * 60 * 60));
}

static void put_clients(struct report *report)
{
    put_line(report, "connected_clients:%zu", report->standing.client_count);
    put_line(report, "maxclients:%zu", report->host->client_limit);
    put_line(report, "blocked_clients:%zu", report->standing.waiting_count);
}

static void put_size(struct report *report, const char *name, uint64_t size)
{
    put_line(report, "%s:%" PRIu64, name, size);
    const char *unit = "BKMGT";
    double scaled = (double)size;
    for (; scaled >= 1024 && unit[1] != '\0'; unit++)
        scaled /= 1024;
    put_line(report, "%s_human:%.*f%c", name, *unit == 'B' ? 0 : 2, scaled, *unit);
}

static void put_memory(struct report *report)
{
    put_size(report, "used_memory", report->standing.data_size);
    put_size(report, "maxmemory", report->host->data_limit);
    put_line(report, "mem_clients_normal:%zu", report->standing.client_memory);
    put_line(report, "maxmemory_policy:%s", hf_spaces_redis_policy(report->host->spaces));
}

static void put_persistence(struct report *report)
{
    put_line(report, "loading:0");
    put_line(report, "rdb_bgsave_in_progress:0");
    put_line(report, "aof_rewrite_in_progress:0");
}

static void put_stats(struct report *report)
{
    const struct hf_stats *stats = report->host->stats;
    put_line(report, "total_connections_received:%" PRIu64, stats->connection_count);
    put_line(report, "total_commands_processed:%" PRIu64, stats->command_count);
    put_line(report, "rejected_connections:%" PRIu64, stats->rejected_count);
    put_line(report, "holdfast_shedding:%d", report->standing.is_shedding);
    put_line(report, "holdfast_wait_us:%" PRIu64, report->standing.wait_us);
    put_line(report, "shed_requests:%" PRIu64, stats->shed_count);
    put_line(report, "shed_cache_requests:%" PRIu64, stats->shed_cache_count);
    put_line(report, "overdue_requests:%" PRIu64, stats->overdue_count);
    put_line(report, "evicted_clients:%" PRIu64, stats->evicted_client_count);
    put_line(report, "evicted_keys:%" PRIu64, stats->evicted_key_count);
    put_line(report, "evicted_sessions:%" PRIu64, stats->evicted_session_count);
    put_line(report, "dropped_saves:%" PRIu64, stats->dropped_save_count);
    put_line(report, "keyspace_hits:%" PRIu64, stats->hit_count);
    put_line(report, "keyspace_misses:%" PRIu64, stats->miss_count);
}

static void put_replication(struct report *report)
{
    const struct hf_standing *standing = &report->standing;
    put_line(report, "role:%s", standing->is_primary ? "master" : "slave");
    if (!standing->is_primary) {
        put_line(report, "master_host:%s", primary_address(standing)->host);
        put_line(report, "master_port:%s", primary_address(standing)->port);
        put_line(report, "master_link_status:%s", standing->primary != NULL ? "up" : "down");
        put_line(report, "slave_repl_offset:%" PRIu64, standing->last_index);
        put_line(report, "slave_read_only:0");
    }
    put_line(report, "connected_slaves:%zu", standing->secondary_count);
    for (size_t i = 0; i < standing->secondary_count; i++) {
        const struct hf_address *address = standing->secondaries[i].address;
        put_line(report, "slave%zu:ip=%s,port=%s,state=online,offset=%" PRIu64 ",lag=%" PRIu64, i,
                 address->host, address->port, standing->secondaries[i].synced_index,
                 standing->secondaries[i].lag_ms / 1000);
    }
    put_line(report, "master_repl_offset:%" PRIu64, standing->last_index);
    put_line(report, "holdfast_epoch:%" PRIu64, standing->epoch);
    put_line(report, "holdfast_replication:%s", standing->async ? "async" : "sync");
    put_line(report, "holdfast_degraded:%d", standing->degraded);
}

static void put_cluster(struct report *report)
{
    put_line(report, "cluster_enabled:0");
}

static void put_keyspace(struct report *report)
{
    struct hf_txn *txn =
        report->txn != NULL ? report->txn : report->host->glance(report->host->context);
    for (unsigned i = 0; i < HF_DATABASE_COUNT; i++) {
        uint64_t count =
            report->txn != NULL ? hf_txn_count(txn, i) : report->standing.key_counts[i];
        if (count == 0)
            continue;
        struct hf_deadlines deadlines =
            txn != NULL ? hf_txn_estimate_deadlines(txn, i) : (struct hf_deadlines){0};
        put_line(report, "db%u:keys=%" PRIu64 ",expires=%" PRIu64 ",avg_ttl=%" PRIu64, i, count,
                 deadlines.count, deadlines.mean_left_ms);
    }
}

static const struct {
    const char *title;
    void (*put)(struct report *report);
} sections[] = {
    {"Server", put_server},           {"Clients", put_clients},   {"Memory", put_memory},
    {"Persistence", put_persistence}, {"Stats", put_stats},       {"Replication", put_replication},
    {"Cluster", put_cluster},         {"Keyspace", put_keyspace},
};

static bool is_wanted(const struct hf_call *call, const char *title)
{
    for (size_t at = 1; at < call->words.count; at++) {
        if (hf_word_is(call, at, title) || hf_word_is(call, at, "default") ||
            hf_word_is(call, at, "all") || hf_word_is(call, at, "everything"))
            return true;
    }
    return call->words.count == 1;
}

void hf_run_info(struct hf_call *call)
{
    /* StackExchange.Redis insists on one mode for discovery and on the other for data. */
    struct report report = {.host = call->host,
                            .txn = call->txn,
                            .as_sentinel = call->login->opening == HF_OPENING_SENTINEL};
    call->host->describe(call->host->context, &report.standing);
    for (size_t i = 0; i < HF_COUNT_OF(sections); i++) {
        if (!is_wanted(call, sections[i].title))
            continue;
        put_line(&report, "%s# %s", hf_buffer_size(&report.text) > 0 ? "\r\n" : "",
                 sections[i].title);
        sections[i].put(&report);
    }
    hf_reply_text(call->reply, hf_buffer_view(&report.text));
    hf_buffer_free(&report.text);
}

static void reply_as_primary(struct hf_reply *reply, const struct hf_standing *standing)
{
    hf_reply_array(reply, 3);
    hf_reply_string(reply, "master");
    hf_reply_integer(reply, (int64_t)standing->last_index);
    hf_reply_array(reply, standing->secondary_count);
    for (size_t i = 0; i < standing->secondary_count; i++) {
        hf_reply_array(reply, 3);
        hf_reply_string(reply, standing->secondaries[i].address->host);
        hf_reply_string(reply, standing->secondaries[i].address->port);
        hf_reply_decimal(reply, standing->secondaries[i].synced_index);
    }
}

static void reply_as_secondary(struct hf_reply *reply, const struct hf_standing *standing)
{
    const struct hf_address *primary = primary_address(standing);
    int64_t port;
    bool is_number = hf_parse_i64(hf_slice_of_text(primary->port), &port);
    HF_ASSERT(is_number);

    hf_reply_array(reply, 5);
    hf_reply_string(reply, "slave");
    hf_reply_string(reply, primary->host);
    hf_reply_integer(reply, port);
    hf_reply_string(reply, standing->primary != NULL ? "connected" : "connect");
    hf_reply_integer(reply, (int64_t)standing->last_index);
}

void hf_run_role(struct hf_call *call)
{
    struct hf_standing standing = {0};
    call->host->describe(call->host->context, &standing);
    if (standing.is_primary)
        reply_as_primary(call->reply, &standing);
    else
        reply_as_secondary(call->reply, &standing);
}
