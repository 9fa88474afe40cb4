/* What init writes for people to read: each member's settings, and what to do next. */
#include <stdlib.h>

#include "client/cli/init/authority.h"
#include "client/cli/init/plan.h"

#define INSTALLED_FOLDER "/etc/holdfast"
#define INSTALLED_DATA "/var/lib/holdfast"

/* A host's own name often stands for a loopback address there, which nobody else could reach. */
static void append_listener(struct hf_buffer *out, const struct plan *plan,
                            const struct planned_member *member)
{
    const char *address = member->address.text;
    if (plan->is_on_loopback || is_ip_address(member->address.host))
        hf_buffer_append(out, hf_slice_of(address, (size_t)(strrchr(address, ':') - address)));
    else
        hf_buffer_append(out, HF_LITERAL("0.0.0.0"));
}

/* A lone member has no list: with one, it would start empty if its disk were lost. */
static void append_peers(struct hf_buffer *out, const struct plan *plan,
                         const struct planned_member *member)
{
    if (plan->joins)
        hf_buffer_printf(out, "join = %s\n", plan->join.text);
    if (plan->joins || founds_alone(plan)) {
        hf_buffer_printf(out, "advertise = %s\n", member->address.text);
        return;
    }
    for (size_t i = 0; i < plan->member_count; i++)
        hf_buffer_printf(out, "%s%s=%s", i == 0 ? "members = " : ", ", plan->members[i].id,
                         plan->members[i].address.text);
    hf_buffer_printf(out, "\n");
}

static void append_data(struct hf_buffer *out, const struct plan *plan,
                        const struct planned_member *member)
{
    if (plan->data == NULL && plan->is_on_loopback) {
        hf_buffer_printf(out, "data = data\n");
        return;
    }
    const char *data = plan->data != NULL ? plan->data : INSTALLED_DATA;
    const char *quote = strpbrk(data, " #;'\"") != NULL ? "\"" : "";
    hf_buffer_printf(out, "data = %s%s%s%s%s\n", quote, data, member->shares_host ? "/" : "",
                     member->shares_host ? member->id : "", quote);
}

void append_config(struct hf_buffer *out, const struct plan *plan,
                   const struct planned_member *member)
{
    hf_buffer_printf(out,
                     "# The settings of one member: `holdfast-server --help` lists them all.\n"
                     "# A relative path starts at this file's directory.\n\n"
                     "group = %s\nid = %s\n",
                     plan->group, member->id);
    append_peers(out, plan, member);
    hf_buffer_printf(out, "listen = ");
    append_listener(out, plan, member);
    hf_buffer_printf(out, ":%s\n", member->address.port);
    append_data(out, plan, member);

    hf_buffer_printf(out, "\n# Applications log in as users: see `holdfast user --help`.\n"
                          "secret-file = " SECRET_FILE "\nusers-only = yes\n");
    if (plan->has_tls)
        hf_buffer_printf(out,
                         "\ntls-cert-file = " MEMBER_CERT_FILE "\ntls-key-file = " MEMBER_KEY_FILE
                         "\ntls-ca-file = " CA_CERT_FILE "\n");
    if (member->http_port != 0) {
        hf_buffer_printf(out,
                         "\n# Health checks, metrics and the status page, with no login.\nhttp = ");
        append_listener(out, plan, member);
        hf_buffer_printf(out, ":%u\n", member->http_port);
    }
}

static void append_for_shell(struct hf_buffer *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_/:,@";
    const char *quote = text[strspn(text, plain)] == '\0' ? "" : "'";
    hf_buffer_printf(out, "%s", quote);
    for (; *text != '\0'; text++)
        hf_buffer_append(out, *text == '\'' ? HF_LITERAL("'\\''") : hf_slice_of(text, 1));
    hf_buffer_printf(out, "%s", quote);
}

static void print_local_start(const struct plan *plan, const struct planned_member *member,
                              const char *folder)
{
    if (founds_alone(plan) && !plan->is_on_loopback)
        printf("  holdfast-server --config %s/%s/" CONFIG_FILE " --init\n", folder, member->id);
    printf("  holdfast-server --config %s/%s/" CONFIG_FILE " &\n", folder, member->id);
}

static void print_remote_start(const struct plan *plan, const struct planned_member *member,
                               const char *folder)
{
    const char *host = member->address.host;
    printf("  tar -C %s/%s -c . | ssh root@%s 'mkdir -p " INSTALLED_FOLDER " &&\n"
           "      tar -C " INSTALLED_FOLDER " -x && chown -R holdfast: " INSTALLED_FOLDER " &&\n",
           folder, member->id, host);
    if (founds_alone(plan)) /* The unit makes that directory only when it starts. */
        printf("      install -d -o holdfast -g holdfast -m 700 " INSTALLED_DATA " &&\n"
               "      runuser -u holdfast -- holdfast-server --config " INSTALLED_FOLDER
               "/" CONFIG_FILE " --init &&\n");
    printf("      systemctl enable --now holdfast'\n");
}

static void print_starts(const struct plan *plan, const char *folder)
{
    bool has_own_hosts = !plan->is_on_loopback;
    for (size_t i = 0; i < plan->member_count; i++)
        has_own_hosts &= !plan->members[i].shares_host;
    if (has_own_hosts && plan->data != NULL && strcmp(plan->data, INSTALLED_DATA) != 0)
        puts("\nThe service can write only in " INSTALLED_DATA
             ". For --data outside it, give that\n"
             "directory to the user holdfast, and add it to ReadWritePaths= with\n"
             "`systemctl edit holdfast`, before a member starts.");
    if (has_own_hosts)
        puts("\nInstall the holdfast-server package on each host, and start its member:");
    else
        puts(plan->is_on_loopback ? "\nStart each member:"
                                  : "\nCopy each member's folder to its host, and start it there:");
    for (size_t i = 0; i < plan->member_count; i++)
        (has_own_hosts ? print_remote_start : print_local_start)(plan, &plan->members[i], folder);
}

static void print_first_commands(const struct plan *plan, const char *folder)
{
    struct hf_buffer servers = {0};
    for (size_t i = 0; i < plan->member_count; i++) {
        hf_buffer_printf(&servers, "%s", i == 0 ? "" : ",");
        append_for_shell(&servers, plan->members[i].address.text);
    }
    printf("\nThen look at the group%s:\n  export HOLDFAST_SERVER=%.*s\n"
           "  export HOLDFAST_SECRET_FILE=%s/" SECRET_FILE "\n",
           plan->joins ? "" : ", and add a user for your application",
           (int)hf_buffer_size(&servers), hf_buffer_data(&servers), folder);
    if (plan->has_tls)
        printf("  export HOLDFAST_TLS_CA_FILE=%s/" CA_CERT_FILE "\n", folder);
    puts("  holdfast status");
    if (!plan->joins)
        puts("  holdfast user add app --roles read,write --generate");
    hf_buffer_free(&servers);
}

void print_next_steps(const struct plan *plan)
{
    char *whole_path = realpath(plan->folder, NULL);
    struct hf_buffer quoted = {0};
    append_for_shell(&quoted, whole_path != NULL ? whole_path : plan->folder);
    *hf_buffer_extend(&quoted, 1) = '\0';
    const char *folder = hf_buffer_data(&quoted);

    printf("Wrote a folder for each member of group %s in %s.\n", plan->group, folder);
    if (!plan->joins)
        printf("Keep it safe: its " SECRET_FILE " opens everything%s.\n",
               plan->has_tls ? ", and its " CA_KEY_FILE " signs certificates" : "");
    if (plan->member_count == 2 && !plan->joins)
        puts("A pair stops serving if its secondary crashes. Three members survive any one "
             "failure.");
    print_starts(plan, folder);
    print_first_commands(plan, folder);
    hf_buffer_free(&quoted);
    free(whole_path);
}
