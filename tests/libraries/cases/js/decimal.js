import Decimal from "decimal.js";
import { tool } from "toolcrib";

export const run = tool({ description: "Interest, roots, logarithms and rounding to 50 digits." }, () => {
  const Precise = Decimal.clone({ precision: 50, rounding: Decimal.ROUND_HALF_EVEN });
  const rate = new Precise("0.0425").div(12);
  return {
    payment: rate
      .times(250_000)
      .div(Precise.sub(1, rate.plus(1).pow(-360)))
      .toFixed(2),
    functions: [Precise.sqrt(2), Precise.ln(10), Precise.sin(1), Precise.exp("12.5")],
    fraction: Precise.acos(-1).toFraction(1000),
    hex: new Precise("255.5").toHex(),
  };
});
