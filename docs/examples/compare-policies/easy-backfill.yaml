# The oldest job that waits gets a reservation. Others may pass it only if they do not delay it.
actions: easy-backfill
tiers:
- plugins:
  - name: priority
  - name: gang
- plugins:
  - name: predicates
  - name: proportion
  - name: nodeorder
