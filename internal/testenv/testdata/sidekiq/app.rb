# A Sidekiq application of one job, for both the client and the worker.
require "sidekiq"

Redis.silence_deprecations = true if defined?(Redis) && Redis.respond_to?(:silence_deprecations=)

redis = {url: ENV.fetch("REDIS_URL")}
redis[:namespace] = ENV["SIDEKIQ_NAMESPACE"] unless ENV["SIDEKIQ_NAMESPACE"].to_s.empty?
Sidekiq.configure_client { |config| config.redis = redis.dup }
Sidekiq.configure_server { |config| config.redis = redis.dup }

class SleepJob
  include Sidekiq::Worker

  def perform(seconds, ready_at)
    log = ENV["SIDEKIQ_WAIT_LOG"].to_s
    File.write(log, "#{Time.now.to_f - ready_at}\n", mode: "a") unless log.empty?
    note "start"
    sleep seconds
    note "end"
  end

  def note(event)
    log = ENV["SIDEKIQ_JOB_LOG"].to_s
    File.write(log, "#{event}\n", mode: "a") unless log.empty?
  end
end

# ruby app.rb QUEUE COUNT SECONDS DELAY pushes jobs.
if $PROGRAM_NAME == __FILE__
  queue, count, seconds, delay = ARGV[0], Integer(ARGV[1]), Float(ARGV[2]), Float(ARGV[3])
  count.times { SleepJob.set(queue: queue).perform_in(delay, seconds, Time.now.to_f + delay) }
end
