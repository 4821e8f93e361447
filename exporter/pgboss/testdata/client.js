// Drives the real pg-boss: node client.js MAJOR migrate|work|policies|deadLetter URL
const [major, command, url] = process.argv.slice(2);
const version = Number(major);
const exported = await import(`pg-boss-${major}`);
const boss = new (exported.PgBoss ?? exported.default)(url);
await boss.start();

const create = (name, options) => version >= 10 && boss.createQueue(name, options);
const take = async (name) => [await boss.fetch(name)].flat()[0];
const settle = (how, name, job) => (version >= 10 ? boss[how](name, job.id) : boss[how](job.id));

async function work() {
  for (const name of ["mail", "served", "idle"]) await create(name);
  await create("apart", { partition: true });
  for (const options of [{}, { priority: 5 }, { startAfter: 540 }]) await boss.send("mail", {}, options);
  await settle("cancel", "mail", { id: await boss.send("mail", {}) });
  await boss.send("apart", {}, { startAfter: new Date(Date.now() - 3600_000) });

  for (const [how, options] of [
    ["complete", version >= 10 ? {} : { onComplete: true }],
    ["fail", { retryLimit: 0 }],
    ["fail", { retryLimit: 1, retryDelay: 3600 }],
  ]) {
    await boss.send("served", {}, options);
    await settle(how, "served", await take("served"));
  }
  await boss.send("served", {});
  await take("served");
}

// In each queue one job of key "a" runs, and holds back a second. Key "b" is free.
async function policies() {
  for (const policy of ["singleton", "stately", ...(version >= 12 ? ["key_strict_fifo"] : [])]) {
    await create(policy, { policy });
    await boss.send(policy, {}, { singletonKey: "a" });
    await take(policy);
    for (const singletonKey of ["a", "b"]) await boss.send(policy, {}, { singletonKey });
  }
}

async function deadLetter() {
  await create("failed");
  await create("mail", { deadLetter: "failed" });
  await boss.send("mail", {}, { retryLimit: 0 });
  await settle("fail", "mail", await take("mail"));
}

await { migrate: () => {}, work, policies, deadLetter }[command]();
process.exit();
