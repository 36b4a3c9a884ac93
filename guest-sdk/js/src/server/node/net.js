// `node:net`. The host makes each connection, so a preference that a server sets at its start changes nothing.

import small from "../../node/small.js";

export default {
  ...small.net,
  setDefaultAutoSelectFamily: () => undefined,
  setDefaultAutoSelectFamilyAttemptTimeout: () => undefined,
};
