/* Random commands on a driven clock, against a model that keeps each message in an array and
 * searches it all. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "support.h"

enum {
    SEED_COUNT = 12,
    STEP_COUNT = 1500,
    MOST_AT_ONCE = 40,
    MAX_LENGTH = 300,
    MAX_ATTEMPTS = 3,
    STALE_COUNT = 16,
};

struct message {
    uint64_t body;
    struct text id;
    uint64_t number; /* The end of the id, which orders those that are ready in one millisecond. */
    uint64_t ready_ms;
    uint64_t lease_end_ms; /* 0 unless it is leased. */
    unsigned attempt_count;
    bool is_dead;
    struct text receipt;
};

struct model {
    struct fixture *fixture;
    uint64_t prng;
    struct message messages[MAX_LENGTH];
    size_t count;
    uint64_t put_count;
    uint64_t acked_count;
    uint64_t dead_letter_count;
    struct text stale[STALE_COUNT];
};

static uint64_t draw(struct model *model, uint64_t low, uint64_t high)
{
    return hf_prng_between(&model->prng, low, high);
}

static uint64_t draw_delay(struct model *model)
{
    return draw(model, 0, 2) == 0 ? draw(model, 1, 400) : 0;
}

static const char *name_of(bool is_dead)
{
    return is_dead ? "q:dead" : "q";
}

static void forget(struct model *model, struct message *message)
{
    *message = model->messages[--model->count];
}

static void give_back(struct model *model, struct message *message, uint64_t at_ms,
                      uint64_t delay_ms)
{
    model->stale[draw(model, 0, STALE_COUNT - 1)] = message->receipt;
    message->lease_end_ms = 0;
    if (!message->is_dead && message->attempt_count >= MAX_ATTEMPTS) {
        message->is_dead = true;
        message->ready_ms = at_ms;
        model->dead_letter_count++;
    } else if (delay_ms > 0) {
        message->ready_ms = at_ms + delay_ms;
    }
}

static struct message *next_ready(struct model *model, bool is_dead)
{
    struct message *next = NULL;
    for (struct message *each = model->messages; each < model->messages + model->count; each++) {
        if (each->is_dead == is_dead && each->lease_end_ms == 0 &&
            each->ready_ms <= model->fixture->now_ms &&
            (next == NULL || each->ready_ms < next->ready_ms ||
             (each->ready_ms == next->ready_ms && each->number < next->number)))
            next = each;
    }
    return next;
}

static struct message *any_leased(struct model *model)
{
    size_t start = draw(model, 0, MAX_LENGTH);
    for (size_t i = 0; i < model->count; i++) {
        struct message *message = &model->messages[(start + i) % model->count];
        if (message->lease_end_ms != 0)
            return message;
    }
    return NULL;
}

static void wait_a_while(struct model *model)
{
    pass_time(model->fixture, draw(model, 1, 60));
    for (struct message *each = model->messages; each < model->messages + model->count; each++) {
        if (each->lease_end_ms != 0 && each->lease_end_ms <= model->fixture->now_ms)
            give_back(model, each, each->lease_end_ms, 0);
    }
}

static void put(struct model *model)
{
    size_t count = draw(model, 1, MOST_AT_ONCE);
    uint64_t delay_ms = draw_delay(model);
    struct hf_buffer bodies = {0};
    for (size_t i = 0; i < count; i++)
        hf_buffer_printf(&bodies, " %" PRIu64, model->put_count + i);
    const char *reply = run(model->fixture, "QUEUE.PUTMANY q %" PRIu64 "%.*s", delay_ms,
                            (int)hf_buffer_size(&bodies), hf_buffer_data(&bodies));
    hf_buffer_free(&bodies);
    bool fits = model->count + count <= MAX_LENGTH;
    assert_int_equal(model->fixture->status, fits ? HF_OK : HF_FULL);
    for (size_t i = 0; fits && i < count; i++) {
        struct message *message = &model->messages[model->count++];
        *message = (struct message){.body = model->put_count++,
                                    .ready_ms = model->fixture->now_ms + delay_ms};
        reply = strstr(reply + 1, " '");
        assert_int_equal(sscanf(reply, " '%63[^']", message->id.chars), 1);
        message->number = strtoull(strrchr(message->id.chars, '-') + 1, NULL, 10);
    }
}

static void take(struct model *model)
{
    bool is_dead = draw(model, 0, 7) == 0;
    size_t most = draw(model, 1, MOST_AT_ONCE);
    uint64_t lease_ms = draw(model, 1, 500);
    struct taken taken[MOST_AT_ONCE];
    size_t count = read_taken(run(model->fixture, "QUEUE.TAKE %s COUNT %zu LEASE %" PRIu64,
                                  name_of(is_dead), most, lease_ms),
                              taken);
    for (size_t i = 0; i < count; i++) {
        struct message *message = next_ready(model, is_dead);
        assert_non_null(message);
        assert_int_equal(strtoull(taken[i].body.chars, NULL, 10), message->body);
        assert_string_equal(taken[i].id.chars, message->id.chars);
        assert_int_equal(taken[i].attempt, ++message->attempt_count);
        message->receipt = taken[i].receipt;
        message->lease_end_ms = model->fixture->now_ms + lease_ms;
    }
    assert_true(count == most || next_ready(model, is_dead) == NULL);
}

static void answer(struct model *model, struct message *message)
{
    struct fixture *fixture = model->fixture;
    const char *name = name_of(message->is_dead);
    const char *receipt = message->receipt.chars;
    uint64_t choice = draw(model, 0, 3);
    if (choice == 0) {
        uint64_t delay_ms = draw_delay(model);
        run(fixture, "QUEUE.NACK %s %s DELAY %" PRIu64, name, receipt, delay_ms);
        give_back(model, message, fixture->now_ms, delay_ms);
    } else if (choice == 1) {
        uint64_t lease_ms = draw(model, 1, 500);
        run(fixture, "QUEUE.EXTEND %s %s %" PRIu64, name, receipt, lease_ms);
        message->lease_end_ms = fixture->now_ms + lease_ms;
    } else {
        run(fixture, "QUEUE.ACK %s %s", name, receipt);
        model->stale[draw(model, 0, STALE_COUNT - 1)] = message->receipt;
        model->acked_count++;
        forget(model, message);
    }
    assert_int_equal(fixture->status, HF_OK);
}

static void answer_some(struct model *model)
{
    struct message *message;
    for (size_t left = draw(model, 1, 12); left > 0 && (message = any_leased(model)); left--)
        answer(model, message);
}

static void use_stale_receipt(struct model *model)
{
    const char *receipt = model->stale[draw(model, 0, STALE_COUNT - 1)].chars;
    if (receipt[0] == '\0')
        return;
    assert_string_equal(run(model->fixture, "QUEUE.ACK q %s", receipt), "-" STALE);
    assert_string_equal(run(model->fixture, "QUEUE.NACK q %s", receipt), "-" STALE);
    assert_string_equal(run(model->fixture, "QUEUE.EXTEND q %s 100", receipt), "-" STALE);
}

static void clear_some(struct model *model)
{
    bool redrives = draw(model, 0, 1) == 0;
    bool is_dead = redrives || draw(model, 0, 1) == 0;
    size_t most = draw(model, 1, 5);
    size_t count = 0;
    for (struct message *message; count < most && (message = next_ready(model, is_dead)); count++) {
        message->is_dead = false;
        message->attempt_count = 0;
        message->ready_ms = model->fixture->now_ms;
        if (!redrives)
            forget(model, message);
    }
    const char *reply = run(model->fixture, "QUEUE.%s %s COUNT %zu", redrives ? "REDRIVE" : "PURGE",
                            name_of(is_dead), most);
    assert_int_equal(strtoul(reply + 1, NULL, 10), count);
}

static void look(struct model *model)
{
    bool is_dead = draw(model, 0, 1) == 0;
    size_t ready = 0, delayed = 0, leased = 0, dead = 0;
    for (struct message *each = model->messages; each < model->messages + model->count; each++) {
        dead += each->is_dead;
        bool is_delayed = each->ready_ms > model->fixture->now_ms;
        if (each->is_dead == is_dead)
            ++*(each->lease_end_ms != 0 ? &leased : is_delayed ? &delayed : &ready);
    }
    char text[200];
    snprintf(text, sizeof(text), "%zu %zu %zu %zu", ready, delayed, leased, dead);
    const struct message *next = next_ready(model, is_dead);
    const char *reply = run(model->fixture, "QUEUE.PEEK %s COUNT 40", name_of(is_dead));
    assert_int_equal(strtoul(reply + 1, NULL, 10), hf_min(ready, 40));
    if (next != NULL)
        assert_ptr_equal(strstr(reply, next->id.chars), strchr(reply, '\'') + 1);

    expect_counts(model->fixture, name_of(is_dead), text);
    reply = hf_buffer_data(&model->fixture->reply);
    assert_int_equal(number_of(reply, "put"), model->put_count);
    assert_int_equal(number_of(reply, "acked"), model->acked_count);
    assert_int_equal(number_of(reply, "dead-lettered"), model->dead_letter_count);
    assert_int_equal(number_of(reply, "oldest-ms"),
                     next == NULL ? 0 : model->fixture->now_ms - next->ready_ms);
}

static void empty_it(struct fixture *fixture)
{
    pass_time(fixture, 1000);
    run(fixture, "QUEUE.PURGE q");
    run(fixture, "QUEUE.PURGE q:dead");
    const struct hf_database *shelves = hf_store_summary(fixture->store)->databases;
    assert_int_equal(shelves[HF_SHELF_QUEUES].element_count, 0);
    assert_int_equal(shelves[HF_SHELF_DELIVERIES].element_count, 0);
    expect(fixture, "QUEUE.DELETE q", ":1");
}

static void a_queue_behaves_as_its_model(void **state)
{
    static void (*const steps[])(struct model *) = {
        put,          take,         take,       answer_some, answer_some,
        wait_a_while, wait_a_while, clear_some, look,        use_stale_receipt};
    struct model *model = hf_alloc(sizeof(*model));
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        print_message("seed %" PRIu64 "\n", seed);
        *model = (struct model){.fixture = *state, .prng = seed};
        run(*state, "QUEUE.CONFIG q MAXLENGTH %d MAXATTEMPTS %d", MAX_LENGTH, MAX_ATTEMPTS);
        for (size_t step = 1; step <= STEP_COUNT; step++) {
            steps[draw(model, 0, HF_COUNT_OF(steps) - 1)](model);
            if (step % 600 == 0)
                checkpoint(*state);
        }
        assert_true(model->dead_letter_count > 0);
        empty_it(*state);
    }
    free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(a_queue_behaves_as_its_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
