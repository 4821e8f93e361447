<?php
// Drives Laravel's own queue classes.
//
//   php client.php true|false         answers requests about Redis, one JSON object a line; true stamps the jobs
//   php client.php migrate|work URL   makes the jobs table, or fills it and runs a worker

require 'Illuminate/autoload.php';

use Illuminate\Container\Container;
use Illuminate\Database\Capsule\Manager as Database;
use Illuminate\Events\Dispatcher;
use Illuminate\Queue\{DatabaseQueue, Queue, RedisQueue, Worker, WorkerOptions};
use Illuminate\Redis\RedisManager;
use Illuminate\Support\Carbon;
use Illuminate\Support\Facades\Facade;

class Mail
{
    use Illuminate\Bus\Queueable;

    public function __construct(public string $card = '')
    {
    }
}

class Handler
{
    public function fire($job, $outcome)
    {
        if ($outcome !== 'hang') {
            throw new Exception('failed');
        }
        echo "ready\n";
        sleep(300);
    }
}

$app = Container::getInstance();

function onRedis(Container $app, object $request, bool $stamped): void
{
    static $managers = [];
    $prefix = $request->options->prefix ?? 'shop_database_';
    $key = $request->url.$prefix;
    $managers = [$key => $managers[$key] ?? new RedisManager($app, 'phpredis', ['options' => ['prefix' => $prefix], 'default' => ['url' => $request->url]])];
    $queue = new RedisQueue($managers[$key], $request->queue, 'default', 3600);
    $queue->setContainer($app);

    Carbon::setTestNow(Carbon::createFromTimestamp((int) (microtime(true) - $request->ago)));
    $delay = (int) $request->delay;
    // Laravel 12 adds these two fields, and this version does not.
    Queue::createPayloadUsing(null);
    if ($stamped) {
        Queue::createPayloadUsing(fn () => ['createdAt' => Carbon::now()->getTimestamp(), 'delay' => $request->action === 'retry' || ! $delay ? null : $delay]);
    }
    $job = new Mail($request->payload);

    switch ($request->action) {
        case 'add':
            $delay ? $queue->later($delay, $job->delay($delay)) : $queue->push($job);
            break;
        case 'promote':
            $queue->later($delay, $job->delay($delay));
            Carbon::setTestNow();
            $queue->migrateExpiredJobs("queues:$request->queue:delayed", "queues:$request->queue");
            break;
        case 'schedule':
            for ($i = 0, $o = $request->options; $i < $o->jobs; $i++) {
                $queue->later(Carbon::createFromTimestampMs($o->first_ms + $o->over_ms * $i / $o->jobs), $job);
            }
            break;
        case 'take':
            $queue->pop()->delete();
            break;
        default:
            $queue->push($job);
            $taken = (new ReflectionMethod($queue, 'retrieveNextJob'))->invoke($queue, "queues:$request->queue"); // As pop, but moves nothing else.
            $taken = new Illuminate\Queue\Jobs\RedisJob($app, $queue, $taken[0], $taken[1], 'redis', $request->queue);
            match ($request->action) {
                'run' => null,
                'retry' => $taken->release($delay),
                'finish', 'discard' => $taken->delete(),
            };
    }
}

if ($argc === 2) {
    while ($line = fgets(STDIN)) {
        try {
            onRedis($app, json_decode($line), $argv[1] === 'true');
            echo "ok\n";
        } catch (Throwable $e) {
            echo strtr($e->getMessage(), "\n", ' '), "\n";
        }
    }
    exit;
}

$database = new Database($app);
$database->addConnection(str_starts_with($argv[2], 'sqlite3:') ? ['driver' => 'sqlite', 'database' => substr($argv[2], 8)] : ['url' => $argv[2], 'charset' => 'utf8']);
$app['db'] = $database->getDatabaseManager();
Facade::setFacadeApplication($app);

if ($argv[1] === 'migrate') {
    $stub = file_get_contents('Illuminate/Queue/Console/stubs/jobs.stub', true);
    eval('?>'.strtr($stub, ['{{tableClassName}}' => 'Jobs', '{{table}}' => 'jobs']));
    (new CreateJobsTable)->up();
    exit;
}

$queue = new DatabaseQueue($database->getConnection(), 'jobs', 'default', 90);
$queue->setContainer($app);
$app[Illuminate\Contracts\Events\Dispatcher::class] = $events = new Dispatcher($app);
$factory = new class($queue) implements Illuminate\Contracts\Queue\Factory {
    public function __construct(private $queue)
    {
    }

    public function connection($name = null)
    {
        return $this->queue;
    }
};
$errors = new class implements Illuminate\Contracts\Debug\ExceptionHandler {
    public function report(Throwable $e) {}
    public function shouldReport(Throwable $e) {}
    public function render($request, Throwable $e) {}
    public function renderForConsole($output, Throwable $e) {}
};
$worker = new Worker($factory, $events, $errors, fn () => false);

$queue->push(new Mail, '', 'mail');
$queue->push(new Mail, '', 'mail');
$queue->later(540, new Mail, '', 'mail');
$queue->later(Carbon::now()->subHour(), new Mail, '', 'backdated');
$queue->push(new Mail);
foreach (['retry' => 3, 'dead' => 1, 'hang' => 1] as $name => $tries) {
    $queue->push('Handler', $name, $name);
    $worker->runNextJob('database', $name, new WorkerOptions(backoff: 3600, maxTries: $tries));
}
