#include "flags.h"
#include "server/config/contacts.h"
#include "server/config/seal.h"

#define MOVED_B "a=127.0.0.1:7001,b=127.0.0.1:8002,c=127.0.0.1:7003"

static void start_with(struct hf_contacts *contacts, char **flags)
{
    struct hf_config config = accepted(flags);
    assert_int_equal(hf_contacts_apply_flags(contacts, &config, NULL), HF_OK);
}

/* The log now holds a committed group of these members. */
static void commit(struct hf_contacts *contacts, char *members)
{
    struct hf_group group = accepted(FLAGS("--members", members)).founding;
    group.id = 7;
    for (size_t i = 0; i < group.seat_count; i++)
        group.seats[i].incarnation = i + 1;
    hf_contacts_learn(contacts, &group);
    hf_contacts_settle(contacts, &group, (struct hf_milestone){.position = {1, 1}}, 1);
}

static void found(struct hf_contacts *contacts)
{
    memset(contacts, 0, sizeof(*contacts));
    start_with(contacts, FLAGS("--members", TRIO));
    commit(contacts, TRIO);
}

static void the_source_that_changed_last_gives_a_peers_address(void **state)
{
    (void)state;
    struct hf_contacts contacts;
    found(&contacts);
    commit(&contacts, MOVED_B);
    start_with(&contacts, FLAGS("--members", TRIO));
    assert_string_equal(contacts.peers[0].address.port, "8002");

    start_with(&contacts, FLAGS("--members", "a=127.0.0.1:7001,b=127.0.0.1:9002"));
    commit(&contacts, MOVED_B);
    assert_string_equal(contacts.peers[0].address.port, "9002");
}

static void only_a_change_of_its_own_address_is_a_move(void **state)
{
    (void)state;
    struct hf_contacts contacts = {0};
    start_with(&contacts, FLAGS("--id=a", "--listen=127.0.0.1:1", "--members", TRIO));
    commit(&contacts, TRIO);
    start_with(&contacts, FLAGS("--id=a", "--listen=127.0.0.1:1"));
    start_with(&contacts, FLAGS("--id=a", "--listen=127.0.0.1:2", "--members", TRIO));
    assert_false(contacts.own.has_moved); /* It is still behind its proxy. */

    start_with(&contacts, FLAGS("--id=a", "--listen=127.0.0.1:2", "--advertise=127.0.0.1:3"));
    assert_true(contacts.own.has_moved);
    assert_string_equal(contacts.own.address.port, "3");
}

static void a_member_with_peers_never_falls_back_on_the_default_address(void **state)
{
    (void)state;
    struct hf_contacts contacts = {.own.id = {"a"}}; /* Its file is lost. */
    struct hf_config config = accepted(FLAGS("--id=a"));
    struct hf_error err;
    commit(&contacts, TRIO);
    assert_int_equal(hf_contacts_apply_flags(&contacts, &config, &err), HF_INVALID);
    assert_non_null(strstr(err.message, "add --listen"));
    start_with(&contacts, FLAGS("--id=a", "--listen=127.0.0.1:7001"));

    char *joining[] = {"holdfast-server", "--id=d", "--join=db-a:7379"};
    assert_int_equal(hf_config_parse(HF_COUNT_OF(joining), joining, &config, &err), HF_INVALID);
    assert_non_null(strstr(err.message, "add --listen"));
    assert_true(accepted(FLAGS("--id=d", "--join=localhost:7001")).join_given);
}

static void any_damage_is_noticed_and_told_from_a_newer_format(void **state)
{
    (void)state;
    struct hf_contacts contacts;
    struct hf_buffer file = {0};
    found(&contacts);
    hf_contacts_encode(&contacts, &file);
    struct hf_slice bytes = hf_buffer_view(&file);
    for (size_t i = 0; i < bytes.size; i++) {
        assert_int_equal(hf_contacts_decode(hf_slice_of(bytes.data, i), &contacts), HF_CORRUPT);
        file.memory[i] ^= 1;
        assert_int_equal(hf_contacts_decode(bytes, &contacts), HF_CORRUPT);
        file.memory[i] ^= 1;
    }
    assert_int_equal(hf_contacts_decode(bytes, &contacts), HF_OK);
    assert_string_equal(contacts.peers[1].address.text, "127.0.0.1:7003");

    hf_buffer_clear(&file);
    hf_seal_end(&file, hf_seal_begin(&file, HF_LITERAL("hfmember"), 2));
    assert_int_equal(hf_contacts_decode(hf_buffer_view(&file), &contacts), HF_INCOMPATIBLE);
    hf_buffer_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_scratch(the_source_that_changed_last_gives_a_peers_address),
        test_in_scratch(only_a_change_of_its_own_address_is_a_move),
        test_in_scratch(a_member_with_peers_never_falls_back_on_the_default_address),
        test_in_scratch(any_damage_is_noticed_and_told_from_a_newer_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
