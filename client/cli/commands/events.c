/* The command that prints the feed of sessions' events. */
#include "client/cli/commands/commands.h"
#include "client/cli/commands/session_output.h"
#include "client/cli/commands/sessions.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"

enum {
    EVENTS_PER_PAGE = 1000,
    /* A call outlasts an outage by its wait as well as its timeout, so this is short. */
    FOLLOW_WAIT_MS = 2000
};

static const struct tool_option option_from = {"--from", "POSITION",
                                               "start after this event, or `now`"};
static const struct tool_option option_follow = {"--follow", NULL,
                                                 "go on with what happens next, until Ctrl-C"};

static const char *const kind_names[] = {
    [HF_SESSION_EVENT_UNKNOWN] = "unknown",
    [HF_SESSION_CREATED] = "created",
    [HF_SESSION_ENDED] = "ended",
    [HF_SESSION_EXPIRED] = "expired",
};

/* One {"events":[...],"next","gap"} that is being printed. It is left open if a page fails, so
 * that it cannot pass for whole. */
struct listing {
    bool open;
    bool has_events;
    bool gap;
};

static json_t *json_of_event(const struct hf_session_event *event)
{
    json_t *object =
        json_pack("{s:s, s:I, s:s, s:s?, s:s}", "position", event->position, "time_ms",
                  (json_int_t)event->time_ms, "event", kind_names[event->kind], "reason",
                  event->reason[0] == '\0' ? NULL : event->reason, "handle", event->handle);
    set_user(object, event->user);
    return object;
}

static void extend_listing(struct listing *listing, const struct hf_session_events *page)
{
    if (!listing->open)
        fputs("{\"events\":[", stdout);
    listing->open = true;
    listing->gap |= page->gap;
    for (size_t i = 0; i < page->count; i++) {
        fputs(listing->has_events ? "," : "", stdout);
        print_json(json_of_event(page->at[i]), "");
        listing->has_events = true;
    }
}

static void close_listing(struct listing *listing, const char *next)
{
    fputs("],\"next\":", stdout);
    print_json(json_string(next), listing->gap ? ",\"gap\":true}\n" : ",\"gap\":false}\n");
    *listing = (struct listing){0};
}

static void print_lines(const struct hf_session_events *page)
{
    if (page->gap)
        puts("gap: some events are missing here, since the group no longer has them");
    for (size_t i = 0; i < page->count; i++) {
        const struct hf_session_event *event = page->at[i];
        printf("%s  ", event->position);
        print_time(event->time_ms);
        printf("  %-7s  %-8s  %s  ", kind_names[event->kind],
               event->reason[0] == '\0' ? "-" : event->reason, event->handle);
        print_user(event->user);
        putchar('\n');
    }
}

/* Returns whether another page is wanted. */
static bool print_page(const struct job *job, const struct hf_session_events *page,
                       struct listing *listing)
{
    bool follow = has(job, &option_follow);
    bool full = page->count == EVENTS_PER_PAGE;
    if (!job->json) {
        print_lines(page);
    } else if (!follow || page->count > 0 || page->gap) {
        extend_listing(listing, page);
        if (follow || !full)
            close_listing(listing, page->next);
    }
    return fflush(stdout) == 0 && !ferror(stdout) && (follow || full);
}

static enum hf_status run_session_events(struct job *job, struct hf_error *err)
{
    struct hf_slice from = {0};
    if (read_word(job, &option_from, &from, err) != HF_OK)
        return HF_INVALID;

    struct hf_wait_options wait = {.size = sizeof(wait),
                                   .wait_ms = has(job, &option_follow) ? FOLLOW_WAIT_MS : 0};
    struct hf_session_events *page = NULL;
    struct listing listing = {0};
    enum hf_status status;
    do {
        struct hf_session_events *previous = page;
        struct hf_slice position = previous == NULL ? from : hf_text(previous->next);
        status = hf_session_events(use_client(job), position, EVENTS_PER_PAGE, &wait, &page, err);
        if (status != HF_OK && previous != NULL)
            hf_error_wrap(err, "stopped (resume with --from %s)", previous->next);
        hf_session_events_free(previous);
    } while (status == HF_OK && print_page(job, page, &listing));
    hf_session_events_free(page);
    return status;
}

const struct command session_events_command = {
    .name = "session events",
    .operands = "",
    .options = OPTIONS(&option_from, &option_follow),
    .summary = "Print what was created, ended and expired",
    .details = "Prints a line for each event: its position, time, kind, reason, handle and user.\n"
               "Without --from it starts at the oldest that is kept. A line that starts with\n"
               "`gap:` stands for events that are no longer kept.",
    .run = run_session_events,
};
