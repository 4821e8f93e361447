-- The columns and indexes of GoodJob 4.19 that bear on a read or its plan.
CREATE TABLE good_jobs (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  queue_name text,
  priority integer DEFAULT 0,
  serialized_params jsonb,
  scheduled_at timestamp,
  performed_at timestamp,
  finished_at timestamp,
  error text,
  created_at timestamp NOT NULL,
  updated_at timestamp NOT NULL DEFAULT localtimestamp,
  active_job_id uuid DEFAULT gen_random_uuid(),
  concurrency_key text,
  executions_count integer,
  job_class text DEFAULT 'MailJob',
  labels text[],
  locked_by_id uuid,
  locked_at timestamp
);
CREATE INDEX ON good_jobs (scheduled_at) WHERE finished_at IS NULL;
CREATE INDEX ON good_jobs (queue_name, scheduled_at) WHERE finished_at IS NULL;
CREATE INDEX ON good_jobs (concurrency_key) WHERE finished_at IS NULL;
CREATE INDEX ON good_jobs (priority, created_at) WHERE finished_at IS NULL;
CREATE INDEX ON good_jobs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX ON good_jobs (locked_by_id) WHERE locked_by_id IS NOT NULL;
CREATE INDEX ON good_jobs (scheduled_at, queue_name);
CREATE INDEX ON good_jobs (created_at);
CREATE INDEX by_queue ON good_jobs (queue_name);

CREATE TABLE good_job_processes (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  updated_at timestamp NOT NULL,
  state jsonb
);

CREATE TABLE good_job_settings (key text UNIQUE, value jsonb);
