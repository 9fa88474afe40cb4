/* Every call of session.h against a real group, through the shared library.
 * tests/system/test_tool_library.py starts the group and runs one test at a time:
 *
 *   client_sessions_live TEST blocking|async MEMBERS PID-OF-THE-PRIMARY */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "tests/client_sessions/caller.h"

#define HOUR_MS 3600000
#define NONE HF_LITERAL("")

static struct hf_session_id create(struct caller *caller, const struct hf_session_options *options)
{
    struct hf_error err;
    struct hf_field fields[] = {FIELD("theme", "dark"), FIELD("cart", "tea")};
    struct hf_session_id id;
    assert_ok(CALL(session_create, fields, 2, options, &id));
    return id;
}

/* `fields` is like "a=1 b=2 ", or NULL if there is no such session. */
static void assert_holds(struct caller *caller, struct hf_slice id, const char *fields)
{
    struct hf_error err;
    struct hf_session *session;
    assert_status(CALL(session_get, id, NULL, &session), fields == NULL ? HF_NOT_FOUND : HF_OK);
    char text[256] = "";
    for (size_t i = 0; session != NULL && i < session->field_count; i++)
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s=%s ",
                 session->fields[i].name.data, session->fields[i].value.data);
    assert_string_equal(text, fields == NULL ? "" : fields);
    hf_session_free(session);
}

static void fields_change_one_by_one_or_whole(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_session_id made =
        create(caller, SESSION(.idle_ms = HOUR_MS, .absolute_ms = 2 * HOUR_MS));
    struct hf_slice id = hf_text(made.text);
    struct hf_session *session;
    assert_ok(CALL(session_peek, id, NULL, &session));
    assert_text(session->user, "");
    assert_int_equal(session->idle_ms, HOUR_MS);
    assert_in_range(session->ttl_ms, HOUR_MS - PATIENCE_MS, HOUR_MS + 60000);
    assert_in_range(session->absolute_ttl_ms, 2 * HOUR_MS - PATIENCE_MS, 2 * HOUR_MS);
    assert_in_range(session->created_ms, hf_wall_ms() - HOUR_MS, hf_wall_ms() + HOUR_MS);
    struct hf_version first = session->version;
    hf_session_free(session);

    int64_t sums[2];
    assert_ok(CALL(session_touch, id, NULL));
    assert_ok(CALL(session_set, id, hf_text("cart"), hf_text("milk"), UPDATE(.version = first)));
    assert_ok(CALL(session_delete, id, hf_text("theme"), NULL));
    assert_ok(CALL(session_delete, id, hf_text("theme"), NULL));
    assert_ok(CALL(session_increment, id, hf_text("n"), -2, NULL, sums));
    assert_int_equal(sums[0], -2);

    struct hf_edit edits[] = {
        {HF_EDIT_INCREMENT, 0, hf_text("n"), {0}, 5},
        {HF_EDIT_SET, 0, hf_text("m"), hf_text("10"), 0},
        {HF_EDIT_INCREMENT, 0, hf_text("m"), {0}, 1},
        {HF_EDIT_INCREMENT, 0, hf_text("cart"), {0}, 1},
    };
    struct hf_version version;
    assert_status(CALL(session_update, id, edits, 4, NULL, NULL, NULL), HF_INVALID);
    assert_ok(CALL(session_update, id, edits, 3, NULL, &version, sums));
    assert_true(sums[0] == 3 && sums[1] == 11);

    struct hf_field only = FIELD("only", "this");
    assert_status(CALL(session_save, id, first, &only, 1, NULL, NULL), HF_CONFLICT);
    assert_status(CALL(session_save, id, (struct hf_version){0}, &only, 1, NULL, NULL),
                  HF_CONFLICT);
    assert_holds(caller, id, "cart=milk m=11 n=3 ");
    assert_ok(CALL(session_save, id, version, &only, 1, NULL, &version));
    assert_holds(caller, id, "only=this ");
}

static void assert_no_session(struct caller *caller, struct hf_slice id)
{
    struct hf_error err;
    struct hf_session *session;
    struct hf_session_id successor;
    uint64_t token;
    assert_holds(caller, id, NULL);
    assert_status(CALL(session_peek, id, NULL, &session), HF_NOT_FOUND);
    assert_status(CALL(session_touch, id, NULL), HF_NOT_FOUND);
    assert_status(CALL(session_set, id, hf_text("a"), NONE, NULL), HF_NOT_FOUND);
    assert_status(CALL(session_save, id, (struct hf_version){1, 1}, NULL, 0, NULL, NULL),
                  HF_NOT_FOUND);
    assert_status(CALL(session_rotate, id, NULL, &successor), HF_NOT_FOUND);
    assert_status(CALL(session_lock, id, 1, WAIT(HOUR_MS), &token), HF_NOT_FOUND);
    assert_status(CALL(session_extend_lock, id, 1, 1, NULL), HF_NOT_FOUND);
    assert_status(CALL(session_unlock, id, 1, NULL), HF_NOT_FOUND);
    assert_status(CALL(session_end, id, NULL), HF_NOT_FOUND);
}

static void an_ended_expired_or_malformed_id_is_not_found(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_session_id expired = create(caller, SESSION(.absolute_ms = 1));
    struct hf_session_id ended = create(caller, NULL);
    assert_ok(CALL(session_end, hf_text(ended.text), NULL));
    poll(NULL, 0, 2);
    assert_no_session(caller, hf_text(ended.text));
    assert_no_session(caller, hf_text(expired.text));
    assert_no_session(caller, hf_text("not an id"));
    assert_no_session(caller, (struct hf_slice){0});
}

static void the_largest_session_survives(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    char *bytes = hf_alloc(256 * HF_KIB);
    struct hf_field *fields = hf_alloc(1024 * sizeof(*fields));
    hf_random_bytes(bytes, 256 * HF_KIB);
    for (size_t i = 0; i < 1024; i++)
        fields[i] = (struct hf_field){{bytes + 256 * i, 16}, {bytes + 256 * i + 16, 240}};

    struct hf_session_id id;
    struct hf_session *session;
    assert_ok(CALL(session_create, fields, 1024, NULL, &id));
    assert_status(CALL(session_set, hf_text(id.text), hf_text("a"), NONE, NULL), HF_TOO_LARGE);
    assert_ok(CALL(session_get, hf_text(id.text), NULL, &session));
    assert_int_equal(session->field_count, 1024);
    for (size_t i = 0; i < 1024; i++)
        assert_slice_equal(*hf_session_field(session, fields[i].name), fields[i].value);
    hf_session_free(session);
    free(fields);
    free(bytes);
}

static void a_rotation_has_one_successor(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_session_id anonymous = create(caller, NULL);
    struct hf_session_id signed_in;
    assert_ok(CALL(session_rotate, hf_text(anonymous.text), SESSION(.user = hf_text("carol")),
                   &signed_in));
    assert_holds(caller, hf_text(anonymous.text), NULL);

    struct hf_session_id next;
    struct hf_slice old = hf_text(signed_in.text);
    assert_ok(CALL(session_rotate, old, SESSION(.grace_ms = HOUR_MS), &next));
    assert_status(CALL(session_rotate, old, NULL, &next), HF_CONFLICT);
    struct hf_session *session;
    assert_ok(CALL(session_get, old, NULL, &session));
    assert_true(session->rotated);
    assert_text(session->user, "carol");
    hf_session_free(session);
    assert_ok(CALL(session_delete, old, hf_text("theme"), NULL));
    assert_holds(caller, hf_text(next.text), "cart=tea ");
}

static void a_users_sessions_are_listed_capped_and_ended(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice user = HF_LITERAL("d\0ve");
    struct hf_session_id ids[5];
    for (size_t i = 0; i < 5; i++)
        ids[i] = create(caller, SESSION(.user = user, .cap = 4));
    assert_holds(caller, hf_text(ids[0].text), NULL);
    assert_status(
        CALL(session_create, NULL, 0, SESSION(.user = user, .cap = 4, .refuse_at_cap = 1), &ids[0]),
        HF_CONFLICT);

    struct hf_slice names[] = {hf_text("theme"), hf_text("missing"), hf_text("theme")};
    struct hf_session_list *list;
    assert_ok(CALL(session_list, user, names, 3, NULL, &list));
    assert_int_equal(list->count, 4);
    assert_slice_equal(list->at[3]->user, user);
    assert_int_equal(list->at[3]->field_count, 1);
    assert_text(list->at[3]->fields[0].value, "dark");

    struct hf_slice handle = hf_text(list->at[0]->handle);
    assert_holds(caller, handle, NULL);
    assert_status(CALL(session_revoke, hf_text("another"), handle, NULL), HF_NOT_FOUND);
    assert_ok(CALL(session_revoke, user, handle, NULL));
    assert_holds(caller, hf_text(ids[1].text), NULL);
    hf_session_list_free(list);

    uint64_t ended;
    assert_ok(CALL(session_end_all, user, hf_text(ids[3].text), NULL, &ended));
    assert_int_equal(ended, 2);
    assert_holds(caller, hf_text(ids[3].text), "cart=tea theme=dark ");
    assert_ok(CALL(session_end_all, user, NONE, NULL, NULL));
    assert_ok(CALL(session_list, user, NULL, 0, NULL, &list));
    assert_int_equal(list->count, 0);
    hf_session_list_free(list);
}

/* Reads on from *page, one event at a time, until one is about `user`. */
static const struct hf_session_event *next_event(struct caller *caller, const char *user,
                                                 struct hf_session_events **page)
{
    struct hf_error err;
    do {
        struct hf_session_events *previous = *page;
        assert_ok(CALL(session_events, hf_text(previous->next), 1, WAIT(PATIENCE_MS), page));
        hf_session_events_free(previous);
        assert_true((*page)->count == 1 && !(*page)->gap);
    } while (strcmp((*page)->at[0]->user.data, user) != 0);
    return (*page)->at[0];
}

static void events_come_in_order_and_can_be_waited_for(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_session_events *page;
    assert_status(CALL(session_events, hf_text("nonsense"), 1, NULL, &page), HF_INVALID);
    assert_ok(CALL(session_events, hf_text("now"), 1, NULL, &page));
    assert_int_equal(page->count, 0);
    struct hf_session_id id = create(caller, SESSION(.user = hf_text("erin")));
    assert_ok(CALL(session_end, hf_text(id.text), NULL));
    create(caller, SESSION(.user = hf_text("erin"), .idle_ms = 50));

    const struct {
        enum hf_session_event_kind kind;
        const char *reason;
    } story[] = {{HF_SESSION_CREATED, ""},
                 {HF_SESSION_ENDED, "logout"},
                 {HF_SESSION_CREATED, ""},
                 {HF_SESSION_EXPIRED, "idle"}};
    for (size_t i = 0; i < HF_COUNT_OF(story); i++) {
        const struct hf_session_event *event = next_event(caller, "erin", &page);
        assert_int_equal(event->kind, story[i].kind);
        assert_string_equal(event->reason, story[i].reason);
    }
    hf_session_events_free(page);

    uint64_t began_us = hf_clock_us();
    assert_ok(CALL(session_events, hf_text("now"), 1, WAIT(100), &page));
    assert_true(page->count > 0 || hf_clock_us() - began_us >= 90 * HF_US_PER_MS);
    hf_session_events_free(page);
}

static enum hf_status write_under_lock(struct caller *caller, struct hf_slice name, uint64_t token)
{
    struct hf_error err;
    struct hf_batch *batch = hf_batch_create();
    hf_batch_check_lock(batch, name, token);
    hf_batch_set(batch, hf_text("guarded"), NONE, NULL);
    enum hf_status status = CALL(batch_run, batch, NULL, NULL);
    hf_batch_free(batch);
    return status;
}

static void a_named_lock_passes_to_a_waiter(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice name = hf_text("WAIT");
    uint64_t first;
    uint64_t second;
    assert_ok(CALL(lock_acquire, name, HOUR_MS, NULL, &first));
    assert_status(CALL(lock_acquire, name, HOUR_MS, NULL, &second), HF_CONFLICT);
    assert_status(CALL(lock_acquire, name, HOUR_MS, WAIT(20), &second), HF_CONFLICT);
    assert_int_equal(write_under_lock(caller, name, first), HF_OK);

    assert_ok(CALL(lock_extend, name, first, 50, NULL));
    assert_ok(CALL(lock_acquire, name, HOUR_MS, WAIT(PATIENCE_MS), &second));
    assert_true(second > first);
    assert_int_equal(write_under_lock(caller, name, first), HF_CONFLICT);
    assert_status(CALL(lock_extend, name, first, 50, NULL), HF_CONFLICT);
    assert_status(CALL(lock_release, name, first, NULL), HF_CONFLICT);
    assert_ok(CALL(lock_release, name, second, NULL));
}

static void a_sessions_lock_fences_its_writes(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_session_id made = create(caller, NULL);
    struct hf_slice id = hf_text(made.text);
    uint64_t first;
    uint64_t second;
    assert_ok(CALL(session_lock, id, HOUR_MS, NULL, &first));
    assert_ok(CALL(session_rotate, id, NULL, &made));
    assert_status(CALL(session_lock, id, HOUR_MS, NULL, &second), HF_CONFLICT);
    assert_ok(CALL(session_delete, id, hf_text("theme"), UPDATE(.token = first)));

    assert_ok(CALL(session_extend_lock, id, first, 50, NULL));
    assert_ok(CALL(session_lock, id, HOUR_MS, WAIT(PATIENCE_MS), &second));
    assert_true(second > first);
    assert_status(CALL(session_delete, id, hf_text("cart"), UPDATE(.token = first)), HF_CONFLICT);
    assert_status(CALL(session_unlock, id, first, NULL), HF_CONFLICT);
    assert_ok(CALL(session_unlock, id, second, NULL));
    assert_holds(caller, id, "cart=tea ");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_change_one_by_one_or_whole),
        cmocka_unit_test(an_ended_expired_or_malformed_id_is_not_found),
        cmocka_unit_test(the_largest_session_survives),
        cmocka_unit_test(a_rotation_has_one_successor),
        cmocka_unit_test(a_users_sessions_are_listed_capped_and_ended),
        cmocka_unit_test(events_come_in_order_and_can_be_waited_for),
        cmocka_unit_test(a_named_lock_passes_to_a_waiter),
        cmocka_unit_test(a_sessions_lock_fences_its_writes),
        cmocka_unit_test(a_cached_session_does_not_outlive_its_end),
        cmocka_unit_test(cached_page_views_still_renew_a_session),
        cmocka_unit_test(a_killed_primary_changes_no_result),
    };
    return run_live_test(argc, argv, tests, HF_COUNT_OF(tests));
}
