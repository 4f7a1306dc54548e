# PRECIGRAPH_TOKEN=... DUMPS=/srv/dumps docker compose -f deploy/compose.yaml up -d
services:
  precigraph:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # Plain HTTP, because the port is published on loopback only. Put nginx in front, or add --tls-cert.
    command: [serve, --data, /data, --root, /dumps, --listen, 0.0.0.0, --plain-http, --host, "${PUBLIC_HOST:-localhost}"]
    environment:
      PRECIGRAPH_TOKEN: ${PRECIGRAPH_TOKEN:?make one with openssl rand -hex 16}
    ports: ["127.0.0.1:8642:8642"]
    volumes:
      - data:/data
      - ${DUMPS:?the folder that holds the dumps}:/dumps:ro
    # msprobe's dumps are readable only by their owner and group.
    group_add: ["${DUMPS_GID:-8642}"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 90s
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8642/healthz"]
volumes:
  data:
