# A head and two workers on EC2, billed until `ray down`. Choose the region, install boto3, then,
# from the checkout's top folder:
#     ray up -y --no-config-cache cluster/aws.yaml
# Checked against Ray's schema, but not run. See docs/cluster.md.
cluster_name: cdmf

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

max_workers: 2
head_node_type: head
available_node_types:
  head:  # also the driver, which holds all the ratings
    resources: {}
    node_config:
      InstanceType: r6i.2xlarge
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 256, VolumeType: gp3}}
  worker:
    min_workers: 2
    max_workers: 2
    resources: {}
    node_config:
      InstanceType: c6i.2xlarge
      BlockDeviceMappings: *disk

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
  - bash ~/.cdmf/source/cluster/setup.sh head boto3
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
