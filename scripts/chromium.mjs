import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { npm, run, stop } from "./shell.mjs";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const DOWNLOAD_MS = 180_000;

/**
 * By the setting, then on PATH, then Playwright's own.
 * @returns {Promise<string | undefined>}
 */
export async function findChromium() {
  if (process.env.CONTEXT_LAB_CHROMIUM) return process.env.CONTEXT_LAB_CHROMIUM;
  const folders = (process.env.PATH ?? "").split(delimiter);
  const { chromium } = await import("@playwright/test");
  const candidates = [
    ...NAMES.flatMap((name) => folders.map((folder) => join(folder, name))),
    chromium.executablePath(),
  ];
  return candidates.find((path) => existsSync(path));
}

/** @returns {boolean} */
function installDebianChromium() {
  const sudo = process.getuid?.() === 0 ? [] : ["sudo"];
  /** @type {(...args: string[]) => boolean} */
  const apt = (...args) => {
    const [command = "", ...rest] = [...sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args];
    return run(command, rest);
  };
  return apt("update") && apt("install", "-y", "--no-install-recommends", "chromium", "fonts-liberation");
}

/** @returns {Promise<void>} */
export async function ensureChromium() {
  if (await findChromium()) return;
  console.error("The browser tests need Chromium. Trying Playwright's download.");
  const downloaded = npm(["exec", "--", "playwright", "install", "--no-shell", "chromium"], { timeout: DOWNLOAD_MS });
  const browser = downloaded && (await findChromium());
  if (browser && (process.platform !== "linux" || run(browser, ["--version"]))) return;
  console.error("That did not give a working browser. Installing Debian's chromium package.");
  if (!installDebianChromium() || !(await findChromium())) {
    stop(
      "Chromium could not be installed. Install Chromium or Chrome, and set CONTEXT_LAB_CHROMIUM if it is not on PATH.",
    );
  }
}
