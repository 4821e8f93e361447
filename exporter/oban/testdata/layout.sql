-- The columns and indexes of Oban 2.23 (migration 14) that bear on a read or its plan.
CREATE TYPE oban_job_state AS ENUM
  ('available', 'suspended', 'scheduled', 'executing', 'retryable', 'completed', 'discarded', 'cancelled');

CREATE TABLE oban_jobs (
  id bigserial PRIMARY KEY,
  state oban_job_state NOT NULL,
  queue text NOT NULL,
  worker text NOT NULL DEFAULT 'App.Worker',
  args jsonb NOT NULL,
  errors jsonb[] NOT NULL DEFAULT '{}',
  attempt integer NOT NULL DEFAULT 0,
  max_attempts integer NOT NULL DEFAULT 20,
  inserted_at timestamp NOT NULL,
  scheduled_at timestamp NOT NULL,
  attempted_at timestamp,
  attempted_by text[],
  completed_at timestamp,
  discarded_at timestamp,
  priority integer NOT NULL DEFAULT 0,
  tags text[] DEFAULT '{}',
  meta jsonb DEFAULT '{}',
  cancelled_at timestamp
);
CREATE INDEX ON oban_jobs (state, queue, priority, scheduled_at, id);
CREATE INDEX ON oban_jobs (state, cancelled_at);
CREATE INDEX ON oban_jobs (state, discarded_at);

CREATE TABLE oban_peers (name text PRIMARY KEY, node text NOT NULL, started_at timestamp NOT NULL, expires_at timestamp NOT NULL);
