holdfast_layer(holdfast_member
  SOURCES actions.c admission.c condition.c copy_in.c copy_out.c door.c elections.c follower.c group_commit.c
          health.c lost.c member.c membership.c open.c peers.c repair.c report.c scrub.c
          backup.c restore.c versions.c
  USES holdfast_config holdfast_core holdfast_links holdfast_repair holdfast_storage holdfast_wal)
