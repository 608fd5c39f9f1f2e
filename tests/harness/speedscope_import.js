// Usage: node speedscope_import.js PACKAGE FILE
// Opens a file with speedscope's own importer, and prints what it found as JSON.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

// The package is one bundled page. It is run up to where the page would load the importer.
function loadImporter(folder, warnings) {
  const release = path.join(folder, "dist/release");
  const name = fs.readdirSync(release).find((each) => /^speedscope-.*\.js$/.test(each));
  const bundle = fs.readFileSync(path.join(release, name), "utf8");
  const [, exported] = bundle.match(/\((\w+),\{importFromFileSystemDirectoryEntry:/);
  const loading = bundle.match(
    new RegExp(`var \\w+=Promise\\.resolve\\(\\)\\.then\\(\\(\\)=>(\\(\\w+\\(\\),${exported}\\))\\)`));
  const anything = new Proxy(function () {}, {
    get: (_, key) => (key === Symbol.toPrimitive ? () => "" : anything),
    apply: () => anything,
  });
  const page = {
    console: { log() {}, warn: (...words) => warnings.push(words.join(" ")) },
    document: anything,
    location: { hash: "", protocol: "file:" },
    localStorage: {},
    matchMedia: anything,
    navigator: { userAgent: "" },
    TextDecoder,
    TextEncoder,
    setTimeout,
  };
  page.window = page.self = page;
  return vm.runInNewContext(`${bundle.slice(0, loading.index)};return ${loading[1]}})()`, page);
}

function describe(profile) {
  const own = [];
  profile.forEachFrame((frame) => own.push([frame.name, frame.getSelfWeight()]));
  return {
    name: profile.getName(),
    unit: profile.getWeightUnit(),
    total: profile.getTotalNonIdleWeight(),
    own,
  };
}

async function main(folder, file) {
  const warnings = [];
  const importer = loadImporter(folder, warnings);
  const base64 = fs.readFileSync(file, "base64");
  const group = await importer.importProfileGroupFromBase64(path.basename(file), base64);
  console.log(JSON.stringify({ profiles: group.profiles.map(describe), warnings }));
}

main(...process.argv.slice(2));
