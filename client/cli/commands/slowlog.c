/* The command that merges the members' logs of slow requests. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/columns.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/units.h"

enum {
    USUAL_COUNT = 20
};

static const struct tool_option option_count = {"--count", "N",
                                                "show so many of the newest (default 20)"};

struct line {
    const char *member;
    const struct hf_slow_request *request;
};

static int newest_first(const void *left, const void *right)
{
    uint64_t left_ms = ((const struct line *)left)->request->time_ms;
    uint64_t right_ms = ((const struct line *)right)->request->time_ms;
    return (left_ms < right_ms) - (left_ms > right_ms);
}

static struct line *merge(const struct hf_slowlogs *logs, struct hf_arena *arena, size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < logs->count; i++)
        *count += logs->at[i]->request_count;
    struct line *lines = hf_arena_alloc(arena, (*count + 1) * sizeof(*lines));
    struct line *next = lines;
    for (size_t i = 0; i < logs->count; i++) {
        for (size_t j = 0; j < logs->at[i]->request_count; j++)
            *next++ = (struct line){logs->at[i]->member, logs->at[i]->requests[j]};
    }
    qsort(lines, *count, sizeof(*lines), newest_first);
    return lines;
}

static json_t *json_of_line(struct line line)
{
    const struct hf_slow_request *request = line.request;
    json_t *object = json_pack("{s:s, s:s, s:s?, s:s?}", "member", line.member, "how", request->how,
                               "script", request->script[0] == '\0' ? NULL : request->script,
                               "client", request->client[0] == '\0' ? NULL : request->client);
    set_bytes(object, "client_name", request->client_name);
    set_bytes(object, "command", request->command);
    set_count(object, "time_ms", request->time_ms);
    set_count(object, "duration_us", request->duration_us);
    set_count(object, "arguments", request->argument_count);
    set_count(object, "size", request->size);
    set_count(object, "others", request->other_count);
    return object;
}

static void print_as_json(const struct hf_slowlogs *logs, const struct line *lines, size_t count)
{
    json_t *members = json_array();
    json_t *requests = json_array();
    for (size_t i = 0; i < logs->count; i++)
        json_array_append_new(members, json_string(logs->at[i]->member));
    for (size_t i = 0; i < count; i++)
        json_array_append_new(requests, json_of_line(lines[i]));
    print_json(json_pack("{s:o, s:o}", "members", members, "requests", requests), "\n");
}

static void append_line(struct hf_buffer *table, struct line line)
{
    const struct hf_slow_request *request = line.request;
    hf_buffer_printf(table, "%s\t%s\t%" PRIu64 " ms\t%s", format_age(request->time_ms).text,
                     line.member, request->duration_us / 1000, request->how);
    if (request->other_count > 0)
        hf_buffer_printf(table, ", with %" PRIu64 " more", request->other_count);
    hf_buffer_printf(table, "\t");
    append_word(table, request->command);
    hf_buffer_printf(table, "%s%.8s\t%s\t%s", request->script[0] == '\0' ? "" : " ",
                     request->script, format_size(request->size).text,
                     request->client[0] == '\0' ? "(forwarded)" : request->client);
    if (request->client_name.size > 0) {
        hf_buffer_printf(table, " ");
        append_word(table, request->client_name);
    }
    hf_buffer_printf(table, "\n");
}

static void print_as_text(const struct hf_slowlogs *logs, const struct line *lines, size_t count)
{
    struct hf_buffer table = {0};
    hf_buffer_printf(&table, "WHEN\tMEMBER\tTOOK\tHOW\tCOMMAND\tSIZE\tCLIENT\n");
    for (size_t i = 0; i < count; i++)
        append_line(&table, lines[i]);
    if (count > 0)
        print_columns(hf_buffer_view(&table));
    hf_buffer_free(&table);
    fputs(count > 0 ? "\nfrom" : "no slow requests on", stdout);
    for (size_t i = 0; i < logs->count; i++)
        printf("%s %s", i > 0 ? "," : "", logs->at[i]->member);
    putchar('\n');
}

static enum hf_status run_slowlog(struct job *job, struct hf_error *err)
{
    uint64_t wanted = USUAL_COUNT;
    if (read_count(job, &option_count, UINT32_MAX, &wanted, err) != HF_OK)
        return HF_INVALID;
    struct hf_slowlogs *logs;
    enum hf_status status = hf_slowlogs(use_client(job), NULL, &logs, err);
    if (status != HF_OK)
        return status;
    size_t count;
    const struct line *lines = merge(logs, &job->arena, &count);
    if (job->json)
        print_as_json(logs, lines, hf_min(count, wanted));
    else
        print_as_text(logs, lines, hf_min(count, wanted));
    hf_slowlogs_free(logs);
    return HF_OK;
}

const struct command slowlog_command = {
    .name = "slowlog",
    .operands = "",
    .options = OPTIONS(&option_count),
    .summary = "Show the members' slow requests",
    .details = "Lists, newest first, the requests that ran or waited for --slow-request or\n"
               "longer, on every member that answers. One that ran held up all the others.",
    .run = run_slowlog,
};
