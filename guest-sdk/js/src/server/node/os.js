// `node:os`, with the facts that servers put in their logs and headers. They describe no real machine.

import os from "../../node/os.js";

export default {
  ...os,
  version: () => "0.0.0",
  uptime: () => 0,
  totalmem: () => 0,
  freemem: () => 0,
  loadavg: () => [0, 0, 0],
  userInfo: () => ({ username: "plugin", uid: 1000, gid: 1000, shell: null, homedir: os.homedir() }),
};
