// `node:os`. It describes the sandbox, and tells nothing about the host's machine.

import { errno, priority, signals } from "polyfill:unenv/node/internal/os/constants";

export default {
  EOL: "\n",
  devNull: "/dev/null",
  constants: { errno, priority, signals },
  platform: () => "linux",
  type: () => "Linux",
  arch: () => "wasm32",
  machine: () => "wasm32",
  release: () => "0.0.0",
  endianness: () => "LE",
  hostname: () => "localhost",
  homedir: () => __toolcrib.env.HOME ?? "/",
  availableParallelism: () => 1,
  // Node also returns an empty list where it cannot tell.
  cpus: () => [],
  networkInterfaces: () => ({}),
  tmpdir: () => "/tmp",
};
