import ExcelJS from "exceljs";
import { tool } from "toolcrib";

export const run = tool(
  { description: "Writes a workbook with styles, dates and formulas, and reads it back." },
  async () => {
    const book = new ExcelJS.Workbook();
    const sheet = book.addWorksheet("Verkäufe");
    sheet.addRow(["day", "amount", "with tax"]).font = { bold: true };
    for (let n = 2; n < 12; n++)
      sheet.addRow([new Date(Date.UTC(2024, 1, n + 18)), n * 1.25, { formula: `B${n}*1.2` }]);
    const copy = await new ExcelJS.Workbook().xlsx.load(await book.xlsx.writeBuffer());
    const read = copy.getWorksheet("Verkäufe");
    return { rows: read.getSheetValues(), font: read.getCell("A1").font };
  },
);
