// The sections about a cluster.

const MOST_NUMBERED_NODES = 600;
const STEPS = 4;

/** Its row names the job already, and a long name would leave no room for the reason. */
const whyInBrief = ({ explanation, why }) => explanation?.gist ?? why;

/** A page may add columns of its own. */
const waitingColumns = [
  nameColumn("Job"),
  linkColumn("Queue", (job) => job.queue),
  figureColumn("Pods", (job) => waitingPods(job).length),
  figureColumn("Age", (job) => job.age, span),
  { title: "Why", look: "prose", cell: (job) => h("span.clamped", causeTag(job.cause), job.cause && " ", whyInBrief(job)) },
];

/** A section that is hidden until there is a view. */
const clusterSection = (id, title, content, before) => section(id, title, () => cluster && content(), before);

clusterSection("tiles", null, () => {
  const { nodes, waiting, resources, total } = cluster;
  const out = nodes.filter((node) => node.out).length;
  function use(resource) {
    const held = sum(nodes, (node) => used(node, resource));
    const label = `${amount(resource, held)} of ${amount(resource, total[resource])} ${brief(resource)}`;
    return tile(percent(held / total[resource]), label, "", bar(held / total[resource]));
  }
  return h(
    "div.tiles",
    tile(number(waiting.length), `of ${plural(cluster.jobs.length, "job")} ${waiting.length === 1 ? "waits" : "wait"}`, waiting.length ? "warn" : "good"),
    tile(number(nodes.filter((node) => node.pods.some(holdsNode)).length), `of ${plural(nodes.length, "node")} in use`, "", out > 0 && h("span.bad", `, ${number(out)} out of service`)),
    resources.map(use),
  );
});

clusterSection("waiting", "Waiting jobs", () => {
  const having = (cause) => cluster.waiting.filter((job) => !cause || job.cause === cause);
  const causes = Object.keys(CAUSES).filter((cause) => having(cause).length);
  const chosen = causes.includes(choices.get("cause")) ? choices.get("cause") : "";
  const options = ["", ...causes].map((cause) => [cause, [cause || "all", " ", muted(number(having(cause).length))]]);
  if (!cluster.waiting.length) return h("p.muted", "No job waits.");
  return [
    causes.length > 1 && cluster.waiting.length > FIRST_ROWS && switches("cause", options, chosen, "Cause"),
    list("waiting", having(chosen), waitingColumns),
  ];
});

clusterSection("queues", "Queues", () => {
  const matters = new Set();
  for (const queue of cluster.queues.toReversed()) {
    if (matters.has(queue) || queue.jobs.length || present(queue.deserved ?? {}).length) matters.add(queue).add(queue.parent);
  }
  // A root that merely stands above a flat list says nothing that the tiles do not.
  const isFlat = cluster.queues.every((queue) => queue.depth < 2 || !matters.has(queue));
  const queues = cluster.queues.filter((queue) => matters.has(queue) && !(isFlat && queue.children.length && !queue.jobs.length));
  const name = (queue) =>
    h(`span.branch.${!isFlat && queue.depth ? "below" : ""}`, { style: `--depth: ${isFlat ? 0 : Math.min(queue.depth, 8)}` }, link(queue), queue.state !== "Open" && [" ", tag(queue.state, "bad")]);
  const share = (resource) => ({ title: brief(resource), look: "meter", cell: (queue) => queueShare(queue, resource) });
  const waiting = { ...figureColumn("Waiting jobs", (queue) => queue.waiting || null), order: null };
  const isShared = queues.some((queue) => queue.deserved);
  return queues.length > 0 && [
    h("p.muted", isShared ? "What each holds, of what it deserves. A bar spans the cluster, and its tick is the deserved share." : "What each holds. A bar spans the cluster."),
    list("queues", queues, [{ title: "Queue", cell: name }, waiting, ...cluster.resources.map(share)], 15),
  ];
});

function queueShare({ held, deserved }, resource) {
  const [has, owed, whole] = [held[resource] ?? 0, deserved && (deserved[resource] ?? 0), cluster.total[resource]];
  const label = [amount(resource, has), deserved && muted(` of ${amount(resource, owed)}`)];
  return [h("span.whole", label), bar(has / whole, deserved && owed / whole)];
}

clusterSection("nodes", "Nodes", () => {
  if (!cluster.nodes.length) return h("p.warn", "There are no nodes.");
  const { resources, nodes } = cluster;
  const chosen = resources.includes(choices.get("resource")) ? choices.get("resource") : resources[0];
  const isDense = nodes.length > MOST_NUMBERED_NODES;
  const [pools, more] = firstOf("pools", cluster.pools);
  const swatch = (look, text) => h("span", h(`i.${look}`), text);
  return [
    h("p.muted", "A square is a node.", !isDense && isDevice(chosen ?? "") && " Its number is how many devices it has free."),
    h("div.controls",
      switches("resource", resources.map((resource) => [resource, resource]), chosen, "Colour by"),
      h("p.legend", swatch("level-0", "idle"), swatch("level-2", "half used"), swatch("level-5", "full"), nodes.some((node) => node.out) && swatch("out", "cordoned or NotReady")),
    ),
    pools.map((pool) => poolMap(pool, chosen, isDense)),
    more,
  ];
});

function poolMap(pool, chosen, isDense) {
  const has = total(pool.nodes.map((node) => node.has));
  const resource = has[chosen] ? chosen : present(has)[0];
  function square(node) {
    const [whole, left] = [node.has[resource], free(node, resource)];
    const level = !whole ? "none" : left ? Math.ceil((STEPS * used(node, resource)) / whole) : STEPS + 1;
    const title = `${node.name}: ${node.out ?? `${amount(resource, left)} of ${amount(resource, whole ?? 0)} ${resource} free`}`;
    const count = !isDense && left >= 1 && left < 100 && isDevice(resource) && Math.floor(left);
    return h(`a.${node.out ? "out" : `level-${level}`}`, { href: address(node), title, tabindex: -1 }, count);
  }
  // The keyboard and screen readers reach the nodes through the pool's own link.
  return h("div.pool", h("h3", link(pool), " ", muted(poolNote(pool, resource))), h(`div.map.${isDense ? "dense" : ""}`, { "aria-hidden": true }, pool.nodes.map(square)));
}

function poolNote({ nodes }, resource = present(total(nodes.map((node) => node.has)))[0]) {
  const counts = Map.groupBy(nodes.filter((node) => node.out), (node) => node.out);
  const [left, whole] = [sum(nodes, (node) => free(node, resource)), sum(nodes, (node) => node.has[resource] ?? 0)];
  return [
    plural(nodes.length, "node"),
    ...[...counts].map(([state, those]) => `${number(those.length)} ${state}`),
    ...(resource ? [`${amount(resource, left)} of ${amount(resource, whole)} ${brief(resource)} free`] : []),
  ].join(" · ");
}

clusterSection("findings", "Findings", () => findingList(cluster.findings));
