scrape_configs:
  - job_name: digitstream
    scrape_interval: 5s
    authorization:
      credentials_file: /run/secrets/api_key
    dns_sd_configs:
      - names: [digitstream]
        type: A
        port: 2700
        refresh_interval: 5s
