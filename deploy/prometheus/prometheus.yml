rule_files:
  - alerts.yml

scrape_configs:
  # The alerts expect this name.
  - job_name: revtap
    authorization:
      # From `revtap token create --role read`.
      credentials_file: revtap.token
    static_configs:
      # Every `revtap serve`, each by its own address and not through a load balancer.
      - targets: ['127.0.0.1:7387']
