import semver from "semver";
import { tool } from "toolcrib";

export const run = tool({ description: "Sorts versions, and resolves and compares ranges." }, () => {
  const versions = ["1.10.0", "1.2.3", "2.0.0-rc.10", "2.0.0-rc.2", "2.0.0", "0.9.1+build.5", "1.9.9"];
  const ranges = ["^1.2", "~1.9 || 0.x", ">=2.0.0-rc.1 <2.0.0", "1.2 - 1.9"];
  return {
    sorted: semver.sort([...versions]),
    best: ranges.map((range) => [semver.validRange(range), semver.maxSatisfying(versions, range)]),
    next: semver.inc("1.2.3", "preminor", "beta"),
    coerced: semver.coerce("release v3.4 (final)").version,
    subset: semver.subset("~1.9", "^1.2"),
  };
});
