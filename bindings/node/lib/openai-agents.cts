// What `require` loads. The SDK has a second copy for `require`, and the adapter must use the same one as the program.

/* eslint-disable @typescript-eslint/no-require-imports */
import sdk = require("@openai/agents-core");
import adapter = require("./openai-agents-adapter.js");

export = { withTools: adapter.adapterFor(sdk) };
