#include "base/tls_stream.h"

#include <openssl/err.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/tls_parts.h"

#define OVERHEAD_LIMIT (64 * HF_KIB)

enum {
    ALERT_RECORD = 0x15
};

static int read_inbound(BIO *bio, char *room, size_t size, size_t *taken)
{
    struct hf_buffer *inbound = &((struct hf_tls_stream *)BIO_get_data(bio))->inbound;
    *taken = hf_min(size, hf_buffer_size(inbound));
    if (*taken == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    BIO_clear_retry_flags(bio);
    memcpy(room, hf_buffer_data(inbound), *taken);
    hf_buffer_consume(inbound, *taken);
    return 1;
}

static int write_outbound(BIO *bio, const char *bytes, size_t size, size_t *written)
{
    struct hf_tls_stream *stream = BIO_get_data(bio);
    hf_buffer_append(&stream->outbound, hf_slice_of(bytes, size));
    *written = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's own memory BIO would cost another copy of every byte. */
BIO_METHOD *hf_tls_stream_method(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "holdfast buffers");
    if (method != NULL) {
        (void)BIO_meth_set_read_ex(method, read_inbound);
        (void)BIO_meth_set_write_ex(method, write_outbound);
        (void)BIO_meth_set_ctrl(method, control);
    }
    return method;
}

static struct hf_tls_stream *create(const struct hf_tls *tls, const char *host)
{
    struct hf_tls_stream *stream = hf_alloc(sizeof(*stream) + strlen(host) + 1);
    memcpy(stream->host, host, strlen(host));
    stream->ssl = SSL_new(tls->context);
    BIO *bio = BIO_new(tls->buffers);
    HF_ASSERT(stream->ssl != NULL && bio != NULL); /* They fail only as hf_alloc() does. */
    BIO_set_data(bio, stream);
    BIO_set_init(bio, 1);
    SSL_set_bio(stream->ssl, bio, bio);
    return stream;
}

struct hf_tls_stream *hf_tls_stream_accept(const struct hf_tls *tls)
{
    struct hf_tls_stream *stream = create(tls, "");
    SSL_set_accept_state(stream->ssl);
    return stream;
}

struct hf_tls_stream *hf_tls_stream_dial(const struct hf_tls *tls, const char *host)
{
    if (tls == NULL)
        return NULL;
    struct hf_tls_stream *stream = create(tls, tls->name[0] != '\0' ? tls->name : host);
    X509_VERIFY_PARAM *verification = SSL_get0_param(stream->ssl);
    SSL_set_connect_state(stream->ssl);
    SSL_set_verify(stream->ssl, SSL_VERIFY_PEER, NULL);
    hf_tls_expect(verification, stream->host);
    /* A name, unlike an address, is also sent: a proxy may route by it. */
    char *name = X509_VERIFY_PARAM_get0_host(verification, 0);
    if (name != NULL)
        (void)SSL_set_tlsext_host_name(stream->ssl, name);
    (void)hf_tls_shake_hands(stream, NULL); /* A failure is reported again by the next call. */
    return stream;
}

void hf_tls_stream_free(struct hf_tls_stream *stream)
{
    if (stream == NULL)
        return;
    SSL_free(stream->ssl);
    hf_buffer_free(&stream->inbound);
    hf_buffer_free(&stream->outbound);
    free(stream);
}

static void explain_refusal(const struct hf_tls_stream *stream, struct hf_error *err)
{
    int code = ERR_GET_REASON(ERR_peek_error());
    const char *reason = hf_tls_take_reason();
    long verdict = SSL_get_verify_result(stream->ssl);
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        hf_error_set(err, "TLS: its certificate is not for %s: dial it by a name that it has",
                     stream->host);
    else if (verdict != X509_V_OK)
        hf_error_set(err,
                     "TLS: its certificate is not trusted (%s): check it, and give its authority "
                     "as the CA file",
                     X509_verify_cert_error_string(verdict));
    else if (!hf_tls_begins_with(stream->first_byte) && stream->first_byte != ALERT_RECORD)
        hf_error_set(err, "TLS: it does not speak TLS: use it on both sides, or on neither");
    else if (code == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED)
        hf_error_set(err, "TLS: it requires a client certificate: give one, and its key");
    else if (code >= SSL_AD_REASON_OFFSET)
        hf_error_set(err, "TLS: it refused the handshake (%s): check both sides' certificates",
                     reason);
    else
        hf_error_set(err, "TLS: the handshake failed: %s", reason);
}

static enum hf_status fail(struct hf_tls_stream *stream, struct hf_error *err)
{
    stream->is_over = stream->has_failed = true;
    if (stream->has_heard)
        return hf_fail(err, HF_UNAVAILABLE, "TLS: the stream is broken: %s", hf_tls_take_reason());
    /* In TLS 1.3, a dialler hears that it was refused only after its part of the handshake. */
    explain_refusal(stream, err);
    return HF_DENIED;
}

static enum hf_status add_overhead(struct hf_tls_stream *stream, size_t size, struct hf_error *err)
{
    stream->overhead += size;
    if (stream->overhead <= OVERHEAD_LIMIT)
        return HF_OK;
    stream->is_over = stream->has_failed = true;
    return hf_fail(err, HF_DENIED, "TLS: the handshake is larger than 64 KiB: shorten the chain");
}

enum hf_status hf_tls_shake_hands(struct hf_tls_stream *stream, struct hf_error *err)
{
    if (stream->has_failed)
        return hf_fail(err, HF_DENIED, "TLS: the handshake has failed");
    size_t had = hf_buffer_size(&stream->inbound);
    if (stream->overhead == 0 && had > 0)
        stream->first_byte = hf_buffer_data(&stream->inbound)[0];
    ERR_clear_error();
    int result = SSL_do_handshake(stream->ssl);
    if (result != 1 && SSL_get_error(stream->ssl, result) != SSL_ERROR_WANT_READ)
        return fail(stream, err);
    enum hf_status status = add_overhead(stream, had - hf_buffer_size(&stream->inbound), err);
    stream->is_established = result == 1 && status == HF_OK;
    return status;
}

static enum hf_status read_records(struct hf_tls_stream *stream, struct hf_buffer *plain,
                                   struct hf_error *err)
{
    if (ERR_peek_error() != 0) /* Clearing takes long, even when there is nothing to clear. */
        ERR_clear_error();
    for (;;) {
        size_t room = hf_buffer_size(&stream->inbound) + (size_t)SSL_pending(stream->ssl);
        if (room == 0)
            return HF_OK;
        size_t size;
        if (SSL_read_ex(stream->ssl, hf_buffer_reserve(plain, room), room, &size) != 1)
            break;
        hf_buffer_commit(plain, size);
        stream->has_heard = true;
    }
    int cause = SSL_get_error(stream->ssl, 0);
    stream->is_over = cause == SSL_ERROR_ZERO_RETURN;
    return stream->is_over || cause == SSL_ERROR_WANT_READ ? HF_OK : fail(stream, err);
}

enum hf_status hf_tls_unseal(struct hf_tls_stream *stream, struct hf_buffer *plain,
                             struct hf_error *err)
{
    enum hf_status status = stream->is_established ? HF_OK : hf_tls_shake_hands(stream, err);
    if (!stream->is_established || stream->is_over) {
        hf_buffer_clear(&stream->inbound);
        return status;
    }
    /* Each try to renegotiate gets an alert, which the other side need never read. */
    size_t had = hf_buffer_size(&stream->outbound);
    status = read_records(stream, plain, err);
    return status == HF_OK ? add_overhead(stream, hf_buffer_size(&stream->outbound) - had, err)
                           : status;
}

void hf_tls_seal(struct hf_tls_stream *stream, struct hf_slice plain)
{
    HF_ASSERT(stream->is_established);
    size_t written;
    if (stream->has_failed || SSL_write_ex(stream->ssl, plain.data, plain.size, &written) == 1)
        return;
    ERR_clear_error();
    stream->is_over = stream->has_failed = true; /* Nothing may follow the gap. */
}

void hf_tls_say_goodbye(struct hf_tls_stream *stream)
{
    if (stream->is_established && !stream->has_failed &&
        (SSL_get_shutdown(stream->ssl) & SSL_SENT_SHUTDOWN) == 0)
        (void)SSL_shutdown(stream->ssl);
}
