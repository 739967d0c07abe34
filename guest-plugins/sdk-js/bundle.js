// Bundles the plugin in the current folder with the SDK, and prints the families that it implements.
// Its argument is the folder in which rolldown is installed.

import { writeFileSync } from "node:fs";
import { createRequire, SourceMap } from "node:module";
import { relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const installed = createRequire(resolve(process.argv[2], "package.json")).resolve("rolldown");
const { rolldown } = await import(pathToFileURL(installed).href);
const HOST = /^scoria:plugin\//;

async function bundle(input, options) {
  const alias = { scoria: resolve(".scoria/sdk/index.js"), "scoria-plugin": resolve("plugin.js") };
  const build = await rolldown({ input: resolve(input), resolve: { alias }, ...options });
  return (await build.generate({ dir: ".", sourcemap: "hidden", codeSplitting: false })).output[0];
}

/** For each line of the bundle, the author's file and line, or 0. Errors are reported by these. */
function places({ code, map }) {
  const sources = new SourceMap(JSON.parse(map.toString()));
  return code.split("\n").map((text, line) => {
    const { generatedLine, originalSource, originalLine } = sources.findEntry(line, text.length);
    const file = generatedLine === line ? relative(".", originalSource) : ".scoria";
    return /^\.scoria|node_modules/.test(file) ? 0 : `${file}:${originalLine + 1}`;
  });
}

try {
  const guest = await bundle(".scoria/sdk/exports.js", { external: HOST });
  const table = `\nglobalThis.scoriaPlaces = ${JSON.stringify(places(guest))};\n`;
  writeFileSync(".scoria/bundled.js", guest.code + table);

  // To be asked for its hooks the plugin must run here, where there is no host.
  const noHost = {
    resolveId: (id) => (HOST.test(id) ? id : null),
    load: (id) => (HOST.test(id) ? "export {};" : null),
  };
  const local = await bundle("plugin.js", {
    plugins: [noHost],
    shimMissingExports: true,
    logLevel: "silent",
  });
  writeFileSync(".scoria/local.js", local.code);
  const { default: plugin } = await import("./local.js");
  if (!plugin?.families) throw new Error("plugin.js needs `export default plugin({ ... })`");
  console.log(plugin.families.join(" "));
} catch (error) {
  // These frames are of a bundle, which the author has never seen.
  console.error(String(error));
  process.exit(1);
}
