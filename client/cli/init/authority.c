#include "client/cli/init/authority.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/address.h"
#include "base/random.h"

enum {
    LIFE_DAYS = 3653,
    BACKDATED_DAYS = 1 /* For a host whose clock is behind ours. */
};

struct extension {
    int nid;
    const char *value;
};

static enum hf_status fail_in_openssl(struct hf_error *err, const char *job)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    return hf_fail(err, HF_IO, "%s: %s", job, reason != NULL ? reason : "OpenSSL failed");
}

static bool add_to_name(X509_NAME *name, int nid, const char *text)
{
    return X509_NAME_add_entry_by_NID(name, nid, MBSTRING_ASC, (const unsigned char *)text, -1, -1,
                                      0) == 1;
}

static bool describe(X509 *certificate, EVP_PKEY *key, const char *group, const char *name)
{
    X509_NAME *subject = X509_get_subject_name(certificate);
    return X509_set_version(certificate, X509_VERSION_3) == 1 &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), hf_random_id()) == 1 &&
           add_to_name(subject, NID_organizationName, group) &&
           add_to_name(subject, NID_commonName, name) && X509_set_pubkey(certificate, key) == 1 &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -BACKDATED_DAYS, 0, NULL) != NULL;
}

/* `extensions` ends with one of zeros. */
static bool sign(X509 *certificate, const struct extension *extensions,
                 const struct authority *authority)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, authority->certificate, certificate, NULL, NULL, 0);
    bool ok = X509_set_issuer_name(certificate, X509_get_subject_name(authority->certificate)) == 1;
    for (; ok && extensions->value != NULL; extensions++) {
        X509_EXTENSION *made =
            X509V3_EXT_nconf_nid(NULL, &context, extensions->nid, extensions->value);
        ok = made != NULL && X509_add_ext(certificate, made, -1) == 1;
        X509_EXTENSION_free(made);
    }
    return ok && X509_sign(certificate, authority->key, EVP_sha256()) > 0;
}

static bool take_text(BIO *memory, struct hf_buffer *out)
{
    char *text = NULL;
    long size = BIO_get_mem_data(memory, &text);
    hf_buffer_append(out, hf_slice_of(text, (size_t)size));
    return BIO_reset(memory) == 1;
}

static bool encode(EVP_PKEY *key, X509 *certificate, struct credentials *out)
{
    BIO *memory = BIO_new(BIO_s_mem());
    bool ok = memory != NULL &&
              PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL) == 1 &&
              take_text(memory, &out->key) && PEM_write_bio_X509(memory, certificate) == 1 &&
              take_text(memory, &out->certificate);
    BIO_free(memory);
    return ok;
}

static EVP_PKEY *new_key(void)
{
    return EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
}

enum hf_status authority_create(struct authority *authority, const char *group,
                                struct credentials *own, struct hf_error *err)
{
    static const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {0},
    };
    EVP_PKEY *key = authority->key = new_key();
    X509 *certificate = authority->certificate = X509_new();
    bool ok = key != NULL && certificate != NULL &&
              describe(certificate, key, group, "holdfast authority") &&
              X509_time_adj_ex(X509_getm_notAfter(certificate), LIFE_DAYS, 0, NULL) != NULL &&
              sign(certificate, extensions, authority) && encode(key, certificate, own);
    return ok ? HF_OK : fail_in_openssl(err, "make the authority's certificate");
}

static BIO *reader_of(const struct hf_buffer *text)
{
    return BIO_new_mem_buf(hf_buffer_data(text), (int)hf_buffer_size(text));
}

enum hf_status authority_load(struct authority *authority, const struct credentials *own,
                              struct hf_error *err)
{
    BIO *key = reader_of(&own->key);
    BIO *certificate = reader_of(&own->certificate);
    bool ok = key != NULL && certificate != NULL &&
              PEM_read_bio_PrivateKey(key, &authority->key, NULL, NULL) != NULL &&
              PEM_read_bio_X509(certificate, &authority->certificate, NULL, NULL) != NULL &&
              X509_check_private_key(authority->certificate, authority->key) == 1;
    BIO_free(key);
    BIO_free(certificate);
    return ok ? HF_OK : fail_in_openssl(err, "read the authority's key and certificate");
}

void authority_free(struct authority *authority)
{
    EVP_PKEY_free(authority->key);
    X509_free(authority->certificate);
}

bool is_ip_address(const char *host)
{
    struct in_addr ip;
    return strchr(host, ':') != NULL || inet_pton(AF_INET, host, &ip) == 1;
}

enum hf_status authority_issue(const struct authority *authority, const char *group, const char *id,
                               const char *host, struct credentials *issued, struct hf_error *err)
{
    /* Loopback is where the tool looks if it is given no --server. */
    char names[HF_HOST_SIZE + sizeof("DNS:,DNS:localhost,IP:127.0.0.1")];
    snprintf(names, sizeof(names), "%s:%s%s%s", is_ip_address(host) ? "IP" : "DNS", host,
             strcmp(host, "localhost") == 0 ? "" : ",DNS:localhost",
             strcmp(host, "127.0.0.1") == 0 ? "" : ",IP:127.0.0.1");
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth,clientAuth"},
        {NID_subject_alt_name, names},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid"},
        {0},
    };
    EVP_PKEY *key = new_key();
    X509 *certificate = X509_new();
    bool ok = key != NULL && certificate != NULL && describe(certificate, key, group, id) &&
              X509_set1_notAfter(certificate, X509_get0_notAfter(authority->certificate)) == 1 &&
              sign(certificate, extensions, authority) && encode(key, certificate, issued);
    EVP_PKEY_free(key);
    X509_free(certificate);
    if (ok)
        return HF_OK;
    enum hf_status status = fail_in_openssl(err, "make a certificate");
    hf_error_wrap(err, "%s", host);
    return status;
}

void credentials_free(struct credentials *credentials)
{
    hf_buffer_free(&credentials->key);
    hf_buffer_free(&credentials->certificate);
}
