/* The front's part in logging in: a login that must wait, the thread that hashes, and the
 * connections whose user has gone.
 *
 * A login waits in its connection's input, and is taken again when there is news: for a trial of
 * its password or, before it is refused, for this member to have every user that the primary had.
 * Threads: the loop's. */
#pragma once

#include <uv.h>

#include "proto/client.pb-c.h"
#include "server/front/queue.h"

struct hf_connection;
struct hf_port;

/* Zero it. It stays in place until the loop has run dry. */
struct hf_logins {
    uv_work_t work;
    struct hf_doorman *doorman;
    struct hf_trial *trial;
    uint64_t trial_count;    /* Those that are over. */
    struct hf_position last; /* Of the log, when the accounts were last refreshed. */
    uint64_t revision;       /* Of the accounts that the connections have been held to. */
};

/* Zero it. */
struct hf_login_wait {
    enum hf_doubt doubt; /* HF_DOUBT_NONE while there is no wait. */
    uint64_t since_us;
    uint64_t until_us;
    uint64_t trial_count;
};

/* Who the user "default" is. It follows from the settings alone, since a member that is joining
 * accepts connections before it has an executor. */
uint64_t hf_default_principal(const struct hf_config *config);

/* Call in every pass: the first before messages are delivered or clients served, and the second
 * after. */
void hf_logins_follow_accounts(struct hf_port *port);
void hf_logins_start_trial(struct hf_port *port);

/* For a call that has just been answered. Returns true if its reply must be dropped, and the
 * request taken again. Otherwise it may have changed the reply. */
bool hf_login_put_off(struct hf_connection *connection, const struct hf_ticket *ticket,
                      struct hf_call *call);
bool hf_login_is_waiting(const struct hf_connection *connection);

void hf_login_take_native(struct hf_connection *connection, const struct hf_ticket *ticket,
                          const Hf__Login *login);

/* Answers a request that is for administrators, unless it is from one. Then it logs who asked, and
 * returns true. */
bool hf_login_admits_admin(struct hf_connection *connection, const struct hf_ticket *ticket,
                           const Hf__Request *request);
