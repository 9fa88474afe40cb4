/* What tls.c and tls_stream.c share. Private to them. */
#pragma once

#include <openssl/ssl.h>

#include "base/address.h"
#include "base/tls.h"

struct hf_tls {
    SSL_CTX *context;
    BIO_METHOD *buffers;     /* How OpenSSL reads and writes a stream's buffers. */
    char name[HF_HOST_SIZE]; /* Empty if each host is expected to have its own. */
    uint64_t expires_s;
};

BIO_METHOD *hf_tls_stream_method(void);

/* Makes verification require `host`, a name or an address. */
void hf_tls_expect(X509_VERIFY_PARAM *verification, const char *host);

/* Why OpenSSL failed. Empties the thread's queue of errors. */
const char *hf_tls_take_reason(void);
