#include "watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "faults.h"
#include "members.h"
#include "os/wrap.h"
#include "server/storage/txn.h"
#include "server/watchdog.h"

WRAP(hf_member_end_pass);
WRAP(hf_member_free);
WRAP(hf_watchdog_set);
WRAP(hf_watchdog_follow);

/* It would run on the real clock, and end the simulator. */
void wrapped_hf_watchdog_set(unsigned limit_s)
{
    (void)limit_s;
}

void wrapped_hf_watchdog_follow(int number, unsigned limit_s)
{
    (void)number, (void)limit_s;
}

struct epoch *epoch_numbered(struct world *world, uint64_t number)
{
    for (size_t i = world->epoch_count; i-- > 0;) {
        if (world->epochs[i].number == number)
            return &world->epochs[i];
    }
    HF_ASSERT(world->epoch_count < EPOCH_LIMIT);
    world->epochs[world->epoch_count].number = number;
    return &world->epochs[world->epoch_count++];
}

static void note_handover(struct member *member, const char *line)
{
    const char *number = strstr(line, "epoch ");
    HF_ASSERT(number != NULL);
    struct epoch *epoch =
        epoch_numbered(member->world, strtoull(number + strlen("epoch "), NULL, 10));
    epoch->handed_over = true;
    epoch->safe_before_us = NEVER;
}

void watch_line(struct member *member, const char *line)
{
    static const struct {
        const char *words;
        enum tally tally;
    } signs[] = {
        {"handed over to member", TALLY_SWITCHOVERS},
        {"dropping log entries", TALLY_LOG_CUTS},
        {"installed a full copy", TALLY_COPIES},
        {"readmitting member", TALLY_READMISSIONS},
    };
    for (size_t i = 0; i < HF_COUNT_OF(signs); i++) {
        if (strstr(line, signs[i].words) == NULL)
            continue;
        count(signs[i].tally);
        if (signs[i].tally == TALLY_SWITCHOVERS)
            note_handover(member, line);
    }
    faults_on_news(member);
}

static void check_office(struct member *member, const struct hf_replica_view *view)
{
    struct world *world = member->world;
    struct epoch *epoch = epoch_numbered(world, view->epoch);
    if (epoch->primary == member)
        return;
    if (epoch->primary != NULL)
        os_fail("members %s and %s were both primary in epoch %" PRIu64,
                epoch->primary->machine.name, member->machine.name, view->epoch);
    epoch->primary = member;
    count(TALLY_ELECTIONS);
    if (view->epoch < world->newest_epoch)
        return;
    world->terms.reign += !epoch_numbered(world, world->newest_epoch)->handed_over;
    world->newest_epoch = view->epoch;
}

static bool holds_lease(const struct member *member)
{
    if (member->inside == NULL)
        return false;
    const struct hf_replica_view *view = hf_member_view(member->inside);
    return view->role == HF_ROLE_PRIMARY &&
           machine_clock_us(&member->machine) < view->lease_until_us;
}

static void check_lease(const struct member *member)
{
    if (!holds_lease(member) || member->world->terms.fork_turn % 2 == 1)
        return;
    FOR_EACH_MEMBER (other, member->world) {
        if (other != member && holds_lease(other))
            os_fail("members %s and %s both hold a lease", other->machine.name,
                    member->machine.name);
    }
}

/* Async terms last from the entry that asks for them until a change to sync has committed. */
static void follow_mode(struct world *world, const struct hf_replica_view *view)
{
    bool was_async = world->terms.async_turn % 2 == 1;
    bool is_async = view->group->mode == HF_MODE_ASYNC;
    bool settled = view->serving && !view->changing && view->epoch == world->newest_epoch;
    if (is_async == was_async || (was_async && !settled))
        return;
    TRACE("checks", "hold writes to the promises of %s mode", is_async ? "async" : "sync");
    if (world->terms.async_turn++ > 0 || !world->plan.async)
        count(TALLY_MODE_CHANGES);
    struct epoch *epoch = epoch_numbered(world, view->epoch);
    if (!is_async)
        epoch->safe_before_us = hf_max(epoch->safe_before_us, os.now_us);
}

struct survey {
    struct hf_buffer keys; /* Of slices. */
    struct hf_arena arena;
};

static bool note_key(void *context, struct hf_slice key)
{
    struct survey *survey = context;
    key = hf_arena_copy(&survey->arena, key);
    hf_buffer_append(&survey->keys, hf_slice_of(&key, sizeof(key)));
    return true;
}

static uint64_t digest_of(struct hf_txn *txn, unsigned database, struct survey *survey)
{
    uint64_t digest = hf_txn_count(txn, database);
    struct hf_scan scan = {
        .database = database, .budget = 1000, .visit = note_key, .context = survey};
    while (digest > 0 && hf_txn_scan(txn, &scan))
        continue;
    while (hf_buffer_size(&survey->keys) > 0) {
        struct hf_slice key;
        struct hf_item item = {0};
        peek(&survey->keys, &key, sizeof(key));
        hf_buffer_consume(&survey->keys, sizeof(key));
        (void)hf_txn_get(txn, database, key, &item);
        uint64_t facts[] = {item.deadline_ms, item.version.epoch, item.version.index};
        digest = XXH3_64bits_withSeed(key.data, key.size, digest);
        digest = XXH3_64bits_withSeed(item.value.data, item.value.size, digest);
        digest = XXH3_64bits_withSeed(facts, sizeof(facts), digest);
    }
    return digest;
}

static void inspect(struct member *member, const struct hf_replica_view *view)
{
    struct contents *contents = &member->contents;
    if (view->commit_index < view->last.index ||
        hf_position_equal(contents->position, view->last) ||
        !(hf_member_can_read(member->inside) || hf_member_can_read_stale(member->inside)))
        return;
    *contents = (struct contents){.position = view->last,
                                  .data_size = hf_store_data_size(hf_member_store(member->inside))};
    /* At the dawn of time, when no key has expired. */
    struct hf_txn *txn = hf_txn_begin(hf_member_store(member->inside),
                                      (struct hf_position){view->epoch, view->last.index + 1}, 1);
    struct survey survey = {0};
    for (unsigned database = 0; database < HF_SHELF_END; database++)
        contents->digest = contents->digest * 31 + digest_of(txn, database, &survey);
    for (size_t list = 0; list < LIST_COUNT; list++) {
        struct hf_item item;
        if (hf_txn_get(txn, 0, hf_slice_of_text(list_key(list)), &item))
            contents->lists[list] = hf_arena_copy(&survey.arena, item.value);
    }
}

static void check_incarnation(struct member *member)
{
    uint64_t incarnation = hf_member_incarnation(member->inside);
    if (member->incarnation != 0 && member->incarnation != incarnation &&
        member->world->fork_epoch == 0)
        os_fail("member %s has given up its data, though nothing damaged it", member->machine.name);
    member->incarnation = incarnation;
}

static bool may_run(const struct member *member)
{
    return member->machine.process != NULL ||
           (member->standing != STANDING_GONE && !member->is_scrapped);
}

/* A force suspends the promises of order until every member has followed it. */
static void follow_forks(struct member *member, const struct hf_replica_view *view)
{
    struct world *world = member->world;
    member->fork_epoch = view->group->fork.epoch;
    if (member->fork_epoch > world->fork_epoch) {
        if (world->to_force == NULL)
            os_fail("member %s has begun a new history, unasked", member->machine.name);
        count(TALLY_FORCES);
        os.totals.of[TALLY_FORCES_AFTER_CHANGES] += world->roster_changed;
        if (member->kind == HF_SEAT_NON_VOTING)
            member->kind = HF_SEAT_VOTER;
        world->fork_epoch = member->fork_epoch;
        world->terms.fork_turn += 1 + world->terms.fork_turn % 2;
    }
    if (world->terms.fork_turn % 2 == 0)
        return;
    FOR_EACH_MEMBER (other, world) {
        if (other->fork_epoch != world->fork_epoch && may_run(other))
            return;
    }
    TRACE("checks", "find every member in the forced history");
    world->terms.fork_turn++;
}

static void follow_roster(struct world *world, const struct hf_replica_view *view)
{
    const struct hf_group *group = view->group;
    if (group->degraded && !world->degraded)
        count(TALLY_DEGRADED_PAIRS);
    world->degraded = group->degraded;
    FOR_EACH_MEMBER (member, world) {
        if (member->standing == STANDING_LEAVING && seat_of(member, group) == NULL) {
            member->standing = STANDING_GONE;
            world->roster_index = view->commit_index;
            count(TALLY_REMOVALS);
            os.totals.of[TALLY_REMOVALS_OF_DEAD] += member->is_scrapped;
            os.totals.of[TALLY_CHANGES_AFTER_FORCES] += world->fork_epoch != 0;
        } else if (belongs(member) && !member->seated && has_its_seat(member, group)) {
            static const enum tally joins[] = {[HF_SEAT_VOTER] = TALLY_VOTERS_JOINED,
                                               [HF_SEAT_WITNESS] = TALLY_WITNESSES_JOINED,
                                               [HF_SEAT_NON_VOTING] = TALLY_NON_VOTERS_JOINED};
            member->seated = true;
            world->roster_index = view->commit_index;
            os.totals.of[joins[member->kind]] += member->joins;
            os.totals.of[TALLY_CHANGES_AFTER_FORCES] += member->joins && world->fork_epoch != 0;
        }
    }
}

static void note_synced(struct member *member)
{
    if (member->inside != NULL)
        member->most_synced_index =
            hf_max(member->most_synced_index, hf_member_view(member->inside)->synced_index);
}

size_t watch_copies_of(struct world *world, uint64_t index)
{
    size_t copy_count = 0;
    FOR_EACH_MEMBER (member, world) {
        note_synced(member);
        copy_count += member->most_synced_index >= index;
    }
    return copy_count;
}

void watch_no_more(struct member *member)
{
    note_synced(member);
    member->inside = NULL;
}

static void note_time_lag(const struct member *member)
{
    struct world *world = member->world;
    uint64_t true_ms = (WALL_AT_START_US + os.now_us) / MS;
    uint64_t time_ms =
        hf_replica_time_ms(hf_member_replica(member->inside), machine_clock_us(&member->machine));
    if (time_ms + 1000 < WALL_AT_START_US / MS && !world->clocks_disturbed)
        os_fail("member %s serves without knowing the time", member->machine.name);
    world->most_time_lag_ms = hf_max(world->most_time_lag_ms, true_ms - hf_min(true_ms, time_ms));
}

static void check_quota(const struct member *member)
{
    uint64_t limit = member->world->plan.max_data_kib * HF_KIB;
    uint64_t size = limit != 0 ? hf_store_data_size(hf_member_store(member->inside)) : 0;
    if (size > limit)
        os_fail("member %s holds %" PRIu64 " bytes, which is beyond --max-data",
                member->machine.name, size);
}

uint64_t wrapped_hf_member_end_pass(struct hf_member *inside)
{
    struct member *member = member_on(this_machine());
    const struct hf_replica_view *view = hf_member_view(inside);
    member->inside = inside;
    count(TALLY_PASSES);
    follow_forks(member, view);
    check_incarnation(member);
    if (view->role == HF_ROLE_PRIMARY) {
        check_office(member, view);
        check_lease(member);
        check_quota(member);
        if (view->serving)
            note_time_lag(member);
        follow_mode(member->world, view);
        if (member == primary_of(member->world) && settled_group(member->world) != NULL)
            follow_roster(member->world, view);
    }
    if (member->world->inspecting)
        inspect(member, view);
    return real_hf_member_end_pass(inside);
}

void wrapped_hf_member_free(struct hf_member *inside)
{
    watch_no_more(member_on(this_machine()));
    real_hf_member_free(inside);
}

const struct contents *watch_final_contents(struct world *world)
{
    world->inspecting = true;
    if (!group_is_whole(world))
        return NULL;
    const struct member *primary = primary_of(world);
    struct hf_position last = hf_member_view(primary->inside)->last;
    FOR_EACH_MEMBER (member, world) {
        if (belongs(member) && !hf_position_equal(member->contents.position, last))
            return NULL;
    }
    FOR_EACH_MEMBER (member, world) {
        if (belongs(member) && (member->contents.digest != primary->contents.digest ||
                                member->contents.data_size != primary->contents.data_size))
            os_fail("members %s and %s differ in their contents at entry %" PRIu64,
                    primary->machine.name, member->machine.name, last.index);
    }
    return &primary->contents;
}
