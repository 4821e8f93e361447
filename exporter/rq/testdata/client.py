"""Drives the real RQ for the tests: one JSON request a line, one reply a line."""
import json
import sys
from datetime import datetime, timedelta, timezone

from redis import Redis
from rq import Queue, Retry, SimpleWorker, Worker
from rq.scheduler import RQScheduler
from rq.suspension import suspend


def handle(url, action, queue, payload, ago, delay, options):
    redis = Redis.from_url(url)
    q = Queue(queue, connection=redis)
    then = datetime.now(timezone.utc) - timedelta(seconds=ago)
    due = then + timedelta(seconds=delay)

    def backdate(job, **stamps):
        job.refresh()
        for name, stamp in stamps.items():
            setattr(job, name, stamp)
        job.save()

    def work_off(function, **more):
        job = q.enqueue(function, payload, **more)
        backdate(job, created_at=then, enqueued_at=then)
        SimpleWorker([q], connection=redis).work(burst=True, logging_level="CRITICAL")
        return job

    if action == "add" and delay:
        q.enqueue_at(due, "builtins.len", payload)
    elif action == "add":
        backdate(q.enqueue("builtins.len", payload, **options), created_at=then, enqueued_at=then)
    elif action == "schedule":
        for i in range(options["jobs"]):
            ms = options["first_ms"] + options["over_ms"] * i / options["jobs"]
            q.enqueue_at(datetime.fromtimestamp(ms / 1000, timezone.utc), "builtins.len", payload)
    elif action == "promote":
        job = q.enqueue_at(due, "builtins.len", payload)
        scheduler = RQScheduler([q], connection=redis, logging_level="CRITICAL")
        scheduler.acquire_locks()
        scheduler.enqueue_scheduled_jobs()
        backdate(job, created_at=then, enqueued_at=due)
    elif action == "retry":
        job = work_off("builtins.int", retry=Retry(max=1, interval=3600))
        assert job.id in q.scheduled_job_registry
        q.scheduled_job_registry.schedule(job, due)
    elif action == "run":
        job = q.enqueue("builtins.len", payload)
        q.remove(job)
        worker = Worker([q], connection=redis)
        worker.register_birth()
        worker.set_state("busy")
        if hasattr(worker, "prepare_execution"):  # From RQ 2.
            worker.prepare_execution(job)
        worker.prepare_job_execution(job)
        backdate(job, started_at=then)
    elif action == "finish":
        work_off("builtins.len")
    elif action == "discard":
        work_off("builtins.int")
    elif action == "pause":
        suspend(redis)
    elif action == "sleep":
        q.enqueue("time.sleep", delay)
    else:
        raise ValueError(action)


for line in sys.stdin:
    try:
        handle(**json.loads(line))
        print("ok", flush=True)
    except Exception as error:
        print(repr(error), flush=True)
