# docker compose up --build --scale digitstream=4
services:
  digitstream:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    deploy:
      replicas: 2
    environment:
      DIGITSTREAM_API_KEY: ${DIGITSTREAM_API_KEY:-}
    init: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  proxy:
    image: haproxy:3.0-alpine
    command: [haproxy, -f, /config/haproxy.cfg, -f, /config/replicas.cfg]
    environment:
      BIND: ":2700"
    volumes:
      - ./deploy:/config:ro
    ports:
      - 127.0.0.1:2700:2700
    depends_on: [digitstream]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
    configs:
      - source: api_key
        target: /run/secrets/api_key
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

configs:
  api_key:
    content: ${DIGITSTREAM_API_KEY:-none}
