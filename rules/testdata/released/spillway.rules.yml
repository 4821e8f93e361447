# Spillway's rules. They are the same for everybody: each threshold and interval
# is a gauge that the scaler publishes from its configuration, joined on the
# label "target". Nothing here depends on a job or instance name.
#
# They work on Prometheus 2.42 and later.
groups:
  # Decisions, for the scaler. They are one group so that a scrape becomes a
  # decision in one evaluation.
  #
  # Each policy records what it wants as target:spillway_proposed:workers, with
  # the labels target, revision, spillway_action and policy. The alerts at the
  # end add the guards that all policies share.
  #
  # The revision names the state that a proposal was computed from, and the
  # scaler drops a decision for any other. Replicas of the scaler can be a moment
  # apart, so conditions on state match on all labels, which pairs each gauge
  # with the revision from the same scrape. count_values then turns the revision
  # into a label.
  #
  # A rule with a static "policy" label is skipped by the embedded evaluator
  # when no target uses that policy.
  - name: spillway.scaling
    rules:
      # When each target was last measured.
      - record: target:spillway_measured:timestamp_seconds
        expr: max by (target) (timestamp(spillway_target_latency_seconds))

      # Policy "step". Its proposals name no count: the scaler adds one worker,
      # or returns to the baseline.
      #
      # Above the threshold: one worker at once, and another after each interval.
      - record: target:spillway_proposed:workers
        labels:
          policy: step
          spillway_action: scale_up
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and spillway_target_latency_threshold_seconds
              < on (target) group_left () max by (target) (spillway_target_latency_seconds)
            and spillway_target_workers < spillway_target_max_workers
            and (
              spillway_target_depth == 0
              or time() - spillway_target_last_scale_up_timestamp_seconds >= spillway_target_alert_interval_seconds
            )
            and spillway_target_held == 0
            and on (target) spillway_target_policy_info{policy="step", signal="queue"}
          )

      # At or below the restored threshold, an interval after the last step up.
      - record: target:spillway_proposed:workers
        labels:
          policy: step
          spillway_action: scale_down
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and spillway_target_restored_threshold_seconds
              >= on (target) group_left () max by (target) (spillway_target_latency_seconds)
            and spillway_target_workers > spillway_target_min_workers
            and time() - spillway_target_last_scale_up_timestamp_seconds >= spillway_target_alert_interval_seconds
            and spillway_target_held == 0
            and on (target) spillway_target_policy_info{policy="step", signal="queue"}
          )

      # Policy "rate". It works in slots, a slot being one thread of one worker:
      # how many the arriving jobs keep busy, how many more would clear the
      # backlog, and how many a worker has. docs/policies.md gives the outline.
      #
      # A worker's busy count and its processed jobs are as old as its last
      # heartbeat, up to 10 seconds. The queue is exact. So the pool grows on
      # what the queue shows, and shrinks on what the workers report.
      #
      # A range of 35s holds two scrapes at an interval of 15s. A rule that reads
      # its own last value remembers it for as long as nothing better is known.
      #
      # First the inputs, as one series each however many replicas there are.
      - record: target:spillway_workers:max
        labels:
          policy: rate
        expr: |
          max by (target) (spillway_target_workers)
          and on (target) spillway_target_policy_info{policy="rate", signal="queue"}

      - record: target:spillway_latency_seconds:max
        labels:
          policy: rate
        expr: max by (target) (spillway_target_latency_seconds) and on (target) target:spillway_workers:max

      - record: target:spillway_latency_threshold_seconds:max
        labels:
          policy: rate
        expr: max by (target) (spillway_target_latency_threshold_seconds) and on (target) target:spillway_workers:max

      - record: target:spillway_jobs:max
        labels:
          policy: rate
        expr: max by (target) (spillway_target_jobs) and on (target) target:spillway_latency_seconds:max

      - record: target:spillway_busy_slots:max
        labels:
          policy: rate
        expr: max by (target) (spillway_target_busy_slots) and on (target) target:spillway_latency_seconds:max

      - record: target:spillway_processed_jobs:max
        labels:
          policy: rate
        expr: max by (target) (spillway_target_processed_jobs_total) and on (target) target:spillway_latency_seconds:max

      # The share of slots at work. With no slots, none is free.
      - record: target:spillway_busy_slots:ratio
        labels:
          policy: rate
        expr: |
          max by (target) (spillway_target_busy_slots / (spillway_target_slots > 0) or spillway_target_slots * 0 + 1)
          and on (target) target:spillway_latency_seconds:max

      # Jobs finished in a second, over one heartbeat. A counter that falls may only
      # have lost a little in a failover, which rate() would take for a fresh start.
      - record: target:spillway_processed_jobs:rate10s
        labels:
          policy: rate
        expr: |
          (rate(target:spillway_processed_jobs:max[10s]) or irate(target:spillway_processed_jobs:max[65s]))
          and target:spillway_processed_jobs:max and resets(target:spillway_processed_jobs:max[65s]) == 0

      # How fast latency changes while there is a backlog: 1 if the queue stands
      # still, 0 if the workers just keep up, below 0 if they gain on it.
      - record: target:spillway_latency_seconds:deriv
        labels:
          policy: rate
        expr: |
          max by (target) (
            deriv(spillway_target_latency_seconds[5s]) and min_over_time(spillway_target_latency_seconds[5s]) > 0.25
            or deriv(spillway_target_latency_seconds[35s]) and min_over_time(spillway_target_latency_seconds[35s]) > 0.25
          )
          and on (target) target:spillway_latency_seconds:max > 0.25

      # Jobs that one slot finishes in a second, from a backlog alone. The waiting
      # jobs arrived at jobs / latency a second, and the workers get through
      # 1 - deriv seconds' worth of them in a second. That is too low after a batch,
      # so the fall in the queue's length counts instead if it is higher.
      - record: target:spillway_slot_speed:backlog
        labels:
          policy: rate
        expr: |
          clamp_min(max by (target) (
            target:spillway_jobs:max / target:spillway_latency_seconds:max * (1 - target:spillway_latency_seconds:deriv)
            or -min by (target) (deriv(spillway_target_jobs[5s]) or deriv(spillway_target_jobs[35s]))
          ), 0)
          / on (target) (max by (target) (spillway_target_slots) > 0 or on (target) target:spillway_busy_slots:max > 0)
          and on (target) target:spillway_latency_seconds:deriv

      # How long a job takes. With a counter that is busy slots / throughput
      # (Little's law), once it has counted enough or the jobs are plainly long.
      # From 30 seconds up the figure no longer matters: each job needs its own slot.
      - record: target:spillway_job_seconds:estimate
        labels:
          policy: rate
        expr: |
          clamp_max(
            (
              avg_over_time(target:spillway_busy_slots:max[2m]) / avg_over_time(target:spillway_processed_jobs:rate10s[2m]) > 0
              and target:spillway_processed_jobs:rate10s offset 15s
              and (avg_over_time(target:spillway_processed_jobs:rate10s[2m]) > 0.25 or min_over_time(target:spillway_busy_slots:max[2m]) > 0)
            )
            or 1 / quantile_over_time(0.5, target:spillway_slot_speed:backlog[2m])
            or target:spillway_job_seconds:estimate,
            30
          )
          and target:spillway_workers:max

      # Where slots are not reported, a worker has at least as many as it has filled.
      - record: target:spillway_busy_slots_per_worker:ceil
        labels:
          policy: rate
        expr: |
          ceil(target:spillway_busy_slots:max / (max_over_time(target:spillway_workers:max[1m]) > 0)) > 0
          unless target:spillway_busy_slots:ratio

      # The slots of one worker, which may run several processes. They are counted
      # only while no worker is likely to be booting or stopping.
      - record: target:spillway_slots_per_worker:estimate
        labels:
          policy: rate
        expr: |
          (
            max_over_time(target:spillway_busy_slots_per_worker:ceil[10m])
            or on (target) (
              max by (target) (spillway_target_slots / (spillway_target_processes > 0))
              * on (target) clamp_min(
                max by (target) (min_over_time(spillway_target_processes[1m])) / on (target) (target:spillway_workers:max > 0), 1
              ) > 0
              and on (target) (
                changes(target:spillway_workers:max[2m]) == 0
                or target:spillway_workers:max unless target:spillway_slots_per_worker:estimate
              )
            )
            or on (target) target:spillway_slots_per_worker:estimate
          )
          and on (target) target:spillway_workers:max

      # The slots that arriving jobs have kept busy lately: all the busy ones, less
      # those that were working off a backlog.
      - record: target:spillway_load_slots:avg35s
        labels:
          policy: rate
        expr: |
          (
            avg_over_time(target:spillway_busy_slots:max[35s])
              + clamp_max(deriv(target:spillway_jobs:max[35s]), 0) * target:spillway_job_seconds:estimate
            or avg_over_time(target:spillway_busy_slots:max[35s])
          )
          and target:spillway_busy_slots:max

      # Present while the oldest job has waited 0.4 of the threshold, or the newest
      # will wait 0.8 of it. The pool may grow only then, and shrink only otherwise.
      - record: target:spillway_pressed:present
        labels:
          policy: rate
        expr: |
          (target:spillway_latency_seconds:max > 0) > 0.4 * target:spillway_latency_threshold_seconds:max
          or (target:spillway_jobs:max > 0) * target:spillway_job_seconds:estimate
            / (target:spillway_workers:max * target:spillway_slots_per_worker:estimate)
            > 0.8 * target:spillway_latency_threshold_seconds:max

      # The slots that jobs keep busy at the rate at which they arrive now. All the
      # waiting jobs arrived within the latency, so a burst shows in one scrape.
      - record: target:spillway_demand_slots:estimate
        labels:
          policy: rate
        expr: |
          (
            target:spillway_jobs:max / clamp_min(target:spillway_latency_seconds:max, 2) * target:spillway_job_seconds:estimate
              > target:spillway_load_slots:avg35s
            or target:spillway_load_slots:avg35s
          )
          and target:spillway_job_seconds:estimate and target:spillway_slots_per_worker:estimate and target:spillway_pressed:present

      # The slots that would clear the backlog in three times the threshold, or in
      # 30 seconds if that is more.
      - record: target:spillway_backlog_slots:estimate
        labels:
          policy: rate
        expr: |
          target:spillway_jobs:max * target:spillway_job_seconds:estimate
          / clamp_min(3 * target:spillway_latency_threshold_seconds:max, 30)
          and target:spillway_pressed:present

      # Present while jobs have been waiting beside free slots for a minute. Then a
      # rate limit or a lock holds them, and more workers would not help.
      - record: target:spillway_throttled:present
        labels:
          policy: rate
        expr: |
          avg_over_time(target:spillway_busy_slots:ratio[1m]) < 0.6
          and min_over_time(target:spillway_latency_seconds:max[1m]) > 0
          and target:spillway_pressed:present

      # The count to grow to, if the present one, booting workers included, would
      # not do even with three times as long for the backlog. It is for the demand
      # at 85%, the backlog, and what will pile up while the new workers boot; but
      # never more slots than there are jobs.
      #
      # Without those estimates, latency alone says by what factor the workers fall
      # short. The pool then grows by 25% to 100%, once a minute.
      #
      # Free slots forbid growth, unless the backlog is so new that the heartbeats
      # may not show it yet and the target has not been throttled lately.
      - record: target:spillway_grow_to:workers
        labels:
          policy: rate
        expr: |
          ceil(
            (
              (
                target:spillway_demand_slots:estimate / 0.85 + target:spillway_backlog_slots:estimate
                  + clamp_min(target:spillway_demand_slots:estimate - target:spillway_workers:max * target:spillway_slots_per_worker:estimate, 0) / 2
                < target:spillway_busy_slots:max + target:spillway_jobs:max
                or target:spillway_busy_slots:max + target:spillway_jobs:max
              ) / target:spillway_slots_per_worker:estimate
              and target:spillway_demand_slots:estimate / 0.95 + target:spillway_backlog_slots:estimate / 3
                > target:spillway_workers:max * target:spillway_slots_per_worker:estimate
            )
            or (
              (
                target:spillway_workers:max / (1 - clamp(target:spillway_latency_seconds:deriv >= 0, 0.2, 0.5))
                or target:spillway_workers:max * 2
                  and target:spillway_latency_seconds:max > target:spillway_latency_threshold_seconds:max
                  unless target:spillway_latency_seconds:deriv
              )
              unless target:spillway_demand_slots:estimate
              unless on (target) (time() - spillway_target_last_action_timestamp_seconds < 60 or spillway_target_processes == 0)
            )
          )
          and target:spillway_pressed:present
          unless target:spillway_throttled:present
          unless (
            target:spillway_busy_slots:ratio < 0.6
            and (target:spillway_latency_seconds:max > 15 or present_over_time(target:spillway_throttled:present[30m]))
          )

      # The slots to keep: the highest load of the last 30 seconds, or what is busy
      # now if that is more.
      - record: target:spillway_load_slots:max30s
        labels:
          policy: rate
        expr: |
          max_over_time(target:spillway_load_slots:avg35s[30s]) > target:spillway_busy_slots:max
          or target:spillway_busy_slots:max

      # Present while the load in slots cannot be known.
      - record: target:spillway_latency_only:present
        labels:
          policy: rate
        expr: target:spillway_latency_seconds:max unless (target:spillway_busy_slots:max and target:spillway_slots_per_worker:estimate)

      # The count to shrink to, if that saves a tenth or more, by the first of these
      # that applies:
      #  - none, after two minutes with no sign of work;
      #  - if throttled, twice the busy slots;
      #  - the load at 95%, and spare slots for its random swings. Those grow with
      #    its square root, and matter more the longer a job is next to the threshold;
      #  - without a load, a tenth fewer after each two minutes of low latency.
      - record: target:spillway_shrink_to:workers
        labels:
          policy: rate
        expr: |
          (
            (
              target:spillway_busy_slots:max == 0
              and max_over_time(target:spillway_busy_slots:max[2m]) == 0
              and max_over_time(target:spillway_latency_seconds:max[2m]) == 0
              and target:spillway_busy_slots:max offset 2m
              unless max_over_time(target:spillway_processed_jobs:rate10s[2m]) > 0
              unless on (target) (target:spillway_jobs:max > 0 or spillway_target_overdue_jobs > 0)
            )
            or clamp_min(ceil(
              (
                max_over_time(target:spillway_busy_slots:max[2m]) * 2 and target:spillway_throttled:present
                or target:spillway_load_slots:max30s / 0.95 + sqrt(
                  target:spillway_load_slots:max30s
                  * clamp_max(target:spillway_job_seconds:estimate / target:spillway_latency_threshold_seconds:max, 2)
                  or target:spillway_load_slots:max30s / 10
                ) unless target:spillway_pressed:present
              ) / target:spillway_slots_per_worker:estimate
              and target:spillway_busy_slots:max offset 1m
            ), 1)
            or (
              floor(target:spillway_workers:max * 0.9)
              and max_over_time(target:spillway_latency_seconds:max[2m]) <= 0.2 * target:spillway_latency_threshold_seconds:max
              and target:spillway_latency_seconds:max offset 2m
              and target:spillway_latency_only:present
              unless on (target) (time() - spillway_target_last_action_timestamp_seconds < 120 or spillway_target_overdue_jobs > 0)
            )
          ) <= 0.9 * target:spillway_workers:max

      # Grow at once: to the count above, to the minimum, or from zero for the first
      # job that is ready or overdue. The scaler clamps each count to its bounds.
      - record: target:spillway_proposed:workers
        labels:
          policy: rate
          spillway_action: scale_up
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision and spillway_target_held == 0 and spillway_target_workers < spillway_target_max_workers
          ) * 0 + on (target) group_left () (
            target:spillway_grow_to:workers > target:spillway_workers:max
            or on (target) max by (target) (spillway_target_min_workers) > on (target) target:spillway_workers:max
            or on (target) (
              (target:spillway_workers:max == 0) + 1
              and on (target) (target:spillway_latency_seconds:max > 0 or spillway_target_jobs > 0 or spillway_target_overdue_jobs > 0)
            )
          )

      # Shrink when the last change is 30 seconds and five jobs' time ago. Above the
      # maximum, shrink to it at once.
      - record: target:spillway_proposed:workers
        labels:
          policy: rate
          spillway_action: scale_down
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision and spillway_target_held == 0 and spillway_target_workers > spillway_target_min_workers
          ) * 0 + on (target) group_left () (
            (
              target:spillway_shrink_to:workers
              unless on (target) time() - max by (target) (spillway_target_last_action_timestamp_seconds)
                < on (target) clamp_min(5 * target:spillway_job_seconds:estimate or 0 * target:spillway_workers:max, 30)
            )
            or on (target) max by (target) (spillway_target_max_workers) < on (target) target:spillway_workers:max
          )

      # The pool's size, and the jobs it could finish in a second, when jobs were
      # last on time.
      - record: target:spillway_workers:on_time
        labels:
          policy: rate
        expr: |
          (
            target:spillway_workers:on_time unless target:spillway_latency_seconds:max <= target:spillway_latency_threshold_seconds:max
            or clamp_min(min_over_time(target:spillway_workers:max[1m]), 1)
          )
          and target:spillway_workers:max

      - record: target:spillway_capacity_jobs_per_second:on_time
        labels:
          policy: rate
        expr: |
          (
            target:spillway_capacity_jobs_per_second:on_time
              unless target:spillway_latency_seconds:max <= target:spillway_latency_threshold_seconds:max
            or target:spillway_workers:on_time * target:spillway_slots_per_worker:estimate / target:spillway_job_seconds:estimate
          )
          and target:spillway_workers:max

      # Jobs are late, and either the pool has grown by half or more for less than
      # a quarter of the throughput that this should bring, or it is throttled.
      - alert: SpillwayScalingIneffective
        expr: |
          target:spillway_latency_seconds:max > target:spillway_latency_threshold_seconds:max
          and (
            target:spillway_workers:max >= 1.5 * target:spillway_workers:on_time
            and avg_over_time(target:spillway_busy_slots:max[1m]) / target:spillway_job_seconds:estimate
                / target:spillway_capacity_jobs_per_second:on_time - 1
              < (target:spillway_workers:max / target:spillway_workers:on_time - 1) / 4
            or target:spillway_throttled:present
          )
        for: 5m
        labels:
          policy: rate
          severity: warning
        annotations:
          summary: More workers bring no more throughput.
          description: The oldest job of the target {{ $labels.target }} has waited {{ $value | humanizeDuration }}, and something other than the number of workers holds the jobs up.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayscalingineffective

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

      # Since when a policy has wanted to shrink a target that waits for long jobs.
      - record: target:spillway_shrink_wanted:timestamp_seconds
        expr: |
          (
            target:spillway_shrink_wanted:timestamp_seconds
            or max by (target) (spillway_target_long_job_seconds) * 0 + time()
          )
          and on (target) target:spillway_proposed:workers{spillway_action="scale_down"}

      - alert: SpillwayScaleUp
        expr: target:spillway_proposed:workers{spillway_action="scale_up"}
        annotations:
          summary: Add workers.
          workers: '{{ if ne $labels.policy "step" }}{{ $value }}{{ end }}'

      # Shrinking needs evidence: a recent measurement, of every watched queue.
      # measured_at lets the scaler refuse a decision that was delivered late.
      - alert: SpillwayScaleDown
        expr: |
          target:spillway_proposed:workers{spillway_action="scale_down"}
          and on (target) time() - target:spillway_measured:timestamp_seconds <= 65
          unless on (target) spillway_target_unknown_queues > 0
          unless on (target) (
            max by (target) (spillway_target_longest_job_seconds) >= max by (target) (spillway_target_long_job_seconds)
            and time() - target:spillway_shrink_wanted:timestamp_seconds
              < max by (target) (spillway_target_long_job_max_hold_seconds)
          )
        annotations:
          summary: Remove workers.
          workers: '{{ if ne $labels.policy "step" }}{{ $value }}{{ end }}'
          measured_at: '{{ range printf "max(target:spillway_measured:timestamp_seconds{target=%q})" $labels.target | query }}{{ printf "%.3f" .Value }}{{ end }}'

      # After a minute without data, rise to the floor, if one is set.
      - alert: SpillwayScaleToFloor
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and spillway_target_workers < spillway_target_no_data_workers
            and spillway_target_workers < spillway_target_max_workers
            and spillway_target_held == 0
            unless on (target) time() - target:spillway_measured:timestamp_seconds <= 120
          ) * 0 + on (target) group_left () max by (target) (spillway_target_no_data_workers)
        for: 1m
        labels:
          spillway_action: scale_up
        annotations:
          summary: Rise to the no-data floor.
          workers: '{{ $value }}'

      # Tells the scaler that scrapes, rules and delivery all work. Alertmanager
      # repeats an alert for minutes after Prometheus has died, so the label
      # changes every 10 seconds, and only a new value counts.
      - alert: SpillwayHeartbeat
        expr: count_values("spillway_heartbeat", floor(max(timestamp(spillway_target_policy_info)) / 10) * 10)
        annotations:
          summary: The alert pipeline is alive.

  # Alerts for people. Each has a section in docs/runbooks.md.
  - name: spillway.health
    rules:
      - alert: SpillwaySourceDown
        expr: max by (source) (spillway_source_up) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot read a job system.
          description: No exporter can read the source {{ $labels.source }}. Its targets are held at their present size.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaysourcedown

      - alert: SpillwayNoData
        expr: |
          max by (target) (spillway_target_policy_info)
          unless on (target) time() - target:spillway_measured:timestamp_seconds <= 120
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway has no latency for a target.
          description: Nothing measures the target {{ $labels.target }}. It will not shrink, and cannot grow with its load.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaynodata

      - alert: SpillwayScalerAbsent
        expr: |
          (max by (target) (spillway_target_source_info) unless on (target) spillway_target_policy_info)
          or (absent(spillway_target_policy_info) unless on () spillway_target_source_info)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Spillway scaler is being scraped.
          description: No scaler reports {{ with $labels.target }}the target {{ . }}{{ else }}any target{{ end }}, so nothing is scaling it.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayscalerabsent

      - alert: SpillwayAtMaximumAndLate
        expr: |
          max by (target) (spillway_target_latency_seconds) > max by (target) (spillway_target_latency_threshold_seconds)
          and on (target) spillway_target_workers >= spillway_target_max_workers
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A pool is at its maximum and its jobs are still late.
          description: The target {{ $labels.target }} may not grow any further, and its oldest job has waited {{ $value | humanizeDuration }}.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayatmaximumandlate

      - alert: SpillwayProviderFailing
        expr: min by (target) (spillway_target_provider_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot read or change a worker count.
          description: Calls to the provider of the target {{ $labels.target }} keep failing. The scaler's log and status page give the error.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayproviderfailing

      - alert: SpillwayOverdueWithoutWorkers
        expr: |
          max by (target) (spillway_target_overdue_seconds) > 60
          unless on (target) spillway_target_processes > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Jobs are due, and no worker is there to start them.
          description: A scheduled or retried job of the target {{ $labels.target }} has been due for {{ $value | humanizeDuration }}.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayoverduewithoutworkers

      - alert: SpillwayStateUnavailable
        expr: min by (target) (spillway_target_state_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot use its stored state.
          description: The state of the target {{ $labels.target }} cannot be read or written, so the target is not being scaled.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaystateunavailable

      - alert: SpillwayTargetAbandoned
        expr: max by (target) (spillway_abandoned_workers) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A target was removed while it was scaled up.
          description: The target {{ $labels.target }} is no longer configured, and was left {{ $value }} above its baseline.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaytargetabandoned

      - alert: SpillwayPipelineSilent
        expr: max(spillway_pipeline_up) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Alerts do not reach the Spillway scaler.
          description: No scaler receives the heartbeat alert, so scaling decisions do not arrive either.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaypipelinesilent

      - alert: SpillwayReloadFailed
        expr: min(spillway_config_last_reload_successful) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Spillway refused its new configuration.
          description: A reload failed. The old configuration is still in use, and the next start will fail.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayreloadfailed
