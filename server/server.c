#include "server/server.h"

#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "server/departure.h"
#include "server/front/front.h"
#include "server/http/http.h"
#include "server/renewal.h"
#include "server/repair/crash.h"
#include "server/supervisor.h"
#include "server/watchdog.h"

#define LONGEST_SLEEP_US UINT64_C(250000)
#define ROOM_RETRY_MS UINT64_C(500)

/* How long stopping may wait for the disk. */
enum {
    UNHEARD_STOP_LIMIT_S = 5, /* For the loop to hear of it, as it does only after start-up. */
    CLOSING_LIMIT_S = 10,
    STALLED_CLOSING_LIMIT_S = 2
};

static const int stop_signals[] = {SIGTERM, SIGINT};

/* Socket callbacks only take in what peers say and buffer what clients send. The rest happens in
 * one pass after each poll, which the other handles exist to bring about. */
struct server {
    const struct hf_config *config;
    uv_loop_t loop;
    uv_check_t after_poll;
    uv_idle_t no_sleep;
    uv_timer_t alarm;
    uv_async_t wake;
    uv_signal_t signals[HF_COUNT_OF(stop_signals)];
    uv_signal_t hangup;
    struct hf_renewal renewal;
    struct hf_member *member;
    struct hf_front *front;
    struct hf_http *http; /* NULL without --http. */
    struct hf_supervisor supervisor;
    struct hf_departure departure;
    bool told_to_stop;
    bool is_opening; /* The loop runs then only while a newcomer asks to join. */
    bool has_had_primary;
};

static void stay_awake(uv_idle_t *handle)
{
    (void)handle;
}

/* Timers run just before the poll, which must then not sleep. */
static void on_alarm(uv_timer_t *alarm)
{
    struct server *server = alarm->loop->data;
    (void)uv_idle_start(&server->no_sleep, stay_awake);
}

static void sleep_until(struct server *server, uint64_t due_us)
{
    uint64_t now_us = hf_member_now_us(server->member);
    if (due_us <= now_us) {
        (void)uv_idle_start(&server->no_sleep, stay_awake);
        return;
    }
    uint64_t sleep_us = hf_min(due_us - now_us, LONGEST_SLEEP_US);
    (void)uv_idle_stop(&server->no_sleep);
    (void)uv_timer_start(&server->alarm, on_alarm, (sleep_us + HF_US_PER_MS - 1) / HF_US_PER_MS, 0);
}

static bool is_removed(const struct hf_member *member)
{
    return !hf_member_lists(member, hf_member_id(member));
}

/* To be removed is a way of being stopped. To be started afterwards is a mistake. */
static enum hf_status report_removal(const struct server *server, struct hf_error *err)
{
    hf_error_set(err, HF_REMOVED_TEXT, hf_member_id(server->member)->text);
    if (!server->has_had_primary)
        return HF_INVALID;
    hf_log_warning("stopping: %s", err->message);
    return HF_OK;
}

static void run_pass(uv_check_t *after_poll)
{
    struct server *server = after_poll->loop->data;
    hf_renewal_poll(&server->renewal, server->member, server->front);
    hf_member_begin_pass(server->member);
    uint64_t due_us = hf_front_serve(server->front);
    due_us = hf_min(due_us,
                    hf_http_publish(server->http, server->front, hf_member_now_us(server->member)));
    due_us = hf_min(due_us, hf_member_end_pass(server->member));
    const struct hf_replica_view *view = hf_member_view(server->member);
    server->has_had_primary |= !hf_id_is_empty(&view->primary);
    hf_supervisor_update(&server->supervisor, server->member);
    if (hf_member_failure(server->member) != NULL || is_removed(server->member) ||
        (view->may_exit && hf_departure_advance(&server->departure, server->front,
                                                hf_member_now_us(server->member), &due_us)))
        uv_stop(&server->loop);
    else
        sleep_until(server, due_us);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct server *server = handle->loop->data;
    server->told_to_stop = true;
    if (server->is_opening)
        uv_stop(handle->loop);
    if (!uv_is_active((uv_handle_t *)&server->after_poll) ||
        hf_member_view(server->member)->stopping)
        return; /* It is stopping already. */
    hf_log_info("stopping on SIG%s", sigabbrev_np(number));
    hf_supervisor_tell_stopping();
    hf_watchdog_set((unsigned)hf_max(CLOSING_LIMIT_S, hf_departure_limit_s(server->config) + 1));
    hf_departure_begin(&server->departure, server->member, server->config);
}

static void on_hangup(uv_signal_t *handle, int number)
{
    (void)number;
    struct server *server = handle->loop->data;
    server->renewal.is_wanted = true;
}

static void log_variables(const struct hf_config *config)
{
    if (config->heeded_variables[0] != '\0')
        hf_log_info("taking settings from variables: %s", config->heeded_variables);
    if (config->overruling_variables[0] != '\0')
        hf_log_warning("variables overrule the config file: %s", config->overruling_variables);
    if (config->stray_variables[0] != '\0')
        hf_log_info("ignoring variables that are no settings: %s", config->stray_variables);
}

static void run(struct server *server, const struct hf_config *config)
{
    hf_front_attach(server->front, server->member);
    (void)uv_check_init(&server->loop, &server->after_poll);
    (void)uv_idle_init(&server->loop, &server->no_sleep);
    (void)uv_timer_init(&server->loop, &server->alarm);
    (void)uv_check_start(&server->after_poll, run_pass);
    sleep_until(server, 0);
    hf_log_info("holdfast " HF_RELEASE ": member %s of group %s listens on %s", config->id.text,
                config->group_name.text, config->listen.text);
    log_variables(config);
    (void)uv_run(&server->loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&server->after_poll, NULL);
    uv_close((uv_handle_t *)&server->no_sleep, NULL);
    uv_close((uv_handle_t *)&server->alarm, NULL);
    hf_member_stop(server->member);
}

static void close_timer(uv_timer_t *timer)
{
    uv_close((uv_handle_t *)timer, NULL);
}

/* Only signals are heard meanwhile. */
static void pause_loop(struct server *server, uint64_t duration_ms)
{
    uv_timer_t timer;
    uv_update_time(&server->loop);
    (void)uv_timer_init(&server->loop, &timer);
    (void)uv_timer_start(&timer, close_timer, duration_ms, 0);
    (void)uv_run(&server->loop, UV_RUN_DEFAULT);
}

static enum hf_status conclude(struct server *server, struct hf_error *err)
{
    enum hf_status status = hf_member_conclude(server->member, err);
    if (status == HF_REFUSED)
        hf_log_warning("%s: this member waits for room", err->message);
    while (status == HF_REFUSED && !server->told_to_stop) {
        hf_watchdog_set(CLOSING_LIMIT_S);
        pause_loop(server, ROOM_RETRY_MS);
        status = hf_member_conclude(server->member, err);
    }
    return status;
}

/* Closing waits for threads that may hang on the disk. To end without them is only a crash. */
static enum hf_status close_member(struct server *server, enum hf_status opening,
                                   struct hf_error *err)
{
    bool is_stalled =
        server->member != NULL && hf_member_view(server->member)->health == HF_HEALTH_STALLED;
    hf_watchdog_set(is_stalled ? STALLED_CLOSING_LIMIT_S : CLOSING_LIMIT_S);
    hf_http_withdraw(server->http, "stopping");
    hf_front_stop(server->front);
    (void)uv_run(&server->loop, UV_RUN_DEFAULT);
    enum hf_status status = opening == HF_OK ? conclude(server, err) : opening;
    if (status == HF_OK && is_removed(server->member))
        status = report_removal(server, err);
    hf_front_free(server->front);
    hf_member_free(server->member);
    hf_watchdog_set(server->told_to_stop ? CLOSING_LIMIT_S : 0); /* It may yet set files aside. */
    return status;
}

/* One life of the member, under one incarnation. *started is false if it could not be opened. */
static enum hf_status live(struct server *server, const struct hf_config *config,
                           const struct hf_data_dir *dir, bool *started, struct hf_error *err)
{
    struct hf_member_options options = {config, dir, &server->loop, &server->wake};
    enum hf_status status = hf_front_open(&server->loop, config, &server->front, err);
    server->member = NULL;
    server->is_opening = true;
    hf_http_withdraw(server->http, "starting");
    if (status == HF_OK)
        status = hf_crash_review(dir, err);
    if (status == HF_OK)
        status = hf_member_open(&options, &server->member, err);
    server->is_opening = false;
    if (status == HF_OK && server->told_to_stop)
        status = HF_CANCELLED;
    *started = status == HF_OK;
    if (*started)
        run(server, config);
    return close_member(server, status, err);
}

static void advise(const struct hf_config *config, const struct hf_data_dir *dir,
                   enum hf_status status, bool started, struct hf_error *err)
{
    if (status == HF_CORRUPT) {
        struct hf_error advice;
        hf_error_set(&advice, "no file was moved: %s", hf_data_dir_remedy(config, dir));
        hf_error_advise(err, advice.message);
    } else if (status == HF_IO && started) {
        hf_error_advise(err, "this member has stopped rather than risk its data: check the disk");
    }
}

static enum hf_status live_and_refill(struct server *server, const struct hf_config *config,
                                      struct hf_data_dir *dir, struct hf_error *err)
{
    for (bool is_new = false;; is_new = true) {
        bool started;
        enum hf_status status = live(server, config, dir, &started, err);
        /* If new files are damaged from the start, others would be too. */
        bool can_mend =
            status == HF_CORRUPT && (started || !is_new) && hf_data_dir_can_refill(config, dir);
        if (!can_mend && !(status == HF_CONFLICT && started)) {
            advise(config, dir, status, started, err);
            return status;
        }
        struct hf_error reason = *err;
        status = hf_data_dir_start_over(config, dir, reason.message, err);
        if (status != HF_OK || server->told_to_stop)
            return status;
    }
}

/* Background threads may signal the wake until the member is freed, so it closes last. */
static void shut_down(struct server *server)
{
    uv_close((uv_handle_t *)&server->wake, NULL);
    /* Closing a handle restores the signal's default, and a second one would cut the exit short. */
    (void)hf_signals_block();
    hf_watchdog_set(0);
    uv_close((uv_handle_t *)&server->hangup, NULL);
    for (size_t i = 0; i < HF_COUNT_OF(stop_signals); i++)
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    (void)uv_run(&server->loop, UV_RUN_DEFAULT);
    int closed = uv_loop_close(&server->loop);
    HF_ASSERT(closed == 0);
}

enum hf_status hf_serve(struct hf_config *config, struct hf_data_dir *dir, struct hf_error *err)
{
    struct server server = {.config = config};
    int failure = uv_loop_init(&server.loop);
    if (failure == 0)
        failure = uv_async_init(&server.loop, &server.wake, NULL);
    if (failure != 0)
        return hf_fail(err, HF_IO, "start the event loop: %s", uv_strerror(failure));
    server.loop.data = &server;
    uv_unref((uv_handle_t *)&server.wake);
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < HF_COUNT_OF(stop_signals); i++) {
        (void)uv_signal_init(&server.loop, &server.signals[i]);
        (void)uv_signal_start(&server.signals[i], on_signal, stop_signals[i]);
        hf_watchdog_follow(stop_signals[i], UNHEARD_STOP_LIMIT_S);
        uv_unref((uv_handle_t *)&server.signals[i]);
    }
    server.renewal.config = config;
    (void)uv_signal_init(&server.loop, &server.hangup);
    (void)uv_signal_start(&server.hangup, on_hangup, SIGHUP);
    uv_unref((uv_handle_t *)&server.hangup);

    enum hf_status status = hf_http_open(config, &server.http, err);
    if (status == HF_OK)
        status = live_and_refill(&server, config, dir, err);
    hf_http_close(server.http);
    shut_down(&server);
    return status == HF_CANCELLED ? HF_OK : status; /* It was stopped while it asked to join. */
}
