import Handlebars from "handlebars";
import { tool } from "toolcrib";

Handlebars.registerHelper("money", (amount) => `${amount.toFixed(2)} €`);
Handlebars.registerPartial("row", "<li>{{@index}}. {{town}}: {{#if amount}}{{money amount}}{{else}}none{{/if}}</li>");

export const run = tool({ description: "Compiles a template with helpers, partials and escaping." }, () => {
  const render = Handlebars.compile(
    "<h1>{{title}} {{{title}}}</h1>\n{{#each sales}}\n  {{> row}} of {{../title}}\n{{/each}}",
  );
  const sales = ["Oslo", "<b>Zürich</b>", "O'Fallon"].map((town, n) => ({ town, amount: n * 12.5 }));
  return { page: render({ title: "Q1 & Q2", sales }) };
});
