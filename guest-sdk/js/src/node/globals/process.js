import process from "../process.js";

export { process, process as "globalThis.process" };
