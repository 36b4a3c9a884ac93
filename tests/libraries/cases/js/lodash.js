import _ from "lodash";
import { tool } from "toolcrib";

export const run = tool({ description: "Groups, sorts, merges and clones data, and fills a template." }, () => {
  const sales = _.times(40, (n) => ({ town: ["Oslo", "Zürich", "Kraków"][n % 3], amount: (n * 37) % 101 }));
  const settings = _.merge({ a: { list: [1, { b: 2 }] } }, _.set({}, "a.list[1].c", 3));
  const nested = { when: new Date(0), towns: new Map([["Oslo", new Set([1])]]), bytes: new Uint8Array(3) };
  return {
    totals: _.mapValues(_.groupBy(sales, "town"), (rows) => _.sumBy(rows, "amount")),
    top: _.take(_.orderBy(sales, ["amount", "town"], ["desc", "asc"]), 3),
    settings,
    cloned: _.isEqual(_.cloneDeep(nested), nested),
    words: [_.kebabCase("Déjà vu XMLHttpRequest"), _.truncate("🚀".repeat(20), { length: 8 })],
    text: _.template("<% _.each(names, (name) => { %><%- name %>;<% }) %>")({ names: ["<a>", "b"] }),
  };
});
