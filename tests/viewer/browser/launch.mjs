// Starts a browser that is on PATH, with no way to reach anything but this machine.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const { chromium, firefox } = createRequire(new URL("../../../extension/", import.meta.url))("playwright-core");

/** @param program chromium, or firefox-esr */
export function launch(program = "chromium") {
  const places = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, program));
  const executablePath = places.find(existsSync);
  if (program === "chromium") {
    const args = [
      ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
      ...["--disable-background-networking", "--disable-component-update"],
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ];
    return chromium.launch({ executablePath, args });
  }
  // This channel drives an ordinary Firefox, through WebDriver BiDi, in place of Playwright's patched one.
  // Playwright 1.65 and 1.66 cannot: they send `emulation.setMediaFeaturesOverride`, which Firefox 153 does not know.
  const firefoxUserPrefs = { "network.dns.disabled": true, "ui.prefersReducedMotion": 1 };
  return firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs });
}
