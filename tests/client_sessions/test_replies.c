/* How the calls of session.h read replies: good ones, ones from a later release, and bad ones. */

#include "base/random.h"
#include "client/op/op.h"
#include "proto/frame.h"
#include "tests/client_sessions/scripted.h"

#define NAME HF_LITERAL("n")

static void a_session_is_read_whatever_its_order_and_additions(void **state)
{
    (void)state;
    struct hf_session *session;
    struct outcome outcome = run_answered(hf_session_get_op(ID, NULL, &session),
                                          "%11 $later *2 %1 $x *0 _ " SESSION_TAIL
                                          " $fields %3 $b $2 $ $ $a $1 $user _ $more :1");
    assert_int_equal(outcome.status, HF_OK);
    assert_text(session->user, "");
    assert_string_equal(session->handle, "h1");
    assert_true(session->version.epoch == 3 && session->version.index == 7);
    assert_true(session->created_ms == 1000 && session->ttl_ms == 1100);
    assert_true(session->idle_ms == 1000 && session->absolute_ttl_ms == 9000 && !session->rotated);
    assert_int_equal(session->field_count, 3);
    assert_text(session->fields[1].name, "a");
    assert_text(*hf_session_field(session, hf_text("")), "");
    assert_text(*hf_session_field(session, hf_text("b")), "2");
    assert_null(hf_session_field(session, hf_text("ab")));
    hf_session_free(session);
}

static void an_event_of_a_later_release_is_unknown(void **state)
{
    (void)state;
    struct hf_session_events *page;
    struct outcome outcome = run_answered(
        hf_session_events_op(hf_text(""), 2, NULL, &page),
        "%3 $next $p2 $gap :1 $events *2 " AN_EVENT
        " %7 $position $p2 $event $moved $reason $ $handle $h2 $user _ $time_ms :6 $to $x");
    assert_int_equal(outcome.status, HF_OK);
    assert_true(page->gap && page->count == 2);
    assert_string_equal(page->next, "p2");
    assert_true(page->at[0]->kind == HF_SESSION_ENDED && page->at[0]->time_ms == 5);
    assert_string_equal(page->at[0]->reason, "cap");
    assert_text(page->at[0]->user, "alice");
    assert_int_equal(page->at[1]->kind, HF_SESSION_EVENT_UNKNOWN);
    assert_string_equal(page->at[1]->reason, "");
    hf_session_events_free(page);
}

static void a_malformed_read_is_corrupt_and_never_not_found(void **state)
{
    (void)state;
    static const char *const sessions[] = {
        "",
        "_ _",
        ":0",
        "%0",
        "%4000000000",
        "*1 " A_SESSION,
        A_SESSION " _",
        "%8 $fields %0 " SESSION_TAIL,
        "%10 $user _ $user _ $fields %0 " SESSION_TAIL,
        "%9 $user :1 $fields %0 " SESSION_TAIL,
        "%9 $user _ $fields %2 $a $1 $a $2 " SESSION_TAIL,
        "%9 $user _ $fields %1 $a _ " SESSION_TAIL,
        "%9 $user _ $fields %7 " SESSION_TAIL,
        "%10 $user _ $fields %0 " SESSION_TAIL " $later *2 _",
    };
    for (size_t i = 0; i < HF_COUNT_OF(sessions); i++) {
        struct hf_session *session;
        assert_int_equal(run_answered(hf_session_get_op(ID, NULL, &session), sessions[i]).status,
                         HF_CORRUPT);
        assert_null(session);
    }
    static const char *const pages[] = {
        "_",
        "%3 $next $ $gap :0 $events *0",
        "%3 $next $p\n1 $gap :0 $events *0",
        "%3 $next $p1 $gap :2 $events *0",
        ("%3 $next $p1 $gap :0 $events *2 " AN_EVENT),
    };
    for (size_t i = 0; i < HF_COUNT_OF(pages); i++) {
        struct hf_session_events *page;
        assert_int_equal(run_answered(hf_session_events_op(NAME, 9, NULL, &page), pages[i]).status,
                         HF_CORRUPT);
        assert_null(page);
    }
    struct hf_session_list *list;
    assert_int_equal(
        run_answered(hf_session_list_op(NAME, NULL, 0, NULL, &list), "*2 " A_SESSION " _").status,
        HF_CORRUPT);
    assert_null(list);
    assert_int_equal(run_answered(hf_session_touch_op(ID, NULL), "_").status, HF_CORRUPT);
}

/* Any other failure would promise that nothing changed. */
static void a_malformed_answer_to_a_write_leaves_it_in_doubt(void **state)
{
    (void)state;
    struct hf_session_id id;
    int64_t sum = 77;
    uint64_t number = 77;
    const struct {
        struct hf_op *op;
        const char *values;
    } cases[] = {
        {hf_session_create_op(NULL, 0, NULL, &id), "$" AN_ID},
        {hf_session_increment_op(ID, NAME, 1, NULL, &sum), "*2 $1.1 *0"},
        {hf_session_increment_op(ID, NAME, 1, NULL, &sum), "*2 $1.1 *2 :1 :2"},
        {hf_session_increment_op(ID, NAME, 1, NULL, &sum), "*2 $1 *1 :1"},
        {hf_session_end_op(ID, NULL), ":2"},
        {hf_session_end_all_op(NAME, ID, NULL, &number), ":-1"},
        {hf_lock_acquire_op(NAME, 1, NULL, &number), ":0"},
        {hf_lock_release_op(NAME, 1, NULL), ":1"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++)
        assert_int_equal(run_answered(cases[i].op, cases[i].values).status, HF_OUTCOME_UNKNOWN);
    assert_true(sum == 77 && number == 77);
}

/* ---- Decoders, given values directly ---- */

struct values {
    Hf__Value at[128];
    size_t count;
};

static Hf__Value *add(struct values *values, Hf__Value__KindCase kind)
{
    HF_ASSERT(values->count < HF_COUNT_OF(values->at));
    values->at[values->count] = (Hf__Value){.kind_case = kind};
    return &values->at[values->count++];
}

static void add_bulk(struct values *values, const char *text)
{
    add(values, HF__VALUE__KIND_BULK)->bulk = hf_field_of(hf_text(text));
}

static void add_number(struct values *values, const char *key, uint64_t number)
{
    add_bulk(values, key);
    add(values, HF__VALUE__KIND_INTEGER)->integer = (int64_t)number;
}

static void add_session(struct values *values, struct hf_session times)
{
    add(values, HF__VALUE__KIND_MAP)->map = 9;
    static const char *const texts[] = {"user", "alice", "version", "1.2", "handle", "h", "fields"};
    for (size_t i = 0; i < HF_COUNT_OF(texts); i++)
        add_bulk(values, texts[i]);
    add(values, HF__VALUE__KIND_MAP)->map = 3;
    for (size_t i = 0; i < 6; i++)
        add_bulk(values, texts[i]);
    add_number(values, "created_ms", 1);
    add_number(values, "ttl_ms", times.ttl_ms);
    add_number(values, "idle_ms", times.idle_ms);
    add_number(values, "absolute_ttl_ms", times.absolute_ttl_ms);
    add_number(values, "rotated", times.rotated);
}

static enum hf_status decode(struct hf_op *op, struct values *values, struct hf_reply *reply)
{
    Hf__Value *pointers[HF_COUNT_OF(values->at)];
    for (size_t i = 0; i < values->count; i++)
        pointers[i] = &values->at[i];
    reply->values = (struct hf_values){.next = pointers, .left = values->count};
    enum hf_status status = op->type->decode(op, reply, NULL);
    reply->values = (struct hf_values){0};
    hf_op_free(op);
    return status;
}

static void a_page_view_is_cached_only_until_a_renewal_is_due(void **state)
{
    (void)state;
    static const struct {
        struct hf_session times;
        uint64_t cache_ms;
    } cases[] = {
        {{.ttl_ms = 1100, .idle_ms = 1000, .absolute_ttl_ms = 9000}, 100},
        {{.ttl_ms = 900, .idle_ms = 1000, .absolute_ttl_ms = 9000}, 0},
        {{.ttl_ms = 500, .idle_ms = 1000, .absolute_ttl_ms = 500}, 500},
        {{.ttl_ms = 1100, .idle_ms = 1000, .absolute_ttl_ms = 9000, .rotated = true}, 0},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        struct values values = {0};
        add_session(&values, cases[i].times);
        struct hf_reply reply = {.age_ms = 40};
        struct hf_session *session;
        assert_int_equal(decode(hf_session_get_op(ID, NULL, &session), &values, &reply), HF_OK);
        assert_int_equal(reply.cache_ms, cases[i].cache_ms);
        assert_int_equal(session->ttl_ms, cases[i].times.ttl_ms - 40);
        assert_int_equal(session->absolute_ttl_ms, cases[i].times.absolute_ttl_ms - 40);
        hf_session_free(session);
    }
}

static void damage(struct values *values, uint64_t *seed)
{
    Hf__Value *value = &values->at[hf_prng_between(seed, 0, values->count - 1)];
    uint32_t size = (uint32_t)hf_prng_between(seed, 0, values->count);
    switch (hf_prng_between(seed, 0, 4)) {
    case 0: *value = (Hf__Value){.kind_case = HF__VALUE__KIND_MAP, .map = size / 2}; break;
    case 1: *value = (Hf__Value){.kind_case = HF__VALUE__KIND_ARRAY, .array = size}; break;
    case 2: *value = (Hf__Value){.kind_case = HF__VALUE__KIND_NULL}; break;
    case 3: values->count = hf_max(size, 1); break;
    default: *value = values->at[size % values->count]; break;
    }
}

/* The one allocation must have room for whatever counts a reply claims. */
static void damaged_lists_are_read_whole_or_refused(void **state)
{
    (void)state;
    uint64_t seed = 1;
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        struct values values = {0};
        add(&values, HF__VALUE__KIND_ARRAY)->array = 3;
        for (int i = 0; i < 3; i++)
            add_session(&values, (struct hf_session){0});
        for (uint64_t left = hf_prng_between(&seed, 1, 4); left > 0; left--)
            damage(&values, &seed);

        struct hf_session_list *list;
        enum hf_status status =
            decode(hf_session_list_op(NAME, NULL, 0, NULL, &list), &values, &(struct hf_reply){0});
        assert_int_equal(status, list == NULL ? HF_CORRUPT : HF_OK);
        for (size_t i = 0; list != NULL && i < list->count; i++) {
            const struct hf_session *session = list->at[i];
            for (size_t j = 0; j < session->field_count; j++)
                assert_ptr_equal(hf_session_field(session, session->fields[j].name),
                                 &session->fields[j].value);
        }
        accepted += list != NULL;
        hf_session_list_free(list);
    }
    assert_in_range(accepted, 100, 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_session_is_read_whatever_its_order_and_additions),
        cmocka_unit_test(an_event_of_a_later_release_is_unknown),
        cmocka_unit_test(a_malformed_read_is_corrupt_and_never_not_found),
        cmocka_unit_test(a_malformed_answer_to_a_write_leaves_it_in_doubt),
        cmocka_unit_test(a_page_view_is_cached_only_until_a_renewal_is_due),
        cmocka_unit_test(damaged_lists_are_read_whole_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
