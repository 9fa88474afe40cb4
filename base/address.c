#include "base/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>

#include "base/parse.h"

static bool is_host(struct hf_slice host, bool bracketed)
{
    for (size_t i = 0; i < host.size; i++) {
        char c = host.data[i];
        bool in_name = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '.' || c == '-' || c == '_';
        if (!in_name && !(bracketed && (c == ':' || c == '%')))
            return false;
    }
    return host.size > 0 && host.size < HF_HOST_SIZE;
}

/* Gives equal addresses equal text. What follows a '%' names an interface, and keeps its case. */
static void respell(char host[HF_HOST_SIZE])
{
    struct in6_addr ip;
    if (inet_pton(AF_INET6, host, &ip) == 1)
        inet_ntop(AF_INET6, &ip, host, HF_HOST_SIZE);
    for (; *host != '\0' && *host != '%'; host++) {
        if (*host >= 'A' && *host <= 'Z')
            *host += 'a' - 'A';
    }
}

enum hf_status hf_address_parse(struct hf_slice text, struct hf_address *address,
                                struct hf_error *err)
{
    text = hf_slice_trim(text);
    const char *colon = text.size == 0 ? NULL : memrchr(text.data, ':', text.size);
    struct hf_slice host = {text.data, colon == NULL ? 0 : (size_t)(colon - text.data)};
    uint64_t port = 0;
    bool has_port = colon != NULL && hf_parse_u64(hf_slice_skip(text, host.size + 1), &port);
    bool bracketed = host.size > 2 && host.data[0] == '[' && host.data[host.size - 1] == ']';
    if (bracketed)
        host = hf_slice_of(host.data + 1, host.size - 2);
    if (!has_port || port == 0 || port > UINT16_MAX || !is_host(host, bracketed))
        return hf_fail(err, HF_INVALID,
                       "'%.*s' is not an address: write HOST:PORT, like " HF_DEFAULT_ADDRESS
                       " or [::1]:7379",
                       (int)hf_min(text.size, HF_HOST_SIZE), text.size == 0 ? "" : text.data);

    *address = (struct hf_address){0};
    memcpy(address->host, host.data, host.size);
    respell(address->host);
    snprintf(address->port, sizeof(address->port), "%u", (unsigned)(uint16_t)port);
    snprintf(address->text, sizeof(address->text),
             strpbrk(address->host, ":%") != NULL ? "[%s]:%s" : "%s:%s", address->host,
             address->port);
    return HF_OK;
}

enum hf_status hf_address_resolve(const struct hf_address *address,
                                  struct sockaddr_storage *resolved, struct hf_error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *results;
    int failure = getaddrinfo(address->host, address->port, &hints, &results);
    if (failure != 0)
        return hf_fail(err, HF_UNAVAILABLE, "look up %s: %s", address->host, gai_strerror(failure));
    *resolved = (struct sockaddr_storage){0};
    memcpy(resolved, results->ai_addr, results->ai_addrlen);
    freeaddrinfo(results);
    return HF_OK;
}

bool hf_address_is_wildcard(const struct hf_address *address)
{
    return strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0;
}

bool hf_address_names_loopback(const struct hf_address *address)
{
    struct in_addr ip;
    if (inet_pton(AF_INET, address->host, &ip) == 1)
        return ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcmp(address->host, "::1") == 0 || strcmp(address->host, "localhost") == 0;
}

bool hf_is_loopback(const struct sockaddr_storage *resolved)
{
    if (resolved->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)resolved)->sin6_addr);
    uint32_t ip = ntohl(((const struct sockaddr_in *)resolved)->sin_addr.s_addr);
    return resolved->ss_family == AF_INET && ip >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}
