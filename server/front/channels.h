/* The primary's end of forwarding: it runs what other members send, and holds each answer until its
 * gate opens. Threads: the loop's. */
#pragma once

#include "server/front/executor.h"
#include "server/front/sidings.h"

struct hf_channel {
    struct hf_link *link; /* NULL while it is closed. */
    uint64_t number;
    uint64_t epoch;
    uint64_t boot_id;
    uint64_t fence_index;
    bool ready;              /* The fence has committed, and the sender has been told. */
    size_t taken_size;       /* How much has run of the parcel that was put off. */
    struct hf_buffer held;   /* Oldest first: a struct hf_gate, then an answer. */
    struct hf_buffer parcel; /* Answers that may leave, and have yet to be given to the link. */
    bool is_probed;          /* The sender has one probe out at a time. */
    struct hf_gate probe_gate;
    struct hf_subscriber *subscriber; /* Stands for the sender's; NULL until it has told of any. */
};

/* Zero it, and set the first three fields. */
struct hf_channels {
    struct hf_executor *executor;
    struct hf_turns *turns;
    const struct hf_refusal *overdue;
    struct hf_sidings sidings;
    struct hf_channel of_peer[HF_PEER_LIMIT];
    struct hf_budget budget;
    bool has_more;           /* Another pass is due at once. */
    unsigned passes_to_skip; /* Set it after hf_channels_release(), which counts it down. */
    struct hf_arena arena;
};

void hf_channels_free(struct hf_channels *channels);

/* These concern accepted links of the forward lane. */
void hf_channels_on_open(struct hf_channels *channels, struct hf_link *link,
                         const Hf__ChannelOpen *open);
enum hf_verdict hf_channels_on_forward(struct hf_channels *channels, struct hf_link *link,
                                       const Hf__Forward *forward, struct hf_slice parcel);
enum hf_verdict hf_channels_on_withdrawal(struct hf_channels *channels, const struct hf_link *link,
                                          const Hf__Withdrawal *withdrawal);
enum hf_verdict hf_channels_on_unwatch(struct hf_channels *channels, const struct hf_link *link,
                                       const Hf__Unwatch *unwatch);
enum hf_verdict hf_channels_on_tallies(struct hf_channels *channels, const struct hf_link *link,
                                       const Hf__Tallies *tallies, struct hf_slice attachment);
void hf_channels_on_probe(struct hf_channels *channels, const struct hf_link *link,
                          const Hf__Probe *probe);
void hf_channels_on_link_change(struct hf_channels *channels, const struct hf_link *link);

/* A forwarded request that was parked has its outcome. */
void hf_channels_on_resumed(struct hf_channels *channels, struct hf_tag tag,
                            const struct hf_outcome *outcome);

/* Runs some of the requests in the sidings, within a new budget. */
void hf_channels_serve_sidings(struct hf_channels *channels);

/* Sends the answers whose gates have opened. Call in every pass. Returns true if requests were
 * put off that should be offered again soon. */
bool hf_channels_release(struct hf_channels *channels);
