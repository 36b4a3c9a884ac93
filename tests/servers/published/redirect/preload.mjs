// Node loads this before a native server. Every connection goes to the mock, whatever host it was meant for.
import net from "node:net";

const mock = { host: "127.0.0.1", port: Number(process.env.MOCK_PORT) };
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...parameters) {
  // `net.connect` passes its parameters in one array.
  const listener = parameters.flat().find((parameter) => typeof parameter === "function");
  return connect.call(this, mock, listener);
};
