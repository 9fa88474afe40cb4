/* holdfast-floor: the least that one replicated write can cost on this machine. A client sends a
 * record to a relay, which sends it to a keeper, which writes and syncs it; the answer comes back
 * the same way. That is two round trips and one fdatasync, with no other work. */
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/parse.h"

enum {
    EXIT_USAGE = 2,
    RECORD_SIZE = 600,
    RECORDS_IN_THE_FILE = 8192
};

static const char usage[] = "usage: holdfast-floor FILE DURATION\n"
                            "Times writes that take two round trips and one sync of FILE, which it "
                            "creates and removes.\n";

/* A thread's descriptors. It ends when `near` is closed at its other end. */
struct stage {
    int near;
    int far; /* The relay's socket to the keeper, or the keeper's file. */
};

static void require(bool succeeded, const char *action)
{
    if (succeeded)
        return;
    struct hf_error err;
    hf_error_set_errno(&err, "%s", action);
    hf_log_error("%s", err.message);
    _exit(EXIT_FAILURE);
}

static void connect_pair(int *dialer, int *answerer)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t size = sizeof(address);
    int on = 1;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0 &&
                bind(listener, name, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, name, &size) == 0,
            "listen");
    *dialer = socket(AF_INET, SOCK_STREAM, 0);
    require(*dialer >= 0 && setsockopt(*dialer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0 &&
                connect(*dialer, name, size) == 0,
            "connect");
    *answerer = accept(listener, NULL, NULL);
    require(*answerer >= 0, "accept");
    close(listener);
}

static bool take_record(int fd, char *record)
{
    return recv(fd, record, RECORD_SIZE, MSG_WAITALL) == RECORD_SIZE;
}

static void answer(int fd)
{
    require(send(fd, "+", 1, MSG_NOSIGNAL) == 1, "answer");
}

static void exchange(int fd, const char *record)
{
    char reply;
    require(send(fd, record, RECORD_SIZE, MSG_NOSIGNAL) == RECORD_SIZE &&
                recv(fd, &reply, 1, 0) == 1,
            "exchange a record");
}

static void put_record(int fd, const char *record, uint64_t number)
{
    off_t offset = (off_t)(number % RECORDS_IN_THE_FILE * RECORD_SIZE);
    require(pwrite(fd, record, RECORD_SIZE, offset) == RECORD_SIZE, "write the file");
}

static void *run_relay(void *argument)
{
    const struct stage *stage = argument;
    char record[RECORD_SIZE];
    while (take_record(stage->near, record)) {
        exchange(stage->far, record);
        answer(stage->near);
    }
    close(stage->far);
    return NULL;
}

static void *run_keeper(void *argument)
{
    const struct stage *stage = argument;
    char record[RECORD_SIZE];
    for (uint64_t number = 0; take_record(stage->near, record); number++) {
        put_record(stage->far, record, number);
        require(fdatasync(stage->far) == 0, "sync the file");
        answer(stage->near);
    }
    return NULL;
}

/* Its blocks are written beforehand, as the log's are, so that a sync need not save a new size. */
static int prepare_file(const char *path)
{
    static const char zeros[RECORD_SIZE];
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    require(fd >= 0 && unlink(path) == 0, "create the file");
    for (uint64_t number = 0; number < RECORDS_IN_THE_FILE; number++)
        put_record(fd, zeros, number);
    require(fsync(fd) == 0, "sync the file");
    return fd;
}

static void measure(int relay, uint64_t duration_ms)
{
    char record[RECORD_SIZE];
    memset(record, 'x', sizeof(record));
    uint64_t began_us = hf_clock_us();
    uint64_t writes = 0;
    uint64_t elapsed_us;
    do {
        exchange(relay, record);
        writes++;
        elapsed_us = hf_clock_us() - began_us;
    } while (elapsed_us < duration_ms * HF_US_PER_MS);
    printf("{\"writes\": %" PRIu64 ", \"elapsed_us\": %" PRIu64 "}\n", writes, elapsed_us);
}

int main(int argc, char **argv)
{
    uint64_t duration_ms;
    if (argc != 3 || hf_parse_duration(argv[2], &duration_ms, NULL) != HF_OK) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    int client;
    struct stage relay;
    struct stage keeper = {.far = prepare_file(argv[1])};
    connect_pair(&client, &relay.near);
    connect_pair(&relay.far, &keeper.near);
    pthread_t threads[2];
    require(pthread_create(&threads[0], NULL, run_relay, &relay) == 0 &&
                pthread_create(&threads[1], NULL, run_keeper, &keeper) == 0,
            "start a thread");

    measure(client, duration_ms);
    close(client);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return EXIT_SUCCESS;
}
