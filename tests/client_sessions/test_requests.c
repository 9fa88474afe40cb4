/* What the calls of session.h send, and what they refuse to send. */
#include <stdlib.h>

#include "base/memory.h"
#include "tests/client_sessions/scripted.h"

#define DAY_MS UINT64_C(86400000)
#define HOUR_MS UINT64_C(3600000)
#define NAME HF_LITERAL("n")
#define USER HF_LITERAL("alice")

static void assert_sends(struct hf_op *op, const char *words)
{
    struct outcome outcome =
        run_scripted(op, (struct mock_script){MOCK_STEPS({.code = HF_CONFLICT, .message = "no"})});
    assert_int_equal(outcome.status, HF_CONFLICT);
    if (words != NULL)
        assert_sent(&outcome.seen, words, AN_ID, NULL);
}

static void assert_refused(struct hf_op *op, enum hf_status status, const char *cause)
{
    struct outcome outcome = run_answered(op, "+OK");
    assert_contains(outcome.err.message, cause);
    assert_int_equal(outcome.status, status);
    assert_int_equal(outcome.seen.requests, 0);
}

static void only_the_digest_of_an_id_is_sent(void **state)
{
    (void)state;
    struct hf_session *session;
    uint64_t token;
    struct hf_field field = FIELD("a", "1");
    struct hf_edit edits[] = {
        {HF_EDIT_SET, 0, hf_text("a"), hf_text("1"), 0},
        {HF_EDIT_DELETE, 0, hf_text("b"), {0}, 0},
        {HF_EDIT_INCREMENT, 0, hf_text("c"), {0}, INT64_MIN},
    };
    assert_sends(hf_session_get_op(ID, NULL, &session), "SESSION.GET # FULL");
    assert_sends(hf_session_peek_op(ID, NULL, &session), "SESSION.GET # NOTOUCH FULL");
    assert_sends(hf_session_touch_op(ID, NULL), "SESSION.TOUCH #");
    assert_sends(
        hf_session_update_op(ID, edits, 3, UPDATE(.version = {3, 7}, .token = 9), NULL, NULL),
        "SESSION.UPDATE # IFVERSION 3.7 FENCE 9 SET a 1 DEL b INCR c -9223372036854775808");
    assert_sends(hf_session_set_op(ID, NAME, hf_text("v"), NULL), "SESSION.UPDATE # SET n v");
    assert_sends(hf_session_delete_op(ID, NAME, NULL), "SESSION.UPDATE # DEL n");
    assert_sends(hf_session_increment_op(ID, NAME, 2, NULL, NULL), "SESSION.UPDATE # INCR n 2");
    assert_sends(hf_session_save_op(ID, (struct hf_version){3, 7}, &field, 1, NULL, NULL),
                 "SESSION.UPDATE # IFVERSION 3.7 CLEAR SET a 1");
    assert_sends(hf_session_end_op(ID, NULL), "SESSION.END #");
    assert_sends(hf_session_end_all_op(USER, ID, NULL, NULL), "SESSION.ENDALL alice EXCEPT #");
    assert_sends(hf_session_lock_op(ID, 50, NULL, &token), "SESSION.LOCK # 50");
    assert_sends(hf_session_extend_lock_op(ID, 9, 50, NULL), "SESSION.EXTENDLOCK # 9 50");
    assert_sends(hf_session_unlock_op(ID, 9, NULL), "SESSION.UNLOCK # 9");

    /* A cookie with one stray character is nearly as secret. */
    assert_sends(hf_session_end_op(hf_text(AN_ID ";"), NULL), "SESSION.END ");
    assert_sends(hf_session_end_op((struct hf_slice){0}, NULL), "SESSION.END ");
}

static void a_save_is_never_blind(void **state)
{
    (void)state;
    assert_sends(hf_session_save_op(ID, (struct hf_version){0}, NULL, 0, NULL, NULL),
                 "SESSION.UPDATE # IFVERSION 0.0 CLEAR");
}

static void a_new_id_is_drawn_here(void **state)
{
    (void)state;
    struct hf_field field = FIELD("a", "1");
    struct hf_session_id first;
    struct outcome outcome =
        run_answered(hf_session_create_op(&field, 1,
                                          SESSION(.user = USER, .idle_ms = 5, .absolute_ms = 6,
                                                  .cap = 2, .refuse_at_cap = 1),
                                          &first),
                     "+OK");
    assert_int_equal(outcome.status, HF_OK);
    assert_int_equal(strspn(first.text, "0123456789abcdef"), 48);
    assert_sent(&outcome.seen,
                "SESSION.CREATE IDLE 5 ABSOLUTE 6 USER alice CAP 2 REFUSE FIELDS a 1 @", NULL,
                first.text);

    struct hf_session_id second;
    outcome = run_answered(hf_session_rotate_op(ID, SESSION(.grace_ms = 10), &second), "+OK");
    assert_int_equal(outcome.status, HF_OK);
    assert_sent(&outcome.seen, "SESSION.ROTATE # GRACE 10 @", AN_ID, second.text);
    assert_string_not_equal(first.text, second.text);
}

static void a_retry_sends_the_same_digest(void **state)
{
    (void)state;
    for (int rotates = 0; rotates < 2; rotates++) {
        struct mock *dying = MOCK(MOCK_STEPS({.act = MOCK_CLOSE}));
        struct mock *next = MOCK(MOCK_STEPS({.values = "+OK"}));
        struct hf_client *client = mock_client(dying, next, PATIENT);
        struct hf_error err;
        struct hf_session_id id;
        assert_ok(rotates ? hf_session_rotate(client, ID, NULL, &id, &err)
                          : hf_session_create(client, NULL, 0, NULL, &id, &err));
        struct mock_record copies[] = {mock_seen(dying), mock_seen(next)};
        for (size_t i = 0; i < HF_COUNT_OF(copies); i++)
            assert_sent(&copies[i], rotates ? "SESSION.ROTATE # @" : "SESSION.CREATE @", AN_ID,
                        id.text);
        mock_finish(client, dying, next);
    }
}

static void a_rotation_in_doubt_gives_the_id_that_it_may_have_issued(void **state)
{
    (void)state;
    struct hf_session_id id = {AN_ID};
    struct outcome outcome =
        run_scripted(hf_session_rotate_op(hf_text(id.text), NULL, &id),
                     (struct mock_script){MOCK_STEPS({.code = HF_CONFLICT, .message = "no"})});
    assert_int_equal(outcome.status, HF_CONFLICT);
    assert_string_equal(id.text, AN_ID);

    outcome = run_scripted(hf_session_rotate_op(hf_text(id.text), SESSION(.timeout_ms = 1000), &id),
                           (struct mock_script){MOCK_STEPS({.act = MOCK_STAY_SILENT})});
    assert_int_equal(outcome.status, HF_OUTCOME_UNKNOWN);
    assert_sent(&outcome.seen, "SESSION.ROTATE # @", AN_ID, id.text);
    assert_null(strstr(outcome.err.message, id.text));
}

static void a_wait_from_now_goes_on_from_the_answer(void **state)
{
    (void)state;
    struct hf_session_events *page;
    struct outcome outcome =
        run_scripted(hf_session_events_op(hf_text("now"), 7, WAIT(60000), &page),
                     (struct mock_script){MOCK_STEPS({.values = "%3 $next $p0 $gap :0 $events *0"},
                                                     {.values = A_PAGE})});
    assert_int_equal(outcome.status, HF_OK);
    assert_int_equal(outcome.seen.requests, 2);
    assert_contains(outcome.seen.words, "SESSION.EVENTS FROM p0 COUNT 7 WAIT ");
    assert_int_equal(page->count, 1);
    hf_session_events_free(page);
}

static void options_that_a_call_cannot_honour_are_refused(void **state)
{
    (void)state;
    struct hf_session_id id;
    struct hf_session_list *list;
    struct hf_session_events *page;
    uint64_t token;
    assert_refused(hf_session_create_op(NULL, 0, SESSION(.grace_ms = 1), &id), HF_INVALID,
                   "grace_ms");
    assert_refused(hf_session_create_op(NULL, 0, SESSION(.cap = 1), &id), HF_INVALID, "the user");
    assert_refused(hf_session_create_op(NULL, 0, SESSION(.user = USER, .refuse_at_cap = 1), &id),
                   HF_INVALID, "refuse_at_cap");
    assert_refused(hf_session_create_op(NULL, 0, &(struct hf_session_options){0}, &id), HF_INVALID,
                   "size");
    assert_refused(hf_session_rotate_op(ID, SESSION(.idle_ms = 1), &id), HF_INVALID, "idle_ms");
    assert_refused(hf_session_rotate_op(ID, SESSION(.absolute_ms = 1), &id), HF_INVALID,
                   "absolute_ms");
    assert_refused(hf_session_rotate_op(ID, SESSION(.user = USER, .grace_ms = 1), &id), HF_INVALID,
                   "exclude");
    assert_refused(
        hf_session_save_op(ID, (struct hf_version){1, 1}, NULL, 0, UPDATE(.version = {1, 2}), NULL),
        HF_INVALID, "version");
    assert_refused(hf_session_update_op(ID, &(struct hf_edit){.kind = 3}, 1, NULL, NULL, NULL),
                   HF_INVALID, "kind");
    assert_refused(hf_session_update_op(ID, &(struct hf_edit){.reserved = 1}, 1, NULL, NULL, NULL),
                   HF_INVALID, "reserved");
    assert_refused(hf_session_end_op(ID, OPTIONS(hf_call_options, .max_age_ms = 1)), HF_INVALID,
                   "max_age_ms");
    assert_refused(hf_session_list_op(hf_text(""), NULL, 0, NULL, &list), HF_INVALID, "empty");
    assert_null(list);
    assert_refused(hf_session_revoke_op(hf_text(""), NAME, NULL), HF_INVALID, "empty");
    assert_refused(hf_session_end_all_op(hf_text(""), ID, NULL, NULL), HF_INVALID, "empty");
    assert_refused(hf_session_events_op(NAME, 0, NULL, &page), HF_INVALID, "count");
    assert_null(page);
    assert_refused(hf_lock_acquire_op(NAME, 0, NULL, &token), HF_INVALID, "lease_ms");
    assert_refused(hf_lock_release_op(NAME, 0, NULL), HF_INVALID, "token");
    assert_refused(hf_session_unlock_op(ID, UINT64_MAX, NULL), HF_INVALID, "token");
}

/* At a limit, with `excess` 0, the call is sent. One past it, it is not. */
static void assert_limit(size_t excess, struct hf_op *op, const char *cause)
{
    if (excess == 0)
        assert_sends(op, NULL);
    else
        assert_refused(op, HF_TOO_LARGE, cause);
}

static void each_limit_is_exact(void **state)
{
    (void)state;
    char *zeros = hf_alloc(256 * HF_KIB + 1);
    struct hf_edit *edits = hf_alloc(4097 * sizeof(*edits));
    struct hf_field *many = hf_alloc(1025 * sizeof(*many));
    struct hf_session_id id;
    struct hf_session_list *list;
    uint64_t token;
    for (uint32_t excess = 0; excess < 2; excess++) {
        struct hf_slice name = {zeros, 1024 + excess};
        struct hf_slice user = {zeros, 256 + excess};
        struct hf_slice value = {zeros, 256 * HF_KIB - 1 + excess};
        struct hf_field halves[] = {{NAME, {zeros, 128 * HF_KIB - 1}},
                                    {USER, {zeros, 128 * HF_KIB - 5 + excess}}};
        uint64_t timeout_ms = 3653 * DAY_MS + excess;
        assert_limit(excess, hf_session_create_op(many, 1024 + excess, NULL, &id), "1025 fields");
        assert_limit(excess, hf_session_create_op(halves, 2, NULL, &id), "262144");
        assert_limit(excess,
                     hf_session_save_op(ID, (struct hf_version){1, 1}, halves, 2, NULL, NULL),
                     "262144");
        assert_limit(excess, hf_session_update_op(ID, edits, 4096 + excess, NULL, NULL, NULL),
                     "4097 edits");
        assert_limit(excess, hf_session_set_op(ID, NAME, value, NULL), "262144");
        assert_limit(excess, hf_session_delete_op(ID, name, NULL), "field's name");
        assert_limit(excess, hf_session_list_op(USER, &name, 1, NULL, &list), "field's name");
        assert_limit(excess, hf_session_create_op(NULL, 0, SESSION(.user = user), &id),
                     "user's name");
        assert_limit(
            excess, hf_session_create_op(NULL, 0, SESSION(.user = USER, .cap = 1024 + excess), &id),
            "cap");
        assert_limit(excess, hf_session_create_op(NULL, 0, SESSION(.idle_ms = timeout_ms), &id),
                     "idle_ms");
        assert_limit(excess, hf_session_create_op(NULL, 0, SESSION(.absolute_ms = timeout_ms), &id),
                     "absolute_ms");
        assert_limit(excess, hf_session_rotate_op(ID, SESSION(.grace_ms = HOUR_MS + excess), &id),
                     "grace_ms");
        assert_limit(excess, hf_lock_acquire_op(name, 1, NULL, &token), "lock's name");
        assert_limit(excess, hf_lock_extend_op(NAME, 1, DAY_MS + excess, NULL), "lease_ms");
        assert_limit(excess, hf_session_lock_op(ID, 1, WAIT(HOUR_MS + excess), &token), "wait_ms");
    }
    free(many);
    free(edits);
    free(zeros);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_digest_of_an_id_is_sent),
        cmocka_unit_test(a_save_is_never_blind),
        cmocka_unit_test(a_new_id_is_drawn_here),
        cmocka_unit_test(a_retry_sends_the_same_digest),
        cmocka_unit_test(a_rotation_in_doubt_gives_the_id_that_it_may_have_issued),
        cmocka_unit_test(a_wait_from_now_goes_on_from_the_answer),
        cmocka_unit_test(options_that_a_call_cannot_honour_are_refused),
        cmocka_unit_test(each_limit_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
