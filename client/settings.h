/* What a client is told at construction, from its URL and its options. Threads: any. */
#pragma once

#include <holdfast/client.h>

#include "base/address.h"
#include "base/secret.h"
#include "client/tls_settings.h"
#include "proto/limits.h"

struct hf_login_secrets {
    struct hf_secret user;
    struct hf_secret password;
    struct hf_secret secret;
};

struct hf_settings {
    struct hf_address members[HF_MEMBER_LIMIT];
    size_t member_count;
    struct hf_login_secrets credentials;
    struct hf_tls_settings tls;

    uint64_t timeout_ms;
    uint64_t silence_ms;
    uint64_t connections;
    uint64_t listed_only;
    uint64_t cache_bytes;
    uint64_t cache_lag_ms;
    uint64_t cache_ttl_ms;
};

/* Fills a zeroed *settings, defaults included. No message quotes what may be a password. */
enum hf_status hf_settings_load(const char *url, const struct hf_client_options *options,
                                struct hf_settings *settings, struct hf_error *err);
