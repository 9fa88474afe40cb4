/* A group's own certificate authority. Keys and certificates come and go as PEM. */
#pragma once

#include <openssl/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Zero it. Whatever a call returns, end it with authority_free(). */
struct authority {
    EVP_PKEY *key;
    X509 *certificate;
};

struct credentials {
    struct hf_buffer key;
    struct hf_buffer certificate;
};

enum hf_status authority_create(struct authority *authority, const char *group,
                                struct credentials *own, struct hf_error *err);
enum hf_status authority_load(struct authority *authority, const struct credentials *own,
                              struct hf_error *err);
void authority_free(struct authority *authority);

/* For a member, as a server and as a client. It is good for `host` and for loopback, and ends when
 * the authority's does. */
enum hf_status authority_issue(const struct authority *authority, const char *group, const char *id,
                               const char *host, struct credentials *issued, struct hf_error *err);

void credentials_free(struct credentials *credentials);

bool is_ip_address(const char *host);
