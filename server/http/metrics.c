#include "server/http/metrics.h"

#include "server/http/checks.h"

struct sheet {
    struct hf_buffer *out;
    const struct hf_config *config;
    const char *family; /* The newest that has been begun. */
};

struct label {
    const char *name;
    const char *value;
};

#define LABELS(...) ((const struct label[]){__VA_ARGS__, {NULL, NULL}})

static void begin(struct sheet *sheet, const char *family, const char *type, const char *help)
{
    sheet->family = family;
    hf_buffer_printf(sheet->out, "# HELP holdfast_%s %s\n# TYPE holdfast_%s %s\n", family, help,
                     family, type);
}

static void put_label(struct hf_buffer *out, char before, struct label label)
{
    hf_buffer_printf(out, "%c%s=\"", before, label.name);
    for (const char *at = label.value; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n')
            hf_buffer_append(out, HF_LITERAL("\\"));
        hf_buffer_append(out, *at == '\n' ? HF_LITERAL("n") : hf_slice_of(at, 1));
    }
    hf_buffer_append(out, HF_LITERAL("\""));
}

/* `labels` may be NULL. Those without a value are left out. */
static void put_sample(struct sheet *sheet, const char *suffix, const struct label *labels,
                       double value)
{
    hf_buffer_printf(sheet->out, "holdfast_%s%s", sheet->family, suffix);
    put_label(sheet->out, '{', (struct label){"group", sheet->config->group_name.text});
    put_label(sheet->out, ',', (struct label){"member", sheet->config->id.text});
    for (; labels != NULL && labels->name != NULL; labels++) {
        if (labels->value != NULL)
            put_label(sheet->out, ',', *labels);
    }
    hf_buffer_printf(sheet->out, "} %.15g\n", value);
}

static double seconds_of(uint64_t duration_us)
{
    return (double)duration_us / 1e6;
}

static void put_gauge(struct sheet *sheet, const char *family, uint64_t value, const char *help)
{
    begin(sheet, family, "gauge", help);
    put_sample(sheet, "", NULL, (double)value);
}

static void put_counter(struct sheet *sheet, const char *family, uint64_t value, const char *help)
{
    begin(sheet, family, "counter", help);
    put_sample(sheet, "", NULL, (double)value);
}

static void put_timings(struct sheet *sheet, const char *kind, const struct hf_timings *timings)
{
    uint64_t count = 0;
    for (size_t i = 0; i < HF_TIMING_BUCKETS; i++) {
        char bound[32] = "+Inf";
        if (hf_timing_bounds_us[i] != UINT64_MAX)
            snprintf(bound, sizeof(bound), "%g", seconds_of(hf_timing_bounds_us[i]));
        count += timings->counts[i];
        put_sample(sheet, "_bucket", LABELS({"kind", kind}, {"le", bound}), (double)count);
    }
    put_sample(sheet, "_sum", LABELS({"kind", kind}), seconds_of(timings->sum_us));
    put_sample(sheet, "_count", LABELS({"kind", kind}), (double)count);
}

static void put_process(struct sheet *sheet, const struct hf_http_bulletin *bulletin,
                        uint64_t now_us)
{
    begin(sheet, "build_info", "gauge", "The release, as a label.");
    put_sample(sheet, "", LABELS({"version", HF_RELEASE}), 1);
    put_gauge(sheet, "start_time_seconds", bulletin->started_ms / 1000,
              "When the process started.");
    put_gauge(sheet, "ready", hf_check_ready(bulletin, now_us) == NULL,
              "Whether /readyz answers 200.");
    put_gauge(sheet, "primary", hf_check_primary(bulletin, now_us) == NULL,
              "Whether /primary answers 200.");
    begin(sheet, "loop_silence_seconds", "gauge", "How long ago the event loop last reported.");
    put_sample(sheet, "", NULL, seconds_of(hf_http_bulletin_age_us(bulletin, now_us)));
}

static void put_group(struct sheet *sheet, const struct hf_vitals *vitals, const Hf__Status *status)
{
    uint64_t voter_count = 0;
    for (size_t i = 0; i < status->n_members; i++)
        voter_count += status->members[i]->votes != 0;
    put_gauge(sheet, "has_primary", status->primary[0] != '\0',
              "Whether this member is the primary, or reaches one.");
    put_gauge(sheet, "epoch", status->epoch, "The current epoch.");
    put_counter(sheet, "elections_total", hf_max(vitals->elections.total, 1) - 1,
                "New primaries that this member has seen, after its first.");
    put_gauge(sheet, "commit_index", status->commit_index, "The newest committed log entry.");
    put_gauge(sheet, "async", status->replication == HF__REPLICATION__REPLICATION_ASYNC,
              "Whether replication is async.");
    put_gauge(sheet, "degraded", status->degraded != 0,
              "Whether a pair acknowledges writes on one disk.");
    put_gauge(sheet, "voters", voter_count, "Members that have a vote.");
}

static void put_peers(struct sheet *sheet, const Hf__Status *status)
{
    put_gauge(sheet, "spare_members", status->spare_count, "How many more members may crash.");
    begin(sheet, "peer_up", "gauge", "Whether the peer answers the primary.");
    for (size_t i = 0; i < status->n_members; i++) {
        const Hf__MemberStatus *peer = status->members[i];
        if (peer->role != HF__MEMBER_STATUS__ROLE__ROLE_PRIMARY)
            put_sample(sheet, "", LABELS({"peer", peer->id}),
                       peer->role != HF__MEMBER_STATUS__ROLE__ROLE_DOWN);
    }
    begin(sheet, "peer_lag_seconds", "gauge", "How much of the newest writes the peer may lack.");
    for (size_t i = 0; i < status->n_members; i++) {
        const Hf__MemberStatus *peer = status->members[i];
        if (peer->role != HF__MEMBER_STATUS__ROLE__ROLE_PRIMARY &&
            peer->role != HF__MEMBER_STATUS__ROLE__ROLE_DOWN)
            put_sample(sheet, "", LABELS({"peer", peer->id}), (double)peer->lag_ms / 1000);
    }
}

static void put_requests(struct sheet *sheet, const struct hf_vitals *vitals)
{
    const struct hf_stats *stats = &vitals->stats;
    begin(sheet, "request_duration_seconds", "histogram",
          "From a request's arrival until its reply is ready.");
    put_timings(sheet, "read", &vitals->timings.reads);
    put_timings(sheet, "write", &vitals->timings.writes);
    put_counter(sheet, "commands_total", stats->command_count, "Commands of every kind.");
    put_counter(sheet, "timed_out_requests_total", stats->timed_out_count,
                "Requests that failed for want of a primary or a majority.");
    put_counter(sheet, "slow_requests_total", vitals->slow_count,
                "Runs and waits that took --slow-request or longer.");
    put_counter(sheet, "keyspace_hits_total", stats->hit_count, "Keys that were read and found.");
    put_counter(sheet, "keyspace_misses_total", stats->miss_count,
                "Keys that were read and not found.");
}

static void put_pressure(struct sheet *sheet, const struct hf_stats *stats, const Hf__Load *load)
{
    put_gauge(sheet, "shedding", load->shedding != 0, "Whether this member sheds load.");
    put_counter(sheet, "shed_requests_total", stats->shed_count, "Requests refused as excess.");
    put_counter(sheet, "shed_cache_requests_total", stats->shed_cache_count,
                "Cache requests refused as excess.");
    put_counter(sheet, "overdue_requests_total", stats->overdue_count,
                "Requests dropped because their deadline had passed.");
    put_counter(sheet, "evicted_keys_total", stats->evicted_key_count, "Keys evicted from caches.");
    put_counter(sheet, "evicted_sessions_total", stats->evicted_session_count,
                "Anonymous sessions evicted.");
    put_counter(sheet, "evicted_clients_total", stats->evicted_client_count,
                "Connections closed for --max-client-memory.");
    put_counter(sheet, "dropped_saves_total", stats->dropped_save_count,
                "Writes to a key whose deletion was final.");
}

static void put_clients(struct sheet *sheet, const struct hf_vitals *vitals, const Hf__Load *load)
{
    put_gauge(sheet, "clients", vitals->client_count, "Connected clients.");
    put_gauge(sheet, "max_clients", vitals->client_limit, "How many clients may be connected.");
    put_gauge(sheet, "blocked_clients", vitals->waiting_count,
              "Clients whose request waits, as it asked to.");
    put_gauge(sheet, "client_memory_bytes", load->client_memory, "Memory in clients' buffers.");
    put_counter(sheet, "connections_total", vitals->stats.connection_count,
                "Connections accepted.");
    put_counter(sheet, "rejected_connections_total", vitals->stats.rejected_count,
                "Redis clients turned away at --max-clients.");
    if (vitals->certificate_expiry_s != 0)
        put_gauge(sheet, "certificate_expiry_time_seconds", vitals->certificate_expiry_s,
                  "When the first certificate in this member's chain expires.");
}

static void put_data(struct sheet *sheet, const struct hf_vitals *vitals, const Hf__Status *status)
{
    put_gauge(sheet, "keys", vitals->key_count, "Keys in all databases.");
    put_gauge(sheet, "data_bytes", status->data_size, "What counts towards --max-data.");
    put_gauge(sheet, "max_data_bytes", status->data_limit, "--max-data; 0 for no limit.");
    put_gauge(sheet, "disk_free_bytes", vitals->disk_free_size,
              "Room on the data directory's file system.");
    begin(sheet, "log_sync_duration_seconds", "histogram", "The write log's syncs.");
    put_timings(sheet, NULL, &vitals->syncs);
}

static void put_condition(struct sheet *sheet, const Hf__MemberStatus *own)
{
    put_gauge(sheet, "disk_full", own->disk == HF__MEMBER_STATUS__DISK__DISK_FULL,
              "Whether the disk is short of room.");
    put_gauge(sheet, "disk_stalled", own->disk == HF__MEMBER_STATUS__DISK__DISK_STALLED,
              "Whether the disk makes no progress.");
    put_gauge(sheet, "damaged", own->damaged != 0, "Whether this member holds damaged files.");
    put_gauge(sheet, "lost_writes", own->lost_count, "Records in the file of lost writes.");
    put_gauge(sheet, "last_scrub_time_seconds", own->scrubbed_ms / 1000,
              "When the scrub last finished; 0 if never.");
}

void hf_metrics_put(struct hf_buffer *out, const struct hf_http_bulletin *bulletin, uint64_t now_us)
{
    struct sheet sheet = {.out = out, .config = bulletin->config};
    put_process(&sheet, bulletin, now_us);
    if (bulletin->absence != NULL)
        return;
    const struct hf_vitals *vitals = &bulletin->vitals;
    Hf__Status *status = hf_status_unpack(&vitals->own_view);
    HF_ASSERT(status != NULL);
    put_group(&sheet, vitals, status);
    if (strcmp(status->primary, status->answered_by) == 0)
        put_peers(&sheet, status);
    put_requests(&sheet, vitals);
    put_pressure(&sheet, &vitals->stats, status->load);
    put_clients(&sheet, vitals, status->load);
    put_data(&sheet, vitals, status);
    for (size_t i = 0; i < status->n_members; i++) {
        if (strcmp(status->members[i]->id, status->answered_by) == 0)
            put_condition(&sheet, status->members[i]);
    }
    hf__status__free_unpacked(status, NULL);
}
