// Drives the real BullMQ for the tests: one JSON request a line, one reply a line.
// The argument names the package, bullmq5 or bullmq6.
const readline = require("node:readline");
const Redis = require("ioredis");
const { Queue, Worker, FlowProducer } = require(process.argv[2]);

// BullMQ hands Date.now() to its scripts, so this makes it act in the past.
const realNow = Date.now;
let offset = 0;
Date.now = () => realNow() - offset;

async function handle({ url, action, queue: name, payload, ago, delay, options }) {
  const { prefix, ...opts } = options;
  const connection = new Redis(url, { maxRetriesPerRequest: null });
  const base = { connection, ...(prefix && { prefix }) };
  const queue = new Queue(name, base);
  const worker = new Worker(name, null, { ...base, lockDuration: 3600_000 });
  const add = (more) => queue.add("receipt", { payload }, { ...more, ...opts });
  const take = () => worker.getNextJob("token", { block: false });
  const addAndTake = async (more) => {
    await add({ lifo: true, ...more });
    return take();
  };
  const complete = (job) => job.moveToCompleted(payload, "token", false);
  const fail = (job) => job.moveToFailed(new Error(payload), "token", false);
  // Taking any job makes BullMQ move those that are due.
  const moveDue = async () => {
    offset = 0;
    await complete(await addAndTake({ priority: 0, delay: 0 }));
  };
  const again = async (end, state) => {
    const job = await addAndTake();
    await end(job);
    await job.retry(state, { resetAttemptsMade: true, resetAttemptsStarted: true });
  };
  const flow = async (opts) => {
    const flows = new FlowProducer(base);
    await flows.add({ name: "parent", queueName: name, children: [{ name: "child", queueName: name, opts }] });
    await flows.close();
  };

  const actions = {
    add: () => add({ delay: delay * 1000 }),
    schedule: () => queue.addBulk(Array.from({ length: opts.jobs }, (_, i) => {
      const timestamp = Date.now() - 60_000; // So that the delay is never negative.
      const due = opts.first_ms + Math.round((opts.over_ms * i) / opts.jobs);
      return { name: "receipt", data: { payload }, opts: { timestamp, delay: due - timestamp } };
    })),
    promote: async () => { await actions.add(); await moveDue(); },
    promoteEarly: async () => (await actions.add()).promote(),
    retry: async () => fail(await addAndTake({ attempts: 2, backoff: delay * 1000 })),
    retryAndMove: async () => { await actions.retry(); await moveDue(); },
    retryByHand: async () => {
      const job = await addAndTake();
      await fail(job);
      await job.retry();
    },
    retryAtOnce: async () => fail(await addAndTake({ attempts: 2 })),
    retryAsNew: () => again(fail, "failed"),
    rerunAsNew: () => again(complete, "completed"),
    changeDelay: async () => {
      const job = await actions.add();
      offset = 2000;
      await job.changeDelay(1000);
      await moveDue();
    },
    postpone: async () => {
      await (await addAndTake()).moveToDelayed(realNow() - 1000, "token");
      await moveDue();
    },
    stall: async () => connection.del(queue.toKey(`${(await addAndTake()).id}:lock`)),
    stallAndRecover: async () => {
      await actions.stall();
      for (const _ of ["mark", "move"]) {
        await connection.del(queue.toKey("stalled-check"));
        await worker.moveStalledJobsToWait();
      }
    },
    ignoreFailedChild: async () => {
      await flow({ ignoreDependencyOnFailure: true });
      await fail(await take());
    },
    removeChild: async () => {
      await flow({ removeDependencyOnFailure: true });
      await fail(await take());
    },
    run: addAndTake,
    finish: async () => complete(await addAndTake()),
    discard: async () => fail(await addAndTake()),
    pause: () => queue.pause(),
    flow,
    finishChild: async () => complete(await take()),
  };
  try {
    await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
    offset = Math.round(ago * 1000);
    await actions[action]();
  } finally {
    offset = 0;
    await worker.close();
    await queue.close();
    connection.disconnect();
  }
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(await handle(JSON.parse(line)).then(() => "ok", (error) => JSON.stringify(error.stack)));
  }
})();
