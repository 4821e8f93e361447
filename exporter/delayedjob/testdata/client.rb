# Drives the real gem: ruby client.rb migrate|work URL
require "erb"
require "logger"
require "active_record"
require "delayed_job_active_record"

command, url = ARGV
ActiveRecord::Base.establish_connection(url)
$stdout.sync = true

Job = Struct.new(:outcome) do
  def perform
    raise "failed" unless outcome == "hang"
    puts "ready"
    sleep 300
  end

  def max_attempts = outcome == "dead" ? 1 : 25
  def reschedule_at(now, _attempts) = now + 3600
end

if command == "migrate"
  require "pathname"
  backend = Pathname($LOADED_FEATURES.grep(%r{delayed/backend/active_record\.rb\z}).first)
  migration_version = "[#{ActiveRecord::Migration.current_version}]"
  template = backend.join("../../../generators/delayed_job/templates/migration.rb").read
  eval(ERB.new(template).result(binding))
  CreateDelayedJobs.migrate(:up)
  exit
end

Delayed::Worker.destroy_failed_jobs = false
worker = Delayed::Worker.new(queues: %w[retry dead hang])
%w[retry dead].each { |name| Delayed::Job.enqueue(Job.new(name), queue: name) }
worker.work_off

2.times { Delayed::Job.enqueue(Job.new, queue: "mail") }
Delayed::Job.enqueue(Job.new, queue: "mail", run_at: Time.now + 600)
Delayed::Job.enqueue(Job.new, queue: "backdated", run_at: Time.now - 3600)
Delayed::Job.enqueue(Job.new)
Delayed::Job.enqueue(Job.new("hang"), queue: "hang")
worker.work_off
