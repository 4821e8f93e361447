      # Targets that a limiter drives, under either kind of policy.
      #
      # A replica's series come from its own scrape, or through Redis with a
      # "replica" label. Any number of exporters may publish the latter, and where
      # both exist they describe the same processes, so only those count.
      #
      # Requests a second. A range of 65s holds two samples at any supported
      # interval. A replica that has not been seen for 35s is left out.
      - record: replica:spillway_overload_requests:rate
        labels:
          policy: limiter
        expr: |
          (rate(spillway_overload_requests_total[5s]) or irate(spillway_overload_requests_total[65s]))
          and time() - timestamp(spillway_overload_requests_total) <= 35

      - record: limiter:spillway_overload_requests:rate
        labels:
          policy: limiter
        expr: |
          sum by (limiter, outcome) (max by (limiter, replica, priority, outcome) (replica:spillway_overload_requests:rate{replica!=""}))
          or sum by (limiter, outcome) (replica:spillway_overload_requests:rate)

      - record: target:spillway_limiter:info
        labels:
          policy: limiter
        expr: max by (target, limiter) (spillway_target_limiter_info)

      - record: target:spillway_measured:timestamp_seconds
        labels:
          policy: limiter
        expr: |
          max by (target) (
            target:spillway_limiter:info * on (limiter) group_left ()
            max by (limiter) (timestamp(spillway_overload_latency_p90_seconds))
          )

      - record: target:spillway_replicas:count
        labels:
          policy: limiter
        expr: |
          max by (target) (
            target:spillway_limiter:info * on (limiter) group_left () (
              count by (limiter) (max by (limiter, replica) (replica:spillway_overload_requests:rate{replica!=""}))
              or count by (limiter) (replica:spillway_overload_requests:rate{priority="normal", outcome="admitted"})
            )
          )

      # All the traffic, admitted or not.
      - record: target:spillway_offered_requests:rate
        labels:
          policy: limiter
        expr: |
          max by (target) (
            target:spillway_limiter:info * on (limiter) group_left () sum by (limiter) (limiter:spillway_overload_requests:rate)
          )

      # What one process can serve. They are alike, so the best evidence holds for all.
      - record: target:spillway_capacity_requests_per_second:max
        labels:
          policy: limiter
        expr: |
          max by (target) (
            target:spillway_limiter:info * on (limiter) group_left ()
            clamp_min(max by (limiter) (spillway_overload_capacity_requests_per_second), 0.001)
          )

      # 1 while over 1% of the traffic is rejected, or half the replicas are above
      # their latency target. Otherwise 0.
      - record: target:spillway_overloaded:bool
        labels:
          policy: limiter
        expr: |
          max by (target) (
            target:spillway_limiter:info * on (limiter) group_left () clamp_max(
              (
                sum by (limiter) (limiter:spillway_overload_requests:rate{outcome="rejected"})
                > bool sum by (limiter) (limiter:spillway_overload_requests:rate) / 100
              ) + (
                avg by (limiter) (spillway_overload_latency_p90_seconds > bool spillway_overload_latency_target_seconds)
                >= bool 0.5
              ),
              1
            )
          )

      # Since when. The rule remembers by reading its own last value.
      - record: target:spillway_overloaded:timestamp_seconds
        labels:
          policy: limiter
        expr: |
          (target:spillway_overloaded:timestamp_seconds or target:spillway_overloaded:bool * time())
          and target:spillway_overloaded:bool == 1

      # The count to grow to, after 20s of overload: longer than one scrape at 15s.
      #
      # Kind rate goes to the count that would be 80% busy, but to no more than four
      # times the replicas that run, as capacity is unknown in a stall. Otherwise
      # one process is added, an alert interval after the last addition.
      - record: target:spillway_limiter_grow_to:workers
        labels:
          policy: limiter
        expr: |
          (
            (
              ceil(target:spillway_offered_requests:rate / target:spillway_capacity_requests_per_second:max / 0.8)
                < 4 * target:spillway_replicas:count
              or 4 * target:spillway_replicas:count
            ) > on (target) max by (target) (spillway_target_workers)
            and on (target) spillway_target_policy_info{policy="rate"}
            and on (target) time() - max by (target) (spillway_target_last_scale_up_timestamp_seconds) >= 20
            or on (target) max by (target) (spillway_target_workers) + 1
            and on (target) time() - max by (target) (spillway_target_last_scale_up_timestamp_seconds)
              >= clamp_min(max by (target) (spillway_target_alert_interval_seconds), 20)
          )
          and on (target) time() - target:spillway_overloaded:timestamp_seconds >= 20

      # The count to shrink to. A limiter at work keeps latency low, so latency is no
      # evidence: the last minute's peak traffic must leave that count under 70%
      # busy. The gap to 80% prevents flapping. Every process must be reporting, or
      # some of the traffic is unseen. It is never 0, from which no request could
      # wake the target. Kind step removes one process at a time.
      - record: target:spillway_limiter_fit:workers
        labels:
          policy: limiter
        expr: |
          clamp_min(ceil(max_over_time(target:spillway_offered_requests:rate[1m]) / target:spillway_capacity_requests_per_second:max / 0.7), 1)
          and target:spillway_offered_requests:rate offset 1m
          and target:spillway_overloaded:bool == 0
          and avg_over_time(target:spillway_overloaded:bool[1m]) <= 0.25
          and on (target) target:spillway_replicas:count >= on (target) max by (target) (spillway_target_workers)
          and on (target) time() - max by (target) (spillway_target_last_action_timestamp_seconds)
            >= clamp_min(max by (target) (spillway_target_alert_interval_seconds), 20)

      # The counts above are for the newest state, so only its revision is proposed.
      - record: target:spillway_limiter_revision:present
        labels:
          policy: limiter
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision >= on (target) group_left () max by (target) (spillway_target_revision)
            and spillway_target_held == 0
            and on (target) target:spillway_limiter:info
          ) * 0

      # Grow, or rise to the minimum.
      - record: target:spillway_proposed:workers
        labels:
          policy: limiter
          spillway_action: scale_up
        expr: |
          target:spillway_limiter_revision:present + on (target) group_left () (
            target:spillway_limiter_grow_to:workers and on (target) spillway_target_workers < spillway_target_max_workers
            or on (target) max by (target) (spillway_target_min_workers) > max by (target) (spillway_target_workers)
          )

      # Shrink, or fall to the maximum.
      - record: target:spillway_proposed:workers
        labels:
          policy: limiter
          spillway_action: scale_down
        expr: |
          target:spillway_limiter_revision:present + on (target) group_left () (
            (
              max by (target) (spillway_target_workers) - 1 >= on (target) target:spillway_limiter_fit:workers
                and on (target) spillway_target_policy_info{policy="step"}
              or on (target) target:spillway_limiter_fit:workers < on (target) max by (target) (spillway_target_workers)
            )
            and on (target) spillway_target_workers > spillway_target_min_workers
            or on (target) max by (target) (spillway_target_max_workers) < max by (target) (spillway_target_workers)
          )
