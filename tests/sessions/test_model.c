/* Seeded random commands, against a model that has no storage and no lazy expiry. Every reply must
 * match it, and sessions, users' lists, locks and the feed must always agree. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "server/sessions/sessions.h"
#include "tests/sessions/support.h"

enum {
    SEED_COUNT = 8,
    STEP_COUNT = 2000,
    USER_COUNT = 3,
    ANONYMOUS = -1,
    RECENT_IDS = 12,
};

struct session {
    struct text handle;
    int user;
    int signed_in_step;
    uint64_t idle_ms;
    uint64_t absolute_deadline_ms;
    uint64_t deadline_ms;
    int counter;
    bool is_large;
    uint64_t token;
    uint64_t lease_end_ms;
    const char *end_reason; /* NULL while it lives. */
    int events_seen;
};

struct id {
    struct session *session;
    int successor; /* 0 while it is current. */
    uint64_t valid_until_ms;
};

struct model {
    struct fixture *f;
    uint64_t random;
    int step;
    struct session sessions[STEP_COUNT];
    int session_count;
    struct id ids[STEP_COUNT + 1]; /* The first is never issued. */
    int id_count;
    uint64_t last_token;
    struct text position;
};

static int pick(struct model *m, int low, int high)
{
    return low + (int)hf_prng_between(&m->random, 0, high - low);
}

static int pick_id(struct model *m)
{
    return pick(m, m->id_count > RECENT_IDS ? m->id_count - RECENT_IDS : 0, m->id_count);
}

static struct session *find(struct model *m, int id)
{
    for (int hops = 0; m->ids[id].successor != 0; id = m->ids[id].successor) {
        if (m->f->now_ms > m->ids[id].valid_until_ms || ++hops > HF_FORMER_ID_HOP_LIMIT)
            return NULL;
    }
    struct session *session = m->ids[id].session;
    return session != NULL && session->end_reason == NULL ? session : NULL;
}

static void renew(struct model *m, struct session *session, bool writes)
{
    uint64_t needed_ms = m->f->now_ms + session->idle_ms;
    if (writes || session->deadline_ms < needed_ms)
        session->deadline_ms =
            hf_min(session->absolute_deadline_ms, needed_ms + session->idle_ms / 10);
}

/* The user's live sessions but for `except`, in the order in which they signed in. */
static int sessions_of(struct model *m, int user, const struct session *except,
                       struct session *found[STEP_COUNT])
{
    int count = 0;
    for (int i = 0; i < m->session_count; i++) {
        struct session *session = &m->sessions[i];
        if (session->end_reason != NULL || session->user != user || session == except)
            continue;
        int at = count++;
        for (; at > 0 && found[at - 1]->signed_in_step > session->signed_in_step; at--)
            found[at] = found[at - 1];
        found[at] = session;
    }
    return count;
}

/* Chooses a cap, and writes the options. Returns false if the sign-in must be refused. */
static bool sign_in(struct model *m, int user, const struct session *session, struct text *options)
{
    int cap = pick(m, 1, 6);
    bool refuses = pick(m, 0, 2) == 0;
    snprintf(options->chars, sizeof(options->chars), "USER u%d CAP %d %s", user, cap,
             refuses ? "REFUSE" : "");
    struct session *others[STEP_COUNT];
    int count = sessions_of(m, user, session, others);
    for (int i = 0; !refuses && i <= count - cap; i++)
        others[i]->end_reason = "cap";
    return !refuses || count < cap;
}

static void step_create(struct model *m)
{
    struct session session = {.user = pick(m, ANONYMOUS, USER_COUNT - 1),
                              .signed_in_step = m->step,
                              .idle_ms = pick(m, 20, 400)};
    int absolute_ms = pick(m, 50, 800);
    struct text options = {""};
    bool admitted = session.user == ANONYMOUS || sign_in(m, session.user, NULL, &options);
    run(m->f, "SESSION.CREATE %s IDLE %" PRIu64 " ABSOLUTE %d FIELDS n 0" NUMBERED, options.chars,
        session.idle_ms, absolute_ms, m->id_count + 1);
    assert_int_equal(m->f->status, admitted ? HF_OK : HF_CONFLICT);
    if (!admitted)
        return;
    session.absolute_deadline_ms = m->f->now_ms + absolute_ms;
    renew(m, &session, true);
    session.handle = value_of(run(m->f, "SESSION.GET" NUMBERED "FULL", ++m->id_count), "handle");
    m->sessions[m->session_count] = session;
    m->ids[m->id_count].session = &m->sessions[m->session_count++];
}

static void step_rotate(struct model *m)
{
    int id = pick_id(m);
    struct session *session = find(m, id);
    enum hf_status expected = session == NULL             ? HF_NOT_FOUND
                              : m->ids[id].successor != 0 ? HF_CONFLICT
                                                          : HF_OK;
    bool signs_in = expected == HF_OK && pick(m, 0, 2) == 0;
    int grace_ms = signs_in ? 0 : pick(m, 0, 3) * 60;
    int user = signs_in && session->user != ANONYMOUS ? session->user : pick(m, 0, USER_COUNT - 1);
    struct text options = {""};
    if (signs_in && !sign_in(m, user, session, &options))
        expected = HF_CONFLICT;
    run(m->f, "SESSION.ROTATE" NUMBERED "GRACE %d %s" NUMBERED, id, grace_ms, options.chars,
        m->id_count + 1);
    assert_int_equal(m->f->status, expected);
    if (expected != HF_OK)
        return;
    m->ids[++m->id_count].session = session;
    m->ids[id].successor = m->id_count;
    m->ids[id].valid_until_ms = grace_ms == 0 ? 0 : m->f->now_ms + grace_ms;
    renew(m, session, true);
    if (signs_in) {
        session->user = user;
        session->signed_in_step = m->step;
    }
}

static void step_get(struct model *m)
{
    int id = pick_id(m);
    struct session *session = find(m, id);
    const char *reply = run(m->f, "SESSION.GET" NUMBERED "FULL", id);
    if (session == NULL) {
        assert_string_equal(reply, "nil");
        return;
    }
    renew(m, session, false);
    assert_string_equal(value_of(reply, "handle").chars, session->handle.chars);
    assert_int_equal(number_of(reply, "n"), session->counter);
    assert_int_equal(number_of(reply, "ttl_ms"), session->deadline_ms - m->f->now_ms);
    assert_int_equal(number_of(reply, "rotated"), m->ids[id].successor != 0);
}

static bool is_locked(const struct model *m, const struct session *session)
{
    return session->token != 0 && m->f->now_ms <= session->lease_end_ms;
}

static void step_edit(struct model *m)
{
    int id = pick_id(m);
    struct session *session = find(m, id);
    bool fenced = session != NULL && pick(m, 0, 2) == 0;
    bool is_large = pick(m, 0, 3) == 0;
    struct text fence = {""};
    if (fenced)
        snprintf(fence.chars, sizeof(fence.chars), "FENCE %" PRIu64, session->token);
    run(m->f, "SESSION.UPDATE" NUMBERED "%s INCR n 1 SET pad %0*d", id, fence.chars,
        is_large ? 5000 : 1, 0);
    bool applies = session != NULL && (!fenced || is_locked(m, session));
    assert_int_equal(m->f->status, applies ? HF_OK : session == NULL ? HF_NOT_FOUND : HF_CONFLICT);
    if (!applies)
        return;
    session->counter++;
    session->is_large = is_large;
    renew(m, session, true);
}

static void step_lock(struct model *m)
{
    int id = pick_id(m);
    struct session *session = find(m, id);
    int lease_ms = pick(m, 1, 200);
    const char *reply = run(m->f, "SESSION.LOCK" NUMBERED "%d", id, lease_ms);
    if (session == NULL || is_locked(m, session)) {
        assert_int_equal(m->f->status, session == NULL ? HF_NOT_FOUND : HF_CONFLICT);
        return;
    }
    session->token = strtoull(reply + 1, NULL, 10);
    session->lease_end_ms = m->f->now_ms + lease_ms;
    assert_true(session->token > m->last_token);
    m->last_token = session->token;
    renew(m, session, false);
}

static void step_end(struct model *m)
{
    int id = pick_id(m);
    struct session *session = find(m, id);
    bool revokes = session != NULL && session->user != ANONYMOUS && pick(m, 0, 1) == 0;
    const char *reply =
        revokes ? run(m->f, "SESSION.REVOKE u%d %s", session->user, session->handle.chars)
                : run(m->f, "SESSION.END" NUMBERED, id);
    assert_string_equal(reply, session == NULL ? ":0" : ":1");
    if (session != NULL)
        session->end_reason = revokes ? "revoked" : "logout";
}

static void step_end_all(struct model *m)
{
    int user = pick(m, 0, USER_COUNT - 1);
    int id = pick_id(m);
    struct session *ended[STEP_COUNT];
    int count = sessions_of(m, user, find(m, id), ended);
    const char *reply = run(m->f, "SESSION.ENDALL u%d EXCEPT" NUMBERED, user, id);
    assert_int_equal(m->f->status, HF_OK);
    assert_int_equal(strtol(reply + 1, NULL, 10), count);
    for (int i = 0; i < count; i++)
        ended[i]->end_reason = "revoked";
}

static void step_list(struct model *m)
{
    int user = pick(m, 0, USER_COUNT - 1);
    struct session *listed[STEP_COUNT];
    int count = sessions_of(m, user, NULL, listed);
    const char *at = run(m->f, "SESSION.LIST u%d FIELDS n", user);
    assert_int_equal(count_of(at, "'handle'"), count);
    for (int i = 0; i < count; i++) {
        at = strstr(at + 1, "'user'");
        assert_string_equal(value_of(at, "handle").chars, listed[i]->handle.chars);
        assert_int_equal(number_of(at, "n"), listed[i]->counter);
    }
}

static void step_wait(struct model *m)
{
    pass_time(m->f, pick(m, 1, 40));
    m->f->last.epoch += pick(m, 0, 20) == 0;
    for (int i = 0; i < m->session_count; i++) {
        struct session *session = &m->sessions[i];
        if (session->end_reason == NULL && session->deadline_ms < m->f->now_ms)
            session->end_reason =
                session->deadline_ms == session->absolute_deadline_ms ? "absolute" : "idle";
    }
}

static void check_event(struct model *m, const char *event)
{
    struct text handle = value_of(event, "handle");
    for (int i = 0; i < m->session_count; i++) {
        struct session *session = &m->sessions[i];
        if (strcmp(session->handle.chars, handle.chars) != 0)
            continue;
        const char *expected = session->events_seen++ == 0 ? "" : session->end_reason;
        assert_non_null(expected);
        assert_string_equal(value_of(event, "reason").chars, expected);
        return;
    }
    fail_msg("an event of no session: %s", event);
}

/* After a sweep, the store holds exactly what the model says is alive. */
static void check_agreement(struct model *m)
{
    sweep(m->f);
    const char *at = run(m->f, "SESSION.EVENTS FROM %s COUNT 1000", m->position.chars);
    assert_int_equal(number_of(at, "gap"), 0);
    m->position = value_of(at, "next");
    while ((at = strstr(at + 1, "'position'")) != NULL)
        check_event(m, at);

    uint64_t counts[HF_SHELF_END] = {0};
    unsigned users = 0;
    for (int i = 0; i < m->session_count; i++) {
        struct session *session = &m->sessions[i];
        assert_int_equal(session->events_seen, session->end_reason == NULL ? 1 : 2);
        if (session->end_reason != NULL)
            continue;
        counts[HF_SHELF_SESSIONS]++;
        counts[HF_SHELF_FIELDS] += session->is_large;
        counts[HF_SHELF_LOCKS] += is_locked(m, session);
        users |= session->user == ANONYMOUS ? 0 : 1U << session->user;
    }
    assert_int_equal(shelf_count(m->f, HF_SHELF_SESSIONS), counts[HF_SHELF_SESSIONS]);
    assert_int_equal(shelf_count(m->f, HF_SHELF_FIELDS), counts[HF_SHELF_FIELDS]);
    assert_int_equal(shelf_count(m->f, HF_SHELF_LOCKS), counts[HF_SHELF_LOCKS]);
    assert_int_equal(shelf_count(m->f, HF_SHELF_USERS), __builtin_popcount(users));
}

static void run_seed(struct fixture *f, uint64_t seed)
{
    static void (*const steps[])(struct model *) = {
        step_create, step_create, step_create, step_rotate, step_rotate,  step_get,
        step_get,    step_get,    step_edit,   step_edit,   step_lock,    step_lock,
        step_end,    step_list,   step_wait,   step_wait,   step_end_all, step_wait,
    };
    struct model *m = hf_alloc(sizeof(*m));
    m->f = f;
    m->random = seed;
    m->position = value_of(run(f, "SESSION.EVENTS FROM now"), "next");
    for (; m->step < STEP_COUNT; m->step++) {
        steps[pick(m, 0, HF_COUNT_OF(steps) - 1)](m);
        if (pick(m, 0, 299) == 0)
            checkpoint(f);
        if (pick(m, 0, 99) == 0)
            check_agreement(m);
    }
    pass_time(f, 1000);
    step_wait(m);
    check_agreement(m);
    assert_nothing_is_left(f);
    free(m);
}

static void every_record_agrees_with_the_model(void **state)
{
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        print_message("seed %" PRIu64 "\n", seed);
        run_seed(*state, seed);
        fixture_teardown(state);
        fixture_setup(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_record_agrees_with_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
