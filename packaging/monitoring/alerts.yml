# Prometheus's rules for holdfast. Two of them expect the scrape job to be named holdfast.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastNoPrimary
        expr: max by (group) (holdfast_primary) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Group {{ $labels.group }} has no primary
          description: It serves nobody. `holdfast status` says what to do.

      - alert: HoldfastGroupUnreachable
        expr: absent(up{job="holdfast"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No holdfast member can be scraped
          description: Every member is down, or the scrape job is not named holdfast.

      - alert: HoldfastMemberUnreachable
        expr: up{job="holdfast"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.instance }} cannot be scraped
          description: It is down, or its --http port is out of reach.

      - alert: HoldfastMemberDown
        expr: min by (group, peer) (holdfast_peer_up) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.peer }} of {{ $labels.group }} does not answer the primary
          description: Start it, replace it or remove it.

      - alert: HoldfastCannotSurviveFailure
        expr: max by (group) (holdfast_spare_members) == 0 and max by (group) (holdfast_voters) > 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: One more failure would stop group {{ $labels.group }}
          description: Bring the missing members back before you touch any other.

      - alert: HoldfastPairDegraded
        expr: max by (group) (holdfast_degraded) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pair {{ $labels.group }} acknowledges writes on one disk
          description: Bring the other member back.

      - alert: HoldfastMemberNotReady
        expr: holdfast_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.member }} of {{ $labels.group }} is not ready
          description: Its /readyz says why.

      - alert: HoldfastLoopStuck
        expr: holdfast_loop_silence_seconds > 5
        labels: {severity: critical}
        annotations:
          summary: The event loop of {{ $labels.member }} in {{ $labels.group }} is stuck
          description: Check its disk and its memory, and restart it.

      - alert: HoldfastMemberLagging
        expr: max by (group, peer) (holdfast_peer_lag_seconds) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.peer }} of {{ $labels.group }} is behind
          description: Check its disk and its network.

      - alert: HoldfastFrequentElections
        expr: max by (group) (increase(holdfast_elections_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} keeps changing its primary
          description: The status page and the logs say why each election happened.

      - alert: HoldfastRequestsTimingOut
        expr: sum by (group) (rate(holdfast_timed_out_requests_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Requests to {{ $labels.group }} fail for want of a primary or a majority
          description: See `holdfast status`.

      - alert: HoldfastSlowRequests
        expr: histogram_quantile(0.99, sum by (group, kind, le) (rate(holdfast_request_duration_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of {{ $labels.kind }}s on {{ $labels.group }} take more than 100 ms
          description: See `holdfast slowlog`.

      - alert: HoldfastSlowDisk
        expr: histogram_quantile(0.99, rate(holdfast_log_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of syncs on {{ $labels.member }} in {{ $labels.group }} take more than 100 ms
          description: Sync writes wait for a majority of the disks.

      - alert: HoldfastShedding
        expr: rate(holdfast_shed_requests_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.member }} of {{ $labels.group }} refuses excess requests
          description: Reduce the load, or give the group faster machines.

      - alert: HoldfastEvictingSessions
        expr: sum by (group) (rate(holdfast_evicted_sessions_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} evicts anonymous sessions
          description: Raise --max-data, or look for a flood of guests.

      - alert: HoldfastNearlyFull
        expr: max by (group) (holdfast_data_bytes / (holdfast_max_data_bytes > 0)) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} has used over 90% of --max-data
          description: At the limit it evicts what it may, and then refuses new data.

      - alert: HoldfastTooManyClients
        expr: holdfast_clients / holdfast_max_clients > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.member }} of {{ $labels.group }} is near --max-clients
          description: Look for a leak of connections, or raise the limit.

      - alert: HoldfastDiskFull
        expr: holdfast_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The disk of {{ $labels.member }} in {{ $labels.group }} is short of room
          description: Make room. New data is refused once no majority has any.

      - alert: HoldfastDiskStalled
        expr: holdfast_disk_stalled == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The disk of {{ $labels.member }} in {{ $labels.group }} makes no progress
          description: Check the disk.

      - alert: HoldfastDamaged
        expr: holdfast_damaged == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Member {{ $labels.member }} of {{ $labels.group }} has damaged files
          description: It has not refilled itself. Its log says why.

      - alert: HoldfastLostWrites
        expr: holdfast_lost_writes > 0
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.member }} of {{ $labels.group }} has saved writes that the group lost
          description: Run `holdfast lost` on its data directory.

      - alert: HoldfastCertificateExpiring
        expr: holdfast_certificate_expiry_time_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.member }} in {{ $labels.group }} expires within two weeks
          description: Replace its files, and send it SIGHUP.
