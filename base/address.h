/* Network addresses, written HOST:PORT or [IPV6]:PORT. Threads: any. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/slice.h"

#define HF_DEFAULT_ADDRESS "127.0.0.1:7379"

enum {
    HF_HOST_SIZE = 254
};

struct hf_address {
    char host[HF_HOST_SIZE];                      /* A name or a literal, without brackets. */
    char port[sizeof("65535")];                   /* In decimal, as getaddrinfo takes it. */
    char text[HF_HOST_SIZE + sizeof("[]:65535")]; /* The canonical spelling of both. */
};

/* A connection's two ends as IP:PORT, or "?:0" where that is unknown. */
struct hf_socket_ends {
    int fd;
    char local[sizeof("[]:65535") + INET6_ADDRSTRLEN];
    char remote[sizeof("[]:65535") + INET6_ADDRSTRLEN];
};

/* Ignores white space around the text. */
enum hf_status hf_address_parse(struct hf_slice text, struct hf_address *address,
                                struct hf_error *err);

/* Gives the first result. Blocks while it looks up a name. */
enum hf_status hf_address_resolve(const struct hf_address *address,
                                  struct sockaddr_storage *resolved, struct hf_error *err);

static inline bool hf_address_equal(const struct hf_address *a, const struct hf_address *b)
{
    return strcmp(a->text, b->text) == 0;
}

/* These two go by the spelling, and look nothing up. */
bool hf_address_is_wildcard(const struct hf_address *address);
bool hf_address_names_loopback(const struct hf_address *address);

bool hf_is_loopback(const struct sockaddr_storage *resolved);
