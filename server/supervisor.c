#include "server/supervisor.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

void hf_supervisor_update(struct hf_supervisor *supervisor, const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    if (view->stopping || (supervisor->has_told && supervisor->told_epoch == view->epoch &&
                           hf_id_equal(&supervisor->told_primary, &view->primary)))
        return;
    const char *ready = supervisor->has_told ? "" : "READY=1\n";
    *supervisor = (struct hf_supervisor){true, view->epoch, view->primary};

    if (view->role == HF_ROLE_PRIMARY)
        (void)sd_notifyf(0, "%sSTATUS=Primary in epoch %" PRIu64, ready, view->epoch);
    else if (!hf_id_is_empty(&view->primary))
        (void)sd_notifyf(0, "%sSTATUS=Following primary %s in epoch %" PRIu64, ready,
                         view->primary.text, view->epoch);
    else
        (void)sd_notifyf(0, "%sSTATUS=Waiting for %s", ready,
                         view->group->id == 0 ? "the other members" : "a primary");
}

void hf_supervisor_tell_stopping(void)
{
    (void)sd_notify(0, "STOPPING=1\nSTATUS=Handing over and draining");
}
