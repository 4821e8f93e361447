# What Spillway's kubernetes provider needs: to read and set one replica count.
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
