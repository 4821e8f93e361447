-- The tables, columns and indexes of Solid Queue 1.5 that bear on a read or its plan.
CREATE TABLE solid_queue_jobs (
  id bigint PRIMARY KEY,
  queue_name varchar(255) NOT NULL,
  class_name varchar(255) NOT NULL DEFAULT 'MailJob',
  arguments text,
  scheduled_at timestamp,
  finished_at timestamp,
  created_at timestamp NOT NULL
);
CREATE INDEX index_1 ON solid_queue_jobs (queue_name, finished_at);
CREATE INDEX index_2 ON solid_queue_jobs (scheduled_at, finished_at);
CREATE INDEX index_3 ON solid_queue_jobs (finished_at);

CREATE TABLE solid_queue_ready_executions (
  id bigserial PRIMARY KEY,
  job_id bigint NOT NULL UNIQUE,
  queue_name varchar(255) NOT NULL,
  priority integer NOT NULL DEFAULT 0,
  created_at timestamp NOT NULL
);
CREATE INDEX index_4 ON solid_queue_ready_executions (priority, job_id);
CREATE INDEX index_5 ON solid_queue_ready_executions (queue_name, priority, job_id);

CREATE TABLE solid_queue_scheduled_executions (
  id bigserial PRIMARY KEY,
  job_id bigint NOT NULL UNIQUE,
  queue_name varchar(255) NOT NULL,
  priority integer NOT NULL DEFAULT 0,
  scheduled_at timestamp NOT NULL,
  created_at timestamp NOT NULL
);
CREATE INDEX index_6 ON solid_queue_scheduled_executions (scheduled_at, priority, job_id);

CREATE TABLE solid_queue_claimed_executions (
  id bigserial PRIMARY KEY,
  job_id bigint NOT NULL UNIQUE,
  process_id bigint,
  created_at timestamp NOT NULL
);
CREATE INDEX index_7 ON solid_queue_claimed_executions (process_id, job_id);

CREATE TABLE solid_queue_blocked_executions (
  queue_name varchar(255) NOT NULL,
  concurrency_key varchar(255) NOT NULL,
  expires_at timestamp NOT NULL
);
CREATE INDEX index_8 ON solid_queue_blocked_executions (expires_at, concurrency_key);

CREATE TABLE solid_queue_semaphores ("key" varchar(255) NOT NULL UNIQUE, value integer NOT NULL, expires_at timestamp NOT NULL);

CREATE TABLE solid_queue_pauses (queue_name varchar(255) NOT NULL UNIQUE);

CREATE TABLE solid_queue_processes (
  id bigint PRIMARY KEY,
  kind varchar(255) NOT NULL,
  last_heartbeat_at timestamp NOT NULL,
  metadata text,
  hostname varchar(255),
  pid integer
);
CREATE INDEX index_9 ON solid_queue_processes (last_heartbeat_at);
