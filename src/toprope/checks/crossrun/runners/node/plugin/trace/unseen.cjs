// Notices where work goes out of sight: into a process, a thread, a server or native code.
// A runner's own workers are followed instead.
/* istanbul ignore file */
"use strict";

const childProcess = require("child_process");
const dgram = require("dgram");
const Module = require("module");
const net = require("net");
const threads = require("worker_threads");
const { before } = require("../wrap.cjs");
const log = require("./log.cjs");
const { cloneable } = require("./variables.cjs");

const { Origin, Phase, state } = log;
const STARTS_A_PROCESS = "Astarts a process";
const USES_A_SERVER = "Atalks to a server";
const WORKER = /\/(vitest\/dist\/workers|tinypool\/dist(\/esm)?\/entry|jest-worker\/build)\//;
const TRANSLATES = /\/node_modules\/(@?(swc|unrs|rolldown|rollup|oxc)|lightningcss|fsevents)/;
const THIS_MACHINE = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|::1?|::ffff:127\.0\.0\.1)?$/;

const servers = new Set();
const connections = new Set(); // to servers that are not the tests' own

/** `following` returns the options that make a worker of the runner keep a log too. */
function watchUnseen(following) {
  before(childProcess.ChildProcess.prototype, "spawn", ([options]) => {
    if (isWorker(options.args.join(" "))) options.args.splice(1, 0, ...following());
    else note(STARTS_A_PROCESS);
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    before(childProcess, name, () => note(STARTS_A_PROCESS));
  }
  watchThreads(following);

  before(net.Server.prototype, "listen", (_, server) => servers.add(server));
  before(net.Socket.prototype, "connect", noteConnection);
  before(dgram.Socket.prototype, "send", () => note(USES_A_SERVER));

  before(process, "dlopen", ([, file]) => noteAddon(file));
  // Jest loads an addon once for all the files of a worker.
  before(Module, "_load", ([request]) => /^\/.*\.node$/.test(request) && noteAddon(request));
}

function watchThreads(following) {
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, [file, given], kind) {
      let options = given;
      if (isWorker(String(file))) {
        options = { ...given, execArgv: [...following(), ...(given?.execArgv ?? [])] };
      } else {
        note("Astarts a worker");
      }
      // Only the thread of Node's loader hooks is to find these settings.
      const settings = threads.getEnvironmentData("TOPROPE_NEEDS");
      threads.setEnvironmentData("TOPROPE_NEEDS", undefined);
      try {
        return Reflect.construct(Worker, [file, cloneable(options)], kind);
      } finally {
        threads.setEnvironmentData("TOPROPE_NEEDS", settings);
      }
    },
  });
}

function isWorker(command) {
  return state.phase === Phase.RUNNING && !log.unit() && WORKER.test(command) && isRunners();
}

/** Return whether the present call is the work of the runner or its compiler, not of a test. */
function isRunners() {
  const sites = log.frames();
  const origin = log.origin(sites);
  if (!log.isShared()) {
    const isTsx = (site) => site.getFileName().includes("/node_modules/tsx/");
    return origin === Origin.RUNNER && sites.some(isTsx);
  }
  if (origin === Origin.LIBRARY) return state.phase === Phase.FINDING_TESTS;
  return origin === Origin.RUNNER || origin === Origin.NODE;
}

function note(entry) {
  const counts = !isRunners();
  if (counts) log.need(entry);
  return counts;
}

function noteConnection(args, socket) {
  const [first, second] = args.flat();
  let target = first;
  if (typeof first !== "object") {
    target = { port: first, path: first, host: typeof second === "string" ? second : "" };
  }
  if ([...servers].some((server) => isAt(server.address(), target))) return;
  if (note(USES_A_SERVER)) connections.add(socket);
}

function isAt(address, { host, path, port }) {
  if (typeof address === "string") return address === path;
  return address?.port === Number(port) && THIS_MACHINE.test(host ?? "");
}

/** A file of tests may use a connection that an earlier one left open. */
function noteOpenConnections() {
  servers.clear();
  if ([...connections].some((socket) => !socket.destroyed)) log.need(USES_A_SERVER);
}

function noteAddon(file) {
  if (log.isShared() && TRANSLATES.test(file)) return;
  log.need(`F${file}`);
  log.need(file.includes("/node_modules/") ? "Usource" : "Uall");
}

module.exports = { noteOpenConnections, watchUnseen };

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:unseen.cjs
