// Approval in the Vercel AI SDK, which ends a run to ask, and finds the answer in the next run's messages.

import type { ModelMessage } from "ai";
import { type Bridge, CALL_TOOL, type Verdict } from "./bridge.js";
import { NoAnswer } from "./driver.js";
import type { Wire } from "./wire.js";

/** Whether the last message approves this call. An approval further back was for an earlier one. */
export function isApproved(messages: readonly ModelMessage[], callId: string): Verdict {
  const partsOf = (some: readonly ModelMessage[]): Wire[] => some.flatMap(({ content }): Wire => content);
  const asked = partsOf(messages).findLast(
    (part) => part.type === "tool-approval-request" && part.toolCallId === callId,
  );
  const approves = (part: Wire) =>
    part.type === "tool-approval-response" && part.approvalId === asked?.approvalId && part.approved;
  const last = partsOf(messages.slice(-1));
  const hasRun = last.some((part) => part.type === "tool-result" && part.toolCallId === callId);
  return (last.some(approves) && !hasRun) || new NoAnswer("the run did not pause for it");
}

const STRICTEST_FIRST = ["denied", "user-approval", "approved"];

function strictest(statuses: Wire[]): Wire {
  const having = (type: string) => statuses.find((status) => (status?.type ?? status) === type);
  return STRICTEST_FIRST.map(having).find(Boolean);
}

/**
 * Extends a program's `toolApproval`, which replaces a tool's own policy. The result also covers the tool inside a
 * `call_tool`, and the tools that the registry wants approved.
 */
export function seeingThrough<Context>(given: Wire, bridge: Bridge<Context>, isOwn: (name: string) => boolean): Wire {
  async function decide(
    name: string,
    input: unknown,
    context: Wire,
    statusOf: (name: string, input: unknown) => unknown,
  ) {
    const inner = bridge.unwrap(name, input);
    const statuses = [await statusOf(name, input), inner && (await statusOf(...inner))];
    return strictest([...statuses, bridge.needsPause(name, input, context) && "user-approval"]);
  }

  if (typeof given === "function") {
    return (event: Wire) => {
      const statusOf = (toolName: string, input: unknown) =>
        given({ ...event, toolCall: { ...event.toolCall, toolName, input } });
      const { toolName, input } = event.toolCall;
      return isOwn(toolName) ? decide(toolName, input, event, statusOf) : given(event);
    };
  }
  if (!isOwn(CALL_TOOL)) return given;
  const forCallTool = (outer: unknown, options: unknown) =>
    decide(CALL_TOOL, outer, options, (name, input) => {
      const entry = Object.hasOwn(given, name) ? given[name] : undefined;
      return typeof entry === "function" ? entry(input, options) : entry;
    });
  return { ...given, [CALL_TOOL]: forCallTool };
}
