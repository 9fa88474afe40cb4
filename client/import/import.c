#include "client/import/import.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "client/import/fetch.h"
#include "client/import/watch.h"

#define KEYS_PER_PAGE "1000"
#define PROGRESS_EVERY_US UINT64_C(200000)
#define LISTEN_EVERY_US UINT64_C(100000) /* During a pass. */

enum {
    CLOCK_AGE_MS = 1000,
    GATHER_MS = 5, /* Between rounds of changes, so that a busy source is asked in batches. */
    IDLE_MS = 500,
    REDIAL_MS = 250,
    WIPED_BELOW_ONE_IN = 10,
};

struct import {
    const struct import_plan *plan;
    struct tally *tally;
    struct fault fault; /* Of the group or the ledger: final. */
    struct fault source_fault;
    struct source source;
    struct watch watch;
    struct mirror mirror;
    struct fetcher fetcher;
    struct key_list keys;

    uint32_t databases; /* A bit for each that is imported, and has or had keys. */
    uint64_t swap_count;
    bool needs_pass;
    bool is_caught_up;
    uint64_t passed_us;  /* When the last pass ended. */
    uint64_t stopped_us; /* When it was told to stop, or 0. */
    uint64_t lost_us;    /* Since when the source has been of no use, or 0. */
    uint64_t listen_at_us;
    uint64_t progress_at_us;
};

static bool has_failed(const struct import *import)
{
    return is_faulty(&import->fault) || is_faulty(&import->source_fault);
}

static void announce(const struct import *import, enum import_event event, const char *cause)
{
    import->plan->on_event(import->plan->context, event, cause);
}

static bool is_imported(const struct import *import, unsigned database)
{
    return import->plan->url.database == ALL_DATABASES ||
           import->plan->url.database == (int)database;
}

static bool is_in_use(const struct import *import, unsigned database)
{
    return (import->databases >> database & 1) != 0;
}

/* Sleeps for so long at most, or until `fd` is readable or the import is told to stop. */
static void rest(struct import *import, int fd, int most_ms)
{
    bool may_stop = import->plan->follows && import->stopped_us == 0;
    struct pollfd fds[] = {{may_stop ? import->plan->stop_fd : -1, POLLIN, 0}, {fd, POLLIN, 0}};
    if (poll(fds, HF_COUNT_OF(fds), most_ms) > 0 && fds[0].revents != 0) {
        import->stopped_us = hf_clock_us();
        announce(import, IMPORT_STOPPING, NULL);
    }
}

static void keep_time(struct import *import)
{
    rest(import, -1, 0);
    target_check(import->mirror.target, CLOCK_AGE_MS);
    if (hf_clock_us() >= import->progress_at_us) {
        import->progress_at_us = hf_clock_us() + PROGRESS_EVERY_US;
        announce(import, IMPORT_PROGRESS, NULL);
    }
}

static void fall_behind(struct import *import, const char *cause)
{
    import->needs_pass = true;
    import->is_caught_up = false;
    announce(import, IMPORT_BEHIND, cause);
}

/* Returns how many keys there are to import. */
static uint64_t note_keyspace(struct import *import, const struct survey *survey)
{
    uint64_t count = 0;
    for (unsigned database = 0; database < HF_DATABASE_COUNT; database++) {
        if (is_imported(import, database) && survey->key_counts[database] > 0) {
            import->databases |= UINT32_C(1) << database;
            count += survey->key_counts[database];
        }
    }
    if (import->plan->url.database == ALL_DATABASES)
        import->tally->skipped[SKIP_FAR_DATABASE].count = survey->far_key_count;
    import->fetcher.checks_field_deadlines = survey->has_field_deadlines;
    return count;
}

/* What such a source has is not what the apps see, and may lack their logouts. */
static void check_current(struct import *import, const struct survey *survey)
{
    if (survey->is_loading || survey->is_cut_off)
        set_fault(&import->source_fault, HF_UNAVAILABLE, "the source %s %s",
                  import->plan->url.address.text,
                  survey->is_loading ? "is still loading its data"
                                     : "is a replica with no link to its primary");
}

/* ---- Changes ---- */

/* Reads the keys that have changed, in each database that may have them. Returns whether that was
 * all of them. */
static bool take_changes(struct import *import)
{
    struct watch *watch = &import->watch;
    bool is_all = watch_read(watch);
    struct survey survey = source_survey(&import->source, "keyspace commandstats replication");
    check_current(import, &survey);
    if (has_failed(import))
        return true;
    note_keyspace(import, &survey);
    if (watch->saw_flush || survey.swap_count != import->swap_count)
        fall_behind(import, watch->saw_flush ? "the source was flushed"
                                             : "the source swapped two databases");
    watch->saw_flush = false;
    import->swap_count = survey.swap_count;
    for (unsigned database = 0; database < HF_DATABASE_COUNT; database++) {
        if (is_in_use(import, database))
            fetch_keys(&import->fetcher, database, &watch->keys, FETCH_REPORTED);
    }
    import->listen_at_us = hf_clock_us() + (is_all ? LISTEN_EVERY_US : 0);
    return is_all;
}

/* ---- Passes ---- */

/* Between two pages. Returns whether the pass goes on. */
static bool take_page(struct import *import, unsigned database, enum fetch_choice choice)
{
    keys_drop_repeats(&import->keys);
    fetch_keys(&import->fetcher, database, &import->keys, choice);
    keys_clear(&import->keys);
    keep_time(import);
    if (import->plan->follows && hf_clock_us() >= import->listen_at_us)
        take_changes(import);
    return !has_failed(import);
}

static void scan_source(struct import *import, unsigned database)
{
    uint64_t cursor = 0;
    do {
        char place[sizeof("18446744073709551615")];
        snprintf(place, sizeof(place), "%" PRIu64, cursor);
        struct hf_slice words[] = {HF_LITERAL("SCAN"), hf_text(place), HF_LITERAL("COUNT"),
                                   HF_LITERAL(KEYS_PER_PAGE)};
        source_select(&import->source, database);
        source_send(&import->source, words, HF_COUNT_OF(words));
        const redisReply *page = source_take_page(&import->source, "SCAN", &cursor);
        for (size_t i = 0; page != NULL && i < page->elements; i++)
            keys_add(&import->keys, text_of(page->element[i]));
        import->tally->pass_done += key_count(&import->keys);
    } while (take_page(import, database, FETCH_UNREAD) && cursor != 0);
}

/* The ledger has no names, so the keys that have left the source are found among the group's. */
static void sweep(struct import *import, unsigned database)
{
    struct mirror *mirror = &import->mirror;
    if (!ledger_has_older(mirror->ledger, database, mirror->pass))
        return;
    struct hf_buffer place = {0};
    do {
        target_scan(mirror->target, database, &place, &import->keys);
    } while (take_page(import, database, FETCH_MISSED) && hf_buffer_size(&place) > 0);
    hf_buffer_free(&place);
    if (!has_failed(import))
        ledger_drop_older(mirror->ledger, database, mirror->pass);
}

static void check_kind(struct import *import, const struct survey *survey)
{
    static const char *const objections[] = {
        [SOURCE_UNKNOWN] = "does not say in INFO that it is Redis or Valkey",
        [SOURCE_CLUSTER] = "is part of a cluster, which cannot be imported",
        [SOURCE_SENTINEL] = "is a Sentinel: give the address of the primary that it watches",
        [SOURCE_HOLDFAST] = "is holdfast: the URL names Redis, and --server the group",
    };
    if (survey->kind != SOURCE_STANDALONE)
        set_fault(&import->source_fault, HF_IO, "the source %s %s", import->plan->url.address.text,
                  objections[survey->kind]);
    check_current(import, survey);
}

/* Whether a side that has so many keys has lost what was copied. It need not be empty, since apps
 * begin to fill it again at once. */
static bool seems_wiped(struct import *import, uint64_t key_count)
{
    uint64_t copy_count = 0;
    for (unsigned database = 0; database < HF_DATABASE_COUNT; database++) {
        if (is_imported(import, database))
            copy_count += mirror_count_copies(&import->mirror, database);
    }
    return key_count * WIPED_BELOW_ONE_IN < copy_count;
}

static void begin_pass(struct import *import)
{
    struct mirror *mirror = &import->mirror;
    struct survey survey = source_survey(&import->source, "default commandstats");
    check_kind(import, &survey);
    target_settle(mirror->target);
    uint64_t size = note_keyspace(import, &survey);
    /* Following a Redis that has lost its data would log everybody out. */
    if (survey.run_id != ledger_head(mirror->ledger).run_id && seems_wiped(import, size))
        set_fault(&import->source_fault, HF_IO,
                  "the source %s has restarted and lost its keys; holdfast keeps its copies: to go "
                  "on, import with no state or a new one",
                  import->plan->url.address.text);
    if (has_failed(import))
        return;
    ledger_set_head(mirror->ledger, (struct ledger_head){++mirror->pass, survey.run_id});
    import->swap_count = survey.swap_count;
    import->needs_pass = false;
    import->lost_us = 0;
    import->tally->is_in_pass = true;
    import->tally->pass_size = size;
    import->tally->pass_done = 0;
}

static void make_pass(struct import *import)
{
    begin_pass(import);
    for (unsigned database = 0; database < HF_DATABASE_COUNT && !has_failed(import); database++) {
        if (is_in_use(import, database)) {
            scan_source(import, database);
            sweep(import, database);
        }
    }
    target_settle(import->mirror.target);
    import->tally->is_in_pass = false;
    import->passed_us = hf_clock_us();
}

/* ---- The whole ---- */

static void connect_source(struct import *import)
{
    source_open(&import->source);
    struct survey survey = source_survey(&import->source, "default");
    check_kind(import, &survey);
    if (import->plan->follows && !has_failed(import))
        watch_open(&import->watch);
}

static void disconnect_source(struct import *import)
{
    watch_close(&import->watch);
    source_close(&import->source);
}

/* Returns whether it has tried to connect again, which it does until its wait is over. */
static bool redial(struct import *import)
{
    if (is_faulty(&import->fault) || import->source_fault.status != HF_UNAVAILABLE)
        return false;
    if (import->lost_us == 0) {
        import->lost_us = hf_clock_us();
        fall_behind(import, import->source_fault.error.message);
    } else if (hf_clock_us() - import->lost_us >= import->plan->wait_ms * HF_US_PER_MS) {
        hf_error_wrap(&import->source_fault.error, "gave up after %" PRIu64 " ms (--wait)",
                      import->plan->wait_ms);
        return false;
    }
    disconnect_source(import);
    target_settle(import->mirror.target);
    rest(import, -1, REDIAL_MS);
    import->source_fault.status = HF_OK;
    connect_source(import);
    return true;
}

/* One round of changes. Returns whether the import is over. */
static bool follow_once(struct import *import)
{
    keep_time(import);
    bool is_all = take_changes(import);
    if (!is_all)
        return false;
    target_settle(import->mirror.target);
    ledger_commit(import->mirror.ledger);
    uint64_t heard_up_to_us = import->watch.heard_up_to_us;
    if (has_failed(import) || import->needs_pass || heard_up_to_us < import->passed_us)
        return false;
    if (!import->is_caught_up)
        announce(import, IMPORT_CAUGHT_UP, NULL);
    import->is_caught_up = true;
    if (import->stopped_us != 0)
        return heard_up_to_us >= import->stopped_us;
    rest(import, -1, GATHER_MS);
    if (import->stopped_us == 0)
        rest(import, watch_fd(&import->watch), IDLE_MS);
    return false;
}

static void follow(struct import *import)
{
    for (bool is_over = false; !is_over;) {
        if (has_failed(import))
            is_over = !redial(import);
        else if (import->needs_pass)
            make_pass(import);
        else
            is_over = follow_once(import);
    }
}

/* With a state that the group does not match, keys would pass for copied and never arrive. */
static void compare_with_state(struct import *import)
{
    uint64_t count = 0;
    for (unsigned database = 0; database < HF_DATABASE_COUNT; database++) {
        if (!is_imported(import, database))
            continue;
        count += target_key_count(import->mirror.target, database);
        if (ledger_has_older(import->mirror.ledger, database, UINT64_MAX))
            import->databases |= UINT32_C(1) << database;
    }
    if (import->databases == 0)
        import->tally->keys_before = count;
    else if (seems_wiped(import, count))
        set_fault(&import->fault, HF_IO,
                  "%s tells of an earlier import, but holdfast lacks its keys: remove the file "
                  "to start afresh",
                  import->plan->state_path);
}

static void open_parts(struct import *import, struct hf_client *client)
{
    const struct import_plan *plan = import->plan;
    struct mirror *mirror = &import->mirror;
    import->source = import->watch.source = (struct source){
        .url = &plan->url, .timeout_ms = plan->timeout_ms, .fault = &import->source_fault};
    mirror->tally = import->tally;
    if (plan->follows || plan->state_path != NULL)
        mirror->ledger = ledger_open(plan->state_path, plan->url.address.text, &import->fault);
    mirror->pass = ledger_head(mirror->ledger).pass;
    mirror->first_pass = mirror->pass + 1;
    mirror->target = target_open(client, hf_max(plan->timeout_ms, plan->wait_ms),
                                 mirror_events(mirror), &import->fault);
    import->fetcher = (struct fetcher){.source = &import->source, .mirror = mirror};
    contents_init(&import->fetcher.contents, mirror->target);
}

static void close_parts(struct import *import)
{
    disconnect_source(import);
    target_close(import->mirror.target);
    ledger_close(import->mirror.ledger);
    contents_free(&import->fetcher.contents);
    mirror_free(&import->mirror);
    keys_free(&import->keys);
}

enum hf_status import_run(struct hf_client *client, const struct import_plan *plan,
                          struct tally *tally, struct hf_error *err)
{
    struct import import = {.plan = plan, .tally = tally, .needs_pass = true};
    open_parts(&import, client);
    compare_with_state(&import);
    if (!has_failed(&import))
        connect_source(&import);
    if (!has_failed(&import)) {
        (plan->follows ? follow : make_pass)(&import);
        target_check(import.mirror.target, 0);
    }
    close_parts(&import);

    const struct fault *fault = is_faulty(&import.fault) ? &import.fault : &import.source_fault;
    if (is_faulty(fault))
        *err = fault->error;
    return fault->status;
}
