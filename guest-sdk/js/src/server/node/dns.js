// `node:dns`. The host resolves names, so a preference that a server sets at its start changes nothing.

import promises from "node:dns/promises";

export default { promises, setDefaultResultOrder: () => undefined, getDefaultResultOrder: () => "verbatim" };
