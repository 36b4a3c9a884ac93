import sharp from "sharp";
import { tool } from "toolcrib";

export const run = tool({ description: "Makes a PNG image, and resizes it." }, async () => {
  const png = await sharp({ create: { width: 64, height: 48, channels: 3, background: "teal" } })
    .png()
    .toBuffer();
  const { data, info } = await sharp(png).resize(4).raw().toBuffer({ resolveWithObject: true });
  return { size: [info.width, info.height], pixels: data.toString("hex") };
});
