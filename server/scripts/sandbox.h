/* Runs Lua scripts as Redis does, within limits on time and memory. It knows nothing of commands or
 * data: a script reaches them through its host. Nothing that one script does is seen by the next.
 *
 * Threads: the one that first runs a script, which then gets SIGRTMIN from a timer. */
#pragma once

#include "base/buffer.h"
#include "server/scripts/sha.h"

/* The version of Redis that scripts are told of. */
#define HF_SCRIPT_REDIS_VERSION "7.2.4"
#define HF_SCRIPT_REDIS_VERSION_NUMBER 0x070204

enum hf_script_kind {
    HF_SCRIPT_NULL,
    HF_SCRIPT_BOOLEAN,
    HF_SCRIPT_INTEGER,
    HF_SCRIPT_ARRAY,
    HF_SCRIPT_MAP,
    HF_SCRIPT_SET,
    HF_SCRIPT_STRING,
    HF_SCRIPT_STATUS, /* One line. */
    HF_SCRIPT_ERROR,  /* One line. */
    HF_SCRIPT_DOUBLE, /* As text. */
    HF_SCRIPT_BIG_NUMBER,
    HF_SCRIPT_VERBATIM, /* Three bytes that name a format, a colon, and the text. */
};

/* A reply is one value. A container is followed by its contents. */
struct hf_script_value {
    enum hf_script_kind kind;
    int64_t number; /* The boolean or integer, or how many elements or pairs follow. */
    struct hf_slice bytes;
};

/* What a script asks of its host with redis.call(). */
struct hf_script_request {
    const struct hf_slice *words;
    size_t word_count; /* At least 1. */
    bool resp3;
    bool read_only;
};

/* A host is never interrupted, so it minds the time itself. What it is passed is borrowed. */
struct hf_script_host {
    /* The script's text, which is asked for only if it has to be compiled. False halts it. */
    bool (*source)(void *context, struct hf_slice *source);
    /* Writes one reply to `reply` with hf_script_put(). False halts the script. */
    bool (*call)(void *context, const struct hf_script_request *request, struct hf_buffer *reply);
    bool (*knows)(void *context, const struct hf_script_request *request);
    /* Takes the next value of the script's own reply. False halts the script. */
    bool (*put)(void *context, const struct hf_script_value *value);
    /* For a command that it knows. NULL if the script's user may run them all. */
    bool (*permits)(void *context, const struct hf_script_request *request);
};

void hf_script_put(struct hf_buffer *reply, const struct hf_script_value *value);

struct hf_script {
    struct hf_sha sha;
    const struct hf_slice *arguments; /* The keys, and then the others. */
    size_t argument_count;
    size_t key_count;
    bool read_only;
    bool compile_only;   /* It is not run, and puts nothing unless it is rejected. */
    uint64_t stop_at_us; /* By hf_clock_us(). */
    const struct hf_script_host *host;
    void *context;
};

enum hf_script_end {
    HF_SCRIPT_FINISHED, /* It has put its reply: what it returned, or the error that it raised. */
    HF_SCRIPT_REJECTED, /* It was not compiled, and has put the error that says why. */

    /* It was stopped, whatever it tried to catch. Anything that it has put is void. */
    HF_SCRIPT_OUT_OF_TIME,
    HF_SCRIPT_OUT_OF_MEMORY,
    HF_SCRIPT_TOO_DEEP, /* Its calls, a pattern or its reply. */
    HF_SCRIPT_HALTED,   /* By its host. */
};

struct hf_sandbox;

/* A script may take `memory_limit` bytes, its garbage included. A quarter as much again is kept
 * between scripts, for those that have been compiled. Lua starts with the first script. */
struct hf_sandbox *hf_sandbox_create(size_t memory_limit);
void hf_sandbox_free(struct hf_sandbox *sandbox); /* Accepts NULL. */

enum hf_script_end hf_sandbox_run(struct hf_sandbox *sandbox, const struct hf_script *script);

size_t hf_sandbox_memory(const struct hf_sandbox *sandbox); /* What it holds now, in bytes. */
