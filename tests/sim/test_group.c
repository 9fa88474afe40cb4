/* Ids, seats and majorities. */
#include "replication/core/replica.h"
#include "tests/support/test.h"

static const struct hf_id b = {"b"};

/* Members a, b, ... with incarnations 1, 2, ... */
static void make_group(struct hf_group *group, size_t size)
{
    *group = (struct hf_group){.id = 77, .seat_count = size};
    for (size_t i = 0; i < size; i++) {
        struct hf_seat *seat = &group->seats[i];
        seat->member.text[0] = (char)('a' + i);
        seat->incarnation = i + 1;
        assert_int_equal(hf_address_parse(HF_LITERAL("[::1]:7379"), &seat->address, NULL), HF_OK);
    }
}

static bool round_trip(const struct hf_group *group, struct hf_group *decoded)
{
    struct hf_buffer payload = {0};
    hf_group_encode(group, &payload);
    bool good = hf_group_decode(hf_buffer_view(&payload), decoded);
    hf_buffer_free(&payload);
    return good;
}

static void ids_are_short_and_plain(void **state)
{
    (void)state;
    struct hf_id id;
    char longest[HF_NAME_SIZE];
    memset(longest, 'x', sizeof(longest));
    assert_true(hf_id_parse(hf_slice_of(longest, sizeof(longest) - 1), &id));
    assert_true(hf_id_parse(HF_LITERAL("db-1.East_2"), &id));
    assert_true(hf_id_parse(HF_LITERAL("b"), &id));
    assert_true(hf_id_equal(&id, &b));

    assert_false(hf_id_parse(hf_slice_of(longest, sizeof(longest)), &id));
    assert_false(hf_id_parse(HF_LITERAL(""), &id));
    assert_false(hf_id_parse(HF_LITERAL("a b"), &id));
    assert_false(hf_id_parse(HF_LITERAL("a=b"), &id));
    assert_false(hf_id_parse(HF_LITERAL("a\0"), &id));
}

static void largest_joint_group_survives_encoding(void **state)
{
    (void)state;
    struct hf_group group;
    struct hf_group decoded;
    make_group(&group, HF_MEMBER_LIMIT);
    group.mode = HF_MODE_ASYNC;
    hf_group_begin_readmission(&group, &b, UINT64_MAX);

    assert_true(round_trip(&group, &decoded));
    assert_int_equal(decoded.id, group.id);
    assert_int_equal(decoded.mode, HF_MODE_ASYNC);
    assert_int_equal(decoded.seat_count, HF_SEAT_LIMIT);
    for (size_t i = 0; i < HF_SEAT_LIMIT; i++) {
        assert_true(hf_id_equal(&decoded.seats[i].member, &group.seats[i].member));
        assert_int_equal(decoded.seats[i].incarnation, group.seats[i].incarnation);
        assert_int_equal(decoded.seats[i].tenure, group.seats[i].tenure);
        assert_string_equal(decoded.seats[i].address.text, "[::1]:7379");
    }
}

static void impossible_groups_are_refused(void **state)
{
    (void)state;
    struct hf_group bad[17];
    for (size_t i = 0; i < HF_COUNT_OF(bad); i++)
        make_group(&bad[i], 3);
    bad[0].id = 0;
    bad[1].seat_count = 0;
    make_group(&bad[2], HF_MEMBER_LIMIT + 1);
    bad[3].seats[1].incarnation = 0;
    bad[4].seats[1].member.text[0] = ' ';
    bad[5].seats[1].address.text[0] = '\0';
    bad[6].seats[1].tenure = (enum hf_tenure)4;
    bad[7].seat_count = 1;
    bad[7].seats[0].tenure = HF_TENURE_LEAVING;
    bad[8].seats[2] = bad[8].seats[0]; /* One disk would be a majority. */
    hf_group_begin_readmission(&bad[9], &b, 9);
    bad[9].seats[1].tenure = HF_TENURE_STAYING;
    bad[10].tie_break = bad[10].old_tie_break = b; /* It is no pair. */
    bad[11].seat_count = 2;
    bad[11].tie_break = (struct hf_id){"c"};
    bad[12].seats[1].kind = HF_SEAT_NON_VOTING;
    bad[13].seats[1].kind = (enum hf_seat_kind)3;
    bad[14].seats[1].tenure = HF_TENURE_VOTELESS;
    bad[15].fork.id = 1;
    bad[16].appointed.text[0] = ' ';

    struct hf_group decoded;
    for (size_t i = 0; i < HF_COUNT_OF(bad); i++)
        assert_false(round_trip(&bad[i], &decoded));
    assert_false(hf_group_decode(HF_LITERAL(""), &decoded));
    assert_false(hf_group_decode(HF_LITERAL("\xff\xff\xff"), &decoded));
}

static void replica_refuses_a_malformed_checkpoint(void **state)
{
    (void)state;
    struct hf_group founding;
    make_group(&founding, 3);
    assert_null(
        hf_replica_create(&(struct hf_replica_options){.id = b,
                                                       .incarnation = 2,
                                                       .now.us = 1,
                                                       .founding = &founding,
                                                       .checkpoint_group = HF_LITERAL("junk")}));
}

static void majority_is_more_than_half(void **state)
{
    (void)state;
    static const uint64_t values[HF_SEAT_LIMIT] = {30, 10, 50, 40, 20};
    static const uint64_t expected[] = {0, 30, 10, 30, 30, 30};
    struct hf_group group;
    for (size_t size = 0; size < HF_COUNT_OF(expected); size++) {
        make_group(&group, size);
        assert_int_equal(hf_group_majority(&group, values), expected[size]);
    }
}

static void readmission_needs_both_majorities_until_it_ends(void **state)
{
    (void)state;
    struct hf_group group;
    make_group(&group, 3);
    assert_false(hf_group_is_joint(&group));
    assert_null(hf_group_seat(&group, &b, 9));
    assert_null(hf_group_seat(&group, &b, 1));

    hf_group_begin_readmission(&group, &b, 9);
    assert_true(hf_group_is_joint(&group));
    assert_int_equal(hf_group_seat(&group, &b, 2)->tenure, HF_TENURE_LEAVING);
    assert_int_equal(hf_group_seat(&group, &b, 9)->tenure, HF_TENURE_ENTERING);
    /* The seats are a, the old b, the new b and c. */
    assert_int_equal(hf_group_majority(&group, (uint64_t[HF_SEAT_LIMIT]){5, 0, 5, 0}), 0);
    assert_int_equal(hf_group_majority(&group, (uint64_t[HF_SEAT_LIMIT]){5, 5, 0, 0}), 0);
    assert_int_equal(hf_group_majority(&group, (uint64_t[HF_SEAT_LIMIT]){5, 0, 0, 4}), 4);

    hf_group_end_transition(&group);
    assert_false(hf_group_is_joint(&group));
    assert_int_equal(group.seat_count, 3);
    assert_null(hf_group_seat(&group, &b, 2));
    assert_string_equal(hf_group_seat(&group, &b, 9)->address.text, "[::1]:7379");
    assert_int_equal(hf_group_majority(&group, (uint64_t[HF_SEAT_LIMIT]){5, 5, 0}), 5);
}

static void tie_break_is_a_quorum_except_while_it_moves(void **state)
{
    (void)state;
    static const uint64_t values[HF_SEAT_LIMIT] = {10, 20, 99};
    struct hf_group group;
    make_group(&group, 2);
    hf_group_list(&group, &(struct hf_id){"c"}, HF_SEAT_NON_VOTING, &group.seats[0].address);
    assert_int_equal(hf_group_quorum(&group, values), 10);
    group.tie_break = b;
    assert_true(hf_group_is_joint(&group));
    assert_int_equal(hf_group_quorum(&group, values), 10);
    hf_group_end_transition(&group);
    assert_int_equal(hf_group_quorum(&group, values), 20);
    assert_int_equal(hf_group_majority(&group, values), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_short_and_plain),
        cmocka_unit_test(largest_joint_group_survives_encoding),
        cmocka_unit_test(impossible_groups_are_refused),
        cmocka_unit_test(replica_refuses_a_malformed_checkpoint),
        cmocka_unit_test(majority_is_more_than_half),
        cmocka_unit_test(readmission_needs_both_majorities_until_it_ends),
        cmocka_unit_test(tie_break_is_a_quorum_except_while_it_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
