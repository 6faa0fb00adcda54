actions: "enqueue, allocate, backfill"
tiers:
- plugins:
  - name: priority
  - name: proportion
  - name: gang
