// Draws /status and /history. Everything from them enters the page as text nodes, never as markup.

const refreshMs = 2000;
const requestTimeoutMs = 5000;

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// show leaves unchanged parts in place, so that a selection survives a refresh.
function show(id, nodes) {
  const parent = document.getElementById(id);
  const wanted = nodes.filter(Boolean);
  wanted.forEach((node, i) => {
    const old = parent.children[i];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.children.length > wanted.length) parent.lastElementChild.remove();
}

const pill = (tone, text) => el("span", `pill ${tone}`, text);
const notice = (tone, title, text) => el("div", `notice ${tone}`, el("strong", "", title), text);
const count = (n) => n.toLocaleString("en");
const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });

function duration(ns) {
  const ms = ns / 1e6;
  if (ms < 10) return `${ms.toFixed(1)} ms`;
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return `${Number((ms / 1000).toFixed(2))} s`;
}

function describeHold(hold) {
  const until = hold.until ? ` until ${when(hold.until)}` : "";
  return `By ${hold.by} since ${when(hold.since)}${until}${hold.reason ? `: ${hold.reason}` : ""}`;
}

// verdict answers "is there an active, and could we fail over now?" as far as this node can tell.
function verdict(s) {
  const peers = s.peers ?? [];
  const why = `${s.node}: ${s.reason.sentence}`;
  const activeHere = s.serving || s.reason.code === "active-without-term";
  if (!s.zookeeper.online) {
    return notice("bad", `${activeHere ? `${s.node} is active, but` : s.node} has lost ZooKeeper`, why);
  }
  // A holder without heartbeats is Apache's controller, whose lock is the only sign of an active.
  const active = activeHere ? s.node : peers.find((p) => (p.heartbeat ? p.role === "active" : p.node === s.holder))?.node;
  if (!active) return notice("bad", "No NameNode is serving", why);
  if (s.policy.paused) return notice("warn", `${active} is active, and will not fail over by itself`, why);
  if (activeHere && s.namenode.lock_stuck) return notice("bad", `${active} is active, but its namesystem lock is stuck`, why);
  const fit = !s.namenode.safe_mode && !s.namenode.lock_stuck;
  const ready = [fit && s, ...peers.filter((p) => p.heartbeat && !p.safe_mode)].filter((n) => n.ready).map((n) => n.node);
  if (ready.length > 0) return notice("good", `${active} is active, and ${ready.join(" or ")} could take over now`, why);
  return notice("warn", `${active} is active, but no standby is known to be ready`, why);
}

function notices(s) {
  return [
    verdict(s),
    s.blocked && notice("bad", `A takeover is blocked (${s.blocked.code})`, s.blocked.sentence),
    s.policy.paused && notice("warn", "Failover is paused", describeHold(s.policy.paused)),
    ...Object.entries(s.policy.drained ?? {}).map(([node, hold]) => notice("warn", `${node} is drained`, describeHold(hold))),
  ];
}

function rolePills(s, node, role, ready) {
  const tones = { active: "good", gone: "bad", initializing: "warn" };
  return [
    pill(tones[role] ?? "idle", role || "unknown"),
    ready && pill("good", "ready"),
    role === "standby" && !ready && pill("warn", "not ready"),
    s.holder === node && pill("idle", "holds the lock"),
  ];
}

function ownCard(s) {
  const nn = s.namenode;
  const facts = { Epoch: s.epoch, Txid: nn.txid, Backlog: s.edits.backlog, DataNodes: nn.live_datanodes, Blocks: nn.blocks };
  let line = s.unready?.sentence;
  if (s.serving) line = "Serving clients.";
  if (s.ready) line = `Could take over in about ${duration(s.estimate_ns)} once the role is free.`;
  return el("div", "card",
    el("h3", "", s.node, ...rolePills(s, s.node, nn.role, s.ready), el("span", "soft", "this node")),
    el("p", "soft", line),
    el("dl", "", ...Object.entries(facts).map(([name, n]) => el("div", "", el("dt", "", name), el("dd", "", count(n))))));
}

function peerCard(s, peer) {
  let line = "No heartbeat: its controller is down, cut off, or Apache's.";
  if (peer.heartbeat) line = "Its controller's heartbeats arrive.";
  const link = /^(https?:)?\/\//.test(peer.url) && Object.assign(el("a", "", "Open its status page"), { href: peer.url });
  return el("div", "card",
    el("h3", "", peer.node, ...rolePills(s, peer.node, peer.heartbeat ? peer.role : "", peer.heartbeat && peer.ready)),
    el("p", "soft", line), link && el("p", "", link));
}

function cluster(s) {
  const cards = [[s.node, ownCard(s)], ...(s.peers ?? []).map((peer) => [peer.node, peerCard(s, peer)])];
  return cards.sort(([a], [b]) => a.localeCompare(b)).map(([, card]) => card);
}

function gate(name, tone, state, detail, warnings = []) {
  return el("div", "row gate", el("strong", "", name), pill(tone, state),
    el("div", "", detail, ...warnings.map((text) => el("p", "warn", text))));
}

function nameNodeGate(nn) {
  if (!nn.healthy) return gate("NameNode", "bad", "unhealthy", nn.problem);
  if (nn.lock_stuck) return gate("NameNode", "bad", "stuck", "answers health checks, but its namesystem lock is stuck");
  if (nn.safe_mode) return gate("NameNode", "warn", "safe mode", "takes no writes until it leaves safe mode");
  return gate("NameNode", "good", "healthy", nn.pid ? `process ${nn.pid} passes its health check` : "passes its health check");
}

function zooKeeperGate(zk) {
  if (!zk.online) return gate("ZooKeeper", "bad", "lost", zk.problem || "heartbeats are not committing");
  return gate("ZooKeeper", "good", "online", `${zk.server ?? "connected"}, with a session of ${duration(zk.session_timeout_ns ?? 0)}`);
}

function editsGate(edits) {
  if (edits.problem) return gate("Shared edits", "bad", "faulty", edits.problem.sentence);
  if (!edits.reachable) return gate("Shared edits", "bad", "unreachable", "the shared directory does not answer");
  if (edits.journal !== "file") return gate("Shared edits", "idle", "remote", "on JournalNodes");
  return gate("Shared edits", "good", "sound", `the shared directory answers, and its log ends at txid ${count(edits.last_txid)}`);
}

function guardGate(lease, nn) {
  if (!lease.needed) return gate("Guard", "idle", "not needed", "JournalNodes refuse an old writer by themselves");
  if (lease.suspended) return gate("Guard", "bad", "suspended", "the lease ran out, and the NameNode is stopped until it is regained");
  if (lease.guarded) return gate("Guard", "good", "armed", `suspends the NameNode if its lease of ${duration(lease.duration_ns)} runs out`);
  if (lease.guardable) return gate("Guard", "good", "ready", `armed at promotion, with a lease of ${duration(lease.duration_ns)}`);
  if (!nn.healthy) return gate("Guard", "idle", "waiting", "there is no NameNode to guard");
  return gate("Guard", "warn", "unguarded", "cannot signal the NameNode: run zkfc as its user and in its PID namespace");
}

function gates(s) {
  const names = { dns: "DNS", clock: "Clock" };
  const tones = { pass: "good", fail: "bad" };
  return [
    nameNodeGate(s.namenode),
    ...(s.gates ?? []).map((g) => gate(names[g.name] ?? g.name, tones[g.verdict] ?? "warn", g.verdict, g.detail, g.warnings)),
    zooKeeperGate(s.zookeeper), editsGate(s.edits), guardGate(s.lease, s.namenode),
  ];
}

const took = (entry) => (entry.phases ?? []).reduce((sum, phase) => sum + phase.took_ns, 0);

// phaseChart draws an entry's phases on the scale that the whole timeline shares.
function phaseChart(entry, longest) {
  const total = took(entry);
  if (total === 0) return [];
  const bar = el("div", "phases");
  const legend = el("div", "legend");
  bar.style.width = `${(100 * total) / longest}%`;
  for (const phase of entry.phases) {
    const label = el("span", "", `${phase.name} ${duration(phase.took_ns)}`);
    const part = Object.assign(el("span"), { title: label.textContent });
    part.style.flexGrow = (1000 * phase.took_ns) / total;
    part.dataset.phase = label.dataset.phase = phase.name;
    bar.append(part);
    legend.append(label);
  }
  return [el("div", "track", bar), legend];
}

function event(entry, longest) {
  const tones = { promoted: "good", adopted: "good", blocked: "bad" };
  const time = new Date(entry.time);
  const route = [...new Set([entry.from, entry.to].filter(Boolean))].join(" → ") || entry.node;
  const facts = [
    `epoch ${entry.epoch}`,
    entry.by && `asked by ${entry.by}`,
    ...Object.entries(entry.proofs ?? {}).map(([node, proof]) => `${node} ${proof}`),
    entry.last_txid && `replayed txids ${count(entry.first_txid ?? 0)} to ${count(entry.last_txid)}`,
    entry.repeats && `${entry.repeats + 1} attempts, the last at ${when(entry.until)}`,
  ];
  // A step-down is only the other side of a takeover, and gets one line.
  const brief = entry.result === "stepped-down";
  const story = brief ? [el("p", "soft", entry.reason.sentence)] : [
    el("strong", "", route), ` · ${entry.cause}`,
    el("p", "detail", facts.filter(Boolean).join(" · ")),
    entry.result === "blocked" && el("p", "", entry.reason.sentence),
    ...phaseChart(entry, longest),
  ];
  const date = time.toLocaleDateString(undefined, { dateStyle: "medium" });
  return el("div", "row event",
    el("time", "", time.toLocaleTimeString(undefined, { hourCycle: "h23", timeZoneName: "short" }), !brief && el("p", "detail", date)),
    pill(tones[entry.result] ?? "idle", entry.result),
    el("div", "", ...story),
    el(brief ? "span" : "strong", "took", took(entry) > 0 && duration(took(entry))));
}

function timeline(history) {
  if (history.length === 0) return [el("p", "row soft", "Nothing has happened yet.")];
  const longest = Math.max(...history.map(took));
  return history.map((entry) => event(entry, longest)).reverse();
}

async function ask(path) {
  // The origin leaves out any user:password of the page's address, which fetch refuses.
  const url = new URL(path, location.origin + location.pathname);
  return fetch(url, { signal: AbortSignal.timeout(requestTimeoutMs) });
}

async function read(path) {
  const response = await ask(path);
  if (!response.ok) throw new Error(`${path} answers ${response.status}`);
  return response.json();
}

function draw(s, history) {
  document.title = `${s.nameservice} ${s.node}: ${s.namenode.role || "unknown"} · zkfc`;
  show("identity", [el("h1", "", s.nameservice), el("p", "soft", `as seen by the controller of ${s.node} on ${s.host}`)]);
  show("verdict", notices(s));
  show("cluster", cluster(s));
  show("gates", gates(s));
  show("timeline", timeline(history));
  show("footer", [el("p", "", `zkfc ${s.version}, running since ${when(s.started_at)}. Last decision at ${when(s.stepped_at)}.`)]);
}

// doubt greys the page out: old facts must not pass for the present.
function doubt(title, text) {
  show("contact", [title && notice("bad", title, text)]);
  document.getElementById("content").classList.toggle("stale", Boolean(title));
}

async function refresh() {
  try {
    const [status, history, health] = await Promise.all([read("status"), read("history"), ask("healthz")]);
    draw(status, history);
    doubt(health.status === 503 && "The controller is stuck", await health.text());
  } catch (error) {
    doubt("The controller does not answer", `What follows may be out of date (${error.message}).`);
  }
  setTimeout(refresh, refreshMs);
}

refresh();
