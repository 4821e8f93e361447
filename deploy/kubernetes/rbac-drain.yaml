# What the kubernetes provider needs besides rbac.yaml, for a target with a
# drain_timeout: to tell which pods would go, and to mark those that should.
#
#   kubectl apply --namespace NAMESPACE_OF_THE_WORKERS -f rbac-drain.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spillway-drain
rules:
  # For a Deployment. Kubernetes cannot narrow this to some pods or to one
  # annotation, so it lets Spillway change any pod in the namespace.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch]
  # For a StatefulSet.
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [worker]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spillway-drain
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: spillway-drain
subjects:
  # Add "namespace" here if Spillway runs in another namespace than its workers.
  - kind: ServiceAccount
    name: spillway
