apiVersion: apps/v1
kind: DaemonSet
metadata: { name: aws-node, namespace: kube-system }
spec:
  selector: { matchLabels: { app: aws-node } }
  template:
    metadata: { labels: { app: aws-node } }
    spec:
      containers:
        - { name: aws-node, image: example.com/aws-node, resources: { requests: { cpu: 50m, memory: 64Mi } } }
      tolerations: [{ operator: Exists }]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: kube-proxy, namespace: kube-system }
spec:
  selector: { matchLabels: { app: kube-proxy } }
  template:
    metadata: { labels: { app: kube-proxy } }
    spec:
      containers:
        - { name: kube-proxy, image: example.com/kube-proxy, resources: { requests: { cpu: 100m, memory: 64Mi } } }
      tolerations: [{ operator: Exists }]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: ebs-csi-node, namespace: kube-system }
spec:
  selector: { matchLabels: { app: ebs-csi-node } }
  template:
    metadata: { labels: { app: ebs-csi-node } }
    spec:
      containers:
        - { name: ebs-csi-node, image: example.com/ebs-csi-node, resources: { requests: { cpu: 30m, memory: 120Mi } } }
      tolerations: [{ operator: Exists }]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: fluent-bit, namespace: kube-system }
spec:
  selector: { matchLabels: { app: fluent-bit } }
  template:
    metadata: { labels: { app: fluent-bit } }
    spec:
      containers:
        - { name: fluent-bit, image: example.com/fluent-bit, resources: { requests: { cpu: 200m, memory: 256Mi } } }
      tolerations: [{ operator: Exists }]
