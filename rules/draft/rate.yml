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
