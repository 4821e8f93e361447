"""Drives the real Celery for the tests.

With no argument it reads one JSON request a line, and writes one reply a line.
With "URL SETTINGS worker ..." it is a worker, whose settings are JSON.
"""
import json
import sys
import time
from datetime import datetime, timedelta, timezone

from celery import Celery, signals
from kombu import Exchange, Queue

stamp = None


@signals.before_task_publish.connect
def stamp_task(properties, **_):
    if stamp:
        properties["timestamp"] = int(stamp.timestamp())


def make_app(url, settings):
    app = Celery("shop", broker=url)
    app.conf.update(settings)

    @app.task(name="work")
    def work(payload, seconds=0):
        time.sleep(seconds)

    @app.task(name="flaky", bind=True)
    def flaky(self, payload, seconds):
        self.retry(countdown=seconds)

    return app


def handle(url, action, queue, payload, ago, delay, options):
    global stamp
    then = datetime.now(timezone.utc) - timedelta(seconds=ago)
    stamp = then if options.pop("stamped", False) else None
    if delay:
        options["eta"] = then + timedelta(seconds=delay)
    if "topic" in options:
        queue = Queue(queue, Exchange("topics", "topic"), options.pop("topic"))
        options["exchange"] = "topics"
    name, jobs = options.pop("task", "work"), options.pop("jobs", 1)
    args = [payload * options.pop("repeat", 1), options.pop("seconds", 0)]

    with make_app(url, options.pop("settings", {})) as app, app.connection_for_write(transport_options={"confirm_publish": True}) as connection:
        if action == "add":
            for _ in range(jobs):
                app.send_task(name, args, queue=queue, connection=connection, **options)
        elif action == "take":
            connection.default_channel.basic_get(queue, no_ack=True)
        else:
            raise ValueError(action)


if len(sys.argv) > 1:
    make_app(sys.argv[1], json.loads(sys.argv[2])).worker_main(sys.argv[3:])
else:
    for line in sys.stdin:
        try:
            handle(**json.loads(line))
            print("ok", flush=True)
        except Exception as error:
            print(repr(error), flush=True)
