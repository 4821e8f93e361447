# The release's variables, each with an effect that it has.
#
#   set      the variable. The case runs without it too, and must then not pass.
#   with     other variables, besides those of newSite
#   command  by default, run
#   config   the text of spillway.yml
#   shows    texts in the output, the metrics, the JSON, the Redis keys or the file "written"
#
# The queue default is an hour late, and so is mail in the namespace shop.

- {set: AUTOSCALER_ENABLED=true, with: [DYNO=web.1], shows: ['mode_info{mode="active"} 1']}
- {set: DYNO=web.1, with: [AUTOSCALER_ENABLED=true], shows: ['mode_info{mode="active"} 1']}
- {set: AUTOSCALER_HOSTNAME_REGEX=^clock, with: [AUTOSCALER_ENABLED=true, DYNO=clock.1], shows: ['mode_info{mode="active"} 1']}
- {set: AUTOSCALER_POLL_INTERVAL=0.001, shows: [ended true, AUTOSCALER_POLL_INTERVAL]}

- {set: AUTOSCALER_LATENCY_THRESHOLD=17, shows: ['latency_threshold_seconds{target="worker"} 17']}
- {set: AUTOSCALER_LATENCY_RESTORED_THRESHOLD=7, shows: ['restored_threshold_seconds{target="worker"} 7']}
- {set: AUTOSCALER_ALERT_INTERVAL=47, shows: ['alert_interval_seconds{target="worker"} 47']}
- {set: AUTOSCALER_MAX_ADDITIONAL_WORKERS=7, shows: ['max_additional_workers{target="worker"} 7']}
- {set: AUTSCALER_MAX_ADDITIONAL_WORKERS=7, shows: ['max_additional_workers{target="worker"} 7']}
- {set: AUTOSCALER_FORMATION_ID_OR_FORMATION_TYPE=mailer, shows: ['target="mailer"']}
- {set: AUTOSCALER_HEROKU_FORMATION_ID_OR_FORMATION_TYPE=mailer, shows: ['target="mailer"']}

- {set: AUTOSCALER_PROVIDER=heroku, with: &acting [AUTOSCALER_ENABLED=true, DYNO=web.1], shows: ['pool="heroku:my-app/worker"']}
- {set: 'AUTOSCALER_HANDLERS=log+heroku', with: *acting, shows: ['pool="heroku:my-app/worker"']}
- set: AUTOSCALER_APP_ID_OR_APP_NAME=shop
  with: &heroku [AUTOSCALER_ENABLED=true, DYNO=web.1, AUTOSCALER_PROVIDER=heroku]
  shows: ['pool="heroku:shop/worker"']
- {set: AUTOSCALER_HEROKU_APP_ID_OR_APP_NAME=shop, with: *heroku, shows: ['pool="heroku:shop/worker"']}
- {set: HEROKU_APP_NAME=shop, with: *heroku, shows: ['pool="heroku:shop/worker"']}
- {set: 'HEROKU_API_URL=http://$NOWHERE', with: *heroku, shows: ['provider_up{target="worker"} 0']}
- {set: WEBHOOKDB_HEROKU_OAUTH_ID=token-7, with: *heroku, shows: [token-7]}
- set: HEROKU_API_KEY=HRKU-stand-in-token
  with: &no-token [AUTOSCALER_ENABLED=true, DYNO=web.1, AUTOSCALER_PROVIDER=heroku, HEROKU_API_KEY=]
  shows: ['provider_up{target="worker"} 1']
- {set: WEBHOOKDB_HEROKU_OAUTH_TOKEN=HRKU-stand-in-token, with: *no-token, shows: ['provider_up{target="worker"} 1']}

- {set: REDIS_URL=$REDIS, with: ['REDIS_URL=redis://$NOWHERE'], command: exporter, shows: ['queue="default"']}
- {set: REDIS_PROVIDER=CLOUD_URL, with: ['REDIS_URL=redis://$NOWHERE', CLOUD_URL=$REDIS], command: exporter, shows: ['queue="default"']}
- {set: SPILLWAY_REDIS_NAMESPACE=shop, shows: ['queue="mail"']}
- {set: SPILLWAY_REDIS_INSECURE_SKIP_VERIFY=perhaps, shows: [ended true, SPILLWAY_REDIS_INSECURE_SKIP_VERIFY]}

- {set: 'SPILLWAY_STATE_URL=file:written', with: *heroku, shows: ['"records"']}
- {set: SPILLWAY_STATE_NAME=shop, with: *heroku, shows: ['spillway:state:shop']}
- {set: SPILLWAY_EVALUATOR=external, shows: ['"evaluator":"external"']}
- {set: SPILLWAY_HEARTBEAT_TIMEOUT=47, command: scaler, shows: ['"timeout_seconds":47']}
- {set: SPILLWAY_WEBHOOK_TOKEN=release-webhook-token, with: [SPILLWAY_WEBHOOK_TOKEN=], shows: [webhook 200]}
- {set: SPILLWAY_READ_TOKEN=release-read-token, shows: [scrape 401]}
- {set: 'SPILLWAY_URL=http://$ELSEWHERE', with: ['SPILLWAY_URL=http://$NOWHERE'], command: status, shows: [$ELSEWHERE]}
- {set: PORT=4747, command: run --help, shows: ['--web.listen-address=":4747"']}
- {set: PORT=4747, command: proxy --help, shows: ['--listen=":4747"']}
- set: SPILLWAY_REPORT_REDIS_URL=$REDIS
  command: proxy --listen=$UNUSED --upstream=http://$NOWHERE --target-latency=1s
  shows: ['spillway:overload']

- set: KUBECONFIG=kubeconfig
  command: run --config.file=spillway.yml
  config: 'targets: {pods: {provider: {kind: kubernetes, deployment: worker}}}'
  shows: ['provider_up{target="pods"} 0']

# The file's command shows the variables that such a command is given.
- set: SPILLWAY_CONFIG_FILE=spillway.yml
  config: |
    sources: {jobs: {kind: sidekiq}}
    targets:
      script:
        provider: {kind: command, workers: [echo, "4"], scale_up: [sh, -c, "env >>written"], scale_down: ["true"]}
  shows:
    - SPILLWAY_WORKERS=5
    - SPILLWAY_PREVIOUS_WORKERS=4
    - SPILLWAY_ACTION=scale_up
    - SPILLWAY_TARGET=script
    - SPILLWAY_BASELINE=4
    - SPILLWAY_DEPTH=1
    - SPILLWAY_POLICY=step
