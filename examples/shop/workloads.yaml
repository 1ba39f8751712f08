apiVersion: apps/v1
kind: Deployment
metadata: { name: storefront, namespace: shop }
spec:
  replicas: 24
  selector: { matchLabels: { app: storefront } }
  template:
    metadata: { labels: { app: storefront } }
    spec:
      containers:
        - { name: storefront, image: example.com/storefront, resources: { requests: { cpu: 500m, memory: 768Mi } } }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: { matchLabels: { app: storefront } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: checkout, namespace: shop }
spec:
  replicas: 9
  selector: { matchLabels: { app: checkout } }
  template:
    metadata: { labels: { app: checkout } }
    spec:
      containers:
        - { name: checkout, image: example.com/checkout, resources: { requests: { cpu: 1, memory: 1536Mi } } }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: { matchLabels: { app: checkout } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: catalog, namespace: shop }
spec:
  replicas: 18
  selector: { matchLabels: { app: catalog } }
  template:
    metadata: { labels: { app: catalog } }
    spec:
      containers:
        - { name: catalog, image: example.com/catalog, resources: { requests: { cpu: 250m, memory: 512Mi } } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: search, namespace: shop }
spec:
  replicas: 4
  selector: { matchLabels: { app: search } }
  template:
    metadata: { labels: { app: search } }
    spec:
      containers:
        - { name: search, image: example.com/search, resources: { requests: { cpu: 2, memory: 12Gi } } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: cache, namespace: shop }
spec:
  replicas: 3
  selector: { matchLabels: { app: cache } }
  template:
    metadata: { labels: { app: cache } }
    spec:
      containers:
        - { name: cache, image: example.com/cache, resources: { requests: { cpu: 250m, memory: 4Gi } } }
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - { topologyKey: kubernetes.io/hostname, labelSelector: { matchLabels: { app: cache } } }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: gp3 }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: orders-db, namespace: shop }
spec:
  replicas: 3
  serviceName: orders-db
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { storageClassName: gp3, accessModes: [ReadWriteOnce], resources: { requests: { storage: 100Gi } } }
  selector: { matchLabels: { app: orders-db } }
  template:
    metadata: { labels: { app: orders-db } }
    spec:
      containers:
        - { name: orders-db, image: example.com/orders-db, resources: { requests: { cpu: 2, memory: 16Gi } } }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: { matchLabels: { app: orders-db } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: thumbnailer, namespace: shop }
spec:
  replicas: 20
  selector: { matchLabels: { app: thumbnailer } }
  template:
    metadata: { labels: { app: thumbnailer } }
    spec:
      containers:
        - { name: thumbnailer, image: example.com/thumbnailer, resources: { requests: { cpu: 1500m, memory: 2Gi } } }
      nodeSelector: { example.com/tier: batch }
      tolerations: [{ key: example.com/tier, value: batch, effect: NoSchedule }]
---
# The poison workload: its selector is mistyped.
apiVersion: apps/v1
kind: Deployment
metadata: { name: recommender, namespace: shop }
spec:
  replicas: 6
  selector: { matchLabels: { app: recommender } }
  template:
    metadata: { labels: { app: recommender } }
    spec:
      containers:
        - { name: recommender, image: example.com/recommender, resources: { requests: { cpu: 2, memory: 4Gi } } }
      nodeSelector: { example.com/teir: batch }
      tolerations: [{ key: example.com/tier, value: batch, effect: NoSchedule }]
