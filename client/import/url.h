/* redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]. Threads: any. */
#pragma once

#include "base/address.h"
#include "base/secret.h"

enum {
    ALL_DATABASES = -1
};

struct source_url {
    struct hf_address address;
    struct hf_secret user; /* Of size 0 for the default one. */
    struct hf_secret password;
    int database;
};

/* Every failure is HF_INVALID. No message quotes the text, any part of which may be a password. */
enum hf_status source_url_parse(struct hf_slice text, struct source_url *url, struct hf_error *err);
