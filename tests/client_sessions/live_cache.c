/* Page views through a client that has a local cache. */
#include <poll.h>

#include "base/clock.h"
#include "tests/client_sessions/caller.h"

#define USER HF_LITERAL("frank")

struct viewer {
    struct caller caller;
    size_t hits;
};

static void count_hits(void *context, const struct hf_policy_event *event)
{
    struct viewer *viewer = context;
    viewer->hits += event->kind == HF_ON_CACHE_HIT;
}

static void viewer_open(struct viewer *viewer, const struct group *group)
{
    struct hf_error err;
    struct hf_client *client;
    assert_ok(
        hf_client_open(group->members,
                       OPTIONS(hf_client_options, .timeout_ms = PATIENCE_MS, .cache_bytes = HF_MIB,
                               .on_event = count_hits, .event_context = viewer),
                       &client, &err));
    viewer->hits = 0;
    caller_open(&viewer->caller, group, client);
}

static void viewer_close(struct viewer *viewer)
{
    caller_close(&viewer->caller);
    hf_client_close(viewer->caller.client);
}

/* Returns the time that the session has left, or 0 if it is not found. */
static uint64_t view(struct caller *caller, const struct hf_session_id *id)
{
    struct hf_error err;
    struct hf_session *session;
    enum hf_status status = CALL(session_get, hf_text(id->text), NULL, &session);
    assert_status(status, session == NULL ? HF_NOT_FOUND : HF_OK);
    uint64_t ttl_ms = session == NULL ? 0 : session->ttl_ms;
    hf_session_free(session);
    return ttl_ms;
}

static void wait_on(uint64_t began_us)
{
    assert_true(hf_clock_us() - began_us < PATIENCE_MS * HF_US_PER_MS);
    poll(NULL, 0, 1);
}

static struct hf_session_id create_cached(struct viewer *viewer, uint64_t idle_ms)
{
    struct caller *caller = &viewer->caller;
    struct hf_error err;
    struct hf_session_id id;
    assert_ok(CALL(session_create, NULL, 0, SESSION(.user = USER, .idle_ms = idle_ms), &id));
    uint64_t began_us = hf_clock_us();
    for (size_t hits = viewer->hits; viewer->hits == hits; wait_on(began_us))
        assert_true(view(caller, &id) > 0);
    return id;
}

void a_cached_session_does_not_outlive_its_end(void **state)
{
    const struct caller *elsewhere = *state;
    struct viewer viewer;
    viewer_open(&viewer, elsewhere->group);
    struct caller *caller = &viewer.caller;
    struct hf_error err;
    struct hf_session_id other;

    struct hf_session_id id = create_cached(&viewer, 0);
    assert_ok(CALL(session_end, hf_text(id.text), NULL));
    assert_int_equal(view(caller, &id), 0);

    id = create_cached(&viewer, 0);
    assert_ok(CALL(session_rotate, hf_text(id.text), NULL, &other));
    assert_int_equal(view(caller, &id), 0);

    id = create_cached(&viewer, 0);
    assert_ok(CALL(session_create, NULL, 0, SESSION(.user = USER, .cap = 1), &other));
    assert_int_equal(view(caller, &id), 0);

    id = create_cached(&viewer, 0);
    assert_ok(CALL(session_end_all, USER, hf_text(""), NULL, NULL));
    assert_int_equal(view(caller, &id), 0);

    id = create_cached(&viewer, 0);
    assert_ok(hf_session_end(elsewhere->client, hf_text(id.text), NULL, &err));
    for (uint64_t began_us = hf_clock_us(); view(caller, &id) > 0;)
        wait_on(began_us);
    viewer_close(&viewer);
}

void cached_page_views_still_renew_a_session(void **state)
{
    const uint64_t idle_ms = 4000; /* The group adds a tenth, which is the time to cache. */
    struct viewer viewer;
    viewer_open(&viewer, ((struct caller *)*state)->group);
    struct hf_session_id id = create_cached(&viewer, idle_ms);

    uint64_t began_us = hf_clock_us();
    uint64_t left_ms = view(&viewer.caller, &id);
    uint64_t before_ms;
    do {
        wait_on(began_us);
        before_ms = left_ms;
        left_ms = view(&viewer.caller, &id);
        assert_true(left_ms > idle_ms / 2);
    } while (left_ms < before_ms + idle_ms / 20); /* Until the deadline has moved. */
    viewer_close(&viewer);
}
