scrape_configs:
  - job_name: precigraph
    scheme: https
    authorization:
      credentials_file: /etc/prometheus/precigraph-reader-token
    static_configs:
      - targets: [precigraph.example.com]
