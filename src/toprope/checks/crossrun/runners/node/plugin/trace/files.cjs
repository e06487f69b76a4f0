// Notes the files that are read, listed, looked for and written, and the modules not found.
/* istanbul ignore file */
"use strict";

const fs = require("fs");
const Module = require("module");
const { before, around } = require("../wrap.cjs");
const log = require("./log.cjs");

// Taken now, because tests may mock them later.
const { extname, isAbsolute, resolve } = require("path");
const { fileURLToPath } = require("url");
const cwd = process.cwd.bind(process);

const { Origin, Phase, state } = log;
const { O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;
// What each function does to its first argument, and to its second.
const KINDS = {
  access: "E",
  appendFile: "W",
  chdir: "E",
  copyFile: "FW",
  cp: "TW",
  exists: "E",
  link: "FW",
  loadEnvFile: "F",
  lstat: "S",
  mkdir: "W",
  openAsBlob: "F",
  readFile: "F",
  readlink: "F",
  realpath: "E",
  rename: "TW",
  rm: "W",
  rmdir: "W",
  stat: "S",
  truncate: "W",
  unlink: "W",
  writeFile: "W",
};

module.exports = function () {
  for (const [name, kinds] of Object.entries(KINDS)) {
    watch(name, (args) => [...kinds].forEach((kind, at) => note(kind, args[at])));
  }
  watch("open", noteOpening);
  watch("readdir", noteListing);
  watch("opendir", noteListing);
  watch("symlink", ([target, link]) => note("T", resolve(absolute(link), "..", String(target))));
  watch("glob", () => log.need("Unew files"));
  before(fs.realpath, "native", ([file]) => note("E", file));
  before(fs.realpathSync, "native", ([file]) => note("E", file));
  around(Module, "_findPath", (find, [request]) => {
    const found = find();
    if (!found) log.need(`Q${request}`);
    return found;
  });
};

function watch(name, prepare) {
  before(fs, name, prepare);
  before(fs, `${name}Sync`, prepare);
  before(fs.promises, name, prepare);
  before(process, name, prepare);
}

function noteOpening([file, flags]) {
  let reads = true;
  let writes = false;
  if (typeof flags === "string") {
    reads = /r|a.*\+/.test(flags);
    writes = /[wa+]/.test(flags);
  } else if (typeof flags === "number") {
    reads = !(flags & (O_WRONLY | O_TRUNC));
    writes = Boolean(flags & (O_WRONLY | O_RDWR));
  }
  if (reads) note("F", file);
  if (writes) note("W", file);
}

function noteListing([folder, options]) {
  note(options?.recursive ? "T" : "L", folder);
}

function absolute(given) {
  let file = given;
  if (given?.protocol === "file:") file = fileURLToPath(given.href);
  else if (ArrayBuffer.isView(given)) file = Buffer.from(given).toString();
  return isAbsolute(file) ? resolve(file) : resolve(cwd(), file);
}

function note(kind, given) {
  if (typeof given === "number") return;
  const file = absolute(given);
  const entry = kind + file;
  const unit = log.unit();
  if (file.startsWith(state.reports) || file.includes("/jest-transform-cache-")) return;
  if (log.has(unit, entry) && !state.sharing) return;
  if (file.includes("/node_modules/")) {
    // Most of these are installed, and dropped later. That spares asking who calls.
    if (kind !== "W" && state.phase !== Phase.FINDING_TESTS) log.write(unit, entry);
    return;
  }
  const sites = log.frames();
  const origin = log.origin(sites);
  if (kind === "L" && state.sharing && sites?.some(isTypeScript)) return;
  if (origin === Origin.RUNNER && (kind === "W" || isCached(file))) return;
  if (unit) log.write(unit, entry);
  // Node's own loader keeps a module for the next file of tests, where Jest reuses its process.
  const isKept = origin === Origin.LOADER && state.reusesProcess;
  if (log.isShared() || isKept) noteShared(kind, file, origin);
}

/** ts-jest lists a whole project as it reads its tsconfig, even to compile files one by one. */
function isTypeScript(site) {
  return site.getFileName().includes("/node_modules/typescript/");
}

function isCached(file) {
  return !file.startsWith(`${state.root}/`) && ["", ".map"].includes(extname(file));
}

/** Each run finds its tests anew, and a runner resolves and reads modules for single tests. */
function noteShared(kind, file, origin) {
  const isInstalled = origin === Origin.RUNNER || origin === Origin.LIBRARY;
  if (state.phase === Phase.FINDING_TESTS && (isInstalled || origin === Origin.NODE)) return;
  if (origin === Origin.NODE && kind !== "F") return;
  if (origin === Origin.RUNNER && state.phase === Phase.RUNNING) {
    if (kind === "F") log.write("", `R${file}`);
  } else if (kind === "S" && origin !== Origin.PROJECT) {
    log.write("", `E${file}`);
  } else {
    log.write("", kind + file);
  }
}

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:files.cjs
