# Reads through Sidekiq's own API what the source reads. For each line of input
# it reads once, and prints the seconds taken and the totals that it saw.
require "sidekiq"
require "sidekiq/api"

Redis.silence_deprecations = true if defined?(Redis) && Redis.respond_to?(:silence_deprecations=)
$stdout.sync = true

def scrape
  now = Time.now.to_f
  queues = Sidekiq::Queue.all.map { |queue| [queue.name, queue.size, queue.latency] }
  processes = Sidekiq::ProcessSet.new(false).map { |process| [process["concurrency"], process["busy"], process["quiet"]] }
  running = Sidekiq::WorkSet.new.map { |_, _, work| [work["queue"], now - work["run_at"]] }
  overdue = [Sidekiq::ScheduledSet.new, Sidekiq::RetrySet.new].flat_map { |set| set.select { |job| job.score <= now }.map(&:queue) }
  Sidekiq.redis { |redis| redis.get("stat:processed") }
  [queues.sum { |queue| queue[1] }, processes.sum(&:first), running.size, overdue.size]
end

while $stdin.gets
  began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  totals = scrape
  puts [Process.clock_gettime(Process::CLOCK_MONOTONIC) - began, *totals].join(" ")
end
