# The cluster that asks for a token. Its names try to break out of the status page.
apiVersion: pawl.dev/v1alpha1
kind: SequenceCluster
spec:
  segments:
    - tag: order
    - tag: <img src=x onerror="document.title='broken'">
  snowflakes:
    - name: </td><script>document.title='broken'</script>
