export const answer: string = "loaded by a computed path";
