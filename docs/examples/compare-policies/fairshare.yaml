# The stock configuration, with users served in order of what they have used lately.
actions: enqueue, allocate, backfill
tiers:
- plugins:
  - name: priority
  - name: gang
  - name: conformance
  - name: fairshare
- plugins:
  - name: overcommit
  - name: drf
  - name: predicates
  - name: proportion
  - name: nodeorder
