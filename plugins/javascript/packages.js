// The npm packages that a script can import or require. The tool's description names them.
// To add one, run `npm install NAME` in this folder, add a line below, and build the plugin again.

/** @type {Record<string, unknown>} */
export const packages = {
  // dayjs: require("dayjs"),
};
