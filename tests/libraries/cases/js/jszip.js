import JSZip from "jszip";
import { tool } from "toolcrib";

export const run = tool({ description: "Makes a compressed archive, and reads it back." }, async () => {
  const zip = new JSZip();
  const options = { date: new Date("2024-02-29T12:00:00Z"), createFolders: false };
  zip.file("docs/Zürich.txt", "Grüezi mitenand!\n".repeat(500), options);
  zip.file(
    "data.bin",
    Uint8Array.from({ length: 256 }, (_, n) => n),
    options,
  );
  const archive = await zip.generateAsync({ type: "nodebuffer", compression: "DEFLATE" });
  const read = await JSZip.loadAsync(archive, { checkCRC32: true });
  return {
    archive: archive.toString("base64"),
    names: Object.keys(read.files),
    text: (await read.file("docs/Zürich.txt").async("string")).slice(-40),
  };
});
