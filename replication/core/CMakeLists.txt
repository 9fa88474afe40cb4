holdfast_layer(holdfast_core
  SOURCES election.c fork.c founding.c group.c group_codec.c group_time.c handover.c history.c
          membership.c message.c pair.c primary.c replica.c secondary.c state.c stream.c
  USES holdfast_proto)
