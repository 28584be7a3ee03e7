import { chromium } from 'playwright-core';
import which from 'which';

const QUIET = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking'];
const OFFLINE = ['--disable-component-update', '--disable-sync'];

/** Set CHROMIUM to the browser's path if it is not `chromium` on PATH. */
export async function launchChromium() {
  const executablePath = await which(process.env.CHROMIUM ?? 'chromium');
  return chromium.launch({ executablePath, args: [...QUIET, ...OFFLINE] });
}
