// Chooses the parts of `Intl` that a bundle needs.

/**
 * Returns the source of a module that runs once, at build time, before the bundle.
 *
 * @param {{ code: string, project: string, tools: string }} _build The bundle's code, the project's folder,
 *   and the folder where the toolchain's packages are installed.
 * @returns {Promise<string>}
 */
export async function intlPrelude(_build) {
  return "";
}
