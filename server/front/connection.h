/* One accepted connection: finding out what it speaks, logging it in, and turning its input into
 * requests. Threads: the loop's. */
#pragma once

#include "server/front/admin.h"
#include "server/front/arrivals.h"
#include "server/front/conveyor.h"
#include "server/front/cue.h"
#include "server/front/foresight.h"
#include "server/resp/resp.h"

enum hf_speech {
    HF_SPEECH_UNKNOWN,
    HF_SPEECH_RESP,
    HF_SPEECH_NATIVE,
    HF_SPEECH_PEER,
};

/* A connection's requests since it last had none unanswered. */
struct hf_batch_so_far {
    size_t count;
    bool is_admitted;
    uint64_t refused_sent_us; /* Of the last one that was shed. */
};

struct hf_connection {
    const struct hf_config *config;
    struct hf_socket *socket;
    struct hf_conveyor conveyor;
    struct hf_login login;
    enum hf_speech speech;
    struct hf_resp_parser parser;
    size_t foreseen_size; /* The part of its input whose keys have been fetched. */
    char challenge[HF_NONCE_SIZE];
    uint64_t secret_mark;   /* Of the group's secret, if it has proved that; else 0. */
    uint64_t told_revision; /* Of the members whose addresses a native client has been given. */
    struct hf_admin_task task;
    struct hf_cue_wait wait; /* Of a command that it defers. */
    struct hf_login_wait login_wait;
    bool is_guest;      /* Past --max-clients: welcome only as a peer or an administrator. */
    bool is_dismissed;  /* Its user has lost the right to it. */
    bool input_over;    /* The client has sent all that it will. */
    bool starved;       /* Its input holds no whole request. */
    bool again;         /* Its conveyor can do more at once. */
    bool defers;        /* Its next command waits, in the input, for the replies before it. */
    uint64_t active_us; /* When it last had input to take. */
    uint32_t peer_version;
    uint64_t jammed_us; /* Since when both directions have been full; 0 while they are not. */
    uint64_t jammed_at; /* What had been sent by then. */

    struct hf_arrivals arrivals;
    struct hf_batch_so_far batch;
    struct hf_ballot ballot;
    struct hf_stint stint;
    uint64_t costed_size; /* The part of its input that `costly_turns` reflects. */
    unsigned costly_turns;
    bool holds_itself_up;  /* As of its last turn: it reads nothing, or has asked to wait. */
    bool was_late;         /* In this turn, a request of its was too late to admit. */
    bool is_being_refused; /* Its last request was excess. */
};

/* What a connection needs next. */
enum hf_need {
    HF_NEED_SOCKET,  /* Nothing, until its socket has news. */
    HF_NEED_PASSES,  /* To be served in every pass: it waits for the group. */
    HF_NEED_DOZE,    /* To be served now and then, and when its request is answered. */
    HF_NEED_ANOTHER, /* Another pass at once. */
    HF_NEED_FINISH,  /* Its last reply is in the output. */
    HF_NEED_CLOSE,
    HF_NEED_LINKS, /* It is a peer's, with `peer_version`: its socket goes to the links. */
};

/* The connection borrows `config`, `dispatch` and `socket`. */
void hf_connection_init(struct hf_connection *connection, const struct hf_config *config,
                        struct hf_dispatch *dispatch, struct hf_socket *socket, uint64_t id);
void hf_connection_free(struct hf_connection *connection);

/* Call after each read from its socket. */
void hf_connection_on_input(struct hf_connection *connection);

/* Adds the keys of the next few requests in its input, unless that has been done. */
void hf_connection_foresee(struct hf_connection *connection, struct hf_foresight *foresight,
                           size_t count_limit);

/* Takes requests from the input, for about `share_us` at most and within the dispatch's budget, and
 * adds the replies that are ready to the output. `arena` is scratch space. */
void hf_connection_serve(struct hf_connection *connection, uint64_t share_us,
                         struct hf_arena *arena);

/* Whether hf_connection_flush() would make a system call. */
bool hf_connection_will_send(const struct hf_connection *connection);

/* In a pass that has no time for its turn: sends the replies that are ready, and takes nothing. */
void hf_connection_send_ready(struct hf_connection *connection);

/* Sends the output. Call after hf_connection_serve(), in the same pass. */
enum hf_need hf_connection_flush(struct hf_connection *connection);
