#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    NUMBER_SIZE = 5,
    POLL_PAUSE_US = 200,
    SLICE_LIMIT = 100000
};

void take_office(struct fixture *fixture, uint64_t data_limit, size_t memory_limit)
{
    hf_spaces_free(fixture->host.spaces);
    fixture->host.spaces = hf_spaces_create(data_limit, memory_limit, &fixture->stats);
    fixture->last.epoch++;
}

bool tend_once(struct fixture *fixture)
{
    struct hf_txn *txn = fixture_begin(fixture);
    bool has_more = hf_spaces_tend(fixture->host.spaces);
    fixture_commit(fixture, txn);
    return has_more;
}

void tend(struct fixture *fixture)
{
    for (size_t slices = 0; tend_once(fixture); slices++)
        assert_true(slices < SLICE_LIMIT);
}

void checkpoint(struct fixture *fixture)
{
    while (hf_store_checkpoint(fixture->store)->position.index < fixture->last.index) {
        hf_store_hurry(fixture->store);
        assert_int_equal(hf_store_poll(fixture->store, fixture->last.index, hf_clock_us(), NULL),
                         HF_OK);
        usleep(POLL_PAUSE_US);
    }
}

uint64_t reported(struct fixture *fixture, const char *prefix, const char *name)
{
    char sought[512];
    snprintf(sought, sizeof(sought), "'prefix' '%s' ", prefix);
    const char *at = strstr(run(fixture, "SPACE.LIST"), sought);
    assert_non_null(at);
    snprintf(sought, sizeof(sought), "'%s' :", name);
    at = strstr(at, sought);
    assert_non_null(at);
    return strtoull(at + strlen(sought), NULL, 10);
}

void fill(struct fixture *fixture, const char *prefix, size_t first, size_t count, size_t size)
{
    int value_size = (int)(size - strlen(prefix) - NUMBER_SIZE);
    for (size_t i = first; i < first + count; i++)
        assert_string_equal(run(fixture, "SET %s%05zu %0*d", prefix, i, value_size, 0), "+OK");
}

size_t count_present(struct fixture *fixture, const char *prefix, size_t first, size_t count)
{
    size_t present = 0;
    for (size_t i = first; i < first + count; i++)
        present += strcmp(run(fixture, "EXISTS %s%05zu", prefix, i), ":1") == 0;
    return present;
}

void assert_starts_with(const char *text, const char *start)
{
    if (strncmp(text, start, strlen(start)) != 0)
        fail_msg("\"%s\" does not start with \"%s\"", text, start);
}
