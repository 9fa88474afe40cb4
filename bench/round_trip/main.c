/* holdfast-round-trip: times libholdfast's blocking reads beside the same requests on a bare
 * socket. The two take turns in short runs, so that whatever else the machine does falls on both
 * alike. */
#include <stdio.h>
#include <stdlib.h>

#include <holdfast/holdfast.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/random.h"
#include "bench/round_trip/bare.h"
#include "proto/session_id.h"

#define KEY HF_LITERAL("key:round-trip")
#define FIELD HF_LITERAL("data")

enum {
    EXIT_USAGE = 2,
    VALUE_SIZE = 512,
    CALLS_IN_A_RUN = 100,
    KEY_TTL_MS = 60 * 60 * 1000
};

static const char usage[] = "usage: holdfast-round-trip HOST:PORT RUNS\n"
                            "Sets key:round-trip and creates a session, at a primary that needs no "
                            "login. Then it reads each\n"
                            "through libholdfast and on a bare socket, in runs of 100 calls, and "
                            "prints a line of JSON with\n"
                            "the mean times of each pair of runs.\n";

struct bench {
    struct hf_client *client;
    struct hf_bare bare;
    struct hf_session_id id;
    char value[VALUE_SIZE];
};

struct call {
    const char *name;
    enum hf_status (*make)(struct bench *bench, struct hf_error *err);
    struct hf_buffer request; /* What that sends. */
};

static struct hf_slice value_of(const struct bench *bench)
{
    return hf_slice_of(bench->value, VALUE_SIZE);
}

static enum hf_status check(const struct bench *bench, const struct hf_slice *value,
                            struct hf_error *err)
{
    if (value != NULL && hf_slice_equal(*value, value_of(bench)))
        return HF_OK;
    return hf_fail(err, HF_CORRUPT, "the library read the wrong value");
}

static enum hf_status get_key(struct bench *bench, struct hf_error *err)
{
    struct hf_record *record;
    enum hf_status status = hf_get(bench->client, KEY, NULL, &record, err);
    if (status == HF_OK)
        status = check(bench, &record->value, err);
    hf_record_free(record);
    return status;
}

static enum hf_status get_session(struct bench *bench, struct hf_error *err)
{
    struct hf_session *session;
    enum hf_status status =
        hf_session_get(bench->client, hf_text(bench->id.text), NULL, &session, err);
    if (status == HF_OK)
        status = check(bench, hf_session_field(session, FIELD), err);
    hf_session_free(session);
    return status;
}

static double mean_since(uint64_t began_us)
{
    return (double)(hf_clock_us() - began_us) / CALLS_IN_A_RUN;
}

static enum hf_status run_library(struct bench *bench, const struct call *call, double *mean_us,
                                  struct hf_error *err)
{
    enum hf_status status = HF_OK;
    uint64_t began_us = hf_clock_us();
    for (int made = 0; made < CALLS_IN_A_RUN && status == HF_OK; made++)
        status = call->make(bench, err);
    *mean_us = mean_since(began_us);
    return status;
}

/* A reply is decoded only off the clock: the last one, or one too short to hold the value. */
static enum hf_status run_bare(struct bench *bench, const struct call *call, double *mean_us,
                               struct hf_error *err)
{
    uint64_t began_us = hf_clock_us();
    for (int made = 0; made < CALLS_IN_A_RUN; made++) {
        enum hf_status status = hf_bare_exchange(&bench->bare, hf_buffer_view(&call->request), err);
        if (status != HF_OK)
            return status;
        if (bench->bare.reply.size < VALUE_SIZE)
            break;
    }
    *mean_us = mean_since(began_us);
    return hf_bare_check(&bench->bare, value_of(bench), err);
}

static enum hf_status run_pair(struct bench *bench, const struct call *call, bool bare_first,
                               struct hf_error *err)
{
    double library_us = 0;
    double bare_us = 0;
    enum hf_status status = bare_first ? run_bare(bench, call, &bare_us, err) : HF_OK;
    if (status == HF_OK)
        status = run_library(bench, call, &library_us, err);
    if (status == HF_OK && !bare_first)
        status = run_bare(bench, call, &bare_us, err);
    if (status == HF_OK)
        printf("{\"call\": \"%s\", \"library_us\": %.2f, \"bare_us\": %.2f}\n", call->name,
               library_us, bare_us);
    return status;
}

static enum hf_status measure(struct bench *bench, uint64_t runs, struct hf_error *err)
{
    struct hf_digest digest;
    struct hf_slice get[] = {HF_LITERAL("HF.GET"), KEY};
    struct hf_slice view[] = {HF_LITERAL("SESSION.GET"),
                              hf_session_id_digest(hf_text(bench->id.text), &digest),
                              HF_LITERAL("FULL")};
    struct call calls[] = {{.name = "hf_get", .make = get_key},
                           {.name = "hf_session_get", .make = get_session}};
    hf_bare_pack(&calls[0].request, get, HF_COUNT_OF(get));
    hf_bare_pack(&calls[1].request, view, HF_COUNT_OF(view));

    enum hf_status status = HF_OK;
    for (uint64_t run = 0; run < runs && status == HF_OK; run++) {
        for (size_t at = 0; at < HF_COUNT_OF(calls) && status == HF_OK; at++)
            status = run_pair(bench, &calls[at], run % 2 == 1, err);
    }
    for (size_t at = 0; at < HF_COUNT_OF(calls); at++)
        hf_buffer_free(&calls[at].request);
    return status;
}

static enum hf_status store_data(struct bench *bench, struct hf_error *err)
{
    hf_random_bytes(bench->value, VALUE_SIZE);
    struct hf_write_options write = {.size = sizeof(write), .ttl_ms = KEY_TTL_MS};
    enum hf_status status = hf_set(bench->client, KEY, value_of(bench), &write, NULL, err);
    if (status != HF_OK)
        return status;
    struct hf_field field = {FIELD, value_of(bench)};
    struct hf_session_options create = {.size = sizeof(create), .user = HF_LITERAL("round-trip")};
    return hf_session_create(bench->client, &field, 1, &create, &bench->id, err);
}

int main(int argc, char **argv)
{
    struct hf_address member;
    uint64_t runs;
    if (argc != 3 || hf_address_parse(hf_text(argv[1]), &member, NULL) != HF_OK ||
        !hf_parse_u64(hf_text(argv[2]), &runs)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    struct bench bench = {0};
    struct hf_error err;
    enum hf_status status = hf_bare_open(&bench.bare, &member, &err);
    if (status == HF_OK)
        status = hf_client_open(member.text, NULL, &bench.client, &err);
    if (status == HF_OK)
        status = store_data(&bench, &err);
    if (status == HF_OK)
        status = measure(&bench, runs, &err);
    if (status != HF_OK)
        hf_log_error("%s", err.message);
    hf_client_close(bench.client);
    hf_bare_close(&bench.bare);
    return status == HF_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
