holdfast_layer(holdfast_front
  SOURCES admin.c admin_failover.c admin_force.c admission.c answers.c arrivals.c audit.c briefing.c channels.c check.c clients.c connection.c
          conveyor.c conveyor_fates.c courier.c cue.c doorstep.c drain.c executor.c foresight.c freshness.c front.c
          admin_backup.c admin_restore.c executor_chores.c executor_glance.c
          ids.c intake.c logins.c lookout.c native.c native_request.c outlook.c parcel.c port.c queue.c
          quota.c readiness.c request.c route.c shedder.c sidings.c status.c thrift.c vitals.c waiters.c
  USES holdfast_commands holdfast_member holdfast_resp holdfast_sessions)
