# A group of three with TLS and users, on one machine. See docs/scaling.md.
# Only `init` mounts the whole of `settings`, which has the authority's key. `subpath` needs Docker 26.
name: holdfast

x-container: &container
  image: holdfast:0.1.0
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  type: volume
  source: settings
  target: /etc/holdfast
  read_only: true

x-member: &member
  <<: *container
  command: [holdfast-server, --config, /etc/holdfast/holdfast.conf]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9379/readyz"]
    interval: 2s

services:
  # Once, before the first `up`.
  init:
    <<: *container
    profiles: [tools]
    command: [holdfast, init, db1, db2, db3, --out, /etc/holdfast]
    volumes: ["settings:/etc/holdfast"]

  db1:
    <<: *member
    volumes:
      - {<<: *settings, volume: {subpath: a}}
      - data-a:/var/lib/holdfast
  db2:
    <<: *member
    volumes:
      - {<<: *settings, volume: {subpath: b}}
      - data-b:/var/lib/holdfast
  db3:
    <<: *member
    volumes:
      - {<<: *settings, volume: {subpath: c}}
      - data-c:/var/lib/holdfast

  # The tool, with the group's secret.
  holdfast:
    <<: *container
    profiles: [tools]
    entrypoint: [holdfast]
    command: [status]
    environment:
      HOLDFAST_SERVER: db1:7379,db2:7379,db3:7379
      HOLDFAST_SECRET_FILE: /etc/holdfast/secret
      HOLDFAST_TLS_CA_FILE: /etc/holdfast/ca.crt
    volumes:
      - {<<: *settings, target: /etc/holdfast/secret, volume: {subpath: secret, nocopy: true}}
      - {<<: *settings, target: /etc/holdfast/ca.crt, volume: {subpath: ca.crt, nocopy: true}}

volumes:
  settings:
  data-a:
  data-b:
  data-c:
