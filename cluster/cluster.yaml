# Your own machines, over SSH. Replace the YOUR_ values, then, from the checkout's top folder:
#     ray up -y --no-config-cache cluster/cluster.yaml
# Each machine needs rsync, and python3 with venv and pip. See docs/cluster.md.
cluster_name: cdmf

provider:
  type: local
  head_ip: YOUR_HEAD_IP
  worker_ips: [YOUR_WORKER_IPS]  # separated by commas

auth:
  ssh_user: YOUR_USER
  ssh_private_key: ~/.ssh/cdmf  # Ray copies it to the head, so use it for nothing else

# Nothing below needs changing.
auth_mode: token

file_mounts:
  ~/.cdmf/source/cdmf: cdmf
  ~/.cdmf/source/pyproject.toml: pyproject.toml
  ~/.cdmf/source/README.md: README.md
  ~/.cdmf/source/LICENSE: LICENSE
  ~/.cdmf/source/cluster/setup.sh: cluster/setup.sh
  ~/.cdmf/source/cluster/constraints.txt: cluster/constraints.txt
rsync_exclude: [__pycache__]
cluster_synced_files: [~/.cdmf/versions]

setup_commands: []
head_setup_commands:
  - bash ~/.cdmf/source/cluster/setup.sh head
worker_setup_commands:
  - bash ~/.cdmf/source/cluster/setup.sh worker

# The newer autoscaler can leave listed workers unstarted. The health checks notice a cut link in
# about 17 s instead of a minute.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n "$(ulimit -Hn)";
    RAY_enable_autoscaler_v2=0 RAY_health_check_period_ms=1000 RAY_health_check_timeout_ms=2000
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n "$(ulimit -Hn)"; ray start --address=$RAY_HEAD_IP:6379
