# Makes every change to the add-on in ../hello go to the canaries first. A change that
# fails there is undone, and reaches no other cluster. Choose the canaries with:
#
#   kubectl label managedcluster cluster1 ring=canary
apiVersion: pennant.dev/v1alpha1
kind: AddOnRollout
metadata:
  name: hello
spec:
  waves:
    - name: canary
      clusterSelector: ring=canary
      soak: 2s # In production, minutes.
    - name: others
      maxConcurrency: 25%
  progressDeadline: 5m
  onFailure: Undo
