/* How lost changes to queues, limits and spaces are listed. */
#include "server/repair/losses.h"
#include "tests/sessions/support.h"

/* Runs and applies a command, and returns "database operation key value" for each record that
 * losing it would make. */
static const char *losses_of(struct fixture *fixture, const char *command)
{
    struct hf_losses losses;
    hf_losses_begin(&losses, hf_store_summary(fixture->store));
    run(fixture, "%s", command);
    assert_int_equal(fixture->status, HF_OK);
    hf_losses_add(&losses, &(struct hf_entry){.position = fixture->last}, fixture->effects, true);

    struct hf_buffer *text = &fixture->reply;
    hf_buffer_clear(text);
    struct hf_slice records = hf_buffer_view(&losses.records);
    for (struct hf_lost_write write; hf_lost_take(&records, &write);) {
        const struct hf_slice parts[] = {write.database, write.operation, write.key, write.value};
        for (size_t i = 0; i < HF_COUNT_OF(parts); i++) {
            hf_buffer_append(text, parts[i]);
            hf_put_u8(text, i + 1 < HF_COUNT_OF(parts) ? ' ' : '\n');
        }
    }
    hf_put_u8(text, '\0');
    hf_losses_free(&losses);
    return hf_buffer_data(text);
}

#define expect_losses(command, lines) assert_string_equal(losses_of(*state, command), lines)

static void a_queue_lists_its_messages_and_settings_but_no_leases(void **state)
{
    expect_losses("HF.BATCH 5 QUEUE.PUTMANY q 0 a b 5 QUEUE.PUT q c DELAY 5 3 SET k v",
                  "queue put q a\nqueue put q b\nqueue put q c\n0 set k v\n");
    expect_losses("QUEUE.CONFIG q LEASE 9",
                  "queue config q MAXLENGTH 10000000 MAXSIZE 0 MAXATTEMPTS 5 LEASE 9\n");
    expect_losses("QUEUE.TAKE q", "");
    pass_time(*state, 10);
    expect_losses("QUEUE.PURGE q COUNT 2", "queue remove q 1\nqueue remove q 3\n");
    expect_losses("QUEUE.DELETE q", "queue delete q \n");
}

static void a_limit_is_listed_by_its_key(void **state)
{
    expect_losses("LIMIT.TAKE ann 10/s AND all 5/s SMOOTH", "limit take ann \nlimit take all \n");
    expect_losses("LIMIT.RESET ann 10/s", "limit reset ann \n");
}

static void spaces_are_listed_whole_and_their_counts_are_not(void **state)
{
    run(*state, "SPACE.SET c: EVICT lru MAX-DATA 1KiB");
    expect_losses("SPACE.SET s: FINAL-DELETE 5s",
                  "space replace  \n"
                  "space set c: MAX-DATA 1024 EVICT lru TTL 0ms FINAL-DELETE 0ms SLACK 0ms\n"
                  "space set s: MAX-DATA 0 EVICT none TTL 0ms FINAL-DELETE 5000ms SLACK 0ms\n");
    expect_losses("SET s:1 v", "0 set s:1 v\n");
    expect_losses("DEL s:1", "0 delete s:1 \nspace final-delete  \n");
    run(*state, "SPACE.REMOVE c:");
    expect_losses("SPACE.REMOVE s:", "space replace  \n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_queue_lists_its_messages_and_settings_but_no_leases),
        FIXTURE_TEST(a_limit_is_listed_by_its_key),
        FIXTURE_TEST(spaces_are_listed_whole_and_their_counts_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
