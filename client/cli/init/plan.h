/* What `holdfast init` is asked to set up, and the files and advice that follow from it. */
#pragma once

#include "base/address.h"
#include "client/cli/tool.h"

#define CONFIG_FILE "holdfast.conf"
#define SECRET_FILE "secret"
#define CA_CERT_FILE "ca.crt"
#define CA_KEY_FILE "ca.key"
#define MEMBER_CERT_FILE "member.crt"
#define MEMBER_KEY_FILE "member.key"

enum {
    PLAN_MEMBER_LIMIT = 15,
    PLAN_NAME_SIZE = 64
};

struct planned_member {
    char id[PLAN_NAME_SIZE];
    struct hf_address address;
    unsigned http_port; /* 0 for none. */
    bool shares_host;
};

struct plan {
    const char *folder;
    const char *data; /* NULL for the default. */
    char group[PLAN_NAME_SIZE];
    bool has_tls;
    bool is_on_loopback;
    bool joins;
    struct hf_address join;
    size_t member_count;
    struct planned_member members[PLAN_MEMBER_LIMIT];
};

extern const struct tool_option option_init_out, option_init_group, option_init_data,
    option_init_http_port, option_init_no_tls, option_init_join;

/* The plan borrows from the job. Every failure is HF_INVALID. */
enum hf_status read_plan(const struct job *job, struct plan *plan, struct hf_error *err);

/* Writes every file or none, and replaces none. */
enum hf_status write_plan(const struct plan *plan, struct hf_error *err);

void append_config(struct hf_buffer *out, const struct plan *plan,
                   const struct planned_member *member);
void print_next_steps(const struct plan *plan);

static inline bool founds_alone(const struct plan *plan)
{
    return plan->member_count == 1 && !plan->joins;
}
