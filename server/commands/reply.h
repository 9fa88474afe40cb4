/* How a command answers, whichever protocol asked. A reply is one value, which may be a container
 * followed by its contents, or one error. Threads: one at a time. */
#pragma once

#include "base/buffer.h"

enum hf_value_kind {
    HF_VALUE_NULL,
    HF_VALUE_INTEGER,
    HF_VALUE_BULK,
    HF_VALUE_SIMPLE, /* One of our own words, such as "OK". */
    HF_VALUE_TEXT,   /* Prose for a person, such as INFO's. */
    HF_VALUE_ARRAY,
    HF_VALUE_MAP,
    /* RESP3 tells these apart. Other dialects send what hf_value_simplify() gives. */
    HF_VALUE_NULL_ARRAY,
    HF_VALUE_SET,
    HF_VALUE_PUSH,
    HF_VALUE_BOOLEAN,
    HF_VALUE_DOUBLE,     /* As text. */
    HF_VALUE_BIG_NUMBER, /* As text. */
    HF_VALUE_VERBATIM,   /* Three bytes that name a format, a colon, and the text. */
    HF_VALUE_ERROR,      /* An element that is an error, in a reply that is none. */
};

struct hf_value {
    enum hf_value_kind kind;
    int64_t number; /* The integer, or how many elements or pairs follow. */
    struct hf_slice bytes;
};

/* The same value as one of the kinds up to HF_VALUE_MAP. */
struct hf_value hf_value_simplify(struct hf_value value);

/* The numbers travel between members. */
enum hf_dialect {
    HF_DIALECT_NATIVE = 1,
    HF_DIALECT_RESP2 = 2,
    HF_DIALECT_RESP3 = 3
};

/* A protocol's way of writing replies. */
struct hf_encoder {
    void (*put_value)(struct hf_buffer *out, enum hf_dialect dialect, const struct hf_value *value);
    /* `text` is one printable line that starts with Redis's kind of prefix, such as "ERR ". */
    void (*put_error)(struct hf_buffer *out, enum hf_status status, const char *text);
};

struct hf_reply {
    const struct hf_encoder *encoder;
    enum hf_dialect dialect;
    struct hf_buffer *out; /* Holds this reply and nothing else. */
    /* HF_OK until hf_reply_error(), or until the reply passes HF_REPLY_LIMIT and becomes an
     * HF_TOO_LARGE error. After that, values are ignored. */
    enum hf_status status;
    size_t batch_step; /* 0, or which command of a batch is answering, from 1. Errors name it. */
};

void hf_reply_value(struct hf_reply *reply, struct hf_value value);
void hf_reply_null(struct hf_reply *reply);
void hf_reply_integer(struct hf_reply *reply, int64_t integer);
void hf_reply_bulk(struct hf_reply *reply, struct hf_slice bytes);
void hf_reply_simple(struct hf_reply *reply, const char *word);
void hf_reply_text(struct hf_reply *reply, struct hf_slice text);
void hf_reply_array(struct hf_reply *reply, size_t count);
void hf_reply_map(struct hf_reply *reply, size_t pair_count);
void hf_reply_null_array(struct hf_reply *reply);
void hf_reply_set(struct hf_reply *reply, size_t count);
void hf_reply_push(struct hf_reply *reply, size_t count);
void hf_reply_boolean(struct hf_reply *reply, bool truth);
void hf_reply_double(struct hf_reply *reply, double number);

/* A value of a kind that is sent as one line (simple, big number or error) from bytes that are not
 * our own. Line breaks in them become spaces. */
void hf_reply_line(struct hf_reply *reply, enum hf_value_kind kind, struct hf_slice text);

/* Adds a whole value, or an error as an element, that a RESP reply of the same dialect holds. */
void hf_reply_encoded(struct hf_reply *reply, struct hf_slice encoded);

/* Replaces whatever has been written. Control characters in the text become spaces. */
void hf_reply_error(struct hf_reply *reply, enum hf_status status, const char *format, ...)
    HF_PRINTF(3, 4);

/* The same for a script's own error: one line of any length, without a NUL. */
void hf_reply_error_line(struct hf_reply *reply, enum hf_status status, struct hf_slice text);

/* The error for passing HF_REPLY_LIMIT, for a command that can tell before it has written that. */
void hf_reply_too_large(struct hf_reply *reply);
