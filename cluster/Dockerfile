# The image for kuberay-job.yaml. From the checkout's top folder:
#     docker build -f cluster/Dockerfile -t YOUR_IMAGE . && docker push YOUR_IMAGE
FROM python:3.12-slim
# KubeRay's health probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE cluster/constraints.txt /source/
COPY cdmf /source/cdmf
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source
# Compiles the kernels. A node with another type of CPU compiles its own on first use.
RUN cdmf run --ray off --out /tmp/warm-up && rm -r /tmp/warm-up
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
