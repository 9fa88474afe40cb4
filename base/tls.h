/* The certificates and rules under which connections use TLS: one for a member, one for a client.
 * Threads: any may open streams from it, but not during hf_tls_replace(). */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct hf_tls;

/* The files are PEM. What is NULL is not given. Nothing is kept after the call. */
struct hf_tls_options {
    const char *ca_path; /* Without it, the system's authorities are trusted. */
    const char *cert_path;
    const char *key_path;
    const char *name; /* Expected of whoever is dialled, in place of its host. */
    bool requires_client_certs;
};

/* On HF_OK the caller ends *loaded with hf_tls_free(), after its streams. Blocks. */
enum hf_status hf_tls_load(const struct hf_tls_options *options, struct hf_tls **loaded,
                           struct hf_error *err);
void hf_tls_free(struct hf_tls *tls); /* Accepts NULL. */

/* Judges our own certificate as another member would: one that dials `host`, unless that is NULL,
 * and one that we dial. */
enum hf_status hf_tls_check_own(struct hf_tls *tls, const char *host, struct hf_error *err);

/* In Unix time: when the first certificate expires in the chain that hf_tls_check_own() found. */
uint64_t hf_tls_expires_s(const struct hf_tls *tls);

/* Streams that are opened from now on follow `newer`, which this frees. Others are untouched. */
void hf_tls_replace(struct hf_tls *tls, struct hf_tls *newer);
