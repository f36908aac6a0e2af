# The service, a broker and two workers. docs/installing.md says how to fill .env.
name: assay

x-assay: &assay
  image: assay
  # The image is built here, and is never fetched.
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-nats: &nats nats://assay:${NATS_PASSWORD:?see docs/installing.md}@nats:4222

services:
  serve:
    <<: *assay
    build: {context: .., dockerfile: deploy/Containerfile}
    command: [assay, serve, --listen, "0.0.0.0:8080", --workers, "0"]
    environment:
      ASSAY_NATS: *nats
    ports: ["127.0.0.1:8080:8080"]
    networks: [default, jobs]
    volumes: ["database:/var/lib/assay"]
    depends_on: [nats]

  nats:
    <<: *assay
    command: [nats-server, --config, /usr/share/assay/nats.conf]
    environment:
      # The container's own address, on a network that has no way out.
      NATS_LISTEN: nats:4222
      NATS_PASSWORD: ${NATS_PASSWORD}
    stop_signal: SIGINT
    networks: [jobs]

  worker:
    <<: *assay
    command: [assay-worker, --workers, "2"]
    environment:
      ASSAY_NATS: *nats
      ASSAY_SERVER: http://serve:8080
      ASSAY_TOKEN: ${WORKER_TOKEN:-}
    networks: [jobs]
    depends_on: [serve]

networks:
  jobs: {internal: true}

volumes:
  database:
