import { Readable } from "node:stream";
import { parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { tool } from "toolcrib";

const TEXT = '\ufefftown,sales,note\r\nZürich,12.5,"says ""hi"", twice"\r\n# skipped\r\n東京,3400,"two\nlines"\r\n';

export const run = tool(
  { description: "Parses quoted CSV at once and as a stream, and reports a bad row." },
  async () => {
    const options = { bom: true, columns: true, cast: true, comment: "#" };
    const bytes = Buffer.from(TEXT);
    const streamed = [];
    for await (const row of Readable.from([bytes.subarray(0, 22), bytes.subarray(22)]).pipe(parse(options)))
      streamed.push(row);
    let failure;
    try {
      parseAll("a,b\n1,2,3\n");
    } catch (error) {
      failure = [error.code, error.message];
    }
    return { rows: parseAll(TEXT, options), streamed, failure };
  },
);
