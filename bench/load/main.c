/* holdfast-load: puts one load on one server, and prints what it measured as JSON. */
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/parse.h"
#include "base/tls.h"
#include "bench/load/etcd.h"
#include "bench/load/resp.h"
#include "client/bench/load.h"
#include "client/bench/native.h"

enum {
    EXIT_USAGE = 2,
    KEY_TTL_S = 86400,
    SESSION_TTL_S = 1800,
    SMALLEST_FIELD = 64 /* A session's field is told from its other strings by being the longest. */
};

static const char usage[] =
    "usage: holdfast-load [OPTION]... fill|write|read|digest|create|view HOST:PORT [WORD]...\n"
    "Sets every key once (fill), or sets or gets keys at random. It overwrites keys named key:*.\n"
    "Or gets every key once (digest), to compare the digests of two servers.\n"
    "Or creates every session once (create), or makes page views of sessions at random (view).\n"
    "Given words, fill and write send that command, with {key} and {value} filled in.\n"
    "It fails if the answer is an error, a null or 0, or an array of numbers that starts with 0.\n"
    "  --keys N         how many keys or sessions there are (1000000)\n"
    "  --prefix TEXT    of the keys, instead of key: or map:\n"
    "  --connections N  (50)\n"
    "  --pipeline N     requests in each batch (1)\n"
    "  --rate N         an open loop: N requests a second, in batches that arrive at random\n"
    "                   (Poisson) and are timed from then; one that waits 2s is dropped\n"
    "  --flood          with --rate: send each batch when it is due, whatever is unanswered,\n"
    "                   and drop what has no answer 2s after the end\n"
    "  --sizes N|mixed  of values (512); mixed is 32 B to 32 KiB, each doubling as likely\n"
    "  --native         send what libholdfast sends, in its protocol, instead of RESP\n"
    "  --untagged       but without the tags that let it send a write again\n"
    "  --etcd           send Put and Range to etcd, over gRPC; its keys do not expire\n"
    "  --tls-ca-file FILE  use TLS, and trust these authorities\n"
    "  --duration TIME  write, read or view for at least this long (10s)\n"
    "  --requests N     and for at least this many requests (0)\n"
    "  --ids FILE       where create saves the sessions' ids, and view finds them\n"
    "  --plain          keep sessions with SET, GET and EXPIRE instead of SESSION.*;\n"
    "                   without --ids, view takes the keys of fill for sessions\n"
    "  --hashes         fill or write hashes named map:*, with HSET\n"
    "  --script SHA     write with EVALSHA SHA 1 KEY VALUE, which must answer OK\n"
    "  --wait           end each batch with WAIT 1 0\n"
    "  --timeout TIME   give up after this long without an answer (30s)\n"
    "  --seed N         (1)\n"
    "SIGUSR1 ends write, read or view early, as if its time were up.\n";

static enum hf_status parse_count(const char *text, uint64_t low, uint64_t high, uint64_t *count,
                                  struct hf_error *err)
{
    if (hf_parse_u64(hf_slice_of_text(text), count) && *count >= low && *count <= high)
        return HF_OK;
    return hf_fail(err, HF_INVALID, "'%s' is not a number from %" PRIu64 " to %" PRIu64, text, low,
                   high);
}

static enum hf_status parse_sizes(const char *text, uint64_t *size, struct hf_error *err)
{
    *size = 0;
    return strcmp(text, "mixed") == 0 ? HF_OK
                                      : parse_count(text, 1, HF_LOAD_VALUE_LIMIT, size, err);
}

static enum hf_status load_tls(const char *ca_path, struct hf_load_plan *plan, struct hf_error *err)
{
    if (plan->tls != NULL)
        return hf_fail(err, HF_INVALID, "it is given twice");
    return hf_tls_load(&(struct hf_tls_options){.ca_path = ca_path}, &plan->tls, err);
}

static enum hf_status parse_option(int letter, const char *text, struct hf_load_plan *plan,
                                   struct hf_error *err)
{
    switch (letter) {
    case 'k': return parse_count(text, 1, UINT32_MAX, &plan->keys, err);
    case 'c': return parse_count(text, 1, HF_LOAD_CONNECTION_LIMIT, &plan->connections, err);
    case 'p': return parse_count(text, 1, HF_LOAD_PIPELINE_LIMIT, &plan->pipeline, err);
    case 'r': return parse_count(text, 0, UINT64_MAX, &plan->requests, err);
    case 's': return parse_count(text, 0, UINT64_MAX, &plan->seed, err);
    case 't': return parse_count(text, 1, HF_LOAD_RATE_LIMIT, &plan->rate, err);
    case 'z': return parse_sizes(text, &plan->value_size, err);
    case 'T': return load_tls(text, plan, err);
    case 'n': plan->protocol = &hf_load_native; return HF_OK;
    case 'g': plan->protocol = &hf_load_etcd; return HF_OK;
    case 'f': plan->floods = true; return HF_OK;
    case 'u': plan->untagged = true; return HF_OK;
    case 'd': return hf_parse_duration(text, &plan->duration_ms, err);
    case 'o': return hf_parse_duration(text, &plan->patience_ms, err);
    case 'x': plan->prefix = text; return HF_OK;
    case 'i': plan->ids_path = text; return HF_OK;
    case 'a': plan->hashes = true; return HF_OK;
    case 'e': plan->script = text; return HF_OK;
    case 'l': plan->plain = true; return HF_OK;
    default:
        HF_ASSERT(letter == 'w');
        plan->wait = true;
        return HF_OK;
    }
}

static enum hf_status parse_mode(const char *text, enum hf_load_mode *mode, struct hf_error *err)
{
    static const char *const names[] = {
        [HF_LOAD_FILL] = "fill",     [HF_LOAD_WRITE] = "write",   [HF_LOAD_READ] = "read",
        [HF_LOAD_DIGEST] = "digest", [HF_LOAD_CREATE] = "create", [HF_LOAD_VIEW] = "view"};
    for (size_t at = 0; at < HF_COUNT_OF(names); at++) {
        if (names[at] != NULL && strcmp(text, names[at]) == 0) {
            *mode = (enum hf_load_mode)at;
            return HF_OK;
        }
    }
    return hf_fail(err, HF_INVALID, "'%s' is not fill, write, read, digest, create or view", text);
}

static enum hf_status check_plan(const struct hf_load_plan *plan, const char *mode,
                                 struct hf_error *err)
{
    bool has_sessions = hf_load_has_sessions(plan);
    if (has_sessions && plan->ids_path == NULL && !(plan->plain && plan->mode == HF_LOAD_VIEW))
        return hf_fail(err, HF_INVALID, "%s needs --ids", mode);
    if (has_sessions && !plan->plain && plan->value_size < SMALLEST_FIELD)
        return hf_fail(err, HF_INVALID, "%s needs --plain, or --sizes of %d or more", mode,
                       SMALLEST_FIELD);
    if (plan->protocol == &hf_load_etcd &&
        (has_sessions || plan->wait || plan->hashes || plan->script != NULL))
        return hf_fail(err, HF_INVALID, "--etcd takes no sessions, --wait, --hashes or --script");
    if (plan->patience_ms == 0 || plan->patience_ms > UINT32_MAX)
        return hf_fail(err, HF_INVALID, "--timeout is out of range: give 1ms to 49d");
    if (plan->prefix != NULL && strlen(plan->prefix) > HF_LOAD_PREFIX_LIMIT)
        return hf_fail(err, HF_INVALID, "--prefix is longer than %d bytes", HF_LOAD_PREFIX_LIMIT);
    if (plan->untagged && !plan->protocol->is_native)
        return hf_fail(err, HF_INVALID, "--untagged needs --native");
    if (plan->floods && (plan->rate == 0 || plan->protocol != &hf_load_resp ||
                         plan->requests != 0 || hf_load_takes_each_once(plan)))
        return hf_fail(err, HF_INVALID,
                       "--flood needs --rate, RESP, and only --duration to end it");
    if (plan->word_count > 0 && (plan->protocol == &hf_load_etcd ||
                                 (plan->mode != HF_LOAD_FILL && plan->mode != HF_LOAD_WRITE)))
        return hf_fail(err, HF_INVALID, "only fill and write take words, and not with --etcd");
    return HF_OK;
}

static enum hf_status parse_plan(int argc, char **argv, struct hf_load_plan *plan, bool *help,
                                 struct hf_error *err)
{
    static const struct option options[] = {
        {"keys", required_argument, NULL, 'k'},
        {"prefix", required_argument, NULL, 'x'},
        {"connections", required_argument, NULL, 'c'},
        {"pipeline", required_argument, NULL, 'p'},
        {"duration", required_argument, NULL, 'd'},
        {"requests", required_argument, NULL, 'r'},
        {"rate", required_argument, NULL, 't'},
        {"flood", no_argument, NULL, 'f'},
        {"sizes", required_argument, NULL, 'z'},
        {"native", no_argument, NULL, 'n'},
        {"untagged", no_argument, NULL, 'u'},
        {"etcd", no_argument, NULL, 'g'},
        {"tls-ca-file", required_argument, NULL, 'T'},
        {"timeout", required_argument, NULL, 'o'},
        {"seed", required_argument, NULL, 's'},
        {"ids", required_argument, NULL, 'i'},
        {"plain", no_argument, NULL, 'l'},
        {"hashes", no_argument, NULL, 'a'},
        {"script", required_argument, NULL, 'e'},
        {"wait", no_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int letter;
    int which = 0;
    while ((letter = getopt_long(argc, argv, ":", options, &which)) != -1) {
        if (letter == 'h') {
            *help = true;
            return HF_OK;
        }
        if (letter == '?' || letter == ':')
            return hf_fail(err, HF_INVALID, "%s is unknown or lacks its value", argv[optind - 1]);
        if (parse_option(letter, optarg, plan, err) != HF_OK) {
            hf_error_wrap(err, "--%s", options[which].name);
            return HF_INVALID;
        }
    }
    if (argc - optind < 2 || argc - optind > 2 + HF_LOAD_WORD_LIMIT)
        return hf_fail(err, HF_INVALID, "give a mode, an address and at most %d words",
                       HF_LOAD_WORD_LIMIT);
    for (int at = optind + 2; at < argc; at++)
        plan->words[plan->word_count++] = hf_slice_of_text(argv[at]);
    if (parse_mode(argv[optind], &plan->mode, err) != HF_OK)
        return HF_INVALID;
    if (check_plan(plan, argv[optind], err) != HF_OK)
        return HF_INVALID;
    if (plan->prefix == NULL)
        plan->prefix = plan->hashes ? "map:" : "key:";
    plan->ttl_s = hf_load_has_sessions(plan) ? SESSION_TTL_S : KEY_TTL_S;
    return hf_address_parse(hf_slice_of_text(argv[optind + 1]), &plan->server, err);
}

static void print_result(const struct hf_load_result *result)
{
    const struct hf_histogram *latency = &result->latency;
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"succeeded", result->succeeded},
        {"failed", result->failed},
        {"refused", result->refused},
        {"dropped", result->dropped},
        {"timely", result->timely},
        {"elapsed_us", result->elapsed_us},
        {"p50_us", hf_histogram_permille_us(latency, 500)},
        {"p90_us", hf_histogram_permille_us(latency, 900)},
        {"p99_us", hf_histogram_permille_us(latency, 990)},
        {"p999_us", hf_histogram_permille_us(latency, 999)},
        {"max_us", latency->max_us},
        {"settled_p99_us", hf_histogram_permille_us(&result->settled, 990)},
        {"lag_p99_us", hf_histogram_permille_us(&result->lag, 990)},
        {"value_bytes", result->value_bytes},
        {"cpu_us", (uint64_t)clock() * 1000000 / CLOCKS_PER_SEC},
    };
    putchar('{');
    for (size_t at = 0; at < HF_COUNT_OF(fields); at++)
        printf("\"%s\": %" PRIu64 ", ", fields[at].name, fields[at].value);
    printf("\"digest\": \"%016" PRIx64 "\"}\n", result->digest);
    if (result->first_failure.message[0] != '\0')
        hf_log_warning("the first failure: %s", result->first_failure.message);
}

static enum hf_status listen_for_stop(struct hf_load_plan *plan, struct hf_error *err)
{
    sigset_t signals;
    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGUSR1);
    (void)sigprocmask(SIG_BLOCK, &signals, NULL);
    if (hf_load_takes_each_once(plan))
        return HF_OK;
    plan->stop_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return plan->stop_fd < 0 ? hf_fail_errno(err, HF_IO, "watch for SIGUSR1") : HF_OK;
}

int main(int argc, char **argv)
{
    struct hf_load_plan plan = {.protocol = &hf_load_resp,
                                .patience_ms = 30000,
                                .keys = 1000000,
                                .value_size = 512,
                                .seed = 1,
                                .connections = 50,
                                .pipeline = 1,
                                .duration_ms = 10000,
                                .stop_fd = -1};
    struct hf_error err;
    bool help = false;
    if (parse_plan(argc, argv, &plan, &help, &err) != HF_OK) {
        hf_log_error("%s; see holdfast-load --help", err.message);
        return EXIT_USAGE;
    }
    if (help) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }

    struct hf_load_result *result = hf_alloc(sizeof(*result));
    enum hf_status status = listen_for_stop(&plan, &err);
    if (status == HF_OK)
        status = hf_load_run(&plan, result, &err);
    if (status == HF_OK)
        print_result(result);
    else
        hf_log_error("%s", err.message);
    free(result);
    hf_tls_free(plan.tls);
    return status == HF_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
