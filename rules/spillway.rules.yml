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
      # When each target was last measured. A slow source's reading is older than its
      # scrape. Where jobs have no timestamps, a throughput that stays flat is a measurement too.
      - record: target:spillway_measured:timestamp_seconds
        expr: |
          max by (target) (
            timestamp(spillway_target_latency_seconds) - spillway_target_reading_age_seconds
            or timestamp(spillway_target_latency_seconds)
            or timestamp(spillway_target_sizing_info{basis="saturated"})
          )

      # The longest wait that is above its threshold. Only a target with
      # queue_thresholds has the gauges for each queue.
      - record: target:spillway_late:seconds
        expr: |
          max by (target) (spillway_target_queue_latency_seconds > spillway_target_queue_threshold_seconds)
          or (
            max by (target) (spillway_target_latency_seconds) > max by (target) (spillway_target_latency_threshold_seconds)
            unless on (target) spillway_target_queue_threshold_seconds
          )

      # Policy "step". Its proposals name no count: the scaler adds one worker,
      # or returns to the baseline.
      #
      # The queues that have been late in this event. The rule remembers them by
      # reading its own last value.
      - record: queue:spillway_late_in_event:present
        labels:
          policy: step
        expr: |
          group by (target, queue) (
            spillway_target_queue_latency_seconds > spillway_target_queue_threshold_seconds
            or queue:spillway_late_in_event:present and on (target) spillway_target_depth > 0
          )
          and on (target) spillway_target_policy_info{policy="step"}

      # The longest wait that holds an event open: one that is late, or above the
      # restored threshold. With queue_thresholds, only the queues above count for the latter.
      - record: target:spillway_unrestored:seconds
        labels:
          policy: step
        expr: |
          max by (target) (
            spillway_target_queue_latency_seconds and on (target, queue) queue:spillway_late_in_event:present
            or spillway_target_latency_seconds unless on (target) spillway_target_queue_threshold_seconds
          ) > max by (target) (spillway_target_restored_threshold_seconds)
          or target:spillway_late:seconds

      # When the interval since the last step up ends, while it lasts. Each replica
      # keeps its own labels, to be paired with its own revision.
      - record: target:spillway_next_step:timestamp_seconds
        labels:
          policy: step
        expr: spillway_target_last_scale_up_timestamp_seconds + spillway_target_alert_interval_seconds > time()

      # Late: one worker at once, and another after each interval, while the queues can use it.
      # A scale-up also cancels a drain, so here and under "rate" a pool that drains has room
      # even at its maximum.
      - record: target:spillway_proposed:workers
        labels:
          policy: step
          spillway_action: scale_up
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and on (target) target:spillway_late:seconds
            and (spillway_target_workers < spillway_target_max_workers or spillway_target_draining_workers)
            and spillway_target_held == 0
            and on (target) spillway_target_policy_info{policy="step", signal="queue"}
            unless (spillway_target_depth > 0 and ignoring (policy) target:spillway_next_step:timestamp_seconds)
            unless spillway_target_workers >= on (target) group_left () max by (target) (spillway_target_max_useful_workers)
          )

      # Restored, an interval after the last step up.
      - record: target:spillway_proposed:workers
        labels:
          policy: step
          spillway_action: scale_down
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and spillway_target_workers > spillway_target_min_workers
            and spillway_target_held == 0
            and on (target) spillway_target_policy_info{policy="step", signal="queue"}
            and on (target) spillway_target_latency_seconds
            unless on (target) target:spillway_unrestored:seconds
            unless ignoring (policy) target:spillway_next_step:timestamp_seconds
          )

      # Policy "rate". The exporter's model says how many workers a pool needs, in
      # spillway_target_needed_workers. The rules say when to go there.
      # Workers that are being drained are no capacity.
      - record: target:spillway_workers:max
        labels:
          policy: rate
        expr: |
          max by (target) (spillway_target_workers - spillway_target_draining_workers or spillway_target_workers)
          and on (target) spillway_target_policy_info{policy="rate", signal="queue"}

      # A target that has no model, as with "source: external", is sized by its latency
      # alone. The next five rules do that, and are empty for any other target.
      - record: target:spillway_unmodelled:workers
        labels:
          policy: rate
        expr: target:spillway_workers:max unless on (target) spillway_target_sizing_info{basis!="no_count"}

      - record: target:spillway_unmodelled_latency:ratio
        labels:
          policy: rate
        expr: |
          (
            max by (target) (spillway_target_latency_ratio)
            or max by (target) (spillway_target_latency_seconds) / max by (target) (spillway_target_latency_threshold_seconds)
          )
          and on (target) target:spillway_unmodelled:workers

      # How fast latency changes while there is a backlog: 1 if the queue stands
      # still, 0 if the workers just keep up, below 0 if they gain on it. A range of
      # 35s holds two scrapes at an interval of 15s.
      - record: target:spillway_unmodelled_latency:deriv
        labels:
          policy: rate
        expr: |
          max by (target) (
            deriv(spillway_target_latency_seconds[5s]) and min_over_time(spillway_target_latency_seconds[5s]) > 0.25
            or deriv(spillway_target_latency_seconds[35s]) and min_over_time(spillway_target_latency_seconds[35s]) > 0.25
          )
          and on (target) target:spillway_unmodelled_latency:ratio

      # Since when latency has been seen, without a break, at a fifth of the threshold or less.
      - record: target:spillway_unmodelled_calm:timestamp_seconds
        labels:
          policy: rate
        expr: |
          (target:spillway_unmodelled_calm:timestamp_seconds or target:spillway_unmodelled_latency:ratio * 0 + time())
          and target:spillway_unmodelled_latency:ratio <= 0.2

      # One worker for the first job. 25% to 100% more each minute, while latency is
      # above 0.4 of the threshold and not falling. A tenth fewer after each two minutes
      # of calm, but never none: an empty queue does not show that the last worker is idle.
      - record: target:spillway_unmodelled_need:workers
        labels:
          policy: rate
        expr: |
          (target:spillway_unmodelled:workers == 0) + 1
            and on (target) (target:spillway_unmodelled_latency:ratio > 0 or spillway_target_jobs > 0 or spillway_target_overdue_jobs > 0)
          or ceil(
            target:spillway_unmodelled:workers / (1 - clamp(target:spillway_unmodelled_latency:deriv >= 0, 0.2, 0.5))
            or target:spillway_unmodelled:workers * 2
              and target:spillway_unmodelled_latency:ratio > 1 unless target:spillway_unmodelled_latency:deriv
          )
            and target:spillway_unmodelled_latency:ratio > 0.4
            unless on (target) time() - spillway_target_last_action_timestamp_seconds < 60
          or clamp_min(floor((target:spillway_unmodelled:workers > 0) * 0.9), 1)
            and time() - target:spillway_unmodelled_calm:timestamp_seconds >= 120
            unless on (target) (time() - spillway_target_last_action_timestamp_seconds < 120 or spillway_target_overdue_jobs > 0)

      # The count that the pool needs. Of several exporters, the highest counts.
      - record: target:spillway_needed:workers
        labels:
          policy: rate
        expr: |
          max by (target) (spillway_target_needed_workers or target:spillway_unmodelled_need:workers)
          and on (target) target:spillway_workers:max

      # The same, if going down to it would save a tenth or more.
      - record: target:spillway_would_shrink_to:workers
        labels:
          policy: rate
        expr: |
          target:spillway_needed:workers <= 0.9 * target:spillway_workers:max
          and on (target) spillway_target_workers > spillway_target_min_workers

      # When the last change will be 30 seconds and five jobs' time ago, while a shrink waits for that.
      - record: target:spillway_next_shrink:timestamp_seconds
        labels:
          policy: rate
        expr: |
          max by (target) (spillway_target_last_action_timestamp_seconds)
            + clamp(5 * max by (target) (
                spillway_target_job_duration_seconds or spillway_target_job_duration_guess_seconds or 0 * spillway_target_workers
              ), 30, 150)
            > time()
          and on (target) target:spillway_would_shrink_to:workers

      # Late jobs forbid a shrink, unless the workers are of no use to them, as to
      # those that no poller has moved to their queue.
      - record: target:spillway_shrink_to:workers
        labels:
          policy: rate
        expr: |
          target:spillway_would_shrink_to:workers
          unless target:spillway_next_shrink:timestamp_seconds
          unless on (target) (
            spillway_target_latency_ratio > 1
            unless on (target) (spillway_target_sizing_info{basis=~"throttled|saturated"} or spillway_target_overdue_seconds > 60)
          )

      # Grow at once: to the need, or to the minimum. The scaler clamps each count to its bounds.
      - record: target:spillway_grow_to:workers
        labels:
          policy: rate
        expr: |
          target:spillway_needed:workers > target:spillway_workers:max
          or on (target) max by (target) (spillway_target_min_workers) > on (target) target:spillway_workers:max

      - record: target:spillway_proposed:workers
        labels:
          policy: rate
          spillway_action: scale_up
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision and on (target) target:spillway_grow_to:workers
            and spillway_target_held == 0
            and (spillway_target_workers < spillway_target_max_workers or spillway_target_draining_workers)
          ) * 0 + on (target) group_left () target:spillway_grow_to:workers

      # Shrink to the need or, at once, to the maximum.
      - record: target:spillway_proposed:workers
        labels:
          policy: rate
          spillway_action: scale_down
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision and spillway_target_held == 0 and spillway_target_workers > spillway_target_min_workers
          ) * 0 + on (target) group_left () (
            target:spillway_shrink_to:workers
            or on (target) max by (target) (spillway_target_max_workers) < on (target) target:spillway_workers:max
          )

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

      # What the replicas claim that one process can serve. They are alike, so the best evidence
      # holds for all, unless it is from one with under half its share of the traffic.
      - record: target:spillway_claimed_requests_per_second:max
        labels:
          policy: limiter
        expr: |
          max by (target) (
            target:spillway_limiter:info * on (limiter) group_left () max by (limiter) (
              spillway_overload_capacity_requests_per_second unless ignoring (policy) (
                sum without (priority, outcome) (replica:spillway_overload_requests:rate)
                < on (limiter) group_left () avg by (limiter) (sum without (priority, outcome) (replica:spillway_overload_requests:rate)) / 2
              )
            )
          )

      # The most of that which a process has really served. The rule remembers it through
      # a deploy, until 20s of overload disprove it.
      - record: target:spillway_served_requests_per_second:max
        labels:
          policy: limiter
        expr: |
          max by (target) (
            label_replace(
              target:spillway_offered_requests:rate / target:spillway_replicas:count < target:spillway_claimed_requests_per_second:max
              or target:spillway_claimed_requests_per_second:max and target:spillway_offered_requests:rate,
              "when", "now", "", ""
            )
            or target:spillway_claimed_requests_per_second:max < target:spillway_served_requests_per_second:max
              and time() - target:spillway_overloaded:timestamp_seconds >= 20
            or target:spillway_served_requests_per_second:max and on (target) target:spillway_limiter:info
          )

      # The greater of the two. A few cheap requests can make a claim many times too high,
      # so it must have lasted for a minute.
      - record: target:spillway_capacity_requests_per_second:max
        labels:
          policy: limiter
        expr: |
          clamp_min(
            min_over_time(target:spillway_claimed_requests_per_second:max[1m]) > target:spillway_served_requests_per_second:max
            or target:spillway_served_requests_per_second:max,
            0.001
          )

      # When a process last failed to report, if that was within a minute.
      - record: target:spillway_unreported:timestamp_seconds
        labels:
          policy: limiter
        expr: |
          max by (target) (
            max by (target) (target:spillway_limiter:info) * 0 + time()
              unless on (target) target:spillway_replicas:count >= on (target) max by (target) (spillway_target_workers)
            or on (target) target:spillway_unreported:timestamp_seconds >= time() - 60
          )

      # The count that the last minute's peak traffic would leave 70% busy. It is never 0, from
      # which no request could wake the target.
      - record: target:spillway_limiter_peak:workers
        labels:
          policy: limiter
        expr: |
          clamp_min(ceil(max_over_time(target:spillway_offered_requests:rate[1m]) / target:spillway_capacity_requests_per_second:max / 0.7), 1)

      # Where no exporter models the target, as with "source: external": since when the traffic
      # has been over 80% of the capacity. That is only a lower bound while answers are quick,
      # so p90 must be above half its target too.
      - record: target:spillway_strained:timestamp_seconds
        labels:
          policy: limiter
        expr: |
          (target:spillway_strained:timestamp_seconds or target:spillway_replicas:count * 0 + time())
          and on (target) target:spillway_offered_requests:rate / target:spillway_capacity_requests_per_second:max / 0.8
            > on (target) max by (target) (spillway_target_workers)
          and on (target) target:spillway_limiter:info * on (limiter) group_left ()
            avg by (limiter) (spillway_overload_latency_p90_seconds / spillway_overload_latency_target_seconds) > 0.5
          unless on (target) spillway_target_sizing_info{basis!="no_count"}

      # Since when the replicas' median queue time has been above queue_time_threshold.
      - record: target:spillway_queued:timestamp_seconds
        labels:
          policy: limiter
        expr: |
          (target:spillway_queued:timestamp_seconds or target:spillway_replicas:count * 0 + time())
          and on (target) max by (target) (spillway_target_queue_time_threshold_seconds) < on (target) (
            target:spillway_limiter:info * on (limiter) group_left () quantile by (limiter) (0.5, spillway_overload_queue_time_p90_seconds)
          )

      # Queue time comes from a header, which a client can forge and a clock can spoil. So it
      # can at most double the count that the traffic, or the minimum, calls for.
      - record: target:spillway_queued_most:workers
        labels:
          policy: limiter
        expr: |
          2 * max by (target) (target:spillway_limiter_peak:workers or spillway_target_min_workers)
          and on (target) spillway_target_queue_time_threshold_seconds

      # The traffic for each process at which requests queued, if that was a third of its capacity
      # or more. It counts for an hour, so that the pool does not shrink back into the queue.
      - record: target:spillway_last_queued:timestamp_seconds
        labels:
          policy: limiter
        expr: |
          target:spillway_queued:timestamp_seconds * 0 + time() and time() - target:spillway_queued:timestamp_seconds >= 10
          or target:spillway_last_queued:timestamp_seconds > time() - 3600

      - record: target:spillway_queued_requests_per_second:max
        labels:
          policy: limiter
        expr: |
          (
            target:spillway_offered_requests:rate / target:spillway_replicas:count > target:spillway_capacity_requests_per_second:max / 3
            and target:spillway_queued:timestamp_seconds
            unless target:spillway_offered_requests:rate / target:spillway_replicas:count < target:spillway_queued_requests_per_second:max
            or target:spillway_queued_requests_per_second:max
          )
          and target:spillway_last_queued:timestamp_seconds

      # The counts that call for growth, by their reason. The model's comes before any overload.
      - record: target:spillway_limiter_wanted:workers
        labels:
          policy: limiter
          reason: model
        expr: |
          max by (target) (spillway_target_needed_workers) and on (target) target:spillway_limiter:info

      # After 20s of overload, which is longer than one scrape at 15s, or 10s of strain: the count
      # that would be 80% busy. It is at most four times the replicas that run, as capacity is
      # unknown in a stall.
      - record: target:spillway_limiter_wanted:workers
        labels:
          policy: limiter
          reason: load
        expr: |
          (
            ceil(target:spillway_offered_requests:rate / target:spillway_capacity_requests_per_second:max / 0.8)
              < 4 * target:spillway_replicas:count
            or 4 * target:spillway_replicas:count
          )
          and (time() - target:spillway_overloaded:timestamp_seconds >= 20 or time() - target:spillway_strained:timestamp_seconds >= 10)

      # After 10s of queue time: half as many again as run, once the last ones have had time to help.
      - record: target:spillway_limiter_wanted:workers
        labels:
          policy: limiter
          reason: queue_time
        expr: |
          (ceil(1.5 * target:spillway_replicas:count) < target:spillway_queued_most:workers or target:spillway_queued_most:workers)
          and time() - target:spillway_queued:timestamp_seconds >= 10
          and on (target) time() - max by (target) (spillway_target_last_scale_up_timestamp_seconds) >= 60

      # Kind rate goes to the highest of those. Kind step adds one process, an alert interval after
      # the last addition. So does kind rate, if it has that count and is still overloaded.
      - record: target:spillway_limiter_grow_to:workers
        labels:
          policy: limiter
        expr: |
          max by (target) (target:spillway_limiter_wanted:workers) > max by (target) (spillway_target_workers)
            and on (target) spillway_target_policy_info{policy="rate"}
            and time() - max by (target) (spillway_target_last_scale_up_timestamp_seconds) >= 20
          or max by (target) (spillway_target_workers) + 1
            and on (target) (
              time() - target:spillway_overloaded:timestamp_seconds >= 20
              or max by (target) (target:spillway_limiter_wanted:workers) > max by (target) (spillway_target_workers)
            )
            and time() - max by (target) (spillway_target_last_scale_up_timestamp_seconds)
              >= clamp_min(max by (target) (spillway_target_alert_interval_seconds), 20)

      # The count that queue time keeps the pool from shrinking below.
      - record: target:spillway_queued_least:workers
        labels:
          policy: limiter
        expr: |
          target:spillway_queued_most:workers and target:spillway_queued:timestamp_seconds
          or ceil(max_over_time(target:spillway_offered_requests:rate[1m]) / target:spillway_queued_requests_per_second:max / 0.9)
            < target:spillway_queued_most:workers
          or target:spillway_queued_most:workers and target:spillway_queued_requests_per_second:max

      # The count to shrink to: the model's, or else that for the peak. A limiter at work keeps
      # latency low, so latency is no evidence. The gap from 70% to 80% busy prevents flapping.
      # Every process must have reported for a minute, or some of the traffic is unseen. Kind step
      # removes one process at a time.
      - record: target:spillway_limiter_fit:workers
        labels:
          policy: limiter
        expr: |
          (
            target:spillway_queued_least:workers > on (target) max by (target) (spillway_target_needed_workers)
            or on (target) max by (target) (spillway_target_needed_workers)
            or on (target) (target:spillway_queued_least:workers > target:spillway_limiter_peak:workers or target:spillway_limiter_peak:workers)
              unless on (target) spillway_target_sizing_info{basis!="no_count"}
          )
          and on (target) target:spillway_offered_requests:rate offset 1m
          and on (target) target:spillway_overloaded:bool == 0
          and on (target) avg_over_time(target:spillway_overloaded:bool[1m]) <= 0.25
          and on (target) time() - max by (target) (spillway_target_last_action_timestamp_seconds)
            >= clamp_min(max by (target) (spillway_target_alert_interval_seconds), 20)
          unless on (target) target:spillway_unreported:timestamp_seconds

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

      # Budgets, under any policy. The scaler keeps to each limit by itself. The rules tell
      # it what each target asks for, so that it can share out a budget that is short.
      - record: target:spillway_budgeted:workers
        expr: max by (target) (spillway_target_workers and on (target) spillway_target_budget_per_worker)

      # How far behind each is: above 1 is late. An overloaded limiter counts as 2.
      - record: target:spillway_budgeted_latency:ratio
        expr: |
          (
            max by (target) (spillway_target_latency_ratio)
            or max by (target) (spillway_target_latency_seconds) / clamp_min(max by (target) (spillway_target_latency_threshold_seconds), 0.001)
            or max by (target) (target:spillway_overloaded:bool) * 2
          )
          and target:spillway_budgeted:workers

      # The count that its policy asks for.
      - record: target:spillway_budgeted_wanted:workers
        expr: |
          (
            max by (target) (target:spillway_needed:workers or target:spillway_limiter_grow_to:workers or target:spillway_limiter_fit:workers <= on (target) target:spillway_budgeted:workers)
            or target:spillway_budgeted:workers + 1
              and on (target) target:spillway_late:seconds and on (target) spillway_target_policy_info{policy="step"}
            or target:spillway_budgeted:workers
          )
          and target:spillway_budgeted:workers

      # The same without headroom. A target that is late needs all the workers that it has.
      - record: target:spillway_budgeted_needed:workers
        expr: |
          target:spillway_budgeted:workers > (
            target:spillway_budgeted_wanted:workers - max by (target) (spillway_target_headroom_workers)
            or target:spillway_budgeted_wanted:workers
          ) and target:spillway_budgeted_latency:ratio > 1
          or clamp_min((target:spillway_budgeted_wanted:workers > 0) - max by (target) (spillway_target_headroom_workers), 1)
          or target:spillway_budgeted_wanted:workers

      # The budgets that cannot give every target what it has or asks for.
      - record: budget:spillway_short:present
        expr: |
          group by (budget) (
            spillway_target_budget_hold_info
            or sum by (budget) (
              max by (target, budget) (spillway_target_budget_per_worker) * on (target) group_left ()
              (target:spillway_budgeted_wanted:workers > target:spillway_budgeted:workers or target:spillway_budgeted:workers)
            ) > min by (budget) (spillway_budget_limit)
          )

      - record: target_budget:spillway_would_grow:present
        expr: |
          group by (target, budget) (
            spillway_target_budget_per_worker and on (budget) budget:spillway_short:present
            and on (target) target:spillway_budgeted_wanted:workers > target:spillway_budgeted:workers
          )

      # Since when a target has competed with another for what is free. Their scale-ups wait
      # for one evaluation, so that the scaler hears both demands before it serves either.
      - record: target:spillway_competing:timestamp_seconds
        expr: |
          (target:spillway_competing:timestamp_seconds or target:spillway_budgeted:workers * 0 + time())
          and on (target) (
            target_budget:spillway_would_grow:present
            and on (budget) count by (budget) (target_budget:spillway_would_grow:present) > 1
          )

      # It changes no count. What the scaler must hear at once is in its labels, since
      # Prometheus sends new annotations only once a minute.
      - alert: SpillwayBudgetDemand
        expr: |
          count_values by (target) ("wanted", target:spillway_budgeted_wanted:workers)
          * on (target) group_left (needed) count_values by (target) ("needed", target:spillway_budgeted_needed:workers)
          * on (target) group_left (late) count_values by (target) ("late", target:spillway_budgeted_latency:ratio > bool 1)
          * on (target) group_left () target:spillway_budgeted_latency:ratio
          and on (target) (spillway_target_budget_per_worker and on (budget) budget:spillway_short:present)
          and on (target) time() - target:spillway_measured:timestamp_seconds <= 65
        labels:
          spillway_action: report_demand
        annotations:
          summary: Say what a target asks of a budget that is short.
          latency_ratio: '{{ printf "%.3f" $value }}'
          measured_at: '{{ range query "vector(time())" }}{{ printf "%.3f" .Value }}{{ end }}'

      # Give up workers for another target, or come down to a pin or from one. The scaler
      # names the count, and the guards below apply as to any other scale-down.
      - record: target:spillway_proposed:workers
        labels:
          spillway_action: scale_down
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision and spillway_target_held == 0 and spillway_target_shrink_to_workers
          ) * 0 + on (target) group_left () max by (target) (spillway_target_shrink_to_workers)

      # Since when a policy has wanted to shrink a target that waits for long jobs.
      - record: target:spillway_shrink_wanted:timestamp_seconds
        expr: |
          (
            target:spillway_shrink_wanted:timestamp_seconds
            or max by (target) (spillway_target_long_job_seconds) * 0 + time()
          )
          and on (target) target:spillway_proposed:workers{spillway_action="scale_down"}

      # Until when a long job holds that shrink off.
      - record: target:spillway_long_job_hold:timestamp_seconds
        expr: |
          target:spillway_shrink_wanted:timestamp_seconds + max by (target) (spillway_target_long_job_max_hold_seconds) > time()
          and max by (target) (spillway_target_longest_job_seconds) >= max by (target) (spillway_target_long_job_seconds)

      - alert: SpillwayScaleUp
        expr: |
          target:spillway_proposed:workers{spillway_action="scale_up"}
          unless on (target) time() - target:spillway_competing:timestamp_seconds < 1
        annotations:
          summary: Add workers.
          workers: '{{ if ne $labels.policy "step" }}{{ $value }}{{ end }}'

      # Shrinking needs evidence: a recent measurement, of every watched queue. Only
      # growth that bought nothing is undone without their ages.
      # measured_at lets the scaler refuse a decision that was delivered late.
      - alert: SpillwayScaleDown
        expr: |
          target:spillway_proposed:workers{spillway_action="scale_down"}
          and on (target) time() - target:spillway_measured:timestamp_seconds <= 65
          unless on (target) (spillway_target_unknown_queues > 0 unless on (target) spillway_target_sizing_info{basis="saturated"})
          unless on (target) target:spillway_long_job_hold:timestamp_seconds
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
      # repeats an alert for minutes after Prometheus has died, so only a new
      # sent_at counts. To be delivered at once, each one is a new alert: its label
      # goes round from 1 to 4. With 4, enough beats also pass a route whose group_interval
      # is a minute. With 8 none would, as each meets the last one's repeated resolution.
      - alert: SpillwayHeartbeat
        expr: |
          count_values("spillway_heartbeat", floor(max(timestamp(spillway_target_policy_info)) / 10) % 4 + 1)
          * on () group_left () floor(max(timestamp(spillway_target_policy_info)) / 10) * 10
        annotations:
          summary: The alert pipeline is alive.
          sent_at: '{{ printf "%.0f" $value }}'

  # Alerts for people. Each has a section in docs/runbooks.md.
  - name: spillway.health
    rules:
      # A moment on time, as when one burst ends and the next begins, does not end it.
      - alert: SpillwayJobsLate
        expr: target:spillway_late:seconds or max_over_time(target:spillway_late:seconds[25s])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Jobs have been late for five minutes.
          description: Jobs of the target {{ $labels.target }} have been late for five minutes or more, with a wait of {{ $value | humanizeDuration }}.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayjobslate

      # The count that a platform is really set to, less the workers that are being drained.
      - record: target:spillway_asked:workers
        expr: |
          min by (target) (
            (spillway_target_workers - spillway_target_draining_workers or spillway_target_workers)
            unless ignoring (pool) spillway_target_pool_info{pool="log"}
            unless ignoring (target, mode) spillway_scaler_mode_info{mode="dry_run"}
          )

      # The workers that are alive, by the job system or the platform, whichever shows fewer.
      - record: target:spillway_alive:workers
        expr: |
          max by (target) (spillway_target_platform_alive_workers) < max by (target) (spillway_target_alive_workers)
          or max by (target) (spillway_target_alive_workers)
          or max by (target) (spillway_target_platform_alive_workers)

      # The same, less those that are being drained, while they are fewer than were asked for.
      - record: target:spillway_alive_too_few:workers
        expr: |
          (
            clamp_min(target:spillway_alive:workers - max by (target) (spillway_target_draining_alive_workers), 0)
            or target:spillway_alive:workers
          ) < target:spillway_asked:workers

      # Since when they have been awaited, and how many were asked for then. Once that
      # many are alive the wait begins anew, since a growing pool always has some that boot.
      - record: target:spillway_awaited:timestamp_seconds
        expr: |
          target:spillway_awaited:timestamp_seconds and target:spillway_alive_too_few:workers < target:spillway_awaited:workers
          or target:spillway_alive_too_few:workers * 0 + time()

      - record: target:spillway_awaited:workers
        expr: |
          (target:spillway_awaited:workers > target:spillway_alive_too_few:workers) <= target:spillway_asked:workers
          or target:spillway_asked:workers and target:spillway_alive_too_few:workers

      # Workers are given twice their usual boot time and at least 120s, or 140s until a
      # boot has been measured. If the platform says that they fail, they are given 60s.
      # Then they count as missing until all are alive.
      - record: target:spillway_missing:workers
        expr: |
          (target:spillway_asked:workers - target:spillway_alive_too_few:workers) and (
            target:spillway_missing:workers
            or time() - target:spillway_awaited:timestamp_seconds >= 60
              and max by (target) (spillway_target_platform_failing_workers) > 0
            or time() - target:spillway_awaited:timestamp_seconds
              - (min by (target) (spillway_target_reading_age_seconds) or target:spillway_alive_too_few:workers * 0)
              >= (clamp_min(2 * max by (target) (spillway_target_boot_seconds), 120) or target:spillway_alive_too_few:workers * 0 + 140)
          )

      # The same, with the platform's reason if it gives one. That is no label of the
      # alert, which would end and begin again each time that the reason changed.
      - record: target:spillway_missing_by_reason:workers
        expr: |
          target:spillway_missing:workers * on (target) group_left (reason) topk by (target) (1, spillway_target_platform_reason_info)
          or on (target) target:spillway_missing:workers

      - alert: SpillwayWorkersMissing
        expr: max by (target) (target:spillway_missing_by_reason:workers)
        labels:
          severity: critical
        annotations:
          summary: Workers that were asked for are not alive.
          description: >-
            The target {{ $labels.target }} lacks {{ $value }} of the workers that were asked for.
            {{- range printf "target:spillway_missing_by_reason:workers{target=%q}" $labels.target | query }}
            {{- with .Labels.reason }} The platform says: {{ . }}.{{ end }}{{ end }}
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayworkersmissing

      - alert: SpillwaySourceDown
        expr: max by (source) (spillway_source_up) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot read a job system.
          description: No exporter can read the source {{ $labels.source }}. Its targets are held at their present size.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaysourcedown

      - alert: SpillwayNoData
        expr: |
          max by (target) (spillway_target_policy_info)
          unless on (target) time() - target:spillway_measured:timestamp_seconds <= 120
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway has no latency for a target.
          description: Nothing measures the target {{ $labels.target }}. It will not shrink, and may not grow with its load.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaynodata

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
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayscalerabsent

      # A pin is both of a target's bounds, and has the next alert.
      - alert: SpillwayAtMaximumAndLate
        expr: |
          target:spillway_late:seconds and on (target) spillway_target_workers >= spillway_target_max_workers
          unless on (target) spillway_target_pinned_workers
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A pool is at its maximum and its jobs are still late.
          description: The target {{ $labels.target }} may not grow any further, and its oldest job has waited {{ $value | humanizeDuration }}.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayatmaximumandlate

      - alert: SpillwayPinnedAndLate
        expr: target:spillway_late:seconds and on (target) spillway_target_pinned_workers
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A pool is pinned and its jobs are late.
          description: The target {{ $labels.target }} is pinned, and its oldest job has waited {{ $value | humanizeDuration }}. Unpin it, or pin it higher.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaypinnedandlate

      - alert: SpillwayHeldBelowMinimum
        expr: |
          max by (target, budget) (spillway_target_budget_hold_info)
          * on (target) group_left () max by (target) (spillway_target_min_workers - spillway_target_workers > 0)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A budget keeps a pool below its minimum or its pin.
          description: The target {{ $labels.target }} is {{ $value }} short of its minimum or its pin, and the budget {{ $labels.budget }} has no room for more workers.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayheldbelowminimum

      - alert: SpillwayHeldByBudgetAndLate
        expr: |
          max by (target, budget) (spillway_target_budget_hold_info)
          and on (target) target:spillway_budgeted_latency:ratio > 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A budget keeps a pool from growing, and it is late.
          description: The target {{ $labels.target }} is late, and the budget {{ $labels.budget }} has no room for the workers that it needs.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayheldbybudgetandlate

      - alert: SpillwayBudgetExceeded
        expr: max by (budget) (spillway_budget_used > spillway_budget_limit)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A budget is in use beyond its limit.
          description: The use of the budget {{ $labels.budget }} is {{ $value }}, which is above its limit. Someone raised a count, or lowered the limit.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaybudgetexceeded

      - alert: SpillwayScalingIneffective
        expr: |
          (target:spillway_late:seconds or 0 * max by (target) (spillway_target_unknown_queues > 0))
          * on (target) group_left (policy) topk by (target) (1, spillway_target_policy_info)
          and on (target) (
            spillway_target_sizing_info{basis=~"throttled|saturated|missing_workers"}
            or spillway_target_workers >= on (target) group_left () max by (target) (spillway_target_max_useful_workers)
          )
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: More workers bring no more throughput.
          description: The oldest job of the target {{ $labels.target }} has waited {{ if $value }}{{ $value | humanizeDuration }}{{ else }}for an unknown time{{ end }}, and something other than the number of workers holds the jobs up.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayscalingineffective

      - alert: SpillwayQueueUnserved
        expr: max by (target, queue) (spillway_target_unserved_jobs)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Jobs wait in a queue that the pool does not serve.
          description: The target {{ $labels.target }} watches the queue {{ printf "%.200q" $labels.queue }}, whose jobs are late, but none of its workers serves it.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayqueueunserved

      - alert: SpillwayProviderFailing
        expr: min by (target) (spillway_target_provider_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot read or change a worker count.
          description: Calls to the provider of the target {{ $labels.target }} keep failing. The scaler's log and status page give the error.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayproviderfailing

      - alert: SpillwayDrainFailing
        expr: min by (target) (spillway_target_drain_up) == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Spillway cannot drain or restart a worker.
          description: The drain of the target {{ $labels.target }} keeps failing, so workers may be quiet, or go with their jobs. The scaler's log and status page give the error.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaydrainfailing

      - alert: SpillwayJobsCutOff
        expr: |
          max by (target) (spillway_target_drain_cut_off_jobs and time() - spillway_target_drain_cut_off_timestamp_seconds < 900)
        labels:
          severity: warning
        annotations:
          summary: A drain timed out while jobs were running.
          description: A drain of the target {{ $labels.target }} timed out, and workers were stopped with up to {{ $value }} of their jobs running.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayjobscutoff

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
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayoverduewithoutworkers

      - alert: SpillwayOverdueDespiteWorkers
        expr: |
          max by (target) (spillway_target_overdue_seconds) > 60
          and on (target) spillway_target_latency_ratio > 1
          and on (target) spillway_target_processes > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Jobs are due, and the workers do not move them to their queue.
          description: A scheduled or retried job of the target {{ $labels.target }} has been due for {{ $value | humanizeDuration }}, though workers are running.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayoverduedespiteworkers

      - alert: SpillwayStateUnavailable
        expr: min by (target) (spillway_target_state_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot use its stored state.
          description: The state of the target {{ $labels.target }} cannot be read or written, so the target is not being scaled.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaystateunavailable

      - alert: SpillwayTargetAbandoned
        expr: max by (target) (spillway_abandoned_workers) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A target was removed while it was scaled up.
          description: The target {{ $labels.target }} is no longer configured, and was left {{ $value }} above its baseline.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaytargetabandoned

      - alert: SpillwayPipelineSilent
        expr: max(spillway_pipeline_up) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Alerts do not reach the Spillway scaler.
          description: No scaler receives the heartbeat alert, so scaling decisions do not arrive either.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaypipelinesilent

      - alert: SpillwayNotificationsFailing
        expr: max by (receiver) (spillway_notification_receiver_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Notifications do not arrive.
          description: The last message to the receiver {{ $labels.receiver }} failed. The status page gives the error.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwaynotificationsfailing

      - alert: SpillwayReloadFailed
        expr: min(spillway_config_last_reload_successful) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Spillway refused its new configuration.
          description: A reload failed. The old configuration is still in use, and the next start will fail.
          runbook_url: http://localhost:10763/docs/runbooks.md#spillwayreloadfailed
