# What Spillway's kubernetes provider needs: to read and set one replica count, and to see its pods.
#
#   kubectl apply --namespace NAMESPACE_OF_THE_WORKERS -f rbac.yaml
#
# Then run Spillway with "serviceAccountName: spillway".
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spillway
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spillway
rules:
  - apiGroups: [apps]
    # Keep the one that your workers are.
    resources: [deployments/scale, statefulsets/scale]
    # List the names of your workers.
    resourceNames: [worker]
    verbs: [get, patch]
  # Optional: lets Spillway alert on pods that are pending or crash. It shows the
  # spec of every pod in the namespace. Scaling works without it.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spillway
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: spillway
subjects:
  # Add "namespace" here if Spillway runs in another namespace than its workers.
  - kind: ServiceAccount
    name: spillway
