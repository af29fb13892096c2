import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

const VOCABULARY = "o200k_base.tiktoken";

/**
 * Of the tokenizer's package, only the file of tokens is shipped. It lies beside the bundle.
 * @type {import("esbuild").Plugin}
 */
export const copyVocabulary = {
  name: "copy-vocabulary",
  setup(build) {
    const { absWorkingDir = "", outdir = "" } = build.initialOptions;
    build.onLoad({ filter: /store[\\/]src[\\/]tokens[\\/]vocabulary-file\.ts$/ }, ({ path }) => {
      const folder = resolve(absWorkingDir, outdir);
      mkdirSync(folder, { recursive: true });
      copyFileSync(createRequire(path).resolve(`gpt-tokenizer/data/${VOCABULARY}`), join(folder, VOCABULARY));
      return { contents: `export const VOCABULARY_FILE = new URL("./${VOCABULARY}", import.meta.url);` };
    });
  },
};

/**
 * Half of zod is its messages in other languages. They hang on the `z` object, so esbuild cannot see that they are unused.
 * @type {import("esbuild").Plugin}
 */
export const zodInEnglish = {
  name: "zod-in-english",
  setup(build) {
    build.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

/**
 * All copies of zod in a process share their settings and their registry, through `globalThis`. A program that imports the
 * library must not find our shapes among its own, or its messages in our language.
 * @type {import("esbuild").Plugin}
 */
export const zodKeptApart = {
  name: "zod-kept-apart",
  setup(build) {
    build.onLoad({ filter: /zod[\\/]v4[\\/]core[\\/](core|registries)\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll("__zod_global", "__contextLab_zod"),
    }));
  },
};
