# All that a hub needs: to find the pods, and to run `forge peer` in them.
# Whoever can run a command in a pod can read its keys, so keep other pods out of this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: forge-hub
  namespace: agents
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  # A WebSocket starts with a GET, and kubectl's older protocol with a POST.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: forge-hub
  namespace: agents
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: forge-hub
  namespace: agents
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: forge-hub
# If the hub runs as a person, add `{kind: User, name: NAME}`.
subjects:
  - kind: ServiceAccount
    name: forge-hub
    namespace: agents
