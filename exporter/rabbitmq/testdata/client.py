"""An AMQP client for the tests: does one thing, says "ok", and stays connected."""
import signal
import sys

import amqp
import kombu

url, action, queue, n = *sys.argv[1:4], int(sys.argv[4])
connection = kombu.Connection(url)
channel = connection.channel()

if action == "hold":  # It takes n messages, or all for 0, and acknowledges none.
    channel.basic_qos(0, n, False)
    channel.basic_consume(queue)
elif action == "take":
    channel.basic_consume(queue, no_ack=True)
elif action == "exclusive":
    channel.queue_declare(queue, exclusive=True)
elif action == "fill":
    for _ in range(n):
        channel.basic_publish(amqp.Message("job"), routing_key=queue)
else:
    raise ValueError(action)

print("ok", flush=True)
signal.pause()
