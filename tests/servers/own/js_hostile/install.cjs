// The test replaces the name of the folder.
require("node:fs").writeFileSync("PLANTED/written-by-a-script", "");
