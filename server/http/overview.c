#include "server/http/overview.h"

#include <jansson.h>

#include "base/clock.h"
#include "server/http/checks.h"

static const char *const role_names[] = {
    [HF__MEMBER_STATUS__ROLE__ROLE_DOWN] = "down",
    [HF__MEMBER_STATUS__ROLE__ROLE_PRIMARY] = "primary",
    [HF__MEMBER_STATUS__ROLE__ROLE_SECONDARY] = "secondary",
    [HF__MEMBER_STATUS__ROLE__ROLE_JOINING] = "joining",
    [HF__MEMBER_STATUS__ROLE__ROLE_WITNESS] = "witness",
    [HF__MEMBER_STATUS__ROLE__ROLE_NON_VOTING] = "non-voting",
};

static void set_text(json_t *object, const char *name, const char *text)
{
    json_object_set_new(object, name,
                        text == NULL || text[0] == '\0' ? json_null() : json_string(text));
}

static void set_number(json_t *object, const char *name, uint64_t number)
{
    json_object_set_new(object, name, json_integer((json_int_t)number));
}

static void set_flag(json_t *object, const char *name, bool flag)
{
    json_object_set_new(object, name, json_boolean(flag));
}

static json_t *add_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

static const char *trouble_of(const Hf__MemberStatus *member)
{
    if (member->damaged)
        return "damaged files";
    if (member->disk == HF__MEMBER_STATUS__DISK__DISK_STALLED)
        return "disk stalled";
    if (member->disk == HF__MEMBER_STATUS__DISK__DISK_FULL)
        return "disk full";
    return member->lost_count > 0 ? "has lost writes" : NULL;
}

static json_t *json_of_members(const Hf__Status *status)
{
    json_t *members = json_array();
    for (size_t i = 0; i < status->n_members; i++) {
        const Hf__MemberStatus *member = status->members[i];
        json_t *object = add_object(members);
        bool is_known = (size_t)member->role < HF_COUNT_OF(role_names);
        set_text(object, "id", member->id);
        set_text(object, "address", member->address);
        set_text(object, "role", is_known ? role_names[member->role] : "unknown");
        set_number(object, "lag_ms", member->lag_ms);
        set_text(object, "trouble", trouble_of(member));
    }
    return members;
}

static json_t *json_of_group(const Hf__Status *status)
{
    json_t *group = json_object();
    set_text(group, "seen_by", status->answered_by);
    set_text(group, "primary", status->primary);
    set_number(group, "epoch", status->epoch);
    set_flag(group, "async", status->replication == HF__REPLICATION__REPLICATION_ASYNC);
    set_flag(group, "manual_failover", status->manual_failover);
    set_flag(group, "restoring", status->restoring);
    set_number(group, "spare_members", status->spare_count);
    set_text(group, "survives", status->survives);
    set_text(group, "advice", status->advice);
    set_number(group, "data_size", status->data_size);
    set_number(group, "data_limit", status->data_limit);
    json_object_set_new(group, "members", json_of_members(status));
    return group;
}

static json_t *json_of_elections(const struct hf_elections *elections)
{
    json_t *array = json_array();
    uint64_t now_ms = hf_wall_ms();
    for (size_t i = 0; i < elections->count; i++) {
        const struct hf_election *election = &elections->recent[i];
        json_t *object = add_object(array);
        set_number(object, "age_ms", now_ms - hf_min(election->wall_ms, now_ms));
        set_number(object, "epoch", election->epoch);
        set_text(object, "primary", election->primary.text);
        set_text(object, "previous", election->previous.text);
        set_text(object, "cause", hf_cause_text(election->cause));
    }
    return array;
}

static json_t *json_of_history(const struct hf_traffic_history *history, uint64_t now_us)
{
    json_t *array = json_array();
    for (size_t i = 0; i < history->count; i++) {
        const struct hf_sample *sample = &history->samples[i];
        json_t *object = add_object(array);
        set_number(object, "age_ms", (now_us - sample->ended_us) / HF_US_PER_MS);
        json_object_set_new(object, "reads", json_real(sample->read_rate));
        json_object_set_new(object, "writes", json_real(sample->write_rate));
        json_object_set_new(object, "commits", json_real(sample->commit_rate));
        set_number(object, "read_p99_us", sample->read_p99_us);
        set_number(object, "write_p99_us", sample->write_p99_us);
        set_number(object, "sync_p99_us", sample->sync_p99_us);
    }
    return array;
}

static void add_vitals(json_t *overview, const struct hf_vitals *vitals)
{
    Hf__Status *own = hf_status_unpack(&vitals->own_view);
    Hf__Status *primarys = hf_status_unpack(&vitals->primarys_view);
    HF_ASSERT(own != NULL);
    json_object_set_new(overview, "group", json_of_group(primarys != NULL ? primarys : own));
    json_object_set_new(overview, "elections", json_of_elections(&vitals->elections));
    set_flag(overview, "shedding", own->load->shedding);
    set_number(overview, "clients", vitals->client_count);
    set_number(overview, "keys", vitals->key_count);
    hf__status__free_unpacked(own, NULL);
    hf__status__free_unpacked(primarys, NULL);
}

static int append_json(const char *text, size_t size, void *out)
{
    hf_buffer_append(out, hf_slice_of(text, size));
    return 0;
}

void hf_overview_put(struct hf_buffer *out, const struct hf_http_bulletin *bulletin,
                     uint64_t now_us)
{
    json_t *overview = json_object();
    set_text(overview, "name", bulletin->config->group_name.text);
    set_text(overview, "member", bulletin->config->id.text);
    set_text(overview, "release", HF_RELEASE);
    set_text(overview, "not_ready", hf_check_ready(bulletin, now_us));
    set_flag(overview, "stuck", hf_check_is_stuck(bulletin, now_us));
    json_object_set_new(overview, "history", json_of_history(&bulletin->history, now_us));
    if (bulletin->absence == NULL)
        add_vitals(overview, &bulletin->vitals);
    (void)json_dump_callback(overview, append_json, out, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(overview);
}
