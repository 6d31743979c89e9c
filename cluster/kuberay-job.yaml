# One run on Kubernetes, with KubeRay 1.6 or later. Build the image (see Dockerfile), put the
# ratings on a volume, replace the YOUR_ values, then:
#     kubectl apply -f cluster/kuberay-job.yaml
# Its pods are checked against Kubernetes' schema, but it was not run. See docs/cluster.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: cdmf
spec:
  entrypoint: cdmf run /data/ratings.parquet --out /data/model --ray auto --nodes 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"  # KubeRay reads it only to see that tokens are supported
    # The operator follows the job through the dashboard, which therefore listens on the pod's
    # address. It needs the token, and its service is internal.
    authOptions:
      mode: token
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: head
              image: &image YOUR_IMAGE
              resources:
                requests: &head {cpu: "4", memory: 16Gi}
                limits: *head
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim:
                claimName: YOUR_VOLUME_CLAIM
    workerGroupSpecs:
      - groupName: workers
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  requests: &worker {cpu: "4", memory: 8Gi}
                  limits: *worker
