#include "base/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/tls_parts.h"

#define TLS_1_2_CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"
#define TLS_1_3_CIPHERS "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"

enum {
    SECURITY_LEVEL = 2 /* 112 bits: RSA keys of 2,048, and no SHA-1. */
};

const char *hf_tls_take_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != NULL ? reason : "no reason is given";
}

void hf_tls_expect(X509_VERIFY_PARAM *verification, const char *host)
{
    X509_VERIFY_PARAM_set_hostflags(verification, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT |
                                                      X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    /* No certificate has an address's zone, or the dot that ends an absolute name. The first
     * character always stays, since an empty name would turn the check off. */
    HF_ASSERT(host[0] != '\0');
    char bare[HF_HOST_SIZE];
    size_t size = hf_min(1 + strcspn(host + 1, "%"), sizeof(bare) - 1);
    size -= size > 1 && host[size - 1] == '.';
    memcpy(bare, host, size);
    bare[size] = '\0';
    bool is_set = X509_VERIFY_PARAM_set1_ip_asc(verification, bare) == 1 ||
                  X509_VERIFY_PARAM_set1_host(verification, bare, size) == 1;
    HF_ASSERT(is_set);
}

/* OpenSSL would ask on the terminal. */
static int refuse_passphrase(char *room, int size, int is_writing, void *context)
{
    (void)is_writing, (void)context;
    memset(room, 0, (size_t)size);
    return -1;
}

static bool set_rules(SSL_CTX *context, bool requires_client_certs)
{
    /* Without resumption, no connection is let in on the strength of an older certificate. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
                                     SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_default_passwd_cb(context, refuse_passphrase);
    if (SSL_CTX_get_security_level(context) < SECURITY_LEVEL)
        SSL_CTX_set_security_level(context, SECURITY_LEVEL);
    if (requires_client_certs)
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    return SSL_CTX_set_num_tickets(context, 0) == 1 &&
           SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
           SSL_CTX_set_cipher_list(context, TLS_1_2_CIPHERS) == 1 &&
           SSL_CTX_set_ciphersuites(context, TLS_1_3_CIPHERS) == 1;
}

static enum hf_status check_readable(const char *path, struct hf_error *err)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || access(path, R_OK) != 0)
        return hf_fail_errno(err, HF_INVALID, "read %s", path);
    if (!S_ISREG(facts.st_mode))
        return hf_fail(err, HF_INVALID, "%s is not a regular file: name a PEM file", path);
    return HF_OK;
}

static enum hf_status load_authorities(SSL_CTX *context, const char *path, struct hf_error *err)
{
    if (path == NULL) {
        (void)SSL_CTX_set_default_verify_paths(context); /* With none, nothing is trusted. */
        return HF_OK;
    }
    if (check_readable(path, err) != HF_OK)
        return HF_INVALID;
    if (SSL_CTX_load_verify_file(context, path) != 1)
        return hf_fail(err, HF_INVALID, "cannot use %s (%s): give authorities' certificates in PEM",
                       path, hf_tls_take_reason());
    /* What the file names is trusted, though it be an intermediate. */
    (void)X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
    return HF_OK;
}

static enum hf_status load_identity(SSL_CTX *context, const char *cert_path, const char *key_path,
                                    struct hf_error *err)
{
    if (cert_path == NULL && key_path == NULL)
        return HF_OK;
    if (cert_path == NULL || key_path == NULL)
        return hf_fail(err, HF_INVALID, "a certificate and its key go together: give both files");
    if (check_readable(cert_path, err) != HF_OK || check_readable(key_path, err) != HF_OK)
        return HF_INVALID;
    /* In this order, a key that does not match is dropped, and so has a message of its own. */
    if (SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM) != 1)
        return hf_fail(err, HF_INVALID,
                       "cannot use %s (%s): give a private key in PEM, with no passphrase",
                       key_path, hf_tls_take_reason());
    if (SSL_CTX_use_certificate_chain_file(context, cert_path) != 1)
        return hf_fail(err, HF_INVALID, "cannot use %s (%s): give a certificate in PEM", cert_path,
                       hf_tls_take_reason());
    if (SSL_CTX_check_private_key(context) != 1)
        return hf_fail(err, HF_INVALID, "%s is not the key of %s: give a pair that belong together",
                       key_path, cert_path);
    return HF_OK;
}

static enum hf_status fill(struct hf_tls *tls, const struct hf_tls_options *options,
                           struct hf_error *err)
{
    if (options->name != NULL && strlen(options->name) >= sizeof(tls->name))
        return hf_fail(err, HF_INVALID, "the name to expect is longer than any host's: check it");
    if (options->name != NULL)
        memcpy(tls->name, options->name, strlen(options->name));
    tls->context = SSL_CTX_new(TLS_method());
    tls->buffers = hf_tls_stream_method();
    if (tls->context == NULL || tls->buffers == NULL ||
        !set_rules(tls->context, options->requires_client_certs))
        return hf_fail(err, HF_IO, "set up OpenSSL: %s", hf_tls_take_reason());
    enum hf_status status = load_authorities(tls->context, options->ca_path, err);
    return status == HF_OK ? load_identity(tls->context, options->cert_path, options->key_path, err)
                           : status;
}

enum hf_status hf_tls_load(const struct hf_tls_options *options, struct hf_tls **loaded,
                           struct hf_error *err)
{
    struct hf_tls *tls = hf_alloc(sizeof(*tls));
    ERR_clear_error();
    enum hf_status status = fill(tls, options, err);
    ERR_clear_error();
    if (status == HF_OK)
        *loaded = tls;
    else
        hf_tls_free(tls);
    return status;
}

void hf_tls_free(struct hf_tls *tls)
{
    if (tls == NULL)
        return;
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->buffers);
    free(tls);
}

void hf_tls_replace(struct hf_tls *tls, struct hf_tls *newer)
{
    /* Open streams hold their own references to the old context, but not to `buffers`. */
    struct hf_tls old = *tls;
    *tls = *newer;
    tls->buffers = old.buffers;
    newer->context = old.context;
    hf_tls_free(newer);
}

static uint64_t first_expiry_s(const STACK_OF(X509) * chain)
{
    uint64_t first_s = UINT64_MAX;
    for (int i = 0; i < sk_X509_num(chain); i++) {
        struct tm end;
        if (ASN1_TIME_to_tm(X509_get0_notAfter(sk_X509_value(chain, i)), &end) == 1)
            first_s = hf_min(first_s, (uint64_t)timegm(&end));
    }
    return first_s;
}

/* Returns one of OpenSSL's X509_V_ codes. */
static int verify_own(struct hf_tls *tls, int purpose, const char *host)
{
    STACK_OF(X509) *intermediates = NULL;
    (void)SSL_CTX_get0_chain_certs(tls->context, &intermediates);
    X509_STORE_CTX *judge = X509_STORE_CTX_new();
    int verdict = X509_V_ERR_UNSPECIFIED;
    if (judge != NULL &&
        X509_STORE_CTX_init(judge, SSL_CTX_get_cert_store(tls->context),
                            SSL_CTX_get0_certificate(tls->context), intermediates) == 1 &&
        X509_STORE_CTX_set_purpose(judge, purpose) == 1) {
        if (host != NULL)
            hf_tls_expect(X509_STORE_CTX_get0_param(judge), host);
        (void)X509_verify_cert(judge);
        verdict = X509_STORE_CTX_get_error(judge);
        tls->expires_s = first_expiry_s(X509_STORE_CTX_get0_chain(judge));
    }
    X509_STORE_CTX_free(judge);
    ERR_clear_error();
    return verdict;
}

enum hf_status hf_tls_check_own(struct hf_tls *tls, const char *host, struct hf_error *err)
{
    const char *usage = "serverAuth";
    int verdict = verify_own(tls, X509_PURPOSE_SSL_SERVER, host);
    if (verdict == X509_V_OK && SSL_CTX_get_verify_mode(tls->context) != SSL_VERIFY_NONE) {
        usage = "clientAuth";
        verdict = verify_own(tls, X509_PURPOSE_SSL_CLIENT, NULL);
    }
    const char *reason = X509_verify_cert_error_string(verdict);
    switch (verdict) {
    case X509_V_OK: return HF_OK;
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return hf_fail(err, HF_INVALID, "it is not for %s: add that to its alternative names",
                       host);
    case X509_V_ERR_INVALID_PURPOSE:
        return hf_fail(err, HF_INVALID, "%s: add %s to its extended key usage", reason, usage);
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return hf_fail(err, HF_INVALID, "%s: renew it or its authority's, or set the clock",
                       reason);
    default:
        return hf_fail(err, HF_INVALID,
                       "%s: give one that the authorities have signed, with its intermediates",
                       reason);
    }
}

uint64_t hf_tls_expires_s(const struct hf_tls *tls)
{
    return tls->expires_s;
}
