import { fileURLToPath } from "node:url";

/** @param {string} file A path in the SDK's `src` folder. */
export const sdkPath = (file) => fileURLToPath(new URL(`../src/${file}`, import.meta.url));
